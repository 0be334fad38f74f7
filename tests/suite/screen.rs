//! The screen: how it looks, and the journeys through it.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::screen::{ESCAPE, LEFT, RIGHT, Screen};
use crate::support::{PLUGDECK, Sandbox, fixture, wait_until, with};

const CTRL_C: &str = "\x03";
const CTRL_Z: &str = "\x1a";
const WHEEL_DOWN: &str = "\x1b[<65;10;10M";
/// The start of OSC 52, with which a program sets the terminal's clipboard.
const SET_CLIPBOARD: &str = "\x1b]52;c;";

/// A workspace with one of each kind of row.
fn varied_workspace() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.plugin(
        "github",
        json!({ "api": fixture("name=api"), "search": fixture("name=search") }),
    );
    sandbox.settings(json!({ "github__search": { "start": "manual" } }));

    sandbox.plugin(
        "broken",
        json!({
            "gone": { "type": "stdio", "command": "./gone" },
            "typo": { "type": "http", "url": "https://example.invalid" },
        }),
    );

    let needs_a_key = with(fixture(""), json!({ "env": { "K": "${LINEAR_KEY}" } }));
    sandbox.write_json(
        "plugins/linear/.claude-plugin/plugin.json",
        json!({ "name": "l", "mcpServers": { "linear": needs_a_key } }),
    );

    sandbox.fixture_plugin("notes", "");
    sandbox.write("plugins/notes/.disabled", "");

    sandbox.write("plugins/stray/mcp.json", "{}");
    sandbox.write("plugins/torn/plugin.json", "{");
    sandbox.plugin("日本語🙂", json!({ "検索": fixture("name=wide") }));
    sandbox.own_servers(json!({ "notes__x": { "transport": fixture(""), "enabled": false } }));
    sandbox
}

/// The screen of the varied workspace, once each server has reached its last status.
fn settled_screen(sandbox: &Sandbox, columns: u16, rows: u16) -> Screen {
    let screen = sandbox.screen(columns, rows, &[]);
    screen.wait_for("2 of 5");
    screen.wait_for("✗ failed");
    screen
}

/// Makes the sandbox's workspace Vellum's, where the screen connects nothing by default.
fn use_as_vellums_workspace(sandbox: &mut Sandbox) {
    sandbox.unset_env("PLUGDECK_WORKSPACE");
    sandbox.set_env("VELLUM_WORKSPACE_DIR", sandbox.workspace.clone());
}

#[test]
fn at_80_by_24() {
    let sandbox = varied_workspace();
    let mut screen = settled_screen(&sandbox, 80, 24);

    screen.expect("jj", "3 of 16");
    insta::assert_snapshot!("narrow_tree", screen.frame());

    screen.expect("\r[[[", "[Problems");
    insta::assert_snapshot!("narrow_problems", screen.frame());

    screen.expect("?", "Keys");
    insta::assert_snapshot!("narrow_help", screen.frame());
}

#[test]
fn at_200_by_60() {
    let sandbox = varied_workspace();
    let mut screen = settled_screen(&sandbox, 200, 60);

    screen.expect("jjjjt", "Says its arguments back");
    insta::assert_snapshot!("wide_tools", screen.frame());

    screen.expect("?", "Keys");
    insta::assert_snapshot!("wide_help", screen.frame());
}

#[test]
fn when_empty_and_then_filled_from_another_shell() {
    let sandbox = Sandbox::new();
    fs::remove_dir(sandbox.path("plugins")).unwrap();

    let screen = sandbox.screen(80, 24, &[]);
    insta::assert_snapshot!("empty", screen.frame());

    sandbox.fixture_plugin("late", "");
    screen.wait_for("late … ● connected");
}

/// Presses one key at a time, so that the state after each is drawn.
fn press_and_draw_each(screen: &mut Screen, keys: &str) {
    for key in keys.chars() {
        let written = screen.raw().len();
        screen.press(&key.to_string());
        wait_until("a frame is drawn", || screen.raw().len() > written);
    }
}

#[test]
fn any_size_can_be_drawn() {
    let sandbox = varied_workspace();
    let mut screen = settled_screen(&sandbox, 100, 24);
    let keys_to_each_view = ["jjjj\r]]]]]]", "t\r", "?", "T", "i", "s", "D", "l"];

    for (columns, rows) in [(30, 8), (31, 9), (45, 10), (99, 12), (100, 8), (116, 40)] {
        screen.resize(columns, rows);
        for keys in keys_to_each_view {
            press_and_draw_each(&mut screen, keys);
            screen.press(&ESCAPE.repeat(2));
        }
        screen.press("g");
    }

    screen.resize(10, 4);
    screen.wait_for("is too");
    screen.wait_for("small");
    assert_eq!(screen.press(CTRL_C).exit_code(), 0);
}

