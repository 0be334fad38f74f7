//! Switches Codex's plugins, servers and tools.

use anyhow::{Context, ensure};
use serde_json::{Value, json};

use super::config::{CodexConfig, PLUGINS, SERVERS};
use super::entry::{self, DISABLED_TOOLS, ENABLED_TOOLS};
use super::plugins::CachedPlugin;
use super::stranding::{self, EndpointField};
use crate::base::document::Node;
use crate::base::document::change::{KeyChange, KeyPath};
use crate::model::agent::{AgentItem, AgentScope, ItemKind};
use crate::sources::agents::file::FileChange;
use crate::sources::agents::merged::{self, ENABLED, FlagChange, MergedEntry, MergedFile};
use crate::sources::agents::{AgentScan, SwitchRequest};
use crate::sources::formats::entry::ServerEntry;

/// The tables that hold an item's switches.
struct SwitchTables<'a> {
    path: KeyPath,
    tables: MergedEntry<'a>,

    /// The file that declares the item, or its plugin.
    declaring: &'a MergedFile,

    /// The file of the scope that was asked for.
    in_scope: Option<&'a MergedFile>,

    subject: SwitchSubject<'a>,
}

enum SwitchSubject<'a> {
    Plugin,
    Server(EndpointField<'a>),

    /// As its plugin declares it.
    PluginServer(Box<ServerEntry>),
}

pub fn switch(
    scan: &mut AgentScan<'_>,
    config: &CodexConfig,
    item: &AgentItem,
    request: SwitchRequest,
) -> anyhow::Result<Vec<FileChange>> {
    let found = SwitchTables::find(scan, config, item, request)?;
    let flags = found.tables.flags();
    let mut planned = flags.changes(request, found.declaring, found.in_scope)?;

    // One that its plugin ships switched off needs a word to the contrary.
    if request.is_on && matches!(&found.subject, SwitchSubject::PluginServer(own) if own.disabled) {
        if planned.is_empty() && flags.is_on().is_none() {
            planned.push((found.in_scope.unwrap_or(found.declaring), FlagChange::On));
        }
        for (_, change) in &mut planned {
            *change = FlagChange::On;
        }
    }

    let mut changes = Vec::new();
    for (target, change) in planned {
        let key_changes = match change {
            FlagChange::Off => found.switch_off(target),
            FlagChange::On => found.switch_on(target)?,
            FlagChange::Lift => found.lift(target),
        };
        changes.extend(
            key_changes
                .into_iter()
                .map(|change| target.file.change(change)),
        );
    }
    Ok(changes)
}

pub fn switch_tool(
    scan: &mut AgentScan<'_>,
    config: &CodexConfig,
    server: &AgentItem,
    tool: &str,
    request: SwitchRequest,
) -> anyhow::Result<Vec<FileChange>> {
    let found = SwitchTables::find(scan, config, server, request)?;

    let mut changes = found.list_changes(DISABLED_TOOLS, tool, !request.is_on)?;
    if request.is_on {
        changes.extend(found.list_changes(ENABLED_TOOLS, tool, true)?);
    }
    Ok(changes)
}

impl<'a> SwitchTables<'a> {
    fn find(
        scan: &mut AgentScan<'_>,
        config: &'a CodexConfig,
        item: &AgentItem,
        request: SwitchRequest,
    ) -> anyhow::Result<Self> {
        let name = item.id.name.as_str();
        let gone = || format!("Codex's files no longer declare `{name}`");
        let in_scope = request
            .scope
            .map(|scope| config.file_for(scan, scope))
            .transpose()?;

        let is_own_server = item.id.kind == ItemKind::Server && item.plugin.is_none();
        let section = if is_own_server { SERVERS } else { PLUGINS };
        let key = item.plugin.as_deref().unwrap_or(name);
        let mut tables = merged::entries(scan, &config.files, &[section])
            .remove(key)
            .with_context(gone)?;

        // A table in the user's file would be stranded, or bring the plugin to every project.
        ensure!(
            request.scope != Some(AgentScope::User) || tables.part_in(config.user()).is_some(),
            "only this project has `{key}`; leave out --scope"
        );

        let mut path = KeyPath::new(&[section, key]);
        let mut declaring = tables.0.first().with_context(gone)?.source;
        let subject = if is_own_server {
            let part = *stranding::declaring_part(&tables).with_context(gone)?;
            declaring = part.source;
            SwitchSubject::Server(EndpointField::of(&part.member.value).with_context(gone)?)
        } else if item.id.kind == ItemKind::Plugin {
            SwitchSubject::Plugin
        } else {
            path = path.key(SERVERS).key(name);
            tables = tables.child(SERVERS).child(name);
            let own = shipped_entry(scan, config, key, item).with_context(gone)?;
            SwitchSubject::PluginServer(Box::new(own))
        };

        Ok(Self {
            path,
            tables,
            declaring,
            in_scope,
            subject,
        })
    }

    fn set(&self, key: &str, value: Value) -> KeyChange {
        KeyChange::Set(self.path.clone().key(key), value)
    }

