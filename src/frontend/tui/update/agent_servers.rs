//! `A` and `D` on an agent's rows: adding a server to its files, and removing one.

use serde_json::{Value, json};

use super::ActionResult;
use super::forms::{Submitted, all_required};
use super::own_servers::{new_server_fields, typed_server};
use super::undo::UNDO_HINT;
use crate::frontend::tui::jobs::JobEvent;
use crate::frontend::tui::model::App;
use crate::frontend::tui::model::dialog::ConfirmedAction;
use crate::frontend::tui::model::form::{Form, Purpose};
use crate::frontend::tui::model::tree::Identity;
use crate::model::agent::{AgentName, AgentScope, ItemId};
use crate::model::install::{PreviewLine, PreviewMark};
use crate::model::server::ServerOrigin;
use crate::ops::agents::{self, servers};

const SCOPE_FIELD: &str = "scope";
const SCOPES: [AgentScope; 2] = [AgentScope::User, AgentScope::Project];

impl App {
    pub(super) fn open_new_server_in(&mut self, agent: AgentName) {
        let mut fields = new_server_fields("What to call it.");
        fields[SCOPE_FIELD] = json!({
            "enum": SCOPES.map(AgentScope::word),
            "default": AgentScope::User.word(),
            "description": "For you in every project, or for everyone in this one.",
        });

        self.open_form(Form::new(
            format!("Add a server to {}", agent.title()),
            "It is written to the agent's own file.",
            all_required(fields),
            Purpose::NewServerIn(agent),
        ));
    }

    pub(super) fn add_to_agent(
        &self,
        agent: AgentName,
        values: &Value,
    ) -> anyhow::Result<Submitted> {
        let server = typed_server(values, self.backend.host())?;
        let id = server.id.clone();
        let is_chosen = |scope: &AgentScope| values[SCOPE_FIELD] == scope.word();
        let scope = SCOPES.into_iter().find(is_chosen);

        let backend = self.backend.clone();
        Ok(Submitted::pending(async move {
            servers::add(&backend, agent, server, scope).await?;
            Ok(JobEvent::AddedToAgent { agent, id })
        }))
    }

    pub(super) fn on_added_to_agent(&mut self, agent: AgentName, id: String) {
        let noticed = agents::when_noticed(agent);
        self.say(format!("Added {id}. {noticed} {UNDO_HINT}"));

        self.on_snapshot();
        let row = Identity::Server {
            origin: ServerOrigin::Agent { agent },
            key: id,
        };
        self.tree.select(&row, &self.snapshot.outline);
    }

    pub(super) fn remove_selected_from(&mut self, agent: AgentName) -> ActionResult {
        let title = agent.title();
        let Some(item) = self.agent_item().cloned() else {
            return Err(format!("Select one of the servers of {title}."));
        };
        if let Some(plugin) = &item.plugin {
            return Err(format!(
                "It comes with the plugin {plugin}, so it can be disabled, but not removed."
            ));
        }
        let Some(server) = self.selected_server() else {
            return Err(format!("It belongs to {title}; remove it there."));
        };

        let file = self.backend.host().abbreviate(&item.file);
        let entry = format!("is deleted from {file}; z takes that back");
        let mut lines = vec![PreviewLine::new(PreviewMark::Plain, "Entry", entry)];

        if server.credentials.is_some() {
            let lost = "of its copy are forgotten, which z does not take back";
            lines.push(PreviewLine::new(PreviewMark::Removed, "Secrets", lost));
        }

        self.confirm(
            format!("Remove {} from {title}", item.id.name),
            lines,
            "Remove it?".to_owned(),
            ConfirmedAction::RemoveFromAgent(item.id),
        );
        Ok(())
    }

    pub(super) fn remove_from_agent(&self, server: ItemId) {
        let noticed = agents::when_noticed(server.agent);
        let done = format!("Removed {}. {noticed} {UNDO_HINT}", server.name);

        let backend = self.backend.clone();
        self.change(async move {
            servers::remove(&backend, server.agent, server.name, None).await?;
            Ok(JobEvent::Say(done))
        });
    }
}
