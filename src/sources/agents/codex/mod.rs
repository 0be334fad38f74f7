//! Codex: one `config.toml` for the user, merged key by key with those of a trusted project.

mod config;
mod entry;
mod plugins;
mod servers;
mod skills;
mod stranding;
mod switches;

use std::path::PathBuf;

use anyhow::{bail, ensure};
use serde_json::json;

use self::config::{CodexConfig, SERVERS};
use super::adoption::WrittenCommand;
use super::declaration;
use super::file::FileChange;
use super::link::{LinkForm, Passing};
use super::{Agent, AgentInventory, AgentScan, SwitchRequest};
use crate::model::agent::{AgentItem, AgentScope, ItemKind};
use crate::model::server::{NamedValue, NewEndpoint, Transport};

pub struct Codex;

impl Agent for Codex {
    fn read(&self, scan: &mut AgentScan<'_>) -> Option<AgentInventory> {
        let home = config::home(scan);
        if !scan.exists(&home) {
            return None;
        }

        let config = CodexConfig::read(scan);
        let mut inventory = AgentInventory::default();
        plugins::add(scan, &config, &mut inventory);
        servers::add(scan, &config, &mut inventory);
        skills::add(scan, &config, &mut inventory);
        Some(inventory)
    }

    fn user_folder(&self, scan: &AgentScan<'_>) -> PathBuf {
        config::home(scan)
    }

    fn switch(
        &self,
        scan: &mut AgentScan<'_>,
        item: &AgentItem,
        request: SwitchRequest,
    ) -> anyhow::Result<Vec<FileChange>> {
        let config = CodexConfig::read(scan);
        match item.id.kind {
            ItemKind::Skill => skills::switch(scan, &config, item, request),
            ItemKind::Plugin | ItemKind::Server => switches::switch(scan, &config, item, request),
        }
    }

    fn switch_tool(
        &self,
        scan: &mut AgentScan<'_>,
        server: &AgentItem,
        tool: &str,
        request: SwitchRequest,
    ) -> anyhow::Result<Vec<FileChange>> {
        let config = CodexConfig::read(scan);
        switches::switch_tool(scan, &config, server, tool, request)
    }

    fn add_server(
        &self,
        scan: &mut AgentScan<'_>,
        name: &str,
        endpoint: &NewEndpoint,
        values: &[NamedValue],
        scope: AgentScope,
    ) -> anyhow::Result<Vec<FileChange>> {
        ensure!(
            name.chars()
                .all(|c| c.is_ascii_alphanumeric() || "-_:@/.".contains(c)),
            "Codex does not start a server of that name; use letters, digits, `-` and `_`"
        );

        let entry = match endpoint {
            NewEndpoint::Command { program, arguments } if arguments.is_empty() => {
                json!({ "command": program })
            }
            NewEndpoint::Command { program, arguments } => {
                json!({ "command": program, "args": arguments })
            }
            NewEndpoint::Url {
                transport: Transport::Sse,
                ..
            } => {
                bail!("Codex cannot connect a server over SSE; give its streamable HTTP URL")
            }
            NewEndpoint::Url { url, .. } => json!({ "url": url }),
        };

        let config = CodexConfig::read(scan);
        let target = config.file_for(scan, scope)?;
        let entry = NamedValue::add_all(values, endpoint.pick("env", "http_headers"), entry);
        let changes = declaration::add_entry(scan, &target.file, &[SERVERS], name, entry)?;

        stranding::check_addition(scan, &config, target, name, endpoint)?;
        Ok(changes)
    }

    fn own_commands(&self, scan: &mut AgentScan<'_>) -> anyhow::Result<Vec<WrittenCommand>> {
        let config = CodexConfig::read(scan);
        servers::own_commands(scan, &config)
    }

    fn remove_server(
        &self,
        scan: &mut AgentScan<'_>,
        name: &str,
        scope: AgentScope,
    ) -> anyhow::Result<Vec<FileChange>> {
        let config = CodexConfig::read(scan);

        let mut files = config
            .files
            .iter()
            .filter(|file| file.scope == scope.without_local());
        let target = match files.rfind(|file| file.at(&[SERVERS, name]).is_some()) {
            Some(declaring) => declaring,
            None => config.file_for(scan, scope)?,
        };
        let removal = declaration::remove_entry(scan, &target.file, &[SERVERS], name)?;

        // These go first, so that Codex starts wherever the writing stops.
        let mut changes = stranding::clear_after_removal(scan, &config, target, name);
        changes.extend(removal);
        Ok(changes)
    }

    fn link_form(&self, scan: &mut AgentScan<'_>) -> anyhow::Result<LinkForm> {
        let file = CodexConfig::read(scan).user().file.clone();
        Ok(LinkForm {
            settings: vec![
                ("required", true.into()),
                ("startup_timeout_sec", 60.into()),
            ],
            passing: Passing::Listed {
                key: entry::ENV_VARS,
                usual: entry::PASSED_VARIABLES,
            },
            ..LinkForm::usual(file, &[SERVERS])
        })
    }

    fn stored_plugins(&self, scan: &mut AgentScan<'_>) -> Vec<PathBuf> {
        let cache = config::home(scan).join("plugins/cache");
        super::plugins::versions_in_use(scan, &cache)
    }
}
