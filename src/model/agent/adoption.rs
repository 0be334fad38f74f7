//! An adopted server: its entry stays in its agent's file, with a prefix before its command.
//!
//! The agent so starts a `plugdeck serve` just as it would the server, and that lends the command,
//! the variables and the folder to the supervisor. Nothing of the entry is copied anywhere.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::base::host::Host;
use crate::base::text;
use crate::model::install::{PreviewLine, PreviewMark};

const SERVE: &str = "serve";
const ONLY: &str = "--only";
const WORKSPACE: &str = "--workspace";
const DECLARED: &str = "--declared";
const NO_ARGS: &str = "--no-args";
const END: &str = "--";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AdoptionPrefix {
    /// plugdeck's executable.
    pub program: String,

    /// `<agent>/<name>`.
    pub id: String,

    pub workspace: String,

    /// The entry's own variables, whose values tell its process from another's.
    pub declared: BTreeSet<String>,

    /// The entry had no `args`, so handing it back removes that key.
    pub lacked_args: bool,
}

impl AdoptionPrefix {
    /// The prefix that a command line starts with, if a command follows it.
    pub fn read(words: &[&str]) -> Option<Self> {
        let end = words.iter().position(|word| *word == END)?;
        words.get(end + 1)?;
        let [program, SERVE, ONLY, id, flags @ ..] = &words[..end] else {
            return None;
        };

        let values_of = |flag: &'static str| {
            let pairs = flags.windows(2).filter(move |pair| pair[0] == flag);
            pairs.map(|pair| pair[1].to_owned())
        };
        Some(Self {
            program: (*program).to_owned(),
            id: (*id).to_owned(),
            workspace: values_of(WORKSPACE).next()?,
            declared: values_of(DECLARED).collect(),
            lacked_args: flags.contains(&NO_ARGS),
        })
    }

    /// How many of an adopted command line's words are the prefix.
    pub fn length_in(words: &[&str]) -> usize {
        words.iter().take_while(|word| **word != END).count() + 1
    }

    pub fn words(&self) -> Vec<&str> {
        let mut words = vec![&self.program, SERVE, ONLY, &self.id];
        words.extend([WORKSPACE, &self.workspace]);
        for name in &self.declared {
            words.extend([DECLARED, name]);
        }
        if self.lacked_args {
            words.push(NO_ARGS);
        }
        words.push(END);
        words
    }
}

/// What adopting some of an agent's servers would do.
#[derive(Debug, Clone, Default)]
pub struct AdoptionPreview {
    pub changes: Vec<EntryChange>,

    /// The names of those that are adopted already, and need no mending.
    pub unchanged: Vec<String>,

    pub left: Vec<LeftServer>,
}

impl AdoptionPreview {
    pub fn is_empty(&self) -> bool {
        self.changes.is_empty() && self.unchanged.is_empty() && self.left.is_empty()
    }

    pub fn lines(&self, host: &Host) -> Vec<PreviewLine> {
        let plain = |label, text| PreviewLine::new(PreviewMark::Plain, label, text);

        let mut lines = Vec::new();
        for change in &self.changes {
            let verb = if change.is_mending { "Mends" } else { "Adopts" };
            let file = host.abbreviate(&change.file);
            lines.push(plain(verb, format!("{}, in {file}", change.name)));
            lines.push(PreviewLine::new(
                PreviewMark::Added,
                "Prefix",
                change.prefix.clone(),
            ));
            lines.push(plain("Command", change.command.clone()));
        }

        if !self.unchanged.is_empty() {
            lines.push(plain(
                "Already",
                format!("adopted: {}", self.unchanged.join(", ")),
            ));
        }
        for server in &self.left {
            lines.push(plain(
                "Leaves",
                format!("{}: {}", server.name, server.reason),
            ));
        }
        lines
    }

    pub fn question(&self) -> String {
        format!("Adopt {}?", text::count(self.changes.len(), "server"))
    }
}

#[derive(Debug, Clone)]
pub struct EntryChange {
    pub name: String,
    pub file: PathBuf,

    /// Its own command line, without secrets.
    pub command: String,

    /// What goes before that.
    pub prefix: String,

    /// It has a prefix already, which is out of date.
    pub is_mending: bool,
}

#[derive(Debug, Clone)]
pub struct LeftServer {
    pub name: String,

    /// A clause.
    pub reason: String,
}

/// The servers that were adopted or handed back, and the files that changed.
pub struct AdoptionOutcome {
    pub names: Vec<String>,
    pub files: Vec<PathBuf>,
}
