//! Cursor and VS Code, as their documentation describes them.
//!
//! Both keep nearly every switch in a database of their own, which is not read. So what is listed
//! here is what their files declare, and it may be off in the editor.

mod cursor;
mod entry;
mod env_file;
mod vscode;

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::declaration;
use super::file::AgentFile;
use super::launch::LaunchRules;
use super::skills::{self, SkillSearch};
use super::{AgentInventory, AgentScan, FoundServer, plugins};
use crate::base::contain;
use crate::base::document::{Member, Report};
use crate::model::agent::{AgentItem, AgentName, AgentScope, AgentSkill, ItemKind, ItemSwitch};
use crate::model::plugin::PluginFormat;

pub use cursor::CursorEditor;
pub use vscode::VsCode;

fn no_switch(agent: AgentName) -> String {
    let title = agent.title();
    format!("{title} keeps this switch to itself, so it may be off there. Switch it in {title}.")
}

fn unswitchable(
    scan: &AgentScan<'_>,
    kind: ItemKind,
    name: &str,
    scope: AgentScope,
    file: &Path,
) -> AgentItem {
    let switch = ItemSwitch::Absent(no_switch(scan.agent));
    AgentItem::new(scan.id(kind, name), scope, file, switch)
}

/// The project, unless it is the home folder, whose files are the user's.
fn project_away_from_home<'a>(scan: &AgentScan<'a>) -> Option<&'a Path> {
    let home = contain::resolve(&scan.host.home);
    scan.project
        .filter(|project| Some(*project) != home.as_deref())
}

/// A file of servers.
struct EditorServers<'a> {
    file: AgentFile,
    key: &'static str,
    scope: AgentScope,
    rules: &'a LaunchRules,
}

impl EditorServers<'_> {
    /// Each replaces an earlier one of its name.
    fn add_to(&self, scan: &mut AgentScan<'_>, inventory: &mut AgentInventory) {
        let Some(document) = scan.document_unless_empty(&self.file) else {
            return;
        };

        let host = scan.host;
        let mut report = scan.report(&document);
        let members = declaration::members_at(&mut report, &[self.key]);
        let read = |member| entry::read(&mut report, member, self.rules, host);
        let entries: Vec<_> = members.iter().map(read).collect();

        let file = &self.file.path;
        for found in entries {
            let has_projects_variables = watch_env_file(scan, found.env_file.as_deref());
            inventory.add_server(FoundServer {
                item: unswitchable(scan, ItemKind::Server, &found.entry.key, self.scope, file),
                entry: found.entry,
                is_from_project: self.scope != AgentScope::User || has_projects_variables,
            });
        }
    }
}

/// Returns whether the file came with the project.
fn watch_env_file(scan: &mut AgentScan<'_>, path: Option<&Path>) -> bool {
    let Some(path) = path else {
        return false;
    };

    scan.note(path);
    scan.came_with_project(path)
}

/// Each of `folders` in the home folder, and then in the project. A later skill replaces one.
fn add_skills(
    scan: &mut AgentScan<'_>,
    inventory: &mut AgentInventory,
    folders_of: fn(AgentScope) -> &'static [&'static str],
    search: SkillSearch,
) {
    let host = scan.host;
    let mut bases = vec![(AgentScope::User, host.home.as_path())];
    bases.extend(project_away_from_home(scan).map(|project| (AgentScope::Project, project)));

    for (scope, base) in bases {
        for folder in folders_of(scope) {
            for skill in skills::find(scan, &base.join(folder), search) {
                let name = &skill.folder_name;
                inventory.add_skill(AgentSkill {
                    item: unswitchable(scan, ItemKind::Skill, name, scope, &skill.path),
                    description: skill.description.unwrap_or_default(),
                });
            }
        }
    }
}

/// A plugin's folder, and how the editor reads it.
struct EditorPlugin<'a> {
    item: AgentItem,
    folder: PathBuf,
    formats: &'static [PluginFormat],

    /// The variables and placeholders that stand for its folder.
    root_names: &'static [&'static str],

    rules: &'a LaunchRules,
}

impl EditorPlugin<'_> {
    /// Its servers are called `<plugin>:<server>`, so that none replaces another.
    fn add_to(self, scan: &mut AgentScan<'_>, inventory: &mut AgentInventory) {
        let host = scan.host;
        let plugin_name = self.item.id.name.clone();

        // Where the editor keeps a plugin's data is not documented, so a copy has its own.
        let agent = scan.agent.to_string();
        let folder_name = self.folder.file_name().unwrap_or_default();
        let data = host.state_dir.join("copies").join(agent).join(folder_name);

        let mut rules = self.rules.clone();
        for &name in self.root_names {
            rules = rules.with_folder(name, &self.folder);
        }

        let env_files = RefCell::new(HashMap::new());
        let read_entry = |report: &mut Report<'_>, member: &Member, format| {
            let mut rules = rules.clone();
            if format == PluginFormat::AgentPlugins {
                rules = rules.with_folder("PLUGIN_DATA", &data);
                rules.data_dir = Some(data.clone());
                rules.working_folder.clone_from(&self.folder);
                rules.cwd_base.clone_from(&self.folder);
            }

            let mut member = member.clone();
            member.key = format!("{plugin_name}:{}", member.key);
            let found = entry::read(report, &member, &rules, host);
            env_files.borrow_mut().insert(member.key, found.env_file);
            found.entry
        };
        let mut parts = plugins::load(scan, self.item, &self.folder, self.formats, &read_entry);

        let mut env_files = env_files.into_inner();
        for server in &mut parts.servers {
            let env_file = env_files.remove(&server.entry.key).flatten();
            server.is_from_project |= watch_env_file(scan, env_file.as_deref());
        }

        inventory.plugins.push(parts.plugin);
        inventory.servers.append(&mut parts.servers);
        inventory.skills.append(&mut parts.skills);
    }
}

fn folder_name(folder: &Path) -> String {
    let name = folder.file_name().unwrap_or_default();
    name.to_string_lossy().into_owned()
}
