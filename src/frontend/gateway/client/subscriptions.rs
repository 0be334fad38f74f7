//! A client's subscriptions: `subscriptions/listen` if modern, `resources/subscribe` if legacy.

use std::time::Duration;

use rmcp::model::ErrorData;
use serde_json::{Value, json};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};

use super::Client;
use crate::frontend::gateway::changes::{LIST_TOPICS, ListChangeNotifier, ListTopic};
use crate::frontend::gateway::protocol::{Outbox, notification};
use crate::frontend::gateway::routes::Route;
use crate::frontend::gateway::{Gateway, lock, spawn_until_dropped};
use crate::model::call::Event;
use crate::model::offer::ListKind;
use crate::model::protocol::meta;
use crate::model::snapshot::Snapshot;
use crate::model::status::Status;
use crate::ops::{Engine, Exchange, calls};

/// How long a server has to confirm a subscription.
const SUBSCRIBE_TIMEOUT: Duration = Duration::from_secs(2);

/// A server that keeps ending a subscription is asked ever less often.
const FIRST_RESUBSCRIBE_DELAY: Duration = Duration::from_millis(100);
const MAX_RESUBSCRIBE_DELAY: Duration = Duration::from_secs(10);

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
    route: Route,
    engine: Engine,
    exchange: Exchange,
}

impl ResourceWatch {
    async fn open(gateway: &Gateway, public_uri: &str) -> Result<Self, ErrorData> {
        let route = gateway.find_route(ListKind::Resource, public_uri).await?;
        let engine = gateway.engine.clone();
        let mut exchange = watch(&engine, &route);

        // The time to confirm begins once a sleeping server has started.
        let is_starting = |snapshot: &Snapshot| {
            let status = snapshot.live.statuses.get(&route.server);
            status.is_some_and(|status| *status == Status::Declared || status.is_expected_soon())
        };
        let too_late = async {
            engine
                .snapshot_where(|snapshot| !is_starting(snapshot))
                .await;
            sleep(SUBSCRIBE_TIMEOUT).await;
        };

        // The first `Updated` is the confirmation, not a change.
        let first = tokio::select! {
            event = exchange.next() => Some(event),
            () = too_late => None,
        };
        match first {
            Some(Event::Updated) => Ok(Self {
                public_uri: public_uri.to_owned(),
                route,
                engine,
                exchange,
            }),
            Some(Event::Done(Err(error))) => Err(gateway.error_for_client(error)),
            _ => Err(ErrorData::internal_error(
                "the server did not confirm the subscription",
                None,
            )),
        }
    }

    /// Notifies the client of each change, with the URI added to `params`.
    ///
    /// A subscription that ends with its server or supervisor is made again. Its confirmation then
    /// counts as a change, since one may have been missed.
    async fn relay_updates(mut self, outbox: Outbox, mut params: Value) {
        params["uri"] = self.public_uri.into();
        let mut delay = FIRST_RESUBSCRIBE_DELAY;

        while !self.engine.is_stopped() {
            let began = Instant::now();
            while let Event::Updated = self.exchange.next().await {
                let message = notification("notifications/resources/updated", params.clone());
                let _ = outbox.send(message).await;
            }
            if began.elapsed() > MAX_RESUBSCRIBE_DELAY {
                delay = FIRST_RESUBSCRIBE_DELAY;
            }

            sleep(delay).await;
            delay = MAX_RESUBSCRIBE_DELAY.min(delay * 2);

            let server = &self.route.server;
            let is_back = |snapshot: &Snapshot| snapshot.known_info(server).is_some();
            self.engine.snapshot_where(is_back).await;
            self.exchange = watch(&self.engine, &self.route);
        }
    }
}

fn watch(engine: &Engine, route: &Route) -> Exchange {
    calls::watch_resource(engine, route.server.clone(), route.original_name.clone())
}
