//! Carries out one seat's command.

use serde_json::{Value, json};

use super::Owner;
use super::requests::{AwaitedVisit, JournalRead, ResourceSubscription, ServerCall};
use super::sessions::SessionSource;
use super::view::shown_instance;
use crate::engine::exchange::{Command, EventSender, PendingCommand, Responder, SeatId};
use crate::model::call::CallRequest;
use crate::model::offer::ListKind;
use crate::model::server::ServerId;
use crate::model::stand_ins::Masked;
use crate::runtime::supervisor::{Demand, HoldKind, Input, InstanceId};

/// Whether a command calls for a new snapshot.
#[derive(PartialEq)]
pub(super) enum SnapshotChange {
    Possible,
    None,
}

impl Owner {
    pub(super) async fn handle_command(&mut self, pending: PendingCommand) -> SnapshotChange {
        let PendingCommand {
            seat: seat_id,
            command,
            responder,
        } = pending;
        let Some(seat) = self.seats.get(&seat_id) else {
            return SnapshotChange::None;
        };
        let engine = seat.engine.clone();

        match command {
            Command::Describe(visitor) => {
                self.describe(seat_id, *visitor).await;
                self.finish_with_snapshot(responder.events)
            }
            Command::Leave => {
                let is_last = self.unseat(seat_id);
                responder.events.done(Ok(is_last.into()));
                if is_last {
                    engine.stop();
                }
                SnapshotChange::Possible
            }
            Command::Wake(ids) => self.apply_each(seat_id, &ids, Input::Wake, responder.events),
            Command::Connect(ids) => {
                self.apply_each(seat_id, &ids, Input::Connect, responder.events)
            }
            Command::Restart(ids) => {
                self.apply_each(seat_id, &ids, Input::Restart, responder.events)
            }
            Command::Disconnect(ids) => {
                let disconnect = |demand: Demand| Input::Disconnect(demand.server);
                self.apply_each(seat_id, &ids, disconnect, responder.events)
            }

            // One agent has many adopted servers, and gets none of the workspace's through them.
            Command::Announce { .. } if seat.visitor.loan.is_some() => {
                tokio::spawn(async move { responder.events.closed().await });
                SnapshotChange::None
            }
            Command::Announce { agent } => {
                self.agents.add(&agent, responder.events);
                SnapshotChange::Possible
            }
            Command::Rescan => {
                if let Some(watch) = &self.process_watch {
                    watch.refresh();
                }
                self.usage.flush().await;
                self.rescans.request(responder.events);
                SnapshotChange::None
            }
            Command::Read {
                server,
                feed,
                after,
                waits,
            } => {
                let read = JournalRead {
                    server,
                    feed,
                    after,
                    waits,
                };
                read.spawn(&mut self.supervisor, responder.events, &engine);
                SnapshotChange::None
            }
            Command::Call {
                server,
                request,
                hides_secrets,
            } => self.call(seat_id, server, request, hides_secrets, responder),
            Command::Mask { server, value } => {
                let masked = Masked::new(value, &self.supervisor.journal(&server).redactor);
                responder.events.done(Ok(json!(masked)));
                SnapshotChange::None
            }
            Command::WatchResource { server, uri } => {
                let instance = self.wake_for(seat_id, &server);
                let kind = HoldKind::Subscription;
                let sessions =
                    SessionSource::new(server, instance, kind, &mut self.supervisor, engine);
                ResourceSubscription { sessions, uri }.spawn(responder.events);
                SnapshotChange::Possible
            }
            Command::AwaitVisit { server, id } => {
                let instance = self.shown(seat_id, &server);
                let kind = HoldKind::Subscription;
                let sessions =
                    SessionSource::new(server, instance, kind, &mut self.supervisor, engine);
                AwaitedVisit { sessions, id }.spawn(responder.events);
                SnapshotChange::Possible
            }
        }
    }

    fn apply_each(
        &mut self,
        seat: SeatId,
        servers: &[ServerId],
        input: fn(Demand) -> Input,
        events: EventSender,
    ) -> SnapshotChange {
        for server in servers {
            if let Some(demand) = self.seats[&seat].demand(server) {
                self.supervisor.apply(input(demand));
            }
        }
        self.finish_with_snapshot(events)
    }

    /// The command is done once a snapshot shows its effect.
    fn finish_with_snapshot(&mut self, events: EventSender) -> SnapshotChange {
        self.awaiting_snapshot.push(events);
        SnapshotChange::Possible
    }

    fn call(
        &mut self,
        seat_id: SeatId,
        server: ServerId,
        mut request: CallRequest,
        hides_secrets: bool,
        responder: Responder,
    ) -> SnapshotChange {
        let list = ListKind::listed_by(&request.method);
        if let Some(result) = list.and_then(|kind| self.recall_list(seat_id, &server, kind)) {
            responder.events.done(Ok(result));
            return SnapshotChange::None;
        }

        // To look at what runs starts nothing more.
        let shown = list.and_then(|_| self.shown(seat_id, &server));
        let is_looking = shown.is_some();
        let instance = shown.or_else(|| self.wake_for(seat_id, &server));
        let was_running = instance
            .as_ref()
            .is_some_and(|id| self.supervisor.listings(id).is_some());

        let Some(seat) = self.seats.get_mut(&seat_id) else {
            return SnapshotChange::None;
        };
        let agent = request.agent.as_ref();
        let is_new_user = agent.is_some_and(|agent| seat.note_caller(&server, agent));
        request.project = seat.starter.project.clone();

        let loan = seat.visitor.loan.as_ref();
        let counted_as = loan.map_or(&server, |loan| &loan.lender);
        let is_counted = self.is_of_workspace && self.plan.outline.records_usage;

        let engine = seat.engine.clone();
        let call = ServerCall {
            counted: is_counted
                .then(|| self.usage.begin(counted_as, &request))
                .flatten(),
            may_reroute: !is_looking && !request.is_rerouted,
            sessions: SessionSource::new(
                server,
                instance,
                HoldKind::Call,
                &mut self.supervisor,
                engine,
            ),
            questions: seat.questions.clone(),
            request,
            hides_secrets,
        };
        call.spawn(&mut self.supervisor, responder);

        if was_running && !is_new_user {
            SnapshotChange::None
        } else {
            SnapshotChange::Possible
        }
    }

    /// The result of a list, from the last run of a server that is not connected.
    fn recall_list(&self, seat: SeatId, server: &ServerId, kind: ListKind) -> Option<Value> {
        let server = self.supervisor.machine().server(server)?;
        let items = self
            .recall(&self.seats[&seat], server)?
            .offers
            .items(kind)?;
        Some(json!({ kind.list_key(): items }))
    }

    fn shown(&self, seat: SeatId, server: &ServerId) -> Option<InstanceId> {
        let server = self.supervisor.machine().server(server)?;
        Some(shown_instance(&self.seats[&seat], server)?.id.clone())
    }

    /// The seat's instance, which is then awake. `None` if the server may not run.
    fn wake_for(&mut self, seat: SeatId, server: &ServerId) -> Option<InstanceId> {
        let seat = &self.seats[&seat];
        self.supervisor.apply(Input::Wake(seat.demand(server)?));

        let server = self.supervisor.machine().server(server)?;
        let instance = server.instance_for(&seat.starter.project)?;
        instance.is_awake().then(|| instance.id.clone())
    }
}
