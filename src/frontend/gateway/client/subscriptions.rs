//! A client's subscriptions: `subscriptions/listen` if modern, `resources/subscribe` if legacy.

use std::time::Duration;

use rmcp::model::ErrorData;
use serde_json::{Value, json};
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::Client;
use crate::frontend::gateway::changes::{LIST_TOPICS, ListChangeNotifier, ListTopic};
use crate::frontend::gateway::protocol::{Outbox, notification};
use crate::frontend::gateway::{Gateway, lock, spawn_until_dropped};
use crate::model::call::Event;
use crate::model::offer::ListKind;
use crate::model::protocol::meta;
use crate::ops::{Exchange, calls};

/// How long a server has to confirm a subscription.
const SUBSCRIBE_TIMEOUT: Duration = Duration::from_secs(2);

impl Client {
    /// Serves `subscriptions/listen`, which lasts until the client cancels it.
    pub(super) async fn listen(&self, id: &Value, params: &Value, outbox: &Outbox) -> Value {
        let requested = &params["notifications"];

        // Every message of the subscription names the request that opened it.
        let base_params = json!({ "_meta": { meta::SUBSCRIPTION: id } });

        let topics: Vec<&ListTopic> = LIST_TOPICS
            .iter()
            .filter(|topic| requested[topic.key] == true)
            .collect();
        let notifier = ListChangeNotifier::new(&self.gateway, topics.clone());
        let watches = self.watch_all(&requested["resourceSubscriptions"]).await;

        let mut granted_params = base_params.clone();
        granted_params["notifications"] = describe_granted(&topics, &watches);
        let acknowledgement =
            notification("notifications/subscriptions/acknowledged", granted_params);
        let _ = outbox.send(acknowledgement).await;

        // Dropping the set stops the relays, also when this request is cancelled.
        let mut relays = JoinSet::new();
        for watch in watches {
            relays.spawn(watch.relay_updates(outbox.clone(), base_params.clone()));
        }

        notifier.run(outbox.clone(), base_params.clone()).await;
        base_params
    }

    /// Leaves out the resources that cannot be watched.
    async fn watch_all(&self, uris: &Value) -> Vec<ResourceWatch> {
        let Some(uris) = uris.as_array() else {
            return Vec::new();
        };

        let mut watches = Vec::new();
        for uri in uris.iter().filter_map(Value::as_str) {
            if let Ok(watch) = ResourceWatch::open(&self.gateway, uri).await {
                watches.push(watch);
            }
        }
        watches
    }

    pub(super) async fn subscribe(&self, params: &Value) -> Result<Value, ErrorData> {
        let uri = params["uri"].as_str().unwrap_or_default();
        let watch = ResourceWatch::open(&self.gateway, uri).await?;

        let relay = watch.relay_updates(self.notifications.clone(), json!({}));
        let guard = spawn_until_dropped(relay);
        lock(&self.state)
            .subscriptions
            .insert(uri.to_owned(), guard);
        Ok(json!({}))
    }

    pub(super) fn unsubscribe(&self, params: &Value) -> Value {
        let uri = params["uri"].as_str().unwrap_or_default();
        lock(&self.state).subscriptions.remove(uri);
        json!({})
    }
}

/// The part of a `subscriptions/listen` request that will be served, in the request's own form.
fn describe_granted(topics: &[&ListTopic], watches: &[ResourceWatch]) -> Value {
    let mut granted = json!({});
    for topic in topics {
        granted[topic.key] = true.into();
    }

    if !watches.is_empty() {
        let uris = watches.iter().map(|watch| watch.public_uri.as_str());
        granted["resourceSubscriptions"] = uris.collect();
    }
    granted
}

/// A subscription to one resource, which its server has confirmed.
struct ResourceWatch {
    /// The URI as the client knows it.
    public_uri: String,
    exchange: Exchange,
}

impl ResourceWatch {
    async fn open(gateway: &Gateway, public_uri: &str) -> Result<Self, ErrorData> {
        let route = gateway.find_route(ListKind::Resource, public_uri).await?;
        let mut exchange =
            calls::watch_resource(&gateway.engine, route.server, route.original_name);

        // The first `Updated` is the confirmation, not a change.
        match timeout(SUBSCRIBE_TIMEOUT, exchange.next()).await {
            Ok(Event::Updated) => Ok(Self {
                public_uri: public_uri.to_owned(),
                exchange,
            }),
            Ok(Event::Done(Err(error))) => Err(gateway.error_for_client(error)),
            _ => Err(ErrorData::internal_error(
                "the server did not confirm the subscription",
                None,
            )),
        }
    }

    /// Notifies the client of each change, with the URI added to `params`.
    async fn relay_updates(mut self, outbox: Outbox, mut params: Value) {
        params["uri"] = self.public_uri.into();

        while let Event::Updated = self.exchange.next().await {
            let message = notification("notifications/resources/updated", params.clone());
            let _ = outbox.send(message).await;
        }
    }
}
