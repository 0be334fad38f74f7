//! The dialog in which a plugin to install is searched for and chosen.

use std::mem;

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Span;

use super::popup::Popup;
use crate::base::host::Host;
use crate::base::{redact, text};
use crate::frontend::tui::model::install::{InstallChoice, InstallDialog};
use crate::frontend::tui::view::input::draw_input;
use crate::frontend::tui::view::layout::{skip_columns, skip_rows, split_bottom, take_rows};
use crate::frontend::tui::view::list::ListView;
use crate::frontend::tui::view::spans::{cell, span};
use crate::frontend::tui::view::{page, theme};
use crate::model::install::{InstallSource, Listing, REGISTRY};
use crate::model::outline::Outline;

const HEIGHT: usize = 22;

/// The query, and a blank line under it.
const QUERY_HEIGHT: usize = 2;

/// A blank line, and four for the note.
const NOTE_HEIGHT: usize = 5;

pub fn draw(
    frame: &mut Frame<'_>,
    body: Rect,
    dialog: &mut InstallDialog,
    outline: &Outline,
    host: &Host,
) {
    // Taken out, so that the list can move the cursor while the choices borrow the dialog.
    let mut cursor = mem::take(&mut dialog.cursor);
    let choices = dialog.choices();

    let title = match dialog.within {
        Some(_) => "Which of its plugins?",
        None => "Install a plugin",
    };
    let mut footer = text::count(choices.len(), "choice");
    if dialog.registry.as_ref().is_some_and(|it| it.job.is_some()) {
        footer += ", asking the Registry…";
    }
    let popup = Popup::new(body, title).with_footer(&footer);
    let inner = popup.draw(frame, HEIGHT);

    draw_query(frame, take_rows(inner, 1), dialog);

    let [list_area, note_area] = split_bottom(skip_rows(inner, QUERY_HEIGHT), NOTE_HEIGHT);
    let list = ListView {
        cursor: &mut cursor,
        length: choices.len(),
        is_focused: true,
    };
    list.draw(frame, list_area, |index| {
        row(&choices[index], outline, list_area.width.into())
    });

    let note = note(dialog, choices.get(cursor.index), host);
    page::draw_note(frame, skip_rows(note_area, 1), &note);

    dialog.cursor = cursor;
}

fn draw_query(frame: &mut Frame<'_>, area: Rect, dialog: &InstallDialog) {
    frame.render_widget(span("/", theme::KEY), area);

    let input_area = skip_columns(area, 2);
    if dialog.query.value().is_empty() {
        let placeholder = match dialog.within {
            Some(_) => "search",
            None => "search, or type a folder, a bundle, a git URL or owner/repo",
        };
        frame.render_widget(span(placeholder, theme::FAINT), input_area);
    }

    let is_masked = false;
    let is_focused = true;
    draw_input(frame, input_area, &dialog.query, is_masked, is_focused);
}

fn row(choice: &InstallChoice<'_>, outline: &Outline, width: usize) -> Vec<Span<'static>> {
    match choice {
        InstallChoice::Typed(source) => {
            let label = format!("Install from {}", redact::url(source));
            vec![span(&label, theme::PLAIN)]
        }
        InstallChoice::Found(found) => vec![span(&found.subfolder, theme::PLAIN)],
        InstallChoice::Listed(listing) => listing_row(listing, outline, width),
        InstallChoice::Registry => vec![span("Search the MCP Registry too", theme::KEY)],
        InstallChoice::Suggested(known) => {
            vec![span(
                &format!("Add the marketplace {}", known.source),
                theme::KEY,
            )]
        }
    }
}

fn listing_row(listing: &Listing, outline: &Outline, width: usize) -> Vec<Span<'static>> {
    let address_style = match listing.source {
        Ok(_) => theme::PLAIN,
        Err(_) => theme::FAINT,
    };
    let description = match &listing.source {
        Err(reason) => reason,
        Ok(_) if listing.installed_as(outline).is_some() => "installed",
        Ok(_) => &listing.description,
    };

    let address_width = width * 2 / 5;
    let description_width = (width * 3 / 5).saturating_sub(2);

    // The end of such a name says most, and the note has all of it.
    let address = match listing.name.rsplit_once('/') {
        Some((namespace, name)) if listing.marketplace == REGISTRY => {
            format!("{name} ({namespace})")
        }
        _ => listing.address(),
    };
    vec![
        cell(&address, address_width, address_style),
        Span::raw(" "),
        cell(description, description_width, theme::FAINT),
    ]
}

/// An error if there is one; else more about the selected choice, or why there is none.
fn note(dialog: &InstallDialog, selected: Option<&InstallChoice<'_>>, host: &Host) -> String {
    if let Some(error) = dialog.errors.first() {
        return error.clone();
    }

    let note = selected.map_or_else(
        || empty_note(dialog).to_owned(),
        |it| describe_choice(it, host),
    );
    match dialog
        .registry
        .as_ref()
        .and_then(|it| it.finds.caveat.as_ref())
    {
        Some(caveat) => format!("{caveat}\n{note}"),
        None => note,
    }
}

fn describe_choice(choice: &InstallChoice<'_>, host: &Host) -> String {
    match choice {
        InstallChoice::Listed(listing) => match &listing.source {
            Ok(source) => {
                let place = match source {
                    InstallSource::Folder { path } => host.abbreviate(path),
                    _ => source.to_string(),
                };
                format!("{place}\n{}\n{}", contents(listing), listing.description)
            }
            Err(_) => format!("\n{}", listing.description),
        },
        InstallChoice::Found(found) => found.source.to_string(),
        InstallChoice::Registry => {
            "Until you quit, what you search for here is sent to it.".to_owned()
        }
        InstallChoice::Suggested(known) => {
            format!(
                "{}. Nothing is fetched before you agree.",
                known.description
            )
        }
        InstallChoice::Typed(_) => {
            "Nothing of it runs before you have seen what it would run, and agreed.".to_owned()
        }
    }
}

fn contents(listing: &Listing) -> String {
    if listing.contents.is_empty() {
        return "Enter fetches it, and shows what it has.".to_owned();
    }
    format!("It has {}.", listing.contents.join(", "))
}

fn empty_note(dialog: &InstallDialog) -> &'static str {
    if dialog.within.is_some() || dialog.registry.is_some() {
        "Nothing matches."
    } else if dialog.listings.is_none() {
        "Reading the marketplaces…"
    } else {
        "`plugdeck marketplace add SOURCE` adds a marketplace to search here."
    }
}
