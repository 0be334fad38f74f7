//! JSON files as people save them: a path in, a tree that knows its positions out.
//!
//! Reading never blocks on a pipe, never takes more than the size limit, and never guesses at broken syntax.

pub mod edit;
mod mask;
mod node;
mod report;

use std::cell::OnceCell;
use std::fs::{File, OpenOptions};
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::base::diagnostic::{Code, Diagnostic, Excerpt};
use crate::base::text;

pub use node::{Member, Node, NodeKind};
pub use report::Report;

pub const MAX_BYTES: u64 = 1024 * 1024;
const EXCERPT_REACH: usize = 70;

pub type ReadError = Box<Diagnostic>;

/// The part of one of plugdeck's own files that every format version has.
#[derive(serde::Deserialize)]
pub struct Versioned {
    pub version: u32,
}

pub struct Document {
    pub source: SourceText,
    pub root: Node,
    /// Keys that a later one of the same name replaced, with their offsets.
    repeated: Vec<(String, usize)>,
}

/// A file's text, able to say where an offset lies.
pub struct SourceText {
    pub path: PathBuf,
    pub text: String,
    line_starts: OnceCell<Vec<usize>>,
    masked: OnceCell<String>,
}

impl Document {
    pub fn read(path: &Path) -> Result<Self, ReadError> {
        Self::parse(path, read_text(path, MAX_BYTES)?)
    }

    pub fn parse(path: &Path, text: String) -> Result<Self, ReadError> {
        let source = SourceText {
            path: path.to_owned(),
            text,
            line_starts: OnceCell::new(),
            masked: OnceCell::new(),
        };
        // serde_json decides what is JSON. The second parser is laxer, but keeps positions and bounds the nesting.
        let is_json = serde_json::from_str::<serde::de::IgnoredAny>(&source.text).is_ok();
        let tree = is_json.then(|| {
            jsonc_parser::parse_to_ast(&source.text, &Default::default(), &Default::default())
        });
        let Some(value) = tree.and_then(|tree| tree.ok()?.value) else {
            return Err(Box::new(source.syntax_error()));
        };
        let mut repeated = Vec::new();
        let root = Node::from_syntax(value, &mut repeated);
        Ok(Self {
            source,
            root,
            repeated,
        })
    }

    pub fn path(&self) -> &Path {
        &self.source.path
    }

    pub fn require_unique_keys(&self) -> anyhow::Result<()> {
        let Some((key, at)) = self.repeated.first() else {
            return Ok(());
        };
        anyhow::bail!(
            "{}:{}: duplicate key `{key}`; remove one of them",
            self.path().display(),
            self.source.line_of(*at)
        )
    }

    /// The whole file as a type of ours.
    pub fn deserialize<T: serde::de::DeserializeOwned>(&self) -> anyhow::Result<T> {
        serde_json::from_str(&self.source.text)
            .map_err(|error| anyhow::anyhow!("{}: {error}", self.path().display()))
    }
}

impl SourceText {
    fn line_starts(&self) -> &[usize] {
        self.line_starts.get_or_init(|| {
            std::iter::once(0)
                .chain(memchr::memchr_iter(b'\n', self.text.as_bytes()).map(|at| at + 1))
                .collect()
        })
    }

    pub fn line_of(&self, offset: usize) -> usize {
        self.line_starts().partition_point(|start| *start <= offset)
    }

    fn locate(&self, offset: usize, diagnostic: Diagnostic) -> Diagnostic {
        let offset = self.text.floor_char_boundary(offset);
        let line = self.line_of(offset);
        let start = self.line_starts()[line - 1];
        let end = self
            .line_starts()
            .get(line)
            .map_or(self.text.len(), |next| next - 1);
        let masked = self.masked.get_or_init(|| mask::secrets(&self.text));
        let from = masked.ceil_char_boundary(start.max(offset.saturating_sub(EXCERPT_REACH)));
        let excerpt = Excerpt {
            before: text::line(masked[from..offset].trim_start()).into_owned(),
            from: text::line(&text::clip(masked[offset..end].trim_end(), EXCERPT_REACH))
                .into_owned(),
        };
        let column = self.text[start..offset].chars().count() + 1;
        Diagnostic {
            line: Some(line),
            column: Some(column),
            excerpt: Some(excerpt),
            ..diagnostic
        }
    }

