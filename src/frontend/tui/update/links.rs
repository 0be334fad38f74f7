//! `L`, `N` and `d`: linking an agent, unlinking it, and keeping one copy of a doubled plugin.

use serde_json::{Value, json};

use super::ActionResult;
use super::forms::{Submitted, all_required};
use super::undo::UNDO_HINT;
use crate::base::text;
use crate::frontend::tui::jobs::JobEvent;
use crate::frontend::tui::model::App;
use crate::frontend::tui::model::dialog::ConfirmedAction;
use crate::frontend::tui::model::form::{Form, Purpose};
use crate::model::agent::{AgentName, DoubledPlugin};
use crate::ops::agents::links::doubles::{self, KeptCopy};
use crate::ops::agents::links::{self, LinkOutcome, LinkProposal, Unlinked};
use crate::ops::agents::when_noticed;

const KEEP_FIELD: &str = "keep";
const WORKSPACES_COPY: &str = "the workspace's";

impl App {
    pub(super) fn propose_link(&mut self) -> ActionResult {
        let agent = self.require_agent()?;

        let backend = self.backend.clone();
        self.jobs.detach(async move {
            match links::propose(&backend, agent, None).await {
                Ok(proposal) => JobEvent::LinkProposed(Box::new(proposal)),
                Err(error) => JobEvent::Failed(error),
            }
        });
        Ok(())
    }

    pub(super) fn on_link_proposed(&mut self, proposal: Box<LinkProposal>) {
        if proposal.changes_nothing {
            self.link(*proposal);
        } else {
            self.confirm_unless_busy(
                proposal.title.clone(),
                proposal.preview.clone(),
                proposal.question.clone(),
                ConfirmedAction::Link(proposal),
            );
        }
    }

    pub(super) fn link(&self, proposal: LinkProposal) {
        let agent = proposal.agent;

        let backend = self.backend.clone();
        self.change(async move {
            let outcome = links::accept(&backend, proposal).await?;
            Ok(JobEvent::Linked { agent, outcome })
        });
    }

    /// The proof only reads, so a quit does not wait for it.
    pub(super) fn on_linked(&mut self, agent: AgentName, outcome: &LinkOutcome) {
        let title = agent.title();
        self.say(format!("{title} is linked. Trying its entry…"));

        let aftermath = match outcome {
            LinkOutcome::Unchanged => String::new(),
            LinkOutcome::OnlySkills | LinkOutcome::Changed(_) => {
                format!("{} {UNDO_HINT}", when_noticed(agent))
            }
        };
        let backend = self.backend.clone();
        self.jobs.detach(async move {
            match links::prove(&backend, agent).await {
                Ok(tools) => {
                    let tools = text::count(tools, "tool");
                    JobEvent::Say(format!("The link answers, with {tools}. {aftermath}"))
                }
                Err(error) => JobEvent::Failed(error),
            }
        });
    }

    /// It can be undone, so there is no question.
    pub(super) fn unlink(&mut self) -> ActionResult {
        let agent = self.require_agent()?;
        let title = agent.title();

        let backend = self.backend.clone();
        self.change(async move {
            let Unlinked { outcome, warnings } = links::unlink(&backend, agent).await?;
            let done = match outcome {
                LinkOutcome::Unchanged => format!("{title} is not linked"),
                LinkOutcome::OnlySkills => "Took the workspace's skills away".to_owned(),
                LinkOutcome::Changed(_) => "Unlinked".to_owned(),
            };

            let message = match warnings.first() {
                Some(warning) => format!("{done}, but {warning}."),
                None if outcome == LinkOutcome::Unchanged => format!("{done}."),
                None => format!("{done}. {} {UNDO_HINT}", when_noticed(agent)),
            };
            Ok(JobEvent::Say(message))
        });
        Ok(())
    }

    fn require_agent(&self) -> Result<AgentName, &'static str> {
        let agent = self.agent().ok_or("Select an agent, or a row under one.")?;
        Ok(agent.name)
    }

    pub(super) fn choose_copy_to_keep(&mut self) -> ActionResult {
        let doubles = self.doubles();
        let first = doubles.first().ok_or("No linked agent has this twice.")?;

        let agents_copy = match &doubles[..] {
            [only] => format!("{}'s", only.in_agent.agent.title()),
            _ => "the agents' own".to_owned(),
        };
        let choice = json!({ "enum": [WORKSPACES_COPY, agents_copy], "default": WORKSPACES_COPY });

        self.open_form(Form::new(
            format!("Keep one {}", first.in_workspace),
            "The other is disabled. If that is the workspace's, every linked agent loses it.",
            all_required(json!({ KEEP_FIELD: choice })),
            Purpose::KeepOne(doubles),
        ));
        Ok(())
    }

    pub(super) fn keep_one(&self, doubled: &[DoubledPlugin], values: &Value) -> Submitted {
        let (kept, done) = if values[KEEP_FIELD] == WORKSPACES_COPY {
            let done = format!("Kept the workspace's. {UNDO_HINT}");
            (KeptCopy::Workspace, done)
        } else {
            let done = "Disabled the workspace's. space on its row, not z, takes that back.";
            (KeptCopy::Agent, done.to_owned())
        };

        let backend = self.backend.clone();
        let doubled = doubled.to_vec();
        Submitted::pending(async move {
            doubles::keep(&backend, doubled, kept).await?;
            Ok(JobEvent::Say(done))
        })
    }
}
