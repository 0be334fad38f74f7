//! `node_modules` and Python environments, whether the user installed them or the source has them.

use super::{
    INSTALL, ROLLBACK, UPDATE, as_if_installed_by_first_release, assert_installed, publish,
    write_files,
};
use crate::support::Sandbox;

const INSTALLED_BY_HAND: &[(&str, &str)] = &[
    ("node_modules/left/index.js", "left"),
    ("package-lock.json", "{}"),
    ("server/.venv/lib/six.py", "six"),
    ("venv/pyvenv.cfg", "home = /usr/bin"),
];

fn publish_needing(sandbox: &Sandbox, version: &str, node: &str, python: &str) {
    let package = format!(r#"{{"version": "{version}", "dependencies": {{"left": "{node}"}}}}"#);
    let files = [
        ("package.json", package.as_str()),
        ("server/requirements.txt", python),
    ];
    publish(sandbox, version, &files);
}

#[test]
fn installed_packages_are_kept_and_the_preview_says_when_to_install_again() {
    for is_from_first_release in [false, true] {
        let sandbox = Sandbox::new();
        publish_needing(&sandbox, "1", "1", "six");
        sandbox.run(INSTALL).succeeds();
        write_files(&sandbox, "plugins/p", INSTALLED_BY_HAND);
        if is_from_first_release {
            as_if_installed_by_first_release(&sandbox);
        }
        sandbox.run(UPDATE).exits(0, "up to date");

        publish_needing(&sandbox, "2", "1", "six");
        let updated = sandbox.run(UPDATE).exits(0, "node_modules is kept");
        assert!(!updated.stdout.contains("afterwards"), "{}", updated.stdout);
        assert_installed(&sandbox, INSTALLED_BY_HAND);

        sandbox.run(ROLLBACK).succeeds();
        assert_installed(&sandbox, INSTALLED_BY_HAND);

        publish_needing(&sandbox, "3", "2", "seven");
        let folder = sandbox.path("plugins/p").display().to_string();
        sandbox
            .run(UPDATE)
            .exits(
                0,
                &format!("package.json changes; afterwards run `npm install` in {folder}"),
            )
            .exits(0, "server/.venv is kept, but requirements.txt changes");
        assert_installed(&sandbox, INSTALLED_BY_HAND);

        publish(&sandbox, "4", &[]);
        sandbox
            .run(UPDATE)
            .exits(0, "server/.venv has no place in this release");
        assert!(!sandbox.exists("plugins/p/server"));
    }
}

#[test]
fn a_source_in_which_only_its_packages_changed_is_an_update() {
    for is_from_first_release in [false, true] {
        for file in ["node_modules/left/index.js", "server/.venv/lib/six.py"] {
            let sandbox = Sandbox::new();
            publish(&sandbox, "1", &[(file, "old")]);
            sandbox.run(INSTALL).succeeds();
            if is_from_first_release {
                as_if_installed_by_first_release(&sandbox);
            }
            sandbox.run(UPDATE).exits(0, "up to date");

            publish(&sandbox, "1", &[(file, "new")]);
            sandbox.run(UPDATE).exits(0, "updated p");
            assert_installed(&sandbox, &[(file, "new")]);
            sandbox.run(UPDATE).exits(0, "up to date");

            sandbox.run(ROLLBACK).succeeds();
            assert_installed(&sandbox, &[(file, "old")]);
        }
    }
}
