//! HTTP clients that keep a server's headers at its own origin, and loopback traffic off proxies.

#[cfg(feature = "tls")]
mod ca_file;

use std::path::Path;
use std::time::Duration;

use reqwest::header::{ACCEPT_ENCODING, HeaderMap, HeaderValue};
use reqwest::redirect::{Action, Attempt, Policy};
use reqwest::{Client, ClientBuilder, StatusCode};
use tokio::sync::OnceCell;
use tokio::task::spawn_blocking;
use url::Url;

use crate::base::web::{USER_AGENT, root_cause};
use crate::model::server::address;

const MAX_REDIRECTS: usize = 5;

/// Shorter than common servers keep an idle connection, so a request never meets a closing one.
const POOL_IDLE_TIMEOUT: Duration = Duration::from_secs(3);

/// One client for each kind of address.
///
/// Each is built on first use and then shared, since loading the system's certificates takes tens
/// of milliseconds.
#[derive(Default)]
pub struct Clients {
    remote: ClientSlot,
    loopback_tls: ClientSlot,
    loopback_plain: ClientSlot,
}

/// A client, or the reason why it cannot be built.
type ClientSlot = OnceCell<Result<Client, String>>;

impl Clients {
    /// The client for this URL, built off the runtime if it is the first of its kind.
    pub async fn get(&self, url: &Url) -> Result<Client, String> {
        let kind = AddressKind::of(url);
        let build = || async move {
            let built = spawn_blocking(move || build_client(kind)).await;
            built.unwrap_or_else(|error| Err(error.to_string()))
        };
        self.slot(kind).get_or_init(build).await.clone()
    }

    fn slot(&self, kind: AddressKind) -> &ClientSlot {
        match kind {
            AddressKind::Remote => &self.remote,
            AddressKind::LoopbackTls => &self.loopback_tls,
            AddressKind::LoopbackPlain => &self.loopback_plain,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum AddressKind {
    Remote,
    LoopbackTls,
    LoopbackPlain,
}

impl AddressKind {
    fn of(url: &Url) -> Self {
        if !address::is_loopback(url) {
            Self::Remote
        } else if url.scheme() == "http" {
            Self::LoopbackPlain
        } else {
            Self::LoopbackTls
        }
    }
}

/// A client for one server, which trusts only the certificates in `ca_file`.
pub async fn client_trusting(ca_file: &Path, url: &Url) -> Result<Client, String> {
    let kind = AddressKind::of(url);
    let ca_file = ca_file.to_owned();

    let built = spawn_blocking(move || build_client_trusting(&ca_file, kind)).await;
    built.unwrap_or_else(|error| Err(error.to_string()))
}

#[cfg(feature = "tls")]
fn build_client_trusting(ca_file: &Path, kind: AddressKind) -> Result<Client, String> {
    let tls = ca_file::tls_config(ca_file).map_err(|error| root_cause(&*error))?;
    let builder = client_builder(kind).tls_backend_preconfigured(tls);
    builder.build().map_err(|error| root_cause(&error))
}

#[cfg(not(feature = "tls"))]
fn build_client_trusting(_: &Path, _: AddressKind) -> Result<Client, String> {
    Err("this build has no TLS".to_owned())
}

fn build_client(kind: AddressKind) -> Result<Client, String> {
    let builder = client_builder(kind);

    // Plain HTTP needs no certificates, so it also works on a machine that has none.
    #[cfg(feature = "tls")]
    let builder = match kind {
        AddressKind::LoopbackPlain => builder.tls_certs_only([]),
        AddressKind::LoopbackTls | AddressKind::Remote => builder,
    };

    builder.build().map_err(|error| root_cause(&error))
}

fn client_builder(kind: AddressKind) -> ClientBuilder {
    // Compression is decoded but not asked for, since servers that apply it hold events back.
    let headers = HeaderMap::from_iter([(ACCEPT_ENCODING, HeaderValue::from_static("identity"))]);

    let builder = Client::builder()
        .user_agent(USER_AGENT)
        .default_headers(headers)
        .pool_idle_timeout(POOL_IDLE_TIMEOUT)
        .redirect(Policy::custom(follow_within_origin));

    match kind {
        AddressKind::Remote => builder,
        AddressKind::LoopbackTls | AddressKind::LoopbackPlain => builder.no_proxy(),
    }
}

/// A redirect to another origin would carry the server's configured headers there.
fn follow_within_origin(attempt: Attempt<'_>) -> Action {
    // Other redirects would turn a POST into a GET.
    let keeps_method = matches!(
        attempt.status(),
        StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT
    );
    let visited = attempt.previous();
    let keeps_origin = visited
        .first()
        .is_some_and(|first| first.origin() == attempt.url().origin());

    if keeps_method && keeps_origin && visited.len() <= MAX_REDIRECTS {
        attempt.follow()
    } else {
        attempt.stop()
    }
}
