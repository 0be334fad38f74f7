//! The header, and the key bar that fits the width and the selection.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use ratatui::widgets::Clear;
use unicode_width::UnicodeWidthStr;

use super::page::{self, Page, fit, span};
use super::{padded, skip_columns, theme};
use crate::base::text;
use crate::frontend::tui::keys::{self, Action, Mode, Motion};
use crate::frontend::tui::model::details::Tab;
use crate::frontend::tui::model::dialog::{ConfirmedAction, Dialog};
use crate::frontend::tui::model::form::Purpose;
use crate::frontend::tui::model::tree::Row;
use crate::frontend::tui::model::{App, Focus};
use crate::model::catalog::{self, LeftOut};
use crate::model::outline::Eligibility;
use crate::model::plugin::PluginState;
use crate::model::snapshot::DisplayStatus;
use crate::model::workspace::WorkspaceOrigin;

type Hints = Vec<(Action, String)>;

pub fn draw_header(frame: &mut Frame<'_>, area: Rect, app: &App) {
    let (area, snapshot) = (padded(area), &app.snapshot);
    let outline = &snapshot.outline;
    let servers = outline
        .contributed()
        .filter(|row| row.eligibility != Eligibility::Disabled)
        .count();
    let connected = snapshot
        .live
        .statuses
        .values()
        .filter(|status| status.server_info().is_some())
        .count();
    let tools = text::count(catalog::offered(&snapshot.catalog.items).count(), "tool");
    let mut agents: Vec<&str> = snapshot
        .live
        .agents
        .values()
        .map(|agent| agent.name.as_str())
        .collect();
    agents.sort_unstable();
    let [named, counted] = [
        format!(" · agents: {}", agents.join(", ")),
        format!(" · {}", text::count(agents.len(), "agent")),
    ]
    .map(|words| {
        if agents.is_empty() {
            String::new()
        } else {
            words
        }
    });
    let long = format!(
        "{} · {connected} of {} connected · {tools}",
        text::count(outline.plugins.len(), "plugin"),
        text::count(servers, "server")
    );
    let short = format!("{connected} of {servers} connected");
    let summaries = [
        format!("{long}{named}"),
        format!("{long}{counted}"),
        format!("{short} · {tools}{counted}"),
        format!("{short}{counted}"),
    ];
    let attention = match app.tree.attention {
        0 => String::new(),
        count => format!(
            "  {count} need{} attention",
            if count == 1 { "s" } else { "" }
        ),
    };
    let path = app.backend.host().abbreviate(&outline.workspace.root);
    let place = match outline.workspace.origin {
        WorkspaceOrigin::Demo => "demo".to_owned(),
        WorkspaceOrigin::Vellum => format!("{path} (Vellum)"),
        WorkspaceOrigin::Named | WorkspaceOrigin::OwnDataFolder => path,
    };
    let room = usize::from(area.width).saturating_sub(attention.width() + 3);
    let summary = summaries
        .iter()
        .find(|summary| summary.width() + place.width().min(20) <= room)
        .map_or("", String::as_str);
    let place = keep_end(&text::line(&place), room.saturating_sub(summary.width()));
    frame.render_widget(
        Line::from(vec![
            span(&place, theme::KEY),
            Span::raw("   "),
            span(summary, theme::PLAIN),
        ]),
        area,
    );
    frame.render_widget(
        Line::from(span(&attention, theme::WARNING.bold())).right_aligned(),
        area,
    );
}

/// A path says most at its end.
fn keep_end(path: &str, width: usize) -> String {
    let fitting = path
        .char_indices()
        .map(|(at, _)| &path[at..])
        .find(|rest| rest.width() < width)
        .unwrap_or_default();
    if path.width() <= width {
        path.to_owned()
    } else {
        format!("…{fitting}")
    }
}

