//! Forwards one request to its server, and the server's progress, log and questions back.

mod parked;
mod target;
mod visits;

use std::time::Instant;

use rmcp::model::{ErrorCode, ErrorData};
use serde_json::{Value, json};

use self::parked::ParkedCall;
use self::target::RoutingError;
use super::client::Client;
use super::profile::ClientProfile;
use super::protocol::{Outbox, notification};
use super::{GatewayMode, routes};
use crate::model::call::{
    CallError, CallNotification, CallRequest, Event, Outcome, Question, VISIT_REQUIRED,
};
use crate::model::protocol::meta;
use crate::model::server::ServerId;
use crate::ops::Exchange;
use crate::ops::calls::{self, Audience};

pub use self::parked::ParkedCalls;

/// The keys of `_meta` that concern only the hop from the client to the gateway.
const HOP_BY_HOP_META: [&str; 4] = [
    meta::VERSION,
    meta::CLIENT,
    meta::CAPABILITIES,
    "progressToken",
];

/// Only the kinds of input are passed on to servers. An extension, such as tasks, would need
/// methods that the gateway does not serve.
const FORWARDED_CAPABILITIES: [&str; 3] = ["elicitation", "sampling", "roots"];

pub struct ForwardedRequest<'a> {
    pub client: &'a Client,
    pub profile: &'a ClientProfile,
    pub outbox: &'a Outbox,
    pub method: &'a str,
}

/// A call that a server is working on.
struct UpstreamCall {
    exchange: Exchange,
    server: ServerId,

    /// The URI that the client has asked to read, as it knows it.
    asked_uri: Option<String>,

    /// The client's token, if it asked for progress.
    progress_token: Option<Value>,
}

/// Logs a forwarded request when dropped, so that a cancelled one is logged too.
struct ForwardTimer<'a> {
    method: &'a str,
    server: ServerId,
    started: Instant,
}

impl Drop for ForwardTimer<'_> {
    fn drop(&mut self) {
        tracing::debug!(
            method = self.method,
            server = self.server.as_str(),
            duration = ?self.started.elapsed(),
            "forwarded a request"
        );
    }
}

