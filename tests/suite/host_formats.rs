//! The `claude`, `codex`, `cursor` and `copilot` formats: a small fixture for each shape.

use serde_json::{Value, json};

use crate::support::{PLUGIN_SCHEMA, Sandbox, assert_has, each, fixture, with};

const CLAUDE: &str = ".claude-plugin/plugin.json";
const CODEX: &str = ".codex-plugin/plugin.json";
const CURSOR: &str = ".cursor-plugin/plugin.json";

/// A workspace whose one plugin, `p`, has these files, each given as its path and its content.
fn plugin_with_files(files: &[(&str, Value)]) -> Sandbox {
    let sandbox = Sandbox::new();
    for (path, content) in files {
        sandbox.write_json(&format!("plugins/p/{path}"), content.clone());
    }
    sandbox
}

/// A workspace whose one plugin declares the server `p` in its manifest.
fn plugin_with_entry(manifest_path: &str, entry: Value) -> Sandbox {
    plugin_with_files(&[(manifest_path, manifest_with(json!({ "p": entry })))])
}

fn bare_manifest() -> Value {
    json!({ "name": "p" })
}

fn manifest_with(mcp_servers: Value) -> Value {
    json!({ "name": "p", "mcpServers": mcp_servers })
}

/// A map of servers that holds one, under `key`.
fn one_server(key: &str) -> Value {
    json!({ key: { "command": "fixture" } })
}

fn server_keys(sandbox: &Sandbox) -> Vec<String> {
    each(&sandbox.list()["servers"], "key")
}

fn plugin_format(sandbox: &Sandbox) -> Value {
    sandbox.list()["plugins"][0]["format"].take()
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

    for (path, format) in places {
        let sandbox = plugin_with_files(&[(path, bare_manifest()), (".mcp.json", one_server("a"))]);

        let list = sandbox.list();

        assert_eq!(list["plugins"][0]["format"], format, "{path}");
        assert_eq!(each(&list["servers"], "id"), ["p__a"], "{path}");
        assert_eq!(list["diagnostics"], json!([]), "{path}");
    }
}

#[test]
fn servers_come_from_the_manifest_else_the_dot_file_else_the_plain_one() {
    let wrapped = |key| json!({ "mcpServers": one_server(key) });
    let several_places = json!(["./extra/a.json", "b.json", one_server("c")]);
    let cases = [
        (manifest_with(one_server("inline")), vec!["inline"]),
        (manifest_with(json!("./extra/a.json")), vec!["a"]),
        (manifest_with(several_places), vec!["a", "b", "c"]),
        (bare_manifest(), vec!["dot"]),
    ];

    for (manifest, keys) in cases {
        let sandbox = plugin_with_files(&[
            ("extra/a.json", wrapped("a")),
            ("b.json", one_server("b")),
            (".mcp.json", wrapped("dot")),
            ("mcp.json", one_server("plain")),
            (CURSOR, manifest),
        ]);
        assert_eq!(server_keys(&sandbox), keys);
    }

    let sandbox =
        plugin_with_files(&[(CURSOR, bare_manifest()), ("mcp.json", one_server("plain"))]);
    assert_eq!(server_keys(&sandbox), ["plain"]);
}

#[test]
fn of_several_manifests_the_first_that_declares_servers_counts() {
    let mut sandbox = plugin_with_files(&[
        (CLAUDE, bare_manifest()),
        (CODEX, manifest_with(one_server("codex"))),
        (CURSOR, manifest_with(one_server("cursor"))),
        ("package.json", bare_manifest()),
    ]);
    assert_eq!(plugin_format(&sandbox), "codex");

    // A package that mentions Vellum comes before them all.
    let mentions = [
        json!({ "vellum": {} }),
        json!({ "peerDependencies": { "@vellumai/plugin-api": "1" } }),
    ];
    for mention in mentions {
        sandbox.write_json("plugins/p/package.json", with(bare_manifest(), mention));
        assert_eq!(plugin_format(&sandbox), "vellum");
    }

    // So does any package in Vellum's workspace, however that workspace is chosen.
    sandbox.write_json("plugins/p/package.json", bare_manifest());
    assert_eq!(plugin_format(&sandbox), "codex");
    sandbox.unset_env("PLUGDECK_WORKSPACE");
    sandbox.set_env("VELLUM_WORKSPACE_DIR", sandbox.workspace.clone());
    assert_eq!(plugin_format(&sandbox), "vellum");

    let by_flag = sandbox.run(&["list", "--json", "--workspace", "agent"]);
    assert_eq!(by_flag.succeeds().json()["plugins"][0]["format"], "vellum");
}

