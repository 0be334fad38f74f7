//! Atomic writes, and the file locks that order them between processes.

use std::fs::{self, DirBuilder, File, Metadata};
use std::io::{self, Write};
#[cfg(unix)]
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, symlink as create_symlink};
#[cfg(windows)]
use std::os::windows::fs::{MetadataExt, symlink_dir, symlink_file};
use std::path::Path;
#[cfg(unix)]
use std::time::UNIX_EPOCH;

use anyhow::anyhow;
#[cfg(any(target_os = "linux", target_os = "macos"))]
use rustix::fs::{CWD, RenameFlags, renameat_with};
use tempfile::NamedTempFile;

use crate::base::{contain, temporary, text};

/// Who may read a file or folder.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// The mode the file already has, or else what the umask gives.
    Usual,

    /// Only the user who runs plugdeck.
    OwnerOnly,
}

/// For `map_err`: words an I/O error as "cannot {action} {path}: {cause}".
pub fn failed<'a>(action: &'a str, path: &'a Path) -> impl Fn(io::Error) -> anyhow::Error + 'a {
    move |error| {
        let cause = text::cause(&error);
        anyhow!("cannot {action} {}: {cause}", path.display())
    }
}

/// Writes the file whole or not at all.
pub fn replace(path: &Path, content: &[u8], access: Access) -> anyhow::Result<()> {
    // Writing to a link's target keeps the link, which a dotfile manager may have made.
    let target = contain::resolve(path).unwrap_or_else(|| path.to_owned());

    write_atomically(&target, content, access).map_err(failed("write", path))?;

    tracing::info!(path = ?target, bytes = content.len(), "wrote a file");
    Ok(())
}

fn write_atomically(target: &Path, content: &[u8], access: Access) -> io::Result<()> {
    let file = stage(target, content, access)?;
    file.persist(target).map_err(|failure| failure.error)?;
    Ok(())
}

/// A temporary file that is ready to take the place of `target`.
pub fn stage(target: &Path, content: &[u8], access: Access) -> io::Result<NamedTempFile> {
    let existing = match access {
        Access::Usual => fs::metadata(target).ok(),
        Access::OwnerOnly => None,
    };

    // A rename is atomic only within one file system, so the new file starts beside the target.
    let folder = target.parent().unwrap_or(Path::new("."));
    let mut file = if access == Access::Usual && existing.is_none() {
        temp_file_under_umask(folder)?
    } else {
        // Only its owner may read this one.
        temporary::create_in(folder, tempfile::Builder::new())?
    };

    file.as_file_mut().write_all(content)?;
    if let Some(existing) = existing {
        file.as_file().set_permissions(existing.permissions())?;
    }
    file.as_file().sync_all()?;
    Ok(file)
}

/// A temporary file with the mode that any newly created file would get.
fn temp_file_under_umask(folder: &Path) -> io::Result<NamedTempFile> {
    #[cfg_attr(not(unix), expect(unused_mut))]
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(fs::Permissions::from_mode(0o666));

    temporary::create_in(folder, builder)
}

/// Creates a folder and its parents. One that already exists is fine.
pub fn create_folder(path: &Path, access: Access) -> anyhow::Result<()> {
    let mut builder = DirBuilder::new();
    builder.recursive(true);
    if access == Access::OwnerOnly {
        #[cfg(unix)]
        builder.mode(0o700);
    }

    builder.create(path).map_err(failed("create", path))
}

/// Creates an owner-only folder that git leaves out, even if a repository lies around it.
pub fn create_unversioned_folder(path: &Path) -> anyhow::Result<()> {
    create_folder(path, Access::OwnerOnly)?;

    let ignore_file = path.join(".gitignore");
    if ignore_file.exists() {
        return Ok(());
    }
    write_atomically(&ignore_file, b"*\n", Access::OwnerOnly).map_err(failed("write", &ignore_file))
}

/// Makes the renames in a folder survive a loss of power. Windows cannot open a folder for that.
pub fn sync_folder(path: &Path) -> anyhow::Result<()> {
    if cfg!(unix) {
        let folder = File::open(path).map_err(failed("open", path))?;
        folder.sync_all().map_err(failed("write", path))?;
    }
    Ok(())
}

