//! Finds a plugin's skills, and checks their front matter against the Agent Skills specification.

use std::path::Path;

use super::folder::Folder;
use super::front_matter::{self, Fields, FrontMatterError, FrontMatterField};
use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::{document, text};
use crate::model::plugin::Skill;

const SKILL_FILE: &str = "SKILL.md";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rules {
    Specification,
    /// As other hosts do: any readable `SKILL.md` counts, and `place` may itself be a skill.
    Lenient,
}

pub fn discover(
    folder: &Folder,
    place: &str,
    rules: Rules,
    diagnostics: &mut Vec<Diagnostic>,
) -> Vec<Skill> {
    if place == "skills" && !folder.has(place) {
        return Vec::new();
    }
    let mut skills = Vec::new();
    for relative in skill_folders(folder, place, rules)
        .map_err(|problem| diagnostics.push(*problem))
        .unwrap_or_default()
    {
        let file = folder.path.join(&relative).join(SKILL_FILE);
        let skill = match folder.reach(&format!("{relative}/{SKILL_FILE}")) {
            Ok(_) => read(&file, rules),
            Err(_) => Err((
                "its SKILL.md leads outside the plugin".to_owned(),
                "keep the real file inside the plugin",
            )),
        };
        match skill {
            Ok(skill) => skills.push(skill),
            Err((cause, help)) => {
                let message = format!("the skill in {relative} is skipped: {cause}");
                diagnostics.push(Diagnostic::warning(
                    Code::SkillSkipped,
                    &file,
                    message,
                    help,
                ));
            }
        }
    }
    skills
}

fn skill_folders(
    folder: &Folder,
    place: &str,
    rules: Rules,
) -> Result<Vec<String>, document::ReadError> {
    let place = if place.is_empty() { "." } else { place };
    let path = folder.reach(place)?;
    if rules == Rules::Lenient && path.join(SKILL_FILE).is_file() {
        return Ok(vec![place.to_owned()]);
    }
    let listing = std::fs::read_dir(&path).map_err(|error| {
        let message = format!("no skills are read from `{place}`: {}", text::cause(&error));
        Diagnostic::error(
            Code::FileUnreadable,
            &path,
            message,
            "make it a folder with one subfolder for each skill",
        )
    })?;
    let holding_a_skill = listing
        .flatten()
        .filter(|entry| holds_skill_file(&entry.path()));
    let mut found: Vec<_> = holding_a_skill
        .map(|entry| format!("{place}/{}", entry.file_name().display()))
        .collect();
    found.sort();
    Ok(found)
}

/// The name must be exact, also on a disk that ignores case.
fn holds_skill_file(folder: &Path) -> bool {
    let names = || {
        std::fs::read_dir(folder)
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.file_name())
    };
    folder.join(SKILL_FILE).is_file() && names().any(|name| name == SKILL_FILE)
}

fn read(file: &Path, rules: Rules) -> Result<Skill, FrontMatterError> {
    let content = document::read_text(file, document::MAX_BYTES)
        .map_err(|problem| (problem.message, "save it as a UTF-8 file of at most 1 MiB"))?;
    let name = file
        .parent()
        .and_then(Path::file_name)
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned();
    let fields = match rules {
        Rules::Specification => front_matter::read(&content)
            .and_then(|fields| check(&fields, &name).map(|()| fields))?,
        Rules::Lenient => front_matter::read(&content).unwrap_or_default(),
    };
    let description = fields
        .get("description")
        .and_then(FrontMatterField::text)
        .unwrap_or_default()
        .trim()
        .to_owned();
    Ok(Skill {
        name,
        description,
        file: file.to_owned(),
    })
}

fn check(fields: &Fields, folder_name: &str) -> Result<(), FrontMatterError> {
    const CORRECT_IT: &str = "correct it in the front matter";
    let text_within =
        |key: &str, longest: usize| match fields.get(key).and_then(FrontMatterField::text) {
            Some(text) if (1..=longest).contains(&text.trim().chars().count()) => Ok(text),
            _ => Err((
                format!("`{key}` must be text of 1 to {longest} characters"),
                CORRECT_IT,
            )),
        };
    let name = text_within("name", 64)?;
    let is_word = |word: &str| {
        !word.is_empty()
            && word
                .chars()
                .all(|c| c.is_alphanumeric() && !c.is_uppercase())
    };
    if !name.split('-').all(is_word) {
        let help = "use lowercase letters and digits, joined by single hyphens";
        return Err((format!("`{name}` is not a valid name"), help));
    }
    if name != folder_name {
        return Err((
            format!("its name `{name}` is not its folder's"),
            "give the skill and its folder the same name",
        ));
    }
    text_within("description", 1024)?;
    if fields.contains_key("compatibility") {
        text_within("compatibility", 500)?;
    }
    for (key, help) in [
        ("license", CORRECT_IT),
        (
            "allowed-tools",
            "write the tools on one line, between spaces",
        ),
    ] {
        if matches!(
            fields.get(key),
            Some(FrontMatterField::List | FrontMatterField::Mapping { .. })
        ) {
            return Err((format!("`{key}` is not text"), help));
        }
    }
    match fields.get("metadata") {
        None | Some(FrontMatterField::Null | FrontMatterField::Mapping { is_flat: true }) => Ok(()),
        _ => Err((
            "`metadata` is not a mapping of texts".to_owned(),
            "write plain `key: value` lines under it",
        )),
    }
}
