//! Writing a plugin: `new`, restarts on a change, and a linked working copy.

use serde_json::json;

use crate::support::{Sandbox, eventually, pid_of};

fn in_home(sandbox: &Sandbox, name: &str) -> String {
    sandbox.home.join(name).display().to_string()
}

#[test]
fn a_new_plugin_is_valid_and_answers_a_call() {
    for language in ["python", "node"] {
        let sandbox = Sandbox::new();
        let folder = in_home(&sandbox, "word-count");
        sandbox
            .run(&["new", &folder, "--language", language])
            .succeeds();
        sandbox.run(&["validate", "--strict", &folder]).succeeds();
        sandbox
            .run(&["install", &folder, "--yes"])
            .exits(0, "Skills");

        // The suite does not need Node.
        if language == "python" || which::which("node").is_ok() {
            let call = [
                "call",
                "mcp__word-count__count_words",
                r#"{"text": "a b c"}"#,
            ];
            assert_eq!(sandbox.run(&call).succeeds().stdout.trim(), "3");
        }
    }
}

#[test]
fn new_writes_over_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("../mine/README.md", "mine");

    sandbox
        .run(&["new", &in_home(&sandbox, "mine")])
        .exits(2, "already there");
    sandbox
        .run(&["new", &in_home(&sandbox, "My Plugin")])
        .exits(2, "lowercase");
    assert_eq!(sandbox.read("../mine/README.md"), "mine");
}

#[test]
fn a_watched_plugin_restarts_when_its_source_is_saved() {
    let sandbox = Sandbox::new();
    for name in ["watched", "plain"] {
        sandbox.release(name, "1", "");
        sandbox.write(&format!("../{name}/src/main.py"), "1");
    }
    sandbox
        .run(&[
            "install",
            &in_home(&sandbox, "watched"),
            "--link",
            "--watch",
            "--yes",
        ])
        .succeeds();
    sandbox
        .run(&["install", &in_home(&sandbox, "plain"), "--link", "--yes"])
        .succeeds();

    let _agent = sandbox.supervisor();
    let pid = |id| pid_of(&sandbox.await_status(id, "connected"));
    let (watched, plain) = (pid("watched"), pid("plain"));

    sandbox.write("../plain/src/main.py", "22");
    sandbox.write("../watched/src/main.py", "22");
    let restarted = eventually("a restart", || {
        Some(pid("watched")).filter(|it| *it != watched)
    });
    assert_eq!(pid("plain"), plain);

    // What a server writes itself is no source. A switch returns once it has been scanned.
    sandbox.write("../watched/src/state.json", "{}");
    sandbox.run(&["disable", "plain"]).succeeds();
    assert_eq!(pid("watched"), restarted);
}

#[test]
fn disabling_a_linked_plugin_says_so_and_leaves_git_clean() {
    let sandbox = Sandbox::new();
    sandbox.plugin_at("../repo/plugins/p[1]", "p", "1", json!({}));
    sandbox.commit("repo");
    sandbox
        .run(&["install", &in_home(&sandbox, "repo"), "--link", "--yes"])
        .succeeds();

    for _ in 0..2 {
        sandbox
            .run(&["disable", "p"])
            .exits(0, "in your working copy");
    }

    assert!(sandbox.exists("../repo/plugins/p[1]/.disabled"));
    assert_eq!(sandbox.git("repo", &["status", "--porcelain"]), "");
    assert_eq!(
        sandbox
            .read("../repo/.git/info/exclude")
            .matches(".disabled")
            .count(),
        1
    );
}

#[test]
fn validate_notices_a_misspelt_script() {
    let sandbox = Sandbox::new();
    let arguments = ["${PLUGIN_ROOT}/sever.py", "${PLUGIN_ROOT}/made-later.db"];
    let entry = json!({ "type": "stdio", "command": "python3", "args": arguments });
    sandbox.plugin("p", json!({ "p": entry }));

    sandbox
        .run(&["validate", "--strict"])
        .exits(1, "`sever.py` is not in the plugin");
    sandbox.write("plugins/p/sever.py", "");
    sandbox.run(&["validate", "--strict"]).succeeds();
}

#[test]
fn the_screen_writes_links_and_watches_a_new_plugin() {
    let sandbox = Sandbox::new();
    let mut screen = sandbox.screen(80, 24, &[]);
    screen.wait_for("No plugins");

    screen
        .expect("W~/mine\r", "Install it?")
        .expect("y", "restarts when you save");
    sandbox.await_status("mine", "connected");

    sandbox.write("../mine/server.py", "raise SystemExit(7)");
    screen.wait_for("failed");
}
