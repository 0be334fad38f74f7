//! `plugdeck-installs.json`: where each installed plugin came from, and the marketplaces that the user added.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::ensure;
use serde::{Deserialize, Serialize};

use super::Workspace;
use crate::disk::{self, Access};
use crate::document::{self, Document, Versioned};

pub const FILE: &str = "plugdeck-installs.json";
const VERSION: u32 = 1;
const MAX_BYTES: u64 = 16 << 20;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Records {
    version: u32,
    #[serde(default)]
    pub plugins: BTreeMap<String, Record>,
    #[serde(default)]
    pub marketplaces: BTreeMap<String, Source>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    /// Of the first install: an update does not make a plugin younger.
    pub installed_at: jiff::Timestamp,
    #[serde(flatten)]
    pub release: Release,
    /// What `rollback` returns to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub previous: Option<Release>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Release {
    pub source: Source,
    /// The marketplace entry that named the source, as `name@marketplace`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub listing: Option<String>,
    pub commit: Option<String>,
    /// Of the files as installed, to notice a new release and local edits.
    pub digest: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Source {
    Folder {
        path: PathBuf,
    },
    Link {
        path: PathBuf,
    },
    Git {
        url: String,
        #[serde(rename = "ref")]
        reference: Option<String>,
        subfolder: Option<String>,
    },
}

impl std::fmt::Display for Source {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Folder { path } => write!(formatter, "{}", path.display()),
            Self::Link { path } => write!(formatter, "link to {}", path.display()),
            Self::Git { url, reference, subfolder } => {
                formatter.write_str(&crate::redact::url(url))?;
                if let Some(reference) = &reference {
                    write!(formatter, "#{reference}")?;
                }
                subfolder.as_ref().map_or(Ok(()), |subfolder| write!(formatter, " ({subfolder})"))
            }
        }
    }
}

impl Records {
    pub fn read(workspace: &Workspace) -> anyhow::Result<Self> {
        let path = workspace.root.join(FILE);
        if !path.exists() {
            return Ok(Self::default());
        }
        let text = document::read_text(&path, MAX_BYTES);
        let file = text.and_then(|text| Document::parse(&path, text)).map_err(|problem| problem.into_error())?;
        let version = file.deserialize::<Versioned>()?.version;
        ensure!(version == VERSION, "{} has format version {version}; upgrade plugdeck to use it", path.display());
        file.deserialize()
    }

    /// The caller holds the install lock.
    pub fn write(mut self, workspace: &Workspace) -> anyhow::Result<()> {
        self.version = VERSION;
        let text = serde_json::to_string_pretty(&self)? + "\n";
        disk::replace(&workspace.root.join(FILE), text.as_bytes(), Access::Usual)
    }
}

impl std::fmt::Display for Release {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if let Some(listing) = &self.listing {
            write!(formatter, "{listing}: ")?;
        }
        write!(formatter, "{}", self.source)?;
        self.commit.as_ref().map_or(Ok(()), |commit| write!(formatter, " at {}", commit.get(..12).unwrap_or(commit)))
    }
}
