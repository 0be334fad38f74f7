//! Reads typed fields from a document, and collects a diagnostic for each that is wrong.

use super::{Document, Member, Node, NodeKind};
use crate::base::diagnostic::{Code, Diagnostic, Severity};
use crate::base::text;

/// Twice the servers a plugin may have; a file made of nothing but problems must not stall a scan.
const MAX_PROBLEMS: usize = 2000;

pub struct Report<'a> {
    pub document: &'a Document,
    diagnostics: &'a mut Vec<Diagnostic>,
    /// The entry being read.
    server: Option<String>,
    errors: usize,
    first_error: Option<String>,
}

impl<'a> Report<'a> {
    /// Starts a report on a document, with its repeated keys.
    pub fn new(document: &'a Document, diagnostics: &'a mut Vec<Diagnostic>) -> Self {
        let mut report = Self::resume(document, diagnostics);
        for (key, at) in &document.repeated {
            let message = format!("duplicate key `{key}`: only the last one is read");
            report.warn(
                Code::DuplicateKey,
                *at,
                message,
                "remove or rename one of them",
            );
        }
        report
    }

    /// Goes on with a document that an earlier report began.
    pub fn resume(document: &'a Document, diagnostics: &'a mut Vec<Diagnostic>) -> Self {
        Self {
            document,
            diagnostics,
            server: None,
            errors: 0,
            first_error: None,
        }
    }

    /// What follows concerns the entry `key`.
    pub fn speak_of(self, key: &str) -> Self {
        Self {
            server: Some(key.to_owned()),
            ..self
        }
    }

    /// Runs `read` on behalf of one entry. Any error that it reports becomes the entry's reason.
    pub fn entry<T>(
        &mut self,
        key: &str,
        read: impl FnOnce(&mut Self) -> Option<T>,
    ) -> Result<T, String> {
        let outer = self.first_error.take();
        self.server = Some(key.to_owned());
        let value = read(self);
        self.server = None;
        match (value, std::mem::replace(&mut self.first_error, outer)) {
            (Some(value), None) => Ok(value),
            (_, reason) => Err(reason.unwrap_or_else(|| "The entry is not valid.".to_owned())),
        }
    }

    pub fn errors(&self) -> usize {
        self.errors
    }

    pub fn has_errors(&self) -> bool {
        self.errors > 0
    }

    pub fn error(
        &mut self,
        code: Code,
        at: usize,
        message: impl AsRef<str>,
        help: impl AsRef<str>,
    ) {
        self.add(Severity::Error, code, at, message, help);
    }

    pub fn warn(&mut self, code: Code, at: usize, message: impl AsRef<str>, help: impl AsRef<str>) {
        self.add(Severity::Warning, code, at, message, help);
    }

    pub fn add(
        &mut self,
        severity: Severity,
        code: Code,
        at: usize,
        message: impl AsRef<str>,
        help: impl AsRef<str>,
    ) {
        let path = self.document.path();
        let diagnostic = Diagnostic {
            severity,
            server: self.server.clone(),
            ..Diagnostic::error(code, path, message, help)
        };
        if diagnostic.is_error() {
            self.errors += 1;
            self.first_error.get_or_insert_with(|| diagnostic.explain());
        }
        if self.diagnostics.len() < MAX_PROBLEMS {
            self.diagnostics
                .push(self.document.source.locate(at, diagnostic));
        } else if self.diagnostics.len() == MAX_PROBLEMS {
            let message = format!("there are more than {MAX_PROBLEMS} problems");
            self.diagnostics.push(Diagnostic::error(
                Code::TooManyProblems,
                path,
                message,
                "fix these to see the rest",
            ));
        }
    }

    pub fn wrong_type<T>(&mut self, name: &str, node: &Node, expected: &str) -> Option<T> {
        let help = match node.kind {
            NodeKind::Number(_) | NodeKind::Bool(_) if expected == "a string" => {
                "put the value in double quotes".to_owned()
            }
            _ => format!("write {expected} here"),
        };
        self.error(
            Code::WrongType,
            node.at,
            format!("{name} must be {expected}, not {}", node.describe()),
            help,
        );
        None
    }

