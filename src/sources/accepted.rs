//! The tools that the user has accepted, in `accepted/` in the state folder: a file per workspace.
//!
//! Definitions are stored with their secrets hidden. All of it blocks.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use crate::base::disk::{self, Access};
use crate::base::document::Versioned;
use crate::base::host::Host;
use crate::base::redact::Redactor;
use crate::model::review::Baseline;
use crate::model::server::ServerId;
use crate::model::tool::{Tool, ToolList};
use crate::model::workspace::Workspace;

const FORMAT_VERSION: u32 = 1;

/// Of a larger definition only the digest is kept, so its change has no diff.
const MAX_DEFINITION_BYTES: usize = 64 << 10;

/// For a server whose instances each describe a tool in their own way.
const MAX_VERSIONS: usize = 16;

/// Beyond this, the tools that a server no longer lists are forgotten.
const MAX_TOOLS_PER_SERVER: usize = 2000;

#[derive(Clone)]
pub struct AcceptedStore {
    folder: PathBuf,
    name: String,
}

#[derive(Default, Serialize, Deserialize)]
pub struct AcceptedTools {
    version: u32,
    pub servers: BTreeMap<ServerId, AcceptedServer>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct AcceptedServer {
    /// In the server's order.
    listed: Vec<String>,

    /// The newest version first.
    tools: BTreeMap<String, Vec<AcceptedVersion>>,
}

#[derive(Serialize, Deserialize)]
struct AcceptedVersion {
    digest: String,
    definition: Option<Box<RawValue>>,
}

/// Tells whether the file is still the one that was read.
#[derive(Clone, Copy, PartialEq)]
pub struct FileStamp {
    identity: u64,
    modified: Option<SystemTime>,
}

#[derive(Debug, thiserror::Error)]
pub enum AcceptedError {
    #[error("the record of accepted tools, {}, is damaged", .0.display())]
    Damaged(PathBuf),

    #[error("{} has format version {version}; upgrade plugdeck to use it", path.display())]
    Newer { path: PathBuf, version: u32 },

    #[error(transparent)]
    Unreadable(anyhow::Error),
}

impl AcceptedStore {
    pub fn of(workspace: &Workspace, host: &Host) -> Self {
        Self {
            folder: host.state_dir.join("accepted"),
            name: workspace.state_name(),
        }
    }

    /// `None` while there is no file.
    pub fn stamp(&self) -> Option<FileStamp> {
        let metadata = self.path().metadata().ok()?;
        Some(FileStamp {
            identity: disk::identity(&metadata),
            modified: metadata.modified().ok(),
        })
    }

    pub fn read(&self) -> Result<AcceptedTools, AcceptedError> {
        let path = self.path();
        let content = match fs::read(&path) {
            Ok(content) => content,
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                return Ok(AcceptedTools::default());
            }
            Err(error) => {
                return Err(AcceptedError::Unreadable(disk::failed("read", &path)(
                    error,
                )));
            }
        };

        match serde_json::from_slice::<AcceptedTools>(&content) {
            Ok(accepted) if accepted.version == FORMAT_VERSION => Ok(accepted),
            _ => Err(match serde_json::from_slice::<Versioned>(&content) {
                Ok(Versioned { version }) if version > FORMAT_VERSION => {
                    AcceptedError::Newer { path, version }
                }
                _ => AcceptedError::Damaged(path),
            }),
        }
    }

    /// Accepts each list whose server has none that is accepted.
    pub fn accept_first(&self, lists: &BTreeMap<ServerId, Arc<ToolList>>) -> anyhow::Result<()> {
        let _lock = self.lock()?;
        let mut accepted = self.read()?;

        for (id, list) in lists {
            accepted.servers.entry(id.clone()).or_insert_with(|| {
                let mut server = AcceptedServer::default();
                server.accept(&list.tools, 1);
                server
            });
        }
        self.write(accepted)
    }

    /// Replaces a damaged file by one in which these servers have no tool that is accepted.
    pub fn mend(&self, servers: impl Iterator<Item = ServerId>) -> anyhow::Result<()> {
        let _lock = self.lock()?;
        if !matches!(self.read(), Err(AcceptedError::Damaged(_))) {
            return Ok(());
        }

        self.write(AcceptedTools {
            servers: servers.map(|id| (id, AcceptedServer::default())).collect(),
            ..AcceptedTools::default()
        })
    }

    /// The user's own acceptance.
    pub fn accept(
        &self,
        id: &ServerId,
        tools: &[Arc<Tool>],
        is_per_project: bool,
    ) -> anyhow::Result<()> {
        let _lock = self.lock()?;
        let mut accepted = self.read()?;

        let versions = if is_per_project { MAX_VERSIONS } else { 1 };
        let server = accepted.servers.entry(id.clone()).or_default();
        server.accept(tools, versions);
        self.write(accepted)
    }

    /// The next list of each of these servers is then a first one.
    pub fn forget(&self, servers: &[ServerId]) -> anyhow::Result<()> {
        let has_any = |it: AcceptedTools| servers.iter().any(|id| it.servers.contains_key(id));
        if !self.read().is_ok_and(has_any) {
            return Ok(());
        }

        let _lock = self.lock()?;
        let mut accepted = self.read()?;
        accepted.servers.retain(|id, _| !servers.contains(id));
        self.write(accepted)
    }

    fn lock(&self) -> anyhow::Result<fs::File> {
        disk::create_unversioned_folder(&self.folder)?;
        disk::lock(&self.path().with_extension("lock"))
    }

    fn write(&self, mut accepted: AcceptedTools) -> anyhow::Result<()> {
        accepted.version = FORMAT_VERSION;
        let content = serde_json::to_vec(&accepted)?;
        disk::replace(&self.path(), &content, Access::OwnerOnly)
    }

    fn path(&self) -> PathBuf {
        self.folder.join(format!("{}.json", self.name))
    }
}

impl AcceptedServer {
    pub fn baseline(&self) -> Baseline {
        let mut baseline = Baseline::default();
        baseline.listed.extend(self.listed.iter().cloned());

        for (name, versions) in &self.tools {
            let digests = versions.iter().map(|version| version.digest.clone());
            baseline.digests.insert(name.clone(), digests.collect());
        }
        baseline
    }

    /// As it was last accepted.
    pub fn definition(&self, tool: &str) -> Option<Value> {
        let newest = self.tools.get(tool)?.first()?;
        serde_json::from_str(newest.definition.as_ref()?.get()).ok()
    }

    /// The list that was last accepted.
    pub fn tool_list(&self) -> ToolList {
        let no_secrets = Redactor::default();

        let mut list = ToolList::default();
        for name in &self.listed {
            let definition = self.definition(name).unwrap_or(json!({ "name": name }));
            let tool = Tool::as_listed(&definition, &no_secrets);
            list.tools.extend(tool.ok().map(Arc::new));
        }
        list
    }

    fn accept(&mut self, tools: &[Arc<Tool>], max_versions: usize) {
        self.listed = tools.iter().map(|tool| tool.name.clone()).collect();
        if self.tools.len() > MAX_TOOLS_PER_SERVER {
            self.tools.clear();
        }

        for tool in tools {
            let is_small = tool.size() <= MAX_DEFINITION_BYTES;
            let newest = AcceptedVersion {
                digest: tool.digest.clone(),
                definition: is_small
                    .then(|| to_raw_value(&tool.shown_definition()).ok())
                    .flatten(),
            };

            let versions = self.tools.entry(tool.name.clone()).or_default();
            versions.retain(|version| version.digest != tool.digest);
            versions.insert(0, newest);
            versions.truncate(max_versions);
        }
    }
}
