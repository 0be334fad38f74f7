//! Making this machine match a project's file or an export.
//!
//! Like an install it comes in steps: a comparison, which only reads; a proposal, which fetches
//! into staging folders; and, after the user's yes, its acceptance, one whole plugin at a time.

mod acceptance;
mod export;
mod proposal;

use std::path::{Path, PathBuf};

use super::{Backend, OpError, OpResult, installs};
use crate::base::diagnostic::Diagnostic;
use crate::base::{contain, disk, document};
use crate::model::project::Project;
use crate::model::roster::{Difference, Roster};
use crate::model::scope::{PROJECT_FILE, Switchable};
use crate::plan::differences;
use crate::sources::project::file;

pub use acceptance::{SyncOutcome, accept};
pub use export::{Export, export};
pub use proposal::{SyncProposal, propose};

/// A roster, and how this machine differs from it.
#[derive(Clone)]
pub struct SyncComparison {
    pub file: PathBuf,
    pub differences: Vec<Difference>,

    /// What is odd in the file, short of an error.
    pub warnings: Vec<Diagnostic>,

    roster: Roster,

    /// For the file's project, or for none if the file is an export.
    backend: Backend,
}

/// With the project's file, or the named one. A `.plugdeck.json` is always its folder's project's.
pub async fn compare(backend: &Backend, named: Option<PathBuf>) -> OpResult<SyncComparison> {
    backend
        .blocking(move |backend| {
            let path = locate(backend, named)?;
            let read = file::read(&path);
            if read.is_blank && !path.ends_with(PROJECT_FILE) {
                let path = backend.host().abbreviate(&path);
                return Err(OpError::failed(format!("{path} is empty; export it again")));
            }

            let Some(roster) = read.roster else {
                let error = read.diagnostics.into_iter().find(Diagnostic::is_error);
                return Err(error.map_or(OpError::failed("it cannot be read"), |error| {
                    error.into_error().into()
                }));
            };

            let project = match path.parent() {
                Some(folder) if path.ends_with(PROJECT_FILE) => Project::Folder(folder.to_owned()),
                _ => Project::Absent,
            };
            let mut comparison = SyncComparison {
                file: path,
                differences: Vec::new(),
                warnings: read.diagnostics,
                roster,
                backend: backend.in_project(project),
            };
            comparison.differences = comparison.find_differences();
            Ok(comparison)
        })
        .await
}

fn locate(backend: &Backend, named: Option<PathBuf>) -> OpResult<PathBuf> {
    let path = match named {
        Some(named) => std::path::absolute(&named).map_err(disk::failed("find", &named))?,
        None => super::scope::require_project(backend)?.join(PROJECT_FILE),
    };
    if document::is_absent(&path) {
        let mut why = format!("there is no {}", backend.host().abbreviate(&path));
        if path.ends_with(PROJECT_FILE) {
            why += "; `plugdeck enable NAME --scope project` begins a project's file";
        }
        return Err(OpError::Invalid(why));
    }

    let folder = path.parent().and_then(contain::resolve);
    let (Some(folder), Some(name)) = (folder, path.file_name()) else {
        return Ok(path);
    };
    if name == PROJECT_FILE {
        file::require_inside(&path, &folder)?;
    }
    Ok(folder.join(name))
}

impl SyncComparison {
    fn is_projects(&self) -> bool {
        self.file.ends_with(PROJECT_FILE)
    }

    fn folder(&self) -> &Path {
        self.file.parent().unwrap_or(&self.file)
    }

    /// Blocks, and reads every file of the pinned plugins.
    fn find_differences(&self) -> Vec<Difference> {
        let outline = self.backend.plan().outline;
        let mut found = if self.is_projects() {
            let rules = file::rules(self.backend.workspace(), self.folder());
            differences::from_project(&outline, &rules)
        } else {
            differences::from_export(&outline, &self.roster, self.folder())
        };

        let installer = installs::quiet_installer(&self.backend);
        for (name, pin) in &self.roster.pins {
            let is_wanted = self.roster.switches.get(&Switchable::Plugin(name.clone()));
            let is_in_place = found.iter().all(|it| it.plugin_to_fetch() != Some(name));

            if !is_in_place || (is_wanted != Some(&true) && self.is_projects()) {
                continue;
            }

            if installer.is_edited(name) {
                found.push(Difference::Edited(name.clone()));
            } else if installer.is_outdated(name, pin) {
                found.push(Difference::Outdated(name.clone()));
            }
        }
        found
    }
}
