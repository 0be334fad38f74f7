//! The screen: how it looks, and the journeys through it.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::screen::{ESCAPE, LEFT, RIGHT, Screen};
use crate::support::{PLUGDECK, Sandbox, fixture, wait_until, with};

/// One of each kind of row.
fn varied() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.plugin(
        "github",
        json!({ "api": fixture("name=api"), "search": fixture("name=search") }),
    );
    sandbox.plugin(
        "broken",
        json!({
            "gone": { "type": "stdio", "command": "./gone" },
            "typo": { "type": "http", "url": "https://example.invalid" },
        }),
    );
    sandbox.write_json(
        "plugins/linear/.claude-plugin/plugin.json",
        json!({
            "name": "l",
            "mcpServers": { "linear": with(fixture(""), json!({ "env": { "K": "${LINEAR_KEY}" } })) },
        }),
    );
    sandbox.fixture_plugin("notes", "");
    sandbox.write("plugins/notes/.disabled", "");
    sandbox.write("plugins/stray/mcp.json", "{}");
    sandbox.write("plugins/torn/plugin.json", "{");
    sandbox.plugin("日本語🙂", json!({ "検索": fixture("name=wide") }));
    sandbox.own_servers(json!({ "notes__x": { "transport": fixture(""), "enabled": false } }));
    sandbox.settings(json!({ "github__search": { "start": "manual" } }));
    sandbox
}

fn settled(sandbox: &Sandbox, columns: u16, rows: u16) -> Screen {
    let screen = sandbox.screen(columns, rows, &[]);
    screen.wait_for("2 of 5");
    screen.wait_for("✗ failed");
    screen
}

#[test]
fn at_80_by_24() {
    let sandbox = varied();
    let mut screen = settled(&sandbox, 80, 24);
    insta::assert_snapshot!("narrow_tree", screen.expect("jj", "3 of 16").frame());
    insta::assert_snapshot!(
        "narrow_problems",
        screen.expect("\r[[[", "[Problems").frame()
    );
    insta::assert_snapshot!("narrow_help", screen.expect("?", "Keys").frame());
}

#[test]
fn at_200_by_60() {
    let sandbox = varied();
    let mut screen = settled(&sandbox, 200, 60);
    insta::assert_snapshot!(
        "wide_tools",
        screen.expect("jjjjt", "Says its arguments back").frame()
    );
    insta::assert_snapshot!("wide_help", screen.expect("?", "Keys").frame());
}

#[test]
fn when_empty_and_then_filled_from_another_shell() {
    let sandbox = Sandbox::new();
    std::fs::remove_dir(sandbox.path("plugins")).unwrap();
    let screen = sandbox.screen(80, 24, &[]);
    insta::assert_snapshot!("empty", screen.frame());
    sandbox.fixture_plugin("late", "");
    screen.wait_for("late … ● connected");
}

#[test]
fn any_size_can_be_drawn() {
    let sandbox = varied();
    let mut screen = settled(&sandbox, 100, 24);
    for (columns, rows) in [(30, 8), (31, 9), (45, 10), (99, 12), (100, 8), (116, 40)] {
        screen.resize(columns, rows);
        for keys in ["jjjj\r]]]]]]", "t\r", "?", "T", "i", "s", "D", "l"] {
            for key in keys.chars() {
                let written = screen.raw().len();
                screen.press(&key.to_string());
                wait_until("a frame is drawn", || screen.raw().len() > written);
            }
            screen.press(&ESCAPE.repeat(2));
        }
        screen.press("g");
    }
    screen.resize(10, 4);
    screen.wait_for("too");
    assert_eq!(screen.press("\x03").exit_code(), 0);
}

#[test]
fn the_main_journey() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("memory", "child");
    let mut screen = sandbox.screen(80, 24, &[]);
    let await_processes = |count| {
        wait_until("its processes are as shown", || {
            sandbox.alive("memory").len() == count
        })
    };
    screen
        .expect("", "memory … ● connected … 10")
        .expect("c", "already connected")
        .expect("x", "○ declared");
    await_processes(0);
    screen
        .expect("c", "● connected")
        .expect(" ", "[ ] memory … - disabled")
        .expect("c", "space enables it");
    assert!(sandbox.exists("plugins/memory/.disabled"));
    await_processes(0);
    std::fs::remove_file(sandbox.path("plugins/memory/.disabled")).unwrap();
    screen.wait_for("● connected");
    let before = sandbox.alive("memory");
    screen.press("r");
    wait_until("it has restarted", || {
        sandbox
            .alive("memory")
            .iter()
            .filter(|pid| !before.contains(pid))
            .count()
            == 2
    });
    assert_eq!(screen.press("q").exit_code(), 0);
    assert!(sandbox.alive("memory").is_empty());
    screen.await_restored();
}

