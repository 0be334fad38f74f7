//! Writes a whole roster, or one change to a file that has one.

use serde_json::{Map, Value, json};

use super::{DISABLED_SKILLS, ENABLED_SKILLS, FORMAT_VERSION, PIN_KEYS};
use crate::base::document::edit::Editor;
use crate::model::roster::{Pin, PinOrigin, Roster};
use crate::model::scope::Switchable;
use crate::sources::workspace::project_only;
use crate::sources::workspace::tool_switches::{BLOCKED, KEPT};

pub fn to_json(roster: &Roster) -> Value {
    let mut root = json!({ "version": FORMAT_VERSION, "plugins": {} });

    for (thing, &is_on) in &roster.switches {
        match thing {
            Switchable::Plugin(name) => root["plugins"][name]["enabled"] = is_on.into(),
            Switchable::Server(id) => root["servers"][id.as_str()]["enabled"] = is_on.into(),
            Switchable::Skill(address) => push(&mut root[skill_list(is_on)], address),
            Switchable::Tool { server, tool } => {
                push(
                    &mut root["servers"][server.as_str()][tool_list(is_on)],
                    tool,
                );
            }
        }
    }

    for (name, pin) in &roster.pins {
        for (key, value) in pin_fields(pin) {
            root["plugins"][name][key] = value;
        }
    }

    if !roster.project_only.is_empty() {
        root[project_only::KEY] = project_only::to_json(&roster.project_only);
    }
    root
}

/// Has the file switch a thing on or off. With `None`, it no longer names it.
pub fn set_switch(file: &Editor, thing: &Switchable, is_on: Option<bool>) -> anyhow::Result<()> {
    if is_on.is_some() {
        set_version(file)?;
    }

    let set_in_lists = |parents: &[&str], list: fn(bool) -> &'static str, item: &str| {
        for position in [true, false] {
            file.set_listed(parents, list(position), item, is_on == Some(position))?;
        }
        file.prune(parents)
    };

    match (thing, is_on) {
        (Switchable::Plugin(name), Some(is_on)) => {
            file.set(&["plugins", name], "enabled", is_on.into())
        }
        (Switchable::Plugin(name), None) => {
            file.remove(&["plugins"], name)?;
            file.prune(&["plugins"])
        }
        (Switchable::Server(id), Some(is_on)) => {
            file.set(&["servers", id.as_str()], "enabled", is_on.into())
        }
        (Switchable::Server(id), None) => {
            file.remove(&["servers", id.as_str()], "enabled")?;
            file.prune(&["servers", id.as_str()])
        }
        (Switchable::Skill(address), _) => set_in_lists(&[], skill_list, address),
        (Switchable::Tool { server, tool }, _) => {
            set_in_lists(&["servers", server.as_str()], tool_list, tool)
        }
    }
}

/// Replaces the plugin's pin, and leaves the entry's other keys.
pub fn set_pin(file: &Editor, plugin: &str, pin: &Pin) -> anyhow::Result<()> {
    set_version(file)?;

    let entry = ["plugins", plugin];
    let mut fields = pin_fields(pin);
    for key in PIN_KEYS {
        match fields.remove(key) {
            Some(value) => file.set(&entry, key, value)?,
            None => file.remove(&entry, key)?,
        }
    }
    Ok(())
}

fn set_version(file: &Editor) -> anyhow::Result<()> {
    file.set(&[], "version", FORMAT_VERSION.into())
}

fn pin_fields(pin: &Pin) -> Map<String, Value> {
    let mut fields = match &pin.origin {
        PinOrigin::Repository {
            url,
            reference,
            subfolder,
            commit,
        } => json!({ "source": url, "ref": reference, "path": subfolder, "commit": commit }),
        PinOrigin::Folder(relative) if relative.is_empty() => json!({ "folder": "." }),
        PinOrigin::Folder(relative) => json!({ "folder": relative }),
    };
    fields["listing"] = json!(pin.listing);
    fields["entry"] = json!(pin.entry);

    let mut fields = fields.as_object().cloned().unwrap_or_default();
    fields.retain(|_, value| !value.is_null());
    fields
}

fn skill_list(is_on: bool) -> &'static str {
    if is_on {
        ENABLED_SKILLS
    } else {
        DISABLED_SKILLS
    }
}

fn tool_list(is_on: bool) -> &'static str {
    if is_on { KEPT } else { BLOCKED }
}

fn push(list: &mut Value, item: &str) {
    match list {
        Value::Array(items) => items.push(item.into()),
        absent => *absent = json!([item]),
    }
}
