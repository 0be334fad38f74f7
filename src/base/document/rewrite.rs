//! Reads a file, changes its text and saves it, and starts again if another program saved it first.

use std::fs;
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{bail, ensure};

use super::read;
use super::save::{self, Saved};
use crate::base::disk::{self, Access};

/// An editor that is saving leaves the file missing, empty or cut short for up to about this long.
const SAVE_TIME: Duration = Duration::from_millis(100);

/// How long a write keeps starting again on a file that others keep changing.
const MAX_RETRY_TIME: Duration = Duration::from_secs(5);

const RETRY_PAUSE: Duration = Duration::from_millis(5);

pub enum Revision {
    Keep,
    Write(String),
    Delete,
}

pub struct Rewrite<'a> {
    pub path: &'a Path,
    pub limit: u64,

    /// Who may read the file and its folders, if they have to be created.
    pub access: Access,

    /// See [`crate::base::crash`].
    pub fatal_step: Option<u32>,
}

impl Rewrite<'_> {
    /// Gives `revise` the file's text, or `None` if there is no file, and does what it says.
    ///
    /// If another program saves the file meanwhile, `revise` is called again with what that saved.
    /// The file keeps its encoding and byte order mark.
    pub fn run(
        &self,
        mut revise: impl FnMut(Option<&str>) -> anyhow::Result<Revision>,
    ) -> anyhow::Result<()> {
        let path = self.path;
        let mut deadline = None;

        loop {
            let bytes = self.read_settled()?;
            let expected = bytes.as_deref();

            let revision = match self.revise(expected, &mut revise) {
                Ok(revision) => Some(revision),
                Err(_) if self.is_changing(expected) => None,
                Err(error) => return Err(error),
            };
            if let Some(revision) = revision
                && self.save(expected, revision)? == Saved::Written
            {
                return Ok(());
            }

            if Instant::now() > *deadline.get_or_insert_with(|| Instant::now() + MAX_RETRY_TIME) {
                let path = path.display();
                bail!("another program keeps changing {path}, so nothing was written; try again");
            }
            tracing::info!(?path, "the file changed during a write; starting again");
            thread::sleep(RETRY_PAUSE);
        }
    }

    /// The file's text as it is now, or `None` if there is no file.
    pub fn read(&self) -> anyhow::Result<Option<String>> {
        self.decode(self.read_bytes()?.as_deref())
    }

    fn revise(
        &self,
        bytes: Option<&[u8]>,
        revise: impl FnOnce(Option<&str>) -> anyhow::Result<Revision>,
    ) -> anyhow::Result<Revision> {
        revise(self.decode(bytes)?.as_deref())
    }

    fn save(&self, expected: Option<&[u8]>, revision: Revision) -> anyhow::Result<Saved> {
        match (revision, expected) {
            (Revision::Keep, _) | (Revision::Delete, None) => Ok(Saved::Written),
            (Revision::Delete, Some(expected)) => save::remove_if_unchanged(self.path, expected),
            (Revision::Write(text), _) => {
                if let Some(folder) = self.path.parent() {
                    disk::create_folder(folder, self.access)?;
                }

                let content = read::encode_like(expected.unwrap_or_default(), &text);
                save::replace_if_unchanged(self, expected, &content)
            }
        }
    }

    /// Fails on a file that its mode protects, which a rename would replace all the same.
    pub fn require_writable(&self) -> anyhow::Result<()> {
        let Ok(metadata) = fs::metadata(self.path) else {
            return Ok(());
        };

        #[cfg(unix)]
        let is_allowed = rustix::fs::access(self.path, rustix::fs::Access::WRITE_OK).is_ok();
        #[cfg(not(unix))]
        let is_allowed = true;

        ensure!(
            is_allowed && !metadata.permissions().readonly(),
            "{} is read-only, so it was not changed; make it writable, or change it where it is made",
            self.path.display()
        );
        Ok(())
    }

    /// A file that is missing or empty may be in the middle of a save.
    fn read_settled(&self) -> anyhow::Result<Option<Vec<u8>>> {
        let deadline = Instant::now() + SAVE_TIME;

        loop {
            let outcome = self.read_bytes();
            let is_filled = matches!(&outcome, Ok(Some(bytes)) if !bytes.is_empty());
            if is_filled || Instant::now() >= deadline {
                return outcome;
            }
            thread::sleep(RETRY_PAUSE);
        }
    }

    /// Whether `bytes` were only what a save had written so far.
    fn is_changing(&self, bytes: Option<&[u8]>) -> bool {
        thread::sleep(SAVE_TIME);
        self.read_bytes().is_ok_and(|now| now.as_deref() != bytes)
    }

    fn read_bytes(&self) -> anyhow::Result<Option<Vec<u8>>> {
        if read::is_absent(self.path) {
            return Ok(None);
        }

        let bytes = read::read_bytes(self.path, self.limit);
        bytes.map(Some).map_err(|problem| problem.into_error())
    }

    fn decode(&self, bytes: Option<&[u8]>) -> anyhow::Result<Option<String>> {
        let text = bytes.map(|bytes| read::decode(self.path, bytes));
        text.transpose().map_err(|problem| problem.into_error())
    }
}
