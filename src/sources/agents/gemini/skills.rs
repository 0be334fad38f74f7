//! Finds and switches Gemini CLI's skills.

use std::path::Path;

use super::extensions::Extension;
use super::settings::{self, GeminiSettings, OffList};
use super::trust::{FolderTrust, UNTRUSTED};
use crate::base::diagnostic::{Code, Diagnostic};
use crate::model::agent::{AgentItem, AgentScope, AgentSkill, ItemKind, ItemState, ItemSwitch};
use crate::model::plugin::Skill;
use crate::sources::agents::file::FileChange;
use crate::sources::agents::skills::{self, SkillFile, SkillSearch};
use crate::sources::agents::{AgentInventory, AgentScan, SwitchRequest};

/// In the home folder and in the project. The later one wins.
const FOLDERS: [&str; 2] = [".gemini/skills", ".agents/skills"];

const SEARCH: SkillSearch = SkillSearch {
    depth: 1,
    follows_linked_file: true,
};

const DISABLED: OffList = OffList {
    keys: &["skills", "disabled"],
    ignores_case: true,
};

pub fn add_all(
    scan: &mut AgentScan<'_>,
    settings: &GeminiSettings,
    extensions: &[Extension],
    inventory: &mut AgentInventory,
) {
    let of_extensions = extensions.iter().flat_map(|extension| &extension.skills);
    let mut skills = Vec::from_iter(of_extensions.cloned());

    let home = settings::home(scan);
    skills.extend(find_loose(scan, settings, &home, AgentScope::User));
    if let Some(project) = settings::project(scan) {
        skills.extend(find_loose(scan, settings, project, AgentScope::Project));
    }

    // One that is not loaded replaces none.
    skills.sort_by_key(|skill| skill.item.is_on());

    let has_skills = settings.flag(&["skills", "enabled"]) != Some(false);
    for mut skill in skills {
        let item = &mut skill.item;
        let off_state = DISABLED.state(settings, &item.id.name);
        item.switch = ItemSwitch::File(match &off_state {
            Some(ItemState::Off { file, .. }) => file.clone(),
            _ => settings.file_of(item.scope).path.clone(),
        });

        match off_state {
            _ if !item.is_on() => {}
            Some(state) => item.state = state,
            None if has_skills => {}
            None => {
                let reason = "`skills.enabled` is false in Gemini CLI's settings.";
                item.state = ItemState::NotLoaded(reason.to_owned());
            }
        }
        inventory.add_skill(skill);
    }
}

fn find_loose(
    scan: &mut AgentScan<'_>,
    settings: &GeminiSettings,
    base: &Path,
    scope: AgentScope,
) -> Vec<AgentSkill> {
    let mut found = Vec::new();
    for folder in FOLDERS {
        for skill in find(scan, &base.join(folder)) {
            let id = scan.id(ItemKind::Skill, &skill.name);
            let switch = ItemSwitch::File(settings.file_of(scope).path.clone());
            let mut item = AgentItem::new(id, scope, &skill.file, switch);
            if scope != AgentScope::User && settings.trust == FolderTrust::Refused {
                item.state = ItemState::NotLoaded(UNTRUSTED.to_owned());
            }

            found.push(AgentSkill {
                item,
                description: skill.description,
            });
        }
    }
    found
}

/// The skills in the folder's subfolders, and the one that it may be itself.
pub fn find(scan: &mut AgentScan<'_>, folder: &Path) -> Vec<Skill> {
    let mut files = skills::find(scan, folder, SEARCH);

    let own_file = folder.join("SKILL.md");
    if own_file.is_file() {
        files.extend(skills::read(scan, own_file));
    }
    files
        .into_iter()
        .filter_map(|file| accept(scan, file))
        .collect()
}

fn accept(scan: &mut AgentScan<'_>, file: SkillFile) -> Option<Skill> {
    let (Some(name), Some(description)) = (file.declared_name, file.description) else {
        let message = "Gemini CLI skips a skill that lacks a `name` or a `description`";
        let help = "give it both, between two `---` lines";
        let warning = Diagnostic::warning(Code::SkillSkipped, &file.path, message, help);
        scan.diagnostics.push(warning);
        return None;
    };

    Some(Skill {
        name: name.replace([':', '\\', '/', '<', '>', '*', '?', '"', '|'], "-"),
        description,
        file: file.path,
    })
}

pub fn switch(
    scan: &mut AgentScan<'_>,
    skill: &AgentItem,
    request: SwitchRequest,
) -> anyhow::Result<Vec<FileChange>> {
    if request.is_on {
        return DISABLED.lift(&GeminiSettings::read(scan), &skill.id, request);
    }

    let file = settings::file(scan, request.scope.unwrap_or(skill.scope))?;
    Ok(vec![DISABLED.add(&file, &skill.id.name)])
}
