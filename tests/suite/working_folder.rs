//! Which folder a host's server needs, and what that means for an agent from another project.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::host_entries::{CLAUDE, declare};
use crate::support::agent::{Era, success_text};
use crate::support::{Sandbox, assert_has, fixture, with};

/// Runs `line` from a plugin that has `file`, with the fixture standing in for the program.
#[track_caller]
fn assert_starts_in(expected: &str, line: &str, file: &str) {
    let mut sandbox = Sandbox::new();
    let (program, arguments) = line.split_once(' ').unwrap();
    let search_path = sandbox
        .program("sh")
        .args(["-c", "printf %s \"$PATH\""])
        .output();
    let search_path = String::from_utf8(search_path.unwrap().stdout).unwrap();
    let stand_ins = sandbox.path("../stand-ins");
    sandbox.write_script(
        &format!("../stand-ins/{program}"),
        "#!/bin/sh\nexec fixture\n",
    );
    sandbox.set_env("PATH", format!("{}:{search_path}", stand_ins.display()));

    sandbox.write(&format!("plugins/p/{file}"), "");
    let entry = with(fixture(arguments), json!({ "command": program }));
    declare(&sandbox, CLAUDE, entry);

    let about = sandbox.about("p");
    let cwd = Path::new(about["cwd"].as_str().unwrap());
    assert_eq!(cwd, sandbox.home.join(expected), "{line} with {file}");
}

#[test]
fn a_server_that_runs_its_plugins_files_starts_in_the_plugin() {
    for (line, file) in [
        ("node dist/index", "dist/index.js"),
        ("node ./main", "main.mjs"),
        ("node server", "server/index.js"),
        ("node .", "package.json"),
        ("python -m server", "server.py"),
        ("python -mserver", "server/__main__.py"),
        ("python3 -m app.main", "app/main.py"),
        ("python3 .", "__main__.py"),
        ("uvicorn app.main:server", "app/main.py"),
        ("tool --config=tool.toml", "tool.toml"),
        ("npm start", "package.json"),
        ("pnpm --silent run serve", "package.json"),
        ("yarn serve", "package.json"),
        ("bun run serve", "package.json"),
        ("deno task serve", "deno.jsonc"),
        ("uv run my-server", "pyproject.toml"),
        ("poetry run my-server", "pyproject.toml"),
        ("cargo run --quiet", "Cargo.toml"),
        ("go run .", "go.mod"),
    ] {
        assert_starts_in("agent/plugins/p", line, file);
    }
}

#[test]
fn any_other_starts_in_the_project() {
    for (line, file) in [
        ("npx -y server-filesystem . ./ .. ../p", "package.json"),
        ("node ${CLAUDE_PLUGIN_ROOT}/main.js .", "main.js"),
        ("bun run ${CLAUDE_PLUGIN_ROOT}/main.ts", "package.json"),
        ("python -m installed", "server.py"),
        ("npm start", "pyproject.toml"),
        ("pnpm dlx fetched", "package.json"),
        ("uv tool run fetched", "pyproject.toml"),
        ("uv run --project ${CLAUDE_PLUGIN_ROOT} x", "pyproject.toml"),
    ] {
        assert_starts_in("", line, file);
    }
}

fn workspace_with(entry: Value) -> Sandbox {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.home.join("shop")).unwrap();
    fs::create_dir(sandbox.home.join("blog")).unwrap();
    declare(&sandbox, CLAUDE, entry);
    sandbox
}

fn greeting() -> Value {
    json!({ "name": "mcp__p__greet", "arguments": { "who": "Ada" } })
}

#[test]
fn a_server_that_starts_in_the_project_starts_in_each_callers() {
    let sandbox = workspace_with(fixture("name=p ."));

    let _agents = ["shop", "blog"].map(|project| {
        let mut agent = sandbox.agent(project, Era::Legacy, &["--project", project]);
        let result = agent.call("mcp__p__about", json!({}));

        let about: Value = serde_json::from_str(success_text(&result)).unwrap();
        assert_eq!(about["cwd"], json!(sandbox.home.join(project)));
        agent
    });
    assert_eq!(sandbox.alive("p").len(), 2);
}

#[test]
fn a_server_serves_another_project_its_tools_prompts_and_resources() {
    for entry in [
        fixture("name=p .hidden ..."),
        with(fixture("name=p ."), json!({ "cwd": "." })),
    ] {
        let sandbox = workspace_with(entry);
        let _owner = sandbox.agent("owner", Era::Legacy, &["--project", "shop"]);
        sandbox.await_status("p", "connected");
        let mut guest = sandbox.agent("guest", Era::Legacy, &["--project", "blog"]);

        success_text(&guest.call("mcp__p__about", json!({})));
        let prompt = guest.result("prompts/get", greeting());
        assert_eq!(prompt["messages"][0]["content"]["text"], "Greet Ada");

        let listed = guest.result("resources/list", json!({}));
        let uri = &listed["resources"][0]["uri"];
        let read = guest.result("resources/read", json!({ "uri": uri }));
        assert_has(&read["contents"][0]["text"], "p read ");
    }
}
