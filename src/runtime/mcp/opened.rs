//! What is known of a server once its handshake has succeeded.

use std::sync::Arc;

use rmcp::model::{Implementation, ServerCapabilities};
use serde_json::{Value, json};

use super::client::RunningClient;
use super::session::Session;
use crate::base::redact::Redactor;
use crate::model::status::ServerInfo;
use crate::model::tool::ToolList;

const MAX_IMPLEMENTATION_BYTES: usize = 120;
const MAX_IDENTITY_BYTES: usize = 16 * 1024;
const MAX_INSTRUCTIONS_BYTES: usize = 64 * 1024;

/// A server that is ready for calls.
pub struct Opened {
    pub session: Arc<Session>,
    pub server_info: ServerInfo,
    pub tools: Arc<ToolList>,
}

/// What the server said of itself in the handshake, fit to be shown.
pub fn server_info(client: &RunningClient, pid: Option<u32>, redactor: &Redactor) -> ServerInfo {
    let Some(peer) = client.peer_info() else {
        return ServerInfo::default();
    };

    let implementation = peer.server_info.as_ref().map(|server| {
        let name_and_version = format!("{} {}", server.name, server.version);
        redactor.apply_clipped(&name_and_version, MAX_IMPLEMENTATION_BYTES)
    });
    let instructions = peer
        .instructions
        .as_ref()
        .map(|text| redactor.apply_clipped(text, MAX_INSTRUCTIONS_BYTES));

    let capabilities = &peer.capabilities;
    let mut declared = json!(capabilities);
    redactor.apply_to_json(&mut declared);

    ServerInfo {
        protocol: peer.protocol_version.as_str().to_owned(),
        pid,
        implementation,
        identity: peer
            .server_info
            .as_ref()
            .map(|server| identity(server, redactor)),
        capabilities: declared,
        instructions,
        has_tools: capabilities.tools.is_some(),
        has_prompts: capabilities.prompts.is_some(),
        has_resources: capabilities.resources.is_some(),
        has_completions: capabilities.completions.is_some(),
        announces_changes: announces_changes(capabilities),
    }
}

/// Every snapshot carries it, so one with large icons keeps only its name and version.
fn identity(server: &Implementation, redactor: &Redactor) -> Value {
    let mut whole = json!(server);
    redactor.apply_to_json(&mut whole);
    if whole.to_string().len() <= MAX_IDENTITY_BYTES {
        return whole;
    }

    json!({
        "name": redactor.apply_clipped(&server.name, MAX_IMPLEMENTATION_BYTES),
        "version": redactor.apply_clipped(&server.version, MAX_IMPLEMENTATION_BYTES),
    })
}

/// Whether the server promises a notification when any of its lists changes.
fn announces_changes(capabilities: &ServerCapabilities) -> bool {
    let tools = capabilities.tools.as_ref();
    let prompts = capabilities.prompts.as_ref();
    let resources = capabilities.resources.as_ref();

    tools.is_some_and(|tools| tools.list_changed == Some(true))
        || prompts.is_some_and(|prompts| prompts.list_changed == Some(true))
        || resources.is_some_and(|resources| resources.list_changed == Some(true))
}
