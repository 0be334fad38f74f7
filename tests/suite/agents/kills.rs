//! plugdeck killed at each step of a write to an agent's file, and of its undoing.

#![cfg(debug_assertions)]

use std::fs;

use crate::support::Sandbox;

const KILLED: i32 = 137;

/// One file of each syntax, with a server `a`.
struct Case {
    agent: &'static str,
    file: &'static str,
    text: &'static str,
}

const CASES: [Case; 3] = [
    Case {
        agent: "claude-desktop",
        file: "../.config/Claude/claude_desktop_config.json",
        text: r#"{"mcpServers":{"a":{"command":"x"}},"n":1.50}"#,
    },
    Case {
        agent: "opencode",
        file: "../.config/opencode/opencode.json",
        text: "{\r\n  // mine\r\n  \"mcp\": { \"a\": { \"type\": \"local\", \"command\": [\"x\"] } }\r\n}",
    },
    Case {
        agent: "codex",
        file: "../.codex/config.toml",
        text: "# mine\n[mcp_servers.a]\ncommand = 'x'  # and this\n",
    },
];

impl Case {
    fn sandbox(&self) -> Sandbox {
        let sandbox = Sandbox::new();
        sandbox.write(self.file, self.text);
        sandbox
    }

    fn change(&self) -> [&str; 7] {
        ["mcp", "add", "b", "--agent", self.agent, "--", "fixture"]
    }

    fn changed_text(&self) -> String {
        let sandbox = self.sandbox();
        sandbox.run(&self.change()).succeeds();

        let changed = sandbox.read(self.file);
        assert_ne!(changed, self.text);
        changed
    }

    /// After a kill, the file is whole, and `undo` ends at the first text with nothing beside it.
    #[track_caller]
    fn assert_recovers(&self, sandbox: &Sandbox, changed: &str) {
        let left = sandbox.read(self.file);
        assert!(left == self.text || left == changed, "{left}");

        let undo = sandbox.run(&["undo"]);
        assert_eq!(undo.code, if left == changed { 0 } else { 1 });
        assert_eq!(sandbox.read(self.file), self.text);

        let folder = sandbox.path(self.file).with_file_name("");
        assert_eq!(fs::read_dir(folder).unwrap().count(), 1);
    }
}

/// Runs `attempt` with each step as the fatal one, until it lives. Returns how often it died.
fn count_kills(attempt: impl Fn(&str) -> i32) -> usize {
    let die_at = |step| attempt(&format!("export PLUGDECK_DIE_AT_STEP={step}"));
    (0..).take_while(|step| die_at(*step) == KILLED).count()
}

#[test]
fn a_kill_at_any_step_of_a_write_leaves_the_old_file_or_the_new() {
    for case in CASES {
        let changed = case.changed_text();

        let kills = count_kills(|setting| {
            let sandbox = case.sandbox();
            let code = sandbox.run_after(setting, &case.change()).code;
            case.assert_recovers(&sandbox, &changed);
            code
        });
        assert!(kills >= 5, "only {kills} steps for {}", case.agent);
    }
}

#[test]
fn a_kill_at_any_step_of_an_undo_leaves_the_old_file_or_the_new() {
    for case in CASES {
        let changed = case.changed_text();

        let kills = count_kills(|setting| {
            let sandbox = case.sandbox();
            sandbox.run(&case.change()).succeeds();
            let code = sandbox.run_after(setting, &["undo"]).code;
            case.assert_recovers(&sandbox, &changed);
            code
        });
        assert!(kills >= 5, "only {kills} steps for {}", case.agent);
    }
}
