//! Commands, subagents and hooks: which agent gets which, and what is said of the rest.

use super::*;
use crate::support::find;

fn write_subagent(sandbox: &Sandbox, file: &str, name: &str, more: &str) {
    let text = format!("---\nname: {name}\ndescription: Helps.\n{more}---\nHelp.\n");
    sandbox.write(file, text);
}

#[test]
fn each_agent_gets_what_it_can_take_and_the_preview_says_so() {
    let sandbox = machine();
    link(&sandbox, "claude codex gemini copilot opencode");

    write_plugin(&sandbox, "../kit", &["jot"]);
    sandbox.write(
        "../kit/commands/git/sum.md",
        "Run ${CLAUDE_PLUGIN_ROOT}/sum.",
    );
    sandbox.write("../kit/commands/ask.toml", "prompt = \"Ask.\"");
    sandbox.write("../kit/hooks/hooks.json", "{}");
    write_subagent(
        &sandbox,
        "../kit/agents/critic.md",
        "critic",
        "color: red\n",
    );

    let ran = sandbox.in_project("install ../kit --yes").succeeds();
    for line in [
        "Claude Code: 1 skill, 1 command, 1 subagent; not its hooks\n",
        "Codex: 1 skill; not its hooks, commands, subagents\n",
        "Gemini CLI: 1 skill, 1 command; not its hooks, subagents\n",
        "Copilot CLI: 1 skill, 1 subagent; not its hooks, commands\n",
        "OpenCode: 1 skill, 1 command; not its hooks, subagents\n",
        "command git/sum: not whole, since ${CLAUDE_PLUGIN_ROOT} is not filled in there \
         (Claude Code, OpenCode)\n",
    ] {
        assert_says(&ran, line);
    }

    let has = |folder: &str| names(&sandbox, &format!("../{folder}"));
    assert_eq!(has(".claude"), ["agents", "commands", "skills"]);
    assert_eq!(has(".claude/commands/kit"), ["git"]);
    assert_eq!(has(".claude/agents"), ["critic.md"]);
    assert_eq!(has(".copilot/agents"), ["critic.md"]);
    assert_eq!(has(".gemini/commands/kit"), ["ask.toml"]);
    assert_eq!(has(".config/opencode/commands/kit/git"), ["sum.md"]);
    assert_eq!(has(".config/opencode/agents"), NOTHING);

    let reach = sandbox.list()["plugins"][0]["reach"].take();
    let expected = json!({
        "agent": "codex",
        "project": null,
        "delivered": { "skill": 1 },
        "leftOut": ["hooks", "commands", "subagents"],
        "remarks": [],
    });
    assert_eq!(find(&reach, "agent", "codex"), expected);

    sandbox.in_project("disable kit").succeeds();
    assert_eq!(has(".claude"), ["skills"]);
}

#[test]
fn what_would_harm_the_agent_is_left_out() {
    let sandbox = machine();
    write_plugin(&sandbox, "plugins/kit", &[]);
    sandbox.write(
        "plugins/kit/commands/fine.md",
        "---\ndescription: Fine\n---\n",
    );
    sandbox.write("plugins/kit/commands/odd.md", "---\ndescription:\n---\n");

    let subagent = |name: &str, more| {
        write_subagent(
            &sandbox,
            &format!("plugins/kit/agents/{name}.md"),
            name,
            more,
        );
    };
    subagent("fine", "");
    subagent("bold", "permissionMode: bypassPermissions\n");
    subagent("general-purpose", "");
    subagent("critic", "");
    write_subagent(&sandbox, "../.claude/agents/mine.md", "critic", "");

    sandbox.write("plugins/kit/skills/eager/SKILL.md", "---\nhooks: {}\n---\n");

    let ran = link(&sandbox, "claude opencode");
    assert_says(&ran, "eager: delivered with the hooks in its front matter");
    assert_says(
        &ran,
        "eager: not delivered, since it has no `name` (OpenCode)",
    );
    assert_says(&ran, "bold: not delivered, since its `permissionMode`");
    assert_says(&ran, "odd: not delivered, since its `description`");
    assert_eq!(names(&sandbox, "../.claude/agents"), ["fine.md", "mine.md"]);
    assert_eq!(
        names(&sandbox, "../.config/opencode/commands/kit"),
        ["fine.md"]
    );
}

#[test]
fn claude_gets_a_plugin_that_is_one_skill_without_its_manifest() {
    let sandbox = machine();
    write_plugin(&sandbox, "plugins/solo", &[]);
    write_skill(&sandbox, "plugins/solo", "solo");
    sandbox.write("plugins/solo/notes/more.md", "More.");

    link(&sandbox, "claude");
    assert_eq!(
        names(&sandbox, "../.claude/skills/solo"),
        ["SKILL.md", "notes"]
    );
    assert_eq!(
        sandbox.read("../.claude/skills/solo/notes/more.md"),
        "More."
    );

    sandbox.in_project("agent unlink claude").succeeds();
    assert!(!sandbox.exists(".plugdeck/delivered") && !sandbox.exists("../.claude"));
}

#[test]
fn a_manifest_may_name_its_commands_but_none_outside_the_plugin() {
    let sandbox = machine();
    let manifest = json!({ "name": "kit", "commands": ["./more", "./one.md", "../../outside"] });
    sandbox.write_json("plugins/kit/.claude-plugin/plugin.json", manifest);
    for file in [
        "plugins/kit/more/two.md",
        "plugins/kit/one.md",
        "outside/no.md",
    ] {
        sandbox.write(file, "Do it.");
    }
    sandbox.link("plugins/kit/more/leak.md", sandbox.path("outside/no.md"));

    link(&sandbox, "claude");
    assert_eq!(
        names(&sandbox, "../.claude/commands/kit"),
        ["one.md", "two.md"]
    );
}
