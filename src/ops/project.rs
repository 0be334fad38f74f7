//! The project that an agent names with its roots.

use std::path::{Path, PathBuf};

use super::{Backend, Engine};
use crate::base::contain;
use crate::model::project::Project;
use crate::sources::project;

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

/// Returns once the snapshot shows that project's instances.
pub async fn settle(engine: &Engine, project: Project) {
    tracing::info!(?project, "settled the project");

    // If the owner goes meanwhile, the next one is told anyway.
    let _ = engine.describe(|visitor| visitor.project = project).await;
}
