//! Claude Code's servers: which entry of a name counts, whether it is on, and how it is started.

use std::collections::HashMap;
use std::path::Path;

use super::ClaudeSetup;
use super::places::{PROJECT_SERVERS_FILE, SERVERS};
use super::policy;
use super::settings::{self, REJECTED_SERVERS};
use super::state::DISABLED_SERVERS;
use crate::base::diagnostic::Code;
use crate::base::document::{Node, NodeKind, Report, Syntax};
use crate::model::agent::{AgentItem, AgentScope, ItemKind, ItemState, ItemSwitch};
use crate::model::server::{Fallback, ServerSpec, Template, Variable};
use crate::sources::agents::declaration::Declaration;
use crate::sources::agents::file::AgentFile;
use crate::sources::agents::launch::LaunchRules;
use crate::sources::agents::placeholders::{Placeholders, VariableSyntax};
use crate::sources::agents::{AgentInventory, AgentScan, FoundServer};

/// An entry of `.claude.json` or of a `.mcp.json`.
struct LooseEntry {
    declaration: Declaration,
    scope: AgentScope,
    is_from_project: bool,
}

pub fn add_loose(scan: &mut AgentScan<'_>, setup: &ClaudeSetup, inventory: &mut AgentInventory) {
    let mut entries = private_entries(scan, setup, AgentScope::User);
    entries.extend(project_entries(scan, setup));
    entries.extend(private_entries(scan, setup, AgentScope::Local));

    // An entry that is invalid or rejected lets a weaker one of its name through.
    entries.sort_by_key(|entry| {
        let declaration = &entry.declaration;
        let is_rejected =
            entry.scope == AgentScope::Project && setup.rejection(&declaration.name).is_some();
        why_invalid(declaration).is_none() && !is_rejected
    });

    let rules = launch_rules(scan, setup);
    for entry in entries {
        let declaration = entry.declaration;
        let id = scan.id(ItemKind::Server, &declaration.name);
        let switch = ItemSwitch::File(setup.places.state_file.path.clone());

        let mut server = FoundServer {
            item: AgentItem::new(id, entry.scope, &declaration.file, switch),
            entry: rules.entry(declaration.clone()),
            is_from_project: entry.is_from_project,
        };
        apply_settings(setup, &mut server, &declaration);
        inventory.add_server(server);
    }
}

fn private_entries(
    scan: &mut AgentScan<'_>,
    setup: &ClaudeSetup,
    scope: AgentScope,
) -> Vec<LooseEntry> {
    let (Some(document), Ok(keys)) = (&setup.state.document, setup.places.servers_keys(scope))
    else {
        return Vec::new();
    };

    let to_entry = |declaration| LooseEntry {
        declaration,
        scope,
        is_from_project: false,
    };
    let declarations = scan.declarations(document, &keys, read_fields);
    declarations.into_iter().map(to_entry).collect()
}

/// From every folder above the project too, even outside its repository. The nearest comes last.
fn project_entries(scan: &mut AgentScan<'_>, setup: &ClaudeSetup) -> Vec<LooseEntry> {
    let folders = Vec::from_iter(scan.project.into_iter().flat_map(Path::ancestors));

    let mut entries = Vec::new();
    for folder in folders.into_iter().rev().skip(1) {
        let file = AgentFile::new(folder.join(PROJECT_SERVERS_FILE), Syntax::Json);
        let Some(document) = settings::read_or_ignore(scan, &file, |_, _| {}) else {
            continue;
        };

        for declaration in scan.declarations(&document, &[SERVERS], read_fields) {
            entries.push(LooseEntry {
                declaration,
                scope: AgentScope::Project,
                is_from_project: folder != setup.places.home,
            });
        }
    }
    entries
}

pub fn read_fields(report: &mut Report<'_>, fields: &Node, declaration: &mut Declaration) {
    Declaration::read_usual_fields(report, fields, declaration);

    // Every server starts in the project, whatever its entry says.
    declaration.cwd = None;

    for key in ["args", "env", "headers"] {
        if let Some(member) = fields.member(key)
            && matches!(member.value.kind, NodeKind::Null)
        {
            let message = format!("Claude Code skips a server whose `{key}` is null");
            report.error(Code::WrongType, member.offset, message, "remove it");
        }
    }

    match fields.text("type") {
        None if declaration.url.is_some() && declaration.command.is_none() => {
            let message = "Claude Code skips a server that has a `url` and no `type`";
            let help = "add \"type\": \"http\"";
            report.error(Code::TransportType, fields.offset, message, help);
        }
        Some("local") => {
            let message = "Claude Code does not know the type `local`";
            report.error(Code::TransportType, fields.offset, message, "use `stdio`");
        }
        None | Some("stdio") => {
            report.required(fields, "command", "name the program to run");
        }
        Some(_) => {
            report.required(fields, "url", "give the server's address");
        }
    }
}

