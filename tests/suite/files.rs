//! Files as people save them, and files past the limits.

use std::fs::{self, File};

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestCaseResult, TestRunner};
use serde_json::{Map, Value, json};

use crate::support::{MCP_SCHEMA, PLUGIN_SCHEMA, Sandbox, assert_has, each, find, fixture};

const BYTE_ORDER_MARK: char = '\u{feff}';

fn utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(to_bytes).collect()
}

/// The same text, as four editors might save it.
fn encodings(text: &str) -> [Vec<u8>; 4] {
    let marked = format!("{BYTE_ORDER_MARK}{text}");
    [
        marked.clone().into_bytes(),
        text.replace('\n', "\r\n").into_bytes(),
        utf16(&marked.replace('\n', "\r\n"), u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
    ]
}

#[test]
fn a_byte_order_mark_crlf_or_utf16_changes_nothing() {
    let sandbox = Sandbox::new();
    sandbox.plugin(
        "café plugin",
        json!({ "naïve": fixture(""), "bad": { "type": "http" } }),
    );
    sandbox.write(
        "plugins/café plugin/skills/s/SKILL.md",
        "---\nname: s\ndescription: é\n---\n",
    );
    sandbox.own_servers(json!({ "mine": { "transport": fixture("") } }));
    sandbox.settings(json!({ "mine": { "risk": "medium" } }));
    let files = [
        "plugins/café plugin/plugin.json",
        "plugins/café plugin/mcp.json",
        "plugins/café plugin/skills/s/SKILL.md",
        "config.json",
        "plugdeck.json",
    ];
    let variants_by_file = files.map(|file| encodings(&sandbox.read(file)));

    let plain = sandbox.list();
    // Each file shows in the listing, so one that is misread changes it.
    assert_eq!(plain["plugins"][0]["skills"], json!(["s"]));
    assert_eq!(find(&plain["servers"], "id", "mine")["risk"], "medium");
    assert!(find(&plain["diagnostics"], "server", "bad")["line"].is_u64());

    for encoding in 0..4 {
        for (file, variants) in files.iter().zip(&variants_by_file) {
            sandbox.write(file, &variants[encoding]);
        }
        assert_eq!(sandbox.list(), plain, "encoding {encoding}");
    }
    assert_eq!(sandbox.check("café plugin__naïve")["status"], "connected");
}

#[test]
fn what_is_not_json_is_named_with_its_place() {
    struct Case<'a> {
        content: &'a [u8],
        cause: &'a str,
        line_and_column: Value,
    }

    let unmarked_utf16 = utf16("{}", u16::to_le_bytes);
    let cases = [
        Case {
            content: b"",
            cause: "empty",
            line_and_column: json!([null, null]),
        },
        Case {
            content: b"{\n  // mine\n}",
            cause: "comment",
            line_and_column: json!([2, 3]),
        },
        Case {
            content: "{\"é\": 1 /* x */}".as_bytes(),
            cause: "comment",
            line_and_column: json!([1, 9]),
        },
        Case {
            content: b"{\n  \"a\": [1],\n}",
            cause: "trailing comma",
            line_and_column: json!([2, 11]),
        },
        Case {
            content: b"{'a': 1}",
            cause: "quotes",
            line_and_column: json!([1, 2]),
        },
        Case {
            content: br#"{"a": "C:\Users"}"#,
            cause: "backslash",
            line_and_column: json!([1, 11]),
        },
        Case {
            content: b"{\"a\": \"caf\xe9\"}",
            cause: "not UTF-8",
            line_and_column: json!([null, null]),
        },
        Case {
            content: &unmarked_utf16,
            cause: "not UTF-8",
            line_and_column: json!([null, null]),
        },
    ];
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "");

    for case in cases {
        sandbox.write("plugins/p/mcp.json", case.content);

        let diagnostic = sandbox.list()["diagnostics"][0].take();

        assert_has(&diagnostic["message"], case.cause);
        let line = diagnostic.get("line").expect("it is there, even as null");
        let column = diagnostic.get("column").expect("it is there, even as null");
        let place = json!([line, column]);
        assert_eq!(place, case.line_and_column, "{}", case.cause);
    }
}

