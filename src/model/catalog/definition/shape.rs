//! The types that the protocol gives a definition's fields, and how a value is made to fit one.

use jiff::Timestamp;
use serde_json::{Map, Value};

pub enum Shape {
    Text,
    Flag,
    Number,

    /// From 0 to 1.
    Fraction,

    /// RFC 3339, with seconds and an offset.
    Timestamp,

    Word(&'static [&'static str]),
    List(&'static Shape),

    /// It may have other members too.
    Object(&'static [MemberRule]),
}

pub struct MemberRule {
    key: &'static str,
    shape: Shape,
    is_required: bool,
}

impl MemberRule {
    pub const fn required(key: &'static str, shape: Shape) -> Self {
        Self {
            key,
            shape,
            is_required: true,
        }
    }

    pub const fn optional(key: &'static str, shape: Shape) -> Self {
        Self {
            key,
            shape,
            is_required: false,
        }
    }
}

impl Shape {
    /// Drops the parts of `value` that do not fit. False if it does not fit even then.
    pub fn conform(&self, value: &mut Value) -> bool {
        match (self, value) {
            (Self::Text, Value::String(_))
            | (Self::Flag, Value::Bool(_))
            | (Self::Number, Value::Number(_)) => true,
            (Self::Fraction, Value::Number(number)) => {
                number.as_f64().is_some_and(|n| (0.0..=1.0).contains(&n))
            }
            (Self::Timestamp, Value::String(text)) => is_timestamp(text),
            (Self::Word(words), Value::String(text)) => words.contains(&text.as_str()),
            (Self::List(item), Value::Array(items)) => {
                items.retain_mut(|value| item.conform(value));
                true
            }
            // One item, given without its list.
            (Self::List(item), value) => {
                let fits = item.conform(value);
                *value = Value::Array(vec![value.take()]);
                fits
            }
            (Self::Object(members), Value::Object(fields)) => {
                conform_members(fields, members);

                let mut required = members.iter().filter(|member| member.is_required);
                required.all(|member| fields.contains_key(member.key))
            }
            _ => false,
        }
    }
}

/// Removes each of `members` that cannot be made to fit.
pub fn conform_members(fields: &mut Map<String, Value>, members: &[MemberRule]) {
    for member in members {
        if let Some(value) = fields.get_mut(member.key)
            && !member.shape.conform(value)
        {
            fields.shift_remove(member.key);
        }
    }
}

/// The parser checks the calendar, but takes many spellings that clients do not.
fn is_timestamp(text: &str) -> bool {
    let layout = text.replace(|character: char| character.is_ascii_digit(), "0");
    let Some(after_seconds) = layout.strip_prefix("0000-00-00T00:00:00") else {
        return false;
    };
    let offset = match after_seconds.strip_prefix(".0") {
        Some(fraction) => fraction.trim_start_matches('0'),
        None => after_seconds,
    };

    let is_offset_valid = match offset {
        "Z" => true,
        "+00:00" | "-00:00" => text[text.len() - "00:00".len()..] < *"24",
        _ => false,
    };
    let is_leap_second = text["0000-00-00T00:00:".len()..].starts_with("60");
    is_offset_valid && !is_leap_second && text.parse::<Timestamp>().is_ok()
}