    /// The document's root, if it is an object.
    pub fn root(&mut self) -> Option<&'a Node> {
        let root = &self.document.root;
        if root.is_object() {
            Some(root)
        } else {
            self.wrong_type("the file's content", root, "an object")
        }
    }

    pub fn required<'n>(&mut self, object: &'n Node, key: &str, help: &str) -> Option<&'n Member> {
        let member = object.member(key);
        if member.is_none() {
            self.error(
                Code::MissingField,
                object.at,
                format!("`{key}` is missing"),
                help,
            );
        }
        member
    }

    pub fn object<'n>(&mut self, member: &'n Member) -> Option<&'n Node> {
        let node = &member.value;
        if node.is_object() {
            Some(node)
        } else {
            self.wrong_type(&quoted(member), node, "an object")
        }
    }

    pub fn string<'n>(&mut self, member: &'n Member) -> Option<&'n str> {
        member
            .value
            .as_str()
            .or_else(|| self.wrong_type(&quoted(member), &member.value, "a string"))
    }

    pub fn boolean(&mut self, member: &Member) -> Option<bool> {
        match member.value.kind {
            NodeKind::Bool(value) => Some(value),
            _ => self.wrong_type(&quoted(member), &member.value, "true or false"),
        }
    }

    pub fn number(&mut self, member: &Member, range: std::ops::RangeInclusive<f64>) -> Option<f64> {
        let NodeKind::Number(number) = member.value.kind else {
            return self.wrong_type(&quoted(member), &member.value, "a number");
        };
        if !range.contains(&number) {
            let help = format!("write a number from {} to {}", range.start(), range.end());
            self.error(
                Code::InvalidValue,
                member.value.at,
                format!("{} is out of range", quoted(member)),
                help,
            );
            return None;
        }
        Some(number)
    }

    pub fn whole_number(&mut self, member: &Member, largest: u32) -> Option<usize> {
        let number = self.number(member, 0.0..=f64::from(largest))?;
        if number.fract() != 0.0 {
            let message = format!("{} is not a whole number", quoted(member));
            self.error(
                Code::InvalidValue,
                member.value.at,
                message,
                "remove the fraction",
            );
            return None;
        }
        Some(number as usize)
    }

    /// One of a fixed set of words.
    pub fn choice<T: Copy>(
        &mut self,
        member: &Member,
        choices: &[T],
        word: fn(T) -> &'static str,
    ) -> Option<T> {
        let written = self.string(member)?;
        let chosen = choices
            .iter()
            .copied()
            .find(|choice| word(*choice) == written);
        if chosen.is_none() {
            let words: Vec<_> = choices
                .iter()
                .map(|choice| format!("`{}`", word(*choice)))
                .collect();
            let message = format!("{} cannot be `{written}`", quoted(member));
            self.error(
                Code::InvalidValue,
                member.value.at,
                message,
                format!("write one of {}", words.join(", ")),
            );
        }
        chosen
    }

    /// The strings of a list, each with its offset.
    pub fn strings<'n>(&mut self, member: &'n Member) -> Vec<(&'n str, usize)> {
        if !matches!(member.value.kind, NodeKind::Array(_)) {
            self.wrong_type::<()>(&quoted(member), &member.value, "a list of strings");
        }
        let items = member.value.items().iter();
        let mut text = |item: &'n Node| {
            item.as_str().or_else(|| {
                self.wrong_type(
                    &format!("each item of {}", quoted(member)),
                    item,
                    "a string",
                )
            })
        };
        items
            .filter_map(|item| Some((text(item)?, item.at)))
            .collect()
    }

    pub fn owned_strings(&mut self, member: &Member) -> Vec<String> {
        self.strings(member)
            .into_iter()
            .map(|(text, _)| text.to_owned())
            .collect()
    }

    /// The members of an object whose values are strings.
    pub fn string_map<'n>(&mut self, member: &'n Member) -> Vec<(&'n Member, &'n str)> {
        let members = self.object(member).map_or(&[][..], Node::members);
        members
            .iter()
            .filter_map(|member| Some((member, self.string(member)?)))
            .collect()
    }

    /// Reports each member that is not among `known`, with the nearest name or else `help`.
    pub fn unknown_fields(
        &mut self,
        object: &Node,
        known: &[&str],
        severity: Severity,
        help: &str,
    ) {
        for member in object
            .members()
            .iter()
            .filter(|member| !known.contains(&member.key.as_str()))
        {
            self.unknown_field(member, known, severity, help);
        }
    }

    pub fn unknown_field(
        &mut self,
        member: &Member,
        known: &[&str],
        severity: Severity,
        help: &str,
    ) {
        let help = match text::nearest(&member.key, known.iter().copied()) {
            Some(nearest) => format!("did you mean `{nearest}`?"),
            None => help.to_owned(),
        };
        let ignored = if severity == Severity::Warning {
            " is ignored"
        } else {
            ""
        };
        self.add(
            severity,
            Code::UnknownField,
            member.at,
            format!("unknown field `{}`{ignored}", member.key),
            help,
        );
    }
}

fn quoted(member: &Member) -> String {
    format!("`{}`", member.key)
}
