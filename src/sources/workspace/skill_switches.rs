//! `disabledSkills` in `plugdeck.json`: the single skills that no agent gets.

use std::collections::BTreeSet;

use super::edit_file;
use crate::base::document::{Member, Report};
use crate::model::switch::{Position, Switched};
use crate::model::workspace::{SETTINGS_FILE, Workspace};

pub(super) const KEY: &str = "disabledSkills";

#[derive(Clone)]
pub enum DisabledSkills {
    /// Each as `PLUGIN:SKILL`.
    Listed(BTreeSet<String>),

    /// The list could not be read, so any skill may be meant to be off.
    Unknown,
}

impl Default for DisabledSkills {
    fn default() -> Self {
        Self::Listed(BTreeSet::new())
    }
}

impl DisabledSkills {
    pub(super) fn read(report: &mut Report<'_>, member: &Member) -> Self {
        let errors_before = report.errors();
        let addresses = report.owned_strings(member);

        if report.errors() > errors_before {
            return Self::Unknown;
        }
        Self::Listed(addresses.into_iter().collect())
    }

    pub fn as_set(&self) -> Option<&BTreeSet<String>> {
        match self {
            Self::Listed(addresses) => Some(addresses),
            Self::Unknown => None,
        }
    }
}

pub(super) fn set(
    workspace: &Workspace,
    address: &str,
    position: Position,
) -> anyhow::Result<Switched> {
    let mut was_on = true;

    edit_file(workspace, SETTINGS_FILE, |file| {
        was_on = !file.texts(&[], KEY)?.contains(&address);
        let is_listed = !position.is_on(was_on);
        file.set_listed(&[], KEY, address, is_listed).map(drop)
    })?;
    Ok(position.applied_to(was_on))
}
