//! One attempt at a server, from launch to close. It joins `launch` to `mcp`.
//!
//! A [`Connection`] owns the link and the process from the moment they exist, so an attempt that is
//! interrupted can still be closed cleanly.

mod active_link;

use std::sync::Arc;
use std::time::Duration;

use rmcp::model::ServerPeerInfo;
use serde::{Deserialize, Serialize};
use tokio::time::{sleep, timeout};

use self::active_link::ActiveLink;
use crate::base::process;
use crate::model::failure::{Failure, Phase};
use crate::model::project::Project;
use crate::model::server::{Share, Transport};
use crate::model::tool::ToolList;
use crate::plan::Target;
use crate::runtime::journal::Journal;
use crate::runtime::launch::prepare::{Destination, prepare};
use crate::runtime::launch::spawn::{RunningProcess, Spawner};
use crate::runtime::mcp::{
    self, ClientRole, HandshakeStep, Monitor, Opened, Roots, RunningClient, ServerChange, Session,
    handshake, tools,
};
use crate::runtime::{Context, Starter};

/// Lets a modern server's subscription be cancelled, and a probe be answered.
const QUIET_DELAY: Duration = Duration::from_millis(20);

/// A connection to a local server, between two supervisors.
pub struct Heirloom {
    pub process: RunningProcess,
    pub conversation: Conversation,
}

/// What the next client has to know of what was said.
#[derive(Serialize, Deserialize)]
pub struct Conversation {
    /// A legacy server's answer to `initialize`.
    greeting: Option<ServerPeerInfo>,
    given_root: Option<Project>,
}

pub struct Connection {
    /// Takes the place of the first launch.
    pub heirloom: Option<Heirloom>,
    context: Arc<Context>,
    starter: Arc<Starter>,
    journal: Arc<Journal>,
    /// The log's position at the latest launch. A failure quotes only the output since then.
    log_mark: u64,
    /// How far the attempt has come, for a failure to name.
    phase: Phase,
    role: ClientRole,
    spawner: Spawner,
    active: Option<ActiveLink>,
    /// Kept because dropping it stops rmcp's task.
    client: Option<RunningClient>,
}

impl Connection {
    pub fn new(context: Arc<Context>, starter: Arc<Starter>, journal: Arc<Journal>) -> Self {
        Self {
            heirloom: None,
            context,
            starter,
            log_mark: journal.mark(),
            journal,
            phase: Phase::Launch,
            role: ClientRole::default(),
            spawner: Spawner::default(),
            active: None,
            client: None,
        }
    }

    /// Launches or dials the server, completes a handshake and lists its tools, in its time limit.
    ///
    /// `remembered` is the handshake step that worked last time.
    pub async fn open(
        &mut self,
        target: &Target,
        remembered: Option<HandshakeStep>,
        on_roots: impl FnOnce(Arc<Roots>),
    ) -> Result<Opened, Failure> {
        let launch = &target.launch_for(&self.starter.host, &self.starter.project);
        let destination = prepare(launch, &self.starter, &self.context, &self.journal.redactor)
            .await
            .map_err(|failure| self.fail(failure))?;

        self.role = ClientRole {
            is_stand_in: launch.owner.origin.is_lent(),
            declares_sampling: target.tuning.offers_sampling,
            roots: roots_for(target, &self.starter.project, &destination),
        };
        if let Some(roots) = &self.role.roots {
            on_roots(roots.clone());
        }

        let limit = target.tuning.connect_timeout;
        let first_step = remembered.unwrap_or(default_step(launch.spec.transport()));
        match timeout(limit, self.establish(&destination, first_step)).await {
            Ok(Ok(opened)) => Ok(opened),
            Ok(Err(failure)) => Err(self.fail(failure)),
            Err(_) => {
                tracing::info!(phase = ?self.phase, ?limit, "connecting timed out");
                Err(self.fail(Failure::timed_out(limit)))
            }
        }
    }

    /// Reports what changes, until the server drops.
    pub async fn watch(
        &mut self,
        opened: &Opened,
        liveness_interval: Duration,
        report: impl Fn(ServerChange),
    ) -> Failure {
        self.phase = Phase::Running;
        let Some(active) = &mut self.active else {
            return opened.session.broken().await;
        };

        let link = active.link.clone();
        let monitor = Monitor {
            session: &opened.session,
            link: &link,
            server_info: &opened.server_info,
            liveness_interval,
            is_suspended: process::is_suspended,
            report,
        };
        let failure = tokio::select! {
            biased;
            failure = active.ended() => failure,
            failure = monitor.run(opened.tools.clone()) => failure,
        };
        self.fail(failure.at(Phase::Running))
    }

    /// Spares what the server has detached, whatever its launch said.
    pub fn keep_detached_children(&mut self) {
        if let Some(active) = &mut self.active {
            active.keep_detached_children();
        }
    }

    /// Gives up a local server, running, once [`Self::watch`] has been dropped.
    pub async fn release(&mut self) -> Option<Heirloom> {
        sleep(QUIET_DELAY).await;

        let peer = self.client.as_ref()?.peer_info()?;
        let conversation = Conversation {
            greeting: peer
                .protocol_version
                .has_initialize()
                .then(|| (*peer).clone()),
            given_root: self.role.roots.as_ref().and_then(|roots| roots.given()),
        };

        let active = self.active.as_mut().filter(|it| it.link.wire.is_quiet())?;
        let process = active.release().await?;
        Some(Heirloom {
            process,
            conversation,
        })
    }

