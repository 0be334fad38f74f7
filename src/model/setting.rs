//! The settings that a plugin asks its user for. Their values are stored as its servers' variables.

use serde::{Deserialize, Serialize};

use crate::base::host::Host;

/// What stands between the values of a setting that takes several.
pub const LIST_SEPARATOR: char = ',';

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct DeclaredSetting {
    /// That of the variable.
    pub name: String,

    pub title: Option<String>,
    pub description: String,
    pub kind: SettingKind,
    pub is_required: bool,
    pub is_secret: bool,
    pub is_list: bool,

    /// Only to be shown, and so never that of a secret.
    pub default: Option<String>,

    /// The keys of the servers that use it.
    pub servers: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum SettingKind {
    #[default]
    Text,

    /// With its bounds as they are written.
    Number {
        min: Option<String>,
        max: Option<String>,
    },

    Path,
    Choice(Vec<String>),
}

impl SettingKind {
    pub fn boolean() -> Self {
        Self::Choice(vec!["true".to_owned(), "false".to_owned()])
    }
}

impl DeclaredSetting {
    /// For a variable that a server reads, and that no manifest describes.
    pub fn undescribed(name: &str, is_required: bool) -> Self {
        Self {
            name: name.to_owned(),
            is_required,
            is_secret: true,
            ..Self::default()
        }
    }

    pub fn label(&self) -> &str {
        self.title.as_deref().unwrap_or(&self.name)
    }

    /// Free text may be a key that its author forgot to mark.
    pub fn may_be_shown(&self) -> bool {
        !self.is_secret && self.kind != SettingKind::Text
    }

    /// What it is for, and how to write it.
    pub fn explanation(&self) -> String {
        let mut sentences = Vec::new();
        sentences.extend(self.kind.limits());
        if self.is_list {
            sentences.push("Several go between commas.".to_owned());
        }
        if let Some(default) = &self.default {
            sentences.push(format!("Default: {default}."));
        }
        sentences.push(self.description.trim().to_owned());
        sentences.join(" ").trim_end().to_owned()
    }

    /// The value to store for typed text. The error never quotes that text.
    pub fn parse(&self, typed: &str, host: &Host) -> Result<String, String> {
        let parse_one = |item: &str| {
            let parsed = self.kind.parse(item.trim(), host);
            parsed.map_err(|demand| format!("{} {demand}", self.label()))
        };
        if !self.is_list {
            return parse_one(typed);
        }

        let items: Result<Vec<_>, _> = list_items(typed).map(parse_one).collect();
        Ok(items?.join(&LIST_SEPARATOR.to_string()))
    }
}

impl SettingKind {
    fn limits(&self) -> Option<String> {
        match self {
            Self::Choice(choices) => Some(format!("One of {}.", choices.join(", "))),
            Self::Number {
                min: Some(min),
                max: Some(max),
            } => Some(format!("From {min} to {max}.")),
            _ => None,
        }
    }

    fn parse(&self, typed: &str, host: &Host) -> Result<String, String> {
        let typed = match typed {
            "y" | "yes" if *self == Self::boolean() => "true",
            "n" | "no" if *self == Self::boolean() => "false",
            other => other,
        };

        match self {
            Self::Text => {}
            Self::Number { min, max } => check_number(typed, min.as_deref(), max.as_deref())?,
            Self::Choice(choices) if choices.iter().any(|choice| choice == typed) => {}
            Self::Choice(choices) => return Err(format!("must be one of {}", choices.join(", "))),

            // The server runs in another folder than this one.
            Self::Path => {
                let path = std::path::absolute(host.expand_home(typed));
                let path = path.map_err(|_| "must be a path".to_owned())?;
                return Ok(path.to_string_lossy().into_owned());
            }
        }
        Ok(typed.to_owned())
    }
}

pub fn list_items(joined: &str) -> impl Iterator<Item = &str> {
    let items = joined.split(LIST_SEPARATOR).map(str::trim);
    items.filter(|item| !item.is_empty())
}

fn check_number(typed: &str, min: Option<&str>, max: Option<&str>) -> Result<(), String> {
    let as_number = |text: &str| text.parse::<f64>().ok().filter(|it| it.is_finite());
    let number = as_number(typed).ok_or("must be a number")?;

    if let Some(min) = min.and_then(as_number).filter(|min| number < *min) {
        return Err(format!("must be at least {min}"));
    }
    if let Some(max) = max.and_then(as_number).filter(|max| number > *max) {
        return Err(format!("must be at most {max}"));
    }
    Ok(())
}
