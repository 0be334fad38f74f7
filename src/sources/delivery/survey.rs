//! Looks at what is in an agent's folders: our links, and what is the user's own.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use super::links::LinkMap;
use super::parts::{MAX_PART_DEPTH, text_field, walk};
use super::places;
use super::record::Delivery;
use crate::base::{contain, document};
use crate::model::agent::AgentName;
use crate::model::delivery::PartKind;
use crate::model::scope::ProjectRules;
use crate::model::workspace::Workspace;
use crate::sources::formats::front_matter;
use crate::sources::project;
use crate::sources::workspace::delivered;

const SKILL_FILE: &str = "SKILL.md";

pub struct Recipient {
    pub delivery: Delivery,

    /// One for each kind that the agent takes.
    pub folders: BTreeMap<PartKind, PartFolder>,

    /// Those of the delivery's project, if it has one.
    pub rules: ProjectRules,

    /// It gets only what its agent does not have in every project already.
    pub is_supplement: bool,
}

impl Recipient {
    /// Ours, in all of its folders.
    pub fn links(&self) -> LinkMap {
        let folders = self.folders.values();
        folders.flat_map(|folder| folder.links.clone()).collect()
    }
}

pub struct PartFolder {
    /// With its links resolved, since users make two agents share one folder.
    pub path: PathBuf,

    /// Ours.
    pub links: LinkMap,

    /// The paths in it that are not ours, as [`comparable`] gives them.
    taken: HashSet<String>,

    /// Those of them that are links in a project, and so may lead anywhere.
    barred: HashSet<String>,

    /// What the agent calls the user's own parts of this kind, here and in its other folders.
    pub own_names: HashSet<String>,

    /// The names in the front matter of the user's own skills, if another agent loads this folder
    /// too. That one takes a single skill of each name, whatever its link is called.
    pub names_in_readers: HashSet<String>,
}

impl PartFolder {
    pub fn is_taken(&self, relative: &Path) -> bool {
        let is_barred = |above| self.barred.contains(&comparable(above));
        self.taken.contains(&comparable(relative)) || relative.ancestors().any(is_barred)
    }
}

/// Some disks ignore case.
pub fn comparable(path: &Path) -> String {
    let path: PathBuf = path.components().collect();
    path.to_string_lossy().to_lowercase()
}

pub fn survey(workspace: &Workspace, delivery: &Delivery) -> Recipient {
    let mut folders = BTreeMap::new();
    for &kind in places::kinds_taken(delivery.agent) {
        folders.insert(kind, survey_folder(workspace, delivery, kind));
    }

    let read_rules = |folder: &PathBuf| project::file::rules(workspace, folder);
    Recipient {
        delivery: delivery.clone(),
        folders,
        rules: delivery
            .project
            .as_ref()
            .map(read_rules)
            .unwrap_or_default(),
        is_supplement: false,
    }
}

fn survey_folder(workspace: &Workspace, delivery: &Delivery, kind: PartKind) -> PartFolder {
    let written = delivery.folder.join(kind.folder());
    let mut folder = PartFolder {
        path: contain::resolve(&written).unwrap_or(written),
        links: LinkMap::new(),
        taken: HashSet::new(),
        barred: HashSet::new(),
        own_names: HashSet::new(),
        names_in_readers: HashSet::new(),
    };

    // A plugin's commands lie in a folder of its name.
    let depth = match kind {
        PartKind::Command => MAX_PART_DEPTH + 1,
        PartKind::Skill | PartKind::Subagent => 1,
    };
    let is_barred = |path: &Path| delivery.project.is_some() && path.is_symlink();
    for path in walk(&folder.path, depth, |path| !is_barred(path)) {
        if let Some(target) = delivered::our_target(workspace, &path) {
            folder.links.insert(path, target);
        } else if let Ok(relative) = path.strip_prefix(&folder.path) {
            folder.taken.insert(comparable(relative));
            if is_barred(&path) {
                folder.barred.insert(comparable(relative));
            }
        }
    }

    if kind == PartKind::Skill && delivery.reader_folders.iter().any(|it| it.is_dir()) {
        let skills = own_skill_folders(workspace, delivery);
        folder.names_in_readers = skills.iter().filter_map(|it| skill_name(it)).collect();
    }

    folder.own_names = match kind {
        PartKind::Skill => own_skills(workspace, delivery),
        PartKind::Subagent => own_subagents(workspace, &folder.path),
        PartKind::Command => HashSet::new(),
    };
    folder
}

fn own_skill_folders(workspace: &Workspace, delivery: &Delivery) -> Vec<PathBuf> {
    let own_folder = delivery.folder.join(PartKind::Skill.folder());
    let depth = places::skill_depth(delivery.agent);

    let roots = delivery.other_skill_folders.iter().chain([&own_folder]);
    let entries = roots.flat_map(|root| own_entries(workspace, root, depth));
    entries.filter(|it| it.join(SKILL_FILE).is_file()).collect()
}

fn own_skills(workspace: &Workspace, delivery: &Delivery) -> HashSet<String> {
    let mut names = HashSet::new();
    for folder in own_skill_folders(workspace, delivery) {
        // Claude Code goes by the folder's name.
        let declared = skill_name(&folder).filter(|_| delivery.agent != AgentName::Claude);
        let folder_name = folder.file_name().unwrap_or_default().to_string_lossy();
        names.insert(declared.unwrap_or(folder_name.into_owned()));
    }

    // There, a skill also replaces a command of its name.
    if delivery.agent == AgentName::Claude {
        let commands = delivery.folder.join(PartKind::Command.folder());
        let files = own_entries(workspace, &commands, 1);
        let stems = files.iter().filter(|file| file.is_file());
        let stems = stems.filter_map(|file| file.file_stem());
        names.extend(stems.map(|stem| stem.to_string_lossy().into_owned()));
    }
    names
}

fn own_subagents(workspace: &Workspace, folder: &Path) -> HashSet<String> {
    let files = own_entries(workspace, folder, MAX_PART_DEPTH);
    let is_markdown = |file: &&PathBuf| file.extension().is_some_and(|ending| ending == "md");

    let files = files.iter().filter(is_markdown);
    files.filter_map(|file| declared_name(file)).collect()
}

fn own_entries(workspace: &Workspace, folder: &Path, depth: usize) -> Vec<PathBuf> {
    let is_users = |path: &Path| delivered::our_target(workspace, path).is_none();

    let mut entries = walk(folder, depth, is_users);
    entries.retain(|path| is_users(path));
    entries
}

fn skill_name(folder: &Path) -> Option<String> {
    declared_name(&folder.join(SKILL_FILE))
}

fn declared_name(file: &Path) -> Option<String> {
    let content = document::read_text_lossy(file, document::MAX_BYTES).ok()?;
    text_field(&front_matter::read_leniently(&content), "name").map(str::to_owned)
}
