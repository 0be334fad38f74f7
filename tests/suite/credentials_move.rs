//! Credentials have one place, outside every workspace, and what the release stored moves there.

#![cfg(target_os = "linux")]

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::release::released_home;
use crate::support::{Process, Sandbox, fixture, http, wait_until, with};

const OLD: &str = "../.local/share/plugdeck/credentials";
const OLD_UNDER_XDG: &str = "../xdg/plugdeck/credentials";
const NEW: &str = "../.local/state/plugdeck/credentials";

const HOUR: Duration = Duration::from_secs(3600);

/// The two files as the release left them.
struct Released {
    credentials: Value,
    token: String,
}

impl Released {
    fn read(sandbox: &Sandbox) -> Self {
        Self {
            credentials: sandbox.read_json(&format!("{OLD}/credentials.json")),
            token: sandbox.read(&format!("{OLD}/gateway-token")),
        }
    }

    #[track_caller]
    fn assert_moved_whole(&self, sandbox: &Sandbox) {
        let mut moved = sandbox.read_json(&format!("{NEW}/credentials.json"));
        for entry in moved["credentials"].as_array_mut().unwrap() {
            entry.as_object_mut().unwrap().remove("changedAt");
        }
        assert_eq!(moved["credentials"], self.credentials["credentials"]);

        let token = sandbox.read(&format!("{NEW}/gateway-token"));
        assert_eq!(token, self.token.trim());
        assert!(!sandbox.exists(&format!("{NEW}/other-gateway-tokens")));

        for name in ["credentials.json", "gateway-token"] {
            assert!(!sandbox.exists(&format!("{OLD}/{name}")), "{name} stayed");
        }
    }

    /// Writes what the release would, had it stored only this variable of `notes` at that time.
    fn store_for_notes(&self, sandbox: &Sandbox, folder: &str, variables: Value, at: SystemTime) {
        let mut entry = self.credentials["credentials"][0].clone();
        entry["variables"] = variables.as_object().unwrap().keys().cloned().collect();
        entry["values"]["variables"] = variables;

        let path = format!("{folder}/credentials.json");
        sandbox.write_json(&path, json!({ "version": 1, "credentials": [entry] }));
        let file = File::open(sandbox.path(&path)).unwrap();
        file.set_modified(at).unwrap();
    }
}

#[track_caller]
fn key_of(sandbox: &Sandbox, server: &str) -> Value {
    let tool = format!("mcp__{server}__key");
    let ran = sandbox.run(&["call", &tool, "--yes", "--json"]);
    ran.succeeds().json()["content"][0]["text"].take()
}

fn variables_of_notes(sandbox: &Sandbox) -> Value {
    let file = sandbox.read_json(&format!("{NEW}/credentials.json"));
    let mut entries = file["credentials"].as_array().unwrap().iter();
    let notes = entries.find(|entry| entry["key"] == "notes").unwrap();
    notes["values"]["variables"].clone()
}

fn set_key(sandbox: &Sandbox, server: &str, value: &str) {
    let arguments = ["secret", "set", server, "KEY"];
    sandbox.run_with_input(&arguments, value).succeeds();
}

/// What a new HTTP gateway answers to each token.
fn statuses_with(sandbox: &Sandbox, tokens: &[&str]) -> Vec<u16> {
    let gateway = sandbox.http_gateway();
    let initialize = r#"{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18"}}"#;

    let status_with = |token: &&str| {
        let authorization = format!("Bearer {}", token.trim());
        let headers = [
            ("Authorization", authorization.as_str()),
            ("Content-Type", "application/json"),
            ("Accept", "application/json, text/event-stream"),
        ];
        http::request(gateway.port, "POST", "/mcp", &headers, initialize).status
    };
    tokens.iter().map(status_with).collect()
}

#[test]
fn git_stages_no_secret_in_the_default_workspace_or_in_the_home_folder() {
    for folder in [".local/share/plugdeck", "."] {
        let mut sandbox = Sandbox::new();
        sandbox.workspace = sandbox.home.join(folder);
        sandbox.set_env("PLUGDECK_WORKSPACE", sandbox.workspace.clone());
        sandbox.fixture_plugin("p", "");
        set_key(&sandbox, "p", "planted");
        let gateway = sandbox.http_gateway();

        sandbox.git(folder, &["init", "--quiet"]);
        sandbox.git(folder, &["add", "-A"]);

        let staged = sandbox.git(folder, &["ls-files"]);
        assert!(staged.contains("plugins/p/mcp.json"), "{staged}");
        assert!(!staged.contains("credentials"), "{staged}");

        let token_file = sandbox.path(&format!("{NEW}/gateway-token"));
        assert_eq!(gateway.token_file, token_file.to_str().unwrap());
        let stored = sandbox.read(&format!("{NEW}/credentials.json"));
        assert!(stored.contains("planted"));
        assert!(!sandbox.exists(OLD));
    }
}

