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
    is_settled: watch::Receiver<bool>,

    /// `None` when the project does not follow the agent's roots.
    news: Option<mpsc::UnboundedSender<RootsNews>>,
}

impl AgentProject {
    /// One that no agent changes.
    pub fn fixed() -> Self {
        Self {
            is_settled: watch::channel(true).1,
            news: None,
        }
    }

    /// One that follows the agent's roots, and is the backend's without any.
    pub fn following(backend: Backend, engine: Engine, mode: &GatewayMode) -> Self {
        let (news_sender, news) = mpsc::unbounded_channel();
        let (settled, is_settled) = watch::channel(false);
        let follower = RootsFollower {
            backend,
            engine,
            has_started_servers: !mode.holds_servers_for_roots(),
            settled,
        };
        tokio::spawn(follower.run(news));

        Self {
            is_settled,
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

    /// Returns once the supervisor knows the agent's project.
    pub async fn settled(&self) {
        let _ = self
            .is_settled
            .clone()
            .wait_for(|is_settled| *is_settled)
            .await;
    }
}

struct RootsFollower {
    backend: Backend,
    engine: Engine,

    /// The servers that use the project run in the backend's already.
    has_started_servers: bool,

    settled: watch::Sender<bool>,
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
        let chosen = at_root.unwrap_or_else(|| self.backend.project());

        if chosen != self.engine.snapshot().live.project {
            project::settle(&self.engine, chosen).await;
        }
        self.settled.send_replace(true);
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
