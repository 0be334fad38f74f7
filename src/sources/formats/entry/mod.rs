//! One server's entry in, a [`ServerSpec`] or the reason there is none out, by the rules of the file it stands in.

mod expand;
mod local;
mod remote;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::base::diagnostic::{Code, Severity};
use crate::base::document::Report;
use crate::base::document::{Member, Node};
use crate::base::redact;
use crate::model::server::{ServerSpec, Template, Transport};

pub const MAX_SERVERS: usize = 1000;

#[derive(Clone)]
pub struct ServerEntry {
    pub key: String,
    pub file: PathBuf,
    pub line: usize,
    /// Known also of most invalid entries.
    pub transport: Option<Transport>,
    pub spec: Result<ServerSpec, String>,
    /// The entry itself says so.
    pub disabled: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Standard,
    Vellum,
    /// Claude, Codex, Cursor or Copilot.
    Host,
    /// The user's own `config.json`.
    Workspace,
}

/// What an entry's paths and placeholders refer to.
pub struct Scope<'a> {
    pub dialect: Dialect,
    pub root: &'a Path,
    pub data: PathBuf,
    pub workspace: &'a Path,
    /// Defaults that the manifest gives to variables.
    pub defaults: BTreeMap<String, String>,
}

impl<'a> Scope<'a> {
    pub fn plugin(dialect: Dialect, root: &'a Path, data: PathBuf, workspace: &'a Path) -> Self {
        Self {
            dialect,
            root,
            data,
            workspace,
            defaults: BTreeMap::new(),
        }
    }

    pub fn workspace(workspace: &'a Path) -> Self {
        Self::plugin(Dialect::Workspace, workspace, PathBuf::new(), workspace)
    }

    /// How bad it is to stray from the standard in a way that other formats forgive.
    fn strictness(&self) -> Severity {
        if self.dialect == Dialect::Standard {
            Severity::Error
        } else {
            Severity::Warning
        }
    }
}

const LOCAL_FIELDS: [&str; 5] = ["type", "command", "args", "env", "cwd"];
const REMOTE_FIELDS: [&str; 3] = ["type", "url", "headers"];
const HOST_FIELDS: [&str; 10] = [
    "disabled",
    "enabled",
    "env_vars",
    "bearer_token_env_var",
    "http_headers",
    "env_http_headers",
    "oauth",
    "auth",
    "description",
    "note",
];

pub fn read_all(report: &mut Report<'_>, servers: &Node, scope: &Scope<'_>) -> Vec<ServerEntry> {
    if !is_within_limit(report, servers, 0) {
        return Vec::new();
    }
    servers
        .members()
        .iter()
        .map(|member| read(report, member, scope))
        .collect()
}

pub fn is_within_limit(report: &mut Report<'_>, servers: &Node, already_read: usize) -> bool {
    let declared = already_read + servers.members().len();
    if declared > MAX_SERVERS {
        let message = format!("{declared} servers are declared, and the limit is 1,000");
        report.error(
            Code::TooManyServers,
            servers.at,
            message,
            "split the plugin",
        );
    }
    declared <= MAX_SERVERS
}

pub fn read(report: &mut Report<'_>, member: &Member, scope: &Scope<'_>) -> ServerEntry {
    read_with(report, member, scope, |report| report.object(member))
}

/// Like [`read`], for a file that nests the transport's fields: `fields` finds them, and reads what lies around.
pub fn read_with<'n>(
    report: &mut Report<'_>,
    member: &Member,
    scope: &Scope<'_>,
    fields: impl FnOnce(&mut Report<'_>) -> Option<&'n Node>,
) -> ServerEntry {
    let (mut transport, mut disabled) = (None, false);
    let spec = report.entry(&member.key, |report| {
        if member.key.trim().is_empty() {
            // The standard's schema allows it, and a plugin's server still has an id.
            let severity = if scope.dialect == Dialect::Workspace {
                Severity::Error
            } else {
                Severity::Warning
            };
            report.add(
                severity,
                Code::InvalidName,
                member.at,
                "the server's name is empty",
                "give it a name",
            );
        }
        let fields = fields(report)?;
        let chosen = *transport.insert(read_transport(report, fields, scope)?);
        check_fields(report, fields, chosen, scope);
        if scope.dialect == Dialect::Host {
            let mut flag = |key| report.boolean(fields.member(key)?);
            disabled = flag("disabled") == Some(true) || flag("enabled") == Some(false);
        }
        match chosen {
            Transport::Stdio => local::read(report, fields, scope).map(ServerSpec::Local),
            _ => remote::read(report, fields, chosen, scope).map(ServerSpec::Remote),
        }
    });
    let source = &report.document.source;
    ServerEntry {
        key: member.key.clone(),
        file: source.path.clone(),
        line: source.line_of(member.at),
        transport,
        spec,
        disabled,
    }
}

