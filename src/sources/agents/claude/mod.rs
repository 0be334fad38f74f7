//! Claude Code: servers in `.claude.json` and `.mcp.json`, plugins from marketplaces, and switches
//! in three layers of settings.

mod commands;
mod installs;
mod options;
mod places;
mod plugins;
mod policy;
mod servers;
mod settings;
mod skills;
mod state;
mod switches;

use std::path::PathBuf;

use self::installs::ClaudeRegistry;
use self::places::ClaudePlaces;
use self::settings::ClaudeSettings;
use self::state::ClaudeState;
use super::adoption::WrittenCommand;
use super::declaration;
use super::file::FileChange;
use super::link::LinkForm;
use super::{Agent, AgentInventory, AgentScan, SwitchRequest};
use crate::model::agent::{AgentItem, AgentScope, ItemKind};
use crate::model::server::{NamedValue, NewEndpoint};

pub struct Claude;

/// What all its items depend on, read once.
struct ClaudeSetup {
    places: ClaudePlaces,
    settings: ClaudeSettings,
    state: ClaudeState,
}

impl ClaudeSetup {
    fn read(scan: &mut AgentScan<'_>, places: ClaudePlaces) -> Self {
        Self {
            settings: ClaudeSettings::read(scan, &places),
            state: ClaudeState::read(scan, &places),
            places,
        }
    }
}

impl Agent for Claude {
    fn read(&self, scan: &mut AgentScan<'_>) -> Option<AgentInventory> {
        let places = ClaudePlaces::find(scan);
        if !scan.exists(&places.state_file.path) && !scan.exists(&places.folder) {
            return None;
        }

        let setup = ClaudeSetup::read(scan, places);
        let mut inventory = AgentInventory::default();
        servers::add_loose(scan, &setup, &mut inventory);
        skills::add_loose(scan, &setup, &mut inventory);
        plugins::add_all(scan, &setup, &mut inventory);
        servers::pass_over_duplicates(&mut inventory.servers);
        Some(inventory)
    }

    fn user_folder(&self, scan: &AgentScan<'_>) -> PathBuf {
        places::user_folder(scan)
    }

    fn switch(
        &self,
        scan: &mut AgentScan<'_>,
        item: &AgentItem,
        request: SwitchRequest,
    ) -> anyhow::Result<Vec<FileChange>> {
        let places = ClaudePlaces::find(scan);
        let settings = ClaudeSettings::read(scan, &places);

        match item.id.kind {
            ItemKind::Plugin => switches::PLUGIN.changes(&places, &settings, item, request),
            ItemKind::Skill => switches::SKILL.changes(&places, &settings, item, request),
            ItemKind::Server if request.is_on => {
                let state = ClaudeState::read(scan, &places);
                switches::server_on(&places, &settings, &state, item, request.scope)
            }
            ItemKind::Server => switches::server_off(&places, item, request.scope),
        }
    }

    fn switch_tool(
        &self,
        scan: &mut AgentScan<'_>,
        server: &AgentItem,
        tool: &str,
        request: SwitchRequest,
    ) -> anyhow::Result<Vec<FileChange>> {
        let places = ClaudePlaces::find(scan);
        let settings = ClaudeSettings::read(scan, &places);
        switches::tool(&places, &settings, server, tool, request)
    }

    fn add_server(
        &self,
        scan: &mut AgentScan<'_>,
        name: &str,
        endpoint: &NewEndpoint,
        values: &[NamedValue],
        scope: AgentScope,
    ) -> anyhow::Result<Vec<FileChange>> {
        let entry = declaration::typed_entry(endpoint);
        let places = ClaudePlaces::find(scan);
        let file = places.servers_file(scope)?;
        let entry = NamedValue::add_all(values, endpoint.values_key(), entry);
        declaration::add_entry(scan, &file, &places.servers_keys(scope)?, name, entry)
    }

    fn own_commands(&self, scan: &mut AgentScan<'_>) -> anyhow::Result<Vec<WrittenCommand>> {
        commands::find(scan)
    }

    fn remove_server(
        &self,
        scan: &mut AgentScan<'_>,
        name: &str,
        scope: AgentScope,
    ) -> anyhow::Result<Vec<FileChange>> {
        let places = ClaudePlaces::find(scan);
        let file = places.servers_file(scope)?;
        declaration::remove_entry(scan, &file, &places.servers_keys(scope)?, name)
    }

    fn link_form(&self, scan: &mut AgentScan<'_>) -> anyhow::Result<LinkForm> {
        let file = ClaudePlaces::find(scan).state_file;
        Ok(LinkForm {
            local_type: Some("stdio"),
            settings: vec![("alwaysLoad", true.into())],
            ..LinkForm::usual(file, &[places::SERVERS])
        })
    }

    fn stored_plugins(&self, scan: &mut AgentScan<'_>) -> Vec<PathBuf> {
        let places = ClaudePlaces::find(scan);
        let setup = ClaudeSetup::read(scan, places);
        ClaudeRegistry::read(scan, &setup).folders(&setup)
    }
}
