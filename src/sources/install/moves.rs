//! Moves the user's files from one folder to another. Each move may be repeated after a kill.
//!
//! Nothing here passes over an error, because the folder that is moved from is deleted afterwards.

use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use crate::base::disk::{self, Access, failed};

/// Whether something is in the way of a new file at `path`: one of that name, or a file above it.
pub fn is_taken(path: &Path) -> bool {
    !matches!(path.symlink_metadata(), Err(error) if error.kind() == ErrorKind::NotFound)
}

/// The names in a folder. One that is missing has none.
pub fn names_in(folder: &Path) -> anyhow::Result<Vec<OsString>> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        other => other.map_err(failed("read", folder))?,
    };

    let mut names = Vec::new();
    for entry in entries {
        names.push(entry.map_err(failed("read", folder))?.file_name());
    }
    names.sort();
    Ok(names)
}

/// Moves whatever `to` lacks. What [`clashes`] stays where it is.
pub fn fill_in(from: &Path, to: &Path) -> anyhow::Result<()> {
    if metadata(from)?.is_none() {
        return Ok(());
    }
    if !is_taken(to) {
        return rename(from, to);
    }

    if are_folders(from, to) {
        for name in names_in(from)? {
            fill_in(&from.join(&name), &to.join(&name))?;
        }
        remove_if_empty(from);
    }
    Ok(())
}

/// The files at or under `from` whose place under `to` is taken.
pub fn clashes(from: &Path, to: &Path) -> anyhow::Result<Vec<PathBuf>> {
    if metadata(from)?.is_none() || !is_taken(to) {
        return Ok(Vec::new());
    }
    if !are_folders(from, to) {
        return Ok(vec![from.to_owned()]);
    }

    let mut found = Vec::new();
    for name in names_in(from)? {
        found.extend(clashes(&from.join(&name), &to.join(&name))?);
    }
    Ok(found)
}

/// Moves the files that `to` lacks, or has an older version of.
pub fn move_newer(from: &Path, to: &Path) -> anyhow::Result<()> {
    if are_folders(from, to) {
        for name in names_in(from)? {
            move_newer(&from.join(&name), &to.join(&name))?;
        }
        return Ok(());
    }

    let Some(source) = metadata(from)? else {
        return Ok(());
    };
    let is_newer = |destination: Metadata| source.modified().ok() > destination.modified().ok();
    if metadata(to)?.is_none_or(is_newer) {
        rename(from, to)?;
    }
    Ok(())
}

/// Moves `from` over a default that a release brought.
pub fn replace(from: &Path, to: &Path) -> anyhow::Result<()> {
    if metadata(from)?.is_none() {
        return Ok(());
    }
    disk::remove(to)?;
    rename(from, to)
}

/// Moves `from` to `to`. What was there is the user's too, and becomes `to.~1~`, as with `mv -b`.
pub fn displace(from: &Path, to: &Path) -> anyhow::Result<()> {
    if metadata(from)?.is_none() {
        return Ok(());
    }

    if metadata(to)?.is_some() {
        let backup = free_backup_name(to)?;
        rename(to, &backup)?;
        tracing::warn!(path = ?backup, "set older data aside");
    }
    rename(from, to)
}

pub fn remove_if_empty(folder: &Path) {
    // It fails for one that holds something.
    let _ = fs::remove_dir(folder);
}

fn free_backup_name(path: &Path) -> anyhow::Result<PathBuf> {
    let mut number = 1;
    loop {
        let backup = path.with_added_extension(format!("~{number}~"));
        if metadata(&backup)?.is_none() {
            return Ok(backup);
        }
        number += 1;
    }
}

fn rename(from: &Path, to: &Path) -> anyhow::Result<()> {
    if let Some(folder) = to.parent() {
        disk::create_folder(folder, Access::Usual)?;
    }
    fs::rename(from, to).map_err(failed("move", from))
}

/// `None` only for what is known not to be there. Links are not followed.
fn metadata(path: &Path) -> anyhow::Result<Option<Metadata>> {
    match path.symlink_metadata() {
        Ok(metadata) => Ok(Some(metadata)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(failed("read", path)(error)),
    }
}

fn are_folders(one: &Path, other: &Path) -> bool {
    let is_folder = |path: &Path| path.symlink_metadata().is_ok_and(|found| found.is_dir());
    is_folder(one) && is_folder(other)
}
