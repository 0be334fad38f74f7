//! Reads typed fields from a document, and adds a diagnostic to the report for each that is wrong.

use std::ops::RangeInclusive;

use super::{Member, Node, NodeKind, Report};
use crate::base::diagnostic::{Code, Severity};
use crate::base::text;

impl<'a> Report<'a> {
    /// Reports a value of the wrong type. It is always `None`, for the caller to return.
    pub fn wrong_type<T>(&mut self, name: &str, node: &Node, expected: &str) -> Option<T> {
        let message = format!("{name} must be {expected}, not {}", node.describe());

        let is_number_or_bool = matches!(node.kind, NodeKind::Number(_) | NodeKind::Bool(_));
        let help = if is_number_or_bool && expected == "a string" {
            "put the value in double quotes".to_owned()
        } else {
            format!("write {expected} here")
        };

        self.error(Code::WrongType, node.offset, message, help);
        None
    }

    fn wrong_member_type<T>(&mut self, member: &Member, expected: &str) -> Option<T> {
        let name = format!("`{}`", member.key);
        self.wrong_type(&name, &member.value, expected)
    }

    /// The document's root, if it is an object.
    pub fn root(&mut self) -> Option<&'a Node> {
        let root = &self.document.root;
        if !root.is_object() {
            return self.wrong_type("the file's content", root, "an object");
        }
        Some(root)
    }

    /// The member `key`, whose absence is an error.
    pub fn required<'n>(&mut self, object: &'n Node, key: &str, help: &str) -> Option<&'n Member> {
        let member = object.member(key);
        if member.is_none() {
            let message = format!("`{key}` is missing");
            self.error(Code::MissingField, object.offset, message, help);
        }
        member
    }

    pub fn object<'n>(&mut self, member: &'n Member) -> Option<&'n Node> {
        match member.value.kind {
            NodeKind::Object(_) => Some(&member.value),
            _ => self.wrong_member_type(member, "an object"),
        }
    }

    pub fn string<'n>(&mut self, member: &'n Member) -> Option<&'n str> {
        match &member.value.kind {
            NodeKind::String(text) => Some(text),
            _ => self.wrong_member_type(member, "a string"),
        }
    }

    pub fn boolean(&mut self, member: &Member) -> Option<bool> {
        match member.value.kind {
            NodeKind::Bool(value) => Some(value),
            _ => self.wrong_member_type(member, "true or false"),
        }
    }

    pub fn number(&mut self, member: &Member, range: RangeInclusive<f64>) -> Option<f64> {
        let NodeKind::Number(number) = member.value.kind else {
            return self.wrong_member_type(member, "a number");
        };

        if !range.contains(&number) {
            let message = format!("`{}` is out of range", member.key);
            let help = format!("write a number from {} to {}", range.start(), range.end());
            self.error(Code::InvalidValue, member.value.offset, message, help);
            return None;
        }

        Some(number)
    }

    /// An integer from 0 to `max`.
    pub fn whole_number(&mut self, member: &Member, max: u32) -> Option<usize> {
        let number = self.number(member, 0.0..=f64::from(max))?;

        if number.fract() != 0.0 {
            let message = format!("`{}` is not a whole number", member.key);
            let help = "remove the fraction";
            self.error(Code::InvalidValue, member.value.offset, message, help);
            return None;
        }

        Some(number as usize)
    }

    /// The one of `choices` whose name is the member's value.
    pub fn choice<T: Copy>(
        &mut self,
        member: &Member,
        choices: &[T],
        name_of: fn(T) -> &'static str,
    ) -> Option<T> {
        let written = self.string(member)?;
        for &choice in choices {
            if name_of(choice) == written {
                return Some(choice);
            }
        }

        let names: Vec<String> = choices
            .iter()
            .map(|&choice| format!("`{}`", name_of(choice)))
            .collect();
        let message = format!("`{}` cannot be `{written}`", member.key);
        let help = format!("write one of {}", names.join(", "));
        self.error(Code::InvalidValue, member.value.offset, message, help);
        None
    }

    /// The strings of a list, each with its offset. Any other item is reported and left out.
    pub fn strings<'n>(&mut self, member: &'n Member) -> Vec<(&'n str, usize)> {
        let NodeKind::Array(items) = &member.value.kind else {
            self.wrong_member_type::<()>(member, "a list of strings");
            return Vec::new();
        };

        let mut strings = Vec::new();
        for item in items {
            if let Some(text) = item.as_str() {
                strings.push((text, item.offset));
            } else {
                let name = format!("each item of `{}`", member.key);
                self.wrong_type::<()>(&name, item, "a string");
            }
        }

        strings
    }

    /// Like [`Self::strings`], without the offsets.
    pub fn owned_strings(&mut self, member: &Member) -> Vec<String> {
        self.strings(member)
            .into_iter()
            .map(|(text, _)| text.to_owned())
            .collect()
    }

    /// The members of an object, each with its string. Any other value is reported and left out.
    pub fn string_map<'n>(&mut self, member: &'n Member) -> Vec<(&'n Member, &'n str)> {
        let Some(object) = self.object(member) else {
            return Vec::new();
        };

        let mut entries = Vec::new();
        for entry in object.members() {
            if let Some(text) = self.string(entry) {
                entries.push((entry, text));
            }
        }

        entries
    }

    /// Reports each member that is not among `known`.
    pub fn unknown_fields(
        &mut self,
        object: &Node,
        known: &[&str],
        severity: Severity,
        help: &str,
    ) {
        for member in object.members() {
            if !known.contains(&member.key.as_str()) {
                self.unknown_field(member, known, severity, help);
            }
        }
    }

    /// Reports a member as unknown, with the nearest of the `known` names or else `help`.
    pub fn unknown_field(
        &mut self,
        member: &Member,
        known: &[&str],
        severity: Severity,
        help: &str,
    ) {
        let key = &member.key;
        let message = match severity {
            Severity::Error => format!("unknown field `{key}`"),
            Severity::Warning => format!("unknown field `{key}` is ignored"),
        };
        let help = match text::nearest(key, known.iter().copied()) {
            Some(nearest) => format!("did you mean `{nearest}`?"),
            None => help.to_owned(),
        };

        self.add(severity, Code::UnknownField, member.offset, message, help);
    }
}
