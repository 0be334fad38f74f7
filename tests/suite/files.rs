//! Files as people save them, and files past the limits.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Map, Value, json};

use crate::support::{MCP_SCHEMA, PLUGIN_SCHEMA, Sandbox, assert_has, each, find, fixture};

fn utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(to_bytes).collect()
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
    let clean = sandbox.list();
    let savers: [fn(&str) -> Vec<u8>; 4] = [
        |text| format!("\u{feff}{text}").into(),
        |text| text.replace('\n', "\r\n").into(),
        |text| {
            utf16(
                &format!("\u{feff}{}", text.replace('\n', "\r\n")),
                u16::to_le_bytes,
            )
        },
        |text| utf16(&format!("\u{feff}{text}"), u16::to_be_bytes),
    ];
    let in_plugin = ["plugin.json", "mcp.json", "skills/s/SKILL.md"]
        .map(|file| format!("plugins/café plugin/{file}"));
    let files: Vec<_> = in_plugin
        .iter()
        .map(String::as_str)
        .chain(["config.json", "plugdeck.json"])
        .map(|file| (file, sandbox.read(file)))
        .collect();
    for save in savers {
        files
            .iter()
            .for_each(|(file, text)| sandbox.write(file, save(text)));
        assert_eq!(sandbox.list(), clean);
    }
    assert_eq!(sandbox.check("café plugin__naïve")["status"], "connected");
}

#[test]
fn what_is_not_json_is_named_with_its_place() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "");
    let cases: [(&[u8], &str, Value); 8] = [
        (b"", "empty", json!([null, null])),
        (b"{\n  // mine\n}", "comment", json!([2, 3])),
        ("{\"é\": 1 /* x */}".as_bytes(), "comment", json!([1, 9])),
        (b"{\n  \"a\": [1],\n}", "trailing comma", json!([2, 11])),
        (b"{'a': 1}", "quotes", json!([1, 2])),
        (br#"{"a": "C:\Users"}"#, "backslash", json!([1, 11])),
        (b"{\"a\": \"caf\xe9\"}", "not UTF-8", json!([null, null])),
        (
            &utf16("{}", u16::to_le_bytes),
            "not UTF-8",
            json!([null, null]),
        ),
    ];
    for (content, cause, place) in cases {
        sandbox.write("plugins/p/mcp.json", content);
        let diagnostic = sandbox.list()["diagnostics"][0].take();
        assert_has(&diagnostic["message"], cause);
        assert_eq!(
            json!([diagnostic["line"], diagnostic["column"]]),
            place,
            "{cause}"
        );
    }
}

#[test]
fn a_duplicate_key_is_never_resolved_in_silence() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "");
    let servers = format!(
        r#""p": {{"type": "sse", "url": "https://example.invalid"}}, "p": {}"#,
        fixture("")
    );
    sandbox.write(
        "plugins/p/mcp.json",
        format!(r#"{{"$schema": "{MCP_SCHEMA}", "mcpServers": {{{servers}}}}}"#),
    );
    let list = sandbox.list();
    assert_eq!(
        (
            &list["servers"][0]["transport"],
            &list["diagnostics"][0]["code"]
        ),
        (&json!("stdio"), &json!("duplicate-key"))
    );
}

#[test]
fn past_a_limit_only_that_plugin_is_refused_under_a_cap_on_memory_and_time() {
    let sandbox = Sandbox::new();
    for name in ["deep", "endless", "fine", "large", "noisy", "pipe", "yaml"] {
        sandbox.fixture_plugin(name, "");
    }
    let many = |count| {
        (0..count)
            .map(|number| (format!("s{number}"), fixture("")))
            .collect::<Map<_, _>>()
    };
    sandbox.plugin("crowd", many(1001).into());
    sandbox.plugin("full", many(1000).into());
    sandbox.write("plugins/deep/mcp.json", "[".repeat(500_000));
    sandbox.write(
        "plugins/noisy/mcp.json",
        Value::from(
            (0..80_000)
                .map(|n| (format!("k{n}"), json!(0)))
                .collect::<Map<_, _>>(),
        )
        .to_string(),
    );
    std::fs::File::create(sandbox.path("plugins/large/mcp.json"))
        .unwrap()
        .set_len(1 << 34)
        .unwrap();
    let aliases: String = (1..40)
        .map(|level| format!("a{level}: &a{level} [*a{0}, *a{0}]\n", level - 1))
        .collect();
    sandbox.write(
        "plugins/yaml/skills/s/SKILL.md",
        format!("---\nname: s\ndescription: x\na0: &a0 x\n{aliases}---\n"),
    );
    for name in ["endless", "pipe"] {
        std::fs::remove_file(sandbox.path(&format!("plugins/{name}/mcp.json"))).unwrap();
    }
    sandbox.link("plugins/endless/mcp.json", "/dev/zero");
    assert!(
        sandbox
            .program("mkfifo")
            .arg(sandbox.path("plugins/pipe/mcp.json"))
            .status()
            .unwrap()
            .success()
    );

    let list = sandbox
        .run_after("ulimit -d 300000; ulimit -t 20", &["list", "--json"])
        .succeeds()
        .json();
    assert_eq!(each(&list["servers"], "id").len(), 1002);
    let causes = [
        ("crowd", "limit is 1,000"),
        ("deep", "nested"),
        ("endless", "outside"),
        ("large", "1 MiB"),
        ("noisy", "more than 2000"),
        ("pipe", "regular file"),
    ];
    for (plugin, cause) in causes {
        assert_has(
            &find(&list["diagnostics"], "plugin", plugin)["message"],
            cause,
        );
    }
}

