//! Starts a link's entry as its agent would, to see that it answers.

use std::slice;
use std::time::Duration;

use crate::base::diagnostic::Code;
use crate::model::agent::{AgentItem, AgentName, AgentScope, LINK_NAME, LinkState};
use crate::model::outline::{Eligibility, ServerRow};
use crate::model::project::Project;
use crate::model::snapshot::DisplayStatus;
use crate::ops::agents::not_found;
use crate::ops::connections::{self, Settled};
use crate::ops::{Backend, OpError, OpResult};

/// As long as the least patient agent waits.
const TIMEOUT: Duration = Duration::from_secs(60);

/// Returns how many tools the entry lists. An error says why the agent would get none.
pub async fn prove(backend: &Backend, agent: AgentName) -> OpResult<usize> {
    let row = sound_row(backend, agent).await?;

    // A project's entry is not the link, and what it adds must not run without the user's yes.
    let is_users = |item: &AgentItem| item.scope == AgentScope::User;
    let is_link = row.agent_item.as_ref().is_some_and(is_users);
    let project = if is_link && !matches!(row.eligibility, Eligibility::Unapproved(_)) {
        backend.project()
    } else {
        Project::Absent
    };
    let apart = backend.apart(backend.workspace().clone(), project);
    let apart = apart.for_agents(Some(agent));

    let id = row.id.to_string();
    let outcome = connections::check(&apart, slice::from_ref(&id), Some(TIMEOUT)).await;
    apart.shut_down().await;

    let Settled { rows, snapshot } = outcome?;
    let row = rows.first().unwrap_or(&row);
    if snapshot.display_status(row) == DisplayStatus::Connected {
        return Ok(snapshot.tools(row).len());
    }

    let reason = snapshot.reason(row).unwrap_or_default();
    Err(OpError::failed(format!(
        "the entry does not answer when it is started as {} would. {reason}",
        agent.title()
    )))
}

async fn sound_row(backend: &Backend, agent: AgentName) -> OpResult<ServerRow> {
    let outline = backend.for_agents(Some(agent)).outline().await?;
    let agent_row = outline.agent(agent).ok_or_else(|| not_found(agent))?;

    let mut problems = agent_row.diagnostics.iter();
    if let Some(stale) = problems.find(|problem| problem.code == Code::StaleLink) {
        return Err(stale.clone().into_error().into());
    }

    let mut rows = outline.servers[agent_row.servers.clone()].iter();
    let row = rows.find(|row| row.key == LINK_NAME);
    if let Some(row) = row.filter(|_| agent_row.link == LinkState::Sound) {
        return Ok(row.clone());
    }

    let why = row.and_then(|row| row.agent_item.as_ref()?.why_off());
    Err(OpError::failed(format!(
        "{} does not load the entry. {}",
        agent.title(),
        why.unwrap_or_else(|| format!("`plugdeck check --agent {agent}` says why."))
    )))
}
