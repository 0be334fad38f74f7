//! Tells a release's own files from what was added to its folder, and whether they were edited.

use std::fs;
use std::path::{Path, PathBuf};

use super::files::{self, VELLUM_USER_DATA};
use super::shipped::{SharedPlace, ShippedFiles};
use super::{digest, moves};
use crate::base::disk::failed;
use crate::model::install::Release;
use crate::model::plugin::{PluginFormat, PluginInfo};
use crate::model::workspace::Workspace;

/// Each further addition doubles the guesses, and each guess reads the whole plugin.
const MAX_ADDITIONS_GUESSED: usize = 4;

/// A file or whole folder in a [`SharedPlace`] that is not part of the release.
#[derive(Clone)]
pub struct Addition {
    /// Relative to the plugin's folder.
    pub path: PathBuf,
    pub place: SharedPlace,
}

impl Addition {
    /// Whether it moves into the release at `successor`. Data is merged with what that ships, and
    /// packages are not.
    pub fn moves_into(&self, successor: &Path) -> bool {
        let destination = successor.join(&self.path);
        let has_folder = destination.parent().is_some_and(Path::is_dir);
        self.place == SharedPlace::Data || (has_folder && !moves::is_taken(&destination))
    }
}

pub struct LocalChanges {
    /// Without a `vellum` plugin's data, which is the user's even where the release ships some.
    pub additions: Vec<Addition>,

    /// Whether the other files differ from those that were installed.
    pub is_edited: bool,
}

impl LocalChanges {
    /// `successor` is the folder of the release that is to replace this one, if there is one.
    pub fn find(
        workspace: &Workspace,
        plugin: &PluginInfo,
        release: &Release,
        successor: Option<&Path>,
    ) -> anyhow::Result<Self> {
        match ShippedFiles::load(workspace, release) {
            Some(shipped) => Self::given(plugin, release, find_additions(plugin, &shipped)?),
            None => Self::guess(plugin, release, successor),
        }
    }

    pub fn paths_in(&self, place: SharedPlace) -> impl Iterator<Item = &Path> {
        self.additions
            .iter()
            .filter(move |addition| addition.place == place)
            .map(|addition| addition.path.as_path())
    }

    fn given(
        plugin: &PluginInfo,
        release: &Release,
        additions: Vec<Addition>,
    ) -> anyhow::Result<Self> {
        let is_added = |path: &Path| additions.iter().any(|addition| addition.path == path);
        let digest = digest::of_release_without(&plugin.path, plugin.format, is_added)?;

        Ok(Self {
            is_edited: digest != release.digest,
            additions,
        })
    }

    /// With no list of what was shipped, a guess is right if it gives the release's digest. If none
    /// does, whatever the successor does not ship is taken for the user's.
    fn guess(
        plugin: &PluginInfo,
        release: &Release,
        successor: Option<&Path>,
    ) -> anyhow::Result<Self> {
        let shipped_next = successor.map(ShippedFiles::list).transpose()?;
        let unlike_successor = find_additions(plugin, &shipped_next.unwrap_or_default())?;
        let likeliest = Self::given(plugin, release, unlike_successor)?;
        if !likeliest.is_edited {
            return Ok(likeliest);
        }

        // No digest covers a package folder, so it is in every guess.
        let (certain, doubtful): (Vec<_>, Vec<_>) =
            find_additions(plugin, &ShippedFiles::default())?
                .into_iter()
                .partition(|addition| files::is_package_folder(&addition.path));

        for mut additions in selections(&doubtful) {
            additions.extend_from_slice(&certain);
            let guess = Self::given(plugin, release, additions)?;
            if !guess.is_edited {
                return Ok(guess);
            }
        }
        Ok(likeliest)
    }
}

/// What a removal keeps of a plugin's folder: all of its data that is not known to be as shipped.
pub fn data_to_keep(
    workspace: &Workspace,
    plugin: &PluginInfo,
    release: Option<&Release>,
) -> Vec<PathBuf> {
    let is_all_the_users = matches!(plugin.format, Some(PluginFormat::Vellum) | None);
    if let Some(release) = release
        && !is_all_the_users
        && !plugin.path.is_symlink()
        && let Ok(paths) = unshipped_data(workspace, plugin, release)
    {
        return paths;
    }
    VELLUM_USER_DATA.map(PathBuf::from).to_vec()
}

fn unshipped_data(
    workspace: &Workspace,
    plugin: &PluginInfo,
    release: &Release,
) -> anyhow::Result<Vec<PathBuf>> {
    let changes = LocalChanges::find(workspace, plugin, release, None)?;
    let mut paths: Vec<_> = changes
        .paths_in(SharedPlace::Data)
        .map(Path::to_owned)
        .collect();

    if changes.is_edited
        && let Some(shipped) = ShippedFiles::load(workspace, release)
    {
        let is_skipped = |path: &Path| {
            SharedPlace::of(&plugin.path, path) != Some(SharedPlace::Data)
                || shipped.digest_of(path).is_none()
        };
        for entry in files::walk(&plugin.path, is_skipped)? {
            let digest = digest::of_entry(&plugin.path, &entry)?;
            if shipped.digest_of(&entry.relative) != Some(&digest) {
                paths.push(entry.relative);
            }
        }
    }
    Ok(paths)
}

/// In the order of their paths.
fn find_additions(plugin: &PluginInfo, shipped: &ShippedFiles) -> anyhow::Result<Vec<Addition>> {
    let is_vellum = plugin.format == Some(PluginFormat::Vellum);
    let mut additions = Vec::new();
    let mut unvisited = vec![PathBuf::new()];

    while let Some(relative) = unvisited.pop() {
        let folder = plugin.path.join(&relative);
        for entry in fs::read_dir(&folder).map_err(failed("read", &folder))? {
            let entry = entry.map_err(failed("read", &folder))?;
            let path = relative.join(entry.file_name());
            let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());

            match SharedPlace::of(&plugin.path, &path) {
                Some(SharedPlace::Data) if is_vellum => {}
                Some(place) if shipped.digest_of(&path).is_none() => {
                    additions.push(Addition { path, place });
                }
                _ if is_folder && !files::is_build_product(&path) => unvisited.push(path),
                _ => {}
            }
        }
    }

    additions.sort_by(|left, right| left.path.cmp(&right.path));
    Ok(additions)
}

/// Every way to choose among the first few, the fullest first. The rest are in each.
fn selections(additions: &[Addition]) -> Vec<Vec<Addition>> {
    let (varied, rest) = additions.split_at(additions.len().min(MAX_ADDITIONS_GUESSED));

    let mut selections = vec![rest.to_vec()];
    for addition in varied {
        let without = selections.clone();
        for selection in &mut selections {
            selection.push(addition.clone());
        }
        selections.extend(without);
    }

    if !rest.is_empty() {
        selections.push(Vec::new());
    }
    selections
}
