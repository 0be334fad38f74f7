//! `.plugdeck/deliveries.json`: the agents that get the workspace's skills, and their folders.
//!
//! It exists only while an agent is linked.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::base::disk::{self, Access};
use crate::base::document::{self, Document, Versioned};
use crate::model::agent::AgentName;
use crate::model::workspace::Workspace;
use crate::sources::workspace;

const FILE: &str = "deliveries.json";
const DAMAGED_FILE: &str = "deliveries.damaged.json";
const FORMAT_VERSION: u32 = 1;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DeliveryRecord {
    version: u32,

    /// A copy of the workspace has a copy of this file, and must not deliver as well.
    workspace: PathBuf,

    pub deliveries: Vec<Delivery>,

    /// Noted before they are made, and removed once they are empty and of no use.
    pub created_folders: BTreeSet<PathBuf>,
}

/// The paths are absolute: a `serve` under an agent may lack the variables that they came from.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Delivery {
    pub agent: AgentName,

    /// `None` is every project.
    pub project: Option<PathBuf>,

    /// The one that holds `skills`, `commands` and `agents`.
    pub folder: PathBuf,

    /// Where else the agent finds skills, whose names ours must not take.
    pub other_skill_folders: Vec<PathBuf>,

    /// The user folders of the other agents that load its skills. One that is there is installed.
    #[serde(default)]
    pub reader_folders: Vec<PathBuf>,
}

#[derive(Debug, thiserror::Error)]
pub enum RecordError {
    #[error(transparent)]
    Damaged(#[from] anyhow::Error),

    #[error("{} has format version {version}; upgrade plugdeck to use it", path.display())]
    Newer { path: PathBuf, version: u32 },
}

pub fn path(workspace: &Workspace) -> PathBuf {
    workspace.private_dir().join(FILE)
}

pub fn exists(workspace: &Workspace) -> bool {
    path(workspace).exists()
}

/// Waits for the lock under which the record and the links change.
pub fn lock(workspace: &Workspace) -> anyhow::Result<File> {
    workspace::lock(workspace, "deliveries")
}

impl DeliveryRecord {
    pub fn read(workspace: &Workspace) -> Result<Self, RecordError> {
        let empty = Self {
            version: FORMAT_VERSION,
            workspace: workspace.root.clone(),
            deliveries: Vec::new(),
            created_folders: BTreeSet::new(),
        };

        let path = path(workspace);
        if document::is_absent(&path) {
            return Ok(empty);
        }
        let document = Document::read(&path).map_err(|problem| problem.into_error())?;

        // The version is read first, because a later format may not parse as this one.
        let version = document.deserialize::<Versioned>()?.version;
        if version > FORMAT_VERSION {
            return Err(RecordError::Newer { path, version });
        }

        let record: Self = document.deserialize()?;
        let is_ours = record.workspace == workspace.root;
        Ok(if is_ours { record } else { empty })
    }

    /// Like [`Self::read`], but a damaged one is set aside for an empty one. The caller holds the lock.
    pub fn read_or_renew(workspace: &Workspace) -> anyhow::Result<Self> {
        match Self::read(workspace) {
            Err(RecordError::Damaged(_)) => {
                let kept = workspace.private_dir().join(DAMAGED_FILE);
                fs::rename(path(workspace), &kept).map_err(disk::failed("write", &kept))?;
                Ok(Self::read(workspace)?)
            }
            other => Ok(other?),
        }
    }

    /// The caller holds the lock.
    pub fn write(&self, workspace: &Workspace) -> anyhow::Result<()> {
        if self.deliveries.is_empty() {
            return disk::remove(&path(workspace));
        }

        let text = serde_json::to_string_pretty(self)? + "\n";
        disk::replace(&path(workspace), text.as_bytes(), Access::Usual)
    }
}

impl Delivery {
    /// Once the project is deleted or the agent uninstalled, its folder is not made again.
    pub fn has_recipient(&self) -> bool {
        self.project.as_ref().unwrap_or(&self.folder).is_dir()
    }
}
