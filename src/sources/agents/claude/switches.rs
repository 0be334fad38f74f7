//! What moves each of Claude Code's switches.

use anyhow::{bail, ensure};
use serde_json::{Value, json};

use super::places::ClaudePlaces;
use super::policy::{self, DENIED_SERVERS, DENIED_TOOLS, SERVER_NAME};
use super::settings::{
    self, ClaudeLayer, ClaudeSettings, ENABLED_PLUGINS, REJECTED_SERVERS, SKILL_OVERRIDES,
};
use super::state::{ClaudeState, DISABLED_SERVERS};
use super::{ClaudeSetup, servers};
use crate::base::document::Node;
use crate::base::document::change::{KeyChange, KeyPath};
use crate::model::agent::{AgentItem, AgentScope, ItemState, ItemSwitch};
use crate::sources::agents::SwitchRequest;
use crate::sources::agents::file::FileChange;

/// An object of the settings with a key for each item, where the strongest layer decides.
pub struct LayeredSwitch {
    key: &'static str,
    means_on: fn(&Node) -> bool,
    spell: fn(bool) -> Value,
}

pub const PLUGIN: LayeredSwitch = LayeredSwitch {
    key: ENABLED_PLUGINS,
    means_on: |value| value.as_bool() != Some(false),
    spell: Value::Bool,
};

pub const SKILL: LayeredSwitch = LayeredSwitch {
    key: SKILL_OVERRIDES,
    means_on: |value| matches!(value.as_str(), Some("on" | "name-only")),
    spell: |is_on| json!(if is_on { "on" } else { "off" }),
};

/// What one layer says of an item.
struct LayerVerdict<'s> {
    layer: &'s ClaudeLayer,
    is_on: bool,
}

impl LayeredSwitch {
    /// Gives an item its state and its switch.
    pub fn apply(&self, setup: &ClaudeSetup, item: &mut AgentItem, is_on_by_default: bool) {
        let scope = item.scope.private();
        let Ok(own_file) = setup.places.settings_file(scope) else {
            return;
        };

        item.state = match self.verdicts(&setup.settings, item).first() {
            Some(verdict) if verdict.is_on => ItemState::On,
            Some(verdict) => verdict.layer.off(),
            None if is_on_by_default => ItemState::On,
            None => ItemState::Off {
                scope,
                file: own_file.path.clone(),
            },
        };
        item.switch = ItemSwitch::File(match &item.state {
            ItemState::Off { file, .. } => file.clone(),
            _ => own_file.path,
        });
    }

    pub fn changes(
        &self,
        places: &ClaudePlaces,
        settings: &ClaudeSettings,
        item: &AgentItem,
        request: SwitchRequest,
    ) -> anyhow::Result<Vec<FileChange>> {
        let path = KeyPath::new(&[self.key, &item.id.name]);
        let set = KeyChange::Set(path, (self.spell)(request.is_on));
        let verdicts = self.verdicts(settings, item);

        if request.is_on && request.scope.is_none() && !verdicts.is_empty() {
            return Ok(on_wherever_off(&verdicts, item, &set));
        }

        let scope = request.scope.unwrap_or(item.scope.private());
        let mut changes = vec![places.settings_file(scope)?.change(set.clone())];

        // Unless only the user's file is asked for, the switch has to count in this project.
        let is_overruled = verdicts
            .first()
            .is_some_and(|verdict| verdict.layer.scope > scope && verdict.is_on != request.is_on);
        if is_overruled && request.scope != Some(AgentScope::User) {
            changes.push(places.settings_file(AgentScope::Local)?.change(set));
        }
        Ok(changes)
    }

    /// The strongest first.
    fn verdicts<'s>(
        &self,
        settings: &'s ClaudeSettings,
        item: &AgentItem,
    ) -> Vec<LayerVerdict<'s>> {
        let verdict_of = |layer: &'s ClaudeLayer| {
            let is_on = (self.means_on)(layer.at(&[self.key, &item.id.name])?);
            Some(LayerVerdict { layer, is_on })
        };
        settings
            .layers
            .iter()
            .rev()
            .filter_map(verdict_of)
            .collect()
    }
}

