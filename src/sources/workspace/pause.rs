//! Keeps a plugin's servers and a change to its files apart, across processes.
//!
//! A local server runs under a [`Lease`], and a change happens under a [`Pause`]. Both are file
//! locks, so they end with their process however that ends.
//!
//! Each pause raises the plugin's [`count`], which is part of a launch. So a supervisor restarts
//! the servers at its next scan, and each of them then waits for a new lease.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use crate::base::disk::failed;
use crate::model::workspace::Workspace;

const PAUSES_DIR: &str = "pauses";
const LEASES_DIR: &str = "leases";

/// While it lasts, no server of the plugin starts.
pub struct Pause {
    _gate: File,
    leases: File,
    leases_path: PathBuf,
}

impl Pause {
    /// Waits for any other pause of the plugin to end.
    pub fn begin(workspace: &Workspace, plugin: &str) -> anyhow::Result<Self> {
        let gate_path = gate_path(workspace, plugin);
        let gate = open(&gate_path).map_err(failed("open", &gate_path))?;
        gate.lock().map_err(failed("lock", &gate_path))?;

        let leases_path = leases_path(workspace, plugin);
        let leases = open(&leases_path).map_err(failed("open", &leases_path))?;

        gate.set_len(count(workspace, plugin) + 1)
            .map_err(failed("write", &gate_path))?;
        tracing::info!(plugin, "paused a plugin");

        Ok(Self {
            _gate: gate,
            leases,
            leases_path,
        })
    }

    /// Whether every lease has ended. Once that is so, it stays so.
    pub fn has_taken_effect(&self) -> anyhow::Result<bool> {
        was_granted(self.leases.try_lock()).map_err(failed("lock", &self.leases_path))
    }
}

/// While it lasts, the plugin's files and data stay where they are.
pub struct Lease {
    /// `None` in a workspace that cannot be written, where nothing can be changed either.
    lock: Option<File>,
}

impl Lease {
    /// `None` while the plugin is paused.
    pub fn try_take(workspace: &Workspace, plugin: &str) -> anyhow::Result<Option<Self>> {
        let gate_path = gate_path(workspace, plugin);
        if let Ok(gate) = File::open(&gate_path)
            && !was_granted(gate.try_lock_shared()).map_err(failed("lock", &gate_path))?
        {
            return Ok(None);
        }

        let path = leases_path(workspace, plugin);
        let lock = match open(&path) {
            Ok(lock) => lock,
            Err(error) if is_unwritable(&error) => return Ok(Some(Self { lock: None })),
            Err(error) => return Err(failed("open", &path)(error)),
        };

        let is_granted = was_granted(lock.try_lock_shared()).map_err(failed("lock", &path))?;
        Ok(is_granted.then(|| Self { lock: Some(lock) }))
    }

    /// A process that inherits this keeps the lease alive if plugdeck is killed.
    pub fn file(&self) -> Option<&File> {
        self.lock.as_ref()
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        // Closing it is not enough: a process that was meant to stay may have inherited it.
        if let Some(lock) = &self.lock {
            let _ = lock.unlock();
        }
    }
}

/// How often the plugin has been paused.
///
/// It is kept as the length of a file, which Windows lets others see while the file is locked.
pub fn count(workspace: &Workspace, plugin: &str) -> u64 {
    fs::metadata(gate_path(workspace, plugin)).map_or(0, |gate| gate.len())
}

fn gate_path(workspace: &Workspace, plugin: &str) -> PathBuf {
    workspace.private_dir().join(PAUSES_DIR).join(plugin)
}

fn leases_path(workspace: &Workspace, plugin: &str) -> PathBuf {
    workspace.private_dir().join(LEASES_DIR).join(plugin)
}

/// For reading and writing, since NFS needs the one for a shared lock and the other for the rest.
fn open(path: &Path) -> io::Result<File> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    File::options()
        .create(true)
        .truncate(false)
        .read(true)
        .write(true)
        .open(path)
}

fn was_granted(attempt: Result<(), TryLockError>) -> io::Result<bool> {
    match attempt {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

fn is_unwritable(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem | ErrorKind::NotADirectory
    )
}
