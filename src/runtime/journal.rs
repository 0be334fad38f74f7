//! A server's log and traffic: bounded, with secrets hidden on the way in. It outlives each connection.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::watch;

use crate::base::redact::Redactor;
use crate::base::text;
use crate::model::journal::{EntryKind, Feed, JournalEntry};

pub const MAX_LINE_BYTES: usize = 4096;
const LAST_OUTPUT_LINES: usize = 6;
const LAST_OUTPUT_BYTES: usize = 400;

#[derive(Default)]
pub struct Journal {
    pub redactor: Arc<Redactor>,
    feeds: [Ring; 2],
}

#[derive(Default)]
struct Ring {
    entries: Mutex<VecDeque<JournalEntry>>,
    grown: watch::Sender<()>,
}

impl Journal {
    pub fn note(&self, text: &str) {
        self.add(EntryKind::Plugdeck, text);
    }

    pub fn add(&self, source: EntryKind, text: &str) {
        let feed = if matches!(source, EntryKind::Message(_)) {
            Feed::Traffic
        } else {
            Feed::Log
        };
        // Colours go first, so that one in the middle of a secret cannot hide it from the redactor.
        let clipped = text::clip(text, 4 * MAX_LINE_BYTES);
        let text = self
            .redactor
            .apply_clipped(&text::line(&clipped), MAX_LINE_BYTES);
        let mut entries = self.entries(feed);
        let number = entries.back().map_or(1, |last| last.number + 1);
        if entries.len() == feed.capacity() {
            entries.pop_front();
        }
        entries.push_back(JournalEntry {
            number,
            at: jiff::Timestamp::now(),
            source,
            text,
        });
        let grown = &self.feeds[feed as usize].grown;
        if grown.receiver_count() > 0 {
            grown.send_replace(());
        }
    }

    pub fn after(&self, feed: Feed, number: u64) -> Vec<JournalEntry> {
        let entries = self.entries(feed);
        entries
            .range(entries.partition_point(|entry| entry.number <= number)..)
            .cloned()
            .collect()
    }

    pub fn growth(&self, feed: Feed) -> watch::Receiver<()> {
        self.feeds[feed as usize].grown.subscribe()
    }

    /// The number of the newest log line.
    pub fn mark(&self) -> u64 {
        self.entries(Feed::Log).back().map_or(0, |last| last.number)
    }

    /// The last few lines that the server itself wrote since `mark`.
    pub fn last_output(&self, mark: u64) -> Vec<String> {
        let entries = self.entries(Feed::Log);
        let newest_first = entries.iter().rev().take_while(|entry| entry.number > mark);
        let own: Vec<_> = newest_first
            .filter(|entry| entry.source != EntryKind::Plugdeck)
            .take(40)
            .collect();
        let mut shown: Vec<_> = own.iter().take(LAST_OUTPUT_LINES).collect();
        // Node prints its error above a long stack, where the last lines alone would miss it.
        let names_error = |entry: &&&JournalEntry| {
            entry.text.contains("Error: ") || entry.text.contains("Error [")
        };
        if !shown.iter().any(names_error) {
            shown.extend(own.iter().find(names_error));
        }
        shown
            .iter()
            .rev()
            .map(|entry| text::clip(&entry.text, LAST_OUTPUT_BYTES).into_owned())
            .collect()
    }

    fn entries(&self, feed: Feed) -> MutexGuard<'_, VecDeque<JournalEntry>> {
        self.feeds[feed as usize]
            .entries
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}
