//! Codex's skills, and the rules in the user's `config.toml` that switch them.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::ensure;
use serde_json::json;

use super::config::CodexConfig;
use crate::base::contain;
use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::document::change::{KeyChange, KeyPath};
use crate::base::document::{Document, Node};
use crate::model::agent::{AgentItem, AgentScope, AgentSkill, ItemKind};
use crate::sources::agents::file::FileChange;
use crate::sources::agents::merged::ENABLED;
use crate::sources::agents::skills::{self, SkillFile, SkillSearch};
use crate::sources::agents::{AgentInventory, AgentScan, SwitchRequest};

const RULES: &[&str] = &["skills", "config"];

const MANIFEST_FOLDERS: [&str; 3] = [".codex-plugin", ".claude-plugin", ".cursor-plugin"];

const SEARCH: SkillSearch = SkillSearch {
    depth: 6,
    follows_linked_file: false,
};

/// Adds the loose skills, and applies the rules to the plugins' too.
pub fn add(scan: &mut AgentScan<'_>, config: &CodexConfig, inventory: &mut AgentInventory) {
    inventory.skills.extend(loose_skills(scan, config));

    let rules = SkillSwitches::read(scan, config);
    let loaded = inventory.skills.iter_mut().map(|skill| &mut skill.item);
    for item in loaded.filter(|item| item.is_on()) {
        item.switch = config.user().switch();
        if rules.matching(item).last().is_some_and(|rule| !rule.is_on) {
            item.state = config.user().off_state();
        }
    }

    for file in &config.files[1..] {
        if let (Some(document), Some(ignored)) = (&file.document, file.at(RULES)) {
            let message = "Codex ignores `skills.config` in a project's file";
            let help = "move it to your own config.toml";
            scan.report(document)
                .warn(Code::UnknownField, ignored.offset, message, help);
        }
    }
}

/// Two of one name are both loaded, and a project's are whether it is trusted or not.
fn loose_skills(scan: &mut AgentScan<'_>, config: &CodexConfig) -> Vec<AgentSkill> {
    let mut roots = vec![
        (config.home.join("skills"), AgentScope::User),
        (scan.host.home.join(".agents/skills"), AgentScope::User),
    ];
    for folder in &config.folders {
        roots.push((folder.join(".codex/skills"), AgentScope::Project));
        roots.push((folder.join(".agents/skills"), AgentScope::Project));
    }

    let mut searched = HashSet::new();
    roots.retain(|(root, _)| searched.insert(contain::resolve(root)));

    let mut seen = HashSet::new();
    let mut found = Vec::new();
    for (root, scope) in roots {
        for file in skills::find(scan, &root, SEARCH) {
            if seen.insert(contain::resolve(&file.path))
                && let Some(name) = name_of(scan, &file)
            {
                let name = match enclosing_plugin(&file.path) {
                    Some(plugin) => format!("{plugin}:{name}"),
                    None => name,
                };
                let id = scan.id(ItemKind::Skill, &name);
                found.push(AgentSkill {
                    item: AgentItem::new(id, scope, &file.path, config.user().switch()),
                    description: file.description.unwrap_or_default(),
                });
            }
        }
    }
    found
}

/// A loose skill whose real place is inside a plugin gets that plugin's name in front.
fn enclosing_plugin(skill_file: &Path) -> Option<String> {
    let real_file = contain::resolve(skill_file)?;

    real_file.ancestors().skip(1).find_map(|folder| {
        let manifests = MANIFEST_FOLDERS.map(|name| folder.join(name).join("plugin.json"));
        let manifest = Document::read(manifests.iter().find(|path| path.is_file())?).ok()?;

        let declared = manifest.root.text("name").filter(|name| !name.is_empty());
        Some(declared.or(folder.file_name()?.to_str())?.to_owned())
    })
}

/// `None`, with a warning, for a skill that Codex passes over.
pub fn name_of(scan: &mut AgentScan<'_>, file: &SkillFile) -> Option<String> {
    if file.description.is_none() {
        let message = "Codex ignores a skill that has no description";
        let help = "add `description` to its front matter";
        scan.diagnostics.push(Diagnostic::warning(
            Code::SkillSkipped,
            &file.path,
            message,
            help,
        ));
        return None;
    }
    Some(
        file.declared_name
            .as_ref()
            .unwrap_or(&file.folder_name)
            .clone(),
    )
}

