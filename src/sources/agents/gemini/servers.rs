//! Works out Gemini CLI's servers from its settings and its extensions.

use std::collections::BTreeMap;

use super::entry::{has_endpoint, has_say, in_extension, into_entry, merge_fields, read_fields};
use super::environment::VariableFilter;
use super::extensions::Extension;
use super::server_switches::ServerSwitches;
use super::settings::{GeminiSettings, SERVERS};
use super::trust::FolderTrust;
use crate::model::agent::{AgentItem, AgentScope, ItemKind, ItemSwitch};
use crate::sources::agents::declaration::Declaration;
use crate::sources::agents::launch::LaunchRules;
use crate::sources::agents::placeholders::{Placeholders, VariableSyntax};
use crate::sources::agents::{AgentInventory, AgentScan, FoundServer, plugins};

/// The entry that wins so far, of those with one name.
struct GeminiServer<'a> {
    item: AgentItem,
    declaration: Declaration,
    extension: Option<&'a Extension>,
    is_from_project: bool,
}

pub fn add_all(
    scan: &mut AgentScan<'_>,
    settings: &GeminiSettings,
    extensions: &[Extension],
    inventory: &mut AgentInventory,
) {
    let mut servers = of_extensions(scan, extensions);
    for (name, server) in of_settings(scan, settings) {
        let merged = match servers.remove(&name) {
            Some(base) => base.merge(server),
            // It only hides the tools of an extension that is gone.
            None if !has_say(&server.declaration) && server.declaration.error.is_none() => continue,
            None => server,
        };
        servers.insert(name, merged);
    }

    let filter = VariableFilter::new(scan.host, settings);
    let placeholders = Placeholders {
        variables: &[VariableSyntax::Braced, VariableSyntax::Bare],
        keeps_unset: true,
        ..Placeholders::default()
    };
    let rules = LaunchRules::new(scan, placeholders, |name| filter.passes_on(name));
    let switches = ServerSwitches::read(scan, settings);

    for mut server in servers.into_values() {
        switches.apply(&mut server.item);

        let mut rules = rules.clone();
        if let Some(extension) = server.extension {
            rules.placeholders = in_extension(scan, rules.placeholders, &extension.folder);
        }
        inventory.servers.push(FoundServer {
            item: server.item,
            entry: into_entry(server.declaration, rules),
            is_from_project: server.is_from_project || filter.is_from_project,
        });
    }
}

/// Of two with one name, that of the first extension that is on counts.
fn of_extensions<'a>(
    scan: &AgentScan<'_>,
    extensions: &'a [Extension],
) -> BTreeMap<String, GeminiServer<'a>> {
    let mut in_order = Vec::from_iter(extensions);
    in_order.sort_by_key(|extension| !extension.plugin.item.is_on());

    let mut servers = BTreeMap::<String, GeminiServer<'_>>::new();
    for extension in in_order {
        for declaration in &extension.servers {
            let Declaration { name, file, .. } = declaration;
            if let Some(earlier) = servers.get_mut(name) {
                earlier.item.replaces.push(file.clone());
                continue;
            }

            let server = GeminiServer {
                item: plugins::part_of(&extension.plugin.item, ItemKind::Server, name, file),
                declaration: declaration.clone(),
                extension: Some(extension),
                is_from_project: scan.came_with_project(&extension.folder),
            };
            servers.insert(name.clone(), server);
        }
    }
    servers
}

/// The project's entry replaces the user's whole.
fn of_settings<'a>(
    scan: &mut AgentScan<'_>,
    settings: &GeminiSettings,
) -> BTreeMap<String, GeminiServer<'a>> {
    let mut servers = BTreeMap::<String, GeminiServer<'_>>::new();
    for layer in &settings.layers {
        for declaration in scan.declarations(&layer.document, SERVERS, read_fields) {
            let name = declaration.name.clone();
            let id = scan.id(ItemKind::Server, &name);
            let switch = ItemSwitch::File(layer.file.path.clone());
            let mut item = AgentItem::new(id, layer.scope, &layer.file.path, switch);

            if let Some(users) = servers.get(&name) {
                if settings.trust == FolderTrust::Refused {
                    continue;
                }
                item.replaces.push(users.item.file.clone());
            }

            let server = GeminiServer {
                item,
                is_from_project: layer.scope != AgentScope::User && has_say(&declaration),
                declaration,
                extension: None,
            };
            servers.insert(name, server);
        }
    }
    servers
}

impl GeminiServer<'_> {
    /// Lays an entry of the settings over an extension's, key by key.
    fn merge(mut self, mut over: Self) -> Self {
        if has_endpoint(&over.declaration) {
            let extension = self.extension;
            if extension.is_some_and(|extension| !extension.plugin.item.is_on()) {
                return over;
            }

            over.item.replaces.push(self.item.file);
            self.item = over.item;
            self.declaration.file.clone_from(&over.declaration.file);
            self.declaration.line = over.declaration.line;
        }

        self.is_from_project |= over.is_from_project;
        merge_fields(&mut self.declaration, over.declaration);
        self
    }
}
