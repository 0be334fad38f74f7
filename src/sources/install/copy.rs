//! Copies a release out of its source, so that the copy needs nothing outside itself.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, bail, ensure};
use tokio_util::sync::CancellationToken;

use super::files::{self, INSTALL_STATE, MAX_FILES, WalkEntry};
use super::marketplace;
use crate::base::contain;
use crate::base::disk::{self, failed};

pub const MAX_BYTES: u64 = 1 << 30;
const MAX_NESTED_LINKS: usize = 16;

/// The steps that make a copy. All are known, and within the limits, before a file is written.
pub struct ReleaseCopy {
    /// The plugin's folder, with its links resolved.
    plugin: PathBuf,

    /// The folder that no link may leave, with its links resolved.
    repository: PathBuf,

    steps: Vec<CopyStep>,
    total_bytes: u64,

    /// The links that leave the plugin, and so are replaced by their content.
    pub replaced_links: Vec<PathBuf>,
}

struct CopyStep {
    /// From the root of the copy.
    relative: PathBuf,
    content: CopyContent,
}

enum CopyContent {
    Folder,
    File { original: PathBuf },
    Link { target: PathBuf },
}

impl ReleaseCopy {
    pub fn plan(plugin: &Path, repository: &Path) -> anyhow::Result<Self> {
        let mut copy = Self {
            plugin: dunce::canonicalize(plugin).map_err(failed("read", plugin))?,
            repository: dunce::canonicalize(repository).map_err(failed("read", repository))?,
            steps: Vec::new(),
            total_bytes: 0,
            replaced_links: Vec::new(),
        };

        let root = copy.plugin.clone();
        copy.add_contents(&root, Path::new(""), &[])?;
        Ok(copy)
    }

    pub fn write(&self, to: &Path, cancellation: &CancellationToken) -> anyhow::Result<()> {
        fs::create_dir(to).map_err(failed("create", to))?;

        for CopyStep { relative, content } in &self.steps {
            ensure!(!cancellation.is_cancelled(), "cancelled");

            let copy = to.join(relative);
            let written = match content {
                CopyContent::Folder => fs::create_dir(&copy),
                CopyContent::File { original } => fs::copy(original, &copy).map(drop),
                CopyContent::Link { target } => disk::symlink(target, &copy),
            };
            written.map_err(failed("copy", relative))?;
        }
        Ok(())
    }

    /// Adds what `folder` holds, at `place` in the copy. `links_followed` led to it.
    fn add_contents(
        &mut self,
        folder: &Path,
        place: &Path,
        links_followed: &[&Path],
    ) -> anyhow::Result<()> {
        // With an `install-meta.json` of its own, a release could claim to be the older install.
        let is_skipped = |path: &Path| {
            path.ends_with(".git") || files::is_one_of(&place.join(path), &INSTALL_STATE)
        };

        for WalkEntry { relative, metadata } in files::walk(folder, is_skipped)? {
            let original = folder.join(&relative);
            let relative = place.join(relative);
            if metadata.is_symlink() {
                self.add_link(&original, relative, links_followed)?;
            } else {
                self.add_plain(original, relative, &metadata)?;
            }
        }
        Ok(())
    }

    fn add_plain(
        &mut self,
        original: PathBuf,
        relative: PathBuf,
        metadata: &fs::Metadata,
    ) -> anyhow::Result<()> {
        self.total_bytes += metadata.len();
        ensure!(
            self.total_bytes <= MAX_BYTES,
            "the plugin is larger than the limit of 1 GiB; `--link` uses a folder where it is"
        );

        if metadata.is_dir() {
            self.add_step(relative, CopyContent::Folder)
        } else if metadata.is_file() {
            self.add_step(relative, CopyContent::File { original })
        } else {
            bail!("`{}` is not a file, folder or link", relative.display())
        }
    }

    fn add_link(
        &mut self,
        link: &Path,
        relative: PathBuf,
        links_followed: &[&Path],
    ) -> anyhow::Result<()> {
        let name = relative.display().to_string();
        let leads_outside =
            || format!("the link `{name}` leads outside the plugin; put the real file there");
        let target = contain::resolve(link).with_context(leads_outside)?;

        // Written so that it stays inside the plugin wherever that is moved.
        if let Ok(down_to_target) = target.strip_prefix(&self.plugin) {
            let up_to_root: PathBuf = relative.components().skip(1).map(|_| "..").collect();
            let target = Path::new(".").join(up_to_root).join(down_to_target);
            return self.add_step(relative, CopyContent::Link { target });
        }

        ensure!(self.is_repository_content(&target), leads_outside());
        let metadata = target.metadata().ok().with_context(leads_outside)?;

        let links_followed = [links_followed, &[link]].concat();
        let is_loop = links_followed.iter().any(|link| link.starts_with(&target));
        ensure!(
            !is_loop,
            "the link `{name}` leads to a folder that holds it"
        );
        ensure!(
            links_followed.len() <= MAX_NESTED_LINKS,
            "too many links lead to `{name}`"
        );

        self.replaced_links.push(relative.clone());
        self.add_plain(target.clone(), relative.clone(), &metadata)?;
        if metadata.is_dir() {
            self.add_contents(&target, &relative, &links_followed)?;
        }
        Ok(())
    }

    /// Git's own files are no content: they may hold credentials.
    fn is_repository_content(&self, path: &Path) -> bool {
        let Ok(relative) = path.strip_prefix(&self.repository) else {
            return false;
        };
        !relative
            .iter()
            .any(|part| part.eq_ignore_ascii_case(".git"))
    }

    fn add_step(&mut self, relative: PathBuf, content: CopyContent) -> anyhow::Result<()> {
        self.steps.push(CopyStep { relative, content });
        ensure!(
            self.steps.len() <= MAX_FILES,
            "the plugin holds more than the limit of 200,000 files"
        );
        Ok(())
    }
}

/// The working copy or marketplace that a folder on this machine is part of, or else the folder.
///
/// Neither the home folder counts, nor a hidden one such as `~/.claude`: many keep these in git,
/// and they hold keys.
pub fn repository_around(folder: &Path, home: &Path) -> PathBuf {
    let home = contain::resolve(home).unwrap_or_default();
    let is_private = |outer: &Path| {
        let name = outer.file_name().unwrap_or_default();
        home.starts_with(outer) || name.as_encoded_bytes().starts_with(b".")
    };
    let candidates = || folder.ancestors().filter(|outer| !is_private(outer));

    let working_copy = candidates().find(|outer| outer.join(".git").exists());
    let marketplace = || candidates().find(|outer| marketplace::is_marketplace_root(outer));
    working_copy
        .or_else(marketplace)
        .unwrap_or(folder)
        .to_owned()
}
