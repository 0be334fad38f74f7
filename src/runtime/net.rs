//! HTTP clients that keep a server's headers at its own origin, and loopback traffic away from proxies.

use std::sync::OnceLock;
use std::time::Duration;

use reqwest::redirect::Policy;
use reqwest::{Client, StatusCode};
use url::Url;

use crate::model::server::address;

const MAX_REDIRECTS: usize = 5;

/// Built on first use and shared, since loading the system's certificates takes tens of milliseconds.
#[derive(Default)]
pub struct Clients([OnceLock<Result<Client, String>>; 3]);

impl Clients {
    pub fn for_url(&self, url: &Url) -> Result<Client, String> {
        let is_loopback = address::is_loopback(url);
        let is_plain_loopback = is_loopback && url.scheme() == "http";
        let client =
            self.0[usize::from(is_loopback) + usize::from(is_plain_loopback)].get_or_init(|| {
                let mut builder = Client::builder()
                    .user_agent(concat!("plugdeck/", env!("CARGO_PKG_VERSION")))
                    // Shorter than common servers keep an idle connection, so that a request never meets a closing one.
                    .pool_idle_timeout(Duration::from_secs(3))
                    .redirect(same_origin());
                if is_loopback {
                    builder = builder.no_proxy();
                }
                #[cfg(feature = "tls")]
                if is_plain_loopback {
                    builder = builder.tls_certs_only([]);
                }
                builder.build().map_err(|error| root_cause(&error))
            });
        client.clone()
    }
}

fn same_origin() -> Policy {
    Policy::custom(|attempt| {
        // Other redirects would turn a POST into a GET.
        let keeps_method = matches!(
            attempt.status(),
            StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT
        );
        let stays = attempt
            .previous()
            .first()
            .is_some_and(|first| first.origin() == attempt.url().origin());
        if keeps_method && stays && attempt.previous().len() <= MAX_REDIRECTS {
            attempt.follow()
        } else {
            attempt.stop()
        }
    })
}

/// The innermost error's words. The outer ones name the URL, query included.
pub fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    let innermost = std::iter::successors(Some(error), |error| error.source())
        .last()
        .unwrap_or(error);
    let words = innermost.to_string();
    words
        .split(" (os error")
        .next()
        .unwrap_or_default()
        .split(" for url")
        .next()
        .unwrap_or_default()
        .to_owned()
}

/// A response's body, or `None` when it is longer than `limit`.
pub async fn read_body(
    mut response: reqwest::Response,
    limit: usize,
) -> reqwest::Result<Option<Vec<u8>>> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > limit {
            return Ok(None);
        }
        body.extend_from_slice(&chunk);
    }
    Ok(Some(body))
}
