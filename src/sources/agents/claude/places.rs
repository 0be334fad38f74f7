//! Where Claude Code's files are, for the user and for a project.

use std::path::{Path, PathBuf};

use anyhow::Context;

use crate::base::contain;
use crate::base::document::Syntax;
use crate::model::agent::AgentScope;
use crate::sources::agents::AgentScan;
use crate::sources::agents::file::{AgentFile, AgentLock};
use crate::sources::agents::repository;

const FOLDER_VARIABLE: &str = "CLAUDE_CONFIG_DIR";
const LOCAL_SETTINGS: &str = ".claude/settings.local.json";

pub const SERVERS: &str = "mcpServers";
pub const PROJECT_SERVERS_FILE: &str = ".mcp.json";

pub struct ClaudePlaces {
    /// `~/.claude`.
    pub folder: PathBuf,

    /// `~/.claude.json`.
    pub state_file: AgentFile,

    pub plugins_folder: PathBuf,

    /// With its links resolved, as a project's are.
    pub home: PathBuf,

    pub project: Option<ClaudeProject>,
}

pub struct ClaudeProject {
    /// Where Claude Code is started.
    pub folder: PathBuf,

    /// The top of its git worktree, if it is in one.
    pub worktree: Option<PathBuf>,

    /// The repository's main worktree, which all others share their private state with. Outside
    /// git, the folder itself.
    pub root: PathBuf,

    /// Its name under `projects` in `.claude.json`.
    pub key: String,
}

pub fn user_folder(scan: &AgentScan<'_>) -> PathBuf {
    scan.home_folder(FOLDER_VARIABLE, ".claude")
}

impl ClaudePlaces {
    pub fn find(scan: &AgentScan<'_>) -> Self {
        let home = &scan.host.home;
        let folder = user_folder(scan);
        let state_folder = scan.home_folder(FOLDER_VARIABLE, "");

        let plugins_folder = match scan.host.var_os("CLAUDE_CODE_PLUGIN_CACHE_DIR") {
            Some(named) => scan.working_folder().join(named),
            None => folder.join("plugins"),
        };

        Self {
            state_file: locked_file(state_folder.join(".claude.json")),
            folder,
            plugins_folder,
            home: contain::resolve(home).unwrap_or_else(|| home.clone()),
            project: scan.project.map(ClaudeProject::at),
        }
    }

    pub fn require_project(&self) -> anyhow::Result<&ClaudeProject> {
        let project = self.project.as_ref();
        project.context("there is no project here; name one with --project")
    }

    /// Whether the `.claude` in this folder is the user's own.
    pub fn is_users(&self, folder: &Path) -> bool {
        contain::resolve(&folder.join(".claude")) == contain::resolve(&self.folder)
    }

    /// The settings that a switch of this scope goes to.
    pub fn settings_file(&self, scope: AgentScope) -> anyhow::Result<AgentFile> {
        if scope == AgentScope::User {
            return Ok(locked_file(self.folder.join("settings.json")));
        }

        // In the home folder, the project's shared file would speak for every project.
        let project = self.require_project()?;
        if scope == AgentScope::Project && !self.is_users(&project.folder) {
            return Ok(locked_file(project.folder.join(".claude/settings.json")));
        }

        let uses_root = project.root != self.home && !cfg!(windows);
        let folder = if uses_root {
            &project.root
        } else {
            &project.folder
        };
        Ok(locked_file(folder.join(LOCAL_SETTINGS)))
    }

    /// Local settings in a subfolder or a linked worktree, which still count below the root's.
    pub fn nearby_local_settings(&self) -> Option<AgentFile> {
        let project = self.project.as_ref()?;
        Some(locked_file(project.folder.join(LOCAL_SETTINGS)))
    }

    pub fn servers_file(&self, scope: AgentScope) -> anyhow::Result<AgentFile> {
        if scope != AgentScope::Project {
            return Ok(self.state_file.clone());
        }

        let path = self.require_project()?.folder.join(PROJECT_SERVERS_FILE);
        Ok(AgentFile::new(path, Syntax::Json))
    }

    pub fn servers_keys(&self, scope: AgentScope) -> anyhow::Result<Vec<&str>> {
        Ok(match scope {
            AgentScope::User | AgentScope::Project => vec![SERVERS],
            AgentScope::Local => self.require_project()?.keys(SERVERS).to_vec(),
        })
    }
}

impl ClaudeProject {
    fn at(folder: &Path) -> Self {
        let worktree = repository::root(folder);
        let top = worktree.unwrap_or(folder);
        let root = repository::main_worktree(top).unwrap_or_else(|| top.to_owned());

        let key = root.to_string_lossy();
        Self {
            folder: folder.to_owned(),
            worktree: worktree.map(Path::to_owned),
            key: key.replace(std::path::MAIN_SEPARATOR, "/"),
            root,
        }
    }

    /// The path of one of its keys in `.claude.json`.
    pub fn keys<'a>(&'a self, key: &'a str) -> [&'a str; 3] {
        ["projects", &self.key, key]
    }
}

fn locked_file(path: PathBuf) -> AgentFile {
    AgentFile {
        lock: AgentLock::Folder(path.with_extension("json.lock")),
        path,
        syntax: Syntax::Json,
    }
}
