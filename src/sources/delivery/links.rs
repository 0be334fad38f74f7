//! Makes the links on disk the ones that are wanted.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use super::ignore;
use super::parts::walk;
use super::record::DeliveryRecord;
use crate::base::crash;
use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::disk::{self, Access};
use crate::model::workspace::Workspace;
use crate::sources::workspace::delivered;

/// Each link, and its target.
pub type LinkMap = BTreeMap<PathBuf, PathBuf>;

/// What should be on disk.
#[derive(Default)]
pub struct LinkLayout {
    pub links: LinkMap,

    /// Those that are wanted even while they are empty.
    pub folders: BTreeSet<PathBuf>,

    /// Those that lie in a project, whether or not they are to have links.
    pub project_folders: BTreeSet<PathBuf>,
}

/// The links in the workspace that the agents' links go through.
pub fn find_private(workspace: &Workspace) -> LinkMap {
    let folder = delivered::folder(workspace);
    let paths = walk(&folder, 4, |path| !path.is_symlink());

    let with_target = |path: PathBuf| path.read_link().ok().map(|target| (path, target));
    paths.into_iter().filter_map(with_target).collect()
}

impl LinkLayout {
    pub fn is_in_place(&self, existing: &LinkMap) -> bool {
        self.links == *existing && self.folders.iter().all(|folder| folder.is_dir())
    }

    /// With every folder above them.
    fn needed_folders(&self) -> BTreeSet<&Path> {
        let parents = self.links.keys().filter_map(|link| link.parent());
        let innermost = self.folders.iter().map(PathBuf::as_path).chain(parents);
        innermost.flat_map(Path::ancestors).collect()
    }
}

/// Changes the disk. The caller holds the lock.
pub struct Linker<'a> {
    pub workspace: &'a Workspace,
    pub record: &'a mut DeliveryRecord,
    pub fatal_step: Option<u32>,
}

impl Linker<'_> {
    /// One link that fails does not hold up the others, and gives a diagnostic for its folder.
    pub fn arrange(
        &mut self,
        existing: &LinkMap,
        wanted: &LinkLayout,
    ) -> anyhow::Result<Vec<Diagnostic>> {
        let mut failures = BTreeMap::new();
        let mut attempt = |link: &Path, outcome: anyhow::Result<()>| {
            if let Err(error) = outcome {
                let folder = link.parent().unwrap_or(link).to_owned();
                failures.entry(folder).or_insert(error);
            }
        };

        for (link, target) in existing {
            if wanted.links.get(link) != Some(target) {
                attempt(link, self.remove(link, target));
            }
        }

        let needed = wanted.needed_folders();
        for folder in self.note_missing(&needed)? {
            crash::point(self.fatal_step);
            attempt(folder, disk::create_folder(folder, Access::Usual));
        }

        for folder in &wanted.project_folders {
            attempt(folder, ignore::update(folder, &wanted.links));
        }

        // Windows has to see a target to know what kind of link it needs.
        let private_dir = self.workspace.private_dir();
        let mut missing = Vec::from_iter(&wanted.links);
        missing.retain(|(link, target)| existing.get(*link) != Some(*target));
        missing.sort_by_key(|(link, _)| !link.starts_with(&private_dir));

        for (link, target) in missing {
            crash::point(self.fatal_step);
            let created = disk::symlink(target, link).map_err(disk::failed("create", link));
            attempt(link, created);
        }

        self.remove_spare_folders(&needed)?;
        Ok(Vec::from_iter(
            failures.iter().map(|(path, error)| failure(path, error)),
        ))
    }

    fn remove(&self, link: &Path, target: &Path) -> anyhow::Result<()> {
        crash::point(self.fatal_step);

        // The user may have put something else there since it was looked at.
        if link.read_link().ok().as_deref() != Some(target) {
            return Ok(());
        }
        disk::remove_link(link).map_err(disk::failed("remove", link))
    }

    /// Records the folders that are about to be created, the outer ones first.
    fn note_missing<'p>(&mut self, needed: &BTreeSet<&'p Path>) -> anyhow::Result<Vec<&'p Path>> {
        let mut missing = Vec::from_iter(needed.iter().copied());
        missing.retain(|folder| folder.symlink_metadata().is_err());

        let created = &mut self.record.created_folders;
        let known = created.len();
        created.extend(missing.iter().map(|folder| folder.to_path_buf()));
        if created.len() > known {
            self.record.write(self.workspace)?;
        }
        Ok(missing)
    }

    fn remove_spare_folders(&mut self, needed: &BTreeSet<&Path>) -> anyhow::Result<()> {
        let mut spare = self.record.created_folders.clone();
        spare.retain(|folder| !needed.contains(folder.as_path()));
        if spare.is_empty() {
            return Ok(());
        }

        for folder in spare.iter().rev() {
            crash::point(self.fatal_step);

            // This fails for one that holds anything, which is the user's from then on.
            let was_removed = fs::remove_dir(folder).is_ok();
            tracing::info!(?folder, was_removed, "gave up a folder");
            self.record.created_folders.remove(folder);
        }
        self.record.write(self.workspace)
    }
}

pub fn failure(path: &Path, error: &anyhow::Error) -> Diagnostic {
    let message = format!("a linked agent's skills are not up to date: {error:#}");
    let help = "mend that; the next plugdeck that runs catches up";
    Diagnostic::error(Code::NotDelivered, path, message, help)
}
