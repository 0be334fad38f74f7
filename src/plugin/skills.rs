//! Finds a plugin's skills, and checks their front matter against the Agent Skills specification.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use yaml_rust2::parser::{Event, Parser};
use yaml_rust2::scanner::TScalarStyle;

use super::folder::Folder;
use crate::diagnostic::{Code, Diagnostic};
use crate::{document, text};

const SKILL_FILE: &str = "SKILL.md";

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Skill {
    pub name: String,
    pub description: String,
    #[serde(serialize_with = "crate::diagnostic::lossy_path")]
    pub file: PathBuf,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rules {
    Specification,
    /// As other hosts do: any readable `SKILL.md` counts, and `place` may itself be a skill.
    Lenient,
}

/// A cause and its fix.
type Fault = (String, &'static str);

pub fn discover(folder: &Folder, place: &str, rules: Rules, diagnostics: &mut Vec<Diagnostic>) -> Vec<Skill> {
    if place == "skills" && !folder.has(place) {
        return Vec::new();
    }
    let mut skills = Vec::new();
    for relative in
        skill_folders(folder, place, rules).map_err(|problem| diagnostics.push(*problem)).unwrap_or_default()
    {
        let file = folder.path.join(&relative).join(SKILL_FILE);
        let skill = match folder.reach(&format!("{relative}/{SKILL_FILE}")) {
            Ok(_) => read(&file, rules),
            Err(_) => Err(("its SKILL.md leads outside the plugin".to_owned(), "keep the real file inside the plugin")),
        };
        match skill {
            Ok(skill) => skills.push(skill),
            Err((cause, help)) => {
                let message = format!("the skill in {relative} is skipped: {cause}");
                diagnostics.push(Diagnostic::warning(Code::SkillSkipped, &file, message, help));
            }
        }
    }
    skills
}

fn skill_folders(folder: &Folder, place: &str, rules: Rules) -> Result<Vec<String>, document::Problem> {
    let place = if place.is_empty() { "." } else { place };
    let path = folder.reach(place)?;
    if rules == Rules::Lenient && path.join(SKILL_FILE).is_file() {
        return Ok(vec![place.to_owned()]);
    }
    let listing = std::fs::read_dir(&path).map_err(|error| {
        let message = format!("no skills are read from `{place}`: {}", text::cause(&error));
        Diagnostic::error(Code::FileUnreadable, &path, message, "make it a folder with one subfolder for each skill")
    })?;
    let holding_a_skill = listing.flatten().filter(|entry| entry.path().join(SKILL_FILE).is_file());
    let mut found: Vec<_> = holding_a_skill.map(|entry| format!("{place}/{}", entry.file_name().display())).collect();
    found.sort();
    Ok(found)
}

fn read(file: &Path, rules: Rules) -> Result<Skill, Fault> {
    let content = document::read_text(file, document::MAX_BYTES)
        .map_err(|problem| (problem.message, "save it as a UTF-8 file of at most 1 MiB"))?;
    let name = file.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy().into_owned();
    let fields = match rules {
        Rules::Specification => front_matter(&content).and_then(|fields| check(&fields, &name).map(|()| fields))?,
        Rules::Lenient => front_matter(&content).unwrap_or_default(),
    };
    let description = fields.get("description").and_then(Field::text).unwrap_or_default().trim().to_owned();
    Ok(Skill { name, description, file: file.to_owned() })
}

fn check(fields: &BTreeMap<String, Field>, folder_name: &str) -> Result<(), Fault> {
    let text_within = |key: &str, longest: usize| match fields.get(key).and_then(Field::text).map(str::trim) {
        Some(text) if (1..=longest).contains(&text.chars().count()) => Ok(text),
        _ => Err((format!("`{key}` must be text of 1 to {longest} characters"), "correct it in the front matter")),
    };
    let name = text_within("name", 64)?;
    let is_word = |word: &str| !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() && !c.is_uppercase());
    if !name.split('-').all(is_word) {
        return Err((
            format!("`{name}` is not a valid name"),
            "use lowercase letters and digits, joined by single hyphens",
        ));
    }
    if name != folder_name {
        return Err((format!("its name `{name}` is not its folder's"), "give the skill and its folder the same name"));
    }
    text_within("description", 1024)?;
    if fields.contains_key("compatibility") {
        text_within("compatibility", 500)?;
    }
    match fields.get("metadata") {
        Some(Field::Text(_) | Field::List) => {
            Err(("`metadata` is not a mapping".to_owned(), "write `key: value` lines under it"))
        }
        _ => Ok(()),
    }
}

enum Field {
    Text(String),
    Mapping,
    List,
    /// Null, or an alias.
    Other,
}

impl Field {
    fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }
}

/// The top-level fields. They are read as events, since building the tree would expand aliases without bound.
fn front_matter(content: &str) -> Result<BTreeMap<String, Field>, Fault> {
    let content = content.replace("\r\n", "\n");
    // YAML takes a bare carriage return as a line break too.
    let mut lines = content.split(['\n', '\r']);
    let is_fence = |line: &str| line.trim_end() == "---";
    if !lines.next().is_some_and(is_fence) || !lines.clone().any(is_fence) {
        let help = "start the file with `name` and `description` between two `---` lines";
        return Err(("it has no front matter".to_owned(), help));
    }
    let yaml = lines.take_while(|line| !is_fence(line)).collect::<Vec<_>>().join("\n");
    let mut parser = Parser::new_from_str(&yaml);
    let (mut fields, mut key, mut depth) = (BTreeMap::new(), None, 0_usize);
    loop {
        let (event, _) = parser.next_token().map_err(|error| {
            let cause = format!("its front matter is not YAML at line {}: {}", error.marker().line() + 1, error.info());
            (cause, "put a value that holds `: ` in quotes")
        })?;
        let is_top_level = depth == 1;
        let field = match event {
            Event::StreamEnd => return Ok(fields),
            Event::Scalar(text, TScalarStyle::Plain, ..) if matches!(&*text, "" | "~" | "null") => Field::Other,
            Event::Scalar(text, ..) => Field::Text(text),
            Event::Alias(_) => Field::Other,
            Event::MappingStart(..) => Field::Mapping,
            Event::SequenceStart(..) => Field::List,
            Event::MappingEnd | Event::SequenceEnd => {
                depth = depth.saturating_sub(1);
                continue;
            }
            _ => continue,
        };
        depth += usize::from(matches!(field, Field::Mapping | Field::List));
        if is_top_level {
            match key.take() {
                Some(key) => drop(fields.insert(key, field)),
                None => key = Some(field.text().unwrap_or_default().to_owned()),
            }
        }
    }
}
