//! Writes the permission that hides a tool or a skill in OpenCode, or shows it again.

use anyhow::bail;
use serde_json::json;

use super::config::OpencodeConfig;
use super::permissions::{
    ALLOW, ANY, DENY, PERMISSION, PermissionRule, PermissionSubject, Permissions, SKILL,
};
use crate::base::document::change::{KeyChange, KeyPath};
use crate::model::agent::{AgentItem, AgentScope};
use crate::sources::agents::file::FileChange;
use crate::sources::agents::merged::MergedFile;
use crate::sources::agents::{AgentScan, SwitchRequest};

/// The rules as they will be, and the changes that make them so.
struct PermissionDraft<'a> {
    rules: Vec<PermissionRule<'a>>,
    changes: Vec<FileChange>,
}

/// `item` is the skill, or the tool's server.
pub fn switch<'a>(
    scan: &mut AgentScan<'_>,
    config: &'a OpencodeConfig,
    subject: PermissionSubject<'a>,
    item: &AgentItem,
    request: SwitchRequest,
) -> anyhow::Result<Vec<FileChange>> {
    let mut draft = PermissionDraft {
        rules: Permissions::read(scan, config).written,
        changes: Vec::new(),
    };

    let usual = match request.scope {
        Some(scope) => config.file_for(scan, scope)?,
        None => {
            let declaring = config.files.iter().find(|file| file.path() == item.file);
            declaring.unwrap_or_else(|| config.default_file(scan, item.scope))
        }
    };

    // What the user chooses for every project is not for this one to overrule.
    if request.scope == Some(AgentScope::User) {
        draft
            .rules
            .retain(|rule| rule.source.scope == AgentScope::User);
    }

    if request.is_on {
        let is_in_scope = |file: &MergedFile| request.scope.is_none() || file.scope == usual.scope;
        draft.lift_denials(subject, is_in_scope);
    }

    let is_done = |permissions: &Permissions<'_>| {
        permissions.denying_file(subject).is_none() == request.is_on
    };
    let permissions = draft.permissions();
    let stays_as_it_is = is_done(&permissions) && (request.is_on || request.scope.is_none());
    if !stays_as_it_is {
        let target = match request.scope {
            Some(_) => usual,
            None => permissions.file_to_write(subject, usual),
        };
        draft.add_rule(target, subject, if request.is_on { ALLOW } else { DENY });
    }

    let permissions = draft.permissions();
    if let Some(rule) = permissions
        .deciding(subject)
        .filter(|_| !is_done(&permissions))
    {
        bail!(
            "OpenCode takes the last rule that matches, which is `{}` in {}; change that one, or move it up",
            rule.keys().join("."),
            scan.host.abbreviate(rule.source.path())
        );
    }
    Ok(draft.changes)
}

fn key_and_pattern(subject: PermissionSubject<'_>) -> (&str, Option<&str>) {
    match subject {
        PermissionSubject::Tool(name) => (name, None),
        PermissionSubject::Skill(name) => (SKILL, Some(name)),
    }
}

impl<'a> PermissionDraft<'a> {
    fn permissions(&self) -> Permissions<'a> {
        Permissions::new(self.rules.clone())
    }

    /// Removes the denials that name the subject alone.
    fn lift_denials(
        &mut self,
        subject: PermissionSubject<'_>,
        is_in_scope: impl Fn(&MergedFile) -> bool,
    ) {
        let (key, pattern) = key_and_pattern(subject);
        let is_lifted = |rule: &mut PermissionRule<'_>| {
            rule.is_denial()
                && rule.key == Some(key)
                && rule.pattern == pattern
                && is_in_scope(rule.source)
        };

        for rule in self.rules.extract_if(.., is_lifted) {
            let removal = KeyChange::Remove(KeyPath::new(&rule.keys()));
            self.changes.push(rule.source.file.change(removal));
        }
    }

    fn add_rule(
        &mut self,
        target: &'a MergedFile,
        subject: PermissionSubject<'a>,
        action: &'a str,
    ) {
        let (key, pattern) = key_and_pattern(subject);
        let new_rule = PermissionRule {
            source: target,
            section: PERMISSION,
            key: Some(key),
            pattern,
            action,
        };

        self.spell_out(target, None);
        if pattern.is_some() {
            self.spell_out(target, Some(key));
            self.carry_over(new_rule);
        }
        self.set(new_rule);
    }

    /// Turns a lone action into an object that means the same, and has room for another.
    fn spell_out(&mut self, target: &MergedFile, key: Option<&str>) {
        let is_lone = |rule: &&mut PermissionRule<'_>| {
            rule.source.rank == target.rank
                && rule.section == PERMISSION
                && rule.key == key
                && rule.pattern.is_none()
        };
        let Some(rule) = self.rules.iter_mut().find(is_lone) else {
            return;
        };

        let change = KeyChange::Set(KeyPath::new(&rule.keys()), json!({ ANY: rule.action }));
        self.changes.push(target.file.change(change));
        match key {
            Some(_) => rule.pattern = Some(ANY),
            None => rule.key = Some(ANY),
        }
    }

    /// A new object of patterns replaces a weaker lone action, which must go on holding for the rest.
    fn carry_over(&mut self, new_rule: PermissionRule<'a>) {
        let rules = self.rules.iter().filter(|rule| rule.key == new_rule.key);
        let weaker = rules
            .filter(|rule| rule.section != PERMISSION || rule.source.rank <= new_rule.source.rank);
        let strongest = weaker.max_by_key(|rule| (rule.section == PERMISSION, rule.source.rank));

        if let Some(&PermissionRule {
            pattern: None,
            action,
            ..
        }) = strongest
        {
            self.set(PermissionRule {
                pattern: Some(ANY),
                action,
                ..new_rule
            });
        }
    }

    fn set(&mut self, new_rule: PermissionRule<'a>) {
        let keys = new_rule.keys();
        let change = KeyChange::Set(KeyPath::new(&keys), json!(new_rule.action));
        self.changes.push(new_rule.source.file.change(change));

        let is_same = |rule: &&mut PermissionRule<'_>| {
            rule.source.rank == new_rule.source.rank && rule.keys() == keys
        };
        match self.rules.iter_mut().find(is_same) {
            Some(rule) => *rule = new_rule,
            None => self.rules.push(new_rule),
        }
    }
}
