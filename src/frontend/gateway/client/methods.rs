//! Answers a client's request according to its MCP method.

use rmcp::model::{ErrorCode, ErrorData};
use serde_json::{Value, json};

use super::Client;
use crate::frontend::gateway::changes::{LIST_TOPICS, ListChangeNotifier};
use crate::frontend::gateway::forward::ForwardedRequest;
use crate::frontend::gateway::profile::ClientProfile;
use crate::frontend::gateway::protocol::{self, MODERN_VERSION, Outbox};
use crate::frontend::gateway::{lock, spawn_until_dropped};
use crate::model::offer::ListKind;

impl Client {
    pub(super) async fn handle_request(
        &self,
        method: &str,
        message: Value,
        outbox: &Outbox,
    ) -> Result<Value, ErrorData> {
        // These two exist only in the legacy era, and need no handshake before them.
        if !protocol::is_modern(&message) {
            match method {
                "initialize" => return self.initialize(&message["params"]).await,
                "ping" => return Ok(json!({})),
                _ => {}
            }
        }

        let profile = self.profile_for(&message)?;
        self.announce_once(&profile);

        let result = self.dispatch(method, message, &profile, outbox).await?;
        Ok(profile.adapt_result(method, result, self.gateway.identity()))
    }

    /// What a request says about its client wins over what `initialize` said.
    fn profile_for(&self, message: &Value) -> Result<ClientProfile, ErrorData> {
        if !protocol::is_modern(message)
            && let Some(profile) = &lock(&self.state).legacy_profile
        {
            return Ok(profile.clone());
        }
        ClientProfile::from_modern_request(&message["params"])
    }

    async fn dispatch(
        &self,
        method: &str,
        mut message: Value,
        profile: &ClientProfile,
        outbox: &Outbox,
    ) -> Result<Value, ErrorData> {
        let params = message["params"].take();
        let is_modern = profile.is_modern();
        let is_legacy = !is_modern;

        match method {
            "tools/list" => Ok(self.gateway.list_tools(profile.era).await),
            "prompts/list" => self.list(ListKind::Prompt, profile).await,
            "resources/list" => self.list(ListKind::Resource, profile).await,
            "resources/templates/list" => self.list(ListKind::Template, profile).await,

            "skills/list" => self.gateway.list_skills(&params).await,
            "skills/get" if self.gateway.is_of_plugin_skill(&params) => {
                self.gateway.get_skill(&params).await
            }
            "resources/read" if self.gateway.is_of_plugin_skill(&params) => {
                let outcome = self.gateway.read_skill_file(&params).await;
                outcome.map_err(|error| profile.adapt_error(error))
            }

            "tools/call"
            | "prompts/get"
            | "resources/read"
            | "skills/get"
            | "completion/complete" => {
                let request = ForwardedRequest {
                    client: self,
                    profile,
                    outbox,
                    method,
                };
                request.run(params).await
            }

            "server/discover" if is_modern => self.discover(profile).await,
            "subscriptions/listen" if is_modern => {
                Ok(self.listen(&message["id"], &params, outbox).await)
            }

            "logging/setLevel" if is_legacy => Ok(self.set_log_level(profile, &params)),
            "resources/subscribe" if is_legacy => self.subscribe(&params).await,
            "resources/unsubscribe" if is_legacy => Ok(self.unsubscribe(&params)),

            _ => Err(unknown_method(method)),
        }
    }

    async fn list(&self, kind: ListKind, profile: &ClientProfile) -> Result<Value, ErrorData> {
        let outcome = self.gateway.list(kind).await;
        outcome.map_err(|error| profile.adapt_error(error))
    }

    /// The nearest that a modern client comes to a handshake. It may skip this.
    async fn discover(&self, profile: &ClientProfile) -> Result<Value, ErrorData> {
        let description = self.gateway.describe_self(profile).await?;

        log_handshake(profile, MODERN_VERSION);
        Ok(protocol::discover_result(description))
    }

    async fn initialize(&self, params: &Value) -> Result<Value, ErrorData> {
        let profile = ClientProfile::from_initialize(params);
        let version = protocol::negotiate_version(params);
        self.abandon_discovery();
        self.announce_once(&profile);

        // Before the wait, since a script may send its requests without waiting for this answer.
        lock(&self.state).legacy_profile = Some(profile.clone());

        let description = self.gateway.describe_self(&profile).await?;
        log_handshake(&profile, version);

        // A legacy client is told about changes to every list, without asking.
        lock(&self.state).list_notifier.get_or_insert_with(|| {
            let notifier = ListChangeNotifier::new(&self.gateway, LIST_TOPICS.iter().collect());
            spawn_until_dropped(notifier.run(self.notifications.clone(), json!({})))
        });

        Ok(protocol::initialize_result(version, description))
    }

    /// An agent that tires of waiting for `server/discover` sends `initialize`. Codex then takes a
    /// late answer to the first for a broken server.
    fn abandon_discovery(&self) {
        let in_flight = &mut lock(&self.state).in_flight;
        in_flight.retain(|_, request| request.method != "server/discover");
    }

    fn set_log_level(&self, profile: &ClientProfile, params: &Value) -> Value {
        let mut profile = profile.clone();
        profile.log_level = params["level"].as_str().map(str::to_owned);

        lock(&self.state).legacy_profile = Some(profile);
        json!({})
    }

    /// Shows the agent on the screen until the client is closed.
    fn announce_once(&self, profile: &ClientProfile) {
        let mut state = lock(&self.state);
        if state.is_announced {
            return;
        }

        state.is_announced = true;
        let announcement = self.gateway.announce_agent(profile.agent.clone());
        state.announcement = Some(announcement);
        self.report_roots_offer(profile);
    }
}

fn log_handshake(profile: &ClientProfile, version: &str) {
    let agent = &*profile.agent;
    tracing::info!(agent, version, "answered an agent's handshake");
}

fn unknown_method(method: &str) -> ErrorData {
    let message = format!("unknown method {method}");
    ErrorData::new(ErrorCode::METHOD_NOT_FOUND, message, None)
}
