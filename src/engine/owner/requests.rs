//! The commands that go straight to a server's journal or session, each in a task of its own.
//!
//! They change no status, so they do not hold up the owner's loop.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tracing::Instrument;

use super::questions::OpenQuestions;
use super::sessions::SessionSource;
use super::usage::CountedCall;
use crate::base::redact::Redactor;
use crate::engine::Engine;
use crate::engine::exchange::{Command, EventSender, PendingCommand, Responder};
use crate::model::call::{CallError, CallNotification, CallRequest, Event, Outcome, Question};
use crate::model::journal::Feed;
use crate::model::server::ServerId;
use crate::model::stand_ins::MaskedQuestion;
use crate::runtime::mcp::Caller;
use crate::runtime::supervisor::Supervisor;

/// A server that refuses a call in so many sessions will refuse it in any.
const MAX_SENDINGS: u32 = 3;

pub struct JournalRead {
    pub server: ServerId,
    pub feed: Feed,
    pub after: u64,
    pub waits: bool,
}

impl JournalRead {
    pub fn spawn(self, supervisor: &mut Supervisor, events: EventSender, engine: &Engine) {
        let journal = supervisor.journal(&self.server);
        let stop = engine.stop.clone();

        spawn_until_closed(events, async move {
            // Subscribed before the first read, so that no entry falls in between.
            let mut growth = journal.growth(self.feed);
            let mut entries = journal.after(self.feed, self.after);
            if entries.is_empty() && self.waits {
                stop.run_until_cancelled(growth.changed()).await;
                entries = journal.after(self.feed, self.after);
            }
            Some(Event::Entries(entries))
        });
    }
}

pub struct ServerCall {
    pub sessions: SessionSource,
    pub questions: OpenQuestions,
    pub request: CallRequest,
    pub hides_secrets: bool,
    pub counted: Option<CountedCall>,

    /// Whether it looks for another instance, should its own turn out to be another project's.
    pub may_reroute: bool,
}

impl ServerCall {
    pub fn spawn(self, supervisor: &mut Supervisor, responder: Responder) {
        let server = &self.sessions.server;
        let target = supervisor.machine().target(server);
        let timeout = target
            .map(|target| target.tuning.call_timeout)
            .unwrap_or_default();

        let events = responder.events.clone();
        let mut relay = Relay {
            responder,
            redactor: None,
        };
        if self.hides_secrets {
            relay.redactor = Some(supervisor.journal(server).redactor.clone());
        }

        let span = tracing::info_span!("server", id = %server);
        spawn_until_closed(events, self.run(timeout, relay).instrument(span));
    }

    async fn run(mut self, timeout: Duration, mut relay: Relay) -> Option<Event> {
        let session = match self.sessions.wait().await {
            Ok(session) => session,
            Err(error) => return Some(self.finish(Err(error))),
        };
        if self.may_reroute && session.works_for_other_than(&self.request.project) {
            self.reroute(relay.responder);
            return None;
        }

        // From here on, this call holds the server.
        if self.request.params.contains_key("inputResponses") {
            self.questions.close_one(&self.sessions.server);
        }

        let mut outcome = call_until_read(&self.sessions, &self.request, timeout, &mut relay).await;
        if let Ok(result) = &mut outcome {
            self.hold_for_question(result);
            relay.redact(result);
        }
        Some(self.finish(outcome))
    }

    fn finish(self, outcome: Outcome) -> Event {
        if let Some(counted) = self.counted {
            counted.finish(&outcome);
        }
        Event::Done(outcome)
    }

    /// The server was taken for one that all can share, and has asked for roots since.
    fn reroute(mut self, responder: Responder) {
        if let Some(counted) = self.counted {
            counted.discard();
        }

        self.request.is_rerouted = true;
        let engine = &self.sessions.engine;

        let _ = engine.commands.send(PendingCommand {
            seat: engine.seat,
            command: Command::Call {
                server: self.sessions.server.clone(),
                request: self.request,
                hides_secrets: self.hides_secrets,
            },
            responder,
        });
    }

    fn hold_for_question(&mut self, result: &Value) {
        if result["resultType"] == "input_required"
            && let Some(hold) = self.sessions.hold.take()
        {
            self.questions.open(&self.sessions.server, hold);
        }
    }
}

/// Sends a call again only if the server cannot have read it, so that none runs twice.
async fn call_until_read(
    sessions: &SessionSource,
    request: &CallRequest,
    timeout: Duration,
    relay: &mut Relay,
) -> Outcome {
    let mut sendings = 0;

    loop {
        let session = sessions.wait().await?;
        sendings += 1;

        match session.call(request.clone(), timeout, relay).await {
            Err(CallError::Unread(_)) if sendings < MAX_SENDINGS => {
                tracing::info!(method = request.method, "a call waits for a new session");
            }
            // A guest of an older version knows no `Unread`.
            Err(CallError::Unread(failure)) => return Err(CallError::Broken(failure)),
            outcome => return outcome,
        }
    }
}

pub struct ResourceSubscription {
    pub sessions: SessionSource,
    pub uri: String,
}

impl ResourceSubscription {
    pub fn spawn(self, events: EventSender) {
        spawn_until_closed(events.clone(), async move {
            let Self { sessions, uri } = self;
            let on_update = || events.send(Event::Updated);

            let error = match sessions.wait().await {
                Ok(session) => session.watch_resource(&uri, on_update).await,
                Err(error) => error,
            };
            Some(Event::Done(Err(error)))
        });
    }
}

pub struct AwaitedVisit {
    pub sessions: SessionSource,
    pub id: String,
}

impl AwaitedVisit {
    pub fn spawn(self, events: EventSender) {
        spawn_until_closed(events, async move {
            let Self { sessions, id } = self;
            let ended = async { sessions.wait().await?.await_visit(&id).await };
            Some(Event::Done(ended.await.map(|()| Value::Null)))
        });
    }
}

/// Sends the event that `work` ends with, or cancels the work when the asking end is dropped.
fn spawn_until_closed(
    events: EventSender,
    work: impl Future<Output = Option<Event>> + Send + 'static,
) {
    tokio::spawn(async move {
        tokio::select! {
            biased;
            () = events.closed() => {}
            last_event = work => last_event.into_iter().for_each(|event| events.send(event)),
        }
    });
}

/// Passes a call's notifications and questions back to whoever made it.
struct Relay {
    responder: Responder,

    /// Set when the server's secrets are to be hidden.
    redactor: Option<Arc<Redactor>>,
}

impl Relay {
    fn redact(&self, value: &mut Value) {
        if let Some(redactor) = &self.redactor {
            redactor.apply_to_json(value);
        }
    }
}

impl Caller for Relay {
    fn notice(&mut self, mut notice: CallNotification) {
        let (CallNotification::Progress(params) | CallNotification::Log(params)) = &mut notice;
        self.redact(params);
        self.responder.events.send(Event::Notice(notice));
    }

    async fn ask(&mut self, mut question: Question) -> Option<Value> {
        let redactor = self.redactor.as_deref();
        let masked = redactor.map(|redactor| MaskedQuestion::mask(&mut question.params, redactor));
        self.responder.events.send(Event::Question(question));

        let mut answer = self.responder.answers.recv().await??;
        if let Some(masked) = masked {
            masked.reveal(&mut answer);
        }
        Some(answer)
    }
}
