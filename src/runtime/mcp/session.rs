//! Requests on a live connection: with a timeout, progress, questions in either era, and cancellation on drop.

use std::sync::Arc;
use std::time::Duration;

use rmcp::model::{ClientRequest, CustomRequest, CustomResult, ErrorData, RequestId, ServerResult};
use rmcp::service::{PeerRequestOptions, RequestHandle};
use rmcp::{Peer, RoleClient, ServiceError};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until};

use super::wire::{Call, Signal, TOO_LARGE, Wire};
use crate::model::call::{CallError, CallNotification, CallRequest, Question};
use crate::model::failure::Failure;
use crate::model::protocol::meta;

const MAX_ROUNDS: usize = 32;
/// Progress renews a call's timeout, up to this many times its length in all.
const MAX_TIMEOUTS: u32 = 10;

/// Whoever a request is made for.
pub trait Caller: Send {
    fn notice(&mut self, notice: CallNotification);
    /// `None` when there will be no answer.
    fn ask(&mut self, question: Question) -> impl Future<Output = Option<Value>> + Send;
}

pub struct Session {
    peer: Peer<RoleClient>,
    pub(super) wire: Arc<Wire>,
    pub is_modern: bool,
    /// The log's position at this connection's start.
    log_mark: u64,
}

/// A request that the server is told to cancel if this is dropped before its answer.
struct Open<'a> {
    wire: &'a Wire,
    id: i64,
    handle: Option<RequestHandle<RoleClient>>,
}

impl Drop for Open<'_> {
    fn drop(&mut self) {
        self.wire.forget(self.id);
        if self
            .wire
            .with_calls(|calls| calls.remove(&self.id))
            .is_some()
        {
            self.wire.call_ended.notify_waiters();
        }
        if let (Some(handle), Ok(runtime)) =
            (self.handle.take(), tokio::runtime::Handle::try_current())
        {
            runtime.spawn(handle.cancel(None));
        }
    }
}

impl Session {
    pub(super) fn new(
        peer: Peer<RoleClient>,
        wire: Arc<Wire>,
        is_modern: bool,
        log_mark: u64,
    ) -> Arc<Self> {
        Arc::new(Self {
            peer,
            wire,
            is_modern,
            log_mark,
        })
    }

    /// One request of plugdeck's own, with no timeout.
    pub(super) async fn ask(&self, method: &str, params: Value) -> Result<Value, CallError> {
        let mut open = self.send(&CallRequest::new(method, params)).await?;
        self.answer(&mut open).await
    }

    /// One call, through as many rounds of questions as the server needs.
    pub async fn call(
        &self,
        mut request: CallRequest,
        limit: Duration,
        caller: &mut impl Caller,
    ) -> Result<Value, CallError> {
        for _ in 0..MAX_ROUNDS {
            let mut result = self.round(&request, limit, caller).await?;
            if result["resultType"] != "input_required" || request.relays_input {
                return Ok(result);
            }
            let mut answers = Map::new();
            for (key, question) in result["inputRequests"].as_object().into_iter().flatten() {
                let unanswered = || {
                    CallError::Other(
                        "the server asked for input that could not be given".to_owned(),
                    )
                };
                let question = Question::deserialize(question).map_err(|_| unanswered())?;
                answers.insert(
                    key.clone(),
                    caller.ask(question).await.ok_or_else(unanswered)?,
                );
            }
            request
                .params
                .retain(|key, _| key != "inputResponses" && key != "requestState");
            request.params.extend(
                (!answers.is_empty()).then(|| ("inputResponses".to_owned(), answers.into())),
            );
            request.params.extend(
                result
                    .as_object_mut()
                    .and_then(|result| result.remove_entry("requestState")),
            );
        }
        Err(CallError::Other(format!(
            "the server still asked for input after {MAX_ROUNDS} rounds"
        )))
    }

