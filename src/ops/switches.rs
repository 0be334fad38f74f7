//! Switching plugins, their skills and the user's own servers on and off.

use super::{Backend, OpError, OpResult, names};
use crate::base::text;
use crate::model::delivery::skill_address;
use crate::model::outline::Outline;
use crate::model::switch::{Position, Switch, Switched};
use crate::model::workspace::SETTINGS_FILE;
use crate::sources::workspace::switch;

/// What a name is looked up among.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SwitchKind {
    PluginOrServer,
    OwnServer,

    /// As `PLUGIN:SKILL`.
    Skill,
}

pub struct FoundSwitch {
    pub switch: Switch,
    /// The name is a plugin's, and also the id of one of the user's own servers.
    pub is_ambiguous: bool,
}

/// The switch of the plugin of this name, or else of the server with this id.
pub async fn find(backend: &Backend, name: &str, kind: SwitchKind) -> OpResult<FoundSwitch> {
    let outline = backend.outline().await?;
    let own_ids = || outline.own_servers().map(|row| row.id.as_str());

    let name_check = match kind {
        SwitchKind::Skill => return find_skill(&outline, name),
        SwitchKind::PluginOrServer => names::require_plugin(backend, name).await,
        SwitchKind::OwnServer => Err(OpError::Invalid(text::unknown_name(
            "server in config.json",
            name,
            own_ids(),
        ))),
    };
    let Err(unknown) = name_check else {
        return Ok(FoundSwitch {
            switch: Switch::Sentinel {
                plugin: name.to_owned(),
            },
            is_ambiguous: own_ids().any(|id| id == name),
        });
    };

    match outline.server(name).ok_or(unknown)?.switch() {
        Switch::Absent { reason } => Err(OpError::Invalid(reason)),
        switch => Ok(FoundSwitch {
            switch,
            is_ambiguous: false,
        }),
    }
}

fn find_skill(outline: &Outline, address: &str) -> OpResult<FoundSwitch> {
    let mut known = Vec::new();
    for plugin in &outline.plugins {
        for skill in &plugin.info.skills {
            let its_address = skill_address(&plugin.info.name, &skill.name);
            if its_address == address {
                return Ok(FoundSwitch {
                    switch: plugin.skill_switch(skill),
                    is_ambiguous: false,
                });
            }
            known.push(its_address);
        }
    }

    let mut why = text::unknown_name("skill", address, known.iter().map(String::as_str));
    if !address.contains(':') {
        why += " (write PLUGIN:SKILL, or name the agent with --agent)";
    }
    Err(OpError::Invalid(why))
}

/// Moves each switch. One that fails does not hold up the others, so each has its own outcome.
pub async fn set(
    backend: &Backend,
    switches: Vec<Switch>,
    position: Position,
) -> OpResult<Vec<OpResult<Switched>>> {
    let has_skill = switches.iter().any(|it| matches!(it, Switch::Skill { .. }));
    let set_all = move |backend: &Backend| {
        let set_one = |switch| Ok(switch::set(backend.workspace(), switch, position)?);
        Ok(switches.iter().map(set_one).collect())
    };

    if has_skill {
        return backend.write_settings(SETTINGS_FILE, set_all).await;
    }
    backend.write(set_all).await
}
