//! Carries a sync out, and finds what is left to do.

use std::collections::BTreeSet;

use super::SyncComparison;
use super::proposal::{FailedPlugin, SyncProposal};
use crate::model::outline::{Eligibility, Outline};
use crate::model::roster::Difference;
use crate::model::scope::Switchable;
use crate::model::switch::{Position, Switch};
use crate::model::workspace::SETTINGS_FILE;
use crate::ops::installs::{self, InitialState, ProgressSink};
use crate::ops::{Backend, OpResult};
use crate::sources::project::file;
use crate::sources::workspace::{switch, tool_switches};

/// Each is a line for the user.
#[derive(Default)]
pub struct SyncOutcome {
    pub done: Vec<String>,
    pub notes: Vec<String>,

    /// Empty if this machine now matches the file.
    pub left: Vec<String>,

    /// The commands that give servers the secrets which they wait for.
    pub secrets: Vec<String>,
}

pub async fn accept(proposal: SyncProposal, progress: ProgressSink) -> OpResult<SyncOutcome> {
    let SyncProposal {
        comparison,
        plugins,
        mut failures,
        mut switched_on,
        stray_skills,
        ..
    } = proposal;
    let backend = comparison.backend.clone();
    let mut outcome = SyncOutcome::default();

    if !comparison.is_projects() {
        write(&comparison, narrow_workspace).await?;
    }

    let count = plugins.len();
    for (index, plugin) in plugins.into_iter().enumerate() {
        let name = plugin.name.clone();
        progress(&format!("{name} ({} of {count}): Installing", index + 1));

        let verb = if plugin.replaces() {
            "replaced"
        } else {
            "installed"
        };
        match installs::accept(&backend, plugin, comparison.initial_state(&name)).await {
            Ok(notes) => {
                outcome.notes.extend(notes);
                outcome.done.push(format!("{verb} {name}"));
                switched_on.insert(Switchable::Plugin(name));
            }
            Err(error) => failures.push(FailedPlugin {
                name,
                cause: format!("{error:#}"),
            }),
        }
    }

    if comparison.is_projects() {
        agree(&comparison, switched_on, &failures).await?;
        outcome.notes.extend(stray_skills.settle(&backend).await);
    } else {
        write(&comparison, switch_workspace).await?;
    }

    backend
        .blocking(move |backend| {
            let differences = comparison.find_differences();
            outcome.left = differences
                .iter()
                .map(|it| explain(it, &failures))
                .collect();
            outcome.secrets = comparison.secrets_to_give(&backend.plan().outline);
            Ok(outcome)
        })
        .await
}

async fn write(
    comparison: &SyncComparison,
    change: fn(&Backend, &SyncComparison) -> OpResult<()>,
) -> OpResult<()> {
    let (backend, comparison) = (&comparison.backend, comparison.clone());
    backend
        .write_settings(SETTINGS_FILE, move |backend| change(backend, &comparison))
        .await
}

/// A plugin that is not the pinned one is not what the user has agreed to.
async fn agree(
    comparison: &SyncComparison,
    mut agreed: BTreeSet<Switchable>,
    failures: &[FailedPlugin],
) -> OpResult<()> {
    for failure in failures {
        agreed.remove(&Switchable::Plugin(failure.name.clone()));
    }

    let (backend, comparison) = (&comparison.backend, comparison.clone());
    backend
        .write(move |backend| {
            let (workspace, folder) = (backend.workspace(), comparison.folder());
            Ok(file::agree(workspace, folder, &comparison.roster, agreed)?)
        })
        .await
}

/// Before any install, so that no agent gets for a moment what the export keeps from it.
fn narrow_workspace(backend: &Backend, comparison: &SyncComparison) -> OpResult<()> {
    let roster = &comparison.roster;
    let mut switches = Vec::from_iter(
        roster
            .project_only
            .iter()
            .cloned()
            .map(Switch::EveryProject),
    );

    for (thing, _) in roster.switches.iter().filter(|(_, is_on)| !**is_on) {
        match thing.clone() {
            Switchable::Tool { server, tool } => switches.push(Switch::Tool { server, tool }),
            Switchable::Skill(address) => {
                switches.extend(
                    address
                        .split_once(':')
                        .map(|(plugin, skill)| Switch::Skill {
                            plugin: plugin.to_owned(),
                            skill: skill.to_owned(),
                        }),
                );
            }
            Switchable::Plugin(_) | Switchable::Server(_) => {}
        }
    }

    for narrowed in switches {
        switch::set(backend.workspace(), &narrowed, Position::Off)?;
    }
    Ok(())
}

fn switch_workspace(backend: &Backend, comparison: &SyncComparison) -> OpResult<()> {
    let workspace = backend.workspace();
    let outline = backend.plan().outline;

    for difference in comparison.find_differences() {
        // An install can bring a block of the user's to light, which they were not asked about.
        if let Difference::OtherPosition { thing, is_on: true } = &difference
            && outline
                .standing(thing)
                .is_some_and(|it| it.is_off_everywhere)
            && !comparison.differences.contains(&difference)
        {
            continue;
        }

        match difference {
            Difference::OtherScope {
                thing,
                is_project_only,
            } => {
                let position = Position::on_if(!is_project_only);
                switch::set(workspace, &Switch::EveryProject(thing), position)?;
            }
            Difference::OtherPosition { thing, is_on } => {
                match outline.switch_everywhere(&thing) {
                    None | Some(Switch::Absent { .. }) => continue,
                    Some(own) => switch::set(workspace, &own, Position::on_if(is_on))?,
                };
                if let (Switchable::Tool { server, tool }, true) = (thing, is_on) {
                    tool_switches::keep(workspace, &server, &tool)?;
                }
            }
            _ => {}
        }
    }
    Ok(())
}

fn explain(difference: &Difference, failures: &[FailedPlugin]) -> String {
    let is_its = |failure: &&FailedPlugin| difference.plugin_to_fetch() == Some(&failure.name);
    let cause = failures.iter().find(is_its).map(|it| it.cause.clone());

    match cause.or(difference.remedy()) {
        Some(more) => format!("{difference}: {more}"),
        None => difference.to_string(),
    }
}

impl SyncComparison {
    fn initial_state(&self, plugin: &str) -> InitialState {
        let plugin = Switchable::Plugin(plugin.to_owned());

        InitialState {
            is_disabled: self.roster.switches.get(&plugin) == Some(&false),
            is_project_only: self.is_projects() || self.roster.project_only.contains(&plugin),
        }
    }

    fn secrets_to_give(&self, outline: &Outline) -> Vec<String> {
        let mut commands = Vec::new();
        for row in &outline.servers {
            let plugin = row.origin.plugin().map(str::to_owned);
            let things = [
                plugin.map(Switchable::Plugin),
                Some(Switchable::Server(row.id.clone())),
            ];
            let mut things = things.iter().flatten();

            if let Eligibility::MissingVariables(names) = &row.eligibility
                && things.any(|thing| self.roster.switches.contains_key(thing))
            {
                let id = &row.id;
                commands.extend(
                    names
                        .iter()
                        .map(|it| format!("plugdeck secret set {id} {it}")),
                );
            }
        }
        commands
    }
}
