//! Works out which server a forwarded request is for.

use rmcp::model::ErrorData;
use serde_json::Value;

use crate::frontend::gateway::Gateway;
use crate::model::offer::ListKind;
use crate::model::server::ServerId;
use crate::model::snapshot::Lookup;
use crate::ops::calls;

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
        "skills/get" => resolve_item(gateway, ListKind::Skill, params, "/uri").await,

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

    let snapshot = gateway.wait_for_tool(name).await;
    let found = match gateway.look_up(&snapshot, name) {
        Lookup::Found(found) => found,
        Lookup::Unavailable(reason) => return Err(RoutingError::Unavailable(reason)),
        Lookup::Unknown(reason) => {
            let judge = gateway.judge_of_unlisted(&snapshot).cloned();
            return judge.ok_or_else(|| ErrorData::invalid_params(reason, None).into());
        }
    };

    if found.risk > gateway.max_risk {
        let risk = found.risk.word();
        let reason = format!("{name} is left out: its risk is {risk}, above --max-risk");
        return Err(RoutingError::Unavailable(reason));
    }

    if gateway.is_read_only && !found.tool.is_read_only {
        let reason = format!("{name} is left out by --read-only: it is not marked read-only");
        return Err(RoutingError::Unavailable(reason));
    }

    calls::address_call(found, params);
    Ok(found.server.clone())
}

fn missing_field(field: &str) -> RoutingError {
    ErrorData::invalid_params(format!("`{field}` is missing"), None).into()
}