#[test]
fn manifests_that_all_declare_servers_count_in_a_fixed_order() {
    let order = [
        (CLAUDE, "claude"),
        (CODEX, "codex"),
        (CURSOR, "cursor"),
        ("plugin.json", "copilot"),
    ];
    let files = order.map(|(path, format)| (path, manifest_with(one_server(format))));

    for (index, (_, format)) in order.into_iter().enumerate() {
        let sandbox = plugin_with_files(&files[index..]);
        assert_eq!(server_keys(&sandbox), [format]);
    }
}

#[test]
fn a_root_manifest_of_an_unknown_schema_leaves_the_hosts_its_say() {
    let root = json!({
        "$schema": "https://example.invalid/x",
        "name": "p",
        "mcpServers": one_server("root"),
    });
    let sandbox = plugin_with_files(&[("plugin.json", root), (CURSOR, bare_manifest())]);

    let list = sandbox.list();

    assert_eq!(list["plugins"][0]["format"], "cursor");
    assert_eq!(list["servers"], json!([]));
}

#[test]
fn a_servers_file_that_is_outside_missing_or_left_out_is_named() {
    let cases = [
        ("../other.json", "path-escapes"),
        ("./gone.json", "path-missing"),
    ];
    for (path, code) in cases {
        let sandbox = plugin_with_files(&[
            (CODEX, json!({ "mcpServers": path })),
            ("../other.json", one_server("a")),
        ]);

        let list = sandbox.list();

        assert_eq!(list["servers"], json!([]));
        assert_eq!(list["diagnostics"][0]["code"], code);
    }

    let sandbox = plugin_with_files(&[
        (CODEX, manifest_with(one_server("a"))),
        (".mcp.json", one_server("b")),
    ]);
    let list = sandbox.list();
    assert_has(&list["diagnostics"][0]["message"], "server `b` is not read");
    assert_eq!(each(&list["servers"], "key"), ["a"]);
}

