//! The `claude` format: a plugin for Claude Code.

use super::hosts::{HostFormat, ServersRule, SkillLayout};
use crate::model::plugin::PluginFormat;

/// Claude Code does not load a plugin that has a manifest, if its entry is not `strict` and has
/// one of these.
pub const CONFLICTING_KEYS: [&str; 5] = ["commands", "agents", "skills", "hooks", "outputStyles"];

pub const HOST: HostFormat = HostFormat {
    format: PluginFormat::Claude,
    manifest_paths: &[".claude-plugin/plugin.json"],
    requires_name: true,
    servers_rule: ServersRule::Merged,
    always_reads_default_skills: true,
    skill_layout: SkillLayout::Children,
    reads_root_skill: true,
    entry_may_add: &["skills"],
};
