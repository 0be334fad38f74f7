//! Running adopted entries as an agent does: what the server gets, and who shares its process.

use std::fs;

use rustix::process::Signal;
use serde_json::{Value, json};

use super::{CLAUDE_JSON, CURSOR_JSON, TOKEN, about, adopted, entry_command, start, with_token};
use crate::agents::PROJECT;
use crate::support::agent::{Agent, ERAS, Era, success_text};
use crate::support::{PLUGDECK, Process, Sandbox, each, fixture, send_signal, wait_until};

/// Claude Code's `notes` and Cursor's `jotter`, both adopted.
fn two_agents(claudes: Value, cursors: Value) -> Sandbox {
    let sandbox = adopted(json!({ "notes": claudes }));
    sandbox.write_json(CURSOR_JSON, json!({ "mcpServers": { "jotter": cursors } }));
    sandbox.in_project("agent adopt cursor --yes").succeeds();
    sandbox
}

#[test]
fn all_tools_arrive_in_order_as_listed_whatever_the_workspace_caps() {
    let sandbox = Sandbox::with_project();
    let servers = json!({ "wide": fixture("tools=25"), "sloppy": fixture("script=sloppy.json") });
    let sloppy = json!([{ "name": "no-schema" }, { "name": "untyped", "inputSchema": {} }]);
    sandbox.write_json(
        "../sloppy.json",
        json!({ "tools/list": { "tools": sloppy } }),
    );
    sandbox.write_json(CLAUDE_JSON, json!({ "mcpServers": servers }));
    sandbox.write_json("config.json", json!({ "mcp": { "globalMaxTools": 3 } }));

    let direct = start(&sandbox, CLAUDE_JSON, "wide").result("tools/list", json!({}));
    assert_eq!(each(&direct["tools"], "name").len(), 25);
    sandbox.in_project("agent adopt claude --yes").succeeds();

    for era in ERAS {
        let tools_of = |name| {
            let mut agent = Agent::connect(&mut entry_command(&sandbox, CLAUDE_JSON, name), era);
            agent.result("tools/list", json!({}))["tools"].take()
        };
        assert_eq!(tools_of("wide"), direct["tools"]);
        assert_eq!(tools_of("sloppy"), sloppy);
    }
}

#[test]
fn the_server_gets_its_lenders_variables_and_folder_though_a_bare_agent_started_the_supervisor() {
    let mut sandbox =
        adopted(json!({ "notes": with_token("name=notes tools=about,roots", TOKEN) }));

    let mut owners_command = sandbox.program(PLUGDECK);
    owners_command.arg("serve").env("OWNERS", "own");
    let _first = Agent::connect(&mut owners_command, Era::Legacy);

    sandbox.set_env("INHERITED", "from the shell");
    let mut agent = start(&sandbox, CLAUDE_JSON, "notes");
    let process = about(&mut agent);

    assert_eq!(process["env"]["INHERITED"], "from the shell");
    assert_eq!(process["env"]["DECLARED"], TOKEN);
    assert_eq!(process["env"].get("OWNERS"), None);
    assert_eq!(process["cwd"], json!(sandbox.path(PROJECT)));

    let uri = format!("file://{}", sandbox.path(PROJECT).display());
    let roots = agent.call("roots", json!({}));
    assert_eq!(
        success_text(&roots),
        json!({ "roots": [{ "uri": uri }] }).to_string()
    );

    let status = fs::read_to_string(format!("/proc/{}/status", process["pid"])).unwrap();
    assert!(
        status.contains(&format!("PPid:\t{}\n", sandbox.supervisor_pid())),
        "{status}"
    );
}

#[test]
fn a_lent_server_is_no_part_of_the_workspace_and_starts_none_of_it() {
    let sandbox = adopted(json!({ "notes": fixture("name=notes tools=about") }));
    sandbox.fixture_plugin("clock", "tools=now");

    let mut agent = start(&sandbox, CLAUDE_JSON, "notes");
    assert_eq!(agent.tools(), ["about"]);
    assert_eq!(each(&sandbox.list()["servers"], "id"), ["clock"]);
    assert_eq!(sandbox.server("clock")["status"], "declared");

    assert_eq!(sandbox.supervisor().tools(), ["mcp__clock__now"]);
    let fitted = ["--agent", "claude"];
    assert_eq!(
        sandbox.agent("claude", Era::Modern, &fitted).tools(),
        ["clock__now"]
    );
    let listed = sandbox.run(&["tools", "--json"]).succeeds();
    assert!(listed.stdout.contains("mcp__clock__now") && !listed.stdout.contains("about"));
    assert_eq!(agent.tools(), ["about"]);
}

