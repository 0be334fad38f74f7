//! A stand-in for the tasks and timers that the machine's effects would make.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use crate::base::process::DetachedChildren;
use crate::model::credentials::ServerIdentity;
use crate::model::failure::{Failure, Remedy};
use crate::model::server::{
    LocalSpec, OAuthClient, RemoteSpec, Risk, ServerId, ServerOrigin, ServerSpec, Start, Template,
    Transport, Tuning,
};
use crate::model::status::Status;
use crate::plan::{Launch, Target};
use crate::runtime::supervisor::machine::{
    Effect, Epoch, Input, Machine, Observation, RetryPolicy,
};

pub const SERVERS: usize = 3;

/// The only remote server.
pub const REMOTE: usize = 0;

pub const LOCAL: usize = 1;

/// The version of a declaration that starts only when asked.
const MANUAL_VERSION: u8 = 2;

/// The version of each server's declaration, or `None` where it is not in the plan.
pub type PlanVersions = [Option<u8>; SERVERS];

pub fn server_id(server: usize) -> ServerId {
    ServerId::new(&format!("s{server}"))
}

fn spec(server: usize, version: u8) -> ServerSpec {
    let endpoint = Template::literal(version.to_string());
    if server == REMOTE {
        ServerSpec::Remote(RemoteSpec {
            transport: Transport::StreamableHttp,
            url: endpoint,
            headers: Vec::new(),
            allows_plain_http: false,
            optional_headers: Vec::new(),
            sign_in: Default::default(),
            oauth: OAuthClient::default(),
        })
    } else {
        ServerSpec::Local(LocalSpec {
            command: endpoint,
            ..LocalSpec::default()
        })
    }
}

fn target(server: usize, version: u8) -> Arc<Target> {
    let launch = Launch {
        spec: spec(server, version),
        owner: ServerIdentity {
            workspace: "/w".into(),
            origin: ServerOrigin::Workspace,
            key: server.to_string(),
        },
        credentials: None,
        passed: BTreeMap::new(),
        project: None,
        pauses: 0,
        folder: None,
        liveness: Duration::ZERO,
        ca_file: None,
        detached_children: DetachedChildren::End,
    };

    let mut tuning = Tuning::with_risk(Risk::Low);
    if version == MANUAL_VERSION {
        tuning.start = Start::Manual;
    }

    Arc::new(Target {
        launch,
        tuning,
        is_runnable: true,
    })
}

pub struct FakeTask {
    epoch: Epoch,
    pub target: Arc<Target>,
    pub is_ending: bool,
}

pub struct FakeTimer {
    id: ServerId,
    epoch: Epoch,
    pub delay: Duration,
}

pub struct World {
    pub machine: Machine,
    pub now: Timestamp,
    pub plan: BTreeMap<ServerId, Arc<Target>>,
    pub tasks: BTreeMap<ServerId, FakeTask>,

    /// Never removed, so that any may fire late or twice.
    pub timers: Vec<FakeTimer>,

    pub starts: usize,
}

impl World {
    pub fn new(versions: PlanVersions) -> Self {
        let mut world = Self {
            machine: Machine::new(RetryPolicy::Backoff, BTreeMap::new(), 1),
            now: Timestamp::UNIX_EPOCH,
            plan: BTreeMap::new(),
            tasks: BTreeMap::new(),
            timers: Vec::new(),
            starts: 0,
        };
        world.apply(Input::Engage);
        world.replan(versions);
        world
    }

    pub fn replan(&mut self, versions: PlanVersions) {
        self.plan.clear();
        for (server, version) in versions.into_iter().enumerate() {
            if let Some(version) = version {
                self.plan.insert(server_id(server), target(server, version));
            }
        }

        self.apply(Input::Plan(self.plan.clone()));
    }

    pub fn apply(&mut self, input: Input) {
        for effect in self.machine.apply(input, self.now) {
            match effect {
                Effect::Start { id, epoch, target } => {
                    self.starts += 1;
                    let task = FakeTask {
                        epoch,
                        target,
                        is_ending: false,
                    };
                    let earlier_task = self.tasks.insert(id, task);
                    assert!(earlier_task.is_none(), "two live copies");
                }
                Effect::Stop { id } => {
                    let task = self.tasks.get_mut(&id).expect("stopped what never started");
                    task.is_ending = true;
                }
                Effect::StartTimer { id, epoch, delay } => {
                    self.timers.push(FakeTimer { id, epoch, delay });
                }
            }
        }
    }

    /// A task may report even after it was told to stop.
    fn report(&mut self, server: usize, observation: Observation) {
        let id = server_id(server);
        let Some(task) = self.tasks.get_mut(&id) else {
            return;
        };
        let epoch = task.epoch;

        match observation {
            Observation::Lost(_) => task.is_ending = true,
            Observation::Ended if task.is_ending => {
                self.tasks.remove(&id);
            }
            Observation::Ended => return,
            _ => {}
        }

        self.apply(Input::Observed {
            id,
            epoch,
            observation,
        });
    }

    pub fn finish_handshake(&mut self, server: usize) {
        self.report(server, Observation::Connected(Arc::default()));
    }

    pub fn lose(&mut self, server: usize, remedy: Remedy) {
        self.report(server, Observation::Lost(Failure::new(remedy, "", "")));
    }

    /// Does nothing to a task that has not failed or been told to stop.
    pub fn end_task(&mut self, server: usize) {
        self.report(server, Observation::Ended);
    }

    pub fn crash(&mut self, server: usize, remedy: Remedy) {
        self.lose(server, remedy);
        self.end_task(server);
    }

    pub fn fire_timer(&mut self, index: usize) {
        let Some(timer) = self.timers.get(index) else {
            return;
        };

        self.apply(Input::Observed {
            id: timer.id.clone(),
            epoch: timer.epoch,
            observation: Observation::TimerFired,
        });
    }

    /// Lets every ending task end, and every timer fire.
    pub fn drain(&mut self) {
        for server in 0..SERVERS {
            self.end_task(server);
        }
        for index in 0..self.timers.len() {
            self.fire_timer(index);
        }
    }

    pub fn status(&self, server: usize) -> Option<&Status> {
        let wanted = server_id(server);
        let (_, status) = self.machine.statuses().find(|(id, _)| **id == wanted)?;
        Some(status)
    }
}
