//! The entry through which an agent gets the workspace: what it should be, and what it is.

mod caveats;
mod entry;
mod faults;
mod form;
mod target;
mod words;

use std::path::{Path, PathBuf};

use anyhow::bail;

use self::entry::{EntryEdit, LinkEntry};
use self::words::ServeWords;
use super::file::FileChange;
use super::{AgentInventory, AgentScan, FoundServer, SwitchRequest, of};
use crate::base::contain;
use crate::base::diagnostic::Diagnostic;
use crate::model::agent::{AgentScope, ItemState, LINK_NAME};

pub use faults::assess;
pub use form::{LinkForm, Passing};
pub use target::LinkTarget;

/// What links an agent, or mends its link.
pub struct LinkChanges {
    /// The user's file that has the entry.
    pub file: PathBuf,

    /// Whether that file has no such entry yet.
    pub is_new: bool,

    /// The entry's keys that change, each in a line that may be shown.
    pub entry_lines: Vec<String>,

    /// The user's private entry for this project alone, which would hide the user's and so goes.
    pub narrower: Option<NarrowerEntry>,

    pub switches_on: bool,
    pub changes: Vec<FileChange>,

    /// What will be amiss all the same.
    pub caveats: Vec<Diagnostic>,
}

/// What unlinks an agent.
pub struct UnlinkChanges {
    pub changes: Vec<FileChange>,

    /// A project's shared file, whose own entry for plugdeck stays.
    pub shared_file: Option<PathBuf>,
}

pub struct NarrowerEntry {
    pub file: PathBuf,

    /// Without secrets.
    pub command: String,
}

/// No changes, if the link is as it should be.
pub fn link_changes(
    scan: &mut AgentScan<'_>,
    inventory: &AgentInventory,
    target: &LinkTarget,
) -> anyhow::Result<LinkChanges> {
    let rules = of(scan.agent);
    let entry = LinkEntry::read(scan)?;
    if entry.is_foreign(scan) {
        bail!(taken_by_another(scan, &entry.form.file.path));
    }

    let mut changes = Vec::new();
    let mut narrower = None;
    let mut kept_arguments = Vec::new();
    if let Some(server) = narrower_server(inventory) {
        let Some(words) = own_words(scan, server) else {
            bail!(taken_by_another(scan, &server.item.file));
        };

        if is_private(server) {
            changes.extend(rules.remove_server(scan, LINK_NAME, server.item.scope)?);
            narrower = Some(NarrowerEntry {
                file: server.item.file.clone(),
                command: words.describe(),
            });

            // Any other argument, such as `--project`, was meant for this project alone.
            kept_arguments = words.risk_limit();
        }
    }

    let edits = entry.edits(scan, target, kept_arguments)?;
    let entry_lines = edits.iter().map(EntryEdit::describe).collect();
    changes.extend(entry.changes(edits));

    let is_off = |server: &&FoundServer| matches!(server.item.state, ItemState::Off { .. });
    let users_server = link_server(inventory).filter(|_| narrower_server(inventory).is_none());
    let switched_off = users_server.filter(is_off);
    if let Some(server) = switched_off {
        let request = SwitchRequest {
            is_on: true,
            scope: None,
        };
        changes.extend(rules.switch(scan, &server.item, request)?);
    }

    Ok(LinkChanges {
        caveats: caveats::find(scan, inventory, &entry, target),
        is_new: entry.node.is_none(),
        file: entry.form.file.path,
        entry_lines,
        narrower,
        switches_on: switched_off.is_some(),
        changes,
    })
}

/// What removes the entry, and a private one for this project too. Another program's stays.
pub fn unlink_changes(
    scan: &mut AgentScan<'_>,
    inventory: &AgentInventory,
) -> anyhow::Result<UnlinkChanges> {
    let rules = of(scan.agent);
    let mut changes = Vec::new();

    let narrower = narrower_server(inventory).filter(|server| own_words(scan, server).is_some());
    if let Some(server) = narrower.filter(|server| is_private(server)) {
        changes.extend(rules.remove_server(scan, LINK_NAME, server.item.scope)?);
    }

    let entry = LinkEntry::read(scan)?;
    if entry.node.is_some() && !entry.is_foreign(scan) {
        changes.extend(rules.remove_server(scan, LINK_NAME, AgentScope::User)?);
    }

    Ok(UnlinkChanges {
        changes,
        shared_file: shared_entry(scan, inventory).map(Path::to_owned),
    })
}

/// The workspace that the user's entry names.
pub fn linked_workspace(scan: &mut AgentScan<'_>) -> anyhow::Result<Option<PathBuf>> {
    let words = LinkEntry::read(scan)?.words();
    let named = words.filter(|words| words.runs_plugdeck(scan));
    Ok(named.and_then(|words| contain::resolve(&words.workspace?)))
}

/// The server of that name that the agent goes by here.
fn link_server(inventory: &AgentInventory) -> Option<&FoundServer> {
    let mut servers = inventory.servers.iter();
    servers.find(|server| server.item.id.name == LINK_NAME)
}

/// The same, if a project or a plugin declares it.
fn narrower_server(inventory: &AgentInventory) -> Option<&FoundServer> {
    let is_narrower = |server: &&FoundServer| {
        server.item.scope != AgentScope::User || server.item.plugin.is_some()
    };
    link_server(inventory).filter(is_narrower)
}

/// Whether a narrower server is in a file that nobody else uses.
fn is_private(server: &FoundServer) -> bool {
    server.item.scope == AgentScope::Local
}

/// The project's shared file, if its entry of that name runs plugdeck and wins here.
fn shared_entry<'a>(scan: &AgentScan<'_>, inventory: &'a AgentInventory) -> Option<&'a Path> {
    let server = narrower_server(inventory).filter(|server| !is_private(server))?;
    own_words(scan, server).map(|_| server.item.file.as_path())
}

/// `None` unless it is no plugin's, and runs plugdeck.
fn own_words(scan: &AgentScan<'_>, server: &FoundServer) -> Option<ServeWords> {
    let words = ServeWords::of_spec(server.entry.spec.as_ref().ok()?)?;
    (server.item.plugin.is_none() && words.runs_plugdeck(scan)).then_some(words)
}

fn taken_by_another(scan: &AgentScan<'_>, file: &Path) -> String {
    let file = scan.host.abbreviate(file);
    format!(
        "{file} has a server `{LINK_NAME}` that runs another program; rename or remove that one"
    )
}
