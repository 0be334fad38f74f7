//! The `claude`, `codex`, `cursor` and `copilot` formats: a small fixture for each shape.

use serde_json::{Value, json};

use crate::support::{PLUGIN_SCHEMA, Sandbox, assert_has, each, fixture, with};

const CLAUDE: &str = ".claude-plugin/plugin.json";
const CODEX: &str = ".codex-plugin/plugin.json";
const CURSOR: &str = ".cursor-plugin/plugin.json";

fn sandbox(files: &[(&str, Value)]) -> Sandbox {
    let sandbox = Sandbox::new();
    files.iter().for_each(|(file, content)| {
        sandbox.write_json(&format!("plugins/p/{file}"), content.clone())
    });
    sandbox
}

fn inline(manifest: &str, entry: Value) -> Sandbox {
    sandbox(&[(
        manifest,
        json!({ "name": "p", "mcpServers": { "p": entry } }),
    )])
}

fn servers(key: &str) -> Value {
    json!({ key: { "command": "fixture" } })
}

#[test]
fn each_manifests_place_gives_its_format() {
    let places = [
        (CLAUDE, "claude"),
        (CODEX, "codex"),
        (CURSOR, "cursor"),
        (".github/plugin/plugin.json", "copilot"),
        (".plugin/plugin.json", "copilot"),
        ("plugin.json", "copilot"),
    ];
    for (manifest, format) in places {
        let list = sandbox(&[
            (manifest, json!({ "name": "p" })),
            (".mcp.json", servers("a")),
        ])
        .list();
        assert_eq!(
            (
                &list["plugins"][0]["format"],
                &list["servers"][0]["id"],
                &list["diagnostics"]
            ),
            (&json!(format), &json!("p__a"), &json!([]))
        );
    }
}

#[test]
fn servers_come_from_the_manifest_else_the_dot_file_else_the_plain_one() {
    let wrapped = |key| json!({ "mcpServers": servers(key) });
    let files = [
        ("extra/a.json", wrapped("a")),
        ("b.json", servers("b")),
        (".mcp.json", wrapped("dot")),
        ("mcp.json", servers("plain")),
    ];
    let cases = [
        (
            json!({ "mcpServers": servers("inline") }),
            4,
            vec!["inline"],
        ),
        (json!({ "mcpServers": "./extra/a.json" }), 4, vec!["a"]),
        (
            json!({ "mcpServers": ["./extra/a.json", "b.json", servers("c")] }),
            4,
            vec!["a", "b", "c"],
        ),
        (json!({}), 4, vec!["dot"]),
    ];
    for (manifest, count, keys) in cases {
        let sandbox = sandbox(
            &[
                &files[..count],
                &[(CURSOR, with(json!({ "name": "p" }), manifest))],
            ]
            .concat(),
        );
        assert_eq!(each(&sandbox.list()["servers"], "key"), keys);
    }
    assert_eq!(
        each(
            &sandbox(&[(CURSOR, json!({ "name": "p" })), files[3].clone()]).list()["servers"],
            "key"
        ),
        ["plain"]
    );
}

#[test]
fn of_several_manifests_the_first_that_declares_servers_counts() {
    let declaring = |key| json!({ "name": "p", "mcpServers": servers(key) });
    let sandbox = sandbox(&[
        (CLAUDE, json!({ "name": "p" })),
        (CODEX, declaring("codex")),
        (CURSOR, declaring("cursor")),
        ("package.json", json!({ "name": "p" })),
    ]);
    let format = |sandbox: &Sandbox| sandbox.list()["plugins"][0]["format"].take();
    assert_eq!(format(&sandbox), "codex");
    for mention in [
        json!({ "vellum": {} }),
        json!({ "peerDependencies": { "@vellumai/plugin-api": "1" } }),
    ] {
        sandbox.write_json(
            "plugins/p/package.json",
            with(json!({ "name": "p" }), mention),
        );
        assert_eq!(format(&sandbox), "vellum");
    }
    sandbox.write_json("plugins/p/package.json", json!({ "name": "p" }));
    let mut sandbox = sandbox;
    sandbox.unset_env("PLUGDECK_WORKSPACE");
    sandbox.set_env("VELLUM_WORKSPACE_DIR", sandbox.workspace.clone());
    assert_eq!(format(&sandbox), "vellum");
    assert_eq!(
        sandbox
            .run(&["list", "--json", "--workspace", "agent"])
            .json()["plugins"][0]["format"],
        "vellum"
    );
}

#[test]
fn manifests_that_all_declare_servers_count_in_a_fixed_order() {
    let order = [
        (CLAUDE, "claude"),
        (CODEX, "codex"),
        (CURSOR, "cursor"),
        ("plugin.json", "copilot"),
    ];
    let files =
        order.map(|(file, format)| (file, json!({ "name": "p", "mcpServers": servers(format) })));
    for (first, (_, format)) in order.into_iter().enumerate() {
        assert_eq!(
            each(&sandbox(&files[first..]).list()["servers"], "key"),
            [format]
        );
    }
}

