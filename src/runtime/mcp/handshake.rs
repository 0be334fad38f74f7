//! Finds out which protocol era a server speaks, and answers the requests that a legacy server makes of us.

use std::sync::Arc;

use rmcp::model::{
    ClientConfig, ClientResult, CustomResult, ErrorCode, ErrorData, Implementation,
    ProtocolVersion, ServerNotification, ServerRequest,
};
use rmcp::service::{ClientInitializeError, NotificationContext, RequestContext, RunningService};
use rmcp::{ClientLifecycleMode, ClientServiceExt, RoleClient, Service};
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::link::Link;
use super::wire::{During, Signal, Wire};
use crate::model::call::Question;
use crate::model::failure::{Failure, Phase, Remedy};

pub type Running = RunningService<RoleClient, HandshakeClient>;

/// One way to open a conversation. What worked is tried first the next time.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum HandshakeStep {
    /// Probes with `server/discover`, and falls back to `initialize` on an error or on silence.
    Auto,
    Discover,
    Initialize,
}

pub struct Refused {
    pub failure: Failure,
    /// The rung that may do better. `Discover` can go on the same link; `Initialize` needs a fresh one.
    pub next: Option<HandshakeStep>,
}

impl Refused {
    fn by_link(failure: Failure) -> Self {
        // Servers that predate the probe are known to exit on it, or to answer it with an HTTP error.
        let may_be_the_probe = failure.remedy == Remedy::Retry && failure.phase != Phase::Connect;
        Self {
            next: may_be_the_probe.then_some(HandshakeStep::Initialize),
            failure,
        }
    }
}

pub async fn shake(link: &mut Link, step: HandshakeStep) -> Result<Running, Refused> {
    let preferred_versions = vec![ProtocolVersion::V_2026_07_28];
    let lifecycle = match step {
        HandshakeStep::Auto => ClientLifecycleMode::Auto {
            preferred_versions,
            legacy_version: None,
        },
        HandshakeStep::Discover => ClientLifecycleMode::Discover { preferred_versions },
        HandshakeStep::Initialize => ClientLifecycleMode::Initialize,
    };
    link.wire.set_established(false);
    let handshake = Box::pin(
        HandshakeClient(link.wire.clone()).serve_with_lifecycle(link.transport(), lifecycle),
    );
    let running = tokio::select! {
        biased;
        outcome = handshake => outcome.map_err(explain)?,
        failure = link.ended() => return Err(Refused::by_link(failure)),
    };
    link.wire.set_established(true);
    Ok(running)
}

fn explain(error: ClientInitializeError) -> Refused {
    let malformed = |cause: String| {
        Failure::transient(
            cause,
            "check that this is an MCP server; its Traffic shows what it sent",
        )
    };
    match error {
        ClientInitializeError::LegacyFallbackFailed { fallback, .. } => explain(*fallback),
        ClientInitializeError::TransportError { error, .. } => Refused::by_link(
            error
                .error
                .downcast()
                .map_or_else(|_| malformed("the link broke".to_owned()), |it| *it),
        ),

        ClientInitializeError::JsonRpcError(error) => {
            let is_modern = [
                ErrorCode::UNSUPPORTED_PROTOCOL_VERSION,
                ErrorCode::METHOD_NOT_FOUND,
            ]
            .contains(&error.code);
            let failure = malformed(format!(
                "it answered with error {}: {}",
                error.code.0, error.message
            ));
            Refused {
                failure,
                next: Some(if is_modern {
                    HandshakeStep::Discover
                } else {
                    HandshakeStep::Initialize
                }),
            }
        }
        ClientInitializeError::NoCompatibleProtocolVersion {
            server_supported, ..
        } => {
            let versions = server_supported
                .iter()
                .map(ProtocolVersion::as_str)
                .collect::<Vec<_>>()
                .join(", ");
            let advice = "plugdeck speaks the revisions from 2024-11-05 to 2026-07-28; upgrade it or the server";
            let failure = Failure::lasting(
                format!("it speaks only protocol revision {versions}"),
                advice,
            );
            Refused {
                failure,
                next: Some(HandshakeStep::Initialize),
            }
        }
        ClientInitializeError::ResponseDecode { method, path, .. } if !path.is_empty() => {
            Refused::by_link(malformed(format!(
                "its answer to `{method}` is malformed at `{path}`"
            )))
        }
        _ => Refused::by_link(malformed(
            "its answer is not a valid MCP handshake".to_owned(),
        )),
    }
}

