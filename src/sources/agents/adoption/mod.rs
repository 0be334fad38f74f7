//! Puts the prefix of an adopted server before its command, finds it there, and takes it away.

mod command;

use std::path::Path;

use super::{AgentInventory, AgentScan, FoundServer};
use crate::base::contain;
use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::host::Host;
use crate::model::agent::{AdoptionPrefix, AgentName, AgentScope, ItemState};
use crate::model::server::{LocalSpec, ServerSpec};
use crate::model::workspace::Workspace;

pub use command::{ServerTable, WrittenCommand};

/// Gives an adopted server its real command, and reports a prefix that is out of date.
pub(super) fn look_behind_prefix(scan: &mut AgentScan<'_>, server: &mut FoundServer) {
    // These are never adopted, and a stranger's file could hide its real command behind a prefix.
    if server.item.scope == AgentScope::Project || server.item.plugin.is_some() {
        return;
    }

    let Ok(ServerSpec::Local(spec)) = &mut server.entry.spec else {
        return;
    };
    let Some(prefix) = take_prefix(spec) else {
        return;
    };

    let item = &mut server.item;
    let file = &server.entry.file;
    let help = how_to_mend(scan.agent);
    let program = Path::new(&prefix.program);

    let problem = if program.is_absolute() && !scan.exists(program) {
        let program = scan.host.abbreviate(program);
        let message = format!("the plugdeck that adopted it, {program}, is gone");
        if item.is_on() {
            item.state = ItemState::NotLoaded(format!("It cannot start: {message}; {help}."));
        }
        Some(Diagnostic::error(Code::AdoptionStale, file, message, help))
    } else if let Some(name) = spec.declared_names.difference(&prefix.declared).next() {
        let message = format!(
            "{name} was added after it was adopted, so it may share a process that has another value"
        );
        Some(Diagnostic::warning(
            Code::AdoptionStale,
            file,
            message,
            help,
        ))
    } else {
        None
    };

    scan.diagnostics.extend(problem.map(|problem| Diagnostic {
        plugin: item.plugin.clone(),
        server: Some(item.id.name.clone()),
        line: Some(server.entry.line),
        ..problem
    }));
    item.adoption = Some(prefix);
}

/// A warning for each adopted server that is lent to the supervisor of another workspace.
pub(super) fn report_other_workspaces(
    inventory: &AgentInventory,
    workspace: &Workspace,
    host: &Host,
) -> Vec<Diagnostic> {
    let mut problems = Vec::new();
    for FoundServer { item, entry, .. } in &inventory.servers {
        let Some(prefix) = &item.adoption else {
            continue;
        };
        let named = Path::new(&prefix.workspace);
        if contain::is_same_place(named, &workspace.root) {
            continue;
        }

        let name = &item.id.name;
        let named = host.abbreviate(named);
        let message = format!("`{name}` was adopted for another workspace, {named}");
        let help = how_to_mend(item.id.agent);
        problems.push(Diagnostic {
            server: Some(name.clone()),
            line: Some(entry.line),
            ..Diagnostic::warning(Code::AdoptionStale, &entry.file, message, help)
        });
    }
    problems
}

fn how_to_mend(agent: AgentName) -> String {
    format!("run `plugdeck agent adopt {agent}`")
}

fn take_prefix(spec: &mut LocalSpec) -> Option<AdoptionPrefix> {
    let mut texts = vec![spec.command.to_string()];
    texts.extend(spec.args.iter().map(ToString::to_string));

    let words = Vec::from_iter(texts.iter().map(String::as_str));
    let prefix = AdoptionPrefix::read(&words)?;

    // The prefix's program is no argument, so the server's command is the last of these.
    let length = AdoptionPrefix::length_in(&words);
    spec.command = spec.args.drain(..length).next_back()?;
    Some(prefix)
}
