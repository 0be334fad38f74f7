//! `tools`: what an agent would get.

use serde::Serialize;
use serde_json::{Value, json};

use super::output::{self, Table};
use super::{CommandResult, Invocation, Verdict};
use crate::base::text;
use crate::frontend::args::OutputFormat;
use crate::model::catalog::{self, Catalog, CatalogTool};
use crate::model::server::{ServerId, Start};
use crate::model::snapshot::{DisplayStatus, Snapshot};
use crate::ops::connections;

const MAX_DESCRIPTION_BYTES: usize = 90;

/// A tool that agents do not get. Its keys are public interface.
#[derive(Serialize)]
struct HiddenTool<'a> {
    server: &'a ServerId,
    tool: &'a str,
    reason: String,
}

pub async fn list(invocation: &Invocation, format: OutputFormat) -> CommandResult {
    let engine = invocation.any_engine().await?;
    let snapshot = connections::connect_automatic(engine).await?;
    warn_of_missing_servers(&snapshot);

    let catalog = &snapshot.catalog;
    for warning in catalog.items.iter().filter_map(CatalogTool::warning) {
        output::warn(&warning);
    }

    if format.json {
        let tools: Vec<Value> = catalog::offered(&catalog.items).map(tool_json).collect();
        output::json(&json!({ "tools": tools, "hidden": hidden_tools(catalog) }))?;
    } else {
        output::say(&describe(catalog));
    }
    Ok(Verdict::Well)
}

fn warn_of_missing_servers(snapshot: &Snapshot) {
    for row in snapshot.outline.contributed() {
        let status = snapshot.display_status(row);
        let waits_to_be_asked =
            status == DisplayStatus::Declared && snapshot.start_of(row) == Start::Manual;

        if status == DisplayStatus::Connected {
            let warnings = [
                snapshot.lacking_variables(row),
                snapshot.change_warning(row),
            ];
            for warning in warnings.into_iter().flatten() {
                output::warn(&warning.explain());
            }
        } else if waits_to_be_asked || snapshot.needs_attention(row) {
            let why = snapshot.summary(row).unwrap_or_default();
            output::warn(&format!(
                "{} is {status}, so its tools are missing. {why}",
                row.id
            ));
        }
    }
}

fn hidden_tools(catalog: &Catalog) -> Vec<HiddenTool<'_>> {
    let left_out = catalog.items.iter().filter_map(|item| {
        Some(HiddenTool {
            server: &item.server,
            tool: &item.tool.name,
            reason: item.left_out?.to_string(),
        })
    });
    let malformed = catalog.malformed.iter().map(|malformed| HiddenTool {
        server: &malformed.server,
        tool: &malformed.tool,
        reason: malformed.reason.clone(),
    });

    left_out.chain(malformed).collect()
}

fn tool_json(item: &CatalogTool) -> Value {
    json!({
        "name": item.name,
        "server": item.server,
        "tool": item.tool.name,
        "description": item.tool.description,
        "risk": item.risk,
        "estimatedTokens": item.tool.estimated_tokens(),
    })
}

fn describe(catalog: &Catalog) -> String {
    let mut table = Table::default();
    for item in catalog::offered(&catalog.items) {
        let first_line = item
            .tool
            .description
            .trim()
            .lines()
            .next()
            .unwrap_or_default();
        let description = text::clip(first_line, MAX_DESCRIPTION_BYTES);
        table.row([&item.name, item.risk.word(), &description]);
    }
    for HiddenTool {
        server,
        tool,
        reason,
    } in hidden_tools(catalog)
    {
        table.row([&format!("left out: {tool} of {server}: {reason}")]);
    }

    let tools = text::count(catalog::offered(&catalog.items).count(), "tool");
    let tokens = catalog::estimated_tokens(&catalog.items);
    table.row([&format!("{tools}, an estimated {tokens} tokens")]);
    table.render()
}
