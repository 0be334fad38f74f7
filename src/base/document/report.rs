//! Collects the diagnostics of one document, each with its line and column.
//!
//! The methods that read a typed field and report what is wrong with it are in `fields.rs`.

use std::mem;

use super::{Document, DuplicateKey};
use crate::base::diagnostic::{Code, Diagnostic, Severity};

/// Twice the servers a plugin may have. A file made of nothing but problems must not stall a scan.
const MAX_PROBLEMS: usize = 2000;

pub struct Report<'a> {
    pub document: &'a Document,
    diagnostics: &'a mut Vec<Diagnostic>,

    /// The key of the server entry that is being read.
    server: Option<String>,

    /// Includes the errors past [`MAX_PROBLEMS`], which are not kept.
    error_count: usize,

    /// Explains the first error of the entry that is being read.
    first_error: Option<String>,
}

impl<'a> Report<'a> {
    /// Starts a report on a document, with a warning for each of its duplicate keys.
    pub fn new(document: &'a Document, diagnostics: &'a mut Vec<Diagnostic>) -> Self {
        let mut report = Self::resume(document, diagnostics);

        for DuplicateKey { key, offset } in &document.duplicate_keys {
            let message = format!("duplicate key `{key}`: only the last one is read");
            let help = "remove or rename one of them";
            report.warn(Code::DuplicateKey, *offset, message, help);
        }

        report
    }

    /// Continues with a document whose duplicate keys an earlier report has warned of.
    pub fn resume(document: &'a Document, diagnostics: &'a mut Vec<Diagnostic>) -> Self {
        Self {
            document,
            diagnostics,
            server: None,
            error_count: 0,
            first_error: None,
        }
    }

    /// Attributes the diagnostics that follow to the server entry `key`.
    pub fn for_server(self, key: &str) -> Self {
        Self {
            server: Some(key.to_owned()),
            ..self
        }
    }

    /// Runs `read` for the server entry `key`. If it reports errors, the first is returned.
    pub fn entry<T>(
        &mut self,
        key: &str,
        read: impl FnOnce(&mut Self) -> Option<T>,
    ) -> Result<T, String> {
        let outer_error = self.first_error.take();
        self.server = Some(key.to_owned());

        let value = read(self);

        self.server = None;
        let entry_error = mem::replace(&mut self.first_error, outer_error);

        if let Some(error) = entry_error {
            return Err(error);
        }
        value.ok_or_else(|| "The entry is not valid.".to_owned())
    }

    /// How many errors were reported.
    pub fn errors(&self) -> usize {
        self.error_count
    }

    pub fn has_errors(&self) -> bool {
        self.error_count > 0
    }

    pub fn error(
        &mut self,
        code: Code,
        offset: usize,
        message: impl AsRef<str>,
        help: impl AsRef<str>,
    ) {
        self.add(Severity::Error, code, offset, message, help);
    }

    pub fn warn(
        &mut self,
        code: Code,
        offset: usize,
        message: impl AsRef<str>,
        help: impl AsRef<str>,
    ) {
        self.add(Severity::Warning, code, offset, message, help);
    }

    /// Reports a problem at a byte offset in the document.
    pub fn add(
        &mut self,
        severity: Severity,
        code: Code,
        offset: usize,
        message: impl AsRef<str>,
        help: impl AsRef<str>,
    ) {
        let diagnostic = Diagnostic {
            severity,
            server: self.server.clone(),
            ..Diagnostic::error(code, self.document.path(), message, help)
        };

        if diagnostic.is_error() {
            self.error_count += 1;
            if self.first_error.is_none() {
                self.first_error = Some(diagnostic.explain());
            }
        }

        if self.diagnostics.len() < MAX_PROBLEMS {
            let located = self.document.source.locate(offset, diagnostic);
            self.diagnostics.push(located);
        } else if self.diagnostics.len() == MAX_PROBLEMS {
            self.diagnostics.push(too_many_problems(self.document));
        }
    }
}

fn too_many_problems(document: &Document) -> Diagnostic {
    let message = format!("there are more than {MAX_PROBLEMS} problems");
    let help = "fix these to see the rest";
    Diagnostic::error(Code::TooManyProblems, document.path(), message, help)
}
