//! The `vellum` format: a `package.json` with a name, beside an `mcp.json`.

use super::entry::{self, Dialect, Scope};
use super::folder::Folder;
use super::{Placement, Reading, skills, standard};
use crate::base::diagnostic::{Code, Diagnostic, Severity};
use crate::base::document::Report;
use crate::base::document::{Document, ReadError};
use crate::model::plugin::PluginFormat;

const MANIFEST: &str = "package.json";

/// The folder's `package.json`, or why it does not make the folder a plugin.
pub fn package(folder: &Folder) -> Option<Result<Document, ReadError>> {
    Some(
        folder
            .document(MANIFEST)?
            .and_then(|package| match package.root.text("name") {
                Some(name) if !name.is_empty() => Ok(package),
                _ => {
                    let message = "package.json has no `name`, so the folder is not a plugin";
                    Err(Box::new(Diagnostic::warning(
                        Code::NoManifest,
                        package.path(),
                        message,
                        "give it a `name`",
                    )))
                }
            }),
    )
}

pub fn mentions_vellum(package: &Document) -> bool {
    let peers = package.root.get("peerDependencies");
    package.root.get("vellum").is_some()
        || peers.is_some_and(|peers| peers.get("@vellumai/plugin-api").is_some())
}

/// Whether the folder is a Vellum plugin and not just any npm package.
pub fn is_marked(folder: &Folder) -> bool {
    matches!(package(folder), Some(Ok(package)) if folder.has("mcp.json") || mentions_vellum(&package))
}

pub fn read(folder: &Folder, package: Document, placement: Placement<'_>) -> Reading {
    let mut reading = Reading::new(PluginFormat::Vellum, MANIFEST);
    Report::new(&package, &mut reading.diagnostics);
    let scope = Scope::plugin(
        Dialect::Vellum,
        folder.root(),
        folder.root().join("data"),
        placement.workspace,
    );
    if let Some(servers) = folder.document_or_report("mcp.json", &mut reading.diagnostics) {
        reading.entries =
            read_servers(&mut Report::new(&servers, &mut reading.diagnostics), &scope);
    }
    reading.skills = skills::discover(
        folder,
        "skills",
        skills::Rules::Lenient,
        &mut reading.diagnostics,
    );
    reading.not_run = ["hooks", "tools", "routes"]
        .into_iter()
        .filter(|part| folder.has(part))
        .map(Into::into)
        .collect();
    reading.document = Some(package);
    reading
}

fn read_servers(report: &mut Report<'_>, scope: &Scope<'_>) -> Vec<entry::ServerEntry> {
    let Some(root) = report.root() else {
        return Vec::new();
    };
    if root.get("$schema").is_some() {
        standard::check_schema(report, root, standard::MCP_SCHEMA, Severity::Warning);
    }
    report.unknown_fields(
        root,
        &["$schema", "mcpServers"],
        Severity::Warning,
        "remove it",
    );
    standard::servers_member(report, root)
        .map_or_else(Vec::new, |servers| entry::read_all(report, servers, scope))
}
