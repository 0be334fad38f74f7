//! The options that a plugin declares in `userConfig`, for its `${user_config.NAME}` placeholders.

use super::settings::ClaudeSettings;
use crate::base::document::{Member, Node, NodeKind};
use crate::model::server::{Fallback, Variable};
use crate::sources::agents::declaration::Declaration;
use crate::sources::agents::placeholders::Placeholders;

const PREFIX: &str = "user_config.";

pub fn are_used(server: &Declaration) -> bool {
    texts(server).any(|text| text.contains(PREFIX))
}

fn texts(server: &Declaration) -> impl Iterator<Item = &String> {
    let pairs = server.env.iter().chain(&server.headers);
    let words = server.command.iter().chain(&server.args).chain(&server.url);
    words.chain(pairs.map(|(_, value)| value))
}

/// One plugin's options, with the values in the user's settings. A project's do not count.
pub struct PluginOptions<'a> {
    declared: &'a [Member],
    values: Option<&'a Node>,
}

impl<'a> PluginOptions<'a> {
    pub fn new(settings: &'a ClaudeSettings, plugin: &str, manifest: Option<&'a Node>) -> Self {
        let declared = manifest.and_then(|manifest| manifest.get("userConfig"));
        let user = settings.of_user();
        Self {
            declared: declared.map_or(&[], Node::members),
            values: user.and_then(|user| user.at(&["pluginConfigs", plugin, "options"])),
        }
    }

    pub fn add_to(&self, placeholders: &mut Placeholders) {
        for option in self.declared {
            let name = format!("{PREFIX}{}", option.key);
            let value = self.value_of(option);

            if !has_flag(option, "sensitive") {
                let value = value.unwrap_or_default();
                placeholders.fixed.push((format!("${{{name}}}"), value));
                continue;
            }

            // Claude Code keeps a secret with its credentials, so a copy needs it from the user.
            let fallback = match value {
                Some(value) => Fallback::Supplied(value),
                None if has_flag(option, "required") => Fallback::Required,
                None => Fallback::Blank,
            };
            let variable = Variable::given(&option.key, fallback);
            placeholders.declared.insert(name, variable);
        }
    }

    /// A required option of this server that is known to have no value.
    pub fn missing_for(&self, server: &Declaration) -> Option<&'a str> {
        let is_missing = |option: &&Member| {
            let placeholder = format!("${{{PREFIX}{}}}", option.key);
            has_flag(option, "required")
                && !has_flag(option, "sensitive")
                && self.value_of(option).is_none()
                && texts(server).any(|text| text.contains(&placeholder))
        };
        Some(&self.declared.iter().find(is_missing)?.key)
    }

    fn value_of(&self, option: &Member) -> Option<String> {
        let given = self.values.and_then(|values| values.get(&option.key));
        let value = given.or(option.value.get("default"))?;

        match &value.kind {
            NodeKind::Array(items) => {
                let items: Vec<String> = items.iter().filter_map(Node::to_text).collect();
                Some(items.join(","))
            }
            _ => value.to_text(),
        }
    }
}

fn has_flag(option: &Member, flag: &str) -> bool {
    option.value.get(flag).and_then(Node::as_bool) == Some(true)
}
