//! Installs the Node packages that a Claude Code plugin's lock file lists, as its host would.
//!
//! No code of the plugin or of a package runs. Scripts are off, and the package manager works in a
//! folder that has only `package.json` and the lock file, since its own settings files can name
//! programs to run.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context as _, ensure};
use serde_json::Value;
use tokio::time::timeout;

use super::{Installer, preview};
use crate::base::document;
use crate::base::process::{ProgramCall, capture};
use crate::base::{disk, redact, text};
use crate::model::install::PreviewLine;
use crate::model::plugin::PluginInfo;
use crate::sources::formats::node_packages::{MANIFEST, MissingPackages, PACKAGES};

const TIME_LIMIT: Duration = Duration::from_secs(300);
const MAX_LOCK_BYTES: u64 = 32 << 20;
const MAX_ERROR_LINES: usize = 3;

/// What the preview has said would be run.
pub struct DependencyInstall {
    program: PathBuf,
    packages: MissingPackages,
}

impl Installer {
    /// Adds to `notes` what would be run, or why nothing can be. Blocks.
    pub(super) fn plan_dependencies(
        &self,
        plugin: &PluginInfo,
        notes: &mut Vec<PreviewLine>,
    ) -> Option<DependencyInstall> {
        let folder = &plugin.path;
        let packages = MissingPackages::of(plugin)?;
        let (name, command) = (packages.manager.program, packages.command_line());

        let obstacle = match which::which_in(name, self.host.var_os("PATH"), folder) {
            _ if folder.is_symlink() => "it is your working copy",
            _ if !are_from_registry(&folder.join(packages.lock_file)) => {
                "some come from git, or from its own files"
            }
            Err(_) => &format!("{name} is not on PATH"),
            Ok(program) => {
                let message = format!("those of {}, with `{command}`", packages.lock_file);
                notes.push(preview::plain("Packages", message));
                return Some(DependencyInstall { program, packages });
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
        let command = install.packages.command_line();
        self.report_progress(&format!("Running {command}"));

        let scratch = folder.with_file_name("packages");
        let (from, to) = (folder.to_owned(), scratch.clone());
        let names = [MANIFEST, install.packages.lock_file];
        self.run_blocking(move |_| copy_files(&names, &from, &to))
            .await?;

        let arguments = install
            .packages
            .manager
            .arguments
            .iter()
            .copied()
            .map(str::to_owned);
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

/// npm builds a package from git with its scripts, and the plugin's own files are not at hand.
fn are_from_registry(lock_file: &Path) -> bool {
    let Ok(content) = document::read_text_lossy(lock_file, MAX_LOCK_BYTES) else {
        return false;
    };

    // Written anew, so that no escape hides anything. Bun's files are not plain JSON.
    let parsed = serde_json::from_str::<Value>(&content);
    let content = parsed.map_or(content, |lock| lock.to_string());

    let signs = [
        "\"git+",
        "\"git:",
        "github:",
        "file:",
        "workspace:",
        "\"link\":true",
    ];
    !signs.iter().any(|sign| content.contains(sign))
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
    let lines = output
        .lines()
        .map(|line| line.trim_start_matches("npm error"));
    let lines = lines.filter(|line| !line.trim().is_empty());
    let words = lines.take(MAX_ERROR_LINES).flat_map(str::split_whitespace);
    text::line(&redact::arguments(words.map(str::to_owned)).join(" ")).into_owned()
}
