//! Merges the servers' tools, prompts and resources into one list of each kind.

use std::time::Duration;

use futures::future::join_all;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::protocol::ClientEra;
use super::{Gateway, lock};
use crate::model::catalog::{CatalogTool, definition};
use crate::model::offer::ListKind;
use crate::model::server::{ServerId, ServerOrigin};
use crate::model::snapshot::Snapshot;

/// A server that takes longer is left out of this answer, rather than holding up the others.
const LIST_TIMEOUT: Duration = Duration::from_secs(2);

/// A prompt, resource or template as its server lists it.
pub(super) struct ListedItem {
    server: ServerId,
    definition: Value,
}

impl Gateway {
    /// The result of `tools/list`.
    pub(super) async fn list_tools(&self, era: ClientEra) -> Value {
        let snapshot = self.snapshot_after_warm_up().await;
        let tools = self.offered_tools(&snapshot);

        // Assigned, since `json!` would copy every definition.
        let mut result = json!({});
        result["tools"] = tools
            .map(|tool| self.public_definition(tool, era))
            .collect();
        result
    }

    /// A tool's definition under its name in the catalog, in a form that the client accepts.
    fn public_definition(&self, tool: &CatalogTool, era: ClientEra) -> Value {
        let mut public = tool.tool.definition();
        public["name"] = tool.name.as_str().into();
        lock(&self.routes).publish_ui_pointers(&tool.server, &mut public);

        if era == ClientEra::Legacy {
            definition::adapt_tool_to_legacy(&mut public);
        }
        public
    }

    /// The result of listing prompts, resources or templates.
    pub(super) async fn list(&self, kind: ListKind) -> Value {
        let items = self.fetch_lists(kind).await;
        json!({ kind.list_key(): self.publish_lists(kind, items) })
    }

    pub(super) async fn fetch_lists(&self, kind: ListKind) -> Vec<ListedItem> {
        let snapshot = self.snapshot_after_warm_up().await;
        let servers = servers_offering(&snapshot, kind);
        let requests = servers.iter().map(|server| self.fetch_list(server, kind));

        join_all(requests).await.into_iter().flatten().collect()
    }

    /// The definitions under their public names, which lead to their servers from now on.
    pub(super) fn publish_lists(&self, kind: ListKind, items: Vec<ListedItem>) -> Vec<Value> {
        let mut routes = lock(&self.routes);
        let mut definitions = Vec::new();

        for mut item in items {
            if let Value::String(name) = &mut item.definition[kind.identifier()] {
                *name = routes.publish(kind, &item.server, name);
            }
            definitions.push(item.definition);
        }
        definitions
    }

    /// One server's list, which is empty if the server fails or is too slow.
    async fn fetch_list(&self, server: &ServerId, kind: ListKind) -> Vec<ListedItem> {
        let request = self.engine.list(server, kind);
        let method = kind.list_method();

        let Ok(outcome) = timeout(LIST_TIMEOUT, request).await else {
            tracing::warn!(%server, method, "left a slow server out of a list");
            return Vec::new();
        };
        let Ok(list) = outcome else {
            // Common with templates. The error is not logged, since its text is not redacted.
            tracing::debug!(%server, method, "left a server out of a list after an error");
            return Vec::new();
        };

        for item in &list.malformed {
            let reason = item.flaw;
            tracing::warn!(%server, method, reason, "left a malformed item out of a list");
        }

        list.definitions
            .into_iter()
            .map(|definition| ListedItem {
                server: server.clone(),
                definition,
            })
            .collect()
    }
}

/// The connected servers that have this kind of list. The workspace's own come first, so they keep
/// a name that another server uses too.
fn servers_offering(snapshot: &Snapshot, kind: ListKind) -> Vec<&ServerId> {
    let mut rows = Vec::new();
    for row in snapshot.outline.contributed() {
        if let Some(status) = snapshot.status(row)
            && let Some(server_info) = status.server_info()
            && kind.is_offered_by(server_info)
        {
            rows.push(row);
        }
    }

    rows.sort_by_key(|row| row.origin != ServerOrigin::Workspace);
    rows.into_iter().map(|row| &row.id).collect()
}
