//! The screen and the commands do the same things, and refuse the same things.

use serde_json::json;

use crate::support::screen::{DOWN, ESCAPE, RIGHT};
use crate::support::{Sandbox, each, fixture, wait_until};

const CLEAR_LINE: &str = "\x15";

fn stored_variables(sandbox: &Sandbox) -> serde_json::Value {
    let listed = sandbox.run(&["secret", "list", "--json"]).succeeds().json();
    let secrets = listed["secrets"].as_array().unwrap();
    secrets
        .iter()
        .map(|entry| entry["variables"].clone())
        .collect()
}

#[test]
fn ones_own_server_is_switched_by_the_command_too() {
    let sandbox = Sandbox::new();
    sandbox.own_servers(json!({ "mine": { "transport": fixture("name=mine") } }));
    let enabled = || {
        sandbox.read_json("config.json")["mcp"]["servers"]["mine"]
            .get("enabled")
            .cloned()
    };
    let _supervisor = sandbox.supervisor();
    sandbox.await_status("mine", "connected");

    sandbox
        .run(&["enable", "mine"])
        .exits(0, "mine is already enabled");
    assert_eq!(enabled(), None);

    sandbox
        .run(&["disable", "mine"])
        .exits(0, "mine is disabled");
    assert_eq!(enabled(), Some(json!(false)));
    assert_eq!(sandbox.server("mine")["status"], "disabled");
    wait_until("it has stopped", || sandbox.alive("mine").is_empty());

    sandbox.run(&["enable", "mine"]).exits(0, "mine is enabled");
    sandbox.await_status("mine", "connected");
}

#[test]
fn the_screen_adds_what_the_command_adds_and_removes_it_with_its_secret() {
    let by_command = Sandbox::new();
    let notes = by_command.home.join("my notes").display().to_string();
    by_command
        .run(&["mcp", "add", "mine", "--", "fixture", "name=mine", &notes])
        .succeeds();
    let sandbox = Sandbox::new();
    let mut screen = sandbox.screen(110, 30, &[]);

    screen.expect("A", "Add a server of your own");
    screen.expect(
        "mine\tfixture name=mine ~/'my notes'\r",
        "> … mine … ● connected",
    );
    let home = |sandbox: &Sandbox| sandbox.home.display().to_string();
    assert_eq!(
        sandbox.read("config.json"),
        by_command
            .read("config.json")
            .replace(&home(&by_command), &home(&sandbox))
    );

    screen.expect("aTOKEN\tplanted\r", "Stored in");
    assert_eq!(stored_variables(&sandbox), json!([["TOKEN"]]));
    screen
        .expect("D", "Secrets … are forgotten")
        .expect("y", "Removed mine from config.json");
    assert_eq!(
        sandbox.read_json("config.json"),
        json!({ "mcp": { "servers": {} } })
    );
    wait_until("it has stopped", || sandbox.alive("mine").is_empty());

    // A server of the same id and command would get a secret that had stayed behind.
    screen.expect("Amine\tfixture name=mine ~/'my notes'\r", "Added mine");
    assert_eq!(stored_variables(&sandbox), json!([]));
}

#[test]
fn a_refused_server_comes_back_in_its_form() {
    let sandbox = Sandbox::new();
    let remote = sandbox.remote("");
    sandbox.own_servers(json!({ "taken": { "transport": fixture("") } }));
    let mut screen = sandbox.screen(110, 30, &[]);

    screen.expect("Ataken\tKEY=1 fixture\r", "cannot start with a variable");
    screen.expect(
        &format!("{CLEAR_LINE}{}\t{RIGHT}\r", remote.url("/sse")),
        "already has a server `taken`",
    );
    screen.expect(&format!("\t{CLEAR_LINE}far\r"), "far … ● connected … sse");

    let servers = &sandbox.read_json("config.json")["mcp"]["servers"];
    assert_eq!(servers["far"]["transport"], remote.sse_entry());
    assert_eq!(servers["taken"]["transport"], fixture(""));
}

#[test]
fn a_secret_that_the_command_refuses_is_refused_on_the_screen() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "");
    let refusal = "plugdeck sets PLUGIN_ROOT itself";
    sandbox
        .run_with_input(&["secret", "set", "p", "PLUGIN_ROOT"], "x")
        .exits(2, refusal);
    let mut screen = sandbox.screen(110, 30, &[]);

    screen.expect("aPLUGIN_ROOT\tx\r", refusal);
    assert_eq!(stored_variables(&sandbox), json!([]));

    screen.expect(&format!("\t{CLEAR_LINE}TOKEN\r"), "Stored in");
    assert_eq!(stored_variables(&sandbox), json!([["TOKEN"]]));
}

#[test]
fn the_screen_forgets_one_secret_and_only_after_a_yes() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "");
    for name in ["FIRST", "SECOND"] {
        sandbox
            .run_with_input(&["secret", "set", "p", name], "planted")
            .succeeds();
    }
    let mut screen = sandbox.screen(110, 30, &[]);

    screen
        .expect("F", "the variable FIRST")
        .expect("\r", "Forget it?");
    screen.press("n").wait_until_gone("Forget it?");
    assert_eq!(stored_variables(&sandbox), json!([["FIRST", "SECOND"]]));

    screen.expect(&format!("F{RIGHT}\ry"), "Forgot the variable SECOND of p");
    assert_eq!(stored_variables(&sandbox), json!([["FIRST"]]));
    let environment = &sandbox.about("p")["env"];
    assert_eq!(environment["FIRST"], "planted");
    assert_eq!(environment.get("SECOND"), None);

    screen
        .expect("Fy", "Forgot the variable FIRST of p")
        .expect("F", "Nothing is stored for it");
}

