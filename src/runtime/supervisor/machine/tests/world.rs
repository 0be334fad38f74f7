//! A stand-in for the tasks and timers that the machine's effects would make.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use crate::base::host::Host;
use crate::base::process::DetachedChildren;
use crate::model::credentials::ServerIdentity;
use crate::model::failure::{Failure, Remedy};
use crate::model::project::Project;
use crate::model::server::{
    LocalSpec, OAuthClient, RemoteSpec, Risk, ServerId, ServerOrigin, ServerSpec, Start, Template,
    Transport, Tuning,
};
use crate::model::status::Status;
use crate::plan::{Launch, Target};
use crate::runtime::Starter;
use crate::runtime::supervisor::machine::{
    Demand, Effect, Epoch, Input, InstanceId, Machine, Observation, RetryPolicy,
};

pub const SERVERS: usize = 3;
pub const PROJECTS: usize = 2;
pub const IDLE_LIMIT: Duration = Duration::from_secs(600);

/// The only remote server.
pub const REMOTE: usize = 0;

pub const LOCAL: usize = 1;

/// The only one whose entry uses the project.
pub const PER_PROJECT: usize = 2;

/// The versions of a declaration that do not start by themselves.
const MANUAL_VERSION: u8 = 2;
pub const ON_USE_VERSION: u8 = 3;

/// The version of each server's declaration, or `None` where it is not in the plan.
pub type PlanVersions = [Option<u8>; SERVERS];

pub fn server_id(server: usize) -> ServerId {
    ServerId::new(&format!("s{server}"))
}

