//! Why a server is not connected: what happened, when, and what to do next.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::base::redact::Redactor;
use crate::base::text;

/// For each of a failure's cause and advice.
const MAX_TEXT_BYTES: usize = 2000;

/// The advice where plugdeck knows of no cause.
pub const READ_LOG: &str = "read its log for the cause";

/// How servers say that a variable has no value.
const COMPLAINTS: [&str; 8] = [
    "required",
    "missing",
    "not set",
    "must be set",
    "must be provided",
    "please set",
    "keyerror",
    "environment variable",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    Launch,
    Connect,
    Handshake,
    Listing,
    Running,
}

/// What could end the failure.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Remedy {
    Retry,

    /// Nothing changes until the user fixes something.
    Repair,

    Credentials,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{cause}")]
pub struct Failure {
    pub phase: Phase,
    pub remedy: Remedy,

    /// A clause, such as "the process exited with code 1".
    pub cause: String,

    pub advice: String,

    /// The last lines that the server wrote.
    pub output: Vec<String>,

    /// The `WWW-Authenticate` header of a 401 or 403.
    #[serde(skip)]
    pub challenge: Option<String>,

    /// The server is there, and only wants a new session.
    #[serde(skip)]
    pub is_session_lost: bool,
}

impl Failure {
    pub fn new(remedy: Remedy, cause: impl Into<String>, advice: impl Into<String>) -> Self {
        Self {
            phase: Phase::Running,
            remedy,
            cause: cause.into(),
            advice: advice.into(),
            output: Vec::new(),
            challenge: None,
            is_session_lost: false,
        }
    }

    /// A failure that another attempt may not meet.
    pub fn transient(cause: impl Into<String>, advice: impl Into<String>) -> Self {
        Self::new(Remedy::Retry, cause, advice)
    }

    /// A failure that lasts until the user fixes something.
    pub fn lasting(cause: impl Into<String>, advice: impl Into<String>) -> Self {
        Self::new(Remedy::Repair, cause, advice)
    }

    pub fn timed_out(limit: Duration) -> Self {
        Self::transient(
            format!("timed out after {}", text::duration(limit)),
            "if it only needs longer, raise `connectTimeoutSeconds` for it in plugdeck.json",
        )
    }

    pub fn too_large() -> Self {
        Self::lasting(
            "the server sent a message larger than the limit of 16 MiB",
            "ask it for less at a time",
        )
    }

    /// Sets the phase.
    pub fn at(self, phase: Phase) -> Self {
        Self { phase, ..self }
    }

    /// Sets the phase, unless the failure already names an earlier one.
    pub fn during(self, phase: Phase) -> Self {
        if self.phase == Phase::Running {
            self.at(phase)
        } else {
            self
        }
    }

    pub fn redacted(self, redactor: &Redactor) -> Self {
        let redact = |raw: &str| redactor.apply_clipped(&text::line(raw), MAX_TEXT_BYTES);
        Self {
            cause: redact(&self.cause),
            advice: redact(&self.advice),
            ..self
        }
    }

    /// One sentence with the phase and the cause.
    pub fn headline(&self) -> String {
        if self.remedy == Remedy::Credentials {
            return text::sentence(&self.cause);
        }

        let phase = match self.phase {
            Phase::Launch => "Launch failed",
            Phase::Connect => "Could not connect",
            Phase::Handshake => "Handshake failed",
            Phase::Listing => "Listing its tools failed",
            Phase::Running => "Dropped while running",
        };
        text::sentence(&format!("{phase}: {}", self.cause))
    }

    /// The variable that the server's last output says that it lacks.
    pub fn wanted_variable(&self) -> Option<&str> {
        let complains = |line: &&String| {
            let line = line.to_lowercase();
            COMPLAINTS.iter().any(|words| line.contains(words))
        };
        let is_variable = |word: &&str| {
            let is_error_code = word.starts_with("ERR_") || word.ends_with("_NOT_FOUND");
            let has_capitals =
                word.starts_with(char::is_uppercase) && !word.contains(char::is_lowercase);
            has_capitals && word.contains('_') && !is_error_code
        };

        let lines = self.output.iter().rev().filter(complains);
        let is_separator = |c: char| !c.is_ascii_alphanumeric() && c != '_';
        lines
            .flat_map(|line| line.split(is_separator))
            .find(is_variable)
    }

    /// Whether what is wrong is most likely in the entry, such as a mistyped command.
    pub fn blames_entry(&self) -> bool {
        self.phase == Phase::Launch && self.remedy == Remedy::Repair
    }

    /// The message for a call that this failure cut short.
    pub fn explain_for_call(&self) -> String {
        format!(
            "the call did not finish: {}; {}{}",
            self.cause,
            self.advice,
            self.quoted_output()
        )
    }

    /// The server's last output, to append to a message. Empty if there was none.
    pub fn quoted_output(&self) -> String {
        if self.output.is_empty() {
            String::new()
        } else {
            format!("\nLast output:\n  {}", self.output.join("\n  "))
        }
    }
}
