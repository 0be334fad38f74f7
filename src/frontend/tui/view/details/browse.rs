//! The Browse tab: a plugin's skills, and a server's instructions, resources and prompts.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Span;
use unicode_width::UnicodeWidthStr;

use crate::base::text;
use crate::frontend::tui::model::App;
use crate::frontend::tui::model::cursor::Cursor;
use crate::frontend::tui::model::details::{Details, Readable};
use crate::frontend::tui::view::layout::{padded, split_top};
use crate::frontend::tui::view::list::ListView;
use crate::frontend::tui::view::spans::{cell, fit, span};
use crate::frontend::tui::view::{page, theme};
use crate::model::offer::{ListKind, MalformedOffer};

const KIND_WIDTH: usize = 13;

/// The kind, the list's marker, and a margin on the right.
const FIXED_WIDTH: usize = KIND_WIDTH + 2;

const MAX_MALFORMED_NAME_BYTES: usize = 80;
const MAX_MALFORMED_SHOWN: usize = 20;

const INTRODUCTION: &str = "A plugin's skills, and a connected server's instructions, \
    resources and prompts, are read here.";

pub fn draw(frame: &mut Frame<'_>, area: Rect, app: &App, cursor: &mut Cursor, is_focused: bool) {
    let readables = app.readables();
    let [list_area, note_area] = split_top(area, readables.len());

    let list = ListView {
        cursor,
        length: readables.len(),
        is_focused,
    };
    list.draw(frame, list_area, |index| {
        BrowseRow::of(&readables[index]).spans(area.width)
    });

    let note = note(&app.details, &readables);
    page::draw_note(frame, padded(note_area), &note);
}

/// Why the list is empty or incomplete.
fn note(details: &Details, readables: &[Readable<'_>]) -> String {
    match &details.offers {
        Some(Err(error)) => text::sentence(error),
        None if details.fetch.is_some() => "Asking the server…".to_owned(),
        Some(Ok(offers)) if !offers.malformed.is_empty() => describe_malformed(&offers.malformed),
        _ if !readables.is_empty() => String::new(),
        Some(Ok(_)) => "It offers no instructions, resources or prompts.".to_owned(),
        None => INTRODUCTION.to_owned(),
    }
}

fn describe_malformed(offers: &[MalformedOffer]) -> String {
    let mut sentences = Vec::new();

    for offer in offers.iter().take(MAX_MALFORMED_SHOWN) {
        let kind = kind_label(offer.kind);
        let name = text::clip(&offer.name, MAX_MALFORMED_NAME_BYTES);
        sentences.push(format!("The {kind} {name} is left out: {}.", offer.flaw));
    }
    sentences.join("\n")
}

struct BrowseRow<'a> {
    kind: &'static str,
    name: &'a str,
    description: &'a str,
}

impl<'a> BrowseRow<'a> {
    fn of(readable: &Readable<'a>) -> Self {
        match *readable {
            Readable::Skill(skill) => Self {
                kind: "skill",
                name: &skill.name,
                description: &skill.description,
            },
            Readable::AgentSkill(skill) => Self {
                kind: "skill",
                name: &skill.item.id.name,
                description: &skill.description,
            },
            Readable::Instructions(instructions) => Self {
                kind: "instructions",
                name: "",
                description: instructions,
            },
            Readable::Offer(offer) if offer.kind == ListKind::Skill => {
                let text = |key| {
                    offer.definition["frontmatter"][key]
                        .as_str()
                        .unwrap_or_default()
                };
                Self {
                    kind: kind_label(offer.kind),
                    name: text("name"),
                    description: text("description"),
                }
            }
            Readable::Offer(offer) => Self {
                kind: kind_label(offer.kind),
                name: &offer.name,
                description: offer.definition["description"].as_str().unwrap_or_default(),
            },
        }
    }

    /// The description gets whatever width the name leaves.
    fn spans(&self, width: u16) -> Vec<Span<'static>> {
        let text_width = usize::from(width).saturating_sub(FIXED_WIDTH);
        let separator = if self.name.is_empty() { "" } else { "  " };
        let name = fit(&format!("{}{separator}", self.name), text_width);
        let description = fit(self.description, text_width.saturating_sub(name.width()));

        vec![
            cell(self.kind, KIND_WIDTH, theme::ACCENT),
            span(&name, theme::PLAIN),
            span(&description, theme::FAINT),
        ]
    }
}

fn kind_label(kind: ListKind) -> &'static str {
    match kind {
        ListKind::Resource => "resource",
        ListKind::Template => "template",
        ListKind::Prompt => "prompt",
        ListKind::Skill => "skill",
    }
}
