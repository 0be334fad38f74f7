//! Finds and switches Copilot CLI's skills.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::ensure;
use serde_json::json;

use super::settings::{self, CopilotSettings};
use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::document::change::{KeyChange, KeyPath};
use crate::model::agent::{
    AgentItem, AgentScope, AgentSkill, ItemKind, ItemState, ItemSwitch, without_marketplace,
};
use crate::sources::agents::file::FileChange;
use crate::sources::agents::skills::{self, SkillFile, SkillSearch};
use crate::sources::agents::{AgentInventory, AgentScan, SwitchRequest};
use crate::sources::formats::front_matter::FrontMatterField;

/// Only the user's list keeps a skill from the model. A project's just changes the listing.
const DISABLED: &str = "disabledSkills";

/// The weakest first.
const PROJECT_FOLDERS: [&str; 3] = [".claude/skills", ".agents/skills", ".github/skills"];

const SEARCH: SkillSearch = SkillSearch {
    depth: 8,
    follows_linked_file: true,
};

pub fn add_all(
    scan: &mut AgentScan<'_>,
    settings: &CopilotSettings,
    of_plugins: Vec<AgentSkill>,
    inventory: &mut AgentInventory,
) {
    let switch = ItemSwitch::File(settings.user.file.path.clone());
    let personal = personal_folders(scan);

    // The weakest first.
    let mut skills = Vec::new();
    for folder in custom_folders(scan, settings) {
        skills.extend(find(scan, &folder, AgentScope::User, &switch));
    }
    skills.extend(name_plugins_skills(scan, of_plugins));
    for folder in &personal {
        skills.extend(find(scan, folder, AgentScope::User, &switch));
    }
    for base in settings::project_folders(scan).into_iter().rev() {
        for folder in PROJECT_FOLDERS.map(|folder| base.join(folder)) {
            if !personal.contains(&folder) {
                skills.extend(find(scan, &folder, AgentScope::Project, &switch));
            }
        }
    }

    // That of a plugin which is off replaces none.
    skills.sort_by_key(|skill| skill.item.state != ItemState::PluginOff);

    let disabled: HashSet<&str> = settings.user.list(DISABLED).collect();
    for mut skill in skills {
        let item = &mut skill.item;
        let is_listed = spellings(item)
            .iter()
            .any(|name| disabled.contains(&**name));
        if is_listed && item.state != ItemState::PluginOff {
            item.state = settings.user.off_state();
        }

        item.switch = switch.clone();
        inventory.add_skill(skill);
    }
}

fn custom_folders(scan: &AgentScan<'_>, settings: &CopilotSettings) -> Vec<PathBuf> {
    let named = scan.host.var("COPILOT_SKILLS_DIRS").unwrap_or_default();
    let folders = named.split(',').map(str::trim);

    folders
        .chain(settings.user.list("skillDirectories"))
        .filter(|folder| !folder.is_empty())
        .map(|folder| scan.working_folder().join(scan.host.expand_home(folder)))
        .collect()
}

/// Once its own folder is moved, it leaves the shared one alone.
fn personal_folders(scan: &AgentScan<'_>) -> Vec<PathBuf> {
    let own = settings::user_folder(scan).join("skills");
    match scan.host.var_os("COPILOT_HOME") {
        Some(_) => vec![own],
        None => vec![scan.host.home.join(".agents/skills"), own],
    }
}

fn find(
    scan: &mut AgentScan<'_>,
    folder: &Path,
    scope: AgentScope,
    switch: &ItemSwitch,
) -> Vec<AgentSkill> {
    let mut found = Vec::new();
    let mut skill_folders = HashSet::new();

    // The outer ones come first, and it looks no further into a skill's own folder.
    for file in skills::find(scan, folder, SEARCH) {
        let mut ancestors = file.path.ancestors();
        if ancestors.any(|outer| skill_folders.contains(outer)) {
            continue;
        }
        skill_folders.extend(file.path.parent().map(Path::to_owned));

        let id = scan.id(ItemKind::Skill, &file.folder_name);
        let item = AgentItem::new(id, scope, &file.path, switch.clone());
        found.extend(accept(scan, item, file));
    }
    found
}

/// Two plugins' skills of one name each get their plugin's name in front.
fn name_plugins_skills(scan: &mut AgentScan<'_>, of_plugins: Vec<AgentSkill>) -> Vec<AgentSkill> {
    let mut named = Vec::new();
    for skill in of_plugins {
        if let Some(file) = skills::read(scan, skill.item.file.clone()) {
            named.extend(accept(scan, skill.item, file));
        }
    }

    let mut loaded: HashMap<String, usize> = HashMap::new();
    for AgentSkill { item, .. } in &named {
        if item.state != ItemState::PluginOff {
            *loaded.entry(item.id.name.clone()).or_default() += 1;
        }
    }

    for AgentSkill { item, .. } in &mut named {
        if loaded.get(&item.id.name) > Some(&1)
            && let Some(plugin) = plugin_name(item)
        {
            item.id.name = format!("{plugin}:{}", item.id.name);
        }
    }
    named
}

fn accept(scan: &mut AgentScan<'_>, mut item: AgentItem, file: SkillFile) -> Option<AgentSkill> {
    if file.fields.is_empty() {
        let message = "Copilot CLI skips a skill that has no front matter";
        let help = "start the file with `name` and `description` between two `---` lines";
        let warning = Diagnostic::warning(Code::SkillSkipped, &file.path, message, help);
        scan.diagnostics.push(warning);
        return None;
    }

    let name = file.declared_name.unwrap_or(file.folder_name);
    item.id.name = name.replace(' ', "-");

    let is_hidden = file.fields.get("disable-model-invocation");
    if item.is_on() && is_hidden.and_then(FrontMatterField::text) == Some("true") {
        let reason =
            "Its `disable-model-invocation` keeps it from the model; only you can call it.";
        item.state = ItemState::NotLoaded(reason.to_owned());
    }

    Some(AgentSkill {
        item,
        description: file.description.unwrap_or_default(),
    })
}

fn plugin_name(skill: &AgentItem) -> Option<&str> {
    skill.plugin.as_deref().map(without_marketplace)
}

/// The names under which the list can have it.
fn spellings(skill: &AgentItem) -> Vec<String> {
    let name = &skill.id.name;
    let Some(plugin) = plugin_name(skill) else {
        return vec![name.clone()];
    };

    let prefix = format!("{plugin}:");
    let bare = name.strip_prefix(&prefix).unwrap_or(name);
    vec![bare.to_owned(), prefix.clone() + bare]
}

pub fn switch(
    settings: &CopilotSettings,
    skill: &AgentItem,
    request: SwitchRequest,
) -> anyhow::Result<Vec<FileChange>> {
    ensure!(
        matches!(request.scope, None | Some(AgentScope::User)),
        "Copilot CLI switches a skill only for every project; leave out --scope"
    );

    let file = &settings.user.file;
    let list = || KeyPath::new(&[DISABLED]);
    if !request.is_on {
        let change = KeyChange::AddItem(list(), json!(skill.id.name));
        return Ok(vec![file.change(change)]);
    }

    let remove = |name| file.change(KeyChange::RemoveItem(list(), json!(name)));
    Ok(spellings(skill).into_iter().map(remove).collect())
}