#[test]
fn the_first_command_moves_everything_and_keeps_it_private() {
    let sandbox = released_home();
    let released = Released::read(&sandbox);

    sandbox.list();

    released.assert_moved_whole(&sandbox);
    assert_eq!(key_of(&sandbox, "notes"), "planted-for-notes");
    for (name, mode) in [
        ("", 0o700),
        ("credentials.json", 0o600),
        ("gateway-token", 0o600),
    ] {
        let metadata = sandbox.path(NEW).join(name).metadata().unwrap();
        assert_eq!(metadata.permissions().mode() & 0o777, mode, "{name}");
    }
}

#[test]
#[cfg(debug_assertions)]
fn a_kill_at_any_step_loses_nothing() {
    let mut kills = 0;
    loop {
        let sandbox = released_home();
        let released = Released::read(&sandbox);

        let ran = sandbox.run_after(&format!("export PLUGDECK_DIE_AT_STEP={kills}"), &["list"]);

        assert_eq!(key_of(&sandbox, "mine"), "planted-for-mine");
        released.assert_moved_whole(&sandbox);
        if ran.code == 0 {
            break;
        }
        assert_eq!(ran.code, 137);
        kills += 1;
    }
    assert_eq!(kills, 6);
}

#[test]
#[cfg(debug_assertions)]
fn a_move_that_is_finished_later_brings_back_nothing_that_was_removed() {
    let sandbox = released_home();
    fs::create_dir_all(sandbox.path("../xdg/plugdeck")).unwrap();
    fs::rename(sandbox.path(OLD), sandbox.path(OLD_UNDER_XDG)).unwrap();
    let in_shell = "export XDG_DATA_HOME=~/xdg";
    let killed = sandbox.run_after(&format!("{in_shell} PLUGDECK_DIE_AT_STEP=1"), &["list"]);
    assert_eq!(killed.code, 137);
    sandbox.run(&["remove", "notes", "--yes"]).succeeds();
    let old_file = format!("{OLD_UNDER_XDG}/credentials.json");
    assert!(sandbox.exists(&old_file));

    sandbox.run_after(in_shell, &["list"]).succeeds();

    let stored = sandbox.read(&format!("{NEW}/credentials.json"));
    assert!(stored.contains("planted-for-mine") && !stored.contains("planted-for-notes"));
    assert!(!sandbox.exists(&old_file));
}

#[test]
fn processes_that_start_together_each_see_everything() {
    let sandbox = released_home();
    let released = Released::read(&sandbox);

    let lists: Vec<Process> = (0..8).map(|_| sandbox.spawn(&["secret", "list"])).collect();

    let outputs = lists
        .into_iter()
        .map(|list| list.finish().succeeds().stdout);
    let outputs: Vec<String> = outputs.collect();
    let settled = sandbox.run(&["secret", "list"]).exits(0, "x-team").stdout;
    assert_eq!(outputs, vec![settled; 8]);
    released.assert_moved_whole(&sandbox);
}

#[test]
fn a_write_that_the_release_has_under_way_is_waited_for() {
    let sandbox = released_home();
    let released = Released::read(&sandbox);
    let lock = File::open(sandbox.path(OLD).join("credentials.lock")).unwrap();
    lock.lock().unwrap();
    let list = sandbox.spawn(&["list"]);
    let waiter = format!(" {} ", list.0.id());
    wait_until("it waits for the lock", || {
        let locks = fs::read_to_string("/proc/locks").unwrap();
        locks
            .lines()
            .any(|line| line.contains("->") && line.contains(&waiter))
    });

    released.store_for_notes(&sandbox, OLD, json!({ "KEY": "last" }), SystemTime::now());
    lock.unlock().unwrap();

    list.finish().succeeds();
    assert_eq!(key_of(&sandbox, "notes"), "last");
}

#[test]
fn what_the_release_stores_later_is_merged() {
    let sandbox = released_home();
    let released = Released::read(&sandbox);
    sandbox.list();

    released.store_for_notes(
        &sandbox,
        OLD,
        json!({ "OTHER": "added" }),
        SystemTime::now(),
    );

    assert_eq!(key_of(&sandbox, "notes"), "planted-for-notes");
    let both = json!({ "KEY": "planted-for-notes", "OTHER": "added" });
    assert_eq!(variables_of_notes(&sandbox), both);

    released.store_for_notes(&sandbox, OLD, json!({ "KEY": "newer" }), SystemTime::now());

    assert_eq!(key_of(&sandbox, "notes"), "newer");
    assert_eq!(variables_of_notes(&sandbox)["OTHER"], "added");
    assert_eq!(key_of(&sandbox, "mine"), "planted-for-mine");
    assert!(!sandbox.exists(&format!("{OLD}/credentials.json")));
}

