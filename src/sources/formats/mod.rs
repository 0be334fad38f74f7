//! Reads a plugin's folder, in whichever format it has, into a [`Plugin`].
//!
//! Loading only reads, and cannot fail: whatever is wrong becomes a diagnostic, and as much of the
//! plugin as possible still loads.
//!
//! To add a format, give it a file with a [`FormatReader`] and a row in [`READERS`]. A format that
//! has the layout of Claude's needs only a [`HostFormat`] and a row in [`HOSTS`]. One whose files
//! may lie beside a plugin's manifest belongs in [`late`].

// The formats.
pub mod bundle;
mod claude;
mod codex;
mod copilot;
mod cursor;
mod gemini;
mod kiro;
pub mod registry;
mod standard;
mod vellum;

// What they share.
pub mod entry;
mod folder;
pub mod front_matter;
mod hosts;
mod late;
pub mod mcp_json;
mod missing_files;
pub mod node_packages;
mod plugin;
mod reader;
mod settings;
mod skills;
mod unread;
pub mod versions;

use std::path::{Path, PathBuf};

use self::entry::EntryReader;
use self::folder::Folder;
use self::hosts::HostFormat;
use self::reader::{FormatReader, ManifestMetadata, ParsedPlugin, ServersLocation};
use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::document::{Document, Node};
use crate::model::plugin::{PluginFormat, PluginState, SENTINEL, SKILL_FILE};

pub use claude::CONFLICTING_KEYS;
pub use hosts::{ENTRY_FILE, entry_may_add, has_host_parts, names_a_part};
pub use missing_files::missing_files;
pub use plugin::{KEPT_DATA_DIR, Placement, Plugin};

/// The readers in order of precedence: the first that claims a folder decides its format.
const READERS: &[FormatReader] = &[
    // In Vellum's workspace, as in Vellum, a package comes before all else.
    vellum::WORKSPACE_READER,
    // Wins even when it is broken, so that a mistake in it is never hidden by another manifest.
    standard::READER,
    // A `package.json` that is known to be meant for Vellum.
    vellum::PREFERRED_READER,
    // All of `HOSTS`.
    hosts::READER,
    // Any other `package.json`. It comes late because many plugins have one for other reasons.
    vellum::FALLBACK_READER,
];

/// The hosts in order of precedence. A plugin often has a manifest for several of them, so the
/// first that declares servers wins.
const HOSTS: &[HostFormat] = &[claude::HOST, codex::HOST, cursor::HOST, copilot::HOST];

/// How many of a folder's entries are searched for a plugin that lies one level too deep.
///
/// An unpacked archive has its plugin among a few entries; a folder of thousands is something else.
const MAX_ENTRIES_SEARCHED: usize = 16;

pub fn load(path: &Path, placement: Placement<'_>) -> Plugin {
    load_with_root(path, None, placement)
}

/// `root` is `path` with its links resolved, when the caller knows it.
pub fn load_with_root(path: &Path, root: Option<PathBuf>, placement: Placement<'_>) -> Plugin {
    let mut plugin = Plugin::empty(placement.name, path);
    match Folder::open(path, root) {
        Ok(folder) => read_folder(&mut plugin, folder, placement),
        Err(error) => plugin.reject(PluginState::Invalid, vec![*error]),
    }

    plugin.label_and_sort_diagnostics();
    plugin
}

/// Reads a folder as an agent that takes these formats would, by the rules of the first of them if
/// it has no manifest. No sentinel counts.
pub fn load_for_agent(
    path: &Path,
    name: &str,
    formats: &[PluginFormat],
    read_entry: EntryReader<'_>,
) -> Plugin {
    load_with_reader(path, name, read_entry, |folder, placement| {
        read_in_one_of(folder, formats, placement)
    })
}

/// Reads a folder as Claude Code would, whose `entry` in a marketplace declares some of its parts.
pub fn load_listed_for_claude(
    path: &Path,
    name: &str,
    marketplace: &Document,
    entry: &Node,
    read_entry: EntryReader<'_>,
) -> Plugin {
    load_with_reader(path, name, read_entry, |folder, placement| {
        hosts::read_listed(folder, &claude::HOST, marketplace, entry, placement)
    })
}

