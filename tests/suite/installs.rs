//! `install`, `update`, `rollback` and `remove`, also when they are killed.

use std::fs;
use std::net::{TcpListener, TcpStream};

use serde_json::json;

use crate::support::{PLUGDECK, Ran, Sandbox, each, fixture, with};

/// The sorted names in a folder of the workspace.
fn file_names(sandbox: &Sandbox, folder: &str) -> Vec<String> {
    let entries = fs::read_dir(sandbox.path(folder)).unwrap();
    let mut names: Vec<_> = entries
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    names.sort();
    names
}

#[test]
fn an_install_shows_what_would_run_asks_and_runs_nothing() {
    let sandbox = Sandbox::new();
    let servers = json!({
        "db": with(fixture("--read-only"), json!({ "env": { "K": "${DB_KEY}" } })),
        "api": { "url": "https://example.invalid/mcp?k=planted" },
    });
    sandbox.write_json(
        "../src/.claude-plugin/plugin.json",
        json!({ "name": "tools", "mcpServers": servers }),
    );
    sandbox.write("../src/skills/tune/SKILL.md", "");
    sandbox.own_servers(json!({ "tools__db": { "transport": fixture("") } }));

    let shown = sandbox.run(&["install", "./src"]).exits(2, "--yes").stdout;
    let expected = [
        "fixture --read-only",
        "https://example.invalid/mcp?[hidden]",
        "DB_KEY",
        "tune",
        "tools__db is also",
    ];
    for words in expected {
        assert!(shown.contains(words), "{words} in {shown}");
    }
    assert!(!shown.contains("planted"), "{shown}");

    // On a terminal it asks, and the default answer is no.
    let mut terminal = sandbox.terminal(100, 24, PLUGDECK, &["install", "./src"]);
    terminal.wait_for("[y/N]");
    assert_eq!(terminal.press("\r").exit_code(), 1);
    assert!(file_names(&sandbox, "plugins").is_empty());

    sandbox
        .run(&["install", "./src", "--yes", "--disabled"])
        .succeeds();
    assert_eq!(sandbox.list()["plugins"][0]["state"], "disabled");
    assert!(!sandbox.exists("../events"));
    assert!(sandbox.exists("plugins/tools/.disabled"));
    assert!(!sandbox.exists("../src/.disabled"));

    // A server that does run leaves events.
    sandbox.run(&["check", "tools__db"]).succeeds();
    assert!(sandbox.exists("../events"));
}

#[test]
fn a_repository_is_taken_at_a_ref_and_subfolder_and_its_commit_recorded() {
    let sandbox = Sandbox::new();
    sandbox.plugin_at("../repo/a", "a", "1", json!({}));
    sandbox.plugin_at("../repo/b", "b", "1", json!({}));
    let first = sandbox.commit("repo");
    sandbox.git("repo", &["tag", "v1"]);
    sandbox.plugin_at("../repo/a", "a", "2", json!({}));
    sandbox.commit("repo");
    let url = sandbox.url("repo");
    sandbox.write(
        "../.gitconfig",
        format!("[url \"{url}\"]\ninsteadOf = https://github.com/acme/repo.git\n"),
    );
    let install_as = |name: &str, source: &[&str]| {
        let arguments = [&["install", "--yes", "--name", name], source].concat();
        sandbox.run(&arguments).succeeds();
    };

    install_as("by-tag", &[&format!("{url}#v1:a")]);
    install_as("by-flags", &[&url, "--ref", &first[..8], "--path", "a"]);
    install_as("by-commit", &[&format!("acme/repo/a@{first}")]);
    install_as("latest", &["acme/repo/a"]);

    assert_eq!(sandbox.version("by-tag"), "1");
    assert_eq!(sandbox.version("by-flags"), "1");
    assert_eq!(sandbox.version("by-commit"), "1");
    assert_eq!(sandbox.version("latest"), "2");
    // `b` is at version 1 too, so only the manifest tells which subfolder was taken.
    for name in ["by-tag", "by-flags", "by-commit"] {
        let manifest = sandbox.read_json(&format!("plugins/{name}/plugin.json"));
        assert_eq!(manifest["name"], "a", "{name}");
    }

    let records = sandbox.read_json("plugdeck-installs.json");
    assert_eq!(records["version"], 1);
    assert_eq!(records["plugins"]["by-flags"]["commit"], first);
    assert_eq!(
        records["plugins"]["by-tag"]["source"],
        json!({ "kind": "git", "url": url, "ref": "v1", "subfolder": "a" })
    );
}

