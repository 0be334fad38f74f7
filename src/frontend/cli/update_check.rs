//! `update --check --json`.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{CommandResult, Verdict, output};
use crate::model::install::{PreviewLine, PreviewMark};
use crate::ops::Backend;
use crate::ops::installs::{self, Update};

pub async fn print_json(backend: &Backend, names: &[String]) -> CommandResult {
    let outline = backend.outline().await?;

    let mut verdict = Verdict::Well;
    let mut plugins = Vec::new();
    for name in names {
        let mut plugin = json!({
            "name": name,
            "version": outline.plugin(name).and_then(|it| it.info.version.as_ref()),
            "available": false,
            "newVersion": null,
            "changes": [],
            "error": null,
        });

        match installs::propose_update(backend, name, Arc::new(|_| {})).await {
            Ok(Update::None(_)) => {}
            Ok(Update::Available(proposal)) => {
                plugin["available"] = true.into();
                plugin["newVersion"] = json!(proposal.plugin.version);
                plugin["changes"] = proposal.preview.iter().map(change_json).collect();
            }
            Err(error) => {
                plugin["error"] = format!("{error:#}").into();
                verdict = Verdict::NotWell;
            }
        }
        plugins.push(plugin);
    }

    output::json(&json!({ "plugins": plugins }))?;
    Ok(verdict)
}

fn change_json(line: &PreviewLine) -> Value {
    let kind = match line.mark {
        PreviewMark::Plain => "note",
        PreviewMark::Added => "added",
        PreviewMark::Removed => "removed",
        PreviewMark::Warning => "warning",
    };
    json!({ "kind": kind, "label": line.label, "text": line.text })
}
