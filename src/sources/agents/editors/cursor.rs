//! Cursor: servers in `.cursor/mcp.json`, local plugins, and skills in its own and others' folders.

use std::path::PathBuf;

use anyhow::bail;
use serde_json::json;

use super::{EditorPlugin, EditorServers, entry};
use crate::base::document::Syntax;
use crate::model::agent::{AgentItem, AgentScope, ItemKind};
use crate::model::plugin::PluginFormat;
use crate::model::server::{NamedValue, NewEndpoint};
use crate::sources::agents::adoption::{ServerTable, WrittenCommand};
use crate::sources::agents::file::{AgentFile, FileChange};
use crate::sources::agents::link::LinkForm;
use crate::sources::agents::placeholders::VariableSyntax;
use crate::sources::agents::skills::SkillSearch;
use crate::sources::agents::{
    Agent, AgentInventory, AgentScan, SwitchRequest, declaration, plugins,
};

const SERVERS: &str = "mcpServers";
const ENVIRONMENT: VariableSyntax = VariableSyntax::Prefixed("${env:");

const SKILL_FOLDERS: &[&str] = &[
    ".codex/skills",
    ".claude/skills",
    ".agents/skills",
    ".cursor/skills",
];

const SKILL_SEARCH: SkillSearch = SkillSearch {
    depth: 4,
    follows_linked_file: true,
};

pub struct CursorEditor;

impl Agent for CursorEditor {
    fn read(&self, scan: &mut AgentScan<'_>) -> Option<AgentInventory> {
        let folder = self.user_folder(scan);
        if !scan.exists(&folder) {
            return None;
        }

        let mut scopes = vec![AgentScope::User];
        scopes.extend(super::project_away_from_home(scan).map(|_| AgentScope::Project));

        let mut inventory = AgentInventory::default();
        let rules = entry::launch_rules(scan, &[ENVIRONMENT]);
        for scope in scopes {
            let servers = EditorServers {
                file: servers_file(scan, scope).ok()?,
                key: SERVERS,
                scope,
                rules: &rules,
            };
            servers.add_to(scan, &mut inventory);
        }
        super::add_skills(scan, &mut inventory, |_| SKILL_FOLDERS, SKILL_SEARCH);

        let rules = entry::launch_rules(scan, &[ENVIRONMENT, VariableSyntax::Braced]);
        for folder in scan.subfolders(&folder.join("plugins/local")) {
            let name = super::folder_name(&folder);
            let plugin = EditorPlugin {
                item: super::unswitchable(scan, ItemKind::Plugin, &name, AgentScope::User, &folder),
                folder,
                formats: &[
                    PluginFormat::Cursor,
                    PluginFormat::AgentPlugins,
                    PluginFormat::Claude,
                ],
                root_names: &["CURSOR_PLUGIN_ROOT", "CLAUDE_PLUGIN_ROOT", "PLUGIN_ROOT"],
                rules: &rules,
            };
            plugin.add_to(scan, &mut inventory);
        }
        Some(inventory)
    }

    fn user_folder(&self, scan: &AgentScan<'_>) -> PathBuf {
        scan.host.home.join(".cursor")
    }

    fn switch(
        &self,
        scan: &mut AgentScan<'_>,
        _: &AgentItem,
        _: SwitchRequest,
    ) -> anyhow::Result<Vec<FileChange>> {
        bail!(super::no_switch(scan.agent))
    }

    fn add_server(
        &self,
        scan: &mut AgentScan<'_>,
        name: &str,
        endpoint: &NewEndpoint,
        values: &[NamedValue],
        scope: AgentScope,
    ) -> anyhow::Result<Vec<FileChange>> {
        // Cursor finds out by itself which transport a URL speaks.
        let entry = match endpoint {
            NewEndpoint::Command { .. } => declaration::typed_entry(endpoint),
            NewEndpoint::Url { url, .. } => json!({ "url": url }),
        };

        let file = servers_file(scan, scope)?;
        let entry = NamedValue::add_all(values, endpoint.values_key(), entry);
        declaration::add_entry(scan, &file, &[SERVERS], name, entry)
    }

    fn own_commands(&self, scan: &mut AgentScan<'_>) -> anyhow::Result<Vec<WrittenCommand>> {
        let file = servers_file(scan, AgentScope::User)?;
        ServerTable::of_user(&file, &[SERVERS]).read(scan)
    }

    fn remove_server(
        &self,
        scan: &mut AgentScan<'_>,
        name: &str,
        scope: AgentScope,
    ) -> anyhow::Result<Vec<FileChange>> {
        let file = servers_file(scan, scope)?;
        declaration::remove_entry(scan, &file, &[SERVERS], name)
    }

    fn link_form(&self, scan: &mut AgentScan<'_>) -> anyhow::Result<LinkForm> {
        Ok(LinkForm {
            local_type: Some("stdio"),
            ..LinkForm::usual(servers_file(scan, AgentScope::User)?, &[SERVERS])
        })
    }

    fn stored_plugins(&self, scan: &mut AgentScan<'_>) -> Vec<PathBuf> {
        let cache = scan.host.home.join(".cursor/plugins/cache");
        plugins::versions_in_use(scan, &cache)
    }
}

fn servers_file(scan: &AgentScan<'_>, scope: AgentScope) -> anyhow::Result<AgentFile> {
    let base = match scope {
        AgentScope::User => &scan.host.home,
        AgentScope::Project | AgentScope::Local => scan.require_project()?,
    };
    Ok(AgentFile::new(base.join(".cursor/mcp.json"), Syntax::Jsonc))
}
