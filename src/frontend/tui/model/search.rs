//! Fuzzy search through the whole catalog.

use std::cmp::Reverse;
use std::sync::Arc;

use memchr::memmem::Finder;
use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};
use tui_input::Input;

use super::cursor::Cursor;
use crate::base::text;
use crate::model::catalog::{Catalog, CatalogTool};

/// Enough of a description to say what a tool is for.
const SEARCHED_BYTES: usize = 400;

pub struct Search {
    pub query: Input,
    pub is_typing: bool,
    pub cursor: Cursor,

    /// Indexes into the catalog's items, best first.
    pub matches: Vec<usize>,
    pub catalog: Arc<Catalog>,

    /// The start of each item's description, lowercased once rather than for each key.
    descriptions: Vec<String>,
    matcher: Matcher,
}

impl Search {
    pub fn new(catalog: &Arc<Catalog>) -> Self {
        let mut search = Self {
            query: Input::default(),
            is_typing: true,
            cursor: Cursor::default(),
            matches: Vec::new(),
            catalog: Arc::clone(catalog),
            descriptions: searchable_descriptions(catalog),
            matcher: Matcher::new(Config::DEFAULT),
        };
        search.run();
        search
    }

    pub fn selected(&self) -> Option<&CatalogTool> {
        let index = *self.matches.get(self.cursor.index)?;
        self.catalog.items.get(index)
    }

    /// Takes a new catalog, and keeps the selection on its tool.
    pub fn adopt(&mut self, catalog: &Arc<Catalog>) {
        if Arc::ptr_eq(catalog, &self.catalog) {
            return;
        }
        let selected_name = self.selected().map(|item| item.name.clone());

        self.catalog = Arc::clone(catalog);
        self.descriptions = searchable_descriptions(catalog);
        self.run();

        if let Some(name) = selected_name {
            let has_name = |index: &usize| catalog.items[*index].name == name;
            self.cursor.index = self.matches.iter().position(has_name).unwrap_or(0);
        }
    }

    /// Finds the matches for the query, and selects the best.
    pub fn run(&mut self) {
        let query = self.query.value().to_lowercase();
        let mut scorer = ToolScorer::new(&query, &mut self.matcher);

        let mut scored = Vec::new();
        for (index, item) in self.catalog.items.iter().enumerate() {
            if let Some(score) = scorer.score(&item.name, &self.descriptions[index]) {
                scored.push(ScoredTool { score, index });
            }
        }
        scored.sort_unstable_by_key(|tool| (Reverse(tool.score), tool.index));

        self.matches = scored.iter().map(|tool| tool.index).collect();
        self.cursor.index = 0;
    }
}

pub fn searchable_descriptions(catalog: &Catalog) -> Vec<String> {
    catalog
        .items
        .iter()
        .map(|item| text::clip(&item.tool.description, SEARCHED_BYTES).to_lowercase())
        .collect()
}

struct ScoredTool {
    score: u32,
    /// Its index in the catalog's items.
    index: usize,
}

/// Scores tools against one lowercase query.
struct ToolScorer<'a> {
    pattern: Pattern,
    words: Vec<Finder<'a>>,
    /// Every name starts with `mcp__`, so that part counts only when the query spells it out.
    includes_prefix: bool,
    matcher: &'a mut Matcher,
    /// Reused for each name that is not ASCII.
    buffer: Vec<char>,
}

impl<'a> ToolScorer<'a> {
    fn new(query: &'a str, matcher: &'a mut Matcher) -> Self {
        let pattern = Pattern::new(
            query,
            CaseMatching::Ignore,
            Normalization::Never,
            AtomKind::Fuzzy,
        );
        Self {
            pattern,
            words: query.split_whitespace().map(Finder::new).collect(),
            includes_prefix: query.starts_with("mcp_"),
            matcher,
            buffer: Vec::new(),
        }
    }

    /// Names match fuzzily. Below them come tools with each word in their name or description.
    fn score(&mut self, full_name: &str, description: &str) -> Option<u32> {
        let name = if self.includes_prefix {
            full_name
        } else {
            full_name.strip_prefix("mcp__").unwrap_or(full_name)
        };

        let haystack = Utf32Str::new(name, &mut self.buffer);
        if let Some(score) = self.pattern.score(haystack, self.matcher) {
            return Some(score);
        }

        let is_found = |word: &Finder<'_>| {
            word.find(description.as_bytes()).is_some() || word.find(name.as_bytes()).is_some()
        };
        self.words.iter().all(is_found).then_some(0)
    }
}
