//! Seats come, change and go, and the supervisor is told what they want between them.

use std::collections::{BTreeMap, HashSet};
use std::mem;
use std::sync::Arc;

use tokio::sync::watch;

use super::Owner;
use super::memory::MemoryKey;
use super::seat::Seat;
use crate::engine::Engine;
use crate::engine::exchange::SeatId;
use crate::model::project::Project;
use crate::model::server::{ServerId, Start};
use crate::model::snapshot::Snapshot;
use crate::model::status::DesiredState;
use crate::model::visitor::Visitor;
use crate::plan::{self, Target};
use crate::runtime::Starter;
use crate::runtime::supervisor::Input;

impl Owner {
    pub(super) async fn seat(
        &mut self,
        mut visitor: Visitor,
        engine: Engine,
        snapshots: watch::Sender<Arc<Snapshot>>,
    ) {
        self.memory.load(&visitor.project).await;
        self.load_rules(&visitor).await;
        let wishes = mem::take(&mut visitor.wishes);

        let id = engine.seat;
        let outline = &self.plan.outline;
        let usual_start = self.usual_start();
        let seat = Seat::new(
            visitor,
            usual_start,
            outline,
            &self.context.host,
            engine,
            snapshots,
        );

        for (server, desired) in wishes {
            self.supervisor.apply(match desired {
                DesiredState::Connected => Input::Connect(seat.demand_anyway(&server)),
                DesiredState::Disconnected => Input::Disconnect(server),
            });
        }

        let variables = seat.starter.host.variables.iter();
        if seat.visitor.kind.keeps_supervisor() && seat.visitor.loan.is_none() {
            let with_value = variables.filter(|(_, value)| !value.is_empty());
            self.supplied
                .extend(with_value.map(|(name, _)| name.clone()));
            self.plan.supply(&self.supplied);
        }

        self.seats.insert(id, seat);
        self.replan();
    }

    /// A screen or command that finds agents starting servers on use does the same.
    fn usual_start(&self) -> Start {
        let serving_all = self
            .seats
            .values()
            .filter(|seat| seat.visitor.only.is_none());
        let mut starts = serving_all.map(|seat| seat.default_start);
        starts
            .find(|start| *start == Start::OnUse)
            .unwrap_or_default()
    }

    pub(super) async fn describe(&mut self, id: SeatId, visitor: Visitor) {
        self.memory.load(&visitor.project).await;
        self.load_rules(&visitor).await;
        let Some(seat) = self.seats.get_mut(&id) else {
            return;
        };

        let earlier = seat.visitor.project.clone();
        if visitor.project != earlier {
            seat.starter = Starter::of(&visitor, &self.context.host);
        }
        seat.visitor = visitor;
        seat.is_new = true;
        self.replan();

        if self.is_deserted(&earlier) {
            self.supervisor.apply(Input::ProjectMistaken(earlier));
        }
    }

    /// Returns whether the supervisor ends, since nobody is left to keep it.
    pub(super) fn unseat(&mut self, id: SeatId) -> bool {
        let Some(seat) = self.seats.remove(&id) else {
            return false;
        };

        let mut kinds = self.seats.values().map(|seat| seat.visitor.kind);
        if seat.visitor.kind.keeps_supervisor() && !kinds.any(|kind| kind.keeps_supervisor()) {
            return true;
        }

        self.replan();
        self.forget_absent_servers();

        let project = seat.visitor.project;
        if seat.visitor.kind.is_gateway() && self.is_deserted(&project) {
            self.supervisor.apply(Input::ProjectLeft(project));
        }
        false
    }

    fn is_deserted(&self, project: &Project) -> bool {
        let mut seats = self.seats.values();
        !seats.any(|seat| seat.visitor.project == *project)
    }

