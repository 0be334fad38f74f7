//! OpenCode's plugins, which are JavaScript modules and have no switch.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::config::{self, OpencodeConfig};
use crate::base::document::Node;
use crate::base::redact;
use crate::model::agent::{AgentItem, AgentScope, ItemKind, ItemState, ItemSwitch};
use crate::sources::agents::AgentScan;
use crate::sources::agents::inventory::FoundPlugin;

pub const NO_SWITCH: &str =
    "OpenCode has no switch for a plugin; take it out of its list or folder.";

pub fn find(scan: &mut AgentScan<'_>, config: &OpencodeConfig) -> Vec<FoundPlugin> {
    // By package or path: of two versions, the later is loaded.
    let mut modules = BTreeMap::new();

    for file in &config.files {
        for listed in file.at(&["plugin"]).map(Node::items).unwrap_or_default() {
            // One with options is a list that starts with its name.
            if let Some(written) = listed.items().first().unwrap_or(listed).as_str() {
                let item = module(scan, &shown_name(written), file.scope, file.path());
                modules.insert(identity(written, file.path()), item);
            }
        }
    }

    for folder in &config.folders {
        for name in ["plugin", "plugins"] {
            for path in scripts(scan, &folder.path.join(name)) {
                let name = path.file_name().unwrap_or_default().to_string_lossy();
                let item = module(scan, &name, folder.scope, &path);
                modules.insert(path, item);
            }
        }
    }

    // Scripts in different folders can share a name, which items must not.
    let mut by_name = BTreeMap::new();
    for (path, mut item) in modules {
        if by_name.contains_key(&item.id.name) {
            item.id.name = scan.host.abbreviate(&path);
        }
        by_name.insert(item.id.name.clone(), FoundPlugin { item, info: None });
    }
    by_name.into_values().collect()
}

fn module(scan: &AgentScan<'_>, name: &str, scope: AgentScope, file: &Path) -> AgentItem {
    let switch = ItemSwitch::Absent(NO_SWITCH.to_owned());
    let mut item = AgentItem::new(scan.id(ItemKind::Plugin, name), scope, file, switch);
    if config::is_set(scan, "OPENCODE_PURE") {
        item.state =
            ItemState::NotLoaded("OpenCode loads no plugin while OPENCODE_PURE is set.".to_owned());
    }
    item
}

/// A package can come from a URL that has a token in it.
fn shown_name(written: &str) -> String {
    if written.contains("://") && !written.starts_with("file://") {
        redact::url(written)
    } else {
        written.to_owned()
    }
}

fn identity(written: &str, file: &Path) -> PathBuf {
    let path = written.strip_prefix("file://").unwrap_or(written);
    if path.starts_with('.') || Path::new(path).is_absolute() {
        return file.with_file_name(path);
    }

    // The `@` of a scope comes first, and that of a version later.
    let version = written.match_indices('@').find(|(index, _)| *index > 0);
    match version {
        Some((index, _)) if !written[..index].contains(':') => written[..index].into(),
        _ => shown_name(written).into(),
    }
}

fn scripts(scan: &mut AgentScan<'_>, folder: &Path) -> Vec<PathBuf> {
    scan.note_listing(folder);

    let is_script = |path: &PathBuf| {
        path.extension()
            .is_some_and(|end| end == "js" || end == "ts")
    };
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .map(|entry| entry.path())
        .filter(is_script)
        .collect()
}