/// A WebSocket is valid for Claude Code, though plugdeck cannot connect it.
fn why_invalid(declaration: &Declaration) -> Option<&String> {
    let url = declaration.url.as_deref().unwrap_or_default();
    declaration
        .error
        .as_ref()
        .filter(|_| !url.starts_with("ws"))
}

/// Only the user's own `env` setting fills placeholders. It wins over the environment.
pub fn launch_rules(scan: &AgentScan<'_>, setup: &ClaudeSetup) -> LaunchRules {
    let mut placeholders = Placeholders {
        variables: &[VariableSyntax::Braced],
        keeps_unset: true,
        ..Placeholders::default()
    };

    let variables = setup.settings.of_user().and_then(|root| root.get("env"));
    for member in variables.into_iter().flat_map(Node::members) {
        if let Some(value) = member.value.to_text() {
            let variable = Variable::given(&member.key, Fallback::Supplied(value));
            placeholders.declared.insert(member.key.clone(), variable);
        }
    }

    let mut rules = LaunchRules::new(scan, placeholders, |_| true);
    let project = scan.working_folder().to_owned();
    rules.folder_variables.push(("CLAUDE_PROJECT_DIR", project));
    rules
}

/// Gives a server, loose or of a plugin, its state, switch, hidden tools and variables.
pub fn apply_settings(setup: &ClaudeSetup, server: &mut FoundServer, declaration: &Declaration) {
    let item = &mut server.item;
    let off = setup.server_off(item);

    let switch_file = match &off {
        Some(ItemState::Off { file, .. }) => file.clone(),
        _ if item.scope == AgentScope::User => setup.places.folder.join("settings.json"),
        _ => setup.places.state_file.path.clone(),
    };
    item.switch = ItemSwitch::File(switch_file);

    if item.is_on() {
        let reason = why_invalid(declaration).cloned();
        let reason = reason.or_else(|| policy::why_barred(&setup.settings, declaration));
        let not_loaded = reason.map(ItemState::NotLoaded);
        item.state = off.or(not_loaded).unwrap_or(ItemState::On);
    }

    server.entry.tuning.tool_patterns = policy::hidden_tools(&setup.settings, &item.id.name);
    add_settings_variables(setup, server);
}

/// The `env` of each layer reaches every local server, below the entry's own.
fn add_settings_variables(setup: &ClaudeSetup, server: &mut FoundServer) {
    let Ok(ServerSpec::Local(spec)) = &mut server.entry.spec else {
        return;
    };

    for layer in setup.settings.layers.iter().rev() {
        for member in layer.members("env") {
            let is_set = spec.env.iter().any(|(name, _)| *name == member.key);
            if let Some(value) = member.value.to_text().filter(|_| !is_set) {
                let value = Template::literal(value);
                spec.env.push((member.key.clone(), value));
                server.is_from_project |= layer.is_from_project;
            }
        }
    }
}

impl ClaudeSetup {
    fn server_off(&self, item: &AgentItem) -> Option<ItemState> {
        let name = &item.id.name;

        let mut layers = self.settings.layers.iter();
        if let Some(layer) = layers.find(|layer| policy::denies_by_name(layer, name)) {
            return Some(layer.off());
        }
        if self.state.lists(DISABLED_SERVERS, name) {
            return Some(self.off_in_state_file());
        }
        self.rejection(name).filter(|_| can_be_rejected(item))
    }

    /// Older versions kept the list in `.claude.json`, from where Claude Code still takes it.
    fn rejection(&self, name: &str) -> Option<ItemState> {
        let mut layers = self.settings.layers.iter();
        match layers.find(|layer| layer.rejects(name)) {
            Some(layer) => Some(layer.off()),
            None if self.state.lists(REJECTED_SERVERS, name) => Some(self.off_in_state_file()),
            None => None,
        }
    }

    fn off_in_state_file(&self) -> ItemState {
        ItemState::Off {
            scope: AgentScope::Local,
            file: self.places.state_file.path.clone(),
        }
    }
}

/// Only a server of `.mcp.json` can.
pub fn can_be_rejected(server: &AgentItem) -> bool {
    server.scope == AgentScope::Project && server.plugin.is_none()
}

/// Claude Code drops a plugin's server that has the command or URL of a loose one, or is in all
/// the same as that of an earlier plugin. The loose ones come first in `servers`.
pub fn pass_over_duplicates(servers: &mut [FoundServer]) {
    let mut loose = HashMap::new();
    let mut of_plugins = HashMap::new();

    for server in servers.iter_mut().filter(|server| server.item.is_on()) {
        let Ok(spec) = &server.entry.spec else {
            continue;
        };

        let name = server.item.id.name.clone();
        if server.item.plugin.is_none() {
            loose.insert(spec.endpoint_identity(), name);
            continue;
        }

        let first = match loose.get(&spec.endpoint_identity()) {
            Some(first) => first,
            None => of_plugins.entry(spec.whole_identity()).or_insert(name),
        };
        if *first != server.item.id.name {
            let reason = format!("Claude Code skips it, since `{first}` is the same server.");
            server.item.state = ItemState::NotLoaded(reason);
        }
    }
}
