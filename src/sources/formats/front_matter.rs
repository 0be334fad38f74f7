//! The top-level fields of a Markdown file's YAML front matter.
//!
//! They are read as events, since building the tree would expand aliases without bound.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use yaml_rust2::parser::{Event, Parser};
use yaml_rust2::scanner::TScalarStyle;

pub type Fields = BTreeMap<Rc<str>, FrontMatterField>;

/// A cause and its fix.
pub type FrontMatterError = (String, &'static str);

#[derive(Clone)]
pub enum FrontMatterField {
    Null,
    Text(Rc<str>),
    List,
    /// A flat one holds no list or mapping.
    Mapping {
        is_flat: bool,
    },
}

impl FrontMatterField {
    pub fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self {
            Some(text)
        } else {
            None
        }
    }
}

pub fn read(content: &str) -> Result<Fields, FrontMatterError> {
    let content = content.replace("\r\n", "\n");
    // YAML takes a bare carriage return as a line break too.
    let mut lines = content.split(['\n', '\r']);
    let is_fence = |line: &str| line.trim_end() == "---";
    if !lines.next().is_some_and(is_fence) || !lines.clone().any(is_fence) {
        let help = "start the file with `name` and `description` between two `---` lines";
        return Err(("it has no front matter".to_owned(), help));
    }
    let yaml = lines
        .take_while(|line| !is_fence(line))
        .collect::<Vec<_>>()
        .join("\n");
    let mut fields = Fields::new();
    for pair in keys_and_values(&yaml)?.chunks(2) {
        if let [FrontMatterField::Text(key), value] = pair
            && fields.insert(key.clone(), value.clone()).is_some()
        {
            return Err((
                format!("its front matter has `{key}` twice"),
                "remove one of them",
            ));
        }
    }
    Ok(fields)
}

/// What the outermost mapping holds: each key, and then its value.
fn keys_and_values(yaml: &str) -> Result<Vec<FrontMatterField>, FrontMatterError> {
    let mut parser = Parser::new_from_str(yaml);
    let (mut top_level, mut anchors, mut depth) = (Vec::new(), HashMap::new(), 0_usize);
    loop {
        let (event, _) = parser.next_token().map_err(|error| {
            let cause = format!(
                "its front matter is not YAML at line {}: {}",
                error.marker().line() + 1,
                error.info()
            );
            (cause, "put a value that holds `: ` in quotes")
        })?;
        let opens = matches!(event, Event::MappingStart(..) | Event::SequenceStart(..));
        let (field, anchor) = match event {
            Event::StreamEnd => return Ok(top_level),
            Event::Scalar(text, TScalarStyle::Plain, anchor, _) if is_null(&text) => {
                (FrontMatterField::Null, Some(anchor))
            }
            Event::Scalar(text, _, anchor, _) => {
                (FrontMatterField::Text(text.into()), Some(anchor))
            }
            Event::MappingStart(anchor, _) => {
                (FrontMatterField::Mapping { is_flat: true }, Some(anchor))
            }
            Event::SequenceStart(anchor, _) => (FrontMatterField::List, Some(anchor)),
            Event::Alias(anchor) => (
                anchors
                    .get(&anchor)
                    .cloned()
                    .unwrap_or(FrontMatterField::Null),
                None,
            ),
            Event::MappingEnd | Event::SequenceEnd => {
                depth = depth.saturating_sub(1);
                continue;
            }
            _ => continue,
        };
        anchors.extend(anchor.map(|anchor| (anchor, field.clone())));
        match (depth, field, top_level.last_mut()) {
            (0, FrontMatterField::Mapping { .. }, _) => {}
            (0, ..) => {
                return Err((
                    "its front matter is not a mapping".to_owned(),
                    "write `key: value` lines in it",
                ));
            }
            (1, field, _) => top_level.push(field),
            (
                _,
                FrontMatterField::List | FrontMatterField::Mapping { .. },
                Some(FrontMatterField::Mapping { is_flat }),
            ) => *is_flat = false,
            _ => {}
        }
        depth += usize::from(opens);
    }
}

fn is_null(plain: &str) -> bool {
    matches!(plain, "" | "~" | "null" | "Null" | "NULL")
}
