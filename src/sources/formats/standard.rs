//! The `agent-plugins` format: Agent Plugins 1.0.0, followed strictly.

use super::entry::{self, Dialect, Scope, ServerEntry};
use super::folder::Folder;
use super::reader::{FormatReader, ManifestMetadata, ParsedPlugin, ServersLocation};
use super::skills::{self, SkillRules};
use super::{Placement, hosts, mcp_json};
use crate::base::diagnostic::{Code, Diagnostic, Severity};
use crate::base::document::{Document, Member, Node, Report};
use crate::model::plugin::PluginFormat;

pub const READER: FormatReader = FormatReader {
    has_manifest: |folder| folder.has(MANIFEST),
    read,
    servers_location: ServersLocation::McpJson,
};

pub const MANIFEST: &str = "plugin.json";

const MANIFEST_SCHEMA: &str = "https://agent-plugins.org/schemas/1.0.0/plugin.schema.json";
const MAX_NAME_LENGTH: usize = 64;

const TEXT_FIELDS: &[&str] = &[
    "version",
    "description",
    "homepage",
    "repository",
    "license",
];
const OTHER_FIELDS: &[&str] = &["$schema", "name", "author", "keywords", "extensions"];
const AUTHOR_FIELDS: &[&str] = &["name", "email", "url"];

fn read(folder: &Folder, placement: Placement<'_>) -> Option<ParsedPlugin> {
    let mut parsed = ParsedPlugin::new(PluginFormat::AgentPlugins, MANIFEST);
    let diagnostics = &mut parsed.diagnostics;

    let manifest = match folder.document(MANIFEST)? {
        Ok(manifest) => manifest,
        Err(error) => {
            diagnostics.push(*error);
            return Some(parsed);
        }
    };
    if !claims(folder, &manifest) {
        return None;
    }

    let mut report = Report::new(&manifest, diagnostics);
    check_manifest(&mut report);
    let is_valid = !report.has_errors();

    // Such a manifest only names a host's plugin, whose servers the standard would not find.
    if is_valid && !folder.has(mcp_json::FILE) && hosts::has_own_layout(folder) {
        return None;
    }

    // An invalid plugin keeps no servers, but its author hears of every problem in one run.
    parsed.entries = read_servers(folder, placement, diagnostics).unwrap_or_default();

    if is_valid {
        parsed.skills = if hosts::has_manifest_in_subfolder(folder) {
            skills::discover_for_both(folder, diagnostics)
        } else {
            let rules = SkillRules::Specification;
            skills::discover(folder, skills::DEFAULT_FOLDER, rules, diagnostics)
        };
        parsed.metadata = Some(ManifestMetadata::from_json(&manifest));
    }
    Some(parsed)
}

/// Whether the root `plugin.json` is judged by the standard, or left to the hosts.
fn claims(folder: &Folder, manifest: &Document) -> bool {
    if mcp_json::is_draft(&manifest.root) {
        return !hosts::has_manifest_in_subfolder(folder);
    }
    if !manifest.root.is_object() || has_standard_schema(manifest) {
        return true;
    }

    // With any `$schema` it is not Copilot's manifest either. So it is rejected here, unless a
    // host has a manifest of its own.
    let has_other_schema = manifest.root.get("$schema").is_some();
    if has_other_schema && !hosts::has_manifest_in_subfolder(folder) {
        return true;
    }

    if hosts::has_own_layout(folder) {
        return false;
    }

    // Beside a standard `mcp.json`, the `$schema` was only forgotten.
    match folder.document(mcp_json::FILE) {
        Some(Ok(servers_file)) => has_standard_schema(&servers_file),
        _ => false,
    }
}

/// Whether the folder has a root manifest of the supported version, valid or not.
pub fn has_supported_manifest(folder: &Folder) -> bool {
    let manifest = folder.document(MANIFEST).and_then(Result::ok);
    manifest.is_some_and(|it| it.root.text("$schema") == Some(MANIFEST_SCHEMA))
}

pub fn warn_of_unread_draft(folder: &Folder, parsed: &mut ParsedPlugin) {
    if parsed.manifest_path != MANIFEST
        && let Some(Ok(manifest)) = folder.document(MANIFEST)
        && mcp_json::is_draft(&manifest.root)
    {
        let message = format!(
            "{}, so {} is read instead",
            mcp_json::DRAFT,
            parsed.manifest_path
        );
        let help = "keep the two manifests alike";
        let warning = Diagnostic::warning(Code::SchemaUnsupported, manifest.path(), message, help);
        parsed.diagnostics.push(warning);
    }
}

