//! Where the workspace is, and where things lie in it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// The user's own servers.
pub const CONFIG_FILE: &str = "config.json";

/// plugdeck's settings.
pub const SETTINGS_FILE: &str = "plugdeck.json";

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Workspace {
    #[serde(serialize_with = "crate::base::diagnostic::lossy_path")]
    pub root: PathBuf,
    pub origin: WorkspaceOrigin,
    /// Vellum uses it, however it was found: a plugin must have one format, whoever asks.
    pub is_vellums: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum WorkspaceOrigin {
    /// `--workspace` or `PLUGDECK_WORKSPACE`.
    Named,
    Vellum,
    OwnDataFolder,
    Demo,
}

impl Workspace {
    pub fn plugins_dir(&self) -> PathBuf {
        self.root.join("plugins")
    }

    /// plugdeck's working files: locks, staged installs, previous versions and marketplaces.
    pub fn private_dir(&self) -> PathBuf {
        self.root.join(".plugdeck")
    }
}