#[test]
fn the_screen_forgets_a_sign_in() {
    let sandbox = Sandbox::new();
    let remote = sandbox.remote("oauth");
    sandbox.plugin("p", json!({ "p": remote.entry() }));
    sandbox.run(&["login", "p"]).succeeds();
    let mut screen = sandbox.screen(110, 30, &[]);
    screen.wait_for("● connected");

    screen
        .expect("F", "Forget … the sign-in")
        .expect("y", "! needs-auth");

    sandbox
        .run(&["logout", "p"])
        .exits(0, "you were not signed in");
}

#[test]
fn the_settings_form_hands_variables_on() {
    let mut sandbox = Sandbox::new();
    sandbox.set_env("PGHOST", "planted-host");
    sandbox.fixture_plugin("p", "");
    let mut screen = sandbox.screen(110, 30, &[]);
    let open_pass_env = format!("s{}", DOWN.repeat(5));

    screen.expect(
        &format!("{open_pass_env}PGHOST=x\r"),
        "takes only the names of variables",
    );
    assert!(!sandbox.exists("plugdeck.json"));

    screen.expect(
        &format!("{CLEAR_LINE}PGHOST, PGUSER\r"),
        "Saved in plugdeck.json",
    );
    let saved = json!({ "servers": { "p": { "passEnv": ["PGHOST", "PGUSER"] } } });
    assert_eq!(sandbox.read_json("plugdeck.json"), saved);
    assert_eq!(sandbox.about("p")["env"]["PGHOST"], "planted-host");

    screen.expect(&open_pass_env, "Variables to pass on … PGHOST PGUSER");
    screen.press(&format!("{CLEAR_LINE}\r"));
    wait_until("the list is emptied", || {
        sandbox.read_json("plugdeck.json")["servers"]["p"]["passEnv"] == json!([])
    });
}

#[test]
fn the_screen_adds_a_marketplace_and_installs_from_it() {
    let sandbox = Sandbox::new();
    sandbox.plugin_at(
        "../shop/notes",
        "notes",
        "1.0.0",
        json!({ "notes": fixture("") }),
    );
    let entry = json!({ "name": "notes", "source": "./notes" });
    sandbox.write_json(
        "../shop/marketplace.json",
        json!({ "name": "shop", "plugins": [entry] }),
    );
    sandbox.commit("shop");
    let mut screen = sandbox.screen(110, 30, &[]);

    screen.expect("M~/shoq\r", "~/shoq does not exist");
    screen.expect(
        &format!("{CLEAR_LINE}{}\r", sandbox.url("shop")),
        "Added the marketplace shop, with 1 plugin",
    );

    let listed = sandbox
        .run(&["marketplace", "list", "--json"])
        .succeeds()
        .json();
    assert_eq!(
        each(&listed["marketplaces"], "source"),
        [sandbox.url("shop")]
    );
    screen
        .expect(ESCAPE, "notes@shop")
        .expect("inotes\r", "Install it?")
        .expect("y", "● connected");
}

#[test]
fn keys_that_come_with_the_quit_still_reach_the_disk_in_order() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("p", "");
    let mut screen = sandbox.screen(110, 30, &["--no-connect"]);

    let set_cap = |cap| format!("s{DOWN}{DOWN}{CLEAR_LINE}{cap}\r");
    let caps: String = (1..=9).map(set_cap).collect();
    let flips = " ".repeat(21);
    assert_eq!(screen.press(&format!("{caps}{flips}cq")).exit_code(), 0);

    assert_eq!(
        sandbox.read_json("plugdeck.json"),
        json!({ "servers": { "p": { "maxTools": 9 } } })
    );
    assert!(sandbox.exists("plugins/p/.disabled"));
}

#[test]
fn a_write_that_fails_during_the_quit_is_reported() {
    let sandbox = Sandbox::new();
    sandbox.link("plugins/p", sandbox.path("gone"));
    let mut screen = sandbox.screen(200, 30, &[]);

    assert_eq!(screen.press(" q").exit_code(), 1);

    screen.wait_for("plugdeck: cannot disable p");
}

#[test]
fn a_name_that_is_a_plugin_and_a_server_says_which_it_switched() {
    let sandbox = Sandbox::new();
    sandbox.fixture_plugin("both", "");
    sandbox.own_servers(json!({ "both": { "transport": fixture("") } }));

    sandbox
        .run(&["disable", "both"])
        .exits(0, "--server is for your own server");
    assert!(sandbox.exists("plugins/both/.disabled"));
    assert_eq!(sandbox.server("both")["status"], "declared");

    sandbox
        .run(&["disable", "both", "--server"])
        .exits(0, "both is disabled");
    assert_eq!(sandbox.server("both")["status"], "disabled");
}
