//! The tree with agents in it, and what keeps it easy when it is long.

use serde_json::{Map, Value, json};

use crate::support::screen::{ESCAPE, LEFT, RIGHT, Screen};
use crate::support::{Sandbox, fixture, with};

const CLAUDE_JSON: &str = "../.claude.json";
const CODEX_CONFIG: &str = "../.codex/config.toml";

/// Two agents with a row of each kind between them, and an empty workspace.
fn two_agents() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("../shop/.git/HEAD", "");

    let browser = claude_plugin(&sandbox, "browser", "Drives web pages.");
    let servers = json!({ "mcpServers": { "pages": fixture("name=pages") } });
    sandbox.write_json(&format!("{browser}/.mcp.json"), servers);
    skill(&sandbox, &browser, "scrape", "Copies tables.");
    skill(&sandbox, &browser, "shoot", "Takes screenshots.");
    let figma = claude_plugin(&sandbox, "figma", "Draws boxes.");

    let install = |folder: &str| json!([{ "scope": "user", "installPath": sandbox.path(folder) }]);
    let plugins = json!({ "browser@shelf": install(&browser), "figma@shelf": install(&figma) });
    sandbox.write_json(
        "../.claude/plugins/installed_plugins.json",
        json!({ "version": 2, "plugins": plugins }),
    );
    sandbox.write_json(
        "../.claude/settings.json",
        json!({ "enabledPlugins": { "browser@shelf": true, "figma@shelf": true } }),
    );
    sandbox.write_json(
        "../shop/.claude/settings.json",
        json!({ "enabledPlugins": { "figma@shelf": false } }),
    );

    claude_servers(&sandbox, json!({ "notes": fixture("name=notes") }));
    skill(&sandbox, "../shop/.claude", "haiku", "Writes short poems.");
    sandbox.write(
        CODEX_CONFIG,
        "[mcp_servers.jotter]\ncommand = \"fixture\"\nargs = [\"name=notes\"]\n",
    );
    sandbox
}

/// Returns its folder.
fn claude_plugin(sandbox: &Sandbox, name: &str, description: &str) -> String {
    let folder = format!("../.claude/plugins/cache/shelf/{name}/1.0.0");
    sandbox.write_json(
        &format!("{folder}/.claude-plugin/plugin.json"),
        json!({ "name": name, "version": "1.0.0", "description": description }),
    );
    folder
}

fn claude_servers(sandbox: &Sandbox, servers: Value) {
    sandbox.write_json(CLAUDE_JSON, json!({ "mcpServers": servers }));
}

fn skill(sandbox: &Sandbox, folder: &str, name: &str, description: &str) {
    let text = format!("---\nname: {name}\ndescription: {description}\n---\n");
    sandbox.write(&format!("{folder}/skills/{name}/SKILL.md"), text);
}

/// In a window with the tree alone, so that every word that is found is the tree's.
fn open(sandbox: &Sandbox) -> Screen {
    let project = sandbox.path("../shop");
    let mut screen = sandbox.screen(80, 24, &["--project", project.to_str().unwrap()]);
    screen.wait_for("Codex");
    screen.expect("g", "> Workspace");
    screen
}

/// The name on each row of the tree, without its marks, checkbox or version.
fn names(text: &str) -> Vec<&str> {
    let is_decoration = |c: char| " │>*▸├└·".contains(c);
    let rows = text.lines().filter(|line| line.starts_with('│')).skip(1);

    rows.filter_map(|row| {
        let row = row.trim_start_matches(is_decoration);
        let row = row.trim_start_matches("[x] ").trim_start_matches("[ ] ");
        row.split(' ').next().filter(|name| !name.is_empty())
    })
    .collect()
}

/// Presses keys, and waits until the tree has exactly these rows.
#[track_caller]
fn expect_rows(screen: &mut Screen, keys: &str, rows: &str) {
    screen.press(keys);
    screen.wait_until(rows, |text| names(text).join(" ") == rows);
}

const ALL_ROWS: &str = "Workspace Claude browser pages figma notes haiku Codex jotter";

