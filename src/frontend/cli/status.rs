//! `list`, `check` and `tools`.

use std::sync::Arc;
use std::time::Duration;

use serde_json::json;

use super::output::{self, Table};
use super::report::WorkspaceJson;
use super::{CommandResult, Invocation, find_servers};
use crate::base::text;
use crate::engine::{self, Command, Engine};
use crate::frontend::args::OutputFormat;
use crate::model::catalog;
use crate::model::outline::{Eligibility, ServerRow};
use crate::model::server::{ServerId, ServerOrigin, Start};
use crate::model::snapshot::{DisplayStatus, Snapshot};

pub async fn list(run: &Invocation, format: OutputFormat) -> CommandResult {
    let workspace = run.workspace()?;
    let running = run.running(&workspace).await.unwrap_or_else(|error| {
        output::warn(&format!("{error:#}. The statuses below are not live."));
        None
    });
    let at_rest = || {
        Arc::new(Snapshot::at_rest(
            engine::plan_once(&workspace, &run.context.host).outline,
        ))
    };
    let snapshot = running.map_or_else(at_rest, Engine::snapshot);
    if format.json {
        output::json(&WorkspaceJson::new(
            &snapshot,
            snapshot.outline.contributed(),
        ))?;
    } else {
        output::say(&describe_workspace(&snapshot));
    }
    Ok(true)
}

fn describe_workspace(snapshot: &Snapshot) -> String {
    let outline = &snapshot.outline;
    let mut table = Table::default();
    if outline.plugins.is_empty() && outline.servers.is_empty() {
        table.row([&format!(
            "No plugins in {}.",
            outline.workspace.plugins_dir().display()
        )]);
        table.row(["`plugdeck install SOURCE` adds one, and `plugdeck demo` shows some."]);
    } else {
        table.row(["NAME", "STATUS", "VIA", "DETAILS"]);
    }
    for plugin in &outline.plugins {
        let info = &plugin.info;
        let name = format!(
            "{} {}",
            info.name,
            info.version.as_deref().unwrap_or_default()
        );
        let skills = Some(info.skills.len())
            .filter(|skills| *skills > 0)
            .map(|skills| text::count(skills, "skill"));
        table.row([
            &name,
            info.state.word(),
            &info.format.map(|it| it.to_string()).unwrap_or_default(),
            &skills.unwrap_or_default(),
        ]);
        outline.servers[plugin.servers.clone()]
            .iter()
            .for_each(|row| add_server(&mut table, snapshot, row, "  "));
    }
    for (at, row) in outline
        .servers
        .iter()
        .filter(|row| row.origin == ServerOrigin::Workspace)
        .enumerate()
    {
        if at == 0 {
            table.row(["config.json"]);
        }
        add_server(&mut table, snapshot, row, "  ");
    }
    for diagnostic in &outline.diagnostics {
        table.row([""]);
        table.row([&format!(
            "{}: {}: {}",
            diagnostic.severity.word(),
            diagnostic.place(&outline.workspace.root),
            diagnostic.message
        )]);
        table.row([&format!("  help: {}", diagnostic.help)]);
    }
    table.render()
}

fn add_server(table: &mut Table, snapshot: &Snapshot, row: &ServerRow, indent: &str) {
    let details = match snapshot.status(row).and_then(|status| status.server_info()) {
        Some(server_info) => {
            format!(
                "{}, MCP {}",
                text::count(catalog::offered(snapshot.tools(row)).count(), "tool"),
                server_info.protocol
            )
        }
        None if snapshot.needs_attention(row) && row.is_contributed() && !indent.is_empty() => {
            snapshot.summary(row).unwrap_or_default()
        }
        None => String::new(),
    };
    table.row([
        &format!("{indent}{}", row.id),
        &snapshot.display_status(row).to_string(),
        row.transport.map_or("", |it| it.short()),
        &details,
    ]);
}

/// Waits until none of the servers is still connecting.
pub async fn settled(engine: &Engine, ids: &[ServerId]) -> Arc<Snapshot> {
    engine
        .snapshot_where(|now| !ids.iter().any(|id| now.is_connecting(id)))
        .await
}

/// One line for each server, and under it the whole reason when it is not well.
pub fn describe_servers(snapshot: &Snapshot, rows: &[&ServerRow]) -> String {
    let mut table = Table::default();
    for row in rows {
        add_server(&mut table, snapshot, row, "");
        let reason = snapshot
            .reason(row)
            .filter(|_| snapshot.display_status(row) != DisplayStatus::Declared)
            .unwrap_or_default();
        reason
            .lines()
            .for_each(|line| table.row([&format!("  {line}")]));
    }
    table.render()
}

