//! Finds a plugin's skills where its host looks for them.

use std::collections::HashSet;
use std::fs;

use super::declarations::Declarations;
use super::{ENTRY_FILE, paths};
use crate::base::diagnostic::{Diagnostic, Severity};
use crate::base::document::{self, Document, Node, NodeKind, Report};
use crate::model::plugin::{SKILL_FILE, Skill};
use crate::model::server::matches_wildcard;
use crate::sources::formats::folder::Folder;
use crate::sources::formats::skills::{self, DEFAULT_FOLDER, SkillRules};
use crate::sources::formats::{Placement, front_matter};

/// Where skills are when no manifest names them.
pub const DEFAULT_PATHS: &[&str] = &[DEFAULT_FOLDER, SKILL_FILE];

/// How many levels of a skills folder are searched, as in Codex.
const MAX_DEPTH: usize = 6;

/// Where in a skills folder a host finds skills.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SkillLayout {
    /// Its direct subfolders.
    Children,

    /// Also deeper, but not inside another skill.
    Grouped,

    /// At any depth.
    Anywhere,
}

pub fn read(
    folder: &Folder,
    declarations: Declarations<'_>,
    placement: Placement<'_>,
    diagnostics: &mut Vec<Diagnostic>,
) -> Vec<Skill> {
    let mut skills = Vec::new();
    let mut nested = Vec::new();
    for location in locations(folder, declarations, diagnostics) {
        let found = skills::discover(folder, &location, SkillRules::Lenient, diagnostics);
        skills.extend(found);
        nested.extend(nested_folders(
            folder,
            &location,
            declarations.host.skill_layout,
        ));
    }

    // The plugin's folder has another name while it is staged.
    let root_file = folder.path.join(SKILL_FILE);
    for skill in skills.iter_mut().filter(|skill| skill.file == root_file) {
        skill.name = declared_name(skill).unwrap_or_else(|| placement.name.to_owned());
    }

    // Nested folders often share a name, as `chat/web` and `video/web` do.
    let mut files: HashSet<_> = skills.iter().map(|skill| skill.file.clone()).collect();
    for location in nested {
        for mut skill in skills::discover(folder, &location, SkillRules::Lenient, diagnostics) {
            if files.insert(skill.file.clone()) {
                skill.name = declared_name(&skill).unwrap_or(skill.name);
                skills.push(skill);
            }
        }
    }

    skills.sort_by(|left, right| left.name.cmp(&right.name));
    skills.dedup_by(|left, right| left.name == right.name);
    skills
}

/// The folders to search, relative to the plugin.
fn locations(
    folder: &Folder,
    declarations: Declarations<'_>,
    diagnostics: &mut Vec<Diagnostic>,
) -> Vec<String> {
    let host = declarations.host;

    let mut locations = Vec::new();
    let mut replaces_default = false;
    for document in declarations.having("skills") {
        let written = paths::one_or_many(document, "skills");
        let mut report = Report::resume(document, diagnostics);
        let found: Vec<_> = written
            .iter()
            .flat_map(|node| named_folders(folder, &mut report, node))
            .collect();

        replaces_default |= shares_skills_folder(document) && !found.is_empty();
        locations.extend(found);

        if !host.always_reads_default_skills {
            replaces_default = !locations.is_empty() || written.iter().any(is_plain_path);
            break;
        }
    }

    if !replaces_default {
        let has_no_others = locations.is_empty() && !folder.has(DEFAULT_FOLDER);
        let is_one_skill = host.reads_root_skill && has_no_others && folder.has(SKILL_FILE);
        locations.push(if is_one_skill { "." } else { DEFAULT_FOLDER }.to_owned());
    }

    locations.sort();
    locations.dedup();
    locations
}

/// The folders that one of a manifest's `skills` means. It may be a glob, or name a `SKILL.md`.
fn named_folders(folder: &Folder, report: &mut Report<'_>, node: &Node) -> Vec<String> {
    if let Some(glob) = node.as_str().filter(|_| !is_plain_path(node)) {
        let matching = expand_glob(folder, paths::to_relative(glob));
        if !matching.is_empty() {
            return matching;
        }
    }

    let path = paths::read(folder, report, node, Severity::Warning);
    let skill_folder = |path: String| match path.strip_suffix(SKILL_FILE) {
        Some(parent) => parent.trim_end_matches('/').to_owned(),
        None => path,
    };
    Vec::from_iter(path.map(skill_folder))
}

