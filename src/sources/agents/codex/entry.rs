//! The fields of a server's entry in Codex, and the environment that it starts one in.

use std::ffi::OsStr;
use std::time::Duration;

use crate::base::diagnostic::Code;
use crate::base::document::{Member, Node, NodeKind, Report};
use crate::base::host::Host;
use crate::model::server::{Fallback, ServerSpec, TIMEOUT_SECONDS, Template, Variable};
use crate::sources::agents::AgentScan;
use crate::sources::agents::declaration::{Declaration, read_pairs};
use crate::sources::agents::launch::LaunchRules;
use crate::sources::agents::merged::{ENABLED, merge_pairs};
use crate::sources::agents::placeholders::Placeholders;
use crate::sources::formats::entry::ServerEntry;

pub const COMMAND: &str = "command";
pub const URL: &str = "url";
pub const ENV_VARS: &str = "env_vars";
pub const ENABLED_TOOLS: &str = "enabled_tools";
pub const DISABLED_TOOLS: &str = "disabled_tools";

/// Codex refuses an entry that has fields of both kinds.
pub const LOCAL_FIELDS: &[&str] = &[COMMAND, "args", "env", ENV_VARS, "cwd"];
pub const REMOTE_FIELDS: &[&str] = &[
    URL,
    "bearer_token_env_var",
    "http_headers",
    "env_http_headers",
];

pub const PASSED_VARIABLES: &[&str] = if cfg!(windows) {
    &[
        "APPDATA",
        "COMSPEC",
        "HOMEDRIVE",
        "HOMEPATH",
        "LOCALAPPDATA",
        "PATH",
        "PATHEXT",
        "PROGRAMDATA",
        "PROGRAMFILES",
        "SYSTEMDRIVE",
        "SYSTEMROOT",
        "TEMP",
        "TMP",
        "USERDOMAIN",
        "USERNAME",
        "USERPROFILE",
    ]
} else {
    &[
        "HOME", "LANG", "LC_ALL", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "TZ", "USER",
    ]
};

pub fn launch_rules(scan: &AgentScan<'_>) -> LaunchRules {
    let is_passed = |name: &OsStr| PASSED_VARIABLES.iter().any(|passed| *passed == name);
    LaunchRules::new(scan, Placeholders::default(), is_passed)
}

/// A table is merged with what `declaration` has, and any other value replaces it.
pub fn read_fields(report: &mut Report<'_>, fields: &Node, declaration: &mut Declaration) {
    let text = |report: &mut Report<'_>, field| report.string(field).map(str::to_owned);

    for field in fields.members() {
        let tuning = &mut declaration.tuning;
        match field.key.as_str() {
            _ if matches!(field.value.kind, NodeKind::Null) => {}
            COMMAND => declaration.command = text(report, field),
            "args" => declaration.args = report.owned_strings(field),
            "env" => merge_pairs(&mut declaration.env, read_pairs(report, field)),
            "cwd" => declaration.cwd = text(report, field),
            URL => declaration.url = text(report, field),
            "http_headers" => merge_pairs(&mut declaration.headers, read_pairs(report, field)),
            "env_http_headers" => {
                let headers = variable_headers(report, field);
                merge_pairs(&mut declaration.variable_headers, headers);
            }
            "bearer_token_env_var" => {
                let header = Vec::from_iter(bearer_header(report, field));
                merge_pairs(&mut declaration.variable_headers, header);
            }
            ENABLED => _ = report.boolean(field),
            ENABLED_TOOLS => tuning.enabled_tools = Some(report.owned_strings(field)),
            DISABLED_TOOLS => tuning.disabled_tools = report.owned_strings(field),
            "startup_timeout_sec" => tuning.connect_timeout = timeout(report, field, 1.0),
            "startup_timeout_ms" if tuning.connect_timeout.is_none() => {
                tuning.connect_timeout = timeout(report, field, 0.001);
            }
            "tool_timeout_sec" => tuning.call_timeout = timeout(report, field, 1.0),
            "bearer_token" => {
                let message = "Codex takes no `bearer_token`";
                let help = "name a variable in `bearer_token_env_var`";
                report.error(Code::UnknownField, field.offset, message, help);
            }
            _ => {}
        }
    }
}

fn variable_headers(report: &mut Report<'_>, field: &Member) -> Vec<(String, Template)> {
    let to_header = |(header, variable): (String, String)| {
        (header, with_variable("", &variable, Fallback::Blank))
    };
    read_pairs(report, field)
        .into_iter()
        .map(to_header)
        .collect()
}

fn bearer_header(report: &mut Report<'_>, field: &Member) -> Option<(String, Template)> {
    let value = with_variable("Bearer ", report.string(field)?, Fallback::Required);
    Some(("Authorization".to_owned(), value))
}

fn with_variable(prefix: &str, name: &str, fallback: Fallback) -> Template {
    let mut template = Template::default();
    template.push_text(prefix);
    template.push_variable(Variable::inherited(name, fallback));
    template
}

fn timeout(report: &mut Report<'_>, field: &Member, unit: f64) -> Option<Duration> {
    let seconds = report.number(field, 0.0..=f64::from(u32::MAX))? * unit;
    let seconds = seconds.clamp(*TIMEOUT_SECONDS.start(), *TIMEOUT_SECONDS.end());
    Some(Duration::from_secs_f64(seconds))
}

/// Gives a local server those of the variables in its `env_vars` that are set.
///
/// They become part of the entry, so that a project which asks for another needs a new yes.
pub fn pass_variables(entry: &mut ServerEntry, env_vars: Option<&Node>, host: &Host) {
    let Ok(ServerSpec::Local(spec)) = &mut entry.spec else {
        return;
    };

    let items = env_vars.map(Node::items).unwrap_or_default().iter();
    for name in items.filter_map(|item| item.as_str().or_else(|| item.text("name"))) {
        spec.declared_names.insert(name.to_owned());

        let is_declared = spec.env.iter().any(|(declared, _)| declared == name);
        if !is_declared && host.var(name).is_some() {
            let value = with_variable("", name, Fallback::Required);
            spec.env.push((name.to_owned(), value));
        }
    }
}
