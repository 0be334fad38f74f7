//! The link's entry in the user's file, and the edits that bring it up to date.

use std::path::{Path, PathBuf};

use anyhow::Context;
use serde_json::{Value, json};

use super::form::{LinkForm, Passing};
use super::target::LinkTarget;
use super::words::{AGENT_FLAG, SERVE, ServeWords, WORKSPACE_FLAG};
use crate::base::document::Node;
use crate::base::document::change::{KeyChange, KeyPath};
use crate::base::process::environment;
use crate::base::redact;
use crate::model::agent::LINK_NAME;
use crate::sources::agents::command_shape::{ARGS, COMMAND, CommandShape};
use crate::sources::agents::file::FileChange;
use crate::sources::agents::{AgentScan, declaration, of, own_program};

/// The keychain's bus, and the usual ones of the families that servers inherit whole.
const SESSION_VARIABLES: [&str; 6] = [
    "DBUS_SESSION_BUS_ADDRESS",
    "XDG_RUNTIME_DIR",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_CACHE_HOME",
    "XDG_STATE_HOME",
];

pub struct LinkEntry {
    pub form: LinkForm,

    /// `None` if the file has no entry of that name.
    pub node: Option<Node>,
}

pub enum EntryEdit {
    Set {
        key: &'static str,
        value: Value,
    },
    SetVariable {
        name: String,
        value: String,
    },
    AddNames {
        key: &'static str,
        names: Vec<String>,
    },
}

impl LinkEntry {
    /// An error if the file is broken.
    pub fn read(scan: &mut AgentScan<'_>) -> anyhow::Result<Self> {
        let form = of(scan.agent).link_form(scan)?;
        let node = declaration::find_entry(scan, &form.file, form.section, LINK_NAME)?;
        Ok(Self { form, node })
    }

    pub fn words(&self) -> Option<ServeWords> {
        let command = self.get(&[COMMAND])?;
        let mut words = Vec::from_iter(command.as_str());
        words.extend(command.strings());
        words.extend(self.get(&[ARGS]).into_iter().flat_map(Node::strings));

        ServeWords::parse(words.into_iter().map(str::to_owned))
    }

    pub fn is_foreign(&self, scan: &AgentScan<'_>) -> bool {
        let is_ours = self.words().is_some_and(|words| words.runs_plugdeck(scan));
        self.node.is_some() && !is_ours
    }

    /// `additions` are the user's own arguments, for an entry that has none.
    pub fn edits(
        &self,
        scan: &AgentScan<'_>,
        target: &LinkTarget,
        additions: Vec<String>,
    ) -> anyhow::Result<Vec<EntryEdit>> {
        let mut edits = Vec::new();
        if let Some(kind) = self.form.local_type.filter(|_| self.node.is_none()) {
            edits.push(EntryEdit::set("type", kind));
        }

        edits.extend(self.command_edits(scan, target, additions)?);
        for (key, value) in self.missing_settings() {
            edits.push(EntryEdit::set(key, value.clone()));
        }
        edits.extend(self.passing_edits(target));

        for (name, value) in self.wrong_variables(target) {
            edits.push(EntryEdit::SetVariable {
                name: (*name).to_owned(),
                value: as_text(value)?,
            });
        }
        Ok(edits)
    }

    fn command_edits(
        &self,
        scan: &AgentScan<'_>,
        target: &LinkTarget,
        mut additions: Vec<String>,
    ) -> anyhow::Result<Vec<EntryEdit>> {
        let written = self.words().unwrap_or_default();
        if !written.additions.is_empty() {
            additions.clone_from(&written.additions);
        }

        let program = own_program::lasting(scan.host, Some(&written.program));
        let has_program = program == written.program;
        let has_arguments = written.names_agent(scan)
            && written.names_workspace(&target.workspace)
            && written.additions == additions
            && written.misfits.is_empty();

        let mut arguments = vec![
            SERVE.to_owned(),
            AGENT_FLAG.to_owned(),
            scan.agent.to_string(),
            WORKSPACE_FLAG.to_owned(),
            as_text(&target.workspace)?,
        ];
        arguments.extend(additions);

        let mut edits = Vec::new();
        if self.form.shape == CommandShape::OneList {
            arguments.insert(0, as_text(&program)?);
            if !(has_program && has_arguments) {
                edits.push(EntryEdit::set(COMMAND, arguments));
            }
            return Ok(edits);
        }

        if !has_program {
            edits.push(EntryEdit::set(COMMAND, as_text(&program)?));
        }
        if !has_arguments {
            edits.push(EntryEdit::set(ARGS, arguments));
        }
        Ok(edits)
    }

