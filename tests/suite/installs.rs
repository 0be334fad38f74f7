//! `install`, `update`, `rollback` and `remove`, also when they are killed.

use serde_json::json;

use crate::support::{Sandbox, each, fixture, wait_until, with};

fn names(sandbox: &Sandbox, folder: &str) -> Vec<String> {
    let mut names: Vec<_> = std::fs::read_dir(sandbox.path(folder))
        .into_iter()
        .flatten()
        .map(|it| it.unwrap().file_name().into_string().unwrap())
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
    for words in [
        "fixture --read-only",
        "https://example.invalid/mcp?[hidden]",
        "DB_KEY",
        "tune",
        "tools__db is also",
    ] {
        assert!(shown.contains(words), "{words} in {shown}");
    }
    let mut terminal = sandbox.terminal(100, 24, crate::support::PLUGDECK, &["install", "./src"]);
    assert_eq!(terminal.expect("", "[y/N]").press("\r").exit_code(), 1);
    assert!(names(&sandbox, "plugins").is_empty());
    sandbox
        .run(&["install", "./src", "--yes", "--disabled"])
        .succeeds();
    assert_eq!(sandbox.list()["plugins"][0]["state"], "disabled");
    assert!(!sandbox.exists("../events") && !sandbox.exists("../src/.disabled"));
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
    sandbox.write(
        "../.gitconfig",
        format!(
            "[url \"{}\"]\ninsteadOf = https://github.com/acme/repo.git\n",
            sandbox.url("repo")
        ),
    );
    let url = sandbox.url("repo");
    let cases = [
        (vec![format!("{url}#v1:a")], "1"),
        (
            vec![
                url.clone(),
                "--ref".into(),
                first[..8].into(),
                "--path".into(),
                "a".into(),
            ],
            "1",
        ),
        (vec![format!("acme/repo/a@{first}")], "1"),
        (vec!["acme/repo/a".into()], "2"),
    ];
    for (number, (source, version)) in cases.iter().enumerate() {
        let name = format!("p{number}");
        sandbox
            .run(
                &[
                    &["install", "--yes", "--name", &name][..],
                    &source.iter().map(String::as_str).collect::<Vec<_>>(),
                ]
                .concat(),
            )
            .succeeds();
        assert_eq!(sandbox.version(&name), *version);
    }
    let records = sandbox.read_json("plugdeck-installs.json");
    assert_eq!(
        (&records["version"], &records["plugins"]["p1"]["commit"]),
        (&json!(1), &json!(first))
    );
    assert_eq!(
        records["plugins"]["p0"]["source"],
        json!({ "kind": "git", "url": url, "ref": "v1", "subfolder": "a" })
    );
}