fn spec(server: usize, version: u8) -> ServerSpec {
    let endpoint = Template::literal(version.to_string());
    if server == REMOTE {
        ServerSpec::Remote(RemoteSpec {
            headers_helper: None,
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
        project: (server == PER_PROJECT).then_some(Project::Absent),
        pauses: 0,
        folder: None,
        liveness: Duration::ZERO,
        ca_file: None,
        detached_children: DetachedChildren::End,
    };

    let mut tuning = Tuning::with_risk(Risk::Low);
    tuning.idle_limit = IDLE_LIMIT;
    tuning.start = Some(match version {
        MANUAL_VERSION => Start::Manual,
        ON_USE_VERSION => Start::OnUse,
        _ => Start::Auto,
    });

    Arc::new(Target {
        launch,
        tuning,
        is_runnable: true,
    })
}

pub fn project(number: usize) -> Project {
    Project::Folder(format!("/p{number}").into())
}

pub struct FakeTask {
    epoch: Epoch,
    pub target: Arc<Target>,
    pub project: Project,
    pub is_ending: bool,
}

pub struct FakeTimer {
    id: InstanceId,
    epoch: Epoch,
    pub delay: Duration,
}

pub struct World {
    pub machine: Machine,
    pub now: Timestamp,
    pub plan: BTreeMap<ServerId, Arc<Target>>,
    pub tasks: BTreeMap<InstanceId, FakeTask>,

    /// One agent in each project.
    agents: [Arc<Starter>; PROJECTS],

    /// The instance that each open call holds.
    pub calls: Vec<InstanceId>,

    /// Those for retries. Never removed, so that any may fire late or twice.
    pub timers: Vec<FakeTimer>,

    /// These fire on time.
    idle_timers: Vec<(Timestamp, InstanceId)>,

    pub starts: usize,
}

impl World {
    pub fn new(versions: PlanVersions) -> Self {
        let agent = |number| {
            let host = Host::default();
            let project = project(number);
            Arc::new(Starter { host, project })
        };

        let mut world = Self {
            machine: Machine::new(RetryPolicy::Backoff, 1),
            now: Timestamp::UNIX_EPOCH,
            plan: BTreeMap::new(),
            tasks: BTreeMap::new(),
            agents: std::array::from_fn(agent),
            calls: Vec::new(),
            timers: Vec::new(),
            idle_timers: Vec::new(),
            starts: 0,
        };
        world.replan(versions);
        world
    }

    pub fn demand(&self, server: usize, project: usize) -> Demand {
        Demand {
            server: server_id(server),
            starter: self.agents[project].clone(),
        }
    }

    /// The agent of the first project keeps the `auto` servers.
    pub fn replan(&mut self, versions: PlanVersions) {
        let mut kept = Vec::new();
        self.plan.clear();

        for (server, version) in versions.into_iter().enumerate() {
            let Some(version) = version else { continue };
            let target = target(server, version);
            if target.tuning.start == Some(Start::Auto) {
                kept.push(self.demand(server, 0));
            }
            self.plan.insert(server_id(server), target);
        }

        let targets = self.plan.clone();
        self.apply(Input::Plan { targets, kept });
    }

    pub fn apply(&mut self, input: Input) {
        for effect in self.machine.apply(input, self.now) {
            match effect {
                Effect::Start {
                    id,
                    epoch,
                    target,
                    starter,
                } => {
                    self.starts += 1;
                    let task = FakeTask {
                        epoch,
                        target,
                        project: starter.project.clone(),
                        is_ending: false,
                    };
                    let earlier_task = self.tasks.insert(id, task);
                    assert!(earlier_task.is_none(), "two live copies");
                }
                Effect::Stop(id) => {
                    let task = self.tasks.get_mut(&id).expect("stopped what never started");
                    task.is_ending = true;
                }
                Effect::Forget(id) => assert!(!self.tasks.contains_key(&id), "forgot a live copy"),
                Effect::StartRetryTimer { id, epoch, delay } => {
                    self.timers.push(FakeTimer { id, epoch, delay });
                }
                Effect::StartIdleTimer { id, delay } => {
                    self.idle_timers.push((self.now + delay, id))
                }
            }
        }
    }

    pub fn instance(&self, server: usize, in_project: usize) -> Option<InstanceId> {
        let server = self.machine.server(&server_id(server))?;
        Some(server.instance_for(&project(in_project))?.id.clone())
    }

    /// As the owner does for a call.
    pub fn begin_call(&mut self, server: usize, project: usize) {
        self.apply(Input::Wake(self.demand(server, project)));

        let id = self.instance(server, project);
        if let Some(id) = id.filter(|id| self.machine.instance(id).is_some_and(|it| it.is_awake()))
        {
            self.calls.push(id.clone());
            self.apply(Input::Hold(id));
        }
    }

    pub fn end_call(&mut self, index: usize) {
        if index < self.calls.len() {
            let id = self.calls.remove(index);
            self.apply(Input::Release(id));
        }
    }

    pub fn pass(&mut self, time: Duration) {
        self.now += time;

        let now = self.now;
        let due = Vec::from_iter(self.idle_timers.extract_if(.., |(at, _)| *at <= now));
        for (_, id) in due {
            self.observe(id, Epoch::default(), Observation::IdleCheckDue);
        }
    }

    fn observe(&mut self, id: InstanceId, epoch: Epoch, observation: Observation) {
        self.apply(Input::Observed {
            id,
            epoch,
            observation,
        });
    }

    /// A task may report even after it was told to stop.
    fn report(&mut self, id: Option<InstanceId>, observation: Observation) {
        let Some((id, task)) = id.and_then(|id| Some((id.clone(), self.tasks.get_mut(&id)?)))
        else {
            return;
        };
        let epoch = task.epoch;

        match &observation {
            Observation::Lost(_) => task.is_ending = true,
            Observation::Ended if task.is_ending => drop(self.tasks.remove(&id)),
            Observation::Ended => return,
            Observation::AskedForRoots(given) => task.project = given.clone(),
            _ => {}
        }
        self.observe(id, epoch, observation);
    }

    pub fn finish_handshake(&mut self, server: usize, project: usize) {
        self.report(
            self.instance(server, project),
            Observation::Connected(Arc::default()),
        );
    }

    /// During a call from that project.
    pub fn ask_for_roots(&mut self, server: usize, in_project: usize) {
        let id = self.instance(server, in_project);
        self.report(id, Observation::AskedForRoots(project(in_project)));
    }

    pub fn lose(&mut self, server: usize, project: usize, remedy: Remedy) {
        let failure = Failure::new(remedy, "", "");
        self.report(self.instance(server, project), Observation::Lost(failure));
    }

    /// Does nothing to a task that has not failed or been told to stop.
    pub fn end_task(&mut self, index: usize) {
        self.report(self.tasks.keys().nth(index).cloned(), Observation::Ended);
    }

    pub fn crash(&mut self, server: usize, remedy: Remedy) {
        self.lose(server, 0, remedy);
        self.report(self.instance(server, 0), Observation::Ended);
    }

    pub fn fire_timer(&mut self, index: usize) {
        if let Some(timer) = self.timers.get(index) {
            self.observe(timer.id.clone(), timer.epoch, Observation::RetryDue);
        }
    }

    /// Lets every ending task end, every retry begin and every handshake succeed.
    pub fn drain(&mut self) {
        for id in Vec::from_iter(self.tasks.keys().cloned()) {
            self.report(Some(id), Observation::Ended);
        }
        for index in 0..self.timers.len() {
            self.fire_timer(index);
        }
        for id in Vec::from_iter(self.tasks.keys().cloned()) {
            self.report(Some(id), Observation::Connected(Arc::default()));
        }
    }

    pub fn status(&self, server: usize, project: usize) -> Option<&Status> {
        Some(
            &self
                .machine
                .instance(&self.instance(server, project)?)?
                .status,
        )
    }

    pub fn is_running(&self, id: &InstanceId) -> bool {
        self.tasks.get(id).is_some_and(|task| !task.is_ending)
    }

    /// The tasks of a server that have not been told to stop.
    pub fn live_tasks(&self, server: usize) -> Vec<&FakeTask> {
        let of_server = self
            .tasks
            .iter()
            .filter(|(id, _)| id.server == server_id(server));
        let tasks = of_server.map(|(_, task)| task);
        tasks.filter(|task| !task.is_ending).collect()
    }
}