    async fn round(
        &self,
        request: &CallRequest,
        limit: Duration,
        caller: &mut impl Caller,
    ) -> Result<Value, CallError> {
        let started = Instant::now();
        let mut open = self.send(request).await?;
        let (signals, mut signalled) = mpsc::channel(64);
        let progress_token = open
            .handle
            .as_ref()
            .map_or(Value::Null, |handle| json!(handle.progress_token));
        let (client, agent) = (request.client, request.agent.clone());
        let call = Call {
            started,
            progress_token,
            client,
            agent,
            signals,
            is_asking: false,
        };
        self.wire.with_calls(|calls| calls.insert(open.id, call));

        let mut answer = std::pin::pin!(self.answer(&mut open));
        let (mut deadline, mut latest) = (started + limit, started + limit * MAX_TIMEOUTS);
        loop {
            tokio::select! {
                biased;
                Some(signal) = signalled.recv() => match signal {
                    Signal::Notice(notice) => {
                        if matches!(notice, CallNotification::Progress(_)) {
                            deadline = latest.min(Instant::now() + limit);
                        }
                        caller.notice(notice);
                    }
                    Signal::Question(question, reply) => {
                        tokio::select! {
                            given = caller.ask(question) => drop(reply.send(given)),
                            outcome = &mut answer => return outcome,
                        }
                        // The time that a person takes is not the server's.
                        (deadline, latest) = (Instant::now() + limit, Instant::now() + limit * MAX_TIMEOUTS);
                    }
                },
                outcome = &mut answer => return outcome,
                () = sleep_until(deadline) => return Err(CallError::TimedOut(limit)),
            }
        }
    }

    async fn send(&self, request: &CallRequest) -> Result<Open<'_>, CallError> {
        let mut params = request.params.clone();
        let mut meta = params
            .remove("_meta")
            .filter(Value::is_object)
            .unwrap_or_else(|| json!({}));
        match (&request.capabilities, meta.as_object_mut()) {
            (_, Some(meta)) if !self.is_modern => _ = meta.remove(meta::LOG_LEVEL),
            (Some(capabilities), Some(meta)) => {
                _ = meta.insert(meta::CAPABILITIES.to_owned(), capabilities.clone())
            }
            _ => {}
        }
        let options = PeerRequestOptions::no_options()
            .with_meta(serde_json::from_value(meta).unwrap_or_default());
        let request =
            ClientRequest::CustomRequest(CustomRequest::new(&request.method, Some(params.into())));
        let Ok(handle) = self.peer.send_request_with_option(request, options).await else {
            return Err(self.broken(self.wire.broken().await));
        };
        let id = if let RequestId::Number(id) = handle.id {
            id
        } else {
            -1
        };
        Ok(Open {
            wire: &self.wire,
            id,
            handle: Some(handle),
        })
    }

    async fn answer(&self, open: &mut Open<'_>) -> Result<Value, CallError> {
        let outcome = match &mut open.handle {
            Some(handle) => tokio::select! {
                biased;
                outcome = &mut handle.rx => outcome.ok(),
                _ = self.wire.broken() => None,
            },
            None => None,
        };
        open.handle = None;
        match outcome {
            Some(Ok(ServerResult::CustomResult(CustomResult(result)))) => Ok(result),
            Some(Ok(typed)) => Ok(json!(typed)),
            Some(Err(ServiceError::McpError(error))) if error.code == TOO_LARGE => {
                Err(self.broken(Failure::too_large()))
            }
            Some(Err(ServiceError::McpError(error))) => {
                Err(CallError::Refused(self.redacted(error)))
            }
            Some(Err(ServiceError::TransportSend(error))) => match error.error.downcast() {
                Ok(failure) => Err(self.broken(*failure)),
                Err(_) => Err(CallError::Other("the request could not be sent".to_owned())),
            },
            Some(Err(ServiceError::Cancelled { .. })) => {
                Err(CallError::Other("the server cancelled it".to_owned()))
            }
            _ => Err(self.broken(self.wire.broken().await)),
        }
    }

    fn broken(&self, failure: Failure) -> CallError {
        let journal = &self.wire.journal;
        CallError::Broken(Box::new(Failure {
            output: journal.last_output(self.log_mark),
            ..failure.redacted(&journal.redactor)
        }))
    }

    fn redacted(&self, mut error: ErrorData) -> ErrorData {
        let redactor = &self.wire.journal.redactor;
        error.message = redactor.apply(&error.message).into_owned().into();
        if let Some(data) = &mut error.data {
            redactor.apply_to_json(data);
        }
        error
    }
}
