//! One process that uses the supervisor: what it wants, and what it holds.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use tokio::sync::watch;

use super::questions::OpenQuestions;
use super::scopes::SeatScope;
use super::view::BuiltCatalog;
use crate::base::host::Host;
use crate::engine::Engine;
use crate::model::outline::Outline;
use crate::model::server::{ServerId, Start};
use crate::model::snapshot::Snapshot;
use crate::model::visitor::{Visitor, VisitorKind};
use crate::plan::{self, Target};
use crate::runtime::Starter;
use crate::runtime::supervisor::Demand;

pub struct Seat {
    pub visitor: Visitor,
    pub starter: Arc<Starter>,
    pub default_start: Start,

    /// Its wants have not been planned for yet.
    pub is_new: bool,

    pub engine: Engine,
    pub snapshots: watch::Sender<Arc<Snapshot>>,
    pub catalog: BuiltCatalog,

    /// A lender sees its own server, in place of the workspace.
    pub scope: SeatScope,

    /// Which of its agents have called which server.
    pub callers: HashMap<ServerId, BTreeSet<Arc<str>>>,

    pub questions: OpenQuestions,
}

impl Seat {
    /// `usual_start` is for a visitor that has no default of its own.
    pub fn new(
        mut visitor: Visitor,
        usual_start: Start,
        outline: &Arc<Outline>,
        host: &Host,
        engine: Engine,
        snapshots: watch::Sender<Arc<Snapshot>>,
    ) -> Self {
        if visitor.kind == VisitorKind::Screen {
            visitor.is_engaged &= outline.connect_on_start;
        }

        let outline = match &visitor.loan {
            None => outline.clone(),
            Some(loan) => Arc::new(Outline {
                connect_on_start: true,
                servers: vec![plan::loans::row(loan)],
                ..Outline::empty(outline.workspace.clone())
            }),
        };

        Self {
            starter: Starter::of(&visitor, host),
            default_start: visitor.default_start.unwrap_or(usual_start),
            visitor,
            is_new: true,
            engine,
            snapshots,
            catalog: BuiltCatalog::default(),
            scope: SeatScope::whole(outline),
            callers: HashMap::new(),
            questions: OpenQuestions::default(),
        }
    }

    /// `None` for a server that its project has switched off.
    pub fn demand(&self, server: &ServerId) -> Option<Demand> {
        (!self.scope.withheld.contains(server)).then(|| self.demand_anyway(server))
    }

    pub fn demand_anyway(&self, server: &ServerId) -> Demand {
        Demand {
            server: server.clone(),
            starter: self.starter.clone(),
        }
    }

    /// How the server starts for it. `None` for one that it has nothing to do with.
    pub fn start_of(&self, id: &ServerId, target: &Target) -> Option<Start> {
        let is_named = self.visitor.only.is_some();
        let is_anothers_loan = target.launch.owner.origin.is_lent() && !is_named;
        if !self.visitor.covers(id) || is_anothers_loan || self.scope.withheld.contains(id) {
            return None;
        }

        match target.tuning.start.unwrap_or(self.default_start) {
            // To serve just that one is to ask for it.
            Start::Manual if is_named => Some(Start::OnUse),
            start => Some(start),
        }
    }

    /// Whether an `on-use` server is started for it when its tools are not known.
    pub fn needs_tools(&self) -> bool {
        self.visitor.is_engaged && self.visitor.kind != VisitorKind::Screen
    }

    /// Returns whether that is news.
    pub fn note_caller(&mut self, server: &ServerId, agent: &Arc<str>) -> bool {
        let agents = self.callers.entry(server.clone()).or_default();
        agents.insert(agent.clone())
    }
}
