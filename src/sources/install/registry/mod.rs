//! Asks the MCP Registry, or another that has its API, for servers.

mod cache;

use std::time::Duration;

use anyhow::{Context as _, anyhow, bail};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;
use url::Url;

use self::cache::CachedSearch;
use super::{Installer, download};
use crate::base::text;
use crate::model::install::{InstallSource, Listing, REGISTRY, RegistryFinds};
use crate::model::server::address;
use crate::sources::formats::registry::server_json::RegistryServer;

const ADDRESS_VARIABLE: &str = "PLUGDECK_REGISTRY";
const OFFICIAL_ADDRESS: &str = "https://registry.modelcontextprotocol.io";
const API_VERSION: &str = "v0.1";
const OFFICIAL_META: &str = "io.modelcontextprotocol.registry/official";

/// The most that the API allows.
const PAGE_SIZE: usize = 100;

const MAX_PAGES: usize = 5;
const MAX_ANSWER_BYTES: u64 = 16 << 20;
const CACHE_LIFETIME: Duration = Duration::from_secs(3600);

#[derive(Deserialize)]
struct RegistryPage {
    servers: Option<Vec<RegistryItem>>,

    #[serde(default)]
    metadata: PageMetadata,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct PageMetadata {
    next_cursor: Option<String>,
}

#[derive(Deserialize)]
struct RegistryItem {
    server: Value,

    #[serde(default, rename = "_meta")]
    meta: Value,
}

impl RegistryItem {
    fn is_deleted(&self) -> bool {
        self.meta[OFFICIAL_META]["status"] == "deleted"
    }
}

impl Installer {
    /// The servers whose names have each word of the query. Offline, an earlier answer serves.
    pub async fn search_registry(&self, query: &str) -> anyhow::Result<RegistryFinds> {
        // The API takes one piece of a name.
        let query = query.to_lowercase();
        let longest = query.split_whitespace().max_by_key(|word| word.len());

        let mut url = self.registry_url(&[])?;
        url.query_pairs_mut()
            .append_pair("version", "latest")
            .append_pair("limit", &PAGE_SIZE.to_string())
            .extend_pairs(longest.map(|word| ("search", word)));

        let mut finds = self.search_or_recall(url).await?;
        finds.listings.retain(|listing| listing.matches(&query));
        Ok(finds)
    }

    async fn search_or_recall(&self, url: Url) -> anyhow::Result<RegistryFinds> {
        let key = url.to_string();
        let cached = self.run_blocking(move |it| Ok(cache::read(&it.workspace, &key)));
        let cached = cached.await?;
        if let Some(recent) = cached.as_ref().filter(|it| it.is_within(CACHE_LIFETIME)) {
            return Ok(finds_of(recent));
        }

        match (fetch_pages(&url).await, cached) {
            (Ok(search), _) => {
                let finds = finds_of(&search);
                self.run_blocking(move |it| {
                    cache::write(&it.workspace, url.as_str(), &search);
                    Ok(finds)
                })
                .await
            }
            (Err(error), Some(old)) => {
                let when = text::date_and_time(old.fetched_at);
                Ok(RegistryFinds {
                    caveat: Some(format!("this is the answer of {when}, since {error:#}")),
                    ..finds_of(&old)
                })
            }
            (Err(error), None) => Err(error),
        }
    }

    /// A server's `server.json`.
    pub(super) async fn describe_from_registry(
        &self,
        name: &str,
        version: Option<&str>,
    ) -> anyhow::Result<Value> {
        let url = self.registry_url(&[name, "versions", version.unwrap_or("latest")])?;
        let item: RegistryItem = match ask(&url).await {
            Err(error) if error.is::<download::NotFound>() => {
                let wanted = version.map_or(name.to_owned(), |it| format!("{name} {it}"));
                bail!("the Registry has no {wanted}; `plugdeck search --registry` finds names");
            }
            answer => answer?,
        };

        if item.is_deleted() {
            bail!("{name} has been deleted from the Registry, as spam and malware are");
        }
        Ok(item.server)
    }

    /// `segments` follow `/servers`.
    fn registry_url(&self, segments: &[&str]) -> anyhow::Result<Url> {
        let base = self.host.var(ADDRESS_VARIABLE).unwrap_or(OFFICIAL_ADDRESS);
        let allows_plain_http = false;
        let mut url = address::parse_url(base, allows_plain_http).context(ADDRESS_VARIABLE)?;

        let has_version = url.path().trim_end_matches('/').ends_with(API_VERSION);
        url.path_segments_mut()
            .map_err(|()| anyhow!("{ADDRESS_VARIABLE} is not a web address"))?
            .pop_if_empty()
            .extend((!has_version).then_some(API_VERSION))
            .push("servers")
            .extend(segments);
        Ok(url)
    }
}

async fn fetch_pages(first: &Url) -> anyhow::Result<CachedSearch> {
    let mut servers = Vec::new();
    let mut cursor: Option<String> = None;

    for _ in 0..MAX_PAGES {
        let mut url = first.clone();
        url.query_pairs_mut()
            .extend_pairs(cursor.map(|it| ("cursor", it)));
        let page: RegistryPage = ask(&url).await?;

        let items = page.servers.into_iter().flatten();
        servers.extend(items.filter(|it| !it.is_deleted()).map(|it| it.server));
        cursor = page.metadata.next_cursor.filter(|it| !it.is_empty());
        if cursor.is_none() {
            break;
        }
    }

    Ok(CachedSearch {
        fetched_at: Timestamp::now(),
        has_more: cursor.is_some(),
        servers,
    })
}

async fn ask<T: serde::de::DeserializeOwned>(url: &Url) -> anyhow::Result<T> {
    let answer = download::fetch(url.as_str(), MAX_ANSWER_BYTES).await;
    let answer = answer.context("the Registry cannot be reached")?;
    serde_json::from_slice(&answer).context("the Registry's answer is not one of its API")
}

/// An entry that cannot be read costs only itself.
fn finds_of(search: &CachedSearch) -> RegistryFinds {
    let parse = |server: &Value| RegistryServer::from_value(server.clone()).ok();
    let count = search.servers.len();

    RegistryFinds {
        listings: search
            .servers
            .iter()
            .filter_map(parse)
            .map(listing_of)
            .collect(),
        caveat: search
            .has_more
            .then(|| format!("only the first {count} were read; search for more of the name")),
    }
}

fn listing_of(server: RegistryServer) -> Listing {
    let source = server.best_way().map(|_| InstallSource::Registry {
        name: server.name.clone(),
        version: None,
        way: None,
    });

    let mut ways = Vec::from_iter(server.ways().iter().map(|way| way.kind().to_string()));
    ways.dedup();

    Listing {
        name: server.name,
        marketplace: REGISTRY.to_owned(),
        description: server.description.unwrap_or_default(),
        version: server.version,
        contents: Vec::from_iter(
            source
                .is_ok()
                .then(|| format!("1 server ({})", ways.join(" or "))),
        ),
        source,
        entry: None,
    }
}
