//! Keeps a skill from an agent in one project, where its link has to stay for the others.
//!
//! That takes the agent's own switch, which not every agent has.

use std::collections::BTreeMap;

use crate::base::text;
use crate::model::agent::{AgentName, AgentScope, AgentSkill, ItemId, ItemState};
use crate::model::outline::Outline;
use crate::model::scope::Switchable;
use crate::model::switch::Position;
use crate::ops::{Backend, OpResult, agents};
use crate::sources::delivery::{places, record};

/// The linked agents' skills that are not as the project has them.
#[derive(Default)]
pub struct StraySkills {
    pub to_switch_off: Vec<ItemId>,
    to_switch_on: Vec<ItemId>,

    /// How many each agent goes on loading, for want of a switch.
    unswitchable: BTreeMap<AgentName, usize>,
}

/// `switched_on` is what the user has just switched on here. Nothing else is switched on in an
/// agent, where it may be off for a reason of its own.
pub async fn find(backend: &Backend, switched_on: Vec<Switchable>) -> OpResult<StraySkills> {
    backend
        .blocking(move |backend| {
            let mut stray = StraySkills::default();
            if !record::exists(backend.workspace()) {
                return Ok(stray);
            }

            let workspace = backend.plan().outline;
            let agents = backend.for_agents(None).plan().outline;
            for skill in agents.agents.iter().flat_map(|agent| &agent.skills) {
                let id = &skill.item.id;

                if !skill.defies_project(&workspace) {
                    let is_wanted = is_wanted_again(skill, &workspace, &switched_on);
                    stray.to_switch_on.extend(is_wanted.then(|| id.clone()));
                } else if places::switches_skills_by_project(id.agent) {
                    stray.to_switch_off.push(id.clone());
                } else {
                    *stray.unswitchable.entry(id.agent).or_default() += 1;
                }
            }
            Ok(stray)
        })
        .await
}

fn is_wanted_again(skill: &AgentSkill, workspace: &Outline, switched_on: &[Switchable]) -> bool {
    let Some((plugin, source)) = skill.source(workspace) else {
        return false;
    };
    let name = &plugin.info.name;
    let is_named = switched_on.contains(&Switchable::Plugin(name.clone()))
        || switched_on.contains(&Switchable::skill(name, &source.name));

    let state = &skill.item.state;
    let is_off_here = matches!(state, ItemState::Off { scope, .. } if *scope != AgentScope::User);
    is_named && is_off_here && plugin.ruling.is_on() && !plugin.has_switched_off(source)
}

impl StraySkills {
    /// Moves the agents' switches. Returns what the user should know of that.
    pub async fn settle(self, backend: &Backend) -> Vec<String> {
        let mut notes = Vec::new();
        let moves = [
            (self.to_switch_off, Position::Off),
            (self.to_switch_on, Position::On),
        ];

        for (items, position) in moves.into_iter().filter(|(items, _)| !items.is_empty()) {
            let scope = Some(AgentScope::Local);
            let switched = match agents::switches::set(backend, items, position, scope).await {
                Ok(switched) => switched,
                Err(error) => {
                    notes.push(format!("{error:#}"));
                    continue;
                }
            };

            let failures = switched.outcomes.into_iter().filter_map(Result::err);
            notes.extend(failures.map(|error| format!("{error:#}")));
            for file in switched.files {
                let file = backend.host().abbreviate(&file);
                notes.push(format!(
                    "an agent's own switch for skills was set in {file}"
                ));
            }
        }

        for (agent, count) in self.unswitchable {
            notes.push(format!(
                "{} cannot switch a skill off in one project, so it still loads {} here; \
                 `plugdeck agent link {agent} --scope project` gives it each project's own",
                agent.title(),
                text::count(count, "skill")
            ));
        }
        notes
    }
}
