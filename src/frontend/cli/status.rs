//! `list` and `check`.

use std::sync::Arc;

use super::json::WorkspaceJson;
use super::output::{self, Table};
use super::{CommandResult, Invocation, Verdict};
use crate::base::text;
use crate::frontend::args::{CheckArgs, OutputFormat};
use crate::model::catalog;
use crate::model::outline::{Eligibility, Outline, PluginRow, ServerRow};
use crate::model::review::ToolChanges;
use crate::model::server::Transport;
use crate::model::snapshot::{DisplayStatus, Snapshot};
use crate::model::status::Status;
use crate::ops::connections::{self, Settled};

pub async fn list(invocation: &Invocation, format: OutputFormat) -> CommandResult {
    let backend = invocation.backend().await?;
    let running = backend.running_engine().await.unwrap_or_else(|error| {
        output::warn(&format!("{error:#}. The statuses below are not live."));
        None
    });
    let snapshot = match running {
        Some(engine) => engine.snapshot(),
        None => {
            let mut snapshot = Snapshot::at_rest(backend.outline().await?);
            snapshot.live.project = backend.project();
            Arc::new(snapshot)
        }
    };

    if format.json {
        let problems = snapshot.diagnostics();
        let listed = WorkspaceJson::new(&snapshot, snapshot.outline.contributed());
        output::json(&listed.with_diagnostics(&problems))?;
    } else {
        output::say(&describe_workspace(&snapshot));
    }
    Ok(Verdict::Well)
}

pub async fn check(invocation: &Invocation, args: CheckArgs) -> CommandResult {
    let backend = invocation.backend().await?;
    let settled = connections::check(backend, &args.ids, args.timeout).await?;
    let Settled { rows, snapshot } = &settled;
    let outline = &snapshot.outline;

    let is_connected = |row: &&ServerRow| snapshot.display_status(row) == DisplayStatus::Connected;
    let connected = rows.iter().filter(is_connected).count();
    let errors = outline
        .diagnostics
        .iter()
        .filter(|problem| problem.is_error())
        .count();
    let checks_everything = args.ids.is_empty();

    if args.format.json && checks_everything {
        output::json(&WorkspaceJson::new(snapshot, outline.contributed()))?;
    } else if args.format.json {
        output::json(&WorkspaceJson::new(snapshot, rows))?;
    } else {
        let total = text::count(rows.len(), "server");
        output::say(&format!(
            "{}{connected} of {total} connected",
            describe_servers(&settled)
        ));

        for row in rows {
            warn_of_hidden_tools(snapshot, row);
        }
        if checks_everything && errors > 0 {
            let errors = text::count(errors, "error");
            output::warn(&format!(
                "the workspace also has {errors} in its files; `plugdeck list` shows them"
            ));
        }
    }

    for name in &args.ids {
        warn_of_unchecked_siblings(name, rows, outline);
    }

    // Nothing to check is not well when errors are why.
    let is_empty_by_error = rows.is_empty() && errors > 0;
    Ok(Verdict::well_if(
        connected == rows.len() && !is_empty_by_error,
    ))
}

/// One line for each server, and under it the whole reason when it is not well.
pub fn describe_servers(Settled { rows, snapshot }: &Settled) -> String {
    let mut table = Table::default();
    for row in rows {
        let details = describe_connection(snapshot, row).unwrap_or_default();
        add_server(&mut table, snapshot, row, row.id.as_str(), &details);

        let is_unapproved = matches!(row.eligibility, Eligibility::Unapproved(_));
        if snapshot.display_status(row) != DisplayStatus::Declared || is_unapproved {
            for line in snapshot.reason(row).unwrap_or_default().lines() {
                table.row([&format!("  {line}")]);
            }
        }
    }
    table.render()
}

fn warn_of_hidden_tools(snapshot: &Snapshot, row: &ServerRow) {
    let tools = snapshot.tools(row);
    if let hidden @ 1.. = catalog::over_cap(tools) {
        let (id, all) = (&row.id, tools.len());
        output::warn(&format!(
            "agents do not get {} of {id}; `plugdeck settings {id} maxTools={all}` raises its \
             cap, and `plugdeck enable --tool {id}:TOOL` keeps one under any cap",
            text::count(hidden, "tool")
        ));
    }
}

