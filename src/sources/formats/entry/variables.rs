//! The variables that a manifest declares, in any host's way of doing that.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};

use super::placeholder::USER_CONFIG_PREFIX;
use crate::base::document::{Member, Node, NodeKind};
use crate::base::redact;
use crate::model::setting::{DeclaredSetting, LIST_SEPARATOR, SettingKind};

/// A long default that is used many times would make a small file take gigabytes.
const MAX_DEFAULT_BYTES_USED: usize = 8 << 20;

#[derive(Default)]
pub struct DeclaredVariables {
    /// As the user is asked for them, in the manifest's order.
    settings: Vec<DeclaredSetting>,

    /// Where each is in `settings`, by the variable's name.
    positions: BTreeMap<String, usize>,

    /// By the variable's name.
    defaults: BTreeMap<String, String>,

    /// Those of options that take several values, joined with commas.
    list_defaults: BTreeMap<String, String>,

    /// The placeholders that name one of them, such as `user_config.token`.
    placeholders: BTreeSet<String>,

    /// Those of them that may stay blank.
    optional: BTreeSet<String>,

    /// Its host starts a server whatever variables that lacks.
    are_all_optional: bool,

    default_bytes_used: Cell<usize>,
}

impl DeclaredVariables {
    /// Claude's `userConfig`, and Cursor's `variables`.
    pub fn read(manifest: &Node) -> Self {
        let mut declared = Self::default();
        if let Some(options) = manifest.get("userConfig") {
            declared.read_user_config(options);
        }
        if let Some(schema) = manifest.get("variables") {
            declared.read_schema(schema);
        }
        declared
    }

    /// A desktop bundle's `user_config`.
    pub fn of_bundle(manifest: &Node) -> Self {
        let mut declared = Self::default();
        if let Some(options) = manifest.get("user_config") {
            declared.read_user_config(options);
        }
        declared
    }

    /// A Gemini CLI extension's `settings`.
    pub fn of_extension(manifest: &Node) -> Self {
        let mut declared = Self {
            are_all_optional: true,
            ..Self::default()
        };

        for item in manifest.get("settings").map_or(&[][..], Node::items) {
            if let Some(name) = item.text("envVar") {
                let setting = DeclaredSetting {
                    title: item.text("name").map(str::to_owned),
                    ..describe(name, item)
                };
                declared.add(name.to_owned(), setting);
            }
        }
        declared
    }

    /// Declares `${user_config.NAME}`, and returns that placeholder.
    pub fn add_option(&mut self, setting: DeclaredSetting) -> String {
        if let Some(default) = &setting.default {
            self.defaults.insert(setting.name.clone(), default.clone());
        }

        let placeholder = format!("{USER_CONFIG_PREFIX}{}", setting.name);
        self.add(placeholder.clone(), setting);
        format!("${{{placeholder}}}")
    }

    pub fn settings(&self) -> &[DeclaredSetting] {
        &self.settings
    }

    /// An option is optional unless it says otherwise.
    fn read_user_config(&mut self, options: &Node) {
        for option in options.members() {
            let required = option.value.get("required").map(|flag| &flag.kind);
            let setting = DeclaredSetting {
                is_required: !matches!(required, None | Some(NodeKind::Bool(false))),
                default: self.read_default(option),
                ..describe(&option.key, &option.value)
            };
            self.add(format!("{USER_CONFIG_PREFIX}{}", option.key), setting);
        }
    }

    /// Cursor's are a JSON Schema.
    fn read_schema(&mut self, schema: &Node) {
        let required = schema.get("required").map(Node::items).unwrap_or_default();
        let required: BTreeSet<&str> = required.iter().filter_map(Node::as_str).collect();

        let properties = schema.get("properties").map(Node::members);
        for property in properties.unwrap_or_default() {
            let setting = DeclaredSetting {
                is_required: required.contains(property.key.as_str()),
                default: self.read_default(property),
                ..describe(&property.key, &property.value)
            };
            self.add(property.key.clone(), setting);
        }
    }

    fn add(&mut self, placeholder: String, mut setting: DeclaredSetting) {
        if !setting.is_required {
            self.optional.insert(placeholder.clone());
        }
        self.placeholders.insert(placeholder);

        // Nobody has to give what has a default.
        setting.is_required &= setting.default.is_none();
        setting.is_secret |=
            setting.kind == SettingKind::Text && redact::names_a_credential(&setting.name);
        setting
            .default
            .take_if(|it| setting.is_secret || it.is_empty());

        if !self.positions.contains_key(&setting.name) {
            let position = self.settings.len();
            self.positions.insert(setting.name.clone(), position);
            self.settings.push(setting);
        }
    }

    /// Records the variable's default, and returns it.
    fn read_default(&mut self, variable: &Member) -> Option<String> {
        let default = variable.value.get("default")?;
        let name = variable.key.clone();

        if matches!(default.kind, NodeKind::Array(_)) {
            let items: Vec<String> = default.items().iter().filter_map(Node::to_text).collect();
            let joined = items.join(&LIST_SEPARATOR.to_string());
            self.list_defaults.insert(name, joined.clone());
            return Some(joined);
        }

        let text = default.to_text()?;
        self.defaults.insert(name, text.clone());
        Some(text)
    }

    pub(super) fn setting(&self, variable: &str) -> Option<&DeclaredSetting> {
        self.settings.get(*self.positions.get(variable)?)
    }

    pub(super) fn is_setting(&self, placeholder: &str) -> bool {
        self.placeholders.contains(placeholder)
    }

    pub(super) fn is_optional(&self, placeholder: &str) -> bool {
        self.are_all_optional || self.optional.contains(placeholder)
    }

    pub(super) fn default_of(&self, variable: &str) -> Option<&str> {
        self.count_use(self.defaults.get(variable)?)
    }

    pub(super) fn list_default_of(&self, variable: &str) -> Option<&str> {
        self.count_use(self.list_defaults.get(variable)?)
    }

    /// Whether defaults have been left out, since they came to too much text.
    pub(super) fn are_overused(&self) -> bool {
        self.default_bytes_used.get() > MAX_DEFAULT_BYTES_USED
    }

    fn count_use<'a>(&self, default: &'a str) -> Option<&'a str> {
        let used = self.default_bytes_used.get().saturating_add(default.len());
        self.default_bytes_used.set(used);
        (!self.are_overused()).then_some(default)
    }
}

/// What the hosts' descriptions of a setting have in common.
fn describe(name: &str, fields: &Node) -> DeclaredSetting {
    let is_set = |key| fields.get(key).and_then(Node::as_bool) == Some(true);

    DeclaredSetting {
        name: name.to_owned(),
        title: fields.text("title").map(str::to_owned),
        description: fields.text("description").unwrap_or_default().to_owned(),
        kind: read_kind(fields),
        is_secret: is_set("sensitive") || is_set("writeOnly"),
        is_list: is_set("multiple"),
        ..DeclaredSetting::default()
    }
}

fn read_kind(fields: &Node) -> SettingKind {
    let choices = fields.get("enum").map_or(&[][..], Node::items);
    if !choices.is_empty() {
        return SettingKind::Choice(choices.iter().filter_map(Node::to_text).collect());
    }

    let bound = |keys: [&str; 2]| keys.iter().find_map(|key| fields.get(key)?.to_text());
    match fields.text("type") {
        Some("boolean") => SettingKind::boolean(),
        Some("directory" | "file") => SettingKind::Path,
        Some("number" | "integer") => SettingKind::Number {
            min: bound(["min", "minimum"]),
            max: bound(["max", "maximum"]),
        },
        _ => SettingKind::Text,
    }
}
