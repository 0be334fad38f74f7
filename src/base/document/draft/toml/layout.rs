//! What a TOML text means, and where each of its headers, values and brackets lies.

use std::ops::Range;

use serde_json::Value;
use toml_edit::{Item, Table, TableLike};

use crate::base::document::draft::brackets::Gap;
use crate::base::document::draft::route::{KeyRoute, Turn, extended};
use crate::base::document::draft::splice;

#[derive(Default)]
pub struct TomlLayout {
    /// In the order of the text.
    pub(super) statements: Vec<TomlStatement>,

    /// Inline tables and arrays, each before those inside it.
    pub(super) inlines: Vec<InlineContainer>,
}

/// A header, or a key with its value.
pub(super) struct TomlStatement {
    pub route: KeyRoute,

    /// The start of its first line.
    pub start: usize,

    /// The end of its last line, before the line break.
    pub end: usize,

    /// `None` for a header.
    pub value: Option<Range<usize>>,
}

pub(super) struct InlineContainer {
    pub route: KeyRoute,
    pub range: Range<usize>,
    pub entries: Vec<InlineEntry>,
}

pub(super) struct InlineEntry {
    /// A dotted key makes this more than one turn longer than its container's.
    pub route: KeyRoute,

    pub start: usize,
    pub value: Range<usize>,
}

impl TomlStatement {
    pub fn is_header(&self) -> bool {
        self.value.is_none()
    }
}

impl TomlLayout {
    pub fn new(text: &str, root: &Table) -> Self {
        let mut layout = Self::default();
        layout.add_members(text, root, &[]);
        layout.statements.sort_by_key(|statement| statement.start);
        layout
    }

    fn add_members(&mut self, text: &str, table: &Table, route: &[Turn]) {
        for (key, item) in table {
            let route = extended(route, Turn::Key(key.to_owned()));
            match item {
                Item::None => {}
                Item::Table(table) => self.add_table(text, table, route),
                Item::ArrayOfTables(tables) => {
                    for (index, table) in tables.iter().enumerate() {
                        self.add_table(text, table, extended(&route, Turn::Index(index)));
                    }
                }
                Item::Value(value) => {
                    let range = value.span().unwrap_or_default();
                    self.add_inline(text, value, &route);
                    self.statements.push(TomlStatement {
                        route,
                        start: splice::line_start(text, range.start),
                        end: splice::line_end(text, range.end),
                        value: Some(range),
                    });
                }
            }
        }
    }

    fn add_table(&mut self, text: &str, table: &Table, route: KeyRoute) {
        self.add_members(text, table, &route);

        let has_header = !table.is_implicit() && !table.is_dotted();
        if let Some(span) = table.span().filter(|_| has_header) {
            self.statements.push(TomlStatement {
                route,
                start: splice::line_start(text, span.start),
                end: splice::line_end(text, span.start),
                value: None,
            });
        }
    }

    fn add_inline(&mut self, text: &str, container: &toml_edit::Value, route: &[Turn]) {
        let mut values: Vec<(KeyRoute, &toml_edit::Value)> = Vec::new();
        if let Some(items) = container.as_array() {
            for (index, item) in items.iter().enumerate() {
                values.push((extended(route, Turn::Index(index)), item));
            }
        } else if let Some(table) = container.as_inline_table() {
            for (keys, value) in table.get_values() {
                let turns = keys.iter().map(|key| Turn::Key(key.get().to_owned()));
                values.push((route.iter().cloned().chain(turns).collect(), value));
            }
        } else {
            return;
        }
        values.sort_by_key(|(_, value)| value.span().map(|span| span.start));

        let range = container.span().unwrap_or_default();
        let mut entries: Vec<InlineEntry> = Vec::new();
        for (route, value) in &values {
            let gap_start = entries
                .last()
                .map_or(range.start + 1, |last| last.value.end);
            entries.push(InlineEntry {
                route: route.clone(),
                start: Gap::at(text, gap_start).end,
                value: value.span().unwrap_or_default(),
            });
        }
        self.inlines.push(InlineContainer {
            route: route.to_vec(),
            range,
            entries,
        });

        for (route, value) in values {
            self.add_inline(text, value, &route);
        }
    }
}

/// Dates, and floats that JSON does not have, stand as text.
pub fn meaning(table: &dyn TableLike) -> Value {
    let member = |(key, item): (&str, &Item)| {
        let value = match item {
            Item::None => Value::Null,
            Item::Table(table) => meaning(table),
            Item::ArrayOfTables(tables) => tables.iter().map(|table| meaning(table)).collect(),
            Item::Value(value) => value_meaning(value),
        };
        (key.to_owned(), value)
    };
    table.iter().map(member).collect()
}

fn value_meaning(value: &toml_edit::Value) -> Value {
    use toml_edit::Value as Toml;

    match value {
        Toml::String(text) => text.value().as_str().into(),
        Toml::Integer(number) => (*number.value()).into(),
        Toml::Float(number) if number.value().is_finite() => (*number.value()).into(),
        Toml::Float(number) => number.value().to_string().into(),
        Toml::Boolean(flag) => (*flag.value()).into(),
        Toml::Datetime(moment) => moment.value().to_string().into(),
        Toml::Array(items) => items.iter().map(value_meaning).collect(),
        Toml::InlineTable(table) => meaning(table),
    }
}