#[test]
fn a_duplicate_key_is_never_resolved_in_silence() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "");
    let first = json!({ "type": "sse", "url": "https://example.invalid" });
    let second = fixture("");
    sandbox.write(
        "plugins/p/mcp.json",
        format!(r#"{{"$schema": "{MCP_SCHEMA}", "mcpServers": {{"p": {first}, "p": {second}}}}}"#),
    );

    let list = sandbox.list();

    assert_eq!(each(&list["servers"], "transport"), ["stdio"]);
    assert_eq!(list["diagnostics"][0]["code"], "duplicate-key");
}

/// An object with `count` keys, which all hold `value`.
fn object_with_keys(count: usize, value: &Value) -> Value {
    let members = (0..count).map(|number| (format!("s{number}"), value.clone()));
    Value::Object(members.collect())
}

/// A skill whose YAML aliases double in size at each of 39 levels.
fn skill_with_exploding_aliases() -> String {
    let mut aliases = String::from("a0: &a0 x\n");
    for level in 1..40 {
        let below = level - 1;
        aliases += &format!("a{level}: &a{level} [*a{below}, *a{below}]\n");
    }
    format!("---\nname: s\ndescription: x\n{aliases}---\n")
}

/// A workspace with one ordinary plugin, `fine`, among others at or past a limit.
fn plugins_at_the_limits() -> Sandbox {
    let sandbox = Sandbox::new();
    for name in ["deep", "endless", "fine", "large", "noisy", "pipe", "yaml"] {
        sandbox.fixture_plugin(name, "");
    }

    sandbox.plugin("crowd", object_with_keys(1001, &fixture("")));
    sandbox.plugin("full", object_with_keys(1000, &fixture("")));
    sandbox.write("plugins/deep/mcp.json", "[".repeat(500_000));
    let unknown_fields = object_with_keys(80_000, &json!(0));
    sandbox.write("plugins/noisy/mcp.json", unknown_fields.to_string());
    sandbox.write(
        "plugins/yaml/skills/s/SKILL.md",
        skill_with_exploding_aliases(),
    );

    let sparse = File::create(sandbox.path("plugins/large/mcp.json")).unwrap();
    sparse.set_len(1 << 34).unwrap();

    fs::remove_file(sandbox.path("plugins/endless/mcp.json")).unwrap();
    sandbox.link("plugins/endless/mcp.json", "/dev/zero");

    let pipe = sandbox.path("plugins/pipe/mcp.json");
    fs::remove_file(&pipe).unwrap();
    let status = sandbox.program("mkfifo").arg(pipe).status().unwrap();
    assert!(status.success());

    sandbox
}

#[test]
fn past_a_limit_only_that_plugin_is_refused_under_a_cap_on_memory_and_time() {
    let sandbox = plugins_at_the_limits();

    let list = sandbox
        .run_after("ulimit -d 300000; ulimit -t 20", &["list", "--json"])
        .succeeds()
        .json();

    assert_eq!(each(&list["servers"], "id").len(), 1002);
    let mut loaded = each(&list["servers"], "plugin");
    loaded.dedup();
    assert_eq!(loaded, ["fine", "full", "yaml"]);
    let causes = [
        ("crowd", "limit is 1,000"),
        ("deep", "nested"),
        ("endless", "outside"),
        ("large", "1 MiB"),
        ("noisy", "more than 2000"),
        ("pipe", "regular file"),
    ];
    for (plugin, cause) in causes {
        let diagnostic = find(&list["diagnostics"], "plugin", plugin);
        assert_has(&diagnostic["message"], cause);
    }
}

/// A plugin with one arbitrary entry.
#[derive(Debug)]
struct RandomPlugin {
    entry: Value,
    manifest: &'static str,
    stray_byte: Option<StrayByte>,
}

/// A byte that is inserted into the text of `mcp.json`.
#[derive(Debug)]
struct StrayByte {
    offset: usize,
    value: u8,
}

