//! Where Copilot CLI keeps a plugin's switch: in `enabledPlugins`, or in the plugin's record.
//!
//! The record counts for a plugin without a marketplace. For the others it counts only while the
//! user's settings have no `enabledPlugins` at all. So adding that key would switch them all off.

use std::collections::HashMap;

use anyhow::ensure;
use serde_json::json;

use super::plugins::{self, CopilotPlugin, CopilotRecord, RECORDS};
use super::settings::{CopilotLayer, CopilotSettings};
use crate::base::document::Node;
use crate::base::document::change::{KeyChange, KeyPath};
use crate::model::agent::{AgentItem, AgentScope, ItemState};
use crate::sources::agents::SwitchRequest;
use crate::sources::agents::file::{AgentFile, FileChange};

const ENABLED: &str = "enabledPlugins";

pub struct PluginSwitches<'a> {
    settings: &'a CopilotSettings,
    records: HashMap<String, CopilotRecord<'a>>,

    /// Each plugin's keys in `enabledPlugins`, the weakest first.
    keys: HashMap<&'a str, Vec<PluginVerdict<'a>>>,
}

/// What one file says of a plugin.
#[derive(Clone, Copy)]
struct PluginVerdict<'a> {
    layer: &'a CopilotLayer,
    is_on: bool,
}

impl<'a> PluginSwitches<'a> {
    pub fn new(settings: &'a CopilotSettings) -> Self {
        let mut keys: HashMap<&str, Vec<_>> = HashMap::new();
        for layer in settings.plugin_layers() {
            for member in layer.get(ENABLED).into_iter().flat_map(Node::members) {
                // A key without a marketplace does nothing.
                if let Some(is_on) = member.value.as_bool()
                    && member.key.contains('@')
                {
                    let verdict = PluginVerdict { layer, is_on };
                    keys.entry(&member.key).or_default().push(verdict);
                }
            }
        }

        let records = plugins::records(settings).map(|record| (record.full_name(), record));
        Self {
            settings,
            records: records.collect(),
            keys,
        }
    }

    pub fn state(&self, name: &str) -> ItemState {
        let verdict = self.verdict(name);
        if verdict.is_on {
            ItemState::On
        } else {
            verdict.layer.off_state()
        }
    }

    /// The file that a switch without a scope writes.
    pub fn file(&self, plugin: &CopilotPlugin) -> &'a AgentFile {
        let verdict = self.verdict(&plugin.name);
        let is_users = verdict.layer.scope == AgentScope::User && plugin.scope == AgentScope::User;

        match self.settings.layer(AgentScope::Local) {
            _ if is_users || (!verdict.is_on && self.is_own_project_file(verdict.layer)) => {
                &verdict.layer.file
            }
            Ok(private) => &private.file,
            Err(_) => &verdict.layer.file,
        }
    }

    fn keys_of(&self, name: &str) -> &[PluginVerdict<'a>] {
        self.keys.get(name).map_or(&[], Vec::as_slice)
    }

    fn verdict(&self, name: &str) -> PluginVerdict<'a> {
        let last_key = self.keys_of(name).last().copied();
        last_key.unwrap_or_else(|| match self.deciding_record(name) {
            Some(record) => PluginVerdict {
                layer: &self.settings.state,
                is_on: record.is_enabled(),
            },
            None => PluginVerdict {
                layer: &self.settings.user,
                is_on: false,
            },
        })
    }

    /// The plugin's record, if that holds the user's switch.
    fn deciding_record(&self, name: &str) -> Option<&CopilotRecord<'a>> {
        let record = self.records.get(name);
        record.filter(|record| record.marketplace.is_none() || !self.user_has_keys())
    }

    fn user_has_keys(&self) -> bool {
        self.settings.user.get(ENABLED).is_some()
    }

    /// Claude Code's files are never written for Copilot, since that would switch both.
    fn is_own_project_file(&self, layer: &CopilotLayer) -> bool {
        let mut own_layers = self.settings.own_layers();
        layer.scope != AgentScope::User && own_layers.any(|own| own.file == layer.file)
    }

    pub fn switch(
        &self,
        plugin: &AgentItem,
        request: SwitchRequest,
    ) -> anyhow::Result<Vec<FileChange>> {
        let name = &plugin.id.name;
        let scopes = match request.scope {
            Some(scope) => vec![scope],
            None if request.is_on => self.scopes_to_lift(plugin),
            None if self.verdict(name).layer.scope == AgentScope::User => {
                vec![plugin.scope.private()]
            }
            None => vec![AgentScope::Local],
        };

        let set = |scope| self.set(name, scope, request.is_on);
        scopes.into_iter().map(set).collect()
    }

    /// Each scope in which it is off.
    fn scopes_to_lift(&self, plugin: &AgentItem) -> Vec<AgentScope> {
        let name = &plugin.id.name;
        let verdict = self.verdict(name);
        if verdict.is_on {
            return Vec::new();
        }
        if self.keys_of(name).is_empty() {
            return vec![plugin.scope.private()];
        }

        let mut scopes = Vec::new();
        for key in self.keys_of(name).iter().filter(|key| !key.is_on) {
            if key.layer.scope == AgentScope::User || self.is_own_project_file(key.layer) {
                scopes.push(key.layer.scope);
            } else if key.layer.file == verdict.layer.file {
                scopes.push(AgentScope::Local);
            }
        }
        scopes
    }

    fn set(&self, name: &str, scope: AgentScope, is_on: bool) -> anyhow::Result<FileChange> {
        let record = self.deciding_record(name);
        if let Some(record) = record
            && scope == AgentScope::User
        {
            let mut fields = vec![("name", record.name)];
            fields.extend(
                record
                    .fields
                    .text("marketplace")
                    .map(|text| ("marketplace", text)),
            );

            let path = KeyPath::new(&[RECORDS]).items(&fields).key("enabled");
            let change = KeyChange::Set(path, json!(is_on));
            return Ok(self.settings.state.file.change(change));
        }

        ensure!(
            record.is_none_or(|record| record.marketplace.is_some()),
            "`{name}` has no marketplace, so Copilot CLI switches it only for every project; \
             leave out --scope"
        );

        let leans_on_record =
            |record: &CopilotRecord<'_>| record.marketplace.is_some() && record.is_enabled();
        ensure!(
            scope != AgentScope::User
                || self.user_has_keys()
                || !self.records.values().any(leans_on_record),
            "a first key in `{ENABLED}` would switch off Copilot CLI's other plugins; \
             use --scope local, or `copilot plugin install {name}`"
        );

        let change = KeyChange::Set(KeyPath::new(&[ENABLED, name]), json!(is_on));
        Ok(self.settings.layer(scope)?.file.change(change))
    }
}
