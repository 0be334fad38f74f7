//! Disk in, a [`Plan`] out, away from the supervisor's loop and whenever the watcher hints at a change.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Notify, mpsc};
use tokio::time::{Instant, timeout};

use super::exchange::Sink;
use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::host::Host;
use crate::model::credentials::CredentialIndex;
use crate::model::workspace::Workspace;
use crate::plan::{self, Plan};
use crate::runtime::Context;
use crate::sources::credentials::Vault;
use crate::sources::workspace::watch::Watcher;
use crate::sources::workspace::{Inventory, Scanner};

/// An editor saves in several steps, and a scan between them would restart a server for nothing.
const QUIET: Duration = Duration::from_millis(50);
const LONGEST_WAIT: Duration = Duration::from_millis(400);

pub fn plan_once(workspace: &Workspace, host: &Host) -> Plan {
    Rescanner::new(workspace.clone(), Vault::new(host))
        .plan(host)
        .0
}

pub struct Rescanner {
    scanner: Scanner,
    vault: Vault,
    credentials: CredentialIndex,
    watcher: Option<Watcher>,
    watch_fault: Option<String>,
}

impl Rescanner {
    pub fn new(workspace: Workspace, vault: Vault) -> Self {
        Self {
            scanner: Scanner::new(workspace),
            vault,
            credentials: CredentialIndex::default(),
            watcher: None,
            watch_fault: None,
        }
    }

    pub fn plan(&mut self, host: &Host) -> (Plan, Inventory) {
        let mut inventory = self.scanner.scan();
        match self.vault.index() {
            Ok(index) => self.credentials = index,
            Err(error) => {
                let help = "until it is readable, no stored credential is used";
                inventory.diagnostics.push(Diagnostic::error(
                    Code::FileUnreadable,
                    &self.vault.path(),
                    format!("{error:#}"),
                    help,
                ));
            }
        }
        if let Some(fault) = &self.watch_fault {
            let message = format!("changes on disk are not being watched: {fault}");
            let help = "press R to rescan, or raise the system's limits on file watches";
            inventory.diagnostics.push(Diagnostic::warning(
                Code::NotWatching,
                &inventory.workspace.root,
                message,
                help,
            ));
        }
        (plan::plan(&inventory, &self.credentials, host), inventory)
    }

    /// Watches what `inventory` was read from, and asks for another scan if that is anything new.
    fn watch(&mut self, inventory: &Inventory, hint: &Arc<Notify>) {
        if self.watcher.is_none() && self.watch_fault.is_none() {
            let on_hint = hint.clone();
            match Watcher::new(inventory.workspace.plugins_dir(), move || {
                on_hint.notify_one()
            }) {
                Ok(watcher) => self.watcher = Some(watcher),
                Err(error) => self.watch_fault = Some(error.to_string()),
            }
            hint.notify_one();
        }
        match self
            .watcher
            .as_mut()
            .map(|watcher| watcher.follow(inventory, &self.vault.folder))
        {
            Some(Ok(true)) => hint.notify_one(),
            Some(Err(error)) if self.watch_fault.is_none() => {
                self.watch_fault = Some(error.to_string());
                hint.notify_one();
            }
            _ => {}
        }
    }

    /// Scans on request, and after changes on disk if `watches`. Each plan comes with those who waited for it.
    pub async fn run(
        mut self,
        context: Arc<Context>,
        watches: bool,
        mut requests: mpsc::UnboundedReceiver<Sink>,
        plans: mpsc::Sender<(Plan, Vec<Sink>)>,
    ) {
        let hint = Arc::new(Notify::new());
        if watches {
            hint.notify_one();
        }
        loop {
            let first = tokio::select! {
                request = requests.recv() => if request.is_some() { request } else { return },
                () = settled(&hint) => None,
            };
            let waiting = first
                .into_iter()
                .chain(std::iter::from_fn(|| requests.try_recv().ok()))
                .collect();
            let (context, hint, plans) = (context.clone(), hint.clone(), plans.clone());
            let scanning = tokio::task::spawn_blocking(move || {
                let (plan, inventory) = self.plan(&context.host);
                if plans.blocking_send((plan, waiting)).is_ok() && watches {
                    self.watch(&inventory, &hint);
                }
                self
            });
            let Ok(planner) = scanning.await else { return };
            self = planner;
        }
    }
}

async fn settled(hint: &Notify) {
    hint.notified().await;
    let latest = Instant::now() + LONGEST_WAIT;
    while Instant::now() < latest && timeout(QUIET, hint.notified()).await.is_ok() {}
}
