//! The fields of a `stdio` entry.

use std::path::{Path, PathBuf};

use super::expand::{DATA_VARIABLES, EntryField, ROOT_VARIABLES, expand};
use super::{Dialect, Scope, warn_of_credential};
use crate::base::contain;
use crate::base::diagnostic::Code;
use crate::base::document::Report;
use crate::base::document::{Member, Node};
use crate::base::host::variable_key;
use crate::model::server::{LocalSpec, Template};

pub fn read(report: &mut Report<'_>, fields: &Node, scope: &Scope<'_>) -> Option<LocalSpec> {
    let mut local = LocalSpec {
        reserved_env: reserved_env(scope),
        ..LocalSpec::default()
    };
    if scope.dialect != Dialect::Workspace {
        local.data_dir = Some(scope.data.clone());
    }
    if let Some(member) = report.required(fields, "command", "name the program to run in `command`")
    {
        read_command(report, member, scope, &mut local);
    }
    for (argument, at) in fields
        .member("args")
        .map(|args| report.strings(args))
        .unwrap_or_default()
    {
        refuse_nul(report, argument, at);
        local
            .args
            .push(expand(report, argument, at, EntryField::Argument, scope));
    }
    read_env(report, fields, scope, &mut local);
    local.cwd = if scope.dialect == Dialect::Vellum {
        scope.workspace
    } else {
        scope.root
    }
    .to_owned();
    if let Some(member) = fields.member("cwd") {
        read_cwd(report, member, scope, &mut local);
    }
    Some(local)
}

fn reserved_env(scope: &Scope<'_>) -> Vec<(&'static str, PathBuf)> {
    let (roots, data) = match scope.dialect {
        Dialect::Workspace => return Vec::new(),
        Dialect::Standard | Dialect::Vellum => (&ROOT_VARIABLES[..1], &DATA_VARIABLES[..1]),
        Dialect::Host => (&ROOT_VARIABLES[..], &DATA_VARIABLES[..]),
    };
    let roots = roots.iter().map(|name| (*name, scope.root.to_owned()));
    roots
        .chain(data.iter().map(|name| (*name, scope.data.clone())))
        .collect()
}

fn refuse_nul(report: &mut Report<'_>, text: &str, at: usize) {
    if text.contains('\0') {
        report.error(
            Code::InvalidValue,
            at,
            "a process cannot be given a NUL character",
            "remove the `\\u0000`",
        );
    }
}

fn read_command(
    report: &mut Report<'_>,
    member: &Member,
    scope: &Scope<'_>,
    local: &mut LocalSpec,
) {
    let (Some(written), at) = (report.string(member), member.value.at) else {
        return;
    };
    refuse_nul(report, written, at);
    if matches!(written.trim(), "" | "." | "..") {
        return report.error(
            Code::InvalidValue,
            at,
            "`command` names no program",
            "name the program to run",
        );
    }
    if written.starts_with("${") && matches!(scope.dialect, Dialect::Standard | Dialect::Vellum) {
        let help = match written.split_once("}/") {
            Some((variable, path)) if ROOT_VARIABLES.contains(&&variable[2..]) => {
                format!("write `./{}`", first_word(path))
            }
            _ => "use a bare name or a `./` script of the plugin, and give it the placeholder in `args`".to_owned(),
        };
        return report.error(
            Code::CommandPath,
            at,
            "placeholders do not expand in `command`",
            help,
        );
    }
    local.command = expand(report, written, at, EntryField::Command, scope);
    let Some(command) = local.command.as_literal().map(str::to_owned) else {
        return;
    };
    let path = scope.root.join(&command);
    let is_bare = !command.contains(['/', '\\']);
    // A path may hold spaces; a line of shell words names no file.
    if written.contains(char::is_whitespace) && (is_bare || !path.exists()) {
        let help = format!(
            "keep `{}` in `command`, and put the arguments in `args`",
            first_word(written)
        );
        return report.error(
            Code::CommandShellLine,
            at,
            "`command` is a shell line, not one program",
            help,
        );
    }
    if is_bare {
        return;
    }
    if scope.dialect == Dialect::Workspace {
        local.command = Template::literal(path.to_string_lossy());
    } else if Path::new(written).is_absolute() {
        let help = "use a bare name from the search path, or a `./` path inside the plugin";
        report.add(
            scope.strictness(),
            Code::CommandPath,
            at,
            "`command` is an absolute path",
            help,
        );
    } else if scope.dialect == Dialect::Host
        && path.starts_with(&scope.data)
        && !written.contains("..")
    {
        local.command_within = Some(scope.data.clone());
    } else if contain::resolve_within(&path, scope.root).is_none() {
        let message = format!("`{written}` leads outside the plugin");
        report.error(
            Code::PathEscapes,
            at,
            message,
            "ship the program inside the plugin, or use a bare name",
        );
    } else if scope.dialect != Dialect::Host && !written.starts_with("./") {
        let message = "`command` is neither a bare name nor a path that starts with `./`";
        report.error(
            Code::CommandPath,
            at,
            message,
            format!("write `./{}`", written.trim_start_matches("~/")),
        );
    } else {
        warn_unless_runnable(report, &path, written, at);
        local.command = Template::literal(path.components().collect::<PathBuf>().to_string_lossy());
        local.command_within = Some(scope.root.to_owned());
    }
}