/// The skills whose folder, or whose `SKILL.md`, the glob matches.
fn expand_glob(folder: &Folder, glob: &str) -> Vec<String> {
    let pattern = Vec::from_iter(glob.split('/'));
    let is_match = |path: &str| matches_glob(&pattern, &Vec::from_iter(path.split('/')));

    let mut found = Vec::new();
    let mut level = vec![".".to_owned()];
    for _ in 0..MAX_DEPTH {
        level = Vec::from_iter(level.iter().flat_map(|parent| subfolders(folder, parent)));

        for relative in level.iter().map(|path| paths::to_relative(path)) {
            let file = format!("{relative}/{SKILL_FILE}");
            if (is_match(relative) || is_match(&file)) && folder.path.join(&file).is_file() {
                found.push(relative.to_owned());
            }
        }
    }
    found
}

fn matches_glob(pattern: &[&str], path: &[&str]) -> bool {
    // Which lengths of the path's start the pattern so far can stand for.
    let mut reached = vec![false; path.len() + 1];
    reached[0] = true;

    for part in pattern {
        let before = reached.clone();
        for length in 0..=path.len() {
            reached[length] = if *part == "**" {
                before[..=length].contains(&true)
            } else {
                length > 0 && before[length - 1] && matches_wildcard(part, path[length - 1])
            };
        }
    }
    reached[path.len()]
}

fn is_plain_path(node: &Node) -> bool {
    node.as_str().is_some_and(|path| !path.contains('*'))
}

/// Entries whose source is the whole marketplace each list their own part of its `skills/`.
fn shares_skills_folder(document: &Document) -> bool {
    if matches!(document.root.text("source"), Some("." | "./")) {
        return true;
    }

    let flag = document.root.get("isMarketplaceRoot");
    document.path().ends_with(ENTRY_FILE)
        && flag.is_some_and(|flag| matches!(flag.kind, NodeKind::Bool(true)))
}

/// The folders below `location` that hold a skill. Links and hidden folders are not entered.
fn nested_folders(folder: &Folder, location: &str, layout: SkillLayout) -> Vec<String> {
    if layout == SkillLayout::Children || folder.contained_path(location).is_err() {
        return Vec::new();
    }

    let is_skill = |relative: &str| folder.path.join(relative).join(SKILL_FILE).is_file();
    let start = if location.is_empty() { "." } else { location };

    let mut found = Vec::new();
    let mut level = vec![start.to_owned()];
    for _ in 0..MAX_DEPTH {
        level.retain(|parent| layout == SkillLayout::Anywhere || !is_skill(parent));
        level = level
            .iter()
            .flat_map(|parent| subfolders(folder, parent))
            .collect();
        found.extend(level.iter().filter(|relative| is_skill(relative)).cloned());
    }

    // The direct subfolders of a folder of skills are read already.
    if !is_skill(start) {
        found.retain(|relative| {
            relative
                .rsplit_once('/')
                .is_some_and(|(parent, _)| parent != start)
        });
    }
    found.sort();
    found
}

fn subfolders(folder: &Folder, parent: &str) -> Vec<String> {
    let listing = fs::read_dir(folder.path.join(parent));

    let mut subfolders = Vec::new();
    for entry in listing.into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
        if is_folder && !name.starts_with('.') && name != "node_modules" {
            subfolders.push(format!("{parent}/{name}"));
        }
    }
    subfolders
}

/// The `name` in the skill's front matter.
fn declared_name(skill: &Skill) -> Option<String> {
    let content = document::read_text(&skill.file, document::MAX_BYTES).ok()?;
    let fields = front_matter::read(&content).ok()?;
    let name = fields.get("name")?.text()?.trim();
    (!name.is_empty()).then(|| name.to_owned())
}
