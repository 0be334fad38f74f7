//! What every HTTP request of plugdeck has in common.

use std::error::Error;

use reqwest::Response;

pub const USER_AGENT: &str = concat!("plugdeck/", env!("CARGO_PKG_VERSION"));

/// The innermost error's message. The outer ones name the URL, query included.
pub fn root_cause(error: &(dyn Error + 'static)) -> String {
    let mut innermost = error;
    while let Some(source) = innermost.source() {
        innermost = source;
    }

    let mut message = innermost.to_string();
    for suffix in [" (os error", " for url"] {
        if let Some(start) = message.find(suffix) {
            message.truncate(start);
        }
    }
    message
}

/// A response's decoded body, or `None` when that is longer than `limit`.
pub async fn read_body(mut response: Response, limit: usize) -> reqwest::Result<Option<Vec<u8>>> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > limit {
            return Ok(None);
        }
        body.extend_from_slice(&chunk);
    }
    Ok(Some(body))
}
