//! Reads a roster, which may have come from anyone.

use serde_json::Value;

use super::{DISABLED_SKILLS, ENABLED_SKILLS, FORMAT_VERSION, PIN_KEYS};
use crate::base::diagnostic::{Code, Severity};
use crate::base::document::{Member, Node, Report};
use crate::model::install::{InstallSource, MarketplaceEntry};
use crate::model::roster::{Pin, PinOrigin, Roster};
use crate::model::scope::Switchable;
use crate::model::server::ServerId;
use crate::sources::install::source;
use crate::sources::workspace::project_only;
use crate::sources::workspace::tool_switches::{BLOCKED, KEPT};

const ROOT_FIELDS: [&str; 7] = [
    "$schema",
    "version",
    "plugins",
    "servers",
    DISABLED_SKILLS,
    ENABLED_SKILLS,
    project_only::KEY,
];

const SERVER_FIELDS: [&str; 3] = ["enabled", BLOCKED, KEPT];

/// Those of SHA-1 and of SHA-256.
const COMMIT_LENGTHS: [usize; 2] = [40, 64];

/// `None` after any error, since what it hides may be meant to switch something off.
pub fn read(report: &mut Report<'_>) -> Option<Roster> {
    let root = report.root()?;
    require_known_version(report, root)?;
    report.unknown_fields(root, &ROOT_FIELDS, Severity::Warning, "remove it");

    let mut roster = Roster::default();
    for plugin in entries(report, root, "plugins") {
        read_plugin(report, plugin, &mut roster);
    }
    for server in entries(report, root, "servers") {
        read_server(report, server, &mut roster);
    }

    // Of two that disagree, the one that switches off is read last.
    for (key, is_on) in [(ENABLED_SKILLS, true), (DISABLED_SKILLS, false)] {
        for address in texts(report, root, key) {
            roster.switches.insert(Switchable::Skill(address), is_on);
        }
    }

    if let Some(lists) = root.member(project_only::KEY) {
        roster.project_only = project_only::read(report, lists)?;
    }
    (!report.has_errors()).then_some(roster)
}

/// A file that someone has begun by hand may lack it.
fn require_known_version(report: &mut Report<'_>, root: &Node) -> Option<()> {
    let Some(field) = root.member("version") else {
        return Some(());
    };

    let version = report.whole_number(field, u32::MAX)?;
    if version != FORMAT_VERSION as usize {
        let message = format!("it has format version {version}");
        let help = format!("upgrade plugdeck; this one reads version {FORMAT_VERSION}");
        report.error(Code::SchemaUnsupported, field.value.offset, message, help);
        return None;
    }
    Some(())
}

fn entries<'n>(report: &mut Report<'_>, root: &'n Node, key: &str) -> &'n [Member] {
    let object = root.member(key).and_then(|member| report.object(member));
    object.map_or(&[], Node::members)
}

fn texts(report: &mut Report<'_>, object: &Node, key: &str) -> Vec<String> {
    let list = object.member(key);
    list.map(|list| report.owned_strings(list))
        .unwrap_or_default()
}

fn text(report: &mut Report<'_>, object: &Node, key: &str) -> Option<String> {
    report.string(object.member(key)?).map(str::to_owned)
}

fn read_plugin(report: &mut Report<'_>, plugin: &Member, roster: &mut Roster) -> Option<()> {
    let fields = report.object(plugin)?;
    let known = [&["enabled"], &PIN_KEYS[..]].concat();
    report.unknown_fields(fields, &known, Severity::Warning, "remove it");

    let is_on = match fields.member("enabled") {
        Some(flag) => report.boolean(flag)?,
        None => true,
    };
    let name = plugin.key.clone();
    roster
        .switches
        .insert(Switchable::Plugin(name.clone()), is_on);

    let origin = match read_origin(report, fields) {
        Ok(origin) => origin?,
        Err(error) => {
            let help = "correct it, or pin the plugin again with `plugdeck update --scope project`";
            report.error(Code::InvalidValue, plugin.offset, error.to_string(), help);
            return None;
        }
    };
    let pin = Pin {
        origin,
        listing: text(report, fields, "listing"),
        entry: read_entry(report, fields),
    };
    roster.pins.insert(name, pin);
    Some(())
}

fn read_origin(report: &mut Report<'_>, fields: &Node) -> anyhow::Result<Option<PinOrigin>> {
    if let Some(folder) = text(report, fields, "folder") {
        let folder = source::clean_subfolder(&folder)?;
        return Ok(Some(PinOrigin::Folder(folder.unwrap_or_default())));
    }
    let Some(location) = text(report, fields, "source") else {
        return Ok(None);
    };

    let commit = text(report, fields, "commit").unwrap_or_default();
    anyhow::ensure!(
        COMMIT_LENGTHS.contains(&commit.len()) && commit.bytes().all(|c| c.is_ascii_hexdigit()),
        "a plugin with a `source` needs the whole id of its `commit`"
    );

    let reference = text(report, fields, "ref");
    let subfolder = text(report, fields, "path");
    let InstallSource::Git {
        url,
        reference,
        subfolder,
    } = source::git_source(&location, reference, subfolder)?
    else {
        return Ok(None);
    };

    Ok(Some(PinOrigin::Repository {
        url,
        reference,
        subfolder,
        commit: commit.to_ascii_lowercase(),
    }))
}

fn read_entry(report: &mut Report<'_>, fields: &Node) -> Option<MarketplaceEntry> {
    let member = fields.member("entry")?;
    let value: Value = report.object(member)?.to_value();

    serde_json::from_value(value)
        .inspect_err(|error| {
            let message = format!("`entry` is not as plugdeck writes it: {error}");
            let help = "pin the plugin again with `plugdeck update --scope project`";
            report.error(Code::InvalidValue, member.offset, message, help);
        })
        .ok()
}

fn read_server(report: &mut Report<'_>, server: &Member, roster: &mut Roster) -> Option<()> {
    let fields = report.object(server)?;
    let help = "remove it; a project switches servers, and does not define or tune them";
    report.unknown_fields(fields, &SERVER_FIELDS, Severity::Warning, help);

    let id = ServerId::new(&server.key);
    for (key, is_on) in [(KEPT, true), (BLOCKED, false)] {
        for tool in texts(report, fields, key) {
            let server = id.clone();
            let thing = Switchable::Tool { server, tool };
            roster.switches.insert(thing, is_on);
        }
    }

    let is_on = report.boolean(fields.member("enabled")?)?;
    roster.switches.insert(Switchable::Server(id), is_on);
    Some(())
}
