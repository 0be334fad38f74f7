//! The `vellum` format: a `package.json` with a name, beside an `mcp.json`.

use super::entry::{self, Dialect, Scope, ServerEntry};
use super::folder::Folder;
use super::reader::{FormatReader, ManifestMetadata, ParsedPlugin, ServersLocation};
use super::skills::{self, SkillRules};
use super::{ENTRY_FILE, Placement, hosts, kiro, mcp_json, standard};
use crate::base::diagnostic::{Code, Diagnostic, Severity};
use crate::base::document::{Document, ReadError, Report};
use crate::model::plugin::PluginFormat;

/// Claims any package in Vellum's workspace.
pub const WORKSPACE_READER: FormatReader = FormatReader {
    read: |folder, placement| {
        let may_claim = placement.in_vellum_workspace;
        may_claim.then(|| read_if_preferred(folder, placement))?
    },
    ..PREFERRED_READER
};

/// Claims a package that mentions Vellum.
pub const PREFERRED_READER: FormatReader = FormatReader {
    // `FALLBACK_READER` answers for all, so that the package is parsed once.
    has_manifest: |_| false,
    read: read_if_preferred,
    servers_location: ServersLocation::McpJson,
};

/// Claims any package that has a name.
pub const FALLBACK_READER: FormatReader = FormatReader {
    has_manifest,
    read: read_any_package,
    servers_location: ServersLocation::McpJson,
};

pub const MANIFEST: &str = "package.json";

/// The folders of a Vellum plugin that plugdeck does not run.
const PARTS_NOT_RUN: &[&str] = &["hooks", "tools", "routes"];

/// The folder's `package.json`, or why it does not make the folder a plugin.
pub fn read_package(folder: &Folder) -> Option<Result<Document, ReadError>> {
    let package = folder.document(MANIFEST)?;
    Some(package.and_then(require_name))
}

/// A warning, if Vellum would not get of this plugin what plugdeck shows.
pub fn why_not_loaded(folder: &Folder, parsed: &ParsedPlugin) -> Option<Diagnostic> {
    parsed.metadata.as_ref()?;
    let file = folder.path.join(parsed.manifest_path);

    if parsed.format == PluginFormat::Vellum {
        let message =
            "its package.json makes it Vellum's plugin here, so its host's servers are not read";
        let help = "declare them in mcp.json, or install it in another workspace";
        let is_emptied = parsed.entries.is_empty() && hosts::has_own_layout(folder);
        return is_emptied.then(|| Diagnostic::warning(Code::NotInVellum, &file, message, help));
    }

    let message = match read_package(folder) {
        Some(Err(_)) => {
            "Vellum does not load this plugin: its package.json is broken, or has no name"
        }
        None if parsed.format == PluginFormat::AgentPlugins => return None,
        None if !standard::has_supported_manifest(folder) => {
            "Vellum does not load this plugin: it has no package.json, and no standard plugin.json"
        }
        _ if parsed
            .entries
            .iter()
            .all(|it| it.file == folder.path.join(mcp_json::FILE)) =>
        {
            return None;
        }
        _ => "Vellum does not run this plugin's servers, since it reads only mcp.json",
    };
    let help = "it still reaches the agents that `plugdeck agent link` links";
    Some(Diagnostic::warning(Code::NotInVellum, &file, message, help))
}

fn require_name(package: Document) -> Result<Document, ReadError> {
    let name = package.root.text("name").unwrap_or_default();
    if !name.is_empty() {
        return Ok(package);
    }

    let message = "package.json has no `name`, so the folder is not a plugin";
    let help = "give it a `name`";
    let warning = Diagnostic::warning(Code::NoManifest, package.path(), message, help);
    Err(Box::new(warning))
}

/// Whether the folder is a Vellum plugin, and not just any npm package.
fn has_manifest(folder: &Folder) -> bool {
    let Some(Ok(package)) = read_package(folder) else {
        return false;
    };
    folder.has(mcp_json::FILE) || mentions_vellum(&package)
}

pub fn is_meant_for_vellum(folder: &Folder) -> bool {
    matches!(read_package(folder), Some(Ok(package)) if mentions_vellum(&package))
}

fn mentions_vellum(package: &Document) -> bool {
    let peers = package.root.get("peerDependencies");
    let plugin_api = peers.and_then(|peers| peers.get("@vellumai/plugin-api"));
    package.root.get("vellum").is_some() || plugin_api.is_some()
}

fn read_if_preferred(folder: &Folder, placement: Placement<'_>) -> Option<ParsedPlugin> {
    // A marketplace has said that the plugin is a host's.
    if folder.has(ENTRY_FILE) {
        return None;
    }

    let package = read_package(folder)?.ok()?;
    if placement.in_vellum_workspace || mentions_vellum(&package) {
        return Some(read(folder, &package, placement));
    }

    folder.put_back(package);
    None
}

fn read_any_package(folder: &Folder, placement: Placement<'_>) -> Option<ParsedPlugin> {
    // A power's `mcp.json` has rules of its own, which may have a server where these have none.
    let package = read_package(folder)?.ok()?;
    let parsed = read(folder, &package, placement);
    let has_server = parsed.entries.iter().any(|entry| entry.spec.is_ok());
    (has_server || !folder.has(kiro::MANIFEST)).then_some(parsed)
}

fn read(folder: &Folder, package: &Document, placement: Placement<'_>) -> ParsedPlugin {
    let mut parsed = ParsedPlugin::new(PluginFormat::Vellum, MANIFEST);
    let diagnostics = &mut parsed.diagnostics;

    // Starting a report warns of duplicate keys, which is all that is checked in the package.
    Report::new(package, diagnostics);
    parsed.metadata = Some(ManifestMetadata::from_json(package));

    parsed.entries = read_servers(folder, placement, diagnostics).unwrap_or_default();

    let rules = SkillRules::Lenient;
    parsed.skills = skills::discover(folder, skills::DEFAULT_FOLDER, rules, diagnostics);

    for part in PARTS_NOT_RUN {
        if folder.has(part) {
            parsed.not_run.push((*part).to_owned());
        }
    }
    parsed
}

/// `None` when `mcp.json` is missing, or has no object of servers.
fn read_servers(
    folder: &Folder,
    placement: Placement<'_>,
    diagnostics: &mut Vec<Diagnostic>,
) -> Option<Vec<ServerEntry>> {
    let document = folder.document_or_report(mcp_json::FILE, diagnostics)?;
    let mut report = Report::new(&document, diagnostics);
    let root = report.root()?;

    if root.get("$schema").is_some() {
        mcp_json::check_schema(&mut report, root, mcp_json::SCHEMA, Severity::Warning);
    }
    report.unknown_fields(root, mcp_json::FIELDS, Severity::Warning, "remove it");
    let servers = mcp_json::required_servers(&mut report, root)?;

    let data = if folder.has(standard::MANIFEST) && placement.in_vellum_workspace {
        placement.standard_data_dir(folder.root())
    } else {
        folder.root().join("data")
    };
    let scope = Scope::plugin(Dialect::Vellum, folder.root(), data, placement.workspace);
    Some(entry::read_all(&mut report, servers, &scope))
}