pub struct HandshakeClient(Arc<Wire>);

impl HandshakeClient {
    /// Puts a server's question to the caller whose call it belongs to.
    async fn ask(&self, question: Question, during: Option<During>) -> Result<Value, ErrorData> {
        let refusal = |why: &'static str| ErrorData::invalid_request(why, None);
        let (id, signals) = loop {
            let call_ended = self.0.call_ended.notified();
            let chosen = self.0.with_calls(|calls| {
                let mut open: Vec<_> = calls
                    .iter_mut()
                    .filter(|(id, _)| during.is_none_or(|it| it.0 == **id))
                    .collect();
                open.sort_by_key(|(id, call)| (call.is_asking, std::cmp::Reverse(**id)));
                let clients = open
                    .iter()
                    .filter(|(_, call)| !call.is_asking)
                    .map(|(_, call)| call.client);
                let is_ambiguous = clients.clone().min() != clients.max();
                let (id, call) = open
                    .into_iter()
                    .next()
                    .ok_or(refusal("no call is running that could answer"))?;
                call.is_asking |= !is_ambiguous;
                Ok((!is_ambiguous).then(|| (*id, call.signals.clone())))
            })?;
            // Off HTTP, a question does not say which call it is for. Rather than risk the wrong client, it waits
            // for the other clients' calls to end; if they all wait on questions, none ever would.
            match chosen {
                Some(chosen) => break chosen,
                None if self.0.every_call_is_asking() => {
                    return Err(refusal("cannot tell which client this is for"));
                }
                None => call_ended.await,
            }
        };
        let (reply, answer) = oneshot::channel();
        let _ = signals.send(Signal::Question(question, reply)).await;
        let answer = answer.await.ok().flatten();
        self.0
            .with_calls(|calls| calls.get_mut(&id).map(|call| call.is_asking = false));
        answer.ok_or(refusal("the client did not answer"))
    }
}

impl Service<RoleClient> for HandshakeClient {
    async fn handle_request(
        &self,
        request: ServerRequest,
        context: RequestContext<RoleClient>,
    ) -> Result<ClientResult, ErrorData> {
        match request {
            ServerRequest::PingRequest(_) => Ok(ClientResult::empty(())),
            ServerRequest::CustomRequest(request) if request.method == Question::ELICIT => {
                let question = Question {
                    method: request.method,
                    params: request.params.unwrap_or_default(),
                };
                let asking = self.ask(question, context.extensions.get().copied());
                let answer = context.ct.run_until_cancelled(asking).await;
                answer
                    .unwrap_or(Ok(json!({ "action": "cancel" })))
                    .map(|it| ClientResult::CustomResult(CustomResult(it)))
            }
            other => Err(ErrorData::new(
                ErrorCode::METHOD_NOT_FOUND,
                other.method().to_owned(),
                None,
            )),
        }
    }

    async fn handle_notification(
        &self,
        _: ServerNotification,
        _: NotificationContext<RoleClient>,
    ) -> Result<(), ErrorData> {
        Ok(())
    }

    fn get_info(&self) -> ClientConfig {
        let capabilities =
            serde_json::from_value(json!({ "elicitation": { "form": {}, "url": {} } }))
                .unwrap_or_default();
        ClientConfig::new(
            capabilities,
            Implementation::new("plugdeck", env!("CARGO_PKG_VERSION")),
        )
        .with_protocol_version(ProtocolVersion::V_2025_11_25)
    }
}
