//! A plugin's skills as MCP's skills extension carries them: each a list of files with digests.
//!
//! All of it blocks.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, ensure};
use serde_json::Value;

use super::formats::front_matter;
use crate::base::digest::sha256_hex;
use crate::base::{contain, disk, document};
use crate::model::outline::PluginRow;
use crate::model::plugin::SKILL_FILE;

/// What the extension has every host take.
const MAX_FILES: usize = 512;
const MAX_BYTES: u64 = 16 << 20;

/// Links may lead in a circle.
const MAX_FOLDERS: usize = 1024;

/// What running a skill's scripts leaves beside them. Hidden files, such as `.env`, stay out too.
const BUILD_PRODUCTS: [&str; 2] = ["node_modules", "__pycache__"];

/// In a plugin's folder, these may hold the user's data or keys.
const PRIVATE_PARTS: [&str; 3] = ["data", "config.json", "mcp.json"];

#[derive(Clone)]
pub struct ServedSkill {
    pub plugin: String,

    /// As in its front matter, which the URI has to agree with.
    pub name: String,

    front_matter: Value,
    folder: PathBuf,
    plugin_folder: PathBuf,

    /// What in the plugin is no part of it, though it may lie in its folder.
    withheld: Vec<PathBuf>,
}

pub struct SkillManifest {
    pub front_matter: Value,
    pub files: Vec<ManifestFile>,
}

pub struct ManifestFile {
    /// From the skill's folder, with `/`.
    pub path: String,

    pub digest: String,
    pub size: usize,
}

impl ServedSkill {
    /// `server_files` are those that declare the plugin's servers, and so may hold a key.
    pub fn all_of(plugin: &PluginRow, server_files: &[PathBuf]) -> Vec<Self> {
        let info = &plugin.info;
        let (off, on): (Vec<_>, Vec<_>) = info
            .skills
            .iter()
            .partition(|it| plugin.has_switched_off(it));

        let off_folders = off.iter().filter_map(|skill| skill.file.parent());
        let withheld = PRIVATE_PARTS.iter().map(|name| info.path.join(name));
        let withheld = withheld
            .chain(server_files.iter().cloned())
            .chain(off_folders.map(Path::to_owned));
        let withheld = Vec::from_iter(withheld.filter_map(|path| contain::resolve(&path)));

        let mut served: Vec<Self> = Vec::new();

        for skill in on {
            let Some(read) = Self::read(plugin, &skill.file, &withheld) else {
                let why = "its front matter is not YAML with a valid name and a description";
                tracing::warn!(plugin = info.name, skill.name, why, "a skill is not served");
                continue;
            };
            if served.iter().all(|earlier| earlier.name != read.name) {
                served.push(read);
            }
        }
        served
    }

    fn read(plugin: &PluginRow, file: &Path, withheld: &[PathBuf]) -> Option<Self> {
        let plugin_folder = contain::resolve(&plugin.info.path)?;
        let folder = contain::resolve_within(file.parent()?, &plugin_folder)?;
        let file = contain::resolve_within(file, &plugin_folder)?;

        let content = document::read_text(&file, document::MAX_BYTES).ok()?;
        let front_matter = front_matter::to_json(&content)?;
        front_matter["description"].as_str()?;
        let name = front_matter["name"]
            .as_str()
            .filter(|it| front_matter::is_skill_name(it))?;

        Some(Self {
            plugin: plugin.info.name.clone(),
            name: name.to_owned(),
            withheld: withheld
                .iter()
                .filter(|it| !folder.starts_with(it))
                .cloned()
                .collect(),
            front_matter,
            folder,
            plugin_folder,
        })
    }

    pub fn manifest(self) -> anyhow::Result<SkillManifest> {
        let mut files = Vec::new();
        for (path, file) in self.files()? {
            let content = fs::read(&file).map_err(disk::failed("read", Path::new(&path)))?;
            files.push(ManifestFile {
                path,
                digest: sha256_hex(&content),
                size: content.len(),
            });
        }

        Ok(SkillManifest {
            front_matter: self.front_matter,
            files,
        })
    }

    /// Only what the manifest lists can be read.
    pub fn read_file(&self, path: &str) -> anyhow::Result<Vec<u8>> {
        let file = self
            .files()?
            .remove(path)
            .context("the skill has no such file")?;
        fs::read(file).map_err(disk::failed("read", Path::new(path)))
    }

    /// Each file by its path in the skill. A link counts if it stays inside the plugin.
    fn files(&self) -> anyhow::Result<BTreeMap<String, PathBuf>> {
        let mut files = BTreeMap::new();
        let mut bytes = 0;
        let mut folders_seen = 0;
        let mut unvisited = vec![String::new()];

        while let Some(prefix) = unvisited.pop() {
            folders_seen += 1;
            ensure!(
                folders_seen <= MAX_FOLDERS,
                "the skill has too many folders"
            );

            for entry in fs::read_dir(self.folder.join(&prefix))?.flatten() {
                let (Ok(name), Some(target)) =
                    (entry.file_name().into_string(), self.admit(&entry.path()))
                else {
                    continue;
                };
                let metadata = target.metadata()?;

                if metadata.is_dir() {
                    unvisited.push(format!("{prefix}{name}/"));
                } else if metadata.is_file() {
                    bytes += metadata.len();
                    files.insert(format!("{prefix}{name}"), target);
                }
                ensure!(
                    files.len() <= MAX_FILES && bytes <= MAX_BYTES,
                    "the skill is over the limit of 512 files and 16 MiB"
                );
            }
        }

        ensure!(
            files.contains_key(SKILL_FILE),
            "the skill has no {SKILL_FILE}"
        );
        Ok(files)
    }

    /// What the path leads to, if that may be served.
    fn admit(&self, path: &Path) -> Option<PathBuf> {
        let target = contain::resolve_within(path, &self.plugin_folder).filter(|it| it.exists())?;

        // Where the skill itself lies is its author's affair, even if that is a hidden folder.
        let in_skill = target.strip_prefix(&self.folder);
        let relative = in_skill.or(target.strip_prefix(&self.plugin_folder)).ok()?;

        let mut names = relative
            .iter()
            .chain(path.file_name())
            .map(OsStr::to_string_lossy);
        let is_hidden = names.any(|name| name.starts_with('.') || BUILD_PRODUCTS.contains(&&*name));
        let is_withheld = self.withheld.iter().any(|it| target.starts_with(it));

        (!is_hidden && !is_withheld).then_some(target)
    }
}
