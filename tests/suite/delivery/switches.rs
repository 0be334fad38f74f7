//! Switching single skills off.

use super::*;

#[test]
fn one_skill_is_switched_in_the_settings() {
    let sandbox = machine();
    write_plugin(&sandbox, "plugins/notes", &["jot", "list"]);
    let settings = "{\n  // mine\n  \"connectOnStart\": false\n}\n";
    sandbox.write("plugdeck.json", settings);
    link(&sandbox, "claude");

    let disable = || sandbox.in_project("disable --skill notes:jot").succeeds();
    assert_eq!(disable().stdout, "notes:jot is disabled\n");
    assert_eq!(disable().stdout, "notes:jot is already disabled\n");
    assert_eq!(names(&sandbox, CLAUDE_SKILLS), ["list"]);
    assert_eq!(
        sandbox.list()["plugins"][0]["disabledSkills"],
        json!(["jot"])
    );
    assert_says(&sandbox.in_project("list"), "2 skills, 1 off");

    sandbox.in_project("enable --skill notes:jot").succeeds();
    assert_eq!(names(&sandbox, CLAUDE_SKILLS), ["jot", "list"]);
    assert_eq!(sandbox.read("plugdeck.json"), settings);

    let misspelt = sandbox.in_project("disable --skill notes:list notes:jott");
    misspelt.exits(2, "`notes:jot`");
    sandbox
        .in_project("disable --skill jot")
        .exits(2, "PLUGIN:SKILL");
    assert_eq!(sandbox.read("plugdeck.json"), settings);
}

#[test]
fn settings_that_cannot_be_read_neither_add_nor_remove_a_skill() {
    let sandbox = machine();
    write_plugin(&sandbox, "plugins/notes", &["jot", "list"]);
    sandbox.in_project("disable --skill notes:jot").succeeds();
    link(&sandbox, "claude");

    for broken in ["{", r#"{"disabledSkills": "notes:jot"}"#] {
        sandbox.write("plugdeck.json", broken);
        sandbox
            .in_project("enable --skill notes:jot")
            .exits(1, "plugdeck.json");
        assert_eq!(sandbox.read("plugdeck.json"), broken);
        assert_eq!(names(&sandbox, CLAUDE_SKILLS), ["list"]);
    }

    sandbox.in_project("disable notes").succeeds();
    assert_eq!(names(&sandbox, CLAUDE_SKILLS), NOTHING);
}

#[test]
fn a_skill_inside_another_is_said_to_stay() {
    let sandbox = machine();
    sandbox.write(
        "plugins/zoom/.codex-plugin/plugin.json",
        r#"{"name": "zoom"}"#,
    );
    write_skill(&sandbox, "plugins/zoom/skills/video", "video");
    write_skill(&sandbox, "plugins/zoom/skills/video/web", "video-web");
    link(&sandbox, "codex");
    assert_eq!(names(&sandbox, CODEX_SKILLS), ["video", "video-web"]);

    let ran = sandbox
        .in_project("disable --skill zoom:video-web")
        .succeeds();
    assert_says(
        &ran,
        "in Codex it is off, but still found inside the skill `video`",
    );
}
