//! `space` and `p`: switching plugins, servers, skills and tools, in the workspace or in an agent.

use std::collections::BTreeSet;

use super::ActionResult;
use super::undo::UNDO_HINT;
use crate::base::text;
use crate::frontend::tui::jobs::JobEvent;
use crate::frontend::tui::model::App;
use crate::model::agent::{AgentName, AgentScope, ItemId};
use crate::model::catalog::{CatalogTool, LeftOut};
use crate::model::switch::{Position, Switch, Switched};
use crate::ops::{Backend, OpError, OpResult, agents, switches, tools};

/// A message has room for this many reasons.
const MAX_FAILURES_SHOWN: usize = 3;

impl App {
    /// With no scope, an agent's thing is switched where it is declared.
    pub(super) fn toggle(&mut self, scope: Option<AgentScope>) -> ActionResult {
        let marked = self.marked_switches();
        if !marked.is_empty() {
            self.switch_marked(marked, scope);
            return Ok(());
        }

        let selected = self.tree.selected().filter(|_| scope.is_some());
        let thing = selected.and_then(|row| row.switchable(&self.snapshot.outline));

        match thing.map_or_else(|| self.switch(), Switch::InProject) {
            Switch::Absent { reason } => return Err(reason),
            Switch::InAgent(item) => self.toggle_in_agent(item, scope),
            switch => self.toggle_in_workspace(switch),
        }
        Ok(())
    }

    fn toggle_in_workspace(&self, switch: Switch) {
        let backend = self.backend.clone();
        self.change(async move {
            let mut done = switches::set(&backend, vec![switch.clone()], Position::Flipped).await?;
            let switched = done.outcomes.pop().transpose()?;
            let is_on = switched.is_some_and(|switched| switched.is_on);

            // The checkbox says the rest, but not how far these reach.
            let verb = if is_on { "Enabled" } else { "Disabled" };
            let message = match switch {
                Switch::InProject(thing) => format!("{verb} {} for this project.", thing.address()),
                Switch::EveryProject(thing) if is_on => {
                    format!("{verb} {} in every project.", thing.address())
                }
                _ => return Ok(JobEvent::Done),
            };
            Ok(JobEvent::Say(with_notes(message, &done.notes)))
        });
    }

    fn toggle_in_agent(&self, item: ItemId, scope: Option<AgentScope>) {
        let backend = self.backend.clone();
        self.change(async move {
            let items = vec![item.clone()];
            let switched = agents::switches::set(&backend, items, Position::Flipped, scope).await?;

            let mut tally = SwitchTally::default();
            tally.add(switched.outcomes, [Some(item.agent)]);
            tally.into_event(&format!("{}{}", item.name, reach(scope)))
        });
    }

    /// They all go to one position: off, if any is on.
    fn switch_marked(&mut self, marked: Vec<Switch>, scope: Option<AgentScope>) {
        let position = self.snapshot.outline.common_position(&marked);

        let mut in_workspace = Vec::new();
        let mut in_agents = Vec::new();
        for switch in marked {
            match switch {
                Switch::InAgent(item) => in_agents.push(item),
                other if scope.is_none() => in_workspace.push(other),
                other => in_workspace.extend(other.thing().map(Switch::InProject)),
            }
        }

        let backend = self.backend.clone();
        self.change(switch_all(
            backend,
            in_workspace,
            in_agents,
            position,
            scope,
        ));
        self.clear_marks();
    }

    pub(super) fn toggle_tool(&mut self, tool: CatalogTool) {
        let server = self.snapshot.outline.server(tool.server.as_str());
        if let Some(item) = server.and_then(|server| server.agent_item.as_ref()) {
            self.toggle_tool_in_agent(item.id.clone(), &tool);
            return;
        }

        let done = match tool.left_out {
            Some(LeftOut::Blocked | LeftOut::ByProject(_)) | None => JobEvent::Done,
            Some(why) if why.is_over_cap() => {
                JobEvent::Say("Kept, in place of the last tool that is not.".to_owned())
            }
            Some(why) => JobEvent::Say(format!("Blocked. It was left out already: {why}.")),
        };

        let backend = self.backend.clone();
        self.change(async move {
            tools::toggle(&backend, tool).await?;
            Ok(done)
        });
    }

    pub(super) fn toggle_tool_in_project(&mut self, tool: CatalogTool) -> ActionResult {
        if self.agent_of(&tool).is_some() {
            return Err("An agent's tool is not switched for one project; use space.".to_owned());
        }

        let backend = self.backend.clone();
        self.change(async move {
            tools::toggle_in_project(&backend, tool).await?;
            Ok(JobEvent::Done)
        });
        Ok(())
    }

