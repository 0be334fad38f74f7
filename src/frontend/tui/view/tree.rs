//! The tree of plugins and servers, in which every status shows without selecting anything.

use jiff::Timestamp;
use ratatui::Frame;
use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use super::page::{self, Page, cell, fit, span};
use super::{draw_frame, split_top, theme};
use crate::base::diagnostic::Severity;
use crate::base::text;
use crate::frontend::tui::model::tree::Row;
use crate::frontend::tui::model::{App, Focus};
use crate::model::catalog;
use crate::model::outline::{PluginRow, ServerRow};
use crate::model::plugin::PluginState;
use crate::model::snapshot::{DisplayStatus, seconds_until};
use crate::model::status::Status;

pub const STATUS_WIDTH: usize = 17;
const VIA_WIDTH: usize = 6;
const TOOLS_WIDTH: usize = 6;
const NAME_AT_LEAST: usize = 20;

/// Columns drop, from the right, before the name is squeezed.
struct Columns {
    name: usize,
    has_via: bool,
    has_tools: bool,
}

impl Columns {
    fn within(width: usize, wanted_name: usize) -> Self {
        let spare = width.saturating_sub(STATUS_WIDTH + 2);
        let (has_via, has_tools) = (
            spare >= NAME_AT_LEAST + VIA_WIDTH + TOOLS_WIDTH,
            spare >= NAME_AT_LEAST + TOOLS_WIDTH,
        );
        let name = spare - usize::from(has_via) * VIA_WIDTH - usize::from(has_tools) * TOOLS_WIDTH;
        Self {
            name: name.min(wanted_name.max(NAME_AT_LEAST) + 8),
            has_via,
            has_tools,
        }
    }

    fn row(
        &self,
        name: Vec<Span<'static>>,
        status: (&str, Style),
        via: &str,
        tools: &str,
    ) -> Vec<Span<'static>> {
        let (mut spans, mut room) = (vec![], self.name.saturating_sub(1));
        for part in name {
            // A version is dropped rather than cut.
            let is_dropped =
                part.width() > room && part.content.starts_with(' ') && !spans.is_empty();
            let part = Span::styled(
                if is_dropped {
                    String::new()
                } else {
                    fit(&part.content, room)
                },
                part.style,
            );
            room -= part.width().min(room);
            spans.push(part);
        }
        spans.extend([
            Span::raw(" ".repeat(room + 1)),
            cell(status.0, STATUS_WIDTH, status.1),
        ]);
        spans.extend(self.has_via.then(|| cell(via, VIA_WIDTH, theme::FAINT)));
        spans.extend(
            self.has_tools
                .then(|| Span::raw(format!("{tools:>TOOLS_WIDTH$}"))),
        );
        spans
    }
}

fn widest_name(app: &App) -> usize {
    let outline = &app.snapshot.outline;
    let plugins = outline.plugins.iter().map(|it| {
        5 + it.info.name.width()
            + it.info
                .version
                .as_ref()
                .map_or(0, |version| version.len().min(12) + 1)
    });
    plugins
        .chain(outline.servers.iter().map(|row| 7 + row.key.width()))
        .max()
        .unwrap_or(0)
}

/// The width at which nothing is cut.
pub fn natural_width(app: &App) -> u16 {
    (widest_name(app).clamp(NAME_AT_LEAST, 60) + STATUS_WIDTH + VIA_WIDTH + TOOLS_WIDTH + 4) as u16
}

