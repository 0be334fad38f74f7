//! Tests of the supervisor's rules.

mod world;

use std::collections::BTreeSet;
use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use proptest::{array, collection, option};

use self::world::{
    FakeTask, IDLE_LIMIT, LOCAL, ON_USE_VERSION, PER_PROJECT, PROJECTS, PlanVersions, REMOTE,
    SERVERS, World, project, server_id,
};
use super::Input;
use crate::model::failure::Remedy;
use crate::model::server::Start;
use crate::model::status::Status;
use crate::seeded;

/// A pair of numbers is a server and a project.
#[derive(Debug, Clone, Copy)]
enum WorldStep {
    Replan(PlanVersions),
    Connect(usize, usize),
    Disconnect(usize),
    Restart(usize, usize),
    BeginCall(usize, usize),
    EndCall(usize),
    Pass(Duration),
    FinishHandshake(usize, usize),
    AskForRoots(usize),
    Lose(usize, usize, Remedy),
    EndTask(usize),
    FireTimer(usize),
}

fn any_step() -> impl Strategy<Value = WorldStep> {
    use WorldStep::*;

    let place = || (0..SERVERS, 0..PROJECTS);
    let versions = array::uniform3(option::of(0..=ON_USE_VERSION));
    let remedy = prop_oneof![
        8 => Just(Remedy::Retry),
        1 => Just(Remedy::Repair),
        1 => Just(Remedy::Credentials),
    ];

    prop_oneof![
        2 => versions.prop_map(Replan),
        1 => place().prop_map(|(server, project)| Connect(server, project)),
        1 => (0..SERVERS).prop_map(Disconnect),
        1 => place().prop_map(|(server, project)| Restart(server, project)),
        4 => place().prop_map(|(server, project)| BeginCall(server, project)),
        4 => (0..3_usize).prop_map(EndCall),
        4 => (0..900_u64).prop_map(|seconds| Pass(Duration::from_secs(seconds))),
        6 => place().prop_map(|(server, project)| FinishHandshake(server, project)),
        1 => (0..PROJECTS).prop_map(AskForRoots),
        3 => (place(), remedy).prop_map(|((server, project), remedy)| Lose(server, project, remedy)),
        4 => (0..5_usize).prop_map(EndTask),
        3 => (0..12_usize).prop_map(FireTimer),
    ]
}

/// What the user has asked for, tracked apart from the machine.
#[derive(Default)]
struct UserRequests {
    connected: BTreeSet<(usize, usize)>,

    /// A restart connects, unless the server runs only for other projects.
    restarted: BTreeSet<(usize, usize)>,
}

impl UserRequests {
    fn record(&mut self, step: WorldStep) {
        match step {
            WorldStep::Connect(server, project) => drop(self.connected.insert((server, project))),
            WorldStep::Restart(server, project) => drop(self.restarted.insert((server, project))),
            WorldStep::Disconnect(server) => {
                self.connected.retain(|(other, _)| *other != server);
                self.restarted.retain(|(other, _)| *other != server);
            }
            _ => {}
        }
    }
}

fn take_step(world: &mut World, step: WorldStep) {
    match step {
        WorldStep::Replan(versions) => world.replan(versions),
        WorldStep::Connect(server, project) => {
            world.apply(Input::Connect(world.demand(server, project)))
        }
        WorldStep::Disconnect(server) => world.apply(Input::Disconnect(server_id(server))),
        WorldStep::Restart(server, project) => {
            world.apply(Input::Restart(world.demand(server, project)))
        }
        WorldStep::BeginCall(server, project) => world.begin_call(server, project),
        WorldStep::EndCall(index) => world.end_call(index),
        WorldStep::Pass(time) => world.pass(time),
        WorldStep::FinishHandshake(server, project) => world.finish_handshake(server, project),
        WorldStep::AskForRoots(project) => world.ask_for_roots(LOCAL, project),
        WorldStep::Lose(server, project, remedy) => world.lose(server, project, remedy),
        WorldStep::EndTask(index) => world.end_task(index),
        WorldStep::FireTimer(index) => world.fire_timer(index),
    }
}