pub fn draw_key_bar(frame: &mut Frame<'_>, area: Rect, app: &App) {
    let inner = padded(area);
    if app.is_quitting {
        return frame.render_widget(
            span(
                "Stopping the servers… ctrl-c kills them at once.",
                theme::WARNING,
            ),
            inner,
        );
    }
    if let Some(flash) = &app.flash {
        let mut page = Page::new(inner.width);
        let (lead, style) = if flash.until.is_none() {
            ("✗ ", theme::BAD)
        } else {
            ("", theme::STRONG)
        };
        page.hanging(span(lead, style), &flash.text, style);
        let height = (page.lines.len() as u16).min(4);
        let grown = Rect {
            y: area.bottom() - height,
            height,
            ..area
        };
        frame.render_widget(Clear, grown);
        return page.draw(frame, padded(grown));
    }
    let mode = app.mode();
    let is_filtering = mode == Mode::Typing && app.dialogs.is_empty() && app.search.is_none();
    let always = [(Action::Help, "help"), (Action::Quit, "quit")]
        .into_iter()
        .filter(|_| mode == Mode::Browsing && app.dialogs.is_empty());
    let filtering = [(Action::Enter, "keep"), (Action::Back, "clear")]
        .into_iter()
        .filter(|_| is_filtering);
    let right = Line::from(
        always
            .chain(filtering)
            .flat_map(|(action, what)| hint(action, what, mode, true))
            .collect::<Vec<_>>(),
    );
    let left = Rect {
        width: inner.width.saturating_sub(right.width() as u16),
        ..inner
    };
    frame.render_widget(right.right_aligned(), inner);
    if is_filtering {
        frame.render_widget(span("/", theme::KEY), left);
        let input = if app.tree.is_typing {
            &app.tree.filter
        } else {
            &app.details.log.query
        };
        return page::draw_input(frame, skip_columns(left, 1), input, false, true);
    }
    let mut line = Line::default();
    for (action, what) in hints(app) {
        let spans = hint(action, &what, mode, !line.spans.is_empty());
        if line.width() + spans.iter().map(Span::width).sum::<usize>() <= left.width.into() {
            line.extend(spans);
        }
    }
    frame.render_widget(line, left);
}

fn hint(action: Action, what: &str, mode: Mode, is_after_another: bool) -> [Span<'static>; 3] {
    [
        Span::raw(if is_after_another { "   " } else { "" }),
        span(&keys::label(action, mode), theme::KEY),
        span(&format!(" {what}"), theme::PLAIN),
    ]
}

fn listed<const COUNT: usize>(hints: [(Action, &str); COUNT]) -> Hints {
    hints
        .into_iter()
        .filter(|(_, what)| !what.is_empty())
        .map(|(action, what)| (action, what.to_owned()))
        .collect()
}

fn when(condition: bool, what: &str) -> &str {
    if condition { what } else { "" }
}

/// What the keys do here, most useful first.
fn hints(app: &App) -> Hints {
    if let Some(dialog) = app.dialogs.last() {
        return dialog_hints(dialog);
    }
    let block = app.tool().map_or("", |item| {
        if item.left_out == Some(LeftOut::Blocked) {
            "allow"
        } else {
            "block"
        }
    });
    let (call, more) = (
        when(
            app.tool().is_some_and(|item| item.left_out.is_none()),
            "call",
        ),
        when(!block.is_empty(), "more"),
    );
    let (back, next) = ((Action::Back, "back"), (Action::NextTab, "next tab"));
    match (&app.search, app.focus, app.details.tab) {
        (Some(search), ..) if search.is_typing => listed([
            (Action::Enter, call),
            (Action::OtherPane, "to the list, to block or allow"),
            back,
        ]),
        (Some(_), ..) => listed([
            (Action::Enter, call),
            (Action::Toggle, block),
            (Action::Right, more),
            (Action::Filter, "search"),
            back,
        ]),
        (_, Focus::Details, Tab::Tools) => listed([
            (Action::Enter, call),
            (Action::Toggle, block),
            (Action::Filter, "search all"),
            back,
            (Action::Right, more),
            next,
        ]),
        (_, Focus::Details, Tab::Log) => listed([
            (Action::Filter, "search"),
            (Action::Move(Motion::Last), "follow"),
            (Action::Copy, "copy"),
            back,
            next,
        ]),
        (_, Focus::Details, Tab::Problems) => listed([
            (Action::Edit, "edit at the line"),
            (Action::Copy, "copy"),
            back,
            next,
        ]),
        (_, Focus::Details, Tab::Browse) => listed([(Action::Enter, "read"), back, next]),
        (_, Focus::Details, Tab::Traffic) => listed([
            (Action::Enter, "read"),
            (Action::Filter, "search"),
            back,
            next,
        ]),
        (_, Focus::Details, Tab::Overview) => [listed([back, next]), row_hints(app)].concat(),
        (_, Focus::Tree, _) => row_hints(app),
    }
}

