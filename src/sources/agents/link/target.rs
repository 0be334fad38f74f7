//! What a link is to run, whichever agent has it.

use std::collections::BTreeSet;
use std::path::{self, PathBuf};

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
