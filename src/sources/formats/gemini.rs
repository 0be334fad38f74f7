//! The `gemini` format: an extension of Gemini CLI.
//!
//! Its entries are put into the words of the other hosts, and then read as theirs are.

use serde_json::{Value, json};

use super::Placement;
use super::entry::{self, DeclaredVariables, Scope, ServerEntry};
use super::folder::Folder;
use super::reader::{ManifestMetadata, ParsedPlugin, UnrunPart};
use crate::base::document::{Document, Member, Node, Report};
use crate::model::plugin::PluginFormat;
use crate::model::server::ServerSpec;

pub const MANIFEST: &str = "gemini-extension.json";

const PARTS_NOT_RUN: &[UnrunPart] = &[
    UnrunPart::new("hooks", "hooks"),
    UnrunPart::new("commands", "commands"),
    UnrunPart::new("agents", "agents"),
    UnrunPart::new("policies", "policies"),
    UnrunPart::new("context file", "GEMINI.md"),
];

pub fn read(folder: &Folder, placement: Placement<'_>) -> Option<ParsedPlugin> {
    if !folder.has(MANIFEST) {
        return None;
    }

    let mut parsed = ParsedPlugin::new(PluginFormat::Gemini, MANIFEST);
    if let Some(manifest) = folder.document_or_report(MANIFEST, &mut parsed.diagnostics) {
        read_manifest(folder, &manifest, placement, &mut parsed);
    }
    parsed.note_parts_not_run(folder, PARTS_NOT_RUN);
    Some(parsed)
}

fn read_manifest(
    folder: &Folder,
    manifest: &Document,
    placement: Placement<'_>,
    parsed: &mut ParsedPlugin,
) -> Option<()> {
    let mut report = Report::new(manifest, &mut parsed.diagnostics);
    let root = report.root()?;
    for key in ["name", "version"] {
        let member = report.required(root, key, "add it; Gemini CLI loads none without it")?;
        report.string(member)?;
    }
    parsed.metadata = Some(ManifestMetadata::from_json(manifest));

    let mut scope = Scope::translated(PluginFormat::Gemini, folder.root(), placement);
    scope.variables = DeclaredVariables::of_extension(root);
    parsed.settings = scope.variables.settings().to_vec();

    let servers = report.object(root.member("mcpServers")?)?;
    if entry::check_server_limit(&mut report, servers, 0) {
        let read = |server| read_server(&mut report, server, &scope);
        parsed.entries = servers.members().iter().map(read).collect();
    }
    Some(())
}

fn read_server(report: &mut Report<'_>, written: &Member, scope: &Scope<'_>) -> ServerEntry {
    let mut server = written.clone();
    translate(&mut server.value);
    let mut entry = entry::read(report, &server, scope);

    match &mut entry.spec {
        // Each setting is a variable of every local server, whether or not its entry names it.
        Ok(ServerSpec::Local(local)) => {
            let settings = scope.variables.settings().iter();
            local
                .optional_env
                .extend(settings.map(|it| it.name.clone()));
        }
        Ok(ServerSpec::Remote(remote)) => remote.make_headers_optional(),
        Err(_) => {}
    }
    entry
}

fn translate(fields: &mut Node) {
    fields.rewrite_strings(&|text| {
        brace_variables(text)
            .replace("${extensionPath}", "${PLUGIN_ROOT}")
            .replace("${workspacePath}", "${workspaceFolder}")
    });

    fields.rename("includeTools", "enabled_tools");
    fields.rename("excludeTools", "disabled_tools");

    // Gemini CLI does not let an extension trust itself either.
    fields.take("trust");

    if let Some(transport) = implied_type(fields) {
        fields.put(Member::from_value("type", &transport, fields.offset));
    }
    fields.rename("httpUrl", "url");
}

fn implied_type(fields: &Node) -> Option<Value> {
    if fields.get("httpUrl").is_some() {
        return Some(json!("http"));
    }
    if fields.get("type").is_some() {
        return None;
    }

    // Gemini CLI tries both transports on a `url`, and the path tells which one will answer.
    let address = fields.text("url")?.split('?').next()?;
    let is_sse = address.trim_end_matches('/').ends_with("/sse");
    Some(json!(if is_sse { "sse" } else { "http" }))
}

/// Writes each `$NAME` as `${NAME}`.
fn brace_variables(text: &str) -> String {
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || c == '_';

    let mut pieces = text.split('$');
    let mut braced = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (name, rest) = piece.split_at(piece.find(|c| !is_in_name(c)).unwrap_or(piece.len()));
        if name.starts_with(|c: char| !c.is_ascii_digit()) {
            braced += &format!("${{{name}}}{rest}");
        } else {
            braced += &format!("${piece}");
        }
    }
    braced
}
