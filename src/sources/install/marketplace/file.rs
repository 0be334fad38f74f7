//! Reads the `marketplace.json` of Vellum, Claude, Codex, Copilot and Cursor into [`Listing`]s.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::base::document::{self, Document};
use crate::base::{contain, text};
use crate::model::install::{InstallSource, Listing, MarketplaceEntry};
use crate::model::plugin::PluginFormat;
use crate::sources::formats;
use crate::sources::install::source;

pub const MAX_BYTES: u64 = 8 << 20;
const MAX_RENAMES: usize = 32;
const MAX_DESCRIPTION_LENGTH: usize = 1024;

/// The keys of an entry that matter to its plugin, besides those that name its parts.
const ENTRY_KEYS: [&str; 7] = [
    "defaultEnabled",
    "name",
    "version",
    "description",
    "strict",
    "userConfig",
    "variables",
];

/// Where an agent keeps the file, from the marketplace's root.
struct KnownPlace {
    path: &'static str,
    format: Option<PluginFormat>,
}

impl KnownPlace {
    const fn new(path: &'static str, format: Option<PluginFormat>) -> Self {
        Self { path, format }
    }

    fn of(file: &Path) -> Option<&'static Self> {
        KNOWN_PLACES.iter().find(|place| file.ends_with(place.path))
    }
}

/// The first that exists is used.
const KNOWN_PLACES: &[KnownPlace] = &[
    KnownPlace::new(
        ".claude-plugin/marketplace.json",
        Some(PluginFormat::Claude),
    ),
    KnownPlace::new(
        ".agents/plugins/marketplace.json",
        Some(PluginFormat::Codex),
    ),
    KnownPlace::new(
        ".github/plugin/marketplace.json",
        Some(PluginFormat::Copilot),
    ),
    KnownPlace::new(
        ".cursor-plugin/marketplace.json",
        Some(PluginFormat::Cursor),
    ),
    KnownPlace::new(".plugin/marketplace.json", Some(PluginFormat::Copilot)),
    KnownPlace::new("plugins/marketplace.json", None),
    KnownPlace::new("marketplace.json", None),
];

/// A `marketplace.json`, with what only the files around it can tell. That of a repository is
/// cached in this form.
#[derive(Serialize, Deserialize)]
pub struct MarketplaceFile {
    /// That of the host in whose place the file lay.
    #[serde(rename = "plugdeckFormat")]
    format: Option<PluginFormat>,

    #[serde(flatten)]
    content: Map<String, Value>,
}

impl MarketplaceFile {
    /// `location` is where the files of `source` are: the marketplace's root, or the file itself.
    pub fn read(location: &Path, source: &InstallSource) -> anyhow::Result<Self> {
        let path = find(location).with_context(|| format!("{source} has no marketplace.json"))?;

        let mut file = Self::read_cached(&path)?;
        file.format = KnownPlace::of(&path).and_then(|place| place.format);
        if !matches!(source, InstallSource::Download { .. }) {
            file.add_descriptions(location);
        }
        Ok(file)
    }

    pub fn read_cached(path: &Path) -> anyhow::Result<Self> {
        let text = document::read_text(path, MAX_BYTES).map_err(|problem| problem.into_error())?;
        let document = Document::parse(path, text).map_err(|problem| problem.into_error())?;
        document.deserialize()
    }

    pub fn name(&self) -> Option<&str> {
        self.content.get("name")?.as_str()
    }

    /// What its `renames` make of a name that it no longer lists. `None` for a removed plugin.
    pub fn current_name<'a>(&'a self, mut name: &'a str) -> Option<&'a str> {
        for _ in 0..MAX_RENAMES {
            match self.content.get("renames").and_then(|it| it.get(name)) {
                Some(renamed) => name = renamed.as_str()?,
                None => break,
            }
        }
        Some(name)
    }

    /// An entry that cannot be installed is still listed, with the reason.
    pub fn listings(
        &self,
        marketplace_name: &str,
        marketplace_source: &InstallSource,
    ) -> anyhow::Result<Vec<Listing>> {
        let Some(Value::Array(entries)) = self.content.get("plugins") else {
            bail!("its marketplace.json has no list of `plugins`");
        };
        let root = source_in_marketplace(".", None, marketplace_source).ok();

        let mut listings = Vec::new();
        for (index, entry) in entries.iter().enumerate() {
            let name = match entry["name"].as_str() {
                Some(name) => name.to_owned(),
                None => format!("(entry {})", index + 1),
            };
            let source = entry_source(entry, self.plugin_root(), marketplace_source)
                .and_then(|source| require_as_remote(source, marketplace_source));
            let kept_entry = MarketplaceEntry {
                format: self.format,
                is_marketplace_root: root.is_some() && source.as_ref().ok() == root.as_ref(),
                fields: manifest_fields(entry),
            };

            listings.push(Listing {
                name,
                marketplace: marketplace_name.to_owned(),
                description: entry["description"].as_str().unwrap_or_default().to_owned(),
                version: entry["version"].as_str().map(str::to_owned),
                source: source.map_err(|error| format!("{error:#}")),
                contents: Vec::new(),
                entry: Some(kept_entry),
            });
        }
        Ok(listings)
    }

