//! Where the workspace is, and where things lie in it.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::base::diagnostic::lossy_path;
use crate::base::digest::sha256_hex;

/// Vellum's settings, and the user's own servers unless there is an [`MCP_FILE`].
pub const CONFIG_FILE: &str = "config.json";

/// The user's own servers, where today's Vellum has them.
pub const MCP_FILE: &str = "mcp.json";

/// plugdeck's settings.
pub const SETTINGS_FILE: &str = "plugdeck.json";

pub const PRIVATE_DIR: &str = ".plugdeck";

const STATE_NAME_LENGTH: usize = 20;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Workspace {
    #[serde(serialize_with = "lossy_path")]
    pub root: PathBuf,
    pub origin: WorkspaceOrigin,

    /// Whether Vellum uses it. This does not depend on how it was found, so that a plugin is read
    /// in the same format whoever asks.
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

/// Where a workspace keeps the user's own servers.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum OwnServersFile {
    #[default]
    Config,
    Mcp,
}

impl OwnServersFile {
    pub fn name(self) -> &'static str {
        match self {
            Self::Config => CONFIG_FILE,
            Self::Mcp => MCP_FILE,
        }
    }
}

impl fmt::Display for OwnServersFile {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

impl Workspace {
    pub fn plugins_dir(&self) -> PathBuf {
        self.root.join("plugins")
    }

    /// What its files in the state folder are called.
    pub fn state_name(&self) -> String {
        let mut digest = sha256_hex(self.root.as_os_str().as_encoded_bytes());
        digest.truncate(STATE_NAME_LENGTH);
        digest
    }

    /// plugdeck's working files: locks, staged installs, previous versions and marketplaces.
    pub fn private_dir(&self) -> PathBuf {
        self.root.join(PRIVATE_DIR)
    }
}
