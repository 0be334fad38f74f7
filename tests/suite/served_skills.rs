//! Skills over MCP: the plugins' own, and those of their servers.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::agent::{Agent, ERAS, Era};
use crate::support::{Sandbox, each, wait_until};

const EXTENSION: &str = "io.modelcontextprotocol/skills";
const JOT: &str = "skill://plugdeck/notes/jot/SKILL.md";
const NOTHING: [&str; 0] = [];

fn write_skill(sandbox: &Sandbox, folder: &str, name: &str) {
    let text = format!(
        "---\r\nname: {name}\r\ndescription: 'About: it'\r\nmetadata:\r\n  v: \"1\"\r\n---\r\nHello.\r\n"
    );
    sandbox.write(&format!("{folder}/SKILL.md"), text);
}

fn with_skill() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.plugin("notes", json!({}));
    write_skill(&sandbox, "plugins/notes/skills/jot", "jot");
    sandbox
}

fn listed(agent: &mut Agent) -> Vec<String> {
    each(&agent.result("skills/list", json!({}))["skills"], "uri")
}

fn error_code(agent: &mut Agent, method: &str, uri: &str) -> Value {
    agent.request(method, json!({ "uri": uri }))["error"]["code"].take()
}

fn bytes_of(agent: &mut Agent, uri: &Value) -> Vec<u8> {
    let content = agent.result("resources/read", json!({ "uri": uri }))["contents"][0].take();
    assert_eq!(content["uri"], *uri);

    match content["text"].as_str() {
        Some(text) => text.into(),
        None => BASE64_STANDARD
            .decode(content["blob"].as_str().unwrap())
            .unwrap(),
    }
}

#[test]
fn every_file_of_a_skill_is_listed_and_read_with_its_digest() {
    let sandbox = with_skill();
    sandbox.write("plugins/notes/skills/jot/ref/café 1#.md", "\u{feff}More.");
    sandbox.write("plugins/notes/skills/jot/logo.png", [0xff, 0, 0xfe]);

    for era in ERAS {
        let mut agent = sandbox.agent("a", era, &[]);
        let skill = agent.result("skills/list", json!({}))["skills"][0].take();
        let front_matter =
            json!({ "name": "jot", "description": "About: it", "metadata": { "v": "1" } });
        assert_eq!(skill["frontmatter"], front_matter);

        let got = agent.result("skills/get", json!({ "uri": JOT }));
        assert_eq!(got["skill"], skill);
        assert_eq!(got.get("ttlMs").is_some(), era == Era::Modern);

        let files = skill["resources"].as_array().unwrap();
        assert_eq!(files.len(), 3);
        for file in files {
            let bytes = bytes_of(&mut agent, &file["uri"]);
            let digest: String = Sha256::digest(&bytes)
                .iter()
                .map(|it| format!("{it:02x}"))
                .collect();
            assert_eq!(file["digest"], format!("sha256:{digest}"));
            assert_eq!(file["size"], bytes.len());
        }
    }
}

#[test]
fn nothing_but_the_skills_own_files_can_be_read() {
    let sandbox = Sandbox::new();
    sandbox.write_json(
        "plugins/one/.claude-plugin/plugin.json",
        json!({ "name": "one" }),
    );
    write_skill(&sandbox, "plugins/one", "solo");
    for private in [
        "plugins/one/.env",
        "plugins/one/data/db",
        "plugins/one/config.json",
        "../key",
    ] {
        sandbox.write(private, "hunter2");
    }
    sandbox.link("plugins/one/out", sandbox.path("../key"));
    sandbox.link("plugins/one/alias", ".env");

    let mut agent = sandbox.agent("a", Era::Modern, &[]);
    let skill = agent.result("skills/list", json!({}))["skills"][0].take();
    assert_eq!(
        each(&skill["resources"], "uri"),
        ["skill://plugdeck/one/solo/SKILL.md"]
    );

    for path in [
        ".env",
        "data/db",
        "config.json",
        "out",
        "alias",
        "../../../key",
        "..%2F..%2F..%2Fkey",
    ] {
        let uri = format!("skill://plugdeck/one/solo/{path}");
        assert_eq!(
            error_code(&mut agent, "resources/read", &uri),
            -32602,
            "{path}"
        );
    }
}

#[test]
fn a_skill_that_is_switched_off_is_not_served() {
    let sandbox = with_skill();
    let mut agent = sandbox.agent("a", Era::Modern, &[]);

    for what in [&["notes"][..], &["--skill", "notes:jot"]] {
        sandbox.run(&[&["disable"], what].concat()).succeeds();
        wait_until("it is gone", || listed(&mut agent).is_empty());
        assert_eq!(error_code(&mut agent, "skills/get", JOT), -32602);
        assert_eq!(error_code(&mut agent, "resources/read", JOT), -32602);

        sandbox.run(&[&["enable"], what].concat()).succeeds();
        wait_until("it is back", || listed(&mut agent) == [JOT]);
    }
}