    fn plugin_root(&self) -> Option<&str> {
        self.content.get("metadata")?["pluginRoot"].as_str()
    }

    /// Gives each entry that has no description its plugin's, if that lies in the marketplace.
    fn add_descriptions(&mut self, location: &Path) {
        let plugin_root = self.plugin_root().map(str::to_owned);
        let marketplace = InstallSource::Folder {
            path: location.to_owned(),
        };
        let Some(Value::Array(entries)) = self.content.get_mut("plugins") else {
            return;
        };

        for entry in entries {
            let own_description = entry["description"].as_str().unwrap_or_default();
            if own_description.trim().is_empty()
                && let Ok(InstallSource::Folder { path }) =
                    entry_source(entry, plugin_root.as_deref(), &marketplace)
                && let Some(description) = formats::description(&path)
            {
                entry["description"] = text::clip(&description, MAX_DESCRIPTION_LENGTH).into();
            }
        }
    }
}

/// The file of the marketplace at `location`, which is its root or the file itself.
pub fn find(location: &Path) -> Option<PathBuf> {
    if location.is_file() {
        return Some(location.to_owned());
    }

    let mut paths = KNOWN_PLACES.iter().map(|place| location.join(place.path));
    paths.find(|path| path.exists() && contain::resolve_within(path, location).is_some())
}

fn manifest_fields(entry: &Value) -> Map<String, Value> {
    let mut fields = entry.as_object().cloned().unwrap_or_default();
    fields.retain(|key, value| {
        !value.is_null() && (ENTRY_KEYS.contains(&key.as_str()) || formats::names_a_part(key))
    });
    fields
}

/// An entry's `source` is a URL, a path, or an object whose own `source` tells its kind.
fn entry_source(
    entry: &Value,
    plugin_root: Option<&str>,
    marketplace: &InstallSource,
) -> anyhow::Result<InstallSource> {
    let name = entry["name"].as_str().context("the entry has no name")?;
    source::check_name(name)?;
    let declared = entry.get("source").context("the entry has no `source`")?;

    if let Some(location) = declared.as_str() {
        if location.contains("://") {
            return source::git_source(location, None, None);
        }
        return source_in_marketplace(location, plugin_root, marketplace);
    }

    match declared["source"].as_str() {
        Some("local") | None => {
            let path = required_text(declared, "path")?;
            source_in_marketplace(path, plugin_root, marketplace)
        }
        Some("github") => repository_source(declared, "repo"),
        Some("url" | "git" | "git-subdir") => repository_source(declared, "url"),
        Some(kind) => bail!("unsupported kind of source `{kind}`"),
    }
}

/// A marketplace from elsewhere has no business with this machine's repositories.
fn require_as_remote(
    source: InstallSource,
    marketplace: &InstallSource,
) -> anyhow::Result<InstallSource> {
    ensure!(
        marketplace.is_on_this_machine() || !source.is_on_this_machine(),
        "its source is on this machine, and its marketplace is not"
    );
    Ok(source)
}

fn repository_source(declared: &Value, location_key: &str) -> anyhow::Result<InstallSource> {
    let location = required_text(declared, location_key)?;
    let reference = declared["sha"].as_str().or(declared["ref"].as_str());
    let subfolder = declared["path"].as_str();
    source::git_source(
        location,
        reference.map(str::to_owned),
        subfolder.map(str::to_owned),
    )
}

fn required_text<'a>(declared: &'a Value, key: &str) -> anyhow::Result<&'a str> {
    let text = declared[key].as_str();
    text.with_context(|| format!("its source has no `{key}`"))
}

/// The source of a plugin that lies at `path` in the marketplace's own folder or repository.
fn source_in_marketplace(
    path: &str,
    plugin_root: Option<&str>,
    marketplace: &InstallSource,
) -> anyhow::Result<InstallSource> {
    // `pluginRoot` is for bare names. A path that starts with a dot is from the marketplace's root.
    let from_root = match plugin_root {
        Some(plugin_root) if !path.starts_with('.') => format!("{plugin_root}/{path}"),
        _ => path.to_owned(),
    };
    let relative = source::clean_subfolder(&from_root)?;

    match marketplace {
        InstallSource::Git {
            url,
            reference,
            subfolder,
        } => Ok(InstallSource::Git {
            url: url.clone(),
            reference: reference.clone(),
            subfolder: source::join_subfolders(subfolder.as_deref(), relative.as_deref()),
        }),
        InstallSource::Download { .. } | InstallSource::Registry { .. } => {
            bail!("its source is a path, and a marketplace that is one file has no folders")
        }
        InstallSource::Folder { path } | InstallSource::Link { path } => {
            let root = marketplace_root(path);
            let path = source::resolve_subfolder(root, relative.as_deref())?;
            Ok(InstallSource::Folder { path })
        }
    }
}

/// If `location` is the file itself, the root is above the folder in which its agent keeps it.
fn marketplace_root(location: &Path) -> &Path {
    if !location.is_file() {
        return location;
    }

    let depth = KnownPlace::of(location).map_or(1, |place| place.path.split('/').count());
    location.ancestors().nth(depth).unwrap_or(location)
}
