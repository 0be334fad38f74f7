//! The rules for a remote server's URL and headers.

use url::{Host, Url};

use crate::base::redact;

/// The headers that HTTP or MCP has the client write.
const CLIENT_HEADERS: [&str; 11] = [
    "accept",
    "connection",
    "content-length",
    "content-type",
    "host",
    "last-event-id",
    "transfer-encoding",
    "mcp-method",
    "mcp-name",
    "mcp-protocol-version",
    "mcp-session-id",
];

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum UrlError {
    #[error("the URL is not an absolute HTTP or HTTPS one")]
    NotHttp,
    #[error("the URL holds a user name or password")]
    UserInformation,
    #[error("the URL has a fragment")]
    Fragment,
    #[error("the URL uses plain HTTP off loopback")]
    Insecure,
}

impl UrlError {
    pub fn help(&self) -> &'static str {
        match self {
            Self::NotHttp => "write it in full and without spaces, as in `https://example.com/mcp`",
            Self::UserInformation => {
                "remove the part before `@`; users give credentials with `plugdeck secret set`"
            }
            Self::Fragment => "remove the `#` and what follows it",
            Self::Insecure => {
                "use `https://`; only `localhost` and loopback addresses may use `http://`"
            }
        }
    }
}

pub fn parse_url(text: &str, allows_plain_http: bool) -> Result<Url, UrlError> {
    let url = Url::parse(text).map_err(|_| UrlError::NotHttp)?;
    if !is_written_strictly(text, &url) || !matches!(url.scheme(), "http" | "https") {
        return Err(UrlError::NotHttp);
    }

    let before_fragment = text.split('#').next().unwrap_or(text);
    if redact::user_information(before_fragment).is_some() {
        return Err(UrlError::UserInformation);
    }
    if url.fragment().is_some() {
        return Err(UrlError::Fragment);
    }
    if url.scheme() == "http" && !is_loopback(&url) && !allows_plain_http {
        return Err(UrlError::Insecure);
    }
    Ok(url)
}

/// The parser forgives `https:host`, spaces and backslashes, which other hosts read differently.
fn is_written_strictly(text: &str, url: &Url) -> bool {
    let Some(after_scheme) = text.get(url.scheme().len()..) else {
        return false;
    };

    let has_two_slashes = after_scheme.starts_with("://") && !after_scheme.starts_with(":///");
    has_two_slashes && !text.contains(is_forbidden)
}

fn is_forbidden(character: char) -> bool {
    character.is_whitespace() || character.is_control() || character == '\\'
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.to_canonical().is_loopback(),
        None => false,
    }
}

/// Whether plugdeck writes this header itself. A configured header of such a name is dropped.
pub fn is_client_header(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    CLIENT_HEADERS.contains(&name.as_str()) || name.starts_with("mcp-param-")
}