/// The transport that the entry has, or plainly means, so that its other problems are reported too.
fn read_transport(report: &mut Report<'_>, fields: &Node, scope: &Scope<'_>) -> Option<Transport> {
    let implied = match (fields.get("command"), fields.get("url")) {
        (Some(_), None) => Some(Transport::Stdio),
        (None, Some(_)) => Some(Transport::StreamableHttp),
        _ => None,
    };
    let Some(member) = fields.member("type") else {
        let Some(implied) = implied else {
            let message = "the entry has no `type`, and needs exactly one of `command` and `url`";
            report.error(
                Code::MissingField,
                fields.at,
                message,
                "give a local server `command`, or a remote one `url`",
            );
            return None;
        };
        if scope.dialect != Dialect::Host {
            let help = format!("add \"type\": \"{}\"", implied.word());
            // Vellum fills in only a remote entry's type.
            let is_refused = scope.dialect == Dialect::Vellum && implied == Transport::Stdio;
            let severity = if is_refused {
                Severity::Error
            } else {
                scope.strictness()
            };
            report.add(
                severity,
                Code::TransportType,
                fields.at,
                "`type` is missing",
                help,
            );
        }
        return Some(implied);
    };
    let written = report.string(member)?;
    if let Some(exact) = Transport::ALL
        .into_iter()
        .find(|transport| transport.word() == written)
    {
        return Some(exact);
    }
    let (meant, severity) = match (written, scope.dialect) {
        ("http" | "streamable_http", Dialect::Host) => return Some(Transport::StreamableHttp),
        ("local", Dialect::Host) => return Some(Transport::Stdio),
        ("http", _) => (Some(Transport::StreamableHttp), scope.strictness()),
        _ => (None, Severity::Error),
    };
    let nearest = meant
        .map(Transport::word)
        .or_else(|| crate::base::text::nearest(written, Transport::ALL.map(Transport::word)));
    let help = nearest.map_or(
        "use `stdio`, `streamable-http` or `sse`".to_owned(),
        |word| format!("write `{word}`"),
    );
    report.add(
        severity,
        Code::TransportType,
        member.value.at,
        format!("`{written}` is not a transport type"),
        help,
    );
    meant
}

fn check_fields(report: &mut Report<'_>, fields: &Node, transport: Transport, scope: &Scope<'_>) {
    let (own, others) = match transport {
        Transport::Stdio => (&LOCAL_FIELDS[..], &REMOTE_FIELDS[..]),
        _ => (&REMOTE_FIELDS[..], &LOCAL_FIELDS[..]),
    };
    for member in fields.members() {
        let key = member.key.as_str();
        if own.contains(&key) || (scope.dialect == Dialect::Host && HOST_FIELDS.contains(&key)) {
            continue;
        }
        if others.contains(&key) {
            let message = format!("`{key}` does not belong to a `{}` server", transport.word());
            report.add(
                scope.strictness(),
                Code::UnknownField,
                member.at,
                message,
                "remove it, or change `type`",
            );
        } else {
            let help = match (key, scope.dialect) {
                ("transport", _) if fields.get("type").is_none() => "rename it to `type`",
                ("disabled", Dialect::Workspace) => "write \"enabled\": false beside `transport`",
                (_, Dialect::Host) => "remove it, unless another host needs it",
                _ => "remove it",
            };
            report.unknown_field(member, own, scope.strictness(), help);
        }
    }
}

/// Warns when a plugin ships what looks like a real credential as the value of `member`.
fn warn_of_credential(
    report: &mut Report<'_>,
    member: &Member,
    value: &Template,
    scope: &Scope<'_>,
) {
    let Some(value) = value
        .as_literal()
        .filter(|_| scope.dialect != Dialect::Workspace)
    else {
        return;
    };
    let token = value.rsplit(' ').next().unwrap_or_default();
    let has_known_prefix = [
        "sk-",
        "sk_live_",
        "ghp_",
        "github_pat_",
        "glpat-",
        "xoxb-",
        "xoxp-",
        "AKIA",
        "eyJ",
    ]
    .iter()
    .any(|prefix| token.starts_with(prefix) && token.len() >= 20);
    let is_named_so =
        redact::names_a_credential(&member.key) && token.len() >= 6 && !token.starts_with('/');
    if (has_known_prefix || is_named_so) && !value.contains("${") {
        let message = format!(
            "`{}` looks like a credential, and everyone who gets the plugin can read it",
            member.key
        );
        let help = "remove it; users give their own with `plugdeck secret set`";
        report.warn(Code::LiteralCredential, member.value.at, message, help);
    }
}
