//! The system keychain. Each call has a timeout, since a locked one may wait for ever on a prompt.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use anyhow::{anyhow, bail};
use keyring::{Entry, Error};

use super::long_entries::{Entries, LongEntries};

const SERVICE: &str = "plugdeck";
const KEYCHAIN_TIMEOUT: Duration = Duration::from_secs(25);
const LOCKED_MESSAGE: &str = "the system keychain is locked; unlock it";

/// An entry of Windows holds 2,560 bytes of UTF-16, where a character takes up to four.
const KEYCHAIN: LongEntries<SystemEntries> = LongEntries {
    entries: SystemEntries,
    max_length: if cfg!(windows) { 640 } else { usize::MAX },
};

pub fn is_available() -> bool {
    let has_store = with_timeout("probe", || Ok(Entry::store_status().is_ok()));
    has_store.unwrap_or(false)
}

pub fn read(account: String) -> anyhow::Result<Option<String>> {
    with_timeout("read", move || KEYCHAIN.read(&account))
}

pub fn write(account: String, value: String) -> anyhow::Result<()> {
    with_timeout("write", move || KEYCHAIN.write(&account, &value))
}

pub fn delete(account: String) -> anyhow::Result<()> {
    with_timeout("delete", move || KEYCHAIN.delete(&account))
}

struct SystemEntries;

impl Entries for SystemEntries {
    fn get(&self, account: &str) -> keyring::Result<Option<String>> {
        match Entry::new(SERVICE, account)?.get_password() {
            Ok(value) => Ok(Some(value)),
            Err(Error::NoEntry) => Ok(None),
            Err(error) => Err(error),
        }
    }

    fn set(&self, account: &str, value: &str) -> keyring::Result<()> {
        Entry::new(SERVICE, account)?.set_password(value)
    }

    fn delete(&self, account: &str) -> keyring::Result<()> {
        match Entry::new(SERVICE, account)?.delete_credential() {
            Ok(()) | Err(Error::NoEntry) => Ok(()),
            Err(error) => Err(error),
        }
    }
}

/// A call cannot be interrupted, so it runs on a thread that is left behind if it takes too long.
fn with_timeout<T: Send + 'static>(
    operation: &str,
    call: impl FnOnce() -> keyring::Result<T> + Send + 'static,
) -> anyhow::Result<T> {
    let (sender, receiver) = mpsc::channel();
    thread::Builder::new().spawn(move || {
        // After the timeout, nobody is listening.
        let _ = sender.send(call());
    })?;

    let Ok(result) = receiver.recv_timeout(KEYCHAIN_TIMEOUT) else {
        tracing::warn!(operation, timeout = ?KEYCHAIN_TIMEOUT, "the keychain did not answer");
        bail!(LOCKED_MESSAGE);
    };

    result
        .map_err(explain)
        .inspect_err(|error| tracing::warn!(operation, %error, "the keychain refused a call"))
}

fn explain(error: Error) -> anyhow::Error {
    match error {
        Error::NoDefaultStore => anyhow!("the system keychain cannot be reached from here"),
        Error::NoStorageAccess(_) => anyhow!(LOCKED_MESSAGE),
        _ => anyhow!("the system keychain is locked or refused access ({error})"),
    }
}

#[cfg(test)]
mod tests {
    use super::SERVICE;
    use crate::model::credentials::{Binding, ServerIdentity};
    use crate::model::server::ServerOrigin;

    fn account(origin: ServerOrigin, key: &str, endpoint: &str) -> String {
        let owner = ServerIdentity {
            workspace: "/tmp/agent".into(),
            origin,
            key: key.to_owned(),
        };
        let binding = Binding {
            owner,
            endpoint: endpoint.to_owned(),
        };
        binding.account()
    }

    /// Users' keychains hold entries under these names, which would be lost if the names changed.
    #[test]
    fn an_entry_keeps_the_name_that_it_was_released_with() {
        assert_eq!(SERVICE, "plugdeck");

        let own_server = account(
            ServerOrigin::Workspace,
            "mine",
            "40879caa04f26c5d819fc89e642901c897ea86fbc2c02fcc2d55ae143adf55f1",
        );
        assert_eq!(
            own_server,
            "90fdb6671cec721fd6f16d193cd97032dd7b5d9a05cfc4687b9571dac175aaeb"
        );

        let plugin_server = account(
            ServerOrigin::Plugin("notes".to_owned()),
            "api",
            "6207120fc79fe20996fcf056ad1546b1ca45cd1ed9ac5977ca5958e9000b7ac7",
        );
        assert_eq!(
            plugin_server,
            "0939179990826115ee18bc3d9dd9047fd4930d96ff19dfc04e17f13f7ea90341"
        );
    }
}
