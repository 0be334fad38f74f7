//! The dialog that waits for a sign-in in the browser.

use ratatui::Frame;
use ratatui::layout::Rect;

use super::popup::Popup;
use crate::frontend::tui::model::dialog::SignInDialog;
use crate::frontend::tui::view::input::draw_input;
use crate::frontend::tui::view::layout::{skip_columns, split_bottom};
use crate::frontend::tui::view::page::{self, Page};
use crate::frontend::tui::view::spans::span;
use crate::frontend::tui::view::theme;

const PASTE_HINT: &str = "A browser on another machine ends on a page that does not load. \
    Paste that page's address here:";

pub fn draw(frame: &mut Frame<'_>, body: Rect, dialog: &SignInDialog) {
    let title = format!("Sign in to {}", dialog.server.id);
    let popup = Popup::new(body, &title);

    let Some(address) = &dialog.address else {
        let inner = popup.draw(frame, 1);
        page::draw_note(frame, inner, "Asking the server how to sign in…");
        return;
    };

    let instruction = if dialog.is_browser_open {
        "Finish in your browser, which is opening:"
    } else {
        "Open this address in a browser:"
    };
    let mut page = Page::new(popup.text_width());
    if let Some(agent) = dialog.server.origin.agent() {
        let note = format!("This signs in the copy only, and not {}.", agent.title());
        page.paragraph(&note, theme::WARNING);
    }
    page.paragraph(instruction, theme::PLAIN);
    page.gap();
    page.paragraph(address, theme::ACCENT);
    page.gap();
    page.paragraph(PASTE_HINT, theme::FAINT);

    let popup = popup.with_footer("waiting");
    let inner = popup.draw(frame, page.lines.len() + 1);
    let [text_area, paste_area] = split_bottom(inner, 1);
    page.draw(frame, text_area);
    draw_paste_field(frame, paste_area, dialog);
}

fn draw_paste_field(frame: &mut Frame<'_>, area: Rect, dialog: &SignInDialog) {
    frame.render_widget(span(">", theme::KEY), area);

    let input_area = skip_columns(area, 2);
    // The pasted address holds the authorization code.
    let is_masked = true;
    let is_focused = true;
    draw_input(frame, input_area, &dialog.input, is_masked, is_focused);
}
