//! Finds and reads Gemini CLI's `settings.json`: the user's, and that of the folder it starts in.

use std::path::{Path, PathBuf};

use anyhow::Context;
use jsonc_parser::{CollectOptions, ParseOptions};
use serde_json::json;

use super::trust::{self, FolderTrust};
use crate::base::diagnostic::Code;
use crate::base::document::change::{KeyChange, KeyPath};
use crate::base::document::{Document, Syntax};
use crate::model::agent::{AgentScope, ItemId, ItemState};
use crate::sources::agents::file::{AgentFile, FileChange};
use crate::sources::agents::{AgentScan, SwitchRequest};

pub const SERVERS: &[&str] = &["mcpServers"];
const REFUSES_TO_START: &str = "Gemini CLI does not start";

pub struct GeminiSettings {
    /// The user's, then the project's. One that is absent or broken is left out.
    pub layers: Vec<GeminiLayer>,

    pub trust: FolderTrust,
    pub user_file: AgentFile,

    /// `None` without a project, and in the home folder.
    pub project_file: Option<AgentFile>,
}

pub struct GeminiLayer {
    pub scope: AgentScope,
    pub file: AgentFile,
    pub document: Document,
}

/// A list in the settings that switches off what it names. The user's and the project's add up.
pub struct OffList {
    pub keys: &'static [&'static str],
    pub ignores_case: bool,
}

/// What it takes for the home folder.
pub fn home(scan: &AgentScan<'_>) -> PathBuf {
    scan.home_folder("GEMINI_CLI_HOME", "")
}

pub fn user_folder(scan: &AgentScan<'_>) -> PathBuf {
    home(scan).join(".gemini")
}

/// The project, unless its files are the user's own.
pub fn project<'a>(scan: &AgentScan<'a>) -> Option<&'a Path> {
    let home = dunce::canonicalize(home(scan)).ok();
    scan.project
        .filter(|project| Some(*project) != home.as_deref())
}

pub fn file(scan: &AgentScan<'_>, scope: AgentScope) -> anyhow::Result<AgentFile> {
    if scope == AgentScope::User {
        return Ok(file_in(&home(scan)));
    }

    scan.require_project()?;
    let project = project(scan)
        .context("in the home folder, Gemini CLI has only your own settings; use --scope user")?;
    Ok(file_in(project))
}

fn file_in(folder: &Path) -> AgentFile {
    AgentFile::new(folder.join(".gemini/settings.json"), Syntax::Jsonc)
}

impl GeminiSettings {
    pub fn read(scan: &mut AgentScan<'_>) -> Self {
        let user_file = file_in(&home(scan));
        let project_file = project(scan).map(file_in);

        let user = GeminiLayer::read(scan, AgentScope::User, &user_file);
        let trust = trust::read(scan, user.as_ref().map(|user| &user.document));

        let project = project_file.as_ref();
        let project = project.and_then(|file| GeminiLayer::read(scan, AgentScope::Project, file));
        if let Some(project) = &project {
            trust.warn_of(scan, &project.file.path);
        }

        Self {
            layers: user.into_iter().chain(project).collect(),
            trust,
            user_file,
            project_file,
        }
    }

    /// The layers that the agent obeys.
    pub fn in_force(&self) -> impl DoubleEndedIterator<Item = &GeminiLayer> {
        let obeys_project = self.trust != FolderTrust::Refused;
        let layers = self.layers.iter();
        layers.filter(move |layer| obeys_project || layer.scope == AgentScope::User)
    }

    /// The layer whose value counts, of a setting that does not add up.
    pub fn deciding(&self, keys: &[&str]) -> Option<&GeminiLayer> {
        self.in_force()
            .rfind(|layer| layer.document.root.at(keys).is_some())
    }

    pub fn flag(&self, keys: &[&str]) -> Option<bool> {
        self.deciding(keys)?.document.root.at(keys)?.as_bool()
    }

    /// The file that speaks for a scope in which something was found.
    pub fn file_of(&self, scope: AgentScope) -> &AgentFile {
        match &self.project_file {
            Some(project_file) if scope != AgentScope::User => project_file,
            _ => &self.user_file,
        }
    }
}

impl GeminiLayer {
    fn read(scan: &mut AgentScan<'_>, scope: AgentScope, file: &AgentFile) -> Option<Self> {
        let document = scan.document_or_else(file, REFUSES_TO_START)?;

        if let Some(offset) = find_trailing_comma(&document) {
            let message = format!("there is a trailing comma, so {REFUSES_TO_START}");
            scan.report(&document)
                .error(Code::JsonSyntax, offset, message, "remove it");
            return None;
        }

        Some(Self {
            scope,
            file: file.clone(),
            document,
        })
    }

    /// The strings of the list at `keys`, if there is one.
    pub fn list(&self, keys: &[&str]) -> Option<Vec<&str>> {
        let list = self.document.root.at(keys)?;
        Some(list.strings().collect())
    }

    pub fn off_state(&self) -> ItemState {
        ItemState::Off {
            scope: self.scope,
            file: self.file.path.clone(),
        }
    }
}

/// It takes comments, and nothing else that JSON lacks.
fn find_trailing_comma(document: &Document) -> Option<usize> {
    document.first_extension?;

    let options = ParseOptions {
        allow_trailing_commas: false,
        ..ParseOptions::default()
    };
    let text = &document.source.text;
    let error = jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &options).err()?;
    Some(error.range().start)
}

impl OffList {
    /// The ways in which the layer's list spells `name`.
    fn spellings<'l>(&self, layer: &'l GeminiLayer, name: &str) -> Vec<&'l str> {
        let mut listed = layer.list(self.keys).unwrap_or_default();
        listed.retain(|item| {
            *item == name || (self.ignores_case && item.to_lowercase() == name.to_lowercase())
        });
        listed
    }

    pub fn state(&self, settings: &GeminiSettings, name: &str) -> Option<ItemState> {
        let mut layers = settings.in_force();
        let layer = layers.find(|layer| !self.spellings(layer, name).is_empty())?;
        Some(layer.off_state())
    }

    pub fn add(&self, file: &AgentFile, name: &str) -> FileChange {
        file.change(KeyChange::AddItem(KeyPath::new(self.keys), json!(name)))
    }

    pub fn lift(
        &self,
        settings: &GeminiSettings,
        item: &ItemId,
        request: SwitchRequest,
    ) -> anyhow::Result<Vec<FileChange>> {
        let mut changes = Vec::new();
        for layer in settings.in_force() {
            for spelling in self.spellings(layer, &item.name) {
                if request.may_lift(layer.scope, item)? {
                    let change = KeyChange::RemoveItem(KeyPath::new(self.keys), json!(spelling));
                    changes.push(layer.file.change(change));
                }
            }
        }
        Ok(changes)
    }
}
