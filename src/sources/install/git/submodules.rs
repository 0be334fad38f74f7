//! Fetches the submodules that a plugin needs, each at the commit that its repository pins.
//!
//! `git submodule` is not used, so that every URL is checked before git sees it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, ensure};

use crate::base::contain;
use crate::sources::install::{Installer, files, source};

/// How `git ls-files --stage` begins the line of a submodule.
const SUBMODULE_MODE: &str = "160000 ";

/// Also ends a chain of submodules that has no end.
const MAX_FETCHES: usize = 64;

pub struct Submodule {
    /// Its folder in the checkout.
    pub path: PathBuf,
    pub commit: String,
    pub state: SubmoduleState,
    parent_url: String,

    /// As `.gitmodules` has it.
    declared_url: Option<String>,
}

pub enum SubmoduleState {
    Unneeded,
    Fetched { url: String },
    Failed { reason: String },
}

impl Submodule {
    pub fn is_unneeded(&self) -> bool {
        matches!(self.state, SubmoduleState::Unneeded)
    }
}

impl Installer {
    /// The submodules of the repository from `url` that is checked out in `folder`.
    pub(in crate::sources::install) async fn list_submodules(
        &self,
        folder: &Path,
        url: &str,
    ) -> anyhow::Result<Vec<Submodule>> {
        let index = self.git(folder, &["ls-files", "--stage", "-z"]).await?;

        // Each has the form `<mode> <commit> <stage>\t<path>`.
        let lines = index.stdout.split('\0');
        let links: Vec<_> = lines
            .filter_map(|line| line.strip_prefix(SUBMODULE_MODE)?.split_once('\t'))
            .collect();
        if links.is_empty() {
            return Ok(Vec::new());
        }

        let arguments = [
            "config",
            "--blob=HEAD:.gitmodules",
            "--no-includes",
            "--list",
            "-z",
        ];
        let settings = self.git(folder, &arguments).await?;
        let urls = urls_by_path(&settings.stdout);

        let mut submodules = Vec::new();
        for (commit_and_stage, path) in links {
            submodules.push(Submodule {
                path: folder.join(path),
                commit: commit_and_stage.split(' ').take(1).collect(),
                state: SubmoduleState::Unneeded,
                parent_url: url.to_owned(),
                declared_url: urls.get(path).map(|url| (*url).to_owned()),
            });
        }
        Ok(submodules)
    }

    /// Fetches the submodules that `folder` is, or lies in. Without them there is nothing to read.
    pub(in crate::sources::install) async fn fetch_submodules_around(
        &self,
        folder: &Path,
        submodules: &mut Vec<Submodule>,
    ) -> anyhow::Result<()> {
        let mut index = 0;
        while let Some(submodule) = submodules.get(index) {
            if submodule.is_unneeded() && folder.starts_with(&submodule.path) {
                let name = submodule.path.file_name().unwrap_or_default().to_owned();
                let fetched = self.fetch_submodule(index, submodules).await;
                fetched.with_context(|| {
                    format!("the git submodule {} is not fetched", name.display())
                })?;
            }
            index += 1;
        }
        Ok(())
    }

    /// Fetches the submodules in `folder`, and those that its links lead into. One that fails is
    /// only marked, since it may hold nothing but tests.
    pub(in crate::sources::install) async fn fetch_submodules_within(
        &self,
        folder: &Path,
        submodules: &mut Vec<Submodule>,
    ) -> anyhow::Result<()> {
        while submodules.iter().any(Submodule::is_unneeded) {
            let folder = folder.to_owned();
            let needed = self.run_blocking(move |_| needed_paths(folder)).await?;

            let is_needed = |submodule: &Submodule| {
                let overlaps = |path: &PathBuf| {
                    path.starts_with(&submodule.path) || submodule.path.starts_with(path)
                };
                submodule.is_unneeded() && needed.iter().any(overlaps)
            };
            let Some(index) = submodules.iter().position(is_needed) else {
                break;
            };

            if let Err(error) = self.fetch_submodule(index, submodules).await {
                let reason = format!("{error:#}");
                submodules[index].state = SubmoduleState::Failed { reason };
            }
        }
        Ok(())
    }

    /// Fetches one of `submodules`, and appends its own.
    async fn fetch_submodule(
        &self,
        index: usize,
        submodules: &mut Vec<Submodule>,
    ) -> anyhow::Result<()> {
        let fetches = submodules
            .iter()
            .filter(|other| !other.is_unneeded())
            .count();
        ensure!(
            fetches < MAX_FETCHES,
            "the limit is {MAX_FETCHES} submodules"
        );

        let submodule = &mut submodules[index];
        let declared_url = submodule.declared_url.as_deref();
        let declared_url = declared_url.context(".gitmodules gives no URL for it")?;
        let url = source::submodule_url(declared_url, &submodule.parent_url)?;

        // On a disk that ignores case, a link of the repository's can take the folder's place.
        let path = submodule.path.clone();
        let is_free = move |_: &Self| {
            let is_plain = contain::resolve(&path).as_ref() == Some(&path);
            Ok(is_plain && files::readable_entries(&path).next().is_none())
        };
        ensure!(self.run_blocking(is_free).await?, "its folder is taken");

        self.check_out(&url, Some(&submodule.commit), &submodule.path)
            .await?;
        let nested = self.list_submodules(&submodule.path, &url).await?;

        submodule.state = SubmoduleState::Fetched { url };
        submodules.extend(nested);
        Ok(())
    }
}

/// Reads the output of `git config --list -z` for a `.gitmodules`.
fn urls_by_path(settings: &str) -> HashMap<&str, &str> {
    let values: HashMap<&str, &str> = settings
        .split('\0')
        .filter_map(|setting| setting.split_once('\n'))
        .collect();

    let mut urls = HashMap::new();
    for (key, path) in &values {
        if let Some(section) = key.strip_suffix(".path")
            && let Some(url) = values.get(format!("{section}.url").as_str())
        {
            urls.insert(*path, *url);
        }
    }
    urls
}

/// `folder`, and the targets of the links in it.
fn needed_paths(folder: PathBuf) -> anyhow::Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in files::walk(&folder, |path| path.ends_with(".git"))? {
        if entry.metadata.is_symlink() {
            paths.extend(contain::resolve(&folder.join(entry.relative)));
        }
    }

    paths.push(folder);
    Ok(paths)
}
