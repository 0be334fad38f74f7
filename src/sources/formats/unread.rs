//! Finds servers that a plugin declares where its format does not look, so that none is lost in silence.

use std::collections::{BTreeSet, HashSet};

use super::folder::Folder;
use super::{Reading, entry, hosts};
use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::document::Report;
use crate::base::document::{Document, Node};
use crate::model::plugin::PluginFormat;

/// A manifest may list any number of files.
const MAX_FILES: usize = 32;

pub fn warn(folder: &Folder, reading: &mut Reading) {
    let has_fixed_file = matches!(
        reading.format,
        PluginFormat::AgentPlugins | PluginFormat::Vellum
    );
    // Where a whole file is refused, its error already accounts for every missing server.
    let is_refused = |problem: &Diagnostic| problem.is_error() && problem.server.is_none();
    if reading.document.is_some()
        && !(reading.entries.is_empty() && reading.diagnostics.iter().any(is_refused))
    {
        UnreadSearch {
            folder,
            reading,
            has_fixed_file,
            named: HashSet::new(),
        }
        .run();
    }
    if has_fixed_file && folder.has(".mcp.json") {
        let file = folder.path.join(".mcp.json");
        if !reading
            .diagnostics
            .iter()
            .any(|problem| problem.file == file)
        {
            let message = "this format reads servers from mcp.json only, so .mcp.json is not read";
            let help = "keep it only for other hosts, with the same servers as mcp.json";
            reading
                .diagnostics
                .push(Diagnostic::warning(Code::FileNotRead, &file, message, help));
        }
    }
}

struct UnreadSearch<'a> {
    folder: &'a Folder,
    reading: &'a mut Reading,
    has_fixed_file: bool,
    named: HashSet<String>,
}

impl UnreadSearch<'_> {
    fn run(&mut self) {
        let is_servers_file = |name: &&str| {
            name.trim_start_matches('.')
                .eq_ignore_ascii_case("mcp.json")
        };
        let mut files: BTreeSet<String> = self
            .folder
            .names()
            .filter(is_servers_file)
            .map(str::to_owned)
            .collect();
        for (_, manifest) in hosts::MANIFESTS
            .into_iter()
            .filter(|(_, manifest)| self.folder.has(manifest))
        {
            if let Some((beside, _)) = manifest.rsplit_once('/') {
                files.extend(hosts::DEFAULT_SERVER_FILES.map(|file| format!("{beside}/{file}")));
            }
            if manifest != self.reading.manifest
                && let Some(Ok(other)) = self.folder.document(manifest)
            {
                for source in other
                    .root
                    .get("mcpServers")
                    .map_or(&[][..], hosts::one_or_many)
                {
                    files.extend(source.as_str().map(|path| hosts::relative(path).to_owned()));
                    self.name_missing(&other, source);
                }
            }
        }
        for file in files.iter().take(MAX_FILES) {
            let was_read = self
                .reading
                .entries
                .iter()
                .any(|entry| entry.file.strip_prefix(&self.folder.path) == Ok(file.as_ref()));
            if !was_read && let Some(Ok(document)) = self.folder.document(file) {
                self.name_missing(&document, &document.root);
            }
        }
    }

    fn name_missing(&mut self, document: &Document, map: &Node) {
        let Reading {
            entries,
            diagnostics,
            manifest,
            format,
            ..
        } = &mut *self.reading;
        let loaded: HashSet<&str> = entries.iter().map(|entry| entry.key.as_str()).collect();
        let servers = hosts::wrapper(map)
            .map_or(map, |wrapper| &wrapper.value)
            .members()
            .iter();
        let is_server = |node: &Node| node.get("command").or(node.get("url")).is_some();
        for server in servers
            .filter(|server| is_server(&server.value))
            .take(entry::MAX_SERVERS)
        {
            if loaded.contains(server.key.as_str()) || !self.named.insert(server.key.clone()) {
                continue;
            }
            let file = document
                .path()
                .strip_prefix(&self.folder.path)
                .unwrap_or(document.path())
                .display();
            let message = format!(
                "server `{}` is not read: as `{format}`, this plugin's {file} does not count",
                server.key
            );
            let help = match entries
                .first()
                .and_then(|entry| entry.file.strip_prefix(&self.folder.path).ok())
            {
                _ if self.has_fixed_file => {
                    "declare it in mcp.json, unless it is only for another host".to_owned()
                }
                Some(used) => format!(
                    "declare it in {}, unless it is only for another host",
                    used.display()
                ),
                None => format!(
                    "name its file in the `mcpServers` of {manifest}, or move it to .mcp.json"
                ),
            };
            Report::resume(document, diagnostics)
                .speak_of(&server.key)
                .warn(Code::FileNotRead, server.at, message, help);
        }
    }
}
