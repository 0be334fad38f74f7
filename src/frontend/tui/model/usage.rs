//! The ranking of servers and tools by their use, which takes the place of the two panes.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::cursor::Cursor;
use crate::frontend::tui::jobs::Job;
use crate::model::catalog::CatalogTool;
use crate::model::server::ServerId;
use crate::model::snapshot::Snapshot;
use crate::model::usage::{ServerUsage, ToolUsage, UsageReport};

/// A call changes no snapshot, so the counts are read again this often while they are in view.
const REFRESH_INTERVAL: Duration = Duration::from_secs(5);

pub struct UsageView {
    /// `None` until it has been read.
    pub report: Option<UsageReport>,

    pub rows: Vec<UsageRow>,
    pub cursor: Cursor,

    /// As of when the report was last asked for.
    pub snapshot: Arc<Snapshot>,
    pub asked_at: Instant,

    pub _job: Option<Job>,
}

/// Indices into the report.
#[derive(Clone, Copy)]
pub enum UsageRow {
    Total,
    Server(usize),
    Tool { server: usize, tool: usize },
}

/// What a row is about. With no server, it is the total.
#[derive(Clone, Copy, Default)]
pub struct UsageSubject<'a> {
    pub server: Option<&'a ServerUsage>,
    pub tool: Option<&'a ToolUsage>,
}

impl UsageView {
    pub fn new(snapshot: Arc<Snapshot>) -> Self {
        Self {
            report: None,
            rows: Vec::new(),
            cursor: Cursor::default(),
            snapshot,
            asked_at: Instant::now(),
            _job: None,
        }
    }

    /// Whether the tools and their switches are still those that the report has.
    pub fn is_from(&self, snapshot: &Snapshot) -> bool {
        Arc::ptr_eq(&self.snapshot.catalog, &snapshot.catalog)
            && Arc::ptr_eq(&self.snapshot.outline, &snapshot.outline)
    }

    pub fn until_refresh(&self) -> Duration {
        REFRESH_INTERVAL.saturating_sub(self.asked_at.elapsed())
    }

    /// The selection stays on what it was on.
    pub fn show(&mut self, report: UsageReport) {
        let selected = self.selected().name();

        self.rows = vec![UsageRow::Total];
        for (server, usage) in report.servers.iter().enumerate() {
            let tools = (0..usage.tools.len()).map(|tool| UsageRow::Tool { server, tool });
            self.rows.push(UsageRow::Server(server));
            self.rows.extend(tools);
        }
        self.report = Some(report);

        let mut rows = self.rows.iter();
        let position = rows.position(|row| row.subject(self.report.as_ref()).name() == selected);
        self.cursor.index = position.unwrap_or(self.cursor.index);
    }

    pub fn selected(&self) -> UsageSubject<'_> {
        let row = self.rows.get(self.cursor.index);
        row.map(|row| row.subject(self.report.as_ref()))
            .unwrap_or_default()
    }

    pub fn selected_tool(&self) -> Option<&CatalogTool> {
        self.selected().tool?.item.as_ref()
    }
}

impl UsageRow {
    pub fn subject(self, report: Option<&UsageReport>) -> UsageSubject<'_> {
        let (server, tool) = match self {
            Self::Total => (None, None),
            Self::Server(server) => (Some(server), None),
            Self::Tool { server, tool } => (Some(server), Some(tool)),
        };

        let server = server.and_then(|index| report?.servers.get(index));
        let tool = tool.and_then(|index| server?.tools.get(index));
        UsageSubject { server, tool }
    }
}

impl UsageSubject<'_> {
    fn name(self) -> (Option<ServerId>, Option<String>) {
        let server = self.server.map(|server| server.id.clone());
        (server, self.tool.map(|tool| tool.name.clone()))
    }
}
