//! Parses a JSON or TOML file that a person wrote into a tree that knows each value's position.
//!
//! Reading never blocks on a pipe, never takes more than the size limit, and never guesses at
//! broken syntax.

pub mod change;
pub mod draft;
pub mod edit;
mod fields;
mod jsonc;
mod mask;
mod node;
mod read;
mod report;
pub mod rewrite;
mod save;
mod source;
mod spans;
mod syntax;
#[cfg(test)]
mod tests;
mod toml;

use std::path::Path;

use anyhow::{anyhow, bail, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::base::diagnostic::Diagnostic;
use node::DuplicateKey;

pub use node::{Member, Node, NodeKind};
pub use read::{is_absent, read_text, read_text_lossy};
pub use report::Report;
pub use source::SourceText;

/// The size limit of a document.
pub const MAX_BYTES: u64 = 1024 * 1024;

/// The one part that is the whole document.
const EVERYTHING: &[&[&str]] = &[&[]];

/// Boxed, to keep a `Result` small.
pub type ReadError = Box<Diagnostic>;

/// The part of one of plugdeck's own files that every format version has.
#[derive(Deserialize)]
pub struct Versioned {
    pub version: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Syntax {
    Json,

    /// With comments and trailing commas, for the files that a user keeps by hand.
    Jsonc,

    Toml,
}

/// A file's text and its parsed tree.
pub struct Document {
    pub source: SourceText,
    pub root: Node,

    /// The offset of the first thing that a reader of plain JSON would refuse.
    pub first_extension: Option<usize>,

    duplicate_keys: Vec<DuplicateKey>,
}

impl Document {
    pub fn read(path: &Path) -> Result<Self, ReadError> {
        Self::read_as(path, Syntax::Json)
    }

    pub fn read_as(path: &Path, syntax: Syntax) -> Result<Self, ReadError> {
        let text = read_text(path, MAX_BYTES)?;
        Self::parse_as(path, text, syntax)
    }

    /// Reads a file of up to `limit` bytes, whose diagnostics never quote it. The tree need have
    /// nothing but the values at `parts`, each a path of keys. Without parts it has everything.
    pub fn read_parts(
        path: &Path,
        syntax: Syntax,
        limit: u64,
        parts: &[&[&str]],
    ) -> Result<Self, ReadError> {
        let text = read_text(path, limit)?;
        Self::parse_parts(path, text, syntax, parts)
    }

    /// Parses `text`. `path` only names the file in diagnostics.
    pub fn parse(path: &Path, text: String) -> Result<Self, ReadError> {
        Self::parse_as(path, text, Syntax::Json)
    }

    pub fn parse_as(path: &Path, text: String, syntax: Syntax) -> Result<Self, ReadError> {
        Self::parse_source(SourceText::new(path, text), syntax, EVERYTHING)
    }

    fn parse_parts(
        path: &Path,
        text: String,
        syntax: Syntax,
        parts: &[&[&str]],
    ) -> Result<Self, ReadError> {
        let parts = if parts.is_empty() { EVERYTHING } else { parts };
        Self::parse_source(SourceText::unquotable(path, text), syntax, parts)
    }

    fn parse_source(
        source: SourceText,
        syntax: Syntax,
        parts: &[&[&str]],
    ) -> Result<Self, ReadError> {
        if syntax == Syntax::Toml {
            return Self::parse_toml(source);
        }

        let json = jsonc::plain(&source.text, syntax);
        let Some(span) = spans::find(&json, parts) else {
            return Err(Box::new(syntax::diagnose(&source, &json, syntax)));
        };

        let first_extension = match syntax {
            Syntax::Json | Syntax::Toml => None,
            Syntax::Jsonc => first_difference(&source.text, &json),
        };

        let mut duplicate_keys = Vec::new();
        let root = Node::from_span(&json, &span, &mut duplicate_keys);

        Ok(Self {
            source,
            root,
            first_extension,
            duplicate_keys,
        })
    }

    fn parse_toml(source: SourceText) -> Result<Self, ReadError> {
        Ok(Self {
            root: toml::parse(&source)?,
            source,
            first_extension: None,
            duplicate_keys: Vec::new(),
        })
    }

    pub fn path(&self) -> &Path {
        &self.source.path
    }

    /// One object of this file as a document of its own, with the members that `keeps` names.
    pub fn narrow_to(&self, object: &Node, keeps: impl Fn(&str) -> bool) -> Self {
        let members = object.members().iter().filter(|member| keeps(&member.key));
        Self {
            source: SourceText::new(self.path(), self.source.text.clone()),
            root: Node {
                offset: object.offset,
                kind: NodeKind::Object(members.cloned().collect()),
            },
            first_extension: None,
            duplicate_keys: Vec::new(),
        }
    }

    /// Fails if any object has two members with the same key.
    pub fn require_unique_keys(&self) -> anyhow::Result<()> {
        let Some(DuplicateKey { key, offset }) = self.duplicate_keys.first() else {
            return Ok(());
        };

        let path = self.path().display();
        let line = self.source.line_of(*offset);
        bail!("{path}:{line}: duplicate key `{key}`; remove one of them")
    }

    /// Deserializes a whole file of plain JSON.
    pub fn deserialize<T: DeserializeOwned>(&self) -> anyhow::Result<T> {
        serde_json::from_str(&self.source.text)
            .map_err(|error| anyhow!("{}: {error}", self.path().display()))
    }
}

/// Reads one of plugdeck's own files, of up to `limit` bytes, unless it has another format version.
pub fn read_versioned<T: DeserializeOwned>(
    path: &Path,
    limit: u64,
    known_version: u32,
) -> anyhow::Result<T> {
    let text = read_text(path, limit).map_err(|problem| problem.into_error())?;
    let document = Document::parse(path, text).map_err(|problem| problem.into_error())?;

    // The version is read first, because a later format may not parse as this one.
    let version = document.deserialize::<Versioned>()?.version;
    ensure!(
        version == known_version,
        "{} has format version {version}; upgrade plugdeck to use it",
        path.display()
    );
    document.deserialize()
}

fn first_difference(one: &str, other: &str) -> Option<usize> {
    let mut pairs = one.bytes().zip(other.bytes());
    pairs.position(|(left, right)| left != right)
}
