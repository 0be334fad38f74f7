//! What a link is to run, whichever agent has it.

use std::collections::BTreeSet;
use std::env;
use std::path::{self, Path, PathBuf};

use crate::base::contain;
use crate::base::host::Host;
use crate::model::workspace::Workspace;
use crate::sources::workspace;

const RUNTIME_FOLDER: &str = "PLUGDECK_RUNTIME_DIR";
const CREDENTIALS: &str = "PLUGDECK_CREDENTIALS";
const VELLUM_WORKSPACE: &str = "VELLUM_WORKSPACE_DIR";

pub struct LinkTarget {
    pub workspace: PathBuf,

    /// What decides which supervisor, credentials and formats plugdeck takes. None is a secret.
    pub variables: Vec<(&'static str, PathBuf)>,

    /// The variables that any `passEnv` names, so that enabling a plugin makes no link stale.
    pub passed: BTreeSet<String>,
}

impl LinkTarget {
    /// Reads the workspace's settings.
    pub fn read(workspace: &Workspace, host: &Host) -> Self {
        let mut variables = Vec::new();
        if let Some(folder) = host.var_os(RUNTIME_FOLDER) {
            let absolute = path::absolute(folder).unwrap_or_else(|_| folder.into());
            variables.push((RUNTIME_FOLDER, absolute));
        }
        if let Some(store) = host.var_os(CREDENTIALS) {
            variables.push((CREDENTIALS, store.into()));
        }
        if workspace.is_vellums && host.var_os(VELLUM_WORKSPACE).is_some() {
            variables.push((VELLUM_WORKSPACE, workspace.root.clone()));
        }

        Self {
            workspace: workspace.root.clone(),
            variables,
            passed: workspace::passed_variables(workspace),
        }
    }
}

/// The path of this program that is likeliest to outlast an upgrade.
///
/// A package manager points a link on `PATH` at each new version, and deletes the old one.
pub fn lasting_program(host: &Host, written: Option<&Path>) -> PathBuf {
    let mut candidates = programs_on_path(host).chain(written.map(Path::to_owned));
    let lasting = candidates.find(|path| is_this_program(host, path));
    lasting.unwrap_or_else(|| host.executable.clone())
}

pub fn programs_on_path(host: &Host) -> impl Iterator<Item = PathBuf> {
    let folders = env::split_paths(host.var_os("PATH").unwrap_or_default());
    let name = format!("plugdeck{}", env::consts::EXE_SUFFIX);
    folders.map(move |folder| folder.join(&name))
}

pub fn is_this_program(host: &Host, path: &Path) -> bool {
    path.is_absolute() && is_same_place(path, &host.executable)
}

pub fn is_same_place(one: &Path, other: &Path) -> bool {
    let resolved = contain::resolve(one);
    resolved.is_some() && resolved == contain::resolve(other)
}
