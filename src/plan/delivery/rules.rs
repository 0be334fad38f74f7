//! What each agent makes of a part: whether it loads it, and by which name it goes.

use std::path::Path;

use crate::model::agent::AgentName::{
    self, Claude, ClaudeDesktop, Codex, Copilot, Cursor, Gemini, Opencode, Vscode,
};
use crate::model::delivery::{PartKind, Remark};
use crate::sources::delivery::parts::Deliverable;
use crate::sources::formats::front_matter::FrontMatterField;

/// Claude Code ignores these in a plugin's subagent, and obeys them in the user's.
const PRIVILEGED_FIELDS: [&str; 4] = ["hooks", "mcpServers", "mcp-servers", "permissionMode"];

/// Whether two parts of one name both load, from links of different names.
pub fn tells_namesakes_apart(agent: AgentName, kind: PartKind) -> bool {
    match agent {
        Claude | Codex => kind == PartKind::Skill,
        Gemini | Copilot | Opencode | Cursor | Vscode | ClaudeDesktop => false,
    }
}

/// What the agent calls a skill or a subagent that is linked under its own name.
pub fn name_in(agent: AgentName, part: &Deliverable) -> &str {
    match agent {
        Claude if part.kind == PartKind::Skill => &part.name,
        Claude | Codex | Gemini | Copilot | Opencode | Cursor | Vscode | ClaudeDesktop => {
            part.field("name").unwrap_or(&part.name)
        }
    }
}

pub fn is_built_in(agent: AgentName, kind: PartKind, name: &str) -> bool {
    let names: &[&str] = match agent {
        Claude => &[
            "claude",
            "Explore",
            "general-purpose",
            "Plan",
            "statusline-setup",
        ],
        Copilot => &[
            "code-review",
            "explore",
            "general-purpose",
            "research",
            "security-review",
            "task",
        ],
        Codex | Gemini | Opencode | Cursor | Vscode | ClaudeDesktop => &[],
    };
    kind == PartKind::Subagent && names.contains(&name)
}

/// Gemini CLI's commands are TOML, and the others' Markdown.
pub fn is_in_its_format(agent: AgentName, part: &Deliverable) -> bool {
    let is_toml = part.path.extension() == Some(Path::new("toml").as_os_str());
    part.kind != PartKind::Command || is_toml == (agent == Gemini)
}

/// Why the agent would not load the part, or should not, as a clause.
pub fn objection(agent: AgentName, part: &Deliverable) -> Option<String> {
    match part.kind {
        PartKind::Skill => skill_objection(agent, part),
        PartKind::Command if agent == Opencode => opencode_command_objection(part),
        PartKind::Command => None,
        PartKind::Subagent => subagent_objection(part),
    }
}

/// What the user should know of a part that is delivered.
pub fn caveats(agent: AgentName, part: &Deliverable) -> Vec<Remark> {
    let mut remarks = Vec::new();
    if part.needs_plugin_root {
        remarks.push(Remark::NeedsPluginRoot);
    }
    if agent == Claude && part.fields.contains_key("hooks") {
        remarks.push(Remark::HasOwnHooks);
    }
    remarks
}

fn skill_objection(agent: AgentName, skill: &Deliverable) -> Option<String> {
    match agent {
        Codex if skill.is_linked_file => Some("its SKILL.md is a link".to_owned()),
        Codex => missing_field(skill, &["description"]),
        Gemini | Opencode => missing_field(skill, &["name", "description"]),
        Copilot if skill.fields.is_empty() => Some("it has no front matter".to_owned()),
        Claude | Copilot | Cursor | Vscode | ClaudeDesktop => None,
    }
}

/// OpenCode refuses to start over a field of the wrong type.
fn opencode_command_objection(command: &Deliverable) -> Option<String> {
    let is_flag = |value: &str| value.parse::<bool>().is_ok();
    let is_text = |value: &str| !is_flag(value) && value.parse::<f64>().is_err();

    for (key, field) in &command.fields {
        let value = FrontMatterField::text(field);
        let fits = match &**key {
            "description" | "agent" | "variant" => value.is_some_and(is_text),
            "model" => value.is_some_and(|model| model.contains('/')),
            "subtask" => value.is_some_and(is_flag),
            _ => true,
        };
        if !fits {
            return Some(format!("its `{key}` is not as the agent wants it"));
        }
    }
    None
}

fn subagent_objection(subagent: &Deliverable) -> Option<String> {
    let mut privileged = PRIVILEGED_FIELDS.iter();
    if let Some(key) = privileged.find(|key| subagent.fields.contains_key(**key)) {
        return Some(format!("its `{key}` would take effect there"));
    }
    missing_field(subagent, &["name", "description"])
}

fn missing_field(part: &Deliverable, keys: &[&str]) -> Option<String> {
    let key = keys.iter().find(|key| part.field(key).is_none())?;
    Some(format!("it has no `{key}`"))
}