    fn toggle_tool_in_agent(&self, server: ItemId, tool: &CatalogTool) {
        let is_on = tool.left_out == Some(LeftOut::HiddenByAgent);
        let name = tool.tool.name.clone();

        let verb = if is_on { "Showed" } else { "Hid" };
        let noticed = agents::when_noticed(server.agent);
        let done = format!("{verb} the tool {name}. {noticed} {UNDO_HINT}");

        let backend = self.backend.clone();
        self.change(async move {
            agents::switches::set_tool(&backend, server, name, is_on).await?;
            Ok(JobEvent::Say(done))
        });
    }
}

async fn switch_all(
    backend: Backend,
    in_workspace: Vec<Switch>,
    in_agents: Vec<ItemId>,
    position: Position,
    scope: Option<AgentScope>,
) -> OpResult<JobEvent> {
    let owners: Vec<_> = in_agents.iter().map(|item| Some(item.agent)).collect();

    // Both take their place in line at once, so that a quick `z` comes after them.
    let (of_workspace, of_agents) = tokio::join!(
        switches::set(&backend, in_workspace, position),
        agents::switches::set(&backend, in_agents, position, scope)
    );

    let of_agents = of_agents.map(|switched| switched.outcomes);

    let mut tally = SwitchTally::default();
    let of_workspace = of_workspace.map(|done| {
        tally.notes = done.notes;
        done.outcomes
    });

    let or_one_failure = |outcomes: OpResult<_>| outcomes.unwrap_or_else(|error| vec![Err(error)]);
    tally.add(or_one_failure(of_workspace), std::iter::repeat(None));
    tally.add(or_one_failure(of_agents), owners);

    let what = format!("{}{}", text::count(tally.moved, "row"), reach(scope));
    tally.into_event(&what)
}

/// A message, and then each note as a sentence.
pub(super) fn with_notes(message: String, notes: &[String]) -> String {
    let notes = notes.iter().map(|note| text::sentence(note));
    Vec::from_iter([message].into_iter().chain(notes)).join(" ")
}

fn reach(scope: Option<AgentScope>) -> &'static str {
    match scope {
        Some(AgentScope::Project | AgentScope::Local) => " for this project",
        Some(AgentScope::User) | None => "",
    }
}

/// What came of moving some switches to one position.
#[derive(Default)]
struct SwitchTally {
    is_on: bool,
    moved: usize,
    has_moved_in_workspace: bool,

    /// Those whose files have changed.
    agents: BTreeSet<AgentName>,

    failures: Vec<OpError>,
    notes: Vec<String>,
}

impl SwitchTally {
    /// `owners` has the agent of each outcome, and `None` for the workspace.
    fn add(
        &mut self,
        outcomes: Vec<OpResult<Switched>>,
        owners: impl IntoIterator<Item = Option<AgentName>>,
    ) {
        for (outcome, owner) in outcomes.into_iter().zip(owners) {
            match outcome {
                Err(error) => self.failures.push(error),
                Ok(switched) if switched.is_on == switched.was_on => {}
                Ok(switched) => {
                    self.is_on = switched.is_on;
                    self.moved += 1;
                    self.has_moved_in_workspace |= owner.is_none();
                    self.agents.extend(owner);
                }
            }
        }
    }

    /// `what` names the things that moved. With a failure, the message stays until the next key.
    fn into_event(self, what: &str) -> OpResult<JobEvent> {
        let mut sentences = Vec::new();
        for failure in self.failures.iter().take(MAX_FAILURES_SHOWN) {
            sentences.push(text::sentence(&format!("{failure:#}")));
        }
        if self.failures.len() > MAX_FAILURES_SHOWN {
            let others = self.failures.len() - MAX_FAILURES_SHOWN;
            sentences.push(format!("{others} more failed."));
        }
        if self.moved > 0 {
            sentences.push(self.describe_moves(what));
        }

        let message = with_notes(sentences.join(" "), &self.notes);
        if !self.failures.is_empty() {
            Err(anyhow::anyhow!(message).into())
        } else if self.moved == 0 {
            Ok(JobEvent::Say("Nothing has changed.".to_owned()))
        } else {
            Ok(JobEvent::Say(message))
        }
    }

    fn describe_moves(&self, what: &str) -> String {
        let verb = if self.is_on { "Enabled" } else { "Disabled" };
        let mut sentences = vec![format!("{verb} {what}.")];
        sentences.extend(self.agents.iter().copied().map(agents::when_noticed));

        if !self.agents.is_empty() {
            let hint = if self.has_moved_in_workspace {
                "z takes back the agents' part."
            } else {
                UNDO_HINT
            };
            sentences.push(hint.to_owned());
        }
        sentences.join(" ")
    }
}
