//! Operations inside TOML's inline tables and arrays.

use anyhow::Context;

use super::layout::{InlineContainer, InlineEntry};
use super::{TomlEditor, write};
use crate::base::document::draft::brackets::{Brackets, Habits};
use crate::base::document::draft::route::{Fragment, Turn};
use crate::base::document::draft::splice::{self, Splice};

const HABITS: Habits<'static> = Habits {
    indent: None,
    space: " ",
};

impl TomlEditor<'_> {
    /// The innermost brackets that hold the end of `route`.
    pub(super) fn inline_around(&self, route: &[Turn]) -> Option<&InlineContainer> {
        let (_, parents) = route.split_last()?;
        let mut containers = self.layout.inlines.iter();
        containers.rfind(|container| parents.starts_with(&container.route))
    }

    pub(super) fn insert_inline(
        &self,
        container: &InlineContainer,
        route: &[Turn],
        new: &Fragment,
    ) -> Vec<Splice> {
        let value = write::fragment(new);
        let (index, entry) = match &route[container.route.len()..] {
            [Turn::Index(index)] => (*index, value),
            keys => {
                let entry = format!("{} = {value}", write::dotted(keys));
                (container.entries.len(), entry)
            }
        };

        brackets(self.text, container).insert(index, &HABITS, |_| entry.clone())
    }

    /// Dotted keys may spread a table over several entries, which go one by one.
    pub(super) fn delete_inline(
        &self,
        container: &InlineContainer,
        route: &[Turn],
    ) -> anyhow::Result<Vec<Splice>> {
        let is_doomed = |entry: &InlineEntry| entry.route.starts_with(route);
        let index = container.entries.iter().rposition(is_doomed);
        let index = index.context("the key is missing")?;

        let mut splices = brackets(self.text, container).remove(index);
        if container.entries[..index].iter().any(is_doomed) {
            let text = splice::spliced(self.text, &splices).context("the text has changed")?;
            let parsed = toml_edit::Document::parse(text.as_str()).ok();
            let parsed = parsed.context("the rest would not parse")?;

            let rest = TomlEditor {
                text: &text,
                layout: &super::TomlLayout::new(&text, parsed.as_table()),
            };
            let container = rest.inline_around(route).context("the key is missing")?;
            splices.extend(rest.delete_inline(container, route)?);
        }
        Ok(splices)
    }
}

fn brackets<'a>(text: &'a str, container: &InlineContainer) -> Brackets<'a> {
    let entries = container.entries.iter();
    Brackets {
        text,
        range: container.range.clone(),
        entries: entries.map(|entry| entry.start..entry.value.end).collect(),
    }
}
