//! The dialog that shows while a call or an install is under way.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::popup::Popup;
use crate::frontend::tui::model::dialog::ProgressDialog;
use crate::frontend::tui::view::page::Page;
use crate::frontend::tui::view::spans::{fit, span};
use crate::frontend::tui::view::theme;

/// The status, and a line for the bar whether or not there is one yet.
const HEIGHT: usize = 2;

pub fn draw(frame: &mut Frame<'_>, body: Rect, dialog: &ProgressDialog) {
    let elapsed = format!("{}s", dialog.started.elapsed().as_secs());
    let popup = Popup::new(body, &dialog.title).with_footer(&elapsed);
    let mut page = Page::new(popup.text_width());

    let status = match &dialog.progress {
        Some(progress) => progress.to_string(),
        None => format!("{}…", dialog.status),
    };
    let bullet = span("◌ ", theme::ACCENT);
    let status = fit(&status, page.width - bullet.width());
    page.hanging(bullet, &status, theme::PLAIN);

    if let Some(progress) = &dialog.progress
        && let Some(total) = progress.total
    {
        let bar = progress_bar(progress.done / total, page.width);
        page.lines.push(bar);
    }

    let inner = popup.draw(frame, HEIGHT);
    page.draw(frame, inner);
}

fn progress_bar(ratio: f64, width: usize) -> Line<'static> {
    let filled = (ratio.clamp(0.0, 1.0) * width as f64) as usize;
    Line::from(vec![
        Span::styled("━".repeat(filled), theme::KEY),
        Span::styled("─".repeat(width - filled), theme::FAINT),
    ])
}