    pub async fn close(mut self) {
        self.spawner.close().await;
        if let Some(active) = &mut self.active {
            active.close().await;
        }
    }

    async fn establish(
        &mut self,
        destination: &Destination,
        first_step: HandshakeStep,
    ) -> Result<Opened, Failure> {
        let client = self.handshake(destination, first_step).await?;
        let pid = self.active.as_ref().and_then(ActiveLink::pid);
        let server_info = mcp::server_info(&client, pid, &self.journal.redactor);
        let session = Arc::new(Session::new(&client, self.log_mark));
        self.client = Some(client);

        self.phase = Phase::Listing;
        let tools = match &mut self.active {
            Some(active) if server_info.has_tools => list_tools(&session, active).await?,
            _ => ToolList::default(),
        };

        Ok(Opened {
            session,
            server_info,
            tools: Arc::new(tools),
        })
    }

    /// Opens a link and tries handshake steps until one works, each at most once.
    async fn handshake(
        &mut self,
        destination: &Destination,
        first_step: HandshakeStep,
    ) -> Result<RunningClient, Failure> {
        let journal = self.journal.clone();
        let role = self.role.clone();
        let inherited = self.heirloom.take();
        let (running, conversation) = inherited.map(|it| (it.process, it.conversation)).unzip();

        let mut active = self.open_link(destination, running).await?;
        let mut tried = Vec::new();
        let mut step = first_step;

        if let Some(Conversation {
            greeting,
            given_root,
        }) = conversation
        {
            if let (Some(roots), Some(project)) = (&role.roots, &given_root) {
                roots.give(Some(project));
            }
            if let Some(greeting) = greeting {
                return Ok(handshake::resume(active.link.clone(), role, greeting));
            }
            step = HandshakeStep::Discover;
        }

        loop {
            tried.push(step);
            let attempt = handshake::run(active.link.clone(), step, role.clone(), active.ended());
            let error = match attempt.await {
                Ok(client) => return Ok(client),
                Err(error) => error,
            };

            step = match error.next_step {
                Some(next_step) if !tried.contains(&next_step) => next_step,
                _ => return Err(error.failure),
            };

            if step == HandshakeStep::Initialize {
                let note = format!("{}; starting again with the older handshake", error.failure);
                journal.note(&note);
                active = self.open_link(destination, None).await?;
            }
        }
    }

    /// Launches or dials the server, after closing any earlier link to it. `running` takes the place
    /// of a new process.
    async fn open_link(
        &mut self,
        destination: &Destination,
        running: Option<RunningProcess>,
    ) -> Result<&mut ActiveLink, Failure> {
        if let Some(earlier) = &mut self.active {
            earlier.close().await;
        }

        self.log_mark = self.journal.mark();
        let active = match destination {
            Destination::Local(program) => {
                self.phase = Phase::Launch;
                let running = match running {
                    Some(running) => running,
                    None => self.spawner.spawn(program, &self.context.reaper).await?,
                };
                ActiveLink::local(running, program, &self.journal)
            }
            Destination::Remote {
                transport,
                endpoint,
            } => {
                self.phase = Phase::Connect;
                ActiveLink::remote(*transport, endpoint, &self.journal).await?
            }
        };

        self.phase = Phase::Handshake;
        Ok(self.active.insert(active))
    }

    /// Redacts a failure, adds the phase and the last output, and ends the calls in flight with it.
    fn fail(&self, failure: Failure) -> Failure {
        let mut failure = failure.during(self.phase).redacted(&self.journal.redactor);
        failure.output = self.journal.last_output(self.log_mark);

        if let Some(active) = &self.active {
            active.link.wire.break_with(failure.clone());
        }
        failure
    }
}

fn roots_for(target: &Target, project: &Project, destination: &Destination) -> Option<Arc<Roots>> {
    let launch = &target.launch;
    if launch.owner.origin.is_lent() {
        return Some(Roots::new(launch.project.clone()?, true));
    }

    let is_declared = match target.tuning.share {
        Some(Share::All) => return None,
        Some(Share::Project) => true,
        // A file server would drop the folders that it was given for its roots.
        None => !destination.is_given_folder(),
    };
    Some(Roots::new(project.clone(), is_declared))
}

/// The HTTP+SSE transport predates the modern era, so there is nothing to probe for on it.
fn default_step(transport: Transport) -> HandshakeStep {
    match transport {
        Transport::Sse => HandshakeStep::Initialize,
        Transport::Stdio | Transport::StreamableHttp => HandshakeStep::Auto,
    }
}

async fn list_tools(session: &Session, active: &mut ActiveLink) -> Result<ToolList, Failure> {
    let link = active.link.clone();
    let list = tokio::select! {
        biased;
        listed = tools::list(session, &link) => listed?,
        failure = active.ended() => return Err(failure),
    };

    let count = list.tools.len();
    let malformed = list.malformed.len();
    tracing::debug!(count, malformed, "listed the tools");
    Ok(list)
}
