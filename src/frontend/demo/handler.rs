//! Serves a [`Toolbox`] over MCP.

use std::fs;
use std::time::Duration;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, GetPromptRequestParams,
    GetPromptResponse, GetPromptResult, Implementation, ListPromptsResult, ListResourcesResult,
    ListToolsResult, PaginatedRequestParams, ProgressNotificationParam, ReadResourceRequestParams,
    ReadResourceResponse, ReadResourceResult, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::toolboxes::Toolbox;

const NOTEBOOK_URI: &str = "notes://all";
const MAX_WAIT_SECONDS: u64 = 600;

type ServerContext = RequestContext<RoleServer>;
type PageRequest = Option<PaginatedRequestParams>;

pub struct Handler {
    toolbox: Toolbox,
}

impl Handler {
    pub fn new(toolbox: Toolbox) -> Self {
        Self { toolbox }
    }

    fn read_notebook(&self, uri: &str) -> Option<String> {
        if uri != NOTEBOOK_URI {
            return None;
        }
        let file = self.toolbox.notebook.as_ref()?;
        fs::read_to_string(file).ok()
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let capabilities = if self.toolbox.notebook.is_some() {
            json!({ "tools": {}, "resources": {}, "prompts": {} })
        } else {
            json!({ "tools": {} })
        };

        ServerConfig::new(from_json(capabilities).unwrap_or_default())
            .with_server_info(Implementation::new(self.toolbox.name, "1.0.0"))
            .with_instructions(self.toolbox.instructions)
    }

    async fn list_tools(
        &self,
        _: PageRequest,
        _: ServerContext,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = &self.toolbox.tools;
        let definitions: Vec<&Value> = tools.iter().map(|tool| &tool.definition).collect();
        from_json(json!({ "tools": definitions }))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: ServerContext,
    ) -> Result<CallToolResponse, ErrorData> {
        let Some(tool) = self.toolbox.find_tool(&request.name) else {
            return Err(ErrorData::invalid_params("no such tool", None));
        };
        let arguments = Value::Object(request.arguments.unwrap_or_default());

        if tool.waits {
            let seconds = arguments["seconds"].as_u64().unwrap_or(0);
            wait_with_progress(seconds.min(MAX_WAIT_SECONDS) as u32, &context).await?;
        }

        let outcome = (tool.run)(&arguments);
        let result: CallToolResult = from_json(call_result(outcome))?;
        Ok(result.into())
    }

    async fn list_resources(
        &self,
        _: PageRequest,
        _: ServerContext,
    ) -> Result<ListResourcesResult, ErrorData> {
        let notebook = json!({
            "uri": NOTEBOOK_URI,
            "name": "All notes",
            "mimeType": "text/markdown",
        });
        from_json(json!({ "resources": [notebook] }))
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        _: ServerContext,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let Some(notes) = self.read_notebook(&request.uri) else {
            return Err(ErrorData::resource_not_found("no such resource", None));
        };

        let contents = json!({ "uri": request.uri, "text": notes });
        let result: ReadResourceResult = from_json(json!({ "contents": [contents] }))?;
        Ok(result.into())
    }

    async fn list_prompts(
        &self,
        _: PageRequest,
        _: ServerContext,
    ) -> Result<ListPromptsResult, ErrorData> {
        let topic = json!({
            "name": "topic",
            "description": "What the summary is about",
            "required": true,
        });
        let summarize = json!({
            "name": "summarize",
            "description": "Sum up the notes on a topic",
            "arguments": [topic],
        });
        from_json(json!({ "prompts": [summarize] }))
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        _: ServerContext,
    ) -> Result<GetPromptResponse, ErrorData> {
        let arguments = Value::Object(request.arguments.unwrap_or_default());
        let topic = arguments["topic"].as_str().unwrap_or_default();
        let text = format!("Search my notes for \"{topic}\", and sum them up in three lines.");

        let message = json!({ "role": "user", "content": text_content(&text) });
        let result: GetPromptResult = from_json(json!({ "messages": [message] }))?;
        Ok(result.into())
    }
}

/// Reports progress once a second, if the client asked for it. Fails if the call is cancelled.
async fn wait_with_progress(seconds: u32, context: &ServerContext) -> Result<(), ErrorData> {
    for elapsed in 0..seconds {
        if let Some(token) = context.meta.get_progress_token() {
            let progress = ProgressNotificationParam::new(token, elapsed.into())
                .with_total(seconds.into())
                .with_message(format!("{}s to go", seconds - elapsed));
            let _ = context.peer.notify_progress(progress).await;
        }

        let one_second = tokio::time::sleep(Duration::from_secs(1));
        if context.ct.run_until_cancelled(one_second).await.is_none() {
            return Err(ErrorData::internal_error("cancelled", None));
        }
    }
    Ok(())
}

/// A string becomes plain text, and any other value becomes structured content as well.
fn call_result(outcome: anyhow::Result<Value>) -> Value {
    match outcome {
        Ok(Value::String(text)) => json!({ "content": [text_content(&text)] }),
        Ok(data) => {
            let content = text_content(&data.to_string());
            json!({ "content": [content], "structuredContent": data })
        }
        Err(error) => {
            let content = text_content(&format!("{error:#}"));
            json!({ "content": [content], "isError": true })
        }
    }
}

fn text_content(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

/// Builds one of rmcp's types from the JSON that it stands for.
fn from_json<T: DeserializeOwned>(value: Value) -> Result<T, ErrorData> {
    serde_json::from_value(value)
        .map_err(|error| ErrorData::internal_error(error.to_string(), None))
}
