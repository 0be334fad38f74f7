//! Where each agent looks for skills, commands and subagents, and who else looks there.

use std::path::{Path, PathBuf};

use super::record::Delivery;
use crate::model::agent::{AgentName, AgentScope};
use crate::model::delivery::PartKind;
use crate::sources::agents::{self, AgentScan};

/// The kinds that the agent loads from a link, as a plugin has them.
///
/// Codex has no commands, and its subagents are TOML. Gemini CLI loads no linked subagent. OpenCode
/// does, but refuses to start over the `tools` or `color` that most of them have.
pub fn kinds_taken(agent: AgentName) -> &'static [PartKind] {
    use PartKind::{Command, Skill, Subagent};

    match agent {
        AgentName::Claude => &[Skill, Command, Subagent],
        AgentName::Gemini | AgentName::Opencode => &[Skill, Command],
        AgentName::Copilot => &[Skill, Subagent],
        AgentName::Codex | AgentName::Cursor | AgentName::Vscode => &[Skill],
        AgentName::ClaudeDesktop => &[],
    }
}

/// Whether it also looks for skills in a skill's own folder.
pub fn finds_nested_skills(agent: AgentName) -> bool {
    use AgentName::{Claude, ClaudeDesktop, Codex, Copilot, Cursor, Gemini, Opencode, Vscode};

    match agent {
        Codex | Opencode | Cursor => true,
        Claude | Gemini | Copilot | Vscode | ClaudeDesktop => false,
    }
}

/// `None` for an agent that loads nothing from a folder.
pub fn delivery_to(scan: &AgentScan<'_>, scope: AgentScope) -> anyhow::Result<Option<Delivery>> {
    let Some(in_project) = project_folder(scan.agent) else {
        return Ok(None);
    };
    let user_folder = user_folder(scan);

    // What moves Gemini CLI's folder moves all that it takes for the home folder.
    let home = match user_folder.parent() {
        Some(parent) if scan.agent == AgentName::Gemini => parent.to_owned(),
        _ => scan.host.home.clone(),
    };
    let mut delivery = Delivery {
        agent: scan.agent,
        project: None,
        folder: user_folder,
        other_skill_folders: skill_folders(&home, borrowed_folders(scan.agent, AgentScope::User)),
    };

    if scope != AgentScope::User {
        let project = scan.require_project()?;
        let others = &mut delivery.other_skill_folders;
        others.push(delivery.folder.join(PartKind::Skill.folder()));
        others.extend(skill_folders(project, borrowed_folders(scan.agent, scope)));

        delivery.project = Some(project.to_owned());
        delivery.folder = project.join(in_project);
    }
    Ok(Some(delivery))
}

/// The other agents that load the skills in this one's folder, linked or not.
pub fn other_readers(agent: AgentName, scope: AgentScope) -> &'static [AgentName] {
    use AgentName::{Claude, ClaudeDesktop, Codex, Copilot, Cursor, Gemini, Opencode, Vscode};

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
    if scan.agent == AgentName::Vscode {
        return scan.host.home.join(".copilot");
    }
    agents::of(scan.agent).user_folder(scan)
}

fn project_folder(agent: AgentName) -> Option<&'static str> {
    Some(match agent {
        AgentName::Claude => ".claude",
        AgentName::Codex => ".codex",
        AgentName::Gemini => ".gemini",
        AgentName::Copilot | AgentName::Vscode => ".github",
        AgentName::Opencode => ".opencode",
        AgentName::Cursor => ".cursor",
        AgentName::ClaudeDesktop => return None,
    })
}

/// The folders, beside its own, whose skills the agent loads.
fn borrowed_folders(agent: AgentName, scope: AgentScope) -> &'static [&'static str] {
    let is_users = scope == AgentScope::User;

    match agent {
        AgentName::Claude | AgentName::ClaudeDesktop => &[],
        AgentName::Codex | AgentName::Gemini => &[".agents"],
        AgentName::Copilot if is_users => &[".agents"],
        AgentName::Opencode if is_users => &[".agents", ".claude", ".opencode"],
        AgentName::Copilot | AgentName::Opencode | AgentName::Vscode => &[".agents", ".claude"],
        AgentName::Cursor => &[".agents", ".claude", ".codex"],
    }
}

fn skill_folders(base: &Path, names: &[&str]) -> Vec<PathBuf> {
    let in_base = |name: &&str| base.join(name).join(PartKind::Skill.folder());
    names.iter().map(in_base).collect()
}
