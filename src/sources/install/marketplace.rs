//! Marketplaces: the `marketplace.json` of Vellum, Claude, Codex, Copilot and Cursor in, [`Listing`]s out.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, anyhow, bail, ensure};

use super::{Installer, elsewhere, source};
use crate::base::disk::{self, Access};
use crate::base::document::{self, Document, Node};
use crate::base::text;
use crate::model::install::{InstallSource, Listing, Marketplace};
use crate::sources::workspace::records::Records;

const MAX_BYTES: u64 = 8 << 20;
const PLACES: [&str; 7] = [
    ".claude-plugin/marketplace.json",
    ".agents/plugins/marketplace.json",
    ".github/plugin/marketplace.json",
    ".cursor-plugin/marketplace.json",
    ".plugin/marketplace.json",
    "plugins/marketplace.json",
    "marketplace.json",
];

impl Installer {
    /// Adds a marketplace, or reads one that is already there again. Returns its name and size.
    pub async fn add_marketplace(
        &self,
        source: InstallSource,
        name: Option<String>,
    ) -> anyhow::Result<(String, usize)> {
        let (folder, _, _stage) = self.fetch(&source).await?;
        let document = read(
            &find_file(&folder).with_context(|| format!("{source} has no marketplace.json"))?,
        )?;
        let name = name
            .or(document.root.text("name").map(str::to_owned))
            .context("the marketplace has no name; give it one with --name")?;
        source::check_name(&name)?;
        ensure!(
            !elsewhere::AGENTS.contains(&name.as_str()),
            "`{name}` stands for that agent's installed plugins; choose another with --name"
        );
        let size = parse(&document, &name, &source)?.len();
        let (cached, text) = (self.cache(&name), document.source.text);
        self.transact(move |_, installer| {
            let mut records = Records::read(&installer.workspace)?;
            let earlier = records
                .marketplaces
                .insert(name.clone(), source.clone())
                .filter(|earlier| *earlier != source);
            if let Some(earlier) = earlier {
                bail!(
                    "the marketplace `{name}` already comes from {earlier}; remove it, or choose \
                     another name with --name"
                );
            }
            if matches!(source, InstallSource::Git { .. }) {
                disk::create_folder(
                    &installer.workspace.private_dir().join("marketplaces"),
                    Access::Usual,
                )?;
                disk::replace(&cached, text.as_bytes(), Access::Usual)?;
            }
            records.write(&installer.workspace).map(|()| (name, size))
        })
        .await
    }

    pub async fn remove_marketplace(&self, name: String) -> anyhow::Result<()> {
        self.transact(move |_, installer| {
            let mut records = Records::read(&installer.workspace)?;
            records.marketplaces.remove(&name);
            records.write(&installer.workspace)?;
            disk::remove(&installer.cache(&name))
        })
        .await
    }

    /// A folder's is read as it is now, and a repository's as it was last fetched.
    pub fn marketplaces(&self) -> anyhow::Result<Vec<Marketplace>> {
        let load = |(name, source): (String, InstallSource)| {
            let file = match &source {
                InstallSource::Git { .. } => Ok(self.cache(&name)),
                InstallSource::Folder { path } | InstallSource::Link { path } => {
                    find_file(path).with_context(|| format!("{source} has no marketplace.json"))
                }
            };
            Marketplace {
                listings: file.and_then(|file| parse(&read(&file)?, &name, &source)),
                name,
                source,
            }
        };
        Ok(Records::read(&self.workspace)?
            .marketplaces
            .into_iter()
            .map(load)
            .collect())
    }

    /// Everything that could be installed, and what went wrong in reading the rest.
    pub fn listings(&self) -> (Vec<Listing>, Vec<String>) {
        let (mut listings, mut faults) = (elsewhere::listings(&self.host), Vec::new());
        for marketplace in self
            .marketplaces()
            .map_err(|error| faults.push(format!("{error:#}")))
            .unwrap_or_default()
        {
            match marketplace.listings {
                Ok(found) => listings.extend(found),
                Err(error) => faults.push(format!("marketplace {}: {error:#}", marketplace.name)),
            }
        }
        (listings, faults)
    }

    pub(super) fn find_listed(
        &self,
        name: &str,
        marketplace: &str,
    ) -> anyhow::Result<InstallSource> {
        let (listings, faults) = self.listings();
        let address = format!("{name}@{marketplace}");
        let Some(listing) = listings.iter().find(|listing| listing.address() == address) else {
            let addresses: Vec<String> = listings.iter().map(Listing::address).collect();
            let unknown = text::unknown_name(
                "listed plugin",
                &address,
                addresses.iter().map(String::as_str),
            );
            bail!(
                "{}",
                std::iter::once(unknown)
                    .chain(faults)
                    .collect::<Vec<_>>()
                    .join("\n")
            );
        };
        listing
            .source
            .clone()
            .map_err(|why| anyhow!("{address} cannot be installed: {why}"))
    }