fn is_per_project(world: &World, server: usize) -> bool {
    let state = world.machine.server(&server_id(server));
    state.is_some_and(|state| state.is_per_project())
}

fn check_instances(world: &World, server: usize) -> TestCaseResult {
    let tasks = world.live_tasks(server);
    if !is_per_project(world, server) {
        prop_assert!(tasks.len() <= 1, "a shared server runs twice");
    }

    for number in 0..PROJECTS {
        let serves =
            |task: &&&FakeTask| !is_per_project(world, server) || task.project == project(number);
        let copies = tasks.iter().filter(serves).count();
        prop_assert!(copies <= 1, "a project has two copies");

        let is_connected = matches!(world.status(server, number), Some(Status::Connected { .. }));
        prop_assert!(
            !is_connected || copies == 1,
            "connected without a live copy of its own"
        );
    }
    Ok(())
}

/// Once nothing has been called for the idle limit.
fn check_settled(
    world: &World,
    requests: &UserRequests,
    server: usize,
    number: usize,
) -> TestCaseResult {
    let id = server_id(server);
    let is_disconnected = world
        .machine
        .server(&id)
        .is_some_and(|it| it.is_disconnected);
    let Some(target) = world.plan.get(&id).filter(|_| !is_disconnected) else {
        prop_assert!(world.live_tasks(server).is_empty());
        return Ok(());
    };

    let mut sharers = Vec::from_iter(0..PROJECTS);
    sharers.retain(|other| *other == number || !is_per_project(world, server));
    let asked = |wishes: &BTreeSet<_>| sharers.iter().any(|it| wishes.contains(&(server, *it)));

    let is_automatic = target.tuning.start == Some(Start::Auto) && sharers.contains(&0);
    let is_kept = is_automatic || asked(&requests.connected);

    match world.status(server, number) {
        None | Some(Status::Declared) => prop_assert!(!is_kept, "server {server} does not run"),
        Some(Status::Failed { .. } | Status::NeedsAuth(_)) => {}
        Some(Status::Connected { .. }) => {
            prop_assert!(
                is_kept || asked(&requests.restarted),
                "server {server} stays awake"
            );
            prop_assert!(
                world
                    .live_tasks(server)
                    .iter()
                    .all(|it| it.target.launch == target.launch)
            );
        }
        status => prop_assert!(false, "server {server} is unsettled: {status:?}"),
    }
    Ok(())
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn there_is_never_a_second_copy_and_only_what_is_wanted_stays_awake(
        steps in collection::vec(any_step(), 0..80),
    ) {
        let mut world = World::new([Some(0), Some(ON_USE_VERSION), Some(ON_USE_VERSION)]);
        let mut requests = UserRequests::default();

        for step in steps {
            let mut in_use = world.calls.clone();
            in_use.retain(|id| world.is_running(id));

            requests.record(step);
            take_step(&mut world, step);

            if let WorldStep::Pass(_) | WorldStep::BeginCall(..) | WorldStep::EndCall(_) = step {
                let all_run = in_use.iter().all(|id| world.is_running(id));
                prop_assert!(all_run, "stopped during a call");
            }
            for server in 0..SERVERS {
                check_instances(&world, server)?;
            }
        }

        // From here on every server behaves, and nobody calls.
        while !world.calls.is_empty() {
            world.end_call(0);
        }
        world.drain();
        world.pass(IDLE_LIMIT);
        world.drain();
        for server in 0..SERVERS {
            for project in 0..PROJECTS {
                check_settled(&world, &requests, server, project)?;
            }
        }

        world.apply(Input::Shutdown);
        world.drain();
        prop_assert!(world.tasks.is_empty());
        prop_assert!(!world.machine.has_tasks());
    }
}

