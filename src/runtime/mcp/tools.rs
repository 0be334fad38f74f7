//! Reads a server's tool list page by page and tool by tool, so that a bad tool costs only itself.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde_json::{Value, json};

use super::ClientRole;
use super::link::Link;
use super::session::Session;
use crate::base::redact::Redactor;
use crate::base::text;
use crate::model::call::CallError;
use crate::model::failure::{Failure, READ_LOG};
use crate::model::mirrored::{self, Mirror};
use crate::model::tool::{Tool, ToolList, UnusableTool};

const MAX_TOOLS: usize = 10_000;
const MAX_TOTAL_BYTES: usize = 64 << 20;
const MAX_CURSOR_BYTES: usize = 4096;
const MAX_SHOWN_NAME_BYTES: usize = 80;

/// A server may hand out new cursors for ever.
const MAX_PAGES_WITHOUT_NEW_TOOLS: usize = 50;

pub async fn list(session: &Session, link: &Link) -> Result<ToolList, Failure> {
    let journal = &session.wire.journal;

    // Only modern streamable HTTP repeats some of a call's arguments in headers.
    let mirroring_transport = match link.streamable_http() {
        Some(transport) if session.is_modern => Some(transport),
        _ => None,
    };
    let mut collector = ToolCollector {
        role: session.role.clone(),
        mirrors: mirroring_transport.map(|_| HashMap::new()),
        ..ToolCollector::default()
    };

    let mut params = json!({});
    loop {
        let page = request_page(session, params).await?;
        collector.add_page(&page, &journal.redactor)?;

        let Some(cursor) = page["nextCursor"].as_str() else {
            break;
        };
        if !collector.should_follow(cursor) {
            if !cursor.is_empty() {
                journal.note("its pages of tools go round; the list ends here");
            }
            break;
        }
        params = json!({ "cursor": cursor });
    }

    if let Some(transport) = mirroring_transport {
        transport.set_mirrors(collector.mirrors.unwrap_or_default());
    }
    Ok(collector.list)
}

async fn request_page(session: &Session, params: Value) -> Result<Value, Failure> {
    let outcome = session.request("tools/list", params).await;
    outcome.map_err(|error| match error {
        CallError::Broken(failure) => *failure,
        other => Failure::transient(other.to_string(), READ_LOG),
    })
}

/// The tools of the pages so far, and what it takes to keep the listing finite.
#[derive(Default)]
struct ToolCollector {
    role: ClientRole,
    list: ToolList,
    /// Each tool's arguments that go in headers too. `None` where the transport has no such thing.
    mirrors: Option<HashMap<String, Vec<Mirror>>>,
    seen_names: HashSet<String>,
    seen_cursors: HashSet<String>,
    total_bytes: usize,
    pages_without_new_tools: usize,
}

impl ToolCollector {
    fn add_page(&mut self, page: &Value, redactor: &Redactor) -> Result<(), Failure> {
        let Some(definitions) = page["tools"].as_array() else {
            let cause = "its answer has no list of `tools`";
            return Err(Failure::transient(cause, "tell the server's author"));
        };

        self.pages_without_new_tools += 1;
        for definition in definitions {
            self.add_tool(definition, redactor);

            if self.seen_names.len() > MAX_TOOLS || self.total_bytes > MAX_TOTAL_BYTES {
                let cause = "it lists more than the limit of 10,000 tools, or of 64 MiB of them";
                return Err(Failure::lasting(cause, "have it offer fewer"));
            }
        }
        Ok(())
    }

    /// Of two tools with one name, the first is kept.
    fn add_tool(&mut self, definition: &Value, redactor: &Redactor) {
        let name = match definition["name"].as_str() {
            Some(name) => name.to_owned(),
            None => definition.to_string(),
        };
        if !self.seen_names.insert(name.clone()) {
            return;
        }
        self.pages_without_new_tools = 0;

        match self.parse_tool(definition, redactor) {
            Ok(tool) => {
                self.total_bytes += tool.size();
                self.list.tools.push(Arc::new(tool));
            }
            Err(reason) => {
                self.total_bytes += name.len();
                let name = redactor.apply_clipped(&text::line(&name), MAX_SHOWN_NAME_BYTES);
                self.list.malformed.push(UnusableTool { name, reason });
            }
        }
    }

    fn parse_tool(&mut self, definition: &Value, redactor: &Redactor) -> Result<Tool, String> {
        let tool = if self.role.is_stand_in {
            Tool::as_listed(definition, redactor)?
        } else {
            Tool::from_definition(definition, redactor)?
        };

        if let Some(mirrors) = &mut self.mirrors {
            let of_tool = mirrored::of_schema(&tool.definition()["inputSchema"])?;
            mirrors.insert(tool.name.clone(), of_tool);
        }
        Ok(tool)
    }

    /// False for a cursor that was followed before, and once the pages bring nothing new.
    fn should_follow(&mut self, cursor: &str) -> bool {
        if self.pages_without_new_tools >= MAX_PAGES_WITHOUT_NEW_TOOLS {
            return false;
        }

        let cursor = text::clip(cursor, MAX_CURSOR_BYTES).into_owned();
        self.seen_cursors.insert(cursor)
    }
}
