//! Keeps track, slowly, of the processes that agents themselves run for their servers.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{mpsc, watch};
use tokio::time::{sleep, timeout};

use crate::engine::blocking::run_blocking;
use crate::model::agent::ProcessesByServer;
use crate::model::server::{ServerId, ServerSpec};
use crate::plan::Target;
use crate::runtime::Context;
use crate::runtime::survey::Survey;

/// Leaves the processor to the first frame.
const FIRST_DELAY: Duration = Duration::from_millis(300);

/// A reading of 500 processes takes 50 ms unoptimised, which makes this about 0.1% of a core.
const INTERVAL: Duration = Duration::from_secs(45);

type LocalTargets = BTreeMap<ServerId, Arc<Target>>;

/// A handle on the task that reads the table. Dropping it ends the task.
pub struct ProcessWatch {
    targets: watch::Sender<LocalTargets>,
    readings: mpsc::Receiver<ProcessesByServer>,
}

impl ProcessWatch {
    pub fn spawn(context: Arc<Context>, targets: &BTreeMap<ServerId, Arc<Target>>) -> Self {
        let (targets, target_receiver) = watch::channel(only_local(targets));
        let (reading_sender, readings) = mpsc::channel(1);
        tokio::spawn(run(context, target_receiver, reading_sender));

        Self { targets, readings }
    }

    /// Reads the table at once, if the servers have changed.
    pub fn follow(&self, targets: &BTreeMap<ServerId, Arc<Target>>) {
        let local = only_local(targets);
        if *self.targets.borrow() != local {
            self.targets.send_replace(local);
        }
    }

    pub fn refresh(&self) {
        self.targets.send_modify(|_| {});
    }

    /// `None` at once without a watch. Safe to cancel.
    pub async fn next_reading(watch: Option<&mut Self>) -> Option<ProcessesByServer> {
        watch?.readings.recv().await
    }
}

fn only_local(targets: &BTreeMap<ServerId, Arc<Target>>) -> LocalTargets {
    let mut local = targets.clone();
    local.retain(|_, target| matches!(target.launch.spec, ServerSpec::Local(_)));
    local
}

/// `None` once the owner has gone.
async fn run(
    context: Arc<Context>,
    mut targets: watch::Receiver<LocalTargets>,
    readings: mpsc::Sender<ProcessesByServer>,
) -> Option<()> {
    sleep(FIRST_DELAY).await;

    loop {
        let current = targets.borrow_and_update().clone();
        let Some(mut survey) = open_survey(current, context.clone()).await else {
            readings.send(ProcessesByServer::new()).await.ok()?;
            targets.changed().await.ok()?;
            continue;
        };

        loop {
            let reading;
            (reading, survey) = run_blocking(move || (survey.take(), survey)).await;
            readings.send(reading).await.ok()?;

            if let Ok(changed) = timeout(INTERVAL, targets.changed()).await {
                changed.ok()?;
                break;
            }
        }
    }
}

async fn open_survey(targets: LocalTargets, context: Arc<Context>) -> Option<Survey> {
    if targets.is_empty() {
        return None;
    }

    let opened = run_blocking(move || Survey::new(&targets, &context.host)).await;
    opened
        .inspect_err(|error| tracing::warn!("the agents' processes are not shown: {error:#}"))
        .ok()
}
