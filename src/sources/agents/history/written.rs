//! Changes one of an agent's files, and puts it back.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::bail;
use serde::{Deserialize, Serialize};

use super::lock;
use super::withdrawal::Withdrawal;
use crate::base::disk::Access;
use crate::base::document::change::KeyChange;
use crate::base::document::draft::{self, Reversal, Reverted, Splice, TextDraft};
use crate::base::document::is_absent;
use crate::base::document::rewrite::{Revision, Rewrite};
use crate::base::host::Host;
use crate::base::{contain, crash, digest, temporary};
use crate::sources::agents::file::{AgentFile, AgentLock, MAX_FILE_BYTES};
use crate::sources::agents::repository;

/// How often a change is made if a program that takes no lock saves over it at once.
const MAX_WRITES: usize = 3;

/// What a change did to one file. Of its text, this has only the keys that changed.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct WrittenFile {
    pub file: AgentFile,

    /// The digest of the text. `None` if the change created the file.
    before: Option<String>,

    /// `None` if the change deleted the file.
    after: Option<String>,

    /// To restore the very bytes.
    pub splices: Vec<Splice>,

    /// To restore the keys, if the file has changed since.
    pub reversals: Vec<Reversal>,

    /// Innermost first.
    created_folders: Vec<PathBuf>,

    /// Whether there was no file for the agent's lock before.
    #[serde(default)]
    created_lock: bool,
}

/// How far a file is again what it was.
#[derive(Default)]
pub(super) struct Restoration {
    pub is_exact: bool,

    /// The keys that someone else has changed since, which stay as they are.
    pub overtaken: Vec<String>,
}

/// Makes `changes` under the agent's lock. Each attempt goes to `record` before it is written.
pub(super) fn write(
    host: &Host,
    file: &AgentFile,
    changes: &[&KeyChange],
    withdrawal: Option<&Withdrawal<'_>>,
    mut record: impl FnMut(WrittenFile) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    repository::require_no_link_out(&file.path, host)?;
    let rewrite = rewrite(host, file);
    let created_folders = missing_folders(&file.path);
    let created_lock = matches!(&file.lock, AgentLock::File(lock) if is_absent(lock));
    let lock = lock::take(file)?;

    for _ in 0..MAX_WRITES {
        let mut written = None;
        rewrite.run(|text| {
            let mut draft = TextDraft::new(&file.path, file.syntax, text);
            let mut reversals = Vec::new();
            for change in changes {
                reversals.extend(match withdrawal.filter(|link| link.is_of(change)) {
                    Some(withdrawal) => withdrawal.apply(&mut draft, change)?,
                    None => draft.apply(change)?,
                });
                lock.refresh();
            }

            written = None;
            if reversals.is_empty() || text == Some(&draft.text) {
                return Ok(Revision::Keep);
            }
            rewrite.require_writable()?;

            let deletes = withdrawal.is_some_and(Withdrawal::created_file) && draft.is_blank();
            if deletes {
                draft.clear();
            }

            record(WrittenFile {
                file: file.clone(),
                before: text.map(digest_of),
                after: (!deletes).then(|| digest_of(&draft.text)),
                splices: draft.splices,
                reversals,
                created_folders: created_folders.clone(),
                created_lock,
            })?;
            if deletes {
                return Ok(Revision::Delete);
            }

            written = Some(draft.text.clone());
            Ok(Revision::Write(draft.text))
        })?;

        if written.is_none() || rewrite.read().is_ok_and(|now| now == written) {
            return Ok(());
        }
    }

    let path = host.abbreviate(&file.path);
    bail!("another program keeps saving over the change to {path}; try again")
}

