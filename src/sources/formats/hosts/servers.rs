//! Reads the servers that a host's manifest declares, inline or in other files.

use std::mem;

use super::declarations::Declarations;
use super::paths;
use crate::base::diagnostic::{Code, Diagnostic, Severity};
use crate::base::document::{Document, Member, Node, NodeKind, Report};
use crate::model::plugin::PluginFormat;
use crate::model::setting::DeclaredSetting;
use crate::sources::formats::Placement;
use crate::sources::formats::bundle;
use crate::sources::formats::entry::{self, DeclaredVariables, Dialect, Scope, ServerEntry};
use crate::sources::formats::folder::Folder;

/// The file where the hosts look for servers first.
pub const DOT_MCP_JSON: &str = ".mcp.json";

const GITHUB_MCP_JSON: &str = ".github/mcp.json";

/// Copilot's documentation lists it among a plugin's files. Its wrapper is `servers`.
const VS_CODE_MCP_JSON: &str = ".vscode/mcp.json";

/// Where servers are when the manifest has no `mcpServers`. The first file that exists is read.
pub const DEFAULT_FILES: &[&str] = &[DOT_MCP_JSON, "mcp.json", GITHUB_MCP_JSON];

const MISSPELT_WRAPPER_HELP: &str = "did you mean `mcpServers`?";

/// What a host does when its manifest has `mcpServers` and the plugin has a default file too.
#[derive(Clone, Copy)]
pub enum ServersRule {
    /// Both count. Of two servers with one name, the manifest's does.
    Merged,

    /// Only the manifest counts, even if the file that it names is missing.
    ManifestWins,

    /// Only the default file counts.
    DefaultFileWins,
}

pub struct HostServers {
    pub entries: Vec<ServerEntry>,

    /// Whether there are servers where the manifest says. It may name a file that is missing, and
    /// have some only by its host's [`ServersRule`].
    pub are_declared: bool,

    pub settings: Vec<DeclaredSetting>,
}

pub fn read(
    folder: &Folder,
    declarations: Declarations<'_>,
    placement: Placement<'_>,
    diagnostics: &mut Vec<Diagnostic>,
) -> HostServers {
    let manifest = declarations.manifest;
    let data = placement.data_dir();
    let mut scope = Scope::plugin(Dialect::Host, folder.root(), data, placement.workspace);
    scope.format = Some(declarations.host.format);
    scope.agents_reader = placement.agents_reader;
    scope.variables = DeclaredVariables::read(&manifest.root);
    let settings = scope.variables.settings().to_vec();

    let mut reader = ServersReader {
        folder,
        scope,
        files_read: Vec::new(),
        entries: Vec::new(),
    };

    let Some(declaring) = declarations.having("mcpServers").next() else {
        warn_of_misspelt_wrapper(manifest, diagnostics);
        reader.read_first_of(DEFAULT_FILES, diagnostics);
        if reader.files_read.is_empty() && reader.takes_vs_codes_file() {
            reader.read_first_of(&[VS_CODE_MCP_JSON], diagnostics);
        }
        return HostServers {
            are_declared: !reader.entries.is_empty(),
            entries: reader.entries,
            settings,
        };
    };

    reader.read_declared(declaring, diagnostics);
    let are_declared = !reader.entries.is_empty();
    match declarations.host.servers_rule {
        ServersRule::ManifestWins => {}
        ServersRule::Merged => reader.merge_dot_file(diagnostics),
        ServersRule::DefaultFileWins => reader.prefer_default_file(diagnostics),
    }
    HostServers {
        entries: reader.entries,
        are_declared,
        settings,
    }
}

/// The member that holds a file's servers. Without one, they stand at the top level.
pub fn wrapper(file: &Node) -> Option<&Member> {
    // The second spelling is Codex's.
    file.member("mcpServers")
        .or_else(|| file.member("mcp_servers"))
}

fn resembles_wrapper(key: &str) -> bool {
    let normalized = key.to_lowercase().replace(['-', '_'], "");
    matches!(
        normalized.as_str(),
        "mcpservers" | "mcpserver" | "servers" | "mcp"
    )
}

fn warn_of_misspelt_wrapper(manifest: &Document, diagnostics: &mut Vec<Diagnostic>) {
    let members = manifest.root.members();
    if let Some(misspelt) = members.iter().find(|member| resembles_wrapper(&member.key)) {
        let mut report = Report::resume(manifest, diagnostics);
        report.unknown_field(misspelt, &[], Severity::Warning, MISSPELT_WRAPPER_HELP);
    }
}

/// Collects one manifest's servers from all the places that it names.
struct ServersReader<'a> {
    folder: &'a Folder,
    scope: Scope<'a>,
    files_read: Vec<String>,
    entries: Vec<ServerEntry>,
}

