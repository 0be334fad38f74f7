//! `serve --agent`: the gateway, fitted to one agent.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::net::UnixListener;
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::host_entries::{CLAUDE, declare};
use crate::project::answer_roots;
use crate::sharing::runtime_file;
use crate::support::agent::{Agent, ERAS, Era, assert_tool_error, modern_meta, success_text};
use crate::support::{Sandbox, assert_has, each, fixture, wait_until};

const CODEX: &[&str] = &["--agent", "codex"];

pub fn initialize_params(capabilities: Value) -> Value {
    json!({
        "protocolVersion": "2025-11-25",
        "capabilities": capabilities,
        "clientInfo": { "name": "agent", "version": "1" },
    })
}

/// The whole response to the handshake of the agent's era.
pub fn handshake(agent: &mut Agent) -> Value {
    match agent.era {
        Era::Legacy => agent.request("initialize", initialize_params(json!({}))),
        Era::Modern => agent.request("server/discover", json!({})),
    }
}

#[track_caller]
fn instructions(agent: &mut Agent) -> String {
    let response = handshake(agent);
    let text = response["result"]["instructions"].as_str();
    text.unwrap_or_else(|| panic!("{response}")).to_owned()
}

fn instructed_plugin(sandbox: &Sandbox, name: &str, instructions: &str) {
    let greeting = json!({
        "protocolVersion": "2025-11-25",
        "capabilities": { "tools": {} },
        "serverInfo": { "name": name, "version": "1" },
        "instructions": instructions,
    });
    sandbox.scripted_plugin(name, json!({ "initialize": greeting }));
}

/// What each tool answers, which names it and its server, with the name that it is offered under.
fn names_by_answer(agent: &mut Agent) -> Value {
    let mut names = json!({});
    for name in agent.tools() {
        let result = agent.call(&name, json!({}));
        names[success_text(&result)] = name.into();
    }
    names
}

#[test]
fn the_first_answers_have_a_slow_server_too() {
    for era in ERAS {
        let sandbox = Sandbox::new();
        sandbox.fixture_plugin("fast", "tools=one");
        sandbox.fixture_plugin("slow", "tools=two slow-start=3.5");
        let mut agent = sandbox.silent_agent("agent", era, CODEX);

        assert_eq!(
            instructions(&mut agent),
            "### fast\nUse echo first.\n\n### slow\nUse echo first."
        );
        assert_eq!(agent.tools(), ["fast__one", "slow__two"]);
        assert_eq!(
            success_text(&agent.call("slow__two", json!({}))),
            "two of slow"
        );

        let prompts = agent.result("prompts/list", json!({}));
        assert_eq!(
            each(&prompts["prompts"], "name"),
            ["fast__greet", "slow__greet"]
        );
        let params = json!({ "name": "slow__greet", "arguments": { "who": "Ada" } });
        let prompt = agent.result("prompts/get", params);
        assert_eq!(prompt["messages"][0]["content"]["text"], "Greet Ada");
    }
}

#[test]
fn the_id_is_shortened_before_the_tool_and_a_name_works_before_any_list() {
    let sandbox = Sandbox::new();
    let id = "a-server-with-a-rather-long-id";
    let longest_kept = "k".repeat(43);
    let middle = "m".repeat(60);
    let tools =
        format!("short,create_pull_request_review,{longest_kept},a{middle}1,a{middle}2,x.y");
    sandbox.fixture_plugin(id, &format!("tools={tools}"));

    let mut agent = sandbox.agent("agent", Era::Legacy, CODEX);
    let names = agent.tools();

    assert_eq!(names.len(), 6);
    assert!(names.iter().all(|name| name.len() <= 49), "{names:?}");
    assert_eq!(names[0], format!("{id}__short"));
    assert!(names[1].starts_with("a-server-with-a_"), "{names:?}");
    assert!(names[1].ends_with("__create_pull_request_review"));
    assert!(names[2].ends_with(&format!("__{longest_kept}")));
    assert!(names[3].ends_with("m1") && names[4].ends_with("m2"));
    assert_eq!(names[5], format!("{id}__x_y"));

    let mut resumed = sandbox.silent_agent("resumed", Era::Modern, CODEX);
    for (name, tool) in names.iter().zip(tools.split(',')) {
        let result = resumed.call(name, json!({}));
        assert_eq!(success_text(&result), format!("{tool} of {id}"));
    }
}

