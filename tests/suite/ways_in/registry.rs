//! The MCP Registry, against a mock of its API, and a `server.json`.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::{fs, thread};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use url::Url;

use super::{bundles, format_of, home_path};
use crate::support::screen::DOWN;
use crate::support::{Sandbox, each};

const PAGE_SIZE: usize = 2;

#[derive(Default)]
struct RegistryState {
    servers: Vec<Value>,
    bundle: Vec<u8>,
    requests: Vec<String>,
    is_down: bool,
}

struct MockRegistry {
    address: String,
    state: Arc<Mutex<RegistryState>>,
}

impl MockRegistry {
    /// Also puts the runners of packages on the path: each records its words, and runs the fixture.
    fn start(sandbox: &mut Sandbox, servers: Vec<Value>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = format!("http://{}", listener.local_addr().unwrap());
        let state = Arc::new(Mutex::new(RegistryState {
            servers,
            ..RegistryState::default()
        }));

        let shared = state.clone();
        thread::spawn(move || {
            listener
                .incoming()
                .flatten()
                .for_each(|it| answer(it, &shared))
        });

        for runner in ["npx", "uvx", "docker", "dnx"] {
            let script = format!("#!/bin/sh\nexec fixture {runner} \"$@\"\n");
            sandbox.write_script(&format!("../bin/{runner}"), &script);
        }
        let (_, path) = sandbox.env.iter().find(|(name, _)| name == "PATH").unwrap();
        sandbox.set_env("PATH", format!("{}:{path}", home_path(sandbox, "bin")));
        sandbox.set_env("PLUGDECK_REGISTRY", &address);
        Self { address, state }
    }

    fn with<T>(&self, work: impl FnOnce(&mut RegistryState) -> T) -> T {
        work(&mut self.state.lock().unwrap())
    }
}

fn answer(mut stream: TcpStream, state: &Mutex<RegistryState>) {
    let lines = BufReader::new(&stream).lines().map_while(Result::ok);
    let head = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
    let Some(target) = head.first().and_then(|line| line.split(' ').nth(1)) else {
        return;
    };

    let mut state = state.lock().unwrap();
    state.requests.push(target.to_owned());
    if state.is_down {
        return;
    }

    let body = body_for(
        &Url::parse(&format!("http://mock{target}")).unwrap(),
        &state,
    );
    let status = if body.is_some() {
        "200 OK"
    } else {
        "404 Not Found"
    };
    let _ = write!(stream, "HTTP/1.1 {status}\r\nconnection: close\r\n\r\n");
    let _ = stream.write_all(&body.unwrap_or_default());
}

fn body_for(url: &Url, state: &RegistryState) -> Option<Vec<u8>> {
    let item = |server: &Value| {
        let status = if server["version"] == "0" {
            "deleted"
        } else {
            "active"
        };
        let meta = json!({ "io.modelcontextprotocol.registry/official": { "status": status } });
        json!({ "server": server, "_meta": meta })
    };
    let name_of = |server: &Value| server["name"].as_str().unwrap().to_owned();

    let body = match Vec::from_iter(url.path_segments()?)[..] {
        ["files.mcpb"] => return Some(state.bundle.clone()),
        ["v0.1", "servers", name, "versions", version] => {
            let mut newest_first = state.servers.iter().rev();
            item(newest_first.find(|it| {
                name_of(it).replace('/', "%2F") == name
                    && (version == "latest" || it["version"] == version)
            })?)
        }
        ["v0.1", "servers"] => {
            let query: HashMap<_, _> = url.query_pairs().collect();
            let search = query.get("search").map_or("", |it| it);
            let start = query.get("cursor").map_or(0, |it| it.parse().unwrap());

            let found = Vec::from_iter(
                state
                    .servers
                    .iter()
                    .filter(|it| name_of(it).contains(search)),
            );
            let page = Vec::from_iter(found.iter().skip(start).take(PAGE_SIZE).map(|it| item(it)));
            let next = Some(start + PAGE_SIZE).filter(|next| *next < found.len());
            json!({ "servers": page, "metadata": { "nextCursor": next.map(|it| it.to_string()) } })
        }
        _ => return None,
    };
    Some(body.to_string().into_bytes())
}

fn packaged(name: &str, version: &str, registry_type: &str) -> Value {
    json!({
        "name": format!("io.example/{name}"),
        "description": format!("Tells the {name}."),
        "version": version,
        "packages": [{
            "registryType": registry_type,
            "identifier": "pkg",
            "version": version,
            "transport": { "type": "stdio" },
            "packageArguments": [
                { "type": "positional", "value": "start" },
                { "type": "named", "name": "--units", "choices": ["c", "f"], "description": "Units" },
            ],
            "environmentVariables": [
                { "name": "API_KEY", "isRequired": true, "isSecret": true },
                { "name": "LEVEL", "default": "info" },
                { "name": "SPARE" },
            ],
        }],
    })
}

