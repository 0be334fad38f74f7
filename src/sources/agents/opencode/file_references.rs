//! OpenCode's `{file:path}`, which stands for what that file holds.

use std::path::Path;

use crate::base::diagnostic::Code;
use crate::base::document::{self, Report};
use crate::base::host::Host;
use crate::model::server::Hole;
use crate::sources::agents::placeholders::{Placeholders, VariableSyntax};

const OPENING: &str = "{file:";

/// They hold tokens and keys. A cloned project's are read at each scan, before any yes.
const MAX_FILES: usize = 8;
const MAX_FILE_BYTES: u64 = 16 * 1024;

/// The files that one server's entry refers to.
pub struct FileReferences<'a> {
    host: &'a Host,
    pub holes: Vec<(String, Hole)>,
}

pub fn variable_placeholders() -> Placeholders {
    Placeholders {
        variables: &[VariableSyntax::Prefixed("{env:")],
        ..Placeholders::default()
    }
}

impl<'a> FileReferences<'a> {
    pub fn new(host: &'a Host) -> Self {
        Self {
            host,
            holes: Vec::new(),
        }
    }

    /// Reads each file that `text` refers to, and returns the text with their whole paths. A
    /// relative one starts at the document's folder, which differs between the parts of an entry.
    pub fn resolve(&mut self, report: &mut Report<'_>, offset: usize, text: &str) -> String {
        let mut resolved = String::new();

        let mut rest = text;
        while let Some((before, after)) = rest.split_once(OPENING)
            && let Some(length) = path_length(after)
        {
            resolved.push_str(before);
            resolved.push_str(&self.read(report, offset, &after[..length]));
            rest = &after[length + 1..];
        }
        resolved + rest
    }

    fn read(&mut self, report: &mut Report<'_>, offset: usize, written: &str) -> String {
        let value_of = |hole: &Hole| Some(hole.variable()?.inherited_value(self.host)?.to_owned());
        let filled = variable_placeholders()
            .expand(written)
            .fill(&value_of)
            .unwrap_or_default();

        let folder = report.document.path().parent().unwrap_or(Path::new(""));
        let path = folder.join(self.host.expand_home(&filled));

        let is_too_large = path
            .metadata()
            .is_ok_and(|file| file.len() > MAX_FILE_BYTES);
        if is_too_large || self.holes.len() == MAX_FILES {
            let message = "plugdeck reads up to 8 files for one server, of up to 16 KiB each";
            report.error(
                Code::FileTooLarge,
                offset,
                message,
                "check this one in OpenCode",
            );
            return String::new();
        }

        let content = document::read_text(&path, MAX_FILE_BYTES).unwrap_or_else(|problem| {
            let message = format!(
                "OpenCode does not start without the file {written}: {}",
                problem.message
            );
            report.error(Code::PathMissing, offset, message, problem.help);
            String::new()
        });

        let hole = Hole::File {
            path,
            content: content.trim().to_owned(),
        };
        let placeholder = hole.to_string();
        self.holes.push((placeholder.clone(), hole));
        placeholder
    }
}

/// Up to the brace that closes the reference. The path may have an `{env:NAME}` in it.
fn path_length(text: &str) -> Option<usize> {
    let mut open_braces = 0;
    for (index, character) in text.char_indices() {
        match character {
            '{' => open_braces += 1,
            '}' if open_braces == 0 => return Some(index),
            '}' => open_braces -= 1,
            _ => {}
        }
    }
    None
}
