//! Gives each id to one server, and each server its settings and credentials.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Launch, Plan, Target};
use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::host::Host;
use crate::base::text;
use crate::model::credentials::{CredentialIndex, ServerIdentity};
use crate::model::outline::{Eligibility, Outline, PluginRow, ServerRow};
use crate::model::plugin::{PluginInfo, PluginState};
use crate::model::server::{Risk, ServerId, ServerOrigin, ServerSpec, Tuning};
use crate::model::workspace::{CONFIG_FILE, SETTINGS_FILE, WorkspaceOrigin};
use crate::sources::formats::entry::ServerEntry;
use crate::sources::workspace::{Installed, Inventory};

pub fn plan(inventory: &Inventory, credentials: &CredentialIndex, host: &Host) -> Plan {
    let mut planner = Planner {
        inventory,
        credentials,
        host,
        holders: holders(inventory),
        servers: Vec::new(),
        targets: BTreeMap::new(),
        diagnostics: inventory.diagnostics.clone(),
    };
    let plugins = inventory
        .plugins
        .iter()
        .map(|installed| planner.add_plugin(installed))
        .collect();
    for server in &inventory.config.servers {
        planner.add_server(
            ServerId::new(&server.entry.key),
            None,
            &server.entry,
            server.tuning.clone(),
            None,
        );
    }
    planner.warn_of_misspelt_ids();
    let outline = Outline {
        workspace: inventory.workspace.clone(),
        connect_on_start: inventory
            .settings
            .connect_on_start
            .unwrap_or(inventory.workspace.origin != WorkspaceOrigin::Vellum),
        global_max_tools: inventory.config.global_max_tools,
        plugins,
        servers: planner.servers,
        diagnostics: planner.diagnostics,
    };
    Plan {
        outline: Arc::new(outline),
        targets: planner.targets,
    }
}

/// The plugin that holds each id, or `None` where `config.json` does.
fn holders(inventory: &Inventory) -> BTreeMap<ServerId, Option<&str>> {
    let own = inventory
        .config
        .servers
        .iter()
        .map(|server| (ServerId::new(&server.entry.key), None));
    let mut holders: BTreeMap<_, Option<&str>> = own.collect();
    let mut oldest_first: Vec<&Installed> = inventory.plugins.iter().collect();
    oldest_first.sort_by_cached_key(
        |&Installed {
             plugin,
             folder_created,
             ..
         }| {
            let recorded = inventory
                .records
                .plugins
                .get(&plugin.info.name)
                .map(|record| record.installed_at);
            (
                plugin
                    .installed_at
                    .or(recorded)
                    .or(*folder_created)
                    .unwrap_or(jiff::Timestamp::MAX),
                &plugin.info.name,
            )
        },
    );
    for Installed { plugin, .. } in oldest_first
        .into_iter()
        .filter(|it| it.plugin.info.state == PluginState::Enabled)
    {
        for entry in plugin.entries.iter().filter(|entry| entry.spec.is_ok()) {
            holders
                .entry(ServerId::of_plugin(&plugin.info.name, &entry.key))
                .or_insert(Some(&plugin.info.name));
        }
    }
    holders
}

struct Planner<'a> {
    inventory: &'a Inventory,
    credentials: &'a CredentialIndex,
    host: &'a Host,
    holders: BTreeMap<ServerId, Option<&'a str>>,
    servers: Vec<ServerRow>,
    targets: BTreeMap<ServerId, Arc<Target>>,
    diagnostics: Vec<Diagnostic>,
}

