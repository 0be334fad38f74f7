//! What passes between a link and rmcp.
//!
//! The [`Wire`] records the traffic, routes notifications to the calls that they belong to, and
//! hands rmcp only the answers that it waits for, untouched. This file holds its state; the others
//! each handle one kind of message.

mod abandoned;
mod answers;
mod incoming;
mod outgoing;
mod unaddressed;

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use rmcp::model::ServerJsonRpcMessage;
use serde_json::Value;
use tokio::sync::{Mutex as AsyncMutex, Notify, broadcast, mpsc, oneshot};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use self::abandoned::AbandonedCall;
use self::unaddressed::UnaddressedAnswers;
use crate::base::text;
use crate::model::call::{CallNotification, Question};
use crate::model::failure::{Failure, Remedy};
use crate::model::journal::{EntryKind, TrafficMessage};
use crate::model::project::Project;
use crate::runtime::journal::Journal;

pub use answers::{CANCELLED, TOO_LARGE, answered_id};

/// The request with which a modern server is asked for notifications. It stays open.
pub const LISTEN: &str = "subscriptions/listen";

const MAX_TITLE_BYTES: usize = 120;
const RESOURCE_UPDATE_QUEUE_LENGTH: usize = 16;

pub struct Wire {
    pub journal: Arc<Journal>,
    state: Mutex<WireState>,

    to_rmcp: mpsc::UnboundedSender<ServerJsonRpcMessage>,
    /// The other end of `to_rmcp`. Shared, so that a second handshake can run on the same link.
    rmcp_inbox: AsyncMutex<mpsc::UnboundedReceiver<ServerJsonRpcMessage>>,

    /// How many of the server's own requests wait for our answer.
    open_server_requests: AtomicUsize,

    pub tools_changed: Notify,
    pub other_lists_changed: Notify,
    /// A modern server has taken our subscription, but without its tools.
    pub tools_unannounced: Notify,
    /// A legacy server has said that the user's visit to an address is over.
    visit_ended: Notify,
    pub call_ended: Notify,
    /// Something went wrong that a liveness probe should look into now.
    pub probe_wanted: Notify,

    /// The URIs of resources that changed. Made when the first one is watched.
    resource_updates: OnceLock<broadcast::Sender<String>>,

    /// Why the connection ended. Set before `ended` is cancelled.
    failure: OnceLock<Failure>,
    ended: CancellationToken,
}

struct WireState {
    /// Our requests that have no answer yet, by id.
    awaited: HashMap<i64, AwaitedRequest>,
    /// Those of our requests that were made for a caller, by id.
    calls: HashMap<i64, ActiveCall>,
    abandoned: Vec<AbandonedCall>,
    unaddressed: UnaddressedAnswers,
    /// The ids of the requests that the server refused without reading them.
    unread: HashSet<i64>,
    /// The id of our request to hear of changes to the tools.
    tools_subscription: Option<i64>,
    /// The latest few, since whoever waits for one may come after it.
    ended_visits: VecDeque<String>,
    /// Whether the handshake is over.
    is_established: bool,
    negotiated_version: Option<String>,
    last_heard: Instant,
}

impl WireState {
    fn agent_of(&self, id: i64) -> Option<Arc<str>> {
        self.calls.get(&id)?.agent.clone()
    }
}

struct AwaitedRequest {
    sent_at: Instant,
    title: String,
    kind: AwaitedKind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum AwaitedKind {
    Handshake,
    /// A liveness probe. These are left out of the traffic, which they would fill.
    Probe,
    Listen,
    Other,
}

/// A request made for someone who wants its progress and can answer its questions.
pub struct ActiveCall {
    pub started: Instant,
    pub timeout: Duration,
    pub progress_token: Value,
    pub client: u64,
    pub agent: Option<Arc<str>>,
    pub project: Project,
    pub signals: mpsc::Sender<CallSignal>,
    /// Whether a question of the server's is with the caller now.
    pub is_asking: bool,
}

/// What a server sends about a call before it answers.
pub enum CallSignal {
    Notification(CallNotification),
    Question {
        question: Question,
        reply: oneshot::Sender<Option<Value>>,
    },
}

/// The request of ours on whose HTTP response a server's message arrived.
#[derive(Clone, Copy)]
pub struct ParentRequest {
    pub id: i64,
}

impl Wire {
    pub fn new(journal: Arc<Journal>) -> Arc<Self> {
        let (to_rmcp, rmcp_inbox) = mpsc::unbounded_channel();
        let state = WireState {
            awaited: HashMap::new(),
            calls: HashMap::new(),
            abandoned: Vec::new(),
            unaddressed: UnaddressedAnswers::default(),
            unread: HashSet::new(),
            tools_subscription: None,
            ended_visits: VecDeque::new(),
            is_established: false,
            negotiated_version: None,
            last_heard: Instant::now(),
        };

        Arc::new(Self {
            journal,
            state: Mutex::new(state),
            to_rmcp,
            rmcp_inbox: AsyncMutex::new(rmcp_inbox),
            open_server_requests: AtomicUsize::new(0),
            tools_changed: Notify::new(),
            other_lists_changed: Notify::new(),
            tools_unannounced: Notify::new(),
            visit_ended: Notify::new(),
            call_ended: Notify::new(),
            probe_wanted: Notify::new(),
            resource_updates: OnceLock::new(),
            failure: OnceLock::new(),
            ended: CancellationToken::new(),
        })
    }

