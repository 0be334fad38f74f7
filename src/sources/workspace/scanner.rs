//! Scans a whole workspace into an [`Inventory`].
//!
//! A scan creates nothing and cannot fail. If a settings file turns unreadable, its last good
//! version stays in force.

use std::collections::BTreeSet;
use std::time::Instant;

use super::config::{Config, OwnServer};
use super::last_good::SettingsFile;
use super::plugins::{self, Installed};
use super::records::{self, Records};
use super::settings::Settings;
use super::{mcp_file, source_files, vellum};
use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::text;
use crate::model::server::ServerId;
use crate::model::workspace::{CONFIG_FILE, MCP_FILE, OwnServersFile, SETTINGS_FILE, Workspace};

pub struct Inventory {
    pub workspace: Workspace,

    /// In name order.
    pub plugins: Vec<Installed>,

    /// Those of `mcp.json`, and then those of `config.json`.
    pub own_servers: Vec<OwnServer>,

    pub own_servers_file: OwnServersFile,

    /// Without its servers.
    pub config: Config,

    pub settings: Settings,
    pub records: Records,

    /// Problems in the workspace's own files.
    pub diagnostics: Vec<Diagnostic>,
}

impl Inventory {
    /// Whether it is the workspace of today's Vellum.
    pub fn follows_vellum(&self) -> bool {
        self.workspace.is_vellums && self.own_servers_file == OwnServersFile::Mcp
    }

    pub fn global_max_tools(&self) -> Option<usize> {
        let default = self.follows_vellum().then_some(vellum::GLOBAL_MAX_TOOLS);
        self.config.global_max_tools.or(default)
    }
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
    mcp_file: SettingsFile<Vec<OwnServer>>,
    settings: SettingsFile<Settings>,
}

impl Scanner {
    pub fn new(workspace: Workspace) -> Self {
        Self {
            config: SettingsFile::new(workspace.root.join(CONFIG_FILE)),
            mcp_file: SettingsFile::new(workspace.root.join(MCP_FILE)),
            settings: SettingsFile::new(workspace.root.join(SETTINGS_FILE)),
            workspace,
        }
    }

    /// When a scan is due even if nothing changes, because a missing file then counts as deleted.
    pub fn next_scan_due(&self) -> Option<Instant> {
        let deadlines = [
            self.config.deleted_at(),
            self.mcp_file.deleted_at(),
            self.settings.deleted_at(),
        ];
        deadlines.into_iter().flatten().min()
    }

    pub fn scan(&mut self) -> Inventory {
        let mut diagnostics = Vec::new();
        let mut config = self.read_config(&mut diagnostics);
        let mut own_servers = self.read_mcp_file(&mut diagnostics);

        // These files hold the user's other settings and keys, which must not be quoted.
        for problem in &mut diagnostics {
            problem.excerpt = None;
        }

        let settings = self.read_settings(&mut diagnostics);
        for OwnServer { entry, .. } in &mut own_servers {
            let overrides = settings.servers.get(&ServerId::new(&entry.key));
            entry.disabled = settings.is_unreadable || overrides.is_some_and(|it| it.is_disabled);
        }

        let own_servers_file = self.own_servers_file();
        for server in config.servers.drain(..) {
            let is_shadowed = own_servers
                .iter()
                .any(|it| it.entry.key == server.entry.key);
            if own_servers_file == OwnServersFile::Mcp {
                diagnostics.extend(self.left_behind_warning(&server, is_shadowed));
            }
            own_servers.extend((!is_shadowed).then_some(server));
        }

        let records = self.read_records(&mut diagnostics);
        let mut plugins = self.read_plugins(&mut diagnostics);
        for installed in &mut plugins {
            source_files::stamp(installed, &settings);
        }

        Inventory {
            workspace: self.workspace.clone(),
            plugins,
            own_servers,
            own_servers_file,
            config,
            settings,
            records,
            diagnostics,
        }
    }

    fn read_config(&mut self, diagnostics: &mut Vec<Diagnostic>) -> Config {
        let config = self
            .config
            .read(diagnostics, |report| Config::read(report, &self.workspace));
        config.unwrap_or_else(|| Config::unreadable(&self.config.path))
    }

    fn read_mcp_file(&mut self, diagnostics: &mut Vec<Diagnostic>) -> Vec<OwnServer> {
        let servers = self.mcp_file.read(diagnostics, |report| {
            mcp_file::read(report, &self.workspace)
        });
        servers.unwrap_or_default()
    }

    fn own_servers_file(&self) -> OwnServersFile {
        if self.mcp_file.exists() || vellum::has_moved_servers(&self.workspace) {
            OwnServersFile::Mcp
        } else {
            OwnServersFile::Config
        }
    }

    /// For a server in `config.json`, in a workspace that has moved on to `mcp.json`.
    fn left_behind_warning(&self, server: &OwnServer, is_shadowed: bool) -> Option<Diagnostic> {
        let id = &server.entry.key;
        let path = &self.config.path;

        let mut warning = if is_shadowed {
            let message = format!("the server `{id}` is overridden by the one in {MCP_FILE}");
            Diagnostic::warning(Code::Overridden, path, message, "delete this entry")
        } else if self.workspace.is_vellums {
            let message = format!("Vellum does not run `{id}`, since it reads only {MCP_FILE} now");
            let help = format!("move its `transport` to `mcpServers.{id}` there");
            Diagnostic::warning(Code::NotInVellum, path, message, help)
        } else {
            return None;
        };

        warning.line = Some(server.entry.line);
        Some(warning)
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
