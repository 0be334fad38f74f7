//! Reads one server's entry into a [`ServerSpec`], or the reason why it has none.
//!
//! The rules depend on the [`Dialect`] of the file that holds the entry.

mod command;
mod credential;
mod cwd;
mod expand;
mod identity;
mod local;
mod oauth;
mod own_folder;
mod placeholder;
mod remote;
mod scope;
mod transport;
pub mod tuning;
mod variables;

use std::path::PathBuf;

use crate::base::diagnostic::{Code, Severity};
use crate::base::document::{Member, Node, Report};
use crate::model::plugin::PluginFormat;
use crate::model::server::{DeclaredTuning, ServerSpec, Transport};

pub use scope::{Dialect, EntryReader, Scope};
pub use variables::DeclaredVariables;

pub const MAX_SERVERS: usize = 1000;

#[derive(Clone)]
pub struct ServerEntry {
    pub key: String,
    pub file: PathBuf,
    pub line: usize,

    /// Known for most invalid entries too.
    pub transport: Option<Transport>,

    pub spec: Result<ServerSpec, String>,

    /// Whether the entry itself says that it is disabled.
    pub disabled: bool,

    pub tuning: DeclaredTuning,
}

/// Reads each member of `servers`, or none when there are too many.
pub fn read_all(report: &mut Report<'_>, servers: &Node, scope: &Scope<'_>) -> Vec<ServerEntry> {
    if !check_server_limit(report, servers, 0) {
        return Vec::new();
    }

    servers
        .members()
        .iter()
        .map(|member| read(report, member, scope))
        .collect()
}

/// Whether `servers` still fit under [`MAX_SERVERS`]. Reports an error if they do not.
pub fn check_server_limit(report: &mut Report<'_>, servers: &Node, already_read: usize) -> bool {
    let declared = already_read + servers.members().len();
    if declared <= MAX_SERVERS {
        return true;
    }

    let message = format!("{declared} servers are declared, and the limit is 1,000");
    let help = "split the plugin";
    report.error(Code::TooManyServers, servers.offset, message, help);
    false
}

pub fn read(report: &mut Report<'_>, member: &Member, scope: &Scope<'_>) -> ServerEntry {
    if let Some(read_as_agent) = scope.agents_reader {
        let format = scope.format.unwrap_or(PluginFormat::AgentPlugins);
        return read_as_agent(report, member, format);
    }
    read_with(report, member, scope, |report| report.object(member))
}

/// Like [`read`], for a file that nests the transport's fields inside the entry.
///
/// `find_fields` returns the object that holds them, and may read the rest of the entry.
pub fn read_with<'n>(
    report: &mut Report<'_>,
    member: &Member,
    scope: &Scope<'_>,
    find_fields: impl FnOnce(&mut Report<'_>) -> Option<&'n Node>,
) -> ServerEntry {
    // Set from inside the closure, because they are kept even when the entry proves invalid.
    let mut known_transport = None;
    let mut disabled = false;
    let mut declared_tuning = DeclaredTuning::default();

    let spec = report.entry(&member.key, |report| {
        check_name(report, member, scope);
        let fields = find_fields(report)?;

        let transport = transport::read(report, fields, scope)?;
        known_transport = Some(transport);
        transport::check_fields(report, fields, transport, scope);

        if scope.dialect == Dialect::Host {
            disabled = read_disabled(report, fields);
            declared_tuning = tuning::read(report, fields, scope);
        }

        let spec = read_spec(report, fields, transport, scope);
        check_default_limit(report, member, scope);
        spec
    });

    let source = &report.document.source;
    ServerEntry {
        key: member.key.clone(),
        file: source.path.clone(),
        line: source.line_of(member.offset),
        transport: known_transport,
        spec,
        disabled,
        tuning: declared_tuning,
    }
}

fn check_name(report: &mut Report<'_>, member: &Member, scope: &Scope<'_>) {
    if !member.key.trim().is_empty() {
        return;
    }

    // The standard's schema allows an empty name, and a plugin's server still has an id.
    let severity = if scope.dialect.is_own() {
        Severity::Error
    } else {
        Severity::Warning
    };
    let message = "the server's name is empty";
    let help = "give it a name";
    report.add(severity, Code::InvalidName, member.offset, message, help);
}

fn check_default_limit(report: &mut Report<'_>, member: &Member, scope: &Scope<'_>) {
    if scope.variables.are_overused() {
        let message = "with the manifest's defaults filled in, the servers come to too much text";
        let help = "shorten the defaults, or use them less often";
        report.error(Code::FileTooLarge, member.offset, message, help);
    }
}

/// Hosts write either `"disabled": true` or `"enabled": false`.
fn read_disabled(report: &mut Report<'_>, fields: &Node) -> bool {
    let mut flag = |key| report.boolean(fields.member(key)?);
    flag("disabled") == Some(true) || flag("enabled") == Some(false)
}

fn read_spec(
    report: &mut Report<'_>,
    fields: &Node,
    transport: Transport,
    scope: &Scope<'_>,
) -> Option<ServerSpec> {
    if transport == Transport::Stdio {
        Some(ServerSpec::Local(local::read(report, fields, scope)))
    } else {
        remote::read(report, fields, transport, scope).map(ServerSpec::Remote)
    }
}
