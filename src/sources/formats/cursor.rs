//! The `cursor` format: a plugin for Cursor.

use super::hosts::HostFormat;
use crate::model::plugin::PluginFormat;

pub const HOST: HostFormat = HostFormat {
    format: PluginFormat::Cursor,
    manifest_paths: &[".cursor-plugin/plugin.json"],
    requires_name: true,
    always_reads_default_skills: false,
};
