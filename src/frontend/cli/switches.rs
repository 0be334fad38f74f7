//! `enable` and `disable`.

use super::{CommandResult, Invocation, Verdict, agents, output};
use crate::base::text;
use crate::frontend::args::SwitchArgs;
use crate::model::delivery::{PartKind, skill_address};
use crate::model::outline::Outline;
use crate::model::switch::{Position, Switched};
use crate::ops::switches::{self, FoundSwitch, SwitchKind};

pub async fn set(invocation: &Invocation, args: SwitchArgs, position: Position) -> CommandResult {
    if let Some(agent) = args.place.agent {
        return agents::changes::switch(invocation, agent, args, position).await;
    }
    let backend = invocation.backend().await?;

    let kind = if args.server {
        SwitchKind::OwnServer
    } else if args.skill {
        SwitchKind::Skill
    } else {
        SwitchKind::PluginOrServer
    };

    // One wrong name leaves everything as it is.
    let mut found = Vec::new();
    for name in &args.names {
        let FoundSwitch {
            switch,
            is_ambiguous,
        } = switches::find(backend, name, kind).await?;
        if is_ambiguous {
            output::warn(&format!(
                "this is for the plugin `{name}`; --server is for your own server of that id"
            ));
        }
        found.push(switch);
    }

    let outcomes = switches::set(backend, found, position).await?;

    let mut verdict = Verdict::Well;
    for (name, outcome) in args.names.iter().zip(outcomes) {
        match outcome {
            Ok(switched) => output::say(&describe(name, switched)),
            Err(error) => {
                output::warn(&format!("{error:#}"));
                verdict = Verdict::NotWell;
            }
        }
    }

    if args.skill {
        warn_of_remarks(&*backend.outline().await?, &args.names);
    }
    Ok(verdict)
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
