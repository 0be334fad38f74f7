//! Each digest is the start of what release 21e2fa1 stored for that entry, in `WORKSPACE`.

use std::fs;

use super::*;
use crate::base::document::{Document, Report};
use crate::sources::formats::entry::{self, DeclaredVariables};

const WORKSPACE: &str = "/tmp/digests";

const USER_CONFIG: &str = r#"{
    "optional": {
        "required": false
    },
    "folder": {
        "default": "${HOME}/a"
    },
    "list": {
        "default": [
            "a",
            "b"
        ]
    }
}"#;

const HOSTS_ENTRIES: &[(&str, &str)] = &[
    (
        r#"{"command": "x", "args": ["${CLAUDE_PROJECT_DIR}"]}"#,
        "889bb1003ba7698b",
    ),
    (
        r#"{"command": "x", "args": ["${workspaceFolder}/src"]}"#,
        "ab62ce20205cf0d7",
    ),
    (
        r#"{"command": "x", "args": ["${CLAUDE_PROJECT_DIR:-.}"]}"#,
        "889bb1003ba7698b",
    ),
    (
        r#"{"command": "x", "args": ["${workspaceFolderBasename}"]}"#,
        "58b9231680f9a827",
    ),
    (
        r#"{"command": "x", "args": ["${HOME}/notes"]}"#,
        "bf4e20c797f4cc6d",
    ),
    (
        r#"{"command": "x", "args": ["${userHome}${/}notes"]}"#,
        "bf4e20c797f4cc6d",
    ),
    (
        r#"{"command": "x", "args": ["${DB:-${CLAUDE_PLUGIN_DATA}/db}"]}"#,
        "708680095666fb9c",
    ),
    (
        r#"{"command": "x", "args": ["${env:A:-$1${B:-${C}}}"]}"#,
        "803a95fc9a1a8e44",
    ),
    (
        r#"{"command": "x", "args": ["${A:-{}}"]}"#,
        "18418ecc8b8ac4ca",
    ),
    (
        r#"{"command": "x", "args": ["${user_config.optional}"]}"#,
        "24dfdd91c30bdf26",
    ),
    (
        r#"{"command": "x", "args": ["${user_config.folder}"]}"#,
        "c162e5f2828dedee",
    ),
    (
        r#"{"command": "x", "args": ["${user_config.list}"]}"#,
        "f1b8404545e55f97",
    ),
    (r#"{"command": "./bin/../run"}"#, "62c47b5d7547ba3f"),
    (
        r#"{"command": "${CLAUDE_PLUGIN_DATA}/./run"}"#,
        "0c8314790aa5cb9a",
    ),
    (r#"{"command": "${HOME}/bin/x"}"#, "8e7ee8af4f247566"),
    (
        r#"{"command": "${BIN:-${CLAUDE_PLUGIN_ROOT}/run}"}"#,
        "949ffb075cf181f5",
    ),
    (
        r#"{"url": "https://example.invalid/?p=${CLAUDE_PROJECT_DIR}"}"#,
        "9a18725942268080",
    ),
];

const OWN_ENTRIES: &[(&str, &str)] = &[
    (
        r#"{"type": "stdio", "command": "x", "args": ["~/notes", "~"]}"#,
        "9e07d79a8b9fbb9c",
    ),
    (
        r#"{"type": "stdio", "command": "~/bin/x"}"#,
        "301c4cc56b5c4b9c",
    ),
    (
        r#"{"type": "stdio", "command": "x", "args": ["${PROJECT_DIR}"]}"#,
        "6f9e5e894cdda2c9",
    ),
];

fn assert_digest(entry: &str, digest: &str, mut scope: Scope<'_>) {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("plugin.json");
    let content = format!(r#"{{"userConfig": {USER_CONFIG}, "server": {entry}}}"#);
    fs::write(&file, content).unwrap();

    let document = Document::read(&file).unwrap();
    scope.variables = DeclaredVariables::read(&document.root);
    let mut diagnostics = Vec::new();
    let mut report = Report::new(&document, &mut diagnostics);
    let member = document.root.member("server").unwrap();
    let spec = entry::read(&mut report, member, &scope).spec.unwrap();

    assert_eq!(&spec.endpoint_digest()[..digest.len()], digest, "{entry}");
}

#[test]
fn a_hosts_entry_keeps_the_digest_that_the_release_gave_it() {
    let workspace = Path::new(WORKSPACE);
    let root = workspace.join("plugins/p");

    for (entry, digest) in HOSTS_ENTRIES {
        let data = workspace.join("plugin-data/p");
        assert_digest(
            entry,
            digest,
            Scope::plugin(Dialect::Host, &root, data, workspace),
        );
    }
}

#[test]
fn an_own_entry_keeps_the_digest_that_the_release_gave_it() {
    for (entry, digest) in OWN_ENTRIES {
        assert_digest(entry, digest, Scope::workspace(Path::new(WORKSPACE)));
    }
}
