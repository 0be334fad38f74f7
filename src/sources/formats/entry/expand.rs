//! Expands the `${…}` placeholders that a dialect knows, in the fields where it allows them.
//!
//! A default may hold placeholders of its own. A folder or a value is never expanded in turn.

use std::ops::Range;
use std::path::{self, MAIN_SEPARATOR_STR, Path};

use super::placeholder::{
    BracedText, DATA_VARIABLES, PLUGIN_DATA, PLUGIN_ROOT, PROJECT_DIR, PROJECT_VARIABLES,
    Placeholder, ROOT_VARIABLES, SEPARATOR_VARIABLES, USER_CONFIG_PREFIX, variable_name,
};
use super::{Dialect, Scope, identity};
use crate::base::diagnostic::Code;
use crate::base::document::Report;
use crate::base::process::environment;
use crate::model::plugin::PluginFormat;
use crate::model::server::{Fallback, FolderForm, Hole, SECRET_PREFIX, Template, Variable};
use crate::model::setting::DeclaredSetting;

/// A placeholder inside more defaults than this stays literal.
const MAX_DEPTH: usize = 16;

/// The field of an entry that a text comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EntryField {
    /// `args`, a value of `env`, or `cwd`.
    Argument,
    Command,
    Url,

    /// A header's value, or a part of the OAuth client.
    Header,
}

impl EntryField {
    /// A folder's path as this field must spell it.
    pub fn spell(self, folder: &Path) -> String {
        self.folder_form().spell(folder)
    }

    fn folder_form(self) -> FolderForm {
        if self == Self::Url {
            FolderForm::UrlEncodedPath
        } else {
            FolderForm::Path
        }
    }

    fn is_remote(self) -> bool {
        matches!(self, Self::Url | Self::Header)
    }
}

/// Fills in the plugin's folders now, and leaves the rest as holes in the template.
///
/// Any other placeholder stays literal, and the first of them gets a warning at `offset`.
pub fn expand(
    report: &mut Report<'_>,
    text: &str,
    offset: usize,
    field: EntryField,
    scope: &Scope<'_>,
) -> Template {
    let mut expander = Expander::new(text, field, scope);
    let mut template = expander.expand_all();
    template.set_identity(identity::of_text(text, field, scope));

    // The default is left out of the message, since it may be a secret.
    if let Some(name) = expander.first_unexpanded {
        let message = format!("`${{{name}}}` is not expanded, and stays literal");
        let help = unexpanded_help(name, field, scope.dialect);
        report.warn(Code::LiteralPlaceholder, offset, message, help);
    }
    template
}

struct Expander<'a> {
    source: BracedText<'a>,
    field: EntryField,
    scope: &'a Scope<'a>,

    /// Whether the text is a default from the manifest, which cannot draw on another.
    is_manifest_default: bool,

    depth: usize,
    first_unexpanded: Option<&'a str>,
}

impl<'a> Expander<'a> {
    fn new(text: &'a str, field: EntryField, scope: &'a Scope<'a>) -> Self {
        Self {
            source: BracedText::new(text),
            field,
            scope,
            is_manifest_default: false,
            depth: 0,
            first_unexpanded: None,
        }
    }

    fn expand_all(&mut self) -> Template {
        let mut template = Template::default();
        let mut range = 0..self.source.text.len();

        if self.starts_with_home() {
            template.push_hole(Hole::Home);
            range.start += "~".len();
        }
        self.push_range(&mut template, range);
        template
    }

    /// No shell runs the user's own servers, but they write a path as they would in one.
    fn starts_with_home(&self) -> bool {
        let Some(rest) = self.source.text.strip_prefix('~') else {
            return false;
        };

        let is_path = rest.is_empty() || rest.starts_with(path::is_separator);
        is_path && self.scope.dialect == Dialect::Workspace && !self.field.is_remote()
    }

    fn push_range(&mut self, template: &mut Template, mut range: Range<usize>) {
        let text = self.source.text;

        while let Some((before, _)) = text[range.clone()].split_once("${") {
            template.push_text(before);
            let start = range.start + before.len();

            range.start = match self.source.placeholder_at(start) {
                Some(placeholder) if self.push_placeholder(template, &placeholder) => {
                    placeholder.end
                }
                _ => {
                    template.push_text("${");
                    start + "${".len()
                }
            };
        }
        template.push_text(&text[range]);
    }

    /// Returns false, and pushes nothing, when the placeholder means nothing here.
    fn push_placeholder(&mut self, template: &mut Template, placeholder: &Placeholder<'a>) -> bool {
        let is_host = self.scope.dialect == Dialect::Host;
        let is_pushed = if is_host {
            self.depth < MAX_DEPTH && self.push_hosts(template, placeholder)
        } else {
            placeholder.default.is_none() && self.push_plain(template, placeholder.name)
        };

        // Where defaults mean nothing, the braces of a nested one are just text.
        if !is_pushed && (is_host || !placeholder.is_nested) {
            self.first_unexpanded.get_or_insert(placeholder.name);
        }
        is_pushed
    }

