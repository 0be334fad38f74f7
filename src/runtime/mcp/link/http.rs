//! What both remote transports share: a server's headers and token on each request, and failures in plain words.

use futures::{Stream, TryStreamExt};
use http::header::{AUTHORIZATION, CONTENT_TYPE, WWW_AUTHENTICATE};
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use reqwest::{Client, Response};
use url::Url;

use super::events::events;
use crate::model::failure::{Failure, Phase, Remedy};
use crate::model::protocol::MAX_MESSAGE_BYTES;
use crate::runtime::auth::{Bearer, Refusal};
use crate::runtime::net;

pub const JSON: &str = "application/json";
pub const EVENT_STREAM: &str = "text/event-stream";
const SIGN_IN: &str =
    "press `a` on it, or run `plugdeck login` or `plugdeck secret set` with its id";

pub struct Endpoint {
    pub client: Client,
    pub url: Url,
    pub headers: HeaderMap,
    pub bearer: Option<Bearer>,
}

impl Endpoint {
    /// Sends a request; `own` headers win over configured ones. A refusal of our credentials is an error.
    pub async fn send(
        &self,
        method: Method,
        url: &Url,
        own: HeaderMap,
        body: Option<String>,
    ) -> Result<Response, Failure> {
        let mut request = reqwest::Request::new(method, url.clone());
        *request.headers_mut() = self.headers.clone();
        request.headers_mut().extend(own);
        *request.body_mut() = body.map(Into::into);
        let Some(bearer) = &self.bearer else {
            return self.check(self.execute(request, None).await?).await;
        };
        let token = bearer.token().await.map_err(not_renewed)?;
        let again = request.try_clone();
        let mut response = self.execute(request, Some(&token)).await?;
        // The server did nothing with a request that it answered 401, so sending it again repeats no call.
        if let (StatusCode::UNAUTHORIZED, Some(again)) = (response.status(), again) {
            let challenge = challenge(&response);
            let token = bearer.replace(token).await.map_err(|refusal| Failure {
                challenge,
                ..not_renewed(refusal)
            })?;
            response = self.execute(again, Some(&token)).await?;
        }
        self.check(response).await
    }

    async fn execute(
        &self,
        mut request: reqwest::Request,
        token: Option<&str>,
    ) -> Result<Response, Failure> {
        if let Some(mut value) =
            token.and_then(|token| HeaderValue::try_from(format!("Bearer {token}")).ok())
        {
            value.set_sensitive(true);
            request.headers_mut().insert(AUTHORIZATION, value);
        }
        self.client
            .execute(request)
            .await
            .map_err(|error| unreachable(&self.url, &error))
    }

    async fn check(&self, response: Response) -> Result<Response, Failure> {
        let challenge = challenge(&response);
        let had_credentials = self.bearer.is_some() || self.headers.contains_key(AUTHORIZATION);
        let cause = match (response.status(), &challenge) {
            (StatusCode::UNAUTHORIZED, _) if had_credentials => {
                "it refused the credentials it was given (HTTP 401)"
            }
            (StatusCode::UNAUTHORIZED, _) => "it asks for a sign-in or a key (HTTP 401)",
            (StatusCode::FORBIDDEN, Some(challenge))
                if challenge.contains("insufficient_scope") =>
            {
                if let Some(bearer) = &self.bearer {
                    bearer.note_challenge(challenge).await;
                }
                "it needs a permission that the sign-in did not grant (HTTP 403, insufficient scope)"
            }
            _ => return Ok(response),
        };
        Err(Failure {
            challenge,
            ..Failure::new(Remedy::Credentials, cause, SIGN_IN)
        })
    }

    pub fn events(
        &self,
        response: Response,
    ) -> impl Stream<Item = Result<sse_stream::Sse, Failure>> + use<> {
        let url = self.url.clone();
        events(
            response
                .bytes_stream()
                .map_err(move |error| unreachable(&url, &error)),
            MAX_MESSAGE_BYTES,
        )
    }

    pub async fn text(&self, response: Response) -> Result<String, Failure> {
        let body = net::read_body(response, MAX_MESSAGE_BYTES)
            .await
            .map_err(|error| unreachable(&self.url, &error))?;
        Ok(String::from_utf8_lossy(&body.ok_or_else(Failure::too_large)?).into_owned())
    }
}

