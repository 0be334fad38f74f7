//! The Overview tab, and the strip that stands for it in a narrow window.

use jiff::Timestamp;

use super::page::{Page, cell, fit, span};
use super::{rough, theme, tree};
use crate::base::text;
use crate::frontend::tui::model::App;
use crate::frontend::tui::model::tree::Row;
use crate::model::catalog;
use crate::model::outline::{Eligibility, PluginRow, ServerRow};
use crate::model::plugin::PluginState;
use crate::model::server::{ServerOrigin, Start, Transport};
use crate::model::snapshot::DisplayStatus;
use crate::model::status::Status;

pub fn write(page: &mut Page, app: &App) {
    match (app.tree.selected(), app.server(), app.plugin()) {
        (Some(Row::Server { .. }), Some(server), _) => write_server(page, app, server),
        (Some(Row::Plugin(_)), _, Some(plugin)) => write_plugin(page, app, plugin),
        (Some(Row::File(path)), ..) => {
            write_file_state(page, app);
            page.gap();
            page.field("File", &app.backend.host().abbreviate(path));
            write_servers(page, app);
        }
        _ => {}
    }
}

pub fn write_strip(page: &mut Page, app: &App) {
    let unwell = app
        .servers()
        .iter()
        .find(|row| app.snapshot.needs_attention(row));
    match (app.tree.selected(), unwell.or(app.server()), app.plugin()) {
        (Some(Row::Server { .. }), Some(server), _) => write_brief_status(page, app, server, ""),
        (_, Some(server), _) if unwell.is_some() => {
            write_brief_status(page, app, server, &format!("{}: ", server.key))
        }
        (Some(Row::Plugin(_)), _, Some(plugin)) => write_plugin_state(page, app, plugin),
        _ => write_file_state(page, app),
    }
}

/// The status, and the server's last words if there is room for them.
fn write_brief_status(page: &mut Page, app: &App, server: &ServerRow, lead: &str) {
    let (glyph, style) = theme::status(app.snapshot.display_status(server));
    page.hanging(
        span(&format!("{glyph} "), style),
        &format!("{lead}{}", headline(app, server)),
        theme::PLAIN,
    );
    let output = app
        .snapshot
        .status(server)
        .and_then(Status::last_failure)
        .and_then(|failure| failure.output.last());
    let keys = (app.snapshot.display_status(server) == DisplayStatus::NeedsAuth)
        .then(|| next_keys(app, server).to_owned());
    let more = keys
        .or_else(|| output.cloned())
        .or_else(|| advice(app, server))
        .or_else(|| server.endpoint.clone());
    page.indented(
        &fit(&more.unwrap_or_default(), page.width.saturating_sub(2)),
        theme::FAINT,
    );
}

fn headline(app: &App, server: &ServerRow) -> String {
    app.snapshot
        .summary(server)
        .unwrap_or_else(|| match app.snapshot.status(server) {
            Some(Status::Connected { since, .. }) => {
                let tools =
                    text::count(catalog::offered(app.snapshot.tools(server)).count(), "tool");
                format!("Connected since {}, with {tools}.", text::clock(*since))
            }
            Some(Status::Connecting { .. }) => {
                format!(
                    "Connecting; it has {} to answer.",
                    text::duration(server.tuning.connect_timeout)
                )
            }
            _ => "Not started.".to_owned(),
        })
}

pub fn write_status(page: &mut Page, app: &App, server: &ServerRow) {
    let snapshot = &app.snapshot;
    let (glyph, style) = theme::status(snapshot.display_status(server));
    page.hanging(
        span(&format!("{glyph} "), style),
        &headline(app, server),
        if style == theme::FAINT {
            theme::PLAIN
        } else {
            style
        },
    );
    let keys = next_keys(app, server);
    [
        snapshot.attempts(server, Timestamp::now()),
        advice(app, server),
    ]
    .into_iter()
    .flatten()
    .for_each(|line| page.indented(&line, theme::PLAIN));
    if !keys.is_empty() {
        page.indented(keys, theme::FAINT);
    }
}

