//! Adds, removes and searches the marketplaces of a workspace.

mod file;

use std::path::{Path, PathBuf};

use anyhow::{Context as _, anyhow, bail, ensure};

use self::file::MarketplaceFile;
use super::{Installer, contents, other_agents, source};
use crate::base::disk::{self, Access};
use crate::base::text;
use crate::model::install::{
    FetchedMarketplace, InstallSource, Installable, Listing, Marketplace, MarketplaceEntry,
};
use crate::sources::workspace::records::Records;

pub(super) use file::MAX_BYTES;

/// A listing that can be installed.
pub(super) struct ListedPlugin {
    /// As `name@marketplace`, under the name that it has now.
    pub address: Option<String>,

    pub source: InstallSource,
    pub entry: Option<MarketplaceEntry>,
}

/// A marketplace that has been read and found valid, but is not recorded yet.
struct ValidatedMarketplace {
    name: String,
    source: InstallSource,
    plugin_count: usize,
    file: MarketplaceFile,
}

impl ValidatedMarketplace {
    /// Reads the marketplace whose files are in `folder`. Without `name`, it keeps its own.
    fn read(folder: &Path, source: InstallSource, name: Option<String>) -> anyhow::Result<Self> {
        let file = MarketplaceFile::read(folder, &source)?;

        let declared_name = file.name().map(str::to_owned);
        let name = name
            .or(declared_name)
            .context("the marketplace has no name; give it one with --name")?;
        source::check_name(&name)?;
        ensure!(
            !other_agents::is_agent(&name),
            "`{name}` stands for that agent's installed plugins; choose another with --name"
        );

        let listings = file.listings(&name, &source)?;
        Ok(Self {
            name,
            source,
            plugin_count: listings.len(),
            file,
        })
    }
}

impl Installer {
    /// Adds a marketplace, or refreshes one that is already there.
    pub async fn add_marketplace(
        &self,
        source: InstallSource,
        name: Option<String>,
    ) -> anyhow::Result<FetchedMarketplace> {
        let stage = self.create_stage().await?;
        let fetched = self.fetch(&source, &stage).await;

        self.run_blocking(move |installer| {
            // Moved here to be deleted off the runtime, also after a failed fetch.
            let _stage = stage;
            let marketplace = ValidatedMarketplace::read(&fetched?.folder, source, name)?;

            let _transaction = installer.begin_transaction()?;
            installer.record_marketplace(&marketplace)?;
            Ok(FetchedMarketplace {
                name: marketplace.name,
                plugins: marketplace.plugin_count,
            })
        })
        .await
    }

    pub async fn remove_marketplace(&self, name: String) -> anyhow::Result<()> {
        self.transact(move |_, installer| {
            let mut records = Records::read(&installer.workspace)?;
            records.marketplaces.remove(&name);
            records.write(&installer.workspace)?;
            disk::remove(&installer.cache_file(&name))
        })
        .await
    }

    /// A marketplace in a folder is read as it is now, and one in a repository as last fetched.
    pub fn marketplaces(&self) -> anyhow::Result<Vec<Marketplace>> {
        let records = Records::read(&self.workspace)?;

        let mut marketplaces = Vec::new();
        for (name, source) in records.marketplaces {
            let listings = self.read_listings(&name, &source);
            marketplaces.push(Marketplace {
                name,
                source,
                listings,
            });
        }
        Ok(marketplaces)
    }

    /// Everything that could be installed, and what went wrong in reading the rest.
    pub fn listings_with_contents(&self) -> Installable {
        let mut installable = self.listings();
        for listing in &mut installable.listings {
            let source = listing.source.as_ref().ok();
            listing.contents = contents::of_listing(source, listing.entry.as_ref());
        }
        installable
    }

    pub fn listings(&self) -> Installable {
        let mut listings = other_agents::listings(&self.host);
        let marketplaces = match self.marketplaces() {
            Ok(marketplaces) => marketplaces,
            Err(error) => {
                let errors = vec![format!("{error:#}")];
                return Installable { listings, errors };
            }
        };

        let mut errors = Vec::new();
        for marketplace in marketplaces {
            match marketplace.listings {
                Ok(found) => listings.extend(found),
                Err(error) => errors.push(format!("marketplace {}: {error:#}", marketplace.name)),
            }
        }
        Installable { listings, errors }
    }

