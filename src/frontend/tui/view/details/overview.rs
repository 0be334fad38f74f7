//! The Overview tab: the status of the selected row, and the facts about it.

use std::path::Path;

use ratatui::Frame;
use ratatui::layout::Rect;

use super::{adoption, agents, instances, skills};
use crate::base::text;
use crate::frontend::tui::model::App;
use crate::frontend::tui::model::cursor::Cursor;
use crate::frontend::tui::model::tree::Row;
use crate::frontend::tui::view::page::Page;
use crate::frontend::tui::view::status::{self, StatusLabel};
use crate::frontend::tui::view::{processes, row_status, theme, tool};
use crate::model::outline::{PluginRow, ServerRow};
use crate::model::server::{Start, Transport};
use crate::model::status::{ServerInfo, Status};

const MAX_LISTED_SERVERS: usize = 100;

pub fn draw(frame: &mut Frame<'_>, area: Rect, app: &App, cursor: &mut Cursor) {
    let mut page = Page::new(area.width);
    match app.selected_server() {
        Some(server) => write_server(&mut page, app, server),
        None => {
            row_status::write(&mut page, app);
            processes::write_of_group(&mut page, app);
            page.gap();
            write_fields(&mut page, app);
            write_tool_count(&mut page, app);
            write_server_list(&mut page, app);
        }
    }
    page.draw_scrolled(frame, area, cursor);
}

/// Of a row that is not a server.
fn write_fields(page: &mut Page, app: &App) {
    let outline = &app.snapshot.outline;
    let host = app.backend.host();

    match app.tree.selected() {
        None | Some(Row::Server { .. } | Row::Delivered(_)) => {}
        Some(Row::Workspace) => page.field("Folder", &host.abbreviate(&outline.workspace.root)),
        Some(Row::Plugin(index)) => write_plugin_fields(page, app, &outline.plugins[*index]),
        Some(Row::PluginSkill { plugin, index }) => {
            let plugin = &outline.plugins[*plugin];
            skills::write_plugin_skill(page, app, plugin, &plugin.info.skills[*index]);
        }
        Some(Row::File(path) | Row::AgentFile { path, .. }) => {
            page.field("File", &host.abbreviate(path));
        }
        Some(Row::Agent(index)) => agents::write_agent_fields(page, app, &outline.agents[*index]),
        Some(Row::AgentPlugin { agent, index }) => {
            agents::write_plugin_fields(page, app, &outline.agents[*agent].plugins[*index]);
        }
        Some(Row::Skill { agent, index }) => {
            agents::write_skill_fields(page, app, &outline.agents[*agent].skills[*index]);
        }
    }
}

fn write_server(page: &mut Page, app: &App, server: &ServerRow) {
    let status = app.snapshot.status(server);
    status::write_server_status(page, &app.snapshot, server);

    if let Some(failure) = status.and_then(Status::last_failure)
        && !failure.output.is_empty()
    {
        page.heading("Last output");
        for line in &failure.output {
            page.paragraph(line, theme::PLAIN);
        }
    }

    processes::write_of_server(page, &app.snapshot, server);

    page.gap();
    match &server.agent_item {
        Some(item) => agents::write_server_origin(page, app, server, item),
        None => write_origin(page, app, server),
    }
    agents::write_twins(page, app, server);
    write_endpoint(page, server);
    adoption::write_fields(page, app, server);
    write_settings(page, app, server);

    if let Some(server_info) = status.and_then(Status::server_info) {
        page.gap();
        write_connection(page, server, server_info);
        write_tool_count(page, app);
    } else if app.snapshot.is_remembered(server) {
        page.gap();
        write_tool_count(page, app);
        page.indented("They are remembered from its last run.", theme::FAINT);
    }
    instances::write(page, app, server);
}

fn write_origin(page: &mut Page, app: &App, server: &ServerRow) {
    if let Some(plugin) = app.plugin() {
        let version = plugin.info.version.as_deref().unwrap_or_default();
        page.field("Plugin", &format!("{} {version}", plugin.info.name));
    }

    let file = relative_to_workspace(app, &server.file);
    page.field("Declared", &format!("{}:{}", file.display(), server.line));
}

