//! Gemini CLI: settings for the user and for the folder that it is started in, and extensions.

mod entry;
mod environment;
mod extensions;
mod overrides;
mod server_switches;
mod servers;
mod settings;
mod skills;
mod trust;

use std::path::PathBuf;

use serde_json::json;

use self::overrides::ExtensionOverrides;
use self::settings::{GeminiSettings, SERVERS};
use super::adoption::{ServerTable, WrittenCommand};
use super::file::FileChange;
use super::link::{LinkForm, Passing};
use super::{Agent, AgentInventory, AgentScan, SwitchRequest, declaration};
use crate::model::agent::{AgentItem, AgentScope, ItemKind};
use crate::model::server::{NamedValue, NewEndpoint, Transport};

pub struct GeminiCli;

impl Agent for GeminiCli {
    fn read(&self, scan: &mut AgentScan<'_>) -> Option<AgentInventory> {
        if !scan.exists(&settings::user_folder(scan)) {
            return None;
        }

        let settings = GeminiSettings::read(scan);
        let extensions = extensions::read_all(scan, &settings);

        let mut inventory = AgentInventory::default();
        servers::add_all(scan, &settings, &extensions, &mut inventory);
        skills::add_all(scan, &settings, &extensions, &mut inventory);

        let plugins = extensions.into_iter().map(|extension| extension.plugin);
        inventory.plugins = plugins.collect();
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
        match item.id.kind {
            ItemKind::Plugin => ExtensionOverrides::read(scan).switch(scan, &item.id.name, request),
            ItemKind::Server => server_switches::switch(scan, item, request),
            ItemKind::Skill => skills::switch(scan, item, request),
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
        let entry = match endpoint {
            NewEndpoint::Command { program, arguments } => {
                json!({ "command": program, "args": arguments })
            }
            NewEndpoint::Url {
                transport: Transport::Sse,
                url,
            } => json!({ "url": url, "type": "sse" }),
            NewEndpoint::Url { url, .. } => json!({ "url": url, "type": "http" }),
        };

        let file = settings::file(scan, scope)?;
        let entry = NamedValue::add_all(values, endpoint.values_key(), entry);
        declaration::add_entry(scan, &file, SERVERS, name, entry)
    }

    fn own_commands(&self, scan: &mut AgentScan<'_>) -> anyhow::Result<Vec<WrittenCommand>> {
        let file = settings::file(scan, AgentScope::User)?;
        ServerTable::of_user(&file, SERVERS).read(scan)
    }

    fn remove_server(
        &self,
        scan: &mut AgentScan<'_>,
        name: &str,
        scope: AgentScope,
    ) -> anyhow::Result<Vec<FileChange>> {
        let file = settings::file(scan, scope)?;
        declaration::remove_entry(scan, &file, SERVERS, name)
    }

    fn link_form(&self, scan: &mut AgentScan<'_>) -> anyhow::Result<LinkForm> {
        let file = settings::file(scan, AgentScope::User)?;
        Ok(LinkForm {
            // In milliseconds. It limits calls too, so it is no shorter than the default.
            settings: vec![("timeout", 600_000.into())],

            // It withholds a variable by its name, or by the look of its value.
            passing: Passing::ByPlaceholder {
                may_withhold: |name| !environment::is_barred_from_entries(name),
            },
            ..LinkForm::usual(file, SERVERS)
        })
    }
}
