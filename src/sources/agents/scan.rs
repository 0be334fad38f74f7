//! An agent's way to the disk, which notes each path that it looks at, so that it can be watched.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;

use super::declaration::{self, Declaration};
use super::file::{AgentFile, MAX_FILE_BYTES};
use super::{AgentInventory, AgentReading, repository};
use crate::base::contain;
use crate::base::diagnostic::Diagnostic;
use crate::base::document::{self, Document, Member, Node, Report};
use crate::base::host::Host;
use crate::model::agent::{AgentName, ItemId, ItemKind, LinkState};
use crate::model::project::Project;
use crate::sources::watch::WatchedPaths;
use crate::sources::workspace::delivered;

pub struct AgentScan<'a> {
    pub agent: AgentName,
    pub host: &'a Host,

    /// The folder that the agent is taken to be started in.
    pub project: Option<&'a Path>,

    pub diagnostics: Vec<Diagnostic>,
    paths: WatchedPaths,
}

impl<'a> AgentScan<'a> {
    pub fn new(agent: AgentName, host: &'a Host, project: &'a Project) -> Self {
        Self {
            agent,
            host,
            project: project.folder(),
            diagnostics: Vec::new(),
            paths: WatchedPaths::default(),
        }
    }

    pub fn id(&self, kind: ItemKind, name: &str) -> ItemId {
        ItemId {
            agent: self.agent,
            kind,
            name: name.to_owned(),
        }
    }

    pub fn require_project(&self) -> anyhow::Result<&'a Path> {
        self.project
            .context("there is no project here; name one with --project")
    }

    /// In a project that is the home folder, everything lies inside, and nothing came with it.
    pub fn came_with_project(&self, path: &Path) -> bool {
        let holds_home = |folder: &Path| self.host.home.starts_with(folder);
        let holds_path = |folder: &Path| {
            path.starts_with(folder) || contain::resolve_within(path, folder).is_some()
        };

        let root = self.project.and_then(repository::root);
        let mut folders = self.project.into_iter().chain(root);
        folders.any(|folder| !holds_home(folder) && holds_path(folder))
    }

    /// Where the agent starts its servers, unless an entry says otherwise.
    pub fn working_folder(&self) -> &'a Path {
        self.project.unwrap_or(&self.host.home)
    }

    /// The folder that a variable of the agent's names, else `usual` in the home folder.
    pub fn home_folder(&self, variable: &str, usual: &str) -> PathBuf {
        match self.host.var_os(variable) {
            Some(named) => self.working_folder().join(named),
            None => self.host.home.join(usual),
        }
    }

    /// Where desktop programs keep their settings.
    pub fn settings_folder(&self) -> PathBuf {
        if cfg!(target_os = "macos") {
            self.host.home.join("Library/Application Support")
        } else if cfg!(windows) {
            self.home_folder("APPDATA", "AppData/Roaming")
        } else {
            self.home_folder("XDG_CONFIG_HOME", ".config")
        }
    }

    /// Notes a path that was read some other way.
    pub fn note(&mut self, path: &Path) {
        self.paths.add(path);
    }

    pub fn note_listing(&mut self, folder: &Path) {
        self.paths.add_listing(folder);
    }

    pub fn exists(&mut self, path: &Path) -> bool {
        self.note(path);
        path.exists()
    }

    /// The folders in `folder` and the links to folders, in name order.
    pub fn subfolders(&mut self, folder: &Path) -> Vec<PathBuf> {
        self.note_listing(folder);

        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        let mut subfolders: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
        subfolders.retain(|path| path.is_dir());
        subfolders.sort();
        subfolders
    }

    /// `None` for a file that is absent, or broken and then reported.
    pub fn document(&mut self, file: &AgentFile) -> Option<Document> {
        self.document_parts(file, &[])
    }

    /// Like [`Self::document`], for an agent that takes an empty file as none.
    pub fn document_unless_empty(&mut self, file: &AgentFile) -> Option<Document> {
        self.note(&file.path);
        if file.path.metadata().is_ok_and(|found| found.len() == 0) {
            return None;
        }
        self.document(file)
    }

    /// Like [`Self::document`], for a large file of which only these paths of keys are needed.
    pub fn document_parts(&mut self, file: &AgentFile, parts: &[&[&str]]) -> Option<Document> {
        self.note(&file.path);
        if document::is_absent(&file.path) {
            return None;
        }

        match Document::read_parts(&file.path, file.syntax, MAX_FILE_BYTES, parts) {
            Ok(document) => {
                Report::new(&document, &mut self.diagnostics).root()?;
                Some(document)
            }
            Err(problem) => {
                self.diagnostics.push(*problem);
                None
            }
        }
    }

    /// Like [`Self::document_parts`], but a broken file is an error, and an empty one is none.
    pub fn require_parts(
        &mut self,
        file: &AgentFile,
        parts: &[&[&str]],
    ) -> anyhow::Result<Option<Document>> {
        if file.path.metadata().is_ok_and(|found| found.len() == 0) {
            return Ok(None);
        }

        let known_problems = self.diagnostics.len();
        let document = self.document_parts(file, parts);
        match self.diagnostics.drain(known_problems..).next_back() {
            Some(problem) if document.is_none() => Err(problem.into_error()),
            _ => Ok(document),
        }
    }

    /// Like [`Self::document`]. The report of a broken file also says what the agent then does.
    pub fn document_or_else(&mut self, file: &AgentFile, consequence: &str) -> Option<Document> {
        let known_problems = self.diagnostics.len();
        let document = self.document(file);

        if document.is_none()
            && let Some(problem) = self.diagnostics[known_problems..].last_mut()
        {
            problem.message = format!("{}, so {consequence}", problem.message);
        }
        document
    }

    pub fn report<'r>(&'r mut self, document: &'r Document) -> Report<'r> {
        Report::resume(document, &mut self.diagnostics)
    }

    /// Reads each entry of the object at `keys` with `read_fields`.
    pub(super) fn declarations(
        &mut self,
        document: &Document,
        keys: &[&str],
        read_fields: impl Fn(&mut Report<'_>, &Node, &mut Declaration),
    ) -> Vec<Declaration> {
        let mut report = self.report(document);

        let members = declaration::members_at(&mut report, keys);
        let read =
            |member: &Member| Declaration::read(&mut report, member, &member.key, &read_fields);
        members.iter().map(read).collect()
    }

    pub(super) fn finish(mut self, mut inventory: Option<AgentInventory>) -> AgentReading {
        // These files hold tokens, and the user's other settings.
        for problem in &mut self.diagnostics {
            problem.excerpt = None;
        }

        let skills = inventory.iter_mut().flat_map(|found| &mut found.skills);
        for skill in skills.filter(|skill| skill.item.plugin.is_none()) {
            skill.item.workspace_plugin = delivered::plugin_behind(&skill.item.file);
        }

        AgentReading {
            name: self.agent,
            inventory,
            link: LinkState::Absent,
            diagnostics: self.diagnostics,
            paths: self.paths,
        }
    }
}
