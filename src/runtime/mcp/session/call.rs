//! A call made for someone: with a timeout, progress, and the server's questions in either era.
//!
//! A legacy server asks its questions while the request is open. A modern one answers
//! `input_required`, and the request is sent again with the answers. Each sending is a *round*.

use std::pin::pin;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Map, Value, json};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until};

use super::{OpenRequest, Session};
use crate::base::text;
use crate::model::call::{CallError, CallNotification, CallRequest, Question};
use crate::runtime::mcp::role::roots_result;
use crate::runtime::mcp::wire::{ActiveCall, CallSignal};

const MAX_ROUNDS: usize = 32;
const MAX_QUOTED_RESULT_BYTES: usize = 200;

/// Progress renews a call's timeout, up to this many times its length in all.
pub const MAX_TIMEOUTS: u32 = 10;

/// How many notifications wait for a slow caller before further ones are dropped.
const SIGNAL_QUEUE_LENGTH: usize = 64;

/// Whoever a request is made for.
pub trait Caller: Send {
    fn notice(&mut self, notice: CallNotification);

    /// `None` when there will be no answer.
    fn ask(&mut self, question: Question) -> impl Future<Output = Option<Value>> + Send;
}

impl Session {
    /// One call, through as many rounds of questions as the server needs.
    pub async fn call(
        &self,
        mut request: CallRequest,
        limit: Duration,
        caller: &mut impl Caller,
    ) -> Result<Value, CallError> {
        if self.is_broken() {
            return Err(unread(self.call_error(self.broken().await)));
        }

        // The modern revision has no such parameter.
        if self.is_modern {
            request.params.shift_remove("task");
        }

        let started = Instant::now();
        let outcome = self.run_rounds(&mut request, limit, caller).await;

        tracing::debug!(method = request.method, took = ?started.elapsed(), "a call ended");
        outcome
    }

    async fn run_rounds(
        &self,
        request: &mut CallRequest,
        limit: Duration,
        caller: &mut impl Caller,
    ) -> Result<Value, CallError> {
        for _ in 0..MAX_ROUNDS {
            let mut result = self.round(request, limit, caller).await?;
            if request.params.contains_key("task")
                && let Some(id) = result["task"]["taskId"].as_str()
            {
                result = Box::pin(self.await_task(id, request, limit, caller)).await?;
            }

            if !result.is_object() {
                return Err(self.malformed_result(result));
            }
            if result["resultType"] != "input_required" {
                return Ok(result);
            }

            let roots = self.roots_if_asked(&result, request);
            if request.relays_input && (roots.is_none() || has_own_roots(request)) {
                return Ok(result);
            }

            let answers = collect_answers(&result, roots, caller).await?;
            prepare_next_round(&mut request.params, answers, result);
        }

        let message = format!("the server still asked for input after {MAX_ROUNDS} rounds");
        Err(CallError::Other(message))
    }

    /// A modern server asks anew in each call, so it gets that caller's project.
    fn roots_if_asked(&self, result: &Value, request: &CallRequest) -> Option<Value> {
        let roots = self.role.roots.as_ref()?;
        let mut questions = result["inputRequests"].as_object()?.values();
        questions.find(|question| question["method"] == Question::LIST_ROOTS)?;

        if self.role.is_stand_in {
            return Some(roots_result(&roots.give(None)));
        }
        roots.give(Some(&request.project));
        Some(roots_result(&request.project))
    }

    /// Passed on, it would be dropped by an agent's client, which would then wait for another.
    fn malformed_result(&self, mut result: Value) -> CallError {
        self.wire.journal.redactor.apply_to_json(&mut result);
        let result = result.to_string();
        let quoted = text::clip(&result, MAX_QUOTED_RESULT_BYTES);
        CallError::Other(format!(
            "the server answered with {quoted} in place of a result"
        ))
    }

