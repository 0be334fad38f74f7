//! What operations work on: one workspace, and the engine that runs its servers if there is one.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures::future::join_all;
use tokio::sync::{Mutex, MutexGuard};
use tokio::time::timeout;

use super::{OpError, OpResult, blocking};
use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::document;
use crate::base::host::Host;
use crate::base::process::Reaper;
use crate::engine::{self, Command, Engine, SocketPaths, Subject};
use crate::model::agent::AgentName;
use crate::model::outline::{Outline, ServerRow};
use crate::model::project::Project;
use crate::model::snapshot::Snapshot;
use crate::model::visitor::{Visitor, VisitorKind};
use crate::model::workspace::{Workspace, WorkspaceOrigin};
use crate::plan::Plan;
use crate::runtime::Context;
use crate::sources::workspace::{self, MAX_ABSENCE};
use crate::sources::{install, project};

/// What `--workspace` and `--project` name.
#[derive(Clone)]
pub struct FolderFlags {
    pub workspace: Option<PathBuf>,
    pub project: Option<PathBuf>,
}

/// Clones share the engines.
#[derive(Clone)]
pub struct Backend {
    workspace: Workspace,
    pub(super) context: Arc<Context>,
    subject: Subject,
    workspace_engine: Arc<OnceLock<Engine>>,
    agents_engine: Arc<OnceLock<Engine>>,
    /// These locks are fair, so two quick key presses reach the disk in their order. Credentials
    /// have their own, since a keychain may keep a write waiting for many seconds.
    file_order: Arc<Mutex<()>>,
    credential_order: Arc<Mutex<()>>,
    /// The running supervisor could not be reached, so later writes do not wait for it again.
    is_unreachable: Arc<AtomicBool>,
    /// What went wrong when the linked agents' folders were last brought up to date.
    delivery_failures: Arc<Mutex<Vec<Diagnostic>>>,
}

impl Backend {
    /// For the workspace and the project that the flags name, or else the usual ones.
    pub async fn open(flags: FolderFlags, host: Host, reaper: Arc<Reaper>) -> OpResult<Self> {
        blocking(move || {
            let workspace =
                workspace::locate(flags.workspace.as_deref(), &host).map_err(OpError::invalid)?;
            let project =
                project::locate(flags.project.as_deref(), &host).map_err(OpError::invalid)?;
            Ok(Self::new(workspace, project, host, reaper))
        })
        .await
    }

    /// Like [`Self::open`], but a workspace that is gone is taken as empty: an adopted server
    /// needs nothing from it.
    pub async fn open_for_loan(
        flags: FolderFlags,
        host: Host,
        reaper: Arc<Reaper>,
    ) -> OpResult<Self> {
        blocking(move || {
            let named = flags.workspace.as_deref();
            let workspace = workspace::locate(named, &host).unwrap_or_else(|_| {
                workspace::at(named.unwrap_or(&host.data_dir), WorkspaceOrigin::Named)
            });
            let project =
                project::locate(flags.project.as_deref(), &host).map_err(OpError::invalid)?;
            Ok(Self::new(workspace, project, host, reaper))
        })
        .await
    }

    pub fn for_demo(root: &Path, project: &Path, host: Host, reaper: Arc<Reaper>) -> Self {
        let workspace = workspace::at(root, WorkspaceOrigin::Demo);
        let project = Project::Folder(project.to_owned());
        Self::new(workspace, project, host, reaper)
    }

    fn new(workspace: Workspace, project: Project, host: Host, reaper: Arc<Reaper>) -> Self {
        Self {
            workspace,
            context: Context::new(host, project, reaper),
            subject: Subject::Workspace,
            workspace_engine: Arc::default(),
            agents_engine: Arc::default(),
            file_order: Arc::default(),
            credential_order: Arc::default(),
            is_unreachable: Arc::default(),
            delivery_failures: Arc::default(),
        }
    }

    /// The same operations, on the own servers of one agent or of all.
    pub fn for_agents(&self, only: Option<AgentName>) -> Self {
        Self {
            subject: only.map_or(Subject::EveryAgent, Subject::OneAgent),
            ..self.clone()
        }
    }

