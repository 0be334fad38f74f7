//! The agents' own plugins, servers and skills on the screen: trying them, and switching them.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::agent::Era;
use crate::support::screen::{ESCAPE, Screen};
use crate::support::{Sandbox, fixture, send_signal, wait_until, with};

const CLAUDE_JSON: &str = "../.claude.json";
const CLAUDE_SETTINGS: &str = "../.claude/settings.json";
const CODEX_CONFIG: &str = "../.codex/config.toml";
const PROJECT_SERVERS: &str = "../shop/.mcp.json";

const SETTINGS_TEXT: &str = "{\n\t\"enabledPlugins\": { \"figma@official\": true }\n}";
const CODEX_TEXT: &str =
    "# mine\n[mcp_servers.jotter]\ncommand = \"fixture\"\nargs = [\"name=notes\"]\n";

/// Claude Code with a server, a plugin and a skill, and Codex with that server by another name.
fn two_agents() -> Sandbox {
    let sandbox = Sandbox::with_project();
    claude_servers(&sandbox, json!({ "notes": fixture("name=notes") }));

    let folder = "../.claude/plugins/cache/official/figma/2.1.0";
    sandbox.write_json(
        &format!("{folder}/.claude-plugin/plugin.json"),
        json!({ "name": "figma", "version": "2.1.0", "description": "Draws boxes." }),
    );
    let install = json!({ "scope": "user", "installPath": sandbox.path(folder) });
    sandbox.write_json(
        "../.claude/plugins/installed_plugins.json",
        json!({ "version": 2, "plugins": { "figma@official": [install] } }),
    );
    sandbox.write(CLAUDE_SETTINGS, SETTINGS_TEXT);

    sandbox.write(
        "../.claude/skills/haiku/SKILL.md",
        "---\nname: haiku\ndescription: Writes short poems.\n---\nCount the syllables.\n",
    );
    sandbox.write(CODEX_CONFIG, CODEX_TEXT);
    sandbox
}

fn claude_servers(sandbox: &Sandbox, servers: Value) {
    sandbox.write_json(CLAUDE_JSON, json!({ "mcpServers": servers }));
}

fn open(sandbox: &Sandbox) -> Screen {
    let project = sandbox.path("../shop");
    sandbox.screen(170, 36, &["--project", project.to_str().unwrap()])
}

/// Selects the last row that the filter finds, and waits for the title of its details.
#[track_caller]
fn select(screen: &mut Screen, filter: &str, title: &str) {
    screen.expect(&format!("/{filter}\rG"), &format!("╭ {title}"));
    screen.wait_for("esc show all");
    screen.press(ESCAPE).wait_until_gone("esc show all");
}

fn connect_notes(sandbox: &Sandbox) -> Screen {
    let mut screen = open(sandbox);
    select(&mut screen, "notes", "notes · Claude Code");
    screen.expect("c", "A copy is connected");
    screen
}

#[test]
fn the_screen_follows_an_outside_edit() {
    let sandbox = two_agents();
    let screen = open(&sandbox);
    screen.wait_for("[x] figma");
    assert!(!screen.text().contains("Ready to install"));

    claude_servers(&sandbox, json!({ "late": fixture("") }));
    screen.wait_for("late … ○ declared");

    sandbox.write(CLAUDE_SETTINGS, SETTINGS_TEXT.replace("true", "false"));
    screen.wait_for("[ ] figma");
}

#[test]
fn space_flips_the_agents_switch_and_z_takes_it_back() {
    let sandbox = two_agents();
    let mut screen = open(&sandbox);
    select(&mut screen, "figma", "figma@official · Claude Code");
    screen.wait_for("space disable in Claude Code … z undo");

    screen.expect(" ", "Disabled figma@official. Claude Code notices");
    screen.wait_for("[ ] figma");
    let switched_off = SETTINGS_TEXT.replace("true", "false");
    assert_eq!(sandbox.read(CLAUDE_SETTINGS), switched_off);

    screen.expect("Z", "What z takes back");
    screen.wait_for("disable figma@official in Claude Code");

    screen.expect("qz", "Took back: disable figma@official in Claude Code.");
    screen.wait_for("[x] figma");
    assert_eq!(sandbox.read(CLAUDE_SETTINGS), SETTINGS_TEXT);

    screen.expect("z", "There is no change");
}

#[test]
fn p_switches_for_this_project_only() {
    let sandbox = two_agents();
    let mut screen = open(&sandbox);
    select(&mut screen, "figma", "figma@official · Claude Code");

    screen.expect("p", "Disabled figma@official for this project.");
    assert_eq!(
        sandbox.read_json("../shop/.claude/settings.json"),
        json!({ "enabledPlugins": { "figma@official": false } })
    );
    assert_eq!(sandbox.read(CLAUDE_SETTINGS), SETTINGS_TEXT);
}

