//! Follows the source files of a plugin whose servers are to restart when one is saved.

use std::fs;
use std::path::{Path, PathBuf};

use super::plugins::Installed;
use super::settings::Settings;
use crate::base::digest;
use crate::model::server::{ServerId, ServerSpec};

/// Not data such as JSON: a server that writes some would restart itself for ever.
const SOURCE_ENDINGS: [&str; 14] = [
    "py", "js", "mjs", "cjs", "ts", "mts", "sh", "rb", "php", "go", "rs", "java", "cs", "lua",
];

const SKIPPED_FOLDERS: [&str; 5] = ["node_modules", "__pycache__", "venv", "target", "data"];

/// Each takes a watch.
const MAX_FOLDERS: usize = 500;

pub fn is_source(path: &Path) -> bool {
    let ending = path.extension().unwrap_or_default();
    SOURCE_ENDINGS.iter().any(|known| ending == *known)
}

/// Makes the state of the files a part of each such server's declaration.
pub fn stamp(installed: &mut Installed, settings: &Settings) {
    let info = &installed.plugin.info;
    let mut stamp = None;

    for entry in &mut installed.plugin.entries {
        let id = ServerId::of_plugin(&info.name, &entry.key);
        let overrides = settings.servers.get(&id);
        if overrides.is_some_and(|it| it.restarts_on_change)
            && let Ok(ServerSpec::Local(local)) = &mut entry.spec
        {
            let read = || read_stamp(&info.path, &mut installed.source_folders);
            local.source_stamp = Some(stamp.get_or_insert_with(read).clone());
        }
    }
}

/// Adds to `folders` those that it looks in.
fn read_stamp(root: &Path, folders: &mut Vec<PathBuf>) -> String {
    let mut files = Vec::new();
    let mut unvisited = vec![root.to_owned()];

    while folders.len() < MAX_FOLDERS
        && let Some(folder) = unvisited.pop()
    {
        for entry in fs::read_dir(&folder).into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            let Ok(metadata) = entry.metadata() else {
                continue;
            };

            if name.starts_with('.') || SKIPPED_FOLDERS.contains(&name.as_str()) {
                continue;
            } else if metadata.is_dir() {
                unvisited.push(entry.path());
            } else if is_source(&entry.path()) {
                files.push((entry.path(), metadata.len(), metadata.modified().ok()));
            }
        }
        folders.push(folder);
    }

    files.sort();
    digest::of_value(&files)
}
