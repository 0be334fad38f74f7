//! Switching the workspace's things for one project, in its `.plugdeck.json`.

pub(super) mod agents_skills;

use std::path::PathBuf;

use super::{Backend, OpError, OpResult, installs, names};
use crate::base::contain;
use crate::model::outline::Outline;
use crate::model::roster::{Pin, Roster};
use crate::model::scope::{PROJECT_FILE, Ruling, Standing, Switchable};
use crate::model::switch::{Position, Switch, Switched};
use crate::sources::project::file;
use crate::sources::roster;
use crate::sources::workspace::{project_only, switch};

/// The folder whose `.plugdeck.json` a change goes to. Blocks.
pub(super) fn require_project(backend: &Backend) -> OpResult<PathBuf> {
    let project = backend.project();
    let Some(folder) = project.folder().map(file::root_of) else {
        return Err(OpError::invalid(
            "there is no project here; go to one, or name it with --project",
        ));
    };

    // An agent's folder there is the one for every project.
    if contain::is_same_place(folder, &backend.host().home) {
        return Err(OpError::invalid(
            "your home folder is not a project; go to one, or name it with --project",
        ));
    }
    Ok(folder.to_owned())
}

/// The plugins whose source the project's file gives.
pub async fn pinned_plugins(backend: &Backend) -> OpResult<Vec<String>> {
    backend
        .blocking(|backend| {
            let project = backend.project();
            let read = |folder| file::rules(backend.workspace(), folder);
            let rules = project.folder().map(read).unwrap_or_default();
            Ok(rules.roster.pins.into_keys().collect())
        })
        .await
}

/// Writes the installed release of a plugin into the project's file, in place of any other.
pub async fn pin(backend: &Backend, name: &str) -> OpResult<Pin> {
    names::require_plugin(backend, name).await?;

    let name = name.to_owned();
    backend
        .write(move |backend| {
            let project = require_project(backend)?;
            let pin = installs::quiet_installer(backend).pin(&name, Some(&project))?;

            file::change(backend.workspace(), &project, None, |file, _| {
                roster::set_pin(file, &name, &pin)
            })?;
            Ok(pin)
        })
        .await
}

/// Moves one switch, and adds to `notes` what the user should know of that. Blocks.
///
/// What was off everywhere becomes on only in the projects that name it.
pub(super) fn set_now(
    backend: &Backend,
    outline: &Outline,
    thing: &Switchable,
    position: Position,
    notes: &mut Vec<String>,
) -> OpResult<Switched> {
    let workspace = backend.workspace();
    let project = require_project(backend)?;
    let Some(standing) = outline.standing(thing) else {
        return Err(OpError::failed(format!("{thing} is gone")));
    };
    let switched = position.applied_to(standing.is_on());

    let lifted = switch_to_lift(outline, thing, standing, switched)?;
    let is_project_only = lifted.is_some() || outline.project_only.contains(thing);

    let mut pin = None;
    if let (Switchable::Plugin(name), true) = (thing, switched.is_on) {
        pin = Some(installs::quiet_installer(backend).pin(name, Some(&project)));
    }

    // Taking back a narrowing leaves no trace, unless the plugin is wanted in the file.
    let only_takes_back = |roster: &Roster| {
        let is_to_be_named = matches!(thing, Switchable::Plugin(name)
            if position == Position::On || roster.pins.contains_key(name));
        standing.ruling == Ruling::OffHere && switched.is_on && !is_project_only && !is_to_be_named
    };

    let was_named = file::rules(workspace, &project)
        .roster
        .switches
        .contains_key(thing);
    if !was_named && switched.was_on && switched.is_on {
        notes.push(format!(
            "{PROJECT_FILE} now names {thing}, for all who sync it"
        ));
    }

    let switched_on = switched.is_on.then_some(thing);
    file::change(workspace, &project, switched_on, |file, roster| {
        if only_takes_back(roster) {
            return roster::set_switch(file, thing, None);
        }

        roster::set_switch(file, thing, Some(switched.is_on))?;
        match (thing, &pin) {
            (Switchable::Plugin(name), Some(Ok(pin))) if !roster.pins.contains_key(name) => {
                roster::set_pin(file, name, pin)
            }
            _ => Ok(()),
        }
    })?;

    // In this order, so that it is never on in a project that does not name it.
    if let Some(lifted) = lifted {
        project_only::set(workspace, thing, Position::Off)?;
        switch::set(workspace, &lifted, Position::On)?;
    }

    let named = file::rules(workspace, &project).roster;
    if let (Switchable::Plugin(name), Some(Err(why))) = (thing, pin)
        && named.switches.contains_key(thing)
        && !named.pins.contains_key(name)
    {
        notes.push(format!(
            "the file names no source for {name}, so others have to install it themselves: {why:#}"
        ));
    }
    Ok(switched)
}

/// The switch for every project that would keep the thing off.
fn switch_to_lift(
    outline: &Outline,
    thing: &Switchable,
    standing: Standing,
    switched: Switched,
) -> OpResult<Option<Switch>> {
    if !switched.is_on || !standing.is_off_everywhere {
        return Ok(None);
    }

    match outline.switch_everywhere(thing) {
        Some(Switch::Absent { .. }) => Err(OpError::Invalid(format!(
            "{thing} is switched off by its plugin's own entry"
        ))),
        switch => Ok(switch),
    }
}
