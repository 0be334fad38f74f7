//! Nothing of a plugin is read or run outside its folder.

use std::fs;

use rustix::process::Signal;
use serde_json::json;

use super::{
    EVERYTHING, Loaded, ONLY_THE_SERVER, ONLY_THE_SKILL, REJECTED, assert_entries_invalid,
    assert_loads, local, valid_plugin,
};
use crate::support::agent::Agent;
use crate::support::{Sandbox, fixture, pid_of, send_signal, wait_until, with};

/// The valid plugin, with one of its parts moved to `target` and linked from where it was.
fn plugin_with_link(part: &str, target: &str) -> Sandbox {
    let sandbox = valid_plugin();
    let place = format!("plugins/p/{part}");
    fs::rename(sandbox.path(&place), sandbox.path(target)).unwrap();
    sandbox.link(&place, sandbox.path(target));
    sandbox
}

/// Waits until a call to the server `p` fails for `cause`.
///
/// It asks through the gateway, since `list` would rescan and so catch the link first.
#[track_caller]
fn await_refusal(agent: &mut Agent, cause: &str) {
    wait_until("the launch is refused", || {
        let result = agent.call("mcp__p__echo", json!({}));
        result["isError"] == true && result.to_string().contains(cause)
    });
}

#[test]
fn a_file_that_resolves_outside_costs_the_narrowest_part_4_1() {
    struct Case {
        part: &'static str,
        still_loaded: Loaded<'static>,
        code: &'static str,
    }

    let cases = [
        Case {
            part: "plugin.json",
            still_loaded: REJECTED,
            code: "path-escapes",
        },
        Case {
            part: "mcp.json",
            still_loaded: ONLY_THE_SKILL,
            code: "path-escapes",
        },
        Case {
            part: "skills",
            still_loaded: ONLY_THE_SERVER,
            code: "path-escapes",
        },
        Case {
            part: "skills/deploy/SKILL.md",
            still_loaded: ONLY_THE_SERVER,
            code: "skill-skipped",
        },
        Case {
            part: "skills/deploy",
            still_loaded: ONLY_THE_SERVER,
            code: "skill-skipped",
        },
    ];

    for case in cases {
        let outside = plugin_with_link(case.part, "../outside");
        assert_loads(&outside, case.still_loaded, &[case.code]);

        let inside = plugin_with_link(case.part, "plugins/p/inside");
        assert_loads(&inside, EVERYTHING, &[]);
    }
}

#[test]
fn a_command_or_cwd_that_escapes_invalidates_its_entry_4_1() {
    let escaping = [
        json!({ "command": "../bin/server" }),
        json!({ "command": "./../server" }),
        json!({ "command": "./out/server" }),
        json!({ "command": "./dangling" }),
        json!({ "cwd": "./.." }),
        json!({ "cwd": "./out" }),
        json!({ "cwd": "${PLUGIN_ROOT}/../p2" }),
        json!({ "cwd": "${PLUGIN_DATA}/.." }),
        json!({ "cwd": "${PLUGIN_DATA}/out" }),
    ];

    assert_entries_invalid(&escaping.map(|field| (local(field), "path-escapes")));
}

#[test]
fn a_link_that_is_turned_outward_after_the_scan_is_not_run_4_1() {
    let sandbox = valid_plugin();
    sandbox.write_script("plugins/p/bin/server", "#!/bin/sh\nexec fixture name=p\n");
    sandbox.write_script("../outside", "#!/bin/sh\nexec fixture name=outside\n");
    sandbox.plugin(
        "p",
        json!({ "p": { "type": "stdio", "command": "./bin/server" } }),
    );
    let mut agent = sandbox.supervisor();
    let pid = pid_of(&sandbox.await_status("p", "connected"));

    fs::remove_file(sandbox.path("plugins/p/bin/server")).unwrap();
    sandbox.link("plugins/p/bin/server", sandbox.path("../outside"));
    send_signal(pid, Signal::KILL);

    await_refusal(&mut agent, "leads outside the plugin");
    assert!(sandbox.events("outside").is_empty());

    // Had the script run, it would have left events.
    let script = sandbox.path("plugins/p/bin/server");
    let status = sandbox.program("sh").arg(script).status().unwrap();
    assert!(status.success());
    assert!(!sandbox.events("outside").is_empty());
}

#[test]
fn arguments_and_variables_are_not_paths_4_1() {
    let sandbox = valid_plugin();
    let entry = local(json!({ "args": ["../../x"], "env": { "FILE": "/etc/passwd" } }));
    sandbox.plugin("p", json!({ "p": entry }));

    let about = sandbox.about("p");

    assert_eq!(about["args"][0], "../../x");
    assert_eq!(about["env"]["FILE"], "/etc/passwd");
}

#[test]
fn a_link_that_stays_inside_may_be_a_command_or_cwd_4_1() {
    let sandbox = valid_plugin();
    sandbox.write_script("plugins/p/bin/server", "#!/bin/sh\nexec fixture\n");
    sandbox.link("plugins/p/start", "bin/server");
    sandbox.link("plugins/p/work", "skills");
    sandbox.plugin(
        "p",
        json!({ "p": { "type": "stdio", "command": "./start", "cwd": "./work" } }),
    );

    let about = sandbox.about("p");

    assert_eq!(about["cwd"], json!(sandbox.path("plugins/p/skills")));
}

#[test]
fn a_cwd_that_is_turned_outward_after_the_scan_is_not_entered_4_1() {
    let sandbox = valid_plugin();
    sandbox.link("plugins/p/skills/work", "deploy");
    let entry = with(fixture("name=p"), json!({ "cwd": "./skills/work" }));
    sandbox.plugin("p", json!({ "p": entry }));
    fs::remove_file(sandbox.path("plugins/p/skills/deploy/SKILL.md")).unwrap();
    let mut agent = sandbox.supervisor();
    let pid = pid_of(&sandbox.await_status("p", "connected"));

    fs::remove_file(sandbox.path("plugins/p/skills/work")).unwrap();
    sandbox.link("plugins/p/skills/work", &sandbox.home);
    send_signal(pid, Signal::KILL);

    await_refusal(&mut agent, "outside");
    assert_eq!(sandbox.events("p start").len(), 1);
}
