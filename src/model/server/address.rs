//! The rules for a remote server's URL and headers.

use url::{Host, Url};

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum UrlFault {
    #[error("the URL is not an absolute HTTP or HTTPS one")]
    NotHttp,
    #[error("the URL holds a user name or password")]
    UserInformation,
    #[error("the URL has a fragment")]
    Fragment,
    #[error("the URL uses plain HTTP off loopback")]
    Insecure,
}

impl UrlFault {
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

pub fn parse_url(text: &str, allows_plain_http: bool) -> Result<Url, UrlFault> {
    let url = Url::parse(text).map_err(|_| UrlFault::NotHttp)?;
    // The parser forgives `https:host`, spaces and backslashes, which other hosts would read otherwise.
    let is_exact = text
        .get(url.scheme().len()..)
        .is_some_and(|rest| rest.starts_with("://") && !rest.starts_with(":///"))
        && !text.contains(|c: char| c.is_whitespace() || c.is_control() || c == '\\');
    if !is_exact || !matches!(url.scheme(), "http" | "https") {
        Err(UrlFault::NotHttp)
    } else if crate::base::redact::user_information(text.split('#').next().unwrap_or(text))
        .is_some()
    {
        Err(UrlFault::UserInformation)
    } else if url.fragment().is_some() {
        Err(UrlFault::Fragment)
    } else if url.scheme() == "http" && !is_loopback(&url) && !allows_plain_http {
        Err(UrlFault::Insecure)
    } else {
        Ok(url)
    }
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.to_canonical().is_loopback(),
        None => false,
    }
}

/// Headers that HTTP or MCP has the client write; a configured one of these names is dropped.
pub fn is_client_header(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let http = [
        "accept",
        "connection",
        "content-length",
        "content-type",
        "host",
        "last-event-id",
        "transfer-encoding",
    ];
    let mcp = [
        "mcp-method",
        "mcp-name",
        "mcp-protocol-version",
        "mcp-session-id",
    ];
    http.contains(&name.as_str()) || mcp.contains(&name.as_str()) || name.starts_with("mcp-param-")
}
