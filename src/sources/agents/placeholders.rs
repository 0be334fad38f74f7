//! The placeholders that an agent fills in its servers' entries.

use std::collections::BTreeMap;
use std::path::Path;

use crate::model::server::{Fallback, Hole, Template, Variable};

#[derive(Clone, Default)]
pub struct Placeholders {
    pub variables: &'static [VariableSyntax],

    /// Whether a variable that has no value stays as it is written, and does not become empty.
    pub keeps_unset: bool,

    /// Whole placeholders, such as `${userHome}`, and what stands for each.
    pub fixed: Vec<(String, String)>,

    /// The same for those whose values may be secret.
    pub holes: Vec<(String, Hole)>,

    /// The variables that do not come from the environment, by the name in their `${…}`.
    pub declared: BTreeMap<String, Variable>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum VariableSyntax {
    /// `${NAME}` and `${NAME:-default}`.
    Braced,

    /// `$NAME`.
    Bare,

    /// `NAME` between this and a `}`, as in `{env:NAME}`.
    Prefixed(&'static str),

    /// `${input:name}`: the agent asks the user for it, and keeps the answer to itself.
    Input,
}

/// A variable's placeholder at the start of a text.
struct WrittenVariable<'a> {
    name: &'a str,
    default: Option<&'a str>,
    length: usize,
}

impl Placeholders {
    pub fn with_folder(mut self, placeholder: &str, folder: &Path) -> Self {
        let path = folder.to_string_lossy().into_owned();
        self.fixed.push((placeholder.to_owned(), path));
        self
    }

    /// Fills the fixed ones, and leaves a hole for each variable, whose value may be a secret.
    pub fn expand(&self, text: &str) -> Template {
        let mut template = Template::default();

        let mut rest = text;
        while let Some(start) = rest.find(['$', '{']) {
            template.push_text(&rest[..start]);
            rest = &rest[start..];

            let length = self
                .push_placeholder(&mut template, rest)
                .unwrap_or_else(|| {
                    template.push_text(&rest[..1]);
                    1
                });
            rest = &rest[length..];
        }

        template.push_text(rest);
        template
    }

    /// Returns the length of the placeholder that `text` starts with, if it does.
    fn push_placeholder(&self, template: &mut Template, text: &str) -> Option<usize> {
        for (placeholder, value) in &self.fixed {
            if text.starts_with(placeholder) {
                template.push_text(value);
                return Some(placeholder.len());
            }
        }

        if let Some((body, rest)) = text
            .strip_prefix("${")
            .and_then(|rest| rest.split_once('}'))
            && let Some(variable) = self.declared.get(body.split(":-").next()?)
        {
            template.push_variable(variable.clone());
            return Some(text.len() - rest.len());
        }

        for (placeholder, hole) in &self.holes {
            if text.starts_with(placeholder) {
                template.push_hole(hole.clone());
                return Some(placeholder.len());
            }
        }

        for &syntax in self.variables {
            if let Some(written) = syntax.parse(text) {
                template.push_variable(self.variable(syntax, &written, text));
                return Some(written.length);
            }
        }
        None
    }

    fn variable(
        &self,
        syntax: VariableSyntax,
        written: &WrittenVariable<'_>,
        text: &str,
    ) -> Variable {
        if syntax == VariableSyntax::Input {
            return Variable::given(written.name, Fallback::Required);
        }

        let fallback = match written.default {
            Some(default) => Fallback::Default(Template::literal(default)),
            None if self.keeps_unset => Fallback::Unset(text[..written.length].to_owned()),
            None => Fallback::Unset(String::new()),
        };
        Variable::inherited(written.name, fallback)
    }
}

impl VariableSyntax {
    fn parse(self, text: &str) -> Option<WrittenVariable<'_>> {
        let opening = match self {
            Self::Braced => "${",
            Self::Bare => "$",
            Self::Prefixed(opening) => opening,
            Self::Input => "${input:",
        };
        let body = text.strip_prefix(opening)?;

        let is_in_name =
            |c: char| c.is_ascii_alphanumeric() || c == '_' || (c == '-' && self == Self::Input);
        let name_length = body.find(|c| !is_in_name(c)).unwrap_or(body.len());
        let (name, after_name) = body.split_at(name_length);
        if name.is_empty() {
            return None;
        }

        let mut default = None;
        let rest = match after_name.strip_prefix(":-") {
            _ if self == Self::Bare => after_name,
            Some(after_mark) if self == Self::Braced => {
                let (written, rest) = after_mark.split_once('}')?;
                default = Some(written);
                rest
            }
            _ => after_name.strip_prefix('}')?,
        };

        Some(WrittenVariable {
            name,
            default,
            length: text.len() - rest.len(),
        })
    }
}
