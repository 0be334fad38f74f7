//! What a release brought in the places where users and their tools also put files.
//!
//! The lists are kept apart from the install records, since a release may ship thousands of files.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::digest;
use super::files::{self, VELLUM_USER_DATA};
use crate::base::disk::{self, Access};
use crate::model::install::Release;
use crate::model::workspace::Workspace;
use crate::sources::workspace::records::Records;

const LISTS_DIR: &str = "shipped";

/// What a package manager writes beside the manifest that it has read.
const LOCK_FILES: [&str; 8] = [
    "package-lock.json",
    "yarn.lock",
    "pnpm-lock.yaml",
    "bun.lock",
    "bun.lockb",
    "uv.lock",
    "poetry.lock",
    "Pipfile.lock",
];

/// A place in a plugin's folder where a file that the release lacks is no edit of the release.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SharedPlace {
    /// `data/` and `config.json`, which Vellum puts into a plugin of any format.
    Data,

    /// `node_modules`, or a Python environment.
    Packages,

    /// What installing those leaves beside them.
    PackageMetadata,
}

impl SharedPlace {
    pub fn of(root: &Path, relative: &Path) -> Option<Self> {
        let is_data = |part: &&str| relative.starts_with(part);
        let is_lock_file = LOCK_FILES.iter().any(|name| relative.ends_with(name));
        let is_egg_info = relative.extension().is_some_and(|end| end == "egg-info");

        if files::is_package_folder(relative) {
            Some(Self::Packages)
        } else if files::is_build_product(relative) {
            None
        } else if VELLUM_USER_DATA.iter().any(is_data) {
            Some(Self::Data)
        } else if is_lock_file || is_egg_info {
            Some(Self::PackageMetadata)
        } else if root.join(relative).join("pyvenv.cfg").exists() {
            Some(Self::Packages)
        } else {
            None
        }
    }
}

/// The digest of each file and folder in a [`SharedPlace`], by its path.
#[derive(Default, Serialize, Deserialize)]
pub struct ShippedFiles(BTreeMap<String, String>);

impl ShippedFiles {
    /// Lists a release that nobody has added to.
    pub fn list(root: &Path) -> anyhow::Result<Self> {
        let mut digests = BTreeMap::new();
        for entry in files::walk(root, files::is_build_product)? {
            if SharedPlace::of(root, &entry.relative).is_some() {
                digests.insert(key(&entry.relative), digest::of_entry(root, &entry)?);
            }
        }
        Ok(Self(digests))
    }

    /// `None` for what an earlier plugdeck installed.
    pub fn load(workspace: &Workspace, release: &Release) -> Option<Self> {
        let bytes = fs::read(lists_dir(workspace).join(&release.digest)).ok()?;
        serde_json::from_slice(&bytes).ok()
    }

    pub fn save(&self, workspace: &Workspace, release: &Release) -> anyhow::Result<()> {
        let folder = lists_dir(workspace);
        disk::create_folder(&folder, Access::Usual)?;

        let bytes = serde_json::to_vec(self)?;
        disk::replace(&folder.join(&release.digest), &bytes, Access::Usual)
    }

    pub fn digest_of(&self, relative: &Path) -> Option<&str> {
        self.0.get(&key(relative)).map(String::as_str)
    }

    /// Deletes the lists of releases that are neither installed nor kept for a rollback.
    pub fn prune(workspace: &Workspace) -> anyhow::Result<()> {
        let mut wanted = BTreeSet::new();
        for record in Records::read(workspace)?.plugins.into_values() {
            wanted.insert(record.release.digest);
            wanted.extend(record.previous.map(|previous| previous.digest));
        }

        for entry in files::readable_entries(&lists_dir(workspace)) {
            if !wanted.contains(entry.file_name().to_string_lossy().as_ref()) {
                disk::remove(&entry.path())?;
            }
        }
        Ok(())
    }
}

fn key(relative: &Path) -> String {
    relative.to_string_lossy().into_owned()
}

fn lists_dir(workspace: &Workspace) -> PathBuf {
    workspace.private_dir().join(LISTS_DIR)
}
