//! One version of a draft's text: what it means, and the checked step to the next version.

use anyhow::{Context, bail, ensure};
use serde_json::Value;

use super::json::{self, JsonEditor};
use super::route::{self, Fragment, Operation, Turn};
use super::splice::{self, Splice};
use super::toml::{self, TomlEditor, TomlLayout};
use crate::base::document::change::{KeyPath, Step};
use crate::base::document::spans::{self, ValueSpan};
use crate::base::document::{Syntax, jsonc};

pub(super) struct KeyReading {
    pub text: String,

    /// Of JSON, only what lies on and under `focus` is looked into.
    pub meaning: Value,

    /// What has led to `text`.
    pub splices: Vec<Splice>,

    syntax: Syntax,
    focus: KeyPath,
    layout: TextLayout,
}

enum TextLayout {
    Json(ValueSpan),
    Toml(TomlLayout),
}

impl KeyReading {
    /// `None` if the text does not parse.
    pub fn new(text: String, syntax: Syntax, focus: &KeyPath) -> Option<Self> {
        let (meaning, layout) = if syntax == Syntax::Toml {
            let document = toml_edit::Document::parse(text.as_str()).ok()?;
            let layout = TomlLayout::new(&text, document.as_table());
            (toml::meaning(document.as_table()), TextLayout::Toml(layout))
        } else {
            let plain = jsonc::plain(&text, syntax);
            let root = spans::find(&plain, &[&leading_keys(focus)])?;
            (json::meaning(&plain, &root), TextLayout::Json(root))
        };

        Some(Self {
            text,
            meaning,
            splices: Vec::new(),
            syntax,
            focus: focus.clone(),
            layout,
        })
    }

    pub fn get(&self, route: &[Turn]) -> Option<&Value> {
        route::get(&self.meaning, route)
    }

    /// The value at `route`, with all that it takes to put it back as it is.
    pub fn fragment(&self, route: &[Turn]) -> Option<Fragment> {
        let text = &self.text;
        let spelling = match &self.layout {
            TextLayout::Json(root) => JsonEditor { text, root }.spelling(route),
            TextLayout::Toml(layout) => TomlEditor { text, layout }.spelling(route),
        };

        let (last, parents) = route.split_last()?;
        let position = match last {
            Turn::Index(index) => Some(*index),
            Turn::Key(key) => {
                let mut names = self.get(parents)?.as_object()?.keys();
                names.position(|name| name == key)
            }
        };

        Some(Fragment {
            value: self.get(route)?.clone(),
            spelling,
            position,
        })
    }

    /// Gives `route` a value, in the place of the one that it may have.
    pub fn put(&mut self, route: &[Turn], new: Fragment) -> anyhow::Result<()> {
        if self.get(route).is_none() {
            return self.insert(route, new);
        }

        let text = &self.text;
        if let TextLayout::Toml(layout) = &self.layout
            && (TomlEditor { text, layout }).value_range(route).is_none()
        {
            self.delete(route)?;
            return self.insert(route, new);
        }
        self.write(route, new, Operation::Replace)
    }

    /// Adds a key or an item, and the containers that are missing on the way.
    pub fn insert(&mut self, route: &[Turn], new: Fragment) -> anyhow::Result<()> {
        let (_, parents) = route.split_last().context("no key is named")?;
        let depth = route::existing_depth(&self.meaning, parents);

        let name = match depth {
            0 => "the file".to_owned(),
            _ => format!("`{}`", route::describe(&route[..depth])),
        };
        match (self.get(&route[..depth]), &route[depth]) {
            (Some(Value::Object(_)), Turn::Key(_)) | (Some(Value::Array(_)), Turn::Index(_)) => {}
            (_, Turn::Key(_)) => bail!("{name} is not an object"),
            (_, Turn::Index(_)) => bail!("{name} is not a list"),
        }

        let (first_new, inside) = route.split_at(depth + 1);
        if inside.is_empty() {
            return self.write(route, new, Operation::Insert);
        }

        // Tables name their whole route, so their spelling brings the containers along.
        let is_tables = |spelling: &_| matches!(spelling, route::OldSpelling::Tables(_));
        let wrapped = Fragment {
            value: route::nested(inside, new.value),
            spelling: new.spelling.filter(is_tables),
            position: None,
        };
        self.write(first_new, wrapped, Operation::Insert)
    }

    pub fn delete(&mut self, route: &[Turn]) -> anyhow::Result<()> {
        self.perform(route, &Operation::Delete)
    }

    /// An old spelling may no longer fit where it goes, and then the value is written anew.
    fn write(
        &mut self,
        route: &[Turn],
        new: Fragment,
        operation: fn(Fragment) -> Operation,
    ) -> anyhow::Result<()> {
        if new.spelling.is_some() && self.perform(route, &operation(new.clone())).is_ok() {
            return Ok(());
        }

        let spelling = None;
        self.perform(route, &operation(Fragment { spelling, ..new }))
    }

    /// Changes the text only if it then parses, and means what it did but for `operation`.
    fn perform(&mut self, route: &[Turn], operation: &Operation) -> anyhow::Result<()> {
        let text = &self.text;
        let splices = match &self.layout {
            TextLayout::Json(root) => JsonEditor { text, root }.splices(route, operation)?,
            TextLayout::Toml(layout) => TomlEditor { text, layout }.splices(route, operation)?,
        };

        let unsafe_change = || {
            let name = route::describe(route);
            format!("`{name}` cannot be changed safely as it is written; change it by hand")
        };
        let next = splice::spliced(text, &splices)
            .and_then(|text| Self::new(text, self.syntax, &self.focus))
            .with_context(unsafe_change)?;
        ensure!(self.leads_to(&next, route, operation), unsafe_change());

        self.text = next.text;
        self.meaning = next.meaning;
        self.layout = next.layout;
        self.splices.extend(splices);
        Ok(())
    }

    fn leads_to(&self, next: &Self, route: &[Turn], operation: &Operation) -> bool {
        let mut expected = self.meaning.clone();
        if operation.perform(&mut expected, route).is_none() {
            return false;
        }

        // In TOML a table without a header of its own, or a list of tables, ends with its last entry.
        if self.syntax == Syntax::Toml {
            for depth in (1..route.len()).rev() {
                let container = &route[..depth];
                let is_empty =
                    route::get(&expected, container).is_some_and(route::is_empty_container);
                if is_empty && next.get(container).is_none() {
                    Operation::Delete.perform(&mut expected, container);
                }
            }
        }
        expected == next.meaning
    }
}

fn leading_keys(path: &KeyPath) -> Vec<&str> {
    let keys = path.0.iter().map_while(|step| match step {
        Step::Key(key) => Some(key.as_str()),
        Step::Items(_) => None,
    });
    keys.collect()
}
