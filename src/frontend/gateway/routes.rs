//! Finds the server behind a prompt's name or a resource's URI.

use std::collections::HashMap;

use rmcp::model::ErrorData;
use serde_json::{Value, json};

use super::{Gateway, lock};
use crate::model::offer::ListKind;
use crate::model::server::ServerId;

/// Past this many, the remembered links are forgotten, so that memory stays bounded.
const MAX_LINKS: usize = 10_000;

#[derive(Clone)]
pub struct Route {
    pub server: ServerId,

    /// The server's own name or URI for the item.
    pub original_name: String,
}

impl Route {
    pub fn new(server: &ServerId, original_name: String) -> Self {
        Self {
            server: server.clone(),
            original_name,
        }
    }
}

/// Routes by the name or URI that clients see.
pub type RouteTable = HashMap<String, Route>;

#[derive(Default)]
pub struct Routes {
    /// From the latest list of each kind.
    listed: HashMap<ListKind, RouteTable>,

    /// URIs that results have pointed to, which need not be in any list.
    linked: HashMap<String, ServerId>,
}

impl Routes {
    pub fn replace(&mut self, kind: ListKind, routes: RouteTable) {
        self.listed.insert(kind, routes);
    }

    /// Remembers the resources that `result` links to or embeds, so that they can be read later.
    pub fn remember_links(&mut self, server: &ServerId, result: &Value) {
        if self.linked.len() > MAX_LINKS {
            self.linked.clear();
        }

        let Some(content) = result["content"].as_array() else {
            return;
        };
        for block in content {
            let link = block["uri"].as_str();
            let embedded = block["resource"]["uri"].as_str();
            if let Some(uri) = link.or(embedded) {
                self.linked.insert(uri.to_owned(), server.clone());
            }
        }
    }

    fn find(&self, kind: ListKind, name: &str) -> Option<Route> {
        if let Some(routes) = self.listed.get(&kind)
            && let Some(route) = routes.get(name)
        {
            return Some(route.clone());
        }
        if kind == ListKind::Prompt {
            return None;
        }

        if let Some(server) = self.linked.get(name) {
            return Some(Route::new(server, name.to_owned()));
        }
        self.find_by_template(name)
    }

    /// Picks the template with the longest literal prefix that `uri` starts with.
    fn find_by_template(&self, uri: &str) -> Option<Route> {
        let templates = self.listed.get(&ListKind::Template)?;
        let (template, route) = templates
            .iter()
            .filter(|(template, _)| uri.starts_with(literal_prefix(template)))
            .max_by_key(|(template, _)| literal_prefix(template).len())?;

        // Strips the `plugdeck://<id>/` that the template got if it clashed with another.
        let qualifier_length = template.len() - route.original_name.len();
        let original_uri = uri.get(qualifier_length..)?;
        Some(Route::new(&route.server, original_uri.to_owned()))
    }
}

/// The part of a URI template before its first variable.
fn literal_prefix(template: &str) -> &str {
    let end = template.find('{').unwrap_or(template.len());
    &template[..end]
}

impl Gateway {
    /// Lists again unless a connected server is known to have `name`.
    ///
    /// `kind` is a prompt or a resource; the latter covers templates.
    pub(super) async fn find_route(&self, kind: ListKind, name: &str) -> Result<Route, ErrorData> {
        let cached = lock(&self.routes).find(kind, name);
        if let Some(route) = &cached
            && self.is_connected(&route.server)
        {
            return Ok(route.clone());
        }

        self.refresh_routes(kind).await;
        let refreshed = lock(&self.routes).find(kind, name);

        // A route to a server that is down still gives a better error than "not found".
        refreshed.or(cached).ok_or_else(|| not_found(kind, name))
    }

    async fn refresh_routes(&self, kind: ListKind) {
        if kind == ListKind::Prompt {
            self.list(ListKind::Prompt).await;
        } else {
            tokio::join!(self.list(ListKind::Resource), self.list(ListKind::Template));
        }
    }

    fn is_connected(&self, server: &ServerId) -> bool {
        let snapshot = self.engine.snapshot();
        let status = snapshot.live.statuses.get(server);
        status.is_some_and(|status| status.server_info().is_some())
    }
}

fn not_found(kind: ListKind, name: &str) -> ErrorData {
    match kind {
        ListKind::Prompt => ErrorData::invalid_params(format!("no prompt is named `{name}`"), None),
        ListKind::Resource | ListKind::Template => ErrorData::resource_not_found(
            "no connected server offers this resource",
            Some(json!({ "uri": name })),
        ),
    }
}
