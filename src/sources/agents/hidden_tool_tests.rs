//! Hiding one tool in Codex and OpenCode, which no command does.

use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{AgentScan, FoundServer, SwitchRequest, history, of, read};
use crate::base::host::Host;
use crate::model::agent::AgentName;
use crate::model::project::Project;

/// One agent with one server, in a home of its own.
struct ToolBench {
    agent: AgentName,
    host: Host,
    project: Project,
    _folder: TempDir,
}

impl ToolBench {
    fn new(agent: AgentName) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let home = folder.path().canonicalize().unwrap();
        Self {
            agent,
            project: Project::Folder(home.join("shop")),
            host: Host {
                state_dir: home.join("state"),
                home,
                ..Host::default()
            },
            _folder: folder,
        }
    }

    fn write(&self, relative: &str, text: &str) {
        let path = self.host.home.join(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn text(&self, relative: &str) -> String {
        fs::read_to_string(self.host.home.join(relative)).unwrap()
    }

    fn server(&self) -> FoundServer {
        let reading = read(self.agent, &self.host, &self.project);
        reading.inventory.unwrap().servers.remove(0)
    }

    fn switch(&self, tool: &str, is_on: bool) {
        let mut scan = AgentScan::new(self.agent, &self.host, &self.project);
        let request = SwitchRequest { is_on, scope: None };
        let changes = of(self.agent).switch_tool(&mut scan, &self.server().item, tool, request);
        history::apply(&self.host, "switch a tool", &changes.unwrap()).unwrap();
    }
}

#[test]
fn codex_writes_the_list_that_is_in_effect() {
    let bench = ToolBench::new(AgentName::Codex);
    let user = format!(
        "[projects.'{}']\ntrust_level = 'trusted'\n[mcp_servers.db]\ncommand = 'x'\n",
        bench.host.home.join("shop").display()
    );
    bench.write(".codex/config.toml", &user);

    bench.switch("wipe", false);
    assert_eq!(
        bench.text(".codex/config.toml"),
        format!("{user}disabled_tools = [\"wipe\"]\n")
    );

    let project = "[mcp_servers.db]\ncommand = \"x\"\ndisabled_tools = [\"read\"]\n";
    bench.write("shop/.codex/config.toml", project);
    bench.switch("read", true);
    assert_eq!(
        bench.text("shop/.codex/config.toml"),
        project.replace("\"read\"", "")
    );
    assert!(bench.server().entry.tuning.disabled_tools.is_empty());
}

#[test]
fn codex_keeps_what_a_plugin_hides_itself() {
    let bench = ToolBench::new(AgentName::Codex);
    let folder = ".codex/plugins/cache/shop/kit/local";
    let entry =
        json!({ "db": { "command": "x", "disabled_tools": ["wipe"], "enabled_tools": ["read"] } });
    bench.write(&format!("{folder}/.codex-plugin/plugin.json"), "{}");
    bench.write(&format!("{folder}/.mcp.json"), &entry.to_string());
    bench.write(
        ".codex/config.toml",
        "[plugins.\"kit@shop\"]\nenabled = true\n",
    );

    bench.switch("read", false);
    bench.switch("write", true);

    let tuning = bench.server().entry.tuning;
    assert_eq!(tuning.disabled_tools, ["wipe", "read"]);
    assert_eq!(tuning.enabled_tools.unwrap(), ["read", "write"]);
}

#[test]
fn opencode_goes_by_the_last_pattern_that_matches() {
    let bench = ToolBench::new(AgentName::Opencode);
    let file = ".config/opencode/opencode.json";
    let settings = json!({
        "mcp": { "my.db": { "type": "local", "command": ["x"] } },
        "permission": { "my_db_wr?te": "ask" },
        "tools": { "my_db_w*": false },
    });
    bench.write(file, &settings.to_string());

    let hidden = || {
        let patterns = bench.server().entry.tuning.tool_patterns;
        ["read", "write", "wipe"].map(|tool| patterns.hides(tool))
    };
    assert_eq!(hidden(), [false, false, true]);

    bench.switch("read", false);
    bench.switch("wipe", true);
    assert_eq!(hidden(), [true, false, false]);

    bench.switch("read", true);
    let written: Value = serde_json::from_str(&bench.text(file)).unwrap();
    assert_eq!(
        written["permission"],
        json!({ "my_db_wr?te": "ask", "my_db_wipe": "allow" })
    );
}
