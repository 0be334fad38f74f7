//! The `claude`, `codex`, `cursor` and `copilot` formats, which differ in little but where their manifest lies.

use std::collections::BTreeMap;

use super::entry::{self, Dialect, Scope, ServerEntry};
use super::folder::Folder;
use super::{Placement, Reading, skills};
use crate::base::diagnostic::{Code, Diagnostic, Severity};
use crate::base::document::Report;
use crate::base::document::{Document, Member, Node, NodeKind};
use crate::model::plugin::{PluginFormat, Skill};

/// In order of precedence.
pub const MANIFESTS: [(PluginFormat, &str); 6] = [
    (PluginFormat::Claude, ".claude-plugin/plugin.json"),
    (PluginFormat::Codex, ".codex-plugin/plugin.json"),
    (PluginFormat::Cursor, ".cursor-plugin/plugin.json"),
    (PluginFormat::Copilot, ".github/plugin/plugin.json"),
    (PluginFormat::Copilot, ".plugin/plugin.json"),
    (PluginFormat::Copilot, "plugin.json"),
];

pub const DEFAULT_SERVER_FILES: [&str; 3] = [".mcp.json", "mcp.json", ".github/mcp.json"];

/// A part's name, its key in a manifest, and the places where a host finds it without one.
const OTHER_PARTS: [(&str, &str, &[&str]); 7] = [
    ("hooks", "hooks", &["hooks", "hooks.json"]),
    ("commands", "commands", &["commands"]),
    ("agents", "agents", &["agents"]),
    ("rules", "rules", &["rules"]),
    ("apps", "apps", &[".app.json"]),
    ("LSP servers", "lspServers", &[".lsp.json", "lsp.json"]),
    ("output styles", "outputStyles", &["output-styles"]),
];

pub fn has_manifest_in_subfolder(folder: &Folder) -> bool {
    MANIFESTS
        .iter()
        .any(|(_, manifest)| manifest.contains('/') && folder.has(manifest))
}

/// The first manifest that declares servers, else the first valid one, else the first.
pub fn read(folder: &Folder, placement: Placement<'_>) -> Option<Reading> {
    let mut readings = Vec::new();
    for (format, manifest) in MANIFESTS
        .into_iter()
        .filter(|(_, manifest)| folder.has(manifest))
    {
        readings.push(read_manifest(
            folder,
            Reading::new(format, manifest),
            placement,
        ));
        if readings
            .last()
            .is_some_and(|reading| !reading.entries.is_empty())
        {
            break;
        }
    }
    let rank = |reading: &Reading| (reading.entries.is_empty(), reading.document.is_none());
    let best = (0..readings.len()).min_by_key(|at| rank(&readings[*at]))?;
    let mut chosen = readings.remove(best);
    // A manifest that was passed over for being broken is still its author's problem.
    for mut problem in readings
        .into_iter()
        .flat_map(|reading| reading.diagnostics)
        .filter(Diagnostic::is_error)
    {
        let is_same = |known: &Diagnostic| {
            (&known.file, known.line, known.column, known.code)
                == (&problem.file, problem.line, problem.column, problem.code)
        };
        if !chosen.diagnostics.iter().any(is_same) {
            problem.help += &format!("; meanwhile {} is read instead", chosen.manifest);
            chosen.diagnostics.push(problem);
        }
    }
    if let Some(manifest) = &chosen.document {
        chosen.skills = read_skills(folder, manifest, chosen.format, &mut chosen.diagnostics);
        let is_present = |key, places: &[&str]| {
            manifest.root.get(key).is_some() || places.iter().any(|p| folder.has(p))
        };
        let parts = OTHER_PARTS
            .iter()
            .filter(|(_, key, places)| is_present(key, places));
        chosen.not_run = parts.map(|(name, ..)| (*name).to_owned()).collect();
    }
    Some(chosen)
}

