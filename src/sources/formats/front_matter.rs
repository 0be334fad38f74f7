//! Reads the top-level fields of a Markdown file's YAML front matter.
//!
//! The YAML is read as events, since building the tree would expand aliases without bound.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use serde_json::Value;
use yaml_rust2::parser::{Event, Parser};
use yaml_rust2::scanner::{ScanError, TScalarStyle};
use yaml_rust2::{Yaml, YamlLoader};

pub const NO_BREAK_SPACE: char = '\u{a0}';

const MAX_DEPTH: usize = 32;

pub type FrontMatter = BTreeMap<Rc<str>, FrontMatterField>;

pub struct FrontMatterError {
    pub cause: String,
    pub help: &'static str,
}

impl FrontMatterError {
    pub fn new(cause: impl Into<String>, help: &'static str) -> Self {
        Self {
            cause: cause.into(),
            help,
        }
    }
}

/// A top-level value. Of a list or a mapping, only the shape is kept.
#[derive(Clone)]
pub enum FrontMatterField {
    Null,
    Text(Rc<str>),
    List,
    Mapping {
        /// Whether it holds no list or mapping.
        is_flat: bool,
    },
}

impl FrontMatterField {
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn is_collection(&self) -> bool {
        matches!(self, Self::List | Self::Mapping { .. })
    }
}

pub fn read(content: &str) -> Result<FrontMatter, FrontMatterError> {
    let Some(yaml) = text_between_fences(content) else {
        let help = "start the file with `name` and `description` between two `---` lines";
        return Err(FrontMatterError::new("it has no front matter", help));
    };

    parse_fields(&yaml)
}

/// All of it, as JSON. `None` also if it has an alias, or is nested absurdly deep.
pub fn to_json(content: &str) -> Option<Value> {
    let yaml = text_between_fences(content)?;

    let mut parser = Parser::new_from_str(&yaml);
    let mut depth = 0;
    loop {
        match parser.next_token().ok()?.0 {
            Event::StreamEnd => break,
            Event::Alias(_) => return None,
            Event::MappingStart(..) | Event::SequenceStart(..) if depth == MAX_DEPTH => {
                return None;
            }
            Event::MappingStart(..) | Event::SequenceStart(..) => depth += 1,
            Event::MappingEnd | Event::SequenceEnd => depth -= 1,
            _ => {}
        }
    }

    yaml_to_json(YamlLoader::load_from_str(&yaml).ok()?.first()?)
}

fn yaml_to_json(yaml: &Yaml) -> Option<Value> {
    Some(match yaml {
        Yaml::String(text) => text.as_str().into(),
        Yaml::Integer(number) => (*number).into(),
        Yaml::Real(_) => yaml.as_f64()?.into(),
        Yaml::Boolean(flag) => (*flag).into(),
        Yaml::Null => Value::Null,
        Yaml::Array(items) => items.iter().map(yaml_to_json).collect::<Option<_>>()?,
        Yaml::Hash(members) => {
            let member =
                |(key, value): (&Yaml, _)| Some((key.as_str()?.to_owned(), yaml_to_json(value)?));
            Value::Object(members.iter().map(member).collect::<Option<_>>()?)
        }
        Yaml::Alias(_) | Yaml::BadValue => return None,
    })
}

/// Lowercase letters and digits, joined by single hyphens, as Agent Skills has it.
pub fn is_skill_name(name: &str) -> bool {
    let is_allowed = |c: char| c.is_alphanumeric() && !c.is_uppercase();
    name.split('-')
        .all(|word| !word.is_empty() && word.chars().all(is_allowed))
}

/// Reads what can be read of front matter that is not quite YAML. Each field stands alone, so that
/// a mistake in one costs no other.
pub fn read_leniently(content: &str) -> FrontMatter {
    let content = content.trim_start().replace(NO_BREAK_SPACE, " ");
    let yaml = text_between_fences(&content).unwrap_or_default();
    if let Ok(fields) = parse_fields(&yaml) {
        return fields;
    }

    let mut fields = FrontMatter::new();
    for entry in top_level_entries(&yaml) {
        if let Ok(parsed) = parse_fields(&entry) {
            fields.extend(parsed);
        } else if let Some((key, value)) = entry.split_once(':') {
            // Most often a description that holds `: ` and has no quotes.
            let words: Vec<&str> = value.split_whitespace().collect();
            fields.insert(key.into(), FrontMatterField::Text(words.join(" ").into()));
        }
    }
    fields
}

/// Each line that starts in the first column, with the indented lines below it.
fn top_level_entries(yaml: &str) -> Vec<String> {
    let mut entries: Vec<String> = Vec::new();
    for line in yaml.split_inclusive('\n') {
        match entries.last_mut() {
            Some(entry) if line.starts_with(char::is_whitespace) => entry.push_str(line),
            _ => entries.push(line.to_owned()),
        }
    }
    entries
}

