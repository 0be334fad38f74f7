//! An editor saves `config.json` while plugdeck writes it.

use std::fs;

use crate::support::Sandbox;

/// Whether plugdeck has staged a new version beside the file, and so has read the old one.
fn is_writing(sandbox: &Sandbox) -> bool {
    let mut entries = fs::read_dir(&sandbox.workspace).unwrap().flatten();
    entries.any(|entry| {
        let is_file = entry.file_type().is_ok_and(|kind| kind.is_file());
        is_file && entry.file_name() != "config.json"
    })
}

#[test]
fn a_save_in_the_middle_of_a_write_is_never_lost() {
    let sandbox = Sandbox::new();
    let saved = r#"{"theme": "dark"}"#;
    let mut writes_started_again = 0;

    for round in 0..500 {
        sandbox.write("config.json", "{}");
        let mut writer = sandbox.spawn(&["mcp", "add", "mine", "--", "fixture"]);
        while !is_writing(&sandbox) && writer.0.try_wait().unwrap().is_none() {}

        // Editors save in both of these ways.
        if round % 2 == 0 {
            sandbox.write("config.json", saved);
        } else {
            fs::write(sandbox.path("config.json"), saved).unwrap();
        }
        writer.finish().succeeds();

        let config = sandbox.read_json("config.json");
        assert_eq!(config["theme"], "dark", "round {round}");
        assert!(!is_writing(&sandbox), "a staged file was left");

        // A save that came after the write has replaced the server, as any editor's would.
        if config["mcp"]["servers"]["mine"].is_object() {
            writes_started_again += 1;
        }
        if writes_started_again == 10 {
            break;
        }
    }

    assert!(writes_started_again > 0, "no save met a write");
}
