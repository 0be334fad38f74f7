//! Puts the changes of a server's tools into lines.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use similar::{ChangeTag, TextDiff};

use crate::model::install::{PreviewLine, PreviewMark};
use crate::model::review::{REVIEWED_KEYS, ToolChanges};
use crate::model::tool::Tool;
use crate::sources::accepted::AcceptedServer;

/// What each of [`REVIEWED_KEYS`] is called, in a column of ten.
const LABELS: [&str; REVIEWED_KEYS.len()] = ["Title", "Text", "Input", "Output", "Hints"];

const CONTEXT_LINES: usize = 2;

/// After this a diff is coarser, and still right.
const DIFF_TIME: Duration = Duration::from_millis(200);

pub fn of_server(
    changes: &ToolChanges,
    accepted: Option<&AcceptedServer>,
    tools: &[Arc<Tool>],
) -> Vec<PreviewLine> {
    let mut lines = Vec::new();

    for tool in tools.iter().filter(|tool| changes.affects(&tool.name)) {
        let name = &tool.name;
        let old = accepted.and_then(|accepted| accepted.definition(name));
        let heading = match old {
            _ if changes.added.contains(name) => format!("{name} is new"),
            Some(_) => format!("{name} has changed"),
            None => format!("{name} has changed; what it was is too large to have been kept"),
        };

        lines.push(PreviewLine::new(PreviewMark::Warning, "Tool", heading));
        lines.extend(of_tool(&old.unwrap_or_default(), &tool.shown_definition()));
    }

    for name in &changes.removed {
        let heading = format!("{name} is gone");
        lines.push(PreviewLine::new(PreviewMark::Warning, "Tool", heading));
    }
    lines
}

fn of_tool(old: &Value, new: &Value) -> Vec<PreviewLine> {
    let mut lines = Vec::new();

    for (key, label) in REVIEWED_KEYS.into_iter().zip(LABELS) {
        let (old, new) = (as_lines(&old[key]), as_lines(&new[key]));
        let diff = TextDiff::configure()
            .timeout(DIFF_TIME)
            .diff_lines(&old, &new);

        let hunks = diff.grouped_ops(CONTEXT_LINES);
        for change in hunks.iter().flatten().flat_map(|it| diff.iter_changes(it)) {
            let mark = match change.tag() {
                ChangeTag::Equal => PreviewMark::Plain,
                ChangeTag::Delete => PreviewMark::Removed,
                ChangeTag::Insert => PreviewMark::Added,
            };
            let text = change.value().trim_end_matches('\n');
            lines.push(PreviewLine::new(mark, label, text));
        }
    }
    lines
}

/// A text as it reads, and anything else as JSON whose keys are in order.
fn as_lines(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => format!("{text}\n"),
        other => {
            let mut sorted = other.clone();
            sorted.sort_all_objects();
            format!("{sorted:#}\n")
        }
    }
}
