//! Builds a [`Plan`]: a row for every declared server, and a target for each that holds its id.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::holders::{IdHolder, id_holders};
use super::{Launch, Plan, Target, helpers, misspelt_ids, rows, secrets};
use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::host::Host;
use crate::model::credentials::{CredentialIndex, ServerIdentity};
use crate::model::delivery::skill_address;
use crate::model::outline::{Eligibility, Outline, PluginRow, ServerRow};
use crate::model::plugin::{PluginInfo, PluginState};
use crate::model::project::Project;
use crate::model::scope::Ruling;
use crate::model::server::{Risk, ServerId, ServerOrigin, ServerSpec, Tuning};
use crate::model::workspace::{OwnServersFile, WorkspaceOrigin};
use crate::sources::formats::entry::ServerEntry;
use crate::sources::workspace::config::OwnServer;
use crate::sources::workspace::{Installed, Inventory};

pub fn plan(
    inventory: &Inventory,
    credentials: &CredentialIndex,
    host: &Host,
    project: &Project,
) -> Plan {
    let mut planner = Planner {
        inventory,
        credentials,
        host,
        project,
        holders: id_holders(inventory),
        plugins: Vec::with_capacity(inventory.plugins.len()),
        servers: Vec::new(),
        targets: BTreeMap::new(),
        diagnostics: inventory.diagnostics.clone(),
    };

    for installed in &inventory.plugins {
        planner.add_plugin(installed);
    }
    for server in &inventory.own_servers {
        planner.add_own_server(server);
    }
    planner.finish()
}

struct Planner<'a> {
    inventory: &'a Inventory,
    credentials: &'a CredentialIndex,
    host: &'a Host,
    project: &'a Project,
    holders: BTreeMap<ServerId, IdHolder<'a>>,

    // The plan so far.
    plugins: Vec<PluginRow>,
    servers: Vec<ServerRow>,
    targets: BTreeMap<ServerId, Arc<Target>>,
    diagnostics: Vec<Diagnostic>,
}

