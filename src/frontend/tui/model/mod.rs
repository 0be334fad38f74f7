//! What the screen remembers between frames.

pub mod cursor;
pub mod details;
pub mod dialog;
pub mod form;
pub mod install;
pub mod offers;
pub mod search;
pub mod tree;
pub mod usage;

use std::collections::HashMap;
use std::fmt::Display;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ratatui::layout::Rect;
use serde_json::Value;
use tempfile::TempPath;

use self::details::{Details, Tab};
use self::dialog::Dialog;
use self::search::Search;
use self::tree::{Row, Tree};
use self::usage::UsageView;
use super::engines::Engines;
use super::jobs::Reporter;
use super::keys::Mode;
use crate::base::text;
use crate::model::agent::{AgentItem, AgentPluginRow, AgentRow, AgentSkill, DoubledPlugin};
use crate::model::catalog::CatalogTool;
use crate::model::outline::{PluginRow, ServerRow};
use crate::model::plugin::Skill;
use crate::model::snapshot::{JoinedSnapshot, Snapshot};
use crate::model::status::Status;
use crate::model::switch::Switch;
use crate::ops::Backend;

/// How often the screen is drawn while it shows a running time.
const CLOCK_INTERVAL: Duration = Duration::from_millis(500);

pub struct App {
    pub engines: Engines,
    pub backend: Backend,
    pub jobs: Reporter,
    pub joined: JoinedSnapshot,

    /// The workspace and the agents together.
    pub snapshot: Arc<Snapshot>,

    pub tree: Tree,
    pub details: Details,
    pub focus: Focus,

    /// The whole catalog, shown in place of the two panes.
    pub search: Option<Search>,

    /// The same for the ranking by usage.
    pub usage: Option<UsageView>,

    /// The last is on top, and gets the keys.
    pub dialogs: Vec<Dialog>,

    pub flash: Option<Flash>,

    /// Each tool's last arguments, for this run only: they may hold secrets.
    pub last_arguments: HashMap<String, Value>,

    /// What an empty workspace could install; `None` until it has been looked for.
    pub installable: Option<Vec<String>>,

    /// The user has chosen to search the Registry, which holds until they quit.
    pub searches_registry: bool,

    /// The folder of a plugin that was just written here. Once linked, it restarts on a change.
    pub written_plugin: Option<PathBuf>,

    pub terminal_task: Option<TerminalTask>,
    pub is_quitting: bool,

    /// An error that came too late to be shown, and is printed once the terminal is given back.
    pub error_while_quitting: Option<String>,
    pub areas: Areas,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Focus {
    Tree,
    Details,
}

/// A message that is shown in place of the key bar.
pub struct Flash {
    pub text: String,

    /// `None` for an error, which stays until the next key.
    pub until: Option<Instant>,
}

/// Something that needs the terminal itself, and so is left for the event loop to do.
pub enum TerminalTask {
    Edit(EditRequest),
    Copy(String),
    Suspend,

    /// Exit without waiting for the servers to stop.
    ExitNow,
}

/// A file to open in the user's editor.
pub struct EditRequest {
    pub file: PathBuf,
    pub line: Option<usize>,

    /// Set when the file is a temporary one that holds a form's values.
    pub draft: Option<TempPath>,
}

/// Where the last frame put things, for the mouse.
#[derive(Default)]
pub struct Areas {
    pub tree: Rect,
    pub details: Rect,
    pub tabs: Vec<TabArea>,
}

pub struct TabArea {
    pub tab: Tab,
    pub area: Rect,
}

impl App {
    pub fn new(backend: Backend, engines: Engines, jobs: Reporter) -> Self {
        let joined = engines.join_snapshots();
        let snapshot = joined.whole.clone();
        let mut tree = Tree::default();
        tree.rebuild(&snapshot);

        // An empty workspace is not what someone with agents has come to see.
        let second = tree.rows.get(1);
        if second.is_some_and(|shown| matches!(shown.row, Row::Agent(_))) {
            tree.cursor.index = 1;
        }

        Self {
            engines,
            backend,
            jobs,
            joined,
            snapshot,
            tree,
            details: Details::default(),
            focus: Focus::Tree,
            search: None,
            usage: None,
            dialogs: Vec::new(),
            flash: None,
            last_arguments: HashMap::new(),
            installable: None,
            searches_registry: false,
            written_plugin: None,
            terminal_task: None,
            is_quitting: false,
            error_while_quitting: None,
            areas: Areas::default(),
        }
    }

    pub fn mode(&self) -> Mode {
        if let Some(dialog) = self.dialogs.last() {
            return dialog.mode();
        }

        let is_typing = match &self.search {
            Some(search) => search.is_typing,
            None => self.is_typing_filter(),
        };
        if is_typing {
            Mode::Typing
        } else {
            Mode::Browsing
        }
    }

    /// Whether the tree's filter, or the search in the log or the traffic, is being typed.
    pub fn is_typing_filter(&self) -> bool {
        self.tree.is_typing || self.details.log.is_typing
    }

