//! Giving an agent the enabled plugins' skills, commands and subagents, and taking them away.

use super::{Backend, OpError, OpResult};
use crate::base::text;
use crate::engine::delivery;
use crate::model::agent::{AgentName, AgentScope};
use crate::model::delivery::{PartKind, summarize};
use crate::model::install::{PreviewLine, PreviewMark};
use crate::model::plugin::PluginInfo;
use crate::plan::delivery::DeliveryPlan;
use crate::sources::agents::AgentScan;
use crate::sources::delivery::places;
use crate::sources::delivery::record::{Delivery, DeliveryRecord};

/// What [`start`] would put where, and what would not reach the agent.
pub async fn preview(
    backend: &Backend,
    agent: AgentName,
    scope: AgentScope,
) -> OpResult<Vec<PreviewLine>> {
    backend
        .blocking(move |backend| {
            let Some(delivery) = delivery_to(backend, agent, scope)? else {
                let text = format!("skills, since {} loads none from a folder", agent.title());
                return Ok(vec![PreviewLine::new(PreviewMark::Plain, "Left out", text)]);
            };

            let deliveries = std::slice::from_ref(&delivery);
            let plan = delivery::foresee(backend.workspace(), deliveries, None);

            let mut lines = folder_lines(backend, &delivery, &plan);
            lines.extend(sharing_lines(agent, scope));
            lines.extend(shortfall_lines(&plan));
            Ok(lines)
        })
        .await
}

/// From now on the agent's folders follow the workspace. Doing it twice is fine.
pub async fn start(backend: &Backend, agent: AgentName, scope: AgentScope) -> OpResult<()> {
    backend
        .write(move |backend| {
            let (workspace, host) = (backend.workspace(), backend.host());
            let new = delivery_to(backend, agent, scope)?;
            let usual = usual_deliveries(backend, agent);
            Ok(delivery::change(workspace, host, agent, new, &usual)?)
        })
        .await
}

/// Leaves the agent's folders as they were before [`start`], in every scope.
pub async fn stop(backend: &Backend, agent: AgentName) -> OpResult<()> {
    backend
        .write(move |backend| {
            let (workspace, host) = (backend.workspace(), backend.host());
            let usual = usual_deliveries(backend, agent);
            Ok(delivery::end(workspace, host, agent, &usual)?)
        })
        .await
}

/// Whether the agent has links of ours that nothing keeps up to date. Blocks.
pub(super) fn has_stray_links(backend: &Backend, agent: AgentName) -> bool {
    let record = DeliveryRecord::read(backend.workspace());
    let followed = record.map(|record| record.deliveries).unwrap_or_default();
    let followed = delivery::links_in(backend.workspace(), &followed);

    let found = delivery::links_in(backend.workspace(), &usual_deliveries(backend, agent));
    found.keys().any(|link| !followed.contains_key(link))
}

/// Which parts of a plugin that is not in place yet would reach which agent. Blocks.
pub(super) fn preview_plugin(
    backend: &Backend,
    plugin: &PluginInfo,
    servers: usize,
) -> Vec<PreviewLine> {
    // A record that cannot be read has been warned of, and need not stop an install.
    let record = DeliveryRecord::read(backend.workspace());
    let mut deliveries = record.map(|record| record.deliveries).unwrap_or_default();
    deliveries.retain(Delivery::has_recipient);
    deliveries.retain(|it| places::require_inside_project(it, backend.host()).is_ok());
    if deliveries.is_empty() {
        return Vec::new();
    }

    let mut plan = delivery::foresee(backend.workspace(), &deliveries, Some(plugin));
    let reach = plan.reach.remove(&plugin.name).unwrap_or_default();
    summarize(&reach, servers)
}

fn delivery_to(
    backend: &Backend,
    agent: AgentName,
    scope: AgentScope,
) -> OpResult<Option<Delivery>> {
    let project = backend.project();
    let scan = AgentScan::new(agent, backend.host(), &project);
    places::delivery_to(&scan, scope).map_err(OpError::invalid)
}

fn usual_deliveries(backend: &Backend, agent: AgentName) -> Vec<Delivery> {
    let project = backend.project();
    places::usual_deliveries(&AgentScan::new(agent, backend.host(), &project))
}

fn folder_lines(backend: &Backend, delivery: &Delivery, plan: &DeliveryPlan) -> Vec<PreviewLine> {
    let mut lines = Vec::new();
    for &kind in places::kinds_taken(delivery.agent) {
        let reaches = plan.reach.values().flatten();
        let number: usize = reaches.filter_map(|it| it.delivered.get(&kind)).sum();

        let label = match kind {
            PartKind::Skill => "Skills",
            _ if number == 0 => continue,
            PartKind::Command => "Commands",
            PartKind::Subagent => "Subagents",
        };
        let folder = delivery.folder.join(kind.folder());
        let folder = backend.host().abbreviate(&folder);

        let links = text::count(number, "link");
        let text = format!("{links} in {folder}, following the enabled plugins");
        lines.push(PreviewLine::new(PreviewMark::Added, label, text));
    }
    lines
}

fn sharing_lines(agent: AgentName, scope: AgentScope) -> Vec<PreviewLine> {
    let mut notes = Vec::new();

    let readers = places::other_readers(agent, scope);
    if !readers.is_empty() {
        let titles = Vec::from_iter(readers.iter().map(|reader| reader.title())).join(", ");
        notes.push(format!(
            "if installed, these load the skills there too: {titles}"
        ));
    }
    if scope != AgentScope::User {
        notes.push("the links work only on this machine, so a .gitignore lists them".to_owned());
    }

    let line = |note| PreviewLine::new(PreviewMark::Plain, "Note", note);
    notes.into_iter().map(line).collect()
}

fn shortfall_lines(plan: &DeliveryPlan) -> Vec<PreviewLine> {
    let mut lines = Vec::new();
    for (plugin, reaches) in &plan.reach {
        for reach in reaches.iter().filter(|reach| !reach.left_out.is_empty()) {
            let text = format!("{plugin}: its {}", reach.left_out.join(", "));
            lines.push(PreviewLine::new(PreviewMark::Plain, "Left out", text));
        }

        for mut line in summarize(reaches, 0) {
            if line.mark == PreviewMark::Warning {
                line.text = format!("{plugin}: {}", line.text);
                lines.push(line);
            }
        }
    }
    lines
}
