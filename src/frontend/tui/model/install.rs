//! The dialog in which something to install is searched for.

use tui_input::Input;

use super::cursor::Cursor;
use crate::frontend::tui::jobs::Job;
use crate::model::install::{KnownMarketplace, Listing, RegistryFinds, WELL_KNOWN_MARKETPLACES};
use crate::ops::installs::{DiscoveredPlugin, SeveralPlugins};

/// Searches for a plugin to install.
#[derive(Default)]
pub struct InstallDialog {
    pub query: Input,
    pub cursor: Cursor,

    /// `None` while they are being read.
    pub listings: Option<Vec<Listing>>,

    /// What went wrong in reading the listings.
    pub errors: Vec<String>,

    /// Enter came before the listings, without which a name would be taken for a folder.
    pub is_enter_pending: bool,

    /// The plugins of a source that has several. When set, the choice is among these alone.
    pub within: Option<SeveralPlugins>,

    /// `None` until the user has chosen to ask it.
    pub registry: Option<RegistrySearch>,

    pub _job: Option<Job>,
}

#[derive(Default)]
pub struct RegistrySearch {
    /// What it was last asked for.
    pub query: String,

    pub finds: RegistryFinds,

    /// Set while an answer is awaited.
    pub job: Option<Job>,
}

pub enum InstallChoice<'a> {
    /// The query itself, as a path or an address.
    Typed(&'a str),
    Listed(&'a Listing),
    Found(&'a DiscoveredPlugin),

    /// Begins to search the Registry.
    Registry,

    Suggested(&'static KnownMarketplace),
}

impl InstallDialog {
    pub fn awaits_listings(&self) -> bool {
        self.listings.is_none() && self.within.is_none() && !self.query_is_location()
    }

    /// What was typed comes first when it reads as a path or an address, or matches no listing.
    pub fn choices(&self) -> Vec<InstallChoice<'_>> {
        let query = self.query.value().trim();
        if let Some(several) = &self.within {
            return matching_plugins(several, query);
        }

        let listed = self.matching_listings(query);
        let is_whole = self.listings.is_some() && self.registry.is_none();
        let is_unlisted = is_whole && listed.is_empty() && !query.is_empty();

        let mut choices = Vec::new();
        if self.query_is_location() || is_unlisted {
            choices.push(InstallChoice::Typed(query));
        }
        choices.extend(listed.into_iter().map(InstallChoice::Listed));

        if self.listings.is_some() && !self.query_is_private() {
            choices.extend(self.registry.is_none().then_some(InstallChoice::Registry));
            choices.extend(self.suggestions().map(InstallChoice::Suggested));
        }
        choices
    }

    /// For a user who has no marketplace yet.
    fn suggestions(&self) -> impl Iterator<Item = &'static KnownMarketplace> {
        let has_marketplace = self.listings.iter().flatten().any(|it| it.entry.is_some());
        let is_wanted = !has_marketplace && self.registry.is_none();
        WELL_KNOWN_MARKETPLACES.iter().filter(move |_| is_wanted)
    }

    /// Whether it reads as a path on this machine, or as a URL.
    pub fn query_is_private(&self) -> bool {
        let query = self.query.value().trim();
        query.contains([':', '\\']) || query.starts_with(['.', '~', '/'])
    }

    fn query_is_location(&self) -> bool {
        let query = self.query.value().trim();
        query.contains(['/', ':']) || query.starts_with(['.', '~'])
    }

    /// Those that match by name come first.
    fn matching_listings(&self, query: &str) -> Vec<&Listing> {
        let from_registry = self.registry.iter().flat_map(|it| &it.finds.listings);
        let listings = self.listings.iter().flatten().chain(from_registry);
        let mut matching: Vec<&Listing> =
            listings.filter(|listing| listing.matches(query)).collect();
        matching.sort_by_key(|listing| !listing.name.contains(query));
        matching
    }
}

fn matching_plugins<'a>(several: &'a SeveralPlugins, query: &str) -> Vec<InstallChoice<'a>> {
    let query = query.to_lowercase();
    several
        .plugins
        .iter()
        .filter(|found| found.subfolder.to_lowercase().contains(&query))
        .map(InstallChoice::Found)
        .collect()
}
