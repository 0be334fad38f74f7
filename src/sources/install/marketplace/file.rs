//! Reads the `marketplace.json` of Vellum, Claude, Codex, Copilot and Cursor into [`Listing`]s.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, bail};

use crate::base::contain;
use crate::base::document::{self, Document, Node, NodeKind};
use crate::model::install::{InstallSource, Listing};
use crate::sources::install::source;

const MAX_BYTES: u64 = 8 << 20;

/// Where each agent keeps the file, from the marketplace's root. The first that exists is used.
const KNOWN_PATHS: [&str; 7] = [
    ".claude-plugin/marketplace.json",
    ".agents/plugins/marketplace.json",
    ".github/plugin/marketplace.json",
    ".cursor-plugin/marketplace.json",
    ".plugin/marketplace.json",
    "plugins/marketplace.json",
    "marketplace.json",
];

/// `location` is where the files of `source` are: the marketplace's root, or the file itself.
pub fn find(location: &Path, source: &InstallSource) -> anyhow::Result<PathBuf> {
    if location.is_file() {
        return Ok(location.to_owned());
    }

    for relative in KNOWN_PATHS {
        if let Some(path) = contain::resolve_within(&location.join(relative), location)
            && path.exists()
        {
            return Ok(path);
        }
    }
    bail!("{source} has no marketplace.json")
}

pub fn read(path: &Path) -> anyhow::Result<Document> {
    let text = document::read_text(path, MAX_BYTES).map_err(|problem| problem.into_error())?;
    Document::parse(path, text).map_err(|problem| problem.into_error())
}

/// An entry that cannot be installed is still listed, with the reason.
pub fn parse(
    document: &Document,
    marketplace_name: &str,
    marketplace_source: &InstallSource,
) -> anyhow::Result<Vec<Listing>> {
    let root = &document.root;
    let entries = match root.get("plugins") {
        Some(list) if matches!(list.kind, NodeKind::Array(_)) => list.items(),
        _ => bail!("its marketplace.json has no list of `plugins`"),
    };
    let metadata = root.get("metadata");
    let plugin_root = metadata.and_then(|metadata| metadata.text("pluginRoot"));

    let mut listings = Vec::new();
    for (index, entry) in entries.iter().enumerate() {
        let name = match entry.text("name") {
            Some(name) => name.to_owned(),
            None => format!("(entry {})", index + 1),
        };
        let source = entry_source(entry, plugin_root, marketplace_source);
        listings.push(Listing {
            name,
            marketplace: marketplace_name.to_owned(),
            description: entry.text("description").unwrap_or_default().to_owned(),
            version: entry.text("version").map(str::to_owned),
            source: source.map_err(|error| format!("{error:#}")),
        });
    }
    Ok(listings)
}

/// An entry's `source` is a URL, a path, or an object whose own `source` tells its kind.
fn entry_source(
    entry: &Node,
    plugin_root: Option<&str>,
    marketplace: &InstallSource,
) -> anyhow::Result<InstallSource> {
    let name = entry.text("name").context("the entry has no name")?;
    source::check_name(name)?;
    let declared = entry.get("source").context("the entry has no `source`")?;

    if let Some(location) = declared.as_str() {
        if location.contains("://") {
            return source::git_source(location, None, None);
        }
        return source_in_marketplace(location, plugin_root, marketplace);
    }

    match declared.text("source") {
        Some("local") | None => {
            let path = required_text(declared, "path")?;
            source_in_marketplace(path, plugin_root, marketplace)
        }
        Some("github") => repository_source(declared, "repo"),
        Some("url" | "git" | "git-subdir") => repository_source(declared, "url"),
        Some(kind) => bail!("unsupported kind of source `{kind}`"),
    }
}

fn repository_source(declared: &Node, location_key: &str) -> anyhow::Result<InstallSource> {
    let location = required_text(declared, location_key)?;
    let reference = declared.text("sha").or(declared.text("ref"));
    let subfolder = declared.text("path");
    source::git_source(
        location,
        reference.map(str::to_owned),
        subfolder.map(str::to_owned),
    )
}

fn required_text<'a>(declared: &'a Node, key: &str) -> anyhow::Result<&'a str> {
    let text = declared.text(key);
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

    let known_path = KNOWN_PATHS.iter().find(|known| location.ends_with(known));
    let depth = known_path.map_or(1, |known| known.split('/').count());
    location.ancestors().nth(depth).unwrap_or(location)
}
