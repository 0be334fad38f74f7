//! What each plugin format provides, and what it returns.

use super::Placement;
use super::entry::ServerEntry;
use super::folder::Folder;
use crate::base::diagnostic::Diagnostic;
use crate::base::document::{Document, NodeKind};
use crate::model::plugin::{PluginFormat, Skill};
use crate::model::setting::DeclaredSetting;

/// A row in the table of formats.
pub struct FormatReader {
    /// Whether the folder has a manifest that only a plugin would have. Installing and validating
    /// use it to find the plugins in a tree.
    pub has_manifest: fn(&Folder) -> bool,

    /// Claims the folder and reads it, or returns `None` to leave it to the next reader.
    pub read: fn(&Folder, Placement<'_>) -> Option<ParsedPlugin>,

    pub servers_location: ServersLocation,
}

/// Where a format looks for servers, which decides the advice for one that is declared elsewhere.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ServersLocation {
    /// In `mcp.json` and nowhere else.
    McpJson,

    /// Where the manifest's `mcpServers` says, else in a default file such as `.mcp.json`.
    Manifest,

    /// A folder of skills has none.
    Nowhere,
}

/// What one format makes of a folder.
pub struct ParsedPlugin {
    pub format: PluginFormat,

    /// Relative to the folder.
    pub manifest_path: &'static str,

    /// `None` when the manifest is invalid. Then only the diagnostics are kept.
    pub metadata: Option<ManifestMetadata>,

    pub entries: Vec<ServerEntry>,
    pub skills: Vec<Skill>,

    /// The parts that plugdeck does not run, such as hooks.
    pub not_run: Vec<String>,

    /// Those that its manifest describes, without their servers.
    pub settings: Vec<DeclaredSetting>,

    pub diagnostics: Vec<Diagnostic>,
}

impl ParsedPlugin {
    /// A plugin that is invalid until it is given its `metadata`.
    pub fn new(format: PluginFormat, manifest_path: &'static str) -> Self {
        Self {
            format,
            manifest_path,
            metadata: None,
            entries: Vec::new(),
            skills: Vec::new(),
            not_run: Vec::new(),
            settings: Vec::new(),
            diagnostics: Vec::new(),
        }
    }

    /// Names each of these parts, by its label, that has its file or folder in the plugin.
    pub fn note_parts_not_run(&mut self, folder: &Folder, parts: &[UnrunPart]) {
        let present = parts.iter().filter(|part| folder.has(part.path));
        self.not_run.extend(present.map(|it| it.label.to_owned()));
    }
}

/// A part of a plugin that only its host uses.
pub struct UnrunPart {
    pub label: &'static str,
    pub path: &'static str,
}

impl UnrunPart {
    pub const fn new(label: &'static str, path: &'static str) -> Self {
        Self { label, path }
    }
}

/// What a manifest says about its plugin.
pub struct ManifestMetadata {
    pub name: Option<String>,
    pub version: Option<String>,
    pub description: Option<String>,
    pub starts_disabled: bool,
}

impl ManifestMetadata {
    pub fn from_json(manifest: &Document) -> Self {
        let text = |key| manifest.root.text(key).map(str::to_owned);

        // Codex's manifests may have only the text that its own screen shows.
        let interface = manifest.root.get("interface");
        let short_description = interface.and_then(|interface| interface.text("shortDescription"));

        let default_enabled = manifest.root.get("defaultEnabled");

        Self {
            starts_disabled: default_enabled
                .is_some_and(|it| matches!(it.kind, NodeKind::Bool(false))),
            name: text("name"),
            version: text("version"),
            description: text("description").or(short_description.map(str::to_owned)),
        }
    }
}
