//! Shows that an owner is alive, also while a temp cleaner has taken its lock and its socket.
//!
//! The beacon is a locked file in the state folder. Where that cannot be written, plugdeck does
//! without it.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use crate::base::digest::sha256_hex;
use crate::base::disk;
use crate::base::host::Host;

const NAME_LENGTH: usize = 20;

#[derive(Clone)]
pub struct Beacon {
    folder: PathBuf,
    name: String,
}

impl Beacon {
    /// The beacon of whoever holds the lock at `lock_path`.
    pub fn of(lock_path: &Path, host: &Host) -> Self {
        // Machines and containers may share a home folder. Each has its own `/tmp`, and so its own
        // owner, which the others could never reach.
        let machine = fs::metadata("/tmp").map_or(0, |metadata| disk::identity(&metadata));
        let key = format!("{machine} {}", lock_path.display());
        let digest = sha256_hex(key.as_bytes());

        Self {
            folder: host.state_dir.join("owners"),
            name: format!("{}.lock", &digest[..NAME_LENGTH]),
        }
    }

    /// It stays lit until every copy of the returned file is closed.
    pub fn light(&self) -> anyhow::Result<File> {
        disk::create_unversioned_folder(&self.folder)?;

        let path = self.path();
        let file = disk::lock_file(&path)?;
        file.lock_shared().map_err(disk::failed("lock", &path))?;
        Ok(file)
    }

    /// It may also say yes while another process is asking, so a caller that waits asks again.
    pub fn is_lit(&self) -> bool {
        let Ok(file) = File::options().write(true).open(self.path()) else {
            return false;
        };
        matches!(file.try_lock(), Err(TryLockError::WouldBlock))
    }

    pub fn remove(&self) {
        let _ = fs::remove_file(self.path());
    }

    fn path(&self) -> PathBuf {
        self.folder.join(&self.name)
    }
}
