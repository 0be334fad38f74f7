//! Scans a whole workspace into an [`Inventory`].
//!
//! A scan creates nothing and cannot fail. If a settings file turns unreadable, its last good
//! version stays in force.

use std::collections::BTreeSet;
use std::time::Instant;

use super::config::Config;
use super::last_good::SettingsFile;
use super::plugins::{self, Installed};
use super::records::{self, Records};
use super::settings::Settings;
use crate::base::diagnostic::{Code, Diagnostic};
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

/// `plugdeck.json` alone.
pub fn settings(workspace: &Workspace) -> Settings {
    Scanner::new(workspace.clone()).read_settings(&mut Vec::new())
}

/// The variables that any server's `passEnv` names.
pub fn passed_variables(workspace: &Workspace) -> BTreeSet<String> {
    let servers = settings(workspace).servers.into_values();
    servers.flat_map(|server| server.pass_env).collect()
}

/// Scans a workspace repeatedly, and remembers the last good version of its settings files.
pub struct Scanner {
    workspace: Workspace,
    config: SettingsFile<Config>,
    settings: SettingsFile<Settings>,
}

impl Scanner {
    pub fn new(workspace: Workspace) -> Self {
        Self {
            config: SettingsFile::new(workspace.root.join(CONFIG_FILE)),
            settings: SettingsFile::new(workspace.root.join(SETTINGS_FILE)),
            workspace,
        }
    }

    /// When a scan is due even if nothing changes, because a missing file then counts as deleted.
    pub fn next_scan_due(&self) -> Option<Instant> {
        let deadlines = [self.config.deleted_at(), self.settings.deleted_at()];
        deadlines.into_iter().flatten().min()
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
        let mut problems = Vec::new();
        let config = self.config.read(&mut problems, |report| {
            Config::read(report, &self.workspace)
        });

        // The file also holds the user's other settings and keys, which must not be quoted.
        for mut problem in problems {
            problem.excerpt = None;
            diagnostics.push(problem);
        }
        config.unwrap_or_else(|| Config::unreadable(&self.config.path))
    }

    fn read_settings(&mut self, diagnostics: &mut Vec<Diagnostic>) -> Settings {
        let settings = self.settings.read(diagnostics, Settings::read);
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
