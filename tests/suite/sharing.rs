//! One supervisor for each workspace, whoever starts, attaches, quits or dies.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::sync::atomic::{AtomicBool, Ordering};

use rustix::process::Signal;
use serde_json::json;

use crate::support::agent::{ERAS, Era};
use crate::support::{Sandbox, assert_has, send_signal, wait_until};

fn runtime_file(sandbox: &Sandbox, extension: &str) -> std::path::PathBuf {
    let mut files = sandbox
        .path("../run")
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path());
    files
        .find(|path| path.extension().is_some_and(|it| it == extension))
        .unwrap()
}

#[test]
fn three_clients_and_the_screen_share_one_copy_and_outlive_the_owner() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("a", "");
    sandbox.fixture_plugin("b", "modern");
    sandbox.fixture_plugin("held", "");
    let mut owner = sandbox.screen(120, 30, &[]);
    let mut agents = [
        ("one", Era::Legacy),
        ("two", Era::Modern),
        ("three", Era::Legacy),
    ]
    .map(|(name, era)| sandbox.agent(name, era, &[]));
    agents.iter_mut().for_each(|agent| {
        assert_has(
            &agent.call("mcp__a__echo", json!({ "n": 1 }))["content"][0]["text"],
            "1",
        )
    });
    owner
        .expect("", "agents: one, three, two")
        .expect("[", "tools/call echo … three")
        .expect("\x1a", "would freeze");
    owner.expect("Gx", "held … ○ declared");
    assert_eq!(
        [
            sandbox.events("a start").len(),
            sandbox.events("b start").len()
        ],
        [1, 1]
    );

    let in_flight = agents[0].begin("tools/call", json!({ "name": "mcp__a__wait" }));
    agents[0].await_method("notifications/progress");
    send_signal(owner.pid(), Signal::KILL);
    assert_has(
        &agents[0].response(in_flight)["result"]["content"][0]["text"],
        "was not repeated",
    );
    for agent in &mut agents {
        wait_until("calls work again", || {
            ["mcp__a__echo", "mcp__b__echo"]
                .iter()
                .all(|tool| agent.call(tool, json!({}))["isError"].is_null())
        });
    }
    assert_eq!(
        [
            sandbox.alive("a").len(),
            sandbox.alive("b").len(),
            sandbox.alive("held").len(),
            sandbox.events("a tools/call wait").len()
        ],
        [1, 1, 0, 1]
    );

    let mut guest = sandbox.screen(120, 30, &[]);
    guest
        .expect("", "agents: one, three, two")
        .expect(" ", "- disabled");
    wait_until("its tools are gone", || {
        !agents[1].tools().concat().contains("mcp__a__")
    });
    agents
        .into_iter()
        .for_each(|agent| assert_eq!(agent.leave(), 0));
    wait_until("the screen has taken over", || {
        sandbox.server("b")["status"] == "connected" && sandbox.list()["agents"] == json!([])
    });
    assert_eq!(guest.press("q").exit_code(), 0);
    assert!(
        sandbox.alive("b").is_empty() && sandbox.path("../run").read_dir().unwrap().count() == 0
    );
}

#[test]
fn an_attached_screen_stops_saying_connected_while_the_owner_is_frozen() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "");
    sandbox.settings(json!({ "p": { "livenessSeconds": 1 } }));
    let mut owner = sandbox.screen(120, 30, &[]);
    let mut guest = sandbox.screen(160, 30, &[]);
    guest.expect("j", "● connected");
    owner.expect("\x1a", "would freeze");
    send_signal(owner.pid(), Signal::STOP);
    guest
        .expect("", &format!("(process {}) does not answer", owner.pid()))
        .wait_until_gone("● connected");
    send_signal(owner.pid(), Signal::CONT);
    guest
        .expect("", "● connected")
        .wait_until_gone("does not answer");
}