    /// Ends the connection for this reason, unless it has already ended for another.
    pub fn break_with(&self, failure: Failure) {
        let _ = self.failure.set(failure);
        self.ended.cancel();
    }

    /// Resolves when the connection has ended, with the reason.
    pub async fn broken(&self) -> Failure {
        self.ended.cancelled().await;
        self.failure.wait().clone()
    }

    pub fn is_broken(&self) -> bool {
        self.ended.is_cancelled()
    }

    /// A 401 ends the connection, and any other failure to send gets a liveness probe.
    pub fn report_send_failure(&self, failure: &Failure) {
        let wants_more_scope = failure
            .challenge
            .as_ref()
            .is_some_and(|challenge| challenge.contains("insufficient_scope"));

        if failure.remedy == Remedy::Credentials && !wants_more_scope {
            self.break_with(failure.clone());
        } else {
            self.probe_wanted.notify_one();
        }
    }

    /// From here on, a late answer to an earlier handshake is dropped.
    pub fn begin_handshake(&self) {
        let mut state = self.state();
        state.awaited.clear();
        state.is_established = false;
    }

    /// From here on, a late answer to any request of the handshake is dropped.
    pub fn finish_handshake(&self) {
        let mut state = self.state();
        state.awaited.clear();
        state.is_established = true;
    }

    pub fn is_established(&self) -> bool {
        self.state().is_established
    }

    /// What `initialize` settled on. A modern server never has one.
    pub fn negotiated_version(&self) -> Option<String> {
        self.state().negotiated_version.clone()
    }

    pub fn last_heard(&self) -> Instant {
        self.state().last_heard
    }

    pub fn is_awaited(&self, id: i64) -> bool {
        self.state().awaited.contains_key(&id)
    }

    pub fn mark_unread(&self, id: i64) {
        self.state().unread.insert(id);
    }

    pub fn is_unread(&self, id: i64) -> bool {
        self.state().unread.contains(&id)
    }

    /// Stops waiting for a request's answer, and ends its call if it has one.
    pub fn forget(&self, id: i64) {
        let mut state = self.state();
        state.awaited.remove(&id);
        if state.calls.remove(&id).is_some() {
            self.call_ended.notify_waiters();
        }
    }

    /// Like [`Self::forget`], for a request that is given up before its answer.
    pub fn abandon(&self, id: i64) {
        let mut state = self.state();
        if let Some(call) = state.calls.get(&id) {
            let call = AbandonedCall {
                id,
                started: call.started,
                timeout: call.timeout,
            };
            state.abandoned.push(call);

            // A server that has dropped the call shows that by answering.
            self.probe_wanted.notify_one();
        }
        drop(state);

        self.forget(id);
    }

    pub fn with_calls<T>(&self, access: impl FnOnce(&mut HashMap<i64, ActiveCall>) -> T) -> T {
        access(&mut self.state().calls)
    }

    /// Whether a call that was running at `time` is still running.
    pub fn has_call_started_by(&self, time: Instant) -> bool {
        self.state().calls.values().any(|call| call.started <= time)
    }

    /// Whether the server has as many questions open as it has calls.
    pub fn every_call_is_asking(&self) -> bool {
        self.open_server_requests() >= self.state().calls.len()
    }

    /// The URIs of the resources that change from now on.
    pub fn resource_updates(&self) -> broadcast::Receiver<String> {
        self.resource_updates
            .get_or_init(|| broadcast::Sender::new(RESOURCE_UPDATE_QUEUE_LENGTH))
            .subscribe()
    }

    pub async fn visit_ended(&self, id: &str) {
        loop {
            // Made before looking, so that an end in between is not missed.
            let next_end = self.visit_ended.notified();
            if self.state().ended_visits.iter().any(|ended| ended == id) {
                return;
            }
            next_end.await;
        }
    }

    pub async fn next_for_rmcp(&self) -> Option<ServerJsonRpcMessage> {
        self.rmcp_inbox.lock().await.recv().await
    }

    fn pass_to_rmcp(&self, message: ServerJsonRpcMessage) {
        let _ = self.to_rmcp.send(message);
    }

    fn state(&self) -> MutexGuard<'_, WireState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn open_server_requests(&self) -> usize {
        self.open_server_requests.load(Ordering::Relaxed)
    }

    fn close_server_request(&self) {
        let counter = &self.open_server_requests;
        let one_fewer = |open: usize| open.checked_sub(1);
        let _ = counter.fetch_update(Ordering::Relaxed, Ordering::Relaxed, one_fewer);
    }

    /// A message's heading in the traffic: its method, and the tool, prompt or resource it names.
    fn title(&self, message: &Value) -> String {
        let method = message["method"].as_str().unwrap_or("(answer)");
        let params = &message["params"];
        let subject = params["name"].as_str().or(params["uri"].as_str());

        let title = format!("{method} {}", subject.unwrap_or_default());
        let redactor = &self.journal.redactor;
        redactor.apply_clipped(text::line(&title).trim_end(), MAX_TITLE_BYTES)
    }

    fn record(&self, entry: TrafficMessage, text: &str) {
        self.journal.add(EntryKind::Message(Box::new(entry)), text);
    }
}
