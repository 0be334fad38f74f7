//! The servers in Codex's `config.toml` files.

use super::config::{CodexConfig, SERVERS};
use super::entry::{self, ENV_VARS, LOCAL_FIELDS, REMOTE_FIELDS};
use super::stranding;
use crate::model::agent::{AgentItem, AgentScope, ItemKind, ItemState, ItemSwitch};
use crate::sources::agents::adoption::{ServerTable, WrittenCommand};
use crate::sources::agents::launch::LaunchRules;
use crate::sources::agents::merged::{self, EntryPart, MergedEntry};
use crate::sources::agents::{AgentInventory, AgentScan, FoundServer};

/// Each replaces a plugin's server of its name, also while it is off.
pub fn add(scan: &mut AgentScan<'_>, config: &CodexConfig, inventory: &mut AgentInventory) {
    let rules = entry::launch_rules(scan);
    for tables in merged::entries(scan, &config.files, &[SERVERS]).into_values() {
        if let Some(server) = read(scan, &tables, &rules) {
            inventory.add_server(server);
        }
    }
}

fn read(
    scan: &mut AgentScan<'_>,
    tables: &MergedEntry<'_>,
    rules: &LaunchRules,
) -> Option<FoundServer> {
    let declaring = stranding::declaring_part(tables);
    let place = declaring.or(tables.0.last())?;

    let mut declaration = place.blank_declaration();
    for part in &tables.0 {
        let earlier = (declaration.command.clone(), declaration.url.clone());
        part.read_into(scan, &mut declaration, entry::read_fields);
        if stranding::has_stand_in(part) {
            (declaration.command, declaration.url) = earlier;
        }
    }
    declaration.error = declaration
        .error
        .or_else(|| stranding::report_refusal(scan, tables));

    let id = scan.id(ItemKind::Server, &declaration.name);
    let source = place.source;
    let mut item = AgentItem::new(id, source.scope, source.path(), source.switch());
    tables.flags().apply(&mut item, source);

    if declaring.is_none() {
        let advice = "No file declares this server any more; remove what is left of it.";
        item.switch = ItemSwitch::Absent(advice.to_owned());
    }
    if item.is_on() && stranding::ends_in_stand_in(tables) {
        item.state = ItemState::NotLoaded(stranding::STAND_IN_LEFT.to_owned());
    }
    if let Some(error) = &declaration.error {
        item.state = ItemState::NotLoaded(error.clone());
    }

    let mut server_entry = rules.entry(declaration);
    let env_vars = tables.0.iter().rev().find_map(|part| part.get(ENV_VARS));
    entry::pass_variables(&mut server_entry, env_vars, scan.host);

    Some(FoundServer {
        is_from_project: source.scope == AgentScope::Project
            || tables.0.iter().any(is_projects_addition),
        entry: server_entry,
        item,
    })
}

/// Whether a project's table changes the launch by more than a command or URL.
fn is_projects_addition(part: &EntryPart<'_>) -> bool {
    let mut fields = LOCAL_FIELDS.iter().chain(REMOTE_FIELDS);
    let is_added =
        |field: &&str| ![entry::COMMAND, entry::URL].contains(field) && part.get(field).is_some();
    part.source.scope == AgentScope::Project && fields.any(is_added)
}

/// A project's table that has only one of `command` and `args` gets the other from the user's, and
/// would so get half of a prefix.
pub fn own_commands(
    scan: &mut AgentScan<'_>,
    config: &CodexConfig,
) -> anyhow::Result<Vec<WrittenCommand>> {
    let mut commands = ServerTable::of_user(&config.user().file, &[SERVERS]).read(scan)?;
    let elsewhere = config.other_projects(scan);

    for project in config.files.iter().skip(1).chain(&elsewhere) {
        for command in &mut commands {
            let Some(table) = project.at(&[SERVERS, &command.name]) else {
                continue;
            };

            let has_program = stranding::true_endpoint(table).is_some();
            if has_program != table.get("args").is_some() {
                let path = scan.host.abbreviate(project.path());
                command.obstacle = Some(format!("{path} replaces a part of its command line"));
            }
        }
    }
    Ok(commands)
}
