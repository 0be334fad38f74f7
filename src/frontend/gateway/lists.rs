//! Merges the servers' tools, prompts and resources into one list of each kind.

use std::time::Duration;

use futures::future::join_all;
use rmcp::model::ErrorData;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::late_lists::ListOf;
use super::mode::NamedTool;
use super::protocol::ClientEra;
use super::routes::Route;
use super::{Gateway, lock};
use crate::model::call::CallError;
use crate::model::catalog::definition;
use crate::model::offer::ListKind;
use crate::model::server::{ServerId, ServerOrigin};
use crate::model::snapshot::Snapshot;
use crate::ops::Engine;

/// A server that takes longer does not hold up the others. Its list follows as a change.
const LIST_TIMEOUT: Duration = Duration::from_secs(2);

/// A prompt, resource or template as its server lists it.
pub(super) struct ListedItem {
    server: ServerId,
    definition: Value,
}

impl ListedItem {
    fn all(server: &ServerId, definitions: Vec<Value>) -> Vec<Self> {
        let item = |definition| Self {
            server: server.clone(),
            definition,
        };
        definitions.into_iter().map(item).collect()
    }
}

impl Gateway {
    /// The result of `tools/list`.
    pub(super) async fn list_tools(&self, era: ClientEra) -> Value {
        let snapshot = self.snapshot_after_warm_up().await;
        let tools = self.offered_tools(&snapshot).into_iter();

        // Assigned, since `json!` would copy every definition.
        let mut result = json!({});
        result["tools"] = tools
            .map(|tool| self.public_definition(tool, era))
            .collect();
        result
    }

    /// A tool's definition under its public name, in a form that the client accepts.
    fn public_definition(&self, named: NamedTool<'_>, era: ClientEra) -> Value {
        let NamedTool { name, tool } = named;
        let mut public = tool.tool.definition();
        public["name"] = name.into();

        // The task is seen through for the client, which would otherwise refuse to call it.
        if let Some(fields) = public.as_object_mut().filter(|_| tool.tool.requires_task) {
            fields.shift_remove("execution");
        }

        if self.mode.only_server().is_none() {
            lock(&self.routes).publish_ui_pointers(&tool.server, &mut public);
        }

        if era == ClientEra::Legacy {
            definition::adapt_tool_to_legacy(&mut public);
        }
        public
    }

    /// The result of listing prompts, resources or templates.
    pub(super) async fn list(&self, kind: ListKind) -> Result<Value, ErrorData> {
        let definitions = match self.mode.only_server() {
            Some(server) => {
                let outcome = self.engine.list(server, kind).await;
                outcome
                    .map_err(|error| self.error_for_client(error))?
                    .definitions
            }
            None => {
                let items = self.fetch_lists(kind).await;
                self.publish_lists(kind, items)
            }
        };
        Ok(json!({ kind.list_key(): definitions }))
    }

    /// A server's own error stays as it is only where the client takes the gateway for that server.
    pub(super) fn error_for_client(&self, error: CallError) -> ErrorData {
        match error {
            CallError::Refused(error) if self.mode.only_server().is_some() => error,
            error => ErrorData::internal_error(error.to_string(), None),
        }
    }

    pub(super) async fn fetch_lists(&self, kind: ListKind) -> Vec<ListedItem> {
        let snapshot = self.snapshot_after_warm_up().await;
        let servers = servers_offering(&snapshot, kind);
        let requests = servers.iter().map(|server| self.fetch_list(server, kind));

        join_all(requests).await.into_iter().flatten().collect()
    }

    /// What slow servers have listed, without asking them again.
    pub(super) fn late_items(&self, kind: ListKind) -> Vec<ListedItem> {
        let snapshot = self.engine.snapshot();

        let mut items = Vec::new();
        for server in servers_offering(&snapshot, kind) {
            let list = ListOf {
                server: server.clone(),
                kind,
            };
            let definitions = self.late_lists.last(&list).unwrap_or_default();
            items.extend(ListedItem::all(server, definitions));
        }
        items
    }

    /// The definitions under their public names, which lead to their servers from now on.
    pub(super) fn publish_lists(&self, kind: ListKind, items: Vec<ListedItem>) -> Vec<Value> {
        if kind == ListKind::Skill {
            let mut routes = lock(&self.routes);
            let publish = |mut item: ListedItem| {
                routes.publish_skill(&item.server, &mut item.definition);
                item.definition
            };
            return items.into_iter().map(publish).collect();
        }

        let route = |item: &ListedItem| {
            let name = item.definition[kind.identifier()].as_str();
            Route::new(&item.server, name.unwrap_or_default())
        };
        let names = self.publish(kind, items.iter().map(route).collect());

        let mut definitions = Vec::new();
        for (mut item, name) in items.into_iter().zip(names) {
            item.definition[kind.identifier()] = name.into();
            definitions.push(item.definition);
        }
        definitions
    }

    /// One server's list. For one that is too slow, that is the last that it has finished.
    async fn fetch_list(&self, server: &ServerId, kind: ListKind) -> Vec<ListedItem> {
        let list = ListOf {
            server: server.clone(),
            kind,
        };
        let mut request = Box::pin(request_list(self.engine.clone(), list.clone()));

        let definitions = match timeout(LIST_TIMEOUT, &mut request).await {
            Ok(definitions) => {
                self.late_lists.forget(&list);
                definitions
            }
            Err(_) => {
                let method = kind.list_method();
                tracing::warn!(%server, method, "left a slow server out of a list");
                self.late_lists.defer(list, request)
            }
        };
        ListedItem::all(server, definitions)
    }
}

/// Empty if the server fails.
async fn request_list(engine: Engine, ListOf { server, kind }: ListOf) -> Vec<Value> {
    let method = kind.list_method();
    let Ok(list) = engine.list(&server, kind).await else {
        // Common with templates. The error is not logged, since its text is not redacted.
        tracing::debug!(%server, method, "left a server out of a list after an error");
        return Vec::new();
    };

    for item in &list.malformed {
        let reason = item.flaw;
        tracing::warn!(%server, method, reason, "left a malformed item out of a list");
    }
    list.definitions
}

/// The connected or remembered servers that have this kind of list. The workspace's own come first, so they keep
/// a name that another server uses too.
fn servers_offering(snapshot: &Snapshot, kind: ListKind) -> Vec<&ServerId> {
    let mut rows = Vec::new();
    for row in snapshot.outline.contributed() {
        if snapshot.status(row).is_some()
            && let Some(server_info) = snapshot.known_info(&row.id)
            && kind.is_offered_by(server_info)
        {
            rows.push(row);
        }
    }

    rows.sort_by_key(|row| row.origin != ServerOrigin::Workspace);
    rows.into_iter().map(|row| &row.id).collect()
}
