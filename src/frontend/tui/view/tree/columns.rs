//! Fits the tree's columns to the width of its pane, and a row's cells to the columns.

use ratatui::text::{Line, Span};

use crate::frontend::tui::view::spans::{fit, fit_ends, span};
use crate::frontend::tui::view::status::StatusLabel;
use crate::frontend::tui::view::theme;

const TRANSPORT_WIDTH: usize = 6;
const TOOLS_WIDTH: usize = 6;
const TOKENS_WIDTH: usize = 8;
const MIN_NAME_WIDTH: usize = 20;

/// A longer name does not ask for a wider pane.
const MAX_NATURAL_NAME_WIDTH: usize = 60;

/// In a wide pane, the status stays within this many columns of the widest name.
const MAX_NAME_PADDING: usize = 8;

/// Names get this much before the transport, or the notes, get any.
const FAIR_NAME_WIDTH: usize = 28;

const NOTES_WIDTH: usize = 26;

/// What long names leave to the notes, which can also use a row's empty cells.
const MIN_NOTES_WIDTH: usize = 11;

const NOTES_GAP: usize = 2;
const NOTE_SEPARATOR: &str = " · ";

/// A note that would be cut to less is left out.
const MIN_CUT_NOTE_WIDTH: usize = 12;

/// The list's marker, and a margin on the right.
const MARGINS: usize = 2;

/// What one row has in each column.
pub struct TreeCells {
    pub name: NameCell,

    /// A long one takes the place of the cells that it runs into.
    pub status: StatusLabel,

    pub transport: &'static str,
    pub tools: Span<'static>,
    pub tokens: Span<'static>,

    /// Free text, the most telling first. The last ones are dropped when there is no room.
    pub notes: Vec<Span<'static>>,
}

#[derive(Default)]
pub struct NameCell {
    /// The marker, the branch and the checkbox.
    pub prefix: Vec<Span<'static>>,

    pub name: Span<'static>,

    /// Dropped rather than cut.
    pub version: Span<'static>,
}

/// What the rows as a whole ask of the columns.
pub struct ColumnNeeds {
    pub widest_name: usize,
    pub status_width: usize,
    pub has_notes: bool,
}

impl ColumnNeeds {
    /// The width that all columns together would like.
    pub fn natural_width(&self) -> usize {
        let name = self
            .widest_name
            .clamp(MIN_NAME_WIDTH, MAX_NATURAL_NAME_WIDTH);
        let notes = if self.has_notes { NOTES_WIDTH } else { 0 };
        MARGINS + name + self.status_width + TRANSPORT_WIDTH + TOOLS_WIDTH + TOKENS_WIDTH + notes
    }
}

/// The transport is dropped, then the tokens and the tool count, before the name is squeezed.
///
/// A column that is dropped has no width.
pub struct Columns {
    total: usize,
    name: usize,
    status: usize,
    transport: usize,
    tools: usize,
    tokens: usize,
}

impl Columns {
    pub fn new(width: usize, needs: &ColumnNeeds) -> Self {
        let total = width.saturating_sub(MARGINS);
        let widest_name = (needs.widest_name + 1).max(MIN_NAME_WIDTH);
        let fair_name = widest_name.min(FAIR_NAME_WIDTH);

        let mut available = total.saturating_sub(needs.status_width);
        let mut take = |width: usize, left_for_name: usize| {
            let fits = available >= width + left_for_name;
            let taken = if fits { width } else { 0 };
            available -= taken;
            taken
        };
        let tools = take(TOOLS_WIDTH, MIN_NAME_WIDTH);
        let tokens = take(TOKENS_WIDTH, MIN_NAME_WIDTH);
        let transport = take(TRANSPORT_WIDTH, fair_name - 1);

        let name = if needs.has_notes {
            let beside_notes = available.saturating_sub(MIN_NOTES_WIDTH);
            beside_notes.clamp(fair_name, widest_name + 1)
        } else {
            needs.widest_name.max(MIN_NAME_WIDTH) + MAX_NAME_PADDING
        };

        Self {
            total,
            name: name.min(available),
            status: needs.status_width,
            transport,
            tools,
            tokens,
        }
    }