pub fn draw(frame: &mut Frame<'_>, area: Rect, app: &mut App) {
    app.areas.tree = area;
    let tree = &app.tree;
    let filter = Some(tree.filter.value())
        .filter(|it| !it.is_empty())
        .map(|it| format!(" · /{it}"))
        .unwrap_or_default();
    let title = format!(
        "Plugins{}{filter}",
        if tree.shows_problems_only {
            " · problems only"
        } else {
            ""
        }
    );
    let length = tree.rows.len();
    let position = if length == 0 {
        String::new()
    } else {
        format!("{} of {length}", tree.cursor.index + 1)
    };
    let is_focused = app.focus == Focus::Tree && app.dialogs.is_empty();
    let inner = draw_frame(frame, area, &title, &position, is_focused);
    if length == 0 {
        return draw_empty(frame, inner.inner(Margin::new(2, 1)), app);
    }
    let columns = Columns::within(inner.width.into(), widest_name(app));
    let (heading, list) = split_top(inner, 1);
    let titles = columns.row(
        vec![Span::raw(" NAME")],
        ("STATUS", theme::PLAIN),
        "VIA",
        "TOOLS",
    );
    frame.render_widget(
        Line::from([vec![Span::raw(" ")], titles].concat()).style(theme::FAINT),
        heading,
    );
    let mut cursor = std::mem::take(&mut app.tree.cursor);
    page::draw_list(frame, list, &mut cursor, length, is_focused, |index| {
        row(app, &app.tree.rows[index], &columns)
    });
    app.tree.cursor = cursor;
}

fn row(app: &App, row: &Row, columns: &Columns) -> Vec<Span<'static>> {
    let outline = &app.snapshot.outline;
    let is_folded = !app.tree.is_narrowed()
        && !row.servers(outline).is_empty()
        && app.tree.folded.contains(&row.identity(outline));
    let lead = span(if is_folded { "▸" } else { " " }, theme::FAINT);
    match row {
        Row::Plugin(at) => {
            let PluginRow { info: about, .. } = &outline.plugins[*at];
            let (mark, mark_style, style) = match about.state {
                PluginState::Disabled => ("[ ] ", theme::FAINT, theme::FAINT),
                PluginState::Enabled => ("[x] ", theme::GOOD, theme::STRONG),
                PluginState::Invalid | PluginState::Ignored => ("[x] ", theme::FAINT, theme::PLAIN),
            };
            let version = about
                .version
                .as_ref()
                .map(|version| span(&format!(" {version}"), theme::FAINT));
            let name = [lead, span(mark, mark_style), span(&about.name, style)]
                .into_iter()
                .chain(version)
                .collect();
            let (status, style) = head_status(app, row, Some(&outline.plugins[*at]), is_folded);
            columns.row(name, (&status, style), "", "")
        }
        Row::File(path) => {
            let (status, style) = head_status(app, row, None, is_folded);
            columns.row(
                vec![
                    lead,
                    span(
                        &path.file_name().unwrap_or_default().to_string_lossy(),
                        theme::STRONG,
                    ),
                ],
                (&status, style),
                "",
                "",
            )
        }
        Row::Server { at, is_last } => {
            let server = &outline.servers[*at];
            let word = app.snapshot.display_status(server);
            let name_style = if matches!(word, DisplayStatus::Disabled | DisplayStatus::Overridden)
            {
                theme::FAINT
            } else {
                theme::PLAIN
            };
            let name = vec![
                span(if *is_last { "     └ " } else { "     ├ " }, theme::FAINT),
                span(&server.key, name_style),
            ];
            let tools = app.snapshot.tools(server);
            let tools = match catalog::offered(tools).count() {
                _ if word != DisplayStatus::Connected => String::new(),
                offered if offered < tools.len() && tools.len() < 100 => {
                    format!("{offered}/{}", tools.len())
                }
                offered => offered.to_string(),
            };
            columns.row(
                name,
                (&status_text(app, server), theme::status(word).1),
                server.transport.map_or("", |it| it.short()),
                &tools,
            )
        }
    }
}

pub fn status_text(app: &App, server: &ServerRow) -> String {
    let word = app.snapshot.display_status(server);
    let seconds = match app.snapshot.status(server) {
        Some(Status::Connecting { since, .. }) => {
            Some(seconds_until(Timestamp::now(), *since).saturating_sub(1)).filter(|it| *it > 0)
        }
        Some(Status::Retrying { at, .. }) => Some(seconds_until(*at, Timestamp::now())),
        _ => None,
    };
    let clock = match seconds {
        None => String::new(),
        Some(seconds @ ..100) => format!(" {seconds}s"),
        Some(seconds @ ..6000) => format!(" {}m", seconds / 60),
        Some(seconds) => format!(" {}h", seconds / 3600),
    };
    format!("{} {word}{clock}", theme::status(word).0)
}

