//! What a command leaves when it is killed, or cannot finish.

use std::fs::{self, File};

use serde_json::json;

use super::{INSTALL, publish};
use crate::support::Sandbox;

#[test]
fn the_next_command_clears_abandoned_temporary_files_and_no_others() {
    let sandbox = Sandbox::new();
    sandbox.write("../dotfiles/plugdeck.json", "{}");
    sandbox.link("plugdeck.json", "../dotfiles/plugdeck.json");

    let abandoned = [
        ".tmp-plugdeck-aB3dE6",
        ".plugdeck/.tmp-plugdeck-aB3dE6",
        ".plugdeck/shipped/.tmp-plugdeck-aB3dE6",
        "../dotfiles/.tmp-plugdeck-aB3dE6",
        // As the first release named them.
        ".plugdeck/.tmpaB3dE6",
        ".plugdeck/marketplaces/.tmpaB3dE6",
    ];
    let others = [
        ".tmpaB3dE6",
        ".tmp",
        ".tmp-plugdeck-notes.txt",
        "../dotfiles/.tmpaB3dE6",
    ];
    let being_written = ".tmp-plugdeck-000000";
    for path in abandoned.into_iter().chain(others).chain([being_written]) {
        sandbox.write(path, "{");
    }
    let records = json!({ "version": 1, "plugins": {}, "marketplaces": {} });
    sandbox.write_json(".tmpRecord", records);
    let writer = File::open(sandbox.path(being_written)).unwrap();
    writer.lock().unwrap();

    sandbox.list();

    for path in abandoned.into_iter().chain([".tmpRecord"]) {
        assert!(!sandbox.exists(path), "{path}");
    }
    for path in others.into_iter().chain([being_written]) {
        assert!(sandbox.exists(path), "{path}");
    }

    writer.unlock().unwrap();
    sandbox.list();
    assert!(!sandbox.exists(being_written));
}

#[test]
fn what_a_write_leaves_when_it_is_killed_is_cleared() {
    let sandbox = Sandbox::new();
    let temporary_files = || {
        let names = fs::read_dir(&sandbox.workspace)
            .unwrap()
            .map(|entry| entry.unwrap().file_name());
        names
            .filter(|name| name.to_string_lossy().starts_with(".tmp"))
            .count()
    };

    // The signal for a file that is too large ends the process in the middle of its write.
    let killed = sandbox.run_after(
        "ulimit -c 0; ulimit -f 0",
        &["mcp", "add", "x", "--", "true"],
    );
    assert_eq!(killed.code, -1, "{}", killed.stderr);
    assert_eq!(temporary_files(), 1);

    sandbox.list();
    assert_eq!(temporary_files(), 0);
}

#[test]
fn a_pending_change_that_cannot_be_read_does_not_pass_for_none() {
    let sandbox = Sandbox::new();
    publish(&sandbox, "1", &[]);
    fs::create_dir_all(sandbox.path(".plugdeck/pending.json")).unwrap();
    sandbox.write(".plugdeck/staging/old/plugin/data/db", "rows");

    sandbox.run(INSTALL).exits(1, "cannot read");

    assert_eq!(sandbox.read(".plugdeck/staging/old/plugin/data/db"), "rows");
}

#[test]
fn a_removal_that_the_first_release_left_pending_keeps_the_data() {
    let sandbox = Sandbox::new();
    sandbox.write(".plugdeck/removed/data/db", "rows");
    let change = json!({ "Remove": { "purges": false } });
    let pending = json!({ "name": "p", "user_data": "Outside", "change": change });
    sandbox.write_json(".plugdeck/pending.json", pending);

    sandbox.list();

    assert!(!sandbox.exists(".plugdeck/removed"));
    assert_eq!(
        sandbox.read("plugin-data/p/.kept-from-plugin/data/db"),
        "rows"
    );
}

#[test]
#[cfg(target_os = "linux")]
fn an_entry_that_the_keychain_keeps_is_tried_again_by_each_removal() {
    let mut sandbox = Sandbox::new();
    let missing_bus = format!("unix:path={}", sandbox.home.join("no-bus").display());
    sandbox.set_env("DBUS_SESSION_BUS_ADDRESS", missing_bus);
    sandbox.release("p", "1", "");
    sandbox.run(INSTALL).succeeds();
    sandbox
        .run_with_input(&["secret", "set", "p", "KEY"], "value")
        .succeeds();

    // The file now says that it is in the keychain, which cannot be reached.
    let file = crate::secrets::credentials_file(&sandbox);
    let stored = fs::read_to_string(&file).unwrap();
    fs::write(&file, stored.replacen("\"file\"", "\"keychain\"", 1)).unwrap();

    sandbox.run(super::REMOVE).exits(1, "stays in the keychain");
    sandbox.run(super::REMOVE).exits(2, "stays in the keychain");

    // It is in the way of nothing else.
    sandbox.run(INSTALL).succeeds();
    sandbox.run(super::REMOVE).exits(0, "stays in the keychain");
}
