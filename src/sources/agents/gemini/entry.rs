//! What the fields of a server's entry mean to Gemini CLI.

use std::path::{MAIN_SEPARATOR_STR, Path};

use super::environment;
use crate::base::diagnostic::Code;
use crate::base::document::{Node, Report};
use crate::model::server::{ServerSpec, Transport};
use crate::sources::agents::AgentScan;
use crate::sources::agents::declaration::Declaration;
use crate::sources::agents::launch::LaunchRules;
use crate::sources::agents::placeholders::Placeholders;
use crate::sources::formats::entry::{ServerEntry, tuning};

pub fn read_fields(report: &mut Report<'_>, fields: &Node, declaration: &mut Declaration) {
    Declaration::read_usual_fields(report, fields, declaration);

    // `httpUrl` wins over `url`, and either over `command`, whatever `type` says.
    let http_url = tuning::given(fields, "httpUrl").and_then(|field| report.string(field));
    declaration.transport = match (http_url, &declaration.url, declaration.transport) {
        (Some(_), ..) => Some(Transport::StreamableHttp),
        (None, None, _) => None,
        (None, Some(_), Some(Transport::Sse)) => Some(Transport::Sse),
        // With no `type`, it tries SSE after streamable HTTP has failed, as it would here.
        (None, Some(url), None) if url.ends_with("/sse") => Some(Transport::Sse),
        (None, Some(_), _) => Some(Transport::StreamableHttp),
    };
    if let Some(url) = http_url {
        declaration.url = Some(url.to_owned());
    }

    let mut list = |key| Some(report.owned_strings(tuning::given(fields, key)?));
    let included = list("includeTools");
    declaration.tuning.enabled_tools =
        included.map(|tools| tools.iter().map(|tool| tool_name(tool).into()).collect());
    declaration.tuning.disabled_tools = list("excludeTools").unwrap_or_default();

    let timeout = tuning::given(fields, "timeout");
    let timeout =
        timeout.and_then(|field| tuning::read_timeout(report, field, tuning::MILLISECOND));
    declaration.tuning.connect_timeout = timeout;
    declaration.tuning.call_timeout = timeout;

    warn_of_ignored(report, fields);
    declaration
        .env
        .retain(|(name, _)| !environment::is_barred_from_entries(name));
}

/// `includeTools` may have arguments after a name.
pub fn tool_name(listed: &str) -> &str {
    listed.split_once('(').map_or(listed, |(name, _)| name)
}

fn warn_of_ignored(report: &mut Report<'_>, fields: &Node) {
    for field in fields.members() {
        if matches!(field.key.as_str(), "enabled" | "disabled") {
            let message = format!("Gemini CLI ignores `{}` in an entry", field.key);
            let help = "remove it, and use `plugdeck disable --agent gemini`";
            report.warn(Code::UnknownField, field.offset, message, help);
        }
    }

    for variable in fields.get("env").map_or(&[][..], Node::members) {
        if environment::is_barred_from_entries(&variable.key) {
            let message = format!("Gemini CLI lets no entry set {}", variable.key);
            let help = "set it in a script that starts the server";
            report.warn(Code::ReservedEnv, variable.offset, message, help);
        }
    }
}

pub fn in_extension(
    scan: &AgentScan<'_>,
    placeholders: Placeholders,
    folder: &Path,
) -> Placeholders {
    let separator = Path::new(MAIN_SEPARATOR_STR);
    placeholders
        .with_folder("${extensionPath}", folder)
        .with_folder("${workspacePath}", scan.working_folder())
        .with_folder("${/}", separator)
        .with_folder("${pathSeparator}", separator)
}

pub fn into_entry(mut declaration: Declaration, rules: LaunchRules) -> ServerEntry {
    if declaration.env.iter().all(|(name, _)| name != "GEMINI_CLI") {
        declaration.env.push(("GEMINI_CLI".into(), "1".into()));
    }

    // Variables and headers are expanded once more, which empties what has no value.
    let mut emptying = rules.clone();
    emptying.placeholders.keeps_unset = false;
    let env = emptying.expand_values(&declaration.env);
    let headers = emptying.expand_values(&declaration.headers);

    let mut entry = rules.entry(declaration);
    match &mut entry.spec {
        Ok(ServerSpec::Local(local)) => {
            local.env = env;
            local.declared_names.remove("GEMINI_CLI");
        }
        Ok(ServerSpec::Remote(remote)) => remote.headers = headers,
        Err(_) => {}
    }
    entry
}

pub fn has_endpoint(entry: &Declaration) -> bool {
    entry.command.is_some() || entry.url.is_some()
}

/// Whether it does more than hide tools.
pub fn has_say(entry: &Declaration) -> bool {
    has_endpoint(entry)
        || entry.cwd.is_some()
        || !(entry.args.is_empty() && entry.env.is_empty() && entry.headers.is_empty())
}

/// Lays the fields of `over` on those of `base`.
pub fn merge_fields(base: &mut Declaration, over: Declaration) {
    if over.url.is_some() {
        base.url = over.url;
        base.transport = over.transport;
    }
    base.error = over.error.or(base.error.take());
    base.command = over.command.or(base.command.take());
    base.cwd = over.cwd.or(base.cwd.take());

    if !over.args.is_empty() {
        base.args = over.args;
    }
    if !over.headers.is_empty() {
        base.headers = over.headers;
    }

    base.env
        .retain(|(name, _)| over.env.iter().all(|(other, _)| other != name));
    base.env.extend(over.env);

    // Neither can offer a tool that the other holds back.
    let (base, over) = (&mut base.tuning, over.tuning);
    base.disabled_tools.extend(over.disabled_tools);
    match (&mut base.enabled_tools, over.enabled_tools) {
        (Some(tools), Some(others)) => tools.retain(|tool| others.contains(tool)),
        (None, others) => base.enabled_tools = others,
        (Some(_), None) => {}
    }
    base.connect_timeout = over.connect_timeout.or(base.connect_timeout);
    base.call_timeout = over.call_timeout.or(base.call_timeout);
}