#[test]
fn a_root_manifest_of_an_unknown_schema_leaves_the_hosts_its_say() {
    let root = json!({ "$schema": "https://example.invalid/x", "name": "p", "mcpServers": servers("root") });
    let list = sandbox(&[("plugin.json", root), (CURSOR, json!({ "name": "p" }))]).list();
    assert_eq!(
        (&list["plugins"][0]["format"], &list["servers"]),
        (&json!("cursor"), &json!([]))
    );
}

#[test]
fn a_servers_file_that_is_outside_missing_or_left_out_is_named() {
    for (path, code) in [
        ("../other.json", "path-escapes"),
        ("./gone.json", "path-missing"),
    ] {
        let sandbox = sandbox(&[
            (CODEX, json!({ "mcpServers": path })),
            ("../other.json", servers("a")),
        ]);
        let list = sandbox.list();
        assert_eq!(
            (&list["servers"], &list["diagnostics"][0]["code"]),
            (&json!([]), &json!(code))
        );
    }
    let list = sandbox(&[
        (CLAUDE, json!({ "name": "p", "mcpServers": servers("a") })),
        (".mcp.json", servers("b")),
    ])
    .list();
    assert_has(&list["diagnostics"][0]["message"], "server `b` is not read");
}

#[test]
fn types_are_inferred_and_an_entry_can_be_switched_off() {
    let url = "https://example.invalid";
    let entries = json!({
        "a": { "url": url }, "b": { "type": "http", "url": url }, "c": { "type": "local", "command": "x" },
        "d": { "command": "x", "disabled": true },
        "e": { "command": "x", "enabled": false },
        "f": { "type": "ws", "url": url },
    });
    let list = sandbox(&[(CLAUDE, json!({ "name": "p" })), (".mcp.json", entries)]).list();
    assert_eq!(
        each(&list["servers"], "transport"),
        [
            "streamable-http",
            "streamable-http",
            "stdio",
            "stdio",
            "stdio"
        ]
    );
    assert_eq!(
        each(&list["servers"], "status"),
        ["declared", "declared", "declared", "disabled", "disabled"]
    );
    assert_eq!(each(&list["diagnostics"], "server"), ["f"]);
}

#[test]
fn the_hosts_folders_expand_also_in_the_command() {
    let entry = json!({
        "command": "${CLAUDE_PLUGIN_ROOT}/run",
        "args": ["${CURSOR_PLUGIN_ROOT}", "${CLAUDE_PLUGIN_DATA}"],
        "cwd": ".",
    });
    let sandbox = inline(CLAUDE, entry);
    sandbox.write_script("plugins/p/run", "#!/bin/sh\nexec fixture \"$@\"\n");
    let (about, root) = (sandbox.about("p"), json!(sandbox.path("plugins/p")));
    assert_eq!(about["args"], json!([root, sandbox.path("plugin-data/p")]));
    assert_eq!(
        (&about["cwd"], &about["env"]["CLAUDE_PLUGIN_ROOT"]),
        (&root, &root)
    );
    assert_eq!(
        each(
            &inline(CLAUDE, json!({ "command": "${CLAUDE_PLUGIN_ROOT}/../run" })).list()["diagnostics"],
            "code"
        ),
        ["path-escapes"]
    );
}

#[test]
fn a_variable_is_filled_only_once_it_is_given() {
    let spellings = [
        json!({ "env": { "KEY": "${KEY}" } }),
        json!({ "env": { "KEY": "${env:KEY}" } }),
        json!({ "env": { "KEY": "${user_config.KEY}" } }),
        json!({ "env_vars": ["KEY"] }),
    ];
    for spelling in spellings {
        let mut sandbox = inline(CLAUDE, with(fixture(""), spelling));
        sandbox.set_env("KEY", "ambient");
        let server = sandbox.check("p");
        assert_eq!(server["status"], "needs-auth");
        assert_has(&server["reason"], "needs KEY");
        assert!(sandbox.events("fixture start").is_empty());
        sandbox.settings(json!({ "p": { "passEnv": ["KEY"] } }));
        assert_eq!(sandbox.about("p")["env"]["KEY"], "ambient");
    }
}

#[test]
fn a_default_stands_in_and_the_ambient_value_does_not() {
    let manifest = json!({
        "name": "p",
        "userConfig": { "port": { "default": 8 } },
        "variables": { "properties": { "ZONE": { "default": "eu" } } },
        "mcpServers": { "p": fixture("${REGION:-us} ${user_config.port} ${ZONE} a${EMPTY:-}b") },
    });
    let mut sandbox = sandbox(&[(CLAUDE, manifest)]);
    sandbox.set_env("REGION", "ambient");
    assert_eq!(sandbox.about("p")["args"], json!(["us", "8", "eu", "ab"]));
}