#[test]
fn each_agent_has_a_group_with_all_that_it_would_load() {
    let sandbox = two_agents();
    let mut screen = open(&sandbox);
    screen.expect("jj", "Claude Code · 3 of 9");

    // The key bar is not the tree's.
    let frame = screen.frame();
    let (tree, _) = frame.rsplit_once('\n').unwrap();
    insta::assert_snapshot!("narrow_agents", tree);
}

#[test]
fn a_copy_is_not_taken_for_the_agents_own_server() {
    let sandbox = two_agents();
    let mut screen = open(&sandbox);
    screen.wait_for("2 agents · 2 plugins · 0 of 3 servers connected here");

    screen.expect("Gc", "jotter … ● connected (copy) … 10 … ~");
    screen.wait_for("Codex … not linked … 10 … ~");
    screen.wait_for("2 agents · … 1 of 3 … connected here … tokens");
    screen.wait_for("notes … ○ declared");
}

#[test]
fn rows_fold_at_both_levels_and_a_plugins_skills_unfold_last() {
    let sandbox = two_agents();
    let mut screen = open(&sandbox);

    let with_skills = ALL_ROWS.replace("pages", "pages scrape shoot");
    let without_parts = ALL_ROWS.replace(" pages", "");
    expect_rows(&mut screen, &format!("jj{RIGHT}"), &with_skills);
    expect_rows(&mut screen, &format!("jj{LEFT}"), &without_parts);
    screen.wait_for(">▸[x] browser 1.0.0 … 1 server");

    expect_rows(&mut screen, LEFT, "Workspace Claude Codex jotter");
    screen.wait_for(">▸Claude Code … 2 plugins · 2 servers");
    expect_rows(&mut screen, RIGHT, &without_parts);
    expect_rows(&mut screen, "=", ALL_ROWS);

    // The selection goes to the row that it is folded into.
    screen.expect("jj", "4 of 9");
    expect_rows(&mut screen, "-", &without_parts);
    screen.wait_for(">▸[x] browser");
    expect_rows(&mut screen, "-", "Workspace Claude Codex");
    screen.wait_for(">▸Claude Code");
    expect_rows(&mut screen, "=", &without_parts);

    screen.click(5, 4);
    expect_rows(&mut screen, "", "Workspace Claude Codex jotter");
}

#[test]
fn braces_jump_from_group_to_group() {
    let sandbox = two_agents();
    let mut servers = Map::new();
    for number in 0..300 {
        servers.insert(format!("s{number:03}"), fixture(""));
    }
    let mut screen = open(&sandbox);
    claude_servers(&sandbox, servers.into());
    screen.wait_for("1 of 308");

    screen.expect("}", "> Claude Code");
    screen.expect("}", "Codex · 307 of 308");
    screen.wait_for("jotter");
    screen.expect("}k", "Claude Code · 306 of 308");
    screen.expect("{", "Claude Code · 2 of 308");
}

#[test]
fn problems_of_every_group_are_counted_and_found_even_when_folded() {
    let sandbox = two_agents();
    sandbox.write("plugins/torn/plugin.json", "{");
    claude_servers(&sandbox, json!({ "odd": { "type": "stdio" } }));
    sandbox.write(CODEX_CONFIG, "[mcp_servers.jotter\n");

    let mut screen = open(&sandbox);
    screen.wait_for("3 need attention");
    screen.wait_for("config.toml … ✗ the file is not valid TOML");

    expect_rows(&mut screen, "--", "Workspace Claude Codex");
    screen.wait_for("▸Codex … 1 needs attention");
    let problems = "Workspace torn Claude odd Codex config.toml";
    expect_rows(&mut screen, "!", problems);
    screen.wait_for("> [x] torn");
    expect_rows(&mut screen, ESCAPE, "Workspace Claude Codex");
}

