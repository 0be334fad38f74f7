//! The lock and the socket by which a workspace's processes find each other.
//!
//! Only this user can open them. They lie outside the workspace, which may be read-only, and are
//! named by a digest of its path, which may be too long for a socket.

#[cfg_attr(unix, path = "socket/unix.rs")]
#[cfg_attr(windows, path = "socket/windows.rs")]
mod system;

use std::fs::{File, TryLockError};
use std::path::PathBuf;

use crate::base::digest::sha256_hex;
use crate::base::disk::{self, Access};
use crate::base::host::Host;
use crate::model::workspace::Workspace;

pub use system::{GuestStream, Listener};

const NAME_LENGTH: usize = 20;

pub struct SocketPaths {
    folder: PathBuf,
    name: String,
}

/// The right to run the workspace's servers.
pub struct SocketLock {
    pub lock: File,
    pub listener: Listener,
}

/// Removes the lock's and the socket's files when dropped, unless told to keep them.
pub struct SocketCleanup<'a> {
    paths: Option<&'a SocketPaths>,
}

impl SocketCleanup<'_> {
    pub fn keep_files(mut self) {
        self.paths = None;
    }
}

impl Drop for SocketCleanup<'_> {
    fn drop(&mut self) {
        if let Some(paths) = self.paths {
            paths.remove_files();
        }
    }
}

impl SocketPaths {
    pub fn of(workspace: &Workspace, host: &Host) -> Self {
        let folder = match host.var_os("PLUGDECK_RUNTIME_DIR") {
            Some(folder) => PathBuf::from(folder),
            None => system::default_folder(host),
        };
        let digest = sha256_hex(workspace.root.as_os_str().as_encoded_bytes());

        Self {
            folder,
            name: digest[..NAME_LENGTH].to_owned(),
        }
    }

    pub(super) fn lock_path(&self) -> PathBuf {
        self.folder.join(format!("{}.lock", self.name))
    }

    /// `None` when another process has it.
    pub(super) fn try_lock(&self) -> anyhow::Result<Option<SocketLock>> {
        disk::create_folder(&self.folder, Access::OwnerOnly)?;
        system::check_private(&self.folder)?;

        let path = self.lock_path();
        let lock = disk::lock_file(&path)?;
        match lock.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => return Ok(None),
            Err(TryLockError::Error(error)) => return Err(disk::failed("lock", &path)(error)),
        }

        // The last owner may have removed the file between our opening and locking it.
        if system::is_unlinked(&lock) {
            return Ok(None);
        }

        let listener = Listener::bind(&self.folder, &self.name)?;
        Ok(Some(SocketLock { lock, listener }))
    }

    /// Only for the holder of the lock, who must still hold it when this is dropped.
    pub(super) fn cleanup_on_drop(&self) -> SocketCleanup<'_> {
        SocketCleanup { paths: Some(self) }
    }

    pub(super) fn unlock(&self, lock: File) {
        self.remove_files();
        drop(lock);
    }

    fn remove_files(&self) {
        system::remove_files(&self.folder, &self.name, &self.lock_path());
    }

    /// `None` when nobody listens.
    pub(super) async fn connect(&self) -> anyhow::Result<Option<GuestStream>> {
        if !self.lock_path().exists() {
            return Ok(None);
        }

        system::check_private(&self.folder)?;
        Ok(system::connect(&self.folder, &self.name).await)
    }
}
