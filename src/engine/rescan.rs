//! Reads the disk into a [`Plan`], off the owner's loop, on request and when files change.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Notify, mpsc, watch};
use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep_until, timeout};

use super::exchange::EventSender;
use super::subject::{ScanOutcome, Subject, SubjectScanner};
use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::host::Host;
use crate::model::credentials::CredentialIndex;
use crate::model::project::Project;
use crate::model::scope::ProjectRules;
use crate::model::workspace::Workspace;
use crate::plan::{self, Plan};
use crate::runtime::Context;
use crate::sources::credentials::Vault;
use crate::sources::project;
use crate::sources::watch::{WatchList, WatchedPaths, Watcher};

/// An editor saves in several steps, and a scan between them would restart a server for nothing.
const DEBOUNCE: Duration = Duration::from_millis(50);

/// Changes that never pause are scanned after this long.
const MAX_DEBOUNCE: Duration = Duration::from_millis(400);

/// Scans on the calling thread. The plan's outline is that of the project.
pub fn plan_once(workspace: &Workspace, subject: Subject, host: &Host, project: &Project) -> Plan {
    let mut rescanner = Rescanner::new(workspace.clone(), subject, Vault::new(host));
    let mut plan = rescanner.plan(host, project);

    if subject == Subject::Workspace {
        let read = |folder| project::file::rules(workspace, folder);
        let rules = project.folder().map(read).unwrap_or_default();
        plan.outline = plan::scope::apply(&plan.outline, &rules);
    }
    plan
}

/// When a [`RescanTask`] scans.
#[derive(Clone, Copy, PartialEq)]
pub enum WatchMode {
    /// On request, and when files change.
    OnChange,

    OnRequestOnly,
}

pub struct RescanResult {
    pub plan: Plan,

    /// Of the projects that are followed, by their folders.
    pub rules: BTreeMap<PathBuf, ProjectRules>,

    /// The `Rescan` commands that this scan answers.
    pub requesters: Vec<EventSender>,
}

/// A handle on a [`Rescanner`] that runs in the background. Dropping it ends the task.
pub struct RescanTask {
    requests: mpsc::UnboundedSender<EventSender>,
    results: mpsc::Receiver<RescanResult>,
    projects: watch::Sender<BTreeSet<PathBuf>>,

    /// Asks for a scan, where files are watched.
    changed: Option<Arc<Notify>>,
}

impl RescanTask {
    pub fn request(&self, requester: EventSender) {
        let _ = self.requests.send(requester);
    }

    /// From now on each scan also reads the files of these projects, and of no others.
    pub fn follow_projects(&self, folders: BTreeSet<PathBuf>) {
        let has_new = !folders.is_subset(&self.projects.borrow());
        self.projects.send_replace(folders);

        if has_new && let Some(changed) = &self.changed {
            changed.notify_one();
        }
    }

    /// Safe to cancel.
    pub async fn next_result(&mut self) -> Option<RescanResult> {
        self.results.recv().await
    }
}

pub struct Rescanner {
    scanner: SubjectScanner,
    vault: Vault,

    /// As last read.
    credentials: CredentialIndex,

    projects: watch::Sender<BTreeSet<PathBuf>>,
    watcher: Option<Watcher>,
    watch_error: Option<String>,

    /// Notified when the disk may have changed.
    changed: Arc<Notify>,
}

impl Rescanner {
    pub fn new(workspace: Workspace, subject: Subject, vault: Vault) -> Self {
        Self {
            scanner: SubjectScanner::new(workspace, subject),
            vault,
            credentials: CredentialIndex::default(),
            projects: watch::Sender::default(),
            watcher: None,
            watch_error: None,
            changed: Arc::new(Notify::new()),
        }
    }

    /// Blocks while it reads the disk.
    pub fn plan(&mut self, host: &Host, project: &Project) -> Plan {
        self.scan_and_plan(host, project).plan
    }

    pub fn spawn(self, context: Arc<Context>, mode: WatchMode) -> RescanTask {
        let (request_sender, request_receiver) = mpsc::unbounded_channel();
        let (result_sender, result_receiver) = mpsc::channel(1);
        let task = RescanTask {
            requests: request_sender,
            results: result_receiver,
            projects: self.projects.clone(),
            changed: (mode == WatchMode::OnChange).then(|| self.changed.clone()),
        };

        tokio::spawn(self.run(context, mode, request_receiver, result_sender));
        task
    }

