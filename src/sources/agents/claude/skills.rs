//! Claude Code's loose skills, which go by the names of their folders.

use std::path::PathBuf;

use super::places::ClaudePlaces;
use super::{ClaudeSetup, switches};
use crate::model::agent::{AgentItem, AgentScope, AgentSkill, ItemKind, ItemSwitch};
use crate::sources::agents::skills::{self, SkillSearch};
use crate::sources::agents::{AgentInventory, AgentScan};

pub const PROJECT_FOLDER: &str = ".claude/skills";

const SEARCH: SkillSearch = SkillSearch {
    depth: 1,
    follows_linked_file: true,
};

pub fn add_loose(scan: &mut AgentScan<'_>, setup: &ClaudeSetup, inventory: &mut AgentInventory) {
    // Unlike a server, the user's skill wins over the project's.
    let of_project = project_folders(scan, &setup.places).into_iter().rev();
    let mut folders = Vec::from_iter(of_project.map(|folder| (AgentScope::Project, folder)));
    folders.push((AgentScope::User, setup.places.folder.join("skills")));

    for (scope, folder) in folders {
        for skill in skills::find(scan, &folder, SEARCH) {
            let id = scan.id(ItemKind::Skill, &skill.folder_name);
            let switch = ItemSwitch::File(skill.path.clone());
            let mut item = AgentItem::new(id, scope, &skill.path, switch);
            switches::SKILL.apply(setup, &mut item, true);

            inventory.add_skill(AgentSkill {
                item,
                description: skill.description.unwrap_or_default(),
            });
        }
    }
}

/// From the project up to the top of its worktree, and never as far as the home folder.
fn project_folders(scan: &mut AgentScan<'_>, places: &ClaudePlaces) -> Vec<PathBuf> {
    let Some(project) = &places.project else {
        return Vec::new();
    };

    let mut folders = Vec::new();
    for folder in project.folder.ancestors() {
        if folder == places.home || places.is_users(folder) {
            break;
        }
        folders.push(folder.join(PROJECT_FOLDER));

        if Some(folder) == project.worktree.as_deref() {
            // A linked worktree that has no skills gets those of the main one.
            if folder != project.root && !scan.exists(&folder.join(PROJECT_FOLDER)) {
                folders.push(project.root.join(PROJECT_FOLDER));
            }
            break;
        }
    }
    folders
}
