//! Text with holes for the variables that a user gives to a server.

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

impl Template {
    pub fn literal(text: impl Into<String>) -> Self {
        Self(vec![Segment::Text(text.into())])
    }

    pub fn push_text(&mut self, text: &str) {
        match self.0.last_mut() {
            Some(Segment::Text(last)) => last.push_str(text),
            _ if text.is_empty() => {}
            _ => self.0.push(Segment::Text(text.to_owned())),
        }
    }

    pub fn push_variable(&mut self, name: &str, default: Option<String>) {
        self.0.push(Segment::Variable {
            name: name.to_owned(),
            default,
        });
    }

    /// The whole text, when it has no holes.
    pub fn as_literal(&self) -> Option<&str> {
        match &self.0[..] {
            [] => Some(""),
            [Segment::Text(text)] => Some(text),
            _ => None,
        }
    }

    /// Each variable, and whether it has a default.
    pub fn variables(&self) -> impl Iterator<Item = (&str, bool)> {
        self.0.iter().filter_map(|piece| match piece {
            Segment::Variable { name, default } => Some((name.as_str(), default.is_some())),
            Segment::Text(_) => None,
        })
    }

    /// Fills each hole once, from `given` or else its default. The error is the first name with neither.
    pub fn fill<'a>(&'a self, given: impl Fn(&str) -> Option<&'a str>) -> Result<String, &'a str> {
        let text = |piece: &'a Segment| match piece {
            Segment::Text(text) => Ok(text.as_str()),
            Segment::Variable { name, default } => {
                given(name).or(default.as_deref()).ok_or(name.as_str())
            }
        };
        self.0.iter().map(text).collect()
    }

    /// Text that differs whenever the result could, defaults included.
    pub(super) fn identity(&self) -> String {
        let spell = |piece: &Segment| match piece {
            Segment::Text(text) => text.replace('$', "$$"),
            Segment::Variable {
                name,
                default: None,
            } => format!("${{{name}}}"),
            Segment::Variable {
                name,
                default: Some(default),
            } => format!("${{{name}:{}:{default}}}", default.len()),
        };
        self.0.iter().map(spell).collect()
    }
}

impl fmt::Display for Template {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|piece| match piece {
            Segment::Text(text) => formatter.write_str(text),
            Segment::Variable {
                name,
                default: None,
            } => write!(formatter, "${{{name}}}"),
            Segment::Variable {
                name,
                default: Some(default),
            } => write!(formatter, "${{{name}:-{default}}}"),
        })
    }
}
