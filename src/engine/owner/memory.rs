//! What is remembered of each server, for as long as its definition and credentials stay the same.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::mem;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use crate::base::host::Host;
use crate::engine::blocking::run_blocking;
use crate::model::project::Project;
use crate::model::recollection::Recollection;
use crate::model::server::ServerId;
use crate::model::status::ServerInfo;
use crate::plan::Target;
use crate::runtime::supervisor::{Instance, Listings, ServerState};
use crate::sources::recollections::{MemoryEntry, RecollectionStore};

/// Servers that start together are saved together, once they have had the processor.
const SAVE_DELAY: Duration = Duration::from_millis(500);

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct MemoryKey {
    server: ServerId,

    /// `None` for a server that all share.
    project: Option<Project>,
}

impl MemoryKey {
    /// A lent server is one folder's, and is kept with that so that no other has to read it.
    pub fn of(server: &ServerState, project: &Project) -> Self {
        let target = server.target.as_ref();
        let is_lent = target.is_some_and(|target| target.launch.owner.origin.is_lent());

        Self {
            server: server.id.clone(),
            project: (is_lent || server.is_per_project()).then(|| project.clone()),
        }
    }

    fn folder(&self) -> Option<&Path> {
        self.project.as_ref()?.folder()
    }

    fn can_be_stored(&self) -> bool {
        self.project.is_none() || self.folder().is_some()
    }
}

#[derive(Default)]
pub struct Memory {
    /// `None` where nothing is remembered.
    store: Option<RecollectionStore>,

    /// The projects whose files have been read.
    loaded: HashSet<Option<Project>>,

    entries: HashMap<MemoryKey, MemoryEntry>,
    unsaved: HashSet<MemoryKey>,
    pub save_due: Option<Instant>,
}

impl Memory {
    pub fn new(store: RecollectionStore) -> Self {
        Self {
            store: Some(store),
            ..Self::default()
        }
    }

    /// Reads what is stored for this project and for all, unless that is done.
    pub async fn load(&mut self, project: &Project) {
        let own = project.folder().map(|_| Some(project.clone()));

        for project in [None].into_iter().chain(own) {
            let Some(store) = self.store.clone() else {
                return;
            };
            if !self.loaded.insert(project.clone()) {
                continue;
            }

            let read = project.clone();
            let entries = run_blocking(move || store.read(read.as_ref().and_then(Project::folder)));
            for entry in entries.await {
                let key = MemoryKey {
                    server: entry.server.clone(),
                    project: project.clone(),
                };
                self.entries.entry(key).or_insert(entry);
            }
        }
    }

    pub fn get(&self, key: &MemoryKey) -> Option<&Recollection> {
        self.entries.get(key)?.recollection.as_ref()
    }

    /// The servers that have been seen to ask for roots.
    pub fn root_askers(&self) -> impl Iterator<Item = &ServerId> {
        let entries = self.entries.values();
        let markers = entries.filter(|entry| entry.recollection.is_none());
        markers.map(|entry| &entry.server)
    }

    /// For each server whose protocol era is known, whether it is modern.
    pub fn eras(&self) -> impl Iterator<Item = (&ServerId, bool)> {
        let entries = self.entries.values();
        entries.filter_map(|entry| Some((&entry.server, entry.recollection.as_ref()?.is_modern?)))
    }

    /// Forgets what belongs to another definition, or other stored credentials.
    pub fn drop_outdated(&mut self, targets: &BTreeMap<ServerId, Arc<Target>>) {
        let is_outdated = |entry: &MemoryEntry| {
            let target = targets.get(&entry.server);
            target.is_some_and(|target| target.fingerprint() != entry.definition)
        };

        let outdated = self.entries.iter().filter(|(_, entry)| is_outdated(entry));
        for key in Vec::from_iter(outdated.map(|(key, _)| key.clone())) {
            self.set(key, None);
        }
    }

    /// Forgets what the server offered with other values for its `passEnv`.
    pub fn drop_if_passed_differently(&mut self, key: MemoryKey, target: &Target, host: &Host) {
        let entry = self.entries.get(&key);
        if entry.is_some_and(|entry| entry.passed != target.passed_fingerprint(host)) {
            self.set(key, None);
        }
    }

    /// Returns whether that is news.
    pub fn record_root_asker(&mut self, server: &ServerId, target: &Target) -> bool {
        let key = MemoryKey {
            server: server.clone(),
            project: None,
        };
        let marker = MemoryEntry {
            server: server.clone(),
            definition: target.fingerprint(),
            passed: String::new(),
            recollection: None,
        };
        self.set(key, Some(marker))
    }

    pub fn record(&mut self, server: &ServerState, instance: &Instance, listings: &Listings) {
        let (Some(target), Some(server_info)) = (&server.target, instance.status.server_info())
        else {
            return;
        };
        let key = MemoryKey::of(server, &instance.starter.project);
        let earlier = self.get(&key);

        // Another version may speak another era too, and was not asked for that.
        let is_upgraded = earlier.is_some_and(|earlier| {
            earlier.server_info.implementation != server_info.implementation
        });
        let earlier_offers = earlier.map(|earlier| earlier.offers.clone());
        let is_era_open = is_upgraded
            || (listings.offers.is_some() && earlier.is_some_and(|it| it.is_modern.is_none()));

        let recollection = Recollection {
            server_info: Arc::new(ServerInfo {
                pid: None,
                ..server_info.clone()
            }),
            tools: listings.tools.clone(),
            offers: listings
                .offers
                .clone()
                .or(earlier_offers)
                .unwrap_or_default(),
            is_modern: (!is_era_open).then_some(listings.is_modern),
        };
        let entry = MemoryEntry {
            server: server.id.clone(),
            definition: target.fingerprint(),
            passed: target.passed_fingerprint(&instance.starter.host),
            recollection: Some(recollection),
        };
        self.set(key, Some(entry));
    }

    /// Returns whether that changed anything.
    fn set(&mut self, key: MemoryKey, entry: Option<MemoryEntry>) -> bool {
        if self.store.is_none() || self.entries.get(&key) == entry.as_ref() {
            return false;
        }

        if key.can_be_stored() {
            self.unsaved.insert(key.clone());
            self.save_due.get_or_insert(Instant::now() + SAVE_DELAY);
        }
        match entry {
            Some(entry) => self.entries.insert(key, entry),
            None => self.entries.remove(&key),
        };
        true
    }

    /// What has a secret in it is not written, and so lasts only as long as this supervisor.
    pub async fn save(&mut self) {
        self.save_due = None;
        let Some(store) = self.store.clone().filter(|_| !self.unsaved.is_empty()) else {
            return;
        };

        let mut changes = Vec::new();
        for key in mem::take(&mut self.unsaved) {
            let holds_secret = self.get(&key).is_some_and(Recollection::holds_secret);
            let entry = self.entries.get(&key).filter(|_| !holds_secret).cloned();
            changes.push((key, entry));
        }

        run_blocking(move || {
            for (key, entry) in changes {
                let Some(entry) = entry else {
                    store.forget(key.folder(), &key.server);
                    continue;
                };
                if let Err(error) = store.write(key.folder(), &entry) {
                    tracing::warn!(%error, "a server's tools will not be remembered");
                }
            }
        })
        .await;
    }
}
