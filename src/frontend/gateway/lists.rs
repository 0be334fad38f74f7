//! Merges the servers' tools, prompts and resources into one list of each kind.

use std::time::Duration;

use futures::future::join_all;
use serde_json::{Value, json};
use tokio::time::timeout;
use url::form_urlencoded;

use super::protocol::ClientEra;
use super::routes::{Route, RouteTable};
use super::{Gateway, lock};
use crate::model::catalog::{CatalogTool, name};
use crate::model::offer::ListKind;
use crate::model::server::{ServerId, ServerOrigin};
use crate::model::snapshot::Snapshot;

/// A server that takes longer is left out of this answer, rather than holding up the others.
const LIST_TIMEOUT: Duration = Duration::from_secs(2);

/// A prompt, resource or template as its server lists it.
struct ListedItem {
    route: Route,
    definition: Value,
}

impl Gateway {
    /// The result of `tools/list`.
    pub(super) async fn list_tools(&self, era: ClientEra) -> Value {
        let snapshot = self.snapshot_after_warm_up().await;
        let tools = self.offered_tools(&snapshot);

        // Assigned, since `json!` would copy every definition.
        let mut result = json!({});
        result["tools"] = tools.map(|tool| public_definition(tool, era)).collect();
        result
    }

    /// The result of listing prompts, resources or templates. Also renews their routes.
    pub(super) async fn list(&self, kind: ListKind) -> Value {
        let snapshot = self.snapshot_after_warm_up().await;
        let servers = servers_offering(&snapshot, kind);
        let requests = servers.iter().map(|server| self.fetch_list(server, kind));
        let lists = join_all(requests).await;

        let mut routes = RouteTable::new();
        let mut definitions = Vec::new();
        for mut item in lists.into_iter().flatten() {
            let public_name = public_name(kind, &item.route, &routes);
            item.definition[kind.identifier()] = public_name.as_str().into();

            routes.insert(public_name, item.route);
            definitions.push(item.definition);
        }

        lock(&self.routes).replace(kind, routes);
        json!({ kind.list_key(): definitions })
    }

    /// One server's list, which is empty if the server fails or is too slow.
    async fn fetch_list(&self, server: &ServerId, kind: ListKind) -> Vec<ListedItem> {
        let hides_secrets = false;
        let request = self.engine.list(server, kind, hides_secrets);
        let method = kind.list_method();

        let Ok(outcome) = timeout(LIST_TIMEOUT, request).await else {
            tracing::warn!(%server, method, "left a slow server out of a list");
            return Vec::new();
        };
        let Ok(items) = outcome else {
            // Common with templates. The error is not logged, since its text is not redacted.
            tracing::debug!(%server, method, "left a server out of a list after an error");
            return Vec::new();
        };

        items
            .into_iter()
            .map(|(original_name, definition)| ListedItem {
                route: Route::new(server, original_name),
                definition,
            })
            .collect()
    }
}

/// A tool's definition under its name in the catalog, in a form that the client accepts.
fn public_definition(tool: &CatalogTool, era: ClientEra) -> Value {
    let mut definition = tool.tool.definition();
    definition["name"] = tool.name.as_str().into();

    // Strict clients refuse the whole list over one schema that does not give its type.
    if let Some(schema) = definition["inputSchema"].as_object_mut() {
        schema.entry("type").or_insert(json!("object"));
    }

    // The legacy revisions allow only objects as structured output.
    if era == ClientEra::Legacy
        && let Some(fields) = definition.as_object_mut()
        && let Some(schema) = fields.get("outputSchema")
        && schema["type"] != "object"
    {
        fields.remove("outputSchema");
    }

    definition
}

/// The connected servers that have this kind of list. The workspace's own come first, so they keep
/// a name that another server uses too.
fn servers_offering(snapshot: &Snapshot, kind: ListKind) -> Vec<&ServerId> {
    let mut rows = Vec::new();
    for row in snapshot.outline.contributed() {
        if let Some(status) = snapshot.status(row)
            && let Some(server_info) = status.server_info()
            && kind.is_made_by(server_info)
        {
            rows.push(row);
        }
    }

    rows.sort_by_key(|row| row.origin != ServerOrigin::Workspace);
    rows.into_iter().map(|row| &row.id).collect()
}

/// The name or URI under which clients see an item, given those that are `taken`.
fn public_name(kind: ListKind, route: &Route, taken: &RouteTable) -> String {
    match kind {
        ListKind::Prompt => public_prompt_name(route, taken),
        ListKind::Resource | ListKind::Template => public_uri(route, taken),
    }
}

/// Prompts are named like tools: always with their server's id.
fn public_prompt_name(route: &Route, taken: &RouteTable) -> String {
    let qualified = name::qualified(&route.server, &route.original_name);
    if taken.contains_key(&qualified) {
        name::disambiguated(&route.server, &route.original_name, 0)
    } else {
        qualified
    }
}

/// A URI is kept as it is, unless another server already has it.
fn public_uri(route: &Route, taken: &RouteTable) -> String {
    let uri = &route.original_name;
    if !taken.contains_key(uri) {
        return uri.clone();
    }

    let server = route.server.as_str();
    let escaped_server: String = form_urlencoded::byte_serialize(server.as_bytes()).collect();
    format!("plugdeck://{escaped_server}/{uri}")
}
