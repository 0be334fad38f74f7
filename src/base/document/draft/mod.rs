//! Changes keys in the text of JSON, JSON with comments, or TOML, and no other byte of it.
//!
//! An editor for each syntax splices the text. Nothing relies on its being right: the result is
//! parsed again, and has to mean what the text did before, but for that change.

mod brackets;
mod first_items;
mod json;
mod reading;
mod reversal;
mod route;
mod splice;
#[cfg(test)]
pub mod tests;
mod toml;

use std::path::{Path, PathBuf};

use anyhow::anyhow;

use super::change::{KeyChange, KeyPath};
use super::{Document, Syntax};
use reading::KeyReading;

pub use reversal::{Reversal, Reverted};
pub use splice::{Splice, unspliced};

/// A file's text while it is changed. A change that fails leaves it as it was.
pub struct TextDraft {
    pub text: String,

    /// All that has been done to the text, in order.
    pub splices: Vec<Splice>,

    /// Only names the file in errors.
    path: PathBuf,

    syntax: Syntax,
}

impl TextDraft {
    /// Without a `text`, it starts from a document that has no keys.
    pub fn new(path: &Path, syntax: Syntax, text: Option<&str>) -> Self {
        let empty = match syntax {
            Syntax::Json | Syntax::Jsonc => "{}\n",
            Syntax::Toml => "",
        };

        Self {
            text: text.unwrap_or(empty).to_owned(),
            splices: Vec::new(),
            path: path.to_owned(),
            syntax,
        }
    }

    /// Returns how to take the change back, last first; nothing if it was made already.
    pub fn apply(&mut self, change: &KeyChange) -> anyhow::Result<Vec<Reversal>> {
        self.edit(change.path(), |reading| reading.apply(change))
    }

    pub fn revert(&mut self, reversal: &Reversal) -> anyhow::Result<Reverted> {
        self.edit(&reversal.path, |reading| reading.revert(reversal))
    }

    /// Removes the objects that were created on the way to `addition`, if they are empty again.
    pub fn prune_created(&mut self, addition: &Reversal) -> anyhow::Result<Vec<Reversal>> {
        self.edit(&addition.path, |reading| reading.prune_created(addition))
    }

    /// Leaves no text at all, as for a file that is to be deleted.
    pub fn clear(&mut self) {
        let whole = Splice::remove(&self.text, 0..self.text.len());
        self.splices.push(whole);
        self.text.clear();
    }

    /// Whether the text has neither a key nor a comment.
    pub fn is_blank(&self) -> bool {
        let is_filler = |mark: char| mark.is_whitespace() || matches!(mark, '{' | '}');
        self.text.chars().all(is_filler)
    }

    fn edit<T>(
        &mut self,
        focus: &KeyPath,
        edit: impl FnOnce(&mut KeyReading) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        let Some(mut reading) = KeyReading::new(self.text.clone(), self.syntax, focus) else {
            return Err(self.syntax_error());
        };

        let path = self.path.display();
        let outcome = edit(&mut reading).map_err(|error| anyhow!("{path}: {error}"))?;

        self.text = reading.text;
        self.splices.extend(reading.splices);
        Ok(outcome)
    }

    fn syntax_error(&self) -> anyhow::Error {
        match Document::parse_parts(&self.path, self.text.clone(), self.syntax, &[]) {
            Err(problem) => problem.into_error(),
            Ok(_) => anyhow!("{} does not parse", self.path.display()),
        }
    }
}