    /// The tab of the details pane, if that pane has the focus.
    pub fn focused_tab(&self) -> Option<Tab> {
        match self.focus {
            Focus::Details => Some(self.details.tab),
            Focus::Tree => None,
        }
    }

    /// The selected plugin of the workspace, or the one of the selected server.
    pub fn plugin(&self) -> Option<&PluginRow> {
        self.tree.selected()?.plugin(&self.snapshot.outline)
    }

    /// The selected agent, or the agent of the selected row.
    pub fn agent(&self) -> Option<&AgentRow> {
        self.tree.selected()?.agent(&self.snapshot.outline)
    }

    /// The selected plugin of an agent, or the one of the selected server or skill.
    pub fn agent_plugin(&self) -> Option<&AgentPluginRow> {
        self.tree.selected()?.agent_plugin(&self.snapshot.outline)
    }

    pub fn doubles(&self) -> Vec<DoubledPlugin> {
        let row = self.tree.selected();
        row.map_or(Vec::new(), |row| row.doubles(&self.snapshot.outline))
    }

    pub fn plugin_skill(&self) -> Option<&Skill> {
        self.tree.selected()?.plugin_skill(&self.snapshot.outline)
    }

    pub fn skill(&self) -> Option<&AgentSkill> {
        self.tree.selected()?.skill(&self.snapshot.outline)
    }

    /// The selected row, if it is itself an agent's plugin, server or skill.
    pub fn agent_item(&self) -> Option<&AgentItem> {
        self.tree.selected()?.agent_item(&self.snapshot.outline)
    }

    /// What `space` flips while no row is marked.
    pub fn switch(&self) -> Switch {
        match self.tree.selected() {
            Some(row) => row.switch(&self.snapshot.outline),
            None => Switch::Absent {
                reason: "There is no row to switch.".to_owned(),
            },
        }
    }

    /// Each once, and none that is `Absent`.
    pub fn marked_switches(&self) -> Vec<Switch> {
        self.tree.marked_switches(&self.snapshot.outline)
    }

    pub fn clear_marks(&mut self) {
        self.tree.marked.clear();
    }

    /// The selected row, if it is itself a server.
    pub fn selected_server(&self) -> Option<&ServerRow> {
        self.tree.selected()?.server(&self.snapshot.outline)
    }

    /// The selected server, or all that are under the selected row.
    pub fn servers(&self) -> &[ServerRow] {
        let Some(row) = self.tree.selected() else {
            return &[];
        };

        let outline = &self.snapshot.outline;
        let range = row.servers(outline);
        outline.servers.get(range).unwrap_or_default()
    }

    /// The selected server, or the only one under the selected row.
    pub fn server(&self) -> Option<&ServerRow> {
        match self.servers() {
            [only] => Some(only),
            _ => None,
        }
    }

    /// The tools of [`Self::servers`].
    pub fn tools(&self) -> Vec<&CatalogTool> {
        self.servers()
            .iter()
            .flat_map(|row| self.snapshot.tools(row))
            .collect()
    }

    /// The selected tool, when a list of tools has the focus.
    pub fn tool(&self) -> Option<&CatalogTool> {
        if let Some(search) = &self.search {
            return search.selected();
        }
        if let Some(usage) = &self.usage {
            return usage.selected_tool();
        }
        if self.focused_tab() != Some(Tab::Tools) {
            return None;
        }
        self.tools().get(self.details.cursor.index).copied()
    }

    /// How soon the screen goes out of date by itself, if it does.
    pub fn next_redraw(&self) -> Option<Duration> {
        let flash_end = self.flash.as_ref().and_then(|flash| flash.until);
        let flash_left = flash_end.map(|end| end.saturating_duration_since(Instant::now()));
        let clock = self.shows_clock().then_some(CLOCK_INTERVAL);
        let usage = self.usage.as_ref().map(UsageView::until_refresh);

        [flash_left, clock, usage].into_iter().flatten().min()
    }

    fn shows_clock(&self) -> bool {
        if let Some(Dialog::Progress(_)) = self.dialogs.last() {
            return true;
        }

        let mut statuses = self.snapshot.live.statuses.values();
        statuses.any(|status| matches!(status, Status::Connecting { .. } | Status::Retrying { .. }))
    }

    /// Shows a message for as long as it takes to read.
    pub fn say(&mut self, text: impl Into<String>) {
        let text = text.into();
        let until = Some(Instant::now() + reading_time(&text));
        self.flash = Some(Flash { text, until });
    }

    /// Shows an error, with its causes, until the next key.
    pub fn show_error(&mut self, error: &impl Display) {
        if self.is_quitting {
            self.error_while_quitting = Some(format!("{error:#}"));
        }

        self.flash = Some(Flash {
            text: text::sentence(&format!("{error:#}")),
            until: None,
        });
    }
}

/// From two seconds for no text, to eight for a long one.
fn reading_time(text: &str) -> Duration {
    let length = text.len().min(200) as u64;
    Duration::from_millis(2000 + 30 * length)
}
