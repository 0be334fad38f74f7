//! A plugin whose server writes to SQLite all the while.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Read;

use rustix::process::Signal;
use serde_json::json;

use super::{INSTALL, REMOVE, ROLLBACK, UPDATE};
use crate::support::{Sandbox, eventually, is_alive, pid_of, send_signal, wait_until};

const READ_ROWS: &str = "
import sqlite3, sys
database = sqlite3.connect(sys.argv[1])
for query in ['pragma integrity_check', 'select id from rows']:
    for (value,) in database.execute(query):
        print(value)
";

/// The `vellum` format, whose data lies inside the folder that is swapped.
fn publish_writer(sandbox: &Sandbox, version: u32) {
    let package = json!({ "name": "p", "version": version.to_string() });
    let arguments = ["${PLUGIN_ROOT}/writer.py", "${PLUGIN_DATA}"];
    let server = json!({ "type": "stdio", "command": "python3", "args": arguments });

    sandbox.write_json("../p/package.json", package);
    sandbox.write_json("../p/mcp.json", json!({ "mcpServers": { "p": server } }));
    sandbox.write("../p/writer.py", include_str!("writer.py"));
}

/// With version 1 installed, and version 2 to update to.
fn sandbox_with_writer() -> Sandbox {
    let sandbox = Sandbox::new();
    publish_writer(&sandbox, 1);
    sandbox.run(INSTALL).succeeds();
    publish_writer(&sandbox, 2);
    sandbox
}

/// Waits until the connected server has committed a row, and returns its process.
fn await_writer(sandbox: &Sandbox) -> i32 {
    eventually("the server commits a row", || {
        let pid = pid_of(&sandbox.await_status("p", "connected"));
        let has_committed = sandbox.read("../committed").contains(&format!("{pid} "));
        (has_committed && is_alive(pid)).then_some(pid)
    })
}

/// Removes the plugin, which stops the writer, and looks into the data that is kept.
fn assert_no_row_is_lost(sandbox: &Sandbox) {
    sandbox.run(REMOVE).succeeds();
    sandbox.assert_all_exited("writer");
    assert!(!sandbox.exists("plugins/p"));

    let database = sandbox.path("plugin-data/p/.kept-from-plugin/data/rows.db");
    let mut python = sandbox.program("python3");
    let output = python.args(["-c", READ_ROWS]).arg(database).output();
    let output = String::from_utf8(output.unwrap().stdout).unwrap();
    let mut lines = output.lines();
    assert_eq!(lines.next(), Some("ok"));

    let stored: BTreeSet<&str> = lines.collect();
    let notes = sandbox.read("../committed");
    let committed: BTreeSet<&str> = notes
        .lines()
        .filter_map(|line| line.split(' ').nth(1))
        .collect();
    assert!(!committed.is_empty());
    assert_eq!(committed.difference(&stored).count(), 0);
}

#[test]
fn no_committed_row_is_lost_through_updates_rollbacks_and_a_reinstall() {
    let sandbox = sandbox_with_writer();
    let _supervisor = sandbox.supervisor();

    for version in 2..8 {
        publish_writer(&sandbox, version);
        for command in [UPDATE, ROLLBACK] {
            let writer = await_writer(&sandbox);
            sandbox.run(command).succeeds();
            assert!(!is_alive(writer));
        }
    }

    await_writer(&sandbox);
    sandbox.run(REMOVE).succeeds();
    sandbox.run(INSTALL).succeeds();
    await_writer(&sandbox);
    assert_no_row_is_lost(&sandbox);
}

#[test]
fn servers_are_gone_before_the_change_and_nothing_starts_them_until_it_is_over() {
    let sandbox = sandbox_with_writer();
    let owner = sandbox.supervisor();
    let _guest = sandbox.supervisor();
    await_writer(&sandbox);

    // Another pause holds the update up once it is staged, and then the install lock does.
    fs::create_dir_all(sandbox.path(".plugdeck/pauses")).unwrap();
    let gate = File::create(sandbox.path(".plugdeck/pauses/p")).unwrap();
    gate.lock().unwrap();
    let mut update = sandbox.spawn(UPDATE);
    let mut preview = update.0.stdout.take().unwrap();
    preview.read_exact(&mut [0]).unwrap();
    let install_lock = File::open(sandbox.path(".plugdeck/install.lock")).unwrap();
    install_lock.lock().unwrap();
    gate.unlock().unwrap();

    wait_until("the server stops", || sandbox.alive("writer").is_empty());
    let starts = sandbox.events("writer start");
    drop(owner);
    sandbox.await_status("p", "connecting");

    assert_eq!(sandbox.events("writer start"), starts);
    assert_eq!(sandbox.version("p"), "1");

    install_lock.unlock().unwrap();
    update.finish().succeeds();
    await_writer(&sandbox);
    assert_eq!(sandbox.version("p"), "2");
    assert_no_row_is_lost(&sandbox);
}

#[test]
fn a_server_whose_owner_was_just_killed_is_waited_for() {
    let sandbox = sandbox_with_writer();
    sandbox.write("../stubborn", "");
    let agent = sandbox.supervisor();
    let writer = await_writer(&sandbox);

    sandbox.end_supervisor(agent, Signal::KILL);
    sandbox.run(UPDATE).succeeds();

    assert!(!is_alive(writer));
    assert_no_row_is_lost(&sandbox);
}

#[test]
fn under_a_frozen_owner_nothing_changes() {
    let sandbox = sandbox_with_writer();
    let _agent = sandbox.supervisor();
    let writer = await_writer(&sandbox);
    let owner = sandbox.supervisor_pid();

    send_signal(owner, Signal::STOP);
    let refusals = [sandbox.spawn(UPDATE), sandbox.spawn(REMOVE)].map(|command| command.finish());
    send_signal(owner, Signal::CONT);

    for refusal in refusals {
        refusal.exits(1, "cannot be stopped, so it stays as it is");
    }
    assert_eq!(sandbox.version("p"), "1");
    assert_eq!(await_writer(&sandbox), writer);
    assert_no_row_is_lost(&sandbox);
}

#[cfg(debug_assertions)]
#[test]
fn servers_come_back_by_themselves_after_an_update_that_is_killed() {
    let sandbox = sandbox_with_writer();
    let _supervisor = sandbox.supervisor();
    await_writer(&sandbox);

    for step in 0.. {
        publish_writer(&sandbox, step + 2);
        let was_killed = super::kill_at_step(&sandbox, step, UPDATE);

        // No command runs here, since it would finish the change in the supervisor's place.
        let known = sandbox.read("../committed").len();
        wait_until("rows are committed again", || {
            sandbox.read("../committed").len() > known
        });
        assert!(!sandbox.exists(".plugdeck/pending.json"), "at {step}");

        await_writer(&sandbox);
        if !was_killed {
            assert!(step > 5);
            break;
        }
    }
    assert_no_row_is_lost(&sandbox);
}
