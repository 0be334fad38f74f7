//! Finds a plugin's skills, and checks their front matter against the Agent Skills specification.

use std::fs;
use std::path::Path;

use super::folder::Folder;
use super::front_matter::{self, FrontMatter, FrontMatterError, FrontMatterField, NO_BREAK_SPACE};
use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::document::{self, ReadError};
use crate::base::text;
use crate::model::plugin::{SKILL_FILE, Skill};

/// Where skills are, unless a manifest names another folder.
pub const DEFAULT_FOLDER: &str = "skills";

const MAX_NAME_CHARS: usize = 64;
const MAX_DESCRIPTION_CHARS: usize = 1024;
const MAX_COMPATIBILITY_CHARS: usize = 500;
const CORRECT_FIELD_HELP: &str = "correct it in the front matter";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SkillRules {
    /// A skill is skipped unless its front matter keeps to the specification.
    Specification,

    /// As other hosts do: any readable `SKILL.md` counts, and the folder that is searched may
    /// itself be a skill.
    Lenient,
}

/// The skills in `location`, a folder relative to the plugin.
pub fn discover(
    folder: &Folder,
    location: &str,
    rules: SkillRules,
    diagnostics: &mut Vec<Diagnostic>,
) -> Vec<Skill> {
    if location == DEFAULT_FOLDER && !folder.has(location) {
        return Vec::new();
    }

    let skill_folders = match find_skill_folders(folder, location, rules) {
        Ok(skill_folders) => skill_folders,
        Err(error) => {
            diagnostics.push(*error);
            return Vec::new();
        }
    };

    let mut skills = Vec::new();
    for relative in skill_folders {
        match read_skill(folder, &relative, rules) {
            Ok(skill) => skills.push(skill),
            Err(error) => diagnostics.push(skipped_warning(folder, &relative, error)),
        }
    }
    skills
}

/// The skills of a standard plugin that is a host's plugin as well. One that strays from the
/// specification is listed, since that host takes it, with a warning that others will not.
pub fn discover_for_both(folder: &Folder, diagnostics: &mut Vec<Diagnostic>) -> Vec<Skill> {
    let first_new = diagnostics.len();
    let mut skills = discover(
        folder,
        DEFAULT_FOLDER,
        SkillRules::Specification,
        diagnostics,
    );

    let is_skipped = |diagnostic: &&mut Diagnostic| diagnostic.code == Code::SkillSkipped;
    for warning in diagnostics[first_new..].iter_mut().filter(is_skipped) {
        let name = warning
            .file
            .parent()
            .and_then(Path::file_name)
            .unwrap_or_default();
        let relative = format!("{DEFAULT_FOLDER}/{}", name.display());

        if let Ok(skill) = read_skill(folder, &relative, SkillRules::Lenient) {
            warning.message = format!("only its host takes it; elsewhere {}", warning.message);
            skills.push(skill);
        }
    }

    skills.sort_by(|a, b| a.name.cmp(&b.name));
    skills
}

fn skipped_warning(folder: &Folder, relative: &str, error: FrontMatterError) -> Diagnostic {
    let file = folder.path.join(relative).join(SKILL_FILE);
    let message = format!("the skill in {relative} is skipped: {}", error.cause);
    Diagnostic::warning(Code::SkillSkipped, &file, message, error.help)
}

/// The folders in `location` that hold a skill, sorted, and relative to the plugin.
fn find_skill_folders(
    folder: &Folder,
    location: &str,
    rules: SkillRules,
) -> Result<Vec<String>, ReadError> {
    let location = if location.is_empty() { "." } else { location };
    let path = folder.contained_path(location)?;
    if rules == SkillRules::Lenient && path.join(SKILL_FILE).is_file() {
        return Ok(vec![location.to_owned()]);
    }

    let listing = fs::read_dir(&path).map_err(|error| {
        let cause = text::cause(&error);
        let message = format!("no skills are read from `{location}`: {cause}");
        let help = "make it a folder with one subfolder for each skill";
        Diagnostic::error(Code::FileUnreadable, &path, message, help)
    })?;

    let mut skill_folders = Vec::new();
    for entry in listing.flatten() {
        if has_skill_file(&entry.path()) {
            skill_folders.push(format!("{location}/{}", entry.file_name().display()));
        }
    }
    skill_folders.sort();
    Ok(skill_folders)
}

fn has_skill_file(folder: &Path) -> bool {
    if !folder.join(SKILL_FILE).is_file() {
        return false;
    }

    // The name must be exact, and only a listing shows that on a disk that ignores case.
    let Ok(listing) = fs::read_dir(folder) else {
        return false;
    };
    listing
        .flatten()
        .any(|entry| entry.file_name() == SKILL_FILE)
}

