//! `marketplace` and `search`.

use serde_json::{Value, json};

use super::installs::progress_to_stderr;
use super::output::{self, Table};
use super::{CommandResult, Invocation, Verdict};
use crate::base::text;
use crate::frontend::args::{OutputFormat, SearchArgs, SourceArgs};
use crate::model::install::{Installable, Listing, Marketplace, WELL_KNOWN_MARKETPLACES};
use crate::model::outline::Outline;
use crate::ops::installs::SourceOptions;
use crate::ops::marketplaces::{self, NewMarketplace};

const MAX_DESCRIPTION_BYTES: usize = 100;

pub async fn add(invocation: &Invocation, source: String, place: SourceArgs) -> CommandResult {
    let backend = invocation.backend().await?;
    let new = NewMarketplace {
        source,
        options: SourceOptions {
            reference: place.reference,
            subfolder: place.path,
            links: false,
        },
        name: place.name,
    };

    let added = marketplaces::add(backend, new, progress_to_stderr()).await?;

    let size = text::count(added.plugins, "plugin");
    output::say(&format!(
        "added the marketplace {}, with {size}",
        added.name
    ));
    Ok(Verdict::Well)
}

pub async fn update(invocation: &Invocation, names: &[String]) -> CommandResult {
    let backend = invocation.backend().await?;

    let mut verdict = Verdict::Well;
    for marketplace in marketplaces::find(backend, names).await? {
        match marketplaces::update(backend, marketplace, progress_to_stderr()).await {
            Ok(fetched) => {
                let size = text::count(fetched.plugins, "plugin");
                output::say(&format!("{} has {size}", fetched.name));
            }
            Err(error) => {
                output::warn(&format!("{error:#}"));
                verdict = Verdict::NotWell;
            }
        }
    }
    Ok(verdict)
}

pub async fn remove(invocation: &Invocation, name: String) -> CommandResult {
    marketplaces::remove(invocation.backend().await?, name.clone()).await?;

    output::say(&format!("removed the marketplace {name}"));
    Ok(Verdict::Well)
}

pub async fn list(invocation: &Invocation, format: OutputFormat) -> CommandResult {
    let known = marketplaces::find(invocation.backend().await?, &[]).await?;

    if format.json {
        let known: Vec<Value> = known.iter().map(marketplace_json).collect();
        output::json(&json!({ "marketplaces": known }))?;
    } else if known.is_empty() {
        output::say("no marketplaces; `plugdeck marketplace add SOURCE` adds one");
    } else {
        output::say(&describe_marketplaces(&known));
    }
    Ok(Verdict::Well)
}

pub async fn search(invocation: &Invocation, args: SearchArgs) -> CommandResult {
    let backend = invocation.backend().await?;
    let query = args.text.join(" ");

    let installable = if args.registry {
        let finds = marketplaces::search_registry(backend, &query).await?;
        Installable {
            listings: finds.listings,
            errors: Vec::from_iter(finds.caveat),
        }
    } else {
        marketplaces::installable(backend).await?
    };
    for error in &installable.errors {
        output::warn(error);
    }

    let outline = backend.outline().await?;
    let listings = installable.listings.iter();
    let found: Vec<&Listing> = listings.filter(|listing| listing.matches(&query)).collect();

    if args.format.json {
        let found = Vec::from_iter(found.iter().map(|it| listing_json(it, &outline)));
        output::json(&json!({ "plugins": found }))?;
    } else if installable.listings.is_empty() && !args.registry {
        let known = WELL_KNOWN_MARKETPLACES.map(|it| it.source).join("\n  ");
        output::note(&format!(
            "there is nothing to search yet; `plugdeck marketplace add SOURCE` adds a marketplace, \
             such as\n  {known}\nand --registry searches the MCP Registry"
        ));
    } else if found.is_empty() {
        output::note("nothing matches");
    } else {
        output::say(&describe_listings(&found, &outline));
    }
    Ok(Verdict::Well)
}

fn marketplace_json(marketplace: &Marketplace) -> Value {
    let listings = marketplace.listings.as_ref();
    json!({
        "name": marketplace.name,
        "source": marketplace.source.to_string(),
        "plugins": listings.ok().map(Vec::len),
        "error": listings.err().map(|error| format!("{error:#}")),
    })
}

fn listing_json(listing: &Listing, outline: &Outline) -> Value {
    let source = listing.source.as_ref();
    json!({
        "name": listing.name,
        "marketplace": listing.marketplace,
        "version": listing.version,
        "description": listing.description,
        "source": source.ok().map(ToString::to_string),
        "unsupported": source.err(),
        "contents": listing.contents,
        "installed": listing.installed_as(outline).is_some(),
    })
}

fn describe_marketplaces(known: &[Marketplace]) -> String {
    let mut table = Table::default();
    for marketplace in known {
        let size = match &marketplace.listings {
            Ok(listings) => text::count(listings.len(), "plugin"),
            Err(error) => format!("{error:#}"),
        };
        table.row([&marketplace.name, &size, &marketplace.source.to_string()]);
    }
    table.render()
}

fn describe_listings(listings: &[&Listing], outline: &Outline) -> String {
    let mut table = Table::default();
    for listing in listings {
        let description = match &listing.source {
            Ok(_) => text::clip(&listing.description, MAX_DESCRIPTION_BYTES).into_owned(),
            Err(why) => format!("(cannot be installed: {why})"),
        };
        let mark = listing.installed_as(outline).map_or("", |_| "(installed) ");
        let version = listing.version.as_deref().unwrap_or_default();
        table.row([&listing.address(), version, &format!("{mark}{description}")]);
    }
    table.render()
}
