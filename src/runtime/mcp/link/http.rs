//! HTTP requests to a remote server, with its headers and access token on each.

use futures::{Stream, TryStreamExt};
use http::header::{AUTHORIZATION, CONTENT_ENCODING, CONTENT_TYPE, WWW_AUTHENTICATE};
use http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode};
use reqwest::{Client, Request, Response};
use sse_stream::Sse;
use url::Url;

use super::events::parse_events;
use super::http_failure::{bad_status, needs_credentials, network_failure, token_not_renewed};
use crate::base::web;
use crate::model::failure::Failure;
use crate::model::protocol::MAX_MESSAGE_BYTES;
use crate::runtime::auth::Bearer;

pub const JSON: &str = "application/json";
pub const EVENT_STREAM: &str = "text/event-stream";

/// All that it takes to reach one remote server.
pub struct Endpoint {
    pub client: Client,
    pub url: Url,
    pub headers: HeaderMap,
    pub bearer: Option<Bearer>,
}

impl Endpoint {
    /// Sends a request. A refusal of our credentials is an error, and any other status is not.
    ///
    /// `protocol_headers` win over the configured ones, as the standard asks.
    pub async fn send(
        &self,
        method: Method,
        url: &Url,
        protocol_headers: HeaderMap,
        body: Option<String>,
    ) -> Result<Response, Failure> {
        let mut request = Request::new(method, url.clone());
        *request.headers_mut() = self.headers.clone();
        request.headers_mut().extend(protocol_headers);
        *request.body_mut() = body.map(Into::into);

        let response = match &self.bearer {
            Some(bearer) => self.execute_signed_in(request, bearer).await?,
            None => self.execute(request).await?,
        };
        let response = self.check_credentials(response).await?;
        check_encoding(response)
    }

    /// A response's body as a stream of events.
    pub fn events(&self, response: Response) -> impl Stream<Item = Result<Sse, Failure>> + use<> {
        let url = self.url.clone();
        let chunks = response
            .bytes_stream()
            .map_err(move |error| network_failure(&url, &error));
        parse_events(chunks, MAX_MESSAGE_BYTES)
    }

    /// A response's whole body.
    pub async fn text(&self, response: Response) -> Result<String, Failure> {
        let body = web::read_body(response, MAX_MESSAGE_BYTES)
            .await
            .map_err(|error| network_failure(&self.url, &error))?
            .ok_or_else(Failure::too_large)?;
        Ok(String::from_utf8_lossy(&body).into_owned())
    }

    /// Explains a response whose status is no success, quoting its body if that can be read.
    pub async fn explain_status(&self, response: Response) -> Failure {
        let status = response.status();
        let body = self.text(response).await.unwrap_or_default();
        bad_status(status, &body)
    }

    /// Explains a 403 that keeps us from connecting at all, as servers send for a missing key.
    pub async fn explain_forbidden(&self, response: Response) -> Failure {
        let challenge = challenge(&response);
        let refusal = self.explain_status(response).await;
        needs_credentials(refusal.cause, challenge)
    }

    /// Sends the request with the access token, and once more with a new one if that is refused.
    async fn execute_signed_in(
        &self,
        request: Request,
        bearer: &Bearer,
    ) -> Result<Response, Failure> {
        let token = bearer.token().await.map_err(token_not_renewed)?;
        let copy = request.try_clone();
        let response = self.execute(with_token(request, &token)).await?;

        // The server did nothing with a request that it answered 401, so this repeats no call.
        if response.status() == StatusCode::UNAUTHORIZED
            && let Some(copy) = copy
        {
            let challenge = challenge(&response);
            let token = bearer.replace(token).await.map_err(|refusal| Failure {
                challenge,
                ..token_not_renewed(refusal)
            })?;
            return self.execute(with_token(copy, &token)).await;
        }
        Ok(response)
    }

    async fn execute(&self, request: Request) -> Result<Response, Failure> {
        let outcome = self.client.execute(request).await;
        outcome.map_err(|error| network_failure(&self.url, &error))
    }

    async fn check_credentials(&self, response: Response) -> Result<Response, Failure> {
        let status = response.status();
        let challenge = challenge(&response);

        if status == StatusCode::UNAUTHORIZED {
            let had_credentials = self.bearer.is_some() || self.headers.contains_key(AUTHORIZATION);
            let cause = if had_credentials {
                "it refused the credentials it was given (HTTP 401)"
            } else {
                "it asks for a sign-in or a key (HTTP 401)"
            };
            return Err(needs_credentials(cause, challenge));
        }

        if status == StatusCode::FORBIDDEN
            && let Some(challenge) = challenge
            && challenge.contains("insufficient_scope")
        {
            if let Some(bearer) = &self.bearer {
                bearer.note_challenge(&challenge).await;
            }
            let cause = "it needs a permission that the sign-in did not grant \
                         (HTTP 403, insufficient scope)";
            return Err(needs_credentials(cause, Some(challenge)));
        }

        Ok(response)
    }
}

pub fn single_header(name: HeaderName, value: &'static str) -> HeaderMap {
    HeaderMap::from_iter([(name, HeaderValue::from_static(value))])
}

/// The `Content-Type`, in lower case and without its parameters.
pub fn media_type(response: &Response) -> String {
    let content_type = response
        .headers()
        .get(CONTENT_TYPE)
        .and_then(|value| value.to_str().ok())
        .unwrap_or_default();

    let without_parameters = content_type.split(';').next().unwrap_or_default();
    without_parameters.trim().to_ascii_lowercase()
}

/// reqwest takes the header off a body that it decodes.
fn check_encoding(response: Response) -> Result<Response, Failure> {
    let Some(encoding) = response.headers().get(CONTENT_ENCODING) else {
        return Ok(response);
    };
    if !response.status().is_success() || !(encoding == "br" || encoding == "zstd") {
        return Ok(response);
    }

    let encoding = String::from_utf8_lossy(encoding.as_bytes());
    Err(Failure::lasting(
        format!("it compresses its answers with `{encoding}`"),
        "plugdeck reads only gzip and deflate; check the server, and any proxy in front of it",
    ))
}

fn with_token(mut request: Request, token: &str) -> Request {
    if let Ok(mut value) = HeaderValue::try_from(format!("Bearer {token}")) {
        value.set_sensitive(true);
        request.headers_mut().insert(AUTHORIZATION, value);
    }
    request
}

/// All `WWW-Authenticate` headers, as one.
fn challenge(response: &Response) -> Option<String> {
    let values: Vec<_> = response
        .headers()
        .get_all(WWW_AUTHENTICATE)
        .iter()
        .filter_map(|value| value.to_str().ok())
        .collect();

    let joined = values.join(", ");
    (!joined.is_empty()).then_some(joined)
}
