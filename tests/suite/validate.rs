//! `validate`, for authors.

use serde_json::json;

use crate::support::{Sandbox, each, fixture, with};

#[test]
fn every_problem_comes_in_one_run_with_its_line_and_fix() {
    let sandbox = Sandbox::new();
    let servers = json!({
        "api": {
            "type": "http",
            "url": "https://example.invalid/?key=planted",
            "headers": { "Authorization": "Bearer planted-token" },
        },
        "db": {
            "type": "stdio",
            "command": "npx -y db",
            "arg": [],
            "env": { "HOST": "${DB_HOST}" },
        },
        "missing": { "type": "stdio", "command": "./bin/gone" },
        "plain": { "type": "stdio", "command": "./bin/plain" },
    });
    sandbox.plugin_at("../mine", "mine", "1.0.0", servers);
    sandbox.write("../mine/bin/plain", "");
    sandbox.write("../mine/.mcp.json", "{}");
    sandbox.write(
        "../mine/skills/deploy/SKILL.md",
        "---\nname: ship\ndescription: x\n---\n",
    );

    let report = sandbox.run(&["validate", "mine"]).exits(1, "").stdout;

    insta::assert_snapshot!(report);
}

#[test]
fn only_strict_fails_on_a_warning() {
    let sandbox = Sandbox::new();
    let entry = with(
        fixture(""),
        json!({ "env": { "API_TOKEN": "abcdef123456" } }),
    );
    sandbox.plugin("p", json!({ "p": entry }));

    let report = sandbox.run(&["validate", "--json"]).succeeds().json();
    assert_eq!(each(&report["diagnostics"], "code"), ["literal-credential"]);

    sandbox.run(&["validate", "--strict"]).exits(1, "1 warning");
    assert!(!sandbox.exists("../events"));

    // A command that does start the server leaves events.
    sandbox.run(&["check"]).succeeds();
    assert!(sandbox.exists("../events"));
}

#[test]
fn a_path_may_be_a_plugin_a_manifest_or_a_folder_of_plugins() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("a", "");
    sandbox.write_json(
        "plugins/b/.claude-plugin/plugin.json",
        json!({ "name": "b" }),
    );
    let cases = [
        ("agent", vec!["a", "b"]),
        ("agent/plugins", vec!["a", "b"]),
        ("agent/plugins/a/", vec!["a"]),
        ("agent/plugins/b/.claude-plugin/plugin.json", vec!["b"]),
    ];

    for (path, names) in cases {
        let report = sandbox.run(&["validate", path, "--json"]).succeeds().json();
        assert_eq!(each(&report["plugins"], "name"), names, "{path}");
    }

    sandbox
        .run_after("cd agent/plugins/a", &["validate"])
        .exits(0, "1 plugin,");

    sandbox.write("../empty/README.md", "");
    sandbox.run(&["validate", "empty"]).exits(1, "no-manifest");
    sandbox
        .run(&["validate", "nowhere"])
        .exits(2, "does not exist");
}

#[test]
fn a_quoted_line_shows_no_secret_even_when_the_json_is_broken() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "");
    sandbox.write(
        "plugins/p/mcp.json",
        r#"{"a":{"url":"https://h/?k=planted","env":{"A":"planted","B":"planted",}}}"#,
    );
    sandbox.write("config.json", r#"{"apiKeys":{"x":"planted",,}}"#);

    let masked_line = r#""env":{"A":"*******""#;
    let reports = [
        sandbox.run(&["validate"]).exits(1, masked_line),
        sandbox.run(&["validate", "--json"]).exits(1, ""),
        sandbox.run(&["list", "--json"]).succeeds(),
    ];

    for report in reports {
        let output = report.stdout;
        // One for each file.
        for cause in ["trailing comma", "key must be a string"] {
            assert_eq!(output.matches(cause).count(), 1, "{output}");
        }
        assert!(!output.contains("planted"), "{output}");
        assert!(!report.stderr.contains("planted"), "{}", report.stderr);
    }
}

#[test]
fn the_docs_list_every_code() {
    let source = include_str!("../../src/base/diagnostic.rs");
    let (_, from_variants) = source.split_once("pub enum Code {").unwrap();
    let (variants, _) = from_variants.split_once('}').unwrap();
    let codes: Vec<_> = variants
        .split(',')
        .map(str::trim)
        .filter(|code| !code.is_empty())
        .collect();
    assert!(codes.contains(&"JsonSyntax"), "{codes:?}");

    // Without hyphens and capitals, `json-syntax` and `JsonSyntax` are the same.
    let documented = include_str!("../../docs/diagnostics.md").replace('-', "");
    for code in codes {
        let quoted = format!("`{}`", code.to_lowercase());
        assert!(documented.contains(&quoted), "{code}");
    }
}