pub async fn check(
    run: &Invocation,
    names: &[String],
    timeout: Option<Duration>,
    format: OutputFormat,
) -> CommandResult {
    let workspace = run.workspace()?;
    let private = Engine::private(workspace, run.context.clone(), timeout).await;
    let engine = run.engine.get_or_init(|| private);
    let outline = engine.snapshot().outline.clone();
    let enabled = || {
        outline
            .contributed()
            .filter(|row| row.eligibility != Eligibility::Disabled)
            .collect()
    };
    let rows = if names.is_empty() {
        enabled()
    } else {
        find_servers(&outline, names)?
    };
    let ids: Vec<ServerId> = rows
        .iter()
        .filter(|row| row.eligibility == Eligibility::Runnable)
        .map(|row| row.id.clone())
        .collect();
    engine.send(Command::Connect(ids.clone())).await?;
    let snapshot = settled(engine, &ids).await;
    let connected = rows
        .iter()
        .filter(|row| snapshot.display_status(row) == DisplayStatus::Connected)
        .count();
    let errors = outline
        .diagnostics
        .iter()
        .filter(|diagnostic| diagnostic.is_error())
        .count();
    if format.json {
        let shown = if names.is_empty() {
            outline.contributed().collect()
        } else {
            rows.clone()
        };
        output::json(&WorkspaceJson::new(&snapshot, shown))?;
    } else {
        output::say(&format!(
            "{}{connected} of {} connected",
            describe_servers(&snapshot, &rows),
            text::count(rows.len(), "server")
        ));
        if errors > 0 && names.is_empty() {
            output::warn(&format!(
                "the workspace also has {} in its files; `plugdeck list` shows them",
                text::count(errors, "error")
            ));
        }
    }
    for name in names {
        let siblings = outline
            .contributed()
            .filter(|row| row.origin.plugin() == Some(name) && !rows.contains(row));
        let ids: Vec<&str> = siblings.map(|row| row.id.as_str()).collect();
        if !ids.is_empty() {
            output::warn(&format!(
                "`{name}` is one server's id, so its plugin's {} went unchecked",
                ids.join(", ")
            ));
        }
    }
    // Nothing to check is not well when errors are why.
    Ok(connected == rows.len() && (!rows.is_empty() || errors == 0))
}

pub async fn tools(run: &Invocation, format: OutputFormat) -> CommandResult {
    let engine = run.any_engine().await?;
    engine.send(Command::Engage).await?;
    let ids: Vec<ServerId> = engine.snapshot().live.statuses.keys().cloned().collect();
    let snapshot = settled(engine, &ids).await;
    for row in snapshot.outline.contributed() {
        if snapshot.needs_attention(row)
            || (snapshot.display_status(row) == DisplayStatus::Declared
                && row.tuning.start == Start::Manual)
        {
            output::warn(&format!(
                "{} is {}, so its tools are missing. {}",
                row.id,
                snapshot.display_status(row),
                snapshot.summary(row).unwrap_or_default()
            ));
        }
    }
    let catalog = &snapshot.catalog;
    let left_out = catalog.items.iter().filter_map(|item| {
        Some((
            &item.server,
            item.tool.name.as_str(),
            item.left_out?.to_string(),
        ))
    });
    let hidden = left_out.chain(
        catalog
            .malformed
            .iter()
            .map(|it| (&it.server, it.tool.as_str(), it.reason.clone())),
    );
    if format.json {
        let tool = |item: &catalog::CatalogTool| {
            json!({
                "name": item.name, "server": item.server, "tool": item.tool.name, "description": item.tool.description,
                "risk": item.risk, "estimatedTokens": item.tool.estimated_tokens(),
            })
        };
        let hidden: Vec<_> =
            hidden.map(|(server, tool, reason)| json!({ "server": server, "tool": tool, "reason": reason })).collect();
        output::json(
            &json!({ "tools": catalog::offered(&catalog.items).map(tool).collect::<Vec<_>>(), "hidden": hidden }),
        )?;
        return Ok(true);
    }
    let mut table = Table::default();
    for item in catalog::offered(&catalog.items) {
        table.row([
            &item.name,
            item.risk.word(),
            &text::clip(
                item.tool
                    .description
                    .trim()
                    .lines()
                    .next()
                    .unwrap_or_default(),
                90,
            ),
        ]);
    }
    hidden.for_each(|(server, tool, reason)| {
        table.row([&format!("left out: {tool} of {server}: {reason}")])
    });
    let (count, tokens) = (
        catalog::offered(&catalog.items).count(),
        catalog::estimated_tokens(&catalog.items),
    );
    table.row([&format!(
        "{}, an estimated {tokens} tokens",
        text::count(count, "tool")
    )]);
    output::say(&table.render());
    Ok(true)
}
