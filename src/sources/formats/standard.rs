//! The `agent-plugins` format: Agent Plugins 1.0.0, to the letter.

use super::entry::{self, Dialect, Scope};
use super::folder::Folder;
use super::{Placement, Reading, hosts, skills};
use crate::base::diagnostic::{Code, Severity};
use crate::base::document::Report;
use crate::base::document::{Document, Node};
use crate::model::plugin::PluginFormat;

const MANIFEST: &str = "plugin.json";
const PLUGIN_SCHEMA: &str = "https://agent-plugins.org/schemas/1.0.0/plugin.schema.json";
pub const MCP_SCHEMA: &str = "https://agent-plugins.org/schemas/1.0.0/mcp.schema.json";
const TEXT_FIELDS: [&str; 5] = [
    "version",
    "description",
    "homepage",
    "repository",
    "license",
];
const OTHER_FIELDS: [&str; 5] = ["$schema", "name", "author", "keywords", "extensions"];

/// `None` when the folder does not claim to be a standard plugin.
pub fn read(folder: &Folder, placement: Placement<'_>) -> Option<Reading> {
    let mut reading = Reading::new(PluginFormat::AgentPlugins, MANIFEST);
    let manifest = match folder.document(MANIFEST)? {
        Ok(manifest) => manifest,
        Err(problem) => {
            reading.diagnostics.push(*problem);
            return Some(reading);
        }
    };
    let servers_claim_standard =
        || matches!(folder.document("mcp.json"), Some(Ok(file)) if claims_standard(&file));
    // With a `$schema` it is not Copilot's manifest either, so unless another format's lies beside it, it is rejected.
    let has_unknown_schema =
        || manifest.root.get("$schema").is_some() && !hosts::has_manifest_in_subfolder(folder);
    if manifest.root.is_object()
        && !claims_standard(&manifest)
        && !has_unknown_schema()
        && !servers_claim_standard()
    {
        return None;
    }
    let mut report = Report::new(&manifest, &mut reading.diagnostics);
    check_manifest(&mut report);
    let is_valid = !report.has_errors();

    // A rejected plugin keeps none of these, but its author hears of every problem in one run.
    let scope = Scope::plugin(
        Dialect::Standard,
        folder.root(),
        placement.data_dir(),
        placement.workspace,
    );
    if let Some(servers) = folder.document_or_report("mcp.json", &mut reading.diagnostics) {
        reading.entries =
            read_servers(&mut Report::new(&servers, &mut reading.diagnostics), &scope);
    }
    if is_valid {
        reading.skills = skills::discover(
            folder,
            "skills",
            skills::Rules::Specification,
            &mut reading.diagnostics,
        );
        reading.document = Some(manifest);
    }
    Some(reading)
}

fn claims_standard(document: &Document) -> bool {
    document
        .root
        .text("$schema")
        .is_some_and(|schema| schema.contains("agent-plugins.org"))
}

fn check_manifest(report: &mut Report<'_>) {
    let Some(root) = report.root() else { return };
    check_schema(report, root, PLUGIN_SCHEMA, Severity::Error);
    if let Some(member) = report.required(root, "name", "add a `name` such as \"my-plugin\"")
        && let Some(name) = report.string(member)
        && !is_valid_name(name)
    {
        let help = "use 1 to 64 of a-z, 0-9, `-` and `.`, with a letter or digit at each end, and no `--` or `..`";
        report.error(
            Code::InvalidName,
            member.value.at,
            format!("`{name}` is not a valid plugin name"),
            help,
        );
    }
    for member in root.members() {
        match member.key.as_str() {
            "$schema" | "name" => {}
            key if TEXT_FIELDS.contains(&key) => _ = report.string(member),
            "keywords" => _ = report.strings(member),
            "author" => {
                report.string_map(member);
                let help = "`author` takes only `name`, `email` and `url`";
                report.unknown_fields(
                    &member.value,
                    &["name", "email", "url"],
                    Severity::Error,
                    help,
                );
            }
            // No namespace is plugdeck's, and what those of other clients hold must not be validated.
            "extensions" if member.value.is_object() => {
                for namespace in member
                    .value
                    .members()
                    .iter()
                    .filter(|namespace| !namespace.value.is_object())
                {
                    let message = format!(
                        "the extension `{}` is not an object, and is ignored",
                        namespace.key
                    );
                    report.warn(
                        Code::WrongType,
                        namespace.value.at,
                        message,
                        "write an object here",
                    );
                }
            }
            "extensions" => {
                let message = "`extensions` is not an object, and is ignored";
                report.warn(
                    Code::WrongType,
                    member.value.at,
                    message,
                    "write an object keyed by client namespace",
                );
            }
            "mcpServers" => report.unknown_field(
                member,
                &[],
                Severity::Warning,
                "declare servers in mcp.json",
            ),
            _ => {
                let known = [TEXT_FIELDS, OTHER_FIELDS].concat();
                report.unknown_field(
                    member,
                    &known,
                    Severity::Warning,
                    "remove it, or move it under `extensions`",
                );
            }
        }
    }
}

pub fn check_schema(report: &mut Report<'_>, root: &Node, expected: &str, severity: Severity) {
    match root.get("$schema") {
        None => {
            let help = format!("add \"$schema\": \"{expected}\"");
            report.add(
                severity,
                Code::SchemaMissing,
                root.at,
                "`$schema` is missing",
                help,
            );
        }
        Some(schema) if schema.as_str() != Some(expected) => {
            let written = schema.as_str().unwrap_or(schema.describe());
            let message = format!(
                "`$schema` is not that of Agent Plugins 1.0.0, the supported version: {written}"
            );
            report.add(
                severity,
                Code::SchemaUnsupported,
                schema.at,
                message,
                format!("write \"{expected}\""),
            );
        }
        Some(_) => {}
    }
}

fn is_valid_name(name: &str) -> bool {
    let is_alphanumeric = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    name.len() <= 64
        && name.starts_with(is_alphanumeric)
        && name.ends_with(is_alphanumeric)
        && name
            .chars()
            .all(|c| is_alphanumeric(c) || c == '-' || c == '.')
        && !name.contains("--")
        && !name.contains("..")
}

fn read_servers(report: &mut Report<'_>, scope: &Scope<'_>) -> Vec<entry::ServerEntry> {
    let Some(root) = report.root() else {
        return Vec::new();
    };
    check_schema(report, root, MCP_SCHEMA, Severity::Error);
    let help = "mcp.json takes only `$schema` and `mcpServers`";
    report.unknown_fields(root, &["$schema", "mcpServers"], Severity::Error, help);
    let Some(servers) = servers_member(report, root) else {
        return Vec::new();
    };
    let file_is_valid = !report.has_errors();
    let entries = entry::read_all(report, servers, scope);
    if file_is_valid { entries } else { Vec::new() }
}

pub fn servers_member<'a>(report: &mut Report<'_>, root: &'a Node) -> Option<&'a Node> {
    let member = report.required(
        root,
        "mcpServers",
        "put the servers inside \"mcpServers\": { … }",
    )?;
    report.object(member)
}
