//! Turns an operation on JSON, with or without comments, into splices.

use anyhow::{Context, ensure};
use serde_json::Value;

use super::brackets::{Brackets, Habits, Placing};
use super::route::{self, Fragment, OldSpelling, Operation, Turn};
use super::splice::{self, Splice};
use crate::base::document::spans::{self, ValueSpan};

const USUAL_INDENT: &str = "  ";

/// What `span` means. A value that is not wanted stands as its own text, which is quick to compare.
pub(super) fn meaning(json: &str, span: &ValueSpan) -> Value {
    let written = &json[span.range.clone()];
    if !span.is_wanted {
        return written.into();
    }

    let children = span.children.iter();
    if written.starts_with('{') {
        let name = |child: &ValueSpan| child.name(json).unwrap_or_default().into_owned();
        children
            .map(|child| (name(child), meaning(json, child)))
            .collect()
    } else if written.starts_with('[') {
        children.map(|child| meaning(json, child)).collect()
    } else if written.starts_with('"') {
        spans::unquote(written).into()
    } else {
        // Only a number that is too large for a float fails here.
        serde_json::from_str(written).unwrap_or_else(|_| written.into())
    }
}

pub(super) struct JsonEditor<'a> {
    pub text: &'a str,
    pub root: &'a ValueSpan,
}

impl<'a> JsonEditor<'a> {
    pub fn splices(&self, route: &[Turn], operation: &Operation) -> anyhow::Result<Vec<Splice>> {
        let (last, parents) = route.split_last().context("no key is named")?;
        let parent = self.span_at(parents)?;
        let brackets = self.brackets(parent);

        Ok(match operation {
            Operation::Insert(new) => self.insert(parents, last, new)?,
            Operation::Delete => brackets.remove(self.position(route)?),
            Operation::Replace(new) => {
                let index = self.position(route)?;
                let old = parent.children[index].range.clone();

                let line_break = splice::line_break_near(self.text, old.start);
                let indentation = splice::indentation(self.text, old.start);
                let line_start = &format!("{line_break}{indentation}");
                let placing = if brackets.starts_line(index) {
                    Placing::OwnLine { line_start }
                } else {
                    Placing::SameLine
                };

                let written = self.style(parent).fragment(new, &placing);
                vec![Splice::replace(self.text, old, &written)]
            }
        })
    }

    pub fn spelling(&self, route: &[Turn]) -> Option<OldSpelling> {
        let range = self.span_at(route).ok()?.range.clone();
        Some(OldSpelling::Value(self.text[range].to_owned()))
    }

    fn insert(&self, parents: &[Turn], last: &Turn, new: &Fragment) -> anyhow::Result<Vec<Splice>> {
        let parent = self.span_at(parents)?;
        let style = self.style(parent);

        let count = parent.children.len();
        let (index, label) = match last {
            Turn::Index(index) => (*index, String::new()),
            Turn::Key(key) => (new.position.unwrap_or(count).min(count), style.label(key)),
        };

        // Empty brackets are opened up only where they have a line to themselves.
        let is_spread = match parents.split_last() {
            Some((_, outer)) => {
                let outer = self.brackets(self.span_at(outer)?);
                outer.starts_line(self.position(parents)?)
            }
            None => true,
        };
        let habits = Habits {
            indent: is_spread.then_some(style.indent),
            space: style.space,
        };

        let write = |placing: Placing<'_>| format!("{label}{}", style.fragment(new, &placing));
        Ok(self.brackets(parent).insert(index, &habits, write))
    }

    fn span_at(&self, route: &[Turn]) -> anyhow::Result<&'a ValueSpan> {
        let mut span = self.root;
        for depth in 1..=route.len() {
            span = &span.children[self.position_in(span, &route[..depth])?];
        }
        Ok(span)
    }

    /// How many entries go before the one at `route`.
    fn position(&self, route: &[Turn]) -> anyhow::Result<usize> {
        let (_, parents) = route.split_last().context("no key is named")?;
        self.position_in(self.span_at(parents)?, route)
    }

    fn position_in(&self, parent: &ValueSpan, route: &[Turn]) -> anyhow::Result<usize> {
        let is_named = |index: &usize| match route.last() {
            Some(Turn::Key(key)) => parent.children[*index].name(self.text).as_deref() == Some(key),
            last => last == Some(&Turn::Index(*index)),
        };
        let mut found = (0..parent.children.len()).filter(is_named);

        let name = route::describe(route);
        let position = found
            .next()
            .with_context(|| format!("`{name}` is missing"))?;
        ensure!(
            found.next().is_none(),
            "duplicate key `{name}`; remove one of them"
        );
        Ok(position)
    }

    fn brackets(&self, span: &ValueSpan) -> Brackets<'a> {
        let entry = |child: &ValueSpan| child.start()..child.range.end;
        Brackets {
            text: self.text,
            range: span.range.clone(),
            entries: span.children.iter().map(entry).collect(),
        }
    }

    /// The style of `parent`, or else of the root.
    fn style(&self, parent: &ValueSpan) -> JsonStyle<'a> {
        let colon = self.colon(parent).or_else(|| self.colon(self.root));
        let colon = colon.unwrap_or(": ");
        let indent = self.indent(parent).or_else(|| self.indent(self.root));

        JsonStyle {
            colon,
            space: if colon.ends_with(':') { "" } else { " " },
            indent: indent.unwrap_or(USUAL_INDENT),
        }
    }

    fn colon(&self, parent: &ValueSpan) -> Option<&'a str> {
        let member = parent.children.last()?;
        let colon = &self.text[member.key.as_ref()?.end..member.range.start];
        (colon.trim_matches(' ') == ":").then_some(colon)
    }

    fn indent(&self, parent: &ValueSpan) -> Option<&'a str> {
        let outer = splice::indentation(self.text, parent.range.start);
        let inner = splice::indentation(self.text, parent.children.last()?.start());
        inner.strip_prefix(outer).filter(|step| !step.is_empty())
    }
}

struct JsonStyle<'a> {
    colon: &'a str,
    space: &'a str,
    indent: &'a str,
}

impl JsonStyle<'_> {
    fn label(&self, key: &str) -> String {
        format!("{}{}", Value::from(key), self.colon)
    }

    fn fragment(&self, fragment: &Fragment, placing: &Placing<'_>) -> String {
        match &fragment.spelling {
            Some(OldSpelling::Value(written)) => written.clone(),
            _ => self.value(&fragment.value, placing),
        }
    }

    fn value(&self, value: &Value, placing: &Placing<'_>) -> String {
        let (outer_start, inner_start) = match placing {
            Placing::OwnLine { line_start } => {
                (*line_start, format!("{line_start}{}", self.indent))
            }
            Placing::SameLine => ("", String::new()),
        };
        let (inner, separator) = match placing {
            Placing::OwnLine { .. } => {
                let line_start = &inner_start;
                (Placing::OwnLine { line_start }, format!(",{line_start}"))
            }
            Placing::SameLine => (Placing::SameLine, format!(",{}", self.space)),
        };
        let join = |entries: Vec<String>| {
            format!("{inner_start}{}{outer_start}", entries.join(&separator))
        };

        match value {
            Value::Array(items) if !items.is_empty() => {
                let items = items.iter().map(|item| self.value(item, &inner));
                format!("[{}]", join(items.collect()))
            }
            Value::Object(members) if !members.is_empty() => {
                let members = members
                    .iter()
                    .map(|(key, value)| self.label(key) + &self.value(value, &inner));
                format!("{{{}}}", join(members.collect()))
            }
            _ => value.to_string(),
        }
    }
}