/// What the commands would advise for a missing credential, a key does here.
fn advice(app: &App, server: &ServerRow) -> Option<String> {
    app.snapshot
        .advice(server)
        .filter(|_| app.snapshot.display_status(server) != DisplayStatus::NeedsAuth)
}

fn next_keys(app: &App, server: &ServerRow) -> &'static str {
    match (&server.eligibility, app.snapshot.display_status(server)) {
        (Eligibility::MissingVariables(_), _) => "a asks you for it.",
        (Eligibility::PluginDisabled, _) => "space enables the plugin.",
        (Eligibility::Disabled, _) if server.origin == ServerOrigin::Workspace => {
            "space enables it."
        }
        (_, DisplayStatus::NeedsAuth) => "a signs in or takes a key; r tries again.",
        (_, DisplayStatus::Declared) => "c connects it.",
        (_, DisplayStatus::Retrying) => "r retries now, x stops trying.",
        (_, DisplayStatus::Failed) => "r tries again, l shows the log, s has its settings.",
        (_, DisplayStatus::Disabled | DisplayStatus::Invalid | DisplayStatus::Skipped) => {
            "e opens its entry."
        }
        _ => "",
    }
}

fn write_server(page: &mut Page, app: &App, server: &ServerRow) {
    let status = app.snapshot.status(server);
    write_status(page, app, server);
    if let Some(failure) = status
        .and_then(Status::last_failure)
        .filter(|failure| !failure.output.is_empty())
    {
        page.heading("Last output");
        failure
            .output
            .iter()
            .for_each(|line| page.paragraph(line, theme::PLAIN));
    }
    page.gap();
    if let Some(about) = app.plugin().map(|plugin| &plugin.info) {
        page.field(
            "Plugin",
            &format!(
                "{} {}",
                about.name,
                about.version.as_deref().unwrap_or_default()
            ),
        );
    }
    let file = server
        .file
        .strip_prefix(&app.snapshot.outline.workspace.root)
        .unwrap_or(&server.file);
    page.field("Declared", &format!("{}:{}", file.display(), server.line));
    let (endpoint, settings) = if server.transport == Some(Transport::Stdio) {
        ("Command", "Env")
    } else {
        ("URL", "Headers")
    };
    page.field(endpoint, server.endpoint.as_deref().unwrap_or_default());
    if !server.setting_names.is_empty() {
        page.field(
            settings,
            &format!("{} (values hidden)", server.setting_names.join(", ")),
        );
    }
    page.field("Passed", &server.tuning.pass_env.join(", "));
    page.field(
        "Secrets",
        &server
            .credentials
            .as_ref()
            .map(|stored| stored.describe())
            .or(server.withheld.clone())
            .unwrap_or_default(),
    );
    page.field("Risk", server.tuning.risk.word());
    page.field(
        "Start",
        if server.tuning.start == Start::Manual {
            "manual"
        } else {
            ""
        },
    );
    if let Some(server_info) = status.and_then(Status::server_info) {
        page.gap();
        page.field(
            "Server",
            server_info.implementation.as_deref().unwrap_or_default(),
        );
        page.field(
            "Protocol",
            &format!(
                "{} over {}",
                server_info.protocol,
                server.transport.map_or("", Transport::word)
            ),
        );
        page.field(
            "Process",
            &server_info
                .pid
                .map(|pid| pid.to_string())
                .unwrap_or_default(),
        );
        write_size(page, app);
    }
}

fn write_size(page: &mut Page, app: &App) {
    let tools = app.tools();
    let offered = || tools.iter().filter(|item| item.left_out.is_none());
    let left_out = Some(tools.len() - offered().count())
        .filter(|count| *count > 0)
        .map(|count| format!(" ({count} left out)"));
    let tokens = rough(offered().map(|item| item.tool.estimated_tokens()).sum());
    if !tools.is_empty() {
        page.field(
            "Tools",
            &format!(
                "{}{}, {tokens} tokens (estimate)",
                offered().count(),
                left_out.unwrap_or_default()
            ),
        );
    }
}

