//! One command and the events that follow from it, in a process or across the socket.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::mpsc;

use crate::model::call::{CallError, CallRequest, Event, Outcome};
use crate::model::journal::Feed;
use crate::model::server::ServerId;
use crate::model::visitor::Visitor;

const EVENT_CAPACITY: usize = 128;

/// Room that notices leave for a question and the outcome, which must not be dropped.
const RESERVED_CAPACITY: usize = 2;

const OWNER_GONE: &str =
    "the plugdeck that ran the servers went away before this finished; it was not repeated";

#[derive(Debug, Serialize, Deserialize)]
pub enum Command {
    /// Done once a snapshot shows the disk as it was when this was sent.
    Rescan,

    /// Replaces what the sender has said of itself.
    Describe(Box<Visitor>),

    /// The sender goes. Done with whether the supervisor ends with that.
    Leave,

    /// Starts them, for as long as they are in use.
    Wake(Vec<ServerId>),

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

    /// Done with `value` as a [`Masked`](crate::model::stand_ins::Masked).
    Mask {
        server: ServerId,
        value: Value,
    },

    /// One [`Event::Updated`] when it has begun, and one for each change.
    WatchResource {
        server: ServerId,
        uri: String,
    },

    /// Done when the server says that the user's visit to an address is over.
    AwaitVisit {
        server: ServerId,
        id: String,
    },

    /// Shows an agent as attached for as long as the exchange stays open.
    Announce {
        agent: String,
    },
}

/// Tells apart the processes that use one supervisor.
pub type SeatId = u64;

/// The seat of the process that runs it.
pub const OWN_SEAT: SeatId = 0;

/// A command on its way to the engine's task.
pub struct PendingCommand {
    pub seat: SeatId,
    pub command: Command,
    pub responder: Responder,
}

/// The asking end. Dropping it cancels the command.
pub struct Exchange {
    events: mpsc::Receiver<Event>,

    /// Takes the answer to an [`Event::Question`], or `None` to leave it unanswered.
    pub answers: mpsc::Sender<Option<Value>>,
}

/// The answering end.
pub struct Responder {
    pub events: EventSender,
    pub answers: mpsc::Receiver<Option<Value>>,
}

/// Sends events to an [`Exchange`] without ever waiting for it.
#[derive(Clone)]
pub struct EventSender(mpsc::Sender<Event>);

/// The two ends of a new exchange.
pub fn channel() -> (Exchange, Responder) {
    let (event_sender, event_receiver) = mpsc::channel(EVENT_CAPACITY);
    let (answer_sender, answer_receiver) = mpsc::channel(1);

    let exchange = Exchange {
        events: event_receiver,
        answers: answer_sender,
    };
    let responder = Responder {
        events: EventSender(event_sender),
        answers: answer_receiver,
    };
    (exchange, responder)
}

impl Exchange {
    pub async fn next(&mut self) -> Event {
        match self.events.recv().await {
            Some(event) => event,
            None => Event::Done(Err(CallError::Other(OWNER_GONE.to_owned()))),
        }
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

impl EventSender {
    pub fn send(&self, event: Event) {
        let may_be_dropped = matches!(event, Event::Notice(_) | Event::Updated);
        if may_be_dropped && self.0.capacity() <= RESERVED_CAPACITY {
            return;
        }

        let _ = self.0.try_send(event);
    }

    pub fn done(&self, outcome: Outcome) {
        self.send(Event::Done(outcome));
    }

    /// Resolves when the asking end has been dropped.
    pub async fn closed(&self) {
        self.0.closed().await;
    }
}
