//! `O`: adopting an agent's own servers, and handing one back.

use super::ActionResult;
use super::undo::UNDO_HINT;
use crate::base::text;
use crate::frontend::tui::jobs::JobEvent;
use crate::frontend::tui::model::App;
use crate::frontend::tui::model::dialog::ConfirmedAction;
use crate::frontend::tui::model::tree::Row;
use crate::model::agent::{AdoptionOutcome, AdoptionPreview, AgentName};
use crate::model::install::{PreviewLine, PreviewMark};
use crate::ops::agents::{self, adoption};

const WRONG_ROW: &str = "Select an agent, or one of its servers.";

impl App {
    pub(super) fn preview_adoption(&self) -> ActionResult {
        let agent = self.agent().ok_or(WRONG_ROW)?.name;
        let server = match self.tree.selected() {
            Some(Row::Agent(_)) => None,
            _ => Some(self.selected_server().ok_or(WRONG_ROW)?.key.clone()),
        };

        let backend = self.backend.clone();
        self.jobs.detach(async move {
            let names = Vec::from_iter(server.clone());
            match adoption::preview(&backend, agent, names).await {
                Ok(preview) => JobEvent::AdoptionPreviewed {
                    agent,
                    server,
                    preview,
                },
                Err(error) => JobEvent::Failed(error),
            }
        });
        Ok(())
    }

    pub(super) fn on_adoption_previewed(
        &mut self,
        agent: AgentName,
        server: Option<String>,
        preview: AdoptionPreview,
    ) {
        if !preview.changes.is_empty() {
            let title = format!("Adopt from {}", agent.title());
            let lines = preview.lines(self.backend.host());
            let question = preview.question();
            self.confirm_unless_busy(
                title,
                lines,
                question,
                ConfirmedAction::Adopt { agent, preview },
            );
            return;
        }

        match (server, preview.left.first()) {
            (Some(server), None) => self.ask_to_hand_back(agent, server),
            (Some(server), Some(left)) => {
                self.say(format!("{server} cannot be adopted: {}.", left.reason));
            }
            (None, _) => self.say(format!(
                "There is nothing to adopt: {} adopted already, {} not possible; O on one says why.",
                text::count(preview.unchanged.len(), "server"),
                preview.left.len()
            )),
        }
    }

    fn ask_to_hand_back(&mut self, agent: AgentName, server: String) {
        let title = format!("Hand {server} back");
        let effect = format!("{} will start {server} itself again", agent.title());
        let lines = vec![PreviewLine::new(PreviewMark::Removed, "Prefix", effect)];

        let question = "It is adopted. Hand it back?".to_owned();
        self.confirm_unless_busy(
            title,
            lines,
            question,
            ConfirmedAction::HandBack { agent, server },
        );
    }

    pub(super) fn adopt(&self, agent: AgentName, preview: AdoptionPreview) {
        let backend = self.backend.clone();
        self.change(async move {
            let outcome = adoption::adopt(&backend, agent, preview).await?;
            Ok(report("Adopted", &outcome, agent))
        });
    }

    pub(super) fn hand_back(&self, agent: AgentName, server: String) {
        let backend = self.backend.clone();
        self.change(async move {
            let outcome = adoption::hand_back(&backend, agent, vec![server]).await?;
            Ok(report("Handed back", &outcome, agent))
        });
    }
}

fn report(verb: &str, outcome: &AdoptionOutcome, agent: AgentName) -> JobEvent {
    let names = match &outcome.names[..] {
        [] => return JobEvent::Say("Nothing had to change.".to_owned()),
        [only] => only.clone(),
        several => text::count(several.len(), "server"),
    };

    let when_noticed = agents::when_noticed(agent);
    JobEvent::Say(format!("{verb} {names}. {when_noticed} {UNDO_HINT}"))
}
