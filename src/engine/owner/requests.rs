//! The commands that go straight to a server's journal or session, each in a task of its own.
//!
//! They change no status, so they do not hold up the owner's loop.

use std::sync::Arc;

use serde_json::Value;
use tracing::Instrument;

use crate::base::redact::Redactor;
use crate::engine::Engine;
use crate::engine::exchange::{EventSender, Responder};
use crate::model::call::{CallError, CallNotification, CallRequest, Event, Question};
use crate::model::journal::Feed;
use crate::model::server::ServerId;
use crate::runtime::mcp::Caller;
use crate::runtime::supervisor::Supervisor;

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
            Event::Entries(entries)
        });
    }
}

pub struct ServerCall {
    pub server: ServerId,
    pub request: CallRequest,
    pub hides_secrets: bool,
}

impl ServerCall {
    pub fn spawn(self, supervisor: &mut Supervisor, responder: Responder, engine: &Engine) {
        let events = responder.events.clone();
        let Some(session) = supervisor.session(&self.server) else {
            events.done(Err(not_connected(&self.server, engine)));
            return;
        };

        let target = supervisor.machine().target(&self.server);
        let timeout = target
            .map(|target| target.tuning.call_timeout)
            .unwrap_or_default();

        let mut relay = Relay {
            responder,
            redactor: None,
        };
        if self.hides_secrets {
            relay.redactor = Some(supervisor.journal(&self.server).redactor.clone());
        }

        let span = tracing::info_span!("server", id = %self.server);
        let call = async move {
            let mut outcome = session.call(self.request, timeout, &mut relay).await;
            if let Ok(result) = &mut outcome {
                relay.redact(result);
            }
            Event::Done(outcome)
        };
        spawn_until_closed(events, call.instrument(span));
    }
}

pub struct ResourceSubscription {
    pub server: ServerId,
    pub uri: String,
}

impl ResourceSubscription {
    pub fn spawn(self, supervisor: &Supervisor, events: EventSender, engine: &Engine) {
        let Some(session) = supervisor.session(&self.server) else {
            events.done(Err(not_connected(&self.server, engine)));
            return;
        };

        spawn_until_closed(events.clone(), async move {
            let on_update = || events.send(Event::Updated);
            let error = session.watch_resource(&self.uri, on_update).await;
            Event::Done(Err(error))
        });
    }
}

/// Sends the event that `work` ends with, or cancels the work when the asking end is dropped.
fn spawn_until_closed(events: EventSender, work: impl Future<Output = Event> + Send + 'static) {
    tokio::spawn(async move {
        tokio::select! {
            biased;
            () = events.closed() => {}
            last_event = work => events.send(last_event),
        }
    });
}

fn not_connected(id: &ServerId, engine: &Engine) -> CallError {
    let snapshot = engine.snapshot();
    let reason = match snapshot.outline.server(id.as_str()) {
        Some(row) => snapshot.why_unavailable(row),
        None => format!("the server `{id}` is gone"),
    };
    CallError::Other(reason)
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
        self.redact(&mut question.params);
        self.responder.events.send(Event::Question(question));
        self.responder.answers.recv().await?
    }
}
