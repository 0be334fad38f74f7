//! Claude Code's settings: the user's, the project's, and the user's own for the project.

use super::places::ClaudePlaces;
use crate::base::diagnostic::Code;
use crate::base::document::{Document, Member, Node};
use crate::model::agent::{AgentScope, ItemState};
use crate::sources::agents::AgentScan;
use crate::sources::agents::file::AgentFile;

/// The servers of `.mcp.json` that the user has said no to.
pub const REJECTED_SERVERS: &str = "disabledMcpjsonServers";

pub const ENABLED_PLUGINS: &str = "enabledPlugins";
pub const SKILL_OVERRIDES: &str = "skillOverrides";

const SKILL_OVERRIDE_WORDS: [&str; 4] = ["on", "name-only", "user-invocable-only", "off"];

pub struct ClaudeSettings {
    /// The weakest first. A file that Claude Code ignores is not among them.
    pub layers: Vec<ClaudeLayer>,
}

pub struct ClaudeLayer {
    pub scope: AgentScope,
    pub file: AgentFile,
    pub document: Document,

    /// A repository can bring local settings too.
    pub is_from_project: bool,
}

impl ClaudeSettings {
    pub fn read(scan: &mut AgentScan<'_>, places: &ClaudePlaces) -> Self {
        let file_of = |scope| places.settings_file(scope).ok();
        let local = file_of(AgentScope::Local);
        let unless_local = |file: &AgentFile| Some(file) != local.as_ref();

        let shared = file_of(AgentScope::Project).filter(unless_local);
        let nearby = places.nearby_local_settings().filter(unless_local);
        let candidates = [
            (AgentScope::User, file_of(AgentScope::User)),
            (AgentScope::Project, shared),
            (AgentScope::Local, nearby),
            (AgentScope::Local, local),
        ];

        let project = places.project.as_ref();
        let is_at_home = project.is_some_and(|project| project.folder == places.home);

        let mut layers = Vec::new();
        for (scope, file) in candidates {
            if let Some(file) = file
                && let Some(document) = read_or_ignore(scan, &file, check_skill_overrides)
            {
                layers.push(ClaudeLayer {
                    scope,
                    file,
                    document,
                    is_from_project: scope != AgentScope::User && !is_at_home,
                });
            }
        }
        Self { layers }
    }

    pub fn of_user(&self) -> Option<&Node> {
        let layer = self.layers.first()?;
        (layer.scope == AgentScope::User).then_some(&layer.document.root)
    }
}

impl ClaudeLayer {
    pub fn at(&self, keys: &[&str]) -> Option<&Node> {
        self.document.root.at(keys)
    }

    pub fn members(&self, key: &str) -> &[Member] {
        self.at(&[key]).map_or(&[], Node::members)
    }

    pub fn items(&self, key: &str) -> &[Node] {
        self.at(&[key]).map_or(&[], Node::items)
    }

    pub fn rejects(&self, server: &str) -> bool {
        strings(self.at(&[REJECTED_SERVERS])).any(|listed| listed == server)
    }

    /// The state of an item that this file switches off.
    pub fn off(&self) -> ItemState {
        ItemState::Off {
            scope: self.scope,
            file: self.file.path.clone(),
        }
    }
}

pub fn strings(list: Option<&Node>) -> impl Iterator<Item = &str> {
    let items = list.into_iter().flat_map(Node::items);
    items.filter_map(Node::as_str)
}

/// Reads a file of which Claude Code takes nothing if it is broken, or `check` finds an error.
pub fn read_or_ignore(
    scan: &mut AgentScan<'_>,
    file: &AgentFile,
    check: fn(&mut AgentScan<'_>, &Document),
) -> Option<Document> {
    let known_problems = scan.diagnostics.len();
    let mut document = scan.document_unless_empty(file);
    if let Some(document) = &document {
        check(scan, document);
    }

    for problem in &mut scan.diagnostics[known_problems..] {
        if problem.is_error() {
            problem.message += ", so Claude Code ignores the whole file";
            document = None;
        }
    }
    document
}

fn check_skill_overrides(scan: &mut AgentScan<'_>, document: &Document) {
    let overrides = document.root.get(SKILL_OVERRIDES);
    for member in overrides.into_iter().flat_map(Node::members) {
        let word = member.value.as_str().unwrap_or_default();
        if !SKILL_OVERRIDE_WORDS.contains(&word) {
            let message = format!("the skill `{}` has an unknown override", member.key);
            let help = format!("write one of {}", SKILL_OVERRIDE_WORDS.join(", "));
            let mut report = scan.report(document);
            report.error(Code::InvalidValue, member.value.offset, message, help);
        }
    }
}