    /// For this or another workspace and project, with none of this one's engines.
    pub(super) fn apart(&self, workspace: Workspace, project: Project) -> Self {
        let reaper = self.context.reaper.clone();
        Self::new(workspace, project, self.host().clone(), reaper)
    }

    /// The same workspace and engines, as they are read and written for another project.
    pub(super) fn in_project(&self, project: Project) -> Self {
        let reaper = self.context.reaper.clone();
        Self {
            context: Context::new(self.host().clone(), project, reaper),
            ..self.clone()
        }
    }

    /// The same operations, where this server is declared.
    pub(super) fn for_server(&self, server: &ServerRow) -> Self {
        match server.origin.agent() {
            Some(agent) => self.for_agents(Some(agent)),
            None => self.clone(),
        }
    }

    pub fn workspace(&self) -> &Workspace {
        &self.workspace
    }

    pub fn project(&self) -> Project {
        self.context.project.clone()
    }

    pub fn host(&self) -> &Host {
        &self.context.host
    }

    /// Clears up after an install, update or removal that was killed.
    pub async fn recover(&self) -> OpResult<()> {
        self.blocking(|backend| Ok(install::tidy(&backend.workspace, backend.host())?))
            .await
    }

    /// Brings the linked agents' folders up to date with the workspace.
    pub async fn catch_up(&self) {
        let outcome = self
            .blocking(|backend| {
                Ok(engine::delivery::catch_up(
                    &backend.workspace,
                    backend.host(),
                ))
            })
            .await;
        *self.delivery_failures.lock().await = outcome.unwrap_or_default();
    }

    pub async fn delivery_failures(&self) -> Vec<Diagnostic> {
        self.delivery_failures.lock().await.clone()
    }

    /// The workspace, or the agents, as the disk has them now.
    pub async fn outline(&self) -> OpResult<Arc<Outline>> {
        self.blocking(|backend| Ok(backend.plan().outline)).await
    }

    /// This process, as one that starts nothing by arriving.
    pub fn visitor(&self, kind: VisitorKind) -> Visitor {
        Visitor::new(kind, self.host(), self.project())
    }

    /// Owns the workspace's supervisor or attaches to it, and sees to a new one when it dies.
    pub async fn shared_engine(&self, visitor: Visitor) -> OpResult<&Engine> {
        let engine = Engine::shared(self.workspace.clone(), self.context.clone(), visitor).await?;
        Ok(self.engine_slot().get_or_init(|| engine))
    }

    /// A supervisor of this process's own, which follows the disk: for the agents' servers, or
    /// for when [`Self::shared_engine`] has failed.
    pub async fn unshared_engine(&self, visitor: Visitor) -> &Engine {
        let workspace = self.workspace.clone();
        let engine = Engine::unshared(workspace, self.subject, self.context.clone(), visitor).await;
        self.engine_slot().get_or_init(|| engine)
    }

    /// The supervisor that is already running, brought up to date with the disk.
    pub async fn running_engine(&self) -> OpResult<Option<&Engine>> {
        if let Some(engine) = self.engine_slot().get() {
            return Ok(Some(engine));
        }
        if self.subject != Subject::Workspace {
            return Ok(None);
        }

        let Some(engine) = self.attach().await? else {
            return Ok(None);
        };

        // It may have been on its way out.
        if engine.send(Command::Rescan).await.is_err() {
            return Ok(None);
        }
        Ok(Some(self.engine_slot().get_or_init(|| engine)))
    }

    /// A new connection to whichever supervisor runs now.
    pub async fn attach(&self) -> OpResult<Option<Engine>> {
        let socket = SocketPaths::of(&self.workspace, self.host());
        Ok(Engine::attach(&socket, self.visitor(VisitorKind::Command)).await?)
    }

    /// The running supervisor, or else a private one.
    pub async fn any_engine(&self) -> OpResult<&Engine> {
        match self.running_engine().await? {
            Some(engine) => Ok(engine),
            None => self.private_engine(None).await,
        }
    }

