//! Warns of settings in `plugdeck.json` that do not reach the server that they seem to be for.

use std::collections::BTreeSet;

use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::text;
use crate::model::outline::ServerRow;
use crate::model::server::ServerId;
use crate::model::workspace::SETTINGS_FILE;
use crate::sources::workspace::Inventory;
use crate::sources::workspace::settings::Settings;

/// Each unknown id is compared with every server, so only this many are.
const MAX_IDS_COMPARED: usize = 20;

/// Settings outlast their plugin, so an unknown id is a mistake only if it nearly names a server.
pub fn warnings(inventory: &Inventory, servers: &[ServerRow]) -> Vec<Diagnostic> {
    let settings = &inventory.settings;
    if settings.servers.is_empty() {
        return Vec::new();
    }

    let known_ids: BTreeSet<&ServerId> = servers.iter().map(|row| &row.id).collect();
    let unused_settings = settings
        .servers
        .iter()
        .filter(|(id, _)| !known_ids.contains(id));

    let mut warnings = Vec::new();
    for (id, overrides) in unused_settings.take(MAX_IDS_COMPARED) {
        let Some(suggestion) = suggest_id(id.as_str(), servers, settings) else {
            continue;
        };

        let mut warning = Diagnostic::warning(
            Code::UnknownField,
            &inventory.workspace.root.join(SETTINGS_FILE),
            format!("no server has the id `{id}`, so its settings are not used"),
            format!("did you mean `{suggestion}`?"),
        );
        warning.line = Some(overrides.line);
        warnings.push(warning);
    }
    warnings
}

/// Only a server of the workspace's `mcp.json` has its switch here.
pub fn misplaced_switches(inventory: &Inventory, servers: &[ServerRow]) -> Vec<Diagnostic> {
    let switched_off = inventory.settings.servers.iter();
    let switched_off = switched_off.filter(|(_, overrides)| overrides.is_disabled);

    let mut warnings = Vec::new();
    for (id, overrides) in switched_off {
        let mut rows = servers.iter().filter(|row| row.id == *id).peekable();
        if rows.peek().is_none() || rows.any(ServerRow::is_in_mcp_file) {
            continue;
        }

        let mut warning = Diagnostic::warning(
            Code::UnknownField,
            &inventory.workspace.root.join(SETTINGS_FILE),
            format!("`enabled` does not switch `{id}`, which is not in the workspace's mcp.json"),
            "remove it, and use `plugdeck disable`",
        );
        warning.line = Some(overrides.line);
        warnings.push(warning);
    }
    warnings
}

/// The server that `unknown_id` most likely means, among those that have no settings yet.
fn suggest_id<'a>(
    unknown_id: &str,
    servers: &'a [ServerRow],
    settings: &Settings,
) -> Option<&'a str> {
    let has_no_settings = |row: &&ServerRow| !settings.servers.contains_key(&row.id);
    let candidates = || servers.iter().filter(has_no_settings);

    if let Some(row) = candidates().find(|row| is_long_form_of(unknown_id, row)) {
        return Some(row.id.as_str());
    }
    if let Some(row) = candidates().find(|row| row.key == unknown_id) {
        return Some(row.id.as_str());
    }
    text::nearest(unknown_id, candidates().map(|row| row.id.as_str()))
}

/// Whether `id` is `<plugin>__<key>` for this server, whose real id may be shorter.
fn is_long_form_of(id: &str, row: &ServerRow) -> bool {
    let Some(plugin) = row.origin.plugin() else {
        return false;
    };
    id == format!("{plugin}__{}", row.key)
}
