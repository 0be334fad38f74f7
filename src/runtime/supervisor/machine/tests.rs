//! Tests of the supervisor's rules.

mod world;

use std::collections::BTreeSet;
use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use proptest::{array, collection, option};

use self::world::{LOCAL, PlanVersions, REMOTE, SERVERS, World, server_id};
use super::Input;
use crate::model::failure::Remedy;
use crate::model::server::Start;
use crate::model::status::Status;
use crate::plan::Target;
use crate::seeded;

#[derive(Debug, Clone)]
enum WorldStep {
    Replan(PlanVersions),
    Connect(usize),
    Disconnect(usize),
    Restart(usize),
    FinishHandshake(usize),
    Lose { server: usize, remedy: Remedy },
    EndTask(usize),
    FireTimer(usize),
}

fn any_step() -> impl Strategy<Value = WorldStep> {
    let server = || 0..SERVERS;
    let versions = array::uniform3(option::of(0..3_u8));
    let remedy = prop_oneof![
        8 => Just(Remedy::Retry),
        1 => Just(Remedy::Repair),
        1 => Just(Remedy::Credentials),
    ];

    prop_oneof![
        1 => versions.prop_map(WorldStep::Replan),
        1 => server().prop_map(WorldStep::Connect),
        1 => server().prop_map(WorldStep::Disconnect),
        1 => server().prop_map(WorldStep::Restart),
        3 => server().prop_map(WorldStep::FinishHandshake),
        3 => (server(), remedy).prop_map(|(server, remedy)| WorldStep::Lose { server, remedy }),
        3 => server().prop_map(WorldStep::EndTask),
        3 => (0..12_usize).prop_map(WorldStep::FireTimer),
    ]
}

/// What the user has asked for, tracked apart from the machine.
#[derive(Default)]
struct UserRequests {
    connected: BTreeSet<usize>,
    disconnected: BTreeSet<usize>,
}

impl UserRequests {
    fn record(&mut self, step: &WorldStep) {
        match *step {
            WorldStep::Connect(server) | WorldStep::Restart(server) => {
                self.disconnected.remove(&server);
                self.connected.insert(server);
            }
            WorldStep::Disconnect(server) => {
                self.disconnected.insert(server);
            }
            _ => {}
        }
    }

    fn should_run(&self, server: usize, target: &Target) -> bool {
        if self.disconnected.contains(&server) {
            return false;
        }
        self.connected.contains(&server) || target.tuning.start == Start::Auto
    }
}

fn take_step(world: &mut World, step: WorldStep) {
    match step {
        WorldStep::Replan(versions) => world.replan(versions),
        WorldStep::Connect(server) => world.apply(Input::Connect(server_id(server))),
        WorldStep::Disconnect(server) => world.apply(Input::Disconnect(server_id(server))),
        WorldStep::Restart(server) => world.apply(Input::Restart(server_id(server))),
        WorldStep::FinishHandshake(server) => world.finish_handshake(server),
        WorldStep::Lose { server, remedy } => world.lose(server, remedy),
        WorldStep::EndTask(server) => world.end_task(server),
        WorldStep::FireTimer(index) => world.fire_timer(index),
    }
}

fn check_connected_servers_have_tasks(world: &World) -> TestCaseResult {
    for (id, status) in world.machine.statuses() {
        if status.server_info().is_some() {
            let has_live_task = world.tasks.get(id).is_some_and(|task| !task.is_ending);
            prop_assert!(has_live_task, "connected without a live copy");
        }
    }
    Ok(())
}

fn check_settled(world: &World, requests: &UserRequests, server: usize) -> TestCaseResult {
    let id = server_id(server);
    let planned = world.plan.get(&id);
    let status = world.status(server);
    let task = world.tasks.get(&id);

    let Some(wanted) = planned.filter(|target| requests.should_run(server, target)) else {
        prop_assert!(task.is_none(), "server {server} runs unwanted: {status:?}");
        prop_assert_eq!(status, planned.map(|_| &Status::Declared));
        return Ok(());
    };

    if let Some(task) = task {
        let is_connected = matches!(status, Some(Status::Connected { .. }));
        prop_assert!(is_connected, "server {server} is unsettled: {status:?}");
        prop_assert!(task.target.launch == wanted.launch);
    } else {
        let has_given_up = matches!(status, Some(Status::Failed { .. } | Status::NeedsAuth(_)));
        prop_assert!(has_given_up, "server {server} is unsettled: {status:?}");
    }
    Ok(())
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn there_is_never_a_second_copy_and_it_settles_on_the_plan(
        steps in collection::vec(any_step(), 0..80),
    ) {
        let mut world = World::new([Some(0); SERVERS]);
        let mut requests = UserRequests::default();
        for step in steps {
            requests.record(&step);
            take_step(&mut world, step);
            check_connected_servers_have_tasks(&world)?;
        }

        // From here on every server behaves.
        world.drain();
        for server in 0..SERVERS {
            world.finish_handshake(server);
        }
        for server in 0..SERVERS {
            check_settled(&world, &requests, server)?;
        }

        world.apply(Input::Shutdown);
        world.drain();
        prop_assert!(world.tasks.is_empty());
        prop_assert!(!world.machine.has_tasks());
    }
}

#[test]
fn a_crash_loop_fails_after_five_attempts_with_growing_delays() {
    let mut world = World::new([None, Some(0), None]);
    for attempt in 0..5 {
        world.finish_handshake(LOCAL);
        world.crash(LOCAL, Remedy::Retry);
        world.fire_timer(attempt);
    }

    let status = world.status(LOCAL);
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
        world.finish_handshake(LOCAL);
        world.now += Duration::from_secs(60);
        world.crash(LOCAL, Remedy::Retry);

        let Some(Status::Retrying { retry, .. }) = world.status(LOCAL) else {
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

    let remote = world.status(REMOTE);
    let local = world.status(LOCAL);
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