fn parse_fields(yaml: &str) -> Result<FrontMatter, FrontMatterError> {
    let mut fields = FrontMatter::new();
    for pair in parse_keys_and_values(yaml)?.chunks(2) {
        let [FrontMatterField::Text(key), value] = pair else {
            continue;
        };

        let earlier = fields.insert(key.clone(), value.clone());
        if earlier.is_some() {
            let cause = format!("its front matter has `{key}` twice");
            return Err(FrontMatterError::new(cause, "remove one of them"));
        }
    }
    Ok(fields)
}

/// The lines between a `---` on the first line and the next `---`.
fn text_between_fences(content: &str) -> Option<String> {
    let is_fence = |line: &str| line.trim_end() == "---";
    let content = content.replace("\r\n", "\n");

    // YAML takes a bare carriage return as a line break too.
    let mut lines = content.split(['\n', '\r']);
    if !is_fence(lines.next()?) {
        return None;
    }

    let length = lines.clone().position(is_fence)?;
    let yaml_lines: Vec<_> = lines.take(length).collect();
    Some(yaml_lines.join("\n"))
}

/// What the outermost mapping holds: each key, followed by its value.
fn parse_keys_and_values(yaml: &str) -> Result<Vec<FrontMatterField>, FrontMatterError> {
    let mut parser = Parser::new_from_str(yaml);
    let mut collector = FieldCollector::default();

    loop {
        let (event, _position) = parser.next_token().map_err(syntax_error)?;
        if matches!(event, Event::StreamEnd) {
            return Ok(collector.keys_and_values);
        }
        collector.handle(event)?;
    }
}

fn syntax_error(error: ScanError) -> FrontMatterError {
    // The opening fence is the file's first line.
    let line = error.marker().line() + 1;
    let detail = error.info();
    let cause = format!("its front matter is not YAML at line {line}: {detail}");
    FrontMatterError::new(cause, "put a value that holds `: ` in quotes")
}

/// Follows the parser's events, and keeps what lies directly in the outermost mapping.
#[derive(Default)]
struct FieldCollector {
    keys_and_values: Vec<FrontMatterField>,

    /// What an alias stands for, by the id of its anchor.
    anchors: HashMap<usize, FrontMatterField>,

    /// How many lists and mappings are open.
    depth: usize,
}

impl FieldCollector {
    fn handle(&mut self, event: Event) -> Result<(), FrontMatterError> {
        match event {
            Event::Scalar(text, style, anchor, _) => self.add_anchored(scalar(text, style), anchor),
            Event::MappingStart(anchor, _) => {
                self.open(FrontMatterField::Mapping { is_flat: true }, anchor)
            }
            Event::SequenceStart(anchor, _) => self.open(FrontMatterField::List, anchor),
            Event::MappingEnd | Event::SequenceEnd => {
                self.depth = self.depth.saturating_sub(1);
                Ok(())
            }
            Event::Alias(anchor) => {
                let target = self.anchors.get(&anchor).cloned();
                self.add(target.unwrap_or(FrontMatterField::Null))
            }
            _ => Ok(()),
        }
    }

    fn open(&mut self, field: FrontMatterField, anchor: usize) -> Result<(), FrontMatterError> {
        self.add_anchored(field, anchor)?;
        self.depth += 1;
        Ok(())
    }

    fn add_anchored(
        &mut self,
        field: FrontMatterField,
        anchor: usize,
    ) -> Result<(), FrontMatterError> {
        self.anchors.insert(anchor, field.clone());
        self.add(field)
    }

    fn add(&mut self, field: FrontMatterField) -> Result<(), FrontMatterError> {
        match self.depth {
            0 if matches!(field, FrontMatterField::Mapping { .. }) => {}
            0 => {
                let cause = "its front matter is not a mapping";
                let help = "write `key: value` lines in it";
                return Err(FrontMatterError::new(cause, help));
            }
            1 => self.keys_and_values.push(field),
            _ if field.is_collection() => self.mark_last_as_nested(),
            _ => {}
        }
        Ok(())
    }

    fn mark_last_as_nested(&mut self) {
        if let Some(FrontMatterField::Mapping { is_flat }) = self.keys_and_values.last_mut() {
            *is_flat = false;
        }
    }
}

fn scalar(text: String, style: TScalarStyle) -> FrontMatterField {
    let spells_null = matches!(text.as_str(), "" | "~" | "null" | "Null" | "NULL");
    if spells_null && style == TScalarStyle::Plain {
        FrontMatterField::Null
    } else {
        FrontMatterField::Text(text.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_description_is_found_in_front_matter_that_is_not_quite_yaml() {
        let cases = [
            ("description:\u{a0}Ships\u{a0}it", "Ships it"),
            (
                "description: Use when: asked\n  to ship",
                "Use when: asked to ship",
            ),
            (
                "argument-hint: [a] [b]\ndescription: 'Ships: it'",
                "Ships: it",
            ),
            (
                "allowed-tools:\n- Read\nx: *y\ndescription: >-\n  Ships\n  it",
                "Ships it",
            ),
            ("description: old\ndescription: new", "new"),
        ];

        for (yaml, description) in cases {
            let fields = read_leniently(&format!("---\nname: s\n{yaml}\n---\n"));
            assert_eq!(fields["description"].text(), Some(description), "{yaml}");
        }
    }
}
