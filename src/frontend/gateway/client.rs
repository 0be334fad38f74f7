//! One client's conversation with the gateway, whatever carries it: a message in, its response out.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use rmcp::model::{ErrorCode, ErrorData};
use serde_json::{Map, Value, json};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::forward::Forwarding;
use super::protocol::{self, Terms, notification};
use super::{Gateway, lock};
use crate::engine::Exchange;
use crate::model::call::{Event, Question};
use crate::model::offer::ListKind;
use crate::model::protocol::meta;

/// Where the messages go that belong to a request but come before its response.
pub type Outlet = mpsc::Sender<Value>;

pub struct Client {
    pub gateway: Arc<Gateway>,
    /// Random, since the clients of several processes meet in one supervisor.
    pub number: u64,
    /// For what a legacy client is told unasked.
    unasked: Outlet,
    state: Mutex<ClientState>,
}

#[derive(Default)]
struct ClientState {
    legacy: Option<Terms>,
    is_announced: bool,
    /// By the request's id; dropping one cancels it.
    in_flight: HashMap<String, DropGuard>,
    questions: HashMap<u64, oneshot::Sender<Option<Value>>>,
    questions_asked: u64,
    subscriptions: HashMap<String, DropGuard>,
    /// Whatever lasts as long as the client.
    background: Vec<DropGuard>,
}

impl Client {
    /// A client that `is_announced` by its transport does not show itself on the screen.
    pub fn new(gateway: Arc<Gateway>, unasked: Outlet, is_announced: bool) -> Arc<Self> {
        Arc::new(Self {
            gateway,
            number: fastrand::u64(..),
            unasked,
            state: Mutex::new(ClientState {
                is_announced,
                ..ClientState::default()
            }),
        })
    }

    /// Takes a message or, as revision 2025-03-26 allows, a batch of them.
    ///
    /// `None` for what needs no response, and for a request that was cancelled.
    pub async fn receive(&self, message: Value, outlet: &Outlet) -> Option<Value> {
        let Value::Array(batch) = message else {
            return self.receive_one(message, outlet).await;
        };
        let responses = futures::future::join_all(
            batch
                .into_iter()
                .map(|message| self.receive_one(message, outlet)),
        )
        .await;
        Some(responses.into_iter().flatten().collect::<Vec<_>>())
            .filter(|responses| !responses.is_empty())
            .map(Value::Array)
    }

    async fn receive_one(&self, mut message: Value, outlet: &Outlet) -> Option<Value> {
        let id = message
            .get("id")
            .filter(|id| id.is_string() || id.is_number())
            .cloned();
        let is_answer = message.get("result").is_some() || message.get("error").is_some();
        match (message["method"].as_str().map(str::to_owned), id) {
            (Some(method), Some(id))
                if message["params"].is_object() || message["params"].is_null() =>
            {
                let cancelled = CancellationToken::new();
                lock(&self.state)
                    .in_flight
                    .insert(id.to_string(), cancelled.clone().drop_guard());
                let outcome = cancelled
                    .run_until_cancelled(self.serve(&method, message, outlet))
                    .await?;
                lock(&self.state).in_flight.remove(&id.to_string());
                return Some(protocol::response(&id, outcome));
            }
            (Some(method), None) if method == "notifications/cancelled" => {
                lock(&self.state)
                    .in_flight
                    .remove(&message["params"]["requestId"].to_string());
            }
            (Some(_), None) => {}
            (None, Some(id)) if is_answer => {
                let asker = id
                    .as_u64()
                    .and_then(|id| lock(&self.state).questions.remove(&id))?;
                let _ = asker.send(message.get_mut("result").map(Value::take));
            }
            (None, None) if is_answer => {}
            (_, id) => {
                let error = ErrorData::invalid_request("this is not a JSON-RPC request", None);
                return Some(protocol::response(&id.unwrap_or_default(), Err(error)));
            }
        }
        None
    }

    /// Cancels everything that the client has running.
    pub fn close(&self) {
        *lock(&self.state) = ClientState::default();
    }

    async fn serve(
        &self,
        method: &str,
        mut message: Value,
        outlet: &Outlet,
    ) -> Result<Value, ErrorData> {
        let legacy = lock(&self.state)
            .legacy
            .clone()
            .filter(|_| !protocol::is_modern(&message));
        let terms = match (method, legacy) {
            ("initialize", _) if !protocol::is_modern(&message) => {
                return Ok(self.initialize(&message["params"]));
            }
            ("ping", _) if !protocol::is_modern(&message) => return Ok(json!({})),
            (_, Some(terms)) => terms,
            (_, None) => Terms::of_modern_request(&message["params"])?,
        };
        self.announce(&terms);
        let (gateway, params) = (&self.gateway, message["params"].take());
        let uri = || params["uri"].as_str().unwrap_or_default().to_owned();
        let result = match (method, terms.is_modern) {
            ("server/discover", true) => protocol::discover_result(),
            ("subscriptions/listen", true) => {
                self.listen(&message["id"], &params["notifications"], outlet)
                    .await
            }
            ("tools/list", _) => gateway.list_tools(terms.is_modern).await,
            ("prompts/list", _) => gateway.list(ListKind::Prompt).await,
            ("resources/list", _) => gateway.list(ListKind::Resource).await,
            ("resources/templates/list", _) => gateway.list(ListKind::Template).await,
            ("tools/call" | "prompts/get" | "resources/read" | "completion/complete", _) => {
                Forwarding {
                    client: self,
                    terms: &terms,
                    outlet,
                    method,
                }
                .run(params)
                .await?
            }
            ("logging/setLevel", false) => {
                lock(&self.state).legacy = Some(Terms {
                    log_level: params["level"].as_str().map(str::to_owned),
                    ..terms
                });
                return Ok(json!({}));
            }
            ("resources/subscribe", false) => self.subscribe(uri()).await?,
            ("resources/unsubscribe", false) => {
                lock(&self.state).subscriptions.remove(&uri());
                json!({})
            }
            _ => {
                return Err(ErrorData::new(
                    ErrorCode::METHOD_NOT_FOUND,
                    format!("unknown method {method}"),
                    None,
                ));
            }
        };
        Ok(terms.shape(method, result))
    }

