//! The state of the details pane: which tab is open, and the items that it lists.

use std::collections::{BTreeMap, VecDeque};
use std::path::PathBuf;

use jiff::Timestamp;
use tui_input::Input;

use super::App;
use super::cursor::Cursor;
use super::offers::{Offer, OffersResult};
use super::tree::Row;
use crate::base::diagnostic::Diagnostic;
use crate::frontend::tui::jobs::Job;
use crate::model::agent::Mebibytes;
use crate::model::agent::{AgentName, AgentSkill};
use crate::model::catalog::{Catalog, CatalogTool, MalformedTool};
use crate::model::journal::{EntryKind, Feed, JournalEntry};
use crate::model::outline::{Eligibility, ServerRow};
use crate::model::plugin::Skill;
use crate::model::review::OnToolChange;
use crate::model::server::ServerId;
use crate::model::snapshot::Snapshot;
use crate::ops::OpResult;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Tab {
    #[default]
    Overview,
    Tools,
    Log,
    Problems,
    Browse,
    Traffic,
}

impl Tab {
    pub const ALL: [Self; 6] = [
        Self::Overview,
        Self::Tools,
        Self::Log,
        Self::Problems,
        Self::Browse,
        Self::Traffic,
    ];

    pub fn title(self) -> &'static str {
        match self {
            Self::Overview => "Overview",
            Self::Tools => "Tools",
            Self::Log => "Log",
            Self::Problems => "Problems",
            Self::Browse => "Browse",
            Self::Traffic => "Traffic",
        }
    }
}

#[derive(Default)]
pub struct Details {
    pub tab: Tab,
    pub cursor: Cursor,

    /// What is being fetched for the tab.
    pub fetch: Option<Fetch>,

    /// What has been fetched for the Log or the Traffic tab, oldest first.
    pub entries: VecDeque<JournalEntry>,

    /// What has been fetched for the Browse tab.
    pub offers: Option<OffersResult>,

    /// What has been fetched for the overview of a skill.
    pub skill_text: Option<OpResult<String>>,

    /// What has been fetched for the overview of a server, by the pid of each instance.
    pub memory: BTreeMap<u32, Mebibytes>,

    pub log: Log,
}

/// What a tab needs beyond the snapshot. When any field changes, what was fetched is out of date.
#[derive(PartialEq)]
pub enum DetailsSource {
    Feed {
        server: ServerId,
        feed: Feed,
        supervisor: Option<u32>,
    },
    Offers {
        server: ServerId,
        since: Timestamp,
        changes: u32,
    },
    Memory {
        pids: Vec<u32>,
    },
    Skill(PathBuf),
    PluginSkill {
        folder: PathBuf,
        skill: Skill,
    },
}

/// The search in the Log or the Traffic tab, and how far the log is scrolled.
#[derive(Default)]
pub struct Log {
    pub query: Input,
    pub is_typing: bool,

    /// `None` follows the end.
    pub anchor: Option<LogAnchor>,

    /// Lines to scroll towards the past, which only the next layout can turn into an anchor.
    pub pending_scroll: isize,
}

