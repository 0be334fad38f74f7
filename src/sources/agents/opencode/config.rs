//! Finds OpenCode's files and folders, in the order in which it merges them.

use std::path::{Path, PathBuf};

use anyhow::Context;

use crate::base::document::Syntax;
use crate::model::agent::AgentScope;
use crate::sources::agents::AgentScan;
use crate::sources::agents::file::AgentFile;
use crate::sources::agents::merged::MergedFile;

const OWN_FOLDER: &str = ".opencode";
const USUAL_NAME: &str = "opencode.json";
const FILE_NAMES: [&str; 2] = [USUAL_NAME, "opencode.jsonc"];

pub struct OpencodeConfig {
    /// The weakest first, present or not.
    pub files: Vec<MergedFile>,

    /// Those that hold plugins and skills, the weakest first.
    pub folders: Vec<OpencodeFolder>,

    /// From the project up to its repository's root, or without one, all the way.
    pub ancestors: Vec<PathBuf>,
}

#[derive(Clone)]
pub struct OpencodeFolder {
    pub path: PathBuf,
    pub scope: AgentScope,
}

pub fn global_folder(scan: &AgentScan<'_>) -> PathBuf {
    scan.home_folder("XDG_CONFIG_HOME", ".config")
        .join("opencode")
}

fn named_path(scan: &AgentScan<'_>, variable: &str) -> Option<PathBuf> {
    Some(scan.working_folder().join(scan.host.var_os(variable)?))
}

pub fn is_found(scan: &mut AgentScan<'_>) -> bool {
    let mut paths = vec![global_folder(scan), scan.host.home.join(OWN_FOLDER)];
    paths.extend(named_path(scan, "OPENCODE_CONFIG"));
    paths.extend(named_path(scan, "OPENCODE_CONFIG_DIR"));
    paths.iter().any(|path| scan.exists(path))
}

pub fn is_set(scan: &AgentScan<'_>, flag: &str) -> bool {
    let value = scan.host.var(flag).unwrap_or_default();
    value == "1" || value.eq_ignore_ascii_case("true")
}

/// For a path that a variable or a setting names.
pub fn scope_of(scan: &AgentScan<'_>, path: &Path) -> AgentScope {
    let holds_path =
        |project: &Path| path.starts_with(project) && !scan.host.home.starts_with(project);
    if scan.project.is_some_and(holds_path) {
        AgentScope::Project
    } else {
        AgentScope::User
    }
}

impl OpencodeConfig {
    pub fn read(scan: &mut AgentScan<'_>) -> Self {
        let global = global_folder(scan);
        let mut config = Self {
            files: Vec::new(),
            folders: Vec::new(),
            ancestors: scan.project.map(ancestors).unwrap_or_default(),
        };

        config.add_file(scan, global.join("config.json"), AgentScope::User);
        config.add_folder(scan, global, AgentScope::User);
        if let Some(path) = named_path(scan, "OPENCODE_CONFIG") {
            let scope = scope_of(scan, &path);
            config.add_file(scan, path, scope);
        }

        if !is_set(scan, "OPENCODE_DISABLE_PROJECT_CONFIG") {
            config.add_project(scan);
        }

        config.add_folder(scan, scan.host.home.join(OWN_FOLDER), AgentScope::User);
        if let Some(path) = named_path(scan, "OPENCODE_CONFIG_DIR") {
            let scope = scope_of(scan, &path);
            config.add_folder(scan, path, scope);
        }
        config
    }

    /// Of the plain files the nearest wins, and of the `.opencode` folders the farthest.
    fn add_project(&mut self, scan: &mut AgentScan<'_>) {
        let ancestors = self.ancestors.clone();
        for folder in ancestors.iter().rev() {
            for name in FILE_NAMES {
                self.add_file(scan, folder.join(name), AgentScope::Project);
            }
        }

        let home = &scan.host.home;
        for folder in ancestors.iter().filter(|folder| *folder != home) {
            self.add_folder(scan, folder.join(OWN_FOLDER), AgentScope::Project);
        }
    }

    fn add_folder(&mut self, scan: &mut AgentScan<'_>, path: PathBuf, scope: AgentScope) {
        if self.folders.iter().any(|known| known.path == path) {
            return;
        }

        for name in FILE_NAMES {
            self.add_file(scan, path.join(name), scope);
        }
        self.folders.push(OpencodeFolder { path, scope });
    }

    fn add_file(&mut self, scan: &mut AgentScan<'_>, path: PathBuf, scope: AgentScope) {
        if self.files.iter().any(|known| known.path() == path) {
            return;
        }

        // OpenCode takes an empty file for one with no settings.
        scan.note(&path);
        let is_empty = path.metadata().is_ok_and(|metadata| metadata.len() == 0);

        let file = AgentFile::new(path, Syntax::Jsonc);
        self.files.push(MergedFile {
            document: if is_empty { None } else { scan.document(&file) },
            rank: self.files.len(),
            file,
            scope,
        });
    }

    /// The file to write for a scope: the strongest that is there, else a new `opencode.json`.
    pub fn file_for(&self, scan: &AgentScan<'_>, scope: AgentScope) -> anyhow::Result<&MergedFile> {
        let folder = match scope {
            AgentScope::User => global_folder(scan),
            AgentScope::Project | AgentScope::Local => scan.require_project()?.to_owned(),
        };
        let own_folder = folder.join(OWN_FOLDER);

        let is_candidate = |file: &&MergedFile| {
            let parent = file.path().parent();
            file.scope == scope.without_local()
                && (parent == Some(&folder) || parent == Some(&own_folder))
        };
        let mut candidates = self.files.iter().filter(is_candidate);

        let present = candidates.clone().rfind(|file| file.path().exists());
        present
            .or_else(|| candidates.find(|file| file.path().ends_with(USUAL_NAME)))
            .context(
                "OpenCode reads no file of this project's; is OPENCODE_DISABLE_PROJECT_CONFIG set?",
            )
    }

    /// For a thing of this scope that no file declares. The user's, where a project's are not read.
    pub fn default_file(&self, scan: &AgentScan<'_>, scope: AgentScope) -> &MergedFile {
        self.file_for(scan, scope)
            .or_else(|_| self.file_for(scan, AgentScope::User))
            .unwrap_or(&self.files[0])
    }
}

fn ancestors(project: &Path) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    for folder in project.ancestors() {
        folders.push(folder.to_owned());
        if folder.join(".git").exists() {
            break;
        }
    }
    folders
}
