//! Makes each seat's snapshot: the instances of its project, and their live or remembered tools.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Owner;
use super::memory::MemoryKey;
use super::seat::Seat;
use crate::engine::catalog::{self, ListedTools};
use crate::engine::exchange::OWN_SEAT;
use crate::model::catalog::Catalog;
use crate::model::instance::InstanceInfo;
use crate::model::loan::LentServer;
use crate::model::outline::Outline;
use crate::model::recollection::Recollection;
use crate::model::review::Baseline;
use crate::model::server::{ServerId, Start};
use crate::model::snapshot::{LiveState, Snapshot};
use crate::model::status::{ServerInfo, Status};
use crate::model::tool::ToolList;
use crate::model::visitor::VisitorKind;
use crate::runtime::supervisor::{Instance, ServerState};

/// A catalog, with what it was built from.
#[derive(Clone, Default)]
pub struct BuiltCatalog {
    catalog: Arc<Catalog>,
    outline: Option<Arc<Outline>>,
    sources: Arc<BTreeMap<ServerId, ToolSource>>,
}

struct ToolSource {
    tools: Arc<ToolList>,

    /// What the server said of itself, if these are the tools of its last run.
    remembered: Option<Arc<ServerInfo>>,

    baseline: Option<Arc<Baseline>>,
    is_per_project: bool,
}

impl ToolSource {
    fn listed(&self) -> ListedTools<'_> {
        let compare = |it: &Arc<Baseline>| it.compare(&self.tools, self.is_per_project);
        ListedTools {
            list: &self.tools,
            changes: self.baseline.as_ref().and_then(compare),
        }
    }
}

impl PartialEq for ToolSource {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.tools, &other.tools)
            && self.remembered.is_some() == other.remembered.is_some()
            && self.baseline.as_ref().map(Arc::as_ptr) == other.baseline.as_ref().map(Arc::as_ptr)
            && self.is_per_project == other.is_per_project
    }
}

impl Owner {
    /// Sends each seat its snapshot, if that has changed.
    pub(super) fn publish_snapshots(&mut self) {
        for id in Vec::from_iter(self.seats.keys().copied()) {
            let seat = &self.seats[&id];
            let outline = &seat.scope.outline;
            let built = self.catalog_for(seat, outline);

            let next = Snapshot {
                outline: outline.clone(),
                catalog: built.catalog.clone(),
                live: self.live_state_for(seat),
            };
            seat.snapshots.send_if_modified(|current| {
                let is_modified = differs(current, &next);
                *current = Arc::new(next);
                is_modified
            });

            self.seats.entry(id).and_modify(|seat| seat.catalog = built);
        }
    }

    /// What the seat is offered of a server that is not connected.
    pub(super) fn recall(&self, seat: &Seat, server: &ServerState) -> Option<&Recollection> {
        let start = seat.start_of(&server.id, server.target.as_ref()?)?;

        let is_offered = start == Start::OnUse && !server.is_disconnected;
        let is_shown = match shown_instance(seat, server) {
            None => is_offered || seat.visitor.kind == VisitorKind::Screen,
            Some(instance) => {
                // What has failed for another agent is tried again at this one's call.
                let may_retry = seat.visitor.kind.is_gateway()
                    && instance.status.failure().is_some()
                    && !Arc::ptr_eq(&instance.starter, &seat.starter);
                is_offered && (may_retry || instance.status.is_expected_soon())
            }
        };

        let key = MemoryKey::of(server, &seat.starter.project);
        self.memory.get(&key).filter(|_| is_shown)
    }

    fn servers_of<'a>(&'a self, seat: &'a Seat) -> impl Iterator<Item = &'a ServerState> {
        let servers = self.supervisor.machine().servers();
        servers
            .filter_map(|(id, server)| seat.start_of(id, server.target.as_ref()?).and(Some(server)))
    }

    fn catalog_for(&self, seat: &Seat, outline: &Arc<Outline>) -> BuiltCatalog {
        let with_tools =
            |server: &ServerState| Some((server.id.clone(), self.tools_of(seat, server)?));
        let sources = BTreeMap::from_iter(self.servers_of(seat).filter_map(with_tools));

        let last = &seat.catalog;
        let has_same_outline = last
            .outline
            .as_ref()
            .is_some_and(|it| Arc::ptr_eq(it, outline));
        if *last.sources == sources && (has_same_outline || sources.is_empty()) {
            return last.clone();
        }

        let mut catalog =
            catalog::build(outline, &last.catalog, |id| Some(sources.get(id)?.listed()));
        for (id, source) in &sources {
            if let Some(server_info) = &source.remembered {
                catalog.remembered.insert(id.clone(), server_info.clone());
            }
        }

        BuiltCatalog {
            catalog: Arc::new(catalog),
            outline: Some(outline.clone()),
            sources: Arc::new(sources),
        }
    }

