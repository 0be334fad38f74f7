//! A named pipe.
//!
//! Its name is random and kept in the user's own folder, so that no other account can open or
//! claim it.

use std::fs::{self};
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::net::windows::named_pipe::{
    ClientOptions, NamedPipeClient, NamedPipeServer, ServerOptions,
};
use tokio::time::sleep;

use crate::base::digest::random_token;
use crate::base::disk::{self, Access};
use crate::base::host::Host;

const ERROR_PIPE_BUSY: i32 = 231;
const CONNECT_ATTEMPTS: u32 = 50;
const CONNECT_RETRY_DELAY: Duration = Duration::from_millis(20);
const ACCEPT_RETRY_DELAY: Duration = Duration::from_millis(100);

pub type GuestStream = NamedPipeClient;

pub fn default_folder(host: &Host) -> PathBuf {
    host.data_dir.join("run")
}

/// The folder inherits the access list of the user's profile.
pub fn check_private(_folder: &Path) -> anyhow::Result<()> {
    Ok(())
}

/// The file that holds the pipe's name.
pub fn address_file(folder: &Path, name: &str) -> PathBuf {
    folder.join(format!("{name}.pipe"))
}

pub async fn connect(folder: &Path, name: &str) -> Option<GuestStream> {
    let address = fs::read_to_string(address_file(folder, name)).ok()?;

    for _ in 0..CONNECT_ATTEMPTS {
        match ClientOptions::new().open(&address) {
            Err(error) if error.raw_os_error() == Some(ERROR_PIPE_BUSY) => {
                sleep(CONNECT_RETRY_DELAY).await;
            }
            outcome => return outcome.ok(),
        }
    }
    None
}

pub fn remove_files(folder: &Path, name: &str, _lock: &Path) {
    let _ = fs::remove_file(address_file(folder, name));
}

pub struct Listener {
    address: String,

    /// The instance of the pipe that the next guest connects to.
    next: NamedPipeServer,
}

impl Listener {
    pub fn bind(folder: &Path, name: &str) -> anyhow::Result<Self> {
        let address = format!(r"\\.\pipe\plugdeck-{}", random_token()?);
        let next = ServerOptions::new()
            .first_pipe_instance(true)
            .create(&address)?;

        disk::replace(
            &address_file(folder, name),
            address.as_bytes(),
            Access::OwnerOnly,
        )?;
        Ok(Self { address, next })
    }

    pub async fn accept(&mut self) -> NamedPipeServer {
        loop {
            let connected = self.next.connect().await;
            let Ok(fresh) = ServerOptions::new().create(&self.address) else {
                sleep(ACCEPT_RETRY_DELAY).await;
                continue;
            };

            let stream = std::mem::replace(&mut self.next, fresh);
            if connected.is_ok() {
                return stream;
            }
        }
    }
}
