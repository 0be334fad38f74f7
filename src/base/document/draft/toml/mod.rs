//! Turns an operation on TOML into splices.

mod inline;
mod layout;
mod write;

use std::ops::Range;

use anyhow::Context;

use super::route::{Fragment, OldSpelling, Operation, Turn};
use super::splice::{self, Splice};
use layout::TomlStatement;

pub(super) use layout::{TomlLayout, meaning};

pub(super) struct TomlEditor<'a> {
    pub text: &'a str,
    pub layout: &'a TomlLayout,
}

impl TomlEditor<'_> {
    pub fn splices(&self, route: &[Turn], operation: &Operation) -> anyhow::Result<Vec<Splice>> {
        let container = self.inline_around(route);

        match (operation, container) {
            (Operation::Insert(new), Some(container)) => {
                Ok(self.insert_inline(container, route, new))
            }
            (Operation::Insert(new), None) => Ok(vec![self.insert(route, new)]),
            (Operation::Delete, Some(container)) => self.delete_inline(container, route),
            (Operation::Delete, None) => Ok(self.delete(route)),
            (Operation::Replace(new), _) => {
                let old = self.value_range(route).context("a table is in the way")?;
                Ok(vec![Splice::replace(self.text, old, &write::fragment(new))])
            }
        }
    }

    /// `None` for a table that headers or dotted keys make, which may lie in several places.
    pub fn value_range(&self, route: &[Turn]) -> Option<Range<usize>> {
        if let Some(container) = self.inline_around(route) {
            let entry = container
                .entries
                .iter()
                .find(|entry| entry.route == route)?;
            return Some(entry.value.clone());
        }

        let mut statements = self.layout.statements.iter();
        statements.find(|found| found.route == route)?.value.clone()
    }

    pub fn spelling(&self, route: &[Turn]) -> Option<OldSpelling> {
        if let Some(range) = self.value_range(route) {
            return Some(OldSpelling::Value(self.text[range].to_owned()));
        }

        let blocks = self.blocks(route);
        let first = blocks.first().filter(|block| block[0].is_header())?;
        let line_break = splice::line_break_near(self.text, first[0].start);

        let tables: Vec<&str> = blocks
            .iter()
            .map(|block| &self.text[extent(block)])
            .collect();
        Some(OldSpelling::Tables(tables.join(&line_break.repeat(2))))
    }

    /// The statements under `route`: each table with its keys, and each other key alone.
    fn blocks(&self, route: &[Turn]) -> Vec<&[TomlStatement]> {
        let mut blocks = Vec::new();
        for section in self.sections() {
            if section[0].is_header() && section[0].route.starts_with(route) {
                blocks.push(section);
            } else {
                let keys = section.chunks(1);
                blocks.extend(keys.filter(|key| key[0].route.starts_with(route)));
            }
        }
        blocks
    }

    /// Each header with its keys. The keys before the first header are a section too.
    fn sections(&self) -> impl DoubleEndedIterator<Item = &[TomlStatement]> {
        self.layout.statements.chunk_by(|_, next| !next.is_header())
    }

    fn delete(&self, route: &[Turn]) -> Vec<Splice> {
        let text = self.text;

        let mut ranges: Vec<Range<usize>> = Vec::new();
        for block in self.blocks(route) {
            let range = self.range_to_delete(block);
            match ranges.last_mut() {
                Some(last) if last.end >= range.start => last.end = range.end,
                _ => ranges.push(range),
            }
        }

        // A file without a final line break stays so.
        if let Some(last) = ranges.last_mut()
            && last.end == text.len()
            && !text.ends_with('\n')
            && last.start > 0
        {
            last.start = splice::line_end(text, last.start - 1);
        }

        let last_first = ranges.into_iter().rev();
        last_first
            .map(|range| Splice::remove(text, range))
            .collect()
    }

    fn range_to_delete(&self, block: &[TomlStatement]) -> Range<usize> {
        let text = self.text;
        let Range { mut start, end } = extent(block);
        let mut next = splice::next_line(text, end);

        if let Some(value) = &block[0].value {
            // A comment after a key stays.
            if let Some(comment) = text[value.end..end].find('#') {
                return start + splice::indentation(text, start).len()..value.end + comment;
            }
        } else if start > 0 {
            let line_before = splice::line_start(text, start - 1);
            if text[line_before..start].trim().is_empty() {
                start = line_before;
            }
        } else if text[next..splice::line_end(text, next).max(next)].is_empty() {
            next = splice::next_line(text, next);
        }
        start..next
    }

    fn insert(&self, route: &[Turn], new: &Fragment) -> Splice {
        let is_item = matches!(route.last(), Some(Turn::Index(_)));
        let tables = match &new.spelling {
            Some(OldSpelling::Tables(written)) => vec![vec![written.clone()]],
            Some(OldSpelling::Value(_)) if !is_item => return self.insert_key(route, new),
            _ if write::is_table_like(&new.value) => write::tables(route, &new.value),
            _ => return self.insert_key(route, new),
        };
        self.insert_tables(route, &tables)
    }

    fn insert_key(&self, route: &[Turn], new: &Fragment) -> Splice {
        let parent = &route[..route.len() - 1];
        let line = |depth: usize| {
            format!(
                "{} = {}",
                write::dotted(&route[depth..]),
                write::fragment(new)
            )
        };

        // The parent's own section, or the one that has its dotted keys.
        for section in self.sections().rev() {
            let depth = if section[0].is_header() {
                section[0].route.len()
            } else {
                0
            };
            let mut siblings = section
                .iter()
                .filter(|found| found.route.starts_with(parent));

            if let Some(last) = siblings.next_back().filter(|_| depth <= parent.len()) {
                let line_break = splice::line_break_near(self.text, last.end);
                let indentation = splice::indentation(self.text, last.start);
                let line = line(depth);
                return Splice::insert(last.end, &format!("{line_break}{indentation}{line}"));
            }
        }

        if parent.is_empty() {
            return self.insert_first_key(&line(0));
        }
        self.insert_tables(route, &[vec![write::header(parent), line(parent.len())]])
    }

    /// Goes above the first header, and above the comments that are about that.
    fn insert_first_key(&self, line: &str) -> Splice {
        let Some(first) = self.layout.statements.first() else {
            return self.append(line, 1);
        };

        let at = self.start_of_comments_above(first.start);
        let line_break = splice::line_break_near(self.text, at);
        Splice::insert(at, &format!("{line}{line_break}"))
    }

    fn insert_tables(&self, route: &[Turn], tables: &[Vec<String>]) -> Splice {
        let written = |at: usize| {
            let line_break = splice::line_break_near(self.text, at);
            let tables: Vec<String> = tables.iter().map(|lines| lines.join(line_break)).collect();
            tables.join(&line_break.repeat(2))
        };
        let blank_line = |at: usize| splice::line_break_near(self.text, at).repeat(2);

        // An item takes the place of the one that has its index now.
        let statements = &self.layout.statements;
        if let Some(next) = statements.iter().find(|found| found.route == route) {
            let at = next.start;
            return Splice::insert(at, &(written(at) + &blank_line(at)));
        }

        let Some(next) = self.header_after_relatives(route) else {
            return self.append(&written(self.text.len()), 2);
        };
        let above = self.text[..self.start_of_comments_above(next.start)].trim_end();
        let at = splice::line_end(self.text, above.len());
        Splice::insert(at, &(blank_line(at) + &written(at)))
    }

    /// The header after the last of the statements that share the most of `route`.
    fn header_after_relatives(&self, route: &[Turn]) -> Option<&TomlStatement> {
        let shared_turns = |statement: &TomlStatement| {
            let pairs = statement.route.iter().zip(route);
            pairs.take_while(|(one, other)| one == other).count()
        };

        let statements = &self.layout.statements;
        let closest =
            (0..statements.len()).max_by_key(|index| shared_turns(&statements[*index]))?;
        statements[closest + 1..]
            .iter()
            .find(|found| found.is_header())
    }

    /// Adds lines after the last that is not blank, with this many line breaks between.
    fn append(&self, lines: &str, line_breaks: usize) -> Splice {
        let filled = self.text.trim_end().len();
        let line_break = splice::line_break_near(self.text, filled);
        if filled == 0 {
            return Splice::insert(0, &format!("{lines}{line_break}"));
        }

        let at = splice::line_end(self.text, filled);
        Splice::insert(at, &(line_break.repeat(line_breaks) + lines))
    }

    fn start_of_comments_above(&self, header_start: usize) -> usize {
        // A line of a long string can look like a comment.
        let ends = self.layout.statements.iter().map(|statement| statement.end);
        let floor = ends
            .take_while(|end| *end < header_start)
            .last()
            .unwrap_or(0);

        let mut start = header_start;
        while start > 0 {
            let above = splice::line_start(self.text, start - 1);
            if above < floor || !self.text[above..start].trim_start().starts_with('#') {
                break;
            }
            start = above;
        }
        start
    }
}

fn extent(block: &[TomlStatement]) -> Range<usize> {
    block[0].start..block[block.len() - 1].end
}
