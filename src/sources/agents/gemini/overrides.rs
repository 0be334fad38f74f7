//! An extension's switch: globs on the folder that Gemini CLI starts in, of which the last wins.

use std::collections::HashMap;
use std::path::Path;

use anyhow::ensure;
use serde_json::json;

use super::settings;
use crate::base::diagnostic::Code;
use crate::base::document::change::{KeyChange, KeyPath};
use crate::base::document::{Document, Syntax};
use crate::model::agent::{AgentScope, ItemState};
use crate::sources::agents::file::{AgentFile, FileChange};
use crate::sources::agents::{AgentScan, SwitchRequest};

/// Its own command writes the home folder's glob, which misses the projects outside.
const EVERYWHERE: &str = "/*";

const IGNORES_FILE: &str = "Gemini CLI ignores the file and loads every extension";

pub struct ExtensionOverrides {
    pub file: AgentFile,

    /// By extension. `None` if the file is broken.
    rules: Option<HashMap<String, Vec<String>>>,

    /// The folder that the rules are matched against.
    folder: String,

    home_glob: String,
}

impl ExtensionOverrides {
    pub fn read(scan: &mut AgentScan<'_>) -> Self {
        let path = settings::user_folder(scan).join("extensions/extension-enablement.json");
        let file = AgentFile::new(path, Syntax::Json);

        let rules = match scan.document_or_else(&file, IGNORES_FILE) {
            Some(document) => read_rules(scan, &document),
            None if file.path.exists() => None,
            None => Some(HashMap::new()),
        };

        Self {
            file,
            rules,
            folder: spell(scan.working_folder()),
            home_glob: spell(&settings::home(scan)) + "*",
        }
    }

    pub fn state(&self, name: &str) -> ItemState {
        match self.disabling(name).next() {
            None => ItemState::On,
            Some(rule) => ItemState::Off {
                scope: self.scope_of(rule),
                file: self.file.path.clone(),
            },
        }
    }

    pub fn switch(
        &self,
        scan: &AgentScan<'_>,
        name: &str,
        request: SwitchRequest,
    ) -> anyhow::Result<Vec<FileChange>> {
        let path = scan.host.abbreviate(&self.file.path);
        ensure!(
            self.rules.is_some(),
            "{path} is broken, so {IGNORES_FILE}; mend it first"
        );

        let glob = match request.scope {
            None | Some(AgentScope::User) => EVERYWHERE.to_owned(),
            Some(_) => spell(scan.require_project()?) + "*",
        };
        let off_rule = format!("!{glob}");
        if !request.is_on {
            return Ok(self.put_last(name, &off_rule));
        }

        let mut lifted = Vec::from_iter(self.disabling(name));
        match request.scope {
            None => {}
            Some(AgentScope::User) => {
                lifted = Vec::from_iter(self.rules_of(name));
                lifted.retain(|rule| {
                    rule.starts_with('!') && self.scope_of(rule) == AgentScope::User
                });
            }
            // The other rules also speak for other folders, so they are outvoted instead.
            Some(_) if lifted.iter().any(|rule| *rule != off_rule) => {
                let mut changes = vec![self.remove(name, &off_rule)];
                changes.extend(self.put_last(name, &glob));
                return Ok(changes);
            }
            Some(_) => {}
        }
        Ok(lifted.iter().map(|rule| self.remove(name, rule)).collect())
    }

    fn rules_of(&self, name: &str) -> impl DoubleEndedIterator<Item = &str> {
        let rules = self.rules.as_ref().and_then(|rules| rules.get(name));
        rules.into_iter().flatten().map(String::as_str)
    }

    /// The rules that keep it off in this folder, from the last one back.
    fn disabling(&self, name: &str) -> impl Iterator<Item = &str> {
        self.rules_of(name)
            .rev()
            .filter(|rule| matches(glob_of(rule), &self.folder))
            .take_while(|rule| rule.starts_with('!'))
    }

    fn scope_of(&self, rule: &str) -> AgentScope {
        if [EVERYWHERE, "*", &self.home_glob].contains(&glob_of(rule)) {
            AgentScope::User
        } else {
            AgentScope::Project
        }
    }

    fn put_last(&self, name: &str, rule: &str) -> Vec<FileChange> {
        if self.rules_of(name).next_back() == Some(rule) {
            return Vec::new();
        }

        let add = KeyChange::AddItem(list_of(name), json!(rule));
        vec![self.remove(name, rule), self.file.change(add)]
    }

    fn remove(&self, name: &str, rule: &str) -> FileChange {
        self.file
            .change(KeyChange::RemoveItem(list_of(name), json!(rule)))
    }
}

fn list_of(name: &str) -> KeyPath {
    KeyPath::new(&[name, "overrides"])
}

/// One entry of another shape makes it drop them all.
fn read_rules(
    scan: &mut AgentScan<'_>,
    document: &Document,
) -> Option<HashMap<String, Vec<String>>> {
    let mut report = scan.report(document);

    let mut rules = HashMap::new();
    for entry in document.root.members() {
        let list = entry.value.member("overrides");
        let strings = list.map(|list| report.owned_strings(list));
        let Some(strings) = strings.filter(|_| !report.has_errors()) else {
            let message = format!("`{}` has no list of globs, so {IGNORES_FILE}", entry.key);
            let help = r#"write it as `{"overrides": ["!/*"]}`, or remove it"#;
            report.error(Code::MissingField, entry.offset, message, help);
            return None;
        };
        rules.insert(entry.key.clone(), strings);
    }
    Some(rules)
}

fn glob_of(rule: &str) -> &str {
    rule.strip_prefix('!').unwrap_or(rule)
}

/// With forward slashes, and one at each end.
fn spell(folder: &Path) -> String {
    let path = folder.to_string_lossy().replace('\\', "/");
    match path.trim_matches('/') {
        "" => "/".to_owned(),
        inner => format!("/{inner}/"),
    }
}

/// A `*` stands for any text, slashes too.
fn matches(glob: &str, folder: &str) -> bool {
    let mut parts = glob.split('*');
    let first = parts.next().unwrap_or_default();
    let Some(last) = parts.next_back() else {
        return glob == folder;
    };

    let mut rest = folder.strip_prefix(first);
    for part in parts {
        rest = rest.and_then(|rest| Some(rest.split_once(part)?.1));
    }
    rest.is_some_and(|rest| rest.ends_with(last))
}