/// The repository `~/good`, the installed plugin `taken`, and folders that cannot be installed.
fn good_and_bad_sources() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.release("good", "1", "");
    sandbox.fixture_plugin("taken", "");
    sandbox.write("../bare/README.md", "");
    sandbox.write("../torn/plugin.json", "{");
    sandbox.write_json("../climber/package.json", json!({ "name": "../../x" }));
    for folder in ["../many/plugins/one", "../many/plugins/two", "../leaky"] {
        sandbox.plugin_at(folder, "p", "1", json!({}));
    }
    sandbox.link("../leaky/docs/key", "../../.ssh/id");
    sandbox.link("../many/out", "../good");
    sandbox
}

#[test]
fn bad_input_changes_nothing() {
    let sandbox = good_and_bad_sources();
    let good = sandbox.url("good");
    let install = |source: &[&str]| sandbox.run(&[&["install", "--yes"], source].concat());
    // The near end of a connection holds a port on which nothing else can listen.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let closed = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let unreachable = &format!("http://{}/x.git", closed.local_addr().unwrap());

    install(&[&sandbox.url("nowhere")]).exits(1, "cannot fetch");
    install(&[unreachable]).exits(1, "cannot fetch");
    install(&[&good, "--ref", "v9"]).exits(1, "no branch, tag or commit `v9`");
    install(&[&good, "--ref", &"0".repeat(40)]).exits(1, "has no commit");
    install(&[&good, "--ref=--upload-pack=x"]).exits(2, "not the name of a branch");
    install(&["./bare"]).exits(1, "no plugin manifest");
    install(&["./torn"]).exits(1, "not a valid plugin");
    install(&["./many"]).exits(1, "plugins/one\n  plugins/two");
    install(&[&good, "--name", "taken"]).exits(1, "already taken");
    install(&["./climber"]).exits(1, "cannot be a name");
    install(&[&good, "--path", "../good"]).exits(2, "climbs out");
    install(&["./many", "--path", "out"]).exits(2, "leaves its source");
    install(&["./leaky"]).exits(1, "docs/key` leads outside");
    install(&["--", "--upload-pack=x"]).exits(2, "cannot start with `-`");
    install(&["ext::sh -c x"]).exits(2, "remote helpers");

    // A cap on file size fails a write as a full disk does.
    sandbox.write("../good/big", vec![0; 1 << 20]);
    let cap_file_size = "trap '' XFSZ; ulimit -f 64";
    sandbox
        .run_after(cap_file_size, &["install", "./good", "--yes"])
        .exits(1, "cannot copy big");

    assert_eq!(file_names(&sandbox, "plugins"), ["taken"]);
    assert!(file_names(&sandbox, ".plugdeck/staging").is_empty());
    assert!(!sandbox.exists("plugdeck-installs.json"));

    // Good input does change them.
    install(&[&good]).succeeds();
    assert_eq!(file_names(&sandbox, "plugins"), ["good", "taken"]);
    assert!(sandbox.exists("plugdeck-installs.json"));
}

