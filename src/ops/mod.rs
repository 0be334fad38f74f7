//! Each thing that a person or an agent can ask for, written once.
//!
//! An operation takes typed input and gives a typed outcome or an [`OpError`]. It neither prints
//! nor asks: the screen and the commands do that, each in its own way. One that writes returns
//! once a running supervisor has acted on the write. None blocks the async runtime.

pub mod agents;
mod backend;
pub mod calls;
pub mod connections;
pub mod credentials;
pub mod delivery;
mod error;
pub mod installs;
pub mod loans;
pub mod marketplaces;
pub mod names;
pub mod own_servers;
mod pause;
pub mod plugin_settings;
pub mod processes;
pub mod project;
pub mod review;
pub mod scaffold;
pub mod scope;
pub mod settings;
pub mod skills;
pub mod snippets;
pub mod switches;
pub mod sync;
pub mod tools;
pub mod usage;
pub mod validate;

pub use backend::{Backend, FolderFlags};
pub use error::{OpError, OpResult};

// Front ends read snapshots, logs and lists from these. They cannot name the engine's commands, so
// whatever changes something goes through an operation.
pub use crate::engine::{Engine, Exchange, detached};

/// Runs work that may block on a thread that is meant for that.
async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> OpResult<T> + Send + 'static,
) -> OpResult<T> {
    match tokio::task::spawn_blocking(work).await {
        Ok(outcome) => outcome,
        Err(error) => Err(OpError::Failed(error.into())),
    }
}
