//! `.plugdeck/projects.json` in the workspace: what each project's file may switch on.
//!
//! A yes is to what the file says, so it ends when that changes, though not for a change of its
//! formatting. It is kept outside the project, so that no repository can bring one along.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::base::digest::sha256_hex;
use crate::base::disk::{self, Access};
use crate::base::document;
use crate::model::roster::Roster;
use crate::model::scope::Switchable;
use crate::model::workspace::Workspace;
use crate::sources::{roster, workspace};

const FILE: &str = "projects.json";
const FORMAT_VERSION: u32 = 1;
const MAX_BYTES: u64 = 16 << 20;

/// So that going back to another branch does not ask again.
const MAX_TEXTS: usize = 8;

#[derive(Default, Serialize, Deserialize)]
pub struct Consents {
    version: u32,

    /// By the folder of the project's file, the newest first.
    projects: BTreeMap<PathBuf, Vec<AgreedText>>,
}

#[derive(Serialize, Deserialize)]
struct AgreedText {
    digest: String,
    agreed: BTreeSet<Switchable>,
}

pub fn path(workspace: &Workspace) -> PathBuf {
    workspace.private_dir().join(FILE)
}

/// Waits for the lock under which this file and the projects' change.
pub fn lock(workspace: &Workspace) -> anyhow::Result<File> {
    workspace::lock(workspace, "projects")
}

/// Ends every yes to a thing that is removed, so that another of its name does not inherit them.
pub fn withdraw(workspace: &Workspace, thing: &Switchable) -> anyhow::Result<()> {
    if document::is_absent(&path(workspace)) {
        return Ok(());
    }

    let _lock = lock(workspace)?;
    let mut consents = Consents::read(workspace)?;
    for text in consents.projects.values_mut().flatten() {
        text.agreed.remove(thing);
    }
    consents.write(workspace)
}

fn digest_of(roster: &Roster) -> String {
    let mut content = roster::to_json(roster);
    content.sort_all_objects();
    sha256_hex(content.to_string().as_bytes())
}

impl Consents {
    pub fn read(workspace: &Workspace) -> anyhow::Result<Self> {
        let path = path(workspace);
        if document::is_absent(&path) {
            return Ok(Self::default());
        }

        document::read_versioned(&path, MAX_BYTES, FORMAT_VERSION)
    }

    /// The projects in which something has been switched on.
    pub fn folders(&self) -> impl Iterator<Item = &PathBuf> {
        self.projects.keys()
    }

    pub fn agreed(&self, folder: &Path, roster: &Roster) -> BTreeSet<Switchable> {
        let digest = digest_of(roster);
        let mut texts = self.projects.get(folder).into_iter().flatten();

        let found = texts.find(|known| known.digest == digest);
        found.map(|it| it.agreed.clone()).unwrap_or_default()
    }

    /// Stores a yes to `roster`, in place of any earlier one to it. The caller holds the lock.
    pub fn record(
        mut self,
        workspace: &Workspace,
        folder: &Path,
        roster: &Roster,
        agreed: BTreeSet<Switchable>,
    ) -> anyhow::Result<()> {
        if agreed == self.agreed(folder, roster) {
            return Ok(());
        }

        let digest = digest_of(roster);
        let texts = self.projects.entry(folder.to_owned()).or_default();
        texts.retain(|known| known.digest != digest);
        texts.insert(0, AgreedText { digest, agreed });
        texts.truncate(MAX_TEXTS);
        self.write(workspace)
    }

    fn write(mut self, workspace: &Workspace) -> anyhow::Result<()> {
        self.version = FORMAT_VERSION;
        let text = serde_json::to_string_pretty(&self)? + "\n";
        disk::replace(&path(workspace), text.as_bytes(), Access::Usual)
    }
}
