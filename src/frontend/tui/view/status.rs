//! Puts the status of a server into words.

use jiff::Timestamp;
use ratatui::style::Style;
use ratatui::text::Span;
use unicode_width::UnicodeWidthStr;

use super::page::Page;
use super::spans::{cell, fit};
use super::theme;
use crate::base::text;
use crate::frontend::tui::model::tree::Row;
use crate::model::agent::ItemSwitch;
use crate::model::catalog;
use crate::model::outline::{Eligibility, Outline, ServerRow};
use crate::model::scope::Ruling;
use crate::model::snapshot::{DisplayStatus, Snapshot, seconds_until};
use crate::model::status::Status;

/// A status in a few words, for a column of a table.
pub struct StatusLabel {
    pub text: String,
    pub style: Style,
}

impl StatusLabel {
    pub const WIDTH: usize = 17;

    /// Enough for "! needs-auth (copy)".
    pub const COPY_WIDTH: usize = 20;

    /// Enough for "● connecting (shared)".
    pub const SHARED_WIDTH: usize = 22;

    pub fn new(text: impl Into<String>, style: Style) -> Self {
        let text = text.into();
        Self { text, style }
    }

    /// "● connected"
    pub fn of_status(status: DisplayStatus) -> Self {
        let icon = theme::status(status);
        Self::new(format!("{} {status}", icon.glyph), icon.style)
    }

    /// "↻ retrying 4s". For an agent's server, all that is observed is observed of a copy.
    pub fn of_server(snapshot: &Snapshot, server: &ServerRow) -> Self {
        if let Some(shared) = snapshot.shared_status(server) {
            return Self::of_shared(shared);
        }

        let mut label = Self::of_status(snapshot.display_status(server));
        if let Some(seconds) = snapshot.status(server).and_then(timer_seconds) {
            label.text.push(' ');
            label.text.push_str(&format_timer(seconds));
        }

        let status = snapshot.status(server);
        if server.agent_item.is_some() && status.is_some_and(|status| *status != Status::Declared) {
            label.text.push_str(" (copy)");
        }
        label
    }

    /// Of the process that the supervisor runs for an adopted server.
    pub fn of_shared(status: &Status) -> Self {
        let mut label = Self::of_status(status.into());
        label.text.push_str(" (shared)");
        label
    }

    pub fn cell(&self) -> Span<'static> {
        let width = Self::WIDTH.max(self.text.width() + 1);
        cell(&self.text, width, self.style)
    }
}

/// How long a server has been connecting, or how long until its next attempt.
fn timer_seconds(status: &Status) -> Option<u64> {
    match status {
        Status::Connecting { since, .. } => {
            // `seconds_until` rounds up, and only whole seconds count as elapsed.
            let elapsed = seconds_until(Timestamp::now(), *since).saturating_sub(1);
            (elapsed > 0).then_some(elapsed)
        }
        Status::Retrying { at, .. } => Some(seconds_until(*at, Timestamp::now())),
        _ => None,
    }
}

/// In the smallest unit that needs no more than two digits.
fn format_timer(seconds: u64) -> String {
    match seconds {
        0..100 => format!("{seconds}s"),
        100..6000 => format!("{}m", seconds / 60),
        _ => format!("{}h", seconds / 3600),
    }
}

/// "notes · Claude Code", or the id of one of the workspace's.
pub fn server_title(server: &ServerRow) -> String {
    match server.origin.agent() {
        Some(agent) => format!("{} · {}", server.key, agent.title()),
        None => server.id.to_string(),
    }
}

/// "2 need attention"
pub fn attention(count: usize) -> String {
    let verb = if count == 1 { "needs" } else { "need" };
    format!("{count} {verb} attention")
}

/// What is under a heading, such as "2 plugins" and "1 server". What it has none of is left out.
pub fn contents(heading: &Row, outline: &Outline) -> Vec<String> {
    let (plugins, skills) = match heading.agent(outline) {
        Some(agent) => (agent.plugins.len(), agent.own_skills().count()),
        None => {
            let skills = outline.plugins.iter().map(|row| row.info.skills.len());
            (outline.plugins.len(), skills.sum())
        }
    };
    let servers = heading.servers(outline).len();

    [(plugins, "plugin"), (servers, "server"), (skills, "skill")]
        .into_iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, noun)| text::count(count, noun))
        .collect()
}

/// The status, and one more line that shows if there is room for it.
pub fn write_server_summary(
    page: &mut Page,
    snapshot: &Snapshot,
    server: &ServerRow,
    prefix: &str,
) {
    let icon = theme::status(shown_status(snapshot, server));
    let headline = format!("{prefix}{}", headline(snapshot, server));
    page.hanging(icon.bullet(), &headline, theme::PLAIN);

    let detail = most_useful_detail(snapshot, server).unwrap_or_default();
    let detail = fit(&detail, page.width.saturating_sub(2));
    page.indented(&detail, theme::FAINT);
}

fn most_useful_detail(snapshot: &Snapshot, server: &ServerRow) -> Option<String> {
    if snapshot.display_status(server) == DisplayStatus::NeedsAuth {
        return key_hint(snapshot, server).map(str::to_owned);
    }

    let failure = snapshot.status(server).and_then(Status::last_failure);
    if let Some(last_output) = failure.and_then(|failure| failure.output.last()) {
        return Some(last_output.clone());
    }

    advice(snapshot, server).or_else(|| server.endpoint.clone())
}