#[test]
fn the_main_journey() {
    let sandbox = Sandbox::new();
    // The server and its child make two processes.
    sandbox.fixture_plugin("memory", "child");
    let processes = || sandbox.alive("memory");
    let await_processes = |count| {
        wait_until("its processes are as shown", || processes().len() == count);
    };

    let mut screen = sandbox.screen(80, 24, &[]);
    screen.wait_for("memory … ● connected … 10");
    screen.expect("c", "already connected");
    await_processes(2);

    screen.expect("x", "○ declared");
    await_processes(0);

    screen.expect("c", "● connected");
    await_processes(2);

    screen
        .expect(" ", "[ ] memory … - disabled")
        .expect("c", "Its plugin is disabled; space enables it");
    assert!(sandbox.exists("plugins/memory/.disabled"));
    await_processes(0);

    fs::remove_file(sandbox.path("plugins/memory/.disabled")).unwrap();
    screen.wait_for("● connected");
    await_processes(2);

    let before = processes();
    screen.press("r");
    wait_until("it has restarted", || {
        let new = processes().into_iter().filter(|pid| !before.contains(pid));
        new.count() == 2
    });
    await_processes(2);

    assert_eq!(screen.press("q").exit_code(), 0);
    assert!(processes().is_empty());
    screen.await_restored();
}

/// Checks that the screen starts the sandbox's server only on a key.
fn assert_server_waits(sandbox: &Sandbox, flags: &[&str]) {
    sandbox.fixture_plugin("p", "");
    let mut screen = sandbox.screen(80, 24, flags);

    screen.expect("R", "Rescanned").wait_for("○ declared");
    assert!(sandbox.events("p").is_empty());

    screen.expect("c", "● connected");
    assert_eq!(sandbox.events("p start").len(), 1);
}

#[test]
fn servers_wait_when_told_to_and_in_vellums_workspace() {
    assert_server_waits(&Sandbox::new(), &["--no-connect"]);

    let with_setting = Sandbox::new();
    with_setting.write_json("plugdeck.json", json!({ "connectOnStart": false }));
    assert_server_waits(&with_setting, &[]);

    let mut vellums = Sandbox::new();
    use_as_vellums_workspace(&mut vellums);
    assert_server_waits(&vellums, &[]);
}

#[test]
fn a_server_that_hangs_holds_up_neither_the_others_nor_a_key() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("a", "hang");
    sandbox.fixture_plugin("b", "");

    let mut screen = sandbox.screen(80, 24, &[]);

    screen.wait_for("└ b … ● connected");
    screen.wait_for("◌ connecting 1s");
    screen.expect("x", "○ declared");
}

#[test]
fn a_server_keeps_its_reason_while_it_is_tried_again() {
    let sandbox = Sandbox::new();
    let script = "#!/bin/sh\n[ -e ~/hang ] && exec sleep 60\necho no database >&2\nexit 3\n";
    sandbox.plugin("p", json!({ "p": { "type": "stdio", "command": "./run" } }));
    sandbox.write_script("plugins/p/run", script);
    let mut screen = sandbox.screen(140, 24, &[]);
    screen.expect("j", "> … └ p … ↻ retrying");

    sandbox.write("../hang", "");
    screen
        .expect("!", "problems only")
        .wait_for("◌ connecting 1s");

    screen.wait_for("Attempt … of 5 is under way");
    screen.wait_for("exited with code 3");
    screen.wait_for("no database");
    screen.wait_for("1 needs attention");
}

fn click_tab(screen: &mut Screen, name: &str) {
    const TAB_ROW: u16 = 2;

    let text = screen.text();
    let tabs = text.lines().nth(TAB_ROW.into()).unwrap();
    let (before, _) = tabs.split_once(name).unwrap();
    screen.click(before.chars().count() as u16, TAB_ROW);
}

