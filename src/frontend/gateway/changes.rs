//! Notices when the gateway's lists change, and tells the clients that want to know.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;
use tokio::sync::watch;
use tokio::time::{Instant, sleep};

use super::Gateway;
use super::late_lists::LateState;
use super::mode::WARM_UP;
use super::protocol::{Outbox, notification};
use crate::model::catalog::CatalogTool;
use crate::model::server::ServerId;
use crate::model::snapshot::Snapshot;
use crate::model::status::Status;

/// Changes that come within this time are announced once.
const DEBOUNCE: Duration = Duration::from_millis(25);

/// A counter for each group of lists, which goes up when the group changes.
#[derive(Clone, Copy)]
pub struct Revisions {
    tools: u64,
    prompts_and_resources: u64,
    pub warm_up_deadline: Instant,
}

impl Revisions {
    pub fn new(warm_up_deadline: Instant) -> Self {
        Self {
            tools: 0,
            prompts_and_resources: 0,
            warm_up_deadline,
        }
    }

    fn restart_warm_up(&mut self) {
        self.warm_up_deadline = self.warm_up_deadline.max(Instant::now() + WARM_UP);
    }
}

/// Keeps `revisions` up to date for as long as the engine publishes snapshots.
pub async fn track_revisions(gateway: Arc<Gateway>, revisions: watch::Sender<Revisions>) {
    let mut snapshots = gateway.engine.snapshots.clone();
    let mut previous = gateway.engine.snapshot();

    while snapshots.changed().await.is_ok() {
        let supervisor_pid = snapshots.borrow().live.supervisor_pid;
        if supervisor_pid != previous.live.supervisor_pid {
            revisions.send_modify(Revisions::restart_warm_up);
        }

        sleep(DEBOUNCE).await;
        let current = snapshots.borrow_and_update().clone();

        let tools_changed = tools_differ(&gateway, &previous, &current);
        let others_changed = !list_fingerprints(&current).eq(list_fingerprints(&previous));
        revisions.send_modify(|revisions| {
            revisions.tools += u64::from(tools_changed);
            revisions.prompts_and_resources += u64::from(others_changed);
        });

        previous = current;
    }
}

/// Counts a slow server's list as a change when it comes.
pub async fn track_late_lists(
    mut late: watch::Receiver<LateState>,
    revisions: watch::Sender<Revisions>,
) {
    let mut seen = 0;

    while late.changed().await.is_ok() {
        let revision = late.borrow_and_update().revision;
        if revision != seen {
            revisions.send_modify(|revisions| revisions.prompts_and_resources += 1);
            seen = revision;
        }
    }
}

fn tools_differ(gateway: &Gateway, previous: &Snapshot, current: &Snapshot) -> bool {
    if Arc::ptr_eq(&current.catalog, &previous.catalog) {
        return false;
    }

    let is_offered = |tool: &&CatalogTool| gateway.offers(tool);
    let previous_tools = previous.catalog.items.iter().filter(is_offered);
    let current_tools = current.catalog.items.iter().filter(is_offered);
    !current_tools.eq(previous_tools)
}

/// Stands in for a server's prompts and resources, which the snapshot does not hold.
#[derive(PartialEq)]
struct ListFingerprint<'a> {
    server: &'a ServerId,

    /// Of a server that starts on use, the digest stands in for the time.
    connected_since: Option<Timestamp>,
    digest: Option<u64>,

    list_changes: u32,
}

impl<'a> ListFingerprint<'a> {
    /// `None` unless the server is known to have prompts or resources.
    fn of(snapshot: &Snapshot, server: &'a ServerId, status: &Status) -> Option<Self> {
        let server_info = snapshot.known_info(server)?;
        let digest = snapshot.live.offer_digests.get(server).copied();
        let (connected_since, list_changes) = match status {
            Status::Connected {
                since,
                list_changes,
                ..
            } => (Some(*since), *list_changes),
            _ => (None, 0),
        };

        (server_info.has_prompts || server_info.has_resources).then_some(Self {
            server,
            connected_since: connected_since.filter(|_| digest.is_none()),
            digest,
            list_changes,
        })
    }
}

fn list_fingerprints(snapshot: &Snapshot) -> impl Iterator<Item = ListFingerprint<'_>> {
    let statuses = snapshot.live.statuses.iter();
    statuses.filter_map(|(server, status)| ListFingerprint::of(snapshot, server, status))
}

/// A list whose changes a client can be told about.
pub struct ListTopic {
    /// The key by which `subscriptions/listen` asks for it.
    pub key: &'static str,
    notification: &'static str,
    revision: fn(&Revisions) -> u64,
}

pub static LIST_TOPICS: [ListTopic; 3] = [
    ListTopic {
        key: "toolsListChanged",
        notification: "notifications/tools/list_changed",
        revision: |revisions| revisions.tools,
    },
    ListTopic {
        key: "promptsListChanged",
        notification: "notifications/prompts/list_changed",
        revision: |revisions| revisions.prompts_and_resources,
    },
    ListTopic {
        key: "resourcesListChanged",
        notification: "notifications/resources/list_changed",
        revision: |revisions| revisions.prompts_and_resources,
    },
];

/// Sends `list_changed` notifications to one client.
pub struct ListChangeNotifier {
    topics: Vec<&'static ListTopic>,
    revisions: watch::Receiver<Revisions>,
    last_seen: Revisions,
}

impl ListChangeNotifier {
    /// Changes count from this call, so none is missed before [`Self::run`] is first polled.
    pub fn new(gateway: &Gateway, topics: Vec<&'static ListTopic>) -> Self {
        let mut revisions = gateway.revisions.clone();
        let last_seen = *revisions.borrow_and_update();

        Self {
            topics,
            revisions,
            last_seen,
        }
    }

    /// Runs until the engine ends. Every notification carries `params`.
    pub async fn run(mut self, outbox: Outbox, params: Value) {
        while self.revisions.changed().await.is_ok() {
            let current = *self.revisions.borrow_and_update();

            for topic in &self.topics {
                if (topic.revision)(&current) != (topic.revision)(&self.last_seen) {
                    let message = notification(topic.notification, params.clone());
                    let _ = outbox.send(message).await;
                }
            }

            self.last_seen = current;
        }
    }
}
