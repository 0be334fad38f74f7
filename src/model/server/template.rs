//! Text with holes for what is known only at launch: variables, the home folder and the project.

use std::fmt;
use std::path::{Path, PathBuf};

use url::form_urlencoded;

use crate::base::host::Host;

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Template {
    segments: Vec<Segment>,

    /// What stands for it in the digest that credentials are bound to.
    identity: Option<String>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Segment {
    Text(String),
    Hole(Hole),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Hole {
    Variable(Variable),

    /// A leading `~`.
    Home,

    /// `name` is the placeholder's, as it is written.
    Project {
        name: String,
        form: FolderForm,
    },

    /// What a file holds, which is mostly a secret.
    File {
        path: PathBuf,
        content: String,
    },
}

/// How a folder is written into a text.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum FolderForm {
    Path,
    UrlEncodedPath,
    Name,
}

impl FolderForm {
    pub fn spell(self, folder: &Path) -> String {
        let path = folder.to_string_lossy();
        match self {
            Self::Path => path.into_owned(),
            Self::UrlEncodedPath => form_urlencoded::byte_serialize(path.as_bytes()).collect(),
            Self::Name => {
                let name = folder.file_name().unwrap_or_default();
                name.to_string_lossy().into_owned()
            }
        }
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Variable {
    pub name: String,

    /// Whether plugdeck's own environment may fill it, without a `passEnv`.
    pub is_inherited: bool,

    pub fallback: Fallback,

    /// Its plugin describes it as a number, a choice or a path, which logs need not hide.
    pub is_plain: bool,

    /// Where it is a whole argument, each of its values becomes one.
    pub is_list: bool,
}

/// What stands for a variable that has no value.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Fallback {
    /// Nothing: the server cannot start without it.
    Required,

    /// Empty text, since the plugin calls it optional.
    Blank,

    Default(Template),

    /// What an agent leaves in its place, which is hardly what the entry's author meant.
    Unset(String),

    /// The value in an agent's own settings. It may be a secret, so it is never shown.
    Supplied(String),
}

impl Variable {
    /// One that only the user can give.
    pub fn given(name: &str, fallback: Fallback) -> Self {
        Self {
            name: name.to_owned(),
            is_inherited: false,
            fallback,
            is_plain: false,
            is_list: false,
        }
    }

    /// One that an agent takes from its environment.
    pub fn inherited(name: &str, fallback: Fallback) -> Self {
        Self {
            is_inherited: true,
            ..Self::given(name, fallback)
        }
    }

    pub fn inherited_value<'a>(&self, host: &'a Host) -> Option<&'a str> {
        match self.name.as_str() {
            _ if !self.is_inherited => None,
            // Windows has a home folder, but seldom this variable.
            "HOME" => host.home.to_str(),
            name => host.var(name),
        }
    }
}

impl Template {
    pub fn literal(text: impl Into<String>) -> Self {
        Self {
            segments: vec![Segment::Text(text.into())],
            identity: None,
        }
    }

    pub fn push_text(&mut self, text: &str) {
        if let Some(Segment::Text(last)) = self.segments.last_mut() {
            last.push_str(text);
        } else if !text.is_empty() {
            self.segments.push(Segment::Text(text.to_owned()));
        }
    }

    pub fn push_hole(&mut self, hole: Hole) {
        self.segments.push(Segment::Hole(hole));
    }

    pub fn push_variable(&mut self, variable: Variable) {
        self.push_hole(Hole::Variable(variable));
    }

    /// The whole text, when it has no holes.
    pub fn as_literal(&self) -> Option<&str> {
        match &self.segments[..] {
            [] => Some(""),
            [Segment::Text(text)] => Some(text),
            _ => None,
        }
    }

    /// Whether it is nothing but a variable that holds several values.
    pub fn is_list(&self) -> bool {
        matches!(&self.segments[..], [Segment::Hole(Hole::Variable(only))] if only.is_list)
    }

    /// The hole that it starts with, if it does.
    pub fn leading_hole(&self) -> Option<&Hole> {
        self.segments.first()?.hole()
    }