impl ForwardedRequest<'_> {
    pub async fn run(&self, params: Value) -> Result<Value, ErrorData> {
        let call = match self.start_or_resume(params).await {
            Ok(call) => call,
            Err(RoutingError::Unavailable(reason)) => return self.report_failure(reason),
            Err(RoutingError::BadRequest(error)) => return Err(self.profile.adapt_error(error)),
        };

        let _timer = ForwardTimer {
            method: self.method,
            server: call.server.clone(),
            started: Instant::now(),
        };
        self.relay_until_done(call).await
    }

    async fn start_or_resume(&self, mut params: Value) -> Result<UpstreamCall, RoutingError> {
        let gateway = &self.client.gateway;
        let progress_token = params["_meta"].get("progressToken").cloned();
        let asked_uri = params["uri"].as_str().map(str::to_owned);

        if let Some(parked) = gateway.parked_calls.resume(&params)? {
            return Ok(UpstreamCall {
                exchange: parked.exchange,
                server: parked.server,
                asked_uri,
                progress_token,
            });
        }

        if !visits::take_answers(&mut params) {
            let reason = "the server needs a visit to an address, which was declined";
            return Err(RoutingError::Unavailable(reason.to_owned()));
        }

        // Any server may turn out to ask for roots.
        gateway.project.settled().await;

        let server = target::resolve(gateway, self.method, &mut params).await?;
        if gateway.mode.only_server().is_none()
            && let Some(arguments) = params.get_mut("arguments")
        {
            routes::restore_uris(&server, arguments);
        }

        Ok(UpstreamCall {
            exchange: self.send_to_server(server.clone(), params),
            server,
            asked_uri,
            progress_token,
        })
    }

    /// What plugdeck adds to a tool's result, for an agent that has no other way to learn of it.
    fn note_on(&self, server: &ServerId) -> Option<String> {
        let gateway = &self.client.gateway;
        if self.method != "tools/call" || !matches!(gateway.mode, GatewayMode::Agent(_)) {
            return None;
        }

        let snapshot = gateway.engine.snapshot();
        snapshot.live.lacking.get(server)?;
        let warning = snapshot.lacking_variables(snapshot.outline.server(server.as_str())?)?;
        Some(warning.explain())
    }

    fn send_to_server(&self, server: ServerId, mut params: Value) -> Exchange {
        params["_meta"] = self.forwarded_meta(&params["_meta"]);
        let request = CallRequest {
            capabilities: Some(self.forwarded_capabilities()),
            relays_input: self.profile.is_modern(),
            client: self.client.id,
            agent: Some(self.profile.agent.clone()),
            ..CallRequest::new(self.method, params)
        };

        calls::request(
            &self.client.gateway.engine,
            server,
            request,
            Audience::Program,
        )
    }

    fn forwarded_meta(&self, request_meta: &Value) -> Value {
        let mut forwarded = request_meta.as_object().cloned().unwrap_or_default();
        forwarded.retain(|key, _| !HOP_BY_HOP_META.contains(&key.as_str()));

        if let Some(level) = self.profile.log_level.as_deref() {
            forwarded.insert(meta::LOG_LEVEL.to_owned(), level.into());
        }
        Value::Object(forwarded)
    }

    fn forwarded_capabilities(&self) -> Value {
        let declared = self.profile.capabilities.as_object();
        let mut forwarded = declared.cloned().unwrap_or_default();
        forwarded.retain(|name, _| FORWARDED_CAPABILITIES.contains(&name.as_str()));
        Value::Object(forwarded)
    }

    async fn relay_until_done(&self, mut call: UpstreamCall) -> Result<Value, ErrorData> {
        loop {
            match call.exchange.next().await {
                Event::Notice(notice) => {
                    let progress_token = call.progress_token.as_ref();
                    self.relay_notification(notice, progress_token).await;
                }
                Event::Question(question) if !self.profile.can_answer(&question) => {
                    call.exchange.answer(None);
                }
                Event::Question(question) if self.profile.is_modern() => {
                    let parked = ParkedCall {
                        server: call.server,
                        exchange: call.exchange,
                    };
                    let question = visits::without_id(question);
                    return self.client.gateway.parked_calls.park(parked, question);
                }
                Event::Question(mut question) => {
                    self.identify_visit(&call.server, &mut question);
                    let ended = self.ask_legacy_client(question, &mut call.exchange).await;
                    if let Some(outcome) = ended {
                        return self.finish(&call, outcome);
                    }
                }
                Event::Done(outcome) => return self.finish(&call, outcome),
                Event::Updated | Event::Entries(_) => {}
            }
        }
    }

    async fn relay_notification(&self, notice: CallNotification, progress_token: Option<&Value>) {
        let message = match notice {
            CallNotification::Progress(mut params) => {
                let Some(token) = progress_token else {
                    return;
                };
                params["progressToken"] = token.clone();
                notification("notifications/progress", params)
            }
            CallNotification::Log(params) => {
                if !self.profile.wants_log(&params["level"]) {
                    return;
                }
                notification("notifications/message", params)
            }
        };

        let _ = self.outbox.send(message).await;
    }

    /// Passes the client's answer to the server. Returns the call's outcome if that comes first.
    async fn ask_legacy_client(
        &self,
        question: Question,
        exchange: &mut Exchange,
    ) -> Option<Outcome> {
        tokio::select! {
            answer = self.client.ask(question, self.outbox) => {
                exchange.answer(answer);
                None
            }
            outcome = exchange.outcome() => Some(outcome),
        }
    }

    fn finish(&self, call: &UpstreamCall, outcome: Outcome) -> Result<Value, ErrorData> {
        match outcome {
            Ok(mut result) => {
                let gateway = &self.client.gateway;
                gateway.publish_links(&call.server, call.asked_uri.as_deref(), &mut result);

                if let Some(note) = self.note_on(&call.server)
                    && let Some(Value::Array(content)) = result.get_mut("content")
                {
                    content.push(json!({ "type": "text", "text": format!("plugdeck: {note}") }));
                }
                Ok(result)
            }
            Err(CallError::Refused(error)) if error.code == VISIT_REQUIRED => {
                self.demand_visits(&call.server, error)
            }
            Err(CallError::Refused(error)) => self.report_refusal(error),
            Err(error) => self.report_failure(error.to_string()),
        }
    }

    /// Passes on an error that the server answered with.
    fn report_refusal(&self, error: ErrorData) -> Result<Value, ErrorData> {
        // The gateway declares completions for all of its servers, also those that have none.
        let is_merged = self.client.gateway.mode.only_server().is_none();
        if is_merged
            && self.method == "completion/complete"
            && error.code == ErrorCode::METHOD_NOT_FOUND
        {
            return Ok(json!({ "completion": { "values": [] } }));
        }
        Err(self.profile.adapt_error(error))
    }

    /// A tool's failure is a result, so that the agent's model gets to read the reason.
    fn report_failure(&self, reason: String) -> Result<Value, ErrorData> {
        if self.method != "tools/call" {
            return Err(ErrorData::internal_error(reason, None));
        }

        Ok(json!({
            "content": [{ "type": "text", "text": format!("plugdeck: {reason}") }],
            "isError": true,
        }))
    }
}
