//! Skills whose front matter strays from the specification.

use serde_json::json;

use crate::support::{Sandbox, each};

#[test]
fn a_hosts_plugin_lists_them_and_a_standard_one_says_why_not() {
    let cases: [(&[u8], &str); 4] = [
        (
            b"description: d\nallowed-tools:\n  - Read",
            "`allowed-tools` is not text",
        ),
        ("description:\u{a0}d".as_bytes(), "no-break space"),
        (b"description: Use when: asked", "not YAML"),
        (b"description: caf\xe9", "not UTF-8"),
    ];
    let sandbox = Sandbox::new();
    sandbox.write_json(
        "plugins/a/.claude-plugin/plugin.json",
        json!({ "name": "a" }),
    );
    sandbox.fixture_plugin("b", "");

    for (fields, cause) in cases {
        let skill = [b"---\nname: s\n", fields, b"\n---\n"].concat();
        sandbox.write("plugins/a/skills/s/SKILL.md", &skill);
        sandbox.write("plugins/b/skills/s/SKILL.md", &skill);

        let list = sandbox.run(&["list", "--json"]).exits(0, cause).json();

        assert_eq!(list["plugins"][0]["skills"], json!(["s"]), "{cause}");
        assert_eq!(list["plugins"][1]["skills"], json!([]), "{cause}");
        assert_eq!(each(&list["diagnostics"], "plugin"), ["b"]);
    }
}

#[test]
fn a_standard_plugin_that_is_also_a_hosts_lists_them_with_a_warning() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "");
    sandbox.write_json(
        "plugins/p/.claude-plugin/plugin.json",
        json!({ "name": "p" }),
    );
    for (name, fields) in [
        ("list", "description: d\nallowed-tools:\n  - Read"),
        ("plain", "description: d"),
        ("space", "description:\u{a0}d"),
    ] {
        let skill = format!("---\nname: {name}\n{fields}\n---\n");
        sandbox.write(&format!("plugins/p/skills/{name}/SKILL.md"), skill);
    }

    let list = sandbox
        .run(&["list", "--json"])
        .exits(0, "only its host takes it")
        .json();

    assert_eq!(list["plugins"][0]["format"], "agent-plugins");
    assert_eq!(
        list["plugins"][0]["skills"],
        json!(["list", "plain", "space"])
    );
    assert_eq!(each(&list["diagnostics"], "code"), ["skill-skipped"; 2]);
}
