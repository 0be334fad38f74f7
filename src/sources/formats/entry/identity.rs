//! Spells a command, an argument or a URL for the digest that its credentials are bound to.
//!
//! This is a stored format: any change here withholds what users have stored. So it does not follow
//! `expand`. It reads only the innermost placeholders, keeps `~` and `${PROJECT_DIR}` as text, and
//! spells the hosts' project as the workspace, which makes it the same in every project.

use std::path::{MAIN_SEPARATOR_STR, Path, PathBuf};

use super::expand::EntryField;
use super::placeholder::{PLUGIN_DATA, PLUGIN_ROOT, SEPARATOR_VARIABLES, variable_name};
use super::{Dialect, Scope};

pub fn of_text(written: &str, field: EntryField, scope: &Scope<'_>) -> String {
    Spelling::of(written, field, scope).text
}

/// A command that is a relative path counts as the whole path.
pub fn of_command(written: &str, scope: &Scope<'_>) -> String {
    let spelling = Spelling::of(written, EntryField::Command, scope);
    if spelling.has_variable || !spelling.text.contains(['/', '\\']) {
        return spelling.text;
    }

    let path = scope.root.join(spelling.text.replace("$$", "$"));
    if scope.dialect.is_own() {
        return escape(&path.to_string_lossy());
    }

    let is_in_data_folder =
        scope.dialect == Dialect::Host && path.starts_with(&scope.data) && !written.contains("..");
    if is_in_data_folder || Path::new(written).is_absolute() {
        return spelling.text;
    }

    let normalized: PathBuf = path.components().collect();
    escape(&normalized.to_string_lossy())
}

#[derive(Default)]
struct Spelling {
    text: String,
    has_variable: bool,
}

impl Spelling {
    fn of(written: &str, field: EntryField, scope: &Scope<'_>) -> Self {
        let mut spelling = Self::default();
        let mut rest = written;

        while let Some((before, after)) = rest.split_once("${") {
            spelling.push_text(before);

            if let Some(body) = innermost_body(after)
                && spelling.push_placeholder(body, field, scope)
            {
                rest = &after[body.len() + "}".len()..];
            } else {
                spelling.push_text("${");
                rest = after;
            }
        }
        spelling.push_text(rest);
        spelling
    }

    fn push_text(&mut self, text: &str) {
        self.text.push_str(&escape(text));
    }

    /// Returns false, and pushes nothing, for a placeholder that counts as text.
    fn push_placeholder(&mut self, body: &str, field: EntryField, scope: &Scope<'_>) -> bool {
        match (scope.dialect, body) {
            (Dialect::Host, _) => return self.push_hosts(body, field, scope),
            (Dialect::Workspace | Dialect::VellumWorkspace, _) => return false,
            _ if field != EntryField::Argument => return false,
            (_, PLUGIN_ROOT) => self.push_text(&field.spell(scope.root)),
            (_, PLUGIN_DATA) => self.push_text(&field.spell(&scope.data)),
            _ => return false,
        }
        true
    }

    fn push_hosts(&mut self, body: &str, field: EntryField, scope: &Scope<'_>) -> bool {
        let (name, default) = match body.split_once(":-") {
            Some((name, default)) => (name, Some(default)),
            None => (body, None),
        };

        if let Some(folder) = host_folder(name, scope) {
            self.push_text(&field.spell(folder));
        } else if SEPARATOR_VARIABLES.contains(&name) {
            self.push_text(MAIN_SEPARATOR_STR);
        } else if let Some(variable) = variable_name(name) {
            let default = default.or_else(|| scope.variables.default_of(variable));
            self.push_variable(variable, default);
        } else {
            return false;
        }
        true
    }

    fn push_variable(&mut self, name: &str, default: Option<&str>) {
        self.has_variable = true;
        self.text.push_str(&match default {
            Some(default) => format!("${{{name}:{}:{default}}}", default.len()),
            None => format!("${{{name}}}"),
        });
    }
}

/// The names are written out, so that a new one elsewhere changes no digest.
fn host_folder<'a>(name: &str, scope: &'a Scope<'_>) -> Option<&'a Path> {
    match name {
        "PLUGIN_ROOT" | "CLAUDE_PLUGIN_ROOT" | "CURSOR_PLUGIN_ROOT" | "COPILOT_PLUGIN_ROOT" => {
            Some(scope.root)
        }
        "PLUGIN_DATA" | "CLAUDE_PLUGIN_DATA" | "COPILOT_PLUGIN_DATA" => Some(&scope.data),
        "CLAUDE_PROJECT_DIR" | "workspaceFolder" => Some(scope.workspace),
        _ => None,
    }
}

/// The text from a `${` up to its `}`, unless a `{` comes first.
fn innermost_body(after_opening: &str) -> Option<&str> {
    let end = after_opening.find(['{', '}'])?;
    let is_closed = after_opening[end..].starts_with('}');
    is_closed.then(|| &after_opening[..end])
}

/// Keeps text from passing for a variable.
fn escape(text: &str) -> String {
    text.replace('$', "$$")
}

#[cfg(all(test, unix))]
mod tests;