#[test]
fn calls_that_come_together_start_one_copy_which_sleeps_after_the_last() {
    let mut world = World::new([None, Some(ON_USE_VERSION), None]);
    assert_eq!(world.starts, 0);

    world.begin_call(LOCAL, 0);
    world.begin_call(LOCAL, 1);
    world.finish_handshake(LOCAL, 0);
    world.end_call(0);
    world.pass(IDLE_LIMIT * 2);
    world.end_call(0);

    let moment = Duration::from_secs(1);
    world.pass(IDLE_LIMIT - moment);
    assert_eq!(world.live_tasks(LOCAL).len(), 1);

    world.pass(moment);
    assert!(world.live_tasks(LOCAL).is_empty());
    assert_eq!(world.starts, 1);
}

#[test]
fn a_shared_copy_that_asks_for_roots_becomes_its_callers() {
    let mut world = World::new([None, Some(ON_USE_VERSION), Some(ON_USE_VERSION)]);
    for project in 0..PROJECTS {
        world.begin_call(LOCAL, project);
        world.begin_call(PER_PROJECT, project);
    }
    let shared = world.instance(LOCAL, 0);
    assert_eq!(world.starts, 3);

    world.ask_for_roots(LOCAL, 1);
    world.begin_call(LOCAL, 0);

    assert_eq!(world.instance(LOCAL, 1), shared);
    assert_eq!(world.starts, 4);
}

#[test]
fn a_crash_loop_fails_after_five_attempts_with_growing_delays() {
    let mut world = World::new([None, Some(0), None]);
    for attempt in 0..5 {
        world.finish_handshake(LOCAL, 0);
        world.crash(LOCAL, Remedy::Retry);
        world.fire_timer(attempt);
    }

    let status = world.status(LOCAL, 0);
    assert!(matches!(status, Some(Status::Failed { attempts: 5, .. })));
    assert_eq!(world.starts, 5);

    for pair in world.timers.windows(2) {
        let earlier = pair[0].delay;
        let later = pair[1].delay;
        assert!(later > earlier);
        assert_ne!(later, earlier * 2, "the delays have no jitter");
    }
}

#[test]
fn a_remote_server_keeps_trying_at_least_every_half_minute() {
    let mut world = World::new([Some(0), None, None]);
    for attempt in 0..100 {
        world.crash(REMOTE, Remedy::Retry);
        world.fire_timer(attempt);
    }

    assert_eq!(world.starts, 101);
    for timer in &world.timers[10..] {
        assert!((20..=30).contains(&timer.delay.as_secs()));
    }
}

#[test]
fn a_server_that_ran_well_starts_counting_anew() {
    let mut world = World::new([None, Some(0), None]);
    for attempt in 0..20 {
        world.finish_handshake(LOCAL, 0);
        world.now += Duration::from_secs(60);
        world.crash(LOCAL, Remedy::Retry);

        let Some(Status::Retrying { retry, .. }) = world.status(LOCAL, 0) else {
            panic!("it is not retrying");
        };
        assert_eq!(retry.attempt, 1);
        world.fire_timer(attempt);
    }
}

#[test]
fn what_only_the_user_can_fix_is_not_retried() {
    let mut world = World::new([Some(0), Some(0), None]);
    world.crash(REMOTE, Remedy::Credentials);
    world.crash(LOCAL, Remedy::Repair);

    let remote = world.status(REMOTE, 0);
    let local = world.status(LOCAL, 0);
    assert!(matches!(remote, Some(Status::NeedsAuth(_))));
    assert!(matches!(local, Some(Status::Failed { attempts: 1, .. })));
    assert!(world.timers.is_empty());
}

#[test]
fn a_new_plan_touches_only_what_changed() {
    let mut world = World::new([Some(0); SERVERS]);
    world.replan([Some(0), Some(1), None]);

    let ending: Vec<bool> = world.tasks.values().map(|task| task.is_ending).collect();
    assert_eq!(ending, [false, true, true]);
}
