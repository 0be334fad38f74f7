//! Reads and changes a project's `.plugdeck.json`, together with the user's yes to it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::ensure;

use super::consent::{self, Consents};
use crate::base::contain;
use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::document::edit::{self, BlankFile, Editor};
use crate::base::document::{self, Document, Report, Syntax};
use crate::model::roster::Roster;
use crate::model::scope::{PROJECT_FILE, ProjectRules, Switchable};
use crate::model::workspace::Workspace;
use crate::sources::roster;

/// A roster as it lies on disk.
pub struct RosterFile {
    pub is_blank: bool,

    /// `None` if it has an error.
    pub roster: Option<Roster>,

    pub diagnostics: Vec<Diagnostic>,
}

/// The folder that has the project's file, or is to get it.
///
/// An agent may name a subfolder as its root, and is held to the repository's file all the same.
pub fn root_of(project: &Path) -> &Path {
    for folder in project.ancestors() {
        if !document::is_absent(&folder.join(PROJECT_FILE)) {
            return folder;
        }
        if folder.join(".git").exists() {
            break;
        }
    }
    project
}

/// The paths at which a change may change the project's rules.
pub fn watched_paths(project: &Path) -> Vec<PathBuf> {
    let is_repository = |folder: &&Path| folder.join(".git").exists();
    let top = project.ancestors().find(is_repository);
    let top = top.unwrap_or_else(|| root_of(project));

    let folders = project.ancestors().filter(|it| it.starts_with(top));
    folders.map(|folder| folder.join(PROJECT_FILE)).collect()
}

/// What is in force in the project. It cannot fail: a broken file holds everything back.
pub fn rules(workspace: &Workspace, project: &Path) -> ProjectRules {
    let root = root_of(project);
    let mut rules = ProjectRules {
        file: root.join(PROJECT_FILE),
        ..ProjectRules::default()
    };
    if document::is_absent(&rules.file) {
        return rules;
    }

    if let Err(error) = require_inside(&rules.file, root) {
        let help = "replace the link with the file itself";
        let problem = Diagnostic::error(Code::PathEscapes, &rules.file, error.to_string(), help);
        rules.diagnostics.push(problem);
        rules.is_unreadable = true;
        return rules;
    }

    let file = read(&rules.file);
    rules.is_unreadable = file.roster.is_none();
    rules.roster = file.roster.unwrap_or_default();
    rules.diagnostics = file.diagnostics;

    match Consents::read(workspace) {
        Ok(consents) => rules.agreed = consents.agreed(root, &rules.roster),
        Err(error) => rules.diagnostics.push(Diagnostic::error(
            Code::FileUnreadable,
            &consent::path(workspace),
            format!("{error:#}"),
            "delete it, and run `plugdeck sync` in each project",
        )),
    }
    rules
}

/// A file with nothing in it only marks a project's root.
pub fn read(path: &Path) -> RosterFile {
    let mut file = RosterFile {
        is_blank: false,
        roster: None,
        diagnostics: Vec::new(),
    };

    let parsed = document::read_text(path, document::MAX_BYTES).and_then(|text| {
        file.is_blank = text.trim().is_empty();
        let text = if file.is_blank { "{}" } else { &text };
        Document::parse_as(path, text.to_owned(), Syntax::Jsonc)
    });
    match parsed {
        Ok(document) => {
            file.roster = roster::read(&mut Report::new(&document, &mut file.diagnostics));
        }
        Err(problem) => file.diagnostics.push(*problem),
    }
    file
}

/// Makes the user's own change to the file, by which they also agree to `switched_on`.
///
/// What they had agreed to stays so. What they had not is not agreed to by this.
pub fn change(
    workspace: &Workspace,
    project: &Path,
    switched_on: Option<&Switchable>,
    change: impl Fn(&Editor, &Roster) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let _lock = consent::lock(workspace)?;
    let root = root_of(project);
    let path = root.join(PROJECT_FILE);
    require_inside(&path, root)?;

    edit::update(&path, BlankFile::NoKeys, |file| {
        let consents = Consents::read(workspace)?;
        let before = parse_sound(&path, file.text())?;
        let mut agreed = consents.agreed(root, &before);

        change(file, &before)?;

        let roster = parse_sound(&path, file.text())?;
        agreed.extend(switched_on.cloned());
        agreed.retain(|thing| roster.switches.get(thing) == Some(&true));

        // First, so that no scan finds the new text without it, and stops a server for nothing.
        consents.record(workspace, root, &roster, agreed)
    })
}

/// Stores the user's yes to what they were shown of `roster`, beside any earlier one to it.
pub fn agree(
    workspace: &Workspace,
    root: &Path,
    roster: &Roster,
    mut agreed: BTreeSet<Switchable>,
) -> anyhow::Result<()> {
    let _lock = consent::lock(workspace)?;
    let consents = Consents::read(workspace)?;

    agreed.extend(consents.agreed(root, roster));
    consents.record(workspace, root, roster, agreed)
}

/// A clone can bring a link that would have plugdeck quote, or write, any file of the user's.
pub fn require_inside(file: &Path, root: &Path) -> anyhow::Result<()> {
    ensure!(
        contain::resolve_within(file, root).is_some(),
        "{PROJECT_FILE} is a link that leads out of its project"
    );
    Ok(())
}

fn parse_sound(path: &Path, text: String) -> anyhow::Result<Roster> {
    let document = Document::parse_as(path, text, Syntax::Jsonc);
    let document = document.map_err(|problem| problem.into_error())?;

    let mut diagnostics = Vec::new();
    let roster = roster::read(&mut Report::new(&document, &mut diagnostics));

    match diagnostics.into_iter().find(Diagnostic::is_error) {
        Some(error) => Err(error.into_error()),
        None => Ok(roster.unwrap_or_default()),
    }
}
