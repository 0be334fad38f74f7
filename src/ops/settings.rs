//! Tuning a server and blocking its tools, in `plugdeck.json`.

use super::{Backend, OpError, OpResult};
use crate::model::catalog::{CatalogTool, LeftOut};
use crate::model::server::{ServerId, TuningChange};
use crate::model::workspace::SETTINGS_FILE;
use crate::sources::workspace::settings;

pub async fn tune(backend: &Backend, id: ServerId, change: TuningChange) -> OpResult<()> {
    if let Some(names) = &change.pass_env {
        names.iter().try_for_each(|name| check_passed_name(name))?;
    }

    backend
        .write_settings(SETTINGS_FILE, move |backend| {
            Ok(settings::tune(backend.workspace(), &id, &change)?)
        })
        .await
}

/// Blocks the tool, or allows it if `plugdeck.json` blocks it now.
pub async fn toggle_tool(backend: &Backend, tool: CatalogTool) -> OpResult<()> {
    let is_blocked = match tool.left_out {
        Some(why @ (LeftOut::BlockedByConfig | LeftOut::NotAllowed)) => {
            return Err(OpError::Invalid(format!(
                "it is {why}; change that with e on its server"
            )));
        }
        Some(why @ LeftOut::DisabledByPlugin) => {
            return Err(OpError::Invalid(format!(
                "it is {why}; the server's `enabledTools` in plugdeck.json brings it back"
            )));
        }
        Some(why @ LeftOut::BlocksUnknown) => return Err(OpError::Invalid(format!("it is {why}"))),
        left_out => left_out == Some(LeftOut::Blocked),
    };

    backend
        .write_settings(SETTINGS_FILE, move |backend| {
            let workspace = backend.workspace();
            let own_name = &tool.tool.name;
            settings::set_tool_blocked(workspace, &tool.server, own_name, &tool.name, !is_blocked)?;
            Ok(())
        })
        .await
}

/// The error does not quote the text: what follows a `=` is likely a secret.
fn check_passed_name(name: &str) -> OpResult<()> {
    if name.is_empty() || name.contains(['=', '$']) || name.contains(char::is_control) {
        return Err(OpError::invalid(
            "`passEnv` takes only the names of variables, without `$` or a value",
        ));
    }
    Ok(())
}