    fn tools_of(&self, seat: &Seat, server: &ServerState) -> Option<ToolSource> {
        let instance = shown_instance(seat, server);
        let (tools, remembered) = match instance.and_then(|it| self.supervisor.listings(&it.id)) {
            Some(listings) => (&listings.tools, None),
            None => {
                let recollection = self.recall(seat, server)?;
                (&recollection.tools, Some(recollection.server_info.clone()))
            }
        };

        let baseline = self.baselines.of(&server.id);
        Some(ToolSource {
            tools: tools.clone(),
            remembered,
            baseline: baseline.filter(|_| seat.visitor.loan.is_none()).cloned(),
            is_per_project: server.is_per_project(),
        })
    }

    fn live_state_for(&self, seat: &Seat) -> LiveState {
        let machine = self.supervisor.machine();
        let is_gateway = seat.visitor.kind.is_gateway();
        let mut live = LiveState {
            project: seat.starter.project.clone(),
            default_start: seat.default_start,
            supervisor_pid: Some(std::process::id()),
            ..LiveState::default()
        };

        for (id, server) in machine.servers() {
            if let Some(desired) = server.desired_state(&seat.starter.project) {
                live.desired_states.insert(id.clone(), desired);
            }
        }

        for server in self.servers_of(seat) {
            let id = &server.id;
            let instance = shown_instance(seat, server);
            let status = instance.map_or(Status::Declared, |it| it.status.clone());
            live.statuses.insert(id.clone(), status);

            let start = server
                .target
                .as_ref()
                .and_then(|target| seat.start_of(id, target));
            let key = MemoryKey::of(server, &seat.starter.project);
            if let (Some(Start::OnUse), Some(recollection)) = (start, self.memory.get(&key)) {
                live.offer_digests
                    .insert(id.clone(), recollection.offers.digest);
            }

            let (Some(instance), Some(target)) = (instance, &server.target) else {
                continue;
            };
            let lacking = target.lacking_in(&instance.starter.host);
            if !lacking.is_empty() {
                live.lacking.insert(id.clone(), lacking);
            }
            if !is_gateway {
                live.instances.insert(id.clone(), self.instances_of(server));
            }
        }

        // A gateway has no use for these, and each change would cost it a snapshot.
        if !is_gateway {
            live.lent = self.lent_servers();
            live.agents = self.agents.by_number().clone();
            live.processes = self.processes.clone();
            live.is_stopping = machine.is_stopping();

            live.has_guests = seat.engine.seat == OWN_SEAT && self.has_guests();
        }
        live
    }

    fn instances_of(&self, server: &ServerState) -> Vec<InstanceInfo> {
        let describe = |instance: &Instance| InstanceInfo {
            project: server
                .is_per_project()
                .then(|| instance.starter.project.clone()),
            status: instance.status.clone(),
            users: self.users_of(server, instance),
        };
        server.awake_instances().map(describe).collect()
    }

    fn users_of(&self, server: &ServerState, instance: &Instance) -> Vec<String> {
        let mut users = Vec::new();
        for seat in self.seats.values() {
            let own = server.instance_for(&seat.starter.project);
            if own.is_some_and(|own| own.id == instance.id) {
                let agents = seat.callers.get(&server.id).into_iter().flatten();
                users.extend(agents.map(|agent| agent.to_string()));
            }
        }
        users
    }

    fn lent_servers(&self) -> BTreeMap<ServerId, LentServer> {
        let mut lent = BTreeMap::new();
        for seat in self.seats.values() {
            let (Some(loan), Some(id)) = (&seat.visitor.loan, &seat.visitor.only) else {
                continue;
            };

            let server = self.supervisor.machine().server(id);
            let instance = server.and_then(|server| server.instances.first());
            let entry = lent.entry(id.clone()).or_insert_with(|| LentServer {
                status: instance.map_or(Status::Declared, |it| it.status.clone()),
                folder: loan.folder.clone().into(),
                lenders: Vec::new(),
            });
            entry.lenders.push(loan.lender.clone());
        }
        lent
    }
}

/// The seat's own. A person who has none is shown another project's, a connected one first.
pub(super) fn shown_instance<'a>(seat: &Seat, server: &'a ServerState) -> Option<&'a Instance> {
    if seat.scope.withheld.contains(&server.id) {
        return None;
    }

    let own = server.instance_for(&seat.starter.project);
    let own = own.filter(|instance| instance.is_awake());
    if own.is_some() || seat.visitor.kind.is_gateway() {
        return own;
    }

    server
        .awake_instances()
        .min_by_key(|instance| instance.status.server_info().is_none())
}

/// The outline and the catalog are large, and replaced when they change, so pointers tell.
fn differs(old: &Snapshot, new: &Snapshot) -> bool {
    !Arc::ptr_eq(&old.outline, &new.outline)
        || !Arc::ptr_eq(&old.catalog, &new.catalog)
        || old.live != new.live
}
