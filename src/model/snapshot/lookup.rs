//! Finds a tool by the name that agents see, or says why it cannot be called.

use super::{DisplayStatus, Snapshot};
use crate::base::text;
use crate::model::catalog::{CatalogTool, name, offered};
use crate::model::outline::ServerRow;

/// What a tool's name leads to, or why it leads nowhere.
pub enum Lookup<'a> {
    Found(&'a CatalogTool),

    /// The tool is left out, or its server is not connected.
    Unavailable(String),

    Unknown(String),
}

impl Snapshot {
    pub fn look_up(&self, name: &str) -> Lookup<'_> {
        if let Some(item) = self.catalog.find(name) {
            return match item.left_out {
                Some(reason) => Lookup::Unavailable(format!("{name} is left out: {reason}")),
                None => Lookup::Found(item),
            };
        }

        if let Some(row) = self.likeliest_owner(name)
            && self.display_status(row) != DisplayStatus::Connected
            && !self.is_remembered(row)
        {
            return Lookup::Unavailable(self.why_unavailable(row));
        }

        let known_names = offered(&self.catalog.items).map(|item| item.name.as_str());
        Lookup::Unknown(text::unknown_name("tool", name, known_names))
    }

    /// The servers that could have a tool of this name.
    pub fn possible_owners(&self, name: &str) -> impl Iterator<Item = &ServerRow> {
        self.outline
            .servers
            .iter()
            .filter(move |row| name::could_belong_to(name, &row.id))
    }

    /// The row that holds the longest id that fits: `mcp__a__b__c` is more likely `a__b`'s.
    fn likeliest_owner(&self, name: &str) -> Option<&ServerRow> {
        self.possible_owners(name)
            .filter_map(|row| self.outline.server(row.id.as_str()))
            .max_by_key(|row| row.id.as_str().len())
    }
}
