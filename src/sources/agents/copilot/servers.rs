//! Works out Copilot CLI's servers from the user's file, the project's, and its plugins.

use std::path::Path;

use anyhow::ensure;

use super::settings::{self, CopilotSettings, IGNORES_FILE};
use super::{entry, server_switches};
use crate::base::diagnostic::Code;
use crate::base::document::{Document, Syntax};
use crate::model::agent::{AgentItem, AgentScope, ItemKind, ItemSwitch};
use crate::sources::agents::file::AgentFile;
use crate::sources::agents::launch::LaunchRules;
use crate::sources::agents::{AgentInventory, AgentScan, FoundServer, declaration};

const WRAPPER: &str = "mcpServers";

/// A file that declares servers.
pub struct ServersFile {
    pub scope: AgentScope,
    pub file: AgentFile,

    /// `None` if it is absent or broken.
    pub document: Option<Document>,
}

impl ServersFile {
    pub fn of_scope(scan: &mut AgentScan<'_>, scope: AgentScope) -> anyhow::Result<Self> {
        ensure!(
            scope != AgentScope::Local,
            "Copilot CLI has no private file for a project's servers; use --scope project"
        );

        Ok(match scope {
            AgentScope::User => Self::of_user(scan),
            _ => Self::in_folder(scan, scan.require_project()?),
        })
    }

    /// The one that declares a server which belongs to no plugin.
    pub fn declaring(scan: &mut AgentScan<'_>, server: &AgentItem) -> Self {
        match server.scope {
            AgentScope::User => Self::of_user(scan),
            _ => Self::of_project(scan, &server.file),
        }
    }

    fn of_user(scan: &mut AgentScan<'_>) -> Self {
        let file = settings::user_file(scan, "mcp-config.json", ".mcp-writer.lock");
        Self::read(scan, AgentScope::User, file)
    }

    fn in_folder(scan: &mut AgentScan<'_>, folder: &Path) -> Self {
        let usual = folder.join(".mcp.json");
        let other = folder.join(".github/mcp.json");

        let takes_other = !scan.exists(&usual) && scan.exists(&other);
        Self::of_project(scan, if takes_other { &other } else { &usual })
    }

    fn of_project(scan: &mut AgentScan<'_>, path: &Path) -> Self {
        let file = AgentFile::new(path.to_owned(), Syntax::Json);
        Self::read(scan, AgentScope::Project, file)
    }

    fn read(scan: &mut AgentScan<'_>, scope: AgentScope, file: AgentFile) -> Self {
        Self {
            scope,
            document: scan.document_or_else(&file, IGNORES_FILE),
            file,
        }
    }

    /// Where the entries are. A project's file may have them at its top.
    pub fn keys(&self) -> &'static [&'static str] {
        if self.scope != AgentScope::User && self.lacks_wrapper() {
            &[]
        } else {
            &[WRAPPER]
        }
    }

    fn lacks_wrapper(&self) -> bool {
        self.document.as_ref().is_some_and(|document| {
            let root = &document.root;
            root.get(WRAPPER).is_none() && !root.members().is_empty()
        })
    }

    fn servers(&self, scan: &mut AgentScan<'_>, rules: &LaunchRules) -> Vec<FoundServer> {
        let Some(document) = &self.document else {
            return Vec::new();
        };

        let host = scan.host;
        let mut report = scan.report(document);
        if self.scope == AgentScope::User && self.lacks_wrapper() {
            let message = format!("there is no `{WRAPPER}`, so {IGNORES_FILE}");
            let help = format!("put the servers in `{WRAPPER}`");
            report.error(Code::MissingField, document.root.offset, message, help);
        }

        let mut entries = Vec::new();
        for member in declaration::members_at(&mut report, self.keys()) {
            entries.push(entry::read(&mut report, member, rules, host));
        }

        let mut servers = Vec::new();
        for entry in entries {
            let id = scan.id(ItemKind::Server, &entry.key);
            let switch = ItemSwitch::File(self.file.path.clone());
            servers.push(FoundServer {
                item: AgentItem::new(id, self.scope, &self.file.path, switch),
                entry,
                is_from_project: false,
            });
        }
        servers
    }
}

pub fn add_all(
    scan: &mut AgentScan<'_>,
    settings: &CopilotSettings,
    rules: &LaunchRules,
    of_plugins: Vec<FoundServer>,
    inventory: &mut AgentInventory,
) {
    let folders = settings::project_folders(scan);

    // The weakest first: only the file of the very folder that it starts in beats the user's.
    let mut servers = Vec::new();
    for folder in folders.iter().skip(1).rev() {
        servers.extend(in_folder(scan, settings, rules, folder));
    }
    servers.extend(ServersFile::of_user(scan).servers(scan, rules));
    if let Some(project) = folders.first() {
        servers.extend(in_folder(scan, settings, rules, project));
    }
    servers.extend(of_plugins);

    // One that it skips, or whose plugin is off, replaces none.
    servers.sort_by_key(|server| server.item.is_on() && server.entry.spec.is_ok());

    for mut server in servers {
        server_switches::apply(settings, &mut server);
        inventory.add_server(server);
    }
}

fn in_folder(
    scan: &mut AgentScan<'_>,
    settings: &CopilotSettings,
    rules: &LaunchRules,
    folder: &Path,
) -> Vec<FoundServer> {
    let file = ServersFile::in_folder(scan, folder);
    let mut servers = file.servers(scan, rules);
    if servers.is_empty() {
        return servers;
    }

    settings.warn_if_untrusted(scan, &file.file.path);
    let is_from_project = !settings::is_home(scan, folder);
    for server in &mut servers {
        server.is_from_project = is_from_project;
    }
    servers
}
