//! The engine of an adopted entry: it keeps one server lent, and shows that server alone.
//!
//! The server must work whatever becomes of the shared supervisor. So the loan is made again after
//! a takeover, and goes to a supervisor of this process's own if the shared one cannot be had.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;

use super::exchange::PendingCommand;
use super::{Command, Engine, EngineChannels, Exchange, catalog};
use crate::model::call::Event;
use crate::model::loan::Loan;
use crate::model::outline::Outline;
use crate::model::server::ServerId;
use crate::model::snapshot::{LiveState, Snapshot};
use crate::model::status::Status;
use crate::model::tool::ToolList;
use crate::model::workspace::Workspace;
use crate::plan;
use crate::runtime::Context;

impl Engine {
    /// It connects none of the workspace's own servers.
    pub async fn lending(workspace: Workspace, context: Arc<Context>, loan: Loan) -> Self {
        let shared = Self::shared(workspace.clone(), context.clone(), |_| false).await;
        let supervisor = match shared {
            Ok(engine) => engine,
            Err(error) => own_supervisor(&workspace, &context, &format!("{error:#}")).await,
        };

        let mut view = LoanView::new(&loan, &supervisor.snapshot().outline);
        let channels = EngineChannels::new(view.of(None));
        let engine = channels.engine.clone();

        let lender = Lender {
            exchange: lend(&supervisor, &loan),
            is_accepted: false,
            supervisor,
            workspace,
            context,
            loan,
            view,
        };
        tokio::spawn(lender.run(channels));
        engine
    }
}

struct Lender {
    workspace: Workspace,
    context: Arc<Context>,
    supervisor: Engine,
    loan: Loan,
    exchange: Exchange,

    /// Until then, a snapshot may show how the server failed for an earlier lender.
    is_accepted: bool,

    view: LoanView,
}

impl Lender {
    async fn run(mut self, mut channels: EngineChannels) {
        loop {
            let supervisor = self.supervisor.clone();
            tokio::select! {
                biased;
                () = channels.engine.stop.cancelled() => break,
                reason = supervisor.ended() => self.go_alone(&reason.unwrap_or_default()).await,
                event = self.exchange.next() => match event {
                    Event::Updated => self.is_accepted = true,
                    _ => self.lend_again(),
                },
                Ok(()) = self.supervisor.snapshots.changed() => {
                    if self.supervisor.snapshot().live.is_stale {
                        self.go_alone("its owner has stopped answering").await;
                    }
                }
                Some(pending) = channels.commands.recv() => {
                    self.forward(pending);
                    continue;
                }
            }

            let whole = self.supervisor.snapshot();
            let snapshot = self.view.of(self.is_accepted.then_some(&whole));
            channels.snapshots.send_replace(Arc::new(snapshot));
        }

        self.supervisor.shut_down().await;
    }

    fn forward(&self, pending: PendingCommand) {
        // One agent has many adopted servers, and gets none of the workspace's through them.
        if let Command::Announce { .. } = pending.command {
            let events = pending.responder.events;
            tokio::spawn(async move { events.closed().await });
            return;
        }

        let _ = self.supervisor.commands.send(pending);
    }

    /// The command waits in line until there is a new owner.
    fn lend_again(&mut self) {
        self.is_accepted = false;
        self.exchange = lend(&self.supervisor, &self.loan);
    }

    async fn go_alone(&mut self, reason: &str) {
        self.supervisor.shut_down().await;
        self.supervisor = own_supervisor(&self.workspace, &self.context, reason).await;
        self.lend_again();
    }
}

fn lend(supervisor: &Engine, loan: &Loan) -> Exchange {
    supervisor.open(Command::Lend(Box::new(loan.clone())))
}

async fn own_supervisor(workspace: &Workspace, context: &Arc<Context>, reason: &str) -> Engine {
    tracing::warn!(
        reason,
        "running an adopted server without the shared supervisor"
    );
    Engine::unshared(workspace.clone(), context.clone()).await
}

/// Makes snapshots of a workspace that has just the lent server.
struct LoanView {
    id: ServerId,

    /// Its status for as long as no supervisor has it.
    waiting: Status,

    /// What the catalog of `last` was built from.
    tools: Option<Arc<ToolList>>,
    last: Snapshot,
}

impl LoanView {
    fn new(loan: &Loan, whole: &Outline) -> Self {
        let outline = Outline {
            global_max_tools: None,
            plugins: Vec::new(),
            servers: vec![plan::loans::row(loan)],
            diagnostics: Vec::new(),
            ..whole.clone()
        };

        Self {
            id: loan.id(),
            waiting: Status::Connecting {
                since: Timestamp::now(),
                retry: None,
            },
            tools: None,
            last: Snapshot::at_rest(Arc::new(outline)),
        }
    }

    fn of(&mut self, whole: Option<&Snapshot>) -> Snapshot {
        let tools = whole.and_then(|whole| whole.catalog.lent.get(&self.id));
        if tools != self.tools.as_ref() {
            let catalog = catalog::build(&self.last.outline, &self.last.catalog, |_| tools);
            self.last.catalog = Arc::new(catalog);
            self.tools = tools.cloned();
        }

        let status = whole.and_then(|whole| whole.live.any_status(&self.id));
        let status = status.unwrap_or(&self.waiting).clone();
        self.last.live = LiveState {
            statuses: BTreeMap::from([(self.id.clone(), status)]),
            supervisor_pid: whole.and_then(|whole| whole.live.supervisor_pid),
            ..LiveState::default()
        };
        self.last.clone()
    }
}
