//! Joins the workspace's snapshot and the agents' into the one that the screen shows.

use std::ops::Range;
use std::sync::Arc;

use super::Snapshot;
use crate::model::catalog::Catalog;
use crate::model::outline::{Eligibility, Outline};

/// The last two snapshots, and what they came to.
pub struct JoinedSnapshot {
    workspace: Arc<Snapshot>,
    agents: Arc<Snapshot>,
    pub whole: Arc<Snapshot>,
}

impl JoinedSnapshot {
    pub fn new(workspace: Arc<Snapshot>, agents: Arc<Snapshot>) -> Self {
        let outline = join_outlines(&workspace.outline, &agents.outline);
        let catalog = join_catalogs(&workspace.catalog, &agents.catalog);
        Self::from_parts(workspace, agents, outline, catalog)
    }

    /// Keeps the outline and the catalog, which are large, unless a part of them has changed.
    pub fn update(&mut self, workspace: Arc<Snapshot>, agents: Arc<Snapshot>) {
        let has_same_outlines = Arc::ptr_eq(&workspace.outline, &self.workspace.outline)
            && Arc::ptr_eq(&agents.outline, &self.agents.outline);
        let outline = if has_same_outlines {
            self.whole.outline.clone()
        } else {
            join_outlines(&workspace.outline, &agents.outline)
        };

        let has_same_catalogs = Arc::ptr_eq(&workspace.catalog, &self.workspace.catalog)
            && Arc::ptr_eq(&agents.catalog, &self.agents.catalog);
        let catalog = if has_same_catalogs {
            self.whole.catalog.clone()
        } else {
            join_catalogs(&workspace.catalog, &agents.catalog)
        };

        *self = Self::from_parts(workspace, agents, outline, catalog);
    }

    fn from_parts(
        workspace: Arc<Snapshot>,
        agents: Arc<Snapshot>,
        outline: Arc<Outline>,
        catalog: Arc<Catalog>,
    ) -> Self {
        let mut live = workspace.live.clone();
        live.is_stopping |= agents.live.is_stopping;
        live.processes = agents.live.processes.clone();
        for (id, status) in &agents.live.statuses {
            live.statuses.entry(id.clone()).or_insert(status.clone());
        }
        for (id, desired) in &agents.live.desired_states {
            live.desired_states.entry(id.clone()).or_insert(*desired);
        }

        let whole = Snapshot {
            outline,
            catalog,
            live,
        };
        Self {
            workspace,
            agents,
            whole: Arc::new(whole),
        }
    }
}

fn join_outlines(workspace: &Arc<Outline>, agents: &Outline) -> Arc<Outline> {
    if agents.agents.is_empty() {
        return workspace.clone();
    }

    let mut outline = Outline::clone(workspace);
    let offset = outline.servers.len();

    for mut row in agents.servers.iter().cloned() {
        // Statuses go by id, so it would show that of the workspace's server.
        if workspace.server(row.id.as_str()).is_some() {
            let reason = format!("A server of the workspace has its id, `{}`.", row.id);
            row.eligibility = Eligibility::Skipped(reason);
        }
        outline.servers.push(row);
    }

    for mut agent in agents.agents.iter().cloned() {
        shift(&mut agent.servers, offset);
        for plugin in &mut agent.plugins {
            shift(&mut plugin.servers, offset);
        }
        outline.agents.push(agent);
    }
    Arc::new(outline)
}

fn join_catalogs(workspace: &Arc<Catalog>, agents: &Catalog) -> Arc<Catalog> {
    if agents.by_server.is_empty() {
        return workspace.clone();
    }

    let mut catalog = Catalog::default();
    for part in [workspace, agents] {
        for (id, range) in &part.by_server {
            let mut range = range.clone();
            shift(&mut range, catalog.items.len());
            catalog.by_server.entry(id.clone()).or_insert(range);
        }
        catalog.overflows |= part.overflows;
        catalog.changes.extend(part.changes.clone());
        catalog.remembered.extend(part.remembered.clone());
        catalog.items.extend(part.items.iter().cloned());
        catalog.malformed.extend(part.malformed.iter().cloned());
    }
    Arc::new(catalog)
}

fn shift(range: &mut Range<usize>, offset: usize) {
    *range = range.start + offset..range.end + offset;
}