    /// `None` when the marketplace has since been removed.
    pub(super) async fn find_listed_afresh(
        &self,
        name: &str,
        marketplace: &str,
    ) -> anyhow::Result<Option<InstallSource>> {
        match Records::read(&self.workspace)?
            .marketplaces
            .remove(marketplace)
        {
            Some(source) => {
                _ = self
                    .add_marketplace(source, Some(marketplace.to_owned()))
                    .await?
            }
            None if !elsewhere::AGENTS.contains(&marketplace) => return Ok(None),
            None => {}
        }
        self.find_listed(name, marketplace).map(Some)
    }

    fn cache(&self, name: &str) -> PathBuf {
        self.workspace
            .private_dir()
            .join("marketplaces")
            .join(format!("{}.json", name.replace(['/', '\\'], "_")))
    }
}

fn find_file(place: &Path) -> Option<PathBuf> {
    if place.is_file() {
        return Some(place.to_owned());
    }
    PLACES
        .iter()
        .filter_map(|relative| crate::base::contain::resolve_within(&place.join(relative), place))
        .find(|file| file.exists())
}

fn read(file: &Path) -> anyhow::Result<Document> {
    document::read_text(file, MAX_BYTES)
        .and_then(|text| Document::parse(file, text))
        .map_err(|problem| problem.into_error())
}

fn parse(
    document: &Document,
    marketplace: &str,
    home: &InstallSource,
) -> anyhow::Result<Vec<Listing>> {
    let root = &document.root;
    let entries = root
        .get("plugins")
        .filter(|list| matches!(list.kind, document::NodeKind::Array(_)));
    let entries = entries.context("its marketplace.json has no list of `plugins`")?;
    let plugin_root = root
        .get("metadata")
        .and_then(|metadata| metadata.text("pluginRoot"));
    let listing = |(at, entry): (usize, &Node)| Listing {
        name: entry
            .text("name")
            .map_or_else(|| format!("(entry {})", at + 1), str::to_owned),
        marketplace: marketplace.to_owned(),
        description: entry.text("description").unwrap_or_default().to_owned(),
        version: entry.text("version").map(str::to_owned),
        source: entry_source(entry, plugin_root, home).map_err(|error| format!("{error:#}")),
    };
    Ok(entries.items().iter().enumerate().map(listing).collect())
}

fn entry_source(
    entry: &Node,
    plugin_root: Option<&str>,
    home: &InstallSource,
) -> anyhow::Result<InstallSource> {
    source::check_name(entry.text("name").context("the entry has no name")?)?;
    let declared = entry.get("source").context("the entry has no `source`")?;
    let required = |key| {
        declared
            .text(key)
            .with_context(|| format!("its source has no `{key}`"))
    };
    let owned = |key| declared.text(key).map(str::to_owned);
    let path = match (declared.as_str(), declared.text("source")) {
        (Some(url), _) if url.contains("://") => return source::git(url, None, None),
        (Some(path), _) => path,
        (None, Some("local") | None) => required("path")?,
        (None, Some(kind @ ("github" | "url" | "git" | "git-subdir"))) => {
            let place = required(if kind == "github" { "repo" } else { "url" })?;
            return source::git(place, owned("sha").or(owned("ref")), owned("path"));
        }
        (None, Some(kind)) => bail!("unsupported kind of source `{kind}`"),
    };
    // `pluginRoot` is for bare names; a path that starts with a dot is from the marketplace's root.
    let path = plugin_root
        .filter(|_| !path.starts_with('.'))
        .map_or(path.to_owned(), |root| format!("{root}/{path}"));
    let relative = source::clean_subfolder(&path)?;
    match home {
        InstallSource::Git {
            url,
            reference,
            subfolder,
        } => {
            let joined = [subfolder.clone(), relative]
                .into_iter()
                .flatten()
                .reduce(|outer, inner| format!("{outer}/{inner}"));
            Ok(InstallSource::Git {
                url: url.clone(),
                reference: reference.clone(),
                subfolder: joined,
            })
        }
        InstallSource::Folder { path } | InstallSource::Link { path } => {
            // Given the file itself, the root is above the folder in which its host keeps it.
            let depth = PLACES
                .iter()
                .find(|place| path.ends_with(place))
                .map_or(1, |place| place.split('/').count());
            let root = if path.is_file() {
                path.ancestors().nth(depth).unwrap_or(path)
            } else {
                path
            };
            Ok(InstallSource::Folder {
                path: source::inside(root, relative.as_deref())?,
            })
        }
    }
}
