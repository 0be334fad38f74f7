//! `enable` and `disable`.

use super::{CommandResult, Invocation, Verdict, agents, output, usage_error};
use crate::base::text;
use crate::frontend::args::SwitchArgs;
use crate::model::agent::AgentScope;
use crate::model::delivery::{PartKind, skill_address};
use crate::model::outline::Outline;
use crate::model::scope::{Ruling, Switchable};
use crate::model::switch::{Position, Switched};
use crate::ops::switches::{self, SwitchKind, SwitchReach};
use crate::ops::{OpResult, installs, tools};

pub async fn set(invocation: &Invocation, args: SwitchArgs, position: Position) -> CommandResult {
    if let Some(agent) = args.agent {
        return agents::changes::switch(invocation, agent, args, position).await;
    }
    let backend = invocation.backend().await?;
    let outline = backend.outline().await?;

    let reach = reach(&args)?;
    if reach == SwitchReach::ThisProject {
        installs::require_project(backend).await?;
    }

    // One wrong name leaves everything as it is.
    let mut things = Vec::new();
    let mut found = Vec::new();
    for name in &args.names {
        let thing = switches::find(backend, &outline, name, kind(&args)).await?;
        warn_of_namesake(&outline, &thing);

        found.push(switches::switches_for(
            &outline,
            thing.clone(),
            position,
            reach,
        )?);
        things.push(thing);
    }

    let done = switches::set(backend, found.concat(), position).await?;
    let mut outcomes = done.outcomes.into_iter();

    let mut verdict = Verdict::Well;
    let may_be_crowded = position == Position::On && args.tool && reach != SwitchReach::ThisProject;

    for ((name, moved), thing) in args.names.iter().zip(&found).zip(&things) {
        let own = Vec::from_iter(outcomes.by_ref().take(moved.len()));
        match own.into_iter().collect::<OpResult<Vec<Switched>>>() {
            Ok(_) if may_be_crowded && tools::keep_if_crowded(backend, thing).await? => {
                let name = text::line(name);
                output::say(&format!("{name} is enabled, and has a place under the cap"));
            }
            Ok(switched) => output::say(&describe_all(name, &switched, reach)),
            Err(error) => {
                output::warn(&format!("{error:#}"));
                verdict = Verdict::NotWell;
            }
        }
    }
    done.notes.iter().for_each(|note| output::warn(note));

    let outline = backend.outline().await?;
    if position == Position::On {
        things.iter().for_each(|it| warn_if_still_off(&outline, it));
    }
    if args.skill {
        warn_of_remarks(&outline, &args.names);
    }
    Ok(verdict)
}

fn kind(args: &SwitchArgs) -> SwitchKind {
    if args.server {
        SwitchKind::Server
    } else if args.skill {
        SwitchKind::Skill
    } else if args.tool {
        SwitchKind::Tool
    } else {
        SwitchKind::PluginOrServer
    }
}

fn reach(args: &SwitchArgs) -> anyhow::Result<SwitchReach> {
    match args.scope {
        None => Ok(SwitchReach::Usual),
        Some(AgentScope::User) => Ok(SwitchReach::EveryProject),
        Some(AgentScope::Project) => Ok(SwitchReach::ThisProject),
        Some(AgentScope::Local) => Err(usage_error("--scope local needs --agent")),
    }
}

fn warn_of_namesake(outline: &Outline, thing: &Switchable) {
    if let Switchable::Plugin(name) = thing
        && outline.own_servers().any(|row| row.id.as_str() == name)
    {
        output::warn(&format!(
            "this is for the plugin `{name}`; --server is for your own server of that id"
        ));
    }
}

fn warn_if_still_off(outline: &Outline, thing: &Switchable) {
    let ruling = outline.standing(thing).map(|standing| standing.ruling);
    let against = ruling.filter(|ruling| !ruling.is_on());

    if let Some(clause) = against.and_then(Ruling::clause) {
        output::warn(&format!("here {thing} stays off: it is {clause}"));
    }
}

/// Of one thing, for which several switches may have moved.
fn describe_all(name: &str, moves: &[Switched], reach: SwitchReach) -> String {
    let mut changed = moves.iter().filter(|it| it.was_on != it.is_on);
    let telling = changed.next().or(moves.first());
    let description = telling.map(|it| describe(name, *it)).unwrap_or_default();

    match reach {
        SwitchReach::ThisProject => format!("{description} for this project"),
        _ if moves.len() > 1 => format!("{description} in every project"),
        _ => description,
    }
}

/// Says where an agent does not have one of these skills as its switch would suggest.
fn warn_of_remarks(outline: &Outline, addresses: &[String]) {
    for plugin in &outline.plugins {
        for reach in &plugin.reach {
            for part in &reach.remarks {
                let address = skill_address(&plugin.info.name, &part.name);
                if part.kind == PartKind::Skill && addresses.contains(&address) {
                    let agent = reach.recipient();
                    output::warn(&format!("{address}: in {agent} it is {}", part.remark));
                }
            }
        }
    }
}

pub fn describe(name: &str, switched: Switched) -> String {
    let name = text::line(name);
    let state = if switched.is_on {
        "enabled"
    } else {
        "disabled"
    };

    if switched.was_on == switched.is_on {
        format!("{name} is already {state}")
    } else {
        format!("{name} is {state}")
    }
}