    pub fn heading(&self) -> Line<'static> {
        let mut spans = self.lay_out(TreeCells {
            name: NameCell {
                name: Span::raw(" NAME"),
                ..NameCell::default()
            },
            status: StatusLabel::new("STATUS", theme::PLAIN),
            transport: "VIA",
            tools: Span::raw("TOOLS"),
            tokens: Span::raw("TOKENS"),
            notes: Vec::new(),
        });

        // The rows below have the list's marker in this column.
        spans.insert(0, Span::raw(" "));
        Line::from(spans).style(theme::FAINT)
    }

    pub fn lay_out(&self, cells: TreeCells) -> Vec<Span<'static>> {
        let mut line = TableLine::default();
        self.write_name(&mut line, cells.name);

        let status = fit(&cells.status.text, self.total.saturating_sub(self.name));
        line.put(self.name, Span::styled(status, cells.status.style));

        let mut end = self.name + self.status;
        if self.transport > 0 {
            line.put(end, span(cells.transport, theme::FAINT));
            end += self.transport;
        }
        for (width, number) in [(self.tools, cells.tools), (self.tokens, cells.tokens)] {
            end += width;
            if number.width() <= width {
                line.put(end - number.width(), number);
            }
        }

        self.write_notes(&mut line, cells.notes);
        line.spans
    }

    /// The column always ends in a space.
    fn write_name(&self, line: &mut TableLine, cell: NameCell) {
        let end = self.name.saturating_sub(1);
        for part in cell.prefix {
            let fitted = fit(&part.content, end.saturating_sub(line.width));
            line.push(Span::styled(fitted, part.style));
        }

        let name = fit_ends(&cell.name.content, end.saturating_sub(line.width));
        let is_whole = name == cell.name.content;
        line.push(Span::styled(name, cell.name.style));

        if is_whole && line.width + cell.version.width() <= end {
            line.push(cell.version);
        }
    }

    /// Notes that are too long for their column start at an earlier one, if the row has it empty.
    fn write_notes(&self, line: &mut TableLine, notes: Vec<Span<'static>>) {
        let after_status = self.name + self.status;
        let after_transport = after_status + self.transport;
        let own_column = after_transport + self.tools + self.tokens + NOTES_GAP;

        let earliest = after_status.max(line.width + NOTES_GAP);
        let kept = join_notes(notes, self.total.saturating_sub(earliest));

        let fits = |start: &usize| *start >= earliest && start + kept.width <= self.total;
        let start = [own_column, after_transport + 1].into_iter().find(fits);
        line.pad_to(start.unwrap_or(earliest));
        line.spans.extend(kept.spans);
    }
}

/// As many as fit. Only the first is ever cut.
fn join_notes(notes: Vec<Span<'static>>, room: usize) -> TableLine {
    let separator = Span::styled(NOTE_SEPARATOR, theme::FAINT);

    let mut kept = TableLine::default();
    for note in notes {
        if kept.width > 0 {
            if kept.width + separator.width() + note.width() > room {
                break;
            }
            kept.push(separator.clone());
        } else if note.width() > room && room < MIN_CUT_NOTE_WIDTH {
            break;
        }
        kept.push(Span::styled(fit(&note.content, room), note.style));
    }
    kept
}

/// A line that is written from left to right.
#[derive(Default)]
struct TableLine {
    spans: Vec<Span<'static>>,
    width: usize,
}

impl TableLine {
    fn push(&mut self, text: Span<'static>) {
        self.width += text.width();
        self.spans.push(text);
    }

    fn pad_to(&mut self, column: usize) {
        self.push(Span::raw(" ".repeat(column.saturating_sub(self.width))));
    }

    /// Writes at `column`, unless the line has run into that place.
    fn put(&mut self, column: usize, text: Span<'static>) {
        if text.width() > 0 && column > self.width {
            self.pad_to(column);
            self.push(text);
        }
    }
}