/// The status in a sentence, followed by what can be done about it.
pub fn write_server_status(page: &mut Page, snapshot: &Snapshot, server: &ServerRow) {
    let icon = theme::status(shown_status(snapshot, server));
    let headline_style = if icon.style == theme::FAINT {
        theme::PLAIN
    } else {
        icon.style
    };
    page.hanging(icon.bullet(), &headline(snapshot, server), headline_style);

    if let Some(attempts) = snapshot.attempts(server, Timestamp::now()) {
        page.indented(&attempts, theme::PLAIN);
    }
    if let Some(advice) = advice(snapshot, server) {
        page.indented(&advice, theme::PLAIN);
    }
    if let Some(hint) = key_hint(snapshot, server) {
        page.indented(hint, theme::FAINT);
    }
}

fn shown_status(snapshot: &Snapshot, server: &ServerRow) -> DisplayStatus {
    let shared = snapshot.shared_status(server);
    shared.map_or(snapshot.display_status(server), DisplayStatus::from)
}

fn headline(snapshot: &Snapshot, server: &ServerRow) -> String {
    if let Some(summary) = snapshot.summary(server) {
        return summary;
    }

    let is_copy = server.agent_item.is_some();
    match snapshot.status(server) {
        Some(Status::Connected { since, .. }) => {
            let offered = catalog::offered(snapshot.tools(server)).count();
            let tools = text::count(offered, "tool");
            let start = if is_copy {
                "A copy is connected"
            } else {
                "Connected"
            };
            format!("{start} since {}, with {tools}.", text::clock(*since))
        }
        Some(Status::Connecting { .. }) => {
            let timeout = text::duration(server.tuning.connect_timeout);
            let start = if is_copy {
                "A copy is connecting"
            } else {
                "Connecting"
            };
            format!("{start}; it has {timeout} to answer.")
        }
        _ if server.is_adopted() => match snapshot.shared_status(server) {
            Some(Status::Declared) => "Adopted; it starts when a call needs it.".to_owned(),
            Some(shared) => format!("Its shared process is {}.", DisplayStatus::from(shared)),
            None => "Adopted; no agent runs it now. c tries a copy of it here.".to_owned(),
        },
        _ if is_copy => "Declared. c tries a copy of it here.".to_owned(),
        _ => "Not started.".to_owned(),
    }
}

fn advice(snapshot: &Snapshot, server: &ServerRow) -> Option<String> {
    // The advice for a missing credential names a command; on the screen, a key does that.
    if snapshot.display_status(server) == DisplayStatus::NeedsAuth {
        return None;
    }
    snapshot
        .advice(server)
        .or_else(|| tool_advice(snapshot, server))
}

fn tool_advice(snapshot: &Snapshot, server: &ServerRow) -> Option<String> {
    if let Some(changes) = snapshot.tool_changes(server) {
        let summary = changes.summary();
        return Some(format!("Since they were accepted: {summary}. C shows how."));
    }

    let hidden = catalog::over_cap(snapshot.tools(server));
    let tools = text::count(hidden, "tool");
    (hidden > 0 && server.agent_item.is_none())
        .then(|| format!("The cap hides {tools}. t lists them, and space on one keeps it."))
}

/// The keys that would change the server's status.
fn key_hint(snapshot: &Snapshot, server: &ServerRow) -> Option<&'static str> {
    let has_switch = match &server.agent_item {
        Some(item) => matches!(item.switch, ItemSwitch::File(_)),
        None => server.origin.plugin().is_none(),
    };

    let ruling = snapshot.outline.deciding_ruling(server);

    match &server.eligibility {
        _ if !ruling.is_on() => Some(ruling_hint(ruling)),
        Eligibility::Unapproved(_) => Some("c shows what would run, and asks."),
        Eligibility::MissingVariables(_) => Some("a asks you for it."),
        Eligibility::PluginDisabled => Some("space enables the plugin."),
        Eligibility::Disabled if has_switch => Some("space enables it."),
        _ if server.agent_item.is_some() => key_hint_for_copy(snapshot.display_status(server)),
        _ => key_hint_for_status(snapshot.display_status(server)),
    }
}

pub fn ruling_hint(ruling: Ruling) -> &'static str {
    match ruling {
        Ruling::Everywhere | Ruling::OnHere | Ruling::Unknown => "",
        Ruling::OffHere => "space switches it on again.",
        Ruling::Elsewhere => "p switches it on here, and space everywhere.",
        Ruling::AwaitsSync => "S syncs, and p switches on just this.",
    }
}

fn key_hint_for_copy(status: DisplayStatus) -> Option<&'static str> {
    match status {
        // The headline has it.
        DisplayStatus::Declared => None,
        DisplayStatus::Connected => Some("The agent starts its own; x stops only this one."),
        DisplayStatus::NeedsAuth => Some("a signs the copy in or takes a key; r tries again."),
        DisplayStatus::Failed => Some("r tries again, l shows the log, e opens its entry."),
        _ => key_hint_for_status(status),
    }
}

fn key_hint_for_status(status: DisplayStatus) -> Option<&'static str> {
    match status {
        DisplayStatus::NeedsAuth => Some("a signs in or takes a key; r tries again."),
        DisplayStatus::Declared => Some("c connects it."),
        DisplayStatus::Retrying => Some("r retries now, x stops trying."),
        DisplayStatus::Failed => Some("r tries again, l shows the log, s has its settings."),
        DisplayStatus::Disabled | DisplayStatus::Invalid | DisplayStatus::Skipped => {
            Some("e opens its entry.")
        }
        DisplayStatus::Connecting | DisplayStatus::Connected | DisplayStatus::Overridden => None,
    }
}
