//! What the gateway says of itself in a handshake.

use std::time::Duration;

use rmcp::model::ErrorData;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::agents::{AgentHabits, USUAL_INSTRUCTION_BYTES};
use super::{GatewayMode, instructions};
use crate::frontend::gateway::Gateway;
use crate::frontend::gateway::profile::ClientProfile;
use crate::model::offer::{ListKind, SKILLS_EXTENSION};
use crate::model::server::ServerId;
use crate::model::snapshot::Snapshot;
use crate::model::status::ServerInfo;
use crate::ops::calls;

/// Any other, such as tasks, would need methods that the gateway does not serve.
const SERVED_CAPABILITIES: [&str; 5] = ["tools", "prompts", "resources", "completions", "logging"];

/// For the servers' instructions, where it is not known how long the client will wait.
const BRIEF_WAIT: Duration = Duration::from_secs(1);

pub struct SelfDescription {
    pub identity: Value,
    pub capabilities: Value,
    pub instructions: Option<String>,
}

impl SelfDescription {
    fn of_plugdeck() -> Self {
        Self {
            identity: own_identity(),
            capabilities: json!({
                "tools": { "listChanged": true },
                "prompts": { "listChanged": true },
                "resources": { "listChanged": true, "subscribe": true },
                "completions": {},
                "logging": {},
                "extensions": { SKILLS_EXTENSION: {} },
            }),
            instructions: None,
        }
    }

    fn of_server(server_info: &ServerInfo) -> Self {
        let declared = server_info.capabilities.as_object();
        let mut capabilities = declared.cloned().unwrap_or_default();
        capabilities.retain(|name, _| SERVED_CAPABILITIES.contains(&name.as_str()));

        if ListKind::Skill.is_offered_by(server_info) {
            capabilities.insert("extensions".to_owned(), json!({ SKILLS_EXTENSION: {} }));
        }

        Self {
            identity: server_info.identity.clone().unwrap_or_else(own_identity),
            capabilities: Value::Object(capabilities),
            instructions: server_info.instructions.clone(),
        }
    }
}

impl Gateway {
    /// Waits for the servers that have a part in it.
    pub async fn describe_self(
        &self,
        profile: &ClientProfile,
    ) -> Result<SelfDescription, ErrorData> {
        match &self.mode {
            GatewayMode::Catalog => {
                let waiting = timeout(BRIEF_WAIT, self.snapshot_for_handshake(profile));
                let snapshot = waiting.await.unwrap_or_else(|_| self.engine.snapshot());
                Ok(SelfDescription {
                    instructions: self.instructions(USUAL_INSTRUCTION_BYTES, &snapshot),
                    ..SelfDescription::of_plugdeck()
                })
            }
            GatewayMode::Agent(agent) => {
                let snapshot = self.snapshot_for_handshake(profile).await;
                let limit = AgentHabits::of(*agent).max_instruction_bytes;
                Ok(SelfDescription {
                    instructions: self.instructions(limit, &snapshot),
                    ..SelfDescription::of_plugdeck()
                })
            }
            GatewayMode::Only(server) => {
                let _delay = self.project.allow_for_handshake(profile);
                self.describe_server(server).await
            }
        }
    }

    /// The `serverInfo` that a modern client gets with every result.
    pub fn identity(&self) -> Value {
        let snapshot = self.engine.snapshot();
        let only_server = self.mode.only_server();

        only_server
            .and_then(|server| snapshot.known_info(server)?.identity.clone())
            .unwrap_or_else(own_identity)
    }

    /// A server that does not connect fails the handshake, as it would with no gateway between.
    async fn describe_server(&self, server: &ServerId) -> Result<SelfDescription, ErrorData> {
        let snapshot = calls::wait_for_server(&self.engine, server).await;

        let Some(server_info) = snapshot.known_info(server) else {
            let reason = snapshot.why_id_unavailable(server);
            return Err(ErrorData::internal_error(reason, None));
        };
        Ok(SelfDescription::of_server(server_info))
    }

    fn instructions(&self, limit: usize, snapshot: &Snapshot) -> Option<String> {
        let mut sections: Vec<String> = self.trouble(snapshot).into_iter().collect();

        for server in snapshot.catalog.by_server.keys() {
            let mut tools = snapshot.catalog.of_server(server).iter();
            if tools.any(|tool| self.offers(tool))
                && let Some(server_info) = snapshot.known_info(server)
                && let Some(text) = server_info.instructions.as_deref().map(str::trim)
                && !text.is_empty()
            {
                sections.push(instructions::section(server, text));
            }
        }

        (!sections.is_empty()).then(|| instructions::join_fairly(&sections, limit))
    }

    /// What is wrong with the workspace as a whole. Only the model is there to be told.
    fn trouble(&self, snapshot: &Snapshot) -> Option<String> {
        if let Some(outage) = &self.outage {
            return Some(format!(
                "plugdeck has no tools to offer: {outage}. Tell the user if a tool is missed."
            ));
        }

        let mut problems = snapshot.outline.diagnostics.iter();
        let problem = problems.find(|problem| problem.is_error() && problem.plugin.is_none())?;
        Some(format!(
            "plugdeck may lack tools, for an error that `plugdeck list` shows: {:#}. \
             Tell the user if a tool is missed.",
            problem.clone().into_error()
        ))
    }
}

fn own_identity() -> Value {
    json!({ "name": "plugdeck", "version": env!("CARGO_PKG_VERSION") })
}
