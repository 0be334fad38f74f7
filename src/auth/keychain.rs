//! The system keychain. Each call has a deadline, since a locked keychain may wait for ever on a prompt.

use std::time::Duration;

use anyhow::anyhow;
use keyring::{Entry, Error};

const SERVICE: &str = "plugdeck";
const PATIENCE: Duration = Duration::from_secs(25);

pub fn exists() -> bool {
    with_deadline(|| Ok(Entry::store_status().is_ok())).unwrap_or(false)
}

pub fn read(account: String) -> anyhow::Result<Option<String>> {
    with_deadline(move || match Entry::new(SERVICE, &account)?.get_password() {
        Err(Error::NoEntry) => Ok(None),
        outcome => outcome.map(Some),
    })
}

pub fn write(account: String, value: String) -> anyhow::Result<()> {
    with_deadline(move || Entry::new(SERVICE, &account)?.set_password(&value))
}

pub fn delete(account: String) -> anyhow::Result<()> {
    with_deadline(move || match Entry::new(SERVICE, &account)?.delete_credential() {
        Err(Error::NoEntry) => Ok(()),
        outcome => outcome,
    })
}

fn with_deadline<T: Send + 'static>(call: impl FnOnce() -> keyring::Result<T> + Send + 'static) -> anyhow::Result<T> {
    let (sender, outcome) = std::sync::mpsc::channel();
    std::thread::Builder::new().spawn(move || sender.send(call()).is_ok())?;
    match outcome.recv_timeout(PATIENCE) {
        Ok(Ok(value)) => Ok(value),
        Ok(Err(Error::NoDefaultStore)) => Err(anyhow!("the system keychain cannot be reached from here")),
        Ok(Err(Error::NoStorageAccess(_))) | Err(_) => Err(anyhow!("the system keychain is locked; unlock it")),
        Ok(Err(error)) => Err(anyhow!("the system keychain is locked or refused access ({error})")),
    }
}
