//! Reads a `stdio` entry's `cwd`: the folder that its server starts in.

use std::path::Path;

use super::expand::{EntryField, expand};
use super::placeholder::DATA_VARIABLES;
use super::{Dialect, Scope, own_folder};
use crate::base::contain;
use crate::base::diagnostic::Code;
use crate::base::document::{Member, Report};
use crate::model::plugin::PluginFormat;
use crate::model::server::{Hole, LocalSpec, Template, WorkingFolder};

/// Where a server starts when its entry has no `cwd`. It goes by the arguments, so they come first.
pub fn default(spec: &LocalSpec, scope: &Scope<'_>) -> WorkingFolder {
    let host_starts_in_project = matches!(
        scope.format,
        Some(
            PluginFormat::Claude
                | PluginFormat::Codex
                | PluginFormat::Cursor
                | PluginFormat::Gemini
                | PluginFormat::Kiro
        )
    );

    if scope.dialect == Dialect::Vellum {
        WorkingFolder::Fixed(scope.workspace.to_owned())
    } else if host_starts_in_project && !own_folder::is_needed(spec, scope.root) {
        WorkingFolder::Project
    } else {
        WorkingFolder::Fixed(scope.root.to_owned())
    }
}

pub fn read(report: &mut Report<'_>, member: &Member, scope: &Scope<'_>, spec: &mut LocalSpec) {
    let Some(written) = report.string(member) else {
        return;
    };
    let offset = member.value.offset;

    match scope.dialect {
        Dialect::Workspace => {
            spec.cwd = WorkingFolder::Filled {
                base: scope.root.to_owned(),
                path: expand(report, written, offset, EntryField::Argument, scope),
            };
        }
        Dialect::VellumWorkspace => {
            let message = "`cwd` is ignored in this file: the server runs in the workspace folder";
            let help = "pass absolute paths in `args` or `env`";
            report.warn(Code::CwdIgnored, member.offset, message, help);
        }
        Dialect::Vellum => {
            let message =
                "`cwd` is ignored in the vellum format: the server runs in the workspace folder";
            let help =
                "pass absolute paths in `args` or `env` with `${PLUGIN_ROOT}` or `${PLUGIN_DATA}`";
            report.warn(Code::CwdIgnored, member.offset, message, help);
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
        read_users_folder(report, template, offset, scope, spec);
        return;
    };

    let path = scope.root.join(expanded);
    let boundary = starting_folder(written, scope);
    if contain::resolve_within(&path, boundary).is_none() {
        report_escape(report, written, offset);
        return;
    }

    spec.cwd = WorkingFolder::Fixed(path);
    spec.cwd_within = Some(boundary.to_owned());
}

/// Reads a `cwd` in the project or the home folder. Links in there are the user's own.
fn read_users_folder(
    report: &mut Report<'_>,
    path: Template,
    offset: usize,
    scope: &Scope<'_>,
    spec: &mut LocalSpec,
) {
    let is_known_folder = |hole: &Hole| hole.variable().is_none_or(|named| named.is_inherited);
    if path.leading_hole().is_none() || !path.holes().into_iter().all(is_known_folder) {
        let message = "`cwd` cannot depend on a user's variable";
        let help = "use a path in the plugin or in the project";
        report.error(Code::CwdForm, offset, message, help);
        return;
    }

    let shown = path.to_string();
    if shown.split(['/', '\\', '}']).any(|part| part == "..") {
        report_escape(report, &shown, offset);
        return;
    }

    let base = scope.root.to_owned();
    spec.cwd = WorkingFolder::Filled { base, path };
}

fn report_escape(report: &mut Report<'_>, written: &str, offset: usize) {
    let message = format!("`{written}` leads outside the folder that it starts in");
    let help = "keep `cwd` inside the plugin or its data folder";
    report.error(Code::PathEscapes, offset, message, help);
}

/// The data folder if a leading placeholder names it, else the plugin's.
fn starting_folder<'a>(written: &str, scope: &'a Scope<'_>) -> &'a Path {
    let placeholder = written
        .strip_prefix("${")
        .and_then(|rest| rest.split(['}', ':']).next());

    match placeholder {
        Some(name) if DATA_VARIABLES.contains(&name) => &scope.data,
        _ => scope.root,
    }
}
