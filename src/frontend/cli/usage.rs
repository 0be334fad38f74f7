//! `usage`.

use anyhow::bail;
use jiff::Timestamp;
use serde::Serialize;
use serde_json::json;

use super::output::{self, Table};
use super::{CommandResult, Invocation, Verdict, prompt};
use crate::base::text;
use crate::frontend::args::{Consent, UsageArgs};
use crate::model::server::ServerId;
use crate::model::usage::{CallCounts, KEPT_DAYS, USAGE_CAVEAT, UsageReport};
use crate::ops::{Backend, tools, usage};

/// Its keys are public interface.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ToolUsageJson<'a> {
    server: &'a ServerId,
    tool: &'a str,
    calls: u64,
    errors: u64,
    last_used: Option<Timestamp>,

    /// What its definition takes, which is a cost only while it is `offered`.
    tokens: usize,

    offered: bool,
}

pub async fn usage(invocation: &Invocation, args: UsageArgs) -> CommandResult {
    let backend = invocation.backend().await?;
    if args.clear {
        return clear(backend, args.consent).await;
    }

    if args.days > KEPT_DAYS {
        output::warn(&format!("only the last {KEPT_DAYS} days are kept"));
    }
    let report = usage::report(backend, args.days.min(KEPT_DAYS)).await?;
    if !report.unlisted.is_empty() {
        let ids = Vec::from_iter(report.unlisted.iter().map(ServerId::as_str)).join(", ");
        output::warn(&format!(
            "the tools of {ids} are not known yet; `plugdeck tools` starts servers to list them"
        ));
    }

    if args.block_unused {
        block_unused(backend, &report, args.consent).await?;
    } else if args.format.json {
        output::json(&to_json(&report))?;
    } else {
        output::say(&describe(&report));
    }
    Ok(Verdict::Well)
}

async fn clear(backend: &Backend, consent: Consent) -> CommandResult {
    if !prompt::confirm("Forget every call that was counted?", consent).await? {
        bail!("nothing was forgotten");
    }

    usage::clear(backend).await?;
    output::say("forgot the counted calls");
    Ok(Verdict::Well)
}

async fn block_unused(
    backend: &Backend,
    report: &UsageReport,
    consent: Consent,
) -> anyhow::Result<()> {
    let Some(unused) = usage::unused(report, None) else {
        output::say("no tool is unused");
        return Ok(());
    };

    let days = text::count(report.days as usize, "day");
    output::preview(&format!("No call in {days}"), &unused.preview);
    if !prompt::confirm(&unused.question, consent).await? {
        bail!("nothing was blocked");
    }

    let count = text::count(unused.tools.len(), "tool");
    tools::block(backend, unused.tools).await?;
    output::say(&format!("blocked {count} in plugdeck.json"));
    Ok(())
}

fn to_json(report: &UsageReport) -> serde_json::Value {
    let mut tools = Vec::new();
    for server in &report.servers {
        tools.extend(server.tools.iter().map(|tool| ToolUsageJson {
            server: &server.id,
            tool: &tool.name,
            calls: tool.counts.calls,
            errors: tool.counts.errors,
            last_used: tool.counts.last_used,
            tokens: tool.size(),
            offered: tool.is_offered(),
        }));
    }

    json!({
        "tools": tools,
        "agents": report.counts.by_agent,
        "days": report.days,
        "since": report.since,
        "recording": report.is_recording,
    })
}

fn describe(report: &UsageReport) -> String {
    let mut table = Table::default();
    if !report.servers.is_empty() {
        table.row(["NAME", "TOKENS", "CALLS", "ERRORS", "LAST USED"]);
    }

    for server in &report.servers {
        let tokens = server.tokens().to_string();
        add_row(&mut table, server.id.as_str(), &tokens, &server.counts);

        for tool in &server.tools {
            let tokens = match &tool.item {
                Some(_) if tool.is_offered() => tool.tokens().to_string(),
                Some(_) => "left out".to_owned(),
                None => String::new(),
            };
            add_row(
                &mut table,
                &format!("  {}", tool.name),
                &tokens,
                &tool.counts,
            );
        }
    }

    let calls = text::count(report.counts.calls as usize, "call");
    let days = text::count(report.days as usize, "day");
    let mut totals = format!("{calls} in the last {days}");
    for (agent, calls) in &report.counts.by_agent {
        totals += &format!(", {calls} by {agent}");
    }

    let doubt = report.doubt().unwrap_or_default();
    table.row([&format!("{totals}. {USAGE_CAVEAT} {doubt}")]);
    table.render()
}

fn add_row(table: &mut Table, name: &str, tokens: &str, counts: &CallCounts) {
    let (calls, errors) = (counts.calls.to_string(), counts.errors.to_string());
    let last_used = counts.last_used.map(text::date_and_time);
    let last_used = last_used.as_deref().unwrap_or("never");
    table.row([name, tokens, &calls, &errors, last_used]);
}
