//! Decides who holds each server id when several declare it.

use std::collections::BTreeMap;

use jiff::Timestamp;

use crate::model::plugin::PluginState;
use crate::model::server::ServerId;
use crate::sources::workspace::{Installed, Inventory};

#[derive(Clone, Copy)]
pub enum IdHolder<'a> {
    /// One of the user's own servers.
    Own,

    /// A server of the plugin with this name.
    Plugin(&'a str),
}

/// The user's own server wins over every plugin, and an older plugin over a newer one. A plugin claims an
/// id only while it is enabled and the entry is valid.
pub fn id_holders(inventory: &Inventory) -> BTreeMap<ServerId, IdHolder<'_>> {
    let mut holders = BTreeMap::new();
    for server in &inventory.own_servers {
        holders.insert(ServerId::new(&server.entry.key), IdHolder::Own);
    }

    for Installed { plugin, .. } in oldest_first(inventory) {
        if plugin.info.state != PluginState::Enabled {
            continue;
        }

        let name = &plugin.info.name;
        for entry in plugin.entries.iter().filter(|entry| entry.spec.is_ok()) {
            let id = ServerId::of_plugin(name, &entry.key);
            holders.entry(id).or_insert(IdHolder::Plugin(name));
        }
    }
    holders
}

/// Plugins of the same age are in name order.
pub fn oldest_first(inventory: &Inventory) -> Vec<&Installed> {
    let mut plugins: Vec<&Installed> = inventory.plugins.iter().collect();
    plugins.sort_by_cached_key(|&installed| {
        let name = &installed.plugin.info.name;
        (install_time(installed, inventory), name)
    });
    plugins
}

/// A plugin whose age is unknown counts as the newest.
fn install_time(installed: &Installed, inventory: &Inventory) -> Timestamp {
    let plugin = &installed.plugin;
    let record = inventory.records.plugins.get(&plugin.info.name);
    let recorded_time = record.map(|record| record.installed_at);

    plugin
        .installed_at
        .or(recorded_time)
        .or(installed.folder_created)
        .unwrap_or(Timestamp::MAX)
}