fn write_plugin_state(page: &mut Page, app: &App, plugin: &PluginRow) {
    let about = &plugin.info;
    match (&about.fault, about.state) {
        (Some(fault), PluginState::Ignored) => {
            page.hanging(span("? ", theme::FAINT), fault, theme::PLAIN)
        }
        (Some(fault), _) => page.hanging(span("⊘ ", theme::BAD), fault, theme::BAD),
        (None, PluginState::Disabled) => page.hanging(
            span("- ", theme::FAINT),
            "Disabled: it contributes nothing. space enables it.",
            theme::PLAIN,
        ),
        (None, _) => write_first_error(page, app),
    }
    if let Some(description) = &about.description {
        page.paragraph(description, theme::PLAIN);
    }
}

fn write_first_error(page: &mut Page, app: &App) {
    let outline = &app.snapshot.outline;
    let mut diagnostics = app
        .tree
        .selected()
        .into_iter()
        .flat_map(|row| app.tree.diagnostics(row, outline));
    if let Some(error) = diagnostics.find(|it| it.is_error() && it.server.is_none()) {
        let file = error.file.file_name().unwrap_or_default().display();
        page.hanging(
            span("✗ ", theme::BAD),
            &format!("{file}: {}", error.explain()),
            theme::BAD,
        );
    }
}

fn write_file_state(page: &mut Page, app: &App) {
    write_first_error(page, app);
    if page.lines.is_empty() {
        let about = if app.servers().is_empty() {
            "The Problems tab says what is wrong with this file."
        } else {
            "Your own servers, which belong to no plugin."
        };
        page.paragraph(about, theme::PLAIN);
    }
}

fn write_plugin(page: &mut Page, app: &App, plugin: &PluginRow) {
    let about = &plugin.info;
    write_plugin_state(page, app, plugin);
    page.gap();
    page.field("Version", about.version.as_deref().unwrap_or_default());
    page.field(
        "Format",
        &about
            .format
            .zip(about.manifest.as_ref())
            .map(|(format, manifest)| format!("{format} ({manifest})"))
            .unwrap_or_default(),
    );
    page.field(
        "Folder",
        &about
            .path
            .strip_prefix(&app.snapshot.outline.workspace.root)
            .unwrap_or(&about.path)
            .display()
            .to_string(),
    );
    page.field(
        "Source",
        &plugin
            .record
            .as_ref()
            .map(|record| record.release.to_string())
            .unwrap_or_default(),
    );
    page.field(
        "Skills",
        &about
            .skills
            .iter()
            .map(|skill| skill.name.as_str())
            .collect::<Vec<_>>()
            .join(", "),
    );
    if !about.not_run.is_empty() {
        page.field(
            "Not run",
            &format!("{}: these are for its own host", about.not_run.join(", ")),
        );
    }
    write_size(page, app);
    write_servers(page, app);
}

fn write_servers(page: &mut Page, app: &App) {
    const MOST: usize = 100;
    let servers = app.servers();
    if !servers.is_empty() {
        page.heading("Servers");
    }
    for server in servers.iter().take(MOST) {
        let word = app.snapshot.display_status(server);
        page.hanging(
            cell(
                &tree::status_text(app, server),
                tree::STATUS_WIDTH,
                theme::status(word).1,
            ),
            server.id.as_str(),
            theme::PLAIN,
        );
        if let Some(summary) = app
            .snapshot
            .summary(server)
            .filter(|_| app.snapshot.needs_attention(server))
        {
            page.indented(&summary, theme::FAINT);
        }
    }
    if servers.len() > MOST {
        page.paragraph(
            &format!("and {} more in the tree", servers.len() - MOST),
            theme::FAINT,
        );
    }
}
