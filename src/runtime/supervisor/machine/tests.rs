use std::collections::BTreeSet;

use crate::model::credentials::ServerIdentity;
use crate::model::server::{LocalSpec, OAuthClient, RemoteSpec, Risk, Template, Transport, Tuning};
use crate::plan::Launch;

use proptest::prelude::*;

use super::*;

const SERVERS: usize = 3;

fn id(number: usize) -> ServerId {
    ServerId::new(&format!("s{number}"))
}

/// Server 0 is remote. Each `version` is another declaration, and version 2 starts manually.
fn target(number: usize, version: u8) -> Arc<Target> {
    let text = Template::literal(version.to_string());
    let spec = if number == 0 {
        let (transport, oauth) = (Transport::StreamableHttp, OAuthClient::default());
        ServerSpec::Remote(RemoteSpec {
            transport,
            url: text,
            headers: Vec::new(),
            allows_plain_http: false,
            oauth,
        })
    } else {
        ServerSpec::Local(LocalSpec {
            command: text,
            ..LocalSpec::default()
        })
    };
    let owner = ServerIdentity {
        workspace: "/w".into(),
        origin: crate::model::server::ServerOrigin::Workspace,
        key: number.to_string(),
    };
    let launch = Launch {
        spec,
        owner,
        credentials: None,
        passed: BTreeMap::new(),
        folder: None,
        liveness: Duration::ZERO,
    };
    let start = if version == 2 {
        Start::Manual
    } else {
        Start::Auto
    };
    Arc::new(Target {
        launch,
        tuning: Tuning {
            start,
            ..Tuning::with_risk(Risk::Low)
        },
        is_runnable: true,
    })
}

struct Copy {
    epoch: Epoch,
    target: Arc<Target>,
    is_ending: bool,
}

/// The tasks and timers that the machine's effects would make.
struct World {
    machine: Machine,
    now: Timestamp,
    plan: BTreeMap<ServerId, Arc<Target>>,
    copies: BTreeMap<ServerId, Copy>,
    /// Never removed, so that any may fire late or twice.
    timers: Vec<(ServerId, Epoch, Duration)>,
    starts: usize,
}

impl World {
    fn with(versions: [Option<u8>; SERVERS]) -> Self {
        let (plan, copies, timers) = Default::default();
        let mut world = Self {
            machine: Machine::new(true, 1),
            now: Timestamp::UNIX_EPOCH,
            plan,
            copies,
            timers,
            starts: 0,
        };
        world.apply(Input::Engage);
        world.replan(versions);
        world
    }

    fn replan(&mut self, versions: [Option<u8>; SERVERS]) {
        let planned = versions
            .into_iter()
            .enumerate()
            .filter_map(|(at, version)| Some((id(at), target(at, version?))));
        self.plan = planned.collect();
        self.apply(Input::Plan(self.plan.clone()));
    }

    fn apply(&mut self, input: Input) {
        for effect in self.machine.apply(input, self.now) {
            match effect {
                Effect::Start(id, epoch, target) => {
                    self.starts += 1;
                    let other = self.copies.insert(
                        id,
                        Copy {
                            epoch,
                            target,
                            is_ending: false,
                        },
                    );
                    assert!(other.is_none(), "two live copies");
                }
                Effect::Stop(id) => {
                    self.copies
                        .get_mut(&id)
                        .expect("stopped what never started")
                        .is_ending = true
                }
                Effect::Timer(id, epoch, delay) => self.timers.push((id, epoch, delay)),
            }
        }
    }

    /// A task may report even after it was told to stop.
    fn report(&mut self, server: usize, report: Observation) {
        let Some(copy) = self.copies.get_mut(&id(server)) else {
            return;
        };
        let epoch = copy.epoch;
        match report {
            Observation::Lost(_) => copy.is_ending = true,
            Observation::Ended if copy.is_ending => _ = self.copies.remove(&id(server)),
            Observation::Ended => return,
            _ => {}
        }
        self.apply(Input::Report(id(server), epoch, report));
    }

    fn fire(&mut self, timer: usize) {
        if let Some((id, epoch, _)) = self.timers.get(timer).cloned() {
            self.apply(Input::Report(id, epoch, Observation::TimerFired));
        }
    }

    fn crash(&mut self, server: usize, remedy: Remedy) {
        self.report(server, Observation::Lost(Failure::new(remedy, "", "")));
        self.report(server, Observation::Ended);
    }

    fn status(&self, server: usize) -> Option<&Status> {
        self.machine
            .statuses()
            .find(|(other, _)| **other == id(server))
            .map(|(_, status)| status)
    }
}

#[derive(Debug, Clone)]
enum Step {
    Replan([Option<u8>; SERVERS]),
    Connect(usize),
    Disconnect(usize),
    Restart(usize),
    Answer(usize),
    Exit(usize, Remedy),
    End(usize),
    Fire(usize),
}

fn step() -> impl Strategy<Value = Step> {
    let server = || 0..SERVERS;
    let remedy = prop_oneof![8 => Just(Remedy::Retry), 1 => Just(Remedy::Repair), 1 => Just(Remedy::Credentials)];
    prop_oneof![
        1 => proptest::array::uniform3(proptest::option::of(0..3_u8)).prop_map(Step::Replan),
        1 => server().prop_map(Step::Connect),
        1 => server().prop_map(Step::Disconnect),
        1 => server().prop_map(Step::Restart),
        3 => server().prop_map(Step::Answer),
        3 => (server(), remedy).prop_map(|(server, remedy)| Step::Exit(server, remedy)),
        3 => server().prop_map(Step::End),
        3 => (0..12_usize).prop_map(Step::Fire),
    ]
}

