//! The `copilot` format: a plugin for GitHub Copilot.

use super::hosts::{HostFormat, ServersRule, SkillLayout};
use crate::model::plugin::PluginFormat;

pub const HOST: HostFormat = HostFormat {
    format: PluginFormat::Copilot,
    manifest_paths: &[
        ".github/plugin/plugin.json",
        ".plugin/plugin.json",
        "plugin.json",
    ],
    requires_name: true,
    servers_rule: ServersRule::DefaultFileWins,
    always_reads_default_skills: false,
    skill_layout: SkillLayout::Grouped,
    reads_root_skill: true,
    entry_may_add: &["mcpServers"],
};