fn has_standard_schema(document: &Document) -> bool {
    let schema = document.root.text("$schema");
    schema.is_some_and(|schema| schema.contains("agent-plugins.org"))
}

fn check_manifest(report: &mut Report<'_>) {
    let Some(root) = report.root() else {
        return;
    };

    mcp_json::check_schema(report, root, MANIFEST_SCHEMA, Severity::Error);
    check_name(report, root);
    for member in root.members() {
        check_field(report, member);
    }
}

fn check_name(report: &mut Report<'_>, root: &Node) {
    let Some(member) = report.required(root, "name", "add a `name` such as \"my-plugin\"") else {
        return;
    };
    let Some(name) = report.string(member) else {
        return;
    };

    if !is_valid_name(name) {
        let message = format!("`{name}` is not a valid plugin name");
        let help = "use 1 to 64 of a-z, 0-9, `-` and `.`, with a letter or digit at each end, \
                    and no `--` or `..`";
        report.error(Code::InvalidName, member.value.offset, message, help);
    }
}

fn is_valid_name(name: &str) -> bool {
    let is_alphanumeric = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let is_allowed = |c: char| is_alphanumeric(c) || c == '-' || c == '.';

    name.len() <= MAX_NAME_LENGTH
        && name.starts_with(is_alphanumeric)
        && name.ends_with(is_alphanumeric)
        && name.chars().all(is_allowed)
        && !name.contains("--")
        && !name.contains("..")
}

fn check_field(report: &mut Report<'_>, member: &Member) {
    match member.key.as_str() {
        // These are required, and so already checked.
        "$schema" | "name" => {}
        key if TEXT_FIELDS.contains(&key) => {
            report.string(member);
        }
        "keywords" => {
            report.strings(member);
        }
        "author" => check_author(report, member),
        "extensions" => check_extensions(report, &member.value),
        "mcpServers" => {
            let help = "declare servers in mcp.json";
            report.unknown_field(member, &[], Severity::Warning, help);
        }
        _ => {
            let known = [TEXT_FIELDS, OTHER_FIELDS].concat();
            let help = "remove it, or move it under `extensions`";
            report.unknown_field(member, &known, Severity::Warning, help);
        }
    }
}

fn check_author(report: &mut Report<'_>, author: &Member) {
    // Reports what is not an object of strings.
    report.string_map(author);

    let help = "`author` takes only `name`, `email` and `url`";
    report.unknown_fields(&author.value, AUTHOR_FIELDS, Severity::Error, help);
}

/// Checks only the shape: no namespace is plugdeck's, and what those of other clients hold must
/// not be validated.
fn check_extensions(report: &mut Report<'_>, extensions: &Node) {
    if !extensions.is_object() {
        let message = "`extensions` is not an object, and is ignored";
        let help = "write an object keyed by client namespace";
        report.warn(Code::WrongType, extensions.offset, message, help);
        return;
    }

    for namespace in extensions.members() {
        if !namespace.value.is_object() {
            let name = &namespace.key;
            let message = format!("the extension `{name}` is not an object, and is ignored");
            let help = "write an object here";
            report.warn(Code::WrongType, namespace.value.offset, message, help);
        }
    }
}

/// `None` when `mcp.json` is missing, or invalid as a whole.
fn read_servers(
    folder: &Folder,
    placement: Placement<'_>,
    diagnostics: &mut Vec<Diagnostic>,
) -> Option<Vec<ServerEntry>> {
    let document = folder.document_or_report(mcp_json::FILE, diagnostics)?;
    let mut report = Report::new(&document, diagnostics);
    let root = report.root()?;

    mcp_json::check_schema(&mut report, root, mcp_json::SCHEMA, Severity::Error);
    let help = "mcp.json takes only `$schema` and `mcpServers`";
    report.unknown_fields(root, mcp_json::FIELDS, Severity::Error, help);
    let servers = mcp_json::required_servers(&mut report, root)?;
    let is_file_valid = !report.has_errors();

    // The entries of an invalid file are read too, for their diagnostics.
    let data = placement.standard_data_dir(folder.root());
    let mut scope = Scope::plugin(Dialect::Standard, folder.root(), data, placement.workspace);
    scope.agents_reader = placement.agents_reader;
    let entries = entry::read_all(&mut report, servers, &scope);
    is_file_valid.then_some(entries)
}