fn words_of(sandbox: &Sandbox, id: &str) -> String {
    let words: Vec<String> = serde_json::from_value(sandbox.about(id)["args"].take()).unwrap();
    words.join(" ")
}

#[test]
fn a_server_is_found_installed_called_updated_and_rolled_back() {
    let mut sandbox = Sandbox::new();
    let registry = MockRegistry::start(&mut sandbox, vec![packaged("weather", "1.0.0", "npm")]);

    let address = "registry:io.example/weather";
    sandbox
        .run(&["search", "--registry", "weather"])
        .exits(0, address);
    sandbox
        .run(&["install", address, "--yes", "--set", "units=k"])
        .exits(2, "one of c, f");
    sandbox
        .run(&["install", address, "--yes", "--set", "API_KEY=k-123456"])
        .succeeds();
    sandbox
        .run(&["search", "--registry", "weather"])
        .exits(0, "(installed)");

    assert_eq!(format_of(&sandbox, "weather"), "registry");
    assert_eq!(words_of(&sandbox, "weather"), "npx -y pkg@1.0.0 start");
    let env = sandbox.about("weather")["env"].take();
    assert_eq!([&env["API_KEY"], &env["LEVEL"]], ["k-123456", "info"]);
    assert_eq!(env.get("SPARE"), None);

    sandbox.run(&["settings", "weather", "units=f"]).succeeds();
    registry.with(|state| state.servers.push(packaged("weather", "2.0.0", "npm")));
    sandbox.run(&["update", "--yes"]).exits(0, "1.0.0 → 2.0.0");
    assert_eq!(
        words_of(&sandbox, "weather"),
        "npx -y pkg@2.0.0 start --units f"
    );

    sandbox.run(&["rollback", "weather"]).succeeds();
    assert_eq!(
        words_of(&sandbox, "weather"),
        "npx -y pkg@1.0.0 start --units f"
    );
}

#[test]
fn each_kind_of_package_has_its_runner() {
    let mut sandbox = Sandbox::new();
    MockRegistry::start(&mut sandbox, Vec::new());

    for (kind, words) in [
        ("pypi", "uvx pkg@1 start"),
        ("nuget", "dnx pkg@1 --yes -- start"),
        (
            "oci",
            "docker run -i --rm -e API_KEY -e LEVEL -e SPARE pkg:1 start",
        ),
    ] {
        sandbox.write_json("../src/server.json", packaged(kind, "1", kind));
        let file = home_path(&sandbox, "src/server.json");

        sandbox.run(&["validate", "--strict", &file]).succeeds();
        sandbox
            .run(&["install", &file, "--yes", "--set", "API_KEY=k-123456"])
            .succeeds();
        assert_eq!(words_of(&sandbox, kind), words);
    }
}

#[test]
fn a_version_and_a_remote_can_be_chosen() {
    let mut sandbox = Sandbox::new();
    let remote = sandbox.remote("");
    let mut first = packaged("web", "1", "npm");
    first["remotes"] = json!([{
        "type": "streamable-http",
        "url": remote.url("/{path}"),
        "variables": { "path": { "default": "mcp" } },
        "headers": [{ "name": "Authorization", "value": "Bearer {key}", "variables": { "key": {} } }],
    }]);
    MockRegistry::start(&mut sandbox, vec![first, packaged("web", "2", "npm")]);

    let install = |source| sandbox.run(&["install", source, "--yes"]);
    install("registry:io.example/web#remote").exits(1, "cannot be had as remote");
    install("registry:io.example/nope").exits(1, "the Registry has no io.example/nope");
    install("registry:io.example/web@1#remote").exits(0, "Connects");

    sandbox
        .run(&["call", "mcp__web__about", "--yes"])
        .succeeds();
    sandbox.run(&["update", "--yes"]).exits(0, "up to date");
}

