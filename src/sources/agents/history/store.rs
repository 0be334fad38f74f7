//! Keeps each change in a numbered file that only the user can read.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{anyhow, ensure};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::written::WrittenFile;
use crate::base::disk::{self, Access};
use crate::base::document::Versioned;
use crate::base::host::Host;
use crate::base::{crash, temporary};
use crate::model::history::{LinkStep, PastChange};

const VERSION: u32 = 1;

/// How many changes can be undone.
const MAX_CHANGES: usize = 100;

#[derive(Serialize, Deserialize)]
pub(super) struct ChangeRecord {
    version: u32,
    summary: String,
    at: Timestamp,

    #[serde(default)]
    pub link: Option<LinkStep>,

    /// Its files are being written or put back, or were when plugdeck was killed.
    pub is_under_way: bool,

    pub files: Vec<WrittenFile>,
}

impl ChangeRecord {
    pub fn new(summary: &str, link: Option<LinkStep>) -> Self {
        Self {
            version: VERSION,
            summary: summary.to_owned(),
            at: Timestamp::now(),
            link,
            is_under_way: true,
            files: Vec::new(),
        }
    }

    pub fn describe(&self) -> PastChange {
        let paths = self.files.iter().map(|written| written.file.path.clone());
        PastChange {
            summary: self.summary.clone(),
            at: self.at,
            link: self.link.clone(),
            files: paths.collect(),
        }
    }
}

/// The history, which no other plugdeck can use while this lives.
pub(super) struct HistoryStore {
    folder: PathBuf,
    fatal_step: Option<u32>,
    _lock: File,
}

impl HistoryStore {
    pub fn exists(host: &Host) -> bool {
        folder(host).exists()
    }

    pub fn open(host: &Host) -> anyhow::Result<Self> {
        let folder = folder(host);
        disk::create_unversioned_folder(&folder)?;
        let lock = disk::lock(&folder.join("lock"))?;
        temporary::clear_abandoned(&folder);

        Ok(Self {
            folder,
            fatal_step: crash::fatal_step(host),
            _lock: lock,
        })
    }

    /// Newest first.
    pub fn numbers(&self) -> anyhow::Result<Vec<u64>> {
        let entries = fs::read_dir(&self.folder).map_err(disk::failed("read", &self.folder))?;
        let number = |name: &str| name.strip_suffix(".json")?.parse().ok();

        let mut numbers: Vec<u64> = entries
            .flatten()
            .filter_map(|entry| number(entry.file_name().to_str()?))
            .collect();
        numbers.sort_unstable_by(|one, other| other.cmp(one));
        Ok(numbers)
    }

    pub fn next_number(&self) -> anyhow::Result<u64> {
        let newest = self.numbers()?.first().copied().unwrap_or(0);
        Ok(newest.saturating_add(1))
    }

    pub fn read(&self, number: u64) -> anyhow::Result<ChangeRecord> {
        let path = self.path(number);
        let bytes = fs::read(&path).map_err(disk::failed("read", &path))?;

        let Versioned { version } = parse(&path, &bytes)?;
        ensure!(
            version <= VERSION,
            "{} was written by a newer plugdeck; use that one",
            path.display()
        );
        parse(&path, &bytes)
    }

    pub fn write(&self, number: u64, record: &ChangeRecord) -> anyhow::Result<()> {
        crash::point(self.fatal_step);
        let content = serde_json::to_vec(record)?;
        disk::replace(&self.path(number), &content, Access::OwnerOnly)?;
        disk::sync_folder(&self.folder)
    }

    pub fn remove(&self, number: u64) -> anyhow::Result<()> {
        crash::point(self.fatal_step);
        disk::remove(&self.path(number))
    }

    /// Takes a record out of the history, and returns where it is kept.
    pub fn set_aside(&self, number: u64, record: &ChangeRecord) -> anyhow::Result<PathBuf> {
        let name = format!("not-undone-{}.json", record.at.as_millisecond());
        let kept = self.folder.join(name);

        fs::rename(self.path(number), &kept).map_err(disk::failed("write", &kept))?;
        Ok(kept)
    }

    pub fn forget_oldest(&self) -> anyhow::Result<()> {
        let mut surplus = self.numbers()?.into_iter().skip(MAX_CHANGES);
        surplus.try_for_each(|number| self.remove(number))
    }

    fn path(&self, number: u64) -> PathBuf {
        self.folder.join(format!("{number}.json"))
    }
}

fn folder(host: &Host) -> PathBuf {
    host.state_dir.join("history")
}

/// The parser's own message could quote a secret.
fn parse<'a, T: Deserialize<'a>>(path: &Path, bytes: &'a [u8]) -> anyhow::Result<T> {
    // A removed value is stored as deep as it was.
    let mut json = serde_json::Deserializer::from_slice(bytes);
    json.disable_recursion_limit();

    T::deserialize(&mut json).map_err(|_| {
        let path = path.display();
        anyhow!("{path} is damaged; delete it to undo the changes before it")
    })
}
