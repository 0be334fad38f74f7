//! Fuzzy search through the whole catalog.

use std::sync::Arc;

use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};
use tui_input::Input;

use super::cursor::Cursor;
use crate::model::catalog::{Catalog, CatalogTool};

/// Enough of a description to say what a tool is for.
const SEARCHED_BYTES: usize = 400;

pub struct Search {
    pub query: Input,
    pub is_typing: bool,
    pub cursor: Cursor,
    /// Places in the catalog, best first.
    pub matches: Vec<usize>,
    pub catalog: Arc<Catalog>,
    lowercase_descriptions: Vec<String>,
    matcher: Matcher,
}

impl Search {
    pub fn new(catalog: &Arc<Catalog>) -> Self {
        let (query, cursor, matches, empty, lowercase_descriptions) = Default::default();
        let matcher = Matcher::new(Config::DEFAULT);
        let mut search = Self {
            query,
            is_typing: true,
            cursor,
            matches,
            catalog: empty,
            lowercase_descriptions,
            matcher,
        };
        search.adopt(catalog);
        search
    }

    pub fn selected(&self) -> Option<&CatalogTool> {
        self.catalog
            .items
            .get(*self.matches.get(self.cursor.index)?)
    }

    /// Takes a new catalog, and keeps the selection on its tool.
    pub fn adopt(&mut self, catalog: &Arc<Catalog>) {
        if Arc::ptr_eq(catalog, &self.catalog) {
            return;
        }
        let selected = self.selected().map(|item| item.name.clone());
        self.catalog = catalog.clone();
        self.lowercase_descriptions = catalog
            .items
            .iter()
            .map(|it| crate::base::text::clip(&it.tool.description, SEARCHED_BYTES).to_lowercase())
            .collect();
        self.run();
        self.cursor.index = self
            .matches
            .iter()
            .position(|at| Some(&catalog.items[*at].name) == selected.as_ref())
            .unwrap_or(0);
    }

    /// Names match fuzzily. Below them come the tools that have each word in their name or description.
    pub fn run(&mut self) {
        let query = self.query.value().to_lowercase();
        let pattern = Pattern::new(
            &query,
            CaseMatching::Ignore,
            Normalization::Never,
            AtomKind::Fuzzy,
        );
        let words: Vec<_> = query
            .split_whitespace()
            .map(memchr::memmem::Finder::new)
            .collect();
        let mut buffer = Vec::new();
        let mut score = |item: &CatalogTool, description: &str| {
            let name = item
                .name
                .strip_prefix("mcp__")
                .filter(|_| !query.starts_with("mcp_"))
                .unwrap_or(&item.name);
            let is_described = || {
                words.iter().all(|word| {
                    word.find(description.as_bytes())
                        .or(word.find(name.as_bytes()))
                        .is_some()
                })
            };
            pattern
                .score(Utf32Str::new(name, &mut buffer), &mut self.matcher)
                .or_else(|| is_described().then_some(0))
        };
        let candidates = self
            .catalog
            .items
            .iter()
            .zip(&self.lowercase_descriptions)
            .enumerate();
        let mut scored: Vec<_> = candidates
            .filter_map(|(at, (item, text))| Some((std::cmp::Reverse(score(item, text)?), at)))
            .collect();
        scored.sort_unstable();
        self.matches = scored.into_iter().map(|(_, at)| at).collect();
        self.cursor.index = 0;
    }
}