#[test]
fn bad_input_changes_nothing() {
    let sandbox = Sandbox::new();
    sandbox.release("good", "1", "");
    sandbox.fixture_plugin("taken", "");
    sandbox.write("../bare/README.md", "");
    sandbox.write("../torn/plugin.json", "{");
    sandbox.write_json("../climber/package.json", json!({ "name": "../../x" }));
    for folder in ["many/plugins/one", "many/plugins/two", "leaky"] {
        sandbox.plugin_at(&format!("../{folder}"), "p", "1", json!({}));
    }
    sandbox.link("../leaky/docs/key", "../../.ssh/id");
    sandbox.link("../many/out", "../good");
    let good = sandbox.url("good");
    let cases: [(&[&str], i32, &str); 15] = [
        (&[&sandbox.url("nowhere")], 1, "cannot fetch"),
        (&["http://127.0.0.1:1/x.git"], 1, "cannot fetch"),
        (&[&good, "--ref", "v9"], 1, "no branch, tag or commit `v9`"),
        (&[&good, "--ref", &"0".repeat(40)], 1, "has no commit"),
        (
            &[&good, "--ref=--upload-pack=x"],
            2,
            "not the name of a branch",
        ),
        (&["./bare"], 1, "no plugin manifest"),
        (&["./torn"], 1, "not a valid plugin"),
        (&["./many"], 1, "plugins/one\n  plugins/two"),
        (&[&good, "--name", "taken"], 1, "already taken"),
        (&["./climber"], 1, "cannot be a name"),
        (&[&good, "--path", "../good"], 2, "climbs out"),
        (&["./many", "--path", "out"], 2, "leaves its source"),
        (&["./leaky"], 1, "docs/key` leads outside"),
        (&["--", "--upload-pack=x"], 2, "cannot start with `-`"),
        (&["ext::sh -c x"], 2, "remote helpers"),
    ];
    for (arguments, code, cause) in cases {
        sandbox
            .run(&[&["install", "--yes"], arguments].concat())
            .exits(code, cause);
    }
    // A cap on file size fails a write as a full disk does.
    sandbox.write("../good/big", vec![0; 1 << 20]);
    sandbox
        .run_after(
            "trap '' XFSZ; ulimit -f 64",
            &["install", "./good", "--yes"],
        )
        .exits(1, "cannot copy big");
    assert_eq!(
        (
            names(&sandbox, "plugins"),
            names(&sandbox, ".plugdeck/staging").len()
        ),
        (vec!["taken".to_owned()], 0)
    );
    assert!(!sandbox.exists("plugdeck-installs.json"));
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
    for (command, version) in [
        (&["update", "--yes"][..], "2"),
        (&["rollback", "p"], "1"),
        (&["rollback", "p"], "2"),
    ] {
        sandbox.run(command).succeeds();
        assert_eq!(
            (
                sandbox.version("p").as_str(),
                sandbox.exists("plugins/p/.disabled"),
                sandbox.read("plugin-data/p/db").as_str()
            ),
            (version, true, "mine")
        );
    }
    sandbox.run(&["enable", "p"]).succeeds();
    sandbox.run(&["rollback", "p"]).succeeds();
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
    }
    sandbox.release("p", "2", "");
    sandbox.write("plugins/p/notes.md", "my edit");
    sandbox.run(&["update", "--yes"]).exits(1, "local edits");
    assert_eq!(sandbox.version("p"), "1");
    sandbox.run(&["update", "--yes", "--force"]).succeeds();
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
    assert!(!sandbox.run(&["remove", "p"]).stderr.contains("edits"));
}