impl WrittenFile {
    /// Doing this twice is the same as doing it once.
    pub fn restore(&self, host: &Host) -> anyhow::Result<Restoration> {
        repository::require_no_link_out(&self.file.path, host)?;
        let rewrite = rewrite(host, &self.file);
        let mut restoration = Restoration::default();

        let lock = lock::take(&self.file)?;
        rewrite.run(|text| {
            let revision = self.revision(text, &mut restoration)?;
            if !matches!(revision, Revision::Keep) {
                rewrite.require_writable()?;
            }
            Ok(revision)
        })?;
        drop(lock);

        crash::point(rewrite.fatal_step);
        self.tidy();
        Ok(restoration)
    }

    /// Whether there is anything to put back. In doubt there is.
    pub fn is_in_effect(&self, host: &Host) -> bool {
        let text = rewrite(host, &self.file).read();
        let revision =
            text.and_then(|text| self.revision(text.as_deref(), &mut Restoration::default()));
        !matches!(revision, Ok(Revision::Keep))
    }

    fn revision(&self, text: Option<&str>, outcome: &mut Restoration) -> anyhow::Result<Revision> {
        *outcome = Restoration::default();
        if let Some(revision) = self.exact_revision(text) {
            outcome.is_exact = true;
            return Ok(revision);
        }

        let mut draft = TextDraft::new(&self.file.path, self.file.syntax, text);
        for reversal in self.reversals.iter().rev() {
            if let Reverted::Overtaken(key) = draft.revert(reversal)? {
                outcome.overtaken.push(key);
            }
        }

        Ok(if draft.splices.is_empty() {
            Revision::Keep
        } else if self.is_own_file() && draft.is_blank() {
            Revision::Delete
        } else {
            Revision::Write(draft.text)
        })
    }

    fn exact_revision(&self, text: Option<&str>) -> Option<Revision> {
        let now = text.map(digest_of);
        if now == self.before {
            return Some(Revision::Keep);
        }

        if now != self.after {
            return None;
        }
        if self.is_own_file() {
            return Some(Revision::Delete);
        }

        let restored = draft::unspliced(text.unwrap_or_default(), &self.splices)?;
        (Some(digest_of(&restored)) == self.before).then_some(Revision::Write(restored))
    }

    /// What the change made `text` from. `None` if it made another.
    pub fn text_before(&self, text: &str) -> Option<String> {
        if Some(digest_of(text)) != self.after {
            return None;
        }
        draft::unspliced(text, &self.splices)
    }

    /// Whether the change created the file, and no dotfile manager has taken it over since.
    pub fn is_own_file(&self) -> bool {
        self.before.is_none() && !self.file.path.is_symlink()
    }

    /// Removes what a kill left, and the lock and the empty folders that the change created.
    pub fn tidy(&self) {
        let target = contain::resolve(&self.file.path);
        if let Some(folder) = target.as_deref().and_then(Path::parent) {
            temporary::clear_abandoned(folder);
        }

        if let AgentLock::File(path) = &self.file.lock
            && self.created_lock
        {
            lock::remove_if_free(path);
        }
        for folder in &self.created_folders {
            let _ = fs::remove_dir(folder);
        }
    }
}

fn rewrite<'a>(host: &Host, file: &'a AgentFile) -> Rewrite<'a> {
    Rewrite {
        path: &file.path,
        limit: MAX_FILE_BYTES,
        access: access(host, &file.path),
        fatal_step: crash::fatal_step(host),
    }
}

/// A new file is private, as tokens may be put in it, unless it is for a repository to share.
fn access(host: &Host, path: &Path) -> Access {
    let is_in_repository = repository::sharing(path, host).is_some();

    let name = path.file_name().unwrap_or_default().to_string_lossy();
    if is_in_repository && !name.contains(".local.") {
        Access::Usual
    } else {
        Access::OwnerOnly
    }
}

fn missing_folders(path: &Path) -> Vec<PathBuf> {
    let missing = path
        .ancestors()
        .skip(1)
        .take_while(|folder| is_absent(folder));
    missing.map(Path::to_owned).collect()
}

fn digest_of(text: &str) -> String {
    digest::sha256_hex(text.as_bytes())
}
