//! `projectOnly` in `plugdeck.json`: what is on only in the projects that name it.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

use super::edit_file;
use crate::base::diagnostic::{Code, Severity};
use crate::base::document::{Member, Report};
use crate::model::scope::Switchable;
use crate::model::server::ServerId;
use crate::model::switch::{Position, Switched};
use crate::model::workspace::{SETTINGS_FILE, Workspace};

pub const KEY: &str = "projectOnly";

const LISTS: [&str; 4] = ["plugins", "servers", "skills", "tools"];

/// `None` after any error, since what it hides would be on everywhere.
pub fn read(report: &mut Report<'_>, member: &Member) -> Option<BTreeSet<Switchable>> {
    let errors_before = report.errors();
    let lists = report.object(member)?;
    report.unknown_fields(lists, &LISTS, Severity::Error, "remove it");

    let mut things = BTreeSet::new();
    for list in lists.members() {
        for (address, offset) in report.strings(list) {
            let thing = match list.key.as_str() {
                "plugins" => Some(Switchable::Plugin(address.to_owned())),
                "servers" => Some(Switchable::Server(ServerId::new(address))),
                "skills" => Some(Switchable::Skill(address.to_owned())),
                "tools" => Switchable::tool_at(address),
                _ => continue,
            };
            if thing.is_none() {
                let message = format!("`{address}` does not name a server's tool");
                report.error(Code::InvalidValue, offset, message, "write SERVER:TOOL");
            }
            things.extend(thing);
        }
    }
    (report.errors() == errors_before).then_some(things)
}

/// The value that [`read`] reads.
pub fn to_json(things: &BTreeSet<Switchable>) -> Value {
    let mut lists = Map::new();
    for list in LISTS {
        let listed = things.iter().filter(|thing| list_of(thing) == list);
        let addresses = Vec::from_iter(listed.map(Switchable::address));
        if !addresses.is_empty() {
            lists.insert(list.to_owned(), addresses.into());
        }
    }
    lists.into()
}

/// "On" is in every project.
pub fn set(
    workspace: &Workspace,
    thing: &Switchable,
    position: Position,
) -> anyhow::Result<Switched> {
    let (list, address) = (list_of(thing), thing.address());
    let mut was_on = true;

    edit_file(workspace, SETTINGS_FILE, |file| {
        was_on = !file.texts(&[KEY], &list)?.contains(&address.as_str());
        file.set_listed(&[KEY], &list, &address, !position.is_on(was_on))?;
        file.prune(&[KEY])
    })?;
    Ok(position.applied_to(was_on))
}

fn list_of(thing: &Switchable) -> String {
    format!("{}s", thing.kind())
}