/// Opens a lock file without locking it. A lock ends when its file is closed, also by a crash.
pub fn lock_file(path: &Path) -> anyhow::Result<File> {
    open_lock_file(path, Access::Usual)
}

/// The same, with a say in who may read a new one.
pub fn open_lock_file(path: &Path, access: Access) -> anyhow::Result<File> {
    let mut options = File::options();
    options.create(true).truncate(false).write(true);

    if access == Access::OwnerOnly {
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    }
    options.open(path).map_err(failed("open", path))
}

/// Waits for an exclusive lock, which lasts until the returned file is dropped.
pub fn lock(path: &Path) -> anyhow::Result<File> {
    let file = lock_file(path)?;
    file.lock().map_err(failed("lock", path))?;
    Ok(file)
}

/// A number that tells a folder from another that has taken its name. A move does not change it.
#[cfg(unix)]
pub fn identity(metadata: &Metadata) -> u64 {
    // A new folder often gets a deleted one's inode number, but not its creation time.
    let Ok(created) = metadata.created() else {
        return metadata.ino();
    };

    let since_epoch = created.duration_since(UNIX_EPOCH).unwrap_or_default();
    metadata.ino() ^ since_epoch.as_nanos() as u64
}

/// A number that tells a folder from another that has taken its name. A move does not change it.
#[cfg(windows)]
pub fn identity(metadata: &Metadata) -> u64 {
    metadata.creation_time()
}

/// Whether an open file has been deleted.
#[cfg(unix)]
pub fn is_unlinked(metadata: &fs::Metadata) -> bool {
    std::os::unix::fs::MetadataExt::nlink(metadata) == 0
}

/// Windows does not tell.
#[cfg(windows)]
pub fn is_unlinked(_metadata: &fs::Metadata) -> bool {
    false
}

/// Removes a file, a link (but not its target), or a whole folder. A missing path is fine.
pub fn remove(path: &Path) -> anyhow::Result<()> {
    let metadata = match path.symlink_metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        other => other.ok(),
    };

    let result = match &metadata {
        Some(found) if found.is_dir() || found.is_symlink() => fs::remove_dir_all(path),
        _ => fs::remove_file(path),
    };
    result.map_err(failed("remove", path))?;

    // A folder's size is left out, because finding it would take a walk of the whole tree.
    let bytes = metadata.filter(Metadata::is_file).map(|file| file.len());
    tracing::info!(?path, bytes, "removed a file or folder");
    Ok(())
}

/// Creates a symbolic link at `link` that points to `target`.
pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    create_symlink(target, link)?;

    tracing::info!(path = ?link, ?target, "created a link");
    Ok(())
}

/// Removes a link, and never a folder's contents.
pub fn remove_link(link: &Path) -> io::Result<()> {
    #[cfg(windows)]
    let is_folder_link = {
        use std::os::windows::fs::FileTypeExt;
        link.symlink_metadata()?.file_type().is_symlink_dir()
    };
    #[cfg(unix)]
    let is_folder_link = false;

    if is_folder_link {
        fs::remove_dir(link)?;
    } else {
        fs::remove_file(link)?;
    }

    tracing::info!(path = ?link, "removed a link");
    Ok(())
}

/// Windows has one kind of link for folders and another for files. Both need a right that most
/// users lack, which a junction, for a folder, does not.
#[cfg(windows)]
fn create_symlink(target: &Path, link: &Path) -> io::Result<()> {
    let whole_target = link.with_file_name("").join(target);
    if whole_target.is_dir() {
        symlink_dir(target, link).or_else(|_| junction::create(whole_target, link))
    } else {
        symlink_file(target, link)
    }
}

/// Gives each file or folder the other's name, in one step.
#[cfg(any(target_os = "linux", target_os = "macos"))]
pub fn exchange(one: &Path, other: &Path) -> io::Result<()> {
    renameat_with(CWD, one, CWD, other, RenameFlags::EXCHANGE).map_err(io::Error::from)
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
pub fn exchange(_one: &Path, _other: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
