//! Warns of servers that a plugin declares where its format does not look, so that none is lost
//! silently.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use super::entry::{MAX_SERVERS, ServerEntry};
use super::folder::Folder;
use super::hosts::servers::DOT_MCP_JSON;
use super::hosts::{self, paths, servers};
use super::mcp_json;
use super::reader::{ParsedPlugin, ServersLocation};
use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::document::{Document, Member, Node, Report};
use crate::model::plugin::PluginFormat;

/// How many files are searched, since a manifest may list any number of them.
const MAX_FILES: usize = 32;

pub fn warn(folder: &Folder, parsed: &mut ParsedPlugin, servers_location: ServersLocation) {
    if !error_explains_missing_servers(parsed) {
        let mut search = UnreadSearch {
            folder,
            parsed,
            servers_location,
            reported: HashSet::new(),
        };
        search.run();
    }

    if servers_location == ServersLocation::McpJson {
        warn_of_dot_mcp_json(folder, &mut parsed.diagnostics);
    }
}

/// Where a whole file is refused, its error already accounts for every missing server.
fn error_explains_missing_servers(parsed: &ParsedPlugin) -> bool {
    let is_manifest_invalid = parsed.metadata.is_none();
    if is_manifest_invalid {
        return true;
    }

    let is_file_error = |problem: &Diagnostic| problem.is_error() && problem.server.is_none();
    parsed.entries.is_empty() && parsed.diagnostics.iter().any(is_file_error)
}

/// Warns that `.mcp.json` is not read, unless a diagnostic already points at it.
fn warn_of_dot_mcp_json(folder: &Folder, diagnostics: &mut Vec<Diagnostic>) {
    if !folder.has(DOT_MCP_JSON) {
        return;
    }

    let file = folder.path.join(DOT_MCP_JSON);
    if diagnostics.iter().any(|problem| problem.file == file) {
        return;
    }

    let message = "this format reads servers from mcp.json only, so .mcp.json is not read";
    let help = "keep it only for other hosts, with the same servers as mcp.json";
    diagnostics.push(Diagnostic::warning(Code::FileNotRead, &file, message, help));
}

struct UnreadSearch<'a> {
    folder: &'a Folder,
    parsed: &'a mut ParsedPlugin,
    servers_location: ServersLocation,

    /// The servers that already have a warning.
    reported: HashSet<String>,
}

impl UnreadSearch<'_> {
    fn run(&mut self) {
        let mut files: BTreeSet<String> = self
            .folder
            .names()
            .filter(|name| resembles_mcp_json(name))
            .map(str::to_owned)
            .collect();

        for manifest_path in hosts::manifests_in(self.folder) {
            add_files_beside(manifest_path, &mut files);

            // Only Copilot may pass over the servers of its own manifest.
            let is_copilot = self.parsed.format == PluginFormat::Copilot;
            if is_copilot || manifest_path != self.parsed.manifest_path {
                self.search_manifest(manifest_path, &mut files);
            }
        }

        for file in files.iter().take(MAX_FILES) {
            self.search_file(file);
        }
    }

    /// Searches the servers inside another host's manifest, and adds the files that it names.
    fn search_manifest(&mut self, manifest_path: &str, files: &mut BTreeSet<String>) {
        let Some(Ok(manifest)) = self.folder.document(manifest_path) else {
            return;
        };

        for source in paths::one_or_many(&manifest, "mcpServers") {
            match source.as_str() {
                Some(written) => {
                    files.insert(paths::to_relative(written).to_owned());
                }
                None => self.search_object(&manifest, source),
            }
        }
    }

    fn search_file(&mut self, file: &str) {
        let comes_from_file =
            |entry: &ServerEntry| self.relative(&entry.file) == Some(file.as_ref());
        if self.parsed.entries.iter().any(comes_from_file) {
            return;
        }

        if let Some(Ok(document)) = self.folder.document(file) {
            self.search_object(&document, &document.root);
        }
    }

    fn search_object(&mut self, document: &Document, object: &Node) {
        for server in self.unloaded_servers(object) {
            let is_new = self.reported.insert(server.key.clone());
            if is_new {
                self.warn_of_server(document, server);
            }
        }
    }

    /// The servers in `object` whose names the plugin did not load from anywhere.
    fn unloaded_servers<'n>(&self, object: &'n Node) -> Vec<&'n Member> {
        let entries = &self.parsed.entries;
        let loaded: HashSet<&str> = entries.iter().map(|entry| entry.key.as_str()).collect();

        let declared = match servers::wrapper(object) {
            Some(wrapper) => wrapper.value.members(),
            None => object.members(),
        };
        declared
            .iter()
            .filter(|member| looks_like_server(&member.value))
            .take(MAX_SERVERS)
            .filter(|server| !loaded.contains(server.key.as_str()))
            .collect()
    }

    fn warn_of_server(&mut self, document: &Document, server: &Member) {
        let name = &server.key;
        let format = self.parsed.format;
        let path = document.path();
        let file = self.relative(path).unwrap_or(path).display();

        let message = format!(
            "server `{name}` is not read: as `{format}`, this plugin's {file} does not count"
        );
        let help = self.help();

        let mut report = Report::resume(document, &mut self.parsed.diagnostics).for_server(name);
        report.warn(Code::FileNotRead, server.offset, message, help);
    }

    /// Says where a server has to be declared in order to be read.
    fn help(&self) -> String {
        if self.servers_location == ServersLocation::Nowhere {
            return "add a plugin.json with `$schema` and `name`, if it is the plugin's".to_owned();
        }
        if self.servers_location == ServersLocation::McpJson {
            return "declare it in mcp.json, unless it is only for another host".to_owned();
        }

        if let Some(entry) = self.parsed.entries.first()
            && let Some(file_in_use) = self.relative(&entry.file)
        {
            let file = file_in_use.display();
            return format!("declare it in {file}, unless it is only for another host");
        }

        let manifest = self.parsed.manifest_path;
        format!("name its file in the `mcpServers` of {manifest}, or move it to .mcp.json")
    }

    fn relative<'p>(&self, path: &'p Path) -> Option<&'p Path> {
        path.strip_prefix(&self.folder.path).ok()
    }
}

fn resembles_mcp_json(name: &str) -> bool {
    let without_dots = name.trim_start_matches('.');
    without_dots.eq_ignore_ascii_case(mcp_json::FILE)
}

fn looks_like_server(node: &Node) -> bool {
    node.get("command").is_some() || node.get("url").is_some()
}

/// Adds the servers files that an author may have put beside a manifest, and not at the root.
fn add_files_beside(manifest_path: &str, files: &mut BTreeSet<String>) {
    let Some((subfolder, _)) = manifest_path.rsplit_once('/') else {
        return;
    };

    for file in servers::DEFAULT_FILES {
        files.insert(format!("{subfolder}/{file}"));
    }
}