fn write_endpoint(page: &mut Page, server: &ServerRow) {
    let is_local = server.is_local();

    if let Some(endpoint) = &server.endpoint {
        let label = if is_local { "Command" } else { "URL" };
        page.field(label, endpoint);
    }

    if !server.setting_names.is_empty() {
        let label = if is_local { "Env" } else { "Headers" };
        let names = server.setting_names.join(", ");
        page.field(label, &format!("{names} (values hidden)"));
    }
}

fn write_settings(page: &mut Page, app: &App, server: &ServerRow) {
    page.field("Passed", &server.tuning.pass_env.join(", "));

    if let Some(credentials) = &server.credentials {
        page.field("Secrets", &credentials.describe());
    } else if let Some(reason) = &server.withheld {
        page.field("Secrets", reason);
    }

    page.field("Risk", server.tuning.risk.word());
    if server.agent_item.is_none() {
        page.field("Start", &describe_start(app, server));
    }
}

/// Empty for the usual one.
fn describe_start(app: &App, server: &ServerRow) -> String {
    let idle_limit = server.tuning.idle_limit;
    match app.snapshot.start_of(server) {
        Start::Auto => String::new(),
        Start::Manual => "manual".to_owned(),
        Start::OnUse if idle_limit.is_zero() => "on use, and then stays up".to_owned(),
        Start::OnUse => format!("on use, until idle for {}", text::duration(idle_limit)),
    }
}

fn write_connection(page: &mut Page, server: &ServerRow, server_info: &ServerInfo) {
    if let Some(implementation) = &server_info.implementation {
        page.field("Server", implementation);
    }

    let protocol = &server_info.protocol;
    let transport = server.transport.map_or("", Transport::word);
    page.field("Protocol", &format!("{protocol} over {transport}"));

    if let Some(pid) = server_info.pid {
        page.field("Process", &pid.to_string());
    }
}

/// How many tools the selected row offers, and how many tokens they take.
fn write_tool_count(page: &mut Page, app: &App) {
    let tools = app.tools();
    if tools.is_empty() {
        return;
    }

    let mut offered = 0;
    let mut tokens = 0;
    for item in &tools {
        if item.left_out.is_none() {
            offered += 1;
            tokens += item.tool.estimated_tokens();
        }
    }

    let count = match tools.len() - offered {
        0 => offered.to_string(),
        left_out => format!("{offered} ({left_out} left out)"),
    };
    let tokens = tool::format_tokens(tokens);
    page.field("Tools", &format!("{count}, {tokens} tokens (estimate)"));
}

fn write_plugin_fields(page: &mut Page, app: &App, plugin: &PluginRow) {
    let info = &plugin.info;

    if let Some(version) = &info.version {
        page.field("Version", version);
    }
    if let Some(format) = info.format
        && let Some(manifest) = &info.manifest
    {
        page.field("Format", &format!("{format} ({manifest})"));
    }

    let folder = relative_to_workspace(app, &info.path);
    page.field("Folder", &folder.to_string_lossy());
    if let Some(record) = &plugin.record {
        page.field("Source", &record.release.to_string());
    }

    skills::write_plugin_parts(page, app, plugin);
}

fn write_server_list(page: &mut Page, app: &App) {
    let snapshot = &app.snapshot;
    let servers = app.servers();
    if servers.is_empty() {
        return;
    }

    page.heading("Servers");
    for server in servers.iter().take(MAX_LISTED_SERVERS) {
        let status = StatusLabel::of_server(snapshot, server);
        let name = match server.agent_item {
            Some(_) => &server.key,
            None => server.id.as_str(),
        };
        page.hanging(status.cell(), name, theme::PLAIN);

        if snapshot.needs_attention(server)
            && let Some(summary) = snapshot.summary(server)
        {
            page.indented(&summary, theme::FAINT);
        }
    }

    let unlisted = servers.len().saturating_sub(MAX_LISTED_SERVERS);
    if unlisted > 0 {
        page.paragraph(&format!("and {unlisted} more in the tree"), theme::FAINT);
    }
}

fn relative_to_workspace<'a>(app: &App, path: &'a Path) -> &'a Path {
    let root = &app.snapshot.outline.workspace.root;
    path.strip_prefix(root).unwrap_or(path)
}