#[test]
fn an_update_shows_changes_keeps_what_is_the_users_and_can_be_rolled_back() {
    let sandbox = Sandbox::new();
    sandbox.release("p", "1", "--old");
    sandbox
        .run(&["install", &sandbox.url("p"), "--yes", "--disabled"])
        .succeeds();
    sandbox.write("plugin-data/p/db", "mine");

    sandbox.run(&["update", "--yes"]).exits(0, "up to date");
    sandbox
        .run(&["rollback", "p"])
        .exits(1, "no previous version");

    sandbox.release("p", "2", "--new");
    sandbox
        .run(&["update", "--check"])
        .exits(0, "1 → 2")
        .exits(0, "- Runs  fixture name=p --old")
        .exits(0, "+ Runs  fixture name=p --new");
    sandbox.run(&["update", "p"]).exits(2, "--yes");
    assert_eq!(sandbox.version("p"), "1");

    let steps = [
        (["update", "--yes"], "2"),
        (["rollback", "p"], "1"),
        (["rollback", "p"], "2"),
    ];
    for (command, version) in steps {
        sandbox.run(&command).succeeds();

        assert_eq!(sandbox.version("p"), version);
        assert!(sandbox.exists("plugins/p/.disabled"));
        assert_eq!(sandbox.read("plugin-data/p/db"), "mine");
    }

    sandbox.run(&["enable", "p"]).succeeds();
    sandbox.run(&["rollback", "p"]).succeeds();
    assert_eq!(sandbox.version("p"), "1");
    assert!(!sandbox.exists("plugins/p/.disabled"));
}

#[test]
fn an_update_refuses_a_broken_release_and_spares_local_edits() {
    let sandbox = Sandbox::new();
    sandbox.release("p", "1", "");
    sandbox
        .run(&["install", &sandbox.url("p"), "--yes"])
        .succeeds();

    for file in ["mcp.json", "plugin.json"] {
        sandbox.write(&format!("../p/{file}"), "{");
        sandbox.commit("p");
        sandbox.run(&["update", "--yes"]).exits(1, file);
        assert_eq!(each(&sandbox.list()["servers"], "id"), ["p"]);
    }

    sandbox.release("p", "2", "");
    sandbox.write("plugins/p/notes.md", "my edit");
    sandbox.run(&["update", "--yes"]).exits(1, "local edits");
    assert_eq!(sandbox.version("p"), "1");

    sandbox.run(&["update", "--yes", "--force"]).succeeds();
    assert_eq!(sandbox.version("p"), "2");
    assert!(!sandbox.exists("plugins/p/notes.md"));
    sandbox.run(&["rollback", "p"]).succeeds();
    assert_eq!(sandbox.read("plugins/p/notes.md"), "my edit");
    sandbox
        .run(&["remove", "p"])
        .exits(2, "the edits are deleted too");

    // The edit is now in the kept version alone.
    sandbox.run(&["rollback", "p"]).succeeds();
    sandbox.release("p", "3", "");
    sandbox
        .run(&["update", "--yes"])
        .exits(1, "kept for `plugdeck rollback` has your edits");

    sandbox.run(&["update", "--yes", "--force"]).succeeds();
    let asked = sandbox.run(&["remove", "p"]).exits(2, "Remove p?");
    assert!(!asked.stdout.contains("edits"));
    assert!(!asked.stderr.contains("edits"));
}

#[test]
fn removing_stops_the_servers_and_keeps_data_unless_purged_and_of_a_link_only_the_link_goes() {
    let sandbox = Sandbox::new();
    sandbox.release("p", "1", "ignore-eof");
    let _supervisor = sandbox.supervisor();

    link_then_remove(&sandbox, &["remove", "p", "--yes"]);
    assert!(sandbox.exists("plugin-data/p"));

    link_then_remove(&sandbox, &["remove", "p", "--yes", "--purge"]);
    assert!(!sandbox.exists("plugin-data/p"));
}

/// Links `~/p` into the workspace, waits for its server, and checks that `removal` undoes both.
fn link_then_remove(sandbox: &Sandbox, removal: &[&str]) {
    sandbox.run(&["install", "--link", "p", "--yes"]).succeeds();
    sandbox.await_status("p", "connected");
    sandbox.run(&["remove", "p"]).exits(2, "--yes");
    assert_eq!(sandbox.alive("p").len(), 1);
    assert!(sandbox.path("plugins/p").is_symlink());

    sandbox.run(removal).succeeds();

    assert!(sandbox.alive("p").is_empty());
    assert!(!sandbox.exists("plugins/p"));
    assert!(sandbox.exists("../p/plugin.json"));
}

