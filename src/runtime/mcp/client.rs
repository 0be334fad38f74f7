//! plugdeck as a server sees it: it introduces itself, and answers a legacy server's requests.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::future::pending;
use std::sync::Arc;

use rmcp::model::{
    ClientConfig, ClientResult, CustomRequest, CustomResult, ErrorCode, ErrorData, Implementation,
    ProtocolVersion, ServerNotification, ServerRequest,
};
use rmcp::service::{NotificationContext, RequestContext, RunningService};
use rmcp::{RoleClient, Service};
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

use super::role::{ClientRole, Roots, roots_result};
use super::wire::{ActiveCall, CallSignal, ParentRequest, Wire};
use crate::model::call::Question;
use crate::model::project::Project;

/// rmcp's task for one connection, after the handshake.
pub type RunningClient = RunningService<RoleClient, ClientService>;

pub struct ClientService {
    pub(super) wire: Arc<Wire>,
    pub(super) role: ClientRole,
}

impl Service<RoleClient> for ClientService {
    async fn handle_request(
        &self,
        request: ServerRequest,
        context: RequestContext<RoleClient>,
    ) -> Result<ClientResult, ErrorData> {
        if request.method() == Question::LIST_ROOTS
            && let Some(roots) = &self.role.roots
        {
            let parent = context.extensions.get::<ParentRequest>().copied();
            let result = self.list_roots(roots, parent).await?;
            return Ok(ClientResult::CustomResult(CustomResult(result)));
        }

        match request {
            ServerRequest::PingRequest(_) => Ok(ClientResult::empty(())),
            ServerRequest::CustomRequest(request) if request.method == Question::ELICIT => {
                let answer = self.relay(request, context).await;
                let answer = answer.unwrap_or_else(|| Ok(json!({ "action": "cancel" })))?;
                Ok(ClientResult::CustomResult(CustomResult(answer)))
            }
            ServerRequest::CustomRequest(request) if request.method == Question::SAMPLE => {
                let answer = self.relay(request, context).await;
                let answer = answer.unwrap_or_else(|| Err(refusal("it was cancelled")))?;
                Ok(ClientResult::CustomResult(CustomResult(answer)))
            }
            other => {
                let method = other.method().to_owned();
                Err(ErrorData::new(ErrorCode::METHOD_NOT_FOUND, method, None))
            }
        }
    }

    /// The wire handles notifications before they would reach rmcp.
    async fn handle_notification(
        &self,
        _: ServerNotification,
        _: NotificationContext<RoleClient>,
    ) -> Result<(), ErrorData> {
        Ok(())
    }

    fn get_info(&self) -> ClientConfig {
        let mut capabilities = json!({ "elicitation": { "form": {}, "url": {} } });
        if self.role.declares_roots() {
            capabilities["roots"] = json!({});
        }
        if self.role.declares_sampling {
            capabilities["sampling"] = json!({});
        }

        let capabilities = serde_json::from_value(capabilities).unwrap_or_default();
        let implementation = Implementation::new("plugdeck", env!("CARGO_PKG_VERSION"));

        // Left alone, rmcp would offer 2026-07-28 in `initialize`, a method that revision lacks.
        ClientConfig::new(capabilities, implementation)
            .with_protocol_version(ProtocolVersion::V_2025_11_25)
    }
}

impl ClientService {
    async fn list_roots(
        &self,
        roots: &Roots,
        parent: Option<ParentRequest>,
    ) -> Result<Value, ErrorData> {
        let callers: HashSet<Project> = self.wire.with_calls(|calls| {
            let is_candidate = |id: i64| parent.is_none_or(|parent| parent.id == id);
            let candidates = calls.iter().filter(|(id, _)| is_candidate(**id));
            candidates.map(|(_, call)| call.project.clone()).collect()
        });

        // Only until it has asked once can several projects be calling it.
        if callers.len() > 1 && !self.role.is_stand_in {
            roots.give(None);
            return Err(refusal("cannot tell which project this is for; call again"));
        }

        let caller = callers.iter().next().filter(|_| !self.role.is_stand_in);
        match roots.give(caller) {
            // The instance makes way for another, once the agent has named its project.
            Project::Unsettled => pending().await,
            project => Ok(roots_result(&project)),
        }
    }

    /// The caller's answer. `None` if the server takes its request back.
    async fn relay(
        &self,
        request: CustomRequest,
        context: RequestContext<RoleClient>,
    ) -> Option<Result<Value, ErrorData>> {
        let question = Question {
            method: request.method,
            params: request.params.unwrap_or_default(),
        };
        let parent = context.extensions.get::<ParentRequest>().copied();

        let asking = self.ask(question, parent);
        context.ct.run_until_cancelled(asking).await
    }

    /// Puts a server's question to the caller whose call it belongs to.
    async fn ask(
        &self,
        question: Question,
        parent: Option<ParentRequest>,
    ) -> Result<Value, ErrorData> {
        let recipient = self.wait_for_recipient(parent).await?;

        let (reply, answer) = oneshot::channel();
        let signal = CallSignal::Question { question, reply };
        let _ = recipient.signals.send(signal).await;
        let answer = answer.await.ok().flatten();

        self.wire.with_calls(|calls| {
            if let Some(call) = calls.get_mut(&recipient.call_id) {
                call.is_asking = false;
            }
        });
        answer.ok_or_else(|| refusal("the client did not answer"))
    }

    /// Only over streamable HTTP does a question say which call it is for. Elsewhere, rather than
    /// risk asking the wrong client, it waits for the other clients' calls to end.
    async fn wait_for_recipient(
        &self,
        parent: Option<ParentRequest>,
    ) -> Result<QuestionRecipient, ErrorData> {
        loop {
            // Made before looking, so that a call which ends in between is not missed.
            let call_ended = self.wire.call_ended.notified();

            match self.wire.with_calls(|calls| claim_call(calls, parent)) {
                CallClaim::Claimed(recipient) => return Ok(recipient),
                CallClaim::NoCall => return Err(refusal("no call is running that could answer")),
                // If all calls wait on questions, none would ever end.
                CallClaim::SeveralClients if self.wire.every_call_is_asking() => {
                    return Err(refusal("cannot tell which client this is for"));
                }
                CallClaim::SeveralClients => call_ended.await,
            }
        }
    }
}

struct QuestionRecipient {
    call_id: i64,
    signals: mpsc::Sender<CallSignal>,
}

enum CallClaim {
    Claimed(QuestionRecipient),
    SeveralClients,
    NoCall,
}

/// Picks the call that a question is for, and marks it as asking.
fn claim_call(calls: &mut HashMap<i64, ActiveCall>, parent: Option<ParentRequest>) -> CallClaim {
    let candidates: Vec<_> = calls
        .iter_mut()
        .filter(|(id, _)| parent.is_none_or(|parent| parent.id == **id))
        .collect();

    let mut free_clients = candidates
        .iter()
        .filter(|(_, call)| !call.is_asking)
        .map(|(_, call)| call.client);
    if let Some(first) = free_clients.next()
        && free_clients.any(|client| client != first)
    {
        return CallClaim::SeveralClients;
    }

    // The newest call wins, and one with no open question comes before one that has.
    let best = candidates
        .into_iter()
        .min_by_key(|(id, call)| (call.is_asking, Reverse(**id)));
    let Some((id, call)) = best else {
        return CallClaim::NoCall;
    };

    call.is_asking = true;
    CallClaim::Claimed(QuestionRecipient {
        call_id: *id,
        signals: call.signals.clone(),
    })
}

fn refusal(reason: &'static str) -> ErrorData {
    ErrorData::invalid_request(reason, None)
}
