//! What the screen says of links, and of the plugins that they double.

use super::page::Page;
use super::spans::span;
use super::status::StatusLabel;
use super::theme;
use crate::frontend::tui::model::App;
use crate::model::agent::{AgentRow, LinkFault, LinkState};
use crate::model::outline::Outline;

pub fn agent_status(agent: &AgentRow) -> StatusLabel {
    let word = agent.link.word();
    match agent.link {
        LinkState::Sound => StatusLabel::new(word, theme::GOOD),
        LinkState::Absent | LinkState::Off => StatusLabel::new(word, theme::FAINT),
        LinkState::Stale(_) => StatusLabel::new(format!("✗ {word}"), theme::BAD),
    }
}

pub fn write_agents_link(page: &mut Page, agent: &AgentRow) {
    let note = match &agent.link {
        LinkState::Absent => "L gives it the workspace's tools and skills.",
        LinkState::Sound => "It also gets the workspace's tools and skills. N unlinks it.",
        LinkState::Off => "Its entry for the workspace is disabled. L enables it.",
        LinkState::Stale(faults) if matches!(faults[..], [LinkFault::Hidden(_)]) => {
            "Another server has its link's name here. Rename or remove that one."
        }
        LinkState::Stale(_) => "Its link is stale. L mends it.",
    };
    page.paragraph(note, theme::PLAIN);
}

pub fn write_linked_agents(page: &mut Page, outline: &Outline) {
    let titles = Vec::from_iter(outline.linked_agents().map(|agent| agent.name.title()));
    let note = match titles[..] {
        [] => "No agent has it yet. L on an agent's row links that one.".to_owned(),
        _ => format!("It is in {}.", titles.join(", ")),
    };
    page.paragraph(&note, theme::PLAIN);
}

/// For the selected plugin.
pub fn write_doubles(page: &mut Page, app: &App) {
    let doubles = app.doubles();
    if doubles.is_empty() {
        return;
    }

    let titles = Vec::from_iter(doubles.iter().map(|double| double.in_agent.agent.title()));
    let note = format!(
        "It is enabled both in the workspace and in {}, where the model gets it twice. d keeps one.",
        titles.join(", ")
    );
    page.hanging(span("! ", theme::WARNING), &note, theme::WARNING);
}
