//! Finds the server behind a prompt's name or a resource's URI.
//!
//! A name or URI that a client has been given stays with its server, also while that is down.
//! Otherwise the client would get another server's content, and could not tell.

mod links;
mod prompts;
mod short_names;
mod template;
mod uris;

use std::time::Duration;

use futures::future::join_all;
use rmcp::model::ErrorData;
use serde_json::json;
use tokio::time::timeout;

pub use self::links::restore_uris;
use self::prompts::PromptNames;
use self::short_names::ShortNames;
pub use self::uris::PLUGIN_SKILLS;
use self::uris::UriOwners;
use super::{Gateway, GatewayMode, lock};
use crate::model::offer::ListKind;
use crate::model::server::ServerId;

/// How long a name that nobody has listed waits for the lists of slow servers.
const LATE_LIST_TIMEOUT: Duration = Duration::from_secs(20);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Route {
    pub server: ServerId,

    /// The server's own name or URI for the item.
    pub original_name: String,
}

impl Route {
    pub fn new(server: &ServerId, original_name: &str) -> Self {
        Self {
            server: server.clone(),
            original_name: original_name.to_owned(),
        }
    }
}

#[derive(Default)]
pub struct Routes {
    pub short_tool_names: ShortNames,
    short_prompt_names: ShortNames,
    prompts: PromptNames,
    uris: UriOwners,
}

impl Routes {
    fn publish(&mut self, kind: ListKind, server: &ServerId, name: &str) -> String {
        match kind {
            ListKind::Prompt => self.prompts.publish(server, name),
            ListKind::Resource | ListKind::Skill => self.uris.publish(server, name),
            ListKind::Template => self.uris.publish_template(server, name),
        }
    }

    fn find(&mut self, kind: ListKind, name: &str) -> Option<Route> {
        match kind {
            ListKind::Prompt => self
                .prompts
                .find(name)
                .or_else(|| self.short_prompt_names.find(name)),
            ListKind::Resource | ListKind::Template | ListKind::Skill => self.uris.find(name),
        }
    }
}

impl Gateway {
    /// The names or URIs under which clients see these items, from now on.
    pub(super) fn publish(&self, kind: ListKind, items: Vec<Route>) -> Vec<String> {
        let mut routes = lock(&self.routes);

        if let (GatewayMode::Agent(_), ListKind::Prompt) = (&self.mode, kind) {
            let outline = &self.engine.snapshot().outline;
            return routes.short_prompt_names.publish_all(outline, items);
        }

        let publish = |item: Route| routes.publish(kind, &item.server, &item.original_name);
        items.into_iter().map(publish).collect()
    }

    /// Lists again unless `name` is known.
    ///
    /// A resource may be in the list of resources, of templates or of skills.
    pub(super) async fn find_route(&self, kind: ListKind, name: &str) -> Result<Route, ErrorData> {
        if let Some(server) = self.mode.only_server() {
            return Ok(Route::new(server, name));
        }

        let known = lock(&self.routes).find(kind, name);
        if let Some(route) = known {
            self.await_warm_up_of(&route.server).await;
            return Ok(route);
        }

        // In this order, so that a listed URI is not renamed for another server's template.
        let kinds: &[ListKind] = match kind {
            ListKind::Prompt => &[ListKind::Prompt],
            _ => &[ListKind::Resource, ListKind::Skill, ListKind::Template],
        };

        let lists = join_all(kinds.iter().map(|kind| self.fetch_lists(*kind))).await;
        for (kind, items) in kinds.iter().zip(lists) {
            self.publish_lists(*kind, items);
        }

        if lock(&self.routes).find(kind, name).is_none() {
            let _ = timeout(LATE_LIST_TIMEOUT, self.late_lists.settled(kinds)).await;
            for kind in kinds {
                self.publish_lists(*kind, self.late_items(*kind));
            }
        }

        let mut routes = lock(&self.routes);
        let found = match kind {
            ListKind::Prompt => routes.find(kind, name),
            _ => routes.uris.find_or_guess(name),
        };
        found.ok_or_else(|| not_found(kind, name))
    }

    async fn await_warm_up_of(&self, server: &ServerId) {
        if self.engine.snapshot().is_connecting(server) {
            self.snapshot_after_warm_up().await;
        }
    }
}

fn not_found(kind: ListKind, name: &str) -> ErrorData {
    match kind {
        ListKind::Prompt => ErrorData::invalid_params(format!("no prompt is named `{name}`"), None),
        ListKind::Skill => ErrorData::invalid_params(format!("no skill is at `{name}`"), None),
        ListKind::Resource | ListKind::Template => ErrorData::resource_not_found(
            "no connected server offers this resource",
            Some(json!({ "uri": name })),
        ),
    }
}
