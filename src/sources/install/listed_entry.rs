//! Decides what a marketplace's entry means for its plugin, and keeps that in the plugin's folder.

use std::path::Path;

use anyhow::ensure;

use super::preview;
use crate::base::disk::{self, Access};
use crate::base::document::Document;
use crate::model::install::{MarketplaceEntry, PreviewLine};
use crate::model::plugin::{PluginFormat, PluginInfo};
use crate::sources::formats::{self, CONFLICTING_KEYS, ENTRY_FILE, Placement, Plugin};

/// The entry that was kept with the plugin in `folder`.
pub fn read_kept(folder: &Path) -> Option<MarketplaceEntry> {
    let document = Document::read(&folder.join(ENTRY_FILE)).ok()?;
    document.deserialize().ok()
}

/// Whether the installed plugin has all of this entry that counts, and no other.
pub fn is_kept(entry: Option<&MarketplaceEntry>, plugin: &PluginInfo) -> bool {
    let mut wanted = entry.map(|it| it.fields.clone()).unwrap_or_default();

    if plugin.manifest.as_deref() != Some(ENTRY_FILE) {
        let format = entry.and_then(|it| it.format);
        let format = format.unwrap_or(PluginFormat::Claude);
        let allowed_keys = formats::entry_may_add(format);
        wanted
            .retain(|key, _| plugin.format == Some(format) && allowed_keys.contains(&key.as_str()));
    }

    let kept = read_kept(&plugin.path).map(|it| it.fields);
    kept.unwrap_or_default() == wanted
}

/// Whether the entry makes a plugin of `folder`, should that have no manifest.
pub fn defines_plugin(entry: &MarketplaceEntry, folder: &Path, placement: Placement<'_>) -> bool {
    if declares_parts(entry) {
        return true;
    }

    // Vellum's plugins are packages, with folders that are named like the hosts'.
    let may_be_vellums = entry.format.is_none() || placement.in_vellum_workspace;
    if may_be_vellums && folder.join("package.json").exists() {
        return false;
    }
    formats::has_host_parts(folder)
}

/// Writes into the staged `folder` as much of the entry as its host would use.
pub fn keep(
    entry: &MarketplaceEntry,
    folder: &Path,
    placement: Placement<'_>,
) -> anyhow::Result<()> {
    let path = folder.join(ENTRY_FILE);
    disk::remove(&path)?;

    // Marketplaces in no host's place follow Claude's, which the others were modelled on.
    let format = entry.format.unwrap_or(PluginFormat::Claude);
    let mut kept = entry.clone();
    kept.format = Some(format);

    let plugin = formats::load(folder, placement);
    if plugin.info.format == Some(format) {
        require_no_conflict(&kept)?;

        let allowed_keys = formats::entry_may_add(format);
        kept.fields
            .retain(|key, _| allowed_keys.contains(&key.as_str()));
        if kept.fields.is_empty() {
            return Ok(());
        }
    } else if !stands_for_manifest(entry, &plugin, placement) {
        return Ok(());
    }

    let text = serde_json::to_string_pretty(&kept)? + "\n";
    disk::replace(&path, text.as_bytes(), Access::Usual)
}

/// Warns when the entry declares servers and none of them is loaded.
pub fn unread_servers(entry: &MarketplaceEntry, plugin: &Plugin) -> Option<PreviewLine> {
    let declared = entry.fields.get("mcpServers")?;
    let is_loaded = |key: &String| plugin.entries.iter().any(|server| server.key == *key);
    let are_loaded = match declared.as_object() {
        Some(servers) => servers.keys().all(is_loaded),
        None => !plugin.entries.is_empty(),
    };

    let manifest = plugin.info.manifest.as_deref()?;
    if are_loaded || manifest == ENTRY_FILE {
        return None;
    }

    let message = format!("the `mcpServers` of its marketplace entry, because it has {manifest}");
    Some(preview::warning("Not read", message))
}

fn declares_parts(entry: &MarketplaceEntry) -> bool {
    entry.fields.keys().any(|key| formats::names_a_part(key))
}

/// `plugin` is the folder as it loads without the entry, in a format that is not the entry's.
fn stands_for_manifest(
    entry: &MarketplaceEntry,
    plugin: &Plugin,
    placement: Placement<'_>,
) -> bool {
    let folder = &plugin.info.path;
    if !formats::has_manifest(folder) {
        return defines_plugin(entry, folder, placement);
    }

    // A plugin that has servers keeps its format, which decides where their data lies.
    if plugin.info.load_error.is_some() || !plugin.entries.is_empty() {
        return false;
    }

    // Codex and Copilot read other hosts' manifests. Claude Code sees none but its own.
    let is_unseen = entry.format == Some(PluginFormat::Claude)
        && plugin.info.format != Some(PluginFormat::AgentPlugins);
    entry.fields.contains_key("mcpServers") || (is_unseen && declares_parts(entry))
}

fn require_no_conflict(entry: &MarketplaceEntry) -> anyhow::Result<()> {
    let is_strict = entry
        .fields
        .get("strict")
        .is_none_or(|strict| *strict != false);
    let has_parts = CONFLICTING_KEYS
        .iter()
        .any(|key| entry.fields.contains_key(*key));
    ensure!(
        entry.format != Some(PluginFormat::Claude) || is_strict || !has_parts,
        "the plugin has a manifest, and its marketplace entry defines it too with \"strict\": \
         false; Claude Code refuses that as well"
    );
    Ok(())
}
