//! Changes agents' files, and keeps what it takes to undo that.
//!
//! A change is recorded before it is written, and putting a file back can be repeated, so a kill
//! at any step leaves a history that still fits the files.

mod lock;
mod store;
#[cfg(all(test, unix))]
mod tests;
mod withdrawal;
mod written;

use std::path::PathBuf;

use anyhow::{anyhow, bail};

use super::file::{AgentFile, FileChange};
use crate::base::document::change::KeyChange;
use crate::base::host::Host;
use crate::model::history::{LinkDirection, LinkStep, PastChange, Undone};
use store::{ChangeRecord, HistoryStore};
use withdrawal::Withdrawal;
use written::WrittenFile;

#[derive(Debug)]
pub struct Applied {
    /// The files that really changed. With none, nothing was recorded.
    pub files: Vec<PathBuf>,
}

/// Makes all of `changes`, as one step for [`undo`], or none of them.
pub fn apply(host: &Host, summary: &str, changes: &[FileChange]) -> anyhow::Result<Applied> {
    record_and_write(host, summary, changes, None)
}

/// The same for a link or an unlink. An unlink also takes back what the link did around its entry.
pub fn apply_link(
    host: &Host,
    summary: &str,
    changes: &[FileChange],
    step: LinkStep,
) -> anyhow::Result<Applied> {
    record_and_write(host, summary, changes, Some(step))
}

/// Records a link or an unlink that moved skills and changed no file, as a step for [`undo`].
pub fn note_link(host: &Host, summary: &str, step: LinkStep) -> anyhow::Result<()> {
    let store = open(host)?;
    let mut record = ChangeRecord::new(summary, Some(step));
    record.is_under_way = false;

    store.write(store.next_number()?, &record)?;
    store.forget_oldest()
}

fn record_and_write(
    host: &Host,
    summary: &str,
    changes: &[FileChange],
    step: Option<LinkStep>,
) -> anyhow::Result<Applied> {
    let store = open(host)?;
    let number = store.next_number()?;
    let link_writes = match &step {
        Some(step) if step.direction == LinkDirection::Unlink => writes_of_link(&store, step)?,
        _ => Vec::new(),
    };
    let mut record = ChangeRecord::new(summary, step);

    for file in distinct_files(changes) {
        let of_file = changes
            .iter()
            .filter(|change| change.file.path == file.path);
        let key_changes: Vec<&KeyChange> = of_file.map(|change| &change.change).collect();

        let to_file = link_writes
            .iter()
            .filter(|write| write.file.path == file.path);
        let withdrawal = Withdrawal::new(to_file.collect(), &key_changes);

        let earlier_files = record.files.len();
        let outcome = written::write(host, file, &key_changes, withdrawal.as_ref(), |attempt| {
            record.files.truncate(earlier_files);
            record.files.push(attempt);
            store.write(number, &record)
        });

        if let Err(error) = outcome {
            return Err(match roll_back(host, &record) {
                Ok(()) if earlier_files > 0 => {
                    store.remove(number)?;
                    anyhow!("{error:#}; so no other file is changed either")
                }
                Ok(()) => store.remove(number).err().unwrap_or(error),
                Err(_) => anyhow!("{error:#}; `plugdeck undo` takes back what was written"),
            });
        }
        if let Some(withdrawal) = withdrawal {
            withdrawal.tidy();
        }
    }

    let files = record.describe().files;
    if !files.is_empty() {
        record.is_under_way = false;
        store.write(number, &record)?;
        store.forget_oldest()?;
        tracing::info!(summary, ?files, "changed agents' files");
    }
    Ok(Applied { files })
}

/// What has been written to link the agent since it was last unlinked, oldest first.
fn writes_of_link(store: &HistoryStore, unlink: &LinkStep) -> anyhow::Result<Vec<WrittenFile>> {
    let numbers = store.numbers()?.into_iter();

    let mut writes = Vec::new();
    for record in numbers.filter_map(|number| store.read(number).ok()) {
        match record.link.filter(|step| step.agent == unlink.agent) {
            Some(step) if step.direction == LinkDirection::Unlink => break,
            Some(_) => writes.extend(record.files),
            None => {}
        }
    }
    writes.reverse();
    Ok(writes)
}

/// The changes that can be undone, newest first.
pub fn list(host: &Host) -> anyhow::Result<Vec<PastChange>> {
    if !HistoryStore::exists(host) {
        return Ok(Vec::new());
    }

    let store = open(host)?;
    let numbers = store.numbers()?.into_iter();
    numbers
        .map(|number| Ok(store.read(number)?.describe()))
        .collect()
}

/// Takes back the newest change, if there is one.
///
/// A key that someone else has changed since stays as it is, and the error names it. The rest is
/// undone all the same, and the change leaves the history. After any other error it is still there.
pub fn undo(host: &Host) -> anyhow::Result<Option<Undone>> {
    if !HistoryStore::exists(host) {
        return Ok(None);
    }

    let store = open(host)?;
    let Some(&number) = store.numbers()?.first() else {
        return Ok(None);
    };

    let mut record = store.read(number)?;
    record.is_under_way = true;
    store.write(number, &record)?;

    let mut is_exact = true;
    let mut overtaken = Vec::new();
    for written in record.files.iter().rev() {
        let restoration = written.restore(host)?;
        is_exact &= restoration.is_exact;

        let path = host.abbreviate(&written.file.path);
        let keys = restoration.overtaken.iter();
        overtaken.extend(keys.map(|key| format!("`{key}` in {path}")));
    }

    let change = record.describe();
    tracing::info!(change.summary, is_exact, ?overtaken, "undid a change");

    if !overtaken.is_empty() {
        // The record may hold the only copy of a removed entry.
        let kept = host.abbreviate(&store.set_aside(number, &record)?);
        overtaken.dedup();
        bail!(
            "\"{}\" is out of the history, but what has been changed again since stays as it is: \
             {}. The earlier text is in {kept}",
            change.summary,
            overtaken.join(", ")
        );
    }

    store.remove(number)?;
    Ok(Some(Undone { change, is_exact }))
}

/// Opens the history, without a change that a killed plugdeck never wrote, or had just undone.
fn open(host: &Host) -> anyhow::Result<HistoryStore> {
    let store = HistoryStore::open(host)?;

    if let Some(&number) = store.numbers()?.first()
        && let Ok(record) = store.read(number)
        && record.is_under_way
        && !record
            .files
            .iter()
            .any(|written| written.is_in_effect(host))
    {
        for written in record.files.iter().rev() {
            written.tidy();
        }
        store.remove(number)?;
    }
    Ok(store)
}

fn roll_back(host: &Host, record: &ChangeRecord) -> anyhow::Result<()> {
    for written in record.files.iter().rev() {
        written.restore(host)?;
    }
    Ok(())
}

fn distinct_files(changes: &[FileChange]) -> Vec<&AgentFile> {
    let mut files: Vec<&AgentFile> = Vec::new();
    for FileChange { file, .. } in changes {
        if !files.iter().any(|known| known.path == file.path) {
            files.push(file);
        }
    }
    files
}