#[test]
fn each_token_of_the_release_admits_until_the_token_is_deleted() {
    let sandbox = released_home();
    let first = Released::read(&sandbox).token;
    sandbox.list();
    sandbox.write(&format!("{OLD}/gateway-token"), "second");

    let tokens = [&first, "second", "third", ""];
    assert_eq!(statuses_with(&sandbox, &tokens), [200, 200, 401, 401]);

    fs::remove_file(sandbox.path(NEW).join("gateway-token")).unwrap();

    assert_eq!(statuses_with(&sandbox, &tokens), [401; 4]);
}

#[test]
fn both_data_folders_are_merged_and_the_later_value_counts() {
    let mut sandbox = released_home();
    let released = Released::read(&sandbox);
    let variables = json!({ "KEY": "older", "OTHER": "only-here" });
    released.store_for_notes(&sandbox, OLD_UNDER_XDG, variables, SystemTime::now() - HOUR);
    sandbox.set_env("XDG_DATA_HOME", sandbox.path("../xdg"));

    sandbox.list();

    sandbox.unset_env("XDG_DATA_HOME");
    assert_eq!(key_of(&sandbox, "mine"), "planted-for-mine");
    let both = json!({ "KEY": "planted-for-notes", "OTHER": "only-here" });
    assert_eq!(variables_of_notes(&sandbox), both);
}

#[test]
fn a_key_given_in_a_shell_reaches_a_supervisor_that_has_none_of_its_variables() {
    let mut sandbox = Sandbox::new();
    let entry = with(fixture(""), json!({ "env": { "KEY": "${KEY}" } }));
    let manifest = json!({ "name": "p", "mcpServers": { "p": entry } });
    sandbox.write_json("plugins/p/.claude-plugin/plugin.json", manifest);
    let _supervisor = sandbox.supervisor();
    sandbox.await_status("p", "needs-auth");
    for name in [
        "DATA_HOME",
        "STATE_HOME",
        "CONFIG_HOME",
        "CACHE_HOME",
        "RUNTIME_DIR",
    ] {
        sandbox.set_env(&format!("XDG_{name}"), sandbox.home.join(name));
    }

    set_key(&sandbox, "p", "planted");

    sandbox.await_status("p", "connected");
    assert_eq!(sandbox.about("p")["env"]["KEY"], "planted");
}

#[test]
fn what_cannot_move_is_used_where_it_is() {
    let sandbox = released_home();
    sandbox.write("../.local/state", "not a folder");

    assert_eq!(key_of(&sandbox, "notes"), "planted-for-notes");

    let set = sandbox.run_with_input(&["secret", "set", "notes", "KEY"], "other");
    set.exits(1, ".local/state/plugdeck/credentials");
    assert_eq!(key_of(&sandbox, "notes"), "planted-for-notes");
}

#[test]
fn a_damaged_or_newer_file_is_named_and_left_as_it_is() {
    for content in ["{\"version\": 1,}", "{\"version\": 2}"] {
        let sandbox = Sandbox::new();
        let path = format!("{OLD}/credentials.json");
        sandbox.write(&path, content);

        let list = sandbox.run(&["secret", "list"]);

        list.exits(1, sandbox.path(&path).to_str().unwrap());
        assert_eq!(sandbox.read(&path), content);
    }
}

#[test]
fn an_old_place_that_is_the_new_one_is_not_emptied() {
    for name in ["", "/credentials.json"] {
        let sandbox = released_home();
        sandbox.link(
            &format!("{NEW}{name}"),
            sandbox.path(&format!("{OLD}{name}")),
        );

        set_key(&sandbox, "mine", "changed");

        assert_eq!(key_of(&sandbox, "mine"), "changed");
        assert_eq!(key_of(&sandbox, "notes"), "planted-for-notes");
    }
}

#[test]
fn the_demo_moves_nothing_into_its_temporary_folder() {
    let sandbox = released_home();
    let released = Released::read(&sandbox);
    let mut demo = sandbox.screen(120, 30, &["demo"]);
    demo.wait_for("● connected");

    assert_eq!(demo.press("q").exit_code(), 0);

    sandbox.list();
    released.assert_moved_whole(&sandbox);
}