#[test]
fn codex_names_the_variables_of_its_headers() {
    let sandbox = Sandbox::new();
    let remote = sandbox.remote("");
    let entry = json!({
        "url": remote.url("/mcp"),
        "bearer_token_env_var": "PAT",
        "http_headers": { "X-A": "a" },
        "env_http_headers": { "X-B": "B" },
    });
    sandbox.write_json(
        &format!("plugins/p/{CODEX}"),
        json!({ "mcpServers": { "p": entry } }),
    );
    assert_has(&sandbox.server("p")["reason"], "needs B, PAT");
    sandbox
        .run_with_input(&["secret", "set", "p", "PAT"], "t0ken\n")
        .succeeds();
    sandbox
        .run_with_input(&["secret", "set", "p"], "b")
        .succeeds();
    assert_eq!(sandbox.check("p")["status"], "connected");
    for header in ["authorization: Bearer t0ken", "x-a: a", "x-b: b"] {
        assert!(
            sandbox
                .events("fixture header")
                .contains(&header.to_owned()),
            "{header}"
        );
    }
}

#[test]
fn a_url_from_a_variable_keeps_the_rules() {
    let sandbox = inline(CURSOR, json!({ "url": "${ADDRESS}" }));
    sandbox
        .run_with_input(&["secret", "set", "p"], "http://example.invalid")
        .succeeds();
    assert_has(&sandbox.check("p")["reason"], "plain HTTP off loopback");
}

#[test]
fn skills_and_parts_that_do_not_run_are_named() {
    let sandbox = sandbox(&[
        (
            CLAUDE,
            json!({ "name": "p", "skills": "./more", "hooks": {} }),
        ),
        ("agents/a.json", json!({})),
    ]);
    sandbox.write("plugins/p/skills/first/SKILL.md", "No front matter.");
    sandbox.write(
        "plugins/p/more/second/SKILL.md",
        "---\ndescription: x\n---\n",
    );
    assert_eq!(
        sandbox.list()["plugins"][0]["skills"],
        json!(["first", "second"])
    );
    sandbox
        .screen(120, 24, &[])
        .wait_for("Not run … hooks, agents");
}

#[test]
fn codexs_wrapper_is_read_and_a_misspelt_one_is_named() {
    let with_file = |file| {
        sandbox(&[
            (CODEX, json!({ "mcpServers": "./.mcp.json" })),
            (".mcp.json", file),
        ])
        .list()
    };
    assert_eq!(
        each(
            &with_file(json!({ "mcp_servers": servers("a") }))["servers"],
            "key"
        ),
        ["a"]
    );
    assert_eq!(
        each(&with_file(servers("servers"))["servers"], "key"),
        ["servers"]
    );
    let misspelt = ["servers", "mcpServer"].map(|key| with_file(json!({ key: servers("a") })));
    let in_manifest =
        sandbox(&[(CLAUDE, json!({ "name": "p", "mcpservers": servers("a") }))]).list();
    for list in misspelt.iter().chain([&in_manifest]) {
        assert_eq!(
            each(&list["diagnostics"], "help"),
            ["did you mean `mcpServers`?"]
        );
    }
}

#[test]
fn a_server_where_the_format_does_not_look_is_named_once() {
    let claude = (CLAUDE, json!({ "name": "p" }));
    let standard = (
        "plugin.json",
        json!({ "$schema": PLUGIN_SCHEMA, "name": "p" }),
    );
    let declaring = |servers| json!({ "name": "p", "mcpServers": servers });
    let (kept, lost) = ((".mcp.json", servers("kept")), servers("lost"));
    let cases = [
        vec![
            claude.clone(),
            kept.clone(),
            ("mcp.json", with(servers("kept"), lost.clone())),
        ],
        vec![claude.clone(), (".claude-plugin/.mcp.json", lost.clone())],
        vec![
            claude.clone(),
            kept.clone(),
            (CURSOR, declaring(lost.clone())),
            ("mcp.json", lost.clone()),
        ],
        vec![
            claude,
            kept,
            (CURSOR, declaring(json!("./more.json"))),
            ("more.json", lost.clone()),
        ],
        vec![
            standard.clone(),
            ("MCP.json", json!({ "mcpServers": lost })),
        ],
        vec![standard, (CLAUDE, declaring(lost))],
    ];
    for files in cases {
        let found = sandbox(&files).list()["diagnostics"].take();
        assert_eq!(
            [each(&found, "code"), each(&found, "server")],
            [["file-not-read"], ["lost"]],
            "{files:?}"
        );
    }
}

#[test]
fn a_plugin_one_folder_too_deep_is_told_so() {
    let list = sandbox(&[(&format!("p-main/{CLAUDE}"), json!({ "name": "p" }))]).list();
    assert_has(
        &list["diagnostics"][0]["help"],
        "one folder deeper, in `p-main`",
    );
}
