//! Giving an agent the workspace, and taking it away again.

mod doubles;
mod entries;
mod lost_record;
mod screen;
mod stale;
mod unlinking;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::{PLUGDECK, Ran, Sandbox, each, fixture};

const CLAUDE_JSON: &str = "../.claude.json";
const CODEX_CONFIG: &str = "../.codex/config.toml";

/// Claude Code and Codex, and a workspace whose plugin `notes` has two tools and a skill.
fn machine() -> Sandbox {
    let sandbox = Sandbox::with_project();
    sandbox.write(CLAUDE_JSON, "{\n  \"theme\": \"dark\"\n}\n");
    sandbox.write(CODEX_CONFIG, "# mine\nmodel = \"big\"\n");

    let servers = json!({ "notes": fixture("name=notes tools=jot,find") });
    sandbox.plugin_at("plugins/notes", "notes", "1.0.0", servers);
    sandbox.skill_at("plugins/notes/skills/jotting");
    sandbox
}

fn link(sandbox: &Sandbox, agent: &str) -> Ran {
    sandbox.in_project(&format!("agent link {agent} --yes"))
}

fn program() -> PathBuf {
    Path::new(PLUGDECK).canonicalize().unwrap()
}

fn serve_arguments(sandbox: &Sandbox, agent: &str) -> Value {
    json!(["serve", "--agent", agent, "--workspace", sandbox.workspace])
}

fn claude_entry(sandbox: &Sandbox) -> Value {
    sandbox.read_json(CLAUDE_JSON)["mcpServers"]["plugdeck"].take()
}

fn edit_claude_entry(sandbox: &Sandbox, edit: impl FnOnce(&mut Value)) {
    let mut state = sandbox.read_json(CLAUDE_JSON);
    edit(&mut state["mcpServers"]["plugdeck"]);
    sandbox.write_json(CLAUDE_JSON, state);
}

fn has_skill(sandbox: &Sandbox, agent: &str) -> bool {
    sandbox
        .path(&format!("../.{agent}/skills/jotting/SKILL.md"))
        .is_file()
}

/// Gives Claude Code a plugin of its own, from a marketplace in a folder.
fn install_in_claude(sandbox: &Sandbox, name: &str) {
    let id = format!("{name}@shop");
    let manifest = json!({ "name": name, "version": "2" });
    sandbox.write_json(
        &format!("../market/{name}/.claude-plugin/plugin.json"),
        manifest,
    );
    sandbox.write_json(
        "../market/.claude-plugin/marketplace.json",
        json!({ "name": "shop", "plugins": [{ "name": name, "source": format!("./{name}") }] }),
    );

    let cached = format!("../.claude/plugins/cache/shop/{name}/1");
    let manifest = json!({ "name": name, "version": "1" });
    sandbox.write_json(&format!("{cached}/.claude-plugin/plugin.json"), manifest);

    let install = json!({ "scope": "user", "installPath": sandbox.path(&cached) });
    sandbox.write_json(
        "../.claude/plugins/installed_plugins.json",
        json!({ "version": 2, "plugins": { &id: [install] } }),
    );
    let source = json!({ "source": "directory", "path": sandbox.path("../market") });
    sandbox.write_json(
        "../.claude/plugins/known_marketplaces.json",
        json!({ "shop": { "source": source } }),
    );
    sandbox.write_json(
        "../.claude/settings.json",
        json!({ "enabledPlugins": { &id: true } }),
    );
}

/// Every file, link and folder in the home folder, but for plugdeck's own and the fixture's.
fn users_files(sandbox: &Sandbox) -> BTreeMap<PathBuf, String> {
    let own = ["agent", "run", "events", ".local"].map(|name| sandbox.home.join(name));

    let mut files = BTreeMap::new();
    let mut folders = vec![sandbox.home.clone()];
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
            let path = entry.path();
            if own.contains(&path) {
                continue;
            }
            if entry.file_type().unwrap().is_dir() {
                folders.push(path.clone());
            }
            files.insert(path.clone(), fs::read_to_string(path).unwrap_or_default());
        }
    }
    files
}