#[test]
fn names_differ_for_every_agent_and_stay_when_a_rival_goes() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("a-b", "tools=t,x-y,x_y");
    sandbox.fixture_plugin("a_b", "tools=t");
    sandbox.fixture_plugin("c", "tools=d__e");
    sandbox.plugin("c__d", json!({ "c__d": fixture("name=cd tools=e") }));
    let mut agent = sandbox.agent("agent", Era::Legacy, CODEX);

    let all = names_by_answer(&mut agent);
    let folded: HashSet<String> = agent
        .tools()
        .iter()
        .map(|name| name.replace('-', "_"))
        .collect();
    assert_eq!(folded.len(), 6, "{all}");
    let mut resumed = sandbox.silent_agent("resumed", Era::Modern, CODEX);
    let result = resumed.call(all["x_y of a-b"].as_str().unwrap(), json!({}));
    assert_eq!(success_text(&result), "x_y of a-b");
    assert_eq!(all["t of a-b"], "a-b__t");
    assert_eq!(all["e of cd"], "c__d__e");

    sandbox.run(&["disable", "a-b"]).succeeds();
    sandbox.run(&["disable", "c__d"]).succeeds();

    let rest = json!({ "t of a_b": all["t of a_b"], "d__e of c": all["d__e of c"] });
    let mut newcomer = sandbox.agent("newcomer", Era::Legacy, CODEX);
    assert_eq!(names_by_answer(&mut newcomer), rest);
    assert_eq!(names_by_answer(&mut agent), rest);
}

#[test]
fn instructions_get_fair_shares_and_only_with_an_offered_tool() {
    let sandbox = Sandbox::new();
    instructed_plugin(&sandbox, "a", &"é".repeat(9000));
    instructed_plugin(&sandbox, "b", &"ü".repeat(5000));
    instructed_plugin(&sandbox, "brief", "Be brief.");
    sandbox.fixture_plugin("hidden", "tools=one");
    sandbox.settings(json!({ "hidden": { "blockedTools": ["one"] } }));
    let _keeper = sandbox.agent("keeper", Era::Legacy, CODEX);
    sandbox.await_status("hidden", "connected");

    let text =
        instructions(&mut sandbox.silent_agent("agent", Era::Legacy, &["--agent", "claude"]));

    assert!((4090..=4096).contains(&text.len()), "{}", text.len());
    assert_eq!(text.matches('é').count(), text.matches('ü').count());
    assert!(text.ends_with("…\n\n### brief\nBe brief."), "{text}");
}

#[test]
fn a_hung_server_is_waited_for_once_and_a_failed_one_never() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("fast", "tools=one");
    sandbox.fixture_plugin("broken", "exit=3");
    sandbox.fixture_plugin("hung", "hang");
    sandbox.settings(json!({ "hung": { "connectTimeoutSeconds": 600 } }));

    // Claude Code's time runs out twice, by when the server has long been waited for.
    let claude = ["--agent", "claude"];
    let mut first = sandbox.agent("first", Era::Legacy, &claude);
    let _second = sandbox.agent("second", Era::Modern, &claude);

    let start = Instant::now();
    let mut late = sandbox.agent("late", Era::Legacy, CODEX);
    assert_eq!(first.tools(), ["fast__one"]);
    assert_eq!(late.tools(), ["fast__one"]);
    assert!(start.elapsed() < Duration::from_secs(5));
    assert_eq!(sandbox.server("hung")["status"], "connecting");
}

#[test]
fn a_discovery_that_the_agent_has_given_up_gets_no_answer() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("slow", "tools=one slow-start=1");
    let mut agent = sandbox.silent_agent("agent", Era::Legacy, CODEX);

    let params = json!({ "_meta": modern_meta("agent") });
    agent.send(json!({ "id": "probe", "method": "server/discover", "params": params }));

    assert_eq!(instructions(&mut agent), "### slow\nUse echo first.");
    assert_eq!(agent.tools(), ["slow__one"]);
    assert!(agent.unread.iter().all(|message| message["id"] != "probe"));
}

