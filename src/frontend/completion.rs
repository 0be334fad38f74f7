//! The names that a shell offers for plugins, servers and tools.
//!
//! clap calls these with no context, so they alone read the environment for themselves.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap_complete::engine::ValueCompleter as _;
use clap_complete::{CompletionCandidate, PathCompleter};

use crate::base::host::Host;
use crate::model::outline::Outline;
use crate::ops::names;

/// The variable with which the completion scripts call plugdeck back.
pub const VARIABLE: &str = "PLUGDECK_COMPLETE";

pub fn plugin_names() -> Vec<CompletionCandidate> {
    let Some(outline) = outline() else {
        return Vec::new();
    };
    candidates(outline.plugins.iter().map(|row| row.info.name.as_str()))
}

pub fn server_ids() -> Vec<CompletionCandidate> {
    let Some(outline) = outline() else {
        return Vec::new();
    };
    candidates(outline.contributed().map(|row| row.id.as_str()))
}

/// Those of each server's last run.
pub fn tool_names() -> Vec<CompletionCandidate> {
    let names = known(names::tools_for_completion);
    candidates(names.iter().map(String::as_str))
}

pub fn switch_names() -> Vec<CompletionCandidate> {
    if std::env::args_os().any(|word| word == "--tool") {
        tool_names()
    } else {
        plugin_names()
    }
}

/// The marketplaces' entries, and paths.
pub fn sources(typed: &OsStr) -> Vec<CompletionCandidate> {
    let start = typed.to_string_lossy();
    let addresses = known(names::listings_for_completion);
    let matching = addresses.iter().filter(|it| it.starts_with(&*start));

    let mut found = candidates(matching.map(String::as_str));
    found.extend(PathCompleter::any().complete(typed));
    found
}

fn known(read: fn(Option<&Path>, &Host) -> Option<Vec<String>>) -> Vec<String> {
    let host = Host::read().ok();
    let names = host.and_then(|host| read(workspace_flag(&host).as_deref(), &host));
    names.unwrap_or_default()
}

fn candidates<'a>(names: impl Iterator<Item = &'a str>) -> Vec<CompletionCandidate> {
    // Some shells insert a candidate unquoted.
    let is_plain = |c: char| c.is_alphanumeric() || "-_.@+".contains(c);

    names
        .filter(|name| name.chars().all(is_plain))
        .map(CompletionCandidate::new)
        .collect()
}

fn outline() -> Option<Arc<Outline>> {
    let host = Host::read().ok()?;
    names::outline_for_completion(workspace_flag(&host).as_deref(), &host)
}

/// `--workspace` in the line that is being completed, where no shell has expanded `~` yet.
fn workspace_flag(host: &Host) -> Option<PathBuf> {
    let words: Vec<String> = std::env::args_os()
        .map(|word| word.to_string_lossy().into_owned())
        .collect();

    let value = match words.iter().position(|word| word == "--workspace") {
        Some(index) => words.get(index + 1)?,
        None => words
            .iter()
            .find_map(|word| word.strip_prefix("--workspace="))?,
    };
    Some(host.expand_home(value))
}
