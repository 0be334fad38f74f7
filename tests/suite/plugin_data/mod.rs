//! What a plugin's folder holds besides its release is kept through updates, rollbacks and removals.

mod inside;
mod interrupted;
mod packages;
mod running;

use std::fs;

use serde_json::json;

use crate::support::Sandbox;

const INSTALL: &[&str] = &["install", "./p", "--yes"];
const UPDATE: &[&str] = &["update", "p", "--yes"];
const ROLLBACK: &[&str] = &["rollback", "p"];
const REMOVE: &[&str] = &["remove", "p", "--yes"];

/// Makes `~/p` this version of a `plugin.json` plugin, with these files.
fn publish(sandbox: &Sandbox, version: &str, files: &[(&str, &str)]) {
    let _ = fs::remove_dir_all(sandbox.path("../p"));
    sandbox.plugin_at("../p", "p", version, json!({}));
    write_files(sandbox, "../p", files);
}

fn write_files(sandbox: &Sandbox, folder: &str, files: &[(&str, &str)]) {
    for (path, content) in files {
        sandbox.write(&format!("{folder}/{path}"), content);
    }
}

/// An empty content stands for a file that must not be there.
#[track_caller]
fn assert_installed(sandbox: &Sandbox, files: &[(&str, &str)]) {
    for (path, content) in files {
        let found = sandbox.read(&format!("plugins/p/{path}"));
        assert_eq!(found, *content, "in {path}");
    }
}

/// Leaves of the install only what the first release recorded.
fn as_if_installed_by_first_release(sandbox: &Sandbox) {
    fs::remove_dir_all(sandbox.path(".plugdeck/shipped")).unwrap();

    let mut records = sandbox.read_json("plugdeck-installs.json");
    let record = records["plugins"]["p"].as_object_mut().unwrap();
    record.remove("packages");
    sandbox.write_json("plugdeck-installs.json", records);
}

/// Whether the command was killed. With fewer steps than that, it runs to its end.
#[cfg(debug_assertions)]
fn kill_at_step(sandbox: &Sandbox, step: u32, command: &[&str]) -> bool {
    const KILLED_EXIT_CODE: i32 = 137;

    let ran = sandbox.run_after(&format!("export PLUGDECK_DIE_AT_STEP={step}"), command);
    if ran.code == KILLED_EXIT_CODE {
        return true;
    }
    ran.succeeds();
    false
}
