//! `marketplace` and `search`.

use serde_json::json;

use super::installs::installer;
use super::output::{self, Table};
use super::{CommandResult, Invocation, wrong_call};
use crate::base::text;
use crate::frontend::args::{MarketplaceCommand, OutputFormat};
use crate::model::install::{self, Listing};
use crate::sources::install::source::{self, InstallTarget, SourceOptions};

pub async fn manage(run: &Invocation, command: MarketplaceCommand) -> CommandResult {
    let installer = installer(run)?;
    let known = installer.marketplaces()?;
    let require = |name: &String| match known.iter().any(|marketplace| marketplace.name == *name) {
        true => Ok(()),
        false => Err(wrong_call(text::unknown_name(
            "marketplace",
            name,
            known.iter().map(|it| it.name.as_str()),
        ))),
    };
    match command {
        MarketplaceCommand::Add { source, place } => {
            let choices = SourceOptions {
                reference: place.reference,
                subfolder: place.path,
                links: false,
            };
            let InstallTarget::Source(source) =
                source::parse(&source, &choices, &run.context.host).map_err(wrong_call)?
            else {
                return Err(wrong_call(
                    "a marketplace comes from a folder, a git URL or owner/repo",
                ));
            };
            let (name, size) = installer.add_marketplace(source, place.name).await?;
            output::say(&format!(
                "added the marketplace {name}, with {}",
                text::count(size, "plugin")
            ));
        }
        MarketplaceCommand::List(format) => list(&known, format)?,
        MarketplaceCommand::Update { names } => {
            names.iter().try_for_each(require)?;
            let mut is_well = true;
            for marketplace in known
                .iter()
                .filter(|it| names.is_empty() || names.contains(&it.name))
            {
                match installer
                    .add_marketplace(marketplace.source.clone(), Some(marketplace.name.clone()))
                    .await
                {
                    Ok((name, size)) => {
                        output::say(&format!("{name} has {}", text::count(size, "plugin")))
                    }
                    Err(error) => {
                        output::warn(&format!("{error:#}"));
                        is_well = false;
                    }
                }
            }
            return Ok(is_well);
        }
        MarketplaceCommand::Remove { name } => {
            require(&name)?;
            installer.remove_marketplace(name.clone()).await?;
            output::say(&format!("removed the marketplace {name}"));
        }
    }
    Ok(true)
}

fn list(known: &[install::Marketplace], format: OutputFormat) -> anyhow::Result<()> {
    if format.json {
        let entry = |it: &install::Marketplace| {
            let (plugins, error) = (
                it.listings.as_ref().ok().map(Vec::len),
                it.listings.as_ref().err().map(|error| format!("{error:#}")),
            );
            json!({ "name": it.name, "source": it.source.to_string(), "plugins": plugins, "error": error })
        };
        return output::json(
            &json!({ "marketplaces": known.iter().map(entry).collect::<Vec<_>>() }),
        );
    }
    let mut table = Table::default();
    for it in known {
        let size = it.listings.as_ref().map_or_else(
            |error| format!("{error:#}"),
            |listings| text::count(listings.len(), "plugin"),
        );
        table.row([&it.name, &size, &it.source.to_string()]);
    }
    if known.is_empty() {
        table.row(["no marketplaces; `plugdeck marketplace add SOURCE` adds one"]);
    }
    output::say(&table.render());
    Ok(())
}

pub fn search(run: &Invocation, query: &str, format: OutputFormat) -> CommandResult {
    let (mut listings, faults) = installer(run)?.listings();
    faults.iter().for_each(|fault| output::warn(fault));
    let has_sources = !listings.is_empty();
    listings.retain(|listing| listing.matches(query));
    if format.json {
        let entry = |it: &Listing| {
            json!({
                "name": it.name, "marketplace": it.marketplace, "version": it.version, "description": it.description,
                "source": it.source.as_ref().ok().map(ToString::to_string), "unsupported": it.source.as_ref().err(),
            })
        };
        return output::json(&json!({ "plugins": listings.iter().map(entry).collect::<Vec<_>>() }))
            .map(|()| true);
    }
    let mut table = Table::default();
    for it in &listings {
        let about = it.source.as_ref().map_or_else(
            |why| format!("(cannot be installed: {why})"),
            |_| text::clip(&it.description, 100).into_owned(),
        );
        table.row([
            &it.address(),
            it.version.as_deref().unwrap_or_default(),
            &about,
        ]);
    }
    match (has_sources, listings.is_empty()) {
        (false, _) => output::note(
            "there is nothing to search yet; `plugdeck marketplace add SOURCE` adds a marketplace",
        ),
        (true, true) => output::note("nothing matches"),
        (true, false) => output::say(&table.render()),
    }
    Ok(true)
}