fn row_hints(app: &App) -> Hints {
    let has = |words: &[DisplayStatus]| {
        app.servers()
            .iter()
            .any(|row| words.contains(&app.snapshot.display_status(row)))
    };
    let verb = |is_off| if is_off { "enable" } else { "disable" };
    let toggle = match (app.plugin(), app.tree.selected(), app.server()) {
        (Some(plugin), ..) => {
            format!(
                "{} {}",
                verb(plugin.info.state == PluginState::Disabled),
                fit(&plugin.info.name, 18)
            )
        }
        (None, Some(Row::Server { .. }), Some(row)) => {
            format!(
                "{} {}",
                verb(row.eligibility == Eligibility::Disabled),
                fit(&row.key, 18)
            )
        }
        _ => String::new(),
    };
    let (has_row, is_one) = (app.tree.selected().is_some(), app.server().is_some());
    let wants_variable = app
        .servers()
        .iter()
        .any(|row| matches!(row.eligibility, Eligibility::MissingVariables(_)));
    listed([
        (
            Action::Back,
            when(
                app.tree.is_narrowed() && app.focus == Focus::Tree,
                "show all",
            ),
        ),
        (Action::Toggle, &toggle),
        (
            Action::SignIn,
            when(
                has(&[DisplayStatus::NeedsAuth]),
                if wants_variable {
                    "give the secret"
                } else {
                    "sign in"
                },
            ),
        ),
        (
            Action::Connect,
            when(has(&[DisplayStatus::Declared]), "connect"),
        ),
        (
            Action::Restart,
            when(
                has(&[DisplayStatus::Retrying, DisplayStatus::Failed]),
                "retry",
            ),
        ),
        (
            Action::Disconnect,
            when(
                has(&[
                    DisplayStatus::Connected,
                    DisplayStatus::Connecting,
                    DisplayStatus::Retrying,
                ]),
                "disconnect",
            ),
        ),
        (
            Action::Enter,
            when(has_row && app.areas.details.is_empty(), "details"),
        ),
        (
            Action::Edit,
            when(
                has_row
                    && app.problems().iter().any(|it| {
                        matches!(it, crate::frontend::tui::model::details::Problem::File(_))
                    }),
                "edit",
            ),
        ),
        (
            Action::Tools,
            when(has(&[DisplayStatus::Connected]), "tools"),
        ),
        (Action::Log, when(is_one, "log")),
        (Action::Filter, when(has_row, "filter")),
        (
            Action::Catalog,
            when(!app.snapshot.catalog.items.is_empty(), "catalog"),
        ),
        (Action::Install, "install"),
        (
            Action::Update,
            when(
                app.plugin().is_some_and(|plugin| plugin.record.is_some()),
                "update",
            ),
        ),
        (Action::Settings, when(is_one, "settings")),
        (
            Action::Forget,
            when(
                app.server().is_some_and(|row| row.credentials.is_some()),
                "forget a secret",
            ),
        ),
        (Action::AddServer, "add a server"),
        (Action::AddMarketplace, "add a marketplace"),
    ])
}

fn dialog_hints(dialog: &Dialog) -> Hints {
    let (cancel, close) = ((Action::Back, "cancel"), (Action::Back, "close"));
    match dialog {
        Dialog::Help(_) | Dialog::Tool(..) => {
            listed([(Action::Move(Motion::Down), "scroll"), close])
        }
        Dialog::Reader(reader) => listed([
            (Action::Copy, "copy"),
            (Action::Settings, "save"),
            (Action::Restart, when(reader.tool.is_some(), "call again")),
            (Action::Move(Motion::Down), "scroll"),
            close,
        ]),
        Dialog::Working(_) => listed([cancel]),
        Dialog::Sources(_) => listed([
            (Action::Enter, "look at it"),
            (Action::Move(Motion::Down), "next"),
            close,
        ]),
        Dialog::SignIn(_) => listed([
            (Action::Copy, "copy the address"),
            (Action::OtherPane, "give a key instead"),
            cancel,
        ]),
        Dialog::Confirm(confirm) => {
            let purge = when(
                matches!(confirm.then, ConfirmedAction::Remove(_)),
                "yes, and delete its data",
            );
            listed([
                (Action::Agree, "yes"),
                (Action::AgreeAndPurge, purge),
                (Action::Decline, "no"),
            ])
        }
        Dialog::Form(form) => {
            let (submit, editor) = match form.purpose {
                Purpose::Call(_) => ("call", "$EDITOR"),
                Purpose::Answer(_) => ("answer", "$EDITOR"),
                Purpose::Prompt(..) | Purpose::Template(_) => ("read", ""),
                Purpose::NewServer | Purpose::NewMarketplace => ("add", ""),
                Purpose::Forget { .. } => ("choose", ""),
                _ => ("save", ""),
            };
            listed([
                (Action::Enter, submit),
                (Action::OtherPane, when(form.lines.len() > 1, "next field")),
                (Action::Edit, editor),
                cancel,
            ])
        }
    }
}
