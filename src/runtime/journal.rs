//! A server's log and traffic, bounded in size and redacted on the way in.
//!
//! A journal outlives each connection, so the output of a server that crashed can still be read.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::watch;

use crate::base::redact::Redactor;
use crate::base::text;
use crate::model::journal::{EntryKind, Feed, JournalEntry};

const MAX_LINE_BYTES: usize = 4096;

/// How much of a line is read before its colours are stripped and its secrets hidden.
pub const MAX_RAW_LINE_BYTES: usize = 4 * MAX_LINE_BYTES;

/// How many lines of a server's output a failure quotes, and how much of each.
const LAST_OUTPUT_LINES: usize = 6;
const LAST_OUTPUT_BYTES: usize = 400;

/// How far back the line that names an error is looked for.
const ERROR_SEARCH_LINES: usize = 40;

#[derive(Default)]
pub struct Journal {
    pub redactor: Arc<Redactor>,
    log: FeedBuffer,
    traffic: FeedBuffer,
}

/// The newest entries of one feed.
#[derive(Default)]
struct FeedBuffer {
    entries: Mutex<VecDeque<JournalEntry>>,
    grown: watch::Sender<()>,
}

impl FeedBuffer {
    fn entries(&self) -> MutexGuard<'_, VecDeque<JournalEntry>> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Journal {
    /// Adds a line of plugdeck's own to the log.
    pub fn note(&self, text: &str) {
        self.add(EntryKind::Plugdeck, text);
    }

    pub fn add(&self, source: EntryKind, text: &str) {
        let feed = match source {
            EntryKind::Message(_) => Feed::Traffic,
            _ => Feed::Log,
        };
        let text = self.sanitize(text);

        let buffer = self.buffer(feed);
        let mut entries = buffer.entries();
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

        if buffer.grown.receiver_count() > 0 {
            buffer.grown.send_replace(());
        }
    }

    /// Puts back what an earlier supervisor had.
    pub fn restore(&self, feed: Feed, entries: Vec<JournalEntry>) {
        *self.buffer(feed).entries() = entries.into();
    }

    /// The entries that are newer than the one with this number.
    pub fn after(&self, feed: Feed, number: u64) -> Vec<JournalEntry> {
        let entries = self.buffer(feed).entries();
        let start = entries.partition_point(|entry| entry.number <= number);
        entries.range(start..).cloned().collect()
    }

    /// A receiver that is marked as changed whenever the feed gets an entry.
    pub fn growth(&self, feed: Feed) -> watch::Receiver<()> {
        self.buffer(feed).grown.subscribe()
    }

    /// The number of the newest log line.
    pub fn mark(&self) -> u64 {
        self.log.entries().back().map_or(0, |last| last.number)
    }

    /// The last few lines that the server itself wrote since `mark`, oldest first.
    pub fn last_output(&self, mark: u64) -> Vec<String> {
        let entries = self.log.entries();
        let newest_first: Vec<&str> = entries
            .iter()
            .rev()
            .take_while(|entry| entry.number > mark)
            .filter(|entry| entry.source != EntryKind::Plugdeck)
            .take(ERROR_SEARCH_LINES)
            .map(|entry| entry.text.as_str())
            .collect();

        let shown_count = newest_first.len().min(LAST_OUTPUT_LINES);
        let mut shown = newest_first[..shown_count].to_vec();

        // Node prints its error above a long stack, where the last lines alone would miss it.
        if let Some(index) = newest_first.iter().position(|line| names_error(line))
            && index >= shown_count
        {
            shown.push(newest_first[index]);
        }

        shown
            .into_iter()
            .rev()
            .map(|line| text::clip(line, LAST_OUTPUT_BYTES).into_owned())
            .collect()
    }

    /// Makes one short line with no secrets in it.
    fn sanitize(&self, raw: &str) -> String {
        let clipped = text::clip(raw, MAX_RAW_LINE_BYTES);

        // Colours go first, so that one in the middle of a secret cannot hide it from the redactor.
        let plain = text::line(&clipped);
        self.redactor.apply_clipped(&plain, MAX_LINE_BYTES)
    }

    fn buffer(&self, feed: Feed) -> &FeedBuffer {
        match feed {
            Feed::Log => &self.log,
            Feed::Traffic => &self.traffic,
        }
    }
}

fn names_error(line: &str) -> bool {
    line.contains("Error: ") || line.contains("Error [")
}
