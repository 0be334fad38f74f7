//! The system keychain. Each call has a deadline, since a locked keychain may wait for ever on a prompt.

use std::time::Duration;

use anyhow::anyhow;
use keyring::{Entry, Error};

const SERVICE: &str = "plugdeck";
const KEYCHAIN_TIMEOUT: Duration = Duration::from_secs(25);

pub fn exists() -> bool {
    with_deadline(|| Ok(Entry::store_status().is_ok())).unwrap_or(false)
}

pub fn read(account: String) -> anyhow::Result<Option<String>> {
    with_deadline(
        move || match Entry::new(SERVICE, &account)?.get_password() {
            Err(Error::NoEntry) => Ok(None),
            outcome => outcome.map(Some),
        },
    )
}

pub fn write(account: String, value: String) -> anyhow::Result<()> {
    with_deadline(move || Entry::new(SERVICE, &account)?.set_password(&value))
}

pub fn delete(account: String) -> anyhow::Result<()> {
    with_deadline(
        move || match Entry::new(SERVICE, &account)?.delete_credential() {
            Err(Error::NoEntry) => Ok(()),
            outcome => outcome,
        },
    )
}

fn with_deadline<T: Send + 'static>(
    call: impl FnOnce() -> keyring::Result<T> + Send + 'static,
) -> anyhow::Result<T> {
    let (sender, outcome) = std::sync::mpsc::channel();
    std::thread::Builder::new().spawn(move || sender.send(call()).is_ok())?;
    match outcome.recv_timeout(KEYCHAIN_TIMEOUT) {
        Ok(Ok(value)) => Ok(value),
        Ok(Err(Error::NoDefaultStore)) => {
            Err(anyhow!("the system keychain cannot be reached from here"))
        }
        Ok(Err(Error::NoStorageAccess(_))) | Err(_) => {
            Err(anyhow!("the system keychain is locked; unlock it"))
        }
        Ok(Err(error)) => Err(anyhow!(
            "the system keychain is locked or refused access ({error})"
        )),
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
        Binding {
            owner,
            endpoint: endpoint.to_owned(),
        }
        .account()
    }

    /// The expected names were read from a keychain that the first release had written.
    #[test]
    fn an_entry_keeps_the_name_that_it_was_released_with() {
        assert_eq!(SERVICE, "plugdeck");
        assert_eq!(
            account(
                ServerOrigin::Workspace,
                "mine",
                "40879caa04f26c5d819fc89e642901c897ea86fbc2c02fcc2d55ae143adf55f1"
            ),
            "90fdb6671cec721fd6f16d193cd97032dd7b5d9a05cfc4687b9571dac175aaeb"
        );
        assert_eq!(
            account(
                ServerOrigin::Plugin("notes".to_owned()),
                "api",
                "6207120fc79fe20996fcf056ad1546b1ca45cd1ed9ac5977ca5958e9000b7ac7"
            ),
            "0939179990826115ee18bc3d9dd9047fd4930d96ff19dfc04e17f13f7ea90341"
        );
    }
}
