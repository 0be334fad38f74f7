//! The `codex` format: a plugin for Codex.

use super::hosts::{HostFormat, ServersRule, SkillLayout};
use crate::model::plugin::PluginFormat;

pub const HOST: HostFormat = HostFormat {
    format: PluginFormat::Codex,
    manifest_paths: &[".codex-plugin/plugin.json"],
    // Codex takes the folder's name when the manifest has none.
    requires_name: false,
    servers_rule: ServersRule::ManifestWins,
    always_reads_default_skills: false,
    skill_layout: SkillLayout::Anywhere,
    reads_root_skill: false,
    entry_may_add: &[],
};