/// An item of the Problems tab.
pub enum Problem<'a> {
    Status(&'a ServerRow),
    File(&'a Diagnostic),
    Tool(&'a MalformedTool),

    /// About a tool that agents do get.
    Warning(String),
}

/// An item of the Browse tab.
pub enum Readable<'a> {
    Skill(&'a Skill),
    AgentSkill(&'a AgentSkill),
    Instructions(&'a str),
    Offer(&'a Offer),
}

impl App {
    /// What the Problems tab lists for the selected row.
    pub fn problems(&self) -> Vec<Problem<'_>> {
        let snapshot = &self.snapshot;
        let servers = self.servers();
        let mut problems = Vec::new();

        for server in servers {
            // An invalid or skipped entry is already among the diagnostics.
            if snapshot.needs_attention(server) && server.is_contributed() {
                problems.push(Problem::Status(server));
            }
        }

        if let Some(row) = self.tree.selected() {
            let diagnostics = self.tree.diagnostics(row, &snapshot.outline);
            problems.extend(diagnostics.map(Problem::File));
        }

        // Several rows can share an id, and the tools are those of the one that may run.
        for server in servers {
            if server.eligibility == Eligibility::Runnable {
                problems.extend(change_problem(snapshot, server));
                problems.extend(tool_problems(&snapshot.catalog, &server.id));
            }
        }
        problems
    }

    /// What the Browse tab lists for the selected row.
    pub fn readables(&self) -> Vec<Readable<'_>> {
        let mut readables = Vec::new();

        if let Some(Row::Plugin(_)) = self.tree.selected()
            && let Some(plugin) = self.plugin()
        {
            readables.extend(plugin.info.skills.iter().map(Readable::Skill));
        }

        readables.extend(self.plugin_skill().map(Readable::Skill));
        readables.extend(self.agent_skills().into_iter().map(Readable::AgentSkill));

        if let Some(instructions) = self.server_instructions() {
            readables.push(Readable::Instructions(instructions));
        }

        if let Some(Ok(offers)) = &self.details.offers {
            readables.extend(offers.usable.iter().map(Readable::Offer));
        }
        readables
    }

    /// The selected skill, or those of the selected plugin of an agent.
    pub fn agent_skills(&self) -> Vec<&AgentSkill> {
        let (Some(Row::AgentPlugin { .. }), Some(agent), Some(plugin)) =
            (self.tree.selected(), self.agent(), self.agent_plugin())
        else {
            return Vec::from_iter(self.skill());
        };

        let name = Some(&plugin.item.id.name);
        let is_its_own = |skill: &&AgentSkill| skill.item.plugin.as_ref() == name;
        agent.skills.iter().filter(is_its_own).collect()
    }

    /// The agent whose server has the tool, if it is not the workspace's.
    pub fn agent_of(&self, tool: &CatalogTool) -> Option<AgentName> {
        let server = self.snapshot.outline.server(tool.server.as_str())?;
        server.origin.agent()
    }

    fn server_instructions(&self) -> Option<&str> {
        let status = self.snapshot.status(self.server()?)?;
        status.server_info()?.instructions.as_deref()
    }
}

fn change_problem<'a>(snapshot: &Snapshot, server: &ServerRow) -> Option<Problem<'a>> {
    let changes = snapshot.tool_changes(server)?;
    let lists = [&changes.changed, &changes.added, &changes.removed];
    let names = Vec::from_iter(lists.into_iter().flatten().map(String::as_str)).join(", ");

    let fate = match server.tuning.on_tool_change {
        OnToolChange::Warn => "Agents get them as they are now.",
        OnToolChange::Hold => "Agents do not get them until then.",
    };
    Some(Problem::Warning(format!(
        "The tools of {} are not those that were accepted: {} ({names}). \
         C shows the diff, and lets you accept it. {fate}",
        server.id,
        changes.summary()
    )))
}

fn tool_problems<'a>(catalog: &'a Catalog, id: &'a ServerId) -> impl Iterator<Item = Problem<'a>> {
    let malformed = catalog.malformed.iter().filter(|tool| tool.server == *id);
    let warnings = catalog
        .of_server(id)
        .iter()
        .filter_map(CatalogTool::warning);

    malformed
        .map(Problem::Tool)
        .chain(warnings.map(Problem::Warning))
}

pub struct Fetch {
    pub source: DetailsSource,
    pub _job: Job,
}

/// Where a paused log stands.
#[derive(Clone, Copy)]
pub struct LogAnchor {
    /// The number of the lowest entry in view.
    pub entry: u64,
    /// How many of its lines are below the edge.
    pub hidden_lines: usize,
}

impl LogAnchor {
    pub fn at_end_of(entry: u64) -> Self {
        Self {
            entry,
            hidden_lines: 0,
        }
    }
}

impl Details {
    pub fn source(&self) -> Option<&DetailsSource> {
        Some(&self.fetch.as_ref()?.source)
    }

    /// The entries that match the search; all of them when there is none.
    pub fn matching(&self) -> Vec<&JournalEntry> {
        let query = self.log.query.value().to_lowercase();
        self.entries
            .iter()
            .filter(|entry| query.is_empty() || entry_contains(entry, &query))
            .collect()
    }

    /// The selected entry of the Traffic tab.
    pub fn message(&self) -> Option<&JournalEntry> {
        self.matching().get(self.cursor.index).copied()
    }

    /// Shows every entry again, and stays at the match so that what surrounds it can be read.
    pub fn end_search(&mut self) {
        let selected = self.selected_number();
        let last_match = self.matching().last().map(|entry| entry.number);

        let query = self.log.query.value_and_reset();
        if query.is_empty() {
            return;
        }

        if self.log.anchor.is_none() {
            self.log.anchor = last_match.map(LogAnchor::at_end_of);
        }
        self.select(selected);
    }

    /// Adds new entries, and drops the oldest beyond the feed's capacity.
    pub fn append(&mut self, entries: Vec<JournalEntry>) {
        let Some(DetailsSource::Feed { feed, .. }) = self.source() else {
            return;
        };
        let capacity = feed.capacity();

        // A selection on the last entry follows the new ones. Any other stays on its entry.
        let is_at_end = self.cursor.index + 1 >= self.matching().len();
        let selected = if is_at_end {
            None
        } else {
            self.selected_number()
        };

        self.entries.extend(entries);
        let excess = self.entries.len().saturating_sub(capacity);
        self.entries.drain(..excess);
        self.select(selected);
    }

    /// Selects the entry of this number, or the next after it, or else the last.
    pub fn select(&mut self, number: Option<u64>) {
        let entries = self.matching();
        let last = entries.len().saturating_sub(1);
        let index = match number {
            Some(number) => entries.partition_point(|entry| entry.number < number),
            None => last,
        };
        self.cursor.index = index.min(last);
    }

    fn selected_number(&self) -> Option<u64> {
        self.message().map(|entry| entry.number)
    }
}

fn entry_contains(entry: &JournalEntry, lowercase_query: &str) -> bool {
    let has_query = |text: &str| text.to_lowercase().contains(lowercase_query);
    match &entry.source {
        EntryKind::Message(message) => has_query(&message.title) || has_query(&entry.text),
        _ => has_query(&entry.text),
    }
}
