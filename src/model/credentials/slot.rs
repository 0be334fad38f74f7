//! Where one secret that the user gives is kept, and what it may hold.

use std::collections::BTreeMap;
use std::{fmt, mem};

use anyhow::ensure;
use http::{HeaderName, HeaderValue};

use super::Secrets;
use crate::model::server::address;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum SecretSlot {
    Variable(String),
    Header(String),
    ClientSecret,
}

impl SecretSlot {
    /// Refuses a name or value that could not be handed to a server as it is.
    pub fn check(&self, value: &str) -> anyhow::Result<()> {
        ensure!(!value.is_empty(), "the value is empty");
        ensure!(!value.contains('\0'), "the value holds a NUL character");

        match self {
            Self::Variable(name) => check_variable_name(name),
            Self::Header(name) => check_header(name, value),
            Self::ClientSecret => Ok(()),
        }
    }

    /// Stores a value, or with `None` removes it. True when there was one before.
    pub fn put(&self, secrets: &mut Secrets, value: Option<String>) -> bool {
        let previous = match self {
            Self::Variable(name) => replace_entry(&mut secrets.variables, name.clone(), value),
            Self::Header(name) => {
                replace_entry(&mut secrets.headers, name.to_ascii_lowercase(), value)
            }
            Self::ClientSecret => mem::replace(&mut secrets.client_secret, value),
        };
        previous.is_some()
    }
}

impl fmt::Display for SecretSlot {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Variable(name) => write!(formatter, "variable {name}"),
            Self::Header(name) => write!(formatter, "header {name}"),
            Self::ClientSecret => formatter.write_str("OAuth client secret"),
        }
    }
}

fn check_variable_name(name: &str) -> anyhow::Result<()> {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-';
    ensure!(
        !name.is_empty() && name.bytes().all(is_allowed),
        "a variable's name takes letters, digits, `_` and `-`; give the value separately"
    );
    Ok(())
}

fn check_header(name: &str, value: &str) -> anyhow::Result<()> {
    ensure!(
        HeaderName::try_from(name).is_ok(),
        "that is not an HTTP header's name"
    );
    ensure!(
        !address::is_client_header(name),
        "plugdeck writes `{name}` itself"
    );
    ensure!(
        HeaderValue::from_bytes(value.as_bytes()).is_ok(),
        "a header's value must be one line of text"
    );
    Ok(())
}

/// Sets or removes an entry, and returns its previous value.
fn replace_entry(
    entries: &mut BTreeMap<String, String>,
    name: String,
    value: Option<String>,
) -> Option<String> {
    match value {
        Some(value) => entries.insert(name, value),
        None => entries.remove(&name),
    }
}