/// What a plugin's or a file's own row says: the worst thing that its servers' rows do not already show.
fn head_status(
    app: &App,
    row: &Row,
    plugin: Option<&PluginRow>,
    is_folded: bool,
) -> (String, Style) {
    let (snapshot, outline) = (&app.snapshot, &app.snapshot.outline);
    let worded = |word: DisplayStatus| {
        (
            format!("{} {word}", theme::status(word).0),
            theme::status(word).1,
        )
    };
    let servers = &outline.servers[row.servers(outline)];
    let counted = |severity: Severity| {
        let is_own = |it: &&crate::base::diagnostic::Diagnostic| {
            it.severity == severity && (it.server.is_none() || !it.is_error())
        };
        let (count, (glyph, style)) = (
            app.tree.diagnostics(row, outline).filter(is_own).count(),
            theme::severity(severity),
        );
        (count > 0).then(|| {
            (
                format!("{glyph} {}", text::count(count, severity.word())),
                style,
            )
        })
    };
    let folded = || {
        let connected = servers
            .iter()
            .filter(|it| snapshot.display_status(it) == DisplayStatus::Connected)
            .count();
        let worst = servers
            .iter()
            .find(|it| snapshot.needs_attention(it))
            .map(|it| snapshot.display_status(it));
        is_folded.then(|| {
            worst.map_or(
                (
                    format!("{connected}/{} connected", servers.len()),
                    theme::PLAIN,
                ),
                worded,
            )
        })
    };
    match plugin.map(|plugin| (plugin.info.state, plugin.info.skills.len())) {
        Some((PluginState::Disabled, _)) => worded(DisplayStatus::Disabled),
        Some((PluginState::Invalid, _)) => worded(DisplayStatus::Invalid),
        Some((PluginState::Ignored, _)) => ("? ignored".to_owned(), theme::FAINT),
        other => counted(Severity::Error)
            .or_else(folded)
            .or_else(|| counted(Severity::Warning))
            .unwrap_or_else(|| match other {
                Some((_, skills @ 1..)) => (text::count(skills, "skill"), theme::FAINT),
                _ => (
                    if servers.is_empty() { "no servers" } else { "" }.to_owned(),
                    theme::FAINT,
                ),
            }),
    }
}

fn draw_empty(frame: &mut Frame<'_>, area: Rect, app: &App) {
    let mut page = Page::new(area.width);
    let outline = &app.snapshot.outline;
    if !outline.plugins.is_empty() || !outline.servers.is_empty() {
        let nothing = if app.tree.filter.value().is_empty() {
            "Nothing has a problem."
        } else {
            "Nothing matches."
        };
        page.paragraph(
            &format!("{nothing} Press esc to show everything."),
            theme::PLAIN,
        );
        return page.draw(frame, area);
    }
    page.paragraph(
        &format!(
            "No plugins in {}",
            app.backend
                .host()
                .abbreviate(&outline.workspace.plugins_dir())
        ),
        theme::STRONG,
    );
    page.gap();
    page.hanging(
        span("i  ", theme::KEY),
        "installs one from a folder, a git repository or a marketplace.",
        theme::PLAIN,
    );
    page.hanging(
        Span::raw("   "),
        "Or copy a plugin's folder there; it shows up at once.",
        theme::PLAIN,
    );
    page.hanging(
        Span::raw("   "),
        "`plugdeck demo` shows this screen with some plugins in it.",
        theme::PLAIN,
    );
    if let Some(found) = app.installable.as_ref().filter(|found| !found.is_empty()) {
        page.heading(&format!(
            "Ready to install with i, from other agents and marketplaces ({})",
            found.len()
        ));
        found
            .iter()
            .take(area.height.into())
            .for_each(|address| page.indented(address, theme::PLAIN));
    }
    page.draw(frame, area);
}
