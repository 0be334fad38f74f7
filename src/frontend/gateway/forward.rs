//! Hands one request on to its server, and its progress, log and questions back to the client that made it.

use std::collections::HashMap;
use std::time::Duration;

use rmcp::model::{ErrorCode, ErrorData};
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use super::client::{Client, Outlet};
use super::lock;
use super::protocol::{Terms, notification};
use crate::engine::{Command, Exchange};
use crate::model::call::{CallError, CallNotification, CallRequest, Event, Question};
use crate::model::offer::ListKind;
use crate::model::protocol::meta;
use crate::model::server::ServerId;
use crate::model::snapshot::{Lookup, Snapshot};

/// How long a call waits for its server when that is just connecting.
const CONNECTING_PATIENCE: Duration = Duration::from_secs(5);
const PARKING_LIMIT: Duration = Duration::from_secs(600);
const PARKED_PREFIX: &str = "plugdeck:";
const QUESTION_KEY: &str = "question";

/// Calls on legacy servers that wait for a modern client to come back with its answer, by their `requestState`.
pub type Parked = HashMap<String, Exchange>;

pub struct Forwarding<'a> {
    pub client: &'a Client,
    pub terms: &'a Terms,
    pub outlet: &'a Outlet,
    pub method: &'a str,
}

impl Forwarding<'_> {
    pub async fn run(&self, mut params: Value) -> Result<Value, ErrorData> {
        let progress_token = params["_meta"].get("progressToken").cloned();
        let (server, mut exchange) = match self.resume(&params)? {
            Some(exchange) => (None, exchange),
            None => match self.route(&mut params).await? {
                Ok(server) => (Some(server.clone()), self.open(server, params)),
                Err(why) => return self.failed(why),
            },
        };
        loop {
            match exchange.next().await {
                Event::Notice(notice) => self.relay(notice, progress_token.as_ref()).await,
                Event::Question(question) if !self.terms.can_answer(&question.method) => {
                    exchange.answer(None)
                }
                Event::Question(question) if self.terms.is_modern => {
                    return self.park(exchange, question);
                }
                Event::Question(question) => {
                    let answers = exchange.answers.clone();
                    tokio::select! {
                        answer = self.client.ask(question, self.outlet) => drop(answers.try_send(answer)),
                        outcome = exchange.outcome() => return self.finish(server, outcome),
                    }
                }
                Event::Done(outcome) => return self.finish(server, outcome),
                Event::Updated | Event::Entries(_) => {}
            }
        }
    }

    /// Finds the server, and puts its own name for the thing into `params`. The inner error says why it is down.
    async fn route(&self, params: &mut Value) -> Result<Result<ServerId, String>, ErrorData> {
        let (offer, pointer) = match (self.method, params["ref"]["type"] == "ref/prompt") {
            ("tools/call", _) => return self.route_tool(params).await,
            ("prompts/get", _) => (ListKind::Prompt, "/name"),
            ("resources/read", _) => (ListKind::Resource, "/uri"),
            (_, true) => (ListKind::Prompt, "/ref/name"),
            (_, false) => (ListKind::Resource, "/ref/uri"),
        };
        let missing = || {
            ErrorData::invalid_params(
                format!("`{}` is missing", pointer[1..].replace('/', ".")),
                None,
            )
        };
        let named = params
            .pointer_mut(pointer)
            .filter(|named| named.is_string())
            .ok_or_else(missing)?;
        let (server, own) = self
            .client
            .gateway
            .route(offer, named.as_str().unwrap_or_default())
            .await
            .map_err(|it| self.in_era(it))?;
        *named = own.into();
        Ok(Ok(server))
    }

    async fn route_tool(&self, params: &mut Value) -> Result<Result<ServerId, String>, ErrorData> {
        let gateway = &self.client.gateway;
        let name = params["name"]
            .as_str()
            .ok_or_else(|| ErrorData::invalid_params("`name` is missing", None))?;
        let is_known = |now: &Snapshot| {
            now.catalog.find(name).is_some()
                || !now
                    .possible_owners(name)
                    .any(|row| now.is_connecting(&row.id))
        };
        let snapshot = timeout(CONNECTING_PATIENCE, gateway.engine.snapshot_where(is_known)).await;
        let snapshot = snapshot.unwrap_or_else(|_| gateway.engine.snapshot());
        match snapshot.look_up(name) {
            Lookup::Found(item) if item.risk > gateway.max_risk => Ok(Err(format!(
                "{name} is left out: its risk is {}, above --max-risk",
                item.risk.word()
            ))),
            Lookup::Found(item) => {
                params["name"] = item.tool.name.as_str().into();
                Ok(Ok(item.server.clone()))
            }
            Lookup::Unavailable(why) => Ok(Err(why)),
            Lookup::Unknown(why) => Err(ErrorData::invalid_params(why, None)),
        }
    }

    fn open(&self, server: ServerId, mut params: Value) -> Exchange {
        let mut given = params["_meta"].as_object().cloned().unwrap_or_default();
        given.retain(|key, _| {
            ![
                meta::VERSION,
                meta::CLIENT,
                meta::CAPABILITIES,
                "progressToken",
            ]
            .contains(&key.as_str())
        });
        given.extend(
            self.terms
                .log_level
                .as_deref()
                .map(|level| (meta::LOG_LEVEL.to_owned(), level.into())),
        );
        params["_meta"] = given.into();
        // Only the kinds of input are passed on: an extension, such as tasks, would need methods that are not served.
        let mut capabilities = self
            .terms
            .capabilities
            .as_object()
            .cloned()
            .unwrap_or_default();
        capabilities
            .retain(|kind, _| ["elicitation", "sampling", "roots"].contains(&kind.as_str()));
        let request = CallRequest {
            capabilities: Some(capabilities.into()),
            relays_input: self.terms.is_modern,
            client: self.client.number,
            agent: Some(self.terms.agent.clone()),
            ..CallRequest::new(self.method, params)
        };
        self.client.gateway.engine.open(Command::Call {
            server,
            request,
            hides_secrets: false,
        })
    }

    async fn relay(&self, notice: CallNotification, progress_token: Option<&Value>) {
        let message = match (notice, progress_token) {
            (CallNotification::Progress(mut params), Some(token)) => {
                params["progressToken"] = token.clone();
                notification("notifications/progress", params)
            }
            (CallNotification::Log(params), _) if self.terms.wants_log(&params["level"]) => {
                notification("notifications/message", params)
            }
            _ => return,
        };
        let _ = self.outlet.send(message).await;
    }

    fn park(&self, exchange: Exchange, question: Question) -> Result<Value, ErrorData> {
        let token = crate::base::digest::random_token()
            .map_err(|error| ErrorData::internal_error(error.to_string(), None))?;
        let (gateway, state) = (
            self.client.gateway.clone(),
            format!("{PARKED_PREFIX}{token}"),
        );
        let result = json!({
            "resultType": "input_required",
            "inputRequests": { QUESTION_KEY: question },
            "requestState": state,
        });
        lock(&gateway.parked).insert(state.clone(), exchange);
        tokio::spawn(async move {
            sleep(PARKING_LIMIT).await;
            lock(&gateway.parked).remove(&state);
        });
        Ok(result)
    }

    fn resume(&self, params: &Value) -> Result<Option<Exchange>, ErrorData> {
        let Some(state) = params["requestState"]
            .as_str()
            .filter(|state| state.starts_with(PARKED_PREFIX))
        else {
            return Ok(None);
        };
        let exchange = lock(&self.client.gateway.parked).remove(state);
        let exchange = exchange.ok_or_else(|| {
            ErrorData::invalid_params("this `requestState` is unknown or has expired", None)
        })?;
        exchange.answer(params["inputResponses"].get(QUESTION_KEY).cloned());
        Ok(Some(exchange))
    }

    fn finish(
        &self,
        server: Option<ServerId>,
        outcome: Result<Value, CallError>,
    ) -> Result<Value, ErrorData> {
        match outcome {
            Ok(result) => {
                if let Some(server) = server {
                    lock(&self.client.gateway.routes).note_links(&server, &result);
                }
                Ok(result)
            }
            Err(CallError::Refused(error))
                if self.method == "completion/complete"
                    && error.code == ErrorCode::METHOD_NOT_FOUND =>
            {
                Ok(json!({ "completion": { "values": [] } }))
            }
            Err(CallError::Refused(error)) => Err(self.in_era(error)),
            Err(error) => self.failed(error.to_string()),
        }
    }

    /// A tool's failure is a result, so that the agent's model gets to read the reason.
    fn failed(&self, why: String) -> Result<Value, ErrorData> {
        if self.method == "tools/call" {
            Ok(
                json!({ "content": [{ "type": "text", "text": format!("plugdeck: {why}") }], "isError": true }),
            )
        } else {
            Err(ErrorData::internal_error(why, None))
        }
    }

    fn in_era(&self, error: ErrorData) -> ErrorData {
        let is_retired = self.terms.is_modern && error.code == ErrorCode::RESOURCE_NOT_FOUND;
        if is_retired {
            ErrorData::new(ErrorCode::INVALID_PARAMS, error.message, error.data)
        } else {
            error
        }
    }
}
