//! Keeps the last good version of a settings file in force while the file is broken or briefly away.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::document::{self, Document, Report, Syntax};
use crate::base::text;

/// Editors, `git` and sync tools take a file away for a moment. After this long it is deleted.
pub const MAX_ABSENCE: Duration = Duration::from_secs(3);

pub(super) struct SettingsFile<T> {
    pub path: PathBuf,
    last_good: Option<T>,
    presence: Presence,
}

#[derive(Clone, Copy)]
enum Presence {
    Present,
    Away {
        deleted_at: Instant,
    },

    /// Deleted, or never seen.
    Absent,
}

impl<T: Clone + Default> SettingsFile<T> {
    pub fn new(path: PathBuf) -> Self {
        Self {
            path,
            last_good: None,
            presence: Presence::Absent,
        }
    }

    /// The version that is in force. `None` when the file is unusable and always has been.
    pub fn read(
        &mut self,
        diagnostics: &mut Vec<Diagnostic>,
        interpret: impl FnOnce(&mut Report<'_>) -> Option<T>,
    ) -> Option<T> {
        if document::is_absent(&self.path) {
            self.note_absence(diagnostics);
            return self.last_good.clone();
        }

        self.presence = Presence::Present;

        match Document::read_as(&self.path, Syntax::Jsonc) {
            Ok(document) => {
                let mut report = Report::new(&document, diagnostics);
                if let Some(current) = interpret(&mut report) {
                    self.last_good = Some(current);
                }
            }
            Err(mut problem) => {
                if self.last_good.is_some() {
                    let note = "; until then its last good version stays in force";
                    problem.help.push_str(note);
                }
                diagnostics.push(*problem);
            }
        }
        self.last_good.clone()
    }

    /// As of the last read. One that is briefly away still counts.
    pub fn exists(&self) -> bool {
        !matches!(self.presence, Presence::Absent)
    }

    /// When a file that is away will count as deleted.
    pub fn deleted_at(&self) -> Option<Instant> {
        match self.presence {
            Presence::Away { deleted_at } => Some(deleted_at),
            Presence::Present | Presence::Absent => None,
        }
    }

    fn note_absence(&mut self, diagnostics: &mut Vec<Diagnostic>) {
        let now = Instant::now();
        self.presence = match self.presence {
            Presence::Present => {
                tracing::info!(path = ?self.path, "a settings file has gone; waiting for it");
                Presence::Away {
                    deleted_at: now + MAX_ABSENCE,
                }
            }
            Presence::Away { deleted_at } if now >= deleted_at => {
                tracing::info!(path = ?self.path, "a settings file counts as deleted");
                Presence::Absent
            }
            unchanged => unchanged,
        };

        if matches!(self.presence, Presence::Absent) {
            self.last_good = Some(T::default());
            return;
        }

        let wait = text::duration(MAX_ABSENCE);
        diagnostics.push(Diagnostic::warning(
            Code::FileUnreadable,
            &self.path,
            "the file has gone",
            format!("its settings stay in force for {wait}, in case it comes back"),
        ));
    }
}
