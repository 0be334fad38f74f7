//! OpenCode: many JSON files, merged key by key, and permissions that hide tools and skills.

mod commands;
mod config;
mod file_references;
mod hiding;
mod permissions;
mod plugins;
mod servers;
mod skills;

use std::path::PathBuf;

use anyhow::bail;
use serde_json::json;

use self::config::OpencodeConfig;
use self::permissions::{PermissionSubject, Permissions};
use super::adoption::WrittenCommand;
use super::command_shape::CommandShape;
use super::declaration;
use super::file::FileChange;
use super::link::LinkForm;
use super::{Agent, AgentInventory, AgentScan, SwitchRequest};
use crate::model::agent::{AgentItem, AgentScope, ItemKind, LINK_NAME};
use crate::model::server::{NamedValue, NewEndpoint, ToolPatterns};

pub struct Opencode;

impl Agent for Opencode {
    fn read(&self, scan: &mut AgentScan<'_>) -> Option<AgentInventory> {
        if !config::is_found(scan) {
            return None;
        }

        let config = OpencodeConfig::read(scan);
        let permissions = Permissions::read(scan, &config);

        let mut inventory = AgentInventory {
            plugins: plugins::find(scan, &config),
            servers: servers::find(scan, &config, &permissions),
            skills: Vec::new(),
        };
        skills::add(scan, &config, &permissions, &mut inventory);
        Some(inventory)
    }

    fn user_folder(&self, scan: &AgentScan<'_>) -> PathBuf {
        config::global_folder(scan)
    }

    fn switch(
        &self,
        scan: &mut AgentScan<'_>,
        item: &AgentItem,
        request: SwitchRequest,
    ) -> anyhow::Result<Vec<FileChange>> {
        let config = OpencodeConfig::read(scan);
        match item.id.kind {
            ItemKind::Plugin => bail!(plugins::NO_SWITCH),
            ItemKind::Server => servers::switch(scan, &config, &item.id.name, request),
            ItemKind::Skill => {
                let subject = PermissionSubject::Skill(&item.id.name);
                hiding::switch(scan, &config, subject, item, request)
            }
        }
    }

    fn switch_tool(
        &self,
        scan: &mut AgentScan<'_>,
        server: &AgentItem,
        tool: &str,
        request: SwitchRequest,
    ) -> anyhow::Result<Vec<FileChange>> {
        let config = OpencodeConfig::read(scan);
        let name = ToolPatterns::full_name(&server.id.name, tool);
        hiding::switch(
            scan,
            &config,
            PermissionSubject::Tool(&name),
            server,
            request,
        )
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
                let mut command = vec![program];
                command.extend(arguments);
                json!({ "type": "local", "command": command })
            }
            NewEndpoint::Url { url, .. } => json!({ "type": "remote", "url": url }),
        };

        let config = OpencodeConfig::read(scan);
        let target = servers::file_for(scan, &config, name, scope)?;
        let entry = NamedValue::add_all(values, endpoint.pick("environment", "headers"), entry);
        declaration::add_entry(
            scan,
            &target.file,
            servers::section(target, name),
            name,
            entry,
        )
    }

    fn own_commands(&self, scan: &mut AgentScan<'_>) -> anyhow::Result<Vec<WrittenCommand>> {
        let config = OpencodeConfig::read(scan);
        commands::find(scan, &config)
    }

    fn remove_server(
        &self,
        scan: &mut AgentScan<'_>,
        name: &str,
        scope: AgentScope,
    ) -> anyhow::Result<Vec<FileChange>> {
        let config = OpencodeConfig::read(scan);
        let target = servers::file_for(scan, &config, name, scope)?;
        let mut changes =
            declaration::remove_entry(scan, &target.file, servers::section(target, name), name)?;

        // An entry in a weaker file of the same folder would take this one's place.
        let weaker = config.files[..target.rank].iter();
        for other in weaker {
            if other.path().parent() == target.path().parent() && servers::has_entry(other, name) {
                let section = servers::section(other, name);
                changes.extend(declaration::remove_entry(scan, &other.file, section, name)?);
            }
        }
        Ok(changes)
    }

    fn link_form(&self, scan: &mut AgentScan<'_>) -> anyhow::Result<LinkForm> {
        let config = OpencodeConfig::read(scan);
        let target = servers::file_for(scan, &config, LINK_NAME, AgentScope::User)?;
        Ok(LinkForm {
            local_type: Some("local"),
            shape: CommandShape::OneList,
            variables_key: "environment",

            // In milliseconds, for the start and for each call.
            settings: vec![("timeout", 120_000.into())],
            ..LinkForm::usual(target.file.clone(), servers::section(target, LINK_NAME))
        })
    }
}
