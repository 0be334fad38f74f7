//! Scans a whole workspace into an [`Inventory`].
//!
//! A scan creates nothing and cannot fail. If a settings file turns unreadable, its last good
//! version stays in force.

use std::path::Path;

use super::config::Config;
use super::plugins::{self, Installed};
use super::records::{self, Records};
use super::settings::Settings;
use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::document::{Document, Report};
use crate::base::text;
use crate::model::workspace::{CONFIG_FILE, SETTINGS_FILE, Workspace};

pub struct Inventory {
    pub workspace: Workspace,

    /// In name order.
    pub plugins: Vec<Installed>,

    pub config: Config,
    pub settings: Settings,
    pub records: Records,

    /// Problems in the workspace's own files.
    pub diagnostics: Vec<Diagnostic>,
}

pub fn scan(workspace: &Workspace) -> Inventory {
    Scanner::new(workspace.clone()).scan()
}

/// Scans a workspace repeatedly, and remembers the last good version of its settings files.
pub struct Scanner {
    workspace: Workspace,
    last_good_config: Option<Config>,
    last_good_settings: Option<Settings>,
}

impl Scanner {
    pub fn new(workspace: Workspace) -> Self {
        Self {
            workspace,
            last_good_config: None,
            last_good_settings: None,
        }
    }

    pub fn scan(&mut self) -> Inventory {
        let mut diagnostics = Vec::new();
        let config = self.read_config(&mut diagnostics);
        let settings = self.read_settings(&mut diagnostics);
        let records = self.read_records(&mut diagnostics);
        let plugins = self.read_plugins(&mut diagnostics);

        Inventory {
            workspace: self.workspace.clone(),
            plugins,
            config,
            settings,
            records,
            diagnostics,
        }
    }

    fn read_config(&mut self, diagnostics: &mut Vec<Diagnostic>) -> Config {
        let root = &self.workspace.root;
        let mut problems = Vec::new();
        let config = read_or_last_good(
            &root.join(CONFIG_FILE),
            &mut self.last_good_config,
            &mut problems,
            |report| Config::read(report, root),
        );

        // The file also holds the user's other settings and keys, which must not be quoted.
        for mut problem in problems {
            problem.excerpt = None;
            diagnostics.push(problem);
        }
        config.unwrap_or_default()
    }

    fn read_settings(&mut self, diagnostics: &mut Vec<Diagnostic>) -> Settings {
        let settings = read_or_last_good(
            &self.workspace.root.join(SETTINGS_FILE),
            &mut self.last_good_settings,
            diagnostics,
            Settings::read,
        );
        settings.unwrap_or_else(Settings::unreadable)
    }

    fn read_records(&self, diagnostics: &mut Vec<Diagnostic>) -> Records {
        match Records::read(&self.workspace) {
            Ok(records) => records,
            Err(error) => {
                diagnostics.push(Diagnostic::warning(
                    Code::FileUnreadable,
                    &self.workspace.root.join(records::FILE),
                    format!("{error:#}"),
                    "repair the file, or delete it and install those plugins again",
                ));
                Records::default()
            }
        }
    }

    fn read_plugins(&self, diagnostics: &mut Vec<Diagnostic>) -> Vec<Installed> {
        match plugins::plugin_names(&self.workspace) {
            Ok(names) => plugins::load_all(&self.workspace, &names),
            Err(error) => {
                diagnostics.push(Diagnostic::error(
                    Code::FileUnreadable,
                    &self.workspace.plugins_dir(),
                    format!("cannot read the plugins folder: {}", text::cause(&error)),
                    "make it a folder that you may read",
                ));
                Vec::new()
            }
        }
    }
}

/// Reads a settings file, which may be missing. `None` when it is unusable and always has been.
fn read_or_last_good<T: Clone + Default>(
    path: &Path,
    last_good: &mut Option<T>,
    diagnostics: &mut Vec<Diagnostic>,
    read: impl FnOnce(&mut Report<'_>) -> Option<T>,
) -> Option<T> {
    if !path.exists() {
        *last_good = Some(T::default());
        return last_good.clone();
    }

    match Document::read(path) {
        Ok(document) => {
            let mut report = Report::new(&document, diagnostics);
            if let Some(current) = read(&mut report) {
                *last_good = Some(current);
            }
        }
        Err(mut problem) => {
            if last_good.is_some() {
                let note = "; until then its last good version stays in force";
                problem.help.push_str(note);
            }
            diagnostics.push(*problem);
        }
    }
    last_good.clone()
}