/// JSON made of the keys and the pieces of text that mean something in an entry.
fn any_json() -> impl Strategy<Value = Value> {
    let strings = concat!(
        r"(stdio|sse|http|\./|\.\./|/|\$\{|\}|PLUGIN_ROOT|:-|https://",
        r"|@|\?|é|日| |\x00|\x1b|a){0,5}",
    );
    let keys = concat!(
        "type|command|args|env|cwd|url|headers|env_vars|oauth|disabled",
        r"|mcpServers|name|skills|\PC{0,2}",
    );
    let leaf = prop_oneof![
        6 => strings.prop_map(Value::from),
        1 => any::<i8>().prop_map(Value::from),
        1 => Just(Value::Null),
    ];

    leaf.prop_recursive(3, 24, 5, move |inner| {
        let members = vec((keys, inner.clone()), 0..5);
        let object = members.prop_map(|members| Value::Object(Map::from_iter(members)));
        let array = vec(inner, 0..3).prop_map(Value::from);
        prop_oneof![4 => object, 1 => array]
    })
}

fn any_plugin() -> impl Strategy<Value = RandomPlugin> {
    const MANIFESTS: [&str; 3] = ["plugin.json", "package.json", ".claude-plugin/plugin.json"];

    let manifest = (0..MANIFESTS.len()).prop_map(|index| MANIFESTS[index]);
    let stray_byte = any::<(u8, u8)>().prop_map(|(offset, value)| StrayByte {
        offset: usize::from(offset) % 60,
        value,
    });

    let parts = (any_json(), manifest, option::weighted(0.2, stray_byte));
    parts.prop_map(|(entry, manifest, stray_byte)| RandomPlugin {
        entry,
        manifest,
        stray_byte,
    })
}

impl RandomPlugin {
    fn write(&self, sandbox: &Sandbox, name: &str) {
        sandbox.write_json(
            &format!("plugins/{name}/{}", self.manifest),
            json!({ "$schema": PLUGIN_SCHEMA, "name": "p" }),
        );

        let servers = json!({ "mcpServers": { "s": self.entry }, "$schema": MCP_SCHEMA });
        let mut bytes = servers.to_string().into_bytes();
        if let Some(stray) = &self.stray_byte {
            bytes.insert(stray.offset, stray.value);
        }
        sandbox.write(&format!("plugins/{name}/mcp.json"), bytes);
    }
}

fn each_loads_or_is_explained(plugins: Vec<RandomPlugin>) -> TestCaseResult {
    let sandbox = Sandbox::new();
    let names: Vec<_> = (0..plugins.len())
        .map(|number| format!("p{number}"))
        .collect();
    for (plugin, name) in plugins.iter().zip(&names) {
        plugin.write(&sandbox, name);
    }

    let list = sandbox.list();
    let report = sandbox.run(&["validate"]);

    let loaded = each(&list["servers"], "plugin");
    let explained = each(&list["diagnostics"], "plugin");
    for name in &names {
        let is_accounted_for = loaded.contains(name) || explained.contains(name);
        prop_assert!(is_accounted_for, "the entry of {} vanished", name);
    }

    let is_unprintable = |character: char| character.is_control() && character != '\n';
    prop_assert_eq!(report.code, 1, "{}", report.stderr);
    prop_assert!(report.stdout.contains("150 plugins"));
    prop_assert!(!report.stdout.contains(is_unprintable));
    Ok(())
}

#[test]
fn whatever_a_file_holds_each_entry_loads_or_is_explained() {
    let mut runner = TestRunner::new(Config {
        cases: 6,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    });
    let workspaces = vec(any_plugin(), 150);

    runner.run(&workspaces, each_loads_or_is_explained).unwrap();
}

#[test]
fn a_skill_may_end_its_lines_in_carriage_returns() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "");
    sandbox.write(
        "plugins/p/skills/s/SKILL.md",
        "---\rname: s\rdescription: d\r---\r",
    );

    assert_eq!(sandbox.list()["plugins"][0]["skills"], json!(["s"]));
}

#[test]
fn any_number_and_deep_nesting_may_stand_where_nothing_is_read() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "");
    let template = json!({
        "$schema": PLUGIN_SCHEMA,
        "name": "p",
        "extensions": { "com.example": { "a": "VALUE" } },
    });
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    let cases = [
        ("1e999".to_owned(), "enabled"),
        (nested(300), "enabled"),
        (nested(100_000), "invalid"),
    ];

    for (value, state) in cases {
        let manifest = template.to_string().replace("\"VALUE\"", &value);
        sandbox.write("plugins/p/plugin.json", manifest);

        assert_eq!(sandbox.list()["plugins"][0]["state"], state);
    }
    sandbox.run(&["list"]).exits(0, "nested too deeply");
}
