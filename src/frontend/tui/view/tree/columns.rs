//! Fits the tree's columns to the width of its pane.

use ratatui::text::{Line, Span};

use crate::frontend::tui::view::spans::{cell, fit};
use crate::frontend::tui::view::status::StatusLabel;
use crate::frontend::tui::view::theme;

const TRANSPORT_WIDTH: usize = 6;
const TOOLS_WIDTH: usize = 6;
const MIN_NAME_WIDTH: usize = 20;

/// A longer name does not ask for a wider pane.
const MAX_NATURAL_NAME_WIDTH: usize = 60;

/// In a wide pane, the status stays within this many columns of the widest name.
const MAX_NAME_PADDING: usize = 8;

/// The status, the list's marker, and a margin on the right.
const FIXED_WIDTH: usize = StatusLabel::WIDTH + 2;

/// What one row has in each column.
pub struct TreeCells {
    pub name: Vec<Span<'static>>,
    pub status: StatusLabel,
    pub transport: &'static str,
    pub tools: String,
}

/// The transport is dropped, and then the tool count, before the name is squeezed.
pub struct Columns {
    name_width: usize,
    shows_transport: bool,
    shows_tools: bool,
}

impl Columns {
    /// The width that all columns together would like.
    pub fn natural_width(widest_name: usize) -> usize {
        let name_width = widest_name.clamp(MIN_NAME_WIDTH, MAX_NATURAL_NAME_WIDTH);
        name_width + FIXED_WIDTH + TRANSPORT_WIDTH + TOOLS_WIDTH
    }

    pub fn new(width: usize, widest_name: usize) -> Self {
        let mut available = width.saturating_sub(FIXED_WIDTH);

        let shows_tools = available >= MIN_NAME_WIDTH + TOOLS_WIDTH;
        if shows_tools {
            available -= TOOLS_WIDTH;
        }

        let shows_transport = available >= MIN_NAME_WIDTH + TRANSPORT_WIDTH;
        if shows_transport {
            available -= TRANSPORT_WIDTH;
        }

        let max_name_width = widest_name.max(MIN_NAME_WIDTH) + MAX_NAME_PADDING;
        Self {
            name_width: available.min(max_name_width),
            shows_transport,
            shows_tools,
        }
    }

    pub fn heading(&self) -> Line<'static> {
        let mut spans = self.lay_out(TreeCells {
            name: vec![Span::raw(" NAME")],
            status: StatusLabel::new("STATUS", theme::PLAIN),
            transport: "VIA",
            tools: "TOOLS".to_owned(),
        });

        // The rows below have the list's marker in this column.
        spans.insert(0, Span::raw(" "));
        Line::from(spans).style(theme::FAINT)
    }

    pub fn lay_out(&self, cells: TreeCells) -> Vec<Span<'static>> {
        let mut spans = self.fit_name(cells.name);
        spans.push(cells.status.cell());

        if self.shows_transport {
            spans.push(cell(cells.transport, TRANSPORT_WIDTH, theme::FAINT));
        }
        if self.shows_tools {
            spans.push(Span::raw(format!("{:>TOOLS_WIDTH$}", cells.tools)));
        }
        spans
    }

    /// Cuts or pads the parts of a name to its column, which always ends in a space.
    fn fit_name(&self, parts: Vec<Span<'static>>) -> Vec<Span<'static>> {
        let mut spans = Vec::new();
        let mut remaining = self.name_width.saturating_sub(1);

        for (index, part) in parts.into_iter().enumerate() {
            // A version is dropped rather than cut.
            let is_version = index > 0 && part.content.starts_with(' ');
            if is_version && part.width() > remaining {
                continue;
            }

            let fitted = Span::styled(fit(&part.content, remaining), part.style);
            remaining = remaining.saturating_sub(fitted.width());
            spans.push(fitted);
        }

        spans.push(Span::raw(" ".repeat(remaining + 1)));
        spans
    }
}
