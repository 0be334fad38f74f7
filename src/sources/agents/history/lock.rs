//! Takes the lock that an agent takes to write one of its files.

use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use anyhow::bail;

use crate::base::disk;
use crate::sources::agents::file::{AgentFile, AgentLock};

/// Claude Code breaks a lock folder of about this age.
const STALE_AGE: Duration = Duration::from_secs(14);

/// Long enough for a lock to go stale.
const MAX_WAIT: Duration = Duration::from_secs(16);

const POLL_PAUSE: Duration = Duration::from_millis(5);

/// Ends when it is dropped.
pub(super) enum HeldAgentLock {
    Nothing,
    Folder { path: PathBuf, identity: u64 },
    File { _open: File },
}

impl HeldAgentLock {
    /// Keeps the agent from taking the lock for stale during a long write.
    pub fn refresh(&self) {
        if let Some(path) = self.own_folder() {
            let _ = File::open(path).and_then(|folder| folder.set_modified(SystemTime::now()));
        }
    }

    /// `None` also if the agent has broken the lock, and the folder is now the agent's.
    fn own_folder(&self) -> Option<&Path> {
        let Self::Folder { path, identity } = self else {
            return None;
        };
        (identity_of(path) == Some(*identity)).then_some(path)
    }
}

impl Drop for HeldAgentLock {
    fn drop(&mut self) {
        if let Some(path) = self.own_folder() {
            let _ = fs::remove_dir(path);
        }
    }
}

fn identity_of(folder: &Path) -> Option<u64> {
    fs::metadata(folder).ok().as_ref().map(disk::identity)
}

pub(super) fn take(file: &AgentFile) -> anyhow::Result<HeldAgentLock> {
    let (path, try_take): (_, fn(&Path) -> _) = match &file.lock {
        AgentLock::None => return Ok(HeldAgentLock::Nothing),
        AgentLock::Folder(path) => (path, try_folder),
        AgentLock::File(path) => (path, try_file),
    };

    // Nobody holds a lock in a folder that does not exist.
    if !path.parent().is_some_and(Path::exists) {
        return Ok(HeldAgentLock::Nothing);
    }

    let deadline = Instant::now() + MAX_WAIT;
    while Instant::now() < deadline {
        if let Some(held) = try_take(path)? {
            return Ok(held);
        }
        thread::sleep(POLL_PAUSE);
    }

    let (file, lock) = (file.path.display(), path.display());
    bail!("another program holds {lock}, so {file} was not changed; try again")
}

pub(super) fn remove_if_free(lock_file: &Path) {
    if let Ok(file) = File::open(lock_file)
        && file.try_lock().is_ok()
    {
        let _ = fs::remove_file(lock_file);
    }
}

fn try_folder(path: &Path) -> anyhow::Result<Option<HeldAgentLock>> {
    match fs::create_dir(path) {
        Ok(()) => {
            let held = |identity| HeldAgentLock::Folder {
                path: path.to_owned(),
                identity,
            };
            return Ok(identity_of(path).map(held));
        }
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
        Err(error) => return Err(disk::failed("create the lock", path)(error)),
    }

    let modified = fs::metadata(path).and_then(|metadata| metadata.modified());
    let age = modified.ok().and_then(|moment| moment.elapsed().ok());
    if age > Some(STALE_AGE) && fs::remove_dir(path).is_ok() {
        tracing::info!(?path, "removed a stale lock");
    }
    Ok(None)
}

fn try_file(path: &Path) -> anyhow::Result<Option<HeldAgentLock>> {
    // Copilot CLI does not start while others can read its lock.
    let file = disk::open_lock_file(path, disk::Access::OwnerOnly)?;
    match file.try_lock() {
        Ok(()) => Ok(Some(HeldAgentLock::File { _open: file })),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(disk::failed("lock", path)(error)),
    }
}
