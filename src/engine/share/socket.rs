//! Where the processes of one workspace find each other: a lock and a socket that only this user can open.
//!
//! Their names are a digest of the workspace's path, which may itself be too long for a socket, or read-only.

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

pub struct SocketPaths {
    folder: PathBuf,
    name: String,
}

/// The right to run the workspace's servers.
pub struct SocketLock {
    pub lock: File,
    pub listener: Listener,
}

impl SocketPaths {
    pub fn of(workspace: &Workspace, host: &Host) -> Self {
        let folder = host
            .var_os("PLUGDECK_RUNTIME_DIR")
            .map_or_else(|| system::usual_folder(host), PathBuf::from);
        Self {
            folder,
            name: sha256_hex(workspace.root.as_os_str().as_encoded_bytes())[..20].to_owned(),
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
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(disk::failed("lock", &path)(error)),
            // The last owner removed this file between our opening and locking it.
            Ok(()) if system::is_unlinked(&lock) => Ok(None),
            Ok(()) => Ok(Some(SocketLock {
                listener: Listener::bind(&self.folder, &self.name)?,
                lock,
            })),
        }
    }

    pub(super) fn unlock(&self, lock: File) {
        system::tidy(&self.folder, &self.name, &self.lock_path());
        drop(lock);
    }

    pub(super) async fn connect(&self) -> anyhow::Result<Option<GuestStream>> {
        if !self.lock_path().exists() {
            return Ok(None);
        }
        system::check_private(&self.folder)?;
        Ok(system::connect(&self.folder, &self.name).await)
    }
}
