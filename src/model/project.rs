//! The project: the folder that the user, or their agent, is working in.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::base::diagnostic::lossy_path;

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Project {
    /// Absolute, with its links resolved.
    Folder(#[serde(serialize_with = "lossy_path")] PathBuf),

    /// The agent may yet name its root. The servers that use the project wait for that.
    Unsettled,

    /// plugdeck was started in its own data folder, or in a folder that is gone.
    #[default]
    Absent,
}

impl Project {
    pub fn folder(&self) -> Option<&Path> {
        match self {
            Self::Folder(folder) => Some(folder),
            Self::Unsettled | Self::Absent => None,
        }
    }
}
