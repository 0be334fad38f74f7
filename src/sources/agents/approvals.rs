//! Remembers which of the servers that projects declare the user has agreed to start.
//!
//! Each is an empty file, named by a digest of the project and the whole entry. So a yes ends when
//! the entry changes, and no repository can bring one along.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use serde_json::json;

use crate::base::digest::sha256_hex;
use crate::base::disk::{self, Access};
use crate::base::host::Host;
use crate::model::project::Project;
use crate::model::server::{ServerId, ServerSpec};

#[derive(Default)]
pub struct Approvals(BTreeSet<String>);

impl Approvals {
    /// A folder that cannot be read approves nothing.
    pub fn read(host: &Host) -> Self {
        let entries = fs::read_dir(folder(host)).into_iter().flatten().flatten();
        let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
        Self(names.collect())
    }

    pub fn contains(&self, digest: &str) -> bool {
        self.0.contains(digest)
    }
}

pub fn digest(project: &Project, id: &ServerId, spec: &ServerSpec) -> String {
    let parts = json!([project, id, spec.whole_identity()]);
    sha256_hex(parts.to_string().as_bytes())
}

pub fn grant(host: &Host, digest: &str) -> anyhow::Result<()> {
    let folder = folder(host);
    disk::create_folder(&folder, Access::OwnerOnly)?;
    disk::replace(&folder.join(digest), b"", Access::OwnerOnly)
}

pub fn folder(host: &Host) -> PathBuf {
    host.state_dir.join("approved")
}