#[test]
fn an_agent_that_has_the_folders_does_not_get_them_twice() {
    let sandbox = with_skill();
    sandbox.write("../.claude.json", "{}");
    sandbox
        .run(&["agent", "link", "claude", "--yes"])
        .succeeds();

    let of = |name| listed(&mut sandbox.agent("a", Era::Legacy, &["--agent", name]));
    assert_eq!(of("claude"), NOTHING);
    assert_eq!(of("claude-desktop"), [JOT]);
}

#[test]
fn many_skills_come_in_pages_and_one_over_the_limit_is_left_out() {
    let sandbox = with_skill();
    for number in 0..120 {
        write_skill(
            &sandbox,
            &format!("plugins/notes/skills/s{number}"),
            &format!("s{number}"),
        );
    }
    for number in 0..512 {
        sandbox.write(&format!("plugins/notes/skills/jot/{number}"), "");
    }

    let mut agent = sandbox.agent("a", Era::Modern, &[]);
    let first = agent.result("skills/list", json!({}));
    let second = agent.result("skills/list", json!({ "cursor": first["nextCursor"] }));

    let uris = [
        each(&first["skills"], "uri"),
        each(&second["skills"], "uri"),
    ]
    .concat();
    assert_eq!(uris.len(), 120);
    assert_eq!(second.get("nextCursor"), None);
}

#[test]
fn the_skills_of_servers_are_passed_on_each_under_its_own_uris() {
    let (main, guide) = ("skill://tide/SKILL.md", "skill://tide/guide.md");
    let skill = json!({
        "uri": main,
        "frontmatter": { "name": "tide", "description": "Reads the tide." },
        "resources": [{ "uri": main }, { "uri": guide }],
    });
    let capabilities = json!({ "resources": {}, "extensions": { EXTENSION: {} } });
    let identity = json!({ "name": "n", "version": "1" });
    let script = json!({
        "initialize": { "protocolVersion": "2025-11-25", "capabilities": capabilities, "serverInfo": identity },
        "skills/list": { "skills": [skill, { "uri": "skill://nameless/SKILL.md" }] },
        "skills/get": { "skill": skill },
    });

    let sandbox = Sandbox::new();
    sandbox.scripted_plugin("a", script.clone());
    sandbox.scripted_plugin("b", script);

    let mut agent = sandbox.silent_agent("x", Era::Modern, &[]);
    let greeting = agent.result("server/discover", json!({}));
    assert_eq!(greeting["capabilities"]["extensions"][EXTENSION], json!({}));

    let skills = agent.result("skills/list", json!({}))["skills"].take();
    assert_eq!(
        each(&skills, "uri"),
        [main, "plugdeck://b/skill://tide/SKILL.md"]
    );

    for (skill, server) in skills.as_array().unwrap().iter().zip(["a", "b"]) {
        assert_eq!(
            agent.result("skills/get", json!({ "uri": skill["uri"] }))["skill"],
            *skill
        );
        let read = bytes_of(&mut agent, &skill["resources"][1]["uri"]);
        assert_eq!(read, format!("{server} read {guide}").into_bytes());
    }

    assert_eq!(
        listed(&mut sandbox.agent("y", Era::Modern, &["--only", "b"])),
        [main]
    );

    let mut screen = sandbox.screen(120, 30, &[]);
    screen.wait_for("● connected");
    screen.expect("j]]]]", "Reads the tide.");
}

#[test]
fn a_skill_at_the_root_has_no_servers_file_no_skill_that_is_off_and_nothing_of_git() {
    let sandbox = Sandbox::new();
    let manifest =
        json!({ "name": "one", "skills": [".", "./skills"], "mcpServers": "./servers.json" });
    sandbox.write_json("plugins/one/.claude-plugin/plugin.json", manifest);
    sandbox.write_json(
        "plugins/one/servers.json",
        json!({ "s": { "command": "fixture" } }),
    );
    write_skill(&sandbox, "plugins/one", "solo");
    write_skill(&sandbox, "plugins/one/skills/off", "off");
    sandbox.write("plugins/one/.git/config", "hunter2");
    sandbox.link("plugins/one/notes.txt", ".git/config");
    sandbox.run(&["disable", "--skill", "one:off"]).succeeds();

    let skills = sandbox
        .agent("a", Era::Modern, &[])
        .result("skills/list", json!({}))["skills"]
        .take();
    assert_eq!(each(&skills[0]["resources"], "uri"), each(&skills, "uri"));
    assert_eq!(each(&skills, "uri"), ["skill://plugdeck/one/solo/SKILL.md"]);
}
