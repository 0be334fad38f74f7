//! Tuning a server, in `plugdeck.json`.

use super::own_servers::{self, OwnEntryEdit};
use super::{Backend, OpError, OpResult};
use crate::model::outline::ServerRow;
use crate::model::server::{ServerId, TuningChange};
use crate::model::workspace::SETTINGS_FILE;
use crate::sources::workspace::settings;

/// Writes only the files in which something changes.
pub async fn change(
    backend: &Backend,
    row: &ServerRow,
    edit: OwnEntryEdit,
    tuning: TuningChange,
) -> OpResult<()> {
    for name in tuning.pass_env.iter().flatten() {
        check_passed_name(name)?;
    }

    if edit != OwnEntryEdit::default() {
        own_servers::edit(backend, row, edit).await?;
    }
    if tuning != TuningChange::default() {
        tune(backend, row.id.clone(), tuning).await?;
    }
    Ok(())
}

async fn tune(backend: &Backend, id: ServerId, change: TuningChange) -> OpResult<()> {
    backend
        .write_settings(SETTINGS_FILE, move |backend| {
            Ok(settings::tune(backend.workspace(), &id, &change)?)
        })
        .await
}

/// Has each server of the plugin restart when a source file of the plugin is saved.
pub async fn restart_on_change(backend: &Backend, plugin: &str) -> OpResult<()> {
    let outline = backend.outline().await?;

    for row in outline
        .servers
        .iter()
        .filter(|it| it.origin.plugin() == Some(plugin))
    {
        let change = TuningChange {
            restarts_on_change: Some(true),
            ..TuningChange::default()
        };
        tune(backend, row.id.clone(), change).await?;
    }
    Ok(())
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
