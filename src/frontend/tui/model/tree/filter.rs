//! Decides whether the text filter finds a row, and by what.

use std::sync::Arc;

use super::Row;
use crate::frontend::tui::model::search;
use crate::model::catalog::Catalog;
use crate::model::outline::ServerRow;
use crate::model::snapshot::Snapshot;

/// Why a row passes the filter, when the row itself does not show it.
pub enum FoundBy {
    /// Its description or full name, from about where the word is.
    Text(String),

    Tool(FirstMatch),
}

pub struct FirstMatch {
    pub name: String,

    /// How many more there are.
    pub others: usize,
}

impl FirstMatch {
    fn of<'a>(mut names: impl Iterator<Item = &'a String>) -> Option<Self> {
        let name = names.next()?.clone();
        let others = names.count();
        Some(Self { name, others })
    }
}

/// The tools' descriptions, lowercased once for each catalog rather than for each key.
#[derive(Default)]
pub struct ToolDescriptions {
    catalog: Arc<Catalog>,
    lowercase: Vec<String>,
}

impl ToolDescriptions {
    pub fn adopt(&mut self, catalog: &Arc<Catalog>) {
        if !Arc::ptr_eq(catalog, &self.catalog) {
            self.catalog = Arc::clone(catalog);
            self.lowercase = search::searchable_descriptions(catalog);
        }
    }
}

/// The lowercase words of the filter that the rows above a row have not accounted for.
#[derive(Clone, Default)]
pub struct SoughtWords<'a>(Vec<&'a str>);

impl<'a> SoughtWords<'a> {
    pub fn new(lowercase_query: &'a str) -> Self {
        Self(lowercase_query.split_whitespace().collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The words that are not in the row's name or status.
    pub fn missing_from(&self, row: &Row, snapshot: &Snapshot) -> Self {
        let mut missing = self.clone();
        if missing.is_empty() {
            return missing;
        }

        let outline = &snapshot.outline;
        match row {
            // Only a whole word counts, or `code` would find all that three agents have.
            Row::Workspace => missing.0.retain(|word| *word != "workspace"),
            Row::Delivered(_) => {}
            Row::Agent(agent) => {
                let name = outline.agents[*agent].name.to_string();
                missing.0.retain(|word| *word != name);
            }
            _ => {
                let text = visible_text(row, snapshot).to_lowercase();
                missing.0.retain(|word| !text.contains(word));
            }
        }
        missing
    }

    /// Looks for all of the words in one of the things that the row does not show.
    pub fn find_behind(
        &self,
        row: &Row,
        snapshot: &Snapshot,
        descriptions: &ToolDescriptions,
    ) -> Option<FoundBy> {
        let outline = &snapshot.outline;
        if let Some(server) = row.server(outline) {
            return self.find_in_tools(server, snapshot, descriptions);
        }
        if let Some(skill) = row.skill(outline) {
            return self.find_in_text(&skill.description);
        }
        if let Some(skill) = row.plugin_skill(outline) {
            return self.find_in_text(&skill.description);
        }

        let info = row.plugin_info(outline)?;
        let description = info.description.as_deref().unwrap_or_default();

        // Its skills are rows, which are found by themselves.
        let in_full_name = || self.find_in_text(&row.agent_item(outline)?.id.name);
        self.find_in_text(description).or_else(in_full_name)
    }

    fn find_in_tools(
        &self,
        server: &ServerRow,
        snapshot: &Snapshot,
        descriptions: &ToolDescriptions,
    ) -> Option<FoundBy> {
        let range = snapshot.catalog.range_of(&server.id);
        let descriptions = descriptions.lowercase.get(range)?;

        let tools = snapshot.tools(server).iter().zip(descriptions);
        let found = tools
            .filter(|(item, description)| self.are_in(&item.tool.name, description))
            .map(|(item, _)| &item.tool.name);
        FirstMatch::of(found).map(FoundBy::Tool)
    }

    fn find_in_text(&self, text: &str) -> Option<FoundBy> {
        if !self.are_in(text, "") {
            return None;
        }

        let first = self.0.first()?;
        let words: Vec<&str> = text.split_whitespace().collect();
        let start = words
            .iter()
            .position(|word| word.to_lowercase().contains(first))?;

        let ellipsis = if start > 0 { "…" } else { "" };
        let rest = words[start..].join(" ");
        Some(FoundBy::Text(format!("{ellipsis}{rest}")))
    }

    fn are_in(&self, text: &str, lowercase_text: &str) -> bool {
        let text = text.to_lowercase();
        let is_found = |word: &&str| text.contains(word) || lowercase_text.contains(word);
        self.0.iter().all(is_found)
    }
}

/// The row's name, and the other words that it is known by.
fn visible_text(row: &Row, snapshot: &Snapshot) -> String {
    let outline = &snapshot.outline;
    let name = row.name(outline);

    if let Some(server) = row.server(outline) {
        let status = snapshot.display_status(server);
        return match server.agent_item {
            Some(_) => format!("{name} {status}"),
            None => format!("{name} {} {status}", server.id),
        };
    }

    if row.is_own_servers_file(outline) {
        format!("{name} {}", outline.own_servers_file)
    } else if row.is_switched_off(outline) {
        format!("{name} disabled")
    } else {
        name.into_owned()
    }
}