#[track_caller]
fn project_of_server(agent: &mut Agent) -> Value {
    let result = agent.call("p__about", json!({}));
    let about: Value = serde_json::from_str(success_text(&result)).unwrap();
    about["args"][1].clone()
}

/// `p` uses the project, and the agent names its root only after the handshake.
fn serve_with_roots(name: &str) -> (Sandbox, Value) {
    let sandbox = Sandbox::new();
    declare(
        &sandbox,
        CLAUDE,
        fixture("name=p ${CLAUDE_PROJECT_DIR} tools=about"),
    );
    sandbox.fixture_plugin("slow", "tools=one slow-start=1.5");
    let shop = sandbox.home.join("shop");
    fs::create_dir(&shop).unwrap();

    let mut agent = sandbox.silent_agent("agent", Era::Legacy, &["--agent", name]);
    let greeting = agent.result("initialize", initialize_params(json!({ "roots": {} })));
    agent.send(json!({ "method": "notifications/initialized" }));
    let list = agent.begin("tools/list", json!({}));

    answer_roots(&mut agent, &[&shop]);

    assert_eq!(
        each(&agent.await_result(list)["tools"], "name"),
        ["p__about", "slow__one"]
    );
    assert_eq!(project_of_server(&mut agent), json!(shop));

    (sandbox, greeting["instructions"].clone())
}

#[test]
fn a_server_that_uses_the_project_is_in_the_handshake_and_follows_the_roots() {
    let (_sandbox, instructions) = serve_with_roots("gemini");

    assert_eq!(
        instructions,
        "### p\nUse echo first.\n\n### slow\nUse echo first."
    );
}

#[test]
fn under_an_editor_it_starts_only_once_the_roots_are_known() {
    let (sandbox, instructions) = serve_with_roots("vscode");

    assert_eq!(instructions, "### slow\nUse echo first.");
    assert_eq!(sandbox.events("p start").len(), 1);
}

#[test]
fn a_root_that_is_the_folder_it_was_started_in_restarts_nothing() {
    let mut sandbox = Sandbox::new();
    declare(
        &sandbox,
        CLAUDE,
        fixture("name=p ${CLAUDE_PROJECT_DIR} tools=about"),
    );
    let repository = sandbox.home.clone();
    fs::create_dir(repository.join(".git")).unwrap();

    // Processes start in `home`.
    sandbox.home = repository.join("src");
    fs::create_dir(&sandbox.home).unwrap();
    let mut agent = sandbox.silent_agent("agent", Era::Legacy, &["--agent", "gemini"]);

    agent.result("initialize", initialize_params(json!({ "roots": {} })));
    agent.send(json!({ "method": "notifications/initialized" }));
    answer_roots(&mut agent, &[&sandbox.home]);

    assert_eq!(project_of_server(&mut agent), json!(repository));
    sandbox.home = repository;
    assert_eq!(sandbox.events("p start").len(), 1);
}

#[test]
fn with_no_workspace_it_answers_and_says_why() {
    for era in ERAS {
        let sandbox = Sandbox::new();
        fs::remove_dir_all(&sandbox.workspace).unwrap();
        let mut agent = sandbox.silent_agent("agent", era, CODEX);

        let text = instructions(&mut agent);

        assert!(text.contains("agent does not exist; create it"), "{text}");
        assert_eq!(agent.tools(), [""; 0]);
        let read = agent.request("resources/read", json!({ "uri": "plugdeck://p/x" }));
        assert_has(&read["error"]["message"], "does not exist");
        assert_eq!(agent.leave(), 0);
        assert!(!sandbox.workspace.exists());
        sandbox.run(&["serve"]).exits(2, "does not exist");
    }
}

