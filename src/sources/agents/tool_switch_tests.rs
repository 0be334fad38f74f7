//! Hides tools in agents' files. Only the screen offers that, so no command can test it.

use std::fs;

use tempfile::TempDir;

use super::{AgentScan, SwitchRequest, history};
use crate::base::host::Host;
use crate::model::agent::AgentName;
use crate::model::project::Project;
use crate::model::server::DeclaredTuning;

/// A home folder in which one agent has one server.
struct OneServerHome {
    agent: AgentName,
    host: Host,
    _folder: TempDir,
}

impl OneServerHome {
    fn new(agent: AgentName) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let host = Host {
            home: folder.path().to_owned(),
            state_dir: folder.path().join("state"),
            ..Host::default()
        };
        Self {
            agent,
            host,
            _folder: folder,
        }
    }

    fn write(&self, relative: &str, text: &str) {
        let path = self.host.home.join(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.host.home.join(relative)).unwrap()
    }

    /// Returns the server's lists as they are read afterwards.
    fn switch(&self, tool: &str, is_on: bool) -> anyhow::Result<DeclaredTuning> {
        let project = Project::Absent;
        let server = || {
            let reading = super::read(self.agent, &self.host, &project);
            reading.inventory.unwrap().servers.remove(0)
        };

        let mut scan = AgentScan::new(self.agent, &self.host, &project);
        let request = SwitchRequest { is_on, scope: None };
        let rules = super::of(self.agent);
        let changes = rules.switch_tool(&mut scan, &server().item, tool, request)?;

        history::apply(&self.host, "switch a tool", &changes)?;
        Ok(server().entry.tuning)
    }
}

#[test]
fn gemini_hides_an_extensions_tool_in_the_settings() {
    let home = OneServerHome::new(AgentName::Gemini);
    let manifest = r#"{"name": "kit", "version": "1",
        "mcpServers": {"a": {"command": "x", "excludeTools": ["own"]}}}"#;
    home.write(".gemini/extensions/kit/gemini-extension.json", manifest);

    let hidden = home.switch("echo", false).unwrap();
    assert_eq!(hidden.disabled_tools, ["own", "echo"]);
    assert_eq!(
        home.read(".gemini/extensions/kit/gemini-extension.json"),
        manifest
    );

    assert_eq!(home.switch("echo", true).unwrap().disabled_tools, ["own"]);

    let refusal = home.switch("own", true).err().unwrap();
    assert!(refusal.to_string().contains("hides `own` itself"));
}

#[test]
fn showing_a_tool_adds_it_to_a_list_of_chosen_ones() {
    let cases = [
        (AgentName::Gemini, ".gemini/settings.json", "includeTools"),
        (AgentName::Copilot, ".copilot/mcp-config.json", "tools"),
    ];

    for (agent, file, key) in cases {
        let text = |chosen: &str, hidden: &str| {
            let entry =
                format!(r#""command": "x", "{key}": [{chosen}], "excludeTools": [{hidden}]"#);
            format!(r#"{{"mcpServers": {{"a": {{{entry}}}}}}}"#)
        };
        let home = OneServerHome::new(agent);
        home.write(file, &text(r#""add""#, ""));

        assert_eq!(home.switch("echo", false).unwrap().disabled_tools, ["echo"]);
        assert_eq!(home.read(file), text(r#""add""#, r#""echo""#));

        let shown = home.switch("echo", true).unwrap();
        assert_eq!(shown.enabled_tools.unwrap(), ["add", "echo"]);
        assert_eq!(home.read(file), text(r#""add", "echo""#, ""));
    }
}