/// Runs several commands at the same moment.
fn run_at_once(sandbox: &Sandbox, commands: &[&[&str]]) -> Vec<Ran> {
    let running: Vec<_> = commands
        .iter()
        .map(|command| sandbox.spawn(command))
        .collect();
    running
        .into_iter()
        .map(|process| process.finish())
        .collect()
}

#[test]
fn several_at_once_are_safe() {
    let sandbox = Sandbox::new();
    sandbox.release("p", "1", "");
    let url = sandbox.url("p");

    let installs: [&[&str]; 5] = [
        &["install", &url, "--yes"],
        &["install", &url, "--yes"],
        &["install", &url, "--yes"],
        &["install", &url, "--yes", "--name", "q"],
        &["install", &url, "--yes", "--name", "r"],
    ];
    let mut failed = run_at_once(&sandbox, &installs);
    failed.retain(|ran| ran.code != 0);
    assert_eq!(failed.len(), 2);
    for ran in failed {
        ran.exits(1, "already taken");
    }
    assert_eq!(file_names(&sandbox, "plugins"), ["p", "q", "r"]);

    sandbox.release("p", "2", "");
    let changes: [&[&str]; 3] = [
        &["update", "--yes"],
        &["update", "--yes"],
        &["remove", "q", "--yes"],
    ];
    let mut updates = run_at_once(&sandbox, &changes);
    let removal = updates.pop().unwrap();
    removal.succeeds();
    for update in updates {
        // An update may lose the race for a plugin and say so, but it may not crash.
        assert!(matches!(update.code, 0 | 1), "{}", update.stderr);
    }
    assert_eq!(file_names(&sandbox, "plugins"), ["p", "r"]);
    assert_eq!(each(&sandbox.list()["plugins"], "version"), ["2", "2"]);

    sandbox.run(&["rollback", "p"]).succeeds();
    assert_eq!(sandbox.version("p"), "1");
}

#[test]
fn records_of_a_later_format_are_left_alone() {
    let records = r#"{"version": 2}"#;
    let sandbox = Sandbox::new();
    sandbox.release("p", "1", "");
    sandbox.write("plugdeck-installs.json", records);

    sandbox
        .run(&["install", "./p", "--yes"])
        .exits(1, "upgrade plugdeck");

    assert_eq!(sandbox.read("plugdeck-installs.json"), records);
    assert!(!sandbox.exists("plugins/p"));
}

#[test]
fn a_submodule_of_the_plugin_is_named_as_not_fetched() {
    let sandbox = Sandbox::new();
    sandbox.plugin_at("../repo/p", "p", "1", json!({}));
    for submodule in ["repo/p/vendor", "repo/elsewhere"] {
        sandbox.write(&format!("../{submodule}/file"), "");
        sandbox.commit(submodule);
    }
    sandbox.commit("repo");

    let installed = sandbox
        .run(&["install", &sandbox.url("repo"), "--yes"])
        .exits(0, " vendor is a git submodule");

    assert!(!installed.stdout.contains("elsewhere"));
    assert!(!installed.stderr.contains("elsewhere"));
}

#[test]
fn a_removal_names_what_cannot_be_fetched_again_and_its_data_can_be_purged_later() {
    let sandbox = Sandbox::new();
    sandbox.plugin("p", json!({}));
    sandbox.write("plugin-data/p/db", "mine");

    sandbox
        .screen(110, 24, &[])
        .expect("D", "may be the only copy");
    sandbox
        .run(&["remove", "p", "--yes"])
        .exits(0, "may be the only copy");

    sandbox.release("p", "1", "");
    sandbox
        .run(&["install", "./p"])
        .exits(2, "the data that an earlier plugin of this name left");

    sandbox
        .run(&["remove", "..", "--purge", "--yes"])
        .exits(2, "no plugin is named");
    sandbox.run(&["remove", "p", "--purge"]).exits(2, "--yes");
    assert_eq!(sandbox.read("plugin-data/p/db"), "mine");

    sandbox.run(&["remove", "p", "--purge", "--yes"]).succeeds();
    assert!(!sandbox.exists("plugin-data/p"));
}

