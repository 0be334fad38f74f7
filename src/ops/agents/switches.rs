//! Moving an agent's own switches.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::PathBuf;

use super::{ask, blame_broken_file, read};
use crate::base::text;
use crate::model::agent::{
    AgentItem, AgentName, AgentScope, ItemId, ItemKind, ItemState, ItemSwitch, without_marketplace,
};
use crate::model::switch::{Position, Switched};
use crate::ops::{Backend, OpError, OpResult};
use crate::sources::agents::file::FileChange;
use crate::sources::agents::{AgentInventory, SwitchRequest, history};

/// How many names the summary of a change has room for.
const MAX_NAMES_IN_SUMMARY: usize = 3;

pub struct SwitchedItems {
    /// One for each item, in their order.
    pub outcomes: Vec<OpResult<Switched>>,

    /// The files that changed.
    pub files: Vec<PathBuf>,
}

/// The items of these names. A plugin's name may leave out its marketplace.
pub async fn find(
    backend: &Backend,
    agent: AgentName,
    names: Vec<String>,
    kind: Option<ItemKind>,
) -> OpResult<Vec<ItemId>> {
    backend
        .blocking(move |backend| {
            let inventory = read(backend, agent)?;
            let ids = inventory.items().map(|item| &item.id);
            let ids: Vec<&ItemId> = ids
                .filter(|id| kind.is_none_or(|kind| id.kind == kind))
                .collect();

            let kind = kind.map_or("plugin, server or skill", ItemKind::word);
            let kind = format!("{kind} of {}", agent.title());
            let found = names.iter().map(|name| find_one(&ids, name, &kind));
            let found: OpResult<Vec<ItemId>> = found.collect();
            found.map_err(|unknown| blame_broken_file(backend, agent, unknown))
        })
        .await
}

/// As in the workspace, a plugin goes before a server of its name.
fn find_one(ids: &[&ItemId], name: &str, kind: &str) -> OpResult<ItemId> {
    if let Some(id) = ids.iter().find(|id| id.name == name) {
        return Ok(ItemId::clone(id));
    }

    let is_its_plugin =
        |id: &&&ItemId| id.kind == ItemKind::Plugin && without_marketplace(&id.name) == name;
    match Vec::from_iter(ids.iter().filter(is_its_plugin))[..] {
        [only] => Ok(ItemId::clone(only)),
        [] => {
            let known = ids.iter().map(|id| id.name.as_str());
            Err(OpError::Invalid(text::unknown_name(kind, name, known)))
        }
        ref several => {
            let names = Vec::from_iter(several.iter().map(|id| id.name.as_str())).join(", ");
            Err(OpError::Invalid(format!(
                "several plugins are called `{name}`; name one of {names}"
            )))
        }
    }
}

/// Moves each switch, as one step for `undo`, and gives each its own outcome.
///
/// The outcome is what the agent's files say afterwards, so a switch that another overrules fails.
pub async fn set(
    backend: &Backend,
    items: Vec<ItemId>,
    position: Position,
    scope: Option<AgentScope>,
) -> OpResult<SwitchedItems> {
    let set_now = move |backend: &Backend| {
        let mut before = Inventories::new(backend);
        let mut changes = Vec::new();
        let mut wanted = Vec::new();
        let mut moves = Vec::new();

        for id in &items {
            let planned = plan_switch(backend, &mut before, id, position, scope);
            wanted.push(planned.map(|planned| {
                if !planned.changes.is_empty() {
                    let is_on = planned.switched.is_on;
                    moves.push(MovedSwitch { id, is_on });
                }

                // Two switches may each make room in one key, and the second would empty it again.
                let mut new_changes = planned.changes;
                new_changes.retain(|change| !changes.contains(change));
                changes.extend(new_changes);
                planned.switched
            }));
        }
        let applied = history::apply(backend.host(), &summary(&moves), &changes)?;

        let mut after = Inventories::new(backend);
        let outcomes = items.iter().zip(wanted);
        let outcomes = outcomes.map(|(id, wanted)| confirm(&mut after, id, wanted?));
        Ok(SwitchedItems {
            outcomes: outcomes.collect(),
            files: applied.files,
        })
    };
    backend.for_agents(None).write(set_now).await
}

