//! OpenCode's servers, and their `enabled`.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Context;
use serde_json::json;

use super::config::OpencodeConfig;
use super::file_references::{self, FileReferences};
use super::permissions::Permissions;
use crate::base::diagnostic::Code;
use crate::base::document::change::{KeyChange, KeyPath};
use crate::base::document::{Member, Node, Report};
use crate::model::agent::{AgentItem, AgentScope, ItemKind, ItemState};
use crate::model::server::{Hole, TIMEOUT_SECONDS, Transport};
use crate::sources::agents::declaration::{Declaration, read_pairs};
use crate::sources::agents::file::FileChange;
use crate::sources::agents::launch::LaunchRules;
use crate::sources::agents::merged::{
    self, ENABLED, EntryPart, FlagChange, MergedEntry, MergedFile, merge_pairs,
};
use crate::sources::agents::{AgentScan, FoundServer, SwitchRequest};

pub const SECTION: &[&str] = &["mcp"];

/// These two are from OpenCode 2's format, which it reads as well.
pub const NESTED_SECTION: &[&str] = &["mcp", "servers"];
const DISABLED: &str = "disabled";

const TYPE: &str = "type";

pub fn find(
    scan: &mut AgentScan<'_>,
    config: &OpencodeConfig,
    permissions: &Permissions<'_>,
) -> Vec<FoundServer> {
    let rules = LaunchRules::new(scan, file_references::variable_placeholders(), |_| true);

    let mut servers = Vec::new();
    for (name, parts) in entries(scan, config) {
        if let Some(mut server) = read(scan, &parts, rules.clone()) {
            server.entry.tuning.tool_patterns = permissions.tool_patterns(name);
            servers.push(server);
        }
    }
    servers
}

fn entries<'a>(
    scan: &mut AgentScan<'_>,
    config: &'a OpencodeConfig,
) -> BTreeMap<&'a str, MergedEntry<'a>> {
    let mut entries = merged::entries(scan, &config.files, SECTION);

    let mut nested = Vec::new();
    for key in ["servers", "timeout"] {
        if let Some(parts) = entries.get_mut(key) {
            let settings = parts
                .0
                .extract_if(.., |part| !is_server(&part.member.value));
            nested.extend(settings.filter(|part| part.member.key == "servers"));
        }
    }

    for holder in nested {
        for member in holder.member.value.members() {
            let parts = entries.entry(&member.key).or_default();
            if parts.part_in(holder.source).is_none() {
                parts.0.push(EntryPart { member, ..holder });
                parts.0.sort_by_key(|part| part.source.rank);
            }
        }
    }
    entries
}

fn is_server(node: &Node) -> bool {
    [TYPE, ENABLED]
        .iter()
        .any(|key| node.get(key).is_some_and(|value| !value.is_object()))
}

/// The object that has a server's entry in a file, or would get it.
pub fn section(file: &MergedFile, name: &str) -> &'static [&'static str] {
    let is_in = |section| {
        file.at(section)
            .is_some_and(|servers| servers.get(name).is_some())
    };
    let has_nested = file.at(NESTED_SECTION).is_some_and(|node| !is_server(node));

    if has_nested && is_in(NESTED_SECTION) && !is_in(SECTION) {
        NESTED_SECTION
    } else {
        SECTION
    }
}

pub fn has_entry(file: &MergedFile, name: &str) -> bool {
    file.at(section(file, name))
        .is_some_and(|servers| servers.get(name).is_some())
}

/// The strongest of a scope's files that has the name, else that scope's usual one.
pub fn file_for<'a>(
    scan: &AgentScan<'_>,
    config: &'a OpencodeConfig,
    name: &str,
    scope: AgentScope,
) -> anyhow::Result<&'a MergedFile> {
    let usual = config.file_for(scan, scope)?;

    // A file above the project speaks for other projects too.
    let is_in_scope = |file: &MergedFile| {
        file.scope == usual.scope
            && (scope == AgentScope::User || file.path().starts_with(scan.working_folder()))
    };
    let having = config
        .files
        .iter()
        .rfind(|file| is_in_scope(file) && has_entry(file, name));
    Ok(having.unwrap_or(usual))
}

/// Of an entry with no `type`, OpenCode keeps only `enabled`.
fn is_declaration(part: &&EntryPart<'_>) -> bool {
    part.get(TYPE).is_some()
}

fn is_on(part: &EntryPart<'_>) -> Option<bool> {
    let flag = |key| part.get(key).and_then(Node::as_bool);
    let is_nested = section(part.source, &part.member.key) == NESTED_SECTION;

    let unless_disabled = flag(DISABLED)
        .map(|is_disabled| !is_disabled)
        .or(is_nested.then_some(true));
    flag(ENABLED).or(unless_disabled.filter(|_| is_declaration(&part)))
}

