//! The variables that a manifest declares: Claude's `userConfig`, and Cursor's `variables`.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};

use super::placeholder::USER_CONFIG_PREFIX;
use crate::base::document::{Member, Node, NodeKind};

/// A long default that is used many times would make a small file take gigabytes.
const MAX_DEFAULT_BYTES_USED: usize = 8 << 20;

#[derive(Default)]
pub struct DeclaredVariables {
    /// By the variable's name.
    defaults: BTreeMap<String, String>,

    /// Those of options that take several values, joined with commas.
    list_defaults: BTreeMap<String, String>,

    /// The placeholders that name one of them, such as `user_config.token`.
    settings: BTreeSet<String>,

    /// Those of them that may stay blank.
    optional: BTreeSet<String>,

    default_bytes_used: Cell<usize>,
}

impl DeclaredVariables {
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

    /// An option is optional unless it says otherwise.
    fn read_user_config(&mut self, options: &Node) {
        for option in options.members() {
            let placeholder = format!("{USER_CONFIG_PREFIX}{}", option.key);
            let required = option.value.get("required").map(|flag| &flag.kind);
            if matches!(required, None | Some(NodeKind::Bool(false))) {
                self.optional.insert(placeholder.clone());
            }

            self.settings.insert(placeholder);
            self.read_default(option);
        }
    }

    /// Cursor's are a JSON Schema.
    fn read_schema(&mut self, schema: &Node) {
        let required = schema.get("required").map(Node::items).unwrap_or_default();
        let required: BTreeSet<&str> = required.iter().filter_map(Node::as_str).collect();

        let properties = schema.get("properties").map(Node::members);
        for property in properties.unwrap_or_default() {
            if !required.contains(property.key.as_str()) {
                self.optional.insert(property.key.clone());
            }

            self.settings.insert(property.key.clone());
            self.read_default(property);
        }
    }

    fn read_default(&mut self, variable: &Member) {
        let Some(default) = variable.value.get("default") else {
            return;
        };
        let name = variable.key.clone();

        if let Some(text) = default.to_text() {
            self.defaults.insert(name, text);
        } else if matches!(default.kind, NodeKind::Array(_)) {
            let items: Vec<String> = default.items().iter().filter_map(Node::to_text).collect();
            self.list_defaults.insert(name, items.join(","));
        }
    }

    pub(super) fn is_setting(&self, placeholder: &str) -> bool {
        self.settings.contains(placeholder)
    }

    pub(super) fn is_optional(&self, placeholder: &str) -> bool {
        self.optional.contains(placeholder)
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