#[test]
fn with_a_broken_workspace_it_answers_and_says_why() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "tools=one");
    sandbox.write("plugdeck.json", "{ \"servers\": ");
    let mut agent = sandbox.silent_agent("agent", Era::Legacy, CODEX);

    assert!(instructions(&mut agent).contains("plugdeck.json:1:"));
    assert_eq!(agent.tools(), [""; 0]);

    sandbox.write("plugdeck.json", "{}");
    wait_until("the tool is offered", || agent.tools() == ["p__one"]);

    let unreadable = Sandbox::new();
    fs::remove_dir(unreadable.path("plugins")).unwrap();
    unreadable.link("plugins", "plugins");
    let text = instructions(&mut unreadable.silent_agent("agent", Era::Modern, CODEX));
    assert!(text.contains("agent/plugins: "), "{text}");
}

#[track_caller]
fn assert_runs_its_own_servers(sandbox: &Sandbox) {
    let mut agent = sandbox.agent("agent", Era::Legacy, CODEX);
    assert_eq!(agent.tools(), ["p__one"]);

    sandbox.write("plugins/p/.disabled", "");
    wait_until("the tool is gone", || agent.tools().is_empty());
    fs::remove_file(sandbox.path("plugins/p/.disabled")).unwrap();
    wait_until("the tool is back", || agent.tools() == ["p__one"]);

    assert_eq!(agent.leave(), 0);
    sandbox.assert_all_exited("p");
}

#[test]
fn with_no_socket_it_runs_its_own_servers() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "tools=one");
    sandbox.write("../run", "not a folder");
    sandbox.run(&["serve"]).exits(1, "run");

    assert_runs_its_own_servers(&sandbox);
}

#[test]
fn beside_another_version_it_runs_its_own_servers() {
    let sandbox = Sandbox::new();

    // The test poses as that version, with the lock and socket that a killed supervisor has left.
    sandbox.kill_a_supervisor();
    let lock = File::open(runtime_file(&sandbox, "lock")).unwrap();
    lock.lock().unwrap();
    let socket = runtime_file(&sandbox, "sock");
    fs::remove_file(&socket).unwrap();
    let listener = UnixListener::bind(&socket).unwrap();
    thread::spawn(move || {
        let greeting = json!({ "plugdeck": "9.0.0", "protocol": 7, "pid": std::process::id() });
        let mut guests = listener.incoming();
        guests.try_for_each(|guest| writeln!(guest?, "{greeting}"))
    });
    sandbox.fixture_plugin("p", "tools=one");
    sandbox.run(&["serve"]).exits(1, "another version");

    assert_runs_its_own_servers(&sandbox);
    assert!(socket.exists());
}

#[test]
fn a_refusal_names_the_command_that_mends_it() {
    let sandbox = Sandbox::new();
    for name in ["off", "removed", "manual"] {
        sandbox.fixture_plugin(name, "tools=one");
    }
    sandbox.plugin(
        "absent",
        json!({ "absent": { "type": "stdio", "command": "no-such-program" } }),
    );
    let remote = sandbox.remote("oauth");
    sandbox.plugin("locked", json!({ "locked": remote.entry() }));
    sandbox.settings(json!({ "manual": { "start": "manual" } }));

    let mut fitted = sandbox.agent("fitted", Era::Legacy, CODEX);
    let mut plain = sandbox.agent("plain", Era::Legacy, &[]);
    assert_eq!(fitted.tools(), ["off__one", "removed__one"]);
    fs::remove_dir_all(sandbox.path("plugins/removed")).unwrap();
    sandbox.run(&["disable", "off"]).succeeds();
    wait_until("both are gone", || fitted.tools().is_empty());

    for (server, command) in [
        ("off", "`plugdeck enable off`"),
        ("manual", "`plugdeck connect manual`"),
        ("absent", "`plugdeck restart absent`"),
        ("locked", "Run `plugdeck login`"),
    ] {
        assert_tool_error(&fitted.call(&format!("{server}__one"), json!({})), command);
        assert_tool_error(
            &plain.call(&format!("mcp__{server}__one"), json!({})),
            command,
        );
    }
    assert_tool_error(
        &fitted.call("removed__one", json!({})),
        "is gone; `plugdeck list`",
    );
}