    fn initialize(&self, params: &Value) -> Value {
        let terms = Terms::of_initialize(params);
        self.announce(&terms);
        let mut state = lock(&self.state);
        if state.legacy.replace(terms).is_none() {
            let announcing = announce_changes(
                self.gateway.clone(),
                self.unasked.clone(),
                |_| true,
                json!({}),
            );
            state.background.push(in_background(announcing));
        }
        protocol::initialize_result(params)
    }

    fn announce(&self, terms: &Terms) {
        let mut state = lock(&self.state);
        if !std::mem::replace(&mut state.is_announced, true) {
            state
                .background
                .push(self.gateway.announce(terms.agent.clone()));
        }
    }

    /// Lasts until the client cancels it.
    async fn listen(&self, id: &Value, wanted: &Value, outlet: &Outlet) -> Value {
        let tag = json!({ "_meta": { meta::SUBSCRIPTION: id } });
        let kinds = LISTS
            .into_iter()
            .map(|(kind, _)| kind)
            .filter(|kind| wanted[kind] == true);
        let mut granted: Map<String, Value> =
            kinds.map(|kind| (kind.to_owned(), true.into())).collect();
        let changes = announce_changes(
            self.gateway.clone(),
            outlet.clone(),
            |kind| wanted[kind] == true,
            tag.clone(),
        );
        let mut watches = Vec::new();
        for uri in wanted["resourceSubscriptions"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str)
        {
            watches.extend(
                self.gateway
                    .watch_resource(uri)
                    .await
                    .ok()
                    .map(|exchange| (uri.to_owned(), exchange)),
            );
        }
        if !watches.is_empty() {
            granted.insert(
                "resourceSubscriptions".to_owned(),
                watches.iter().map(|(uri, _)| uri.as_str()).collect(),
            );
        }
        let mut acknowledgement = tag.clone();
        acknowledgement["notifications"] = granted.into();
        let _ = outlet
            .send(notification(
                "notifications/subscriptions/acknowledged",
                acknowledgement,
            ))
            .await;
        let relay = |(uri, exchange)| relay_updates(exchange, uri, outlet.clone(), tag.clone());
        let _relays: JoinSet<()> = watches.into_iter().map(relay).collect();
        changes.await;
        tag
    }

    async fn subscribe(&self, uri: String) -> Result<Value, ErrorData> {
        let exchange = self.gateway.watch_resource(&uri).await?;
        let relay = in_background(relay_updates(
            exchange,
            uri.clone(),
            self.unasked.clone(),
            json!({}),
        ));
        lock(&self.state).subscriptions.insert(uri, relay);
        Ok(json!({}))
    }

    /// Puts a question to a legacy client, as a request of ours.
    pub async fn ask(&self, question: Question, outlet: &Outlet) -> Option<Value> {
        let (asker, answer) = oneshot::channel();
        let id = {
            let mut state = lock(&self.state);
            state.questions.retain(|_, asker| !asker.is_closed());
            state.questions_asked += 1;
            let id = state.questions_asked;
            state.questions.insert(id, asker);
            id
        };
        let mut request = notification(
            &question.method,
            if question.params.is_object() {
                question.params
            } else {
                json!({})
            },
        );
        request["id"] = id.into();
        outlet.send(request).await.ok()?;
        answer.await.ok()?
    }
}

const LISTS: [(&str, &str); 3] = [
    ("toolsListChanged", "notifications/tools/list_changed"),
    ("promptsListChanged", "notifications/prompts/list_changed"),
    (
        "resourcesListChanged",
        "notifications/resources/list_changed",
    ),
];

/// Counts from the moment of the call, not from the future's first poll.
fn announce_changes(
    gateway: Arc<Gateway>,
    outlet: Outlet,
    wants: impl Fn(&str) -> bool,
    tag: Value,
) -> impl Future<Output = ()> {
    let mut revisions = gateway.revisions.clone();
    let mut told = *revisions.borrow_and_update();
    async move {
        while revisions.changed().await.is_ok() {
            let now = *revisions.borrow_and_update();
            let changed = [
                now.tools != told.tools,
                now.other_lists != told.other_lists,
                now.other_lists != told.other_lists,
            ];
            told = now;
            for ((kind, method), changed) in LISTS.into_iter().zip(changed) {
                if changed && wants(kind) {
                    let _ = outlet.send(notification(method, tag.clone())).await;
                }
            }
        }
    }
}

async fn relay_updates(mut exchange: Exchange, uri: String, outlet: Outlet, mut params: Value) {
    params["uri"] = uri.into();
    while matches!(exchange.next().await, Event::Updated) {
        let _ = outlet
            .send(notification(
                "notifications/resources/updated",
                params.clone(),
            ))
            .await;
    }
}

fn in_background(work: impl Future<Output = ()> + Send + 'static) -> DropGuard {
    let stop = CancellationToken::new();
    tokio::spawn(stop.clone().run_until_cancelled_owned(work));
    stop.drop_guard()
}
