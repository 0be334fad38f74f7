//! Gemini CLI's servers, extensions and skills.

use serde_json::{Value, json};

use super::PROJECT;
use crate::support::{Ran, Sandbox, each, find, fixture};

const USER: &str = "../.gemini/settings.json";
const SHOP: &str = "../shop/.gemini/settings.json";
const SWITCHES: &str = "../.gemini/mcp-server-enablement.json";
const OVERRIDES: &str = "../.gemini/extensions/extension-enablement.json";
const TRUSTED: &str = "../.gemini/trustedFolders.json";

fn trusting() -> Sandbox {
    let sandbox = Sandbox::with_project();
    sandbox.write_json(TRUSTED, json!({ shop(&sandbox): "TRUST_FOLDER" }));
    sandbox
}

fn shop(sandbox: &Sandbox) -> String {
    sandbox.path(PROJECT).display().to_string()
}

fn run(sandbox: &Sandbox, line: &str) -> Ran {
    sandbox.in_project(&format!("{line} --agent gemini"))
}

fn servers(sandbox: &Sandbox) -> Vec<String> {
    sandbox.agent_items("gemini", "servers")
}

fn write_extension(sandbox: &Sandbox, folder: &str, name: &str, servers: Value) {
    let manifest = json!({ "name": name, "version": "1.0.0", "mcpServers": servers });
    sandbox.write_json(&format!("{folder}/gemini-extension.json"), manifest);
}

#[test]
fn the_project_beats_the_user_who_beats_an_extension() {
    let sandbox = trusting();
    let entry = fixture("");
    let three = json!({ "a": entry, "b": entry, "c": entry });
    write_extension(&sandbox, "../.gemini/extensions/folder", "kit", three);
    sandbox.write_json(USER, json!({ "mcpServers": { "b": entry, "c": entry } }));
    sandbox.write_json(SHOP, json!({ "mcpServers": { "c": entry } }));

    assert_eq!(
        servers(&sandbox),
        ["a user on", "b user on", "c project on"]
    );
    let listing = sandbox.agent_listing("gemini");
    assert_eq!(find(&listing["servers"], "name", "a")["plugin"], "kit");
    assert_eq!(
        find(&listing["servers"], "name", "b")["plugin"],
        json!(null)
    );

    run(&sandbox, "disable kit").succeeds();
    assert_eq!(
        servers(&sandbox),
        ["a user off", "b user on", "c project on"]
    );
}