    async fn run(
        mut self,
        context: Arc<Context>,
        mode: WatchMode,
        mut requests: mpsc::UnboundedReceiver<EventSender>,
        results: mpsc::Sender<RescanResult>,
    ) {
        if mode == WatchMode::OnChange {
            // The watcher is set up after a scan, so begin with one.
            self.changed.notify_one();
        }

        loop {
            let due = self.scanner.next_scan_due().map(Instant::from_std);
            let Some(requesters) = wait_for_trigger(&mut requests, &self.changed, due).await else {
                return;
            };

            let context = context.clone();
            let results = results.clone();
            let rescan = spawn_blocking(move || {
                self.rescan(&context, mode, requesters, &results);
                self
            });

            let Ok(rescanner) = rescan.await else { return };
            self = rescanner;
        }
    }

    fn rescan(
        &mut self,
        context: &Context,
        mode: WatchMode,
        requesters: Vec<EventSender>,
        results: &mpsc::Sender<RescanResult>,
    ) {
        let ScanOutcome { plan, files } = self.scan_and_plan(&context.host, &context.project);

        let mut rules = BTreeMap::new();
        let mut project_files = WatchedPaths::default();
        let folders = self.projects.borrow().clone();
        for folder in folders {
            for path in project::file::watched_paths(&folder) {
                project_files.add(&path);
            }

            let read = project::file::rules(&self.scanner.workspace, &folder);
            rules.insert(folder, read);
        }

        let sent = results.blocking_send(RescanResult {
            plan,
            rules,
            requesters,
        });
        if sent.is_ok() && mode == WatchMode::OnChange {
            self.watch(files.watch_list(&self.vault.folder).and(project_files));
        }
    }

    fn scan_and_plan(&mut self, host: &Host, project: &Project) -> ScanOutcome {
        let started = Instant::now();
        let problems = self.read_credentials();
        let outcome = self
            .scanner
            .scan(&self.credentials, problems, host, project);

        tracing::debug!(
            plugins = outcome.plan.outline.plugins.len(),
            agents = outcome.plan.outline.agents.len(),
            servers = outcome.plan.outline.servers.len(),
            took = ?started.elapsed(),
            "scanned the disk"
        );
        outcome
    }

    /// Returns what is wrong with the list of credentials, and with the watcher.
    fn read_credentials(&mut self) -> Vec<Diagnostic> {
        let mut problems = Vec::new();

        match self.vault.index() {
            Ok(index) => self.credentials = index,
            Err(error) => problems.push(Diagnostic::error(
                Code::FileUnreadable,
                &self.vault.path(),
                format!("{error:#}"),
                "until it is readable, no stored credential is used",
            )),
        }

        if let Some(error) = &self.watch_error {
            problems.push(Diagnostic::warning(
                Code::NotWatching,
                &self.scanner.workspace.root,
                format!("changes on disk are not being watched: {error}"),
                "press R to rescan, or raise the system's limits on file watches",
            ));
        }
        problems
    }

    /// Watches what a scan read, and asks for another if any of that is new.
    fn watch(&mut self, list: WatchList) {
        if self.watcher.is_none() && self.watch_error.is_none() {
            self.start_watcher();
        }
        let Some(watcher) = &mut self.watcher else {
            return;
        };

        match watcher.follow(list) {
            Ok(has_new_folder) => {
                let has_recovered = self.watch_error.take().is_some();
                if has_new_folder || has_recovered {
                    self.changed.notify_one();
                }
            }
            Err(error) => self.record_watch_error(error.to_string()),
        }
    }

    fn start_watcher(&mut self) {
        let changed = self.changed.clone();
        let on_change = move || changed.notify_one();

        match Watcher::new(on_change) {
            Ok(watcher) => {
                self.watcher = Some(watcher);
                self.changed.notify_one();
            }
            Err(error) => self.record_watch_error(error.to_string()),
        }
    }

    /// Keeps the first error, and asks for a scan, which shows it as a diagnostic.
    fn record_watch_error(&mut self, error: String) {
        if self.watch_error.is_none() {
            tracing::warn!(error, "changes on disk are not being watched");
            self.watch_error = Some(error);
            self.changed.notify_one();
        }
    }
}

/// Waits for a reason to scan, and returns the requests that the scan will answer.
///
/// `None` once the owner has gone.
async fn wait_for_trigger(
    requests: &mut mpsc::UnboundedReceiver<EventSender>,
    changed: &Notify,
    due: Option<Instant>,
) -> Option<Vec<EventSender>> {
    let mut requesters = Vec::new();
    tokio::select! {
        requester = requests.recv() => requesters.push(requester?),
        () = debounce(changed) => {}
        () = sleep_until(due.unwrap_or_else(Instant::now)), if due.is_some() => {}
    }

    while let Ok(requester) = requests.try_recv() {
        requesters.push(requester);
    }
    Some(requesters)
}

/// Waits for a change, and then for changes to pause.
async fn debounce(changed: &Notify) {
    changed.notified().await;

    let deadline = Instant::now() + MAX_DEBOUNCE;
    while Instant::now() < deadline {
        if timeout(DEBOUNCE, changed.notified()).await.is_err() {
            return;
        }
    }
}
