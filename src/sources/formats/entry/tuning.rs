//! Reads the timeouts and the lists of tools that a host's entry may have.

use std::time::Duration;

use super::Scope;
use crate::base::diagnostic::Code;
use crate::base::document::{Member, Node, NodeKind, Report};
use crate::model::plugin::PluginFormat;
use crate::model::server::{DeclaredTuning, TIMEOUT_SECONDS};

/// Other hosts have no such lists, or mean something else by them.
pub const COPILOT_FIELDS: &[&str] = &["tools", "excludeTools"];

const SECOND: f64 = 1.0;
pub const MILLISECOND: f64 = 0.001;

pub fn read(report: &mut Report<'_>, fields: &Node, scope: &Scope<'_>) -> DeclaredTuning {
    let mut timeout = |key, unit| read_timeout(report, given(fields, key)?, unit);

    let connect_timeout = timeout("startup_timeout_sec", SECOND)
        .or_else(|| timeout("startup_timeout_ms", MILLISECOND));

    // Claude Code ignores a `timeout` under a second, which was most likely meant in seconds.
    let call_timeout = timeout("tool_timeout_sec", SECOND)
        .or_else(|| timeout("timeout", MILLISECOND).filter(|limit| limit.as_secs() > 0));

    // A list that cannot be read is an error, or the tools that it holds back would be offered.
    let mut list = |key| Some(report.owned_strings(given(fields, key)?));
    let mut enabled = list("enabled_tools");
    let mut disabled = list("disabled_tools").unwrap_or_default();
    if scope.format == Some(PluginFormat::Copilot) {
        let chosen = list("tools").filter(|tools| !tools.iter().any(|tool| tool == "*"));
        enabled = enabled.or(chosen);
        disabled.extend(list("excludeTools").unwrap_or_default());
    }

    DeclaredTuning {
        connect_timeout,
        call_timeout,
        enabled_tools: enabled,
        disabled_tools: disabled,
        ..DeclaredTuning::default()
    }
}

/// The hosts take `null` for a field that is left out.
pub fn given<'a>(fields: &'a Node, key: &str) -> Option<&'a Member> {
    let member = fields.member(key)?;
    (!matches!(member.value.kind, NodeKind::Null)).then_some(member)
}

pub fn read_timeout(report: &mut Report<'_>, member: &Member, unit: f64) -> Option<Duration> {
    match member.value.kind {
        NodeKind::Number(number) if number > 0.0 => {
            let seconds = (number * unit).clamp(*TIMEOUT_SECONDS.start(), *TIMEOUT_SECONDS.end());
            Some(Duration::from_secs_f64(seconds))
        }
        _ => {
            let message = format!("`{}` is ignored: it is not a number above 0", member.key);
            let help = "write a number, without quotes";
            report.warn(Code::InvalidValue, member.value.offset, message, help);
            None
        }
    }
}
