//! Runs one handshake with a server, and on failure says which one to try next.
//!
//! rmcp's automatic choice of era is not enough. It does not fall back when its probe makes an old
//! server exit or answer with an HTTP error, and it gives up on a modern one that is slow to start.

use rmcp::model::{ErrorCode, ErrorData, ProtocolVersion, ServerPeerInfo};
use rmcp::service::{ClientInitializeError, serve_directly};
use rmcp::{ClientLifecycleMode, ClientServiceExt};
use tokio::time::Instant;

use super::ClientRole;
use super::client::{ClientService, RunningClient};
use super::link::Link;
use crate::base::redact::Redactor;
use crate::model::failure::{Failure, Phase, Remedy};

/// The version is text of the server's own, so the log takes only so much of it.
const MAX_LOGGED_VERSION_BYTES: usize = 40;

/// One way to open a conversation. What worked is tried first the next time.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum HandshakeStep {
    /// Probes with `server/discover`, and falls back to `initialize` on an error or on silence.
    Auto,

    /// Only `server/discover`, for a modern server.
    Discover,

    /// Only `initialize`, for a legacy server.
    Initialize,
}

impl HandshakeStep {
    /// The one to start from, for a server whose era is known.
    pub fn of_era(is_modern: bool) -> Self {
        if is_modern {
            Self::Discover
        } else {
            Self::Initialize
        }
    }

    fn lifecycle(self) -> ClientLifecycleMode {
        let preferred_versions = vec![ProtocolVersion::V_2026_07_28];
        match self {
            Self::Auto => ClientLifecycleMode::Auto {
                preferred_versions,
                legacy_version: None,
            },
            Self::Discover => ClientLifecycleMode::Discover { preferred_versions },
            Self::Initialize => ClientLifecycleMode::Initialize,
        }
    }
}

pub struct HandshakeError {
    pub failure: Failure,

    /// The step that may do better. `Discover` can use the same link; `Initialize` needs a new one.
    pub next_step: Option<HandshakeStep>,
}

/// Tries one step. It gives up when `link_ended` resolves, since rmcp would wait for ever.
pub async fn run(
    link: Link,
    step: HandshakeStep,
    role: ClientRole,
    link_ended: impl Future<Output = Failure>,
) -> Result<RunningClient, HandshakeError> {
    tracing::debug!(?step, "trying a handshake");
    let started = Instant::now();

    let wire = link.wire.clone();
    wire.begin_handshake();

    let is_http = link.streamable_http().is_some();
    let service = ClientService {
        wire: wire.clone(),
        role,
    };
    let handshake = Box::pin(service.serve_with_lifecycle(link, step.lifecycle()));
    let mut outcome = tokio::select! {
        biased;
        outcome = handshake => outcome.map_err(explain),
        failure = link_ended => Err(unanswered(failure)),
    };

    // A gateway that lets only known methods through refuses the probe with any status, even 401.
    // So only a challenge, or the answer to `initialize`, tells that the server wants credentials.
    if let Err(error) = &mut outcome
        && is_http
        && error.failure.phase != Phase::Connect
        && error.failure.challenge.is_none()
    {
        error.next_step.get_or_insert(HandshakeStep::Initialize);
    }

    let took = started.elapsed();
    let redactor = &wire.journal.redactor;
    match &outcome {
        Ok(client) => {
            wire.finish_handshake();

            let protocol = shown_version(client, redactor);
            tracing::info!(?step, protocol, ?took, "the handshake succeeded");
        }
        Err(error) => {
            let cause = error.failure.clone().redacted(redactor).cause;
            tracing::info!(?step, cause, ?took, "the handshake failed");
        }
    }
    outcome
}

/// Carries on a legacy conversation that another client has opened, since it has only one handshake.
pub fn resume(link: Link, role: ClientRole, greeting: ServerPeerInfo) -> RunningClient {
    let wire = link.wire.clone();
    wire.finish_handshake();
    serve_directly(ClientService { wire, role }, link, Some(greeting))
}

fn shown_version(client: &RunningClient, redactor: &Redactor) -> Option<String> {
    let peer = client.peer_info()?;
    let version = peer.protocol_version.as_str();
    Some(redactor.apply_clipped(version, MAX_LOGGED_VERSION_BYTES))
}

fn explain(error: ClientInitializeError) -> HandshakeError {
    match error {
        ClientInitializeError::LegacyFallbackFailed { fallback, .. } => explain(*fallback),
        ClientInitializeError::TransportError { error, .. } => match error.error.downcast() {
            Ok(failure) => unanswered(*failure),
            Err(_) => unanswered(protocol_failure("the link broke")),
        },
        ClientInitializeError::JsonRpcError(error) => refused(&error),
        ClientInitializeError::NoCompatibleProtocolVersion {
            server_supported, ..
        } => no_common_version(&server_supported),
        ClientInitializeError::ResponseDecode { method, path, .. } if !path.is_empty() => {
            let cause = format!("its answer to `{method}` is malformed at `{path}`");
            unanswered(protocol_failure(cause))
        }
        _ => unanswered(protocol_failure("its answer is not a valid MCP handshake")),
    }
}

/// The link failed, or what came back was no usable answer.
fn unanswered(failure: Failure) -> HandshakeError {
    // Servers that predate the probe are known to exit on it, or to answer it with an HTTP error.
    let may_be_the_probe = failure.remedy == Remedy::Retry && failure.phase != Phase::Connect;
    HandshakeError {
        failure,
        next_step: may_be_the_probe.then_some(HandshakeStep::Initialize),
    }
}

/// The server answered with a JSON-RPC error.
fn refused(error: &ErrorData) -> HandshakeError {
    // These are how a modern server refuses `initialize`.
    let is_modern = error.code == ErrorCode::UNSUPPORTED_PROTOCOL_VERSION
        || error.code == ErrorCode::METHOD_NOT_FOUND;
    let next_step = if is_modern {
        HandshakeStep::Discover
    } else {
        HandshakeStep::Initialize
    };

    let cause = format!("it answered with error {}: {}", error.code.0, error.message);
    HandshakeError {
        failure: protocol_failure(cause),
        next_step: Some(next_step),
    }
}

fn no_common_version(supported: &[ProtocolVersion]) -> HandshakeError {
    let versions: Vec<_> = supported.iter().map(ProtocolVersion::as_str).collect();
    let failure = Failure::lasting(
        format!("it speaks only protocol revision {}", versions.join(", ")),
        "plugdeck speaks the revisions from 2024-11-05 to 2026-07-28; upgrade it or the server",
    );
    HandshakeError {
        failure,
        next_step: Some(HandshakeStep::Initialize),
    }
}

fn protocol_failure(cause: impl Into<String>) -> Failure {
    let advice = "check that this is an MCP server; plugdeck's Traffic tab shows what it sent";
    Failure::transient(cause, advice)
}