#[test]
fn removing_stops_the_servers_and_keeps_data_unless_purged_and_of_a_link_only_the_link_goes() {
    let sandbox = Sandbox::new();
    sandbox.release("p", "1", "ignore-eof");
    let _supervisor = sandbox.supervisor();
    for (flags, has_data) in [(&[][..], true), (&["--purge"], false)] {
        sandbox.run(&["install", "--link", "p", "--yes"]).succeeds();
        sandbox.await_status("p", "connected");
        sandbox.run(&["remove", "p"]).exits(2, "--yes");
        sandbox
            .run(&[&["remove", "p", "--yes"], flags].concat())
            .succeeds();
        assert!(
            sandbox.alive("p").is_empty()
                && !sandbox.exists("plugins/p")
                && sandbox.exists("../p/plugin.json")
        );
        assert_eq!(sandbox.exists("plugin-data/p"), has_data);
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

#[test]
#[cfg(debug_assertions)]
fn killed_at_any_step_the_workspace_holds_one_whole_version_with_its_data() {
    let install: &[&str] = &["install", "./p", "--yes"];
    let (update, rollback, remove): (&[&str], &[&str], &[&str]) = (
        &["update", "--yes"],
        &["rollback", "p"],
        &["remove", "p", "--yes"],
    );
    let cases = [
        (vec![], install, ["", "2"]),
        (vec![], update, ["1", "2"]),
        (vec![update], rollback, ["2", "1"]),
        (vec![], remove, ["1", ""]),
        (vec![remove], install, ["", "2"]),
    ];
    for (number, (before, command, versions)) in cases.into_iter().enumerate() {
        let mut outcomes = Vec::new();
        for step in 0.. {
            let sandbox = Sandbox::new();
            let has_data = number > 0;
            if has_data {
                vellum_release(&sandbox, "1");
                sandbox.run(install).succeeds();
                sandbox.write("plugins/p/data/db", "mine");
                sandbox.write("plugins/p/config.json", "mine");
            }
            vellum_release(&sandbox, "2");
            for command in &before {
                sandbox.run(command).succeeds();
            }
            let was_killed = sandbox
                .run_after(&format!("export PLUGDECK_DIE_AT_STEP={step}"), command)
                .code
                == 137;
            let has_its_data = || {
                sandbox.read("plugins/p/data/db") + &sandbox.read("plugins/p/config.json")
                    == "minemine"
            };
            let version = sandbox.read("plugins/p/code/version");
            assert!(
                versions.contains(&version.as_str())
                    && (version.is_empty() || !has_data || has_its_data()),
                "{command:?} at {step}"
            );

            assert_eq!(sandbox.version("p"), version);
            assert!(
                names(&sandbox, ".plugdeck/staging").is_empty()
                    && !sandbox.exists(".plugdeck/pending.json")
                    && !sandbox.exists(".plugdeck/removed")
            );
            // The record must match the files, or this would see local edits or a taken name.
            sandbox
                .run(if version.is_empty() { install } else { update })
                .succeeds();
            assert!(
                sandbox.version("p") == "2" && (!has_data || has_its_data()),
                "{command:?} at {step}"
            );
            outcomes.push(version);
            if !was_killed {
                break;
            }
        }
        assert!(
            outcomes.len() > 5
                && outcomes[0] == versions[0]
                && outcomes.last().unwrap() == versions[1],
            "{outcomes:?}"
        );
    }
}

#[test]
fn several_at_once_are_safe() {
    let sandbox = Sandbox::new();
    sandbox.release("p", "1", "");
    let url = sandbox.url("p");
    let at_once = |commands: &[&[&str]]| {
        let running: Vec<_> = commands
            .iter()
            .map(|command| sandbox.spawn(command))
            .collect();
        running
            .into_iter()
            .map(|process| process.finish())
            .collect::<Vec<_>>()
    };
    let same: &[&str] = &["install", &url, "--yes"];
    let ran = at_once(&[
        same,
        same,
        same,
        &["install", &url, "--yes", "--name", "q"],
        &["install", &url, "--yes", "--name", "r"],
    ]);
    assert_eq!(ran.iter().filter(|ran| ran.code == 0).count(), 3);
    sandbox.release("p", "2", "");
    at_once(&[
        &["update", "--yes"],
        &["update", "--yes"],
        &["remove", "q", "--yes"],
    ]);
    assert_eq!(each(&sandbox.list()["plugins"], "version"), ["2", "2"]);
    sandbox.run(&["rollback", "p"]).succeeds();
    wait_until("the one before is back", || sandbox.version("p") == "1");
}

#[test]
fn records_of_a_later_format_are_left_alone() {
    let sandbox = Sandbox::new();
    sandbox.release("p", "1", "");
    sandbox.write("plugdeck-installs.json", r#"{"version": 2}"#);
    sandbox
        .run(&["install", "./p", "--yes"])
        .exits(1, "upgrade plugdeck");
    assert!(
        sandbox.read("plugdeck-installs.json") == r#"{"version": 2}"#
            && !sandbox.exists("plugins/p")
    );
}

#[test]
#[cfg(debug_assertions)]
fn data_follows_a_plugin_into_another_format_and_back_also_when_killed() {
    for step in 0.. {
        let sandbox = Sandbox::new();
        vellum_release(&sandbox, "1");
        sandbox.run(&["install", "./p", "--yes"]).succeeds();
        sandbox.write("plugins/p/data/db", "mine");
        sandbox.write("plugins/p/config.json", "mine");
        sandbox.plugin_at("../p", "p", "2", json!({}));
        let die = format!("export PLUGDECK_DIE_AT_STEP={step}");
        let mut was_killed = sandbox.run_after(&die, &["update", "--yes"]).code == 137;
        sandbox.run(&["update", "--yes"]).succeeds();
        assert_eq!(
            sandbox.version("p") + &sandbox.read("plugin-data/p/db"),
            "2mine",
            "at {step}"
        );

        sandbox.write("plugin-data/p/db", "newer");
        was_killed |= sandbox.run_after(&die, &["rollback", "p"]).code == 137;
        if sandbox.version("p") == "2" {
            sandbox.run(&["rollback", "p"]).succeeds();
        }
        let kept = sandbox.read("plugins/p/data/db") + &sandbox.read("plugins/p/config.json");
        assert_eq!(sandbox.version("p") + &kept, "1newermine", "at {step}");
        if !was_killed {
            return assert!(step > 5);
        }
    }
}

#[test]
fn a_submodule_of_the_plugin_is_named_as_not_fetched() {
    let sandbox = Sandbox::new();
    sandbox.plugin_at("../repo/p", "p", "1", json!({}));
    for inner in ["repo/p/vendor", "repo/elsewhere"] {
        sandbox.write(&format!("../{inner}/file"), "");
        sandbox.commit(inner);
    }
    sandbox.commit("repo");
    let shown = sandbox
        .run(&["install", &sandbox.url("repo"), "--yes"])
        .exits(0, " vendor is a git submodule")
        .stdout;
    assert!(!shown.contains("elsewhere"));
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