    fn passing_edits(&self, target: &LinkTarget) -> Vec<EntryEdit> {
        let lacking = self.lacking_variables(target);

        let Passing::Listed { key, .. } = self.form.passing else {
            let ask_for = |name| EntryEdit::SetVariable {
                value: format!("${{{name}:-}}"),
                name,
            };
            return lacking.into_iter().map(ask_for).collect();
        };

        let inherited = SESSION_VARIABLES.iter().chain(environment::INHERITED);
        let mut names: Vec<String> = inherited.map(|name| (*name).to_owned()).collect();
        names.retain(|name| self.withholds(name) && !lacking.contains(name));
        names.splice(..0, lacking);

        let edit = (!names.is_empty()).then_some(EntryEdit::AddNames { key, names });
        Vec::from_iter(edit)
    }

    pub fn missing_settings(&self) -> impl Iterator<Item = &(&'static str, Value)> {
        let settings = self.form.settings.iter();
        settings.filter(|(key, _)| self.get(&[key]).is_none())
    }

    pub fn wrong_variables<'t>(
        &self,
        target: &'t LinkTarget,
    ) -> impl Iterator<Item = &'t (&'static str, PathBuf)> {
        target.variables.iter().filter(|(name, value)| {
            let written = self.get(&[self.form.variables_key, name]);
            written.and_then(Node::as_str).map(Path::new) != Some(value)
        })
    }

    /// Those that a `passEnv` names, and the entry has yet to ask the agent for.
    pub fn lacking_variables(&self, target: &LinkTarget) -> Vec<String> {
        let names = target.passed.iter();
        names.filter(|name| self.withholds(name)).cloned().collect()
    }

    /// Those that a `passEnv` names, and no entry can ask the agent for.
    pub fn kept_variables(&self, target: &LinkTarget) -> Vec<String> {
        let Passing::AllBut { keeps } = self.form.passing else {
            return Vec::new();
        };

        let is_kept = |name: &&String| keeps(name) && !self.sets(name);
        target.passed.iter().filter(is_kept).cloned().collect()
    }

    fn sets(&self, variable: &str) -> bool {
        self.get(&[self.form.variables_key, variable]).is_some()
    }

    /// Whether the entry has yet to ask for it.
    fn withholds(&self, name: &str) -> bool {
        if self.sets(name) {
            return false;
        }

        match self.form.passing {
            Passing::AsItIs | Passing::AllBut { .. } => false,
            Passing::ByPlaceholder { may_withhold } => may_withhold(name),
            Passing::Listed { key, usual } => {
                let items = self.get(&[key]).into_iter().flat_map(Node::items);
                let mut listed = items.filter_map(|item| item.as_str().or(item.text("name")));
                !usual.contains(&name) && !listed.any(|listed| listed == name)
            }
        }
    }

    /// A new entry is one change, so that it can be taken back whole. An old one changes key by
    /// key, and keeps the user's other keys and comments.
    pub fn changes(&self, edits: Vec<EntryEdit>) -> Vec<FileChange> {
        let path = KeyPath::new(self.form.section).key(LINK_NAME);
        let variables_key = self.form.variables_key;

        let mut whole = json!({});
        let mut parts = Vec::new();
        for edit in edits {
            match edit {
                EntryEdit::Set { key, value } => {
                    whole[key] = value.clone();
                    parts.push(KeyChange::Set(path.clone().key(key), value));
                }
                EntryEdit::SetVariable { name, value } => {
                    whole[variables_key][&name] = json!(value);
                    let variable = path.clone().key(variables_key).key(&name);
                    parts.push(KeyChange::Set(variable, json!(value)));
                }
                EntryEdit::AddNames { key, names } => {
                    whole[key] = json!(names);
                    let add = |name| KeyChange::AddItem(path.clone().key(key), json!(name));
                    parts.extend(names.into_iter().map(add));
                }
            }
        }

        if self.node.is_none() {
            return vec![self.form.file.change(KeyChange::Set(path, whole))];
        }
        let parts = parts.into_iter();
        parts.map(|part| self.form.file.change(part)).collect()
    }

    fn get(&self, keys: &[&str]) -> Option<&Node> {
        self.node.as_ref()?.at(keys)
    }
}

impl EntryEdit {
    fn set(key: &'static str, value: impl Into<Value>) -> Self {
        let value = value.into();
        Self::Set { key, value }
    }

    /// Without secrets.
    pub fn describe(&self) -> String {
        match self {
            Self::Set {
                key,
                value: Value::Array(words),
            } => {
                let words = words.iter().filter_map(Value::as_str).map(str::to_owned);
                format!("{key}: {}", shell_words::join(redact::arguments(words)))
            }
            Self::Set {
                key,
                value: Value::String(text),
            } => format!("{key}: {text}"),
            Self::Set { key, value } => format!("{key}: {value}"),
            Self::SetVariable { name, value } => format!("{name}={value}"),
            Self::AddNames { key, names } => format!("{key}: {}", names.join(" ")),
        }
    }
}

fn as_text(path: &Path) -> anyhow::Result<String> {
    let text = path.to_str().map(str::to_owned);
    text.with_context(|| format!("{} is not UTF-8, so no entry can name it", path.display()))
}
