//! A problem in a file: how bad it is, where it is, its cause and its fix.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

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
}

impl std::fmt::Display for Code {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(formatter)
    }
}

/// Part of a source line, with secrets masked, split where the caret goes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Excerpt {
    pub before: String,
    pub from: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Diagnostic {
    pub severity: Severity,
    pub code: Code,
    pub plugin: Option<String>,
    /// The entry's key.
    pub server: Option<String>,
    #[serde(serialize_with = "lossy_path")]
    pub file: PathBuf,
    pub line: Option<usize>,
    pub column: Option<usize>,
    pub message: String,
    pub help: String,
    pub excerpt: Option<Excerpt>,
}

const MAX_MESSAGE_BYTES: usize = 600;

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
            message: crate::base::text::clip(message.as_ref(), MAX_MESSAGE_BYTES).into_owned(),
            help: crate::base::text::clip(help.as_ref(), MAX_MESSAGE_BYTES).into_owned(),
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
        let relative = self
            .file
            .strip_prefix(base)
            .ok()
            .filter(|rest| !rest.as_os_str().is_empty());
        let file = relative.unwrap_or(&self.file).display();
        match (self.line, self.column) {
            (Some(line), Some(column)) => format!("{file}:{line}:{column}"),
            (Some(line), None) => format!("{file}:{line}"),
            _ => file.to_string(),
        }
    }

    /// The cause and the fix as two sentences.
    pub fn explain(&self) -> String {
        format!(
            "{} {}",
            crate::base::text::sentence(&self.message),
            crate::base::text::sentence(&self.help)
        )
    }

    /// For a command that cannot go on without this file.
    pub fn into_error(self) -> anyhow::Error {
        anyhow::anyhow!(
            "{}: {}; {}",
            self.place(Path::new("")),
            self.message,
            self.help
        )
    }
}

/// A folder name that is not UTF-8 must not cost the whole report.
pub fn lossy_path<S: serde::Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&path.to_string_lossy())
}
