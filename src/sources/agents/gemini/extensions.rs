//! Reads Gemini CLI's extensions: each folder of `extensions/`, or the folder that it links to.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::overrides::ExtensionOverrides;
use super::settings::{self, GeminiSettings, SERVERS};
use super::{entry, skills};
use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::document::{Document, Syntax};
use crate::model::agent::{AgentItem, AgentScope, AgentSkill, ItemKind, ItemState, ItemSwitch};
use crate::model::plugin::PluginState;
use crate::sources::agents::declaration::Declaration;
use crate::sources::agents::file::AgentFile;
use crate::sources::agents::inventory::FoundPlugin;
use crate::sources::agents::{AgentScan, plugins};
use crate::sources::formats::Plugin;

const MANIFEST: &str = "gemini-extension.json";
const INSTALL_RECORD: &str = ".gemini-extension-install.json";
const SKIPS_IT: &str = "Gemini CLI skips the extension";

pub struct Extension {
    pub plugin: FoundPlugin,

    /// Where its files are.
    pub folder: PathBuf,

    pub servers: Vec<Declaration>,
    pub skills: Vec<AgentSkill>,
}

/// How an extension got into its folder.
#[derive(Default)]
struct ExtensionRecord {
    linked_folder: Option<PathBuf>,
    is_from_git: bool,
}

pub fn read_all(scan: &mut AgentScan<'_>, settings: &GeminiSettings) -> Vec<Extension> {
    let overrides = ExtensionOverrides::read(scan);
    let blocks_git = settings.flag(&["security", "blockGitExtensions"]) == Some(true);

    let mut extensions = Vec::new();
    let mut names = HashSet::new();
    for installed in scan.subfolders(&settings::user_folder(scan).join("extensions")) {
        // Such a folder is the lock of an install.
        if installed.extension().is_some_and(|end| end == "lock") {
            continue;
        }

        let record = read_record(scan, &installed);
        let folder = record.linked_folder.as_ref().unwrap_or(&installed);
        let folder_name = installed.file_name().unwrap_or_default().to_string_lossy();
        let mut plugin = Plugin::empty(&folder_name, folder);

        let first_problem = scan.diagnostics.len();
        let servers = read_folder(scan, &mut plugin);
        let name = plugin.info.name.clone();
        for problem in &mut scan.diagnostics[first_problem..] {
            problem.plugin = Some(name.clone());
        }

        if !names.insert(name.clone()) {
            let message =
                format!("two extensions are named `{name}`, so Gemini CLI does not start");
            let error = Diagnostic::error(Code::IdCollision, &installed, message, "remove one");
            scan.diagnostics.push(error);
            continue;
        }

        let id = scan.id(ItemKind::Plugin, &name);
        let switch = ItemSwitch::File(overrides.file.path.clone());
        let mut item = AgentItem::new(id, AgentScope::User, &folder.join(MANIFEST), switch);
        item.state = if blocks_git && record.is_from_git {
            let reason = "Gemini CLI's `security.blockGitExtensions` bars extensions from git.";
            ItemState::NotLoaded(reason.to_owned())
        } else {
            overrides.state(&name)
        };

        let parts = plugins::into_parts(scan, item, plugin);
        extensions.push(Extension {
            plugin: parts.plugin,
            folder: folder.clone(),
            servers,
            skills: parts.skills,
        });
    }
    extensions
}

fn read_record(scan: &mut AgentScan<'_>, installed: &Path) -> ExtensionRecord {
    let file = AgentFile::new(installed.join(INSTALL_RECORD), Syntax::Json);
    let Some(record) = scan.document(&file) else {
        return ExtensionRecord::default();
    };

    let kind = record.root.text("type");
    let source = record.root.text("source").filter(|_| kind == Some("link"));
    ExtensionRecord {
        linked_folder: source.map(|source| scan.working_folder().join(source)),
        is_from_git: matches!(kind, Some("git" | "github-release")),
    }
}

/// Fills in `plugin`, and returns its servers, to which the settings may still add.
fn read_folder(scan: &mut AgentScan<'_>, plugin: &mut Plugin) -> Vec<Declaration> {
    let info = &mut plugin.info;
    info.manifest = Some(MANIFEST.to_owned());

    let Some(manifest) = read_manifest(scan, &info.path) else {
        info.state = PluginState::Invalid;
        info.load_error = scan.diagnostics.last().map(Diagnostic::explain);
        return Vec::new();
    };

    let text = |key| manifest.root.text(key).map(str::to_owned);
    info.state = PluginState::Enabled;
    info.name = text("name").unwrap_or_default();
    info.declared_name = text("name");
    info.version = text("version");
    info.description = text("description");
    info.skills = skills::find(scan, &info.path.join("skills"));

    scan.declarations(&manifest, SERVERS, entry::read_fields)
}

/// `None` after an error that says why.
fn read_manifest(scan: &mut AgentScan<'_>, folder: &Path) -> Option<Document> {
    let file = AgentFile::new(folder.join(MANIFEST), Syntax::Json);
    if !scan.exists(&file.path) {
        let message = format!("there is no {MANIFEST}, so {SKIPS_IT}");
        let help = "put its files back, or remove it from Gemini CLI's `extensions` folder";
        let error = Diagnostic::error(Code::NoManifest, folder, message, help);
        scan.diagnostics.push(error);
        return None;
    }

    let manifest = scan.document_or_else(&file, SKIPS_IT)?;
    let mut report = scan.report(&manifest);

    let help = format!("add it; without it {SKIPS_IT}");
    report.required(&manifest.root, "version", &help)?;
    let field = report.required(&manifest.root, "name", &help)?;
    let name = report.string(field)?;

    if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') {
        let message = format!("`{name}` is not a valid name, so {SKIPS_IT}");
        let help = "use only letters, digits and `-`";
        report.error(Code::InvalidName, field.value.offset, message, help);
        return None;
    }
    Some(manifest)
}
