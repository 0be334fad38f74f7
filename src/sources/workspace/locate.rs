//! Finds the workspace, by the documented order of places.

use std::path::{Path, PathBuf};

use anyhow::bail;

use crate::base::contain;
use crate::base::document::{Document, Node};
use crate::base::host::Host;
use crate::model::workspace::{Workspace, WorkspaceOrigin};

pub fn locate(flag: Option<&Path>, host: &Host) -> anyhow::Result<Workspace> {
    let variable = |name| host.var_os(name).map(PathBuf::from);
    let usual = Some(host.home.join(".vellum/workspace")).filter(|path| path.is_dir());
    let vellums: Vec<Workspace> = [
        variable("VELLUM_WORKSPACE_DIR"),
        active_assistant(&host.home),
        usual,
    ]
    .iter()
    .flatten()
    .map(|path| at(path, WorkspaceOrigin::Vellum))
    .collect();
    let found = match (flag, variable("PLUGDECK_WORKSPACE"), vellums.first()) {
        (Some(path), ..) => named(path, "--workspace")?,
        (None, Some(path), _) => named(&path, "PLUGDECK_WORKSPACE")?,
        (None, None, Some(vellum)) => vellum.clone(),
        (None, None, None) => at(&host.data_dir, WorkspaceOrigin::OwnDataFolder),
    };
    Ok(Workspace {
        is_vellums: vellums.iter().any(|vellum| vellum.root == found.root),
        ..found
    })
}

fn named(path: &Path, named_by: &str) -> anyhow::Result<Workspace> {
    if !path.is_dir() {
        let fault = if path.exists() {
            "is not a folder"
        } else {
            "does not exist"
        };
        bail!(
            "the workspace {} {fault}; create it, or correct {named_by}",
            path.display()
        );
    }
    Ok(at(path, WorkspaceOrigin::Named))
}

pub fn at(path: &Path, origin: WorkspaceOrigin) -> Workspace {
    let absolute = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    Workspace {
        root: contain::resolve(&absolute).unwrap_or(absolute),
        origin,
        is_vellums: origin == WorkspaceOrigin::Vellum,
    }
}

/// As Vellum's own command line does: the active assistant if it is local, or else the only local one.
fn active_assistant(home: &Path) -> Option<PathBuf> {
    let lock = Document::read(&home.join(".vellum.lock.json")).ok()?;
    let is_local = |assistant: &&Node| assistant.text("cloud").is_none_or(|cloud| cloud == "local");
    let local: Vec<&Node> = lock
        .root
        .get("assistants")?
        .items()
        .iter()
        .filter(is_local)
        .collect();
    let assistant = match (lock.root.text("activeAssistant"), &local[..]) {
        (Some(active), _) => local
            .iter()
            .find(|assistant| assistant.text("assistantId") == Some(active))?,
        (None, [only]) => only,
        (None, _) => return None,
    };
    Some(Path::new(assistant.get("resources")?.text("instanceDir")?).join(".vellum/workspace"))
}
