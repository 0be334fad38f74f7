//! Says what is in a plugin that could be installed, as far as that is known without fetching it.

use serde_json::Value;

use crate::base::text;
use crate::model::install::{InstallSource, MarketplaceEntry};
use crate::sources::formats::{self, Placement, Plugin};

/// The keys of a marketplace's entry that list parts, and what one of each is called.
const LISTED_PARTS: [(&str, &str); 5] = [
    ("mcpServers", "server"),
    ("skills", "skill"),
    ("commands", "command"),
    ("agents", "agent"),
    ("lspServers", "LSP server"),
];

pub fn of_listing(source: Option<&InstallSource>, entry: Option<&MarketplaceEntry>) -> Vec<String> {
    let mut parts = match source {
        Some(InstallSource::Folder { path }) => {
            of_plugin(&formats::load(path, Placement::in_place("listed", path)))
        }
        _ => Vec::new(),
    };

    if let Some(entry) = entry.filter(|_| parts.is_empty()) {
        for (key, noun) in LISTED_PARTS {
            parts.extend(entry.fields.get(key).map(|listed| count(listed, noun)));
        }
    }
    parts
}

fn of_plugin(plugin: &Plugin) -> Vec<String> {
    let counts = [
        (plugin.entries.len(), "server"),
        (plugin.info.skills.len(), "skill"),
    ];

    let present = counts.into_iter().filter(|(number, _)| *number > 0);
    let counted = present.map(|(number, noun)| text::count(number, noun));
    counted.chain(plugin.info.not_run.clone()).collect()
}

/// A path may lead to any number of them.
fn count(listed: &Value, noun: &str) -> String {
    match listed {
        Value::Object(members) => text::count(members.len(), noun),
        _ => format!("{noun}s"),
    }
}
