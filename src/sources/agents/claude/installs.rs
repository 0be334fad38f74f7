//! Finds the folder of each plugin that Claude Code has from a marketplace.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::ClaudeSetup;
use super::settings::ENABLED_PLUGINS;
use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::document::{Document, Member, Node, Syntax};
use crate::model::agent::AgentScope;
use crate::sources::agents::AgentScan;
use crate::sources::agents::file::AgentFile;

const RECORD: &str = "installed_plugins.json";
const KNOWN_MARKETPLACES: &str = "known_marketplaces.json";
const DECLARED_MARKETPLACES: &str = "extraKnownMarketplaces";
const CATALOG: &str = ".claude-plugin/marketplace.json";

pub struct ClaudeInstall<'m> {
    /// `<plugin>@<marketplace>`.
    pub id: String,

    pub scope: AgentScope,
    pub folder: PathBuf,

    /// The file that says that it is installed.
    pub file: PathBuf,

    pub listing: Option<ClaudeListing<'m>>,

    /// Why Claude Code does not load it, even if it is enabled.
    pub fault: Option<String>,

    pub is_from_project: bool,
}

/// A plugin's entry in its marketplace.
#[derive(Clone, Copy)]
pub struct ClaudeListing<'m> {
    pub catalog: &'m Document,
    pub entry: &'m Node,
}

/// The record of installs, and the marketplaces that any plugin names.
pub struct ClaudeRegistry {
    record: Option<Document>,

    /// Without its list of them, nothing is known against a marketplace.
    has_marketplace_list: bool,

    marketplaces: BTreeMap<String, ClaudeMarketplace>,
}

struct ClaudeMarketplace {
    /// Its folder, if that is the user's and not a download. Plugins in it run from there.
    local_folder: Option<PathBuf>,

    catalog: Option<Document>,

    /// The index of each plugin in the catalog's list.
    positions: HashMap<String, usize>,

    is_from_project: bool,
}

impl ClaudeRegistry {
    pub fn read(scan: &mut AgentScan<'_>, setup: &ClaudeSetup) -> Self {
        let folder = &setup.places.plugins_folder;
        let known = read_json(scan, folder.join(KNOWN_MARKETPLACES));

        let mut registry = Self {
            record: read_json(scan, folder.join(RECORD)),
            has_marketplace_list: known.is_some(),
            marketplaces: BTreeMap::new(),
        };

        for id in registry.ids(setup) {
            if let Some((_, name)) = id.rsplit_once('@')
                && !registry.marketplaces.contains_key(name)
                && let Some(marketplace) =
                    ClaudeMarketplace::read(scan, setup, known.as_ref(), name)
            {
                registry.marketplaces.insert(name.to_owned(), marketplace);
            }
        }
        registry
    }

    /// In the order in which Claude Code loads them.
    pub fn installs(
        &self,
        scan: &mut AgentScan<'_>,
        setup: &ClaudeSetup,
    ) -> Vec<ClaudeInstall<'_>> {
        let ids = self.ids(setup).into_iter();
        ids.filter_map(|id| self.install(scan, setup, id)).collect()
    }

    /// Where each recorded plugin runs from, in whichever project.
    pub fn folders(&self, setup: &ClaudeSetup) -> Vec<PathBuf> {
        let folder_of = |plugin: &Member| {
            let in_place = plugin.key.rsplit_once('@').and_then(|(name, marketplace)| {
                let marketplace = self.marketplaces.get(marketplace)?;
                marketplace.folder_of(marketplace.listing(name)?.entry)
            });

            let record = plugin.value.items().first().unwrap_or(&plugin.value);
            let cached = record.text("installPath");
            in_place.or(cached.map(|path| setup.places.plugins_folder.join(path)))
        };

        let plugins = self.plugins().into_iter().flat_map(Node::members);
        plugins.filter_map(folder_of).collect()
    }

    fn ids(&self, setup: &ClaudeSetup) -> Vec<String> {
        let layers = setup.settings.layers.iter();
        let switched = layers.flat_map(|layer| layer.members(ENABLED_PLUGINS));
        let recorded = self.plugins().into_iter().flat_map(Node::members);

        let mut seen = HashSet::new();
        let ids = switched.chain(recorded).map(|member| &member.key);
        ids.filter(|id| seen.insert(*id)).cloned().collect()
    }

    fn plugins(&self) -> Option<&Node> {
        self.record.as_ref()?.root.get("plugins")
    }

    fn install(
        &self,
        scan: &mut AgentScan<'_>,
        setup: &ClaudeSetup,
        id: String,
    ) -> Option<ClaudeInstall<'_>> {
        let (name, marketplace_name) = id.rsplit_once('@')?;
        let marketplace = self.marketplaces.get(marketplace_name);
        let listing = marketplace.and_then(|marketplace| marketplace.listing(name));

        // Version 1 of the record has one install for each plugin, and version 2 a list of them.
        let records = match self.plugins().and_then(|plugins| plugins.get(&id)) {
            Some(only) if only.is_object() => std::slice::from_ref(only),
            list => list.map_or(&[][..], Node::items),
        };
        let scoped = |record| Some((scope_here(setup, record)?, record));
        let narrowest = records
            .iter()
            .filter_map(scoped)
            .max_by_key(|(scope, _)| *scope);

        // One that the settings name loads even if it was installed for another project.
        let mut layers = setup.settings.layers.iter();
        let naming = layers.find(|layer| layer.at(&[ENABLED_PLUGINS, &id]).is_some());
        let record_path = setup.places.plugins_folder.join(RECORD);
        let (scope, record, file) = match narrowest {
            Some((scope, record)) => (scope, Some(record), record_path),
            None => (naming?.scope, records.first(), naming?.file.path.clone()),
        };

        let in_place = marketplace.and_then(|marketplace| marketplace.folder_of(listing?.entry));
        let cached = record.and_then(|record| record.text("installPath"));
        let cached = cached.map(|path| setup.places.plugins_folder.join(path));
        let Some(folder) = in_place.or(cached) else {
            let switch = naming?.at(&[ENABLED_PLUGINS, &id])?;
            if marketplace.is_some() && switch.as_bool() == Some(true) {
                scan.diagnostics.push(not_installed(&id, &file));
            }
            return None;
        };

        let fault = match marketplace {
            None if self.has_marketplace_list => Some("Its marketplace has been removed."),
            Some(known) if known.catalog.is_some() && listing.is_none() => {
                Some("Its marketplace no longer lists it.")
            }
            _ => None,
        };

        Some(ClaudeInstall {
            id,
            scope,
            folder,
            file,
            listing,
            fault: fault.map(str::to_owned),
            is_from_project: marketplace.is_some_and(|known| known.is_from_project),
        })
    }
}