impl Planner<'_> {
    fn add_plugin(&mut self, installed: &Installed) -> PluginRow {
        let (plugin, info) = (&installed.plugin, &installed.plugin.info);
        let first = self.servers.len();
        self.diagnostics.extend(plugin.diagnostics.iter().cloned());
        let mut entries: Vec<&ServerEntry> = plugin.entries.iter().collect();
        entries.sort_by(|a, b| a.key.cmp(&b.key));
        for entry in entries {
            let id = ServerId::of_plugin(&info.name, &entry.key);
            let set_aside = self.set_aside(info, &id, entry);
            self.add_server(
                id,
                Some(installed),
                entry,
                Tuning::with_risk(Risk::Low),
                set_aside,
            );
        }
        let record = self.inventory.records.plugins.get(&info.name).cloned();
        PluginRow {
            info: info.clone(),
            record,
            servers: first..self.servers.len(),
        }
    }

    /// Settings outlast their plugin, so only those that nearly name a server are taken for a mistake.
    fn warn_of_misspelt_ids(&mut self) {
        const MOST_COMPARED: usize = 20;
        let settings = &self.inventory.settings.servers;
        if settings.is_empty() {
            return;
        }
        let ids: BTreeSet<&ServerId> = self.servers.iter().map(|row| &row.id).collect();
        for (id, adjustment) in settings
            .iter()
            .filter(|(id, _)| !ids.contains(id))
            .take(MOST_COMPARED)
        {
            let untuned = || {
                self.servers
                    .iter()
                    .filter(|row| !settings.contains_key(&row.id))
            };
            let spelt_out = |row: &&ServerRow| {
                row.origin
                    .plugin()
                    .is_some_and(|it| format!("{it}__{}", row.key) == id.as_str())
            };
            let meant = untuned()
                .find(spelt_out)
                .or_else(|| untuned().find(|row| row.key == id.as_str()))
                .map(|row| row.id.as_str());
            if let Some(meant) =
                meant.or_else(|| text::nearest(id.as_str(), untuned().map(|row| row.id.as_str())))
            {
                let file = self.inventory.workspace.root.join(SETTINGS_FILE);
                let message = format!("no server has the id `{id}`, so its settings are not used");
                let warning = Diagnostic::warning(
                    Code::UnknownField,
                    &file,
                    message,
                    format!("did you mean `{meant}`?"),
                );
                self.diagnostics.push(Diagnostic {
                    line: Some(adjustment.line),
                    ..warning
                });
            }
        }
    }

    /// Why a plugin's entry, valid or not, is out of the running.
    fn set_aside(
        &mut self,
        plugin: &PluginInfo,
        id: &ServerId,
        entry: &ServerEntry,
    ) -> Option<Eligibility> {
        if plugin.state == PluginState::Disabled {
            return Some(Eligibility::PluginDisabled);
        }
        let (diagnostic, eligibility) = match self.holders.get(id).filter(|_| entry.spec.is_ok())? {
            Some(holder) if *holder == plugin.name => return None,
            Some(holder) => {
                let message = format!(
                    "the id `{id}` belongs to the older plugin `{holder}`, so this server is skipped"
                );
                let help =
                    format!("rename the server or the plugin's folder, or disable `{holder}`");
                let diagnostic = Diagnostic::error(Code::IdCollision, &entry.file, message, help);
                let reason = diagnostic.explain();
                (diagnostic, Eligibility::Skipped(reason))
            }
            None => {
                let message = format!(
                    "the server `{id}` is overridden by the one of that id in {}",
                    CONFIG_FILE
                );
                let help = format!("to use the plugin's, run `plugdeck mcp remove {id}`");
                (
                    Diagnostic::warning(Code::Overridden, &entry.file, message, help),
                    Eligibility::Overridden,
                )
            }
        };
        let (plugin, server) = (Some(plugin.name.clone()), Some(entry.key.clone()));
        self.diagnostics.push(Diagnostic {
            plugin,
            server,
            line: Some(entry.line),
            ..diagnostic
        });
        Some(eligibility)
    }

    fn add_server(
        &mut self,
        id: ServerId,
        installed: Option<&Installed>,
        entry: &ServerEntry,
        base: Tuning,
        aside: Option<Eligibility>,
    ) {
        let adjustment = self.inventory.settings.servers.get(&id);
        let spec = entry.spec.as_ref();
        let tuning = self.inventory.settings.tuning(&id, base);
        let mut row = ServerRow {
            id,
            origin: installed.map_or(ServerOrigin::Workspace, |installed| {
                ServerOrigin::Plugin(installed.plugin.info.name.clone())
            }),
            key: entry.key.clone(),
            transport: entry.transport,
            eligibility: aside
                .or(spec.err().cloned().map(Eligibility::Invalid))
                .unwrap_or(Eligibility::Runnable),
            file: entry.file.clone(),
            line: entry.line,
            endpoint: spec.ok().map(ServerSpec::describe),
            setting_names: spec
                .iter()
                .flat_map(|spec| spec.settings())
                .map(|(name, _)| name.clone())
                .collect(),
            tuning,
            credentials: None,
            withheld: None,
        };
        if let Ok(spec) = spec
            && matches!(
                row.eligibility,
                Eligibility::Runnable | Eligibility::PluginDisabled
            )
        {
            let mut spec = spec.clone();
            if let (ServerSpec::Remote(remote), Some(adjustment)) = (&mut spec, adjustment) {
                remote.oauth.overlay(&adjustment.oauth);
            }
            self.add_target(&mut row, spec, entry.disabled, installed);
        }
        self.servers.push(row);
    }

    fn add_target(
        &mut self,
        row: &mut ServerRow,
        spec: ServerSpec,
        is_disabled: bool,
        installed: Option<&Installed>,
    ) {
        let workspace = self.inventory.workspace.root.clone();
        let owner = ServerIdentity {
            workspace,
            origin: row.origin.clone(),
            key: row.key.clone(),
        };
        row.credentials = self
            .credentials
            .of(&owner)
            .find(|it| it.binding.endpoint == spec.endpoint_digest())
            .cloned();
        row.withheld = if row.credentials.is_none() {
            self.withheld(&owner, row, &spec)
        } else {
            None
        };
        let pass = |name: &String| Some((name.clone(), self.host.var(name)?.to_owned()));
        let passed: BTreeMap<String, String> =
            row.tuning.pass_env.iter().filter_map(pass).collect();
        let stored = row
            .credentials
            .as_ref()
            .map_or(&[][..], |listing| &listing.variables);
        let required = spec.required_variables().into_iter().map(str::to_owned);
        let wanted: Vec<String> = required
            .filter(|name| !passed.contains_key(name) && !stored.contains(name))
            .collect();
        match row.eligibility {
            // Its credentials can be managed meanwhile, unless another server has the id.
            Eligibility::PluginDisabled if self.holders.contains_key(&row.id) => return,
            Eligibility::PluginDisabled => {}
            _ if is_disabled => row.eligibility = Eligibility::Disabled,
            _ if !wanted.is_empty() => row.eligibility = Eligibility::MissingVariables(wanted),
            _ => {}
        }
        let launch = Launch {
            spec,
            owner,
            credentials: row.credentials.as_ref().map(|listing| listing.revision),
            passed,
            folder: installed.and_then(|installed| installed.folder_identity),
            liveness: row.tuning.liveness,
        };
        let is_runnable = row.eligibility == Eligibility::Runnable;
        self.targets.insert(
            row.id.clone(),
            Arc::new(Target {
                launch,
                tuning: row.tuning.clone(),
                is_runnable,
            }),
        );
    }

    fn withheld(
        &self,
        owner: &ServerIdentity,
        row: &ServerRow,
        spec: &ServerSpec,
    ) -> Option<String> {
        if self.credentials.of(owner).next().is_some() {
            let endpoint = if matches!(spec, ServerSpec::Local(_)) {
                "command"
            } else {
                "URL"
            };
            return Some(format!(
                "Its {endpoint} has changed since you gave it credentials, so it gets none of them."
            ));
        }
        let claims_this_id = |other: &&ServerIdentity| other.origin.server_id(&other.key) == row.id;
        let others = self
            .credentials
            .in_workspace(&owner.workspace)
            .map(|listing| &listing.binding.owner);
        let source = &others.into_iter().find(claims_this_id)?.origin;
        Some(format!(
            "The credentials stored under this id were given to a server of {source}, so it gets none of them."
        ))
    }
}
