//! Work that the screen waits for without stopping, and the news that it sends back.

use serde_json::Value;
use tokio::sync::mpsc;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::model::call::{Event, Outcome, Question};
use crate::model::install::Listing;
use crate::model::journal::JournalEntry;
use crate::model::offer::ListKind;
use crate::sources::install::Update;

/// A server's resources and prompts, each with its identifier, or why they could not be listed.
pub type Offers = Result<Vec<(ListKind, String, Value)>, String>;

pub enum JobEvent {
    /// How a piece of work ended; it closes the dialog that waited for it.
    Finished(anyhow::Result<String>),
    /// The same, for work that no dialog waits for.
    Flash(anyhow::Result<String>),
    Status(String),
    Entries(Vec<JournalEntry>),
    Offers(Offers),
    Progress(Value),
    Question(Question),
    Answered(Outcome),
    Listings(Vec<Listing>, Vec<String>),
    Proposed(anyhow::Result<Update>),
    Installed(String),
    /// What removing the named plugin would cost.
    LossByRemoval(Option<&'static str>, String),
    SignInAddress(String),
    SignInImpossible(anyhow::Error),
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
}

pub struct Inbox(mpsc::Receiver<(JobEvent, CancellationToken)>);

pub fn channel() -> (Reporter, Inbox) {
    let (sender, receiver) = mpsc::channel(16);
    (
        Reporter {
            sender,
            cancelled: CancellationToken::new(),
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
            sender: self.sender.clone(),
            cancelled: CancellationToken::new(),
        };
        let (cancelled, work) = (reporter.cancelled.clone(), work(reporter.clone()));
        tokio::spawn(
            cancelled
                .clone()
                .run_until_cancelled_owned(async move { reporter.send(work.await).await }),
        );
        cancelled.drop_guard()
    }

    /// Work that runs to its end whatever the user does next.
    pub fn detach(&self, work: impl Future<Output = JobEvent> + Send + 'static) {
        self.start(|_| work).disarm();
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
