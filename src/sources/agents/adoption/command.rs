//! A server's command line as one of the user's files has it, and the changes to its start.

use serde_json::{Value, json};

use crate::base::document::change::{KeyChange, KeyPath};
use crate::base::document::{Document, Node, NodeKind};
use crate::model::agent::{AdoptionPrefix, AgentScope};
use crate::sources::agents::AgentScan;
use crate::sources::agents::command_shape::{ARGS, COMMAND, CommandShape};
use crate::sources::agents::file::{AgentFile, FileChange};

/// An object in a file, whose members are servers.
pub struct ServerTable<'a> {
    pub file: &'a AgentFile,
    pub keys: &'a [&'a str],
    pub shape: CommandShape,

    /// `None` for one that speaks for another project.
    pub scope: Option<AgentScope>,
}

/// Its words may be secret, so it has no `Debug`.
pub struct WrittenCommand {
    pub name: String,
    pub file: AgentFile,
    pub scope: Option<AgentScope>,

    /// Why a prefix would change what the agent does with it, as a clause.
    pub obstacle: Option<String>,

    /// The whole entry.
    pub fields: Node,

    entry: KeyPath,
    shape: CommandShape,
}

impl<'a> ServerTable<'a> {
    /// One for every project, in the shape that most agents have.
    pub fn of_user(file: &'a AgentFile, keys: &'a [&'a str]) -> Self {
        Self {
            file,
            keys,
            shape: CommandShape::Apart,
            scope: Some(AgentScope::User),
        }
    }

    pub fn read(&self, scan: &mut AgentScan<'_>) -> anyhow::Result<Vec<WrittenCommand>> {
        let document = scan.require_parts(self.file, &[self.keys])?;
        Ok(document
            .map(|found| self.commands_in(&found))
            .unwrap_or_default())
    }

    pub fn commands_in(&self, document: &Document) -> Vec<WrittenCommand> {
        let entries = document.root.at(self.keys).map(Node::members);

        let mut commands = Vec::new();
        for entry in entries.unwrap_or_default() {
            commands.push(WrittenCommand {
                name: entry.key.clone(),
                file: self.file.clone(),
                scope: self.scope,
                obstacle: None,
                fields: entry.value.clone(),
                entry: KeyPath::new(self.keys).key(&entry.key),
                shape: self.shape,
            });
        }

        commands.retain(|command| !command.words().is_empty());
        commands
    }
}

impl WrittenCommand {
    /// With any prefix. None unless the entry has a command, and every word is text.
    pub fn words(&self) -> Vec<&str> {
        let mut nodes = Vec::new();
        if self.shape == CommandShape::Apart {
            let Some(program) = self.fields.get(COMMAND) else {
                return Vec::new();
            };
            nodes.push(program);
        }
        nodes.extend(
            self.fields
                .get(self.list_key())
                .into_iter()
                .flat_map(Node::items),
        );

        let words: Option<Vec<&str>> = nodes.into_iter().map(Node::as_str).collect();
        words.unwrap_or_default()
    }

    pub fn prefix(&self) -> Option<AdoptionPrefix> {
        AdoptionPrefix::read(&self.words())
    }

    /// The server's own command line.
    pub fn own_words(&self) -> Vec<&str> {
        let mut words = self.words();
        words.drain(..self.prefix_length());
        words
    }

    /// Whether the entry has no list of arguments of its own.
    pub fn lacks_args(&self) -> bool {
        match self.prefix() {
            Some(prefix) => prefix.lacked_args,
            None => !self.has_list(),
        }
    }

    /// What gives it this prefix, in the place of any other.
    ///
    /// Only the prefix and the program are written, so no argument gets into the history.
    pub fn adopt(&self, prefix: &AdoptionPrefix) -> Vec<FileChange> {
        let mut changes = Vec::new();
        if !self.has_list() {
            changes.push(KeyChange::Set(self.list_path(), json!([])));
        }

        let words = self.words();
        let old = &words[..self.prefix_length()];
        let mut new = prefix.words();

        // A program that stands apart goes into the list when it gets its first prefix.
        if self.shape == CommandShape::Apart && old.is_empty() {
            new.extend(words.first());
        }

        let (old_items, new_items) = (self.in_list(old), self.in_list(&new));
        if old_items != new_items {
            if !old_items.is_empty() {
                changes.push(KeyChange::RemoveFirstItems(self.list_path(), old_items));
            }
            changes.push(KeyChange::AddFirstItems(self.list_path(), new_items));
        }
        changes.extend(self.set_program(&prefix.program));
        self.in_file(changes)
    }

    /// What takes its prefix away, if it has one.
    pub fn hand_back(&self) -> Vec<FileChange> {
        let words = self.words();
        let length = self.prefix_length();
        if length == 0 {
            return Vec::new();
        }

        let mut changes = Vec::from_iter(self.set_program(words[length]));
        let leaving = match self.shape {
            CommandShape::Apart => &words[..=length],
            CommandShape::OneList => &words[..length],
        };

        if self.lacks_args() && leaving.len() == words.len() {
            changes.push(KeyChange::Remove(self.list_path()));
        } else {
            changes.push(KeyChange::RemoveFirstItems(
                self.list_path(),
                self.in_list(leaving),
            ));
        }
        self.in_file(changes)
    }

    fn prefix_length(&self) -> usize {
        match self.prefix() {
            Some(_) => AdoptionPrefix::length_in(&self.words()),
            None => 0,
        }
    }

    /// Those of a command line's first words that belong in the list.
    fn in_list(&self, words: &[&str]) -> Vec<Value> {
        let apart = usize::from(self.shape == CommandShape::Apart);
        words.iter().skip(apart).map(|word| json!(word)).collect()
    }

    fn set_program(&self, program: &str) -> Option<KeyChange> {
        let path = self.entry.clone().key(COMMAND);
        (self.shape == CommandShape::Apart).then(|| KeyChange::Set(path, json!(program)))
    }

    fn has_list(&self) -> bool {
        let list = self.fields.get(self.list_key());
        list.is_some_and(|list| matches!(list.kind, NodeKind::Array(_)))
    }

    fn list_key(&self) -> &'static str {
        match self.shape {
            CommandShape::Apart => ARGS,
            CommandShape::OneList => COMMAND,
        }
    }

    fn list_path(&self) -> KeyPath {
        self.entry.clone().key(self.list_key())
    }

    fn in_file(&self, changes: Vec<KeyChange>) -> Vec<FileChange> {
        changes
            .into_iter()
            .map(|change| self.file.change(change))
            .collect()
    }
}