fn load_with_reader(
    path: &Path,
    name: &str,
    read_entry: EntryReader<'_>,
    read: impl FnOnce(&Folder, Placement<'_>) -> Option<ParsedPlugin>,
) -> Plugin {
    let placement = Placement {
        agents_reader: Some(read_entry),
        ..Placement::in_place(name, path)
    };

    let mut plugin = Plugin::empty(name, path);
    match Folder::open(path, None) {
        Ok(folder) => match read(&folder, placement) {
            Some(parsed) => plugin.fill_from(parsed),
            None => plugin.reject(PluginState::Ignored, vec![why_ignored(&folder)]),
        },
        Err(_) if !path.exists() => {
            let message = format!("the files of the plugin `{name}` are missing");
            let help = "install it again in its agent, or disable it";
            let missing = Diagnostic::error(Code::PathMissing, path, message, help);
            plugin.reject(PluginState::Invalid, vec![missing]);
        }
        Err(error) => plugin.reject(PluginState::Invalid, vec![*error]),
    }

    plugin.label_and_sort_diagnostics();
    plugin
}

fn read_in_one_of(
    folder: &Folder,
    formats: &[PluginFormat],
    placement: Placement<'_>,
) -> Option<ParsedPlugin> {
    let host_of = |format: &PluginFormat| HOSTS.iter().find(|host| host.format == *format);

    let by_manifest = formats.iter().find_map(|format| match host_of(format) {
        Some(host) => hosts::read_by_manifest(folder, host, placement),
        None => (standard::READER.read)(folder, placement),
    });
    by_manifest.or_else(|| {
        let host = formats.iter().find_map(host_of)?;
        hosts::read_without_manifest(folder, host, placement)
    })
}

/// Whether a folder has a manifest that only a plugin would have.
pub fn has_manifest(path: &Path) -> bool {
    let Ok(folder) = Folder::open(path, None) else {
        return false;
    };
    READERS.iter().any(|reader| (reader.has_manifest)(&folder))
}

/// Whether a folder has the manifest of an extension, a power, a bundle or a Registry's server.
pub fn has_late_manifest(path: &Path) -> bool {
    Folder::open(path, None).is_ok_and(|folder| late::has_manifest(&folder))
}

/// Whether a folder has skills where they are looked for without a manifest.
pub fn has_skills(path: &Path) -> bool {
    let placement = Placement::in_place("unnamed", path);
    Folder::open(path, None).is_ok_and(|it| late::read_skills_alone(&it, placement).is_some())
}

/// Whether a file of this name, which is not a `server.json`, stands for the folder that it is in.
pub fn is_root_manifest(name: &str) -> bool {
    [
        gemini::MANIFEST,
        kiro::MANIFEST,
        bundle::MANIFEST,
        SKILL_FILE,
    ]
    .contains(&name)
}

/// Whether a folder's name is like `.claude-plugin`. The `plugin.json` in it is then some host's
/// manifest for the folder above, also where plugdeck does not know that host.
pub fn is_manifest_folder(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with('.') && name.ends_with("plugin")
}

/// The description in the first of a folder's manifests that has one. Nothing else is read.
pub fn description(path: &Path) -> Option<String> {
    let folder = Folder::open(path, None).ok()?;
    let mut manifests = hosts::manifests_in(&folder).chain([vellum::MANIFEST]);
    manifests.find_map(|relative| {
        let manifest = folder.document(relative)?.ok()?;
        ManifestMetadata::from_json(&manifest).description
    })
}

fn read_folder(plugin: &mut Plugin, folder: Folder, placement: Placement<'_>) {
    match read_first_format(&folder, placement) {
        Some(parsed) => plugin.fill_from(parsed),
        None => plugin.reject(PluginState::Ignored, vec![why_ignored(&folder)]),
    }

    if folder.has(SENTINEL) {
        plugin.info.state = PluginState::Disabled;
    }
    plugin.installed_at = read_install_time(&folder);
    plugin.manifest_folders = folder.into_subfolders_read();
}

fn read_first_format(folder: &Folder, placement: Placement<'_>) -> Option<ParsedPlugin> {
    let earlier = READERS.iter().find_map(|reader| {
        let mut parsed = (reader.read)(folder, placement)?;
        unread::warn(folder, &mut parsed, reader.servers_location);
        standard::warn_of_unread_draft(folder, &mut parsed);
        Some(parsed)
    });

    let mut parsed = late::choose(folder, placement, earlier)?;
    if parsed.format == PluginFormat::Skills {
        unread::warn(folder, &mut parsed, ServersLocation::Nowhere);
    }
    if placement.in_vellum_workspace {
        let warning = vellum::why_not_loaded(folder, &parsed);
        parsed.diagnostics.extend(warning);
    }
    Some(parsed)
}

fn read_install_time(folder: &Folder) -> Option<jiff::Timestamp> {
    let install_meta = folder.document("install-meta.json")?.ok()?;
    install_meta.root.text("installedAt")?.parse().ok()
}

/// Explains why no reader claims the folder.
fn why_ignored(folder: &Folder) -> Diagnostic {
    if let Some(Err(error)) = vellum::read_package(folder) {
        return *error;
    }

    let message = if folder.has(mcp_json::FILE) {
        "the folder has no plugin manifest, so its mcp.json is not read"
    } else {
        "the folder has no plugin manifest"
    };
    let help = match find_nested_plugin(folder) {
        Some(name) => &format!("the plugin lies one folder deeper, in `{name}`; move its files up"),
        None => "add a plugin.json with `$schema` and `name`, or move the folder out of plugins/",
    };
    Diagnostic::warning(Code::NoManifest, &folder.path, message, help)
}

/// The name of a subfolder that is a plugin.
fn find_nested_plugin(folder: &Folder) -> Option<&str> {
    folder.names().take(MAX_ENTRIES_SEARCHED).find(|name| {
        let subfolder = folder.contained_path(name);
        subfolder.is_ok_and(|path| !is_manifest_folder(&path) && has_manifest(&path))
    })
}