#[test]
fn a_token_stays_in_the_agents_file() {
    let entry = with_token(&format!("name=notes leak exit=3 --api-key={TOKEN}"), TOKEN);
    let mut sandbox = adopted(json!({ "notes": entry }));
    sandbox.set_env("PLUGDECK_LOG", "trace");

    let mut command = entry_command(&sandbox, CLAUDE_JSON, "notes");
    let mut agent = Agent::unopened(&mut command);
    let refusal = agent.request(
        "initialize",
        json!({ "protocolVersion": "2025-11-25", "capabilities": {} }),
    );
    let refusal = refusal["error"]["message"].as_str().unwrap().to_owned();
    assert!(
        refusal.contains("cannot reach the database") && !refusal.contains(TOKEN),
        "{refusal}"
    );
    assert_eq!(agent.leave(), 0);

    let mut search = sandbox.program("grep");
    let holders = Process::capture(search.args(["-rl", TOKEN, "."])).finish();
    assert_eq!(holders.stdout, "./.claude.json\n");
}

#[test]
fn two_agents_share_a_process_but_no_other_token_or_folder_does() {
    let entry = with_token("name=notes", TOKEN);
    let sandbox = two_agents(entry.clone(), entry);

    let mut claude = start(&sandbox, CLAUDE_JSON, "notes");
    let mut cursor = start(&sandbox, CURSOR_JSON, "jotter");
    let shared_pid = about(&mut claude)["pid"].take();
    assert_eq!(about(&mut cursor)["pid"], shared_pid);

    let mut command = entry_command(&sandbox, CURSOR_JSON, "jotter");
    let mut other_token = Agent::connect(command.env("DECLARED", "another"), Era::Legacy);
    assert_eq!(about(&mut other_token)["env"]["DECLARED"], "another");

    let mut command = entry_command(&sandbox, CLAUDE_JSON, "notes");
    let mut other_project = Agent::connect(command.current_dir(&sandbox.home), Era::Legacy);
    assert_eq!(about(&mut other_project)["cwd"], json!(sandbox.home));
    assert_eq!(sandbox.alive("notes").len(), 3);

    // Each runs for as long as anyone lends it.
    assert_eq!(cursor.leave(), 0);
    assert_eq!(other_token.leave(), 0);
    other_project.process.signal(Signal::KILL);
    wait_until("one is left", || {
        json!(sandbox.alive("notes")) == json!([shared_pid])
    });
    assert_eq!(about(&mut claude)["pid"], shared_pid);

    assert_eq!(claude.leave(), 0);
    sandbox.assert_all_exited("notes");
}

#[test]
fn it_is_lent_again_after_a_takeover_and_nothing_outlives_a_killed_last_agent() {
    let sandbox = two_agents(
        fixture("name=first"),
        with_token("name=second ignore-eof", TOKEN),
    );
    let owner = start(&sandbox, CLAUDE_JSON, "notes");
    let mut guest = start(&sandbox, CURSOR_JSON, "jotter");
    let old_pid = about(&mut guest)["pid"].take();

    owner.process.signal(Signal::KILL);
    wait_until("its server goes with it", || {
        sandbox.alive("first").is_empty()
    });
    assert_eq!(about(&mut guest)["pid"], old_pid);

    send_signal(sandbox.supervisor_pid(), Signal::KILL);
    wait_until("the old one has gone", || {
        sandbox.alive("second").is_empty()
    });
    let process = about(&mut guest);
    assert_ne!(process["pid"], old_pid);
    assert_eq!(process["env"]["DECLARED"], TOKEN);
    sandbox.assert_all_exited("first");

    guest.process.signal(Signal::KILL);
    wait_until("nothing is left", || sandbox.alive("second").is_empty());
}

#[test]
fn it_works_without_its_workspace_and_without_the_shared_supervisor() {
    let mut sandbox = adopted(json!({ "notes": fixture("name=notes") }));
    fs::remove_dir_all(&sandbox.workspace).unwrap();
    sandbox.write("../in-the-way", "");
    sandbox.set_env("PLUGDECK_RUNTIME_DIR", sandbox.path("../in-the-way"));

    let mut agents = [(); 2].map(|()| start(&sandbox, CLAUDE_JSON, "notes"));
    let [one, other] = agents.each_mut().map(about);
    assert_ne!(one["pid"], other["pid"]);

    assert_eq!(agents.map(Agent::leave), [0, 0]);
    sandbox.assert_all_exited("notes");
}

#[test]
fn it_sleeps_until_it_is_called_once_its_tools_are_remembered() {
    let sandbox = adopted(json!({ "notes": fixture("name=notes") }));
    let mut first = start(&sandbox, CLAUDE_JSON, "notes");
    let tools = first.result("tools/list", json!({}));
    assert_eq!(first.leave(), 0);

    let mut second = start(&sandbox, CLAUDE_JSON, "notes");
    assert_eq!(second.result("tools/list", json!({})), tools);
    assert_eq!(sandbox.events("notes start").len(), 1);

    about(&mut second);
    assert_eq!(sandbox.alive("notes").len(), 1);
}

#[test]
fn a_servers_question_reaches_the_agent() {
    let sandbox = adopted(json!({ "notes": fixture("") }));
    let mut agent = start(&sandbox, CLAUDE_JSON, "notes");

    let call = agent.begin("tools/call", json!({ "name": "ask", "arguments": {} }));
    let question = agent.await_method("elicitation/create");
    let answer = json!({ "action": "accept", "content": { "colour": "red" } });
    agent.send(json!({ "id": question["id"], "result": answer }));
    assert_eq!(success_text(&agent.await_result(call)), answer.to_string());
}
