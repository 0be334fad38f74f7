//! Work that the screen waits for without stopping, and the news that it sends back.

use serde_json::Value;
use tokio::sync::mpsc;
use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::TaskTracker;

use super::model::form::Form;
use crate::model::call::{Event, Outcome, Question};
use crate::model::journal::JournalEntry;
use crate::model::offer::ListKind;
use crate::ops::installs::Update;
use crate::ops::marketplaces::{FetchedMarketplace, Installable};
use crate::ops::own_servers::AddedServer;
use crate::ops::{OpError, OpResult};

/// A server's resources and prompts, each with its identifier, or why they could not be listed.
pub type Offers = Result<Vec<(ListKind, String, Value)>, String>;

pub enum JobEvent {
    /// The next snapshot shows all there is to say.
    Done,
    Say(String),
    Failed(OpError),
    /// The work that a form was submitted for has failed. `depth` is the number of dialogs under it.
    FormRefused {
        form: Box<Form>,
        depth: usize,
        error: OpError,
    },
    /// How a piece of work ended; it closes the dialog that waited for it.
    Finished(OpResult<String>),
    Status(String),
    Entries(Vec<JournalEntry>),
    Offers(Offers),
    Progress(Value),
    Question(Question),
    Answered(Outcome),
    SkillRead {
        name: String,
        text: String,
    },
    Installable(Installable),
    Proposed(OpResult<Update>),
    Installed(String),
    /// What removing the plugin would cost.
    LossByRemoval {
        plugin: String,
        loss: Option<&'static str>,
    },
    MarketplaceAdded {
        form: Box<Form>,
        outcome: OpResult<FetchedMarketplace>,
    },
    ServerAdded {
        id: String,
        added: AddedServer,
    },
    SignInAddress(String),
    SignInImpossible(OpError),
}

impl JobEvent {
    pub fn of_call(event: Event) -> Option<Self> {
        match event {
            Event::Notice(crate::model::call::CallNotification::Progress(params)) => {
                Some(Self::Progress(params))
            }
            Event::Question(question) => Some(Self::Question(question)),
            Event::Done(outcome) => Some(Self::Answered(outcome)),
            _ => None,
        }
    }
}

/// Dropping it cancels the work, and discards what it has already sent.
pub type Job = DropGuard;

#[derive(Clone)]
pub struct Reporter {
    sender: mpsc::Sender<(JobEvent, CancellationToken)>,
    cancelled: CancellationToken,
    changes: TaskTracker,
}

pub struct Inbox(mpsc::Receiver<(JobEvent, CancellationToken)>);

pub fn channel() -> (Reporter, Inbox) {
    let (sender, receiver) = mpsc::channel(16);
    (
        Reporter {
            sender,
            cancelled: CancellationToken::new(),
            changes: TaskTracker::new(),
        },
        Inbox(receiver),
    )
}

impl Reporter {
    pub fn start<Work: Future<Output = JobEvent> + Send + 'static>(
        &self,
        work: impl FnOnce(Self) -> Work,
    ) -> Job {
        let reporter = Self {
            cancelled: CancellationToken::new(),
            ..self.clone()
        };
        let (cancelled, work) = (reporter.cancelled.clone(), work(reporter.clone()));
        tokio::spawn(
            cancelled
                .clone()
                .run_until_cancelled_owned(async move { reporter.send(work.await).await }),
        );
        cancelled.drop_guard()
    }

    /// Work that only reads. It runs to its end whatever the user does next, short of quitting.
    pub fn detach(&self, work: impl Future<Output = JobEvent> + Send + 'static) {
        self.start(|_| work).disarm();
    }

    /// Work that changes something. It runs to its end even if the very next key quits.
    pub fn change(&self, work: impl Future<Output = JobEvent> + Send + 'static) {
        self.detach(self.changes.track_future(work));
    }

    pub async fn finish_changes(&self) {
        self.changes.close();
        self.changes.wait().await;
    }

    pub async fn send(&self, news: JobEvent) {
        let _ = self.sender.send((news, self.cancelled.clone())).await;
    }

    /// For news that a later one replaces, and that may be lost.
    pub fn offer(&self, news: JobEvent) {
        let _ = self.sender.try_send((news, self.cancelled.clone()));
    }
}

impl Inbox {
    pub async fn next(&mut self) -> JobEvent {
        loop {
            match self.0.recv().await {
                Some((news, cancelled)) if !cancelled.is_cancelled() => return news,
                Some(_) => {}
                None => std::future::pending().await,
            }
        }
    }
}
