//! The dialog that is on top. Each kind has a module of its own.

mod confirm;
mod form;
mod help;
mod install;
mod popup;
mod progress;
mod reader;
mod sign_in;

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Modifier;

use self::popup::Popup;
use super::page::Page;
use super::{theme, tool};
use crate::frontend::tui::model::App;
use crate::frontend::tui::model::cursor::Cursor;
use crate::frontend::tui::model::dialog::Dialog;
use crate::model::catalog::CatalogTool;

pub fn draw(frame: &mut Frame<'_>, body: Rect, app: &mut App) {
    let Some(dialog) = app.dialogs.last_mut() else {
        return;
    };

    let dimmed = theme::FAINT.remove_modifier(Modifier::BOLD);
    frame.buffer_mut().set_style(body, dimmed);

    match dialog {
        Dialog::Help(cursor) => help::draw(frame, body, cursor),
        Dialog::Tool(item, cursor) => draw_tool(frame, body, item, cursor),
        Dialog::Reader(reader) => reader::draw(frame, body, reader),
        Dialog::Form(form) => form::draw(frame, body, form),
        Dialog::Confirm(dialog) => confirm::draw(frame, body, dialog),
        Dialog::Progress(dialog) => progress::draw(frame, body, dialog),
        Dialog::Install(dialog) => install::draw(
            frame,
            body,
            dialog,
            &app.snapshot.outline,
            app.backend.host(),
        ),
        Dialog::SignIn(dialog) => sign_in::draw(frame, body, dialog),
    }
}

fn draw_tool(frame: &mut Frame<'_>, body: Rect, item: &CatalogTool, cursor: &mut Cursor) {
    let popup = Popup::new(body, item.server.as_str());
    let mut page = Page::new(popup.text_width());
    tool::write(&mut page, item);

    let inner = popup.draw(frame, page.lines.len());
    page.draw_scrolled(frame, inner, cursor);
}
