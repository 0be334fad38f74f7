//! One supervisor for each workspace, whoever starts, attaches, quits or dies.

use std::fs::{self, File, Permissions};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use rustix::process::Signal;
use serde_json::json;

use crate::support::agent::{Agent, ERAS, Era, assert_tool_error, success_text};
use crate::support::{Sandbox, is_alive, pid_of, send_signal, wait_until};

fn runtime_files(sandbox: &Sandbox) -> Vec<PathBuf> {
    let entries = sandbox.path("../run").read_dir().unwrap();
    entries.map(|entry| entry.unwrap().path()).collect()
}

pub fn runtime_file(sandbox: &Sandbox, extension: &str) -> PathBuf {
    runtime_files(sandbox)
        .into_iter()
        .find(|path| path.extension().is_some_and(|found| found == extension))
        .unwrap()
}

fn echo_works(agent: &mut Agent, tool: &str) -> bool {
    let call = json!({ "name": tool, "arguments": { "text": "again" } });
    let response = agent.request("tools/call", call);

    let result = &response["result"];
    result["content"][0]["text"] == r#"{"text":"again"}"# && result.get("isError").is_none()
}

#[test]
fn three_clients_and_the_screen_share_one_copy_and_outlive_the_owner() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("a", "");
    sandbox.fixture_plugin("b", "modern");
    sandbox.fixture_plugin("held", "");
    let mut owner = sandbox.screen(120, 30, &[]);

    // A server that is still starting when an agent arrives is started anew.
    owner.wait_for("3 of 3");
    let mut agents = [
        sandbox.agent("one", Era::Legacy, &[]),
        sandbox.agent("two", Era::Modern, &[]),
        sandbox.agent("three", Era::Legacy, &[]),
    ];

    // All of them use the owner's copy of each server.
    for agent in &mut agents {
        let result = agent.call("mcp__a__echo", json!({ "n": 1 }));
        assert_eq!(success_text(&result), r#"{"n":1}"#);
    }
    owner
        .expect("", "serving one, three, two")
        .expect("[", "tools/call echo … three")
        .expect("Gx", "held … ○ declared");
    assert_eq!(sandbox.events("a start").len(), 1);
    assert_eq!(sandbox.events("b start").len(), 1);

    // The supervisor dies in the middle of a call, and the agents start another.
    assert_eq!(owner.press("q").exit_code(), 0);
    let supervisor = sandbox.supervisor_pid();
    let in_flight = agents[0].begin("tools/call", json!({ "name": "mcp__a__wait" }));
    agents[0].await_method("notifications/progress");
    send_signal(supervisor, Signal::KILL);

    let interrupted = agents[0].await_result(in_flight);
    assert_tool_error(&interrupted, "was not repeated");
    for agent in &mut agents {
        wait_until("calls work again", || {
            echo_works(agent, "mcp__a__echo") && echo_works(agent, "mcp__b__echo")
        });
    }
    assert_eq!(sandbox.alive("a").len(), 1);
    assert_eq!(sandbox.alive("b").len(), 1);
    assert_eq!(sandbox.alive("held").len(), 0);
    assert_eq!(sandbox.server("held")["status"], "declared");
    assert_eq!(sandbox.events("a tools/call wait").len(), 1);

    // A second screen attaches, and disables `a` for everyone.
    let mut guest = sandbox.screen(120, 30, &[]);
    guest
        .expect("", "serving one, three, two")
        .expect(" ", "- disabled");

    wait_until("its tools are gone", || {
        let names = agents[1].tools().concat();
        names.contains("mcp__b__") && !names.contains("mcp__a__")
    });

    // The agents leave, and the screen keeps the supervisor.
    for agent in agents {
        assert_eq!(agent.leave(), 0);
    }

    wait_until("only the screen is left", || {
        sandbox.server("b")["status"] == "connected" && sandbox.list()["agents"] == json!([])
    });

    // The last to leave cleans up.
    assert_eq!(guest.press("q").exit_code(), 0);

    assert!(sandbox.alive("b").is_empty());
    assert!(runtime_files(&sandbox).is_empty());
}

#[test]
fn an_attached_screen_stops_saying_connected_while_the_owner_is_frozen() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "");
    sandbox.settings(json!({ "p": { "livenessSeconds": 1 } }));
    let _first = sandbox.screen(120, 30, &[]);
    let mut guest = sandbox.screen(160, 30, &[]);
    guest.expect("j", "● connected");
    let owner = sandbox.supervisor_pid();

    send_signal(owner, Signal::STOP);

    guest.wait_for(&format!("(process {}) does not answer", owner));
    guest.wait_until_gone("● connected");

    send_signal(owner, Signal::CONT);

    guest.wait_for("● connected");
    guest.wait_until_gone("does not answer");
}

