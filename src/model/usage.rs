//! How often tools were called through plugdeck, set against what they cost.

use std::collections::BTreeMap;

use jiff::Timestamp;

use crate::model::catalog::CatalogTool;
use crate::model::server::ServerId;

/// Calls are kept for this many days, today included.
pub const KEPT_DAYS: u32 = 90;

pub const USUAL_DAYS: u32 = 30;

/// What every account of usage has to say.
pub const USAGE_CAVEAT: &str = "Only calls through plugdeck are counted.";

const SECONDS_PER_DAY: i64 = 86_400;

/// Days since 1970, in UTC, so that every process agrees whatever its environment.
pub type Day = i64;

pub fn day_of(moment: Timestamp) -> Day {
    moment.as_second().div_euclid(SECONDS_PER_DAY)
}

pub struct UsageReport {
    pub days: u32,

    /// When the first call was recorded.
    pub since: Option<Timestamp>,

    pub is_recording: bool,

    /// What costs most for each call comes first.
    pub servers: Vec<ServerUsage>,

    /// Those that may run, and have never listed their tools.
    pub unlisted: Vec<ServerId>,

    pub counts: CallCounts,
}

pub struct ServerUsage {
    pub id: ServerId,

    /// In the same order.
    pub tools: Vec<ToolUsage>,

    pub counts: CallCounts,
}

pub struct ToolUsage {
    pub name: String,

    /// `None` for one that has gone, is switched off with its server, or is an adopted server's.
    pub item: Option<CatalogTool>,

    pub counts: CallCounts,
}

#[derive(Clone, Default)]
pub struct CallCounts {
    pub calls: u64,
    pub errors: u64,

    /// Also from before the days that are counted.
    pub last_used: Option<Timestamp>,

    /// The oldest day first, and today last. Empty if there was no call.
    pub by_day: Vec<u64>,

    pub by_agent: BTreeMap<String, u64>,
}

impl CallCounts {
    pub fn add(&mut self, other: &Self) {
        self.calls = self.calls.saturating_add(other.calls);
        self.errors = self.errors.saturating_add(other.errors);
        self.last_used = self.last_used.max(other.last_used);

        let days = self.by_day.len().max(other.by_day.len());
        self.by_day.resize(days, 0);
        for (sum, calls) in self.by_day.iter_mut().zip(&other.by_day) {
            *sum = sum.saturating_add(*calls);
        }

        for (agent, calls) in &other.by_agent {
            let sum = self.by_agent.entry(agent.clone()).or_default();
            *sum = sum.saturating_add(*calls);
        }
    }

    /// Tokens for each call, by which things are ranked. What has no call counts as having half.
    pub fn cost_of(&self, tokens: usize) -> f64 {
        tokens as f64 / (self.calls as f64).max(0.5)
    }
}

impl ToolUsage {
    /// What its definition takes, offered or not.
    pub fn size(&self) -> usize {
        let item = self.item.as_ref();
        item.map_or(0, |item| item.tool.estimated_tokens())
    }

    pub fn is_offered(&self) -> bool {
        let item = self.item.as_ref();
        item.is_some_and(|item| item.left_out.is_none())
    }

    /// What it costs in each conversation.
    pub fn tokens(&self) -> usize {
        if self.is_offered() { self.size() } else { 0 }
    }

    /// One that is over a cap counts, since it would take the room that another leaves.
    pub fn is_unused(&self) -> bool {
        let is_over_cap = self.item.as_ref().is_some_and(CatalogTool::is_over_cap);
        self.counts.calls == 0 && (self.is_offered() || is_over_cap)
    }
}

impl ServerUsage {
    pub fn tokens(&self) -> usize {
        self.tools.iter().map(ToolUsage::tokens).sum()
    }

    pub fn unused(&self) -> impl Iterator<Item = &ToolUsage> {
        self.tools.iter().filter(|tool| tool.is_unused())
    }
}

impl UsageReport {
    pub fn tokens(&self) -> usize {
        self.servers.iter().map(ServerUsage::tokens).sum()
    }

    pub fn unused(&self) -> impl Iterator<Item = &ToolUsage> {
        self.servers.iter().flat_map(ServerUsage::unused)
    }

    /// Why a count of no calls may mean little, if it may.
    pub fn doubt(&self) -> Option<String> {
        if !self.is_recording {
            return Some("Recording is switched off in plugdeck.json.".to_owned());
        }
        let Some(since) = self.since else {
            return Some("No call has been recorded yet.".to_owned());
        };

        let recorded_days = day_of(Timestamp::now()) - day_of(since) + 1;
        (recorded_days < self.days.into())
            .then(|| format!("The record begins on {}.", since.strftime("%Y-%m-%d")))
    }
}
