//! Text with placeholders for the variables that a user gives to a server.

use std::fmt;

#[derive(Clone, Default, PartialEq, Eq)]
pub struct Template(Vec<Segment>);

#[derive(Clone, PartialEq, Eq)]
enum Segment {
    Text(String),
    Variable {
        name: String,
        default: Option<String>,
    },
}

/// One place where a template names a variable.
pub(super) struct VariableUse<'a> {
    pub name: &'a str,
    pub has_default: bool,
}

impl Template {
    pub fn literal(text: impl Into<String>) -> Self {
        Self(vec![Segment::Text(text.into())])
    }

    pub fn push_text(&mut self, text: &str) {
        if let Some(Segment::Text(last)) = self.0.last_mut() {
            last.push_str(text);
        } else if !text.is_empty() {
            self.0.push(Segment::Text(text.to_owned()));
        }
    }

    pub fn push_variable(&mut self, name: &str, default: Option<String>) {
        self.0.push(Segment::Variable {
            name: name.to_owned(),
            default,
        });
    }

    /// The whole text, when it has no variables.
    pub fn as_literal(&self) -> Option<&str> {
        match &self.0[..] {
            [] => Some(""),
            [Segment::Text(text)] => Some(text),
            _ => None,
        }
    }

    pub(super) fn variables(&self) -> impl Iterator<Item = VariableUse<'_>> {
        self.0.iter().filter_map(Segment::variable)
    }

    /// Fills in each variable from `given`, or else its default. Values are not expanded in turn.
    ///
    /// The error is the name of the first variable that has neither.
    pub fn fill<'a>(&'a self, given: impl Fn(&str) -> Option<&'a str>) -> Result<String, &'a str> {
        let mut filled = String::new();
        for segment in &self.0 {
            match segment {
                Segment::Text(text) => filled.push_str(text),
                Segment::Variable { name, default } => {
                    let value = given(name).or(default.as_deref());
                    filled.push_str(value.ok_or(name.as_str())?);
                }
            }
        }
        Ok(filled)
    }

    /// Text that differs whenever the result could, defaults included.
    ///
    /// Stored credentials are found by a digest of it, so its spelling must not change.
    pub(super) fn identity(&self) -> String {
        self.0.iter().map(Segment::identity).collect()
    }
}

impl Segment {
    fn variable(&self) -> Option<VariableUse<'_>> {
        match self {
            Self::Text(_) => None,
            Self::Variable { name, default } => Some(VariableUse {
                name,
                has_default: default.is_some(),
            }),
        }
    }

    fn identity(&self) -> String {
        match self {
            Self::Text(text) => text.replace('$', "$$"),
            Self::Variable { name, default } => match default {
                Some(default) => format!("${{{name}:{}:{default}}}", default.len()),
                None => format!("${{{name}}}"),
            },
        }
    }
}

impl fmt::Display for Template {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        for segment in &self.0 {
            match segment {
                Segment::Text(text) => formatter.write_str(text)?,
                Segment::Variable { name, default } => match default {
                    Some(default) => write!(formatter, "${{{name}:-{default}}}")?,
                    None => write!(formatter, "${{{name}}}")?,
                },
            }
        }
        Ok(())
    }
}
