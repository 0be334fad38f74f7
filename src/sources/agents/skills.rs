//! Finds the loose skills in an agent's folders.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::AgentScan;
use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::document;
use crate::sources::formats::front_matter::{self, FrontMatter, FrontMatterField};

const SKILL_FILE: &str = "SKILL.md";

/// For one search. A link in a cloned project could lead it over the whole disk.
const MAX_FOLDERS: usize = 5000;

/// How an agent searches a folder of skills.
#[derive(Clone, Copy)]
pub struct SkillSearch {
    /// 1 is the direct subfolders. Links to folders are followed.
    pub depth: usize,

    pub follows_linked_file: bool,
}

/// Agents differ in which name they go by, and in which fields they insist on.
pub struct SkillFile {
    pub path: PathBuf,
    pub folder_name: String,

    /// From its front matter.
    pub declared_name: Option<String>,

    pub description: Option<String>,

    /// All of its front matter.
    pub fields: FrontMatter,
}

pub fn find(scan: &mut AgentScan<'_>, folder: &Path, search: SkillSearch) -> Vec<SkillFile> {
    let mut skills = Vec::new();
    let mut searched = HashSet::new();

    let mut level = vec![folder.to_owned()];
    for _ in 0..search.depth {
        let mut next_level = Vec::new();
        for parent in level {
            if searched.len() + next_level.len() > MAX_FOLDERS {
                scan.diagnostics.push(too_many_folders(folder));
                return skills;
            }

            // Links can lead in a circle.
            if searched.insert(parent.canonicalize().ok()) {
                next_level.extend(scan.subfolders(&parent));
            }
        }
        next_level.retain(|folder| !is_passed_over(folder));

        for folder in &next_level {
            let path = folder.join(SKILL_FILE);
            if scan.exists(&path) && (search.follows_linked_file || !path.is_symlink()) {
                skills.extend(read(scan, path));
            }
        }
        level = next_level;
    }
    skills
}

fn too_many_folders(folder: &Path) -> Diagnostic {
    let message = "it leads to more than 5,000 folders, so deeper skills are not listed";
    let help = "look for a link in it that leads to something else than skills";
    Diagnostic::warning(Code::SkillSkipped, folder, message, help)
}

fn is_passed_over(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with('.') || name == "node_modules"
}

/// `None`, with a warning, for one that cannot be read.
pub fn read(scan: &mut AgentScan<'_>, path: PathBuf) -> Option<SkillFile> {
    let content = match document::read_text_lossy(&path, document::MAX_BYTES) {
        Ok(content) => content,
        Err(problem) => {
            let message = format!("the skill is not listed: {}", problem.message);
            let warning = Diagnostic::warning(Code::SkillSkipped, &path, message, problem.help);
            scan.diagnostics.push(warning);
            return None;
        }
    };

    let fields = front_matter::read_leniently(&content);
    let text = |key| {
        let text = fields.get(key).and_then(FrontMatterField::text)?.trim();
        (!text.is_empty()).then(|| text.to_owned())
    };

    Some(SkillFile {
        folder_name: path.parent()?.file_name()?.to_string_lossy().into_owned(),
        declared_name: text("name"),
        description: text("description"),
        fields,
        path,
    })
}
