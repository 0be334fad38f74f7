//! What becomes of the data and packages in a plugin's folder when another release takes its place.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{plain, warning};
use crate::base::text;
use crate::model::install::PreviewLine;
use crate::sources::install::local_changes::{Addition, LocalChanges};
use crate::sources::install::moves;
use crate::sources::install::shipped::SharedPlace;

const MAX_PATHS_SHOWN: usize = 4;

const NODE_DEPENDENCY_KEYS: [&str; 5] = [
    "dependencies",
    "devDependencies",
    "optionalDependencies",
    "peerDependencies",
    "overrides",
];
const NODE_LOCK_FILES: [&str; 4] = [
    "package-lock.json",
    "yarn.lock",
    "pnpm-lock.yaml",
    "bun.lock",
];
const PYTHON_REQUIREMENT_FILES: [&str; 6] = [
    "requirements.txt",
    "pyproject.toml",
    "setup.py",
    "Pipfile",
    "uv.lock",
    "poetry.lock",
];

/// `old` and `new` are the folders of the two releases.
pub fn of_packages(changes: &LocalChanges, old: &Path, new: &Path) -> Vec<PreviewLine> {
    let mut lines = Vec::new();
    for addition in &changes.additions {
        if addition.place == SharedPlace::Packages {
            lines.push(fate_of_packages(addition, old, new));
        }
    }
    lines
}

/// The user's files under `root` that a release's own files of the same name keep out.
pub fn of_clashes(clashes: &[PathBuf], root: &Path, fate: &str) -> Option<PreviewLine> {
    if clashes.is_empty() {
        return None;
    }

    let mut names = Vec::new();
    for clash in clashes.iter().take(MAX_PATHS_SHOWN) {
        let relative = clash.strip_prefix(root).unwrap_or(clash);
        names.push(relative.display().to_string());
    }
    if clashes.len() > MAX_PATHS_SHOWN {
        names.push(text::count(clashes.len() - MAX_PATHS_SHOWN, "other"));
    }

    let message = format!("this release has its own {}; {fate}", names.join(", "));
    Some(warning("Data", message))
}

fn fate_of_packages(packages: &Addition, old: &Path, new: &Path) -> PreviewLine {
    let path = packages.path.display();
    if moves::is_taken(&new.join(&packages.path)) {
        return plain(
            "Packages",
            format!("{path} is replaced by this release's own"),
        );
    }

    let is_node = packages.path.ends_with("node_modules");
    let advice = if is_node {
        "run `npm install`"
    } else {
        "run `uv sync` or `pip install`"
    };
    if !packages.moves_into(new) {
        let message = format!("{path} has no place in this release; {advice} where it needs it");
        return warning("Packages", message);
    }

    let old_folder = old.join(&packages.path).with_file_name("");
    let new_folder = new.join(&packages.path).with_file_name("");
    let changed_file = if is_node {
        changed_node_file(&old_folder, &new_folder)
    } else {
        changed_file(&PYTHON_REQUIREMENT_FILES, &old_folder, &new_folder)
    };

    let Some(file) = changed_file else {
        return plain("Packages", format!("{path} is kept"));
    };
    let folder = old_folder.display();
    let message = format!("{path} is kept, but {file} changes; afterwards {advice} in {folder}");
    warning("Packages", message)
}

/// The version in `package.json` changes with every release, so only its dependencies count.
fn changed_node_file(old: &Path, new: &Path) -> Option<&'static str> {
    let dependencies = |folder: &Path| {
        let bytes = fs::read(folder.join("package.json")).unwrap_or_default();
        let package: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        NODE_DEPENDENCY_KEYS.map(|key| package.get(key).cloned())
    };

    if dependencies(old) != dependencies(new) {
        return Some("package.json");
    }
    changed_file(&NODE_LOCK_FILES, old, new)
}

/// The first of `names` that the new folder has, and the old one has otherwise or not at all.
fn changed_file(names: &[&'static str], old: &Path, new: &Path) -> Option<&'static str> {
    names.iter().copied().find(|name| {
        let new_content = fs::read(new.join(name)).ok();
        new_content.is_some() && new_content != fs::read(old.join(name)).ok()
    })
}
