//! The project of this process, which is also the supervisor's while this process owns that.

use std::path::{Path, PathBuf};

use super::{Backend, Engine};
use crate::base::contain;
use crate::engine::Command;
use crate::model::project::Project;
use crate::sources::project;

/// Holds back the servers that use the project, until [`settle`]. It must come before the engine.
pub fn unsettle(backend: &Backend) {
    backend.context.project.send_replace(Project::Unsettled);
}

/// The project at an agent's root. `None` if that is not a folder on this machine.
pub async fn at_root(backend: &Backend, root: PathBuf) -> Option<Project> {
    let found = backend
        .blocking(move |backend| Ok(root.is_dir().then(|| project::at(&root, backend.host()))));
    found.await.ok()?
}

/// Whether this process was started there.
pub async fn is_current_folder(backend: &Backend, folder: &Path) -> bool {
    let folder = folder.to_owned();
    let is_same = backend.blocking(move |_| {
        let current = contain::resolve(Path::new("."));
        Ok(current.is_some() && current == contain::resolve(&folder))
    });
    is_same.await.unwrap_or(false)
}

/// Returns once a supervisor that this process owns has started, or restarted, the servers that
/// use the project.
pub async fn settle(backend: &Backend, engine: &Engine, project: Project) {
    let earlier = backend.context.project.send_replace(project.clone());
    if earlier != project {
        tracing::info!(?project, "settled the project");
    }

    // If the owner goes meanwhile, the next one scans anyway.
    let _ = engine.send(Command::Rescan).await;
}
