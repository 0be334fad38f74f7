//! Giving a plugin the settings that it declares. Each server that uses one gets its own copy.

use std::collections::BTreeMap;

use super::credentials::{self, Forget, NewSecret};
use super::{Backend, OpError, OpResult};
use crate::base::host::Host;
use crate::base::text;
use crate::model::credentials::SecretSlot;
use crate::model::outline::{Eligibility, Outline, PluginRow, ServerRow};
use crate::model::plugin::PluginInfo;
use crate::model::server::NamedValue;
use crate::model::setting::DeclaredSetting;

/// Whether each server that uses the setting has a value stored for it.
pub fn is_given(outline: &Outline, plugin: &PluginRow, setting: &DeclaredSetting) -> bool {
    let has_it = |row: &ServerRow| {
        let stored = row.credentials.as_ref();
        stored.is_some_and(|it| it.variables.contains(&setting.name))
    };

    let mut users = users(outline, plugin, setting).peekable();
    users.peek().is_some() && users.all(has_it)
}

/// What is given for the settings that are no secret, by their names.
pub async fn shown_values(backend: &Backend, plugin: &str) -> OpResult<BTreeMap<String, String>> {
    let outline = backend.outline().await?;
    let name = plugin.to_owned();

    backend
        .blocking(move |backend| {
            let mut values = BTreeMap::new();
            let Some(plugin) = outline.plugin(&name) else {
                return Ok(values);
            };

            for setting in plugin.info.settings.iter().filter(|it| it.may_be_shown()) {
                let stored =
                    users(&outline, plugin, setting).find_map(|it| it.credentials.as_ref());

                // Spares opening the keychain.
                if let Some(stored) = stored.filter(|it| it.variables.contains(&setting.name)) {
                    let mut secrets = backend.context.vault.load(&stored.binding)?;
                    values.extend(secrets.variables.remove_entry(&setting.name));
                }
            }
            Ok(values)
        })
        .await
}

/// The values as they are to be stored. An empty one stays empty.
pub fn parse(plugin: &PluginInfo, typed: &[NamedValue], host: &Host) -> OpResult<Vec<NamedValue>> {
    let mut values = Vec::new();
    for NamedValue { name, value } in typed {
        let setting = find(plugin, name)?;
        let value = match value.as_str() {
            "" => String::new(),
            _ => setting.parse(value, host).map_err(OpError::Invalid)?,
        };
        values.push(NamedValue::new(name, &value));
    }
    Ok(values)
}

/// An empty value takes a setting back to its default. One wrong value leaves all as they are.
pub async fn give(backend: &Backend, plugin: &str, typed: &[NamedValue]) -> OpResult<()> {
    let outline = backend.outline().await?;
    let plugin = outline.plugin(plugin);
    let plugin = plugin.ok_or_else(|| OpError::failed("the plugin has just been removed"))?;
    let values = parse(&plugin.info, typed, backend.host())?;

    for NamedValue { name, .. } in &values {
        if users(&outline, plugin, find(&plugin.info, name)?)
            .next()
            .is_none()
        {
            let why =
                format!("nothing is stored, since other servers replace those that use {name}");
            return Err(OpError::failed(why));
        }
    }

    for row in &outline.servers[plugin.servers.clone()] {
        let mut secrets = Vec::new();
        for NamedValue { name, value } in values.iter().cloned() {
            if !users(&outline, plugin, find(&plugin.info, &name)?).any(|user| user == row) {
                continue;
            }

            let slot = SecretSlot::Variable(name);
            if value.is_empty() {
                credentials::forget(backend, row, Forget::Secret(slot)).await?;
            } else {
                secrets.push(NewSecret { slot, value });
            }
        }

        if !secrets.is_empty() {
            credentials::store(backend, row, secrets).await?;
        }
    }
    Ok(())
}

fn find<'a>(plugin: &'a PluginInfo, name: &str) -> OpResult<&'a DeclaredSetting> {
    let known = plugin.settings.iter();
    known.clone().find(|it| it.name == name).ok_or_else(|| {
        let kind = format!("setting of {}", plugin.name);
        let names = known.map(|it| it.name.as_str());
        OpError::Invalid(text::unknown_name(&kind, name, names))
    })
}

/// Not those whose ids other servers hold.
fn users<'a>(
    outline: &'a Outline,
    plugin: &PluginRow,
    setting: &'a DeclaredSetting,
) -> impl Iterator<Item = &'a ServerRow> + use<'a> {
    let servers = outline.servers[plugin.servers.clone()].iter();
    servers.filter(move |row| {
        let can_run = row.is_contributed() || row.eligibility == Eligibility::PluginDisabled;
        let holds_id = outline.server(row.id.as_str()) == Some(row);
        can_run && holds_id && setting.servers.contains(&row.key)
    })
}