#[test]
fn types_are_inferred_and_an_entry_can_be_switched_off() {
    let url = "https://example.invalid";
    let entries = json!({
        "a": { "url": url },
        "b": { "type": "http", "url": url },
        "c": { "type": "local", "command": "x" },
        "d": { "command": "x", "disabled": true },
        "e": { "command": "x", "enabled": false },
        "f": { "type": "ws", "url": url },
    });
    let sandbox = plugin_with_files(&[(CLAUDE, bare_manifest()), (".mcp.json", entries)]);

    let list = sandbox.list();

    let http = "streamable-http";
    assert_eq!(
        each(&list["servers"], "transport"),
        [http, http, "stdio", "stdio", "stdio"]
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
    let sandbox = plugin_with_entry(CLAUDE, entry);
    sandbox.write_script("plugins/p/run", "#!/bin/sh\nexec fixture \"$@\"\n");

    let about = sandbox.about("p");

    let root = json!(sandbox.path("plugins/p"));
    assert_eq!(about["args"], json!([root, sandbox.path("plugin-data/p")]));
    assert_eq!(about["cwd"], root);
    assert_eq!(about["env"]["CLAUDE_PLUGIN_ROOT"], root);

    let escaping = json!({ "command": "${CLAUDE_PLUGIN_ROOT}/../run" });
    let list = plugin_with_entry(CLAUDE, escaping).list();
    assert_eq!(each(&list["diagnostics"], "code"), ["path-escapes"]);
    assert_eq!(list["servers"], json!([]));
}

#[test]
fn a_variable_is_filled_only_once_it_is_given() {
    let spellings = [
        json!({ "env": { "KEY": "${KEY}" } }),
        json!({ "env": { "KEY": "${env:KEY}" } }),
        json!({ "env": { "KEY": "${user_config.KEY}" } }),
    ];

    for spelling in spellings {
        let mut sandbox = plugin_with_entry(CLAUDE, with(fixture(""), spelling));
        sandbox.set_env("KEY", "ambient");

        let server = sandbox.check("p");
        assert_eq!(server["status"], "needs-auth");
        assert_has(&server["reason"], "needs KEY");
        assert!(sandbox.events("fixture start").is_empty());

        sandbox.settings(json!({ "p": { "passEnv": ["KEY"] } }));
        assert_eq!(sandbox.about("p")["env"]["KEY"], "ambient");
        assert_eq!(sandbox.events("fixture start").len(), 1);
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
    let mut sandbox = plugin_with_files(&[(CLAUDE, manifest)]);
    sandbox.set_env("REGION", "ambient");

    assert_eq!(sandbox.about("p")["args"], json!(["us", "8", "eu", "ab"]));

    // The ambient value was there to be had.
    sandbox.settings(json!({ "p": { "passEnv": ["REGION"] } }));
    assert_eq!(sandbox.about("p")["args"][0], "ambient");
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
    assert_has(&sandbox.server("p")["reason"], "needs PAT,");

    sandbox
        .run_with_input(&["secret", "set", "p", "PAT"], "t0ken\n")
        .succeeds();
    sandbox
        .run_with_input(&["secret", "set", "p", "B"], "b")
        .succeeds();

    assert_eq!(sandbox.check("p")["status"], "connected");
    let received = sandbox.events("fixture header");
    for header in ["authorization: Bearer t0ken", "x-a: a", "x-b: b"] {
        assert!(received.contains(&header.to_owned()), "{header}");
    }
}

#[test]
fn a_url_from_a_variable_keeps_the_rules() {
    let sandbox = plugin_with_entry(CURSOR, json!({ "url": "${ADDRESS}" }));
    let remote = sandbox.remote("");
    // This does not count as loopback, yet a request to it would reach the fixture.
    let url = &format!("http://0.0.0.0:{}/mcp", remote.port);

    sandbox
        .run_with_input(&["secret", "set", "p"], url)
        .succeeds();
    assert_has(&sandbox.check("p")["reason"], "plain HTTP off loopback");
    assert!(sandbox.events("fixture request").is_empty());

    sandbox
        .run_with_input(&["secret", "set", "p", "ADDRESS"], &remote.url("/mcp"))
        .succeeds();
    assert_eq!(sandbox.check("p")["status"], "connected");
    assert!(!sandbox.events("fixture request").is_empty());
}

#[test]
fn skills_and_parts_that_do_not_run_are_named() {
    let manifest = json!({ "name": "p", "skills": "./more", "hooks": {} });
    let sandbox = plugin_with_files(&[(CLAUDE, manifest), ("agents/a.json", json!({}))]);
    sandbox.write("plugins/p/skills/first/SKILL.md", "No front matter.");
    sandbox.write(
        "plugins/p/more/second/SKILL.md",
        "---\ndescription: x\n---\n",
    );

    let list = sandbox.list();
    assert_eq!(list["plugins"][0]["skills"], json!(["first", "second"]));

    let screen = sandbox.screen(120, 24, &[]);
    screen.wait_for("Also has … agents");
    screen.wait_for("Not run … hooks: these");
}

#[test]
fn codexs_wrapper_is_read_and_a_misspelt_one_is_named() {
    let with_servers_file = |content| {
        let manifest = json!({ "mcpServers": "./.mcp.json" });
        plugin_with_files(&[(CODEX, manifest), (".mcp.json", content)])
    };

    let wrapped = with_servers_file(json!({ "mcp_servers": one_server("a") }));
    assert_eq!(server_keys(&wrapped), ["a"]);

    let named_like_a_wrapper = with_servers_file(one_server("servers"));
    assert_eq!(server_keys(&named_like_a_wrapper), ["servers"]);

    let misspelt_manifest = json!({ "name": "p", "mcpservers": one_server("a") });
    let misspelt = [
        with_servers_file(json!({ "servers": one_server("a") })),
        with_servers_file(json!({ "mcpServer": one_server("a") })),
        plugin_with_files(&[(CLAUDE, misspelt_manifest)]),
    ];
    for sandbox in misspelt {
        let help = each(&sandbox.list()["diagnostics"], "help");
        assert_eq!(help, ["did you mean `mcpServers`?"]);
    }
}

#[test]
fn a_server_where_the_format_does_not_look_is_named_once() {
    let standard_manifest = || json!({ "$schema": PLUGIN_SCHEMA, "name": "p" });
    let kept = || one_server("kept");
    let lost = || one_server("lost");
    let cases = [
        vec![
            (CLAUDE, bare_manifest()),
            (".mcp.json", kept()),
            ("mcp.json", with(kept(), lost())),
        ],
        vec![
            (CLAUDE, bare_manifest()),
            (".claude-plugin/.mcp.json", lost()),
        ],
        vec![
            (CLAUDE, bare_manifest()),
            (".mcp.json", kept()),
            (CURSOR, manifest_with(lost())),
            ("mcp.json", lost()),
        ],
        vec![
            (CLAUDE, bare_manifest()),
            (".mcp.json", kept()),
            (CURSOR, manifest_with(json!("./more.json"))),
            ("more.json", lost()),
        ],
        vec![
            ("plugin.json", standard_manifest()),
            ("MCP.json", json!({ "mcpServers": lost() })),
        ],
        vec![
            ("plugin.json", standard_manifest()),
            (CLAUDE, manifest_with(lost())),
        ],
    ];

    for files in cases {
        let list = plugin_with_files(&files).list();

        let diagnostics = &list["diagnostics"];
        assert_eq!(each(diagnostics, "code"), ["file-not-read"], "{files:?}");
        assert_eq!(each(diagnostics, "server"), ["lost"], "{files:?}");
    }
}

#[test]
fn a_plugin_one_folder_too_deep_is_told_so() {
    let sandbox = plugin_with_files(&[(&format!("p-main/{CLAUDE}"), bare_manifest())]);

    let list = sandbox.list();

    assert_has(
        &list["diagnostics"][0]["help"],
        "one folder deeper, in `p-main`",
    );
}

fn messages(sandbox: &Sandbox) -> String {
    each(&sandbox.list()["diagnostics"], "message").join("\n")
}

#[test]
fn what_plugdeck_does_not_support_is_called_that() {
    let socket = plugin_with_entry(
        CLAUDE,
        json!({ "type": "ws", "url": "wss://example.invalid" }),
    );
    assert!(messages(&socket).contains("does not connect over WebSocket"));

    let bundle = plugin_with_files(&[(CLAUDE, manifest_with(json!("./server.mcpb")))]);
    bundle.write("plugins/p/server.mcpb", b"PK\x03\x04\xff");
    assert!(messages(&bundle).contains("is a bundle"));
}

#[test]
fn a_manifest_of_the_draft_is_refused_as_one_and_gives_way_to_a_hosts() {
    let schema = PLUGIN_SCHEMA.replace("1.0.0", "1.1.0");
    let sandbox = plugin_with_files(&[("plugin.json", json!({ "$schema": schema, "name": "p" }))]);
    assert_eq!(sandbox.list()["plugins"][0]["state"], "invalid");
    assert!(messages(&sandbox).contains("1.1.0 is still a draft"));

    sandbox.write_json(
        &format!("plugins/p/{CLAUDE}"),
        manifest_with(one_server("a")),
    );
    assert_eq!(server_keys(&sandbox), ["a"]);
    assert!(messages(&sandbox).contains("still a draft"));
}

#[test]
fn skills_may_be_named_by_globs_or_by_their_files() {
    let cases = [
        (json!("./kits/*"), vec!["a"]),
        (json!("kits/**/SKILL.md"), vec!["a", "b"]),
        (json!(["./kits/deep/b/SKILL.md", "sk*/?"]), vec!["b", "c"]),
    ];

    for (skills, expected) in cases {
        let sandbox = plugin_with_files(&[(CURSOR, json!({ "name": "p", "skills": skills }))]);
        for folder in ["kits/a", "kits/deep/b", "skills/c"] {
            sandbox.write(&format!("plugins/p/{folder}/SKILL.md"), "Hello.");
        }

        assert_eq!(sandbox.list()["plugins"][0]["skills"], json!(expected));
        assert_eq!(messages(&sandbox), "");
    }
}

#[test]
fn copilot_falls_back_on_the_servers_of_vs_code() {
    let servers = (
        ".vscode/mcp.json",
        json!({ "servers": one_server("a"), "inputs": [] }),
    );

    let copilots = plugin_with_files(&[("plugin.json", bare_manifest()), servers.clone()]);
    assert_eq!(server_keys(&copilots), ["a"]);

    let claudes = plugin_with_files(&[(CLAUDE, bare_manifest()), servers]);
    assert!(server_keys(&claudes).is_empty());
}
