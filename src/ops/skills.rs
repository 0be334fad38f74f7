//! Reading a skill: its text for a person, or all its files for an MCP client.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{OpError, OpResult, blocking};
use crate::base::{contain, disk, document};
use crate::model::outline::{Outline, PluginRow};
use crate::model::plugin::Skill;

pub use crate::sources::served_skills::{ServedSkill, SkillManifest};

/// Those of the plugins' skills that are on, and that the skills extension can carry.
pub async fn served(outline: Arc<Outline>, plugins: Vec<PluginRow>) -> Vec<ServedSkill> {
    let of_plugin = move |plugin: &PluginRow| {
        let servers = outline.servers[plugin.servers.clone()].iter();
        ServedSkill::all_of(plugin, &Vec::from_iter(servers.map(|row| row.file.clone())))
    };

    let found = blocking(move || Ok(plugins.iter().flat_map(of_plugin).collect()));
    found.await.unwrap_or_default()
}

pub async fn manifest(skill: ServedSkill) -> OpResult<SkillManifest> {
    blocking(move || Ok(skill.manifest()?)).await
}

/// `path` is as in the manifest.
pub async fn read_file(skill: ServedSkill, path: String) -> OpResult<Vec<u8>> {
    blocking(move || Ok(skill.read_file(&path)?)).await
}

pub async fn read(plugin_folder: PathBuf, skill: Skill) -> OpResult<String> {
    blocking(move || {
        // A link may have changed since the scan.
        let Some(file) = contain::resolve_within(&skill.file, &plugin_folder) else {
            return Err(OpError::failed("its file now leads outside the plugin"));
        };

        read_text(&file)
    })
    .await
}

/// Agents follow a link to anywhere, but one from a repository must not put a token on the screen.
pub async fn read_in_agent(file: PathBuf) -> OpResult<String> {
    blocking(move || {
        let target = file.canonicalize().map_err(disk::failed("read", &file))?;
        if target.extension().is_none_or(|extension| extension != "md") {
            return Err(OpError::failed(
                "its file is a link to what is not Markdown",
            ));
        }

        read_text(&target)
    })
    .await
}

fn read_text(file: &Path) -> OpResult<String> {
    document::read_text_lossy(file, document::MAX_BYTES)
        .map_err(|problem| OpError::failed(problem.explain()))
}
