//! Puts HTTP and network errors into plain words, with advice.

use std::error::Error;

use http::StatusCode;
use url::Url;

use crate::base::web;
use crate::model::failure::{Failure, Phase, Remedy};
use crate::runtime::auth::Refusal;

const MAX_QUOTED_LINE_BYTES: usize = 300;

/// `challenge` is the server's `WWW-Authenticate` header, from which a sign-in starts.
pub fn needs_credentials(cause: impl Into<String>, challenge: Option<String>) -> Failure {
    let advice = "run `plugdeck login` or `plugdeck secret set` with its id";
    Failure {
        challenge,
        ..Failure::new(Remedy::Credentials, cause, advice)
    }
}

pub fn token_not_renewed(refusal: Refusal) -> Failure {
    match refusal {
        Refusal::SignInAgain(cause) => needs_credentials(cause, None),
        Refusal::TryLater(cause) => {
            Failure::transient(cause, "check that its authorization server can be reached")
        }
    }
}

/// An HTTP status that is no success and carries no JSON-RPC answer.
pub fn bad_status(status: StatusCode, body: &str) -> Failure {
    let cause = match quotable_line(status, body) {
        Some(line) => format!("it answered HTTP {status}: {line}"),
        None => format!("it answered HTTP {status}"),
    };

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

/// The body's first line, if it is short, plain text that adds something to the status.
fn quotable_line(status: StatusCode, body: &str) -> Option<&str> {
    let line = body.trim().lines().next()?;

    let is_markup = line.starts_with('<');
    let repeats_status = status.canonical_reason() == Some(line);
    if is_markup || repeats_status || line.len() > MAX_QUOTED_LINE_BYTES {
        return None;
    }
    Some(line)
}

/// Names only the host and port, since the URL's query may hold a key.
pub fn network_failure(url: &Url, error: &reqwest::Error) -> Failure {
    let host = url.host_str().unwrap_or_default();
    let port = url.port_or_known_default().unwrap_or_default();
    let address = format!("{host}:{port}");

    if error.is_connect() {
        connect_failure(host, &address, error).at(Phase::Connect)
    } else {
        let cause = format!("the connection to {address} broke off");
        Failure::transient(cause, "check the server and the network")
    }
}

/// reqwest has no types for these cases, so they are told apart by their messages.
fn connect_failure(host: &str, address: &str, error: &reqwest::Error) -> Failure {
    let messages = source_messages(error);
    let mentions = |phrases: &[&str]| phrases.iter().any(|phrase| messages.contains(phrase));

    if mentions(&["dns error", "dns name"]) {
        let cause = format!("DNS cannot resolve {host}");
        return Failure::transient(cause, "check the host's name, and that you are online");
    }

    if mentions(&["refused"]) {
        let cause = format!("{address} refused the connection");
        return Failure::transient(cause, "check that the server is running on that port");
    }

    if mentions(&["certificate"]) {
        let cause = |problem| format!("the TLS certificate of {address} {problem}");
        return if mentions(&["expired"]) {
            Failure::transient(
                cause("has expired"),
                "renew it, or check this machine's clock",
            )
        } else if mentions(&["not valid for", "notvalidfor"]) {
            Failure::transient(cause("is for another name"), "write the URL with that name")
        } else {
            let advice = "if you trust it, name its file or its authority's as the server's \
                          `caFile` in plugdeck.json";
            Failure::transient(cause("is not trusted"), advice)
        };
    }

    if mentions(&["tls", "corrupt message", "alert", "peer is incompatible"]) {
        let cause = format!("the TLS handshake with {address} failed");
        return Failure::transient(cause, "check that it serves HTTPS on that port");
    }

    let root_cause = web::root_cause(error).to_lowercase();
    let cause = format!("{address} cannot be reached: {root_cause}");
    Failure::transient(cause, "check the network and any proxy")
}

/// The messages of all the errors under this one, in lower case.
fn source_messages(error: &reqwest::Error) -> String {
    let mut messages = Vec::new();
    let mut next = error.source();
    while let Some(source) = next {
        messages.push(source.to_string().to_lowercase());
        next = source.source();
    }
    messages.join(": ")
}