    fn syntax_error(&self) -> Diagnostic {
        let problem = |message: &str, help: &str| {
            Diagnostic::error(Code::JsonSyntax, &self.path, message, help)
        };
        if self.text.trim().is_empty() {
            return problem(
                "the file is empty",
                "write a JSON object in it, or delete it",
            );
        }
        // Only a full parse names the fault precisely.
        let Err(error) = serde_json::from_str::<serde_json::Value>(&self.text) else {
            return problem("this is not JSON", "correct the syntax");
        };
        let line_start = self
            .line_starts()
            .get(error.line().saturating_sub(1))
            .copied()
            .unwrap_or(0);
        let mut offset = self
            .text
            .floor_char_boundary(line_start + error.column().saturating_sub(1));
        let (before, rest) = self.text.split_at(offset);
        let described = error.to_string();
        let described = described.split(" at line ").next().unwrap_or_default();
        let diagnostic =
            if rest.starts_with("//") || rest.starts_with("/*") || rest.starts_with('#') {
                problem("JSON does not allow a comment", "remove the comment")
            } else if described == "trailing comma" {
                offset = before.rfind(',').unwrap_or(offset);
                problem("JSON does not allow a trailing comma", "remove the comma")
            } else if rest.starts_with(['\'', '“', '”', '‘', '’']) {
                problem(
                    "JSON does not allow single or curly quotes",
                    "use straight double quotes",
                )
            } else if rest.starts_with('\u{a0}') {
                problem(
                    "JSON does not allow a no-break space here",
                    "replace it with a plain space",
                )
            } else if described == "invalid escape" {
                problem(
                    "a backslash starts an escape that JSON does not know",
                    "write `\\\\` or `/` in a path",
                )
            } else if error.is_eof() {
                problem(
                    "the file ends before its JSON does",
                    "close the open string, list or object",
                )
            } else if described.starts_with("recursion limit") {
                problem("the JSON is nested too deeply", "flatten it")
            } else {
                problem(
                    &format!("this is not JSON: {described}"),
                    "correct the syntax at this place",
                )
            };
        self.locate(offset, diagnostic)
    }
}

/// A regular file of at most `limit` bytes, in UTF-8 or whatever its byte order mark says.
pub fn read_text(path: &Path, limit: u64) -> Result<String, ReadError> {
    let problem =
        |code, message: &str, help: &str| Box::new(Diagnostic::error(code, path, message, help));
    let unreadable = |error: std::io::Error| {
        let message = format!("cannot read the file: {}", text::cause(&error));
        problem(
            Code::FileUnreadable,
            &message,
            "check that it exists and that you may read it",
        )
    };
    let file = open_without_blocking(path).map_err(unreadable)?;
    let metadata = file.metadata().map_err(unreadable)?;
    if !metadata.is_file() {
        return Err(problem(
            Code::FileUnreadable,
            "this is not a regular file",
            "replace it with a file",
        ));
    }
    if metadata.len() > limit {
        let message = format!("the file is larger than the limit of {} MiB", limit >> 20);
        return Err(problem(Code::FileTooLarge, &message, "make it smaller"));
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    file.take(metadata.len())
        .read_to_end(&mut bytes)
        .map_err(unreadable)?;
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    if malformed || text.contains('\0') {
        let message = "the file is not UTF-8, nor UTF-16 with a byte order mark";
        return Err(problem(Code::FileEncoding, message, "save it as UTF-8"));
    }
    Ok(text.into_owned())
}

fn open_without_blocking(path: &Path) -> std::io::Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(
        &mut options,
        rustix::fs::OFlags::NONBLOCK.bits() as i32,
    );
    options.read(true).open(path)
}
