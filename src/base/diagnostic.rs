//! A problem in a file: how bad it is, where it is, its cause and its fix.

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::anyhow;
use serde::{Deserialize, Serialize, Serializer};

use crate::base::text;

/// Messages quote keys and values from the file, which can be of any length.
const MAX_MESSAGE_BYTES: usize = 600;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Something does not load.
    Error,

    /// It loads, but probably not as its author meant.
    Warning,
}

impl Severity {
    pub fn word(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
        }
    }
}

/// Stable names for scripts; `docs/diagnostics.md` explains each.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Code {
    FileUnreadable,
    FileTooLarge,
    FileEncoding,
    JsonSyntax,
    TomlSyntax,
    DuplicateKey,
    WrongType,
    MissingField,
    UnknownField,
    InvalidValue,
    NoManifest,
    SchemaMissing,
    SchemaUnsupported,
    InvalidName,
    PathEscapes,
    PathMissing,
    TooManyServers,
    TooManyProblems,
    TransportType,
    CommandShellLine,
    CommandPath,
    CommandMissing,
    CommandNotExecutable,
    CwdForm,
    CwdIgnored,
    ReservedEnv,
    InvalidUrl,
    InsecureUrl,
    InvalidHeader,
    HeaderIgnored,
    LiteralCredential,
    LiteralPlaceholder,
    FileNotRead,
    SkillSkipped,
    IdCollision,
    Overridden,
    NotWatching,
    VariableUnset,
    AdoptionStale,
    VariableNotPassed,
    NameClash,
    NotDelivered,
    StaleLink,
    LinkReplaced,
    VariableWithheld,
    DoubledPlugin,
    OutOfSync,
    ToolsChanged,
    NotInVellum,
    HelperNotAllowed,
}

impl fmt::Display for Code {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// Part of a source line, with secrets masked, split where the caret goes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Excerpt {
    /// The text left of the caret.
    pub before: String,

    /// The text from the caret on.
    pub from: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Diagnostic {
    pub severity: Severity,
    pub code: Code,
    pub plugin: Option<String>,

    /// The key of the server's entry in the file.
    pub server: Option<String>,

    #[serde(serialize_with = "lossy_path")]
    pub file: PathBuf,
    pub line: Option<usize>,
    pub column: Option<usize>,

    /// What is wrong.
    pub message: String,

    /// How to fix it.
    pub help: String,

    pub excerpt: Option<Excerpt>,
}

impl Diagnostic {
    pub fn error(code: Code, file: &Path, message: impl AsRef<str>, help: impl AsRef<str>) -> Self {
        Self {
            severity: Severity::Error,
            code,
            plugin: None,
            server: None,
            file: file.to_owned(),
            line: None,
            column: None,
            message: text::clip(message.as_ref(), MAX_MESSAGE_BYTES).into_owned(),
            help: text::clip(help.as_ref(), MAX_MESSAGE_BYTES).into_owned(),
            excerpt: None,
        }
    }

    pub fn warning(
        code: Code,
        file: &Path,
        message: impl AsRef<str>,
        help: impl AsRef<str>,
    ) -> Self {
        Self {
            severity: Severity::Warning,
            ..Self::error(code, file, message, help)
        }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// `file:line:column`, with the file relative to `base` when it lies there.
    pub fn place(&self, base: &Path) -> String {
        let file = match self.file.strip_prefix(base) {
            Ok(relative) if !relative.as_os_str().is_empty() => relative.display(),
            _ => self.file.display(),
        };

        match (self.line, self.column) {
            (Some(line), Some(column)) => format!("{file}:{line}:{column}"),
            (Some(line), None) => format!("{file}:{line}"),
            (None, _) => file.to_string(),
        }
    }

    /// The cause and the fix as two sentences.
    pub fn explain(&self) -> String {
        let cause = text::sentence(&self.message);
        let fix = text::sentence(&self.help);
        format!("{cause} {fix}")
    }

    /// For a command that cannot go on without this file.
    pub fn into_error(self) -> anyhow::Error {
        let place = self.place(Path::new(""));
        anyhow!("{place}: {}; {}", self.message, self.help)
    }
}

/// Serializes any path, so that one folder name that is not UTF-8 does not fail a whole report.
pub fn lossy_path<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&path.to_string_lossy())
}
