//! The marketplaces that plugins come from, and what they offer.

use super::installs::{self, InstallTarget, ProgressSink, SourceOptions};
use super::{Backend, OpError, OpResult, names};
use crate::model::install::{
    FetchedMarketplace, InstallSource, Installable, Marketplace, RegistryFinds,
};

pub struct NewMarketplace {
    /// As it was typed: a folder, a `marketplace.json`, a git URL or `owner/repo`.
    pub source: String,
    pub options: SourceOptions,
    /// In place of the one that it gives itself.
    pub name: Option<String>,
}

pub async fn add(
    backend: &Backend,
    new: NewMarketplace,
    progress: ProgressSink,
) -> OpResult<FetchedMarketplace> {
    let target = installs::parse_source(backend, new.source, new.options).await?;
    let InstallTarget::Source(source) = target else {
        return Err(OpError::invalid(
            "a marketplace comes from a folder, a git URL, owner/repo or the URL of its JSON",
        ));
    };

    fetch(backend, source, new.name, progress).await
}

/// The marketplaces of these names, or all of them when none is named.
pub async fn find(backend: &Backend, wanted: &[String]) -> OpResult<Vec<Marketplace>> {
    let mut known = backend
        .blocking(|backend| Ok(installs::quiet_installer(backend).marketplaces()?))
        .await?;

    for name in wanted {
        let known_names = known.iter().map(|marketplace| marketplace.name.as_str());
        names::require_among("marketplace", name, known_names)?;
    }

    if !wanted.is_empty() {
        known.retain(|marketplace| wanted.contains(&marketplace.name));
    }
    Ok(known)
}

pub async fn update(
    backend: &Backend,
    marketplace: Marketplace,
    progress: ProgressSink,
) -> OpResult<FetchedMarketplace> {
    fetch(
        backend,
        marketplace.source,
        Some(marketplace.name),
        progress,
    )
    .await
}

/// The plugins that were installed from it stay.
pub async fn remove(backend: &Backend, name: String) -> OpResult<()> {
    find(backend, std::slice::from_ref(&name)).await?;

    let installer = installs::quiet_installer(backend);
    Ok(installer.remove_marketplace(name).await?)
}

pub async fn installable(backend: &Backend) -> OpResult<Installable> {
    backend
        .blocking(|backend| Ok(installs::quiet_installer(backend).listings_with_contents()))
        .await
}

/// The only thing that asks the Registry, besides an install or update from it.
pub async fn search_registry(backend: &Backend, query: &str) -> OpResult<RegistryFinds> {
    let installer = installs::quiet_installer(backend);
    Ok(installer.search_registry(query).await?)
}

async fn fetch(
    backend: &Backend,
    source: InstallSource,
    name: Option<String>,
    progress: ProgressSink,
) -> OpResult<FetchedMarketplace> {
    let installer = installs::installer(backend, progress);
    Ok(installer.add_marketplace(source, name).await?)
}
