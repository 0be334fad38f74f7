//! The dialog that shows a tool's result, or another long text.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Line;

use super::popup::Popup;
use crate::base::text;
use crate::frontend::tui::model::dialog::{Reader, WrappedText};
use crate::frontend::tui::view::page::{self, Page};
use crate::frontend::tui::view::spans::{span, wrap};
use crate::frontend::tui::view::theme;
use crate::model::catalog::reply::Body;

/// Wrapping more than this would be felt, and nobody scrolls through it.
const MAX_SHOWN_BYTES: usize = 256 * 1024;

/// What a part counts for besides its text, so that countless empty parts also reach the limit.
const PART_OVERHEAD_BYTES: usize = 16;

pub fn draw(frame: &mut Frame<'_>, body: Rect, reader: &mut Reader) {
    let prefix = if reader.is_error { "✗ Error · " } else { "" };
    let title = format!("{prefix}{}", reader.title);
    let popup = Popup::new(body, &title);

    // The text is wrapped again only when the width changes.
    let width = popup.text_width();
    let lines = match reader.wrapped.take() {
        Some(wrapped) if wrapped.width == width => wrapped.lines,
        _ => wrap_parts(reader, width),
    };

    let inner = popup.draw(frame, lines.len());
    page::draw_scrolled(frame, inner, &lines, &mut reader.cursor);
    reader.wrapped = Some(WrappedText { width, lines });
}

fn wrap_parts(reader: &Reader, width: u16) -> Vec<Line<'static>> {
    let mut page = Page::new(width);
    let mut remaining_bytes = MAX_SHOWN_BYTES;

    for part in &reader.parts {
        page.gap();
        if let Some(heading) = &part.heading {
            page.paragraph(heading, theme::KEY);
        }

        let style = match part.body {
            Body::Binary { .. } => theme::ACCENT,
            _ if reader.is_error => theme::BAD,
            _ => theme::PLAIN,
        };
        let text = part.body.readable();
        let shown = text::clip(&text, remaining_bytes);
        for line in wrap(&shown, width.into()) {
            page.lines.push(Line::styled(line, style));
        }

        let cost = text.len() + PART_OVERHEAD_BYTES;
        if cost > remaining_bytes {
            page.heading("The rest is not shown; s saves all of it.");
            break;
        }
        remaining_bytes -= cost;
    }

    if page.lines.iter().all(|line| line.width() == 0) {
        return vec![Line::from(span("The result is empty.", theme::FAINT))];
    }
    page.lines
}
