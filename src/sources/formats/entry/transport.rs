//! Works out an entry's transport, and checks that the entry's fields belong to it.

use super::tuning::COPILOT_FIELDS;
use super::{Dialect, Scope};
use crate::base::diagnostic::{Code, Severity};
use crate::base::document::{Member, Node, Report};
use crate::base::text;
use crate::model::plugin::PluginFormat;
use crate::model::server::Transport;

const LOCAL_FIELDS: &[&str] = &["type", "command", "args", "env", "cwd"];
const REMOTE_FIELDS: &[&str] = &["type", "url", "headers"];

/// What the hosts allow on top, with any transport.
const HOST_FIELDS: &[&str] = &[
    "disabled",
    "enabled",
    "env_vars",
    "bearer_token_env_var",
    "http_headers",
    "env_http_headers",
    "oauth",
    "auth",
    "oauth_resource",
    "scopes",
    "enabled_tools",
    "disabled_tools",
    "startup_timeout_sec",
    "startup_timeout_ms",
    "tool_timeout_sec",
    "timeout",
    "headersHelper",
    "description",
    "note",
];

/// The transport that the entry has or clearly means, so that its other problems are reported too.
pub fn read(report: &mut Report<'_>, fields: &Node, scope: &Scope<'_>) -> Option<Transport> {
    match fields.member("type") {
        Some(member) => read_type(report, member, scope),
        None => infer_from_fields(report, fields, scope),
    }
}

fn read_type(report: &mut Report<'_>, member: &Member, scope: &Scope<'_>) -> Option<Transport> {
    let written = report.string(member)?;
    if let Some(transport) = parse_type(written, scope.dialect) {
        return Some(transport);
    }

    let offset = member.value.offset;
    if matches!(written, "ws" | "websocket") {
        let message =
            "plugdeck does not connect over WebSocket, which is not one of MCP's transports";
        let help = "use the server's `streamable-http` or `sse` address, if it has one";
        report.error(Code::TransportType, offset, message, help);
        return None;
    }

    let message = format!("`{written}` is not a transport type");
    if written == "http" {
        let intended = Transport::StreamableHttp;
        let severity = scope.nonstandard_severity();
        let help = format!("write `{}`", intended.word());
        report.add(severity, Code::TransportType, offset, message, help);
        return Some(intended);
    }

    let help = match text::nearest(written, Transport::ALL.map(Transport::word)) {
        Some(nearest) => format!("write `{nearest}`"),
        None => "use `stdio`, `streamable-http` or `sse`".to_owned(),
    };
    report.error(Code::TransportType, offset, message, help);
    None
}

fn parse_type(written: &str, dialect: Dialect) -> Option<Transport> {
    match written {
        "http" | "streamable_http" if dialect == Dialect::Host => Some(Transport::StreamableHttp),
        "http" if dialect == Dialect::VellumWorkspace => Some(Transport::StreamableHttp),
        "local" if dialect == Dialect::Host => Some(Transport::Stdio),
        _ => Transport::ALL
            .into_iter()
            .find(|transport| transport.word() == written),
    }
}

/// Without a `type`, `command` means a local server and `url` a remote one.
fn infer_from_fields(
    report: &mut Report<'_>,
    fields: &Node,
    scope: &Scope<'_>,
) -> Option<Transport> {
    let has_command = fields.get("command").is_some();
    let has_url = fields.get("url").is_some();
    if has_command == has_url {
        let message = "the entry has no `type`, and needs exactly one of `command` and `url`";
        let help = "give a local server `command`, or a remote one `url`";
        report.error(Code::MissingField, fields.offset, message, help);
        return None;
    }

    let transport = if has_command {
        Transport::Stdio
    } else {
        Transport::StreamableHttp
    };

    let severity = match scope.dialect {
        Dialect::Host => return Some(transport),
        // Vellum fills in only a remote entry's type.
        Dialect::Vellum | Dialect::VellumWorkspace if has_command => Severity::Error,
        Dialect::VellumWorkspace => return Some(transport),
        _ => scope.nonstandard_severity(),
    };
    let message = "`type` is missing";
    let help = format!("add \"type\": \"{}\"", transport.word());
    report.add(severity, Code::TransportType, fields.offset, message, help);
    Some(transport)
}

/// Reports each field that is unknown, or that belongs to another transport.
pub fn check_fields(
    report: &mut Report<'_>,
    fields: &Node,
    transport: Transport,
    scope: &Scope<'_>,
) {
    let own_fields = match transport {
        Transport::Stdio => LOCAL_FIELDS,
        _ => REMOTE_FIELDS,
    };
    let severity = scope.nonstandard_severity();

    for member in fields.members() {
        let key = member.key.as_str();
        let is_host_field = scope.dialect == Dialect::Host && HOST_FIELDS.contains(&key);
        let is_copilot_field =
            scope.format == Some(PluginFormat::Copilot) && COPILOT_FIELDS.contains(&key);
        if own_fields.contains(&key) || is_host_field || is_copilot_field {
            continue;
        }

        if LOCAL_FIELDS.contains(&key) || REMOTE_FIELDS.contains(&key) {
            let message = format!("`{key}` does not belong to a `{}` server", transport.word());
            let help = "remove it, or change `type`";
            report.add(severity, Code::UnknownField, member.offset, message, help);
        } else {
            let help = unknown_field_help(key, fields, scope.dialect);
            report.unknown_field(member, own_fields, severity, help);
        }
    }
}

fn unknown_field_help(key: &str, fields: &Node, dialect: Dialect) -> &'static str {
    if key == "transport" && fields.get("type").is_none() {
        "rename it to `type`"
    } else if key == "disabled" && dialect == Dialect::Workspace {
        "write \"enabled\": false beside `transport`"
    } else if matches!(key, "enabled" | "disabled") && dialect == Dialect::VellumWorkspace {
        "remove it; `plugdeck disable` switches the server off"
    } else if dialect == Dialect::Host {
        "remove it, unless another host needs it"
    } else {
        "remove it"
    }
}
