//! Replaces a file that an editor, which takes no lock, may be saving at the same moment.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::thread;
use std::time::Duration;

use tempfile::NamedTempFile;

use crate::base::contain;
use crate::base::disk::{self, Access};

/// How long an editor that has just opened the file may take to start writing to it.
const OPEN_TO_WRITE_TIME: Duration = Duration::from_millis(25);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Saved {
    Written,

    /// The file has changed since it was read, and stays as the other writer left it.
    Conflict,
}

/// Writes `content` atomically, provided that the file still holds `expected`, or is still missing.
pub(super) fn replace_if_unchanged(
    path: &Path,
    expected: Option<&[u8]>,
    content: &[u8],
) -> anyhow::Result<Saved> {
    // Writing to a link's target keeps the link, which a dotfile manager may have made.
    let target = contain::resolve(path).unwrap_or_else(|| path.to_owned());
    let cannot_write = disk::failed("write", path);

    let staged = disk::stage(&target, content, Access::Usual).map_err(&cannot_write)?;
    let outcome = match expected {
        Some(expected) => replace(staged, &target, expected, content),
        None => create(staged, &target),
    };
    let saved = outcome.map_err(&cannot_write)?;

    if saved == Saved::Written {
        tracing::info!(path = ?target, bytes = content.len(), "wrote a file");
    }
    Ok(saved)
}

fn create(staged: NamedTempFile, target: &Path) -> io::Result<Saved> {
    match staged.persist_noclobber(target) {
        Ok(_) => Ok(Saved::Written),
        Err(failure) if failure.error.kind() == ErrorKind::AlreadyExists => Ok(Saved::Conflict),
        Err(failure) => Err(failure.error),
    }
}

fn replace(
    staged: NamedTempFile,
    target: &Path,
    expected: &[u8],
    content: &[u8],
) -> io::Result<Saved> {
    if !holds(target, expected) {
        return Ok(Saved::Conflict);
    }

    // A save may still land after that check. A rename would destroy it, but an exchange keeps it.
    match disk::exchange(staged.path(), target) {
        Ok(()) => {}
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Saved::Conflict),
        // Not every file system can exchange files.
        Err(_) => {
            staged.persist(target)?;
            return Ok(Saved::Written);
        }
    }

    if stays_unchanged(staged.path(), expected) {
        return Ok(Saved::Written);
    }
    put_back(staged, target, content)?;
    Ok(Saved::Conflict)
}

/// An editor that saves in place may have opened the old file just before the exchange.
fn stays_unchanged(displaced: &Path, expected: &[u8]) -> bool {
    if !holds(displaced, expected) {
        return false;
    }

    thread::sleep(OPEN_TO_WRITE_TIME);
    holds(displaced, expected)
}

/// Undoes an exchange that put `ours` in the place of another writer's save.
fn put_back(displaced: NamedTempFile, target: &Path, ours: &[u8]) -> io::Result<()> {
    let is_undone =
        disk::exchange(displaced.path(), target).is_ok() && holds(displaced.path(), ours);

    // Otherwise the file at hand is the other writer's latest save.
    if !is_undone {
        displaced.persist(target)?;
    }
    Ok(())
}

fn holds(path: &Path, content: &[u8]) -> bool {
    fs::read(path).is_ok_and(|bytes| bytes == content)
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn undoing_an_exchange_leaves_the_other_writers_latest_save() {
        for (in_place, latest) in [("ours", "first save"), ("second save", "second save")] {
            let folder = tempfile::tempdir().unwrap();
            let target = folder.path().join("config.json");
            fs::write(&target, in_place).unwrap();
            let displaced = disk::stage(&target, b"first save", Access::Usual).unwrap();

            put_back(displaced, &target, b"ours").unwrap();

            assert_eq!(fs::read_to_string(&target).unwrap(), latest);
            assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
        }
    }
}
