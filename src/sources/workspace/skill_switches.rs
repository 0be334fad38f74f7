//! `disabledSkills` in `plugdeck.json`: the single skills that no agent gets.

use std::collections::BTreeSet;

use anyhow::ensure;

use super::edit_file;
use crate::base::document::{Member, Node, NodeKind, Report};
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
    let mut switched = Switched {
        was_on: true,
        is_on: true,
    };

    edit_file(workspace, SETTINGS_FILE, |file| {
        let list = file.get(&[KEY]);
        let items = list.map(Node::items).unwrap_or_default();
        let mut addresses: Vec<&str> = items.iter().filter_map(Node::as_str).collect();

        let is_list = list.is_none_or(|list| matches!(list.kind, NodeKind::Array(_)));
        ensure!(
            is_list && addresses.len() == items.len(),
            "`{KEY}` in {SETTINGS_FILE} is not a list of texts; correct it first"
        );

        switched.was_on = !addresses.contains(&address);
        switched.is_on = position.is_on(switched.was_on);
        if switched.is_on == switched.was_on {
            return Ok(());
        }

        addresses.retain(|listed| *listed != address);
        if !switched.is_on {
            addresses.push(address);
        }

        if addresses.is_empty() {
            return file.remove(&[], KEY);
        }
        file.set(&[], KEY, addresses.into())
    })?;
    Ok(switched)
}
