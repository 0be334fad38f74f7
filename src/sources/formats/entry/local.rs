//! Reads the fields of a `stdio` entry.

use std::path::PathBuf;

use super::expand::{EntryField, expand};
use super::placeholder::{
    CLAUDE_PROJECT_DIR, DATA_VARIABLES, PLUGIN_DATA, PLUGIN_ROOT, ROOT_VARIABLES,
};
use super::{Dialect, Scope, command, credential, cwd};
use crate::base::diagnostic::Code;
use crate::base::document::{Member, Node, Report};
use crate::base::host::variable_key;
use crate::model::plugin::PluginFormat;
use crate::model::server::LocalSpec;

pub fn read(report: &mut Report<'_>, fields: &Node, scope: &Scope<'_>) -> LocalSpec {
    let mut spec = LocalSpec {
        reserved_env: reserved_env(scope),
        ..LocalSpec::default()
    };
    if !scope.dialect.is_own() {
        spec.data_dir = Some(scope.data.clone());
    }
    if scope.format == Some(PluginFormat::Claude) {
        spec.project_variable = Some(CLAUDE_PROJECT_DIR);
    }

    let help = "name the program to run in `command`";
    if let Some(member) = report.required(fields, "command", help) {
        command::read(report, member, scope, &mut spec);
    }
    if let Some(member) = fields.member("args") {
        read_args(report, member, scope, &mut spec);
    }
    if let Some(member) = fields.member("env") {
        read_env(report, member, scope, &mut spec);
    }
    if scope.dialect == Dialect::Host
        && let Some(member) = fields.member("env_vars")
    {
        read_env_vars(report, member, &mut spec);
    }

    spec.cwd = cwd::default(&spec, scope);
    if let Some(member) = fields.member("cwd") {
        cwd::read(report, member, scope, &mut spec);
    }
    spec
}

/// The variables that plugdeck itself sets for a plugin's server.
pub fn reserved_env(scope: &Scope<'_>) -> Vec<(&'static str, PathBuf)> {
    match scope.dialect {
        Dialect::Workspace | Dialect::VellumWorkspace => Vec::new(),
        Dialect::Standard | Dialect::Vellum => vec![
            (PLUGIN_ROOT, scope.root.to_owned()),
            (PLUGIN_DATA, scope.data.clone()),
        ],
        Dialect::Host => {
            let root_variables = ROOT_VARIABLES
                .iter()
                .map(|name| (*name, scope.root.to_owned()));
            let data_variables = DATA_VARIABLES
                .iter()
                .map(|name| (*name, scope.data.clone()));
            root_variables.chain(data_variables).collect()
        }
    }
}

pub fn check_no_nul(report: &mut Report<'_>, text: &str, offset: usize) {
    if text.contains('\0') {
        let message = "a process cannot be given a NUL character";
        let help = "remove the `\\u0000`";
        report.error(Code::InvalidValue, offset, message, help);
    }
}

fn read_args(report: &mut Report<'_>, args: &Member, scope: &Scope<'_>, spec: &mut LocalSpec) {
    for (written, offset) in report.strings(args) {
        check_no_nul(report, written, offset);
        let argument = expand(report, written, offset, EntryField::Argument, scope);
        spec.args.push(argument);
    }
}

fn read_env(report: &mut Report<'_>, env: &Member, scope: &Scope<'_>, spec: &mut LocalSpec) {
    for (member, written) in report.string_map(env) {
        let name = &member.key;
        let value_offset = member.value.offset;
        check_no_nul(report, written, value_offset);

        if name.is_empty() || name.contains(['=', '\0']) {
            let message = "this is not a variable's name";
            let help = "write each variable as \"NAME\": \"value\"";
            report.error(Code::InvalidName, member.offset, message, help);
            continue;
        }

        if is_reserved(name, spec) {
            // The hosts' plugins often pass the root on to themselves, which does no harm.
            if scope.dialect != Dialect::Host {
                let message = format!("`{name}` is set by the client");
                let help = "remove it from `env`";
                report.error(Code::ReservedEnv, member.offset, message, help);
            }
            continue;
        }

        let value = expand(report, written, value_offset, EntryField::Argument, scope);
        credential::warn_if_literal(report, member, &value, scope);
        spec.env.push((name.clone(), value));
    }
}

fn is_reserved(name: &str, spec: &LocalSpec) -> bool {
    spec.reserved_env
        .iter()
        .any(|(reserved, _)| variable_key(name.as_ref()) == **reserved)
}

/// Codex's `env_vars` lists the user's variables to pass on, each as a name or as `{"name": …}`.
///
/// One that has no value is left unset.
fn read_env_vars(report: &mut Report<'_>, env_vars: &Member, spec: &mut LocalSpec) {
    let items = env_vars.value.items();
    if items.is_empty() {
        // Reports a value that is not a list at all.
        report.strings(env_vars);
    }

    for item in items {
        let Some(name) = item.as_str().or_else(|| item.text("name")) else {
            report.wrong_type::<()>("each item of `env_vars`", item, "a variable's name");
            continue;
        };

        spec.optional_env.push(name.to_owned());
    }
}