/// A project's item leaves the user's file alone where it can, since that speaks for all projects.
fn on_wherever_off(
    verdicts: &[LayerVerdict<'_>],
    item: &AgentItem,
    set: &KeyChange,
) -> Vec<FileChange> {
    let mut changes = Vec::new();
    for (rank, verdict) in verdicts.iter().enumerate() {
        let is_wider = verdict.layer.scope == AgentScope::User && item.scope != AgentScope::User;
        let may_change = rank == 0 || !is_wider;
        if may_change && !verdict.is_on {
            changes.push(verdict.layer.file.change(set.clone()));
        }
    }
    changes
}

/// For one project, this is what `/mcp disable` writes.
pub fn server_off(
    places: &ClaudePlaces,
    server: &AgentItem,
    scope: Option<AgentScope>,
) -> anyhow::Result<Vec<FileChange>> {
    let name = &server.id.name;

    if scope.unwrap_or(server.scope) == AgentScope::User {
        let rule = json!({ SERVER_NAME: name });
        let change = KeyChange::AddItem(KeyPath::new(&[DENIED_SERVERS]), rule);
        return Ok(vec![places.settings_file(AgentScope::User)?.change(change)]);
    }

    let list = KeyPath::new(&places.require_project()?.keys(DISABLED_SERVERS));
    let change = KeyChange::AddItem(list, json!(name));
    Ok(vec![places.state_file.change(change)])
}

pub fn server_on(
    places: &ClaudePlaces,
    settings: &ClaudeSettings,
    state: &ClaudeState,
    server: &AgentItem,
    scope: Option<AgentScope>,
) -> anyhow::Result<Vec<FileChange>> {
    let name = &server.id.name;
    let can_be_rejected = servers::can_be_rejected(server);
    let remove_from = |list: &[&str]| KeyChange::RemoveItem(KeyPath::new(list), json!(name));

    let mut changes = Vec::new();
    for layer in &settings.layers {
        if policy::denies_by_name(layer, name) && reaches(scope, layer, name)? {
            let rules = KeyPath::new(&[DENIED_SERVERS]).items(&[(SERVER_NAME, name)]);
            changes.push(layer.file.change(KeyChange::Remove(rules)));
        }
        if can_be_rejected && layer.rejects(name) && reaches(scope, layer, name)? {
            changes.push(layer.file.change(remove_from(&[REJECTED_SERVERS])));
        }
    }

    if let Some(project) = &places.project
        && scope != Some(AgentScope::User)
    {
        for key in [DISABLED_SERVERS, REJECTED_SERVERS] {
            if state.lists(key, name) && (key == DISABLED_SERVERS || can_be_rejected) {
                changes.push(places.state_file.change(remove_from(&project.keys(key))));
            }
        }
    }
    Ok(changes)
}

pub fn tool(
    places: &ClaudePlaces,
    settings: &ClaudeSettings,
    server: &AgentItem,
    tool: &str,
    request: SwitchRequest,
) -> anyhow::Result<Vec<FileChange>> {
    let own_rule = policy::rule_for(&server.id.name, tool);
    let list = KeyPath::new(DENIED_TOOLS);

    if !request.is_on {
        let file = places.settings_file(request.scope.unwrap_or(server.scope.private()))?;
        return Ok(vec![file.change(KeyChange::AddItem(list, json!(own_rule)))]);
    }

    let hides_it = |rule: &&str| policy::hides(rule, &server.id.name, tool);

    let mut changes = Vec::new();
    for layer in &settings.layers {
        for rule in settings::strings(layer.at(DENIED_TOOLS)).filter(hides_it) {
            ensure!(
                rule == own_rule,
                "the rule `{rule}` in {} hides other tools too; change it there",
                layer.file.path.display()
            );
            if reaches(request.scope, layer, tool)? {
                let change = KeyChange::RemoveItem(list.clone(), json!(rule));
                changes.push(layer.file.change(change));
            }
        }
    }
    Ok(changes)
}

/// Whether switching `name` on in that scope takes it out of a list of this layer.
fn reaches(scope: Option<AgentScope>, layer: &ClaudeLayer, name: &str) -> anyhow::Result<bool> {
    match scope {
        None => Ok(true),
        Some(AgentScope::User) => Ok(layer.scope == AgentScope::User),
        Some(scope) if layer.scope >= scope => Ok(true),
        Some(_) => bail!(
            "`{name}` is off in {}, which Claude Code lets no narrower scope overrule; leave out \
             --scope",
            layer.file.path.display()
        ),
    }
}
