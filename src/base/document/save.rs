//! Replaces a file that an editor, which takes no lock, may be saving at the same moment.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
#[cfg(unix)]
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use tempfile::NamedTempFile;

use super::rewrite::Rewrite;
use crate::base::disk::{self, Access};
use crate::base::{contain, crash, temporary};

/// How long an editor that has just opened the file may take to start writing to it.
const OPEN_TO_WRITE_TIME: Duration = Duration::from_millis(25);

const WATCH_PAUSE: Duration = Duration::from_millis(1);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Saved {
    Written,

    /// The file has changed since it was read, and stays as the other writer left it.
    Conflict,
}

/// Writes `content` atomically, provided that the file still holds `expected`, or is still missing.
pub(super) fn replace_if_unchanged(
    file: &Rewrite<'_>,
    expected: Option<&[u8]>,
    content: &[u8],
) -> anyhow::Result<Saved> {
    // Writing to a link's target keeps the link, which a dotfile manager may have made.
    let target = contain::resolve(file.path).unwrap_or_else(|| file.path.to_owned());
    let cannot_write = disk::failed("write", file.path);

    crash::point(file.fatal_step);
    let staged = stage(&target, content, file.access).map_err(&cannot_write)?;

    crash::point(file.fatal_step);
    let outcome = match expected {
        Some(expected) => replace(staged, &target, expected, content, file.fatal_step),
        None => create(staged, &target),
    };
    let saved = outcome.map_err(&cannot_write)?;

    if saved == Saved::Written {
        tracing::info!(path = ?target, bytes = content.len(), "wrote a file");
    }
    Ok(saved)
}

/// Removes the file, provided that it still holds `expected`.
pub(super) fn remove_if_unchanged(path: &Path, expected: &[u8]) -> anyhow::Result<Saved> {
    let cannot_remove = disk::failed("remove", path);
    if !holds(path, expected) {
        return Ok(Saved::Conflict);
    }

    // A save may still land after that check, so the file is only moved aside at first.
    let aside = stage(path, b"", Access::OwnerOnly).map_err(&cannot_remove)?;
    let aside = aside.into_temp_path();
    let _claim = claim(path);
    fs::rename(path, &aside).map_err(&cannot_remove)?;

    if stays_unchanged(&aside, expected) {
        tracing::info!(?path, "removed a file");
        return Ok(Saved::Written);
    }

    // If the name is taken again, that is the other writer's latest save.
    let _ = aside.persist_noclobber(path);
    Ok(Saved::Conflict)
}

/// A temporary file with the owner and mode of `target`, or with `access` if that is new.
fn stage(target: &Path, content: &[u8], access: Access) -> io::Result<NamedTempFile> {
    if let Some(folder) = target.parent() {
        temporary::clear_abandoned(folder);
    }

    let Ok(existing) = fs::metadata(target) else {
        return disk::stage(target, content, access);
    };

    let staged = disk::stage(target, content, Access::OwnerOnly)?;
    #[cfg(unix)]
    if fchown(staged.as_file(), Some(existing.uid()), Some(existing.gid())).is_err() {
        // Only root may give a file away, but a member of its group may keep that.
        let _ = fchown(staged.as_file(), None, Some(existing.gid()));
    }
    staged.as_file().set_permissions(existing.permissions())?;
    Ok(staged)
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
    fatal_step: Option<u32>,
) -> io::Result<Saved> {
    if !holds(target, expected) {
        return Ok(Saved::Conflict);
    }

    // A save may still land after that check. A rename would destroy it, but an exchange keeps it.
    let _claim = claim(target);
    match disk::exchange(staged.path(), target) {
        Ok(()) => {}
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Saved::Conflict),
        // Not every file system can exchange files.
        Err(_) => {
            staged.persist(target)?;
            return Ok(Saved::Written);
        }
    }

    crash::point(fatal_step);
    if stays_unchanged(staged.path(), expected) {
        return Ok(Saved::Written);
    }
    put_back(staged, target, content)?;
    Ok(Saved::Conflict)
}

/// Locks a file that is about to get a temporary name, so that no other plugdeck clears it as
/// abandoned. On Windows a lock would keep out readers too.
fn claim(path: &Path) -> Option<File> {
    let file = File::open(path).ok().filter(|_| cfg!(unix))?;
    file.try_lock().ok().map(|()| file)
}

/// An editor that saves in place may have opened the old file just before the exchange.
fn stays_unchanged(displaced: &Path, expected: &[u8]) -> bool {
    let modified = || {
        fs::metadata(displaced)
            .and_then(|file| file.modified())
            .ok()
    };
    let first_modified = modified();
    if !holds(displaced, expected) {
        return false;
    }

    // The sooner its save is back in place, the less chance that it reads the file without it.
    let deadline = Instant::now() + OPEN_TO_WRITE_TIME;
    while Instant::now() < deadline {
        thread::sleep(WATCH_PAUSE);
        if modified() != first_modified {
            return false;
        }
    }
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
