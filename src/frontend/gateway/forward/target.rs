//! Works out which server a forwarded request is for.

use std::sync::Arc;
use std::time::Duration;

use rmcp::model::ErrorData;
use serde_json::Value;
use tokio::time::timeout;

use crate::frontend::gateway::Gateway;
use crate::model::offer::ListKind;
use crate::model::server::ServerId;
use crate::model::snapshot::{Lookup, Snapshot};

/// How long a tool call waits for its server when that is just connecting.
const CONNECTING_TIMEOUT: Duration = Duration::from_secs(5);

pub enum RoutingError {
    /// The tool is left out or its server is down, for this reason.
    Unavailable(String),

    /// The request is malformed, or names something unknown.
    BadRequest(ErrorData),
}

impl From<ErrorData> for RoutingError {
    fn from(error: ErrorData) -> Self {
        Self::BadRequest(error)
    }
}

/// Finds the server, and replaces the public name in `params` with that server's own.
pub async fn resolve(
    gateway: &Gateway,
    method: &str,
    params: &mut Value,
) -> Result<ServerId, RoutingError> {
    let names_prompt = params["ref"]["type"] == "ref/prompt";

    match method {
        "tools/call" => resolve_tool(gateway, params).await,
        "prompts/get" => resolve_item(gateway, ListKind::Prompt, params, "/name").await,
        "resources/read" => resolve_item(gateway, ListKind::Resource, params, "/uri").await,

        // What remains is `completion/complete`, which refers to a prompt or a resource.
        _ if names_prompt => resolve_item(gateway, ListKind::Prompt, params, "/ref/name").await,
        _ => resolve_item(gateway, ListKind::Resource, params, "/ref/uri").await,
    }
}

/// Resolves the prompt or resource whose name is at the JSON `pointer` in `params`.
async fn resolve_item(
    gateway: &Gateway,
    kind: ListKind,
    params: &mut Value,
    pointer: &str,
) -> Result<ServerId, RoutingError> {
    let Some(Value::String(name)) = params.pointer_mut(pointer) else {
        let field = pointer.trim_start_matches('/').replace('/', ".");
        return Err(missing_field(&field));
    };

    let route = gateway.find_route(kind, name).await?;
    *name = route.original_name;
    Ok(route.server)
}

async fn resolve_tool(gateway: &Gateway, params: &mut Value) -> Result<ServerId, RoutingError> {
    let Some(name) = params["name"].as_str() else {
        return Err(missing_field("name"));
    };

    let snapshot = wait_for_tool(gateway, name).await;
    let found = match snapshot.look_up(name) {
        Lookup::Found(found) => found,
        Lookup::Unavailable(reason) => return Err(RoutingError::Unavailable(reason)),
        Lookup::Unknown(reason) => return Err(ErrorData::invalid_params(reason, None).into()),
    };

    if found.risk > gateway.max_risk {
        let risk = found.risk.word();
        let reason = format!("{name} is left out: its risk is {risk}, above --max-risk");
        return Err(RoutingError::Unavailable(reason));
    }

    params["name"] = found.tool.name.as_str().into();
    Ok(found.server.clone())
}

/// Waits briefly while a server that may have the tool is connecting.
async fn wait_for_tool(gateway: &Gateway, name: &str) -> Arc<Snapshot> {
    let engine = &gateway.engine;
    let settled = engine.snapshot_where(|snapshot| !may_appear_soon(snapshot, name));

    match timeout(CONNECTING_TIMEOUT, settled).await {
        Ok(snapshot) => snapshot,
        Err(_) => engine.snapshot(),
    }
}

fn may_appear_soon(snapshot: &Snapshot, tool: &str) -> bool {
    if snapshot.catalog.find(tool).is_some() {
        return false;
    }

    let mut owners = snapshot.possible_owners(tool);
    owners.any(|row| snapshot.is_connecting(&row.id))
}

fn missing_field(field: &str) -> RoutingError {
    ErrorData::invalid_params(format!("`{field}` is missing"), None).into()
}