fn read_manifest(folder: &Folder, mut reading: Reading, placement: Placement<'_>) -> Reading {
    let Some(manifest) = folder.document_or_report(reading.manifest, &mut reading.diagnostics)
    else {
        return reading;
    };
    if reading.manifest == "plugin.json" && manifest.root.get("$schema").is_some() {
        return reading;
    }
    let mut report = Report::new(&manifest, &mut reading.diagnostics);
    // Codex alone takes the folder's name when the manifest has none.
    if let Some(root) = report.root()
        && reading.format != PluginFormat::Codex
        && let Some(name) = report.required(root, "name", "add a `name` such as \"my-plugin\"")
    {
        report.string(name);
    }
    if report.has_errors() {
        return reading;
    }
    let mut scope = Scope::plugin(
        Dialect::Host,
        folder.root(),
        placement.data_dir(),
        placement.workspace,
    );
    scope.defaults = variable_defaults(&manifest.root);
    let mut servers = ServersReader {
        folder,
        scope,
        files_read: Vec::new(),
        entries: Vec::new(),
    };
    servers.read(&manifest, &mut reading.diagnostics);
    reading.entries = servers.entries;
    reading.document = Some(manifest);
    reading
}

/// The defaults of Claude's `userConfig` and Cursor's `variables`.
fn variable_defaults(manifest: &Node) -> BTreeMap<String, String> {
    let cursor = manifest
        .get("variables")
        .and_then(|schema| schema.get("properties"));
    let declared = manifest
        .get("userConfig")
        .into_iter()
        .chain(cursor)
        .flat_map(Node::members);
    let default = |variable: &Node| match &variable.get("default")?.kind {
        NodeKind::String(text) => Some(text.clone()),
        NodeKind::Number(number) => Some(number.to_string()),
        NodeKind::Bool(flag) => Some(flag.to_string()),
        _ => None,
    };
    declared
        .filter_map(|member| Some((member.key.clone(), default(&member.value)?)))
        .collect()
}

/// A field that holds one value or a list of them.
pub fn one_or_many(node: &Node) -> &[Node] {
    if matches!(node.kind, NodeKind::Array(_)) {
        node.items()
    } else {
        std::slice::from_ref(node)
    }
}

pub fn relative(written: &str) -> &str {
    written
        .trim_start_matches("${CLAUDE_PLUGIN_ROOT}/")
        .trim_start_matches("./")
        .trim_end_matches('/')
}

/// A path that a manifest names, relative to the plugin, if it is there and stays inside.
fn named_path(
    folder: &Folder,
    report: &mut Report<'_>,
    node: &Node,
    severity: Severity,
) -> Option<String> {
    let written = node.as_str()?;
    let relative = relative(written);
    if folder.reach(relative).is_err() {
        let inside = format!("./{}", relative.trim_start_matches("../"));
        let help = format!("paths start at the plugin's root and stay inside it, as in `{inside}`");
        report.add(
            severity,
            Code::PathEscapes,
            node.at,
            format!("`{written}` leads outside the plugin"),
            help,
        );
    } else if !folder.path.join(relative).exists() {
        let help = "add it to the plugin, or correct the path, which starts at the plugin's root";
        report.add(
            severity,
            Code::PathMissing,
            node.at,
            format!("`{written}` does not exist"),
            help,
        );
    } else {
        return Some(relative.to_owned());
    }
    None
}

/// The member that holds a file's servers, if they do not stand bare. The second spelling is Codex's.
pub fn wrapper(file: &Node) -> Option<&Member> {
    file.member("mcpServers")
        .or_else(|| file.member("mcp_servers"))
}

fn resembles_wrapper(key: &str) -> bool {
    matches!(
        &*key.to_lowercase().replace(['-', '_'], ""),
        "mcpservers" | "mcpserver" | "servers" | "mcp"
    )
}

struct ServersReader<'a> {
    folder: &'a Folder,
    scope: Scope<'a>,
    files_read: Vec<String>,
    entries: Vec<ServerEntry>,
}

