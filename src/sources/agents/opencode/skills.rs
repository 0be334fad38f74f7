//! OpenCode's skills: its own, and those in other agents' folders.

use std::collections::HashSet;

use super::config::{self, OpencodeConfig, OpencodeFolder};
use super::permissions::{PermissionSubject, Permissions};
use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::document::Node;
use crate::model::agent::{AgentItem, AgentScope, AgentSkill, ItemKind};
use crate::sources::agents::skills::{self, SkillSearch};
use crate::sources::agents::{AgentInventory, AgentScan};

/// OpenCode itself sets no limit on the depth.
const SEARCH: SkillSearch = SkillSearch {
    depth: 8,
    follows_linked_file: true,
};

pub fn add(
    scan: &mut AgentScan<'_>,
    config: &OpencodeConfig,
    permissions: &Permissions<'_>,
    inventory: &mut AgentInventory,
) {
    let mut searched = HashSet::new();

    for root in roots(scan, config) {
        if !searched.insert(root.path.clone()) {
            continue;
        }

        let mut files = skills::find(scan, &root.path, SEARCH);
        let own_file = root.path.join("SKILL.md");
        if own_file.exists() {
            files.extend(skills::read(scan, own_file));
        }

        if files.is_empty() {
            continue;
        }

        let usual = config.default_file(scan, root.scope);
        for file in files {
            let (Some(name), Some(description)) = (file.declared_name, file.description) else {
                let message = "OpenCode ignores a skill that lacks a name or a description";
                let help = "put `name` and `description` in its front matter";
                scan.diagnostics.push(Diagnostic::warning(
                    Code::SkillSkipped,
                    &file.path,
                    message,
                    help,
                ));
                continue;
            };

            let subject = PermissionSubject::Skill(&name);
            let switch = permissions.file_to_write(subject, usual).switch();

            let mut item = AgentItem::new(
                scan.id(ItemKind::Skill, &name),
                root.scope,
                &file.path,
                switch,
            );
            if let Some(denying) = permissions.denying_file(subject) {
                item.state = denying.off_state();
                item.switch = denying.switch();
            }
            inventory.add_skill(AgentSkill { item, description });
        }
    }
}

/// The weakest first.
fn roots(scan: &AgentScan<'_>, config: &OpencodeConfig) -> Vec<OpencodeFolder> {
    let mut roots = Vec::new();
    let mut add = |path, scope| roots.push(OpencodeFolder { path, scope });

    let shared = shared_folders(scan);
    for name in &shared {
        add(scan.host.home.join(name), AgentScope::User);
    }
    for folder in &config.ancestors {
        for name in &shared {
            add(folder.join(name), AgentScope::Project);
        }
    }

    for folder in &config.folders {
        add(folder.path.join("skill"), folder.scope);
        add(folder.path.join("skills"), folder.scope);
    }

    for written in named_folders(config) {
        let path = scan.working_folder().join(scan.host.expand_home(written));
        let scope = config::scope_of(scan, &path);
        add(path, scope);
    }
    roots
}

fn shared_folders(scan: &AgentScan<'_>) -> Vec<&'static str> {
    let is_set = |flag| config::is_set(scan, flag);

    if is_set("OPENCODE_DISABLE_EXTERNAL_SKILLS") {
        Vec::new()
    } else if is_set("OPENCODE_DISABLE_CLAUDE_CODE")
        || is_set("OPENCODE_DISABLE_CLAUDE_CODE_SKILLS")
    {
        vec![".agents/skills"]
    } else {
        vec![".claude/skills", ".agents/skills"]
    }
}

/// `skills.paths`, or `skills` where that is a list. The strongest file's replaces the others'.
fn named_folders(config: &OpencodeConfig) -> impl Iterator<Item = &str> {
    let list = config.files.iter().rev().find_map(|file| {
        let skills = file.at(&["skills"])?;
        if skills.is_object() {
            skills.get("paths")
        } else {
            Some(skills)
        }
    });

    let items = list.map(Node::items).unwrap_or_default().iter();
    items
        .filter_map(Node::as_str)
        .filter(|path| !path.contains("://"))
}