fn read_skill(
    folder: &Folder,
    relative: &str,
    rules: SkillRules,
) -> Result<Skill, FrontMatterError> {
    let relative_file = format!("{relative}/{SKILL_FILE}");
    if folder.contained_path(&relative_file).is_err() {
        let cause = "its SKILL.md leads outside the plugin";
        let help = "keep the real file inside the plugin";
        return Err(FrontMatterError::new(cause, help));
    }

    let file = folder.path.join(relative).join(SKILL_FILE);
    let content = match rules {
        SkillRules::Specification => document::read_text(&file, document::MAX_BYTES),
        SkillRules::Lenient => document::read_text_lossy(&file, document::MAX_BYTES),
    };
    let content = content.map_err(|error| {
        FrontMatterError::new(error.message, "save it as a UTF-8 file of at most 1 MiB")
    })?;

    let folder_name = file.parent().and_then(Path::file_name).unwrap_or_default();
    let name = folder_name.to_string_lossy().into_owned();

    let fields = match rules {
        SkillRules::Lenient => front_matter::read_leniently(&content),
        SkillRules::Specification => read_conforming(&content, &name)
            .map_err(|error| blame_no_break_space(error, &content, &name))?,
    };

    let description = text_field(&fields, "description").unwrap_or_default();
    Ok(Skill {
        name,
        description: description.trim().to_owned(),
        file,
    })
}

fn read_conforming(content: &str, folder_name: &str) -> Result<FrontMatter, FrontMatterError> {
    let fields = front_matter::read(content)?;
    check_specification(&fields, folder_name)?;
    Ok(fields)
}

/// A no-break space cannot be seen, so it is named when it is all that is wrong.
fn blame_no_break_space(
    error: FrontMatterError,
    content: &str,
    folder_name: &str,
) -> FrontMatterError {
    if read_conforming(&content.replace(NO_BREAK_SPACE, " "), folder_name).is_err() {
        return error;
    }

    let cause = "its front matter has a no-break space where YAML needs a plain one";
    FrontMatterError::new(cause, "type the spaces in it again")
}

fn text_field<'a>(fields: &'a FrontMatter, key: &str) -> Option<&'a str> {
    fields.get(key).and_then(FrontMatterField::text)
}

fn check_specification(fields: &FrontMatter, folder_name: &str) -> Result<(), FrontMatterError> {
    let name = required_text(fields, "name", MAX_NAME_CHARS)?;
    check_name(name, folder_name)?;

    required_text(fields, "description", MAX_DESCRIPTION_CHARS)?;
    if fields.contains_key("compatibility") {
        required_text(fields, "compatibility", MAX_COMPATIBILITY_CHARS)?;
    }

    check_optional_text(fields, "license", CORRECT_FIELD_HELP)?;
    let tools_help = "write the tools on one line, between spaces";
    check_optional_text(fields, "allowed-tools", tools_help)?;

    check_metadata(fields)
}

fn required_text<'a>(
    fields: &'a FrontMatter,
    key: &str,
    max_chars: usize,
) -> Result<&'a str, FrontMatterError> {
    let text = text_field(fields, key).unwrap_or_default();
    let length = text.trim().chars().count();
    if (1..=max_chars).contains(&length) {
        return Ok(text);
    }

    let cause = format!("`{key}` must be text of 1 to {max_chars} characters");
    Err(FrontMatterError::new(cause, CORRECT_FIELD_HELP))
}

fn check_optional_text(
    fields: &FrontMatter,
    key: &str,
    help: &'static str,
) -> Result<(), FrontMatterError> {
    if fields.get(key).is_some_and(FrontMatterField::is_collection) {
        return Err(FrontMatterError::new(format!("`{key}` is not text"), help));
    }
    Ok(())
}

fn check_name(name: &str, folder_name: &str) -> Result<(), FrontMatterError> {
    if !front_matter::is_skill_name(name) {
        let cause = format!("`{name}` is not a valid name");
        let help = "use lowercase letters and digits, joined by single hyphens";
        return Err(FrontMatterError::new(cause, help));
    }

    if name != folder_name {
        let cause = format!("its name `{name}` is not its folder's");
        let help = "give the skill and its folder the same name";
        return Err(FrontMatterError::new(cause, help));
    }
    Ok(())
}

fn check_metadata(fields: &FrontMatter) -> Result<(), FrontMatterError> {
    match fields.get("metadata") {
        None | Some(FrontMatterField::Null | FrontMatterField::Mapping { is_flat: true }) => Ok(()),
        Some(_) => {
            let cause = "`metadata` is not a mapping of texts";
            let help = "write plain `key: value` lines under it";
            Err(FrontMatterError::new(cause, help))
        }
    }
}