proptest! {
    #![proptest_config(crate::seeded(1500))]

    #[test]
    fn there_is_never_a_second_copy_and_it_settles_on_the_plan(steps in proptest::collection::vec(step(), 0..80)) {
        let mut world = World::with([Some(0); SERVERS]);
        let (mut held, mut asked) = (BTreeSet::new(), BTreeSet::new());
        for step in steps {
            match step {
                Step::Replan(versions) => world.replan(versions),
                Step::Connect(server) | Step::Restart(server) => {
                    held.remove(&server);
                    asked.insert(server);
                    world.apply(if matches!(step, Step::Connect(_)) { Input::Connect } else { Input::Restart }(id(server)));
                }
                Step::Disconnect(server) => {
                    held.insert(server);
                    world.apply(Input::Disconnect(id(server)));
                }
                Step::Answer(server) => world.report(server, Observation::Connected(Arc::default())),
                Step::Exit(server, remedy) => world.report(server, Observation::Lost(Failure::new(remedy, "", ""))),
                Step::End(server) => world.report(server, Observation::Ended),
                Step::Fire(timer) => world.fire(timer),
            }
            for (id, _) in world.machine.statuses().filter(|(_, status)| status.server_info().is_some()) {
                prop_assert!(world.copies.get(id).is_some_and(|copy| !copy.is_ending), "connected without a live copy");
            }
        }

        // From here on every server behaves.
        (0..SERVERS).for_each(|server| world.report(server, Observation::Ended));
        (0..world.timers.len()).for_each(|timer| world.fire(timer));
        (0..SERVERS).for_each(|server| world.report(server, Observation::Connected(Arc::default())));
        for server in 0..SERVERS {
            let planned = world.plan.get(&id(server));
            let is_wanted = |it: &&Arc<Target>| !held.contains(&server) && (asked.contains(&server) || it.tuning.start == Start::Auto);
            match (planned.filter(is_wanted), world.status(server), world.copies.get(&id(server))) {
                (Some(wanted), Some(Status::Connected { .. }), Some(copy)) => prop_assert!(copy.target.launch == wanted.launch),
                (Some(_), Some(Status::Failed { .. } | Status::NeedsAuth(_)), None) => {}
                (None, status, None) => prop_assert_eq!(status, planned.map(|_| &Status::Declared)),
                (_, status, _) => prop_assert!(false, "server {server} is unsettled: {status:?}"),
            }
        }
        world.apply(Input::Shutdown);
        (0..SERVERS).for_each(|server| world.report(server, Observation::Ended));
        (0..world.timers.len()).for_each(|timer| world.fire(timer));
        prop_assert!(world.copies.is_empty() && !world.machine.has_tasks());
    }
}

#[test]
fn a_crash_loop_fails_after_five_attempts_with_growing_delays() {
    let mut world = World::with([None, Some(0), None]);
    for attempt in 0..5 {
        world.report(1, Observation::Connected(Arc::default()));
        world.crash(1, Remedy::Retry);
        world.fire(attempt);
    }
    assert!(matches!(
        world.status(1),
        Some(Status::Failed { attempts: 5, .. })
    ));
    assert_eq!(world.starts, 5);
    assert!(
        world
            .timers
            .windows(2)
            .all(|pair| pair[1].2 > pair[0].2 && pair[1].2 != pair[0].2 * 2)
    );
}

#[test]
fn a_remote_server_keeps_trying_at_least_every_half_minute() {
    let mut world = World::with([Some(0), None, None]);
    for attempt in 0..100 {
        world.crash(0, Remedy::Retry);
        world.fire(attempt);
    }
    assert_eq!(world.starts, 101);
    assert!(
        world.timers[10..]
            .iter()
            .all(|(_, _, delay)| (20..=30).contains(&delay.as_secs()))
    );
}

#[test]
fn a_server_that_ran_well_starts_counting_anew() {
    let mut world = World::with([None, Some(0), None]);
    for attempt in 0..20 {
        world.report(1, Observation::Connected(Arc::default()));
        world.now += Duration::from_secs(60);
        world.crash(1, Remedy::Retry);
        assert!(matches!(
            world.status(1),
            Some(Status::Retrying {
                retry: Retry { attempt: 1, .. },
                ..
            })
        ));
        world.fire(attempt);
    }
}

#[test]
fn what_only_the_user_can_mend_is_not_retried() {
    let mut world = World::with([Some(0), Some(0), None]);
    world.crash(0, Remedy::Credentials);
    world.crash(1, Remedy::Repair);
    assert!(matches!(world.status(0), Some(Status::NeedsAuth(_))));
    assert!(matches!(
        world.status(1),
        Some(Status::Failed { attempts: 1, .. })
    ));
    assert!(world.timers.is_empty());
}

#[test]
fn a_new_plan_touches_only_what_changed() {
    let mut world = World::with([Some(0); SERVERS]);
    world.replan([Some(0), Some(1), None]);
    let ending: Vec<bool> = world.copies.values().map(|copy| copy.is_ending).collect();
    assert_eq!(ending, [false, true, true]);
}