#[test]
fn filtering_folding_and_the_mouse_keep_the_selection_on_its_row() {
    let sandbox = varied_workspace();
    let mut screen = settled_screen(&sandbox, 120, 30);

    // A filter that is lifted, and a plugin that appears above the selection.
    screen
        .expect("/sear\r", "1 of 2")
        .expect("j", "> … search")
        .expect(ESCAPE, "6 of 16");
    sandbox.fixture_plugin("aaa", "");
    screen.wait_for("8 of 18");

    // Folding.
    screen
        .expect(LEFT, "▸[x] github … 1/2 connected")
        .expect(RIGHT, "6 of 18");

    // Problems only.
    screen
        .expect("!", "problems only")
        .wait_until_gone("github");
    screen.wait_for("linear … needs-auth");
    screen.expect("!g", "1 of 18");

    // The mouse.
    screen.click(10, 9).wait_for("github__api");
    screen.expect(WHEEL_DOWN, "github__search");
    click_tab(&mut screen, "Traffic");
    screen.wait_for("[Traffic]");
}

#[test]
fn the_log_follows_scrolls_and_searches() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "flood=300");
    let mut screen = sandbox.screen(80, 24, &[]);

    screen.expect("l", "line 300").wait_for("following");

    screen.expect("g", "line 18 ").wait_for("paused");
    screen.wait_for("line 2 ");
    screen.expect("jj", "line 20 ").wait_until_gone("line 2 ");

    screen
        .expect("/LINE 25\r", "11 of 302 lines")
        .expect(ESCAPE, "line 249")
        .wait_for("line 259");

    screen
        .expect("G", "line 300")
        .expect("x", "[plugdeck] disconnected");

    screen.expect("y", "clipboard");
    let raw = screen.raw();
    let (_, copied) = raw.split_once(SET_CLIPBOARD).unwrap();
    let is_base64 = copied.starts_with(|first: char| first.is_ascii_alphanumeric());
    assert!(is_base64, "nothing was copied");
}

/// Whether any cell of a screen of 80 by 24 has a colour.
fn has_color(cells: &vt100::Screen) -> bool {
    let is_colored = |row, column| {
        let cell = cells.cell(row, column).unwrap();
        cell.fgcolor() != vt100::Color::Default || cell.bgcolor() != vt100::Color::Default
    };
    (0..24).any(|row| (0..80).any(|column| is_colored(row, column)))
}

#[test]
fn no_color_leaves_the_selection_visible() {
    let usual = varied_workspace();
    assert!(has_color(&settled_screen(&usual, 80, 24).cells()));

    let mut sandbox = varied_workspace();
    sandbox.set_env("NO_COLOR", "1");

    let cells = settled_screen(&sandbox, 80, 24).cells();

    assert!(!has_color(&cells));
    let selected_row = 3;
    for column in 1..79 {
        assert!(cells.cell(selected_row, column).unwrap().inverse());
        assert!(!cells.cell(selected_row + 1, column).unwrap().inverse());
    }
}

#[test]
fn an_idle_screen_draws_nothing() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "");
    sandbox.settings(json!({ "p": { "livenessSeconds": 0.5 } }));
    let await_pings = |count| {
        wait_until("the supervisor has been at work", || {
            sandbox.events("p ping").len() >= count
        });
    };
    let mut screen = sandbox.screen(120, 24, &[]);
    screen.wait_for("● connected");
    await_pings(1);
    let written = screen.raw().len();

    await_pings(4);

    assert_eq!(screen.raw().len(), written);

    // It was idle, and not stuck.
    screen.expect("x", "○ declared");
}

#[test]
fn a_toggle_that_cannot_be_written_says_so() {
    let sandbox = Sandbox::new();
    let folder = sandbox.path("plugins/p");
    let is_root = rustix::process::geteuid().is_root();
    if is_root {
        // No mode stops root, but nobody can write behind a link that leads nowhere.
        sandbox.link("plugins/p", sandbox.path("gone"));
    } else {
        sandbox.fixture_plugin("p", "");
        fs::set_permissions(&folder, Permissions::from_mode(0o555)).unwrap();
    }

    sandbox
        .screen(80, 24, &[])
        .expect(" ", "Cannot disable p")
        .wait_for("[x] p");
    sandbox.run(&["disable", "p"]).exits(1, "cannot disable p");

    // So that the sandbox can be deleted.
    if !is_root {
        fs::set_permissions(&folder, Permissions::from_mode(0o755)).unwrap();
    }
}

#[test]
fn the_editor_gets_the_terminal_at_the_problems_line_and_gives_it_back() {
    // Run as `editor --wait +LINE FILE`. It replaces the key `arg` with the word that is typed.
    let editor = r#"#!/bin/sh
echo "editing $2"
read word
sed "s/\"arg\"/\"$word\"/" "$3" > ~/new
mv ~/new "$3"
"#;
    let mut sandbox = Sandbox::new();
    sandbox.plugin(
        "p",
        json!({ "p": { "type": "stdio", "command": "fixture", "arg": [] } }),
    );
    sandbox.write_script("../my editor", editor);
    let command = format!("'{}' --wait", sandbox.path("../my editor").display());
    sandbox.set_env("EDITOR", command);
    let mut screen = sandbox.screen(120, 24, &[]);

    screen
        .expect("]]]", "did you mean `args`?")
        .expect("e", "editing +7")
        .await_restored();

    screen
        .expect("args\r", "● connected")
        .wait_for("No problems");
    assert!(screen.cells().alternate_screen());
}