#[test]
fn ten_thousand_calls_from_sixteen_clients_each_get_their_own_answer() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("steady", "quiet");
    sandbox.fixture_plugin("toggled", "quiet");
    let mut agents: Vec<_> = (0..16)
        .map(|number| sandbox.agent("many", ERAS[number % 2], &[]))
        .collect();
    let is_done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Ordering::SeqCst) {
                ["disable", "enable"]
                    .into_iter()
                    .for_each(|command| _ = sandbox.run(&[command, "toggled"]).succeeds());
            }
        });
        let call_many = |(client, agent): (usize, &mut crate::support::agent::Agent)| {
            for batch in 0..25 {
                let arguments: Vec<_> = (0..25)
                    .map(|call| json!({ "text": format!("{client} {batch} {call}") }))
                    .collect();
                let ids: Vec<_> = arguments
                    .iter()
                    .map(|it| {
                        agent.begin(
                            "tools/call",
                            json!({ "name": "mcp__steady__echo", "arguments": it }),
                        )
                    })
                    .collect();
                ids.into_iter().zip(arguments).for_each(|(id, sent)| {
                    assert_eq!(
                        agent.response(id)["result"]["content"][0]["text"],
                        sent.to_string()
                    )
                });
            }
        };
        let clients: Vec<_> = agents
            .iter_mut()
            .enumerate()
            .map(|client| scope.spawn(move || call_many(client)))
            .collect();
        let outcomes: Vec<_> = clients
            .into_iter()
            .map(|client| client.join().is_ok())
            .collect();
        is_done.store(true, Ordering::SeqCst);
        assert_eq!(outcomes, [true; 16]);
    });
    assert!(sandbox.events("steady start").len() == 1 && sandbox.events("toggled start").len() > 1);
}

#[test]
fn starts_at_the_same_instant_over_a_stale_socket_in_a_very_long_path_make_one_owner() {
    let mut sandbox = Sandbox::new();
    sandbox.workspace = sandbox.home.join("long".repeat(50)).join("path".repeat(50));
    sandbox.set_env("PLUGDECK_WORKSPACE", sandbox.workspace.clone());
    sandbox.fixture_plugin("p", "");
    let mut first = sandbox.supervisor();
    first.tools();
    drop(first);
    assert_eq!(
        runtime_file(&sandbox, "sock")
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o600
    );
    assert_eq!(sandbox.server("p")["status"], "declared");
    let mut agents: Vec<_> = (0..6)
        .map(|_| sandbox.silent_agent("agent", Era::Modern, &[]))
        .collect();
    agents
        .iter_mut()
        .for_each(|agent| assert!(agent.call("mcp__p__echo", json!({}))["isError"].is_null()));
    assert_eq!(
        (sandbox.events("p start").len(), sandbox.alive("p").len()),
        (2, 1)
    );
}

#[test]
fn a_peer_of_another_version_is_named_and_left_alone() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "");
    drop(sandbox.supervisor());
    let (lock, socket) = (
        std::fs::File::open(runtime_file(&sandbox, "lock")).unwrap(),
        runtime_file(&sandbox, "sock"),
    );
    lock.lock().unwrap();
    std::fs::remove_file(&socket).unwrap();
    let listener = std::os::unix::net::UnixListener::bind(socket).unwrap();
    std::thread::spawn(move || {
        listener.incoming().try_for_each(|guest| {
            guest?.write_all(b"{\"plugdeck\":\"9.0.0\",\"protocol\":7,\"pid\":1}\n")
        })
    });
    sandbox
        .run(&["serve"])
        .exits(1, "another version, plugdeck 9.0.0");
    sandbox.run(&["list"]).exits(0, "not live");
}

#[test]
fn a_folder_that_others_can_open_is_not_used() {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path("../run")).unwrap();
    std::fs::set_permissions(sandbox.path("../run"), PermissionsExt::from_mode(0o777)).unwrap();
    sandbox.run(&["serve"]).exits(1, "only you can open");
}

#[test]
fn commands_use_the_running_supervisor_or_say_that_there_is_none() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "banner");
    for command in ["connect", "disconnect", "restart", "logs"] {
        sandbox
            .run(&[command, "p"])
            .exits(1, "no supervisor is running");
    }
    let _supervisor = sandbox.supervisor();
    let pid = sandbox.await_status("p", "connected")["pid"].take();
    sandbox.run(&["tools"]).exits(0, "mcp__p__echo");
    assert_eq!(
        (
            sandbox.about("p")["pid"].take(),
            sandbox.events("p start").len()
        ),
        (pid, 1)
    );

    let mut following = sandbox.spawn(&["logs", "p", "-f"]);
    let mut lines = BufReader::new(following.0.stdout.take().unwrap())
        .lines()
        .map(Result::unwrap);
    assert!(lines.any(|line| line.contains("connected")));
    sandbox.run(&["disconnect", "p"]).succeeds();
    assert!(lines.any(|line| line.contains("disconnected")) && sandbox.alive("p").is_empty());
    sandbox
        .run(&["call", "mcp__p__rich"])
        .exits(1, "You disconnected it");
}
