//! The `cursor` format: a plugin for Cursor.

use super::hosts::{HostFormat, ServersRule, SkillLayout};
use crate::model::plugin::PluginFormat;

pub const HOST: HostFormat = HostFormat {
    format: PluginFormat::Cursor,
    manifest_paths: &[".cursor-plugin/plugin.json"],
    requires_name: true,
    servers_rule: ServersRule::ManifestWins,
    always_reads_default_skills: false,
    skill_layout: SkillLayout::Children,
    reads_root_skill: true,
    entry_may_add: &["skills", "mcpServers"],
};
