//! Nothing of a plugin is read or run outside its folder.

use rustix::process::Signal;
use serde_json::json;

use super::{assert_entries_invalid, assert_outcome, local, sandbox};
use crate::support::{fixture, pid_of, send_signal, wait_until, with};

#[test]
fn a_file_that_resolves_outside_costs_the_narrowest_part_4_1() {
    let cases = [
        ("plugin.json", ("invalid", 0, 0), "path-escapes"),
        ("mcp.json", ("enabled", 0, 1), "path-escapes"),
        ("skills", ("enabled", 1, 0), "path-escapes"),
        ("skills/deploy/SKILL.md", ("enabled", 1, 0), "skill-skipped"),
        ("skills/deploy", ("enabled", 1, 0), "skill-skipped"),
    ];
    for (file, (state, servers, skills), code) in cases {
        for (target, is_inside) in [("../outside", false), ("plugins/p/inside", true)] {
            let (sandbox, place) = (sandbox(), format!("plugins/p/{file}"));
            std::fs::rename(sandbox.path(&place), sandbox.path(target)).unwrap();
            sandbox.link(&place, sandbox.path(target));
            if is_inside {
                assert_outcome(&sandbox, "enabled", 1, 1, &[])
            } else {
                assert_outcome(&sandbox, state, servers, skills, &[code])
            }
        }
    }
}

#[test]
fn a_command_or_cwd_that_escapes_invalidates_its_entry_4_1() {
    let commands = ["../bin/server", "./../server", "./out/server", "./dangling"]
        .map(|it| (local(json!({ "command": it })), "path-escapes"));
    let folders = [
        "./..",
        "./out",
        "${PLUGIN_ROOT}/../p2",
        "${PLUGIN_DATA}/..",
        "${PLUGIN_DATA}/out",
    ]
    .map(|it| (local(json!({ "cwd": it })), "path-escapes"));
    assert_entries_invalid(&[&commands[..], &folders].concat());
}

#[test]
fn a_link_that_is_turned_outward_after_the_scan_is_not_run_4_1() {
    let sandbox = sandbox();
    sandbox.write_script("plugins/p/bin/server", "#!/bin/sh\nexec fixture name=p\n");
    sandbox.write_script("../outside", "#!/bin/sh\nexec fixture name=outside\n");
    sandbox.plugin(
        "p",
        json!({ "p": { "type": "stdio", "command": "./bin/server" } }),
    );
    let mut keeper = sandbox.supervisor();
    let pid = pid_of(&sandbox.await_status("p", "connected"));
    std::fs::remove_file(sandbox.path("plugins/p/bin/server")).unwrap();
    sandbox.link("plugins/p/bin/server", sandbox.path("../outside"));
    send_signal(pid, Signal::KILL);
    // Asked through the gateway, since `list` would rescan and so catch the link first.
    wait_until("the launch is refused", || {
        keeper
            .call("mcp__p__echo", json!({}))
            .to_string()
            .contains("leads outside the plugin")
    });
    assert!(sandbox.events("outside").is_empty());
}

#[test]
fn arguments_and_variables_are_not_paths_4_1() {
    let sandbox = sandbox();
    sandbox.plugin(
        "p",
        json!({ "p": local(json!({ "args": ["../../x"], "env": { "FILE": "/etc/passwd" } })) }),
    );
    let about = sandbox.about("p");
    assert_eq!(
        (&about["args"][0], &about["env"]["FILE"]),
        (&json!("../../x"), &json!("/etc/passwd"))
    );
}

#[test]
fn a_link_that_stays_inside_may_be_a_command_or_cwd_4_1() {
    let sandbox = sandbox();
    sandbox.write_script("plugins/p/bin/server", "#!/bin/sh\nexec fixture\n");
    sandbox.link("plugins/p/start", "bin/server");
    sandbox.link("plugins/p/work", "skills");
    sandbox.plugin(
        "p",
        json!({ "p": { "type": "stdio", "command": "./start", "cwd": "./work" } }),
    );
    assert_eq!(
        sandbox.about("p")["cwd"],
        json!(sandbox.path("plugins/p/skills"))
    );
}

#[test]
fn a_cwd_that_is_turned_outward_after_the_scan_is_not_entered_4_1() {
    let sandbox = sandbox();
    sandbox.link("plugins/p/skills/work", "deploy");
    sandbox.plugin(
        "p",
        json!({ "p": with(fixture("name=p"), json!({ "cwd": "./skills/work" })) }),
    );
    std::fs::remove_file(sandbox.path("plugins/p/skills/deploy/SKILL.md")).unwrap();
    let mut keeper = sandbox.supervisor();
    let pid = pid_of(&sandbox.await_status("p", "connected"));
    std::fs::remove_file(sandbox.path("plugins/p/skills/work")).unwrap();
    sandbox.link("plugins/p/skills/work", &sandbox.home);
    send_signal(pid, Signal::KILL);
    wait_until("the launch is refused", || {
        keeper
            .call("mcp__p__echo", json!({}))
            .to_string()
            .contains("outside")
    });
    assert_eq!(sandbox.events("p start").len(), 1);
}