/// Loose skills of one name cannot be told apart by it, so they are switched together.
pub fn switch(
    scan: &mut AgentScan<'_>,
    config: &CodexConfig,
    item: &AgentItem,
    request: SwitchRequest,
) -> anyhow::Result<Vec<FileChange>> {
    let mut items = match item.plugin {
        Some(_) => vec![item.clone()],
        None => Vec::from_iter(
            loose_skills(scan, config)
                .into_iter()
                .map(|skill| skill.item),
        ),
    };
    items.retain(|other| other.id == item.id);

    if request.scope.is_some_and(|scope| scope != AgentScope::User) {
        items.retain(|item| item.scope == AgentScope::Project && item.plugin.is_none());
        ensure!(
            !items.is_empty(),
            "Codex cannot switch this skill for one project only; leave out --scope"
        );
    }

    let rules = SkillSwitches::read(scan, config);
    let changes = items
        .iter()
        .flat_map(|item| rules.changes(item, request.is_on));
    Ok(changes
        .map(|change| config.user().file.change(change))
        .collect())
}

/// The field by which a rule names its skills.
#[derive(Clone, Copy, PartialEq, Eq)]
struct SkillSelector<'a> {
    key: &'static str,
    value: &'a str,
}

impl SkillSelector<'_> {
    fn rules(self) -> KeyPath {
        KeyPath::new(RULES).items(&[(self.key, self.value)])
    }
}

#[derive(Clone, Copy)]
struct SkillSwitch<'a> {
    position: usize,
    selector: SkillSelector<'a>,
    is_on: bool,
}

#[derive(Default)]
struct SkillSwitches<'a> {
    by_name: HashMap<&'a str, Vec<SkillSwitch<'a>>>,
    by_file: HashMap<PathBuf, Vec<SkillSwitch<'a>>>,
}

impl<'a> SkillSwitches<'a> {
    fn read(scan: &mut AgentScan<'_>, config: &'a CodexConfig) -> Self {
        let mut rules = Self::default();
        let Some(document) = &config.user().document else {
            return rules;
        };

        let written = document.root.at(RULES).map(Node::items).unwrap_or_default();
        for (position, node) in written.iter().enumerate() {
            let mut report = scan.report(document);
            let help = "Codex does not start until it is `true` or `false`";
            let flag = report.required(node, ENABLED, help);
            let Some(is_on) = flag.and_then(|flag| report.boolean(flag)) else {
                continue;
            };

            let rule = |key, value| SkillSwitch {
                position,
                selector: SkillSelector { key, value },
                is_on,
            };
            match (node.text("name"), node.text("path")) {
                (Some(name), None) => rules
                    .by_name
                    .entry(name.trim())
                    .or_default()
                    .push(rule("name", name)),
                (None, Some(path)) => {
                    let file = resolved(&config.home.join(scan.host.expand_home(path)));
                    rules
                        .by_file
                        .entry(file)
                        .or_default()
                        .push(rule("path", path));
                }
                // Codex ignores a rule that has both.
                _ => {}
            }
        }
        rules
    }

    fn changes(&self, item: &AgentItem, is_on: bool) -> Vec<KeyChange> {
        let matching = self.matching(item);
        if is_on {
            let off = matching.iter().filter(|rule| !rule.is_on);
            return off
                .map(|rule| KeyChange::Remove(rule.selector.rules()))
                .collect();
        }

        // A plugin's files move with each version, and a name would hold in other projects too.
        let path = item.file.to_string_lossy();
        let (key, value) = match item.plugin {
            Some(_) => ("name", item.id.name.as_str()),
            None => ("path", path.as_ref()),
        };
        let own = SkillSelector { key, value };

        if matching.last().is_some_and(|rule| rule.selector == own) {
            return vec![KeyChange::Set(own.rules().key(ENABLED), json!(false))];
        }
        let last_word = json!({ key: value, ENABLED: false });
        vec![
            KeyChange::Remove(own.rules()),
            KeyChange::AddItem(KeyPath::new(RULES), last_word),
        ]
    }

    /// In the file's order. The last decides.
    fn matching(&self, item: &AgentItem) -> Vec<SkillSwitch<'a>> {
        let mut rules = Vec::new();
        rules.extend(
            self.by_name
                .get(item.id.name.as_str())
                .into_iter()
                .flatten()
                .copied(),
        );
        if !self.by_file.is_empty() {
            rules.extend(
                self.by_file
                    .get(&resolved(&item.file))
                    .into_iter()
                    .flatten()
                    .copied(),
            );
        }

        rules.sort_by_key(|rule| rule.position);
        rules
    }
}

fn resolved(path: &Path) -> PathBuf {
    contain::resolve(path).unwrap_or_else(|| path.to_owned())
}
