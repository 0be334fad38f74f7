//! Saves a server's log whenever a connection to it ends, and starts the next run's log with it.

use tokio_util::task::TaskTracker;

use crate::base::text;
use crate::model::journal::Feed;
use crate::model::server::ServerId;
use crate::runtime::journal::Journal;
use crate::sources::saved_logs::{MAX_LINES, SavedLogs};

pub struct LogKeeper {
    store: SavedLogs,
    writes: TaskTracker,
    has_tidied: bool,
}

impl LogKeeper {
    pub fn new(store: SavedLogs) -> Self {
        Self {
            store,
            writes: TaskTracker::new(),
            has_tidied: false,
        }
    }

    /// It reads one small file, once for each server.
    pub fn restore(&self, id: &ServerId, journal: &Journal) {
        let entries = self.store.read(id);
        let Some(ended) = entries.last().map(|last| last.at) else {
            return;
        };

        journal.restore(Feed::Log, entries);
        journal.note(&format!(
            "the lines above are from an earlier run, until {}",
            text::date_and_time(ended)
        ));
    }

    pub fn save(&mut self, id: ServerId, journal: &Journal) {
        let first = journal.mark().saturating_sub(MAX_LINES as u64);
        let entries = journal.after(Feed::Log, first);

        let store = self.store.clone();
        let tidies = !std::mem::replace(&mut self.has_tidied, true);
        self.writes.spawn_blocking(move || {
            store.write(&id, &entries);
            if tidies {
                store.remove_old();
            }
        });
    }

    pub async fn finish(&self) {
        self.writes.close();
        self.writes.wait().await;
    }
}