#[test]
fn servers_wait_when_told_to_and_in_vellums_workspace() {
    for way in ["flag", "setting", "vellum"] {
        let mut sandbox = Sandbox::new();
        sandbox.fixture_plugin("p", "");
        if way == "setting" {
            sandbox.write_json("plugdeck.json", json!({ "connectOnStart": false }));
        } else if way == "vellum" {
            sandbox.unset_env("PLUGDECK_WORKSPACE");
            sandbox.set_env("VELLUM_WORKSPACE_DIR", sandbox.workspace.clone());
        }
        let mut screen = sandbox.screen(
            80,
            24,
            if way == "flag" {
                &["--no-connect"]
            } else {
                &[]
            },
        );
        screen.expect("R", "Rescanned").wait_for("○ declared");
        assert!(sandbox.events("p").is_empty());
        screen.expect("c", "● connected");
    }
}

#[test]
fn a_server_that_hangs_holds_up_neither_the_others_nor_a_key() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("a", "hang");
    sandbox.fixture_plugin("b", "");
    let mut screen = sandbox.screen(80, 24, &[]);
    screen
        .expect("", "└ b … ● connected")
        .expect("", "◌ connecting 1s")
        .expect("x", "○ declared");
}

#[test]
fn a_server_keeps_its_reason_while_it_is_tried_again() {
    let sandbox = Sandbox::new();
    let script = "#!/bin/sh\n[ -e ~/hang ] && exec sleep 60\necho no database >&2\nexit 3\n";
    sandbox.plugin("p", json!({ "p": { "type": "stdio", "command": "./run" } }));
    sandbox.write_script("plugins/p/run", script);
    let mut screen = sandbox.screen(140, 24, &[]);
    screen.expect("j", "↻ retrying");
    sandbox.write("../hang", "");
    screen.expect("!", "◌ connecting 1s");
    for words in [
        "Attempt … of 5 is under way",
        "exited with code 3",
        "no database",
        "1 needs attention",
    ] {
        screen.wait_for(words);
    }
}

#[test]
fn filtering_folding_and_the_mouse_keep_the_selection_on_its_row() {
    let sandbox = varied();
    let mut screen = settled(&sandbox, 120, 30);
    screen
        .expect("/sear\r", "1 of 2")
        .expect("j", "> … search")
        .expect(ESCAPE, "6 of 16");
    sandbox.fixture_plugin("aaa", "");
    screen
        .expect("", "8 of 18")
        .expect(LEFT, "▸[x] github … 1/2 connected")
        .expect(RIGHT, "6 of 18");
    screen
        .expect("!", "problems only")
        .wait_until_gone("github");
    screen.wait_for("linear … needs-auth");
    screen
        .expect("!g", "1 of 18")
        .click(10, 9)
        .wait_for("github__api");
    screen.expect("\x1b[<65;10;10M", "github__search");
    let tabs = screen.text().lines().nth(2).unwrap().to_owned();
    screen
        .click(
            tabs[..tabs.find("Traffic").unwrap()].chars().count() as u16,
            2,
        )
        .wait_for("[Traffic]");
}

#[test]
fn the_log_follows_scrolls_and_searches() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "flood=300");
    let mut screen = sandbox.screen(80, 24, &[]);
    screen
        .expect("l", "line 300")
        .expect("", "following")
        .expect("g", "line 18 ")
        .expect("", "paused")
        .expect("jj", "line 20 ");
    screen.wait_until_gone("line 2 ");
    screen
        .expect("/LINE 25\r", "11 of 302 lines")
        .expect(ESCAPE, "line 249");
    screen
        .expect("", "line 259")
        .expect("G", "line 300")
        .expect("x", "[plugdeck] disconnected");
    screen.expect("y", "clipboard");
    assert!(screen.raw().contains("\x1b]52;c;"));
}

#[test]
fn no_color_leaves_the_selection_visible() {
    let mut sandbox = varied();
    sandbox.set_env("NO_COLOR", "1");
    let cells = settled(&sandbox, 80, 24).cells();
    let is_plain = |cell: &vt100::Cell| {
        cell.fgcolor() == vt100::Color::Default && cell.bgcolor() == vt100::Color::Default
    };
    assert!((0..24).all(|row| (0..80).all(|column| is_plain(cells.cell(row, column).unwrap()))));
    assert!((1..79).all(|column| cells.cell(3, column).unwrap().inverse()));
}

