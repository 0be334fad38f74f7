//! Learns the project of the agent that started the gateway, from the first of its roots.
//!
//! Only a legacy client can be asked before it makes a call. For any other, the project stays the
//! one that was found from the folder that the agent started plugdeck in.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;
use tokio::sync::{mpsc, watch};
use tokio::time::timeout;
use url::Url;

use super::GatewayMode;
use super::profile::ClientProfile;
use crate::model::project::{OtherProject, Project};
use crate::model::server::ServerId;
use crate::ops::{Backend, Engine, project};

/// How long servers wait for an agent that says nothing at all.
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);

/// How long they then wait for its roots. An answer that comes later restarts them.
const ROOTS_TIMEOUT: Duration = Duration::from_secs(1);

/// What the agent has said about its roots.
pub enum RootsNews {
    /// It offers them, and is about to be asked.
    Offered,

    NotOffered,

    /// It cannot be asked yet, since its handshake waits for servers.
    Delayed,

    /// Its result for `roots/list`, or `None` for an error.
    Listed(Option<Value>),
}

/// Dropping it ends a delay of the handshake, and the agent's time to name its roots begins.
pub struct HandshakeDelay<'a>(&'a AgentProject);

impl Drop for HandshakeDelay<'_> {
    fn drop(&mut self) {
        self.0.tell(RootsNews::Offered);
    }
}

pub struct AgentProject {
    engine: Engine,
    current: watch::Receiver<Project>,

    /// `None` when the project does not follow the agent's roots.
    news: Option<mpsc::UnboundedSender<RootsNews>>,
}

impl AgentProject {
    /// One that no agent changes.
    pub fn fixed(engine: Engine, project: Project) -> Self {
        Self {
            engine,
            current: watch::channel(project).1,
            news: None,
        }
    }

    /// One that follows the agent's roots, and is `fallback` without any.
    pub fn following(
        backend: Backend,
        engine: Engine,
        fallback: Project,
        mode: &GatewayMode,
    ) -> Self {
        let (news_sender, news) = mpsc::unbounded_channel();
        let (settled, current) = watch::channel(Project::Unsettled);
        let follower = RootsFollower {
            backend,
            engine: engine.clone(),
            fallback,
            has_started_servers: !mode.holds_servers_for_roots(),
            settled,
        };
        tokio::spawn(follower.run(news));

        Self {
            engine,
            current,
            news: Some(news_sender),
        }
    }

    pub fn follows_roots(&self) -> bool {
        self.news.is_some()
    }

    pub fn tell(&self, news: RootsNews) {
        if let Some(sender) = &self.news {
            let _ = sender.send(news);
        }
    }

    /// For a handshake that may take long. `None` if the project does not wait for its end.
    pub(super) fn allow_for_handshake(
        &self,
        profile: &ClientProfile,
    ) -> Option<HandshakeDelay<'_>> {
        if !self.follows_roots() || !profile.can_be_asked_for_roots() {
            return None;
        }

        self.tell(RootsNews::Delayed);
        Some(HandshakeDelay(self))
    }

    /// The agent's project, once that is known.
    pub async fn settled(&self) -> Project {
        let mut current = self.current.clone();
        let _ = current.wait_for(|own| *own != Project::Unsettled).await;
        current.borrow().clone()
    }

    /// Says so if the server works in another project than the agent's.
    pub async fn compare_with(&self, server: &ServerId) -> Option<OtherProject> {
        // A call to any other server need not wait for the roots.
        let outline = self.engine.snapshot().outline.clone();
        outline.server(server.as_str())?.project_use?;

        let own = self.settled().await;
        self.engine.snapshot().outline.other_project(server, &own)
    }
}

struct RootsFollower {
    backend: Backend,
    engine: Engine,
    fallback: Project,

    /// The servers that use the project run in `fallback` already.
    has_started_servers: bool,

    settled: watch::Sender<Project>,
}

impl RootsFollower {
    async fn run(self, mut news: mpsc::UnboundedReceiver<RootsNews>) {
        let mut patience = Some(HANDSHAKE_TIMEOUT);

        loop {
            let next = match patience.take() {
                Some(limit) => timeout(limit, news.recv()).await,
                None => Ok(news.recv().await),
            };

            match next {
                Ok(None) => return,
                Ok(Some(RootsNews::Offered)) => patience = Some(ROOTS_TIMEOUT),
                Ok(Some(RootsNews::Delayed)) => {}
                Ok(Some(RootsNews::Listed(result))) => self.settle(first_root(result)).await,
                Ok(Some(RootsNews::NotOffered)) => self.settle(None).await,
                Err(_) => {
                    tracing::info!("the agent has named no root in time");
                    self.settle(None).await;
                }
            }
        }
    }

    async fn settle(&self, root: Option<PathBuf>) {
        let at_root = match root {
            Some(root) if !self.says_nothing_new(&root).await => {
                project::at_root(&self.backend, root).await
            }
            _ => None,
        };
        let chosen = at_root.unwrap_or_else(|| self.fallback.clone());

        project::settle(&self.backend, &self.engine, chosen.clone()).await;
        self.settled.send_replace(chosen);
    }

    /// An agent in a subfolder names that as its root. The project was found from there, and a
    /// restart would cost the agent its first list.
    async fn says_nothing_new(&self, root: &Path) -> bool {
        self.has_started_servers && project::is_current_folder(&self.backend, root).await
    }
}

fn first_root(result: Option<Value>) -> Option<PathBuf> {
    let uri = Url::parse(result?["roots"][0]["uri"].as_str()?).ok()?;
    if uri.scheme() != "file" {
        return None;
    }
    uri.to_file_path().ok()
}
