//! A server's tool list, read page by page and tool by tool, so that a bad one costs only itself.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde_json::json;

use super::link::Sender;
use super::session::Session;
use crate::base::text;
use crate::model::call::CallError;
use crate::model::failure::Failure;
use crate::model::mirrored;
use crate::model::tool::{Tool, ToolList};

const MAX_TOOLS: usize = 10_000;
const MAX_TOTAL_BYTES: usize = 64 << 20;
/// A server may hand out new cursors for ever.
const MAX_PAGES_WITHOUT_NEWS: usize = 50;

pub async fn list(session: &Session, sender: &Sender) -> Result<ToolList, Failure> {
    let mirroring = if let (Sender::Streamable(streamable), true) = (sender, session.is_modern) {
        Some(streamable)
    } else {
        None
    };
    let journal = &session.wire.journal;
    let mut list = ToolList::default();
    let (mut mirrors, mut seen, mut cursors) = (HashMap::new(), HashSet::new(), HashSet::new());
    let (mut params, mut bytes, mut pages_without_news) = (json!({}), 0, 0);
    loop {
        let page = session
            .ask("tools/list", params)
            .await
            .map_err(|error| match error {
                CallError::Broken(failure) => *failure,
                other => Failure::transient(other.to_string(), "read its log for the cause"),
            })?;
        let no_list = || {
            Failure::transient(
                "its answer has no list of `tools`",
                "tell the server's author",
            )
        };
        pages_without_news += 1;
        for definition in page["tools"].as_array().ok_or_else(no_list)? {
            let name = definition["name"]
                .as_str()
                .map_or_else(|| definition.to_string(), str::to_owned);
            if !seen.insert(name.clone()) {
                continue;
            }
            let tool = Tool::from_definition(definition, &journal.redactor).and_then(|tool| {
                if mirroring.is_some() {
                    mirrors.insert(
                        tool.name.clone(),
                        mirrored::of_schema(&definition["inputSchema"])?,
                    );
                }
                Ok(tool)
            });
            bytes += tool.as_ref().map_or(name.len(), |tool| tool.size());
            if seen.len() > MAX_TOOLS || bytes > MAX_TOTAL_BYTES {
                let cause = "it lists more than the limit of 10,000 tools, or of 64 MiB of them";
                return Err(Failure::lasting(cause, "have it offer fewer"));
            }
            match tool {
                Ok(tool) => list.tools.push(Arc::new(tool)),
                Err(fault) => list.malformed.push((
                    journal.redactor.apply_clipped(&text::line(&name), 80),
                    fault,
                )),
            }
            pages_without_news = 0;
        }
        match page["nextCursor"].as_str() {
            Some(next)
                if pages_without_news < MAX_PAGES_WITHOUT_NEWS
                    && cursors.insert(text::clip(next, 4096).into_owned()) =>
            {
                params = json!({ "cursor": next });
            }
            Some(next) if !next.is_empty() => {
                break journal.note("its pages of tools go round; the list ends here");
            }
            _ => break,
        }
    }
    if let Some(streamable) = mirroring {
        streamable.set_mirrors(mirrors);
    }
    Ok(list)
}
