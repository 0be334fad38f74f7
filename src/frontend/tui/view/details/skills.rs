//! What the overview says of skills: their cost and text, and the agents that get a plugin's parts.

use crate::base::text;
use crate::frontend::tui::model::App;
use crate::frontend::tui::view::page::Page;
use crate::frontend::tui::view::theme;
use crate::frontend::tui::view::tool::format_tokens;
use crate::model::delivery::{PartKind, summarize};
use crate::model::install::PreviewMark;
use crate::model::outline::PluginRow;
use crate::model::plugin::{PluginState, Skill};
use crate::model::tool::estimate_tokens;

pub fn write_plugin_parts(page: &mut Page, app: &App, plugin: &PluginRow) {
    let mut names = Vec::new();
    let mut tokens = 0;
    for skill in &plugin.info.skills {
        if plugin.has_switched_off(skill) {
            names.push(format!("{} (off)", skill.name));
        } else {
            names.push(skill.name.clone());
            tokens += listing_tokens(&skill.name, &skill.description);
        }
    }

    page.field("Skills", &names.join(", "));
    if tokens > 0 {
        let tokens = format_tokens(tokens);
        page.field("Tokens", &format!("{tokens} to list its skills (estimate)"));
    }

    if plugin.reach.is_empty() {
        write_parts_not_run(page, &plugin.info.not_run);
    }

    let servers = &app.snapshot.outline.servers[plugin.servers.clone()];
    let servers = servers.iter().filter(|row| row.is_contributed()).count();
    for line in summarize(&plugin.reach, servers) {
        let style = match line.mark {
            PreviewMark::Warning => theme::WARNING,
            _ => theme::PLAIN,
        };
        page.styled_field(line.label, &line.text, style);
    }
}

fn write_parts_not_run(page: &mut Page, labels: &[String]) {
    let is_deliverable = |label: &&str| PartKind::ALL.iter().any(|kind| kind.folder() == *label);
    let labels = labels.iter().map(String::as_str);
    let (deliverable, others): (Vec<_>, Vec<_>) = labels.partition(is_deliverable);

    if !deliverable.is_empty() {
        let parts = deliverable.join(", ");
        page.field(
            "Also has",
            &format!("{parts}, for the linked agents that take them"),
        );
    }
    if !others.is_empty() {
        let parts = others.join(", ");
        page.field("Not run", &format!("{parts}: these are for its own host"));
    }
}

pub fn write_plugin_skill(page: &mut Page, app: &App, plugin: &PluginRow, skill: &Skill) {
    page.field("Plugin", &plugin.info.name);
    let file = skill.file.strip_prefix(&plugin.info.path);
    page.field("File", &file.unwrap_or(&skill.file).to_string_lossy());

    write_skill_reach(page, plugin, skill);
    write_cost_and_text(page, app, &skill.name, &skill.description);
}

fn write_skill_reach(page: &mut Page, plugin: &PluginRow, skill: &Skill) {
    let is_on = plugin.info.state == PluginState::Enabled && !plugin.has_switched_off(skill);
    if is_on && plugin.reach.is_empty() {
        page.field("Reaches", "no agent, until one is linked");
    }

    for reach in &plugin.reach {
        let parts = reach.remarks.iter();
        let own = parts.filter(|part| part.kind == PartKind::Skill && part.name == skill.name);
        let remarks = Vec::from_iter(own.map(|part| part.remark.to_string())).join("; ");

        let agent = reach.recipient();
        if !remarks.is_empty() {
            page.styled_field("Mind", &format!("{agent}: {remarks}"), theme::WARNING);
        } else if is_on {
            page.field("Reaches", &agent);
        }
    }
}

/// Of the selected skill, the workspace's or an agent's.
pub fn write_cost_and_text(page: &mut Page, app: &App, name: &str, description: &str) {
    let always = format_tokens(listing_tokens(name, description));
    let mut cost = format!("{always} always");
    if let Some(Ok(text)) = &app.details.skill_text {
        cost += &format!(", {} when used", format_tokens(estimate_tokens(text.len())));
    }
    page.field("Tokens", &format!("{cost} (estimate)"));

    page.gap();
    match &app.details.skill_text {
        Some(Ok(text)) => page.paragraph(text, theme::PLAIN),
        Some(Err(error)) => page.paragraph(&text::sentence(&format!("{error:#}")), theme::BAD),
        None => {}
    }
}

/// A model is sent each skill's name and description, whether it uses the skill or not.
fn listing_tokens(name: &str, description: &str) -> usize {
    estimate_tokens(name.len() + description.len())
}
