//! Finds and reads Copilot CLI's settings, and the state that it keeps in `config.json`.

use std::path::{Path, PathBuf};

use anyhow::Context;

use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::document::{Document, Node, Syntax};
use crate::model::agent::{AgentScope, ItemState};
use crate::sources::agents::AgentScan;
use crate::sources::agents::file::{AgentFile, AgentLock};
use crate::sources::agents::repository;

pub const IGNORES_FILE: &str = "Copilot CLI ignores the file";

pub struct CopilotSettings {
    pub user: CopilotLayer,

    /// Claude Code's files in the repository, of which it takes only the plugins. The weaker first.
    borrowed: Vec<CopilotLayer>,

    /// Its own files in the repository: the shared one, then the private one.
    project: Vec<CopilotLayer>,

    /// The records of its plugins, and the trusted folders.
    pub state: CopilotLayer,
}

pub struct CopilotLayer {
    pub scope: AgentScope,
    pub file: AgentFile,

    /// `None` if the file is absent or broken.
    document: Option<Document>,
}

pub fn user_folder(scan: &AgentScan<'_>) -> PathBuf {
    scan.home_folder("COPILOT_HOME", ".copilot")
}

/// One of the files in its own folder, which may all have comments.
pub fn user_file(scan: &AgentScan<'_>, name: &str, lock: &str) -> AgentFile {
    let folder = user_folder(scan);
    AgentFile {
        path: folder.join(name),
        syntax: Syntax::Jsonc,
        lock: AgentLock::File(folder.join(lock)),
    }
}

/// The project and the folders above it, up to the root of its repository.
pub fn project_folders<'a>(scan: &AgentScan<'a>) -> Vec<&'a Path> {
    scan.project
        .map(repository::folders_up_to_root)
        .unwrap_or_default()
}

/// Whether no repository can have brought the folder's files.
pub fn is_home(scan: &AgentScan<'_>, folder: &Path) -> bool {
    dunce::canonicalize(&scan.host.home).is_ok_and(|home| home == folder)
}

impl CopilotSettings {
    pub fn read(scan: &mut AgentScan<'_>) -> Self {
        let user = user_file(scan, "settings.json", "settings.json.lock");
        let state = user_file(scan, "config.json", "installed-plugins.lock");

        let settings = Self {
            user: CopilotLayer::read(scan, AgentScope::User, user),
            borrowed: read_pair(scan, ".claude"),
            project: read_pair(scan, ".github/copilot"),
            state: CopilotLayer::read(scan, AgentScope::User, state),
        };

        for layer in &settings.project {
            if layer.document.is_some() {
                settings.warn_if_untrusted(scan, &layer.file.path);
            }
        }
        settings
    }

    /// Copilot's own settings files, the weakest first.
    pub fn own_layers(&self) -> impl DoubleEndedIterator<Item = &CopilotLayer> {
        [&self.user].into_iter().chain(&self.project)
    }

    /// The files that have a say in plugins, the weakest first.
    pub fn plugin_layers(&self) -> impl DoubleEndedIterator<Item = &CopilotLayer> {
        let repository = self.borrowed.iter().chain(&self.project);
        [&self.user].into_iter().chain(repository)
    }

    pub fn layer(&self, scope: AgentScope) -> anyhow::Result<&CopilotLayer> {
        self.own_layers()
            .find(|layer| layer.scope == scope)
            .context("there is no project here; name one with --project")
    }

    /// It asks in each folder that it has not been told to remember, and leaves on a no. So things
    /// are listed as they are after a yes.
    pub fn warn_if_untrusted(&self, scan: &mut AgentScan<'_>, project_file: &Path) {
        let holds_project = |folder: &str| {
            let folder = dunce::canonicalize(folder);
            folder.is_ok_and(|folder| scan.working_folder().starts_with(folder))
        };
        if self.state.list("trustedFolders").any(holds_project) {
            return;
        }

        let message = "Copilot CLI reads this file only once you trust the folder";
        let help = "start `copilot` there and have it remember the folder, or `-p` leaves it out";
        let warning = Diagnostic::warning(Code::FileNotRead, project_file, message, help);
        scan.diagnostics.push(warning);
    }
}

/// The shared and the private settings in a folder of the repository's root.
fn read_pair(scan: &mut AgentScan<'_>, folder: &str) -> Vec<CopilotLayer> {
    let Some(root) = project_folders(scan).pop() else {
        return Vec::new();
    };

    let file = |name| AgentFile::new(root.join(folder).join(name), Syntax::Json);
    vec![
        CopilotLayer::read(scan, AgentScope::Project, file("settings.json")),
        CopilotLayer::read(scan, AgentScope::Local, file("settings.local.json")),
    ]
}

impl CopilotLayer {
    fn read(scan: &mut AgentScan<'_>, scope: AgentScope, file: AgentFile) -> Self {
        Self {
            scope,
            document: scan.document_or_else(&file, IGNORES_FILE),
            file,
        }
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.document.as_ref()?.root.get(key)
    }

    pub fn list(&self, key: &str) -> impl Iterator<Item = &str> {
        self.get(key).into_iter().flat_map(Node::strings)
    }

    pub fn lists(&self, key: &str, name: &str) -> bool {
        self.list(key).any(|listed| listed == name)
    }

    pub fn off_state(&self) -> ItemState {
        ItemState::Off {
            scope: self.scope,
            file: self.file.path.clone(),
        }
    }
}