/// Makes 25 batches of 25 calls at once, each with arguments that no other call has.
fn call_in_batches(client: usize, agent: &mut Agent) {
    for batch in 0..25 {
        let mut in_flight = Vec::new();
        for call in 0..25 {
            let arguments = json!({ "text": format!("{client} {batch} {call}") });
            let params = json!({ "name": "mcp__steady__echo", "arguments": arguments });
            in_flight.push((agent.begin("tools/call", params), arguments));
        }

        for (id, arguments) in in_flight {
            let result = agent.await_result(id);
            assert_eq!(result["content"][0]["text"], arguments.to_string());
        }
    }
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

    let successes = thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Ordering::SeqCst) {
                sandbox.run(&["disable", "toggled"]).succeeds();
                sandbox.run(&["enable", "toggled"]).succeeds();
            }
        });

        let mut clients = Vec::new();
        for (number, agent) in agents.iter_mut().enumerate() {
            clients.push(scope.spawn(move || call_in_batches(number, agent)));
        }

        // A client's panic must not skip the stop, or the scope would never end.
        let successes: Vec<_> = clients
            .into_iter()
            .map(|client| client.join().is_ok())
            .collect();
        is_done.store(true, Ordering::SeqCst);
        successes
    });

    assert_eq!(successes, [true; 16]);
    assert_eq!(sandbox.events("steady start").len(), 1);
    assert!(sandbox.events("toggled start").len() > 1);
}

#[test]
fn starts_at_the_same_instant_over_a_stale_socket_in_a_very_long_path_make_one_owner() {
    let mut sandbox = Sandbox::new();
    sandbox.workspace = sandbox.home.join("long".repeat(50)).join("path".repeat(50));
    sandbox.set_env("PLUGDECK_WORKSPACE", sandbox.workspace.clone());
    sandbox.write("plugins/.keep", "");
    sandbox.kill_a_supervisor();
    sandbox.fixture_plugin("p", "");

    let socket = runtime_file(&sandbox, "sock").metadata().unwrap();
    assert_eq!(socket.permissions().mode() & 0o777, 0o600);
    assert_eq!(sandbox.server("p")["status"], "declared");

    let mut agents: Vec<_> = (0..6)
        .map(|_| sandbox.silent_agent("agent", Era::Modern, &[]))
        .collect();

    for agent in &mut agents {
        assert!(echo_works(agent, "mcp__p__echo"));
    }
    assert_eq!(sandbox.events("p start").len(), 1);
}

#[test]
fn a_peer_of_another_version_is_named_and_left_alone() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "");

    // The test poses as the peer, with the lock and socket that a killed supervisor has left.
    sandbox.kill_a_supervisor();
    let lock = File::open(runtime_file(&sandbox, "lock")).unwrap();
    lock.lock().unwrap();
    let socket = runtime_file(&sandbox, "sock");
    fs::remove_file(&socket).unwrap();
    let listener = UnixListener::bind(&socket).unwrap();
    let stand_in = sandbox.remote("name=peer");
    let peer_pid = stand_in.process.0.id() as i32;
    let greeting = json!({ "plugdeck": "9.0.0", "protocol": 7, "pid": peer_pid });
    thread::spawn(move || {
        let line = format!("{greeting}\n");
        listener
            .incoming()
            .try_for_each(|guest| guest?.write_all(line.as_bytes()))
    });

    let serve = sandbox.run(&["serve"]);
    let list = sandbox.run(&["list"]);

    serve.exits(1, "another version, plugdeck 9.0.0");
    list.exits(0, "not live");
    assert!(is_alive(peer_pid));
    assert!(socket.exists());
}

#[test]
fn a_folder_that_others_can_open_is_not_used() {
    let sandbox = Sandbox::new();
    let folder = sandbox.path("../run");
    fs::create_dir(&folder).unwrap();
    fs::set_permissions(&folder, Permissions::from_mode(0o777)).unwrap();

    let serve = sandbox.run(&["serve"]);

    serve.exits(1, "only you can open");
    assert!(runtime_files(&sandbox).is_empty());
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
    let server = sandbox.await_status("p", "connected");

    sandbox.run(&["tools"]).exits(0, "mcp__p__echo");
    assert_eq!(sandbox.about("p")["pid"], pid_of(&server));
    assert_eq!(sandbox.events("p start").len(), 1);

    let mut follower = sandbox.spawn(&["logs", "p", "-f"]);
    let stdout = BufReader::new(follower.0.stdout.take().unwrap());
    let mut log = stdout.lines().map(Result::unwrap);
    let connection = log.find(|line| line.contains("connected")).unwrap();
    assert!(!connection.contains("disconnected"), "{connection}");

    sandbox.run(&["disconnect", "p"]).succeeds();

    assert!(log.any(|line| line.contains("disconnected")));
    assert!(sandbox.alive("p").is_empty());
    sandbox
        .run(&["call", "mcp__p__rich"])
        .exits(1, "You disconnected it");
}

#[test]
fn a_runtime_folder_that_is_too_long_for_a_socket_says_what_to_do() {
    let mut sandbox = Sandbox::new();
    sandbox.set_env("PLUGDECK_RUNTIME_DIR", sandbox.home.join("long".repeat(30)));
    sandbox
        .run(&["serve"])
        .exits(1, "name a shorter one in PLUGDECK_RUNTIME_DIR");
}
