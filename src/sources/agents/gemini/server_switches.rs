//! The ways in which Gemini CLI keeps a server, or one of its tools, from the model.

use anyhow::{bail, ensure};
use serde_json::json;

use super::entry::tool_name;
use super::settings::{self, GeminiLayer, GeminiSettings, OffList};
use super::trust::{FolderTrust, UNTRUSTED};
use crate::base::document::change::{KeyChange, KeyPath};
use crate::base::document::{Document, Node, Syntax};
use crate::model::agent::{AgentItem, AgentScope, ItemId, ItemState, ItemSwitch};
use crate::sources::agents::file::{AgentFile, FileChange};
use crate::sources::agents::{AgentScan, SwitchRequest};

const ALLOWED: &[&str] = &["mcp", "allowed"];
const EXCLUDED: OffList = OffList {
    keys: &["mcp", "excluded"],
    ignores_case: false,
};

pub struct ServerSwitches<'a> {
    settings: &'a GeminiSettings,

    /// The user's switches, by name in lower case.
    file: AgentFile,
    document: Option<Document>,
    is_broken: bool,

    /// What every `mcp.allowed` has. If that is nothing, all servers are allowed.
    allowed: Vec<&'a str>,
}

impl<'a> ServerSwitches<'a> {
    pub fn read(scan: &mut AgentScan<'_>, settings: &'a GeminiSettings) -> Self {
        let path = settings::user_folder(scan).join("mcp-server-enablement.json");
        let file = AgentFile::new(path, Syntax::Json);
        let document = scan.document_or_else(&file, "Gemini CLI starts no server");

        let lists = settings.in_force().filter_map(|layer| layer.list(ALLOWED));
        let allowed = lists.reduce(|mut common, list| {
            common.retain(|name| list.iter().any(|other| id(other) == id(name)));
            common
        });

        Self {
            settings,
            is_broken: document.is_none() && file.path.exists(),
            file,
            document,
            allowed: allowed.unwrap_or_default(),
        }
    }

    /// Gives a server its state and its switch.
    pub fn apply(&self, server: &mut AgentItem) {
        let off_state = self.off_state(&server.id.name);
        server.switch = ItemSwitch::File(match (&off_state, server.scope) {
            (Some(ItemState::Off { file, .. }), _) => file.clone(),
            (_, AgentScope::User) => self.file.path.clone(),
            (_, scope) => self.settings.file_of(scope).path.clone(),
        });

        if !server.is_on() {
            return;
        }
        if let Some(state) = off_state {
            server.state = state;
        } else if self.settings.trust == FolderTrust::Refused {
            server.state = ItemState::NotLoaded(UNTRUSTED.to_owned());
        } else if self.is_broken {
            let reason = "Gemini CLI starts no server while mcp-server-enablement.json is broken.";
            server.state = ItemState::NotLoaded(reason.to_owned());
        }
    }

    fn off_state(&self, name: &str) -> Option<ItemState> {
        if self.is_off_for_user(name) {
            return Some(ItemState::Off {
                scope: AgentScope::User,
                file: self.file.path.clone(),
            });
        }

        let unlisted = || Some(self.not_allowing(name).first()?.off_state());
        EXCLUDED.state(self.settings, name).or_else(unlisted)
    }

    fn is_off_for_user(&self, name: &str) -> bool {
        let root = self.document.as_ref().map(|document| &document.root);
        let switch = root.and_then(|root| root.at(&[&id(name), "enabled"]));
        switch.and_then(Node::as_bool) == Some(false)
    }

    /// The layers whose `mcp.allowed` keeps it off.
    fn not_allowing(&self, name: &str) -> Vec<&'a GeminiLayer> {
        if self.allowed.is_empty() || self.allowed.contains(&name) {
            return Vec::new();
        }

