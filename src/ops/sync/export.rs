//! The whole workspace as a roster.

use crate::model::outline::Outline;
use crate::model::project::Project;
use crate::model::roster::Roster;
use crate::model::scope::Switchable;
use crate::model::workspace::SETTINGS_FILE;
use crate::ops::{Backend, OpError, OpResult, installs};
use crate::sources::roster;

pub struct Export {
    pub json: serde_json::Value,

    /// What another machine cannot get from it.
    pub gaps: Vec<String>,
}

pub async fn export(backend: &Backend) -> OpResult<Export> {
    backend
        .in_project(Project::Absent)
        .blocking(|backend| {
            let outline = backend.plan().outline;
            require_sound_settings(&outline)?;

            let mut roster = switches_of(&outline);
            let mut gaps = Vec::new();

            let installer = installs::quiet_installer(backend);
            for name in outline.plugins.iter().map(|plugin| &plugin.info.name) {
                match installer.pin(name, None) {
                    Ok(pin) => drop(roster.pins.insert(name.clone(), pin)),
                    Err(why) => gaps.push(format!("{name} is only named: {why:#}")),
                }
            }
            for id in outline.own_servers().map(|server| &server.id) {
                gaps.push(format!(
                    "your server {id} is only named: its entry may hold a secret or a path"
                ));
            }

            let json = roster::to_json(&roster);
            Ok(Export { json, gaps })
        })
        .await
}

/// An export without the blocks that an error hides would loosen the next machine.
fn require_sound_settings(outline: &Outline) -> OpResult<()> {
    let mut problems = outline.diagnostics.iter();

    match problems.find(|it| it.is_error() && it.file.ends_with(SETTINGS_FILE)) {
        Some(error) => Err(OpError::Failed(error.clone().into_error())),
        None => Ok(()),
    }
}

fn switches_of(outline: &Outline) -> Roster {
    let mut roster = Roster {
        project_only: outline.project_only.clone(),
        ..Roster::default()
    };

    let mut named = Vec::new();
    for plugin in &outline.plugins {
        let name = &plugin.info.name;
        named.push(Switchable::Plugin(name.clone()));

        for skill in &plugin.disabled_skills {
            if !plugin.skill_rulings.contains_key(skill) {
                let skill = Switchable::skill(name, skill);
                roster.switches.insert(skill, false);
            }
        }
    }
    named.extend(
        outline
            .own_servers()
            .map(|it| Switchable::Server(it.id.clone())),
    );

    for thing in named {
        let is_off = outline
            .standing(&thing)
            .is_some_and(|it| it.is_off_everywhere);
        roster.switches.insert(thing, !is_off);
    }

    for row in &outline.servers {
        let tuning = &row.tuning;
        for (tools, is_on) in [(&tuning.kept_tools, true), (&tuning.blocked_tools, false)] {
            for tool in tools.iter().cloned() {
                let server = row.id.clone();
                let thing = Switchable::Tool { server, tool };
                roster.switches.insert(thing, is_on);
            }
        }
    }
    roster
}
