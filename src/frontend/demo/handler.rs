//! A [`Toolbox`] as an rmcp server.

use std::time::Duration;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, GetPromptRequestParams,
    GetPromptResponse, GetPromptResult, ListPromptsResult, ListResourcesResult, ListToolsResult,
    PaginatedRequestParams, ProgressNotificationParam, ReadResourceRequestParams,
    ReadResourceResponse, ReadResourceResult, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::toolboxes::Toolbox;

pub struct Handler(Toolbox);

type ServerContext = RequestContext<RoleServer>;
type PageRequest = Option<PaginatedRequestParams>;

impl Handler {
    pub fn new(toolbox: Toolbox) -> Self {
        Self(toolbox)
    }
}

fn typed<T: DeserializeOwned>(value: Value) -> Result<T, ErrorData> {
    serde_json::from_value(value)
        .map_err(|error| ErrorData::internal_error(error.to_string(), None))
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let mut capabilities = json!({ "tools": {} });
        if self.0.notebook.is_some() {
            (capabilities["resources"], capabilities["prompts"]) = (json!({}), json!({}));
        }
        let implementation = rmcp::model::Implementation::new(self.0.name, "1.0.0");
        ServerConfig::new(typed(capabilities).unwrap_or_default())
            .with_server_info(implementation)
            .with_instructions(self.0.instructions)
    }

    async fn list_tools(
        &self,
        _: PageRequest,
        _: ServerContext,
    ) -> Result<ListToolsResult, ErrorData> {
        typed(
            json!({ "tools": self.0.tools.iter().map(|tool| &tool.definition).collect::<Vec<_>>() }),
        )
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: ServerContext,
    ) -> Result<CallToolResponse, ErrorData> {
        let tool = self
            .0
            .tools
            .iter()
            .find(|tool| tool.definition["name"] == *request.name);
        let tool = tool.ok_or_else(|| ErrorData::invalid_params("no such tool", None))?;
        let arguments = Value::Object(request.arguments.unwrap_or_default());
        let seconds = arguments["seconds"]
            .as_u64()
            .filter(|_| tool.waits)
            .unwrap_or(0)
            .min(600) as u32;
        for second in 0..seconds {
            if let Some(token) = context.meta.get_progress_token() {
                let progress =
                    ProgressNotificationParam::new(token, second.into()).with_total(seconds.into());
                let _ = context
                    .peer
                    .notify_progress(progress.with_message(format!("{}s to go", seconds - second)))
                    .await;
            }
            let waited = context
                .ct
                .run_until_cancelled(tokio::time::sleep(Duration::from_secs(1)))
                .await;
            waited.ok_or_else(|| ErrorData::internal_error("cancelled", None))?;
        }
        let result = match (tool.run)(&arguments) {
            Ok(Value::String(text)) => json!({ "content": [{ "type": "text", "text": text }] }),
            Ok(data) => {
                json!({ "content": [{ "type": "text", "text": data.to_string() }], "structuredContent": data })
            }
            Err(error) => {
                json!({ "content": [{ "type": "text", "text": format!("{error:#}") }], "isError": true })
            }
        };
        typed::<CallToolResult>(result).map(Into::into)
    }

    async fn list_resources(
        &self,
        _: PageRequest,
        _: ServerContext,
    ) -> Result<ListResourcesResult, ErrorData> {
        typed(
            json!({ "resources": [{ "uri": "notes://all", "name": "All notes", "mimeType": "text/markdown" }] }),
        )
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        _: ServerContext,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let notes = self
            .0
            .notebook
            .as_ref()
            .filter(|_| request.uri == "notes://all")
            .and_then(|file| std::fs::read_to_string(file).ok());
        let notes = notes.ok_or_else(|| ErrorData::resource_not_found("no such resource", None))?;
        typed::<ReadResourceResult>(json!({ "contents": [{ "uri": request.uri, "text": notes }] }))
            .map(Into::into)
    }

    async fn list_prompts(
        &self,
        _: PageRequest,
        _: ServerContext,
    ) -> Result<ListPromptsResult, ErrorData> {
        let topic = json!({ "name": "topic", "description": "What the summary is about", "required": true });
        typed(json!({
            "prompts": [{
                "name": "summarize",
                "description": "Sum up the notes on a topic",
                "arguments": [topic],
            }],
        }))
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        _: ServerContext,
    ) -> Result<GetPromptResponse, ErrorData> {
        let arguments = Value::Object(request.arguments.unwrap_or_default());
        let text = format!(
            "Search my notes for \"{}\", and sum them up in three lines.",
            arguments["topic"].as_str().unwrap_or_default()
        );
        typed::<GetPromptResult>(
            json!({ "messages": [{ "role": "user", "content": { "type": "text", "text": text } }] }),
        )
        .map(Into::into)
    }
}
