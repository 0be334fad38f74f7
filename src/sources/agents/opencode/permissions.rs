//! OpenCode's `permission` and `tools`, whose patterns hide tools and skills from the model.
//!
//! The last rule that matches decides. A key keeps the place that it has in the weakest file, and
//! the keys of `tools` come before those of `permission`.

use super::config::OpencodeConfig;
use crate::base::document::{Member, Node};
use crate::model::server::{ToolPattern, ToolPatterns, matches_wildcard};
use crate::sources::agents::AgentScan;
use crate::sources::agents::merged::MergedFile;

pub const PERMISSION: &str = "permission";
pub const TOOLS: &str = "tools";
pub const SKILL: &str = "skill";
pub const ANY: &str = "*";
pub const ALLOW: &str = "allow";
pub const DENY: &str = "deny";

#[derive(Clone, Copy)]
pub enum PermissionSubject<'a> {
    /// By its name with the server's.
    Tool(&'a str),

    Skill(&'a str),
}

/// One action, as a file has it.
#[derive(Clone, Copy)]
pub struct PermissionRule<'a> {
    pub source: &'a MergedFile,
    pub section: &'static str,

    /// A pattern of tools. `None` where the whole section is one action.
    pub key: Option<&'a str>,

    /// For the tool `skill`, a pattern of skills. `None` where the key has one action.
    pub pattern: Option<&'a str>,

    pub action: &'a str,
}

impl<'a> PermissionRule<'a> {
    pub fn is_denial(&self) -> bool {
        self.action == DENY
    }

    /// The way to it in its file.
    pub fn keys(&self) -> Vec<&'a str> {
        [Some(self.section), self.key, self.pattern]
            .into_iter()
            .flatten()
            .collect()
    }

    pub fn tools(&self) -> &'a str {
        self.key.unwrap_or(ANY)
    }

    fn hides_tools(&self) -> bool {
        self.is_denial() && self.pattern.is_none_or(|pattern| pattern == ANY)
    }
}

pub struct Permissions<'a> {
    /// File by file.
    pub written: Vec<PermissionRule<'a>>,

    merged: Vec<PermissionRule<'a>>,
}

impl<'a> Permissions<'a> {
    pub fn read(scan: &mut AgentScan<'_>, config: &'a OpencodeConfig) -> Self {
        let mut written = Vec::new();
        for source in &config.files {
            read_tools(source, &mut written);
            read_permission(scan, source, &mut written);
        }
        Self::new(written)
    }

    pub fn new(written: Vec<PermissionRule<'a>>) -> Self {
        let mut in_order = written.clone();
        in_order.sort_by_key(|rule| (rule.section == PERMISSION, rule.source.rank));

        let mut merged = Vec::new();
        for rule in in_order {
            merge(&mut merged, rule);
        }
        Self { written, merged }
    }

    pub fn tool_patterns(&self, server: &str) -> ToolPatterns {
        let to_pattern = |rule: &PermissionRule<'_>| ToolPattern {
            wildcard: rule.tools().to_owned(),
            hides: rule.hides_tools(),
        };

        // What comes before the first denial changes nothing.
        let patterns = self.merged.iter().map(to_pattern);
        ToolPatterns {
            server: server.to_owned(),
            patterns: patterns.skip_while(|pattern| !pattern.hides).collect(),
        }
    }

    /// The rule that has the last word.
    pub fn deciding(&self, subject: PermissionSubject<'_>) -> Option<&PermissionRule<'a>> {
        let tool = match subject {
            PermissionSubject::Tool(name) => name,
            PermissionSubject::Skill(_) => SKILL,
        };
        let mut rules = self
            .merged
            .iter()
            .filter(|rule| matches_wildcard(rule.tools(), tool));

        match subject {
            PermissionSubject::Tool(_) => rules.next_back(),
            PermissionSubject::Skill(name) => {
                rules.rfind(|rule| matches_wildcard(rule.pattern.unwrap_or(ANY), name))
            }
        }
    }

    pub fn denying_file(&self, subject: PermissionSubject<'_>) -> Option<&'a MergedFile> {
        let rule = self.deciding(subject)?;
        let hides = match subject {
            PermissionSubject::Tool(_) => rule.hides_tools(),
            PermissionSubject::Skill(_) => rule.is_denial(),
        };
        hides.then_some(rule.source)
    }

    /// `usual`, unless a stronger file has the last word.
    pub fn file_to_write(
        &self,
        subject: PermissionSubject<'_>,
        usual: &'a MergedFile,
    ) -> &'a MergedFile {
        match self.deciding(subject) {
            Some(rule) if rule.source.rank > usual.rank => rule.source,
            _ => usual,
        }
    }
}

/// Two objects of patterns are merged, and anything else replaces what its key had.
fn merge<'a>(merged: &mut Vec<PermissionRule<'a>>, rule: PermissionRule<'a>) {
    let has_its_key = |earlier: &PermissionRule<'_>| earlier.tools() == rule.tools();
    let Some(start) = merged.iter().position(has_its_key) else {
        merged.push(rule);
        return;
    };
    let end = start
        + merged[start..]
            .iter()
            .take_while(|earlier| has_its_key(earlier))
            .count();

    if rule.pattern.is_none() || merged[start].pattern.is_none() {
        merged.splice(start..end, [rule]);
    } else if let Some(same) = merged[start..end]
        .iter_mut()
        .find(|earlier| earlier.pattern == rule.pattern)
    {
        *same = rule;
    } else {
        merged.insert(end, rule);
    }
}

fn read_tools<'a>(source: &'a MergedFile, rules: &mut Vec<PermissionRule<'a>>) {
    for tool in source.at(&[TOOLS]).map(Node::members).unwrap_or_default() {
        if let Some(is_offered) = tool.value.as_bool() {
            rules.push(PermissionRule {
                source,
                section: TOOLS,
                key: Some(&tool.key),
                pattern: None,
                action: if is_offered { ALLOW } else { DENY },
            });
        }
    }
}

fn read_permission<'a>(
    scan: &mut AgentScan<'_>,
    source: &'a MergedFile,
    rules: &mut Vec<PermissionRule<'a>>,
) {
    let Some(document) = &source.document else {
        return;
    };
    let Some(section) = document.root.member(PERMISSION) else {
        return;
    };

    let mut report = scan.report(document);
    let mut add = |member: &Member, key, pattern| {
        if let Some(action) = report.choice(member, &[ALLOW, "ask", DENY], |word| word) {
            rules.push(PermissionRule {
                source,
                section: PERMISSION,
                key,
                pattern,
                action,
            });
        }
    };

    if !section.value.is_object() {
        add(section, None, None);
    }
    for tool in section.value.members() {
        if !tool.value.is_object() {
            add(tool, Some(tool.key.as_str()), None);
        }
        for pattern in tool.value.members() {
            add(pattern, Some(tool.key.as_str()), Some(pattern.key.as_str()));
        }
    }
}