fn first_word(line: &str) -> &str {
    line.split_whitespace().next().unwrap_or_default()
}

fn warn_unless_runnable(report: &mut Report<'_>, path: &Path, written: &str, at: usize) {
    if !path.exists() {
        let help = "add the file to the plugin, or correct the path";
        report.warn(
            Code::CommandMissing,
            at,
            format!("`{written}` does not exist"),
            help,
        );
    } else if which::which(path).is_err() {
        let help = "run `chmod +x` on it, and commit that mode";
        report.warn(
            Code::CommandNotExecutable,
            at,
            format!("`{written}` is not executable"),
            help,
        );
    }
}

fn read_env(report: &mut Report<'_>, fields: &Node, scope: &Scope<'_>, local: &mut LocalSpec) {
    for (member, value) in fields
        .member("env")
        .map(|env| report.string_map(env))
        .unwrap_or_default()
    {
        let name = &member.key;
        refuse_nul(report, value, member.value.at);
        if name.is_empty() || name.contains(['=', '\0']) {
            let help = "write each variable as \"NAME\": \"value\"";
            report.error(
                Code::InvalidName,
                member.at,
                "this is not a variable's name",
                help,
            );
        } else if local
            .reserved_env
            .iter()
            .any(|(reserved, _)| variable_key(name.as_ref()) == **reserved)
        {
            // Other hosts' plugins often hand the root on to themselves, which does no harm.
            if scope.dialect != Dialect::Host {
                report.error(
                    Code::ReservedEnv,
                    member.at,
                    format!("`{name}` is set by the client"),
                    "remove it from `env`",
                );
            }
        } else {
            let value = expand(report, value, member.value.at, EntryField::Argument, scope);
            warn_of_credential(report, member, &value, scope);
            local.env.push((name.clone(), value));
        }
    }
    let Some(forwarded) = fields
        .member("env_vars")
        .filter(|_| scope.dialect == Dialect::Host)
    else {
        return;
    };
    if forwarded.value.items().is_empty() {
        report.strings(forwarded);
    }
    for item in forwarded.value.items() {
        let name = item.as_str().or_else(|| item.text("name"));
        if let Some(name) =
            name.or_else(|| report.wrong_type("each item of `env_vars`", item, "a variable's name"))
        {
            let mut value = Template::default();
            value.push_variable(name, None);
            local.env.push((name.to_owned(), value));
        }
    }
}

fn read_cwd(report: &mut Report<'_>, member: &Member, scope: &Scope<'_>, local: &mut LocalSpec) {
    let (Some(written), at) = (report.string(member), member.value.at) else {
        return;
    };
    let starts_at = |placeholder| {
        written
            .strip_prefix(placeholder)
            .is_some_and(|r| r.is_empty() || r.starts_with('/'))
    };
    match scope.dialect {
        Dialect::Vellum => {
            let message =
                "`cwd` is ignored in the vellum format: the server runs in the workspace folder";
            let help =
                "pass absolute paths in `args` or `env` with `${PLUGIN_ROOT}` or `${PLUGIN_DATA}`";
            return report.warn(Code::CwdIgnored, member.at, message, help);
        }
        Dialect::Workspace => return local.cwd = scope.root.join(written),
        Dialect::Standard
            if !(written.starts_with("./")
                || starts_at("${PLUGIN_ROOT}")
                || starts_at("${PLUGIN_DATA}")) =>
        {
            let message = "`cwd` must start with `./`, `${PLUGIN_ROOT}` or `${PLUGIN_DATA}`";
            return report.error(
                Code::CwdForm,
                at,
                message,
                "write a path such as `./server`, or leave `cwd` out",
            );
        }
        Dialect::Standard | Dialect::Host => {}
    }
    let expanded = expand(report, written, at, EntryField::Argument, scope);
    let Some(expanded) = expanded.as_literal() else {
        return report.error(
            Code::CwdForm,
            at,
            "`cwd` cannot depend on a user's variable",
            "use a path in the plugin",
        );
    };
    let path = scope.root.join(expanded);
    let boundary = match written
        .strip_prefix("${")
        .and_then(|rest| rest.split('}').next())
    {
        Some(name) if DATA_VARIABLES.contains(&name) => scope.data.as_path(),
        Some("CLAUDE_PROJECT_DIR" | "workspaceFolder") => scope.workspace,
        _ => scope.root,
    };
    if contain::resolve_within(&path, boundary).is_none() {
        let message = format!("`{written}` leads outside the folder that it starts in");
        return report.error(
            Code::PathEscapes,
            at,
            message,
            "keep `cwd` inside the plugin or its data folder",
        );
    }
    local.cwd = path;
    local.cwd_within = Some(boundary.to_owned());
}
