//! The servers' tools, prompts and resources as single lists, and the way back from a name to its server.

use std::collections::HashMap;
use std::time::Duration;

use rmcp::model::ErrorData;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::{Gateway, lock};
use crate::engine::{Command, Exchange};
use crate::model::call::Event;
use crate::model::catalog::{CatalogTool, name};
use crate::model::offer::ListKind;
use crate::model::server::{ServerId, ServerOrigin};

/// A server that takes longer is left out of this answer, rather than holding up the others.
const LIST_PATIENCE: Duration = Duration::from_secs(2);
const MAX_LINKS: usize = 10_000;
/// A URI is kept as it is, unless another server already has it; then it becomes `plugdeck://<id>/<uri>`.
const QUALIFIED: &str = "plugdeck://";

/// A server, and its own name for something.
type Route = (ServerId, String);

#[derive(Default)]
pub struct Routes {
    listed: HashMap<ListKind, HashMap<String, Route>>,
    /// URIs that results have pointed to, which need not be in any list.
    linked: HashMap<String, ServerId>,
}

impl Routes {
    pub fn note_links(&mut self, server: &ServerId, result: &Value) {
        if self.linked.len() > MAX_LINKS {
            self.linked.clear();
        }
        let uris = result["content"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|it| it["uri"].as_str().or(it["resource"]["uri"].as_str()));
        self.linked
            .extend(uris.map(|uri| (uri.to_owned(), server.clone())));
    }

    fn find(&self, offer: ListKind, name: &str) -> Option<Route> {
        let exact = self
            .listed
            .get(&offer)
            .and_then(|routes| routes.get(name))
            .cloned();
        if offer == ListKind::Prompt || exact.is_some() {
            return exact;
        }
        let fixed_part = |template: &str| template.find('{').unwrap_or(template.len());
        let templates = self.listed.get(&ListKind::Template).into_iter().flatten();
        let matching =
            templates.filter(|(template, _)| name.starts_with(&template[..fixed_part(template)]));
        match matching.max_by_key(|(template, _)| fixed_part(template)) {
            _ if self.linked.contains_key(name) => {
                Some((self.linked.get(name)?.clone(), name.to_owned()))
            }
            Some((template, (server, own))) => Some((
                server.clone(),
                name.get(template.len() - own.len()..)?.to_owned(),
            )),
            None => None,
        }
    }
}

impl Gateway {
    pub(super) async fn list_tools(&self, is_modern: bool) -> Value {
        let definition = |item: &CatalogTool| {
            let mut tool = item.tool.definition();
            tool["name"] = item.name.as_str().into();
            // Strict clients refuse the whole list over one schema that does not say this.
            tool["inputSchema"]
                .as_object_mut()
                .map(|schema| schema.entry("type").or_insert(json!("object")));
            if !is_modern
                && tool
                    .get("outputSchema")
                    .is_some_and(|schema| schema["type"] != "object")
            {
                tool.as_object_mut().map(|tool| tool.remove("outputSchema"));
            }
            tool
        };
        let mut result = json!({});
        result["tools"] = self
            .offered(&*self.warm_snapshot().await)
            .map(definition)
            .collect();
        result
    }

    pub(super) async fn list(&self, offer: ListKind) -> Value {
        let snapshot = self.warm_snapshot().await;
        let makers = snapshot.outline.contributed().filter(|row| {
            snapshot
                .status(row)
                .and_then(|it| it.server_info())
                .is_some_and(|it| offer.is_made_by(it))
        });
        let mut makers: Vec<_> = makers.collect();
        makers.sort_by_key(|row| row.origin != ServerOrigin::Workspace);
        let lists = futures::future::join_all(
            makers
                .iter()
                .map(|row| timeout(LIST_PATIENCE, self.engine.list(&row.id, offer, false))),
        )
        .await;
        let (mut routes, mut items) = (HashMap::new(), Vec::new());
        for (row, list) in makers.into_iter().zip(lists) {
            for (own, mut item) in list.into_iter().flatten().flatten() {
                let public = match (offer, routes.contains_key(&own)) {
                    (ListKind::Prompt, _) => Some(name::qualified(&row.id, &own))
                        .filter(|usual| !routes.contains_key(usual))
                        .unwrap_or_else(|| name::disambiguated(&row.id, &own, 0)),
                    (_, true) => format!(
                        "{QUALIFIED}{}/{own}",
                        url::form_urlencoded::byte_serialize(row.id.as_str().as_bytes())
                            .collect::<String>()
                    ),
                    (_, false) => own.clone(),
                };
                item[offer.identifier()] = public.as_str().into();
                routes.insert(public, (row.id.clone(), own));
                items.push(item);
            }
        }
        lock(&self.routes).listed.insert(offer, routes);
        json!({ offer.list_key(): items })
    }

    /// `offer` is a prompt or a resource; the latter covers templates.
    pub(super) async fn route(&self, offer: ListKind, name: &str) -> Result<Route, ErrorData> {
        let is_up = |route: &Route| {
            self.engine
                .snapshot()
                .live
                .statuses
                .get(&route.0)
                .is_some_and(|it| it.server_info().is_some())
        };
        let known = lock(&self.routes).find(offer, name);
        if let Some(route) = known.clone().filter(is_up) {
            return Ok(route);
        }
        if offer == ListKind::Prompt {
            self.list(offer).await;
        } else {
            tokio::join!(self.list(ListKind::Resource), self.list(ListKind::Template));
        }
        // A route to a server that is down still gives the better error.
        lock(&self.routes)
            .find(offer, name)
            .or(known)
            .ok_or_else(|| match offer {
                ListKind::Prompt => {
                    ErrorData::invalid_params(format!("no prompt is named `{name}`"), None)
                }
                _ => ErrorData::resource_not_found(
                    "no connected server offers this resource",
                    Some(json!({ "uri": name })),
                ),
            })
    }

    pub(super) async fn watch_resource(&self, uri: &str) -> Result<Exchange, ErrorData> {
        let (server, uri) = self.route(ListKind::Resource, uri).await?;
        let mut exchange = self.engine.open(Command::WatchResource { server, uri });
        match timeout(LIST_PATIENCE, exchange.next()).await {
            Ok(Event::Updated) => Ok(exchange),
            Ok(Event::Done(Err(error))) => Err(ErrorData::internal_error(error.to_string(), None)),
            _ => Err(ErrorData::internal_error(
                "the server did not confirm the subscription",
                None,
            )),
        }
    }
}
