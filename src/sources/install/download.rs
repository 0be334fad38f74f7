//! Fetches one file from the web.

use std::time::Duration;

use anyhow::{anyhow, ensure};
use reqwest::StatusCode;
use reqwest::redirect::Policy;
use tokio::task::spawn_blocking;
use url::Url;

use crate::base::{redact, text, web};
use crate::model::server::address;

const MAX_REDIRECTS: usize = 5;
const READ_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Debug, thiserror::Error)]
#[error("cannot fetch {0}: it answered 404 Not Found")]
pub struct NotFound(String);

pub async fn fetch(url: &str, limit: u64) -> anyhow::Result<Vec<u8>> {
    let shown = redact::url(url);
    let failed =
        |error: reqwest::Error| anyhow!("cannot fetch {shown}: {}", web::root_cause(&error));

    let url = Url::parse(url)?;
    let is_loopback = address::is_loopback(&url);
    let client = spawn_blocking(move || client(is_loopback)).await?;

    let response = client
        .map_err(failed)?
        .get(url)
        .send()
        .await
        .map_err(failed)?;
    let status = response.status();
    ensure!(status != StatusCode::NOT_FOUND, NotFound(shown));
    ensure!(
        status.is_success(),
        "cannot fetch {shown}: it answered {status}"
    );

    let limit = limit as usize;
    let content = web::read_body(response, limit).await.map_err(failed)?;
    content.ok_or_else(|| anyhow!("{shown} is larger than the limit of {}", text::size(limit)))
}

fn client(is_loopback: bool) -> reqwest::Result<reqwest::Client> {
    let builder = reqwest::Client::builder()
        .user_agent(web::USER_AGENT)
        .read_timeout(READ_TIMEOUT)
        .connect_timeout(READ_TIMEOUT)
        .redirect(Policy::limited(MAX_REDIRECTS));

    // A redirect must not lead from HTTPS to plain HTTP.
    if is_loopback {
        builder.no_proxy().build()
    } else {
        builder.https_only(true).build()
    }
}
