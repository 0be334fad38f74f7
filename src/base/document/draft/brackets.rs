//! Adds and removes an entry between brackets, in the way that its neighbours are laid out.
//!
//! JSON's objects and lists, and TOML's inline tables and arrays, differ only in their comments.

use std::ops::Range;

use super::splice::{self, Splice};

/// An object or a list in a text that is known to parse.
pub(super) struct Brackets<'a> {
    pub text: &'a str,

    /// With both brackets.
    pub range: Range<usize>,

    /// Each from its key to the end of its value.
    pub entries: Vec<Range<usize>>,
}

/// What lies between two entries, or an entry and a bracket.
pub(super) struct Gap {
    pub end: usize,
    comma: Option<usize>,

    /// The first line break after the comma, if there is one, that is not inside a comment.
    line_break: Option<usize>,

    /// The end of the last comma or comment.
    last_mark_end: usize,
}

impl Gap {
    pub fn at(text: &str, start: usize) -> Self {
        let mut gap = Self {
            end: start,
            comma: None,
            line_break: None,
            last_mark_end: start,
        };

        while let Some(next) = text[gap.end..].chars().next() {
            let rest = &text[gap.end..];
            if next.is_whitespace() {
                if gap.line_break.is_none() && (next == '\n' || rest.starts_with("\r\n")) {
                    gap.line_break = Some(gap.end);
                }
                gap.end += next.len_utf8();
                continue;
            }

            if next == ',' {
                gap.comma = Some(gap.end);
                gap.line_break = None;
                gap.end += 1;
            } else if next == '#' || rest.starts_with("//") {
                gap.end = splice::line_end(text, gap.end);
            } else if let Some(comment) = rest.strip_prefix("/*") {
                gap.end += comment.find("*/").map_or(rest.len(), |found| found + 4);
            } else {
                break;
            }
            gap.last_mark_end = gap.end;
        }
        gap
    }
}

/// Where a new entry goes.
pub(super) enum Placing<'a> {
    /// On a line of its own, with this line break and indentation.
    OwnLine {
        line_start: &'a str,
    },

    SameLine,
}

/// How a file lays out what has no neighbour to follow.
pub(super) struct Habits<'a> {
    /// One level of indentation. `None` keeps the first entry on the line of its brackets.
    pub indent: Option<&'a str>,

    /// What follows a comma within a line.
    pub space: &'a str,
}

impl Brackets<'_> {
    /// Puts what `write` gives before the entry `index`, or after the last.
    pub fn insert(
        &self,
        index: usize,
        habits: &Habits<'_>,
        write: impl Fn(Placing<'_>) -> String,
    ) -> Vec<Splice> {
        let Some(last) = self.entries.len().checked_sub(1) else {
            return vec![self.insert_only_entry(habits, write)];
        };

        let gap = self.gap_before(index);
        let neighbour = index.min(last);
        let lacks_comma = index > last && gap.comma.is_none();
        let comma = if lacks_comma { "" } else { "," };

        let own_line = self.starts_line(neighbour) || self.has_line_comment(&gap, index);
        let entry = if own_line {
            let at = gap.line_break.unwrap_or(gap.last_mark_end);
            let line_break = splice::line_break_near(self.text, at);
            let indentation = splice::indentation(self.text, self.entries[neighbour].start);
            let line_start = &format!("{line_break}{indentation}");
            let entry = write(Placing::OwnLine { line_start });
            Splice::insert(at, &format!("{line_start}{entry}{comma}"))
        } else if index > last {
            let entry = format!("{}{}{comma}", habits.space, write(Placing::SameLine));
            Splice::insert(gap.last_mark_end, &entry)
        } else {
            let entry = format!("{},{}", write(Placing::SameLine), habits.space);
            Splice::insert(gap.end, &entry)
        };

        let mut splices = vec![entry];
        if lacks_comma {
            splices.push(Splice::insert(self.entries[last].end, ","));
        }
        splices
    }

    fn insert_only_entry(
        &self,
        habits: &Habits<'_>,
        write: impl Fn(Placing<'_>) -> String,
    ) -> Splice {
        let gap = self.gap_before(0);
        let at = gap.last_mark_end;
        if habits.indent.is_none() && gap.line_break.is_none() {
            return Splice::insert(at, &write(Placing::SameLine));
        }

        let line_break = splice::line_break_near(self.text, at);
        let outer = splice::indentation(self.text, self.range.start);
        let line_start = &format!("{line_break}{outer}{}", habits.indent.unwrap_or("  "));
        let entry = format!("{line_start}{}", write(Placing::OwnLine { line_start }));

        if self.text[at..gap.end].contains('\n') {
            Splice::insert(splice::line_end(self.text, at), &entry)
        } else {
            Splice::insert(gap.end, &format!("{entry}{line_break}{outer}"))
        }
    }

    /// Removes an entry and one comma. The comments around it stay.
    pub fn remove(&self, index: usize) -> Vec<Splice> {
        let text = self.text;
        let mut entry = self.entries[index].clone();
        let before = self.gap_before(index);
        let after = self.gap_before(index + 1);

        let mut later_comma = after.comma;
        if let Some(comma) = later_comma.take_if(|comma| is_blank(&text[entry.end..*comma])) {
            entry.end = comma + 1;
        }

        let inside = self.range.start + 1..self.range.end - 1;
        let is_all = text[inside.clone()].trim().len() == entry.len();
        let removed = if is_all {
            inside
        } else {
            self.with_blanks(entry, index)
        };

        let earlier_comma = before.comma.filter(|_| after.comma.is_none());
        let remove_comma = |comma: usize| Splice::remove(text, comma..comma + 1);

        let mut splices = Vec::from_iter(later_comma.map(remove_comma));
        splices.push(Splice::remove(text, removed));
        splices.extend(earlier_comma.map(remove_comma));
        splices
    }

    /// An entry with its lines if it has them to itself, or else with the blanks on one side.
    fn with_blanks(&self, entry: Range<usize>, index: usize) -> Range<usize> {
        let text = self.text;
        let start = text[..entry.start].trim_end_matches([' ', '\t']).len();
        let end = entry.end + splice::leading_blanks(&text[entry.end..]).len();

        let starts_line = text[..start].ends_with('\n');
        let ends_line = text[end..].starts_with('\n') || text[end..].starts_with("\r\n");
        let is_last = index + 1 == self.entries.len();

        if starts_line && ends_line {
            start..splice::next_line(text, end)
        } else if !starts_line && (ends_line || is_last) {
            start..entry.end
        } else {
            entry.start..end
        }
    }

    pub fn starts_line(&self, index: usize) -> bool {
        self.text[self.gap_start(index)..self.entries[index].start].contains('\n')
    }

    /// Whether something put at the end of `gap` could be swallowed by a comment.
    fn has_line_comment(&self, gap: &Gap, index: usize) -> bool {
        let marks = &self.text[self.gap_start(index)..gap.last_mark_end];
        gap.line_break.is_some() && (marks.contains("//") || marks.contains('#'))
    }

    fn gap_before(&self, index: usize) -> Gap {
        Gap::at(self.text, self.gap_start(index))
    }

    fn gap_start(&self, index: usize) -> usize {
        match index.checked_sub(1) {
            Some(previous) => self.entries[previous].end,
            None => self.range.start + 1,
        }
    }
}

fn is_blank(text: &str) -> bool {
    splice::leading_blanks(text) == text
}