/// A name that is both a server's id and its plugin's name stands for the server alone.
fn warn_of_unchecked_siblings(name: &str, checked: &[ServerRow], outline: &Outline) {
    let unchecked: Vec<&str> = outline
        .contributed()
        .filter(|row| row.origin.plugin() == Some(name) && !checked.contains(row))
        .map(|row| row.id.as_str())
        .collect();

    if !unchecked.is_empty() {
        output::warn(&format!(
            "`{name}` is one server's id, so its plugin's {} went unchecked",
            unchecked.join(", ")
        ));
    }
}

fn describe_workspace(snapshot: &Snapshot) -> String {
    let outline = &snapshot.outline;
    let mut table = Table::default();

    if outline.plugins.is_empty() && outline.servers.is_empty() {
        let folder = outline.workspace.plugins_dir();
        table.row([&format!("No plugins in {}.", folder.display())]);
        table.row(["`plugdeck install SOURCE` adds one, and `plugdeck demo` shows some."]);
    } else {
        table.row(["NAME", "STATUS", "VIA", "DETAILS"]);
    }

    for plugin in &outline.plugins {
        add_plugin(&mut table, plugin);
        for row in &outline.servers[plugin.servers.clone()] {
            add_indented_server(&mut table, snapshot, row);
        }
    }

    let mut heading = None;
    for row in outline.own_servers() {
        if heading.replace(row.own_file()) != heading {
            table.row([row.own_file().name()]);
        }
        add_indented_server(&mut table, snapshot, row);
    }

    for problem in &outline.diagnostics {
        let place = problem.place(&outline.workspace.root);
        table.row([""]);
        table.row([&format!(
            "{}: {place}: {}",
            problem.severity.word(),
            problem.message
        )]);
        table.row([&format!("  help: {}", problem.help)]);
    }
    table.render()
}

fn add_plugin(table: &mut Table, plugin: &PluginRow) {
    let info = &plugin.info;
    let name = format!(
        "{} {}",
        info.name,
        info.version.as_deref().unwrap_or_default()
    );
    let format = info
        .format
        .map(|format| format.to_string())
        .unwrap_or_default();
    let skills = match (info.skills.len(), plugin.disabled_skills.len()) {
        (0, _) => String::new(),
        (count, 0) => text::count(count, "skill"),
        (count, off) => format!("{}, {off} off", text::count(count, "skill")),
    };

    let details = join_details([Some(skills.as_str()), plugin.ruling.label()]);
    table.row([&name, info.state.word(), &format, &details]);
}

fn join_details<const PARTS: usize>(parts: [Option<&str>; PARTS]) -> String {
    let present = parts.into_iter().flatten().filter(|it| !it.is_empty());
    Vec::from_iter(present).join(", ")
}

fn add_indented_server(table: &mut Table, snapshot: &Snapshot, row: &ServerRow) {
    // An entry that gives no server is explained by its diagnostic.
    let details = if snapshot.needs_attention(row) && row.is_contributed() {
        snapshot.summary(row)
    } else {
        describe_connection(snapshot, row)
    };

    let name = format!("  {}", row.id);
    let changes = snapshot.tool_changes(row).map(ToolChanges::summary);
    let details = join_details([details.as_deref(), changes.as_deref(), row.ruling.label()]);
    add_server(table, snapshot, row, &name, &details);
}

fn add_server(table: &mut Table, snapshot: &Snapshot, row: &ServerRow, name: &str, details: &str) {
    let status = snapshot.display_status(row).to_string();
    let transport = row.transport.map_or("", Transport::short);
    table.row([name, &status, transport, details]);
}

fn describe_connection(snapshot: &Snapshot, row: &ServerRow) -> Option<String> {
    let mut tools = text::count(catalog::offered(snapshot.tools(row)).count(), "tool");
    if let hidden @ 1.. = catalog::over_cap(snapshot.tools(row)) {
        tools += &format!(" and {hidden} over the cap");
    }

    if snapshot.is_remembered(row) {
        return Some(format!("{tools}, remembered"));
    }

    let info = snapshot.status(row).and_then(Status::server_info)?;
    let mut details = format!("{tools}, MCP {}", info.protocol);
    if let instances @ [_, _, ..] = snapshot.instances(row) {
        details += &format!(", {} instances", instances.len());
    }
    Some(details)
}
