//! What linking an agent would change, for the user to agree to.

use super::{PlannedLink, doubles, plan_link};
use crate::model::agent::{AgentName, AgentScope, LINK_NAME};
use crate::model::install::{PreviewLine, PreviewMark};
use crate::ops::{Backend, OpError, OpResult, delivery};
use crate::sources::agents::link::LinkChanges;

pub struct LinkProposal {
    pub agent: AgentName,
    pub title: String,
    pub preview: Vec<PreviewLine>,
    pub question: String,

    /// The link is as it should be, so there is nothing to ask.
    pub changes_nothing: bool,

    /// Where the skills are to go. `None` leaves them where they are.
    pub(super) new_scope: Option<AgentScope>,
}

/// With no scope, the skills stay where they are, or else go to the user's folder.
pub async fn propose(
    backend: &Backend,
    agent: AgentName,
    scope: Option<AgentScope>,
) -> OpResult<LinkProposal> {
    if scope == Some(AgentScope::Local) {
        return Err(OpError::invalid("the scope of skills is user or project"));
    }

    let planned = backend
        .blocking(move |backend| plan_link(backend, agent))
        .await?;
    let new_scope = planned.new_scope(backend, scope);
    let changes = &planned.changes;

    let mut preview = entry_lines(backend, changes);
    preview.extend(retired_lines(backend, &planned, new_scope));
    if new_scope.is_some() || changes.is_new {
        let scope = new_scope.or(scope).unwrap_or(AgentScope::User);
        preview.extend(delivery::preview(backend, agent, scope).await?);
    }
    preview.extend(warning_lines(&planned));
    preview.extend(doubled_lines(backend, agent).await?);

    let verb = if changes.is_new { "Link" } else { "Relink" };
    Ok(LinkProposal {
        agent,
        title: format!("{verb} {}", agent.title()),
        preview,
        question: format!("{verb} {}?", agent.title()),
        changes_nothing: changes.changes.is_empty() && new_scope.is_none(),
        new_scope,
    })
}

fn entry_lines(backend: &Backend, changes: &LinkChanges) -> Vec<PreviewLine> {
    let host = backend.host();
    let mut lines = Vec::new();

    if !changes.entry_lines.is_empty() {
        let file = host.abbreviate(&changes.file);
        lines.push(PreviewLine::new(PreviewMark::Plain, "File", file));

        let text = if changes.is_new {
            format!("`{LINK_NAME}`, in every project")
        } else {
            format!("`{LINK_NAME}` keeps its other keys")
        };
        lines.push(PreviewLine::new(PreviewMark::Added, "Entry", text));
    }
    for text in &changes.entry_lines {
        lines.push(PreviewLine::new(PreviewMark::Added, "", text));
    }

    if changes.switches_on {
        let text = format!("`{LINK_NAME}` is enabled again");
        lines.push(PreviewLine::new(PreviewMark::Added, "Switch", text));
    }
    if let Some(narrower) = &changes.narrower {
        let file = host.abbreviate(&narrower.file);
        let command = &narrower.command;
        let text = format!("this project's `{command}` in {file}, which would hide the link");
        lines.push(PreviewLine::new(PreviewMark::Removed, "Entry", text));
    }
    lines
}

/// The skills that the agent loses.
fn retired_lines(
    backend: &Backend,
    planned: &PlannedLink,
    new_scope: Option<AgentScope>,
) -> Vec<PreviewLine> {
    let host = backend.host();
    let mut texts = Vec::new();

    for route in planned.foreign_routes() {
        texts.push(format!("those of {}", host.abbreviate(&route.workspace)));
    }
    for route in new_scope.iter().flat_map(|&it| planned.replaced_routes(it)) {
        texts.push(match &route.project {
            Some(project) => format!("the links in {}", host.abbreviate(project)),
            None => "the links in your home, so other projects lose them".to_owned(),
        });
    }

    let line = |text| PreviewLine::new(PreviewMark::Removed, "Skills", text);
    texts.into_iter().map(line).collect()
}

fn warning_lines(planned: &PlannedLink) -> Vec<PreviewLine> {
    let mut texts = Vec::new();

    for caveat in &planned.changes.caveats {
        texts.push(format!("{}; {}", caveat.message, caveat.help));
    }
    if planned.renews_record {
        let text = "the damaged record of deliveries is set aside, so link your other agents again";
        texts.push(text.to_owned());
    }

    let line = |text| PreviewLine::new(PreviewMark::Warning, "Note", text);
    texts.into_iter().map(line).collect()
}

async fn doubled_lines(backend: &Backend, agent: AgentName) -> OpResult<Vec<PreviewLine>> {
    let workspace = backend.outline().await?;
    let agents = backend.for_agents(Some(agent)).outline().await?;

    let rows = agents.agents.iter();
    let doubled = rows.flat_map(|row| row.doubles(&workspace.plugins));
    let line =
        |double| PreviewLine::new(PreviewMark::Warning, "Doubled", doubles::describe(&double));
    Ok(doubled.map(line).collect())
}