#[test]
fn a_listed_bundle_must_have_its_digest() {
    let mut sandbox = Sandbox::new();
    let registry = MockRegistry::start(&mut sandbox, Vec::new());
    let bundle = bundles::pack(&bundles::manifest("1"), |_| {});
    let digest = String::from_iter(
        Sha256::digest(&bundle)
            .iter()
            .map(|byte| format!("{byte:02x}")),
    );

    let url = format!("{}/files.mcpb", registry.address);
    let package = json!({ "registryType": "mcpb", "identifier": url, "fileSha256": digest });
    let server = json!({ "name": "io.example/files", "version": "1", "packages": [package] });
    registry.with(|state| state.servers.push(server));

    let install = ["install", "registry:io.example/files", "--yes"];
    registry.with(|state| state.bundle = bundles::pack(&bundles::manifest("2"), |_| {}));
    sandbox.run(&install).exits(1, "SHA-256");

    registry.with(|state| state.bundle = bundle);
    sandbox.run(&install).succeeds();
    sandbox
        .run(&["install", &url, "--name", "by-url", "--yes"])
        .succeeds();
    sandbox.run(&["check"]).exits(0, "2 of 2 servers connected");
}

#[test]
fn a_search_is_paged_and_cached_and_says_when_it_is_offline() {
    let mut sandbox = Sandbox::new();
    let mut servers =
        Vec::from_iter(["sun", "sunday", "moon", "sunset"].map(|it| packaged(it, "1", "npm")));
    servers.push(packaged("sun-spam", "0", "npm"));
    servers.push(json!({ "name": "io.example/sun-broken", "packages": 3 }));
    let registry = MockRegistry::start(&mut sandbox, servers);

    let search = |word| sandbox.run(&["search", "--registry", word, "--json"]);
    let expected = ["io.example/sun", "io.example/sunday", "io.example/sunset"];
    for _ in 0..2 {
        assert_eq!(each(&search("sun").json()["plugins"], "name"), expected);
        assert_eq!(registry.with(|state| state.requests.len()), 3);
    }
    sandbox
        .run(&["install", "registry:io.example/sun-spam", "--yes"])
        .exits(1, "deleted");

    registry.with(|state| state.is_down = true);
    for file in fs::read_dir(sandbox.path(".plugdeck/registry"))
        .unwrap()
        .flatten()
    {
        let relative = format!(".plugdeck/registry/{}", file.file_name().display());
        let mut cached = sandbox.read_json(&relative);
        cached["fetchedAt"] = "2026-01-02T03:04:00Z".into();
        sandbox.write_json(&relative, cached);
    }

    let old = search("sun").exits(0, "the answer of 2026-01-02 03:04");
    assert_eq!(each(&old.json()["plugins"], "name"), expected);
    search("moon").exits(1, "the Registry cannot be reached");
}

#[test]
fn the_screen_asks_the_registry_only_when_told_and_then_as_one_types() {
    let mut sandbox = Sandbox::new();
    let servers = ["sun", "moon"].map(|it| packaged(it, "1", "npm"));
    let registry = MockRegistry::start(&mut sandbox, servers.to_vec());

    let mut screen = sandbox.screen(80, 24, &[]);
    screen.wait_for("No plugins");
    screen.expect(
        "i",
        "Add the marketplace anthropics/claude-plugins-official",
    );
    screen.expect("sun", "Install from sun");
    assert_eq!(registry.with(|state| state.requests.len()), 0);

    screen.press(DOWN).expect("\r", "It has 1 server (npm).");
    screen.expect("\x7f\x7f\x7fmoon", "Tells the moon.");
    screen.expect("\r", "npx -y pkg@1").expect("y", "API_KEY *");
    screen.expect("k-123456\r\r\r\r", "Saved the settings");

    sandbox.await_status("moon", "connected");
    screen.expect("i", "Tells the sun.");
}

#[test]
fn a_private_index_a_secret_argument_and_a_switch_reach_the_runner() {
    let mut sandbox = Sandbox::new();
    let mut server = packaged("own", "1", "pypi");
    server["packages"][0]["registryBaseUrl"] = "https://pypi.corp.example/simple".into();
    server["packages"][0]["packageArguments"] = json!([
        { "type": "named", "name": "--pin", "isRequired": true, "isSecret": true },
        { "type": "named", "name": "--safe", "format": "boolean" },
    ]);
    MockRegistry::start(&mut sandbox, vec![server]);

    let install = [
        "install",
        "registry:io.example/own",
        "--yes",
        "--set",
        "API_KEY=k-123456",
    ];
    sandbox.run(&install).exits(0, "still needs pin");
    sandbox.run(&["settings", "own", "pin=4711"]).succeeds();
    let words = "uvx --default-index https://pypi.corp.example/simple pkg@1 --pin 4711";
    assert_eq!(words_of(&sandbox, "own"), words);

    sandbox.run(&["settings", "own", "safe=--safe"]).succeeds();
    assert_eq!(words_of(&sandbox, "own"), format!("{words} --safe"));
}
