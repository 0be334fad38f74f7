//! Parses a JSON file that a person wrote into a tree that knows each value's position.
//!
//! Reading never blocks on a pipe, never takes more than the size limit, and never guesses at
//! broken syntax.

pub mod edit;
mod fields;
mod jsonc;
mod mask;
mod node;
mod read;
mod report;
mod save;
mod source;
mod syntax;

use std::borrow::Cow;
use std::path::Path;

use anyhow::{anyhow, bail};
use jsonc_parser::{CollectOptions, ParseOptions, ast};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use crate::base::diagnostic::Diagnostic;
use node::DuplicateKey;

pub use node::{Member, Node, NodeKind};
pub use read::{is_absent, read_text, read_text_lossy};
pub use report::Report;
pub use source::SourceText;

/// The size limit of a document.
pub const MAX_BYTES: u64 = 1024 * 1024;

/// Boxed, to keep a `Result` small.
pub type ReadError = Box<Diagnostic>;

/// The part of one of plugdeck's own files that every format version has.
#[derive(Deserialize)]
pub struct Versioned {
    pub version: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum JsonFlavor {
    Json,

    /// With comments and trailing commas, for the files that a user keeps by hand.
    Jsonc,
}

/// A JSON file's text and its parsed tree.
pub struct Document {
    pub source: SourceText,
    pub root: Node,

    /// The offset of the first thing that a reader of plain JSON would refuse.
    pub first_extension: Option<usize>,

    duplicate_keys: Vec<DuplicateKey>,
}

impl Document {
    pub fn read(path: &Path) -> Result<Self, ReadError> {
        Self::read_as(path, JsonFlavor::Json)
    }

    pub fn read_as(path: &Path, flavor: JsonFlavor) -> Result<Self, ReadError> {
        let text = read_text(path, MAX_BYTES)?;
        Self::parse_as(path, text, flavor)
    }

    /// Parses `text`. `path` only names the file in diagnostics.
    pub fn parse(path: &Path, text: String) -> Result<Self, ReadError> {
        Self::parse_as(path, text, JsonFlavor::Json)
    }

    fn parse_as(path: &Path, text: String, flavor: JsonFlavor) -> Result<Self, ReadError> {
        let source = SourceText::new(path, text);
        let json = match flavor {
            JsonFlavor::Json => Cow::Borrowed(source.text.as_str()),
            JsonFlavor::Jsonc => Cow::Owned(jsonc::to_plain_json(&source.text)),
        };
        let Some(value) = parse_strict_json(&json) else {
            return Err(Box::new(syntax::diagnose(&source, &json, flavor)));
        };

        let first_extension = match flavor {
            JsonFlavor::Json => None,
            JsonFlavor::Jsonc => first_difference(&source.text, &json),
        };

        let mut duplicate_keys = Vec::new();
        let root = Node::from_ast(value, &mut duplicate_keys);

        Ok(Self {
            source,
            root,
            first_extension,
            duplicate_keys,
        })
    }

    pub fn path(&self) -> &Path {
        &self.source.path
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

fn first_difference(one: &str, other: &str) -> Option<usize> {
    let mut pairs = one.bytes().zip(other.bytes());
    pairs.position(|(left, right)| left != right)
}

fn parse_strict_json(text: &str) -> Option<ast::Value<'_>> {
    // serde_json decides what is JSON.
    serde_json::from_str::<IgnoredAny>(text).ok()?;

    // jsonc_parser accepts more than JSON, but keeps positions and bounds the nesting.
    let parsed =
        jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &ParseOptions::default());
    parsed.ok()?.value
}