fn read(
    scan: &mut AgentScan<'_>,
    parts: &MergedEntry<'_>,
    mut rules: LaunchRules,
) -> Option<FoundServer> {
    let declaring = parts.0.iter().rfind(is_declaration);
    let place = declaring.or(parts.0.last())?;

    let mut declaration = place.blank_declaration();
    let mut references = FileReferences::new(scan.host);
    for part in &parts.0 {
        part.read_into(scan, &mut declaration, |report, fields, declaration| {
            read_fields(report, fields, declaration, &mut references);
        });
    }

    for (_, hole) in &references.holes {
        if let Hole::File { path, .. } = hole {
            scan.note(path);
        }
    }
    rules.placeholders.holes = references.holes;

    // A switch for a server that is not there does no harm.
    if declaring.is_none() && declaration.error.is_none() {
        return None;
    }

    let id = scan.id(ItemKind::Server, &declaration.name);
    let source = place.source;
    let mut item = AgentItem::new(id, source.scope, source.path(), source.switch());
    parts.flags_by(is_on).apply(&mut item, source);
    if let Some(error) = &declaration.error {
        item.state = ItemState::NotLoaded(error.clone());
    }

    let is_cloned = |part: &EntryPart<'_>| {
        part.source.scope == AgentScope::Project
            && part.source.path().parent() != Some(&scan.host.home)
    };
    Some(FoundServer {
        is_from_project: parts.0.iter().filter(is_declaration).any(is_cloned),
        entry: rules.entry(declaration),
        item,
    })
}

/// Each file is checked by itself, so a part that declares must be whole.
fn read_fields(
    report: &mut Report<'_>,
    fields: &Node,
    declaration: &mut Declaration,
    references: &mut FileReferences<'_>,
) {
    let flag = fields.member(ENABLED).and_then(|flag| report.boolean(flag));
    if flag.is_some() && fields.get(TYPE).is_none() {
        if let Some(ignored) = fields.members().iter().find(|field| field.key != ENABLED) {
            let message = format!(
                "OpenCode ignores `{}` in an entry that has no `type`",
                ignored.key
            );
            report.warn(
                Code::MissingField,
                ignored.offset,
                message,
                "write the whole entry here",
            );
        }
        return;
    }

    let help =
        "OpenCode needs `\"type\": \"local\"` with a `command`, or `\"remote\"` with a `url`";
    let kind = report.required(fields, TYPE, help);
    let kind = kind.and_then(|kind| report.choice(kind, &["local", "remote"], |word| word));
    let (transport, endpoint) = match kind {
        Some("local") => (Transport::Stdio, "command"),
        Some(_) => (Transport::StreamableHttp, "url"),
        None => return,
    };
    declaration.transport = Some(transport);
    report.required(fields, endpoint, help);

    for field in fields.members() {
        read_field(report, field, declaration, references);
    }
}

fn read_field(
    report: &mut Report<'_>,
    field: &Member,
    declaration: &mut Declaration,
    references: &mut FileReferences<'_>,
) {
    let mut resolve =
        |report: &mut Report<'_>, text: &str| references.resolve(report, field.value.offset, text);

    match field.key.as_str() {
        "command" => {
            let words = report.strings(field).into_iter();
            let mut words = words.map(|(word, _)| resolve(report, word));
            declaration.command = words.next();
            declaration.args = words.collect();
        }
        "cwd" => declaration.cwd = report.string(field).map(|text| resolve(report, text)),
        "url" => declaration.url = report.string(field).map(|text| resolve(report, text)),
        key @ ("environment" | "headers") => {
            let mut pairs = read_pairs(report, field);
            for (_, value) in &mut pairs {
                *value = resolve(report, value);
            }

            let earlier = if key == "headers" {
                &mut declaration.headers
            } else {
                &mut declaration.env
            };
            merge_pairs(earlier, pairs);
        }
        "env" => {
            let message = "OpenCode ignores `env`";
            report.warn(
                Code::UnknownField,
                field.offset,
                message,
                "did you mean `environment`?",
            );
        }
        "timeout" if !field.value.is_object() => {
            let timeout = report.whole_number(field, u32::MAX).map(to_duration);
            declaration.tuning.connect_timeout = timeout;
            declaration.tuning.call_timeout = timeout;
        }
        _ => {}
    }
}

fn to_duration(milliseconds: usize) -> Duration {
    let seconds = milliseconds as f64 / 1000.0;
    Duration::from_secs_f64(seconds.clamp(*TIMEOUT_SECONDS.start(), *TIMEOUT_SECONDS.end()))
}

pub fn switch(
    scan: &mut AgentScan<'_>,
    config: &OpencodeConfig,
    name: &str,
    request: SwitchRequest,
) -> anyhow::Result<Vec<FileChange>> {
    let parts = entries(scan, config).remove(name).unwrap_or_default();
    let declaring = parts.0.iter().rfind(is_declaration);
    let declaring =
        declaring.with_context(|| format!("OpenCode's files do not declare `{name}`"))?;

    let in_scope = request
        .scope
        .map(|scope| file_for(scan, config, name, scope));
    let planned =
        parts
            .flags_by(is_on)
            .changes(request, declaring.source, in_scope.transpose()?)?;

    let mut changes = Vec::new();
    for (target, change) in planned {
        let path = KeyPath::new(section(target, name)).key(name);
        let is_off = change == FlagChange::Off;
        changes.push(target.file.change(match parts.part_in(target) {
            Some(part) if change == FlagChange::Lift && part.has_only(&[ENABLED]) => {
                KeyChange::Remove(path)
            }
            Some(part) if part.get(ENABLED).is_none() && is_on(part).is_some() => {
                KeyChange::Set(path.key(DISABLED), json!(is_off))
            }
            _ => KeyChange::Set(path.key(ENABLED), json!(!is_off)),
        }));
    }
    Ok(changes)
}
