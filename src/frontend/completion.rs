//! The names that a shell offers for plugins and servers.
//!
//! clap calls these with no context, so they alone read the environment for themselves.

use std::path::PathBuf;

use clap_complete::CompletionCandidate;

use crate::base::host::Host;
use crate::model::workspace::Workspace;
use crate::sources::workspace;

/// The variable with which the completion scripts call plugdeck back.
pub const VARIABLE: &str = "PLUGDECK_COMPLETE";

pub fn plugin_names() -> Vec<CompletionCandidate> {
    candidates(
        workspace()
            .and_then(|(workspace, _)| workspace::plugin_names(&workspace).ok())
            .unwrap_or_default(),
    )
}

pub fn server_ids() -> Vec<CompletionCandidate> {
    let Some((workspace, host)) = workspace() else {
        return Vec::new();
    };
    let outline = crate::engine::plan_once(&workspace, &host).outline;
    candidates(
        outline
            .contributed()
            .map(|row| row.id.to_string())
            .collect(),
    )
}

fn candidates(names: Vec<String>) -> Vec<CompletionCandidate> {
    // Some shells insert a candidate unquoted.
    let is_one_word = |name: &String| {
        name.chars()
            .all(|c| c.is_alphanumeric() || "-_.@+".contains(c))
    };
    names
        .into_iter()
        .filter(is_one_word)
        .map(CompletionCandidate::new)
        .collect()
}

fn workspace() -> Option<(Workspace, Host)> {
    let host = Host::read().ok()?;
    let words: Vec<String> = std::env::args_os()
        .map(|word| word.to_string_lossy().into_owned())
        .collect();
    let separate = words
        .windows(2)
        .find(|pair| pair[0] == "--workspace")
        .map(|pair| pair[1].as_str());
    let named = separate.or_else(|| {
        words
            .iter()
            .find_map(|word| word.strip_prefix("--workspace="))
    });
    let path = named.map(|path| {
        path.strip_prefix("~/")
            .map_or_else(|| PathBuf::from(path), |rest| host.home.join(rest))
    });
    Some((workspace::locate(path.as_deref(), &host).ok()?, host))
}
