//! Expands the `${…}` placeholders that a dialect knows, in the fields where it allows them.
//!
//! Expansion is a single pass, and never rescans its own output.

use std::path::{MAIN_SEPARATOR_STR, Path};

use url::form_urlencoded;

use super::{Dialect, Scope};
use crate::base::diagnostic::Code;
use crate::base::document::Report;
use crate::model::server::Template;

pub const PLUGIN_ROOT: &str = "PLUGIN_ROOT";
pub const PLUGIN_DATA: &str = "PLUGIN_DATA";

/// The hosts' names for the plugin's folder.
pub const ROOT_VARIABLES: &[&str] = &[
    PLUGIN_ROOT,
    "CLAUDE_PLUGIN_ROOT",
    "CURSOR_PLUGIN_ROOT",
    "COPILOT_PLUGIN_ROOT",
];

/// The hosts' names for the plugin's data folder.
pub const DATA_VARIABLES: &[&str] = &[PLUGIN_DATA, "CLAUDE_PLUGIN_DATA", "COPILOT_PLUGIN_DATA"];

/// The hosts' names for the workspace.
pub const WORKSPACE_VARIABLES: &[&str] = &["CLAUDE_PROJECT_DIR", "workspaceFolder"];

/// The field of an entry that a text comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum EntryField {
    /// `args`, a value of `env`, or `cwd`.
    Argument,
    Command,
    Url,
    Header,
}

/// What stands between the braces of `${name}` or `${name:-default}`.
struct Placeholder<'a> {
    name: &'a str,
    default: Option<&'a str>,
}

impl<'a> Placeholder<'a> {
    fn parse(body: &'a str) -> Self {
        match body.split_once(":-") {
            Some((name, default)) => Self {
                name,
                default: Some(default),
            },
            None => Self {
                name: body,
                default: None,
            },
        }
    }
}

/// Fills in folders now, and leaves a user's variables as holes in the template.
///
/// Any other placeholder stays literal, and the first of them gets a warning at `offset`.
pub fn expand(
    report: &mut Report<'_>,
    text: &str,
    offset: usize,
    field: EntryField,
    scope: &Scope<'_>,
) -> Template {
    let mut template = Template::default();
    let mut first_unexpanded = None;
    let mut rest = text;

    while let Some((before, after)) = rest.split_once("${") {
        template.push_text(before);

        let body = placeholder_body(after);
        if let Some(body) = body
            && push_placeholder(&mut template, body, field, scope)
        {
            rest = &after[body.len() + "}".len()..];
        } else {
            template.push_text("${");
            first_unexpanded = first_unexpanded.or(body);
            rest = after;
        }
    }
    template.push_text(rest);

    if let Some(body) = first_unexpanded {
        // The default is left out of the message, since it may be a secret.
        let name = Placeholder::parse(body).name;
        let message = format!("`${{{name}}}` is not expanded, and stays literal");
        let help = unexpanded_help(name, field, scope.dialect);
        report.warn(Code::LiteralPlaceholder, offset, message, help);
    }
    template
}

/// The text from a `${` up to its `}`. A `{` before that means that the `${` opens nothing.
fn placeholder_body(after_opening: &str) -> Option<&str> {
    let end = after_opening.find(['{', '}'])?;
    if after_opening[end..].starts_with('}') {
        Some(&after_opening[..end])
    } else {
        None
    }
}

/// Returns false, and pushes nothing, when the placeholder means nothing here.
fn push_placeholder(
    template: &mut Template,
    body: &str,
    field: EntryField,
    scope: &Scope<'_>,
) -> bool {
    match scope.dialect {
        Dialect::Workspace => false,
        Dialect::Host => push_host_placeholder(template, Placeholder::parse(body), field, scope),
        Dialect::Standard | Dialect::Vellum => {
            let Some(folder) = standard_folder(body, field, scope) else {
                return false;
            };
            push_folder(template, folder, field);
            true
        }
    }
}

fn push_host_placeholder(
    template: &mut Template,
    placeholder: Placeholder<'_>,
    field: EntryField,
    scope: &Scope<'_>,
) -> bool {
    if let Some(folder) = host_folder(placeholder.name, scope) {
        push_folder(template, folder, field);
        return true;
    }
    if matches!(placeholder.name, "/" | "pathSeparator") {
        template.push_text(MAIN_SEPARATOR_STR);
        return true;
    }

    let Some(variable) = variable_name(placeholder.name) else {
        return false;
    };
    let default = match placeholder.default {
        Some(default) => Some(default.to_owned()),
        None => scope.defaults.get(variable).cloned(),
    };
    template.push_variable(variable, default);
    true
}

fn standard_folder<'a>(name: &str, field: EntryField, scope: &'a Scope<'_>) -> Option<&'a Path> {
    if field != EntryField::Argument {
        return None;
    }

    match name {
        PLUGIN_ROOT => Some(scope.root),
        PLUGIN_DATA => Some(&scope.data),
        _ => None,
    }
}

fn host_folder<'a>(name: &str, scope: &'a Scope<'_>) -> Option<&'a Path> {
    if ROOT_VARIABLES.contains(&name) {
        Some(scope.root)
    } else if DATA_VARIABLES.contains(&name) {
        Some(&scope.data)
    } else if WORKSPACE_VARIABLES.contains(&name) {
        Some(scope.workspace)
    } else {
        None
    }
}

fn push_folder(template: &mut Template, folder: &Path, field: EntryField) {
    let folder = folder.to_string_lossy();
    if field == EntryField::Url {
        let encoded: String = form_urlencoded::byte_serialize(folder.as_bytes()).collect();
        template.push_text(&encoded);
    } else {
        template.push_text(&folder);
    }
}

/// The user's variable that a host's placeholder asks for, if that is a valid name.
fn variable_name(placeholder: &str) -> Option<&str> {
    let name = placeholder
        .strip_prefix("env:")
        .or(placeholder.strip_prefix("user_config."))
        .unwrap_or(placeholder);
    if name == "userHome" {
        return Some("HOME");
    }

    let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    let is_valid = !name.is_empty() && name.chars().all(is_allowed);
    is_valid.then_some(name)
}

fn unexpanded_help(name: &str, field: EntryField, dialect: Dialect) -> &'static str {
    match dialect {
        Dialect::Host => "use `${NAME}` or `${NAME:-default}`",
        Dialect::Workspace => "write the value itself, or give it with `plugdeck secret set`",
        Dialect::Standard | Dialect::Vellum => standard_unexpanded_help(name, field),
    }
}

fn standard_unexpanded_help(name: &str, field: EntryField) -> &'static str {
    if field != EntryField::Argument {
        "placeholders expand only in `args`, `env` values and `cwd`; write the value itself"
    } else if ROOT_VARIABLES.contains(&name) {
        "write `${PLUGIN_ROOT}`"
    } else if DATA_VARIABLES.contains(&name) {
        "write `${PLUGIN_DATA}`"
    } else {
        "only `${PLUGIN_ROOT}` and `${PLUGIN_DATA}` expand; \
         users give other values with `plugdeck secret set`"
    }
}