    /// For the dialects that have a few fixed names, and none of the hosts' variables.
    fn push_plain(&self, template: &mut Template, name: &str) -> bool {
        let is_own = self.scope.dialect == Dialect::Workspace;
        if is_own && let Some(secret) = name.strip_prefix(SECRET_PREFIX).and_then(variable_name) {
            template.push_variable(Variable::given(secret, Fallback::Required));
            return true;
        }

        match name {
            _ if self.scope.dialect == Dialect::VellumWorkspace => return false,
            _ if self.field != EntryField::Argument => return false,
            PROJECT_DIR if is_own => push_project(template, name, FolderForm::Path),
            PLUGIN_ROOT if !is_own => template.push_text(&self.field.spell(self.scope.root)),
            PLUGIN_DATA if !is_own => template.push_text(&self.field.spell(&self.scope.data)),
            _ => return false,
        }
        true
    }

    fn push_hosts(&mut self, template: &mut Template, placeholder: &Placeholder<'a>) -> bool {
        let name = placeholder.name;

        if ROOT_VARIABLES.contains(&name) {
            template.push_text(&self.field.spell(self.scope.root));
        } else if DATA_VARIABLES.contains(&name) {
            template.push_text(&self.field.spell(&self.scope.data));
        } else if SEPARATOR_VARIABLES.contains(&name) {
            template.push_text(MAIN_SEPARATOR_STR);
        } else if PROJECT_VARIABLES.contains(&name) {
            push_project(template, name, self.field.folder_form());
        } else if name == "workspaceFolderBasename" {
            push_project(template, name, FolderForm::Name);
        } else if let Some(variable) = variable_name(name) {
            let setting = self.scope.variables.setting(variable);
            let spreads_lists = self.scope.format == Some(PluginFormat::Mcpb);
            template.push_variable(Variable {
                is_plain: setting.is_some_and(DeclaredSetting::may_be_shown),
                is_list: spreads_lists && setting.is_some_and(|it| it.is_list),
                name: variable.to_owned(),
                is_inherited: self.is_inherited(placeholder, variable),
                fallback: self.fallback(placeholder, variable),
            });
        } else {
            return false;
        }
        true
    }

    /// A plugin's own setting may share its name with such a variable, as `LANGUAGE` does.
    fn is_inherited(&self, placeholder: &Placeholder<'_>, variable: &str) -> bool {
        let is_setting = placeholder.name.starts_with(USER_CONFIG_PREFIX)
            || self.scope.variables.is_setting(placeholder.name);

        // A proxy's address may hold a password, and a remote server would not have had it anyway.
        let is_proxy = variable.to_ascii_uppercase().ends_with("_PROXY");
        let is_private = is_proxy && self.field.is_remote();

        environment::is_inherited(variable.as_ref()) && !is_setting && !is_private
    }

    fn fallback(&mut self, placeholder: &Placeholder<'_>, variable: &str) -> Fallback {
        if let Some(range) = placeholder.default.clone() {
            let mut default = Template::default();
            self.depth += 1;
            self.push_range(&mut default, range);
            self.depth -= 1;
            return Fallback::Default(default);
        }

        // It may be a pattern for the server itself, so it does not keep that from starting.
        if self.is_manifest_default {
            let written = format!("${{{}}}", placeholder.name);
            return Fallback::Default(Template::literal(written));
        }

        let declared = &self.scope.variables;
        if let Some(default) = self.manifest_default(variable) {
            Fallback::Default(default)
        } else if declared.is_optional(placeholder.name) && self.field != EntryField::Command {
            Fallback::Blank
        } else {
            Fallback::Required
        }
    }

    fn manifest_default(&self, variable: &str) -> Option<Template> {
        let declared = &self.scope.variables;
        let text = match declared.default_of(variable) {
            Some(text) => text,
            // Credentials are not bound to a list, so one must not decide where they are sent.
            None if self.field == EntryField::Url => return None,
            None => declared.list_default_of(variable)?,
        };

        let mut expander = Expander::new(text, self.field, self.scope);
        expander.is_manifest_default = true;
        Some(expander.expand_all())
    }
}

fn push_project(template: &mut Template, name: &str, form: FolderForm) {
    let name = name.to_owned();
    template.push_hole(Hole::Project { name, form });
}

fn unexpanded_help(name: &str, field: EntryField, dialect: Dialect) -> &'static str {
    match dialect {
        Dialect::Host => "use `${NAME}` or `${NAME:-default}`",
        Dialect::Workspace => {
            "write the value itself, or `${secret:NAME}` and give it with `plugdeck secret set`; \
             `${PROJECT_DIR}` expands in `args`, `env` values and `cwd`"
        }
        Dialect::VellumWorkspace => "write the value itself, or give it with `plugdeck secret set`",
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

#[cfg(test)]
mod tests;