/// Hides one of a server's tools from the agent's model, or shows it again.
pub async fn set_tool(
    backend: &Backend,
    server: ItemId,
    tool: String,
    is_on: bool,
) -> OpResult<()> {
    let set_now = move |backend: &Backend| {
        let mut inventories = Inventories::new(backend);
        let item = inventories.item(&server)?;

        let request = SwitchRequest { is_on, scope: None };
        let changes = ask(backend, server.agent, |rules, scan| {
            rules.switch_tool(scan, item, &tool, request)
        })?;

        let verb = if is_on { "show" } else { "hide" };
        let agent = server.agent.title();
        let summary = format!("{verb} the tool {tool} of {} in {agent}", server.name);
        history::apply(backend.host(), &summary, &changes)?;
        Ok(())
    };
    backend.for_agents(None).write(set_now).await
}

/// Reads each agent once, when it is first asked for.
struct Inventories<'a> {
    backend: &'a Backend,
    by_agent: BTreeMap<AgentName, AgentInventory>,
}

impl<'a> Inventories<'a> {
    fn new(backend: &'a Backend) -> Self {
        Self {
            backend,
            by_agent: BTreeMap::new(),
        }
    }

    fn item(&mut self, id: &ItemId) -> OpResult<&AgentItem> {
        let inventory = match self.by_agent.entry(id.agent) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(slot) => slot.insert(read(self.backend, id.agent)?),
        };

        let found = inventory.items().find(|item| item.id == *id);
        found.ok_or_else(|| {
            let agent = id.agent.title();
            OpError::failed(format!("{agent} no longer has `{}`", id.name))
        })
    }
}

struct PlannedSwitch {
    switched: Switched,
    changes: Vec<FileChange>,
}

fn plan_switch(
    backend: &Backend,
    inventories: &mut Inventories<'_>,
    id: &ItemId,
    position: Position,
    scope: Option<AgentScope>,
) -> OpResult<PlannedSwitch> {
    let item = inventories.item(id)?;
    if let ItemSwitch::Absent(reason) = &item.switch {
        return Err(OpError::failed(format!(
            "`{}` has no switch. {reason}",
            id.name
        )));
    }

    let was_on = item.is_switched_on();
    let is_on = position.is_on(was_on);
    let switched = Switched { was_on, is_on };

    // What is off in one scope may still be wanted off in another, and apart from its plugin.
    let is_done = is_on == was_on && scope.is_none() && item.state != ItemState::PluginOff;
    if is_done {
        let changes = Vec::new();
        return Ok(PlannedSwitch { switched, changes });
    }

    let request = SwitchRequest { is_on, scope };
    let changes = ask(backend, id.agent, |rules, scan| {
        rules.switch(scan, item, request)
    })?;
    Ok(PlannedSwitch { switched, changes })
}

fn confirm(inventories: &mut Inventories<'_>, id: &ItemId, wanted: Switched) -> OpResult<Switched> {
    let item = inventories.item(id)?;
    if item.is_on() == wanted.is_on {
        return Ok(wanted);
    }

    let name = &id.name;
    let agent = id.agent.title();
    Err(OpError::failed(match item.why_off() {
        Some(reason) => format!("{agent} still does not load `{name}`. {reason}"),
        None => format!("{agent} still loads `{name}` here: a narrower scope switches it on"),
    }))
}

struct MovedSwitch<'a> {
    id: &'a ItemId,
    is_on: bool,
}

/// Such as "disable sentry, figma in Claude Code".
fn summary(moves: &[MovedSwitch<'_>]) -> String {
    let Some(first) = moves.first() else {
        return String::new();
    };

    let verb = match first.is_on {
        _ if moves.iter().any(|other| other.is_on != first.is_on) => "switch",
        true => "enable",
        false => "disable",
    };
    let what = if moves.len() > MAX_NAMES_IN_SUMMARY {
        format!("{} things", moves.len())
    } else {
        Vec::from_iter(moves.iter().map(|moved| moved.id.name.as_str())).join(", ")
    };

    if moves.iter().all(|other| other.id.agent == first.id.agent) {
        format!("{verb} {what} in {}", first.id.agent.title())
    } else {
        format!("{verb} {what} in several agents")
    }
}
