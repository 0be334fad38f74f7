//! Lists the plugins that other agents have installed on this machine. Their folders are only read.

use std::path::PathBuf;

use crate::base::host::Host;
use crate::model::agent::AgentName;
use crate::model::install::{InstallSource, Listing};
use crate::sources::agents;
use crate::sources::formats::{self, Placement};

/// Those whose plugins have a format that plugdeck reads. Each one's name stands where a
/// marketplace's would, as in `notes@claude`.
const AGENTS: [AgentName; 4] = [
    AgentName::Claude,
    AgentName::Codex,
    AgentName::Copilot,
    AgentName::Cursor,
];

pub fn is_agent(name: &str) -> bool {
    AGENTS.iter().any(|agent| agent.to_string() == name)
}

/// Of two plugins with one name, that which the agent loads is listed.
pub fn listings(host: &Host) -> Vec<Listing> {
    let mut listings = Vec::new();
    for agent in AGENTS {
        for folder in agents::plugin_folders(agent, host) {
            listings.extend(read_listing(&agent.to_string(), folder));
        }
    }

    listings.sort_by_key(Listing::address);
    listings.dedup_by_key(|listing| listing.address());
    listings
}

/// `None` for a folder that is not a plugin of any known format.
fn read_listing(agent: &str, path: PathBuf) -> Option<Listing> {
    let placement = Placement::in_place(agent, &path);
    let info = formats::load(&path, placement).info;
    info.format?;

    let name = match info.declared_name {
        Some(name) => name,
        None => path.file_name()?.to_string_lossy().into_owned(),
    };
    let source = match info.load_error {
        Some(error) => Err(error),
        None => Ok(InstallSource::Folder { path }),
    };
    Some(Listing {
        name,
        marketplace: agent.to_owned(),
        description: info.description.unwrap_or_default(),
        version: info.version,
        source,
        contents: Vec::new(),
        entry: None,
    })
}