#[test]
fn the_filter_finds_descriptions_skills_and_tools_and_says_which() {
    let sandbox = two_agents();
    sandbox.fixture_plugin("desk", "");
    skill(&sandbox, "plugins/desk", "tidy", "Sorts tables.");
    let mut screen = open(&sandbox);
    screen.wait_for("desk … ● connected");

    let mut find = |words: &str, rows: &str, reason: &str| {
        expect_rows(&mut screen, &format!("/{words}"), rows);
        screen.wait_for(reason);
        screen.press(ESCAPE).wait_for("jotter");
    };
    find("BOXES", "Claude figma", "> [ ] figma … …boxes.");
    find("poems", "Claude haiku", "haiku … …poems.");
    find("says back", "Workspace desk desk", "tool echo");
    find("codex jot", "Codex jotter", "> [x] jotter");

    let rows = "Workspace desk tidy Claude browser scrape";
    find("tables", rows, "[x] tidy … …tables.");
}

#[test]
fn ones_own_servers_have_checkboxes_and_another_file_is_not_taken_for_theirs() {
    let sandbox = Sandbox::new();
    let own = json!({ "transport": fixture("") });
    let off = with(own.clone(), json!({ "enabled": false }));
    sandbox.own_servers(json!({ "on": own, "unused": off }));
    sandbox.write("plugdeck.json", "{");

    let mut screen = sandbox.screen(80, 24, &["--no-connect"]);
    expect_rows(&mut screen, "", "Your on unused plugdeck.json");
    screen.wait_for("├ [x] on");
    screen.wait_for("└ [ ] unused");

    expect_rows(&mut screen, "/config", "Your on unused");
    expect_rows(&mut screen, &format!("{ESCAPE}/plugdeck"), "plugdeck.json");
}

#[test]
fn rows_sort_by_status_and_by_tokens() {
    let sandbox = Sandbox::new();
    let server = |name: &str| fixture(&format!("name={name}"));
    sandbox.plugin("a-off", json!({ "a": server("a") }));
    sandbox.write("plugins/a-off/.disabled", "");
    sandbox.plugin("b-small", json!({ "b": server("b") }));
    sandbox.plugin("c-large", json!({ "c": server("c"), "d": server("d") }));
    sandbox.write("plugins/d-torn/plugin.json", "{");

    let mut screen = sandbox.screen(80, 24, &[]);
    screen.wait_for("3 of 3");
    let by_name = "a-off b-small c-large d-torn";
    expect_rows(&mut screen, "-", by_name);
    screen.wait_for("c-large … 2/2 connected … 20 … ~");

    expect_rows(&mut screen, "o", "d-torn b-small c-large a-off");
    screen.wait_for("Plugins · by status");
    expect_rows(&mut screen, "o", "c-large b-small a-off d-torn");
    screen.wait_for("Plugins · by tokens");
    expect_rows(&mut screen, "o", by_name);
}

#[test]
fn marks_outlast_a_rescan_and_a_filter_until_esc() {
    let sandbox = two_agents();
    let mut screen = open(&sandbox);
    screen.expect("v", "Only a row with a checkbox");

    screen.expect("jjv", "1 marked");
    screen.wait_for("*[x] browser");
    screen.expect("/jotter\rV", "2 marked");

    // A row that comes before the marked ones moves them all.
    sandbox.fixture_plugin("late", "");
    screen.expect(ESCAPE, "late");
    screen.wait_for("*[x] browser");
    screen.wait_for("*[x] jotter");
    screen.expect("v", "1 marked");

    screen.press(ESCAPE).wait_until_gone("marked");
    assert!(!screen.frame().contains('*'));

    // On a heading, its plugins and loose rows, and none of the plugins' parts.
    screen.expect("{{v", "4 marked");
}

#[test]
fn a_long_name_is_cut_in_the_middle() {
    let sandbox = Sandbox::new();
    let stem = "someone__a-very-long-name-of-a-marketplace-of-plugins__";
    sandbox.plugin(&format!("{stem}first"), json!({}));
    sandbox.plugin(&format!("{stem}other"), json!({}));

    let screen = sandbox.screen(80, 24, &[]);
    screen.wait_for("[x] someone__a- … __first no servers");
    screen.wait_for("[x] someone__a- … __other no servers");
}
