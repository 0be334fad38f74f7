//! The `codex` format: a plugin for Codex.

use super::hosts::HostFormat;
use crate::model::plugin::PluginFormat;

pub const HOST: HostFormat = HostFormat {
    format: PluginFormat::Codex,
    manifest_paths: &[".codex-plugin/plugin.json"],
    // Codex takes the folder's name when the manifest has none.
    requires_name: false,
    always_reads_default_skills: false,
};
