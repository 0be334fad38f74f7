//! Where each agent looks for skills, commands and subagents, and who else looks there.

use std::path::{Path, PathBuf};

use super::record::Delivery;
use crate::base::host::Host;
use crate::model::agent::AgentName::{
    self, Claude, ClaudeDesktop, Codex, Copilot, Cursor, Gemini, Opencode, Vscode,
};
use crate::model::agent::AgentScope;
use crate::model::delivery::PartKind;
use crate::model::workspace::Workspace;
use crate::sources::agents::{self, AgentScan, repository};
use crate::sources::project::consent::Consents;

/// The kinds that the agent loads from a link, as a plugin has them.
///
/// Codex has no commands, and its subagents are TOML. Gemini CLI loads no linked subagent. OpenCode
/// does, but refuses to start over the `tools` or `color` that most of them have.
pub fn kinds_taken(agent: AgentName) -> &'static [PartKind] {
    use PartKind::{Command, Skill, Subagent};

    match agent {
        Claude => &[Skill, Command, Subagent],
        Gemini | Opencode => &[Skill, Command],
        Copilot => &[Skill, Subagent],
        Codex | Cursor | Vscode => &[Skill],
        ClaudeDesktop => &[],
    }
}

/// Whether it also looks for skills in a skill's own folder.
pub fn finds_nested_skills(agent: AgentName) -> bool {
    match agent {
        Codex | Opencode | Cursor => true,
        Claude | Gemini | Copilot | Vscode | ClaudeDesktop => false,
    }
}

/// Whether a file of a project can switch off a skill from the user's folder.
pub fn switches_skills_by_project(agent: AgentName) -> bool {
    match agent {
        Claude | Gemini | Opencode => true,
        Codex | Copilot | Cursor | Vscode | ClaudeDesktop => false,
    }
}

/// How far down in its folders the user's own skills are looked for.
pub fn skill_depth(agent: AgentName) -> usize {
    match agent {
        Claude | Gemini | ClaudeDesktop => 1,
        Codex | Copilot | Opencode | Cursor | Vscode => 3,
    }
}

/// `None` for an agent that loads nothing from a folder.
pub fn delivery_to(scan: &AgentScan<'_>, scope: AgentScope) -> anyhow::Result<Option<Delivery>> {
    if project_folder(scan.agent).is_none() {
        return Ok(None);
    }
    let user_folder = user_folder(scan);

    // What moves Gemini CLI's folder moves all that it takes for the home folder.
    let home = match user_folder.parent() {
        Some(parent) if scan.agent == Gemini => parent.to_owned(),
        _ => scan.host.home.clone(),
    };
    let readers = other_readers(scan.agent, scope).iter();
    let reader_folders = readers.map(|&reader| agents::of(reader).user_folder(scan));
    let delivery = Delivery {
        agent: scan.agent,
        project: None,
        folder: user_folder,
        other_skill_folders: skill_folders(&home, borrowed_folders(scan.agent, AgentScope::User)),
        reader_folders: reader_folders.collect(),
    };

    if scope == AgentScope::User {
        return Ok(Some(delivery));
    }

    let moved = into_project(&delivery, scan.require_project()?);
    if let Some(moved) = &moved {
        require_inside_project(moved, scan.host)?;
    }
    Ok(moved)
}

/// The same agent's folder in a project. `users` is its delivery for every project.
pub fn into_project(users: &Delivery, project: &Path) -> Option<Delivery> {
    let borrowed = borrowed_folders(users.agent, AgentScope::Project);

    let mut delivery = users.clone();
    let others = &mut delivery.other_skill_folders;
    others.push(users.folder.join(PartKind::Skill.folder()));
    others.extend(skill_folders(project, borrowed));

    delivery.project = Some(project.to_owned());
    delivery.folder = project.join(project_folder(users.agent)?);
    Some(delivery)
}

/// What goes with the deliveries for every project: one into each project that has things of
/// its own.
pub fn supplements(workspace: &Workspace, deliveries: &[Delivery]) -> Vec<Delivery> {
    let consents = Consents::read(workspace).unwrap_or_default();

    let mut supplements = Vec::new();
    for users in deliveries.iter().filter(|it| it.project.is_none()) {
        let in_projects = consents.folders().filter_map(|it| into_project(users, it));
        supplements.extend(in_projects.filter(|it| it.folder != users.folder));
    }
    supplements
}

/// Where the agent's links are, for the user and in this project, if the record does not say.
pub fn usual_deliveries(scan: &AgentScan<'_>) -> Vec<Delivery> {
    let in_scope = |scope| delivery_to(scan, scope).ok().flatten();
    let scopes = [AgentScope::User, AgentScope::Project];
    scopes.into_iter().filter_map(in_scope).collect()
}

/// An error if a link that came with the repository would take ours out of it.
pub fn require_inside_project(delivery: &Delivery, host: &Host) -> anyhow::Result<()> {
    if delivery.project.is_none() {
        return Ok(());
    }

    for kind in kinds_taken(delivery.agent) {
        repository::require_no_link_out(&delivery.folder.join(kind.folder()), host)?;
    }
    Ok(())
}

/// The other agents that load the skills in this one's folder, linked or not.
pub fn other_readers(agent: AgentName, scope: AgentScope) -> &'static [AgentName] {
    match agent {
        Claude if scope == AgentScope::User => &[Opencode, Cursor, Vscode],
        Claude => &[Copilot, Opencode, Cursor, Vscode],
        Codex => &[Cursor],
        Copilot => &[Vscode],
        Vscode => &[Copilot],
        Gemini | Opencode | Cursor | ClaudeDesktop => &[],
    }
}

fn user_folder(scan: &AgentScan<'_>) -> PathBuf {
    // It loads none from its profile, and does not follow a Copilot CLI that has been moved.
    if scan.agent == Vscode {
        return scan.host.home.join(".copilot");
    }
    agents::of(scan.agent).user_folder(scan)
}

fn project_folder(agent: AgentName) -> Option<&'static str> {
    Some(match agent {
        Claude => ".claude",
        Codex => ".codex",
        Gemini => ".gemini",
        Copilot | Vscode => ".github",
        Opencode => ".opencode",
        Cursor => ".cursor",
        ClaudeDesktop => return None,
    })
}

/// The folders, beside its own, whose skills the agent loads.
fn borrowed_folders(agent: AgentName, scope: AgentScope) -> &'static [&'static str] {
    let is_users = scope == AgentScope::User;

    match agent {
        Claude | ClaudeDesktop => &[],
        Codex | Gemini => &[".agents"],
        Copilot if is_users => &[".agents"],
        Opencode if is_users => &[".agents", ".claude", ".opencode"],
        Copilot | Opencode | Vscode => &[".agents", ".claude"],
        Cursor => &[".agents", ".claude", ".codex"],
    }
}

fn skill_folders(base: &Path, names: &[&str]) -> Vec<PathBuf> {
    let in_base = |name: &&str| base.join(name).join(PartKind::Skill.folder());
    names.iter().map(in_base).collect()
}