#[test]
fn suspending_hands_the_terminal_to_the_shell() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "");
    let mut shell = sandbox.terminal(80, 24, "sh", &["-i"]);
    shell.expect(&format!("{PLUGDECK}\r"), "● connected");
    assert!(shell.cells().alternate_screen());

    shell
        .expect(CTRL_Z, "Stopped")
        .expect("echo answer=$((6*7))\r", "answer=42");
    assert!(!shell.cells().alternate_screen());

    shell
        .expect("fg\r", "● connected")
        .expect("x", "○ declared");
    shell.wait_for("Plugins");
    shell.press("q").wait_until_gone("Plugins");
}

#[test]
fn the_demo_runs_each_transport_with_nothing_installed() {
    let mut sandbox = Sandbox::new();
    sandbox.set_env("PATH", "/nonexistent");
    let back_to_the_tree = ESCAPE.repeat(2);

    let mut screen = sandbox.screen(160, 30, &["demo"]);
    screen.wait_for("clock … ● connected … sse");
    screen.wait_for("units … ● connected … http");
    screen.wait_for("notes … ● connected … stdio");
    screen.wait_for("counter … - disabled");
    screen.expect("/stock\rG", "cannot open stock.csv");

    screen
        .expect("Tlength\r", "value *")
        .expect("5\r", "3.1069")
        .press(&back_to_the_tree);
    screen
        .expect("Tdays\r", "from *")
        .expect("2026-01-01\t2026-03-01\r", "\"days\": 59")
        .press(&back_to_the_tree);
    screen
        .expect("Tlist_notes\r", "no arguments")
        .expect("\r", "The release is on Friday");

    let files_in_home = || fs::read_dir(&sandbox.home).unwrap().count();
    assert!(files_in_home() > 1, "the demo's folder is here");
    assert_eq!(screen.press(CTRL_C).exit_code(), 0);
    assert_eq!(files_in_home(), 1, "only the test's own workspace is left");
}

#[test]
fn the_demo_switches_its_own_agents_and_never_reads_the_real_ones() {
    let mut sandbox = Sandbox::new();
    let real = "[mcp_servers.real-one]\ncommand = \"fixture\"\n";
    sandbox.write("../.codex/config.toml", real);
    sandbox.write("../moved/config.toml", real);
    sandbox.write_json(
        "../xdg/Claude/claude_desktop_config.json",
        json!({ "mcpServers": { "real-one": fixture("") } }),
    );
    sandbox.set_env("CODEX_HOME", sandbox.path("../moved"));
    sandbox.set_env("XDG_CONFIG_HOME", sandbox.path("../xdg"));

    let mut screen = sandbox.screen(120, 40, &[]);
    screen.wait_for("Claude Desktop");
    screen.wait_for("real-one");
    assert_eq!(screen.press("q").exit_code(), 0);

    let mut demo = sandbox.screen(120, 40, &["demo"]);
    demo.wait_for("2 agents");
    demo.wait_for("[x] proofread");
    demo.wait_for("[ ] word-count");
    assert!(!demo.text().contains("real-one"));

    demo.expect("/word-count\rG ", "[x] word-count");
    demo.expect("z", "[ ] word-count");
    assert_eq!(demo.press(CTRL_C).exit_code(), 0);
    assert_eq!(sandbox.read("../moved/config.toml"), real);
}

#[test]
fn connect_on_start_holds_for_the_screen_alone() {
    let mut sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "");
    use_as_vellums_workspace(&mut sandbox);

    sandbox.write_json("plugdeck.json", json!({ "connectOnStart": true }));
    let mut screen = sandbox.screen(80, 24, &[]);
    screen.wait_for("● connected");
    assert_eq!(screen.press("q").exit_code(), 0);

    sandbox.write_json("plugdeck.json", json!({ "connectOnStart": false }));
    sandbox.run(&["tools"]).exits(0, "mcp__p__echo");
    sandbox.run(&["call", "mcp__p__rich"]).exits(0, "a picture");
    assert_eq!(sandbox.supervisor().tools()[0], "mcp__p__echo");
}
