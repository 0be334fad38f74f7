//! Runs the screen's work in the background, and carries its events back.

use std::collections::BTreeMap;
use std::future;
use std::path::PathBuf;

use serde_json::Value;
use tokio::sync::mpsc;
use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::TaskTracker;

use super::model::form::Form;
use super::model::offers::OffersResult;
use crate::model::agent::AdoptionPreview;
use crate::model::agent::AgentName;
use crate::model::agent::Mebibytes;
use crate::model::call::{Outcome, Question};
use crate::model::install::{FetchedMarketplace, Installable, RegistryFinds};
use crate::model::journal::JournalEntry;
use crate::model::server::ServerId;
use crate::model::usage::UsageReport;
use crate::ops::agents::links::{LinkOutcome, LinkProposal};
use crate::ops::installs::Update;
use crate::ops::own_servers::AddedServer;
use crate::ops::review::ToolReview;
use crate::ops::sync::{Export, SyncOutcome, SyncProposal};
use crate::ops::{OpError, OpResult};

const MAX_QUEUED_EVENTS: usize = 16;

pub enum JobEvent {
    /// The next snapshot shows all there is to say.
    Done,
    Say(String),
    Failed(OpError),

    /// The operation that a form was submitted for has failed.
    FormRefused {
        form: Box<Form>,
        /// How many dialogs lay under the form.
        depth: usize,
        error: OpError,
    },

    /// How a job ended. It closes the dialog that waited for it.
    Finished(OpResult<String>),

    /// What a job is doing now, for its progress dialog.
    Status(String),

    // For the details pane.
    Entries(Vec<JournalEntry>),
    Offers(OffersResult),
    Memory(BTreeMap<u32, Mebibytes>),
    SkillText(OpResult<String>),

    /// For the reader.
    TextRead {
        title: String,
        text: String,
    },

    // From a request to a server.
    Progress(Value),
    Question(Question),
    Answered(Outcome),

    // From adding and removing things.
    Installable(Installable),
    Proposed(OpResult<Update>),
    Installed {
        name: String,

        /// In place of the usual one.
        message: Option<String>,
    },
    LossByRemoval {
        plugin: String,
        /// What removing the plugin would cost.
        loss: Option<&'static str>,
    },
    MarketplaceAdded {
        form: Box<Form>,
        outcome: OpResult<FetchedMarketplace>,
    },
    RegistrySearched(OpResult<RegistryFinds>),
    SettingsRead {
        plugin: String,
        values: BTreeMap<String, String>,
    },
    PluginWritten(PathBuf),
    ServersAdded(Vec<AddedServer>),
    ServerEdited(ServerId),
    AddedToAgent {
        agent: AgentName,
        id: String,
    },

    // From sharing and reviewing.
    SyncProposed(OpResult<Box<SyncProposal>>),
    Synced(OpResult<SyncOutcome>),
    Exported(Export),
    Usage(UsageReport),
    Reviewed(Vec<ToolReview>),

    // From linking an agent.
    LinkProposed(Box<LinkProposal>),
    Linked {
        agent: AgentName,
        outcome: LinkOutcome,
    },
    AdoptionPreviewed {
        agent: AgentName,
        /// The one server that was selected, if not the whole agent.
        server: Option<String>,
        preview: AdoptionPreview,
    },

    // From a sign-in.
    SignInAddress(String),
    SignInImpossible(OpError),
}

/// Dropping it cancels the work, and discards what it has already sent.
pub type Job = DropGuard;

struct QueuedJobEvent {
    event: JobEvent,

    /// The token of the job that sent it.
    cancellation: CancellationToken,
}

/// Starts jobs. Each job gets a copy of its own, to send events with.
#[derive(Clone)]
pub struct Reporter {
    sender: mpsc::Sender<QueuedJobEvent>,
    cancellation: CancellationToken,

    /// The jobs that a quit waits for.
    changes: TaskTracker,
}

/// Receives the events of every job.
pub struct Inbox {
    receiver: mpsc::Receiver<QueuedJobEvent>,
}

pub fn channel() -> (Reporter, Inbox) {
    let (sender, receiver) = mpsc::channel(MAX_QUEUED_EVENTS);
    let reporter = Reporter {
        sender,
        cancellation: CancellationToken::new(),
        changes: TaskTracker::new(),
    };
    (reporter, Inbox { receiver })
}

impl Reporter {
    /// Starts work that runs until its [`Job`] is dropped. What it returns is its last event.
    pub fn start<Work: Future<Output = JobEvent> + Send + 'static>(
        &self,
        make_work: impl FnOnce(Self) -> Work,
    ) -> Job {
        let cancellation = CancellationToken::new();
        let reporter = Self {
            sender: self.sender.clone(),
            cancellation: cancellation.clone(),
            changes: self.changes.clone(),
        };

        let work = make_work(reporter.clone());
        let task = async move {
            let last_event = work.await;
            reporter.send(last_event).await;
        };
        tokio::spawn(cancellation.clone().run_until_cancelled_owned(task));

        cancellation.drop_guard()
    }

    /// Starts work that only reads. It runs to its end, unless the user quits.
    pub fn detach(&self, work: impl Future<Output = JobEvent> + Send + 'static) {
        self.start(|_| work).disarm();
    }

    /// Starts work that changes something. It runs to its end even if the very next key quits.
    pub fn change(&self, work: impl Future<Output = JobEvent> + Send + 'static) {
        self.detach(self.changes.track_future(work));
    }

    pub async fn finish_changes(&self) {
        self.changes.close();
        self.changes.wait().await;
    }

    pub async fn send(&self, event: JobEvent) {
        let _ = self.sender.send(self.queued(event)).await;
    }

    /// Drops the event if the queue is full. It is for events that a later one replaces.
    pub fn try_send(&self, event: JobEvent) {
        let _ = self.sender.try_send(self.queued(event));
    }

    fn queued(&self, event: JobEvent) -> QueuedJobEvent {
        QueuedJobEvent {
            event,
            cancellation: self.cancellation.clone(),
        }
    }
}

impl Inbox {
    /// The next event of a job that has not been cancelled.
    pub async fn next(&mut self) -> JobEvent {
        while let Some(queued) = self.receiver.recv().await {
            if !queued.cancellation.is_cancelled() {
                return queued.event;
            }
        }
        future::pending().await
    }
}