    pub(super) async fn round(
        &self,
        request: &CallRequest,
        limit: Duration,
        caller: &mut impl Caller,
    ) -> Result<Value, CallError> {
        let started = Instant::now();
        let mut open = self.send(request).await?;
        let mut signals = self.register_call(&open, request, started, limit);
        let id = open.id;

        let mut answer = pin!(self.wait_for_answer(&mut open));
        let mut deadline = CallDeadline::new(started, limit);

        loop {
            let signal = tokio::select! {
                biased;
                Some(signal) = signals.recv() => signal,
                outcome = &mut answer => return match outcome {
                    Err(error) if self.wire.is_unread(id) => Err(unread(error)),
                    outcome => outcome,
                },
                () = sleep_until(deadline.current) => return Err(CallError::TimedOut(limit)),
            };

            match signal {
                CallSignal::Notification(notification) => {
                    if matches!(notification, CallNotification::Progress(_)) {
                        deadline.renew();
                    }
                    caller.notice(notification);
                }
                CallSignal::Question { question, reply } => {
                    let given = tokio::select! {
                        given = caller.ask(question) => given,
                        outcome = &mut answer => return outcome,
                    };
                    let _ = reply.send(given);

                    // The time that a person takes is not the server's.
                    deadline = CallDeadline::new(Instant::now(), limit);
                }
            }
        }
    }

    /// Has the wire pass on this request's notifications and questions, until `open` is dropped.
    fn register_call(
        &self,
        open: &OpenRequest<'_>,
        request: &CallRequest,
        started: Instant,
        timeout: Duration,
    ) -> mpsc::Receiver<CallSignal> {
        let (sender, receiver) = mpsc::channel(SIGNAL_QUEUE_LENGTH);
        let progress_token = match &open.handle {
            Some(handle) => json!(handle.progress_token),
            None => Value::Null,
        };

        let call = ActiveCall {
            started,
            timeout,
            progress_token,
            client: request.client,
            agent: request.agent.clone(),
            project: request.project.clone(),
            signals: sender,
            is_asking: false,
        };
        self.wire.with_calls(|calls| calls.insert(open.id, call));
        receiver
    }
}

fn has_own_roots(request: &CallRequest) -> bool {
    let capabilities = request.capabilities.as_ref();
    capabilities.is_some_and(|declared| declared["roots"].is_object())
}

fn unread(error: CallError) -> CallError {
    match error {
        CallError::Broken(failure) => CallError::Unread(failure),
        other => other,
    }
}

struct CallDeadline {
    limit: Duration,
    current: Instant,
    /// No amount of progress moves the deadline past this.
    latest: Instant,
}

impl CallDeadline {
    fn new(start: Instant, limit: Duration) -> Self {
        Self {
            limit,
            current: start + limit,
            latest: start + limit * MAX_TIMEOUTS,
        }
    }

    fn renew(&mut self) {
        self.current = self.latest.min(Instant::now() + self.limit);
    }
}

/// Puts each question of an `input_required` result to the caller, except one for `roots`.
async fn collect_answers(
    result: &Value,
    roots: Option<Value>,
    caller: &mut impl Caller,
) -> Result<Map<String, Value>, CallError> {
    let mut answers = Map::new();
    let Some(questions) = result["inputRequests"].as_object() else {
        return Ok(answers);
    };

    for (key, question) in questions {
        let question = Question::deserialize(question).map_err(|_| unanswered_question())?;
        let answer = match &roots {
            Some(roots) if question.method == Question::LIST_ROOTS => roots.clone(),
            _ => caller.ask(question).await.ok_or_else(unanswered_question)?,
        };
        answers.insert(key.clone(), answer);
    }
    Ok(answers)
}

fn unanswered_question() -> CallError {
    CallError::Other("the server asked for input that could not be given".to_owned())
}

/// Replaces the last round's answers and server state with those that follow from `result`.
fn prepare_next_round(
    params: &mut Map<String, Value>,
    answers: Map<String, Value>,
    mut result: Value,
) {
    params.retain(|key, _| key != "inputResponses" && key != "requestState");

    if !answers.is_empty() {
        params.insert("inputResponses".to_owned(), answers.into());
    }
    if let Some(state) = result.get_mut("requestState") {
        params.insert("requestState".to_owned(), state.take());
    }
}
