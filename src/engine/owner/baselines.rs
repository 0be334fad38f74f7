//! What is accepted of each server's tools, as catalogs are compared with it.

use std::collections::BTreeMap;
use std::mem;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use crate::engine::blocking::run_blocking;
use crate::model::review::Baseline;
use crate::model::server::ServerId;
use crate::model::tool::ToolList;
use crate::sources::accepted::{AcceptedStore, FileStamp};

/// Servers that start together are saved together.
const SAVE_DELAY: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct Baselines {
    /// `None` where nothing is reviewed.
    store: Option<AcceptedStore>,

    stamp: Option<FileStamp>,
    by_server: BTreeMap<ServerId, Arc<Baseline>>,

    /// Stands in for every server's while the store cannot be read: no tool is known as accepted.
    in_doubt: Option<Arc<Baseline>>,

    unsaved: BTreeMap<ServerId, Arc<ToolList>>,
    pub save_due: Option<Instant>,
}

impl Baselines {
    pub fn new(store: AcceptedStore) -> Self {
        Self {
            store: Some(store),
            ..Self::default()
        }
    }

    pub fn of(&self, server: &ServerId) -> Option<&Arc<Baseline>> {
        self.in_doubt.as_ref().or(self.by_server.get(server))
    }

    /// A server's first list is accepted as it is. An empty one is often only not ready.
    pub fn note_list(&mut self, server: &ServerId, list: &Arc<ToolList>) {
        if self.store.is_none() || self.of(server).is_some() || list.tools.is_empty() {
            return;
        }

        let baseline = Arc::new(Baseline::of(list));
        self.by_server.insert(server.clone(), baseline);
        self.unsaved.insert(server.clone(), list.clone());
        self.save_due.get_or_insert(Instant::now() + SAVE_DELAY);
    }

    /// Writes the first lists, and takes in what others have accepted.
    pub async fn exchange(&mut self) {
        self.save_due = None;
        let Some(store) = self.store.clone() else {
            return;
        };

        let (unsaved, known_stamp) = (mem::take(&mut self.unsaved), self.stamp);
        let news = run_blocking(move || {
            if !unsaved.is_empty()
                && let Err(error) = store.accept_first(&unsaved)
            {
                tracing::warn!(%error, "a change of these tools will not be noticed later");
            }

            let stamp = store.stamp();
            (stamp != known_stamp).then(|| (stamp, read_baselines(&store)))
        });
        let Some((stamp, baselines)) = news.await else {
            return;
        };

        self.stamp = stamp;
        self.in_doubt = baselines.is_none().then(Arc::default);

        // A catalog is built anew for a baseline that is another one.
        let mut earlier = mem::take(&mut self.by_server);
        for (id, baseline) in baselines.unwrap_or_default() {
            let same = earlier.remove(&id).filter(|it| **it == baseline);
            self.by_server
                .insert(id, same.unwrap_or(Arc::new(baseline)));
        }
    }
}

fn read_baselines(store: &AcceptedStore) -> Option<BTreeMap<ServerId, Baseline>> {
    let accepted = store.read().inspect_err(|error| {
        tracing::warn!(%error, "no tool counts as accepted");
    });

    let servers = accepted.ok()?.servers.into_iter();
    Some(servers.map(|(id, it)| (id, it.baseline())).collect())
}