impl ServersReader<'_> {
    fn read(&mut self, manifest: &Document, diagnostics: &mut Vec<Diagnostic>) {
        let Some(declared) = manifest.root.get("mcpServers") else {
            if let Some(misspelt) = manifest
                .root
                .members()
                .iter()
                .find(|member| resembles_wrapper(&member.key))
            {
                let help = "did you mean `mcpServers`?";
                Report::resume(manifest, diagnostics).unknown_field(
                    misspelt,
                    &[],
                    Severity::Warning,
                    help,
                );
            }
            if let Some(file) = DEFAULT_SERVER_FILES
                .into_iter()
                .find(|file| self.folder.has(file))
            {
                self.read_file(file, diagnostics);
            }
            return;
        };
        for source in one_or_many(declared) {
            let mut report = Report::resume(manifest, diagnostics);
            match source.kind {
                NodeKind::Object(_) => self.read_map(&mut report, source),
                NodeKind::String(_) => {
                    if let Some(file) =
                        named_path(self.folder, &mut report, source, Severity::Error)
                    {
                        self.read_file(&file, diagnostics);
                    }
                }
                _ => {
                    _ = report.wrong_type::<()>(
                        "`mcpServers`",
                        source,
                        "an object, a path or a list of them",
                    )
                }
            }
        }
    }

    fn read_file(&mut self, file: &str, diagnostics: &mut Vec<Diagnostic>) {
        if self.files_read.iter().any(|read| read == file) {
            return;
        }
        self.files_read.push(file.to_owned());
        let Some(document) = self.folder.document_or_report(file, diagnostics) else {
            return;
        };
        let mut report = Report::new(&document, diagnostics);
        if let Some(root) = report.root() {
            self.read_map(&mut report, root);
        }
    }

    /// Servers by name, with or without the `mcpServers` wrapper. A later one replaces an earlier of its name.
    fn read_map(&mut self, report: &mut Report<'_>, map: &Node) {
        let Some(servers) = wrapper(map).map_or(Some(map), |wrapper| report.object(wrapper)) else {
            return;
        };
        if !entry::check_server_limit(report, servers, self.entries.len()) {
            return self.entries.clear();
        }
        for member in servers
            .members()
            .iter()
            .filter(|member| member.key != "$schema")
        {
            let is_entry = ["type", "command", "url"]
                .iter()
                .any(|field| member.value.get(field).is_some());
            if !is_entry && resembles_wrapper(&member.key) {
                report.unknown_field(member, &[], Severity::Error, "did you mean `mcpServers`?");
                continue;
            }
            if let Some(earlier) = self
                .entries
                .iter()
                .position(|entry| entry.key == member.key)
            {
                let message = format!(
                    "server `{}` is declared twice: only this one is read",
                    member.key
                );
                report.warn(
                    Code::DuplicateKey,
                    member.at,
                    message,
                    "remove or rename one of them",
                );
                self.entries.remove(earlier);
            }
            self.entries.push(entry::read(report, member, &self.scope));
        }
    }
}

fn read_skills(
    folder: &Folder,
    manifest: &Document,
    format: PluginFormat,
    diagnostics: &mut Vec<Diagnostic>,
) -> Vec<Skill> {
    let mut report = Report::resume(manifest, diagnostics);
    let declared = manifest
        .root
        .get("skills")
        .map_or(&[][..], one_or_many)
        .iter();
    let mut places: Vec<_> = declared
        .filter_map(|node| named_path(folder, &mut report, node, Severity::Warning))
        .collect();
    // Claude adds the named places to the usual one; the others replace it.
    if format == PluginFormat::Claude || places.is_empty() {
        places.push("skills".to_owned());
    }
    places.sort();
    places.dedup();
    let discover =
        |place: &String| skills::discover(folder, place, skills::Rules::Lenient, diagnostics);
    let mut found: Vec<_> = places.iter().flat_map(discover).collect();
    found.sort_by(|a, b| a.name.cmp(&b.name));
    found.dedup_by(|a, b| a.name == b.name);
    found
}
