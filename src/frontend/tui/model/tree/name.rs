//! What the tree calls a row, which is also what the filter looks at first.

use std::borrow::Cow;
use std::path::Path;

use super::Row;
use crate::model::agent::{AgentItem, AgentPluginRow, AgentRow};
use crate::model::outline::Outline;

impl Row {
    pub fn name<'a>(&'a self, outline: &'a Outline) -> Cow<'a, str> {
        match self {
            Self::Workspace => "Workspace".into(),
            Self::Agent(agent) => outline.agents[*agent].name.title().into(),
            Self::Plugin(index) => outline.plugins[*index].info.name.as_str().into(),
            Self::PluginSkill { plugin, index } => outline.plugins[*plugin].info.skills[*index]
                .name
                .as_str()
                .into(),
            Self::Delivered(_) => "From the workspace".into(),
            Self::AgentPlugin { agent, index } => {
                plugin_name(&outline.agents[*agent].plugins[*index]).into()
            }
            Self::Server { index } => {
                let server = &outline.servers[*index];
                let item = server.agent_item.as_ref();
                item.map_or(server.key.as_str(), item_name).into()
            }
            Self::Skill { agent, index } => {
                item_name(&outline.agents[*agent].skills[*index].item).into()
            }
            Self::File(_) if !self.servers(outline).is_empty() => "Your servers".into(),
            Self::File(path) => path.file_name().unwrap_or_default().to_string_lossy(),
            Self::AgentFile { path, .. } => file_name(path),
        }
    }
}

/// "@official", for a plugin whose name alone does not tell it from another of its agent.
pub fn telling_marketplace<'a>(agent: &AgentRow, plugin: &'a AgentPluginRow) -> Option<&'a str> {
    let name = plugin_name(plugin);
    let plugins = agent.plugins.iter();
    let namesakes = plugins.filter(|other| plugin_name(other) == name).count();

    let marketplace = plugin.item.id.name.strip_prefix(name)?;
    (namesakes > 1).then_some(marketplace)
}

/// Without its marketplace. In the name of a plugin with no folder, `@` starts a version.
fn plugin_name(plugin: &AgentPluginRow) -> &str {
    let full = &plugin.item.id.name;
    match full.rsplit_once('@') {
        Some((name, _)) if !name.is_empty() && plugin.info.is_some() => name,
        _ => full,
    }
}

/// Without the prefix that an agent gives the parts of a plugin, under whose row it stands.
fn item_name(item: &AgentItem) -> &str {
    match item.id.name.rsplit_once(':') {
        Some((_, name)) if !name.is_empty() && item.plugin.is_some() => name,
        _ => &item.id.name,
    }
}

/// Every skill's file has the same name, so its folder says which it is.
fn file_name(path: &Path) -> Cow<'_, str> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    match path.parent().and_then(Path::file_name) {
        Some(folder) if name == "SKILL.md" => format!("{}/{name}", folder.display()).into(),
        _ => name,
    }
}