    /// Every hole, also those inside defaults.
    pub fn holes(&self) -> Vec<&Hole> {
        let mut holes = Vec::new();
        for hole in self.segments.iter().filter_map(Segment::hole) {
            holes.push(hole);
            if let Some(Fallback::Default(default)) = hole.fallback() {
                holes.extend(default.holes());
            }
        }
        holes
    }

    /// The variables that it cannot be filled without.
    pub fn missing(&self, has_value: &dyn Fn(&Variable) -> bool) -> Vec<&str> {
        let holes = self.segments.iter().filter_map(Segment::hole);

        let mut missing = Vec::new();
        for variable in holes.filter_map(Hole::variable) {
            match &variable.fallback {
                _ if has_value(variable) => {}
                Fallback::Required => missing.push(variable.name.as_str()),
                Fallback::Blank | Fallback::Unset(_) | Fallback::Supplied(_) => {}
                Fallback::Default(default) => missing.extend(default.missing(has_value)),
            }
        }
        missing
    }

    /// For a text that is of no use with its optional variables left blank.
    pub fn require_blanks(&mut self) {
        for segment in &mut self.segments {
            let Segment::Hole(Hole::Variable(variable)) = segment else {
                continue;
            };
            match &mut variable.fallback {
                Fallback::Blank => variable.fallback = Fallback::Required,
                Fallback::Default(default) => default.require_blanks(),
                Fallback::Required | Fallback::Unset(_) | Fallback::Supplied(_) => {}
            }
        }
    }

    /// Fills each hole from `value_of`, or else its fallback. Values are not expanded in turn.
    ///
    /// The error is the first hole that has neither.
    pub fn fill(&self, value_of: &dyn Fn(&Hole) -> Option<String>) -> Result<String, &Hole> {
        let mut filled = String::new();
        for segment in &self.segments {
            match segment {
                Segment::Text(text) => filled.push_str(text),
                Segment::Hole(hole) => filled.push_str(&hole.fill(value_of)?),
            }
        }
        Ok(filled)
    }

    pub fn set_identity(&mut self, identity: String) {
        self.identity = Some(identity);
    }

    /// Text that differs whenever the declaration does, and is the same in every project.
    pub fn identity(&self) -> String {
        match &self.identity {
            Some(identity) => identity.clone(),
            None => self.to_string().replace('$', "$$"),
        }
    }
}

impl Segment {
    fn hole(&self) -> Option<&Hole> {
        match self {
            Self::Text(_) => None,
            Self::Hole(hole) => Some(hole),
        }
    }
}

impl Hole {
    pub fn variable(&self) -> Option<&Variable> {
        match self {
            Self::Variable(variable) => Some(variable),
            Self::Home | Self::Project { .. } | Self::File { .. } => None,
        }
    }

    fn fallback(&self) -> Option<&Fallback> {
        Some(&self.variable()?.fallback)
    }

    fn fill(&self, value_of: &dyn Fn(&Self) -> Option<String>) -> Result<String, &Self> {
        if let Some(value) = value_of(self) {
            return Ok(value);
        }

        match self.fallback() {
            Some(Fallback::Default(default)) => default.fill(value_of),
            Some(Fallback::Unset(text) | Fallback::Supplied(text)) => Ok(text.clone()),
            Some(Fallback::Blank) => Ok(String::new()),
            Some(Fallback::Required) | None => Err(self),
        }
    }
}

impl fmt::Display for Hole {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Home => formatter.write_str("~"),
            Self::Project { name, .. } => write!(formatter, "${{{name}}}"),
            Self::File { path, .. } => write!(formatter, "{{file:{}}}", path.display()),
            Self::Variable(Variable { name, fallback, .. }) => match fallback {
                Fallback::Required | Fallback::Unset(_) | Fallback::Supplied(_) => {
                    write!(formatter, "${{{name}}}")
                }
                Fallback::Blank => write!(formatter, "${{{name}:-}}"),
                Fallback::Default(default) => write!(formatter, "${{{name}:-{default}}}"),
            },
        }
    }
}

impl fmt::Display for Template {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        for segment in &self.segments {
            match segment {
                Segment::Text(text) => formatter.write_str(text)?,
                Segment::Hole(hole) => hole.fmt(formatter)?,
            }
        }
        Ok(())
    }
}