#[test]
fn an_idle_screen_draws_nothing() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "");
    sandbox.settings(json!({ "p": { "livenessSeconds": 0.5 } }));
    let screen = sandbox.screen(120, 24, &[]);
    screen.wait_for("● connected");
    let await_probes = |count| {
        wait_until("the supervisor has been at work", || {
            sandbox.events("p ping").len() >= count
        })
    };
    await_probes(1);
    let written = screen.raw().len();
    await_probes(4);
    assert_eq!(screen.raw().len(), written);
}

#[test]
fn a_toggle_that_cannot_be_written_says_so() {
    let sandbox = Sandbox::new();
    if rustix::process::geteuid().is_root() {
        // No mode stops root, but this folder takes no new file from anyone.
        sandbox.link("plugins/p", "/sys/kernel");
    } else {
        sandbox.fixture_plugin("p", "");
        std::fs::set_permissions(sandbox.path("plugins/p"), PermissionsExt::from_mode(0o555))
            .unwrap();
    }
    sandbox
        .screen(80, 24, &[])
        .expect(" ", "Cannot disable p")
        .wait_for("[x] p");
    sandbox.run(&["disable", "p"]).exits(1, "cannot disable p");
    if !sandbox.path("plugins/p").is_symlink() {
        std::fs::set_permissions(sandbox.path("plugins/p"), PermissionsExt::from_mode(0o755))
            .unwrap();
    }
}

#[test]
fn the_editor_gets_the_terminal_at_the_problems_line_and_gives_it_back() {
    let mut sandbox = Sandbox::new();
    sandbox.plugin(
        "p",
        json!({ "p": { "type": "stdio", "command": "fixture", "arg": [] } }),
    );
    sandbox.write_script(
        "../my editor",
        "#!/bin/sh\necho \"editing $2\"; read word; sed s/\\\"arg\\\"/\\\"$word\\\"/ \"$3\" > ~/new; mv ~/new \"$3\"\n",
    );
    sandbox.set_env(
        "EDITOR",
        format!("'{}' --wait", sandbox.path("../my editor").display()),
    );
    let mut screen = sandbox.screen(120, 24, &[]);
    screen
        .expect("]]]", "did you mean `args`?")
        .expect("e", "editing +7")
        .await_restored();
    screen
        .expect("args\r", "● connected")
        .expect("", "No problems");
}

#[test]
fn suspending_hands_the_terminal_to_the_shell() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "");
    let mut shell = sandbox.terminal(80, 24, "sh", &["-i"]);
    shell
        .expect(&format!("{PLUGDECK}\r"), "● connected")
        .expect("\x1a", "Stopped")
        .expect("echo $((6*7))\r", "42");
    assert!(!shell.cells().alternate_screen());
    shell
        .expect("fg\r", "● connected")
        .expect("x", "○ declared")
        .press("q")
        .wait_until_gone("Plugins");
}

#[test]
fn the_demo_runs_each_transport_with_nothing_installed() {
    let mut sandbox = Sandbox::new();
    sandbox.set_env("PATH", "/nonexistent");
    let mut screen = sandbox.screen(120, 30, &["demo"]);
    for row in [
        "clock … ● connected … sse",
        "units … ● connected … http",
        "notes … ● connected … stdio",
        "counter … - disabled",
    ] {
        screen.wait_for(row);
    }
    screen
        .expect("/stock\rj", "cannot open stock.csv")
        .expect("Tlength\r", "value *")
        .expect("5\r", "3.1069")
        .press(ESCAPE)
        .press(ESCAPE);
    screen
        .expect("Tdays\r", "from *")
        .expect("2026-01-01\t2026-03-01\r", "\"days\": 59")
        .press(ESCAPE)
        .press(ESCAPE);
    screen
        .expect("Tlist_notes\r", "no arguments")
        .expect("\r", "The release is on Friday");
    assert_eq!(screen.press("\x03").exit_code(), 0);
    assert_eq!(
        std::fs::read_dir(&sandbox.home).unwrap().count(),
        1,
        "only the test's own workspace is left"
    );
}

#[test]
fn connect_on_start_holds_for_the_screen_alone() {
    let mut sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "");
    sandbox.unset_env("PLUGDECK_WORKSPACE");
    sandbox.set_env("VELLUM_WORKSPACE_DIR", sandbox.workspace.clone());
    sandbox.write_json("plugdeck.json", json!({ "connectOnStart": true }));
    assert_eq!(
        sandbox
            .screen(80, 24, &[])
            .expect("", "● connected")
            .press("q")
            .exit_code(),
        0
    );
    sandbox.write_json("plugdeck.json", json!({ "connectOnStart": false }));
    sandbox.run(&["tools"]).exits(0, "mcp__p__echo");
    sandbox.run(&["call", "mcp__p__rich"]).exits(0, "a picture");
    assert_eq!(sandbox.supervisor().tools()[0], "mcp__p__echo");
}
