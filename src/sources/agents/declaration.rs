//! A server's entry as an agent's file spells it, before any placeholder is filled.

use std::path::PathBuf;

use anyhow::ensure;
use serde_json::{Value, json};

use super::AgentScan;
use super::file::{AgentFile, FileChange};
use crate::base::diagnostic::Code;
use crate::base::document::change::{KeyChange, KeyPath};
use crate::base::document::{Member, Node, NodeKind, Report};
use crate::model::server::{DeclaredTuning, NewEndpoint, Template, Transport};

/// In one object of one file.
const MAX_ENTRIES: usize = 5000;

/// It may hold secrets, so it has no `Debug`.
#[derive(Clone, Default)]
pub struct Declaration {
    pub name: String,
    pub file: PathBuf,
    pub line: usize,

    /// Why the entry cannot be used. It has been reported.
    pub error: Option<String>,

    /// Without one, a `command` means stdio, and a `url` streamable HTTP.
    pub transport: Option<Transport>,

    pub command: Option<String>,
    pub args: Vec<String>,
    pub env: Vec<(String, String)>,
    pub cwd: Option<String>,
    pub url: Option<String>,
    pub headers: Vec<(String, String)>,

    /// Headers whose values the agent takes from variables, and leaves out if those are unset.
    pub variable_headers: Vec<(String, Template)>,

    pub tuning: DeclaredTuning,
}

impl Declaration {
    /// Reads one entry with `read_fields`. What that reports is put down to the server `name`.
    pub fn read(
        report: &mut Report<'_>,
        member: &Member,
        name: &str,
        read_fields: impl FnOnce(&mut Report<'_>, &Node, &mut Self),
    ) -> Self {
        let source = &report.document.source;
        let mut declaration = Self {
            name: name.to_owned(),
            file: source.path.clone(),
            line: source.line_of(member.offset),
            ..Self::default()
        };

        let outcome = report.entry(name, |report| {
            let fields = report.object(member)?;
            read_fields(report, fields, &mut declaration);
            Some(())
        });
        declaration.error = outcome.err();
        declaration
    }

    /// The fields that most agents spell alike. Those that are not given stay as they are.
    pub fn read_usual_fields(report: &mut Report<'_>, fields: &Node, declaration: &mut Self) {
        let text = |report: &mut Report<'_>, field| report.string(field).map(str::to_owned);

        for field in fields.members() {
            match field.key.as_str() {
                _ if matches!(field.value.kind, NodeKind::Null) => {}
                "type" => declaration.transport = read_type(report, field),
                "command" => declaration.command = text(report, field),
                "args" => declaration.args = report.owned_strings(field),
                "env" => declaration.env = read_pairs(report, field),
                "cwd" => declaration.cwd = text(report, field),
                "url" => declaration.url = text(report, field),
                "headers" => declaration.headers = read_pairs(report, field),
                _ => {}
            }
        }
    }
}

fn read_type(report: &mut Report<'_>, field: &Member) -> Option<Transport> {
    match report.string(field)? {
        "stdio" | "local" => Some(Transport::Stdio),
        "http" | "streamable-http" => Some(Transport::StreamableHttp),
        "sse" => Some(Transport::Sse),
        other => {
            let message = format!("plugdeck cannot connect a server of the type `{other}`");
            let help = "use `stdio`, `http` or `sse`";
            report.error(Code::TransportType, field.value.offset, message, help);
            None
        }
    }
}

/// An object of strings, such as variables or headers.
pub fn read_pairs(report: &mut Report<'_>, field: &Member) -> Vec<(String, String)> {
    let pairs = report.string_map(field).into_iter();
    pairs
        .map(|(member, value)| (member.key.clone(), value.to_owned()))
        .collect()
}

/// The members of the object at `keys`. Anything else that is there is reported.
pub fn members_at<'d>(report: &mut Report<'d>, keys: &[&str]) -> &'d [Member] {
    let mut object = &report.document.root;
    for key in keys {
        let member = object.member(key);
        let member = member.filter(|member| !matches!(member.value.kind, NodeKind::Null));
        match member.and_then(|member| report.object(member)) {
            Some(inner) => object = inner,
            None => return &[],
        }
    }

    if object.members().len() > MAX_ENTRIES {
        let message = "there are more than 5,000 entries here, so none is read";
        report.error(Code::TooManyServers, object.offset, message, "remove some");
        return &[];
    }
    object.members()
}

/// A new server's entry, for the agents that name its transport in `type`.
pub fn typed_entry(endpoint: &NewEndpoint) -> Value {
    match endpoint {
        NewEndpoint::Command { program, arguments } => {
            json!({ "type": "stdio", "command": program, "args": arguments })
        }
        NewEndpoint::Url {
            transport: Transport::Sse,
            url,
        } => json!({ "type": "sse", "url": url }),
        NewEndpoint::Url { url, .. } => json!({ "type": "http", "url": url }),
    }
}

/// What puts `entry` under `name` in the object at `keys`, which must not have that name.
pub fn add_entry(
    scan: &mut AgentScan<'_>,
    file: &AgentFile,
    keys: &[&str],
    name: &str,
    entry: Value,
) -> anyhow::Result<Vec<FileChange>> {
    let path = scan.host.abbreviate(&file.path);
    ensure!(
        find_entry(scan, file, keys, name)?.is_none(),
        "{path} already has a server `{name}`; remove that one first"
    );

    let change = KeyChange::Set(KeyPath::new(keys).key(name), entry);
    Ok(vec![file.change(change)])
}

/// What deletes the entry `name` from the object at `keys`, which must have it.
pub fn remove_entry(
    scan: &mut AgentScan<'_>,
    file: &AgentFile,
    keys: &[&str],
    name: &str,
) -> anyhow::Result<Vec<FileChange>> {
    let path = scan.host.abbreviate(&file.path);
    ensure!(
        find_entry(scan, file, keys, name)?.is_some(),
        "{path} has no server `{name}`"
    );

    let change = KeyChange::Remove(KeyPath::new(keys).key(name));
    Ok(vec![file.change(change)])
}

/// An error if the file is broken.
pub fn find_entry(
    scan: &mut AgentScan<'_>,
    file: &AgentFile,
    keys: &[&str],
    name: &str,
) -> anyhow::Result<Option<Node>> {
    let known_problems = scan.diagnostics.len();
    let Some(document) = scan.document_parts(file, &[keys]) else {
        return match scan.diagnostics.drain(known_problems..).next_back() {
            Some(problem) => Err(problem.into_error()),
            None => Ok(None),
        };
    };

    let servers = document.root.at(keys);
    Ok(servers.and_then(|servers| servers.get(name)).cloned())
}