    fn endpoint_in(&self, target: &MergedFile) -> Option<EndpointField<'a>> {
        EndpointField::of(&self.tables.part_in(target)?.member.value)
    }

    fn switch_off(&self, target: &MergedFile) -> Vec<KeyChange> {
        let mut changes = vec![self.set(ENABLED, json!(false))];
        if let SwitchSubject::Server(endpoint) = self.subject
            && self.endpoint_in(target).is_none()
        {
            changes.push(self.set(endpoint.key, json!(endpoint.stand_in())));
        }
        changes
    }

    fn switch_on(&self, target: &MergedFile) -> anyhow::Result<Vec<KeyChange>> {
        let mut changes = vec![self.set(ENABLED, json!(true))];
        if self
            .endpoint_in(target)
            .is_none_or(EndpointField::is_stand_in)
        {
            changes.extend(self.repeat_endpoint()?);
        }
        Ok(changes)
    }

    /// What lets a server's table stand alone while the server runs.
    fn repeat_endpoint(&self) -> anyhow::Result<Option<KeyChange>> {
        let SwitchSubject::Server(endpoint) = self.subject else {
            return Ok(None);
        };
        Ok(Some(
            self.set(endpoint.key, json!(endpoint.repeatable_value()?)),
        ))
    }

    fn lift(&self, target: &MergedFile) -> Vec<KeyChange> {
        // A plugin is off without a table, and its server's may be the only one.
        let is_server = matches!(self.subject, SwitchSubject::Server(_));
        if !is_server && target.rank == self.declaring.rank {
            return vec![self.set(ENABLED, json!(true))];
        }

        let stand_in = self.endpoint_in(target).filter(|field| field.is_stand_in());
        let mut keys = vec![ENABLED];
        keys.extend(stand_in.map(|field| field.key));

        if self
            .tables
            .part_in(target)
            .is_some_and(|part| part.has_only(&keys))
        {
            return vec![KeyChange::Remove(self.path.clone())];
        }

        let removal = |key| KeyChange::Remove(self.path.clone().key(key));
        let mut changes: Vec<_> = keys.into_iter().map(removal).collect();
        if stand_in.is_some() {
            // A URL that may not be repeated leaves the table as its author had it.
            changes.extend(self.repeat_endpoint().ok().flatten());
        }
        changes
    }

    /// What puts a tool on one of the lists, or takes it off.
    fn list_changes(
        &self,
        key: &str,
        tool: &str,
        is_wanted: bool,
    ) -> anyhow::Result<Vec<FileChange>> {
        let lists = self.tables.child(key);
        let strongest = lists.0.last().map(|part| part.source);
        let stronger = strongest.filter(|file| file.rank > self.declaring.rank);
        let target = self.in_scope.or(stronger).unwrap_or(self.declaring);

        let in_effect = match lists.0.iter().rfind(|part| part.source.rank <= target.rank) {
            Some(part) => Some(strings(&part.member.value)),
            None => self.shipped_list(key),
        };
        // With no `enabled_tools`, every tool is on it.
        let is_listed = match &in_effect {
            Some(tools) => tools.iter().any(|listed| listed == tool),
            None => key == ENABLED_TOOLS,
        };
        if is_listed == is_wanted {
            return Ok(Vec::new());
        }

        let mut changes = Vec::new();
        if self.endpoint_in(target).is_none() {
            changes.extend(self.repeat_endpoint()?);
        }

        // A list replaces a weaker one, so a new one starts as a copy.
        let path = self.path.clone().key(key);
        if lists.part_in(target).is_none() {
            let inherited = in_effect.into_iter().flatten();
            changes.extend(inherited.map(|listed| KeyChange::AddItem(path.clone(), json!(listed))));
        }

        changes.push(if is_wanted {
            KeyChange::AddItem(path, json!(tool))
        } else {
            KeyChange::RemoveItem(path, json!(tool))
        });
        Ok(changes
            .into_iter()
            .map(|change| target.file.change(change))
            .collect())
    }

    fn shipped_list(&self, key: &str) -> Option<Vec<String>> {
        match &self.subject {
            SwitchSubject::PluginServer(own) if key == ENABLED_TOOLS => {
                own.tuning.enabled_tools.clone()
            }
            SwitchSubject::PluginServer(own) => Some(own.tuning.disabled_tools.clone()),
            SwitchSubject::Plugin | SwitchSubject::Server(_) => None,
        }
    }
}

fn shipped_entry(
    scan: &mut AgentScan<'_>,
    config: &CodexConfig,
    plugin: &str,
    server: &AgentItem,
) -> Option<ServerEntry> {
    let id = scan.id(ItemKind::Plugin, plugin);
    let item = AgentItem::new(
        id,
        server.scope,
        config.user().path(),
        config.user().switch(),
    );

    let rules = entry::launch_rules(scan);
    let parts = CachedPlugin::find(scan, config, plugin)?.load(scan, item, &rules);
    let mut entries = parts.servers.into_iter().map(|found| found.entry);
    entries.find(|entry| entry.key == server.id.name)
}

fn strings(list: &Node) -> Vec<String> {
    let items = list.items().iter().filter_map(Node::as_str);
    items.map(str::to_owned).collect()
}
