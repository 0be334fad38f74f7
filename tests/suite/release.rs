//! What a release stored and printed still holds. `tests/release/record` made the recording with its binary.

use std::collections::BTreeMap;
use std::fs;
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use crate::support::{Sandbox, http, wait_until};

const RECORDING: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/release/21e2fa1");

/// The recorded sign-in is bound to a URL with this port.
const SIGNED_IN_PORT: u16 = 21021;

/// Keys whose value is a sentence for people, or differs in each run. Only their type is promised.
const FREE_KEYS: [&str; 4] = ["reason", "message", "help", "pid"];

#[derive(Deserialize)]
struct RecordedCall {
    arguments: String,
    exit: i32,
    json: Value,
}

/// A home as the release left it.
pub fn released_home() -> Sandbox {
    let sandbox = Sandbox::new();

    let stored = Path::new(RECORDING).join("home");
    for file in files_under(&stored) {
        let content = read_recorded(&sandbox, &file);
        let place = format!("../{}", file.strip_prefix(&stored).unwrap().display());
        match place.strip_suffix(".link") {
            Some(link) => sandbox.link(link, content),
            None => sandbox.write(&place, content),
        }
    }

    let history = fs::File::open(Path::new(RECORDING).join("shop.fast-import")).unwrap();
    sandbox.git(".", &["init", "--quiet", "shop"]);
    let mut import = sandbox.program("git");
    import
        .args(["-C", "shop", "fast-import", "--quiet"])
        .stdin(history);
    assert!(import.status().unwrap().success());
    sandbox.git("shop", &["reset", "--quiet", "--hard"]);

    sandbox
}

fn files_under(path: &Path) -> Vec<PathBuf> {
    if path.is_file() {
        return vec![path.to_owned()];
    }
    let entries = fs::read_dir(path).unwrap();
    entries
        .flat_map(|entry| files_under(&entry.unwrap().path()))
        .collect()
}

fn read_recorded(sandbox: &Sandbox, file: impl AsRef<Path>) -> String {
    let text = fs::read_to_string(Path::new(RECORDING).join(file)).unwrap();
    text.replace("{HOME}", sandbox.home.to_str().unwrap())
}

/// An object may have gained keys. Everything else is as it was.
fn assert_still_holds(released: &Value, now: &Value, place: &str) {
    match (released, now) {
        (Value::Object(released), Value::Object(now)) => {
            for (key, then) in released {
                let place = format!("{place}.{key}");
                let value = now.get(key).unwrap_or_else(|| panic!("{place} is gone"));
                if FREE_KEYS.contains(&key.as_str()) {
                    let is_same_type =
                        std::mem::discriminant(then) == std::mem::discriminant(value);
                    assert!(is_same_type, "{place} was {then}, and is {value}");
                } else {
                    assert_still_holds(then, value, &place);
                }
            }
        }
        (Value::Array(released), Value::Array(now)) => {
            assert_eq!(now.len(), released.len(), "{place} is now {now:?}");
            for (index, (then, value)) in released.iter().zip(now).enumerate() {
                assert_still_holds(then, value, &format!("{place}[{index}]"));
            }
        }
        _ => assert_eq!(now, released, "{place}"),
    }
}

fn key_of(sandbox: &Sandbox, server: &str) -> Value {
    let tool = format!("mcp__{server}__key");
    let result = sandbox
        .run(&["call", &tool, "--yes", "--json"])
        .succeeds()
        .json();
    result["content"][0]["text"].clone()
}

#[test]
fn every_released_command_still_has_its_flags() {
    let sandbox = Sandbox::new();
    let released: BTreeMap<String, Vec<String>> =
        serde_json::from_str(&read_recorded(&sandbox, "flags.json")).unwrap();
    assert!(
        released["install"].contains(&"--ref".to_owned()),
        "the recording is empty"
    );

    for (command, flags) in &released {
        let mut arguments: Vec<&str> = command.split_whitespace().collect();
        arguments.push("-h");
        let help = sandbox.run(&arguments).succeeds().stdout;
        let (_, options) = help.split_once("Options:").unwrap();

        for flag in flags {
            let is_offered = options.split([' ', ',', '\n']).any(|word| word == flag);
            assert!(is_offered, "`plugdeck {command}` has lost {flag}");
        }
    }
}

