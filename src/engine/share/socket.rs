//! The lock and the socket by which a workspace's processes find each other.
//!
//! Only this user can open them. They lie outside the workspace, which may be read-only, and are
//! named by a digest of its path, which may be too long for a socket.

#[cfg_attr(unix, path = "socket/unix.rs")]
#[cfg_attr(windows, path = "socket/windows.rs")]
mod system;

use std::fs::{File, TryLockError};
use std::io;
use std::path::{self, Path, PathBuf};

use anyhow::Context as _;

use super::beacon::Beacon;
use crate::base::digest::sha256_hex;
use crate::base::disk::{self, Access};
use crate::base::host::Host;
use crate::base::process::HeldLocks;
use crate::model::workspace::Workspace;

pub use system::{GuestStream, Listener};

pub const FOLDER_VARIABLE: &str = "PLUGDECK_RUNTIME_DIR";

const NAME_LENGTH: usize = 20;

#[derive(Clone)]
pub struct SocketPaths {
    pub(super) folder: PathBuf,
    name: String,
    beacon: Beacon,
}

/// The right to run the workspace's servers.
pub struct SocketLock {
    pub locks: OwnerLocks,
    pub listener: Listener,

    /// Tells the listener's file from another that has taken its name.
    address_identity: Option<u64>,
}

/// What an owner holds until its servers are gone.
pub struct OwnerLocks {
    lock: File,
    beacon: Option<File>,
}

impl OwnerLocks {
    /// Copies that keep them held.
    pub fn duplicate(&self) -> io::Result<HeldLocks> {
        Ok(HeldLocks {
            first: self.lock.try_clone()?,
            second: self.beacon.as_ref().map(File::try_clone).transpose()?,
        })
    }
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
        let folder = match host.var_os(FOLDER_VARIABLE) {
            Some(folder) => path::absolute(folder).unwrap_or_else(|_| folder.into()),
            None => system::default_folder(host),
        };
        let digest = sha256_hex(workspace.root.as_os_str().as_encoded_bytes());
        let name = digest[..NAME_LENGTH].to_owned();

        Self {
            beacon: Beacon::of(&lock_path(&folder, &name), host),
            folder,
            name,
        }
    }

    pub(super) fn lock_path(&self) -> PathBuf {
        lock_path(&self.folder, &self.name)
    }

    /// `None` when another process has it.
    pub(super) fn try_lock(&self) -> anyhow::Result<Option<SocketLock>> {
        if self.beacon.is_lit() {
            return Ok(None);
        }
        let Some(lock) = self.take_lock_file()? else {
            return Ok(None);
        };
        let listener = Listener::bind(&self.folder, &self.name)?;

        let beacon = self.beacon.light().inspect_err(|error| {
            tracing::warn!(%error, "running without a beacon");
        });
        Ok(Some(SocketLock {
            locks: OwnerLocks {
                lock,
                beacon: beacon.ok(),
            },
            listener,
            address_identity: self.address_identity(),
        }))
    }

    /// Listens in place of the last owner, whose locks these are.
    pub(super) fn succeed(&self, locks: HeldLocks) -> anyhow::Result<SocketLock> {
        Ok(SocketLock {
            locks: OwnerLocks {
                lock: locks.first,
                beacon: locks.second,
            },
            listener: Listener::bind(&self.folder, &self.name)?,
            address_identity: self.address_identity(),
        })
    }

    /// Makes the folder, the lock and the socket again, as far as they have been deleted.
    pub(super) fn restore(&self, held: &mut SocketLock) -> anyhow::Result<()> {
        if !self.is_in_place(&held.locks.lock) {
            let lock = self.take_lock_file()?;
            held.locks.lock = lock.context("another plugdeck has taken the deleted lock")?;
            tracing::warn!("the lock was deleted; took it again");
        }

        if self.address_identity() != held.address_identity {
            held.listener = Listener::bind(&self.folder, &self.name)?;
            held.address_identity = self.address_identity();
            tracing::warn!("the socket was deleted; made it again");
        }
        Ok(())
    }

    /// Whether a live owner has lost its files, and is yet to make them again.
    pub(super) fn awaits_restoring(&self) -> bool {
        let has_files = self.lock_path().exists() && self.address_identity().is_some();
        !has_files && self.beacon.is_lit()
    }

    /// Whether some owner listens.
    pub(super) async fn is_answered(&self) -> anyhow::Result<bool> {
        Ok(self.connect().await?.is_some())
    }

    fn is_in_place(&self, lock: &File) -> bool {
        !is_unlinked(lock) && self.lock_path().exists()
    }

    fn address_identity(&self) -> Option<u64> {
        let address = system::address_file(&self.folder, &self.name);
        let metadata = address.symlink_metadata().ok()?;
        Some(disk::identity(&metadata))
    }

    /// `None` when another process has it.
    fn take_lock_file(&self) -> anyhow::Result<Option<File>> {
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
        if is_unlinked(&lock) {
            return Ok(None);
        }
        Ok(Some(lock))
    }

    /// Only for the holder of the lock, who must still hold it when this is dropped.
    pub(super) fn cleanup_on_drop(&self) -> SocketCleanup<'_> {
        SocketCleanup { paths: Some(self) }
    }

    pub(super) fn unlock(&self, locks: OwnerLocks) {
        if self.is_in_place(&locks.lock) {
            self.remove_files();
        } else {
            // Whatever has the lock's name now is another process's.
            self.beacon.remove();
        }
        drop(locks);
    }

    fn remove_files(&self) {
        self.beacon.remove();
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

fn lock_path(folder: &Path, name: &str) -> PathBuf {
    folder.join(format!("{name}.lock"))
}

fn is_unlinked(file: &File) -> bool {
    file.metadata().is_ok_and(|it| disk::is_unlinked(&it))
}
