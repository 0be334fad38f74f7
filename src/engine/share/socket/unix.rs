//! A Unix socket in an owner-only folder.

use std::fs::{self};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::ensure;
use rustix::process::geteuid;
use tokio::net::{UnixListener, UnixStream};
use tokio::time::sleep;

use super::NAME_LENGTH;
use crate::base::disk;
use crate::base::host::Host;

const ACCEPT_RETRY_DELAY: Duration = Duration::from_millis(100);

pub type GuestStream = UnixStream;

/// Not `XDG_RUNTIME_DIR` or `TMPDIR`: agents start their servers without those, and a gateway
/// would then not find the owner.
pub fn default_folder(_host: &Host) -> PathBuf {
    PathBuf::from(format!("/tmp/plugdeck-{}", geteuid().as_raw()))
}

pub fn check_private(folder: &Path) -> anyhow::Result<()> {
    let longest = address_file(folder, &"0".repeat(NAME_LENGTH));
    ensure!(
        SocketAddr::from_pathname(longest).is_ok(),
        "{} is too long a path for a socket; name a shorter one in PLUGDECK_RUNTIME_DIR",
        folder.display()
    );

    let metadata = folder
        .symlink_metadata()
        .map_err(disk::failed("read", folder))?;

    let is_ours = metadata.uid() == geteuid().as_raw();
    let is_closed_to_others = metadata.mode() & 0o077 == 0;
    ensure!(
        metadata.is_dir() && is_ours && is_closed_to_others,
        "{} must be a folder that only you can open; \
         run `chmod 700` on it, or name another in PLUGDECK_RUNTIME_DIR",
        folder.display()
    );
    Ok(())
}

/// The socket itself.
pub fn address_file(folder: &Path, name: &str) -> PathBuf {
    folder.join(format!("{name}.sock"))
}

pub async fn connect(folder: &Path, name: &str) -> Option<GuestStream> {
    UnixStream::connect(address_file(folder, name)).await.ok()
}

pub fn remove_files(folder: &Path, name: &str, lock: &Path) {
    let _ = fs::remove_file(address_file(folder, name));
    let _ = fs::remove_file(lock);
}

pub struct Listener(UnixListener);

impl Listener {
    /// The caller holds the lock, so a socket that is already there is a dead owner's.
    pub fn bind(folder: &Path, name: &str) -> anyhow::Result<Self> {
        let path = address_file(folder, name);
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
                Err(_) => sleep(ACCEPT_RETRY_DELAY).await,
            }
        }
    }
}
