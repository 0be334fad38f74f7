use serde_json::json;

use super::{LOCAL, USER, items, run};
use crate::support::{Sandbox, find};

#[test]
fn a_skill_goes_by_its_folder_and_the_users_beats_the_projects() {
    let sandbox = Sandbox::with_project();
    sandbox.write(
        "../.claude/skills/folder/SKILL.md",
        "---\nname: other\n---\n",
    );
    for folder in [
        "../.claude/skills/both",
        "../shop/.claude/skills/both",
        "../shop/.claude/skills/ours",
        "../shop/.claude/skills/too/deep",
        "../.agents/skills/foreign",
    ] {
        sandbox.skill_at(folder);
    }

    assert_eq!(
        items(&sandbox, "skills"),
        ["both user on", "folder user on", "ours project on"]
    );
}

#[test]
fn a_skill_is_switched_by_its_override() {
    let sandbox = Sandbox::with_project();
    sandbox.skill_at("../.claude/skills/mine");
    sandbox.skill_at("../shop/.claude/skills/ours");
    sandbox.write(USER, r#"{"skillOverrides": {"mine": "name-only"}}"#);

    run(&sandbox, "disable mine ours");
    assert_eq!(sandbox.read(USER), r#"{"skillOverrides": {"mine": "off"}}"#);
    assert_eq!(
        sandbox.read_json(LOCAL),
        json!({ "skillOverrides": { "ours": "off" } })
    );
    assert_eq!(
        items(&sandbox, "skills"),
        ["mine user off", "ours project off"]
    );

    run(&sandbox, "enable ours");
    run(&sandbox, "enable mine --scope local");
    assert_eq!(sandbox.read(USER), r#"{"skillOverrides": {"mine": "off"}}"#);
    assert_eq!(
        items(&sandbox, "skills"),
        ["mine user on", "ours project on"]
    );
}

#[test]
fn in_the_home_folder_the_users_files_are_not_a_projects() {
    let sandbox = Sandbox::new();
    sandbox.skill_at("../.claude/skills/mine");
    sandbox.write(USER, "{}");

    let arguments = ["disable", "mine", "--agent", "claude", "--scope", "project"];
    sandbox.run(&arguments).succeeds();
    assert_eq!(sandbox.read(USER), "{}");

    let listing = sandbox.run(&["agent", "list", "--json"]).json();
    let skills = &find(&listing["agents"], "name", "claude")["skills"];
    assert_eq!(skills.as_array().unwrap().len(), 1);
    assert_eq!(
        [&skills[0]["scope"], &skills[0]["enabled"]],
        [&json!("user"), &json!(false)]
    );
}
