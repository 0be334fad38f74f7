//! Finds the workspace to use.

use std::path::{self, Path, PathBuf};

use anyhow::bail;

use crate::base::contain;
use crate::base::document::{Document, Node};
use crate::base::host::Host;
use crate::model::workspace::{Workspace, WorkspaceOrigin};

/// Where Vellum keeps a workspace, in the home folder or in an assistant's own.
const VELLUM_WORKSPACE: &str = ".vellum/workspace";

/// The first of: `--workspace`, `PLUGDECK_WORKSPACE`, Vellum's workspace, plugdeck's data folder.
pub fn locate(flag: Option<&Path>, host: &Host) -> anyhow::Result<Workspace> {
    let vellum_workspaces = vellum_workspaces(host);

    let mut workspace = if let Some(path) = flag {
        named_workspace(path, "--workspace")?
    } else if let Some(path) = host.var_os("PLUGDECK_WORKSPACE") {
        named_workspace(Path::new(path), "PLUGDECK_WORKSPACE")?
    } else if let Some(vellum) = vellum_workspaces.first() {
        vellum.clone()
    } else {
        at(&host.data_dir, WorkspaceOrigin::OwnDataFolder)
    };

    // A workspace that the user named may be Vellum's too.
    workspace.is_vellums = vellum_workspaces
        .iter()
        .any(|vellum| vellum.root == workspace.root);
    Ok(workspace)
}

/// The workspace at `path`, which need not exist.
pub fn at(path: &Path, origin: WorkspaceOrigin) -> Workspace {
    let absolute = path::absolute(path).unwrap_or_else(|_| path.to_owned());
    Workspace {
        root: contain::resolve(&absolute).unwrap_or(absolute),
        origin,
        is_vellums: origin == WorkspaceOrigin::Vellum,
    }
}

/// `named_by` is the flag or variable that gave the path.
fn named_workspace(path: &Path, named_by: &str) -> anyhow::Result<Workspace> {
    if path.is_dir() {
        return Ok(at(path, WorkspaceOrigin::Named));
    }

    let problem = if path.exists() {
        "is not a folder"
    } else {
        "does not exist"
    };
    let path = path.display();
    bail!("the workspace {path} {problem}; create it, or correct {named_by}")
}

/// Every workspace that Vellum may be using, with the likeliest first.
fn vellum_workspaces(host: &Host) -> Vec<Workspace> {
    let mut paths = Vec::new();
    if let Some(path) = host.var_os("VELLUM_WORKSPACE_DIR") {
        paths.push(PathBuf::from(path));
    }
    if let Some(path) = active_assistant_workspace(&host.home) {
        paths.push(path);
    }
    let default_path = host.home.join(VELLUM_WORKSPACE);
    if default_path.is_dir() {
        paths.push(default_path);
    }

    paths
        .iter()
        .map(|path| at(path, WorkspaceOrigin::Vellum))
        .collect()
}

fn active_assistant_workspace(home: &Path) -> Option<PathBuf> {
    let lock_file = Document::read(&home.join(".vellum.lock.json")).ok()?;
    let assistant = active_assistant(&lock_file.root)?;
    let instance_dir = assistant.get("resources")?.text("instanceDir")?;
    Some(Path::new(instance_dir).join(VELLUM_WORKSPACE))
}

/// Chooses as Vellum's own command line does: the active assistant, provided that it is local. If
/// none is active, the only local one.
fn active_assistant(lock_file: &Node) -> Option<&Node> {
    let assistants = lock_file.get("assistants")?.items();
    let is_local = |assistant: &&Node| assistant.text("cloud").is_none_or(|cloud| cloud == "local");
    let mut local = assistants.iter().filter(is_local);

    if let Some(active_id) = lock_file.text("activeAssistant") {
        return local.find(|assistant| assistant.text("assistantId") == Some(active_id));
    }

    let first = local.next()?;
    let is_only_one = local.next().is_none();
    is_only_one.then_some(first)
}