#[test]
fn records_that_cannot_be_read_do_not_pass_for_none() {
    let sandbox = Sandbox::new();
    sandbox.write("plugdeck-installs.json", "{\"version\": 1,}");

    sandbox
        .run(&["update", "--check"])
        .exits(1, "plugdeck-installs.json");
}

/// Commands that are killed at each of their steps, which only a debug build can be told to be.
#[cfg(debug_assertions)]
mod killed {
    use std::collections::BTreeSet;
    use std::fs;

    use serde_json::json;

    use super::file_names;
    use crate::support::{Sandbox, each};

    type Arguments = &'static [&'static str];

    const INSTALL: Arguments = &["install", "./p", "--yes"];
    const UPDATE: Arguments = &["update", "--yes"];
    const ROLLBACK: Arguments = &["rollback", "p"];
    const REMOVE: Arguments = &["remove", "p", "--yes"];

    const KILLED_EXIT_CODE: i32 = 137;

    /// A command to kill, in a workspace whose source of `p` is at version 2.
    #[derive(Debug)]
    struct Case {
        /// Whether version 1 is installed first, and given the user's data.
        has_data: bool,
        preparation: Option<Arguments>,
        command: Arguments,
        version_before: Option<&'static str>,
        version_after: Option<&'static str>,
    }

    const CASES: [Case; 5] = [
        Case {
            has_data: false,
            preparation: None,
            command: INSTALL,
            version_before: None,
            version_after: Some("2"),
        },
        Case {
            has_data: true,
            preparation: None,
            command: UPDATE,
            version_before: Some("1"),
            version_after: Some("2"),
        },
        Case {
            has_data: true,
            preparation: Some(UPDATE),
            command: ROLLBACK,
            version_before: Some("2"),
            version_after: Some("1"),
        },
        Case {
            has_data: true,
            preparation: None,
            command: REMOVE,
            version_before: Some("1"),
            version_after: None,
        },
        Case {
            has_data: true,
            preparation: Some(REMOVE),
            command: INSTALL,
            version_before: None,
            version_after: Some("2"),
        },
    ];

    impl Case {
        fn prepare(&self) -> Sandbox {
            let sandbox = Sandbox::new();
            if self.has_data {
                install_version_1_with_data(&sandbox);
            }
            vellum_release(&sandbox, "2");
            if let Some(command) = self.preparation {
                sandbox.run(command).succeeds();
            }
            sandbox
        }

        /// Checks the files as the kill left them, and returns the version that they hold.
        fn assert_whole(&self, sandbox: &Sandbox, step: u32) -> Option<String> {
            let version = fs::read_to_string(sandbox.path("plugins/p/code/version")).ok();
            assert_eq!(sandbox.exists("plugins/p"), version.is_some());

            let allowed = [self.version_before, self.version_after];
            assert!(allowed.contains(&version.as_deref()), "{self:?} at {step}");
            if version.is_some() {
                self.assert_data_is_kept(sandbox, step);
            }
            version
        }

        /// Checks that the next commands clean up, and can bring the plugin to version 2.
        fn assert_recovers(&self, sandbox: &Sandbox, version: Option<&str>, step: u32) {
            let listed = each(&sandbox.list()["plugins"], "version");
            assert_eq!(listed, version.as_slice(), "{self:?} at {step}");
            assert!(leftovers(sandbox).is_empty(), "{self:?} at {step}");

            // The record must match the files, or this would see local edits or a taken name.
            let command = if version.is_some() { UPDATE } else { INSTALL };
            sandbox.run(command).succeeds();
            assert_eq!(sandbox.version("p"), "2", "{self:?} at {step}");
            self.assert_data_is_kept(sandbox, step);
        }

        fn assert_data_is_kept(&self, sandbox: &Sandbox, step: u32) {
            if !self.has_data {
                return;
            }
            for file in ["plugins/p/data/db", "plugins/p/config.json"] {
                assert_eq!(sandbox.read(file), "mine", "{self:?} at {step}");
            }
        }
    }

    /// The `vellum` format, since its data lies inside the folder that is swapped.
    fn vellum_release(sandbox: &Sandbox, version: &str) {
        sandbox.write_json(
            "../p/package.json",
            json!({ "name": "p", "version": version }),
        );
        sandbox.write("../p/code/version", version);
        sandbox.write("../p/config.json", "default");
    }

    fn install_version_1_with_data(sandbox: &Sandbox) {
        vellum_release(sandbox, "1");
        sandbox.run(INSTALL).succeeds();
        sandbox.write("plugins/p/data/db", "mine");
        sandbox.write("plugins/p/config.json", "mine");
    }

    /// Whether the command was killed. With fewer steps than that, it runs to its end.
    fn kill_at_step(sandbox: &Sandbox, step: u32, command: Arguments) -> bool {
        let ran = sandbox.run_after(&format!("export PLUGDECK_DIE_AT_STEP={step}"), command);
        if ran.code == KILLED_EXIT_CODE {
            return true;
        }
        ran.succeeds();
        false
    }

    /// What an unfinished change has left in plugdeck's private folder.
    fn leftovers(sandbox: &Sandbox) -> Vec<&'static str> {
        let mut found = vec!["pending.json", "removed"];
        found.retain(|name| sandbox.exists(&format!(".plugdeck/{name}")));
        if !file_names(sandbox, ".plugdeck/staging").is_empty() {
            found.push("staging");
        }
        found
    }

    #[test]
    fn killed_at_any_step_the_workspace_holds_one_whole_version_with_its_data() {
        let mut leftovers_seen = BTreeSet::new();

        for case in CASES {
            let mut versions = Vec::new();
            for step in 0.. {
                let sandbox = case.prepare();

                let was_killed = kill_at_step(&sandbox, step, case.command);

                leftovers_seen.extend(leftovers(&sandbox));
                let version = case.assert_whole(&sandbox, step);
                case.assert_recovers(&sandbox, version.as_deref(), step);
                versions.push(version);
                if !was_killed {
                    break;
                }
            }

            assert!(versions.len() > 5, "{case:?}: {versions:?}");
            assert_eq!(versions[0].as_deref(), case.version_before);
            assert_eq!(versions.last().unwrap().as_deref(), case.version_after);
        }

        // Each kind was there to be cleaned up at least once.
        assert_eq!(
            leftovers_seen,
            BTreeSet::from(["pending.json", "removed", "staging"])
        );
    }

    #[test]
    fn data_follows_a_plugin_into_another_format_and_back_also_when_killed() {
        for step in 0.. {
            let sandbox = Sandbox::new();
            install_version_1_with_data(&sandbox);
            sandbox.plugin_at("../p", "p", "2", json!({}));

            let update_was_killed = kill_at_step(&sandbox, step, UPDATE);
            sandbox.run(UPDATE).succeeds();

            assert_eq!(sandbox.version("p"), "2", "at {step}");
            assert_eq!(sandbox.read("plugin-data/p/db"), "mine", "at {step}");

            sandbox.write("plugin-data/p/db", "newer");
            let rollback_was_killed = kill_at_step(&sandbox, step, ROLLBACK);
            if sandbox.version("p") == "2" {
                assert!(rollback_was_killed, "a whole rollback changed nothing");
                sandbox.run(ROLLBACK).succeeds();
            }

            assert_eq!(sandbox.read("plugins/p/data/db"), "newer", "at {step}");
            assert_eq!(sandbox.read("plugins/p/config.json"), "mine", "at {step}");
            assert_eq!(sandbox.version("p"), "1", "at {step}");

            if !update_was_killed && !rollback_was_killed {
                assert!(step > 5);
                break;
            }
        }
    }
}