impl Planner<'_> {
    fn add_plugin(&mut self, installed: &Installed) {
        let plugin = &installed.plugin;
        self.diagnostics.extend(plugin.diagnostics.iter().cloned());

        let mut entries: Vec<&ServerEntry> = plugin.entries.iter().collect();
        entries.sort_by(|left, right| left.key.cmp(&right.key));

        let first_server = self.servers.len();
        for entry in entries {
            self.add_plugin_server(installed, entry);
        }

        let record = self.inventory.records.plugins.get(&plugin.info.name);
        self.plugins.push(PluginRow {
            info: plugin.info.clone(),
            record: record.cloned(),
            servers: first_server..self.servers.len(),
            disabled_skills: self.disabled_skills(&plugin.info),
            ruling: Ruling::Everywhere,
            skill_rulings: BTreeMap::new(),
            reach: Vec::new(),
        });
    }

    fn disabled_skills(&self, plugin: &PluginInfo) -> Vec<String> {
        let Some(addresses) = self.inventory.settings.disabled_skills.as_set() else {
            return Vec::new();
        };

        let names = plugin.skills.iter().map(|skill| &skill.name);
        let is_off = |name: &&String| addresses.contains(&skill_address(&plugin.name, name));
        names.filter(is_off).cloned().collect()
    }

    fn add_plugin_server(&mut self, installed: &Installed, entry: &ServerEntry) {
        let plugin = &installed.plugin.info;
        let origin = ServerOrigin::Plugin(plugin.name.clone());
        let tuning = entry.tuning.apply(Tuning::with_risk(Risk::Low));
        let mut row = self.new_row(origin, entry, tuning);

        if plugin.state == PluginState::Disabled {
            row.eligibility = Eligibility::PluginDisabled;
        } else if entry.spec.is_ok() {
            row.eligibility = self.claim_id(&row.id, plugin, entry);
        }

        self.add_server(row, entry, Some(installed));
    }

    fn add_own_server(&mut self, server: &OwnServer) {
        let tuning = server.tuning.clone();
        let row = self.new_row(ServerOrigin::Workspace, &server.entry, tuning);
        self.add_server(row, &server.entry, None);
    }

    fn finish(mut self) -> Plan {
        let inventory = self.inventory;
        let warnings = misspelt_ids::warnings(inventory, &self.servers);
        self.diagnostics.extend(warnings);
        let warnings = misspelt_ids::misplaced_switches(inventory, &self.servers);
        self.diagnostics.extend(warnings);

        let connects_by_default = inventory.workspace.origin != WorkspaceOrigin::Vellum;
        let connect_on_start = inventory.settings.connect_on_start;
        let outline = Outline {
            workspace: inventory.workspace.clone(),
            connect_on_start: connect_on_start.unwrap_or(connects_by_default),
            records_usage: inventory.settings.record_usage.unwrap_or(true),
            global_max_tools: inventory.global_max_tools(),
            own_servers_file: inventory.own_servers_file,
            follows_vellum: inventory.follows_vellum(),
            project_only: inventory.settings.project_only.clone(),
            plugins: self.plugins,
            servers: self.servers,
            diagnostics: self.diagnostics,
            agents: Vec::new(),
        };
        Plan {
            outline: Arc::new(outline),
            targets: self.targets,
        }
    }

    fn new_row(&self, origin: ServerOrigin, entry: &ServerEntry, base_tuning: Tuning) -> ServerRow {
        let id = origin.server_id(&entry.key);
        let mut tuning = self.inventory.settings.tuning(&id, base_tuning);
        tuning.blocks_are_unknown |= self.inventory.config.global_cap_is_unknown;

        rows::new(origin, entry, tuning)
    }

    /// Whether a plugin's valid entry may run under `id`. Reports it if another holds the id.
    fn claim_id(&mut self, id: &ServerId, plugin: &PluginInfo, entry: &ServerEntry) -> Eligibility {
        match self.holders.get(id).copied() {
            Some(IdHolder::Own) => {
                let warning = overridden_warning(id, entry, self.inventory.own_servers_file);
                self.report(warning, plugin, entry);
                Eligibility::Overridden
            }
            Some(IdHolder::Plugin(holder)) if holder != plugin.name => {
                let error = collision_error(id, holder, entry);
                let reason = error.explain();
                self.report(error, plugin, entry);
                Eligibility::Skipped(reason)
            }
            Some(IdHolder::Plugin(_)) | None => Eligibility::Runnable,
        }
    }

    fn report(&mut self, diagnostic: Diagnostic, plugin: &PluginInfo, entry: &ServerEntry) {
        self.diagnostics.push(Diagnostic {
            plugin: Some(plugin.name.clone()),
            server: Some(entry.key.clone()),
            line: Some(entry.line),
            ..diagnostic
        });
    }

    fn add_server(&mut self, mut row: ServerRow, entry: &ServerEntry, plugin: Option<&Installed>) {
        let may_have_target = matches!(
            row.eligibility,
            Eligibility::Runnable | Eligibility::PluginDisabled
        );
        if may_have_target && let Ok(spec) = &entry.spec {
            let launch = self.prepare_launch(&mut row, spec, plugin);
            if row.eligibility == Eligibility::Runnable {
                row.eligibility = eligibility_of_holder(entry, &row, &launch, self.host);
            }
            if row.eligibility != Eligibility::PluginDisabled {
                self.diagnostics.extend(helpers::warning(&row));
            }
            self.add_target(&row, launch);
        }
        self.servers.push(row);
    }

    /// Also notes in `row` which credentials the server gets, or why it gets none.
    fn prepare_launch(
        &self,
        row: &mut ServerRow,
        spec: &ServerSpec,
        plugin: Option<&Installed>,
    ) -> Launch {
        let mut spec = spec.clone();
        if let ServerSpec::Remote(remote) = &mut spec
            && let Some(overrides) = self.inventory.settings.servers.get(&row.id)
        {
            remote.sign_in.yield_to(&overrides.oauth);
            remote.oauth = overrides.oauth.clone();
        }

        let overrides = self.inventory.settings.servers.get(&row.id);
        let allowed_helper = overrides.and_then(|it| it.allowed_helper.as_deref());
        row.headers_helper = helpers::take_unless_allowed(&mut spec, allowed_helper);

        let owner = ServerIdentity {
            workspace: self.inventory.workspace.root.clone(),
            origin: row.origin.clone(),
            key: row.key.clone(),
        };
        row.credentials = secrets::find_credentials(self.credentials, &owner, &spec);
        if row.credentials.is_none() {
            row.withheld = secrets::withheld_reason(self.credentials, &owner, &row.id, &spec);
            row.earlier_secrets = secrets::earlier_secrets(self.credentials, &owner);
        }

        let is_local = matches!(spec, ServerSpec::Local(_));
        let pauses = plugin
            .filter(|_| is_local)
            .map_or(0, |plugin| plugin.pauses);

        Launch {
            spec,
            owner,
            credentials: row.credentials.as_ref().map(|summary| summary.revision),
            passed: secrets::passed_variables(&row.tuning, self.host),
            project: row.uses_project.then(|| self.project.clone()),
            folder: plugin.and_then(|plugin| plugin.folder_identity),
            pauses,
            liveness: row.tuning.liveness,
            ca_file: self.ca_file(&row.id),
            detached_children: row.tuning.detached_children,
        }
    }

    /// A relative path starts at the workspace, where the settings file is.
    fn ca_file(&self, id: &ServerId) -> Option<PathBuf> {
        let written = self.inventory.settings.servers.get(id)?.ca_file.as_ref()?;
        let path = self.host.expand_home(written);
        Some(self.inventory.workspace.root.join(path))
    }

    fn add_target(&mut self, row: &ServerRow, launch: Launch) {
        // The server of a disabled plugin gets a target so that its credentials can be managed,
        // unless another server has the id.
        if row.eligibility == Eligibility::PluginDisabled && self.holders.contains_key(&row.id) {
            return;
        }

        let target = Target {
            launch,
            tuning: row.tuning.clone(),
            is_runnable: row.eligibility == Eligibility::Runnable,
        };
        self.targets.insert(row.id.clone(), Arc::new(target));
    }
}

/// Whether a valid server that holds its id can run: it must be enabled, and have its variables.
fn eligibility_of_holder(
    entry: &ServerEntry,
    row: &ServerRow,
    launch: &Launch,
    host: &Host,
) -> Eligibility {
    if entry.disabled {
        return Eligibility::Disabled;
    }

    let missing = secrets::missing_variables(launch, row.credentials.as_ref(), host);
    if missing.is_empty() {
        Eligibility::Runnable
    } else {
        Eligibility::MissingVariables(missing)
    }
}

fn overridden_warning(id: &ServerId, entry: &ServerEntry, file: OwnServersFile) -> Diagnostic {
    Diagnostic::warning(
        Code::Overridden,
        &entry.file,
        format!("the server `{id}` is overridden by the one of that id in {file}"),
        format!("to use the plugin's, run `plugdeck mcp remove {id}`"),
    )
}

fn collision_error(id: &ServerId, holder: &str, entry: &ServerEntry) -> Diagnostic {
    Diagnostic::error(
        Code::IdCollision,
        &entry.file,
        format!("the id `{id}` belongs to the older plugin `{holder}`, so this server is skipped"),
        format!("rename the server or the plugin's folder, or disable `{holder}`"),
    )
}
