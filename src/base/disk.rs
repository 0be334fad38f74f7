//! Writes that either happen whole or not at all, and the locks that order them between processes.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use crate::base::text;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// The mode the file already has, or else what the umask gives.
    Usual,
    OwnerOnly,
}

/// "cannot {action} {path}: {cause}".
pub fn failed<'a>(action: &'a str, path: &'a Path) -> impl Fn(io::Error) -> anyhow::Error + 'a {
    move |error| {
        anyhow::anyhow!(
            "cannot {action} {}: {}",
            path.display(),
            text::cause(&error)
        )
    }
}

pub fn replace(path: &Path, content: &[u8], access: Access) -> anyhow::Result<()> {
    // A linked file, as dotfile managers make them, stays a link.
    let target = crate::base::contain::resolve(path).unwrap_or_else(|| path.to_owned());
    let write = || {
        #[cfg_attr(not(unix), expect(unused_mut))]
        let mut builder = tempfile::Builder::new();
        let kept = fs::metadata(&target)
            .ok()
            .filter(|_| access == Access::Usual)
            .map(|file| file.permissions());
        #[cfg(unix)]
        if access == Access::Usual && kept.is_none() {
            builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        }
        let mut file = builder.tempfile_in(target.parent().unwrap_or(Path::new(".")))?;
        file.as_file_mut().write_all(content)?;
        if let Some(permissions) = kept {
            file.as_file().set_permissions(permissions)?;
        }
        file.as_file().sync_all()?;
        file.persist(&target)
            .map(drop)
            .map_err(|failure| failure.error)
    };
    write().map_err(failed("write", path))
}

pub fn create_folder(path: &Path, access: Access) -> anyhow::Result<()> {
    let mut builder = fs::DirBuilder::new();
    if access == Access::OwnerOnly {
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    }
    builder
        .recursive(true)
        .create(path)
        .map_err(failed("create", path))
}

/// The file that stands for a lock. The lock ends when it is closed, also by a crash.
pub fn lock_file(path: &Path) -> anyhow::Result<File> {
    File::options()
        .create(true)
        .truncate(false)
        .write(true)
        .open(path)
        .map_err(failed("open", path))
}

pub fn lock(path: &Path) -> anyhow::Result<File> {
    let file = lock_file(path)?;
    file.lock().map_err(failed("lock", path))?;
    Ok(file)
}

/// Tells a folder from another that has taken its name. It stays the same when the folder is moved.
#[cfg(unix)]
pub fn identity(metadata: &fs::Metadata) -> u64 {
    // A new folder often gets a deleted one's number, but not its birth time.
    let born = metadata
        .created()
        .ok()
        .and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
    std::os::unix::fs::MetadataExt::ino(metadata) ^ born.map_or(0, |born| born.as_nanos() as u64)
}

#[cfg(windows)]
pub fn identity(metadata: &fs::Metadata) -> u64 {
    std::os::windows::fs::MetadataExt::creation_time(metadata)
}

/// Removes a file, a link without what it leads to, or a whole folder. What is not there is fine.
pub fn remove(path: &Path) -> anyhow::Result<()> {
    let outcome = match path.symlink_metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        Ok(found) if found.is_dir() || found.is_symlink() => fs::remove_dir_all(path),
        _ => fs::remove_file(path),
    };
    outcome.map_err(failed("remove", path))
}

pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(target, link);
    #[cfg(windows)]
    if link.with_file_name("").join(target).is_dir() {
        std::os::windows::fs::symlink_dir(target, link)
    } else {
        std::os::windows::fs::symlink_file(target, link)
    }
}