    /// A supervisor that nobody else uses, which tries each server once and starts none unasked.
    pub(super) async fn private_engine(
        &self,
        connect_timeout: Option<Duration>,
    ) -> OpResult<&Engine> {
        if self.engine_slot().get().is_some() {
            return Err(OpError::failed("this plugdeck already uses a supervisor"));
        }

        let engine = Engine::private(
            self.workspace.clone(),
            self.subject,
            self.context.clone(),
            self.visitor(VisitorKind::Command),
            connect_timeout,
        )
        .await;
        Ok(self.engine_slot().get_or_init(|| engine))
    }

    /// Stops this process's servers, or leaves the supervisor that it is attached to.
    pub async fn shut_down(&self) {
        let slots = [&self.agents_engine, &self.workspace_engine];
        let engines = slots.into_iter().filter_map(|slot| slot.get());
        join_all(engines.map(Engine::shut_down)).await;
    }

    fn engine_slot(&self) -> &OnceLock<Engine> {
        match self.subject {
            Subject::Workspace => &self.workspace_engine,
            Subject::EveryAgent | Subject::OneAgent(_) => &self.agents_engine,
        }
    }

    /// Scans the disk, and so blocks.
    pub(super) fn plan(&self) -> Plan {
        engine::plan_once(&self.workspace, self.subject, self.host(), &self.project())
    }

    pub(super) async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> OpResult<T> + Send + 'static,
    ) -> OpResult<T> {
        let backend = self.clone();
        blocking(move || work(&backend)).await
    }

    /// Changes the workspace's files. An operation that awaits this first keeps its place in line.
    pub(super) async fn write<T: Send + 'static>(
        &self,
        change: impl FnOnce(&Self) -> OpResult<T> + Send + 'static,
    ) -> OpResult<T> {
        let turn = self.file_order.lock().await;
        self.write_in_turn(turn, change).await
    }

    /// Changes one of the two settings files, which is created if there is none.
    pub(super) async fn write_settings<T: Send + 'static>(
        &self,
        file: &str,
        change: impl FnOnce(&Self) -> OpResult<T> + Send + 'static,
    ) -> OpResult<T> {
        let turn = self.file_order.lock().await;

        let path = self.workspace.root.join(file);
        let _ = timeout(MAX_ABSENCE * 2, self.await_return(path)).await;

        self.write_in_turn(turn, change).await
    }

    /// A file that is only away must not be made anew with one change in it, which would lift every
    /// block. The running supervisor knows whether there was one a moment ago.
    async fn await_return(&self, path: PathBuf) -> OpResult<()> {
        let checked = path.clone();
        if !blocking(move || Ok(document::is_absent(&checked))).await? {
            return Ok(());
        }
        let Some(engine) = self.running_engine().await? else {
            return Ok(());
        };

        let is_away = |snapshot: &Snapshot| {
            let mut diagnostics = snapshot.outline.diagnostics.iter();
            diagnostics.any(|problem| problem.file == path && problem.code == Code::FileUnreadable)
        };

        engine.send(Command::Rescan).await?;
        if is_away(&engine.snapshot()) {
            tracing::info!(?path, "waiting for a file that is away before writing it");
            engine.snapshot_where(|snapshot| !is_away(snapshot)).await;
        }
        Ok(())
    }

    pub(super) async fn write_credentials<T: Send + 'static>(
        &self,
        change: impl FnOnce(&Self) -> OpResult<T> + Send + 'static,
    ) -> OpResult<T> {
        let turn = self.credential_order.lock().await;
        self.write_in_turn(turn, change).await
    }

    async fn write_in_turn<T: Send + 'static>(
        &self,
        turn: MutexGuard<'_, ()>,
        change: impl FnOnce(&Self) -> OpResult<T> + Send + 'static,
    ) -> OpResult<T> {
        let outcome = self.blocking(change).await?;
        drop(turn);

        self.apply().await;
        Ok(outcome)
    }

    /// Returns once the linked agents' folders and a running supervisor have followed what was
    /// written. Its watcher would see to that, but a moment later.
    pub(super) async fn apply(&self) {
        self.catch_up().await;
        if self.is_unreachable.load(Ordering::Relaxed) {
            return;
        }

        match self.running_engine().await {
            Ok(Some(engine)) => engine.settle().await,
            Ok(None) => {}
            Err(_) => self.is_unreachable.store(true, Ordering::Relaxed),
        }
    }
}