#[test]
fn every_released_call_gives_the_same_exit_code_and_json() {
    let sandbox = released_home();
    let calls: Vec<RecordedCall> =
        serde_json::from_str(&read_recorded(&sandbox, "calls.json")).unwrap();
    assert!(!calls.is_empty());

    for call in calls {
        let arguments: Vec<&str> = call.arguments.split(' ').collect();
        let ran = sandbox.run(&arguments);
        assert_eq!(ran.code, call.exit, "{}: {}", call.arguments, ran.stderr);

        if !call.json.is_null() {
            assert_still_holds(&call.json, &ran.json(), &call.arguments);
        }
    }
}

#[test]
fn a_released_install_rolls_back_and_updates_with_its_secret_and_data() {
    let sandbox = released_home();
    sandbox
        .run(&["update", "notes", "far", "--yes"])
        .exits(0, "notes is up to date")
        .exits(0, "far is up to date");

    sandbox.run(&["rollback", "notes"]).succeeds();
    assert_eq!(sandbox.version("notes"), "1.0.0");
    assert_eq!(key_of(&sandbox, "notes"), "planted-for-notes");

    // Without --force: a digest that had changed its meaning would pass for local edits.
    sandbox.run(&["update", "notes", "--yes"]).succeeds();
    assert_eq!(sandbox.version("notes"), "1.1.0");
    assert_eq!(key_of(&sandbox, "notes"), "planted-for-notes");
    assert_eq!(
        sandbox.read("plugin-data/notes/notes.txt"),
        "remember the milk\n"
    );
}

#[test]
fn a_write_keeps_the_rest_of_what_the_release_stored() {
    let sandbox = released_home();
    let records = sandbox.read_json("plugdeck-installs.json");

    sandbox
        .run_with_input(&["secret", "set", "notes", "OTHER"], "value")
        .succeeds();
    sandbox.run(&["marketplace", "update"]).succeeds();

    assert_eq!(key_of(&sandbox, "notes"), "planted-for-notes");
    assert_eq!(key_of(&sandbox, "mine"), "planted-for-mine");
    assert_still_holds(
        &records,
        &sandbox.read_json("plugdeck-installs.json"),
        "records",
    );
}

#[test]
fn a_released_sign_in_is_renewed_and_sent_with_its_header() {
    let sandbox = released_home();
    wait_until("the recorded port is free", || {
        TcpListener::bind((Ipv4Addr::LOCALHOST, SIGNED_IN_PORT)).is_ok()
    });
    let _remote = sandbox.remote(&format!("oauth issued=1 port={SIGNED_IN_PORT}"));

    assert_eq!(sandbox.check("far")["status"], "connected");

    assert_eq!(sandbox.events("fixture token"), ["refresh_token"]);
    assert!(
        sandbox
            .events("fixture header x-team:")
            .contains(&"planted-header".to_owned())
    );
    assert!(sandbox.events("fixture browser").is_empty());
}

#[test]
fn the_released_gateway_token_still_admits_an_agent() {
    let sandbox = released_home();
    let token = read_recorded(
        &sandbox,
        "home/.local/share/plugdeck/credentials/gateway-token",
    );
    let gateway = sandbox.http_gateway();

    let status_with = |token: &str| {
        let authorization = format!("Bearer {token}");
        let headers = [
            ("Authorization", authorization.as_str()),
            ("Content-Type", "application/json"),
            ("Accept", "application/json, text/event-stream"),
        ];
        let initialize = r#"{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18"}}"#;
        http::request(gateway.port, "POST", "/mcp", &headers, initialize).status
    };
    assert_eq!(status_with(&token), 200);
    assert_eq!(status_with("another"), 401);
}
