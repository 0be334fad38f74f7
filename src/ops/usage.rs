//! Setting what tools cost against how often they are called.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::tools::{self, KnownTools};
use super::{Backend, OpResult};
use crate::base::text;
use crate::model::catalog::CatalogTool;
use crate::model::install::{PreviewLine, PreviewMark};
use crate::model::outline::Eligibility;
use crate::model::server::ServerId;
use crate::model::usage::{CallCounts, ServerUsage, ToolUsage, USAGE_CAVEAT, UsageReport, day_of};
use crate::sources::usage::{UsageRecord, UsageStore};

/// The tools that nobody has called, and what the user is shown before they are blocked.
pub struct UnusedTools {
    pub tools: Vec<CatalogTool>,
    pub preview: Vec<PreviewLine>,
    pub question: String,
}

/// Of the last `days`, in every project. It starts no server.
pub async fn report(backend: &Backend, days: u32) -> OpResult<UsageReport> {
    let known = tools::known(backend).await?;

    backend
        .blocking(move |backend| {
            let record = UsageStore::of(backend.workspace(), backend.host()).read()?;
            Ok(combine(known, &record, days))
        })
        .await
}

/// Forgets every call that was counted.
pub async fn clear(backend: &Backend) -> OpResult<()> {
    // A running supervisor first writes down what it has.
    backend.running_engine().await?;

    backend
        .blocking(|backend| Ok(UsageStore::of(backend.workspace(), backend.host()).clear()?))
        .await
}

/// Of one server, or of all. `None` if every tool there has had a call.
pub fn unused(report: &UsageReport, only: Option<&ServerId>) -> Option<UnusedTools> {
    let servers = report.servers.iter();
    let servers = servers.filter(|server| only.is_none_or(|only| server.id == *only));
    let unused = Vec::from_iter(servers.clone().flat_map(ServerUsage::unused));

    let tools = Vec::from_iter(unused.iter().filter_map(|tool| tool.item.clone()));
    if tools.is_empty() {
        return None;
    }

    let mut preview = Vec::new();
    for caveat in report.doubt().into_iter().chain([USAGE_CAVEAT.to_owned()]) {
        preview.push(PreviewLine::new(PreviewMark::Warning, "Mind", caveat));
    }
    for server in servers {
        let names = Vec::from_iter(server.unused().map(|tool| tool.name.as_str()));
        if !names.is_empty() {
            let text = format!("{}: {}", server.id, names.join(", "));
            preview.push(PreviewLine::new(PreviewMark::Removed, "Block", text));
        }
    }

    let tokens: usize = unused.into_iter().map(ToolUsage::tokens).sum();
    let count = text::count(tools.len(), "tool");
    Some(UnusedTools {
        tools,
        preview,
        question: format!("Block {count} everywhere, to save about {tokens} tokens?"),
    })
}

fn combine(known: KnownTools, record: &UsageRecord, days: u32) -> UsageReport {
    let mut by_server: BTreeMap<ServerId, BTreeMap<String, ToolUsage>> = BTreeMap::new();
    let mut unlisted = Vec::new();

    for row in known.outline.contributed() {
        match known.by_server.get(&row.id) {
            _ if row.eligibility == Eligibility::Disabled => {}
            Some(items) => {
                let tools = by_server.entry(row.id.clone()).or_default();
                for item in items {
                    usage_of(tools, &item.tool.name).item = Some(item.clone());
                }
            }
            None => unlisted.push(row.id.clone()),
        }
    }

    let today = day_of(Timestamp::now());
    for tally in &record.tallies {
        let tools = by_server.entry(tally.server.clone()).or_default();
        let counts = &mut usage_of(tools, &tally.tool).counts;
        counts.add(&tally.counts(today, days));
    }

    let mut servers = Vec::from_iter(by_server.into_iter().filter_map(|(id, it)| rank(id, it)));
    let cost = |server: &ServerUsage| server.counts.cost_of(server.tokens());
    servers.sort_by(|one, other| cost(other).total_cmp(&cost(one)));

    UsageReport {
        days,
        since: record.since,
        is_recording: known.outline.records_usage,
        counts: sum(servers.iter().map(|server| &server.counts)),
        servers,
        unlisted,
    }
}

fn usage_of<'a>(tools: &'a mut BTreeMap<String, ToolUsage>, name: &str) -> &'a mut ToolUsage {
    tools.entry(name.to_owned()).or_insert_with(|| ToolUsage {
        name: name.to_owned(),
        item: None,
        counts: CallCounts::default(),
    })
}

/// `None` for a server of which there is nothing to say.
fn rank(id: ServerId, tools: BTreeMap<String, ToolUsage>) -> Option<ServerUsage> {
    let mut tools = Vec::from_iter(tools.into_values());
    tools.retain(|tool| tool.item.is_some() || tool.counts.calls > 0);

    // By its size, so that a tool stays in its place when it is blocked.
    let cost = |tool: &ToolUsage| tool.counts.cost_of(tool.size());
    tools.sort_by(|one, other| cost(other).total_cmp(&cost(one)));

    let counts = sum(tools.iter().map(|tool| &tool.counts));
    (!tools.is_empty()).then_some(ServerUsage { id, tools, counts })
}

fn sum<'a>(parts: impl Iterator<Item = &'a CallCounts>) -> CallCounts {
    let mut sum = CallCounts::default();
    parts.for_each(|part| sum.add(part));
    sum
}
