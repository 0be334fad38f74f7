//! Who may use the HTTP gateway: only this machine, not a web page from elsewhere, and only with the token.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;

use anyhow::{Context, ensure};
use http::header::{AUTHORIZATION, HOST, ORIGIN};
use http::{HeaderMap, StatusCode};
use url::Url;

use crate::base::digest::{random_token, sha256_hex};
use crate::base::disk::{self, Access};
use crate::base::host::Host;
use crate::model::server::address;
use crate::sources::credentials::Vault;

/// `PORT`, `localhost:PORT`, or a loopback address with a port.
pub fn loopback_address(text: &str) -> anyhow::Result<SocketAddr> {
    let port = text
        .strip_prefix("localhost:")
        .or(text.strip_prefix(':'))
        .unwrap_or(text)
        .parse::<u16>();
    let address = port
        .map(|port| (Ipv4Addr::LOCALHOST, port).into())
        .or_else(|_| text.parse::<SocketAddr>());
    let address = address
        .ok()
        .context("write a port, or an address such as 127.0.0.1:8765")?;
    ensure!(
        address.ip().is_loopback(),
        "the gateway listens on loopback only, such as 127.0.0.1:{}",
        address.port()
    );
    Ok(address)
}

pub struct Token {
    /// Digests are compared, so that the time a comparison takes says nothing of the token.
    digest: String,
    /// Where it is kept, unless `PLUGDECK_TOKEN` gave it.
    pub file: Option<PathBuf>,
}

impl Token {
    pub fn load_or_create(host: &Host) -> anyhow::Result<Self> {
        if let Some(token) = host.var("PLUGDECK_TOKEN") {
            return Ok(Self {
                digest: sha256_hex(token.as_bytes()),
                file: None,
            });
        }
        let vault = Vault::new(host);
        let (file, _lock) = (
            vault.folder.join("gateway-token"),
            vault.lock("credentials")?,
        );
        if !file.exists() {
            disk::replace(&file, random_token()?.as_bytes(), Access::OwnerOnly)?;
        }
        let token = crate::base::document::read_text(&file, 1 << 20)
            .map_err(|problem| problem.into_error())?;
        ensure!(
            !token.trim().is_empty(),
            "{} is empty; delete it to get a new token",
            file.display()
        );
        Ok(Self {
            digest: sha256_hex(token.trim().as_bytes()),
            file: Some(file),
        })
    }

    pub fn admit(&self, headers: &HeaderMap) -> Result<(), (StatusCode, &'static str)> {
        let text = |name| {
            headers
                .get(name)
                .map(|value| value.to_str().unwrap_or_default())
        };
        let is_local = |url: &str| Url::parse(url).is_ok_and(|url| address::is_loopback(&url));
        let given = text(AUTHORIZATION)
            .and_then(|value| value.split_once(' '))
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        if !text(HOST)
            .is_some_and(|host| !host.contains('@') && is_local(&format!("http://{host}")))
        {
            Err((
                StatusCode::FORBIDDEN,
                "the Host header must name a loopback address",
            ))
        } else if !text(ORIGIN).is_none_or(is_local) {
            Err((
                StatusCode::FORBIDDEN,
                "requests from other origins are refused",
            ))
        } else if given.is_none_or(|(_, token)| sha256_hex(token.trim().as_bytes()) != self.digest)
        {
            Err((
                StatusCode::UNAUTHORIZED,
                "the gateway's bearer token is missing or wrong",
            ))
        } else {
            Ok(())
        }
    }
}
