//! `s` in a result: saving it, or a part of it, to a file.

use std::path;

use anyhow::Context;
use serde_json::json;

use super::forms::{Submitted, all_required};
use crate::frontend::tui::jobs::JobEvent;
use crate::frontend::tui::model::App;
use crate::frontend::tui::model::dialog::{Attachment, Reader};
use crate::frontend::tui::model::form::{Form, Purpose};
use crate::model::catalog::reply::{self, Body};
use crate::ops::calls;

const MAX_EXTENSION_BYTES: usize = 5;

impl App {
    pub(super) fn save(
        &self,
        attachments: &[Attachment],
        label: &str,
        typed_path: &str,
    ) -> anyhow::Result<Submitted> {
        let attachment = attachments
            .iter()
            .find(|attachment| attachment.label == label)
            .context("there is nothing to save")?;

        let host = self.backend.host();
        let mut path = path::absolute(host.expand_home(typed_path))?;
        if path.extension().is_none() {
            path.set_extension(&attachment.extension);
        }

        let done = format!("Saved {}.", host.abbreviate(&path));
        let bytes = attachment.bytes.clone();
        Ok(Submitted::pending(async move {
            calls::save_result(path, bytes).await?;
            Ok(JobEvent::Say(done))
        }))
    }
}

/// Asks what to save, and where.
pub fn form(reader: &Reader) -> Form {
    let attachments = attachments(reader);
    let labels: Vec<&String> = attachments
        .iter()
        .map(|attachment| &attachment.label)
        .collect();

    let schema = all_required(json!({
        "file": {
            "type": "string",
            "default": reader.file_name.unwrap_or("result"),
            "description": "Without an extension, it gets the right one.",
        },
        "what": { "enum": labels, "default": labels.first() },
    }));
    Form::new("Save".to_owned(), "", schema, Purpose::Save(attachments))
}

/// Each binary part, then all the text, then the whole result.
fn attachments(reader: &Reader) -> Vec<Attachment> {
    let mut attachments = Vec::new();
    let mut has_text = false;

    for (index, part) in reader.parts.iter().enumerate() {
        match &part.body {
            Body::Text(_) => has_text = true,
            Body::Binary { media_type, bytes } => attachments.push(Attachment {
                label: format!("part {}: {media_type}", index + 1),
                extension: extension_for(media_type).to_owned(),
                bytes: bytes.clone(),
            }),
        }
    }

    if has_text {
        attachments.push(Attachment {
            label: "text".to_owned(),
            extension: "txt".to_owned(),
            bytes: reader.text().into_bytes(),
        });
    }
    if let Some(json) = &reader.json {
        attachments.push(Attachment {
            label: "whole result as JSON".to_owned(),
            extension: "json".to_owned(),
            bytes: reply::pretty(json).into_bytes(),
        });
    }
    attachments
}

/// The subtype, such as `svg` of `image/svg+xml`, if it is fit to end a file's name.
fn extension_for(media_type: &str) -> &str {
    let Some(subtype) = media_type.split(['/', '+', ';']).nth(1) else {
        return "bin";
    };

    let is_plain = subtype.bytes().all(|byte| byte.is_ascii_alphanumeric());
    if is_plain && subtype.len() <= MAX_EXTENSION_BYTES {
        subtype
    } else {
        "bin"
    }
}
