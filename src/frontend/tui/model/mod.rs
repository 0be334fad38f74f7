//! What the screen remembers between frames.

pub mod cursor;
pub mod details;
pub mod dialog;
pub mod form;
pub mod search;
pub mod tree;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ratatui::layout::Rect;
use serde_json::Value;

use self::details::{Details, Tab};
use self::dialog::Dialog;
use self::search::Search;
use self::tree::{Row, Tree};
use super::jobs::Reporter;
use super::keys::Mode;
use crate::model::catalog::CatalogTool;
use crate::model::outline::{PluginRow, ServerRow};
use crate::model::snapshot::Snapshot;
use crate::model::status::Status;
use crate::model::switch::Switch;
use crate::ops::{Backend, Engine};

pub struct App {
    pub engine: Engine,
    pub backend: Backend,
    pub jobs: Reporter,
    pub snapshot: Arc<Snapshot>,
    pub tree: Tree,
    pub details: Details,
    pub focus: Focus,
    /// The whole catalog, shown in place of the two panes.
    pub search: Option<Search>,
    /// The last is on top, and gets the keys.
    pub dialogs: Vec<Dialog>,
    pub flash: Option<Flash>,
    /// Each tool's last arguments, for this run only: they may hold secrets.
    pub remembered: HashMap<String, Value>,
    /// What an empty workspace could install; `None` until it has been looked for.
    pub installable: Option<Vec<String>>,
    pub terminal_task: Option<TerminalTask>,
    pub is_quitting: bool,
    pub areas: Areas,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Focus {
    Tree,
    Details,
}

pub struct Flash {
    pub text: String,
    /// An error has no end, and stays until the next key.
    pub until: Option<Instant>,
}

/// Something that needs the terminal itself.
pub enum TerminalTask {
    /// With a `draft`, the file holds a form's arguments.
    Edit {
        file: PathBuf,
        line: Option<usize>,
        draft: Option<tempfile::TempPath>,
    },
    Copy(String),
    Suspend,
    LeaveNow,
}

/// Where the last frame put things, for the mouse.
#[derive(Default)]
pub struct Areas {
    pub tree: Rect,
    pub details: Rect,
    pub tabs: Vec<(Rect, Tab)>,
}

impl App {
    pub fn new(backend: Backend, engine: Engine, jobs: Reporter) -> Self {
        let snapshot = engine.snapshot();
        let mut tree = Tree::default();
        tree.rebuild(&snapshot);
        Self {
            engine,
            backend,
            jobs,
            snapshot,
            tree,
            details: Details::default(),
            focus: Focus::Tree,
            search: None,
            dialogs: Vec::new(),
            flash: None,
            remembered: HashMap::new(),
            installable: None,
            terminal_task: None,
            is_quitting: false,
            areas: Areas::default(),
        }
    }

    pub fn mode(&self) -> Mode {
        match (self.dialogs.last(), &self.search) {
            (Some(Dialog::Form(_) | Dialog::Sources(_) | Dialog::SignIn(_)), _) => Mode::Typing,
            (Some(Dialog::Confirm(_)), _) => Mode::Confirming,
            (None, Some(search)) if search.is_typing => Mode::Typing,
            (None, None) if self.tree.is_typing || self.details.log.is_typing => Mode::Typing,
            _ => Mode::Browsing,
        }
    }

    /// The selected row's plugin.
    pub fn plugin(&self) -> Option<&PluginRow> {
        match self.tree.selected()? {
            Row::Plugin(at) => self.snapshot.outline.plugins.get(*at),
            Row::Server { at, .. } => self
                .snapshot
                .outline
                .plugin(self.snapshot.outline.servers.get(*at)?.origin.plugin()?),
            Row::File(_) => None,
        }
    }

    /// What `space` flips. A plugin's server goes with its plugin.
    pub fn switch(&self) -> Switch {
        if let Some(plugin) = self.plugin() {
            return plugin.switch();
        }
        match self.selected_server() {
            Some(row) => row.switch(),
            None => Switch::Absent {
                reason: "A file cannot be switched off; select a plugin, or one of its servers."
                    .to_owned(),
            },
        }
    }

    /// The selected row, if it is itself a server.
    pub fn selected_server(&self) -> Option<&ServerRow> {
        match self.tree.selected()? {
            Row::Server { .. } => self.server(),
            Row::Plugin(_) | Row::File(_) => None,
        }
    }

    /// The selected server, or all that are under the selected row.
    pub fn servers(&self) -> &[ServerRow] {
        let outline = &self.snapshot.outline;
        self.tree
            .selected()
            .and_then(|row| outline.servers.get(row.servers(outline)))
            .unwrap_or_default()
    }

    /// The one server that the selection stands for.
    pub fn server(&self) -> Option<&ServerRow> {
        if let [only] = self.servers() {
            Some(only)
        } else {
            None
        }
    }

    pub fn tools(&self) -> Vec<&CatalogTool> {
        self.servers()
            .iter()
            .flat_map(|row| self.snapshot.tools(row))
            .collect()
    }

    /// The tool that keys act on, when a list of tools has them.
    pub fn tool(&self) -> Option<&CatalogTool> {
        match &self.search {
            Some(search) => search.selected(),
            None if self.focus == Focus::Details && self.details.tab == Tab::Tools => {
                self.tools().get(self.details.cursor.index).copied()
            }
            None => None,
        }
    }

    /// How soon the screen goes out of date by itself: never, unless it shows a clock.
    pub fn next_redraw(&self) -> Option<Duration> {
        let is_timed =
            |status: &Status| matches!(status, Status::Connecting { .. } | Status::Retrying { .. });
        let is_working = matches!(self.dialogs.last(), Some(Dialog::Working(_)));
        let clock = (is_working || self.snapshot.live.statuses.values().any(is_timed))
            .then_some(Duration::from_millis(500));
        let flash = self
            .flash
            .as_ref()
            .and_then(|flash| Some(flash.until?.saturating_duration_since(Instant::now())));
        clock.into_iter().chain(flash).min()
    }

    pub fn say(&mut self, text: impl Into<String>) {
        let text: String = text.into();
        let reading_time = Duration::from_millis(2000 + 30 * text.len().min(200) as u64);
        self.flash = Some(Flash {
            text,
            until: Some(Instant::now() + reading_time),
        });
    }

    pub fn complain(&mut self, error: &impl std::fmt::Display) {
        self.flash = Some(Flash {
            text: crate::base::text::sentence(&format!("{error:#}")),
            until: None,
        });
    }
}
