//! Keeps a modern server awake while its question is with the agent.
//!
//! Such a question ends its call, and the answer comes as a new one, or never.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::time::sleep;
use tokio_util::task::AbortOnDropHandle;

use crate::model::server::ServerId;
use crate::runtime::supervisor::Hold;

const ANSWER_TIMEOUT: Duration = Duration::from_secs(600);

/// For each server, the tasks that have the holds, oldest first.
type Waits = HashMap<ServerId, VecDeque<AbortOnDropHandle<()>>>;

/// Those of one seat. Clones share them.
#[derive(Clone, Default)]
pub struct OpenQuestions(Arc<Mutex<Waits>>);

impl OpenQuestions {
    pub fn open(&self, server: &ServerId, hold: Hold) {
        let wait = tokio::spawn(async move {
            sleep(ANSWER_TIMEOUT).await;
            drop(hold);
        });

        let mut waits = self.waits();
        let of_server = waits.entry(server.clone()).or_default();
        of_server.retain(|earlier| !earlier.is_finished());
        of_server.push_back(AbortOnDropHandle::new(wait));
    }

    pub fn close_one(&self, server: &ServerId) {
        if let Some(of_server) = self.waits().get_mut(server) {
            of_server.pop_front();
        }
    }

    fn waits(&self) -> MutexGuard<'_, Waits> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
