//! The `mcpb` format: a desktop bundle, unpacked.

use std::env::consts::OS;

use serde_json::json;

use super::Placement;
use super::entry::{self, DeclaredVariables, Scope};
use super::folder::Folder;
use super::reader::{ManifestMetadata, ParsedPlugin};
use crate::base::diagnostic::Code;
use crate::base::document::{Document, Member, Node, Report};
use crate::model::plugin::PluginFormat;

pub const MANIFEST: &str = "manifest.json";

/// The format has had three names.
const VERSION_KEYS: [&str; 3] = ["manifest_version", "mcpb_version", "dxt_version"];

/// Its placeholders, in the words of the other hosts.
const PLACEHOLDERS: [(&str, &str); 4] = [
    ("${__dirname}", "${PLUGIN_ROOT}"),
    ("${DESKTOP}", "${HOME}${/}Desktop"),
    ("${DOCUMENTS}", "${HOME}${/}Documents"),
    ("${DOWNLOADS}", "${HOME}${/}Downloads"),
];

/// Whether a file's name or address is that of a packed bundle.
pub fn is_archive(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    name.ends_with(".mcpb") || name.ends_with(".dxt")
}

/// `None` unless it is a bundle's: web apps and browser extensions have a file of that name too.
pub fn manifest(folder: &Folder) -> Option<Document> {
    let manifest = folder.document(MANIFEST)?.ok()?;
    let has_version = VERSION_KEYS
        .iter()
        .any(|key| manifest.root.get(key).is_some());
    (has_version && manifest.root.get("server").is_some()).then_some(manifest)
}

/// The file of the server's program, relative to the folder.
pub fn entry_point(manifest: &Document) -> Option<&str> {
    manifest.root.at(&["server", "entry_point"])?.as_str()
}

/// A bundle's repository has the manifest too, but mostly not the program that is built for it.
pub fn is_built(folder: &Folder) -> bool {
    let has_program = |manifest: Document| {
        entry_point(&manifest).is_some_and(|file| folder.path.join(file).is_file())
    };
    manifest(folder).is_some_and(has_program)
}

pub fn read(folder: &Folder, placement: Placement<'_>) -> Option<ParsedPlugin> {
    let mut manifest = manifest(folder)?;
    manifest.root.rewrite_strings(&|text| {
        let translate = |text: String, (theirs, ours): &(&str, &str)| text.replace(theirs, ours);
        PLACEHOLDERS.iter().fold(text.to_owned(), translate)
    });

    let mut parsed = ParsedPlugin::new(PluginFormat::Mcpb, MANIFEST);
    read_manifest(folder, &manifest, placement, &mut parsed);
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
    let name = report.required(root, "name", "add a `name` such as \"my-server\"")?;
    let name = plain_name(report.string(name)?);
    let server = root.member("server")?;

    parsed.metadata = Some(ManifestMetadata {
        name: Some(name.clone()),
        ..ManifestMetadata::from_json(manifest)
    });

    let mut scope = Scope::translated(PluginFormat::Mcpb, folder.root(), placement);
    scope.variables = DeclaredVariables::of_bundle(root);
    parsed.settings = scope.variables.settings().to_vec();

    let fields = launch_fields(&server.value);
    let named = Member {
        key: name,
        ..server.clone()
    };
    let entry = entry::read_with(&mut report, &named, &scope, |report| {
        require_this_platform(report, root)?;
        if fields.is_none() {
            let help = "give it `command` and `args`";
            report.required(&server.value, "mcp_config", help);
        }
        fields.as_ref()
    });
    parsed.entries.push(entry);
    Some(())
}

/// Some are named like an npm package, or like a title.
fn plain_name(name: &str) -> String {
    let unscoped = name.rsplit('/').next().unwrap_or(name);
    Vec::from_iter(unscoped.split_whitespace()).join("-")
}

/// `mcp_config`, as it is on this system.
fn launch_fields(server: &Node) -> Option<Node> {
    let Some(config) = server.get("mcp_config") else {
        let script = server.text("entry_point")?;
        let arguments = ["run", "--directory", "${PLUGIN_ROOT}", script];
        let fields = json!({ "command": "uv", "args": arguments });
        let is_uv = server.text("type") == Some("uv");
        return is_uv.then(|| Node::from_value(&fields, server.offset));
    };

    let mut fields = config.clone();
    if let Some(overrides) = fields.take("platform_overrides")
        && let Some(own) = overrides.value.get(this_platform())
    {
        for member in own.members() {
            fields.put(member.clone());
        }
    }
    Some(fields)
}

fn require_this_platform(report: &mut Report<'_>, root: &Node) -> Option<()> {
    let Some(platforms) = root.at(&["compatibility", "platforms"]) else {
        return Some(());
    };

    let names = Vec::from_iter(platforms.strings());
    if names.is_empty() || names.contains(&this_platform()) {
        return Some(());
    }

    let message = format!("the bundle is only for {}", names.join(" and "));
    let help = "look for a package of the same server, or for a bundle for this system";
    report.error(Code::InvalidValue, platforms.offset, message, help);
    None
}

/// As Node names it.
fn this_platform() -> &'static str {
    match OS {
        "macos" => "darwin",
        "windows" => "win32",
        other => other,
    }
}