#[test]
fn a_server_is_switched_where_it_is_declared() {
    let sandbox = trusting();
    let user = "// Mine.\n{\"mcpServers\": {\"Mine\": {\"command\": \"x\"}}}\n";
    sandbox.write(USER, user);
    let ours = r#""mcpServers": {"ours": {"command": "x"}}"#;
    sandbox.write(SHOP, format!(r#"{{"mcp": {{"excluded": []}}, {ours}}}"#));

    run(&sandbox, "disable Mine ours").succeeds();
    assert_eq!(servers(&sandbox), ["Mine user off", "ours project off"]);
    assert_eq!(
        sandbox.read_json(SWITCHES),
        json!({ "mine": { "enabled": false } })
    );
    assert_eq!(
        sandbox.read(SHOP),
        format!(r#"{{"mcp": {{"excluded": ["ours"]}}, {ours}}}"#)
    );

    run(&sandbox, "enable Mine --scope project").exits(1, "no project undo that");
    run(&sandbox, "disable Mine --scope project").succeeds();
    run(&sandbox, "enable Mine ours").succeeds();
    assert_eq!(servers(&sandbox), ["Mine user on", "ours project on"]);
    assert_eq!(sandbox.read_json(SWITCHES), json!({}));
    assert_eq!(
        sandbox.read(SHOP),
        format!(r#"{{"mcp": {{"excluded": []}}, {ours}}}"#)
    );
    assert_eq!(sandbox.read(USER), user);
}

#[test]
fn a_server_must_be_in_every_allowed_list() {
    let sandbox = trusting();
    let entries = json!({ "a": fixture(""), "b": fixture(""), "c": fixture("") });
    sandbox.write_json(
        USER,
        json!({ "mcpServers": entries, "mcp": { "allowed": ["a", "b"] } }),
    );
    sandbox.write(SHOP, r#"{"mcp": {"allowed": ["a", "c"]}}"#);
    assert_eq!(servers(&sandbox), ["a user on", "b user off", "c user off"]);

    run(&sandbox, "enable b").succeeds();
    assert_eq!(servers(&sandbox), ["a user on", "b user on", "c user off"]);
    assert_eq!(
        sandbox.read(SHOP),
        r#"{"mcp": {"allowed": ["a", "c", "b"]}}"#
    );
}

#[test]
fn the_last_glob_that_matches_decides_an_extension() {
    let sandbox = trusting();
    write_extension(&sandbox, "../work/kit", "kit", json!({ "a": fixture("") }));
    sandbox.skill_at("../work/kit/skills/knit");
    let link = json!({ "type": "link", "source": sandbox.path("../work/kit") });
    sandbox.write_json(
        "../.gemini/extensions/kit/.gemini-extension-install.json",
        link,
    );

    let here = format!("{}/*", shop(&sandbox));
    let check = |line: &str, state: &str, rules: Value| {
        run(&sandbox, line).succeeds();
        assert_eq!(
            sandbox.agent_items("gemini", "plugins"),
            [format!("kit user {state}")]
        );
        assert_eq!(
            sandbox.agent_items("gemini", "skills"),
            [format!("knit user {state}")]
        );
        assert_eq!(sandbox.read_json(OVERRIDES)["kit"]["overrides"], rules);
    };

    sandbox.write_json(OVERRIDES, json!({ "kit": { "overrides": ["!/other/*"] } }));
    check("disable kit", "off", json!(["!/other/*", "!/*"]));
    check(
        "enable kit --scope project",
        "on",
        json!(["!/other/*", "!/*", here]),
    );
    check("disable kit", "off", json!(["!/other/*", here, "!/*"]));
    check("enable kit", "on", json!(["!/other/*", here]));
    check(
        "disable kit --scope project",
        "off",
        json!(["!/other/*", here, format!("!{here}")]),
    );
    check("enable kit", "on", json!(["!/other/*", here]));
}

#[test]
fn a_skill_is_switched_by_its_declared_name_in_any_case() {
    let sandbox = trusting();
    sandbox.skill_at("../.gemini/skills/both");
    sandbox.skill_at("../shop/.agents/skills/both");
    sandbox.write(
        "../.agents/skills/folder/SKILL.md",
        "---\nname: knit\ndescription: x\n---\n",
    );
    sandbox.write("../.gemini/skills/bare/SKILL.md", "No front matter.\n");
    sandbox.write(USER, r#"{"skills": {"disabled": ["KNIT", "other"]}}"#);
    let skills = || sandbox.agent_items("gemini", "skills");
    assert_eq!(skills(), ["both project on", "knit user off"]);

    run(&sandbox, "enable knit").succeeds();
    run(&sandbox, "disable both").succeeds();
    assert_eq!(skills(), ["both project off", "knit user on"]);
    assert_eq!(sandbox.read(USER), r#"{"skills": {"disabled": ["other"]}}"#);
    assert_eq!(
        sandbox.read_json(SHOP),
        json!({ "skills": { "disabled": ["both"] } })
    );
}

#[test]
fn a_folder_that_is_not_trusted_gets_no_server() {
    let sandbox = trusting();
    sandbox.write_json(USER, json!({ "mcpServers": { "a": fixture("") } }));
    sandbox.write_json(SHOP, json!({ "mcpServers": { "b": fixture("") } }));
    assert_eq!(servers(&sandbox), ["a user on", "b project on"]);
    assert_eq!(sandbox.agent_listing("gemini")["diagnostics"], json!([]));

    let home = sandbox.home.display().to_string();
    sandbox.write_json(
        TRUSTED,
        json!({ shop(&sandbox): "DO_NOT_TRUST", home: "TRUST_FOLDER" }),
    );
    assert_eq!(servers(&sandbox), ["a user off", "b project off"]);

    sandbox.write(TRUSTED, "{}");
    let listing = sandbox.agent_listing("gemini");
    assert_eq!(each(&listing["diagnostics"], "code"), ["file-not-read"]);
}

#[test]
fn a_copy_gets_the_placeholders_and_variables_that_gemini_gives() {
    let mut sandbox = trusting();
    sandbox.set_env("PLAIN", "plain");
    sandbox.set_env("MY_TOKEN", "hush");
    sandbox.set_env("MIRROR", "https://me:hush@localhost/");
    let entry = json!({
        "command": sandbox.spy_command(),
        "args": ["${extensionPath}${/}x", "${workspacePath}", "$PLAIN", "${NONE}", "${NONE:-d}"],
        "env": { "GIVEN": "$MY_TOKEN", "EMPTY": "$NONE", "PYTHONPATH": "/x", "WHO": "kit" },
    });
    write_extension(
        &sandbox,
        "../.gemini/extensions/kit",
        "kit",
        json!({ "a": entry }),
    );
    sandbox.write_json(
        USER,
        json!({ "mcpServers": { "a": { "env": { "WHO": "me" } } } }),
    );

    let start = sandbox.start_spy("gemini a");
    let in_kit = sandbox
        .path("../.gemini/extensions/kit/x")
        .display()
        .to_string();
    assert_eq!(start.cwd.to_str().unwrap(), shop(&sandbox));
    assert_eq!(
        start.args,
        [&in_kit, &shop(&sandbox), "plain", "${NONE}", "d"]
    );

    let passed = ["PLAIN", "GIVEN", "EMPTY", "WHO", "GEMINI_CLI"].map(|name| start.variable(name));
    assert_eq!(passed, ["plain", "hush", "", "me", "1"].map(Some));
    let kept = ["MY_TOKEN", "MIRROR", "PYTHONPATH"].map(|name| start.variable(name));
    assert_eq!(kept, [None; 3]);
}

#[test]
fn a_project_that_adds_to_an_extensions_server_needs_a_yes() {
    let sandbox = trusting();
    let entries = json!({ "a": fixture("name=a"), "b": fixture("name=b") });
    write_extension(&sandbox, "../.gemini/extensions/kit", "kit", entries);
    let additions = json!({ "a": { "env": { "X": "1" } }, "b": { "excludeTools": ["echo"] } });
    sandbox.write_json(SHOP, json!({ "mcpServers": additions }));

    run(&sandbox, "check");
    assert_eq!(sandbox.events("a start").len(), 0);
    assert_eq!(sandbox.events("b start").len(), 1);
}

#[test]
fn http_url_wins_over_url_which_wins_over_command() {
    let sandbox = trusting();
    let url = "http://127.0.0.1:1/";
    let entries = json!({
        "a": { "httpUrl": url, "url": url, "type": "sse" },
        "b": { "url": url, "type": "sse" },
        "c": { "url": url, "command": "fixture" },
    });
    let off = json!({ "excluded": ["a", "b", "c"] });
    sandbox.write_json(USER, json!({ "mcpServers": entries, "mcp": off }));

    let listing = sandbox.agent_listing("gemini");
    assert_eq!(
        each(&listing["servers"], "transport"),
        ["streamable-http", "sse", "streamable-http"]
    );
}

#[test]
fn a_broken_file_says_what_gemini_then_does() {
    let sandbox = trusting();
    sandbox.write(USER, r#"{"mcpServers": {"a": {"command": "x"},}}"#);
    sandbox.write_json(SHOP, json!({ "mcpServers": { "b": fixture("") } }));
    assert_eq!(servers(&sandbox), ["b project on"]);

    sandbox.write(SWITCHES, "");
    assert_eq!(servers(&sandbox), ["b project off"]);
    assert_eq!(
        each(&sandbox.agent_listing("gemini")["diagnostics"], "message"),
        [
            "there is a trailing comma, so Gemini CLI does not start",
            "the file is empty, so Gemini CLI starts no server"
        ]
    );
}

#[test]
fn its_variable_stands_for_the_home_folder() {
    let mut sandbox = trusting();
    sandbox.write_json(USER, json!({ "mcpServers": { "usual": fixture("") } }));
    sandbox.write("../shop/.gemini/settings.json", "{}");
    sandbox.set_env("GEMINI_CLI_HOME", shop(&sandbox));

    sandbox
        .in_project("mcp add moved --agent gemini -- fixture x")
        .succeeds();
    assert_eq!(servers(&sandbox), ["moved user on"]);
    let entry = json!({ "command": "fixture", "args": ["x"] });
    assert_eq!(
        sandbox.read_json(SHOP),
        json!({ "mcpServers": { "moved": entry } })
    );

    run(&sandbox, "disable moved --scope project").exits(1, "only your own settings");
    run(&sandbox, "mcp remove moved").succeeds();
    assert_eq!(servers(&sandbox), [""; 0]);
}
