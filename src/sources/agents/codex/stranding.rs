//! Keeps Codex from finding a server's table with no command and no URL, on which it refuses to start.
//!
//! A project's table that only switches a user's server is stranded so when the user removes the
//! server, and for everyone else who clones the project. So such a table always gets a command or
//! a URL of its own.

use anyhow::{Context, bail, ensure};

use super::config::{CodexConfig, SERVERS};
use super::entry::{COMMAND, LOCAL_FIELDS, REMOTE_FIELDS, URL};
use crate::base::diagnostic::Code;
use crate::base::document::Node;
use crate::base::document::change::{KeyChange, KeyPath};
use crate::model::agent::AgentScope;
use crate::model::server::NewEndpoint;
use crate::sources::agents::AgentScan;
use crate::sources::agents::file::FileChange;
use crate::sources::agents::merged::{EntryPart, MergedEntry, MergedFile};

/// For a server that is off. They tell a repository nothing of the user's entry, and never go stale.
const STAND_IN_COMMAND: &str = "switched-off-in-this-project";
const STAND_IN_URL: &str = "https://switched-off-in-this-project.invalid/";

/// The field that says what a table runs or dials.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct EndpointField<'a> {
    pub key: &'static str,
    value: Option<&'a str>,
}

impl<'a> EndpointField<'a> {
    pub fn of(table: &'a Node) -> Option<Self> {
        [COMMAND, URL].into_iter().find_map(|key| {
            let value = table.get(key)?.as_str();
            Some(Self { key, value })
        })
    }

    pub fn is_stand_in(self) -> bool {
        matches!(self.value, Some(STAND_IN_COMMAND | STAND_IN_URL))
    }

    pub fn stand_in(self) -> &'static str {
        if self.key == COMMAND {
            STAND_IN_COMMAND
        } else {
            STAND_IN_URL
        }
    }

    /// For a server that stays on, where only the true value will do.
    pub fn repeatable_value(self) -> anyhow::Result<&'a str> {
        let value = self.value.context("the server's entry is not valid")?;
        ensure!(
            self.key == COMMAND,
            "the project's file would have to repeat the server's URL, which may hold a secret; use --scope user"
        );
        Ok(value)
    }
}

pub const STAND_IN_LEFT: &str = "The project's table has a stand-in for its command or URL, which is \
    all that Codex would try. Remove that line, or switch the server off and on again.";

/// Whether the command or URL that Codex takes is a stand-in.
pub fn ends_in_stand_in(tables: &MergedEntry<'_>) -> bool {
    let mut parts = tables.0.iter().rev();
    let in_effect = parts.find_map(|part| EndpointField::of(&part.member.value));
    in_effect.is_some_and(EndpointField::is_stand_in)
}

pub fn has_stand_in(part: &EntryPart<'_>) -> bool {
    EndpointField::of(&part.member.value).is_some_and(EndpointField::is_stand_in)
}

pub fn true_endpoint(table: &Node) -> Option<EndpointField<'_>> {
    EndpointField::of(table).filter(|field| !field.is_stand_in())
}

/// The table that the command or URL comes from. One that only repeats it does not count.
pub fn declaring_part<'e, 'a>(tables: &'e MergedEntry<'a>) -> Option<&'e EntryPart<'a>> {
    let endpoint_of = |part: &EntryPart<'a>| true_endpoint(&part.member.value);

    let in_effect = tables.0.iter().rev().find_map(endpoint_of)?;
    let has_endpoint = |part: &&EntryPart<'a>| endpoint_of(part) == Some(in_effect);
    let mut having_it = tables.0.iter().filter(has_endpoint);

    // Many servers share a command such as `npx`, and differ only in its arguments.
    let with_arguments = having_it.clone().rfind(|part| part.get("args").is_some());
    with_arguments.or_else(|| having_it.next())
}

/// Reports tables that together keep Codex from starting, and returns the reason.
pub fn report_refusal(scan: &mut AgentScan<'_>, tables: &MergedEntry<'_>) -> Option<String> {
    let having = |key: &str| tables.0.iter().rfind(|part| part.get(key).is_some());
    let last = tables.0.last()?;
    let name = &last.member.key;

    let (own, foreign_fields) = match (having(COMMAND), having(URL)) {
        (Some(_), _) => (COMMAND, REMOTE_FIELDS),
        (None, Some(_)) => (URL, LOCAL_FIELDS),
        (None, None) => {
            let message = format!(
                "Codex refuses to start: `{name}` has no `command` or `url` in any of its files"
            );
            let help = format!(
                "delete the table, as `plugdeck mcp remove {} --agent codex --scope {}` does",
                shell_words::quote(name),
                last.source.scope.word()
            );
            return report(scan, last, Code::MissingField, &message, &help);
        }
    };

    let foreign = foreign_fields
        .iter()
        .find(|field| having(field).is_some())?;
    let message =
        format!("Codex refuses to start: its files give `{name}` both `{own}` and `{foreign}`");
    report(
        scan,
        last,
        Code::TransportType,
        &message,
        "remove one of them, or rename one server",
    )
}

fn report(
    scan: &mut AgentScan<'_>,
    part: &EntryPart<'_>,
    code: Code,
    message: &str,
    help: &str,
) -> Option<String> {
    let outcome = scan
        .report(part.document)
        .entry(&part.member.key, |report| {
            report.error(code, part.member.offset, message, help);
            Some(())
        });
    outcome.err()
}

/// Fails if a new server would be merged with a table of the other kind.
pub fn check_addition(
    scan: &mut AgentScan<'_>,
    config: &CodexConfig,
    target: &MergedFile,
    name: &str,
    endpoint: &NewEndpoint,
) -> anyhow::Result<()> {
    let foreign_fields = match endpoint {
        NewEndpoint::Command { .. } => REMOTE_FIELDS,
        NewEndpoint::Url { .. } => LOCAL_FIELDS,
    };

    let other_projects = other_projects_under(scan, config, target);
    for file in config.files.iter().chain(&other_projects) {
        let is_there = |field: &&&str| file.at(&[SERVERS, name, field]).is_some();
        if let Some(field) = foreign_fields.iter().find(is_there) {
            bail!(
                "Codex would merge it with the `{field}` that `{name}` has in {}, and refuse to start; choose another name",
                scan.host.abbreviate(file.path())
            );
        }
    }
    Ok(())
}

/// What deletes the tables that mean nothing once the server has gone from `target`.
pub fn clear_after_removal(
    scan: &mut AgentScan<'_>,
    config: &CodexConfig,
    target: &MergedFile,
    name: &str,
) -> Vec<FileChange> {
    let keys = [SERVERS, name];
    let declares = |file: &MergedFile| file.at(&keys).and_then(true_endpoint).is_some();
    if !declares(target) {
        return Vec::new();
    }

    let other_projects = other_projects_under(scan, config, target);
    let mut stranded: Vec<_> = other_projects
        .iter()
        .filter(|file| !declares(file))
        .collect();

    let rest = config.files.iter().filter(|file| file.rank != target.rank);
    if !rest.clone().any(declares) {
        stranded.extend(rest);
    }

    stranded.retain(|file| file.at(&keys).is_some());
    let removal = |merged: &MergedFile| merged.file.change(KeyChange::Remove(KeyPath::new(&keys)));
    stranded.into_iter().map(removal).collect()
}

fn other_projects_under(
    scan: &mut AgentScan<'_>,
    config: &CodexConfig,
    target: &MergedFile,
) -> Vec<MergedFile> {
    if target.scope == AgentScope::User {
        config.other_projects(scan)
    } else {
        Vec::new()
    }
}
