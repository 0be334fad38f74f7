//! One attempt at a server, from launch to close. It owns the link, so that an interrupted attempt still ends cleanly.

use std::sync::Arc;
use std::time::Duration;

use super::handshake::{self, HandshakeStep, Refused, Running};
use super::link::{Destination, Link};
use super::monitor::{Monitor, ServerChange};
use super::session::Session;
use super::tools;
use super::wire::Wire;
use crate::model::failure::{Failure, Phase};
use crate::model::server::Transport;
use crate::model::status::ServerInfo;
use crate::model::tool::ToolList;
use crate::plan::Launch;
use crate::runtime::Context;
use crate::runtime::journal::Journal;
use crate::runtime::launch::prepare::prepare;

const MAX_INSTRUCTIONS_BYTES: usize = 64 * 1024;

pub struct Connection {
    context: Arc<Context>,
    journal: Arc<Journal>,
    log_mark: u64,
    phase: Phase,
    link: Option<Link>,
    running: Option<Running>,
}

pub struct Opened {
    pub session: Arc<Session>,
    pub server_info: ServerInfo,
    pub tools: Arc<ToolList>,
}

impl Opened {
    /// The rung to start from next time.
    pub fn step(&self) -> HandshakeStep {
        if self.session.is_modern {
            HandshakeStep::Discover
        } else {
            HandshakeStep::Initialize
        }
    }
}

impl Connection {
    pub fn new(context: Arc<Context>, journal: Arc<Journal>) -> Self {
        Self {
            context,
            log_mark: journal.mark(),
            journal,
            phase: Phase::Launch,
            link: None,
            running: None,
        }
    }

    pub async fn open(
        &mut self,
        launch: &Launch,
        remembered: Option<HandshakeStep>,
        limit: Duration,
    ) -> Result<Opened, Failure> {
        let outcome = match prepare(launch, &self.context, &self.journal.redactor).await {
            Ok(destination) => {
                let usual = if launch.spec.transport() == Transport::Sse {
                    HandshakeStep::Initialize
                } else {
                    HandshakeStep::Auto
                };
                let opening = tokio::time::timeout(
                    limit,
                    self.climb(&destination, remembered.unwrap_or(usual)),
                );
                opening
                    .await
                    .unwrap_or_else(|_| Err(Failure::timed_out(limit)))
            }
            Err(failure) => Err(failure),
        };
        outcome.map_err(|failure| self.settle(failure))
    }

    /// Tries each rung at most once.
    async fn climb(
        &mut self,
        destination: &Destination,
        mut step: HandshakeStep,
    ) -> Result<Opened, Failure> {
        let (mut tried, journal) = (Vec::new(), self.journal.clone());
        let mut link = self.relink(destination).await?;
        let running = loop {
            tried.push(step);
            let (failure, next) = match handshake::shake(link, step).await {
                Ok(running) => break running,
                Err(Refused { failure, next }) => (failure, next),
            };
            step = next
                .filter(|next| !tried.contains(next))
                .ok_or_else(|| failure.clone())?;
            if step == HandshakeStep::Initialize {
                journal.note(&format!(
                    "{failure}; starting again with the older handshake"
                ));
                link = self.relink(destination).await?;
            }
        };
        let server_info = greet(&running, link.pid(), &journal);
        let is_modern = running
            .peer_info()
            .is_some_and(|info| !info.protocol_version.has_initialize());
        let (wire, sender) = (link.wire.clone(), link.sender.clone());
        let session = Session::new(running.peer().clone(), wire, is_modern, self.log_mark);
        self.running = Some(running);
        self.phase = Phase::Listing;
        let tools = match &mut self.link {
            Some(link) if server_info.has_tools => tokio::select! {
                biased;
                listed = tools::list(&session, &sender) => listed?,
                failure = link.ended() => return Err(failure),
            },
            _ => ToolList::default(),
        };
        Ok(Opened {
            session,
            server_info,
            tools: Arc::new(tools),
        })
    }

    async fn relink(&mut self, destination: &Destination) -> Result<&mut Link, Failure> {
        if let Some(old) = &mut self.link {
            old.close().await;
        }
        self.log_mark = self.journal.mark();
        self.phase = if matches!(destination, Destination::Local(_)) {
            Phase::Launch
        } else {
            Phase::Connect
        };
        let link = Link::open(destination, Wire::new(self.journal.clone()), &self.context).await?;
        self.phase = Phase::Handshake;
        Ok(self.link.insert(link))
    }

    /// Reports what changes, until the server drops.
    pub async fn watch(
        &mut self,
        opened: &Opened,
        patience: Duration,
        report: impl Fn(ServerChange),
    ) -> Failure {
        self.phase = Phase::Running;
        let Some(link) = &mut self.link else {
            return opened.session.wire.broken().await;
        };
        let sender = link.sender.clone();
        let monitor = Monitor {
            session: &opened.session,
            sender: &sender,
            server_info: &opened.server_info,
            patience,
            report,
        };
        let failure = tokio::select! {
            biased;
            failure = link.ended() => failure,
            failure = monitor.run(opened.tools.clone()) => failure,
        };
        self.settle(failure.at(Phase::Running))
    }

    /// Completes a failure, and ends the calls in flight with it.
    fn settle(&self, failure: Failure) -> Failure {
        let failure = failure.during(self.phase).redacted(&self.journal.redactor);
        let failure = Failure {
            output: self.journal.last_output(self.log_mark),
            ..failure
        };
        if let Some(link) = &self.link {
            link.wire.break_with(failure.clone());
        }
        failure
    }

    pub async fn close(mut self) {
        if let Some(link) = &mut self.link {
            link.close().await;
        }
    }
}

fn greet(running: &Running, pid: Option<u32>, journal: &Journal) -> ServerInfo {
    let Some(info) = running.peer_info() else {
        return ServerInfo::default();
    };
    let capabilities = &info.capabilities;
    let announces = [
        capabilities
            .tools
            .as_ref()
            .and_then(|tools| tools.list_changed),
        capabilities
            .prompts
            .as_ref()
            .and_then(|prompts| prompts.list_changed),
        capabilities
            .resources
            .as_ref()
            .and_then(|resources| resources.list_changed),
    ];
    let redactor = &journal.redactor;
    ServerInfo {
        protocol: info.protocol_version.as_str().to_owned(),
        pid,
        implementation: info
            .server_info
            .as_ref()
            .map(|it| redactor.apply_clipped(&format!("{} {}", it.name, it.version), 120)),
        instructions: info
            .instructions
            .as_ref()
            .map(|text| redactor.apply_clipped(text, MAX_INSTRUCTIONS_BYTES)),
        has_tools: capabilities.tools.is_some(),
        has_prompts: capabilities.prompts.is_some(),
        has_resources: capabilities.resources.is_some(),
        has_completions: capabilities.completions.is_some(),
        announces_changes: announces.contains(&Some(true)),
    }
}
