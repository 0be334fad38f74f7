//! Which folders are skills.

use super::{SKILL, assert_outcome, sandbox};

#[test]
fn only_direct_children_with_a_skill_file_are_skills_7_1() {
    let sandbox = sandbox();
    for other in [
        "skills/group/deploy/SKILL.md",
        "skills/SKILL.md",
        "skills/empty/README.md",
        "skills/lower/skill.md",
        "skills/folder/SKILL.md/x",
        "hooks/hooks.json",
    ] {
        sandbox.write(&format!("plugins/p/{other}"), SKILL);
    }
    assert_outcome(&sandbox, "enabled", 1, 1, &[]);
}

#[test]
fn a_skill_that_does_not_conform_is_skipped_7_1() {
    let long = format!("name: bad\ndescription: {}", "x".repeat(1025));
    let long_compatibility = format!(
        "name: bad\ndescription: x\ncompatibility: {}",
        "x".repeat(501)
    );
    let fronts = [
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
        &long,
        &long_compatibility,
    ];
    for content in fronts
        .map(|front| format!("---\n{front}\n---\n"))
        .into_iter()
        .chain(["# No front matter".to_owned()])
    {
        let sandbox = sandbox();
        sandbox.write("plugins/p/skills/bad/SKILL.md", content);
        assert_outcome(&sandbox, "enabled", 1, 1, &["skill-skipped"]);
    }
}

#[test]
fn a_skills_name_keeps_to_its_alphabet_7_1() {
    let longest = "a".repeat(64);
    let too_long = "a".repeat(65);
    let invalid = ["Upper", "a--b", "-a", "a-", "a_b", &too_long]
        .map(|name| (name, 1, &["skill-skipped"][..]));
    for (name, skills, codes) in invalid
        .into_iter()
        .chain(["a-1", "café", &longest].map(|name| (name, 2, &[][..])))
    {
        let sandbox = sandbox();
        sandbox.write(
            &format!("plugins/p/skills/{name}/SKILL.md"),
            SKILL.replace("deploy", name),
        );
        assert_outcome(&sandbox, "enabled", 1, skills, codes);
    }
}

#[test]
fn a_skill_may_use_every_field_and_an_alias_7_1() {
    let sandbox = sandbox();
    let front = "name: &it deploy\ndescription: *it\nlicense: MIT\nallowed-tools: Read Grep\nmetadata:\n  by: me";
    sandbox.write(
        "plugins/p/skills/deploy/SKILL.md",
        format!("---\n{front}\n---\n"),
    );
    assert_outcome(&sandbox, "enabled", 1, 1, &[]);
}
