//! Placeholders: which ones a dialect expands, and where. Expansion is one pass, and never rescans its own output.

use std::path::Path;

use super::{Dialect, Scope};
use crate::base::diagnostic::Code;
use crate::base::document::Report;
use crate::model::server::Template;

pub const ROOT_VARIABLES: [&str; 4] = [
    "PLUGIN_ROOT",
    "CLAUDE_PLUGIN_ROOT",
    "CURSOR_PLUGIN_ROOT",
    "COPILOT_PLUGIN_ROOT",
];
pub const DATA_VARIABLES: [&str; 3] = ["PLUGIN_DATA", "CLAUDE_PLUGIN_DATA", "COPILOT_PLUGIN_DATA"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum EntryField {
    /// `args`, a value of `env`, or `cwd`.
    Argument,
    Command,
    Url,
    Header,
}

pub fn expand(
    report: &mut Report<'_>,
    text: &str,
    at: usize,
    field: EntryField,
    scope: &Scope<'_>,
) -> Template {
    let mut template = Template::default();
    let mut left_literal = None;
    let mut rest = text;
    while let Some(start) = rest.find("${") {
        template.push_text(&rest[..start]);
        rest = &rest[start + 2..];
        // A brace before the closing one means that this `${` opens nothing.
        let name = rest
            .find(['{', '}'])
            .filter(|end| rest[*end..].starts_with('}'))
            .map(|end| &rest[..end]);
        match name {
            Some(name) if push_placeholder(&mut template, name, field, scope) => {
                rest = &rest[name.len() + 1..]
            }
            _ => {
                template.push_text("${");
                left_literal = left_literal.or(name);
            }
        }
    }
    template.push_text(rest);
    if let Some(name) = left_literal {
        warn_of_literal(report, name, at, field, scope);
    }
    template
}

/// False when the placeholder means nothing here.
fn push_placeholder(
    template: &mut Template,
    name: &str,
    field: EntryField,
    scope: &Scope<'_>,
) -> bool {
    if let Some(folder) = folder_named(name, field, scope) {
        let folder = folder.to_string_lossy();
        if field == EntryField::Url {
            template.push_text(
                &url::form_urlencoded::byte_serialize(folder.as_bytes()).collect::<String>(),
            );
        } else {
            template.push_text(&folder);
        }
        return true;
    }
    if scope.dialect != Dialect::Host {
        return false;
    }
    let (variable, default) = name
        .split_once(":-")
        .map_or((name, None), |(variable, default)| {
            (variable, Some(default))
        });
    if folder_named(variable, field, scope).is_some() {
        return push_placeholder(template, variable, field, scope);
    }
    if matches!(variable, "/" | "pathSeparator") {
        template.push_text(std::path::MAIN_SEPARATOR_STR);
        return true;
    }
    let variable = variable
        .strip_prefix("env:")
        .or(variable.strip_prefix("user_config."))
        .unwrap_or(variable);
    let variable = if variable == "userHome" {
        "HOME"
    } else {
        variable
    };
    let is_name = !variable.is_empty()
        && variable
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-');
    if is_name {
        template.push_variable(
            variable,
            default
                .map(str::to_owned)
                .or_else(|| scope.defaults.get(variable).cloned()),
        );
    }
    is_name
}

fn folder_named<'a>(name: &str, field: EntryField, scope: &'a Scope<'_>) -> Option<&'a Path> {
    match (scope.dialect, name) {
        (Dialect::Standard | Dialect::Vellum, "PLUGIN_ROOT") if field == EntryField::Argument => {
            Some(scope.root)
        }
        (Dialect::Standard | Dialect::Vellum, "PLUGIN_DATA") if field == EntryField::Argument => {
            Some(&scope.data)
        }
        (Dialect::Host, _) if ROOT_VARIABLES.contains(&name) => Some(scope.root),
        (Dialect::Host, _) if DATA_VARIABLES.contains(&name) => Some(&scope.data),
        (Dialect::Host, "CLAUDE_PROJECT_DIR" | "workspaceFolder") => Some(scope.workspace),
        _ => None,
    }
}

fn warn_of_literal(
    report: &mut Report<'_>,
    name: &str,
    at: usize,
    field: EntryField,
    scope: &Scope<'_>,
) {
    // What follows `:-` is a default, which may be a secret.
    let name = name.split(":-").next().unwrap_or(name);
    let help = match scope.dialect {
        Dialect::Host => "use `${NAME}` or `${NAME:-default}`",
        Dialect::Workspace => "write the value itself, or give it with `plugdeck secret set`",
        _ if field != EntryField::Argument => {
            "placeholders expand only in `args`, `env` values and `cwd`; write the value itself"
        }
        _ if ROOT_VARIABLES.contains(&name) => "write `${PLUGIN_ROOT}`",
        _ if DATA_VARIABLES.contains(&name) => "write `${PLUGIN_DATA}`",
        _ => {
            "only `${PLUGIN_ROOT}` and `${PLUGIN_DATA}` expand; users give other values with `plugdeck secret set`"
        }
    };
    report.warn(
        Code::LiteralPlaceholder,
        at,
        format!("`${{{name}}}` is not expanded, and stays literal"),
        help,
    );
}
