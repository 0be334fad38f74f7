//! A server's tool list, read page by page and tool by tool, so that a bad one costs only itself.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::failure::Failure;
use super::link::Sender;
use super::mirrored;
use super::session::{CallError, Session};
use crate::redact::Redactor;
use crate::text;

const MAX_TOOLS: usize = 10_000;
const MAX_TOTAL_BYTES: usize = 64 << 20;
/// A server may hand out new cursors for ever.
const MAX_PAGES_WITHOUT_NEWS: usize = 50;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Tool {
    pub name: String,
    /// With secrets hidden.
    pub description: String,
    pub is_read_only: bool,
    /// The JSON as the server sent it. As text it takes a tenth of the memory of a tree.
    definition: Box<str>,
    /// The same for people to see, where that differs.
    without_secrets: Option<Box<str>>,
}

impl Tool {
    pub fn from_definition(definition: &Value, redactor: &Redactor) -> Result<Self, String> {
        let name = definition["name"].as_str().filter(|name| !name.is_empty()).ok_or("it has no name")?;
        if !definition["inputSchema"].is_object() {
            return Err("its `inputSchema` is missing or not an object".to_owned());
        }
        let text = definition.to_string();
        let without_secrets = redactor.finds_secret(&text).then(|| {
            let mut shown = definition.clone();
            hide_secrets(&mut shown, redactor);
            shown.to_string().into()
        });
        Ok(Self {
            name: name.to_owned(),
            description: redactor.apply(definition["description"].as_str().unwrap_or_default()).into_owned(),
            is_read_only: definition["annotations"]["readOnlyHint"] == true,
            definition: text.into(),
            without_secrets,
        })
    }

    pub fn definition(&self) -> Value {
        serde_json::from_str(&self.definition).unwrap_or_default()
    }

    pub fn shown_definition(&self) -> Value {
        serde_json::from_str(self.without_secrets.as_ref().unwrap_or(&self.definition)).unwrap_or_default()
    }

    /// A rough size in a model's context, at four bytes a token.
    pub fn estimated_tokens(&self) -> usize {
        self.definition.len().div_ceil(4)
    }
}

/// Generators copy a server's settings into its schemas. A default goes whole, so that no form sends `[hidden]`.
fn hide_secrets(schema: &mut Value, redactor: &Redactor) {
    match schema {
        Value::Array(schemas) => schemas.iter_mut().for_each(|schema| hide_secrets(schema, redactor)),
        Value::Object(keywords) => {
            keywords.retain(|keyword, value| keyword != "default" || !redactor.finds_secret(&value.to_string()));
            for (keyword, value) in keywords {
                match (keyword.as_str(), value) {
                    ("description", text @ Value::String(_)) => redactor.apply_to_json(text),
                    ("properties", Value::Object(named)) => {
                        named.values_mut().for_each(|it| hide_secrets(it, redactor))
                    }
                    (_, value) => hide_secrets(value, redactor),
                }
            }
        }
        _ => {}
    }
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolList {
    pub tools: Vec<Arc<Tool>>,
    /// The name and fault of each tool that cannot be used.
    pub malformed: Vec<(String, String)>,
}

pub async fn list(session: &Session, sender: &Sender) -> Result<ToolList, Failure> {
    let mirroring =
        if let (Sender::Streamable(streamable), true) = (sender, session.is_modern) { Some(streamable) } else { None };
    let journal = &session.wire.journal;
    let mut list = ToolList::default();
    let (mut mirrors, mut seen, mut cursors) = (HashMap::new(), HashSet::new(), HashSet::new());
    let (mut params, mut bytes, mut pages_without_news) = (json!({}), 0, 0);
    loop {
        let page = session.ask("tools/list", params).await.map_err(|error| match error {
            CallError::Broken(failure) => *failure,
            other => Failure::transient(other.to_string(), "read its log for the cause"),
        })?;
        let no_list = || Failure::transient("its answer has no list of `tools`", "tell the server's author");
        pages_without_news += 1;
        for definition in page["tools"].as_array().ok_or_else(no_list)? {
            let name = definition["name"].as_str().map_or_else(|| definition.to_string(), str::to_owned);
            if !seen.insert(name.clone()) {
                continue;
            }
            let tool = Tool::from_definition(definition, &journal.redactor).and_then(|tool| {
                if mirroring.is_some() {
                    mirrors.insert(tool.name.clone(), mirrored::of_schema(&definition["inputSchema"])?);
                }
                Ok(tool)
            });
            bytes += tool.as_ref().map_or(name.len(), |tool| tool.definition.len());
            if seen.len() > MAX_TOOLS || bytes > MAX_TOTAL_BYTES {
                let cause = "it lists more than the limit of 10,000 tools, or of 64 MiB of them";
                return Err(Failure::lasting(cause, "have it offer fewer"));
            }
            match tool {
                Ok(tool) => list.tools.push(Arc::new(tool)),
                Err(fault) => list.malformed.push((journal.redactor.apply_clipped(&text::line(&name), 80), fault)),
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
            Some(next) if !next.is_empty() => break journal.note("its pages of tools go round; the list ends here"),
            _ => break,
        }
    }
    if let Some(streamable) = mirroring {
        streamable.set_mirrors(mirrors);
    }
    Ok(list)
}
