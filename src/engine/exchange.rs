//! One command and what follows from it. The same shape serves in a process and across the socket.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::mpsc;

use crate::base::redact::Redactor;
use crate::model::call::{CallError, CallNotification, CallRequest, Event, Outcome, Question};
use crate::model::journal::Feed;
use crate::model::server::ServerId;
use crate::runtime::mcp::Caller;

const CAPACITY: usize = 128;
/// Room that notices leave for a question and the outcome, which must not be dropped.
const RESERVED: usize = 2;

#[derive(Debug, Serialize, Deserialize)]
pub enum Command {
    /// Done once a snapshot shows the disk as it was when this was sent.
    Rescan,
    /// Connects the `auto` servers, now and from now on.
    Engage,
    Connect(Vec<ServerId>),
    Disconnect(Vec<ServerId>),
    Restart(Vec<ServerId>),
    /// The entries past number `after`, waiting for some if `waits`.
    Read {
        server: ServerId,
        feed: Feed,
        after: u64,
        waits: bool,
    },
    Call {
        server: ServerId,
        request: CallRequest,
        hides_secrets: bool,
    },
    /// One [`Event::Updated`] when it has begun, and one for each change.
    WatchResource {
        server: ServerId,
        uri: String,
    },
    /// Shows an agent as attached for as long as the exchange stays open.
    Announce {
        agent: String,
    },
}

/// The asking end. Dropping it cancels the command.
pub struct Exchange {
    events: mpsc::Receiver<Event>,
    pub answers: mpsc::Sender<Option<Value>>,
}

/// The answering end.
pub struct Responder {
    pub events: Sink,
    pub answers: mpsc::Receiver<Option<Value>>,
}

#[derive(Clone)]
pub struct Sink(mpsc::Sender<Event>);

pub fn pair() -> (Exchange, Responder) {
    let ((sink, events), (answers, answered)) = (mpsc::channel(CAPACITY), mpsc::channel(1));
    (
        Exchange { events, answers },
        Responder {
            events: Sink(sink),
            answers: answered,
        },
    )
}

impl Exchange {
    pub async fn next(&mut self) -> Event {
        let gone =
            "the plugdeck that ran the servers went away before this finished; it was not repeated";
        self.events
            .recv()
            .await
            .unwrap_or_else(|| Event::Done(Err(CallError::Other(gone.to_owned()))))
    }

    /// Waits for the end, and leaves any question unanswered.
    pub async fn outcome(&mut self) -> Outcome {
        loop {
            match self.next().await {
                Event::Done(outcome) => return outcome,
                Event::Question(_) => self.answer(None),
                Event::Notice(_) | Event::Updated | Event::Entries(_) => {}
            }
        }
    }

    pub fn answer(&self, answer: Option<Value>) {
        let _ = self.answers.try_send(answer);
    }
}

impl Sink {
    pub fn send(&self, event: Event) {
        if self.0.capacity() > RESERVED || !matches!(event, Event::Notice(_) | Event::Updated) {
            let _ = self.0.try_send(event);
        }
    }

    pub fn done(&self, outcome: Outcome) {
        self.send(Event::Done(outcome));
    }

    /// Resolves when the asking end has been dropped.
    pub async fn abandoned(&self) {
        self.0.closed().await;
    }
}

/// A call's way back to its asker, which hides the server's secrets when there is a redactor.
pub struct Relay {
    pub responder: Responder,
    pub redactor: Option<Arc<Redactor>>,
}

impl Relay {
    pub fn hide(&self, value: &mut Value) {
        if let Some(redactor) = &self.redactor {
            redactor.apply_to_json(value);
        }
    }
}

impl Caller for Relay {
    fn notice(&mut self, mut notice: CallNotification) {
        let (CallNotification::Progress(params) | CallNotification::Log(params)) = &mut notice;
        self.hide(params);
        self.responder.events.send(Event::Notice(notice));
    }

    async fn ask(&mut self, mut question: Question) -> Option<Value> {
        self.hide(&mut question.params);
        self.responder.events.send(Event::Question(question));
        self.responder.answers.recv().await.flatten()
    }
}
