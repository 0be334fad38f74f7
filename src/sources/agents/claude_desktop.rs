//! Claude Desktop: local servers in one file, with no switch.

use std::path::PathBuf;

use anyhow::{bail, ensure};
use serde_json::json;

use super::adoption::{ServerTable, WrittenCommand};
use super::declaration::{self, Declaration};
use super::file::{AgentFile, FileChange};
use super::launch::LaunchRules;
use super::link::LinkForm;
use super::placeholders::Placeholders;
use super::{Agent, AgentInventory, AgentScan, FoundServer, SwitchRequest};
use crate::base::document::{Node, Report, Syntax};
use crate::model::agent::{AgentItem, AgentScope, ItemKind, ItemState, ItemSwitch};
use crate::model::server::{NamedValue, NewEndpoint, Transport};

const SERVERS: &[&str] = &["mcpServers"];
const NO_SWITCH: &str = "Claude Desktop has no switch for it in a file; use its own settings.";

/// As the MCP SDK for TypeScript passes them on.
const PASSED_VARIABLES: &[&str] = if cfg!(windows) {
    &[
        "APPDATA",
        "HOMEDRIVE",
        "HOMEPATH",
        "LOCALAPPDATA",
        "PATH",
        "PROCESSOR_ARCHITECTURE",
        "PROGRAMFILES",
        "SYSTEMDRIVE",
        "SYSTEMROOT",
        "TEMP",
        "USERNAME",
        "USERPROFILE",
    ]
} else {
    &["HOME", "LOGNAME", "PATH", "SHELL", "TERM", "USER"]
};

pub struct ClaudeDesktop;

impl Agent for ClaudeDesktop {
    fn read(&self, scan: &mut AgentScan<'_>) -> Option<AgentInventory> {
        let file = config_file(scan);

        // The file is not there until the user first edits it.
        if !scan.exists(file.path.parent()?) {
            return None;
        }

        let mut inventory = AgentInventory::default();
        let Some(document) = scan.document(&file) else {
            return Some(inventory);
        };

        let is_passed = |name: &_| PASSED_VARIABLES.iter().any(|passed| *passed == name);
        let mut rules = LaunchRules::new(scan, Placeholders::default(), is_passed);

        // It knows no project, and a program that the desktop starts has no useful folder.
        rules.working_folder = scan.host.home.ancestors().last()?.to_owned();

        for declaration in scan.declarations(&document, SERVERS, read_fields) {
            let id = scan.id(ItemKind::Server, &declaration.name);
            let switch = ItemSwitch::Absent(NO_SWITCH.to_owned());
            let mut item = AgentItem::new(id, AgentScope::User, &file.path, switch);
            if let Some(error) = &declaration.error {
                item.state = ItemState::NotLoaded(error.clone());
            }

            inventory.add_server(FoundServer {
                item,
                entry: rules.entry(declaration),
                is_from_project: false,
            });
        }
        Some(inventory)
    }

    fn user_folder(&self, scan: &AgentScan<'_>) -> PathBuf {
        folder(scan)
    }

    fn switch(
        &self,
        _: &mut AgentScan<'_>,
        _: &AgentItem,
        _: SwitchRequest,
    ) -> anyhow::Result<Vec<FileChange>> {
        bail!(NO_SWITCH)
    }

    fn add_server(
        &self,
        scan: &mut AgentScan<'_>,
        name: &str,
        endpoint: &NewEndpoint,
        values: &[NamedValue],
        scope: AgentScope,
    ) -> anyhow::Result<Vec<FileChange>> {
        ensure!(scope == AgentScope::User, "Claude Desktop has no projects");
        let NewEndpoint::Command { program, arguments } = endpoint else {
            bail!("Claude Desktop takes remote servers only in its own settings, as connectors");
        };

        let file = config_file(scan);
        let entry = json!({ "command": program, "args": arguments });
        let entry = NamedValue::add_all(values, endpoint.values_key(), entry);
        declaration::add_entry(scan, &file, SERVERS, name, entry)
    }

    fn own_commands(&self, scan: &mut AgentScan<'_>) -> anyhow::Result<Vec<WrittenCommand>> {
        ServerTable::of_user(&config_file(scan), SERVERS).read(scan)
    }

    fn remove_server(
        &self,
        scan: &mut AgentScan<'_>,
        name: &str,
        scope: AgentScope,
    ) -> anyhow::Result<Vec<FileChange>> {
        ensure!(scope == AgentScope::User, "Claude Desktop has no projects");

        let file = config_file(scan);
        declaration::remove_entry(scan, &file, SERVERS, name)
    }

    fn link_form(&self, scan: &mut AgentScan<'_>) -> anyhow::Result<LinkForm> {
        Ok(LinkForm::usual(config_file(scan), SERVERS))
    }
}

fn read_fields(report: &mut Report<'_>, fields: &Node, declaration: &mut Declaration) {
    Declaration::read_usual_fields(report, fields, declaration);

    // The file has no such fields.
    declaration.cwd = None;
    declaration.transport = Some(Transport::Stdio);

    let help = "name a program, or add a remote server in Claude Desktop as a connector";
    report.required(fields, "command", help);
}

fn folder(scan: &AgentScan<'_>) -> PathBuf {
    scan.settings_folder().join("Claude")
}

fn config_file(scan: &AgentScan<'_>) -> AgentFile {
    let path = folder(scan).join("claude_desktop_config.json");
    AgentFile::new(path, Syntax::Json)
}
