//! Copilot CLI: its own folder, and the files of the repository that it is started in.

mod entry;
mod marketplaces;
mod plugin_switches;
mod plugins;
mod server_switches;
mod servers;
mod settings;
mod skills;

use std::path::PathBuf;

use serde_json::json;

use self::plugin_switches::PluginSwitches;
use self::servers::ServersFile;
use self::settings::CopilotSettings;
use super::adoption::{ServerTable, WrittenCommand};
use super::file::FileChange;
use super::link::{LinkForm, Passing};
use super::{Agent, AgentInventory, AgentScan, SwitchRequest, declaration};
use crate::model::agent::{AgentItem, AgentScope, ItemKind};
use crate::model::server::{NamedValue, NewEndpoint, Transport};

pub struct CopilotCli;

impl Agent for CopilotCli {
    fn read(&self, scan: &mut AgentScan<'_>) -> Option<AgentInventory> {
        if !scan.exists(&settings::user_folder(scan)) {
            return None;
        }

        let settings = CopilotSettings::read(scan);
        let rules = entry::launch_rules(scan);

        let mut inventory = AgentInventory::default();
        let mut plugin_servers = Vec::new();
        let mut plugin_skills = Vec::new();
        for parts in plugins::load_all(scan, &settings, &rules) {
            inventory.plugins.push(parts.plugin);
            plugin_servers.extend(parts.servers);
            plugin_skills.extend(parts.skills);
        }

        servers::add_all(scan, &settings, &rules, plugin_servers, &mut inventory);
        skills::add_all(scan, &settings, plugin_skills, &mut inventory);
        Some(inventory)
    }

    fn user_folder(&self, scan: &AgentScan<'_>) -> PathBuf {
        settings::user_folder(scan)
    }

    fn switch(
        &self,
        scan: &mut AgentScan<'_>,
        item: &AgentItem,
        request: SwitchRequest,
    ) -> anyhow::Result<Vec<FileChange>> {
        let settings = CopilotSettings::read(scan);
        match item.id.kind {
            ItemKind::Plugin => PluginSwitches::new(&settings).switch(item, request),
            ItemKind::Server => server_switches::switch(scan, &settings, item, request),
            ItemKind::Skill => skills::switch(&settings, item, request),
        }
    }

    fn switch_tool(
        &self,
        scan: &mut AgentScan<'_>,
        server: &AgentItem,
        tool: &str,
        request: SwitchRequest,
    ) -> anyhow::Result<Vec<FileChange>> {
        server_switches::switch_tool(scan, server, tool, request)
    }

    fn add_server(
        &self,
        scan: &mut AgentScan<'_>,
        name: &str,
        endpoint: &NewEndpoint,
        values: &[NamedValue],
        scope: AgentScope,
    ) -> anyhow::Result<Vec<FileChange>> {
        // Claude Code reads a project's file too, and both take these.
        let entry = match endpoint {
            NewEndpoint::Command { program, arguments } => {
                json!({ "command": program, "args": arguments })
            }
            NewEndpoint::Url {
                transport: Transport::Sse,
                url,
            } => json!({ "type": "sse", "url": url }),
            NewEndpoint::Url { url, .. } => json!({ "type": "http", "url": url }),
        };

        let servers = ServersFile::of_scope(scan, scope)?;
        let entry = NamedValue::add_all(values, endpoint.values_key(), entry);
        declaration::add_entry(scan, &servers.file, servers.keys(), name, entry)
    }

    fn own_commands(&self, scan: &mut AgentScan<'_>) -> anyhow::Result<Vec<WrittenCommand>> {
        let servers = ServersFile::of_scope(scan, AgentScope::User)?;
        ServerTable::of_user(&servers.file, servers.keys()).read(scan)
    }

    fn remove_server(
        &self,
        scan: &mut AgentScan<'_>,
        name: &str,
        scope: AgentScope,
    ) -> anyhow::Result<Vec<FileChange>> {
        let servers = ServersFile::of_scope(scan, scope)?;
        declaration::remove_entry(scan, &servers.file, servers.keys(), name)
    }

    fn link_form(&self, scan: &mut AgentScan<'_>) -> anyhow::Result<LinkForm> {
        let servers = ServersFile::of_scope(scan, AgentScope::User)?;
        let section = servers.keys();
        Ok(LinkForm {
            settings: vec![("disableToolCache", true.into())],
            passing: Passing::AllBut {
                keeps: |name| !entry::is_passed_on(name.as_ref()),
            },
            ..LinkForm::usual(servers.file, section)
        })
    }

    fn stored_plugins(&self, scan: &mut AgentScan<'_>) -> Vec<PathBuf> {
        let folder = settings::user_folder(scan);
        let roots = ["installed-plugins", "state/installed-plugins"].map(|root| folder.join(root));
        let in_root = |root: &PathBuf| super::plugins::by_marketplace(scan, root);
        roots.iter().flat_map(in_root).collect()
    }
}