    /// The listing at `address`, which has the form `name@marketplace`.
    pub(super) async fn find_listed(&self, address: &str) -> anyhow::Result<ListedPlugin> {
        let Installable { listings, errors } = self
            .run_blocking(|installer| Ok(installer.listings()))
            .await?;
        let find = |address: &str| listings.iter().find(|it| it.address() == address);

        let mut address = address.to_owned();
        if find(&address).is_none() {
            address = self
                .run_blocking(move |it| it.follow_renames(address))
                .await?;
        }
        let Some(listing) = find(&address) else {
            return Err(unknown_listing(&address, &listings, errors));
        };

        match &listing.source {
            Ok(source) => Ok(ListedPlugin {
                address: Some(address),
                source: source.clone(),
                entry: listing.entry.clone(),
            }),
            Err(reason) => bail!("{address} cannot be installed: {reason}"),
        }
    }

    fn follow_renames(&self, address: String) -> anyhow::Result<String> {
        let records = Records::read(&self.workspace)?;
        let Some((name, marketplace)) = address.rsplit_once('@') else {
            return Ok(address);
        };
        let source = records.marketplaces.get(marketplace);
        let Some(Ok(file)) = source.map(|it| self.read_file(marketplace, it)) else {
            return Ok(address);
        };

        match file.current_name(name) {
            Some(current) => Ok(format!("{current}@{marketplace}")),
            None => bail!("the marketplace {marketplace} has removed {name}"),
        }
    }

    /// Fetches the marketplace of `address` again, and then looks it up. `None` when the
    /// marketplace has since been removed.
    pub(super) async fn refresh_and_find(
        &self,
        address: &str,
    ) -> anyhow::Result<Option<ListedPlugin>> {
        let Some((_, marketplace)) = address.rsplit_once('@') else {
            return Ok(None);
        };

        let mut records = self
            .run_blocking(|installer| Records::read(&installer.workspace))
            .await?;
        if let Some(source) = records.marketplaces.remove(marketplace) {
            let name = marketplace.to_owned();
            self.add_marketplace(source, Some(name)).await?;
        } else if !other_agents::is_agent(marketplace) {
            return Ok(None);
        }

        self.find_listed(address).await.map(Some)
    }

    /// The caller holds the install lock.
    fn record_marketplace(&self, marketplace: &ValidatedMarketplace) -> anyhow::Result<()> {
        let ValidatedMarketplace { name, source, .. } = marketplace;

        let mut records = Records::read(&self.workspace)?;
        if let Some(recorded) = records.marketplaces.get(name) {
            ensure!(
                recorded == source,
                "the marketplace `{name}` already comes from {recorded}; remove it, or choose \
                 another name with --name"
            );
        }

        if matches!(
            source,
            InstallSource::Git { .. } | InstallSource::Download { .. }
        ) {
            let content = serde_json::to_vec(&marketplace.file)?;
            disk::create_folder(&self.cache_dir(), Access::Usual)?;
            disk::replace(&self.cache_file(name), &content, Access::Usual)?;
        }

        records.marketplaces.insert(name.clone(), source.clone());
        records.write(&self.workspace)
    }

    fn read_listings(&self, name: &str, source: &InstallSource) -> anyhow::Result<Vec<Listing>> {
        self.read_file(name, source)?.listings(name, source)
    }

    fn read_file(&self, name: &str, source: &InstallSource) -> anyhow::Result<MarketplaceFile> {
        match source {
            InstallSource::Folder { path } | InstallSource::Link { path } => {
                MarketplaceFile::read(path, source)
            }
            _ => MarketplaceFile::read_cached(&self.cache_file(name)),
        }
    }

    fn cache_dir(&self) -> PathBuf {
        self.workspace.private_dir().join("marketplaces")
    }

    /// Where the `marketplace.json` of a repository is kept between fetches.
    fn cache_file(&self, name: &str) -> PathBuf {
        let safe_name = name.replace(['/', '\\'], "_");
        self.cache_dir().join(format!("{safe_name}.json"))
    }
}

pub(super) fn is_marketplace_root(folder: &Path) -> bool {
    file::find(folder).is_some()
}

/// Includes `errors`, since the listing may be in a marketplace that could not be read.
fn unknown_listing(address: &str, listings: &[Listing], errors: Vec<String>) -> anyhow::Error {
    let addresses: Vec<String> = listings.iter().map(Listing::address).collect();
    let known = addresses.iter().map(String::as_str);

    let mut lines = vec![text::unknown_name("listed plugin", address, known)];
    lines.extend(errors);
    anyhow!(lines.join("\n"))
}
