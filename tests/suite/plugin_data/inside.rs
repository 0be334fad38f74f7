//! Vellum's `data/` and `config.json` in the folder of a plugin of another format.

use serde_json::json;

use super::{
    INSTALL, REMOVE, ROLLBACK, UPDATE, as_if_installed_by_first_release, assert_installed, publish,
    write_files,
};
use crate::support::Sandbox;

const MINE: &[(&str, &str)] = &[("data/deep/db", "rows"), ("config.json", "settings")];

fn installed_with_data(shipped: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    publish(&sandbox, "1", shipped);
    sandbox.run(INSTALL).succeeds();
    write_files(&sandbox, "plugins/p", MINE);
    sandbox
}

#[test]
fn the_users_files_are_kept_and_those_shipped_beside_them_are_updated() {
    for is_from_first_release in [false, true] {
        let sandbox = installed_with_data(&[("data/table", "1")]);
        if is_from_first_release {
            as_if_installed_by_first_release(&sandbox);
        }
        publish(&sandbox, "2", &[("data/table", "2"), ("data/new", "2")]);

        let steps = [(UPDATE, "2", "2"), (ROLLBACK, "1", ""), (UPDATE, "2", "2")];
        for (command, table, new) in steps {
            sandbox.run(command).succeeds();
            assert_installed(&sandbox, MINE);
            assert_installed(&sandbox, &[("data/table", table), ("data/new", new)]);
        }

        let removed = sandbox.run(REMOVE).exits(0, "its data stays in");
        assert!(!removed.stderr.contains("edit"), "{}", removed.stderr);

        publish(&sandbox, "3", &[("data/table", "3")]);
        sandbox.run(INSTALL).succeeds();
        assert_installed(&sandbox, MINE);
        assert_installed(&sandbox, &[("data/table", "3"), ("data/new", "")]);
    }
}

#[test]
fn a_plugin_that_plugdeck_did_not_install_keeps_its_data_until_it_is_purged() {
    let sandbox = Sandbox::new();
    sandbox.plugin("p", json!({}));
    write_files(&sandbox, "plugins/p", MINE);
    publish(&sandbox, "1", &[]);

    sandbox.run(REMOVE).exits(0, "its data stays in");
    sandbox.run(INSTALL).succeeds();
    assert_installed(&sandbox, MINE);

    sandbox.run(&["remove", "p", "--yes", "--purge"]).succeeds();
    sandbox.run(INSTALL).succeeds();
    assert_installed(&sandbox, &[("data/deep/db", ""), ("config.json", "")]);
}

#[test]
fn a_shipped_config_is_updated_and_a_change_to_it_is_an_edit_that_a_removal_keeps() {
    for is_from_first_release in [false, true] {
        let sandbox = Sandbox::new();
        publish(&sandbox, "1", &[("config.json", "1")]);
        sandbox.run(INSTALL).succeeds();
        sandbox.write("plugins/p/data/db", "rows");
        if is_from_first_release {
            as_if_installed_by_first_release(&sandbox);
        }

        publish(&sandbox, "2", &[("config.json", "2")]);
        sandbox.run(UPDATE).succeeds();
        assert_installed(&sandbox, &[("config.json", "2"), ("data/db", "rows")]);

        sandbox.write("plugins/p/config.json", "edited");
        publish(&sandbox, "3", &[("config.json", "3")]);
        sandbox.run(UPDATE).exits(1, "local edits");

        sandbox.run(REMOVE).succeeds();
        sandbox
            .run(INSTALL)
            .exits(0, "its own config.json; yours stays in");
        assert_installed(&sandbox, &[("config.json", "3"), ("data/db", "rows")]);
        assert_eq!(
            sandbox.read("plugin-data/p/.kept-from-plugin/config.json"),
            "edited"
        );
    }
}

#[test]
fn a_release_that_ships_a_file_in_place_of_the_users_needs_force_and_loses_nothing() {
    let sandbox = installed_with_data(&[]);
    publish(&sandbox, "2", &[("config.json", "default")]);

    sandbox
        .run(UPDATE)
        .exits(1, "this release has its own config.json");
    sandbox.run(&["update", "--yes", "--force"]).succeeds();
    assert_installed(
        &sandbox,
        &[("config.json", "default"), ("data/deep/db", "rows")],
    );

    publish(&sandbox, "3", &[]);
    sandbox.run(UPDATE).exits(1, "has your edits");
    sandbox.run(ROLLBACK).succeeds();
    assert_installed(&sandbox, MINE);
}

#[test]
fn data_that_moves_out_of_the_folder_does_not_replace_older_data() {
    let sandbox = Sandbox::new();
    sandbox.write_json("../p/package.json", json!({ "name": "p" }));
    sandbox.run(INSTALL).succeeds();
    sandbox.write("plugins/p/data/db", "newer");
    sandbox.write("plugin-data/p/db", "older");

    publish(&sandbox, "2", &[]);
    sandbox.run(UPDATE).succeeds();

    assert_eq!(sandbox.read("plugin-data/p/db"), "newer");
    assert_eq!(sandbox.read("plugin-data/p/db.~1~"), "older");
}

#[cfg(debug_assertions)]
#[test]
fn they_are_kept_when_a_command_is_killed_at_any_step() {
    for step in 0.. {
        let sandbox = installed_with_data(&[("data/table", "1")]);
        publish(&sandbox, "2", &[("data/table", "2")]);

        let mut was_killed = false;
        for (command, version) in [(UPDATE, "2"), (ROLLBACK, "1"), (REMOVE, ""), (INSTALL, "2")] {
            was_killed |= super::kill_at_step(&sandbox, step, command);
            if sandbox.version("p") != version {
                sandbox.run(command).succeeds();
            }

            if command != REMOVE {
                assert_installed(&sandbox, MINE);
                assert_installed(&sandbox, &[("data/table", version)]);
            }
        }

        if !was_killed {
            assert!(step > 5);
            break;
        }
    }
}

#[test]
fn an_update_that_cannot_be_finished_keeps_them_for_the_next_command() {
    let sandbox = installed_with_data(&[]);
    publish(&sandbox, "2", &[]);
    sandbox.write(".plugdeck/previous", "a file, where a folder belongs");

    sandbox.run(UPDATE).exits(1, "previous");
    std::fs::remove_file(sandbox.path(".plugdeck/previous")).unwrap();

    assert_eq!(sandbox.version("p"), "2");
    assert_installed(&sandbox, MINE);
}
