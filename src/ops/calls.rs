//! Requests to a connected server: calling a tool, reading a resource, and so on.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::{Value, json};
use tokio::time::timeout;

use super::connections::{self, ConnectionChange};
use super::{OpError, OpResult, blocking};
use crate::base::{disk, text};
use crate::engine::{Command, Engine, Exchange};
use crate::model::call::CallRequest;
use crate::model::catalog::CatalogTool;
use crate::model::outline::ServerRow;
use crate::model::server::{Risk, ServerId, Start};
use crate::model::snapshot::{Lookup, Snapshot};
use crate::model::status::{DesiredState, FAILURE_DELAY, Status};

/// Who reads a result.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Audience {
    /// The server's secrets are hidden in it.
    Person,
    /// It passes through whole.
    Program,
}

/// Sends any request. Dropping the exchange cancels it.
pub fn request(
    engine: &Engine,
    server: ServerId,
    request: CallRequest,
    audience: Audience,
) -> Exchange {
    engine.open(Command::Call {
        server,
        request,
        hides_secrets: audience == Audience::Person,
    })
}

/// A request of the user's own, as opposed to one that the gateway forwards for an agent.
pub fn own_request(method: &str, params: Value) -> CallRequest {
    CallRequest {
        client: std::process::id().into(),
        ..CallRequest::new(method, params)
    }
}

pub fn tool_request(tool: &CatalogTool, arguments: &Value) -> CallRequest {
    let mut params = json!({ "name": null, "arguments": arguments });
    address_call(tool, &mut params);
    own_request("tools/call", params)
}

/// Makes the parameters of a `tools/call` those that this tool's server takes.
pub fn address_call(tool: &CatalogTool, params: &mut Value) {
    params["name"] = tool.tool.name.as_str().into();
    if tool.tool.requires_task {
        params["task"] = json!({});
    }
}

/// Whether the server has said that the visit of this id is over. It may never say.
pub async fn await_visit(engine: &Engine, server: ServerId, id: String) -> bool {
    engine
        .send(Command::AwaitVisit { server, id })
        .await
        .is_ok()
}

/// Whether the user is to be asked before the tool runs.
pub fn needs_consent(tool: &CatalogTool) -> bool {
    tool.risk != Risk::Low
}

/// Gives an event when the watch has begun, and one for each change of the resource.
pub fn watch_resource(engine: &Engine, server: ServerId, uri: String) -> Exchange {
    engine.open(Command::WatchResource { server, uri })
}

/// Shows an agent as attached, until this is dropped or the supervisor goes.
pub async fn announce_agent(engine: &Engine, agent: Arc<str>) {
    let agent = agent.to_string();
    let _ = engine.send(Command::Announce { agent }).await;
}

/// Writes part of a result to a new file, and never over one that is there.
pub async fn save_result(path: PathBuf, bytes: Vec<u8>) -> OpResult<()> {
    blocking(move || {
        let written = File::create_new(&path).and_then(|mut file| file.write_all(&bytes));
        Ok(written.map_err(disk::failed("write", &path))?)
    })
    .await
}

/// Finds a tool by the name that agents see. It connects the servers that could have it, unless the
/// user has disconnected them.
pub async fn find_tool(engine: &Engine, name: &str) -> OpResult<CatalogTool> {
    let before = engine.snapshot();
    let candidates: Vec<&ServerRow> = before.possible_owners(name).collect();
    let ids = connections::runnable_ids(&candidates);

    let idle = candidates.iter().filter(|row| is_idle(&before, row));
    let (on_use, others): (Vec<&ServerRow>, Vec<&ServerRow>) =
        idle.partition(|row| before.start_of(row) == Start::OnUse);

    engine
        .send(Command::Wake(connections::runnable_ids(&on_use)))
        .await?;
    let others = connections::runnable_ids(&others);
    connections::begin(engine, others, ConnectionChange::Connect).await?;
    connections::settled(engine, &ids).await;
    let snapshot = wait_for_tool(engine, name).await;

    match snapshot.look_up(name) {
        Lookup::Found(tool) => Ok(tool.clone()),
        Lookup::Unavailable(why) => Err(OpError::failed(why)),
        // The server is right, or the message already suggests a tool.
        Lookup::Unknown(why) if !ids.is_empty() || why.ends_with('?') => Err(OpError::Invalid(why)),
        Lookup::Unknown(why) => {
            let hint = suggest_server(&snapshot, name);
            Err(OpError::Invalid(format!("{why}; {hint}")))
        }
    }
}

/// Waits while a server that may have the tool starts or restarts, for as long as that may take.
pub async fn wait_for_tool(engine: &Engine, name: &str) -> Arc<Snapshot> {
    let before = engine.snapshot();
    let owners = before.possible_owners(name);
    let limit = owners.map(|row| row.tuning.connect_timeout).max();

    let settled = engine.snapshot_where(|snapshot| !may_appear_soon(snapshot, name));
    let settled = timeout(limit.unwrap_or_default(), settled).await;
    settled.unwrap_or_else(|_| engine.snapshot())
}

/// Waits while the server starts or restarts, for as long as that may take, unless what it offers is
/// remembered.
pub async fn wait_for_server(engine: &Engine, id: &ServerId) -> Arc<Snapshot> {
    let before = engine.snapshot();
    let row = before.outline.server(id.as_str());
    let limit = row.map(|row| row.tuning.connect_timeout + FAILURE_DELAY);

    let settled = engine.snapshot_where(|snapshot| {
        let status = snapshot.live.statuses.get(id);
        let is_remembered = snapshot.catalog.remembered.contains_key(id);
        snapshot.live.is_stale || is_remembered || !status.is_some_and(Status::is_expected_soon)
    });
    let settled = timeout(limit.unwrap_or_default(), settled).await;
    settled.unwrap_or_else(|_| engine.snapshot())
}

fn may_appear_soon(snapshot: &Snapshot, tool: &str) -> bool {
    // The servers of a supervisor that does not answer only look as if they were connecting.
    if snapshot.catalog.find(tool).is_some() || snapshot.live.is_stale {
        return false;
    }

    let mut owners = snapshot.possible_owners(tool);
    owners.any(|row| snapshot.status(row).is_some_and(Status::is_expected_soon))
}

fn is_idle(snapshot: &Snapshot, row: &ServerRow) -> bool {
    let desired = snapshot.live.desired_states.get(&row.id);
    snapshot.status(row) == Some(&Status::Declared) && desired != Some(&DesiredState::Disconnected)
}

fn suggest_server(snapshot: &Snapshot, tool_name: &str) -> String {
    let typed_id = match tool_name.trim_start_matches("mcp__").rsplit_once("__") {
        Some((id, _)) => id,
        None => tool_name,
    };

    let ids = snapshot.outline.contributed().map(|row| row.id.as_str());
    match text::nearest(typed_id, ids) {
        Some(id) => format!("did you mean one that starts with `mcp__{id}__`?"),
        None => "`plugdeck tools` lists them".to_owned(),
    }
}
