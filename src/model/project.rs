//! The project: the folder that the user, or their agent, is working in.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::base::diagnostic::lossy_path;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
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

/// How a server depends on the project.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum ProjectUse {
    /// Its host starts every server there, or tells it the project, whether or not this one cares.
    Offered,

    /// Its entry asks for the project with a placeholder, or with a path such as `.`.
    Named,
}

/// A server that works in another project than that of whoever wants to use it.
pub struct OtherProject {
    /// Which project, and why, as a clause.
    pub explanation: String,

    /// Whether a request would surely act on the wrong files. If not, the caller is only told.
    pub bars_calls: bool,
}