fn any_json() -> impl Strategy<Value = Value> {
    let words = r"(stdio|sse|http|\./|\.\./|/|\$\{|\}|PLUGIN_ROOT|:-|https://|@|\?|é|日| |\x00|\x1b|a){0,5}";
    let keys = "type|command|args|env|cwd|url|headers|env_vars|oauth|disabled|mcpServers|name|skills|\\PC{0,2}";
    let leaf = prop_oneof![6 => words.prop_map(Value::from), 1 => any::<i8>().prop_map(Value::from), 1 => Just(Value::Null)];
    leaf.prop_recursive(3, 24, 5, move |inner| {
        let object = proptest::collection::vec((keys, inner.clone()), 0..5)
            .prop_map(|members| members.into_iter().collect::<Map<_, _>>().into());
        prop_oneof![4 => object, 1 => proptest::collection::vec(inner, 0..3).prop_map(Value::from)]
    })
}

#[test]
fn whatever_a_file_holds_each_entry_loads_or_is_explained() {
    let config = Config {
        cases: 6,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    let plugins = proptest::collection::vec(
        (
            any_json(),
            0..3_usize,
            proptest::option::weighted(0.2, any::<(u8, u8)>()),
        ),
        150,
    );
    let outcome = TestRunner::new(config).run(&plugins, |plugins| {
        let sandbox = Sandbox::new();
        for (number, (entry, format, damage)) in plugins.iter().enumerate() {
            let manifest = ["plugin.json", "package.json", ".claude-plugin/plugin.json"][*format];
            sandbox.write_json(
                &format!("plugins/p{number}/{manifest}"),
                json!({ "$schema": crate::support::PLUGIN_SCHEMA, "name": "p" }),
            );
            let mut bytes = json!({ "mcpServers": { "s": entry }, "$schema": MCP_SCHEMA })
                .to_string()
                .into_bytes();
            damage
                .iter()
                .for_each(|(at, byte)| bytes.insert(usize::from(*at) % 60, *byte));
            sandbox.write(&format!("plugins/p{number}/mcp.json"), bytes);
        }
        let (list, text) = (sandbox.list(), sandbox.run(&["validate"]).stdout);
        let explained = [
            each(&list["servers"], "plugin"),
            each(&list["diagnostics"], "plugin"),
        ]
        .concat();
        prop_assert!(
            (0..plugins.len()).all(|number| explained.contains(&format!("p{number}"))),
            "an entry vanished"
        );
        prop_assert!(
            text.contains("150 plugins") && !text.contains(|c: char| c.is_control() && c != '\n')
        );
        Ok(())
    });
    outcome.unwrap();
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
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    for (value, state) in [
        ("1e999".to_owned(), "enabled"),
        (nested(300), "enabled"),
        (nested(100_000), "invalid"),
    ] {
        let manifest = json!({ "$schema": PLUGIN_SCHEMA, "name": "p", "extensions": { "com.example": { "a": 0 } } });
        sandbox.write(
            "plugins/p/plugin.json",
            manifest.to_string().replace(":0", &format!(":{value}")),
        );
        assert_eq!(sandbox.list()["plugins"][0]["state"], state);
    }
    sandbox.run(&["list"]).exits(0, "nested too deeply");
}
