//! The `kiro` format: a power, which is a `POWER.md` beside an `mcp.json`.

use super::entry::{self, Scope, ServerEntry};
use super::folder::Folder;
use super::front_matter::{self, FrontMatterField};
use super::reader::{ManifestMetadata, ParsedPlugin, UnrunPart};
use super::{Placement, mcp_json};
use crate::base::diagnostic::Diagnostic;
use crate::base::document::{self, Member, Node, NodeKind, ReadError, Report};
use crate::model::blank;
use crate::model::plugin::PluginFormat;

pub const MANIFEST: &str = "POWER.md";

const PARTS_NOT_RUN: &[UnrunPart] = &[
    UnrunPart::new("the text of POWER.md", MANIFEST),
    UnrunPart::new("steering", "steering"),
];

pub fn read(folder: &Folder, placement: Placement<'_>) -> Option<ParsedPlugin> {
    if !folder.has(MANIFEST) {
        return None;
    }

    let mut parsed = ParsedPlugin::new(PluginFormat::Kiro, MANIFEST);
    match read_metadata(folder) {
        Ok(metadata) => parsed.metadata = Some(metadata),
        Err(error) => parsed.diagnostics.push(*error),
    }

    let entries = read_servers(folder, placement, &mut parsed.diagnostics);
    parsed.entries = entries.unwrap_or_default();
    parsed.note_parts_not_run(folder, PARTS_NOT_RUN);
    Some(parsed)
}

fn read_metadata(folder: &Folder) -> Result<ManifestMetadata, ReadError> {
    let file = folder.contained_path(MANIFEST)?;
    let content = document::read_text_lossy(&file, document::MAX_BYTES)?;

    let fields = front_matter::read_leniently(&content);
    let text = |key| {
        let text = fields.get(key).and_then(FrontMatterField::text)?;
        Some(text.trim().to_owned()).filter(|it| !it.is_empty())
    };
    Ok(ManifestMetadata {
        name: text("name"),
        version: text("version"),
        description: text("description"),
        starts_disabled: false,
    })
}

fn read_servers(
    folder: &Folder,
    placement: Placement<'_>,
    diagnostics: &mut Vec<Diagnostic>,
) -> Option<Vec<ServerEntry>> {
    let document = folder.document_or_report(mcp_json::FILE, diagnostics)?;
    let mut report = Report::new(&document, diagnostics);
    let root = report.root()?;

    let mut servers = mcp_json::required_servers(&mut report, root)?.clone();
    if let NodeKind::Object(members) = &mut servers.kind {
        for server in members {
            translate(&mut server.value);
        }
    }

    let scope = Scope::translated(PluginFormat::Kiro, folder.root(), placement);
    Some(entry::read_all(&mut report, &servers, &scope))
}

fn translate(fields: &mut Node) {
    fields.rename("disabledTools", "disabled_tools");

    // What may run unasked is for the user's agent to decide.
    fields.take("autoApprove");
    if fields.get("type").is_none() {
        fields.rename("transport", "type");
    }

    if let Some(mut env) = fields.take("env") {
        if let NodeKind::Object(variables) = &mut env.value.kind {
            variables.iter_mut().for_each(ask_for_blank);
        }
        fields.put(env);
    }
}

/// A power's users are meant to edit such a value in their copy.
fn ask_for_blank(variable: &mut Member) {
    if variable.value.as_str().is_some_and(blank::is_written_out) {
        variable.value.kind = NodeKind::String(format!("${{{}}}", variable.key));
    }
}
