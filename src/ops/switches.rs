//! Switching the workspace's plugins, servers, skills and tools, everywhere or in one project.

use super::scope::{self, agents_skills};
use super::{Backend, OpError, OpResult, names, tools};
use crate::base::text;
use crate::model::delivery::skill_address;
use crate::model::outline::Outline;
use crate::model::plugin::SENTINEL;
use crate::model::scope::Switchable;
use crate::model::switch::{Position, Switch, Switched};
use crate::model::workspace::SETTINGS_FILE;
use crate::sources::workspace::{switch, working_copy};

/// What a name is looked up among.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SwitchKind {
    PluginOrServer,
    Server,

    /// As `PLUGIN:SKILL`.
    Skill,

    /// As `SERVER:TOOL`, or by the name that agents see.
    Tool,
}

/// Where a named thing is to be switched.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SwitchReach {
    /// Its switch for every project. If that is on already, it becomes on in all of them.
    Usual,

    EveryProject,
    ThisProject,
}

#[derive(Default)]
pub struct SwitchOutcomes {
    /// One for each switch, in their order.
    pub outcomes: Vec<OpResult<Switched>>,

    /// What else was done, or could not be.
    pub notes: Vec<String>,
}

/// The plugin of this name, or else the server with this id; or the skill or tool.
pub async fn find(
    backend: &Backend,
    outline: &Outline,
    name: &str,
    kind: SwitchKind,
) -> OpResult<Switchable> {
    let unknown = match kind {
        SwitchKind::Skill => return find_skill(outline, name),
        SwitchKind::Tool => return tools::find(backend, name).await,
        SwitchKind::Server => {
            let own_ids = outline.own_servers().map(|row| row.id.as_str());
            OpError::Invalid(text::unknown_name("server of your own", name, own_ids))
        }
        SwitchKind::PluginOrServer => match names::require_plugin(backend, name).await {
            Ok(()) => return Ok(Switchable::Plugin(name.to_owned())),
            Err(unknown) => unknown,
        },
    };

    let server = outline.server(name).ok_or(unknown)?;
    Ok(Switchable::Server(server.id.clone()))
}

fn find_skill(outline: &Outline, address: &str) -> OpResult<Switchable> {
    if outline.skill_at(address).is_some() {
        return Ok(Switchable::Skill(address.to_owned()));
    }

    let mut known = Vec::new();
    for plugin in &outline.plugins {
        let skills = plugin.info.skills.iter();
        known.extend(skills.map(|skill| skill_address(&plugin.info.name, &skill.name)));
    }

    let mut why = text::unknown_name("skill", address, known.iter().map(String::as_str));
    if !address.contains(':') {
        why += " (write PLUGIN:SKILL, or name the agent with --agent)";
    }
    Err(OpError::Invalid(why))
}

/// The switches to move for a thing that the user has named. The last is the one to report on.
pub fn switches_for(
    outline: &Outline,
    thing: Switchable,
    position: Position,
    reach: SwitchReach,
) -> OpResult<Vec<Switch>> {
    if reach == SwitchReach::ThisProject {
        return Ok(vec![Switch::InProject(thing)]);
    }

    let own = match outline.switch_everywhere(&thing) {
        Some(Switch::Absent { reason }) => return Err(OpError::Invalid(reason)),
        Some(own) => own,
        None => return Err(OpError::failed(format!("{thing} is gone"))),
    };

    let widens = position == Position::On
        && outline.project_only.contains(&thing)
        && (reach == SwitchReach::EveryProject || outline.is_on(&own) == Some(true));
    let widening = widens.then_some(Switch::EveryProject(thing));
    Ok([own].into_iter().chain(widening).collect())
}

/// Moves each switch. One that fails does not hold up the others, so each has its own outcome.
pub async fn set(
    backend: &Backend,
    switches: Vec<Switch>,
    position: Position,
) -> OpResult<SwitchOutcomes> {
    let is_in_settings =
        |switch: &Switch| !matches!(switch, Switch::Sentinel { .. } | Switch::ConfigKey { .. });
    let moved = switches.clone();
    let set_all = move |backend: &Backend| Ok(set_now(backend, &moved, position));

    let mut done = if switches.iter().any(is_in_settings) {
        backend.write_settings(SETTINGS_FILE, set_all).await?
    } else {
        backend.write(set_all).await?
    };

    let mut has_skills = false;
    let mut switched_on = Vec::new();
    for (switch, outcome) in switches.into_iter().zip(&done.outcomes) {
        if let (Switch::InProject(thing), Ok(switched)) = (switch, outcome) {
            has_skills |= matches!(thing, Switchable::Plugin(_) | Switchable::Skill(_));
            switched_on.extend((switched.is_on && !switched.was_on).then_some(thing));
        }
    }
    if has_skills {
        let stray = agents_skills::find(backend, switched_on).await?;
        done.notes.extend(stray.settle(backend).await);
    }
    Ok(done)
}

fn set_now(backend: &Backend, switches: &[Switch], position: Position) -> SwitchOutcomes {
    let mut done = SwitchOutcomes::default();
    let mut outline = None;

    for switch in switches {
        let outcome = match switch {
            Switch::InProject(thing) => {
                let outline = outline.get_or_insert_with(|| backend.plan().outline);
                scope::set_now(backend, outline, thing, position, &mut done.notes)
            }
            _ => switch::set(backend.workspace(), switch, position).map_err(OpError::from),
        };

        if let (Switch::SettingsKey { server }, Ok(switched)) = (switch, &outcome)
            && !switched.is_on
            && backend.workspace().is_vellums
        {
            done.notes.push(format!(
                "Vellum has no switch for {server}, and runs it until you remove it"
            ));
        }
        if let (Switch::Sentinel { plugin }, Ok(switched)) = (switch, &outcome)
            && !switched.is_on
        {
            done.notes.extend(note_on_working_copy(backend, plugin));
        }
        done.outcomes.push(outcome);
    }
    done
}

/// For a linked plugin that is now off. Has git overlook the sentinel, too.
fn note_on_working_copy(backend: &Backend, plugin: &str) -> Option<String> {
    let folder = working_copy::of_plugin(backend.workspace(), plugin)?;
    let place = backend.host().abbreviate(&folder);

    let fate = match working_copy::exclude_sentinel(&folder) {
        Ok(true) => ", and git ignores it".to_owned(),
        Ok(false) => String::new(),
        Err(error) => format!(", and git will offer to commit it: {error:#}"),
    };
    Some(format!(
        "{SENTINEL} is now in your working copy, {place}{fate}"
    ))
}
