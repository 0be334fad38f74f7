//! A README's snippet, and the variables and headers of `mcp add`.

use serde_json::json;

use crate::support::{MCP_SCHEMA, PLUGDECK, Ran, Sandbox, each};

const TOKEN: &str = "ghp_1aB2cD3eF4gH5iJ6kL7mN8oP";

fn snippet() -> String {
    format!(
        r#"```jsonc
"mcpServers": {{
  // The first has its key already.
  "one": {{ "command": "fixture", "args": ["--key", "{TOKEN}"], "env": {{ "MODE": "read" }} }},
  "two": {{ "command": "fixture", "env": {{ "API_KEY": "<your key>" }}, "timeout": 5 }},
}}
```"#
    )
}

fn add(sandbox: &Sandbox, more: &[&str], snippet: &str) -> Ran {
    sandbox.run_with_input(&[&["mcp", "add", "--from", "-"], more].concat(), snippet)
}

#[test]
fn a_snippets_servers_are_added_and_its_token_is_stored_apart() {
    let sandbox = Sandbox::new();

    let added = add(&sandbox, &[], &snippet()).exits(0, "two still needs API_KEY");
    let shown = added.stdout + &added.stderr + &sandbox.list().to_string();
    assert!(shown.contains("timeout"), "{shown}");
    assert!(!(shown + &sandbox.read("config.json")).contains(TOKEN));

    let about = sandbox.about("one");
    assert_eq!(about["args"], json!(["--key", TOKEN]));
    assert_eq!(about["env"]["MODE"], "read");

    assert_eq!(sandbox.server("two")["status"], "needs-auth");
    sandbox
        .run_with_input(&["secret", "set", "two"], "k-123456")
        .succeeds();
    assert_eq!(sandbox.about("two")["env"]["API_KEY"], "k-123456");
    assert_eq!(sandbox.list()["diagnostics"], json!([]));
}

#[test]
fn one_server_can_be_chosen_and_a_taken_id_adds_none() {
    let sandbox = Sandbox::new();
    add(&sandbox, &["two"], &snippet()).succeeds();
    add(&sandbox, &[], &snippet()).exits(1, "none of the servers was added");
    add(&sandbox, &[], "Hello.").exits(2, "declares no server");
    add(&sandbox, &[], &" ".repeat(300_000)).exits(2, "limit");
    add(&sandbox, &["three"], "claude mcp add x -- fixture").succeeds();

    assert_eq!(each(&sandbox.list()["servers"], "id"), ["two", "three"]);
}

#[test]
fn flags_give_variables_and_headers_in_either_file() {
    for file in ["config.json", "mcp.json"] {
        let sandbox = Sandbox::new();
        let remote = sandbox.remote("");
        if file == "mcp.json" {
            sandbox.write_json(file, json!({ "$schema": MCP_SCHEMA, "mcpServers": {} }));
        }

        let (key, header) = (
            format!("API_KEY={TOKEN}"),
            format!("Authorization: Bearer {TOKEN}"),
        );
        sandbox
            .run(&[
                "mcp",
                "add",
                "a",
                "-e",
                "MODE=read",
                "-e",
                &key,
                "--",
                "fixture",
            ])
            .succeeds();
        sandbox
            .run(&[
                "mcp",
                "add",
                "b",
                "--url",
                &remote.url("/mcp"),
                "-H",
                &header,
            ])
            .succeeds();

        let written = sandbox.read(file);
        assert!(
            written.contains("MODE") && !written.contains(TOKEN),
            "{written}"
        );
        assert_eq!(sandbox.about("a")["env"]["API_KEY"], TOKEN);
        assert_eq!(sandbox.check("b")["status"], "connected");

        let stored = sandbox.run(&["secret", "list", "--json"]).json();
        assert_eq!(each(&stored["secrets"], "server"), ["a", "b"]);
    }
}

#[test]
fn flags_write_an_agents_own_keys() {
    let sandbox = Sandbox::new();
    sandbox.write("../.codex/config.toml", "");

    let add = ["mcp", "add", "--agent", "codex"];
    sandbox
        .run(&[&add[..], &["a", "-e", "MODE=read", "--", "fixture"]].concat())
        .succeeds();
    sandbox
        .run(
            &[
                &add[..],
                &["b", "-H", "X-Team: red", "--url", "https://b.example"],
            ]
            .concat(),
        )
        .succeeds();

    let written: toml_edit::DocumentMut = sandbox.read("../.codex/config.toml").parse().unwrap();
    assert_eq!(
        written["mcp_servers"]["a"]["env"]["MODE"].as_str(),
        Some("read")
    );
    assert_eq!(
        written["mcp_servers"]["b"]["http_headers"]["X-Team"].as_str(),
        Some("red")
    );
}

#[test]
fn a_paste_on_the_screen_is_previewed_and_its_blank_is_asked_for() {
    let sandbox = Sandbox::new();
    let mut screen = sandbox.screen(80, 24, &[]);
    screen.wait_for("No plugins");

    let pasted = format!("\x1b[200~{}\x1b[201~", snippet().replace('\n', "\r"));
    screen.expect(&pasted, "Add 2 servers");
    assert!(!sandbox.exists("config.json"));

    screen.expect("y", "in place of `<your key>`");
    screen.expect("k-123456\r", "Added one, two");
    sandbox.await_status("two", "connected");

    assert_eq!(sandbox.about("two")["env"]["API_KEY"], "k-123456");
    assert!(!screen.raw().contains(TOKEN) && !screen.raw().contains("k-123456"));
}

#[test]
fn on_a_terminal_the_command_asks_although_its_input_is_piped() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "../snippet",
        "claude mcp add x -e API_KEY=YOUR_KEY -- fixture /path/to/dir",
    );

    let arguments = ["-c", "cat ~/snippet | \"$0\" mcp add --from -", PLUGDECK];
    let mut terminal = sandbox.terminal(100, 24, "sh", &arguments);
    terminal.wait_for("[y/N]");
    terminal
        .expect("y\r", "API_KEY of x")
        .expect("k-123456\r", "PATH_TO of x");
    terminal.expect("~/docs\r", "added x");

    assert!(terminal.raw().contains("~/docs") && !terminal.raw().contains("k-123456"));
    let about = sandbox.about("x");
    assert_eq!(about["env"]["API_KEY"], "k-123456");
    assert_eq!(about["args"][0], super::home_path(&sandbox, "docs"));
}
