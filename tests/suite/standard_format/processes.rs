//! What a server is started with, and what its failure costs.

use std::net::{TcpListener, TcpStream};

use serde_json::json;

use super::{assert_entries_invalid, local, remote, valid_plugin};
use crate::support::{Sandbox, assert_has, each, fixture};

#[test]
fn a_process_gets_its_folders_its_env_and_little_else_9_1() {
    let mut sandbox = Sandbox::new();
    sandbox.set_env("AWS_SECRET", "no");
    sandbox.set_env("PASSED", "yes");
    sandbox.set_env("LANG", "C");
    sandbox.set_env("PLUGIN_ROOT", "/wrong");
    sandbox.set_env("PLUGIN_DATA", "/wrong");
    let entry = local(json!({ "env": { "LANG": "pt_PT" } }));
    sandbox.plugin_at("../real", "p", "1", json!({ "p": entry }));
    sandbox.link("plugins/p", sandbox.path("../real"));
    sandbox.settings(json!({ "p": { "passEnv": ["PASSED", "PLUGIN_ROOT", "LANG"] } }));

    let env = sandbox.about("p")["env"].take();

    let mut names: Vec<_> = env.as_object().unwrap().keys().collect();
    // macOS adds these to every process.
    names.retain(|name| !name.starts_with("__CF"));
    names.sort();
    let expected = [
        "HOME",
        "LANG",
        "PASSED",
        "PATH",
        "PLUGIN_DATA",
        "PLUGIN_ROOT",
        "TMPDIR",
        "TZ",
    ];
    assert_eq!(names, expected);
    assert_eq!(env["LANG"], "pt_PT");
    assert_eq!(env["PASSED"], "yes");
    assert_eq!(env["PLUGIN_ROOT"], json!(sandbox.path("../real")));
    assert_eq!(env["PLUGIN_DATA"], json!(sandbox.path("plugin-data/p")));
    assert!(sandbox.path("plugin-data/p").is_dir());
}

#[test]
fn each_install_has_a_data_folder_of_its_own_that_it_can_write_9_1() {
    let sandbox = Sandbox::new();
    for name in ["a", "b"] {
        let script = format!("echo {name} > \"$PLUGIN_DATA/mark\" && exec fixture");
        let entry = json!({ "type": "stdio", "command": "sh", "args": ["-c", script] });
        sandbox.plugin(name, json!({ name: entry }));
    }

    sandbox.run(&["check"]).succeeds();

    assert_eq!(sandbox.read("plugin-data/a/mark"), "a\n");
    assert_eq!(sandbox.read("plugin-data/b/mark"), "b\n");
}

#[test]
fn a_secret_cannot_replace_a_reserved_variable_9_1() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "");

    sandbox
        .run_with_input(&["secret", "set", "p", "PLUGIN_ROOT"], "/wrong")
        .exits(2, "sets PLUGIN_ROOT itself");

    let env = sandbox.about("p")["env"].take();
    assert_eq!(env["PLUGIN_ROOT"], json!(sandbox.path("plugins/p")));
}

#[test]
fn placeholders_expand_once_and_only_those_two_9_2() {
    let sandbox = Sandbox::new();
    let literal = "${HOME} $PLUGIN_ROOT ${plugin_root} ${PLUGIN_ROOT:-x}";
    let entry = local(json!({
        "args": ["${PLUGIN_ROOT}:${PLUGIN_ROOT}", "${${PLUGIN_DATA}}", literal],
        "env": { "${PLUGIN_ROOT}": "${PLUGIN_DATA}/db" },
    }));
    // A second expansion would change the name of this folder.
    let folder = "../${PLUGIN_DATA}";
    sandbox.plugin_at(folder, "p", "1", json!({ "p": entry }));
    sandbox.link("plugins/p", sandbox.path(folder));

    let about = sandbox.about("p");

    let root = sandbox.path(folder).display().to_string();
    let data = sandbox.path("plugin-data/p").display().to_string();
    assert_eq!(
        about["args"],
        json!([format!("{root}:{root}"), format!("${{{data}}}"), literal])
    );
    assert_eq!(about["env"]["${PLUGIN_ROOT}"], format!("{data}/db"));
}

#[test]
fn the_reserved_variables_cannot_be_declared_9_2() {
    let declaring = |name: &str| local(json!({ "env": { name: "x" } }));

    assert_entries_invalid(&[
        (declaring("PLUGIN_ROOT"), "reserved-env"),
        (declaring("PLUGIN_DATA"), "reserved-env"),
    ]);
}

#[test]
fn placeholders_stay_literal_in_a_command_and_a_url_9_2() {
    let sandbox = valid_plugin();
    sandbox.write_script("plugins/p/${PLUGIN_ROOT}", "#!/bin/sh\nexec fixture\n");
    let listener = sandbox.remote("");
    let servers = json!({
        "near": { "type": "stdio", "command": "./${PLUGIN_ROOT}" },
        "far": remote(json!({ "url": listener.url("/any/${PLUGIN_ROOT}") })),
    });
    sandbox.plugin("p", servers);

    assert_eq!(sandbox.check("p__near")["status"], "connected");

    assert_has(&sandbox.check("p__far")["reason"], "404");
    let requests = sandbox.events("fixture request");
    assert_eq!(requests[0], "POST /any/$%7BPLUGIN_ROOT%7D");
}

#[test]
fn a_server_that_fails_costs_no_other_11_3() {
    let sandbox = valid_plugin();
    let unauthorized = sandbox.remote("status=401");
    // The near end of a connection holds a port on which nothing else can listen.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let closed = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let unreachable = format!("http://{}/mcp", closed.local_addr().unwrap());
    let servers = json!({
        "a": fixture("exit=1"),
        "b": unauthorized.entry(),
        "c": remote(json!({ "url": unreachable })),
        "d": fixture(""),
    });
    sandbox.plugin("p", servers);

    let checked = sandbox.run(&["check", "--json"]).exits(1, "").json();

    assert_eq!(
        each(&checked["servers"], "status"),
        ["failed", "needs-auth", "failed", "connected"]
    );
}
