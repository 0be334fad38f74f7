//! Which folders are skills.

use serde_json::json;

use super::{EVERYTHING, Loaded, SKILL, assert_loads, valid_plugin};
use crate::support::Sandbox;

/// The valid plugin, with this `SKILL.md` in the skill folder `name`.
fn plugin_with_skill(name: &str, content: &str) -> Sandbox {
    let sandbox = valid_plugin();
    sandbox.write(&format!("plugins/p/skills/{name}/SKILL.md"), content);
    sandbox
}

/// Checks that a second skill is skipped, and that it costs nothing else.
#[track_caller]
fn assert_skipped(name: &str, content: &str) {
    let sandbox = plugin_with_skill(name, content);
    assert_loads(&sandbox, EVERYTHING, &["skill-skipped"]);
    assert_eq!(sandbox.list()["plugins"][0]["skills"], json!(["deploy"]));
}

#[track_caller]
fn assert_accepted(name: &str, content: &str) {
    let both_skills = Loaded {
        skills: 2,
        ..EVERYTHING
    };
    assert_loads(&plugin_with_skill(name, content), both_skills, &[]);
}

fn with_front_matter(yaml: &str) -> String {
    format!("---\n{yaml}\n---\n")
}

#[test]
fn only_direct_children_with_a_skill_file_are_skills_7_1() {
    let sandbox = valid_plugin();
    let other_files = [
        "skills/group/deploy/SKILL.md",
        "skills/SKILL.md",
        "skills/empty/README.md",
        "skills/lower/skill.md",
        "skills/folder/SKILL.md/x",
        "hooks/hooks.json",
    ];
    for file in other_files {
        sandbox.write(&format!("plugins/p/{file}"), SKILL);
    }

    assert_loads(&sandbox, EVERYTHING, &[]);
}

#[test]
fn a_skill_that_does_not_conform_is_skipped_7_1() {
    let description = |length| format!("name: bad\ndescription: {}", "x".repeat(length));
    let compatibility = |length| {
        let text = "x".repeat(length);
        format!("name: bad\ndescription: x\ncompatibility: {text}")
    };
    let invalid = [
        "name: bad",
        "description: x",
        "name: other\ndescription: x",
        "name: bad\ndescription: a: b",
        "name: bad\ndescription: NULL",
        "name: ' bad'\ndescription: x",
        "name: bad\ndescription: x\ndescription: y",
        "[name, bad, description, x]",
        "name: bad\ndescription: x\nmetadata: 1",
        "name: bad\ndescription: x\nmetadata:\n  a:\n    b: c",
        "name: bad\ndescription: x\nallowed-tools: [Read]",
        "name: bad\ndescription: x\nlicense: [MIT]",
        &description(1025),
        &compatibility(501),
    ];

    for yaml in invalid {
        assert_skipped("bad", &with_front_matter(yaml));
    }
    assert_skipped("bad", "# No front matter");

    // Without the mistake, and right at each limit, the same skill loads.
    for yaml in [description(1024), compatibility(500)] {
        assert_accepted("bad", &with_front_matter(&yaml));
    }
}

#[test]
fn a_skills_name_keeps_to_its_alphabet_7_1() {
    for name in ["Upper", "a--b", "-a", "a-", "a_b", &"a".repeat(65)] {
        assert_skipped(name, &SKILL.replace("deploy", name));
    }

    for name in ["a-1", "café", &"a".repeat(64)] {
        assert_accepted(name, &SKILL.replace("deploy", name));
    }
}

#[test]
fn a_skill_may_use_every_field_and_an_alias_7_1() {
    let skill = "\
---
name: &it deploy
description: *it
license: MIT
allowed-tools: Read Grep
metadata:
  by: me
---
";

    assert_loads(&plugin_with_skill("deploy", skill), EVERYTHING, &[]);
}
