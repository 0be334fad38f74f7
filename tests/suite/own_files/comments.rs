//! Comments, trailing commas and encodings in `config.json` and `plugdeck.json`.

use std::fs;

use serde_json::json;

use crate::support::{Sandbox, each, wait_until};

const CONFIG: &str = r#"// Mine, café.
{
  "mcp": { /* it's "all" here */
    "servers": {
      // Notes.
      "notes": {
        "transport": { "type": "stdio", "command": "fixture", "args": ["a//b", "/*,]",], },
      }, // Keep.
    },
  },
}
"#;

const SETTINGS: &str = r#"{
  "servers": {
    "p": {
      "blockedTools": [
        // Dangerous.
        "y", // Really.
      ],
    },
  },
}
"#;

#[test]
fn they_are_read_like_clean_files() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "tools=x,y");
    sandbox.write("plugdeck.json", SETTINGS.replace("  ", "\u{a0} "));
    assert_eq!(sandbox.supervisor().tools(), ["mcp__p__x"]);

    sandbox.write("config.json", CONFIG);
    sandbox
        .run(&["validate", "--strict"])
        .exits(0, "2 valid servers");
    assert_eq!(sandbox.about("notes")["args"], json!(["a//b", "/*,]"]));
}

#[test]
fn adding_and_removing_a_server_keeps_every_other_byte() {
    let marked = format!("\u{feff}{CONFIG}");
    let originals: [Vec<u8>; 5] = [
        CONFIG.into(),
        CONFIG.replace('\n', "\r\n").into(),
        marked.clone().into(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    let sandbox = Sandbox::new();

    for original in originals {
        sandbox.write("config.json", &original);

        sandbox
            .run(&["mcp", "add", "other", "--", "fixture"])
            .succeeds();
        assert_eq!(each(&sandbox.list()["servers"], "id"), ["notes", "other"]);
        sandbox.run(&["mcp", "remove", "other"]).succeeds();

        assert_eq!(fs::read(sandbox.path("config.json")).unwrap(), original);
    }
}

#[test]
fn blocking_a_tool_keeps_the_comments_in_the_list() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "tools=x,y");
    sandbox.write("plugdeck.json", SETTINGS);
    let mut screen = sandbox.screen(120, 24, &[]);

    screen
        .expect("j", "> … └ p … ● connected")
        .expect("t", "[x] x")
        .expect(" ", "[ ] x");
    let with_x = SETTINGS.replace("Really.\n", "Really.\n        \"x\",\n");
    assert_eq!(sandbox.read("plugdeck.json"), with_x);

    screen.expect(" ", "[x] x");
    wait_until("the file is as it was", || {
        sandbox.read("plugdeck.json") == SETTINGS
    });
}

#[test]
fn in_vellums_workspace_a_comment_in_its_file_gets_a_warning() {
    let mut sandbox = Sandbox::new();
    sandbox.write("config.json", "{\n  \"a\": 1 // mine\n}");
    sandbox.write("plugdeck.json", "{ /* Vellum never reads this one. */ }");
    assert_eq!(sandbox.list()["diagnostics"], json!([]));

    sandbox.set_env("VELLUM_WORKSPACE_DIR", sandbox.workspace.clone());

    sandbox
        .run(&["validate"])
        .exits(0, "Vellum cannot read this file")
        .exits(0, "config.json:2:10")
        .exits(0, "0 errors, 1 warning");
}

#[test]
fn a_mistake_is_named_rather_than_the_comment_and_no_secret_is_quoted() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "");
    let cases = [
        (
            "plugdeck.json",
            r#"{"servers": 1} // planted"#,
            "must be an object",
        ),
        (
            "plugdeck.json",
            "/* a\nplanted */ {\"a\" 1}",
            "plugdeck.json:2:17",
        ),
        ("plugdeck.json", "{ # planted\n}", "write `//`"),
        ("plugdeck.json", "{ /* planted }", "never closed"),
        (
            "plugdeck.json",
            r#"{"token": planted:planted}"#,
            "***************}",
        ),
        (
            "plugins/p/mcp.json",
            "{ // planted\n}",
            "does not allow a comment",
        ),
    ];

    for (file, content, cause) in cases {
        sandbox.write(file, content);

        let report = sandbox.run(&["validate"]).exits(1, cause).stdout;

        assert!(report.contains("***"), "{report}");
        assert!(!report.contains("planted"), "{report}");
    }
}
