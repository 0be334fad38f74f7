//! The details pane: its tab, and what the tabs that need more than the snapshot have fetched.

use std::collections::VecDeque;

use serde_json::Value;
use tui_input::Input;

use super::App;
use super::cursor::Cursor;
use super::tree::Row;
use crate::base::diagnostic::Diagnostic;
use crate::frontend::tui::jobs::{Job, Offers};
use crate::model::catalog::MalformedTool;
use crate::model::journal::{self, Feed, JournalEntry};
use crate::model::offer::ListKind;
use crate::model::outline::{Eligibility, ServerRow};
use crate::model::plugin::Skill;
use crate::model::server::ServerId;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Tab {
    #[default]
    Overview,
    Tools,
    Log,
    Problems,
    Browse,
    Traffic,
}

impl Tab {
    pub const ALL: [Self; 6] = [
        Self::Overview,
        Self::Tools,
        Self::Log,
        Self::Problems,
        Self::Browse,
        Self::Traffic,
    ];

    pub fn title(self) -> &'static str {
        ["Overview", "Tools", "Log", "Problems", "Browse", "Traffic"][self as usize]
    }
}

#[derive(Default)]
pub struct Details {
    pub tab: Tab,
    pub cursor: Cursor,
    /// What is being fetched for the tab, and the work that does so.
    pub source: Option<(DetailsSource, Job)>,
    pub entries: VecDeque<JournalEntry>,
    pub offers: Option<Offers>,
    pub log: Log,
}

/// When any part of it changes, what was fetched is out of date.
#[derive(PartialEq)]
pub enum DetailsSource {
    Feed {
        server: ServerId,
        feed: Feed,
        supervisor: Option<u32>,
    },
    Offers {
        server: ServerId,
        since: jiff::Timestamp,
        changes: u32,
    },
}

#[derive(Default)]
pub struct Log {
    pub query: Input,
    pub is_typing: bool,
    /// The lowest entry in view, and how many of its lines are below the edge. `None` follows the end.
    pub anchor: Option<(u64, usize)>,
    /// Lines to scroll towards the past, which only the next layout can turn into an anchor.
    pub pending_scroll: isize,
}

pub enum Problem<'a> {
    Status(&'a ServerRow),
    File(&'a Diagnostic),
    Tool(&'a MalformedTool),
}

pub enum Readable<'a> {
    Skill(&'a Skill),
    Instructions(&'a str),
    Offer(ListKind, &'a str, &'a Value),
}

impl App {
    pub fn problems(&self) -> Vec<Problem<'_>> {
        let snapshot = &self.snapshot;
        // An invalid or skipped entry is already among the diagnostics.
        let is_unwell = |row: &&ServerRow| snapshot.needs_attention(row) && row.is_contributed();
        let statuses = self.servers().iter().filter(is_unwell).map(Problem::Status);
        let files = self
            .tree
            .selected()
            .into_iter()
            .flat_map(|row| self.tree.diagnostics(row, &snapshot.outline))
            .map(Problem::File);
        let is_here = |it: &&MalformedTool| {
            self.servers()
                .iter()
                .any(|row| row.id == it.server && row.eligibility == Eligibility::Runnable)
        };
        statuses
            .chain(files)
            .chain(
                snapshot
                    .catalog
                    .malformed
                    .iter()
                    .filter(is_here)
                    .map(Problem::Tool),
            )
            .collect()
    }

    pub fn readables(&self) -> Vec<Readable<'_>> {
        let plugin = self
            .plugin()
            .filter(|_| matches!(self.tree.selected(), Some(Row::Plugin(_))));
        let skills = plugin
            .into_iter()
            .flat_map(|plugin| &plugin.info.skills)
            .map(Readable::Skill);
        let server_info = self
            .server()
            .and_then(|row| self.snapshot.status(row)?.server_info());
        let instructions = server_info
            .and_then(|server_info| server_info.instructions.as_deref())
            .map(Readable::Instructions);
        let offers = self
            .details
            .offers
            .iter()
            .flatten()
            .flatten()
            .map(|(offer, name, item)| Readable::Offer(*offer, name, item));
        skills.chain(instructions).chain(offers).collect()
    }
}

impl Details {
    /// The entries that the search leaves.
    pub fn matching(&self) -> Vec<&JournalEntry> {
        let query = self.log.query.value().to_lowercase();
        let matches = |entry: &&JournalEntry| {
            let title = if let journal::EntryKind::Message(message) = &entry.source {
                &*message.title
            } else {
                ""
            };
            query.is_empty()
                || [title, &entry.text]
                    .iter()
                    .any(|text| text.to_lowercase().contains(&query))
        };
        self.entries.iter().filter(matches).collect()
    }

    /// The selected entry of the Traffic tab.
    pub fn message(&self) -> Option<&JournalEntry> {
        self.matching().get(self.cursor.index).copied()
    }

    /// Shows every entry again, and stays at the match so that what surrounds it can be read.
    pub fn end_search(&mut self) {
        let selected = self.message().map(|entry| entry.number);
        let last = self.matching().last().map(|entry| (entry.number, 0));
        if !self.log.query.value_and_reset().is_empty() {
            self.log.anchor = self.log.anchor.or(last);
            self.select(selected);
        }
    }

    pub fn append(&mut self, entries: Vec<JournalEntry>) {
        let Some((DetailsSource::Feed { feed, .. }, _)) = &self.source else {
            return;
        };
        let was_at_end = self.cursor.index + 1 >= self.matching().len();
        let selected = self
            .message()
            .map(|entry| entry.number)
            .filter(|_| !was_at_end);
        self.entries.extend(entries);
        self.entries
            .drain(..self.entries.len().saturating_sub(feed.capacity()));
        self.select(selected);
    }

    /// Selects the entry of this number, or else the last.
    pub fn select(&mut self, number: Option<u64>) {
        let entries = self.matching();
        let before =
            entries.partition_point(|entry| number.is_none_or(|number| entry.number < number));
        self.cursor.index = before.min(entries.len().saturating_sub(1));
    }
}
