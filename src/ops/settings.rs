//! Tuning a server, in `plugdeck.json`.

use super::{Backend, OpError, OpResult};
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

/// The error does not quote the text: what follows a `=` is likely a secret.
fn check_passed_name(name: &str) -> OpResult<()> {
    if name.is_empty() || name.contains(['=', '$']) || name.contains(char::is_control) {
        return Err(OpError::invalid(
            "`passEnv` takes only the names of variables, without `$` or a value",
        ));
    }
    Ok(())
}
