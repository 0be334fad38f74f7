//! Installs the Node packages that a Claude Code plugin's lock file lists, as its host would.
//!
//! No code of the plugin or of a package runs. Scripts are off, and the package manager works in a
//! folder that has only `package.json` and the lock file, since its own settings files can name
//! programs to run.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context as _, ensure};
use tokio::time::timeout;

use super::{Installer, preview};
use crate::base::document::{self, Document};
use crate::base::process::{ProgramCall, capture};
use crate::base::{contain, disk, redact, text};
use crate::model::install::PreviewLine;
use crate::model::plugin::{PluginFormat, PluginInfo};

const MANIFEST: &str = "package.json";
pub const PACKAGES: &str = "node_modules";

const TIME_LIMIT: Duration = Duration::from_secs(300);
const MAX_LOCK_BYTES: u64 = 32 << 20;
const MAX_ERROR_LINES: usize = 3;

struct PackageManager {
    program: &'static str,
    arguments: &'static [&'static str],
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

/// What the preview has said would be run.
pub struct DependencyInstall {
    program: PathBuf,
    manager: &'static PackageManager,
    lock_file: &'static str,
}

impl PackageManager {
    fn command_line(&self) -> String {
        format!("{} {}", self.program, self.arguments.join(" "))
    }
}

impl Installer {
    /// Adds to `notes` what would be run, or why nothing can be. Blocks.
    pub(super) fn plan_dependencies(
        &self,
        plugin: &PluginInfo,
        notes: &mut Vec<PreviewLine>,
    ) -> Option<DependencyInstall> {
        let folder = &plugin.path;
        if plugin.format != Some(PluginFormat::Claude) || !needs_packages(folder) {
            return None;
        }

        let is_there = |name: &&str| {
            contain::resolve_within(&folder.join(name), folder).is_some_and(|it| it.is_file())
        };
        let (manager, lock_file) = MANAGERS.iter().find_map(|manager| {
            let lock_file = manager.lock_files.into_iter().find(is_there)?;
            Some((manager, lock_file))
        })?;

        let command = manager.command_line();
        let program = which::which_in(manager.program, self.host.var_os("PATH"), folder);
        let obstacle = match program {
            _ if has_git_packages(&folder.join(lock_file)) => "some come from git, and run scripts",
            Err(_) => &format!("{} is not on PATH", manager.program),
            Ok(program) => {
                let message = format!("those of {lock_file}, with `{command}`");
                notes.push(preview::plain("Packages", message));
                return Some(DependencyInstall {
                    program,
                    manager,
                    lock_file,
                });
            }
        };

        let message = format!("are not installed: {obstacle}; run `{command}` in its folder");
        notes.push(preview::warning("Packages", message));
        None
    }

    /// Leaves `node_modules` in the staged `folder`, whole or not at all.
    pub(super) async fn install_dependencies(
        &self,
        install: &DependencyInstall,
        folder: &Path,
    ) -> anyhow::Result<()> {
        let command = install.manager.command_line();
        self.report_progress(&format!("Running {command}"));

        let scratch = folder.with_file_name("packages");
        let (from, to) = (folder.to_owned(), scratch.clone());
        let names = [MANIFEST, install.lock_file];
        self.run_blocking(move |_| copy_files(&names, &from, &to))
            .await?;

        let arguments = install.manager.arguments.iter().copied().map(str::to_owned);
        let call = ProgramCall {
            program: &install.program,
            arguments: &Vec::from_iter(arguments),
            variables: &self.host.variables,
            folder: &scratch,
            kept_file: None,
        };
        let ran = timeout(TIME_LIMIT, capture::run(&call, &self.reaper)).await;
        let ran = ran
            .ok()
            .with_context(|| format!("`{command}` took too long"))??;
        ensure!(
            ran.status.success(),
            "`{command}` failed: {}",
            first_lines(&ran.stderr)
        );

        let (from, to) = (scratch.join(PACKAGES), folder.join(PACKAGES));
        self.run_blocking(move |_| fs::rename(&from, to).map_err(disk::failed("move", &from)))
            .await
    }
}

fn needs_packages(folder: &Path) -> bool {
    let Ok(manifest) = Document::read(&folder.join(MANIFEST)) else {
        return false;
    };

    let has_any = |key| {
        manifest
            .root
            .get(key)
            .is_some_and(|it| !it.members().is_empty())
    };
    let keys = ["dependencies", "devDependencies", "optionalDependencies"];
    keys.into_iter().any(has_any) && document::is_absent(&folder.join(PACKAGES))
}

/// npm builds these with their `prepare` script, whatever it is told.
fn has_git_packages(lock_file: &Path) -> bool {
    let Ok(content) = document::read_text_lossy(lock_file, MAX_LOCK_BYTES) else {
        return true;
    };
    ["\"git+", "\"git:", "\"github:"]
        .iter()
        .any(|start| content.contains(start))
}

fn copy_files(names: &[&str], from: &Path, to: &Path) -> anyhow::Result<()> {
    fs::create_dir(to).map_err(disk::failed("create", to))?;
    for name in names {
        let file = from.join(name);
        fs::copy(&file, to.join(name)).map_err(disk::failed("copy", &file))?;
    }
    Ok(())
}

/// A registry's address may have a token in it.
fn first_lines(output: &str) -> String {
    let lines = output.lines().filter(|line| !line.trim().is_empty());
    let words = lines.take(MAX_ERROR_LINES).flat_map(str::split_whitespace);
    text::line(&redact::arguments(words.map(str::to_owned)).join(" ")).into_owned()
}