    /// Gives the supervisor the definitions, and says which instances the seats want awake.
    pub(super) fn replan(&mut self) {
        self.rescope();
        let targets = self.all_targets();
        self.memory.drop_outdated(&targets);

        for server in self.memory.root_askers() {
            self.supervisor.apply(Input::AsksForRoots(server.clone()));
        }
        for (server, is_modern) in self.memory.eras() {
            self.supervisor.suggest_era(server, is_modern);
        }

        let mut kept = Vec::new();
        for seat in self.seats.values().filter(|seat| seat.visitor.is_engaged) {
            for (id, target) in &targets {
                if seat.start_of(id, target) == Some(Start::Auto) {
                    kept.extend(seat.demand(id));
                }
            }
        }

        self.supervisor.replan(targets, kept);
        self.withdraw_the_withheld();
        self.wake_the_unknown();
    }

    /// Those of the last scan, and those that are lent.
    fn all_targets(&mut self) -> BTreeMap<ServerId, Arc<Target>> {
        let mut earlier = mem::take(&mut self.loans);
        for seat in self.seats.values() {
            if let (Some(loan), Some(id)) = (&seat.visitor.loan, &seat.visitor.only) {
                // The first lender's stays, or its leaving would restart the server.
                self.loans.entry(id.clone()).or_insert_with(|| {
                    earlier.remove(id).unwrap_or_else(|| {
                        tracing::info!(server = %id, lender = %loan.lender, "an agent lent a server");
                        Arc::new(plan::loans::target(loan, &self.plan.outline.workspace))
                    })
                });
            }
        }

        let mut targets = self.plan.targets.clone();
        targets.extend(self.loans.clone());
        targets
    }

    /// Starts the `on-use` servers whose tools some seat needs and nobody knows. A new gateway
    /// also gets a try at those that have failed for others.
    fn wake_the_unknown(&mut self) {
        let mut demands = Vec::new();

        for seat in self.seats.values_mut().filter(|seat| seat.needs_tools()) {
            let is_new_gateway = mem::take(&mut seat.is_new) && seat.visitor.kind.is_gateway();

            for (id, server) in self.supervisor.machine().servers() {
                let Some(target) = &server.target else {
                    continue;
                };
                let start = seat.start_of(id, target);

                let is_wanted = match server.instance_for(&seat.starter.project) {
                    Some(instance) if instance.is_awake() => {
                        is_new_gateway && start.is_some() && instance.status.failure().is_some()
                    }
                    _ if start == Some(Start::OnUse) => {
                        let key = MemoryKey::of(server, &seat.starter.project);
                        let host = &seat.starter.host;
                        if is_new_gateway && target.lacking_in(host).is_empty() {
                            self.memory
                                .drop_if_passed_differently(key.clone(), target, host);
                        }
                        self.memory.get(&key).is_none()
                    }
                    _ => false,
                };
                if is_wanted {
                    demands.extend(seat.demand(id));
                }
            }
        }

        for demand in demands {
            self.supervisor.apply(Input::Learn(demand));
        }
    }

    /// Remembers what the instances have said since the last time.
    pub(super) fn take_in_news(&mut self) {
        let mut has_new_asker = false;

        for id in self.supervisor.take_news() {
            let machine = self.supervisor.machine();
            let Some(server) = machine.server(&id.server) else {
                continue;
            };

            if let Some(target) = &server.target
                && server.asks_for_roots
                && server.is_per_project()
            {
                has_new_asker |= self.memory.record_root_asker(&server.id, target);
            }
            if let Some(instance) = machine.instance(&id)
                && let Some(listings) = self.supervisor.listings(&id)
            {
                self.memory.record(server, instance, listings);

                // An adopted server is its agent's, and reaches it as it is.
                if !self.loans.contains_key(&server.id) {
                    self.baselines.note_list(&server.id, &listings.tools);
                }
            }
        }

        // Every other project now needs an instance of its own, to know its tools.
        if has_new_asker {
            self.replan();
        }
    }

    pub(super) fn forget_absent_servers(&mut self) {
        let rows = self.plan.outline.servers.iter();
        let ids: HashSet<&ServerId> = rows.map(|row| &row.id).collect();
        self.supervisor
            .retain(|id| ids.contains(id) || self.loans.contains_key(id));
    }
}