        let lacks_it = |list: Vec<&str>| !list.contains(&name);
        let layers = self.settings.in_force();
        layers
            .filter(|layer| layer.list(ALLOWED).is_some_and(lacks_it))
            .collect()
    }

    fn lift(&self, server: &ItemId, request: SwitchRequest) -> anyhow::Result<Vec<FileChange>> {
        let name = &server.name;
        let mut changes = EXCLUDED.lift(self.settings, server, request)?;

        if self.is_off_for_user(name) && request.may_lift(AgentScope::User, server)? {
            let change = KeyChange::Remove(KeyPath::new(&[&id(name)]));
            changes.push(self.file.change(change));
        }

        for layer in self.not_allowing(name) {
            if request.may_lift(layer.scope, server)? {
                let change = KeyChange::AddItem(KeyPath::new(ALLOWED), json!(name));
                changes.push(layer.file.change(change));
            }
        }
        Ok(changes)
    }
}

fn id(name: &str) -> String {
    name.trim().to_lowercase()
}

pub fn switch(
    scan: &mut AgentScan<'_>,
    server: &AgentItem,
    request: SwitchRequest,
) -> anyhow::Result<Vec<FileChange>> {
    let name = &server.id.name;
    let settings = GeminiSettings::read(scan);
    let switches = ServerSwitches::read(scan, &settings);
    if request.is_on {
        return switches.lift(&server.id, request);
    }

    let change = match request.scope.unwrap_or(server.scope) {
        AgentScope::User => {
            let path = KeyPath::new(&[&id(name), "enabled"]);
            switches.file.change(KeyChange::Set(path, json!(false)))
        }
        scope => EXCLUDED.add(&settings::file(scan, scope)?, name),
    };
    Ok(vec![change])
}

/// An extension's files stay as they are: an entry in the settings adds to its server's.
pub fn switch_tool(
    scan: &mut AgentScan<'_>,
    server: &AgentItem,
    tool: &str,
    request: SwitchRequest,
) -> anyhow::Result<Vec<FileChange>> {
    let name = server.id.name.as_str();
    let settings = GeminiSettings::read(scan);
    let layer = settings.deciding(&["mcpServers", name]);

    let scope = request.scope.or(layer.map(|layer| layer.scope));
    let file = settings::file(scan, scope.unwrap_or(AgentScope::User))?;
    if let Some(layer) = layer {
        ensure!(
            layer.file == file,
            "Gemini CLI hides a tool in the server's entry, which is in {}; leave out --scope",
            scan.host.abbreviate(&layer.file.path)
        );
    }

    let list = |key| KeyPath::new(&["mcpServers", name, key]);
    if !request.is_on {
        let change = KeyChange::AddItem(list("excludeTools"), json!(tool));
        return Ok(vec![file.change(change)]);
    }

    if let Some(extension) = &server.plugin
        && let Some(manifest) = scan.document(&AgentFile::new(server.file.clone(), Syntax::Json))
        && (excludes(&manifest, name, tool) || leaves_out(&manifest, name, tool))
    {
        bail!("the extension `{extension}` hides `{tool}` itself, and no setting undoes that");
    }

    let mut changes = Vec::new();
    if layer.is_some_and(|layer| excludes(&layer.document, name, tool)) {
        changes.push(file.change(KeyChange::RemoveItem(list("excludeTools"), json!(tool))));
    }
    if layer.is_some_and(|layer| leaves_out(&layer.document, name, tool)) {
        changes.push(file.change(KeyChange::AddItem(list("includeTools"), json!(tool))));
    }
    Ok(changes)
}

fn excludes(document: &Document, server: &str, tool: &str) -> bool {
    let list = document.root.at(&["mcpServers", server, "excludeTools"]);
    list.is_some_and(|list| list.strings().any(|listed| listed == tool))
}

fn leaves_out(document: &Document, server: &str, tool: &str) -> bool {
    let list = document.root.at(&["mcpServers", server, "includeTools"]);
    list.is_some_and(|list| list.strings().all(|listed| tool_name(listed) != tool))
}
