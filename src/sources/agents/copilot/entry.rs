//! What the fields of a server's entry mean to Copilot CLI.

use std::ffi::OsStr;

use crate::base::document::{Member, Node, Report};
use crate::base::host::Host;
use crate::sources::agents::AgentScan;
use crate::sources::agents::declaration::Declaration;
use crate::sources::agents::launch::LaunchRules;
use crate::sources::agents::placeholders::{Placeholders, VariableSyntax};
use crate::sources::formats::entry::{ServerEntry, tuning};

/// What it may sign in with itself, besides the variables of its provider.
const WITHHELD_VARIABLES: [&str; 8] = [
    "ANTHROPIC_API_KEY",
    "COPILOT_GITHUB_TOKEN",
    "COPILOT_OFFLINE",
    "GITHUB_COPILOT_API_TOKEN",
    "GITHUB_MCP_SERVER_TOKEN",
    "GITHUB_PERSONAL_ACCESS_TOKEN",
    "GITHUB_TOKEN",
    "OPENAI_API_KEY",
];

pub const EVERY_TOOL: &str = "*";

pub fn launch_rules(scan: &AgentScan<'_>) -> LaunchRules {
    let placeholders = Placeholders {
        variables: &[VariableSyntax::Braced, VariableSyntax::Bare],
        keeps_unset: true,
        ..Placeholders::default()
    };
    LaunchRules::new(scan, placeholders, is_passed_on)
}

pub fn is_passed_on(name: &OsStr) -> bool {
    let name = name.to_string_lossy();
    !name.starts_with("COPILOT_PROVIDER_") && !WITHHELD_VARIABLES.contains(&&*name)
}

pub fn read(
    report: &mut Report<'_>,
    member: &Member,
    rules: &LaunchRules,
    host: &Host,
) -> ServerEntry {
    let mut declaration = Declaration::read(report, member, &member.key, read_fields);

    // A value that is just a variable's name stands for that variable.
    for (_, value) in &mut declaration.env {
        if host.var_os(value).is_some() {
            *value = format!("${{{value}}}");
        }
    }

    ServerEntry {
        disabled: is_disabled(&member.value),
        ..rules.entry(declaration)
    }
}

pub fn is_disabled(fields: &Node) -> bool {
    fields.get("disabled").and_then(Node::as_bool) == Some(true)
}

fn read_fields(report: &mut Report<'_>, fields: &Node, declaration: &mut Declaration) {
    Declaration::read_usual_fields(report, fields, declaration);

    let mut list = |key| Some(report.owned_strings(tuning::given(fields, key)?));
    declaration.tuning.enabled_tools =
        list("tools").filter(|tools| tools.iter().all(|tool| tool != EVERY_TOOL));
    declaration.tuning.disabled_tools = list("excludeTools").unwrap_or_default();

    let timeout = tuning::given(fields, "timeout");
    declaration.tuning.call_timeout =
        timeout.and_then(|field| tuning::read_timeout(report, field, tuning::MILLISECOND));
}
