//! The `claude` format: a plugin for Claude Code.

use super::hosts::HostFormat;
use crate::model::plugin::PluginFormat;

pub const HOST: HostFormat = HostFormat {
    format: PluginFormat::Claude,
    manifest_paths: &[".claude-plugin/plugin.json"],
    requires_name: true,
    always_reads_default_skills: true,
};