#[test]
fn marked_rows_go_to_one_position_and_the_agents_are_one_step() {
    let sandbox = two_agents();
    sandbox.fixture_plugin("mine", "");
    let mut screen = open(&sandbox);

    for (filter, title) in [
        ("mine", "mine"),
        ("figma", "figma@official · Claude Code"),
        ("jotter", "jotter · Codex"),
    ] {
        select(&mut screen, filter, title);
        screen.press("v");
    }
    screen.expect(" ", "Disabled 3 rows.");
    assert!(sandbox.exists("plugins/mine/.disabled"));
    assert!(sandbox.read(CLAUDE_SETTINGS).contains("false"));
    assert!(sandbox.read(CODEX_CONFIG).contains("enabled = false"));

    screen.expect("z", "Took back");
    assert_eq!(sandbox.read(CLAUDE_SETTINGS), SETTINGS_TEXT);
    assert_eq!(sandbox.read(CODEX_CONFIG), CODEX_TEXT);
    assert!(sandbox.exists("plugins/mine/.disabled"));
}

#[test]
fn a_copy_answers_calls_and_its_tool_can_be_hidden_in_the_agent() {
    let sandbox = two_agents();
    let mut screen = open(&sandbox);
    select(&mut screen, "jotter", "jotter · Codex");
    screen.wait_for("Declared. c tries a copy of it here.");
    screen.wait_for("Also in … Claude Code");
    assert!(sandbox.events("notes start").is_empty());

    screen.expect("c", "A copy is connected");
    screen
        .expect("Tjotter: echo", "codex/jotter: echo")
        .expect("\r", "text *")
        .expect("hi\r", "Run it?")
        .expect("y", "r call again")
        .wait_for(r#"{"text":"hi""#);
    assert_eq!(sandbox.events("notes tools/call"), ["echo"]);

    screen.expect("q\t ", "Hid the tool echo. Codex notices");
    screen.wait_for("[ ] codex/jotter: echo … hidden");
    assert!(sandbox.read(CODEX_CONFIG).contains(r#"["echo"]"#));
    assert!(!sandbox.exists("plugdeck.json"));

    screen.expect(" ", "[x] codex/jotter: echo");
}

#[test]
fn a_projects_server_waits_for_a_yes_to_its_very_entry() {
    let sandbox = two_agents();
    let declare = |value: &str| {
        let entry = with(fixture("name=cart"), json!({ "env": { "MODE": value } }));
        sandbox.write_json(PROJECT_SERVERS, json!({ "mcpServers": { "cart": entry } }));
    };
    declare("${HOME}");

    let mut screen = open(&sandbox);
    select(&mut screen, "cart", "cart · Claude Code");
    screen.expect("c", "Trust this entry");
    screen.wait_for("Runs … fixture name=cart");
    screen.wait_for("Reads … HOME");

    screen.press("n").wait_until_gone("Trust this entry");
    screen.expect("r", "Trust this entry");
    assert!(sandbox.events("cart start").is_empty());

    screen.expect("y", "A copy is connected");
    assert_eq!(sandbox.alive("cart").len(), 1);

    declare("other");
    screen.wait_for("needs your yes");
    wait_until("the copy stops", || sandbox.alive("cart").is_empty());

    screen.expect("c", "Trust this entry");
    assert_eq!(sandbox.events("cart start").len(), 1);
}

#[test]
fn a_heading_asks_before_it_starts_every_server() {
    let sandbox = two_agents();
    let servers = json!({ "a": fixture("name=a"), "b": fixture("name=b") });
    claude_servers(&sandbox, servers);

    let mut screen = open(&sandbox);
    screen.wait_for("╭ Claude Code");
    screen.expect("c", "Start a copy of each here?");
    assert!(sandbox.events("a start").is_empty());

    screen.expect("y", "2 of 3");
    assert_eq!(sandbox.alive("a").len(), 1);
    assert_eq!(sandbox.alive("b").len(), 1);
}

#[test]
fn a_copys_tools_never_reach_a_gateway() {
    let sandbox = two_agents();
    sandbox.fixture_plugin("mine", "");
    let _screen = connect_notes(&sandbox);

    let tools = sandbox.agent("visitor", Era::Legacy, &[]).tools();
    assert!(tools.contains(&"mcp__mine__echo".to_owned()), "{tools:?}");
    assert!(tools.iter().all(|name| name.starts_with("mcp__mine__")));
}

#[test]
fn no_copy_survives_a_quit() {
    let sandbox = two_agents();
    let mut screen = connect_notes(&sandbox);

    assert_eq!(screen.press("q").exit_code(), 0);
    sandbox.assert_all_exited("notes");
}

#[test]
fn no_copy_survives_a_kill() {
    let sandbox = two_agents();
    claude_servers(
        &sandbox,
        json!({ "notes": fixture("name=notes ignore-eof child=same-group") }),
    );
    let screen = connect_notes(&sandbox);
    assert!(!sandbox.alive("notes").is_empty());

    send_signal(screen.pid(), Signal::KILL);
    wait_until("the copy is gone", || sandbox.alive("notes").is_empty());
}

#[test]
fn a_token_in_an_entry_or_in_the_environment_is_never_shown() {
    let mut sandbox = two_agents();
    sandbox.set_env("OUTER_TOKEN", "outer-4f9a7c1e55d2");
    let script = r#"echo "got $API_TOKEN and $OUTER_TOKEN" >&2; exec fixture name=notes"#;
    let entry = json!({
        "command": "sh",
        "args": ["-c", script],
        "env": { "API_TOKEN": "inner-8b3d6e0a91c7" },
    });
    claude_servers(&sandbox, json!({ "notes": entry }));

    let mut screen = connect_notes(&sandbox);
    screen.wait_for("Env … API_TOKEN");
    screen.expect("l", "got … and");

    let shown = screen.raw();
    assert!(!shown.contains("8b3d6e0a91c7"), "{}", screen.text());
    assert!(!shown.contains("4f9a7c1e55d2"), "{}", screen.text());
}

#[test]
fn a_secret_is_for_the_copy_only_and_can_be_listed_and_forgotten() {
    let sandbox = two_agents();
    let before = sandbox.read(CLAUDE_JSON);
    let mut screen = connect_notes(&sandbox);
    screen.expect("F", "Nothing is stored for it.");

    screen
        .expect("a", "Only the copy")
        .expect("KEY\tsesame-1234\r", "Stored in");
    assert_eq!(sandbox.read(CLAUDE_JSON), before);

    let listed = sandbox.run(&["secret", "list", "--json"]).succeeds().json();
    assert_eq!(listed["secrets"][0]["server"], "claude/notes");
    assert_eq!(listed["secrets"][0]["variables"], json!(["KEY"]));

    screen.expect("F", "Forget it?").expect("y", "Forgot");
    let listed = sandbox.run(&["secret", "list", "--json"]).succeeds().json();
    assert_eq!(listed["secrets"], json!([]));
}

#[test]
fn a_server_is_added_to_and_removed_from_the_selected_agent() {
    let sandbox = two_agents();
    let mut screen = open(&sandbox);
    select(&mut screen, "jotter", "jotter · Codex");

    screen
        .expect("A", "Add a server to Codex")
        .expect("fresh\tfixture\r", "Added fresh")
        .wait_for("╭ fresh · Codex");
    assert!(sandbox.read(CODEX_CONFIG).contains("mcp_servers.fresh"));
    assert!(!sandbox.exists("config.json"));

    screen
        .expect("D", "is deleted from ~/.codex/config.toml")
        .expect("y", "Removed fresh");
    assert!(!sandbox.read(CODEX_CONFIG).contains("fresh"));

    screen.expect("z", "Took back: remove the server fresh");
    assert!(sandbox.read(CODEX_CONFIG).contains("mcp_servers.fresh"));
}

#[test]
fn no_key_acts_on_the_workspaces_plugin_of_the_same_name() {
    let sandbox = two_agents();
    sandbox.plugin("figma", json!({}));
    sandbox.fixture_plugin("notes", "");

    let mut screen = open(&sandbox);
    select(&mut screen, "figma", "figma@official · Claude Code");
    screen
        .expect("u", "update it there")
        .expect("U", "roll it back there")
        .expect("D", "remove it there")
        .expect(" ", "Disabled figma@official");

    select(&mut screen, "notes", "notes · Claude Code");
    screen
        .expect("s", "no settings here")
        .expect("D", "Remove notes from Claude Code")
        .expect("y", "Removed notes");

    assert!(sandbox.exists("plugins/figma/plugin.json"));
    assert!(sandbox.exists("plugins/notes/plugin.json"));
    assert!(!sandbox.exists("plugins/figma/.disabled"));
}

#[test]
fn a_skill_shows_its_text_and_e_opens_the_agents_file() {
    let mut sandbox = two_agents();
    sandbox.write_script("../vi", "#!/bin/sh\necho \"$@\" > ~/edited\n");
    sandbox.set_env("EDITOR", sandbox.path("../vi"));

    let mut screen = open(&sandbox);
    select(&mut screen, "haiku", "haiku · Claude Code");
    screen.wait_for("Count the syllables.");

    select(&mut screen, "jotter", "jotter · Codex");
    screen.press("e");
    let expected = format!("+2 {}\n", sandbox.path(CODEX_CONFIG).display());
    wait_until("the editor runs", || sandbox.read("../edited") == expected);
}
