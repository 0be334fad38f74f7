//! A demo tool: its MCP definition, and the function that runs it.

use anyhow::Context;
use serde_json::{Value, json};

/// Takes a call's arguments, and returns its result.
type ToolFn = dyn Fn(&Value) -> anyhow::Result<Value> + Send + Sync;

pub struct DemoTool {
    pub definition: Value,
    /// It first waits for its argument `seconds`, and reports progress meanwhile.
    pub waits: bool,
    pub run: Box<ToolFn>,
}

impl DemoTool {
    /// A read-only tool. Each of its `properties` that has no default is required.
    pub fn new(
        name: &str,
        description: &str,
        properties: Value,
        run: impl Fn(&Value) -> anyhow::Result<Value> + Send + Sync + 'static,
    ) -> Self {
        let input_schema = json!({
            "type": "object",
            "properties": properties,
            "required": names_without_default(&properties),
        });
        let definition = json!({
            "name": name,
            "description": description,
            "inputSchema": input_schema,
            "annotations": { "readOnlyHint": true },
        });
        Self {
            definition,
            waits: false,
            run: Box::new(run),
        }
    }

    /// Marks the tool as one that changes something.
    pub fn writing(mut self) -> Self {
        self.definition["annotations"]["readOnlyHint"] = Value::Bool(false);
        self
    }

    /// Makes the tool wait before it runs.
    pub fn waiting(mut self) -> Self {
        self.waits = true;
        self
    }
}

fn names_without_default(properties: &Value) -> Vec<&str> {
    let Some(properties) = properties.as_object() else {
        return Vec::new();
    };
    properties
        .iter()
        .filter(|(_, schema)| schema.get("default").is_none())
        .map(|(name, _)| name.as_str())
        .collect()
}

pub fn string_schema(description: &str) -> Value {
    json!({ "type": "string", "description": description })
}

pub fn string_argument<'a>(arguments: &'a Value, name: &str) -> anyhow::Result<&'a str> {
    arguments[name]
        .as_str()
        .with_context(|| format!("`{name}` is missing"))
}
