//! Who may use the HTTP gateway: only this machine, no foreign web page, and only with the token.

use std::net::{Ipv4Addr, SocketAddr};

use anyhow::{Context, ensure};
use http::header::{AUTHORIZATION, HOST, ORIGIN};
use http::{HeaderMap, StatusCode};
use url::Url;

use super::header_text;
use crate::base::digest::sha256_hex;
use crate::model::server::address;

/// Parses `PORT`, `:PORT`, `localhost:PORT`, or a loopback address with a port.
pub fn loopback_address(text: &str) -> anyhow::Result<SocketAddr> {
    let address =
        parse_address(text).context("write a port, or an address such as 127.0.0.1:8765")?;

    ensure!(
        address.ip().is_loopback(),
        "the gateway listens on loopback only, such as 127.0.0.1:{}",
        address.port()
    );
    Ok(address)
}

fn parse_address(text: &str) -> Option<SocketAddr> {
    let port = text
        .strip_prefix("localhost:")
        .or(text.strip_prefix(':'))
        .unwrap_or(text);

    match port.parse::<u16>() {
        Ok(port) => Some(SocketAddr::new(Ipv4Addr::LOCALHOST.into(), port)),
        Err(_) => text.parse().ok(),
    }
}

/// The bearer token that every request must carry.
pub struct Token {
    /// Digests are compared, so that the time a comparison takes says nothing about the token.
    digests: Vec<String>,
}

impl Token {
    /// Any one of `values` admits a request.
    pub fn new(values: &[String]) -> Self {
        let digests = values.iter().map(|value| sha256_hex(value.as_bytes()));
        Self {
            digests: digests.collect(),
        }
    }

    fn matches(&self, candidate: &str) -> bool {
        self.digests.contains(&sha256_hex(candidate.as_bytes()))
    }
}

#[derive(Clone, Copy)]
pub enum AdmissionError {
    ForeignHost,
    ForeignOrigin,
    BadToken,
}

impl AdmissionError {
    pub fn status(self) -> StatusCode {
        match self {
            Self::ForeignHost | Self::ForeignOrigin => StatusCode::FORBIDDEN,
            Self::BadToken => StatusCode::UNAUTHORIZED,
        }
    }

    pub fn reason(self) -> &'static str {
        match self {
            Self::ForeignHost => "the Host header must name a loopback address",
            Self::ForeignOrigin => "requests from other origins are refused",
            Self::BadToken => "the gateway's bearer token is missing or wrong",
        }
    }
}

pub fn check(headers: &HeaderMap, token: &Token) -> Result<(), AdmissionError> {
    // A web page can reach loopback by DNS rebinding, but still sends its own name as the host.
    let host = header_text(headers, HOST);
    if !host.is_some_and(is_loopback_host) {
        return Err(AdmissionError::ForeignHost);
    }

    if let Some(origin) = header_text(headers, ORIGIN)
        && !is_loopback_url(origin)
    {
        return Err(AdmissionError::ForeignOrigin);
    }

    match bearer_token(headers) {
        Some(candidate) if token.matches(candidate) => Ok(()),
        _ => Err(AdmissionError::BadToken),
    }
}

fn is_loopback_host(host: &str) -> bool {
    // In a URL, whatever stands before an `@` would pass as a user name.
    !host.contains('@') && is_loopback_url(&format!("http://{host}"))
}

fn is_loopback_url(url: &str) -> bool {
    Url::parse(url).is_ok_and(|url| address::is_loopback(&url))
}

fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let authorization = header_text(headers, AUTHORIZATION)?;
    let (scheme, token) = authorization.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}
