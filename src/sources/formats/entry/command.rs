//! Reads a `stdio` entry's `command`: one program, by a bare name or by a path.

use std::path::{Path, PathBuf};

use super::expand::{EntryField, expand};
use super::local::check_no_nul;
use super::placeholder::ROOT_VARIABLES;
use super::{Dialect, Scope, identity};
use crate::base::contain;
use crate::base::diagnostic::Code;
use crate::base::document::{Member, Report};
use crate::model::server::{LocalSpec, Template};

/// A `command` that is a path, and not a bare name.
struct CommandPath<'a> {
    written: &'a str,
    offset: usize,

    /// With its placeholders expanded, and joined to the scope's root.
    path: PathBuf,
}

pub fn read(report: &mut Report<'_>, member: &Member, scope: &Scope<'_>, spec: &mut LocalSpec) {
    let Some(written) = report.string(member) else {
        return;
    };
    let offset = member.value.offset;
    check_no_nul(report, written, offset);

    if matches!(written.trim(), "" | "." | "..") {
        let message = "`command` names no program";
        let help = "name the program to run";
        report.error(Code::InvalidValue, offset, message, help);
        return;
    }

    if matches!(scope.dialect, Dialect::Standard | Dialect::Vellum)
        && let Some(after_opening) = written.strip_prefix("${")
    {
        let message = "placeholders do not expand in `command`";
        let help = placeholder_help(after_opening);
        report.error(Code::CommandPath, offset, message, help);
        return;
    }

    spec.command = expand(report, written, offset, EntryField::Command, scope);
    check_program(report, written, offset, scope, spec);
    let identity = identity::of_command(written, scope);
    spec.command.set_identity(identity);
}

/// A command that still has a hole can be checked only at launch.
fn check_program(
    report: &mut Report<'_>,
    written: &str,
    offset: usize,
    scope: &Scope<'_>,
    spec: &mut LocalSpec,
) {
    let Some(expanded) = spec.command.as_literal() else {
        return;
    };
    let path = scope.root.join(expanded);
    let is_bare_name = !expanded.contains(['/', '\\']);

    // A path may hold spaces too, but a line of shell words names no file.
    let is_shell_line = written.contains(char::is_whitespace) && (is_bare_name || !path.exists());
    if is_shell_line {
        let program = first_word(written);
        let message = "`command` is a shell line, not one program";
        let help = format!("keep `{program}` in `command`, and put the arguments in `args`");
        report.error(Code::CommandShellLine, offset, message, help);
        return;
    }

    if !is_bare_name {
        let command = CommandPath {
            written,
            offset,
            path,
        };
        read_path(report, &command, scope, spec);
    }
}

/// What to write in place of a command that starts with `${`.
fn placeholder_help(after_opening: &str) -> String {
    if let Some((variable, path)) = after_opening.split_once("}/")
        && ROOT_VARIABLES.contains(&variable)
    {
        return format!("write `./{}`", first_word(path));
    }

    "use a bare name or a `./` script of the plugin, and give it the placeholder in `args`".into()
}

fn first_word(line: &str) -> &str {
    line.split_whitespace().next().unwrap_or_default()
}

fn read_path(
    report: &mut Report<'_>,
    command: &CommandPath<'_>,
    scope: &Scope<'_>,
    spec: &mut LocalSpec,
) {
    if scope.dialect.is_own() {
        spec.command = Template::literal(command.path.to_string_lossy());
        return;
    }

    if Path::new(command.written).is_absolute() {
        let severity = scope.nonstandard_severity();
        let message = "`command` is an absolute path";
        let help = "use a bare name from the search path, or a `./` path inside the plugin";
        report.add(severity, Code::CommandPath, command.offset, message, help);
        return;
    }

    let is_in_data_folder = scope.dialect == Dialect::Host
        && command.path.starts_with(&scope.data)
        && !command.written.contains("..");
    if is_in_data_folder {
        spec.command_within = Some(scope.data.clone());
        return;
    }

    read_path_in_plugin(report, command, scope, spec);
}

fn read_path_in_plugin(
    report: &mut Report<'_>,
    command: &CommandPath<'_>,
    scope: &Scope<'_>,
    spec: &mut LocalSpec,
) {
    let written = command.written;

    if contain::resolve_within(&command.path, scope.root).is_none() {
        let message = format!("`{written}` leads outside the plugin");
        let help = "ship the program inside the plugin, or use a bare name";
        report.error(Code::PathEscapes, command.offset, message, help);
        return;
    }

    if scope.dialect != Dialect::Host && !written.starts_with("./") {
        let message = "`command` is neither a bare name nor a path that starts with `./`";
        let help = format!("write `./{}`", written.trim_start_matches("~/"));
        report.error(Code::CommandPath, command.offset, message, help);
        return;
    }

    warn_unless_runnable(report, command);

    let normalized: PathBuf = command.path.components().collect();
    spec.command = Template::literal(normalized.to_string_lossy());
    spec.command_within = Some(scope.root.to_owned());
}

fn warn_unless_runnable(report: &mut Report<'_>, command: &CommandPath<'_>) {
    let written = command.written;

    if !command.path.exists() {
        let message = format!("`{written}` does not exist");
        let help = "add the file to the plugin, or correct the path";
        report.warn(Code::CommandMissing, command.offset, message, help);
    } else if which::which(&command.path).is_err() {
        let message = format!("`{written}` is not executable");
        let help = "run `chmod +x` on it, and commit that mode";
        report.warn(Code::CommandNotExecutable, command.offset, message, help);
    }
}
