//! Switching plugins and the user's own servers on and off.

use super::{Backend, OpError, OpResult, names};
use crate::model::switch::{Position, Switch, Switched};
use crate::sources::workspace::switch;

/// The switch of the plugin of this name, or else of the server with this id.
pub async fn find(backend: &Backend, name: &str) -> OpResult<Switch> {
    let no_plugin = match names::require_plugin(backend, name).await {
        Ok(()) => {
            let plugin = name.to_owned();
            return Ok(Switch::Sentinel { plugin });
        }
        Err(error) => error,
    };

    let outline = backend.outline().await?;
    match outline.server(name).ok_or(no_plugin)?.switch() {
        Switch::Absent { reason } => Err(OpError::Invalid(reason)),
        switch => Ok(switch),
    }
}

/// Moves each switch. One that fails does not hold up the others, so each has its own outcome.
pub async fn set(
    backend: &Backend,
    switches: Vec<Switch>,
    position: Position,
) -> OpResult<Vec<OpResult<Switched>>> {
    backend
        .write(move |workspace| {
            let set_one = |switch| Ok(switch::set(workspace, switch, position)?);
            Ok(switches.iter().map(set_one).collect())
        })
        .await
}
