//! Works out how to reach a remote server: its URL, headers, HTTP client and access token.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use http::header::AUTHORIZATION;
use http::{HeaderMap, HeaderName, HeaderValue};
use reqwest::Client;
use url::Url;

use super::headers_helper;
use super::user_values::UserValues;
use crate::base::redact::{Redactor, looks_like_token};
use crate::model::failure::{Failure, Remedy};
use crate::model::server::{RemoteSpec, address};
use crate::plan::Launch;
use crate::runtime::Context;
use crate::runtime::auth::Bearer;
use crate::runtime::mcp::Endpoint;
use crate::runtime::net;

pub async fn endpoint(
    spec: &RemoteSpec,
    launch: &Launch,
    values: &UserValues<'_>,
    context: &Context,
    redactor: &Arc<Redactor>,
) -> Result<Endpoint, Failure> {
    let url = remote_url(spec, values)?;
    hide_secrets_in(&url, redactor);

    let client = match &launch.ca_file {
        Some(ca_file) => client_trusting(ca_file, &url).await?,
        None => shared_client(context, &url).await?,
    };

    let mut printed = BTreeMap::new();
    if let Some(helper) = &spec.headers_helper {
        let key = &launch.owner.key;
        printed = headers_helper::run(helper, key, &url, values, &context.reaper).await?;
        printed.retain(|name, _| !address::is_client_header(name));
        printed
            .values()
            .for_each(|value| redactor.hide_secret(value));
    }

    let headers = headers(spec, &printed, values, redactor)?;
    let bearer = Bearer::new(
        context.vault.clone(),
        launch.binding(),
        url.clone(),
        launch.ca_file.clone(),
        values.secrets,
        redactor.clone(),
    );

    Ok(Endpoint {
        client,
        url,
        headers,
        bearer,
    })
}

async fn shared_client(context: &Context, url: &Url) -> Result<Client, Failure> {
    context.clients.get(url).await.map_err(|cause| {
        Failure::lasting(
            format!("TLS cannot be set up: {cause}"),
            "install your system's CA certificates",
        )
    })
}

async fn client_trusting(ca_file: &Path, url: &Url) -> Result<Client, Failure> {
    net::client_trusting(ca_file, url).await.map_err(|cause| {
        Failure::lasting(
            format!("its `caFile` {} cannot be used: {cause}", ca_file.display()),
            "in plugdeck.json, name a PEM file with the server's certificate or its authority's",
        )
    })
}

/// The URL that a server is reached at, once its variables are filled.
pub fn remote_url(spec: &RemoteSpec, values: &UserValues<'_>) -> Result<Url, Failure> {
    let filled = values.fill(&spec.url)?;

    address::parse_url(&filled, spec.allows_plain_http).map_err(|error| {
        Failure::lasting(format!("with its variables filled, {error}"), error.help())
    })
}

fn hide_secrets_in(url: &Url, redactor: &Redactor) {
    if let Some(query) = url.query() {
        redactor.hide_declared(query);
    }
    for (_, value) in url.query_pairs() {
        redactor.hide_declared(&value);
    }
    for part in url.path().split('/').filter(|part| looks_like_token(part)) {
        redactor.hide_declared(part);
    }
}

/// The declared headers, overridden by those that a helper has printed, and then by the user's.
fn headers(
    spec: &RemoteSpec,
    printed: &BTreeMap<String, String>,
    values: &UserValues<'_>,
    redactor: &Redactor,
) -> Result<HeaderMap, Failure> {
    let mut headers = HeaderMap::new();
    for (name, template) in &spec.headers {
        let value = values.fill(template)?;
        let is_blank = value.trim().is_empty() || values.leaves_blank(template);
        let is_left_out = is_blank && spec.optional_headers.contains(name);
        if !is_left_out {
            set_header(&mut headers, name, &value, redactor)?;
        }
    }
    for (name, value) in printed.iter().chain(&values.secrets.headers) {
        set_header(&mut headers, name, value, redactor)?;
    }
    Ok(headers)
}

fn set_header(
    headers: &mut HeaderMap,
    name: &str,
    value: &str,
    redactor: &Redactor,
) -> Result<(), Failure> {
    redactor.hide_declared(value);

    let invalid = || {
        let cause = format!("the value given for the header `{name}` is not one line of text");
        Failure::new(Remedy::Credentials, cause, "give it again")
    };
    let name = HeaderName::try_from(name).map_err(|_| invalid())?;
    let mut value = HeaderValue::from_bytes(value.trim().as_bytes()).map_err(|_| invalid())?;
    value.set_sensitive(true);

    // `"Authorization": "${KEY:-}"` means that the key is optional.
    let is_omitted_key = name == AUTHORIZATION && value.is_empty();
    if !is_omitted_key {
        headers.insert(name, value);
    }
    Ok(())
}