/// `None` for an install in another project.
fn scope_here(setup: &ClaudeSetup, record: &Node) -> Option<AgentScope> {
    let scope = match record.text("scope") {
        Some("project") => AgentScope::Project,
        Some("local") => AgentScope::Local,
        _ => return Some(AgentScope::User),
    };

    let project = setup.places.project.as_ref()?;
    let path = Path::new(record.text("projectPath")?);
    (path == project.folder || path == project.root).then_some(scope)
}

fn not_installed(id: &str, file: &Path) -> Diagnostic {
    let message = format!("the plugin `{id}` is enabled, but not installed");
    let help = format!("run `claude plugin install {id}`");
    Diagnostic::warning(Code::PathMissing, file, message, help)
}

impl ClaudeMarketplace {
    /// From Claude Code's own list, else from the settings that declare it.
    fn read(
        scan: &mut AgentScan<'_>,
        setup: &ClaudeSetup,
        known: Option<&Document>,
        name: &str,
    ) -> Option<Self> {
        let keys = [DECLARED_MARKETPLACES, name];
        let mut layers = setup.settings.layers.iter().rev();
        let declaring = layers.find(|layer| layer.at(&keys).is_some());

        let listed = known.and_then(|known| known.root.get(name));
        let entry = listed.or_else(|| declaring?.at(&keys))?;
        let source = entry.get("source")?;

        let kind = source.text("source");
        let location = entry.text("installLocation");
        let location = match kind {
            Some("directory" | "file") => source.text("path").or(location),
            _ => location,
        };
        let location = location.map(|path| scan.working_folder().join(path));

        let catalog_path = location.as_ref().map(|path| match path.is_file() {
            true => path.clone(),
            false => path.join(CATALOG),
        });
        let catalog = catalog_path.clone().and_then(|path| read_json(scan, path));
        let local_folder = match kind {
            Some("directory") => location,
            Some("file") => location.and_then(|file| Some(file.ancestors().nth(2)?.to_owned())),
            _ => None,
        };

        let mut positions = HashMap::new();
        for (index, entry) in entries(catalog.as_ref()).iter().enumerate() {
            positions.extend(entry.text("name").map(|name| (name.to_owned(), index)));
        }

        let lies_in_project = |path: PathBuf| scan.came_with_project(&path);
        Some(Self {
            local_folder,
            catalog,
            positions,
            is_from_project: declaring.is_some_and(|layer| layer.is_from_project)
                || catalog_path.is_some_and(lies_in_project),
        })
    }

    fn listing(&self, plugin: &str) -> Option<ClaudeListing<'_>> {
        let catalog = self.catalog.as_ref()?;
        let entry = entries(Some(catalog)).get(*self.positions.get(plugin)?)?;
        Some(ClaudeListing { catalog, entry })
    }

    /// `None` for a plugin that runs from its copy.
    fn folder_of(&self, entry: &Node) -> Option<PathBuf> {
        let source = entry.text("source")?;

        let mut folder = self.local_folder.clone()?;
        if !source.starts_with('.') {
            let plugin_root = self.catalog.as_ref()?.root.at(&["metadata", "pluginRoot"]);
            folder.extend(plugin_root.and_then(Node::as_str));
        }
        Some(folder.join(source).components().collect())
    }
}

fn entries(catalog: Option<&Document>) -> &[Node] {
    let list = catalog.and_then(|catalog| catalog.root.get("plugins"));
    list.map_or(&[], Node::items)
}

fn read_json(scan: &mut AgentScan<'_>, path: PathBuf) -> Option<Document> {
    scan.document(&AgentFile::new(path, Syntax::Json))
}
