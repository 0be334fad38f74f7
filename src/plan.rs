//! An [`Inventory`] in, a [`Plan`] out: every server's id, who keeps a contested one, and why an entry will not run.
//!
//! Planning is pure. Its [`Outline`] may be shown and sent; its targets hold secrets and stay in the process.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::auth::{Binding, Index, Listing, Owner};
use crate::diagnostic::{Code, Diagnostic};
use crate::host::Host;
use crate::plugin::entry::Entry;
use crate::plugin::{About, State};
use crate::server::{Risk, ServerId, Spec, Transport, Tuning};
use crate::workspace::records::Record;
use crate::workspace::{Installed, Inventory, Origin, Workspace, config};

pub struct Plan {
    pub outline: Arc<Outline>,
    /// Every valid server that holds its id, also one that is disabled or waits for a variable.
    pub targets: BTreeMap<ServerId, Arc<Target>>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Outline {
    pub workspace: Workspace,
    pub connect_on_start: bool,
    pub global_max_tools: Option<usize>,
    pub plugins: Vec<PluginRow>,
    /// Plugins' servers in the plugins' order, then the workspace's own.
    pub servers: Vec<ServerRow>,
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct PluginRow {
    pub about: About,
    pub record: Option<Record>,
    /// Its rows in [`Outline::servers`].
    pub servers: std::ops::Range<usize>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct ServerRow {
    pub id: ServerId,
    pub plugin: Option<String>,
    pub key: String,
    pub transport: Option<Transport>,
    pub standing: Standing,
    #[serde(serialize_with = "crate::diagnostic::lossy_path")]
    pub file: PathBuf,
    pub line: usize,
    /// The command line or URL, without secrets.
    pub endpoint: Option<String>,
    /// The names of its declared variables or headers.
    pub setting_names: Vec<String>,
    pub tuning: Tuning,
    pub credentials: Option<Listing>,
    /// Why credentials that might be expected are not handed to it.
    pub withheld: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Standing {
    Runnable,
    /// The variables that the user has yet to give.
    Wanting(Vec<String>),
    PluginDisabled,
    /// By its own entry.
    Disabled,
    Invalid(String),
    Skipped(String),
    Overridden,
}

impl Plan {
    /// `None` for a row that is invalid, or whose id another server holds.
    pub fn target_of(&self, row: &ServerRow) -> Option<Arc<Target>> {
        self.targets.get(&row.id).filter(|target| target.launch.owner.plugin == row.plugin).cloned()
    }
}

impl ServerRow {
    /// Whether it is one of the workspace's servers, as opposed to an entry that gives none.
    pub fn is_contributed(&self) -> bool {
        matches!(self.standing, Standing::Runnable | Standing::Wanting(_) | Standing::Disabled)
    }
}

impl Outline {
    pub fn contributed(&self) -> impl Iterator<Item = &ServerRow> {
        self.servers.iter().filter(|row| row.is_contributed())
    }

    /// The row that holds `id`, or else any that claims it.
    pub fn server(&self, id: &str) -> Option<&ServerRow> {
        self.servers.iter().filter(|row| row.id.as_str() == id).min_by_key(|row| !row.is_contributed())
    }

    pub fn plugin(&self, name: &str) -> Option<&PluginRow> {
        self.plugins.iter().find(|plugin| plugin.about.name == name)
    }
}

#[derive(Clone, PartialEq)]
pub struct Target {
    pub launch: Launch,
    pub tuning: Tuning,
    pub is_runnable: bool,
}

/// All that a running server depends on: when it changes, the server restarts.
#[derive(Clone, PartialEq)]
pub struct Launch {
    pub spec: Spec,
    pub owner: Owner,
    /// The revision of its stored credentials, if it has any.
    pub credentials: Option<u32>,
    /// The values of `passEnv`.
    pub passed: BTreeMap<String, String>,
    /// The identity of the plugin's folder: an update swaps in another, and so restarts its servers.
    pub folder: Option<u64>,
    pub liveness: Duration,
}

impl Launch {
    pub fn binding(&self) -> Binding {
        Binding { owner: self.owner.clone(), endpoint: self.spec.endpoint_digest() }
    }
}

pub fn plan(inventory: &Inventory, credentials: &Index, host: &Host) -> Plan {
    let mut planner = Planner {
        inventory,
        credentials,
        host,
        holders: holders(inventory),
        servers: Vec::new(),
        targets: BTreeMap::new(),
        diagnostics: inventory.diagnostics.clone(),
    };
    let plugins = inventory.plugins.iter().map(|installed| planner.add_plugin(installed)).collect();
    for server in &inventory.config.servers {
        planner.add_server(ServerId::new(&server.entry.key), None, &server.entry, server.tuning.clone(), None);
    }
    let outline = Outline {
        workspace: inventory.workspace.clone(),
        connect_on_start: inventory.settings.connect_on_start.unwrap_or(inventory.workspace.origin != Origin::Vellum),
        global_max_tools: inventory.config.global_max_tools,
        plugins,
        servers: planner.servers,
        diagnostics: planner.diagnostics,
    };
    Plan { outline: Arc::new(outline), targets: planner.targets }
}

/// The plugin that holds each id, or `None` where `config.json` does.
fn holders(inventory: &Inventory) -> BTreeMap<ServerId, Option<&str>> {
    let own = inventory.config.servers.iter().map(|server| (ServerId::new(&server.entry.key), None));
    let mut holders: BTreeMap<_, Option<&str>> = own.collect();
    let mut oldest_first: Vec<&Installed> = inventory.plugins.iter().collect();
    oldest_first.sort_by_cached_key(|&Installed { plugin, folder_created, .. }| {
        let recorded = inventory.records.plugins.get(&plugin.about.name).map(|record| record.installed_at);
        (plugin.installed_at.or(recorded).or(*folder_created).unwrap_or(jiff::Timestamp::MAX), &plugin.about.name)
    });
    for Installed { plugin, .. } in oldest_first.into_iter().filter(|it| it.plugin.about.state == State::Enabled) {
        for entry in plugin.entries.iter().filter(|entry| entry.spec.is_ok()) {
            holders.entry(ServerId::of_plugin(&plugin.about.name, &entry.key)).or_insert(Some(&plugin.about.name));
        }
    }
    holders
}

struct Planner<'a> {
    inventory: &'a Inventory,
    credentials: &'a Index,
    host: &'a Host,
    holders: BTreeMap<ServerId, Option<&'a str>>,
    servers: Vec<ServerRow>,
    targets: BTreeMap<ServerId, Arc<Target>>,
    diagnostics: Vec<Diagnostic>,
}

impl Planner<'_> {
    fn add_plugin(&mut self, installed: &Installed) -> PluginRow {
        let (plugin, about) = (&installed.plugin, &installed.plugin.about);
        let first = self.servers.len();
        self.diagnostics.extend(plugin.diagnostics.iter().cloned());
        let mut entries: Vec<&Entry> = plugin.entries.iter().collect();
        entries.sort_by(|a, b| a.key.cmp(&b.key));
        for entry in entries {
            let id = ServerId::of_plugin(&about.name, &entry.key);
            let set_aside = self.set_aside(about, &id, entry);
            self.add_server(id, Some(installed), entry, Tuning::with_risk(Risk::Low), set_aside);
        }
        let record = self.inventory.records.plugins.get(&about.name).cloned();
        PluginRow { about: about.clone(), record, servers: first..self.servers.len() }
    }

    /// Why a plugin's entry, valid or not, is out of the running.
    fn set_aside(&mut self, plugin: &About, id: &ServerId, entry: &Entry) -> Option<Standing> {
        if plugin.state == State::Disabled {
            return Some(Standing::PluginDisabled);
        }
        let (diagnostic, standing) = match self.holders.get(id).filter(|_| entry.spec.is_ok())? {
            Some(holder) if *holder == plugin.name => return None,
            Some(holder) => {
                let message =
                    format!("the id `{id}` belongs to the older plugin `{holder}`, so this server is skipped");
                let help = format!("rename the server or the plugin's folder, or disable `{holder}`");
                let diagnostic = Diagnostic::error(Code::IdCollision, &entry.file, message, help);
                let reason = diagnostic.explain();
                (diagnostic, Standing::Skipped(reason))
            }
            None => {
                let message = format!("the server `{id}` is overridden by the one of that id in {}", config::FILE);
                let help = format!("to use the plugin's, run `plugdeck mcp remove {id}`");
                (Diagnostic::warning(Code::Overridden, &entry.file, message, help), Standing::Overridden)
            }
        };
        let (plugin, server) = (Some(plugin.name.clone()), Some(entry.key.clone()));
        self.diagnostics.push(Diagnostic { plugin, server, line: Some(entry.line), ..diagnostic });
        Some(standing)
    }

    fn add_server(
        &mut self,
        id: ServerId,
        installed: Option<&Installed>,
        entry: &Entry,
        base: Tuning,
        aside: Option<Standing>,
    ) {
        let adjustment = self.inventory.settings.servers.get(&id);
        let spec = entry.spec.as_ref();
        let mut row = ServerRow {
            id,
            plugin: installed.map(|installed| installed.plugin.about.name.clone()),
            key: entry.key.clone(),
            transport: entry.transport,
            standing: aside.or(spec.err().cloned().map(Standing::Invalid)).unwrap_or(Standing::Runnable),
            file: entry.file.clone(),
            line: entry.line,
            endpoint: spec.ok().map(Spec::describe),
            setting_names: spec.iter().flat_map(|spec| spec.settings()).map(|(name, _)| name.clone()).collect(),
            tuning: adjustment.map_or(base.clone(), |adjustment| adjustment.apply(base)),
            credentials: None,
            withheld: None,
        };
        if let Ok(spec) = spec
            && matches!(row.standing, Standing::Runnable | Standing::PluginDisabled)
        {
            let mut spec = spec.clone();
            if let (Spec::Remote(remote), Some(adjustment)) = (&mut spec, adjustment) {
                remote.oauth.overlay(&adjustment.oauth);
            }
            self.add_target(&mut row, spec, entry.disabled, installed);
        }
        self.servers.push(row);
    }

    fn add_target(&mut self, row: &mut ServerRow, spec: Spec, is_disabled: bool, installed: Option<&Installed>) {
        let workspace = self.inventory.workspace.root.clone();
        let owner = Owner { workspace, plugin: row.plugin.clone(), key: row.key.clone() };
        row.credentials = self.credentials.of(&owner).find(|it| it.binding.endpoint == spec.endpoint_digest()).cloned();
        row.withheld = if row.credentials.is_none() { self.withheld(&owner, row, &spec) } else { None };
        let pass = |name: &String| Some((name.clone(), self.host.var(name)?.to_owned()));
        let passed: BTreeMap<String, String> = row.tuning.pass_env.iter().filter_map(pass).collect();
        let stored = row.credentials.as_ref().map_or(&[][..], |listing| &listing.variables);
        let required = spec.required_variables().into_iter().map(str::to_owned);
        let wanted: Vec<String> =
            required.filter(|name| !passed.contains_key(name) && !stored.contains(name)).collect();
        match row.standing {
            // Its credentials can be managed meanwhile, unless another server has the id.
            Standing::PluginDisabled if self.holders.contains_key(&row.id) => return,
            Standing::PluginDisabled => {}
            _ if is_disabled => row.standing = Standing::Disabled,
            _ if !wanted.is_empty() => row.standing = Standing::Wanting(wanted),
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
        let is_runnable = row.standing == Standing::Runnable;
        self.targets.insert(row.id.clone(), Arc::new(Target { launch, tuning: row.tuning.clone(), is_runnable }));
    }

    fn withheld(&self, owner: &Owner, row: &ServerRow, spec: &Spec) -> Option<String> {
        if self.credentials.of(owner).next().is_some() {
            let endpoint = if matches!(spec, Spec::Local(_)) { "command" } else { "URL" };
            return Some(format!("Its {endpoint} has changed since you gave it credentials, so it gets none of them."));
        }
        let claims_this_id = |other: &&Owner| match &other.plugin {
            Some(plugin) => ServerId::of_plugin(plugin, &other.key) == row.id,
            None => other.key == row.id.as_str(),
        };
        let others = self.credentials.in_workspace(&owner.workspace).map(|listing| &listing.binding.owner);
        let source = match &others.into_iter().find(claims_this_id)?.plugin {
            Some(plugin) => format!("the plugin `{plugin}`"),
            None => config::FILE.to_owned(),
        };
        Some(format!(
            "The credentials stored under this id were given to a server of {source}, so it gets none of them."
        ))
    }
}
