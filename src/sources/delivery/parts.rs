//! Reads what a plugin has to deliver.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use crate::base::contain;
use crate::base::document::{self, Document, Node};
use crate::model::delivery::PartKind;
use crate::model::plugin::PluginInfo;
use crate::sources::formats::front_matter::{self, FrontMatter, FrontMatterField};
use crate::sources::watch::WatchedPaths;

/// A folder in Claude Code's `skills` that has this is loaded as a plugin, hooks and servers too.
const CLAUDE_MANIFEST_FOLDER: &str = ".claude-plugin";

const PLUGIN_PLACEHOLDERS: [&str; 3] =
    ["CLAUDE_PLUGIN_ROOT", "CLAUDE_PLUGIN_DATA", "${PLUGIN_ROOT}"];

/// How many levels of a folder of commands or subagents are read.
pub const MAX_PART_DEPTH: usize = 3;

pub struct PluginContents {
    pub name: String,
    pub parts: Vec<Deliverable>,

    /// As in [`PluginInfo::not_run`].
    pub not_run: Vec<String>,
}

/// A skill, a command or a subagent.
pub struct Deliverable {
    pub kind: PartKind,

    /// That of a command or a subagent is its path in their folder, without the extension.
    pub name: String,

    /// A skill's folder, or another part's file. Relative to the plugin.
    pub path: PathBuf,

    pub fields: FrontMatter,
    pub needs_plugin_root: bool,
    pub is_linked_file: bool,

    /// What else is in the folder of a skill that is a Claude Code plugin as well.
    pub beside_manifest: Option<Vec<OsString>>,
}

impl Deliverable {
    /// A field of its front matter that is text, and not empty.
    pub fn field(&self, key: &str) -> Option<&str> {
        text_field(&self.fields, key)
    }
}

pub(super) fn text_field<'a>(fields: &'a FrontMatter, key: &str) -> Option<&'a str> {
    let text = fields.get(key).and_then(FrontMatterField::text)?.trim();
    (!text.is_empty()).then_some(text)
}

/// Notes in `watched` where a change would give another result.
pub fn read(plugin: &PluginInfo, watched: &mut WatchedPaths) -> PluginContents {
    let mut parts = skills(plugin, watched);

    let manifest = plugin.manifest.as_ref();
    let manifest = manifest.and_then(|file| Document::read(&plugin.path.join(file)).ok());
    for kind in [PartKind::Command, PartKind::Subagent] {
        let mut seen = BTreeSet::new();
        for location in locations(manifest.as_ref(), kind) {
            let mut found = files_at(&plugin.path, location, kind, watched);
            found.retain(|part| seen.insert(part.path.clone()));
            parts.extend(found);
        }
    }

    PluginContents {
        name: plugin.name.clone(),
        parts,
        not_run: plugin.not_run.clone(),
    }
}

fn skills(plugin: &PluginInfo, watched: &mut WatchedPaths) -> Vec<Deliverable> {
    let mut parents = BTreeSet::from([plugin.path.join(PartKind::Skill.folder())]);

    let mut parts = Vec::new();
    for skill in &plugin.skills {
        watched.add(&skill.file);

        let folder = skill.file.parent().unwrap_or(&plugin.path);
        let Some(mut part) = read_part(&plugin.path, &skill.file, PartKind::Skill) else {
            continue;
        };
        part.name = skill.name.clone();
        part.path.pop();
        part.beside_manifest = entries_beside_manifest(folder);
        parts.push(part);

        // Not the plugin's own folder, where its servers may write logs.
        let parent = folder.parent().filter(|_| folder != plugin.path);
        parents.extend(parent.filter(|&it| it != plugin.path).map(Path::to_owned));
    }

    // A new skill's folder comes before its file.
    for parent in parents {
        watched.add_listing(&parent);
        for folder in entries(&parent) {
            watched.add(&folder.join("SKILL.md"));
        }
    }
    parts
}

fn entries_beside_manifest(folder: &Path) -> Option<Vec<OsString>> {
    if !folder.join(CLAUDE_MANIFEST_FOLDER).exists() {
        return None;
    }

    let entries = entries(folder);
    let names = entries.iter().filter_map(|entry| entry.file_name());
    Some(names.map(OsString::from).collect())
}

/// A manifest that names any replaces the usual folder.
fn locations(manifest: Option<&Document>, kind: PartKind) -> Vec<&str> {
    let Some(named) = manifest.and_then(|manifest| manifest.root.get(kind.folder())) else {
        return vec![kind.folder()];
    };

    let listed = named.items().iter().filter_map(Node::as_str);
    named.as_str().into_iter().chain(listed).collect()
}

/// `location` is a file or a folder, relative to the plugin.
fn files_at(
    plugin: &Path,
    location: &str,
    kind: PartKind,
    watched: &mut WatchedPaths,
) -> Vec<Deliverable> {
    let start: PathBuf = plugin.join(location).components().collect();
    if contain::resolve_within(&start, plugin).is_none() {
        return Vec::new();
    }

    let mut base = start.as_path();
    let mut found = Vec::new();
    if start.is_file() {
        watched.add(&start);
        base = start.parent().unwrap_or(plugin);
        found.push(start.clone());
    } else {
        found.extend(walk(&start, MAX_PART_DEPTH, |folder| {
            watched.add_listing(folder);
            true
        }));
    }

    let mut parts = Vec::new();
    for file in found {
        let extension = file.extension().unwrap_or_default();
        let is_part = extension == "md" || (extension == "toml" && kind == PartKind::Command);

        if is_part
            && let Ok(relative) = file.strip_prefix(base)
            && let Some(mut part) = read_part(plugin, &file, kind)
        {
            part.name = relative.with_extension("").to_string_lossy().into_owned();
            parts.push(part);
        }
    }
    parts
}

/// `None` for a file that cannot be read, or that leads outside the plugin.
fn read_part(plugin: &Path, file: &Path, kind: PartKind) -> Option<Deliverable> {
    contain::resolve_within(file, plugin)?;
    let content = document::read_text_lossy(file, document::MAX_BYTES).ok()?;

    Some(Deliverable {
        kind,
        name: String::new(),
        path: file.strip_prefix(plugin).ok()?.components().collect(),
        fields: front_matter::read_leniently(&content),
        needs_plugin_root: PLUGIN_PLACEHOLDERS.iter().any(|it| content.contains(it)),
        is_linked_file: file.is_symlink(),
        beside_manifest: None,
    })
}

/// What is in `folder`, down to `depth` levels. `enters` is asked about each folder, the first too.
pub(super) fn walk(
    folder: &Path,
    depth: usize,
    mut enters: impl FnMut(&Path) -> bool,
) -> Vec<PathBuf> {
    let mut found = Vec::new();

    let mut level = vec![folder.to_owned()];
    for _ in 0..depth {
        level.retain(|path| (path == folder || path.is_dir()) && enters(path));
        level = level.iter().flat_map(|parent| entries(parent)).collect();
        found.extend(level.iter().cloned());
    }
    found
}

/// In name order, without the hidden ones.
fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut entries = Vec::new();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if !entry.file_name().as_encoded_bytes().starts_with(b".") {
            entries.push(entry.path());
        }
    }
    entries.sort();
    entries
}
