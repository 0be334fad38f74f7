//! The Node packages that a Claude Code plugin's lock file lists, and that its folder lacks.

use super::Plugin;
use crate::base::contain;
use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::document::{self, Document};
use crate::model::plugin::{PluginFormat, PluginInfo};
use crate::model::server::Transport;

pub const MANIFEST: &str = "package.json";
pub const PACKAGES: &str = "node_modules";

pub struct PackageManager {
    pub program: &'static str,
    pub arguments: &'static [&'static str],
    lock_files: [&'static str; 2],
}

/// The first that has its lock file is used.
const MANAGERS: [PackageManager; 2] = [
    PackageManager {
        program: "bun",
        arguments: &["install", "--frozen-lockfile", "--ignore-scripts"],
        lock_files: ["bun.lock", "bun.lockb"],
    },
    PackageManager {
        program: "npm",
        arguments: &["ci", "--ignore-scripts"],
        lock_files: ["npm-shrinkwrap.json", "package-lock.json"],
    },
];

pub struct MissingPackages {
    pub manager: &'static PackageManager,
    pub lock_file: &'static str,
}

impl MissingPackages {
    pub fn of(plugin: &PluginInfo) -> Option<Self> {
        let folder = &plugin.path;
        let is_there = |name: &&str| {
            let path = folder.join(name);
            path.is_file() && contain::resolve_within(&path, folder).is_some()
        };
        if plugin.format != Some(PluginFormat::Claude)
            || !is_there(&MANIFEST)
            || !document::is_absent(&folder.join(PACKAGES))
        {
            return None;
        }

        let manifest = Document::read(&folder.join(MANIFEST)).ok()?;
        let has_any = |key: &&str| {
            manifest
                .root
                .get(key)
                .is_some_and(|it| !it.members().is_empty())
        };
        ["dependencies", "devDependencies", "optionalDependencies"]
            .into_iter()
            .find(has_any)?;

        MANAGERS.iter().find_map(|manager| {
            let lock_file = manager.lock_files.into_iter().find(is_there)?;
            Some(Self { manager, lock_file })
        })
    }

    pub fn command_line(&self) -> String {
        format!(
            "{} {}",
            self.manager.program,
            self.manager.arguments.join(" ")
        )
    }
}

/// For an installed plugin whose local server may need them.
pub fn warning(plugin: &Plugin) -> Option<Diagnostic> {
    let mut entries = plugin.entries.iter();
    entries.find(|entry| entry.transport == Some(Transport::Stdio))?;
    let packages = MissingPackages::of(&plugin.info)?;

    let file = plugin.info.path.join(packages.lock_file);
    let help = format!(
        "if its server needs them, run `{}` in its folder",
        packages.command_line()
    );
    Some(Diagnostic {
        plugin: Some(plugin.info.name.clone()),
        ..Diagnostic::warning(
            Code::PathMissing,
            &file,
            "its packages are not installed",
            help,
        )
    })
}
