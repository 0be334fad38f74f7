//! Giving an agent the workspace, through one entry and its skills, and taking that away again.

pub mod doubles;
mod proof;
mod proposal;
mod skills;

use std::path::PathBuf;

use super::{adoption, ask, read};
use crate::base::disk::{self, Access};
use crate::model::agent::{AgentName, AgentScope, LINK_NAME};
use crate::model::history::{LinkDirection, LinkStep, SkillRoute};
use crate::model::workspace::WorkspaceOrigin;
use crate::ops::{Backend, OpError, OpResult, delivery};
use crate::sources::agents::file::FileChange;
use crate::sources::agents::history;
use crate::sources::agents::link::{self, LinkChanges, LinkTarget};
use crate::sources::delivery::places;
use crate::sources::delivery::record::{DeliveryRecord, RecordError};

pub use proof::prove;
pub use proposal::{LinkProposal, propose};
pub(super) use skills::restore as restore_skills;

/// What came of linking or unlinking.
#[derive(Clone, PartialEq, Eq)]
pub enum LinkOutcome {
    Unchanged,

    /// No file changed.
    OnlySkills,

    Changed(Vec<PathBuf>),
}

pub struct Unlinked {
    pub outcome: LinkOutcome,

    /// What may be left of the link.
    pub warnings: Vec<String>,
}

struct PlannedLink {
    changes: LinkChanges,
    step: LinkStep,

    /// The workspace's record of deliveries cannot be read, and is to be set aside.
    renews_record: bool,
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

    /// Those of this workspace that a delivery in `scope` replaces.
    fn replaced_routes(&self, scope: AgentScope) -> impl Iterator<Item = &SkillRoute> {
        let is_for_project = scope != AgentScope::User;
        self.step.routes_before.iter().filter(move |route| {
            route.workspace == self.step.workspace && route.project.is_some() != is_for_project
        })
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
        Ok(outcome) => Ok(outcome),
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
) -> OpResult<LinkOutcome> {
    let agent = planned.step.agent;

    skills::stop(backend, agent, &planned.foreign_routes()).await?;
    if let Some(scope) = new_scope {
        delivery::start(backend, agent, scope).await?;
    }

    let write_entry = move |backend: &Backend| {
        let changes = &planned.changes.changes;
        record(backend, changes, planned.step, new_scope.is_some())
    };
    backend.for_agents(None).write(write_entry).await
}

/// Removes the entry and the skills, and hands adopted servers back, as one step for `undo`.
pub async fn unlink(backend: &Backend, agent: AgentName) -> OpResult<Unlinked> {
    refuse_demo(backend)?;
    let step = backend
        .blocking(move |backend| step_from_now(backend, agent, LinkDirection::Unlink))
        .await?;
    let routes = step.routes_before.clone();

    let remove_entry = move |backend: &Backend| {
        let inventory = read(backend, agent)?;
        let removal = ask(backend, agent, |_, scan| {
            link::unlink_changes(scan, &inventory)
        })?;

        // In this order, the entry is the last difference from the file before the link.
        let mut changes = adoption::hand_back_changes(backend, agent)?;
        changes.extend(removal.changes);

        let has_skills =
            !step.routes_before.is_empty() || delivery::has_stray_links(backend, agent);
        Ok(Unlinked {
            outcome: record(backend, &changes, step, has_skills)?,
            warnings: what_may_stay(backend, removal.shared_file),
        })
    };
    let unlinked = backend.for_agents(None).write(remove_entry).await?;

    skills::stop(backend, agent, &routes).await?;
    delivery::stop(backend, agent).await?;
    Ok(unlinked)
}

/// Blocks.
fn what_may_stay(backend: &Backend, shared_file: Option<PathBuf>) -> Vec<String> {
    let mut warnings = Vec::new();

    if let Some(file) = shared_file {
        let file = backend.host().abbreviate(&file);
        warnings.push(format!(
            "the project's `{LINK_NAME}` entry stays in {file}, since others share that file"
        ));
    }
    if DeliveryRecord::read(backend.workspace()).is_err() {
        let warning = "the record of deliveries cannot be read, so skills in other projects stay";
        warnings.push(warning.to_owned());
    }
    warnings
}

/// Makes `changes`. Moving skills is a step for `undo` even when there are none. Blocks.
fn record(
    backend: &Backend,
    changes: &[FileChange],
    step: LinkStep,
    moves_skills: bool,
) -> OpResult<LinkOutcome> {
    let title = step.agent.title();
    let verb = match step.direction {
        LinkDirection::Link => "link",
        LinkDirection::Unlink => "unlink",
    };

    let summary = format!("{verb} {title}");
    let files = history::apply_link(backend.host(), &summary, changes, step.clone())?.files;
    if !files.is_empty() {
        return Ok(LinkOutcome::Changed(files));
    }
    if !moves_skills {
        return Ok(LinkOutcome::Unchanged);
    }

    let summary = format!("{verb} the skills of {title}");
    history::note_link(backend.host(), &summary, step)?;
    Ok(LinkOutcome::OnlySkills)
}

/// Blocks.
fn plan_link(backend: &Backend, agent: AgentName) -> OpResult<PlannedLink> {
    refuse_demo(backend)?;

    let inventory = read(backend, agent)?;
    let target = LinkTarget::read(backend.workspace(), backend.host());
    let changes = ask(backend, agent, |_, scan| {
        link::link_changes(scan, &inventory, &target)
    })?;

    let renews_record = match DeliveryRecord::read(backend.workspace()) {
        Ok(_) => false,
        Err(RecordError::Damaged(_)) => true,
        Err(newer @ RecordError::Newer { .. }) => return Err(OpError::failed(newer)),
    };

    Ok(PlannedLink {
        changes,
        step: step_from_now(backend, agent, LinkDirection::Link)?,
        renews_record,
    })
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
        routes_before: skills::routes(agent, &workspaces),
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
