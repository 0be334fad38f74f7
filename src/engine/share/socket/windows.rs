//! A named pipe. Its name is random and kept in the user's own folder, so that no other account can open or claim it.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::net::windows::named_pipe::{
    ClientOptions, NamedPipeClient, NamedPipeServer, ServerOptions,
};

use crate::base::disk::{self, Access};
use crate::base::host::Host;

pub type GuestStream = NamedPipeClient;

pub fn usual_folder(host: &Host) -> PathBuf {
    host.data_dir.join("run")
}

/// The folder inherits the access list of the user's profile.
pub fn check_private(_folder: &Path) -> anyhow::Result<()> {
    Ok(())
}

/// The lock file is never removed here.
pub fn is_unlinked(_file: &File) -> bool {
    false
}

fn pointer(folder: &Path, name: &str) -> PathBuf {
    folder.join(format!("{name}.pipe"))
}

pub async fn connect(folder: &Path, name: &str) -> Option<GuestStream> {
    const ERROR_PIPE_BUSY: i32 = 231;
    let address = fs::read_to_string(pointer(folder, name)).ok()?;
    for _ in 0..50 {
        match ClientOptions::new().open(&address) {
            Err(error) if error.raw_os_error() == Some(ERROR_PIPE_BUSY) => {
                tokio::time::sleep(Duration::from_millis(20)).await
            }
            outcome => return outcome.ok(),
        }
    }
    None
}

pub fn tidy(folder: &Path, name: &str, _lock: &Path) {
    let _ = fs::remove_file(pointer(folder, name));
}

pub struct Listener {
    address: String,
    next: NamedPipeServer,
}

impl Listener {
    pub fn bind(folder: &Path, name: &str) -> anyhow::Result<Self> {
        let address = format!(
            r"\\.\pipe\plugdeck-{}",
            crate::base::digest::random_token()?
        );
        let next = ServerOptions::new()
            .first_pipe_instance(true)
            .create(&address)?;
        disk::replace(
            &pointer(folder, name),
            address.as_bytes(),
            Access::OwnerOnly,
        )?;
        Ok(Self { address, next })
    }

    pub async fn accept(&mut self) -> NamedPipeServer {
        loop {
            match (
                self.next.connect().await,
                ServerOptions::new().create(&self.address),
            ) {
                (Ok(()), Ok(fresh)) => return std::mem::replace(&mut self.next, fresh),
                (Err(_), Ok(fresh)) => self.next = fresh,
                (_, Err(_)) => tokio::time::sleep(Duration::from_millis(100)).await,
            }
        }
    }
}
