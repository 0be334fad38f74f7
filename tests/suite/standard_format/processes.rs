//! What a server is started with, and what its failure costs.

use serde_json::json;

use super::{assert_entries_invalid, local, remote, sandbox};
use crate::support::{Sandbox, each, fixture};

#[test]
fn a_process_gets_its_folders_its_env_and_little_else_9_1() {
    let mut sandbox = Sandbox::new();
    for (name, value) in [
        ("AWS_SECRET", "no"),
        ("PASSED", "yes"),
        ("LANG", "C"),
        ("PLUGIN_ROOT", "/wrong"),
        ("PLUGIN_DATA", "/wrong"),
    ] {
        sandbox.set_env(name, value);
    }
    sandbox.plugin_at(
        "../real",
        "p",
        "1",
        json!({ "p": local(json!({ "env": { "LANG": "pt_PT" } })) }),
    );
    sandbox.link("plugins/p", sandbox.path("../real"));
    sandbox.settings(json!({ "p": { "passEnv": ["PASSED", "PLUGIN_ROOT", "LANG"] } }));
    let env = sandbox.about("p")["env"].take();
    let mut names: Vec<_> = env
        .as_object()
        .unwrap()
        .keys()
        .filter(|name| !name.starts_with("__CF"))
        .collect();
    names.sort();
    assert_eq!(
        names,
        [
            "HOME",
            "LANG",
            "PASSED",
            "PATH",
            "PLUGIN_DATA",
            "PLUGIN_ROOT",
            "TMPDIR",
            "TZ"
        ]
    );
    assert_eq!(
        (&env["LANG"], &env["PLUGIN_ROOT"]),
        (&json!("pt_PT"), &json!(sandbox.path("../real")))
    );
    assert_eq!(env["PLUGIN_DATA"], json!(sandbox.path("plugin-data/p")));
    assert!(sandbox.path("plugin-data/p").is_dir());
}

#[test]
fn each_install_has_a_data_folder_of_its_own_that_it_can_write_9_1() {
    let sandbox = Sandbox::new();
    for name in ["a", "b"] {
        let script = format!("echo {name} > \"$PLUGIN_DATA/mark\" && exec fixture");
        sandbox.plugin(
            name,
            json!({ name: { "type": "stdio", "command": "sh", "args": ["-c", script] } }),
        );
    }
    sandbox.run(&["check"]).succeeds();
    assert_eq!(
        sandbox.read("plugin-data/a/mark") + &sandbox.read("plugin-data/b/mark"),
        "a\nb\n"
    );
}

#[test]
fn a_secret_cannot_replace_a_reserved_variable_9_1() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "");
    sandbox
        .run_with_input(&["secret", "set", "p", "PLUGIN_ROOT"], "/wrong")
        .exits(2, "sets PLUGIN_ROOT itself");
    assert_eq!(
        sandbox.about("p")["env"]["PLUGIN_ROOT"],
        json!(sandbox.path("plugins/p"))
    );
}

#[test]
fn placeholders_expand_once_and_only_those_two_9_2() {
    let sandbox = Sandbox::new();
    let args = [
        "${PLUGIN_ROOT}:${PLUGIN_ROOT}",
        "${${PLUGIN_DATA}}",
        "${HOME} $PLUGIN_ROOT ${plugin_root} ${PLUGIN_ROOT:-x}",
    ];
    let entry = local(json!({ "args": args, "env": { "${PLUGIN_ROOT}": "${PLUGIN_DATA}/db" } }));
    sandbox.plugin_at("../${PLUGIN_DATA}", "p", "1", json!({ "p": entry }));
    sandbox.link("plugins/p", sandbox.path("../${PLUGIN_DATA}"));
    let (root, data) = (
        sandbox.path("../${PLUGIN_DATA}").display().to_string(),
        sandbox.path("plugin-data/p").display().to_string(),
    );
    let about = sandbox.about("p");
    assert_eq!(
        about["args"],
        json!([format!("{root}:{root}"), format!("${{{data}}}"), args[2]])
    );
    assert_eq!(about["env"]["${PLUGIN_ROOT}"], format!("{data}/db"));
}

#[test]
fn the_reserved_variables_cannot_be_declared_9_2() {
    assert_entries_invalid(
        &["PLUGIN_ROOT", "PLUGIN_DATA"]
            .map(|name| (local(json!({ "env": { name: "x" } })), "reserved-env")),
    );
}

#[test]
fn placeholders_stay_literal_in_a_command_and_a_url_9_2() {
    let sandbox = sandbox();
    sandbox.write_script("plugins/p/${PLUGIN_ROOT}", "#!/bin/sh\nexec fixture\n");
    let listener = sandbox.remote("");
    let far = remote(json!({ "url": listener.url("/any/${PLUGIN_ROOT}") }));
    sandbox.plugin(
        "p",
        json!({ "near": { "type": "stdio", "command": "./${PLUGIN_ROOT}" }, "far": far }),
    );
    assert_eq!(sandbox.check("p__near")["status"], "connected");
    sandbox.check("p__far");
    assert_eq!(
        sandbox.events("fixture request")[0],
        "POST /any/$%7BPLUGIN_ROOT%7D"
    );
}

#[test]
fn a_server_that_fails_costs_no_other_11_3() {
    let sandbox = sandbox();
    let closed = sandbox.remote("status=401");
    let refused = remote(json!({ "url": "http://127.0.0.1:1/mcp" }));
    sandbox.plugin(
        "p",
        json!({ "a": fixture("exit=1"), "b": closed.entry(), "c": refused, "d": fixture("") }),
    );
    assert_eq!(
        each(
            &sandbox.run(&["check", "--json"]).exits(1, "").json()["servers"],
            "status"
        ),
        ["failed", "needs-auth", "failed", "connected"]
    );
}
