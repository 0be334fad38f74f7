//! Reads a `stdio` entry's `cwd`: the folder that its server starts in.

use std::path::Path;

use super::expand::{DATA_VARIABLES, EntryField, WORKSPACE_VARIABLES, expand};
use super::{Dialect, Scope};
use crate::base::contain;
use crate::base::diagnostic::Code;
use crate::base::document::{Member, Report};
use crate::model::server::LocalSpec;

/// Where a server starts when its entry has no `cwd`.
pub fn default<'a>(scope: &Scope<'a>) -> &'a Path {
    if scope.dialect == Dialect::Vellum {
        scope.workspace
    } else {
        scope.root
    }
}

pub fn read(report: &mut Report<'_>, member: &Member, scope: &Scope<'_>, spec: &mut LocalSpec) {
    let Some(written) = report.string(member) else {
        return;
    };
    let offset = member.value.at;

    match scope.dialect {
        Dialect::Workspace => spec.cwd = scope.root.join(written),
        Dialect::Vellum => {
            let message =
                "`cwd` is ignored in the vellum format: the server runs in the workspace folder";
            let help =
                "pass absolute paths in `args` or `env` with `${PLUGIN_ROOT}` or `${PLUGIN_DATA}`";
            report.warn(Code::CwdIgnored, member.at, message, help);
        }
        Dialect::Standard if !has_standard_form(written) => {
            let message = "`cwd` must start with `./`, `${PLUGIN_ROOT}` or `${PLUGIN_DATA}`";
            let help = "write a path such as `./server`, or leave `cwd` out";
            report.error(Code::CwdForm, offset, message, help);
        }
        Dialect::Standard | Dialect::Host => read_contained(report, written, offset, scope, spec),
    }
}

fn has_standard_form(written: &str) -> bool {
    match written.split_once('/') {
        Some((first, _)) => matches!(first, "." | "${PLUGIN_ROOT}" | "${PLUGIN_DATA}"),
        None => matches!(written, "${PLUGIN_ROOT}" | "${PLUGIN_DATA}"),
    }
}

/// Reads a `cwd` that must stay inside the folder that it starts from.
fn read_contained(
    report: &mut Report<'_>,
    written: &str,
    offset: usize,
    scope: &Scope<'_>,
    spec: &mut LocalSpec,
) {
    let template = expand(report, written, offset, EntryField::Argument, scope);
    let Some(expanded) = template.as_literal() else {
        let message = "`cwd` cannot depend on a user's variable";
        let help = "use a path in the plugin";
        report.error(Code::CwdForm, offset, message, help);
        return;
    };

    let path = scope.root.join(expanded);
    let boundary = starting_folder(written, scope);
    if contain::resolve_within(&path, boundary).is_none() {
        let message = format!("`{written}` leads outside the folder that it starts in");
        let help = "keep `cwd` inside the plugin or its data folder";
        report.error(Code::PathEscapes, offset, message, help);
        return;
    }

    spec.cwd = path;
    spec.cwd_within = Some(boundary.to_owned());
}

/// The folder that a leading placeholder names, else the plugin's.
fn starting_folder<'a>(written: &str, scope: &'a Scope<'_>) -> &'a Path {
    let placeholder = written
        .strip_prefix("${")
        .and_then(|rest| rest.split('}').next());

    match placeholder {
        Some(name) if DATA_VARIABLES.contains(&name) => &scope.data,
        Some(name) if WORKSPACE_VARIABLES.contains(&name) => scope.workspace,
        _ => scope.root,
    }
}
