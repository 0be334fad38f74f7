//! Giving an agent the workspace, through one entry and its skills, and taking that away again.

pub mod doubles;
mod proof;
mod proposal;
mod skills;

use std::path::PathBuf;

use super::{adoption, ask, read};
use crate::base::disk::{self, Access};
use crate::model::agent::{AgentName, AgentScope};
use crate::model::history::{LinkDirection, LinkStep, SkillRoute};
use crate::model::workspace::WorkspaceOrigin;
use crate::ops::{Backend, OpError, OpResult, delivery};
use crate::sources::agents::history;
use crate::sources::agents::link::{self, LinkChanges, LinkTarget};
use crate::sources::delivery::places;

pub use proof::prove;
pub use proposal::{LinkProposal, propose};
pub(super) use skills::restore as restore_skills;

/// What came of linking or unlinking.
#[derive(Clone, PartialEq, Eq)]
pub enum LinkOutcome {
    Unchanged,

    /// No file changed, so there is no step for `undo`.
    OnlySkills,

    Changed(Vec<PathBuf>),
}

impl LinkOutcome {
    fn new(files: Vec<PathBuf>, moved_skills: bool) -> Self {
        match files[..] {
            [] if moved_skills => Self::OnlySkills,
            [] => Self::Unchanged,
            _ => Self::Changed(files),
        }
    }
}

struct PlannedLink {
    changes: LinkChanges,
    step: LinkStep,
}

impl PlannedLink {
    /// `None` if the skills are where they are wanted.
    fn new_scope(&self, backend: &Backend, wanted: Option<AgentScope>) -> Option<AgentScope> {
        let project = backend.project();
        let is_wanted = |route: &SkillRoute| match wanted {
            None => true,
            Some(AgentScope::User) => route.project.is_none(),
            Some(_) => route.project.is_some() && route.project.as_deref() == project.folder(),
        };

        let mut routes = self.step.routes_before.iter();
        let is_in_place =
            routes.any(|route| route.workspace == self.step.workspace && is_wanted(route));
        let takes_none = places::kinds_taken(self.step.agent).is_empty();
        (!is_in_place && !takes_none).then(|| wanted.unwrap_or(AgentScope::User))
    }

    /// Those from the workspace that the agent was linked to before.
    fn foreign_routes(&self) -> Vec<SkillRoute> {
        let mut routes = self.step.routes_before.clone();
        routes.retain(|route| route.workspace != self.step.workspace);
        routes
    }
}

/// An error if one of them is not on this machine.
pub async fn require_agents(backend: &Backend, agents: &[AgentName]) -> OpResult<()> {
    let agents = agents.to_vec();
    let read_each = move |backend: &Backend| {
        agents
            .iter()
            .try_for_each(|&it| read(backend, it).map(drop))
    };
    backend.blocking(read_each).await
}

/// Links the agent, or mends its link, as one step for `undo`.
pub async fn accept(backend: &Backend, proposal: LinkProposal) -> OpResult<LinkOutcome> {
    let agent = proposal.agent;

    // The files may have changed while the user was asked.
    let planned = backend
        .blocking(move |backend| {
            let planned = plan_link(backend, agent)?;

            // `--workspace` refuses a folder that is not there.
            disk::create_folder(&backend.workspace().root, Access::Usual)?;
            Ok(planned)
        })
        .await?;

    let step = planned.step.clone();
    match carry_out(backend, planned, proposal.new_scope).await {
        Ok(files) => Ok(LinkOutcome::new(files, proposal.new_scope.is_some())),
        Err(error) => {
            if let Err(error) = skills::restore(backend, &step).await {
                tracing::warn!(%agent, %error, "the skills of a failed link were not put back");
            }
            Err(error)
        }
    }
}

/// The skills go first, and so leave last, with any folder that was made for both.
async fn carry_out(
    backend: &Backend,
    planned: PlannedLink,
    new_scope: Option<AgentScope>,
) -> OpResult<Vec<PathBuf>> {
    let agent = planned.step.agent;

    skills::stop(backend, agent, &planned.foreign_routes()).await?;
    if let Some(scope) = new_scope {
        delivery::start(backend, agent, scope).await?;
    }

    let write_entry = move |backend: &Backend| {
        let summary = format!("link {}", agent.title());
        let changes = &planned.changes.changes;
        Ok(history::apply_link(backend.host(), &summary, changes, planned.step)?.files)
    };
    backend.for_agents(None).write(write_entry).await
}

/// Removes the entry and the skills, and hands adopted servers back, as one step for `undo`.
pub async fn unlink(backend: &Backend, agent: AgentName) -> OpResult<LinkOutcome> {
    refuse_demo(backend)?;
    let step = backend
        .blocking(move |backend| step_from_now(backend, agent, LinkDirection::Unlink))
        .await?;
    let routes = step.routes_before.clone();

    let remove_entry = move |backend: &Backend| {
        let inventory = read(backend, agent)?;

        // In this order, the entry is the last difference from the file before the link.
        let mut changes = adoption::hand_back_changes(backend, agent)?;
        changes.extend(ask(backend, agent, |_, scan| {
            link::unlink_changes(scan, &inventory)
        })?);

        let summary = format!("unlink {}", agent.title());
        Ok(history::apply_link(backend.host(), &summary, &changes, step)?.files)
    };
    let files = backend.for_agents(None).write(remove_entry).await?;

    skills::stop(backend, agent, &routes).await?;
    backend.apply().await;
    Ok(LinkOutcome::new(files, !routes.is_empty()))
}

/// Blocks.
fn plan_link(backend: &Backend, agent: AgentName) -> OpResult<PlannedLink> {
    refuse_demo(backend)?;

    let inventory = read(backend, agent)?;
    let target = LinkTarget::read(backend.workspace(), backend.host());
    let changes = ask(backend, agent, |_, scan| {
        link::link_changes(scan, &inventory, &target)
    })?;

    let step = step_from_now(backend, agent, LinkDirection::Link)?;
    Ok(PlannedLink { changes, step })
}

/// Blocks.
fn step_from_now(
    backend: &Backend,
    agent: AgentName,
    direction: LinkDirection,
) -> OpResult<LinkStep> {
    let workspace = backend.workspace().root.clone();
    let linked = ask(backend, agent, |_, scan| link::linked_workspace(scan))?;

    let mut workspaces = vec![workspace.clone()];
    workspaces.extend(linked.filter(|linked| *linked != workspace));
    Ok(LinkStep {
        agent,
        direction,
        workspace,
        routes_before: skills::routes(agent, &workspaces)?,
    })
}

fn refuse_demo(backend: &Backend) -> OpResult<()> {
    if backend.workspace().origin == WorkspaceOrigin::Demo {
        return Err(OpError::invalid(
            "the demo's workspace is thrown away, so it changes no link",
        ));
    }
    Ok(())
}
