//! The `copilot` format: a plugin for GitHub Copilot.

use super::hosts::HostFormat;
use crate::model::plugin::PluginFormat;

pub const HOST: HostFormat = HostFormat {
    format: PluginFormat::Copilot,
    manifest_paths: &[
        ".github/plugin/plugin.json",
        ".plugin/plugin.json",
        "plugin.json",
    ],
    requires_name: true,
    always_reads_default_skills: false,
};