pub fn header(name: http::HeaderName, value: &'static str) -> HeaderMap {
    HeaderMap::from_iter([(name, HeaderValue::from_static(value))])
}

pub fn media_type(response: &Response) -> String {
    let declared = response
        .headers()
        .get(CONTENT_TYPE)
        .and_then(|value| value.to_str().ok())
        .unwrap_or_default();
    declared
        .split(';')
        .next()
        .unwrap_or_default()
        .trim()
        .to_ascii_lowercase()
}

fn challenge(response: &Response) -> Option<String> {
    let values = response
        .headers()
        .get_all(WWW_AUTHENTICATE)
        .iter()
        .filter_map(|value| value.to_str().ok());
    Some(values.collect::<Vec<_>>().join(", ")).filter(|joined| !joined.is_empty())
}

fn not_renewed(refusal: Refusal) -> Failure {
    match refusal {
        Refusal::SignInAgain(cause) => Failure::new(Remedy::Credentials, cause, SIGN_IN),
        Refusal::TryLater(cause) => {
            Failure::transient(cause, "check that its authorization server can be reached")
        }
    }
}

/// An HTTP status that is no success and carries no JSON-RPC answer.
pub fn bad_status(status: StatusCode, body: &str) -> Failure {
    let said = body
        .trim()
        .lines()
        .next()
        .filter(|line| !line.starts_with('<') && line.len() <= 300);
    let said = said
        .filter(|line| Some(*line) != status.canonical_reason())
        .map(|line| format!(": {line}"));
    let cause = format!("it answered HTTP {status}{}", said.unwrap_or_default());
    match status.as_u16() {
        300..400 => Failure::lasting(
            cause,
            "only a 307 or 308 redirect within its origin is followed; write the final URL",
        ),
        403 => Failure::lasting(cause, "check that your account or key may use this server"),
        404 | 405 => Failure::transient(
            cause,
            "check the URL's path, and that `type` is the transport it serves",
        ),
        _ => Failure::transient(
            cause,
            "the fault is on the server's side, or in the headers that it is sent",
        ),
    }
}

fn unreachable(url: &Url, error: &reqwest::Error) -> Failure {
    let place = format!(
        "{}:{}",
        url.host_str().unwrap_or_default(),
        url.port_or_known_default().unwrap_or_default()
    );
    let causes = std::iter::successors(std::error::Error::source(error), |cause| cause.source());
    let words = causes
        .map(|cause| cause.to_string().to_lowercase())
        .collect::<Vec<_>>()
        .join(": ");
    let mentions = |phrases: &[&str]| phrases.iter().any(|phrase| words.contains(phrase));
    let failure = if !error.is_connect() {
        return Failure::transient(
            format!("the connection to {place} broke off"),
            "check the server and the network",
        );
    } else if mentions(&["dns error", "dns name"]) {
        let host = url.host_str().unwrap_or_default();
        Failure::transient(
            format!("DNS cannot resolve {host}"),
            "check the host's name, and that you are online",
        )
    } else if mentions(&["refused"]) {
        Failure::transient(
            format!("{place} refused the connection"),
            "check that the server is running on that port",
        )
    } else if mentions(&["certificate"]) {
        let fault = match () {
            () if mentions(&["expired"]) => "has expired",
            () if mentions(&["not valid for", "notvalidfor"]) => "is for another name",
            () => "is not trusted",
        };
        let advice =
            "if a private authority signed it, name that authority's file in SSL_CERT_FILE";
        Failure::transient(format!("the TLS certificate of {place} {fault}"), advice)
    } else if mentions(&["tls", "corrupt message", "alert", "peer is incompatible"]) {
        Failure::transient(
            format!("the TLS handshake with {place} failed"),
            "check that it serves HTTPS on that port",
        )
    } else {
        let cause = net::root_cause(error).to_lowercase();
        Failure::transient(
            format!("{place} cannot be reached: {cause}"),
            "check the network and any proxy",
        )
    };
    failure.at(Phase::Connect)
}
