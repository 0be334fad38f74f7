//! A Unix socket in an owner-only folder.

use std::fs::{self, File};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::ensure;
use tokio::net::{UnixListener, UnixStream};

use crate::base::disk;
use crate::base::host::Host;

pub type GuestStream = UnixStream;

/// Not `XDG_RUNTIME_DIR` or `TMPDIR`: agents start their servers without those, and would then meet nobody.
pub fn usual_folder(_host: &Host) -> PathBuf {
    format!("/tmp/plugdeck-{}", rustix::process::geteuid().as_raw()).into()
}

pub fn check_private(folder: &Path) -> anyhow::Result<()> {
    let found = folder
        .symlink_metadata()
        .map_err(disk::failed("read", folder))?;
    ensure!(
        found.is_dir()
            && found.uid() == rustix::process::geteuid().as_raw()
            && found.mode() & 0o077 == 0,
        "{} must be a folder that only you can open; run `chmod 700` on it, or name another in PLUGDECK_RUNTIME_DIR",
        folder.display()
    );
    Ok(())
}

pub fn is_unlinked(file: &File) -> bool {
    file.metadata().is_ok_and(|metadata| metadata.nlink() == 0)
}

fn socket(folder: &Path, name: &str) -> PathBuf {
    folder.join(format!("{name}.sock"))
}

pub async fn connect(folder: &Path, name: &str) -> Option<GuestStream> {
    UnixStream::connect(socket(folder, name)).await.ok()
}

pub fn tidy(folder: &Path, name: &str, lock: &Path) {
    let _ = fs::remove_file(socket(folder, name));
    let _ = fs::remove_file(lock);
}

pub struct Listener(UnixListener);

impl Listener {
    /// The caller holds the lock, so a socket that is already there is a dead owner's.
    pub fn bind(folder: &Path, name: &str) -> anyhow::Result<Self> {
        let path = socket(folder, name);
        let _ = fs::remove_file(&path);
        let listener = UnixListener::bind(&path).map_err(disk::failed("listen on", &path))?;
        fs::set_permissions(&path, PermissionsExt::from_mode(0o600))
            .map_err(disk::failed("protect", &path))?;
        Ok(Self(listener))
    }

    pub async fn accept(&mut self) -> UnixStream {
        loop {
            match self.0.accept().await {
                Ok((stream, _)) => return stream,
                // Out of descriptors, most likely, which may pass.
                Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
            }
        }
    }
}
