//! The commands in `.claude.json`: the user's, and their private ones of each project.

use super::places::{ClaudePlaces, SERVERS};
use super::policy;
use super::settings::ClaudeSettings;
use crate::base::document::Node;
use crate::model::agent::AgentScope;
use crate::sources::agents::AgentScan;
use crate::sources::agents::adoption::{ServerTable, WrittenCommand};

const PROJECTS: &str = "projects";

pub fn find(scan: &mut AgentScan<'_>) -> anyhow::Result<Vec<WrittenCommand>> {
    let places = ClaudePlaces::find(scan);
    let file = &places.state_file;
    let Some(document) = scan.require_parts(file, &[&[SERVERS], &[PROJECTS]])? else {
        return Ok(Vec::new());
    };

    let mut commands = ServerTable::of_user(file, &[SERVERS]).commands_in(&document);
    for project in document
        .root
        .get(PROJECTS)
        .into_iter()
        .flat_map(Node::members)
    {
        let is_here = places
            .project
            .as_ref()
            .is_some_and(|here| here.key == project.key);
        let keys = [PROJECTS, &project.key, SERVERS];
        let table = ServerTable {
            scope: is_here.then_some(AgentScope::Local),
            ..ServerTable::of_user(file, &keys)
        };
        commands.extend(table.commands_in(&document));
    }

    let settings = ClaudeSettings::read(scan, &places);
    for command in &mut commands {
        command.obstacle = policy::why_command_matters(&settings, &command.own_words());
    }
    Ok(commands)
}
