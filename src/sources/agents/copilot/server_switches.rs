//! The ways in which Copilot CLI keeps a server, or one of its tools, from the model.

use anyhow::{bail, ensure};
use serde_json::json;

use super::entry::{self, EVERY_TOOL};
use super::servers::ServersFile;
use super::settings::CopilotSettings;
use crate::base::document::Node;
use crate::base::document::change::{KeyChange, KeyPath};
use crate::model::agent::{AgentItem, AgentScope, ItemState, ItemSwitch};
use crate::sources::agents::file::FileChange;
use crate::sources::agents::{AgentScan, FoundServer, SwitchRequest};

/// The lists of all the settings files add up.
const DISABLED: &str = "disabledMcpServers";

/// Gives a server its state and its switch.
pub fn apply(settings: &CopilotSettings, server: &mut FoundServer) {
    let item = &mut server.item;

    if server.entry.disabled && item.plugin.is_some() {
        let reason = "Its plugin's own file disables it, and no setting undoes that.";
        item.switch = ItemSwitch::Absent(reason.to_owned());
        if item.is_on() {
            item.state = ItemState::NotLoaded(reason.to_owned());
        }
        return;
    }

    if server.entry.disabled {
        item.state = ItemState::Off {
            scope: item.scope,
            file: item.file.clone(),
        };
        return;
    }

    let mut layers = settings.own_layers();
    let disabling = layers.find(|layer| layer.lists(DISABLED, &item.id.name));
    if let Some(layer) = disabling.or(settings.layer(item.scope.private()).ok()) {
        item.switch = ItemSwitch::File(layer.file.path.clone());
    }
    if let Some(layer) = disabling
        && item.is_on()
    {
        item.state = layer.off_state();
    }
}

pub fn switch(
    scan: &mut AgentScan<'_>,
    settings: &CopilotSettings,
    server: &AgentItem,
    request: SwitchRequest,
) -> anyhow::Result<Vec<FileChange>> {
    let name = &server.id.name;
    let list = || KeyPath::new(&[DISABLED]);

    if !request.is_on {
        let layer = settings.layer(request.scope.unwrap_or(server.scope.private()))?;
        let change = KeyChange::AddItem(list(), json!(name));
        return Ok(vec![layer.file.change(change)]);
    }

    let mut changes = Vec::new();
    for layer in settings.own_layers() {
        if layer.lists(DISABLED, name) && request.may_lift(layer.scope, &server.id)? {
            let change = KeyChange::RemoveItem(list(), json!(name));
            changes.push(layer.file.change(change));
        }
    }

    if server.plugin.is_none() {
        let servers = ServersFile::declaring(scan, server);
        if fields(&servers, name).is_some_and(entry::is_disabled)
            && request.may_lift(servers.scope, &server.id)?
        {
            let path = KeyPath::new(servers.keys()).key(name).key("disabled");
            changes.push(servers.file.change(KeyChange::Set(path, json!(false))));
        }
    }
    Ok(changes)
}

pub fn switch_tool(
    scan: &mut AgentScan<'_>,
    server: &AgentItem,
    tool: &str,
    request: SwitchRequest,
) -> anyhow::Result<Vec<FileChange>> {
    if let Some(plugin) = &server.plugin {
        bail!(
            "Copilot CLI hides a tool only in the server's entry, which belongs to the plugin \
             `{plugin}`; disable the server instead"
        );
    }

    let is_users = |scope| scope == AgentScope::User;
    ensure!(
        is_users(request.scope.unwrap_or(server.scope)) == is_users(server.scope),
        "Copilot CLI hides a tool in the server's entry, which is in {}; leave out --scope",
        scan.host.abbreviate(&server.file)
    );

    let name = &server.id.name;
    let servers = ServersFile::declaring(scan, server);
    let list = |key| KeyPath::new(servers.keys()).key(name).key(key);
    if !request.is_on {
        let change = KeyChange::AddItem(list("excludeTools"), json!(tool));
        return Ok(vec![servers.file.change(change)]);
    }

    let change = KeyChange::RemoveItem(list("excludeTools"), json!(tool));
    let mut changes = vec![servers.file.change(change)];

    let chosen = fields(&servers, name).and_then(|fields| fields.get("tools"));
    if chosen.is_some_and(|chosen| chosen.strings().all(|listed| listed != EVERY_TOOL)) {
        let change = KeyChange::AddItem(list("tools"), json!(tool));
        changes.push(servers.file.change(change));
    }
    Ok(changes)
}

fn fields<'f>(servers: &'f ServersFile, name: &str) -> Option<&'f Node> {
    let root = &servers.document.as_ref()?.root;
    root.at(servers.keys())?.get(name)
}
