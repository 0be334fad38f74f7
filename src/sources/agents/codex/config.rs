//! Finds Codex's `config.toml` files, and which of a project's it trusts.

use std::path::{Path, PathBuf};

use anyhow::{bail, ensure};

use crate::base::contain;
use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::document::{Node, Syntax};
use crate::model::agent::AgentScope;
use crate::sources::agents::AgentScan;
use crate::sources::agents::file::AgentFile;
use crate::sources::agents::merged::MergedFile;
use crate::sources::agents::repository;

pub const SERVERS: &str = "mcp_servers";
pub const PLUGINS: &str = "plugins";

const PROJECTS: &str = "projects";
const TRUST_HELP: &str = "start Codex in the project, and tell it to trust that folder";

pub struct CodexConfig {
    pub home: PathBuf,

    /// The user's, then those that it trusts of `folders`, present or not.
    pub files: Vec<MergedFile>,

    /// From the repository's root down to the project.
    pub folders: Vec<PathBuf>,
}

pub fn home(scan: &AgentScan<'_>) -> PathBuf {
    scan.home_folder("CODEX_HOME", ".codex")
}

impl CodexConfig {
    pub fn read(scan: &mut AgentScan<'_>) -> Self {
        let mut config = Self {
            home: home(scan),
            files: Vec::new(),
            folders: scan.project.map(folders_down_to).unwrap_or_default(),
        };

        let user_file = AgentFile::new(config.home.join("config.toml"), Syntax::Toml);
        config.add_file(scan, user_file, AgentScope::User);

        for folder in config.folders.clone() {
            if config.is_users_own(&folder) {
                continue;
            }

            let file = project_file(&folder);
            if config.trusts(&folder) {
                config.add_file(scan, file, AgentScope::Project);
            } else if scan.exists(&file.path) {
                let message = "Codex ignores this file, since it does not trust the project";
                let warning =
                    Diagnostic::warning(Code::FileNotRead, &file.path, message, TRUST_HELP);
                scan.diagnostics.push(warning);
            }
        }
        config
    }

    fn add_file(&mut self, scan: &mut AgentScan<'_>, file: AgentFile, scope: AgentScope) {
        self.files.push(MergedFile {
            document: scan.document(&file),
            rank: self.files.len(),
            file,
            scope,
        });
    }

    pub fn user(&self) -> &MergedFile {
        &self.files[0]
    }

    /// The file to write for a scope. An error if Codex would not read it.
    pub fn file_for(&self, scan: &AgentScan<'_>, scope: AgentScope) -> anyhow::Result<&MergedFile> {
        if scope == AgentScope::User {
            return Ok(self.user());
        }

        let project = scan.require_project()?;
        ensure!(
            !self.is_users_own(project),
            "here a project's file is Codex's file for every project; name another with --project"
        );

        let wanted = project_file(project);
        match self.files.iter().find(|merged| merged.file == wanted) {
            Some(file) => Ok(file),
            None => bail!(
                "Codex does not trust {}, so a change for that project would have no effect; {TRUST_HELP}",
                scan.host.abbreviate(project)
            ),
        }
    }

    /// The files of the other projects that Codex trusts. One that is broken is left out.
    pub fn other_projects(&self, scan: &mut AgentScan<'_>) -> Vec<MergedFile> {
        let projects = self.user().at(&[PROJECTS]).map(Node::members);

        let mut files = Vec::new();
        for project in projects.unwrap_or_default() {
            let folder = Path::new(&project.key);
            let file = project_file(folder);

            let is_known = self.files.iter().any(|known| known.file == file);
            let is_trusted = project.value.text("trust_level") == Some("trusted");
            if is_trusted && !is_known && folder.is_absolute() && !self.is_users_own(folder) {
                files.push(MergedFile {
                    document: scan.document(&file),
                    rank: self.files.len(),
                    scope: AgentScope::Project,
                    file,
                });
            }
        }
        files
    }

    /// Whether the `.codex` in a folder is Codex's home.
    fn is_users_own(&self, folder: &Path) -> bool {
        contain::resolve(&folder.join(".codex")) == contain::resolve(&self.home)
    }

    /// Trust in a folder above the repository counts for nothing.
    fn trusts(&self, folder: &Path) -> bool {
        let level_of = |folder: &Path| {
            let keys = [PROJECTS, folder.to_str()?, "trust_level"];
            self.user().at(&keys)?.as_str()
        };

        let root = self.folders.first().map_or(folder, PathBuf::as_path);
        let level = level_of(folder)
            .or_else(|| level_of(root))
            .or_else(|| level_of(&repository::main_worktree(root)?));
        level == Some("trusted")
    }
}

fn project_file(folder: &Path) -> AgentFile {
    AgentFile::new(folder.join(".codex").join("config.toml"), Syntax::Toml)
}

fn folders_down_to(project: &Path) -> Vec<PathBuf> {
    let folders = repository::folders_up_to_root(project).into_iter();
    folders.rev().map(Path::to_owned).collect()
}
