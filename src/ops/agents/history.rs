//! Taking back changes to the agents' files.

use super::links;
use crate::model::history::{PastChange, Undone};
use crate::ops::{Backend, OpResult};
use crate::sources::agents::history;

/// Newest first.
pub async fn list(backend: &Backend) -> OpResult<Vec<PastChange>> {
    backend
        .blocking(|backend| Ok(history::list(backend.host())?))
        .await
}

/// Takes back the newest change. `None` if there is none.
pub async fn undo(backend: &Backend) -> OpResult<Option<Undone>> {
    let agents = backend.for_agents(None);
    let undone = agents
        .write(|backend| Ok(history::undo(backend.host())?))
        .await?;

    if let Some(step) = undone
        .as_ref()
        .and_then(|undone| undone.change.link.as_ref())
    {
        links::restore_skills(backend, step).await?;
    }
    Ok(undone)
}