impl ServersReader<'_> {
    /// Reads each object and each file in the manifest's `mcpServers`.
    fn read_declared(&mut self, manifest: &Document, diagnostics: &mut Vec<Diagnostic>) {
        for source in paths::one_or_many(manifest, "mcpServers") {
            let mut report = Report::resume(manifest, diagnostics);
            match source.kind {
                NodeKind::Object(_) => self.read_object(&mut report, source),
                NodeKind::String(_) if source.as_str().is_some_and(bundle::is_archive) => {
                    let message =
                        "this server is a bundle, which plugdeck does not unpack in a plugin";
                    let help = "unpack it into the plugin, and declare its command";
                    report.error(Code::InvalidValue, source.offset, message, help);
                }
                NodeKind::String(_) => {
                    let file = paths::read(self.folder, &mut report, source, Severity::Error);
                    if let Some(file) = file {
                        self.read_file(&file, diagnostics);
                    }
                }
                _ => {
                    let expected = "an object, a path or a list of them";
                    report.wrong_type::<()>("`mcpServers`", source, expected);
                }
            }
        }
    }

    fn takes_vs_codes_file(&self) -> bool {
        self.scope.format == Some(PluginFormat::Copilot) && self.scope.agents_reader.is_none()
    }

    fn read_first_of(&mut self, files: &[&str], diagnostics: &mut Vec<Diagnostic>) {
        if let Some(file) = files.iter().find(|file| self.folder.has(file)) {
            self.read_file(file, diagnostics);
        }
    }

    /// Adds the servers of `.mcp.json` whose names the manifest does not use.
    fn merge_dot_file(&mut self, diagnostics: &mut Vec<Diagnostic>) {
        let declared = mem::take(&mut self.entries);
        let is_declared = |key: &String| declared.iter().any(|entry| entry.key == *key);

        let mut problems = Vec::new();
        self.read_first_of(&[DOT_MCP_JSON], &mut problems);
        problems.retain(|problem| !problem.server.as_ref().is_some_and(is_declared));
        diagnostics.extend(problems);

        self.entries.retain(|entry| !is_declared(&entry.key));
        self.entries.splice(..0, declared);
        self.entries.truncate(entry::MAX_SERVERS);
    }

    /// Puts the servers of a default file, if it has any, in the place of the manifest's.
    fn prefer_default_file(&mut self, diagnostics: &mut Vec<Diagnostic>) {
        let declared = mem::take(&mut self.entries);
        let named_files = mem::take(&mut self.files_read);

        let mut problems = Vec::new();
        self.read_first_of(&[DOT_MCP_JSON, GITHUB_MCP_JSON], &mut problems);
        if self.entries.is_empty() || self.files_read == named_files {
            self.entries = declared;
            return;
        }

        // What is wrong with a server, or in the default file, has just been found again or is moot.
        let is_repeated = |old: &Diagnostic| problems.iter().any(|new| new.file == old.file);
        diagnostics.retain(|old| old.server.is_none() && !is_repeated(old));
        diagnostics.extend(problems);
    }

    fn read_file(&mut self, file: &str, diagnostics: &mut Vec<Diagnostic>) {
        if self.files_read.iter().any(|earlier| earlier == file) {
            return;
        }
        self.files_read.push(file.to_owned());

        let Some(document) = self.folder.document_or_report(file, diagnostics) else {
            return;
        };
        let mut report = Report::new(&document, diagnostics);
        let Some(root) = report.root() else {
            return;
        };

        let vs_codes = root.get("servers").filter(|_| file == VS_CODE_MCP_JSON);
        self.read_object(&mut report, vs_codes.unwrap_or(root));
    }

    /// Reads servers by name, with or without the `mcpServers` wrapper.
    fn read_object(&mut self, report: &mut Report<'_>, object: &Node) {
        let servers = match wrapper(object) {
            Some(wrapper) => report.object(wrapper),
            None => Some(object),
        };
        let Some(servers) = servers else {
            return;
        };

        if !entry::check_server_limit(report, servers, self.entries.len()) {
            self.entries.clear();
            return;
        }

        for member in servers.members() {
            if member.key != "$schema" {
                self.read_server(report, member);
            }
        }
    }

    /// A later server replaces an earlier one of the same name.
    fn read_server(&mut self, report: &mut Report<'_>, member: &Member) {
        let name = &member.key;

        let looks_like_server = ["type", "command", "url"]
            .iter()
            .any(|field| member.value.get(field).is_some());
        if !looks_like_server && resembles_wrapper(name) {
            report.unknown_field(member, &[], Severity::Error, MISSPELT_WRAPPER_HELP);
            return;
        }

        if let Some(earlier) = self.entries.iter().position(|entry| entry.key == *name) {
            let message = format!("server `{name}` is declared twice: only this one is read");
            let help = "remove or rename one of them";
            report.warn(Code::DuplicateKey, member.offset, message, help);
            self.entries.remove(earlier);
        }

        self.entries.push(entry::read(report, member, &self.scope));
    }
}
