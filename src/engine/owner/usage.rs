//! Counts the calls of tools, and writes the counts down without making a call wait.

use std::mem;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::sleep;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::engine::blocking::run_blocking;
use crate::model::call::{CallRequest, Outcome};
use crate::model::server::ServerId;
use crate::sources::usage::{UsageStore, UsageTally};

/// A call after a pause is written at once, and those that follow it together. This is the most
/// that a `kill -9` can lose.
const WRITE_INTERVAL: Duration = Duration::from_millis(100);

/// Who has made a call that names no agent, as one from the screen.
const OWN_CALLER: &str = "plugdeck";

/// Dropping it ends the task that writes.
pub struct UsageRecorder {
    ledger: Arc<Ledger>,
    _writer: DropGuard,
}

struct Ledger {
    store: UsageStore,
    unwritten: Mutex<Vec<UsageTally>>,
    has_news: Notify,

    /// So that a flush also waits for the write that is under way.
    writing: tokio::sync::Mutex<()>,
}

/// A call that is under way. It is counted when this is dropped, so a cancelled one counts too.
pub struct CountedCall {
    /// `None` once it is known not to count.
    ledger: Option<Arc<Ledger>>,

    server: ServerId,
    tool: String,
    agent: Option<Arc<str>>,
    has_failed: bool,
}

impl UsageRecorder {
    pub fn spawn(store: UsageStore) -> Self {
        let ledger = Arc::new(Ledger {
            store,
            unwritten: Mutex::default(),
            has_news: Notify::new(),
            writing: tokio::sync::Mutex::default(),
        });

        let stop = CancellationToken::new();
        let writer = keep_writing(ledger.clone());
        tokio::spawn(stop.clone().run_until_cancelled_owned(writer));

        Self {
            ledger,
            _writer: stop.drop_guard(),
        }
    }

    /// `None` for a request that calls no tool.
    pub fn begin(&self, server: &ServerId, request: &CallRequest) -> Option<CountedCall> {
        if request.method != "tools/call" {
            return None;
        }

        Some(CountedCall {
            tool: request.params.get("name")?.as_str()?.to_owned(),
            ledger: Some(self.ledger.clone()),
            server: server.clone(),
            agent: request.agent.clone(),
            has_failed: false,
        })
    }

    /// Returns once every call that has ended is on disk.
    pub async fn flush(&self) {
        self.ledger.flush().await;
    }
}

async fn keep_writing(ledger: Arc<Ledger>) {
    loop {
        ledger.has_news.notified().await;
        ledger.flush().await;
        sleep(WRITE_INTERVAL).await;
    }
}

impl Ledger {
    async fn flush(&self) {
        let _turn = self.writing.lock().await;
        let tallies = mem::take(&mut *self.unwritten());
        if tallies.is_empty() {
            return;
        }

        let store = self.store.clone();
        if let Err(error) = run_blocking(move || store.add(tallies)).await {
            tracing::warn!(%error, "some calls were not counted");
        }
    }

    fn unwritten(&self) -> std::sync::MutexGuard<'_, Vec<UsageTally>> {
        self.unwritten
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}

impl CountedCall {
    pub fn finish(mut self, outcome: &Outcome) {
        match outcome {
            // It is made again with the answers, and counted then.
            Ok(result) if result["resultType"] == "input_required" => self.discard(),
            Ok(result) => self.has_failed = result["isError"] == true,
            Err(_) => self.has_failed = true,
        }
    }

    pub fn discard(mut self) {
        self.ledger = None;
    }
}

impl Drop for CountedCall {
    fn drop(&mut self) {
        let Some(ledger) = &self.ledger else {
            return;
        };

        let agent = self.agent.as_deref().unwrap_or(OWN_CALLER);
        let tally = UsageTally::of_call(self.server.clone(), &self.tool, agent, self.has_failed);
        ledger.unwritten().push(tally);
        ledger.has_news.notify_one();
    }
}
