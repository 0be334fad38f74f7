//! What `agent unlink` and `undo` leave.

use super::*;

const EVERY_AGENT: &str = "claude codex gemini copilot opencode cursor vscode claude-desktop";

fn unlink(sandbox: &Sandbox, agents: &str) {
    sandbox
        .in_project(&format!("agent unlink {agents}"))
        .succeeds();
}

#[test]
fn no_file_or_folder_stays_that_the_link_created() {
    let sandbox = Sandbox::with_project();
    sandbox.plugin("notes", json!({}));
    sandbox.skill_at("plugins/notes/skills/jotting");
    for folder in ".claude .codex .gemini .copilot .opencode .cursor".split(' ') {
        fs::create_dir(sandbox.home.join(folder)).unwrap();
    }
    for folder in [".config/Code/User", ".config/Claude"] {
        fs::create_dir_all(sandbox.home.join(folder)).unwrap();
    }
    let before = users_files(&sandbox);

    let ran = link(&sandbox, EVERY_AGENT);
    assert_eq!(ran.succeeds().stdout.matches("entry answers").count(), 8);
    assert!(sandbox.exists("../.config/opencode/opencode.json"));

    for _ in 0..2 {
        unlink(&sandbox, EVERY_AGENT);
        assert_eq!(users_files(&sandbox), before);
    }
}

#[test]
fn untidy_files_get_their_very_bytes_back_also_after_a_mend() {
    let texts = [
        ("\u{feff}{\r\n\t\"a\": 1\r\n}", "a = 1"),
        ("{ \"mcpServers\": { } }", "# only a comment"),
        ("{}", ""),
    ];
    for (json, toml) in texts {
        let sandbox = machine();
        sandbox.write(CLAUDE_JSON, json);
        sandbox.write(CODEX_CONFIG, toml);
        let before = users_files(&sandbox);

        link(&sandbox, "claude codex").succeeds();
        sandbox.settings(json!({ "notes": { "passEnv": ["LATE"] } }));
        link(&sandbox, "codex").exits(0, "env_vars: LATE");
        unlink(&sandbox, "claude codex");

        assert_eq!(users_files(&sandbox), before);
    }
}

#[test]
fn what_the_agent_has_written_since_stays() {
    for servers in [json!(null), json!({ "other": fixture("") })] {
        let sandbox = machine();
        link(&sandbox, "claude").succeeds();

        let mut state = sandbox.read_json(CLAUDE_JSON);
        state["starts"] = json!(2);
        state["mcpServers"]["plugdeck"]["mine"] = json!(true);
        let mut expected = json!({ "theme": "dark", "starts": 2 });
        if !servers.is_null() {
            state["mcpServers"]["other"] = servers["other"].clone();
            expected["mcpServers"] = servers;
        }
        sandbox.write_json(CLAUDE_JSON, state);
        unlink(&sandbox, "claude");

        assert_eq!(sandbox.read_json(CLAUDE_JSON), expected);
    }
}

#[test]
fn undo_takes_back_an_unlink_and_a_link_with_their_skills() {
    let sandbox = machine();
    fs::remove_file(sandbox.path(CODEX_CONFIG)).unwrap();
    let before = users_files(&sandbox);

    link(&sandbox, "codex").succeeds();
    let linked = users_files(&sandbox);
    assert!(has_skill(&sandbox, "codex"));
    unlink(&sandbox, "codex");
    assert_eq!(users_files(&sandbox), before);

    sandbox.in_project("undo").exits(0, "unlink Codex");
    assert_eq!(users_files(&sandbox), linked);
    sandbox.in_project("undo").exits(0, "link Codex");
    assert_eq!(users_files(&sandbox), before);
}

#[test]
fn a_mend_and_its_undo_leave_the_skills_in_their_project() {
    let sandbox = machine();
    link(&sandbox, "claude --scope project").succeeds();
    edit_claude_entry(&sandbox, |entry| entry["command"] = json!("/gone/plugdeck"));

    for command in ["agent link claude --yes", "undo"] {
        sandbox.in_project(command).succeeds();

        assert!(sandbox.exists("../shop/.claude/skills/jotting/SKILL.md"));
        assert!(!has_skill(&sandbox, "claude"));
    }
}

#[test]
fn adopted_servers_are_handed_back_in_the_same_step() {
    let sandbox = machine();
    let servers = json!({ "clock": fixture("name=clock") });
    sandbox.write_json(CLAUDE_JSON, json!({ "mcpServers": servers }));
    let before = users_files(&sandbox);

    link(&sandbox, "claude").succeeds();
    sandbox.in_project("agent adopt claude --yes").succeeds();
    let adopted = sandbox.read(CLAUDE_JSON);
    assert!(adopted.contains("--only"));

    unlink(&sandbox, "claude");
    assert_eq!(users_files(&sandbox), before);
    sandbox.in_project("undo").succeeds();
    assert_eq!(sandbox.read(CLAUDE_JSON), adopted);
}

#[test]
fn moving_only_the_skills_is_previewed_and_is_a_step_of_its_own() {
    let sandbox = machine();
    link(&sandbox, "claude codex").succeeds();
    let linked = users_files(&sandbox);

    link(&sandbox, "claude --scope project").exits(0, "so other projects lose them");
    assert!(!has_skill(&sandbox, "claude"));
    sandbox
        .in_project("agent link claude --scope user")
        .exits(2, "the links in ~/shop");

    sandbox
        .in_project("undo")
        .exits(0, "link the skills of Claude Code");
    assert_eq!(users_files(&sandbox), linked);
}

#[test]
fn taking_only_the_skills_away_is_a_step_of_its_own() {
    let sandbox = machine();
    link(&sandbox, "claude codex").succeeds();
    sandbox.write(CLAUDE_JSON, "{}");
    let before = users_files(&sandbox);

    unlink(&sandbox, "claude");
    assert!(!has_skill(&sandbox, "claude"));

    sandbox
        .in_project("undo")
        .exits(0, "unlink the skills of Claude Code");
    assert_eq!(users_files(&sandbox), before);
}
