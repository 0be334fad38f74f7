//! Where a linked agent's skills go, and putting them back there.

use std::path::{Path, PathBuf};

use crate::model::agent::{AgentName, AgentScope};
use crate::model::history::{LinkStep, SkillRoute};
use crate::model::project::Project;
use crate::model::workspace::WorkspaceOrigin;
use crate::ops::{Backend, OpResult, delivery};
use crate::sources::delivery::record::DeliveryRecord;
use crate::sources::workspace;

/// The deliveries of these workspaces to the agent, as far as their records can be read. Blocks.
pub(super) fn routes(agent: AgentName, workspaces: &[PathBuf]) -> Vec<SkillRoute> {
    let mut routes = Vec::new();
    for root in workspaces {
        let Ok(record) = DeliveryRecord::read(&workspace::at(root, WorkspaceOrigin::Named)) else {
            continue;
        };

        let deliveries = record.deliveries.into_iter();
        for delivery in deliveries.filter(|delivery| delivery.agent == agent) {
            routes.push(SkillRoute {
                workspace: root.clone(),
                project: delivery.project,
            });
        }
    }
    routes
}

/// Ends each of `routes`.
pub(super) async fn stop(
    backend: &Backend,
    agent: AgentName,
    routes: &[SkillRoute],
) -> OpResult<()> {
    for route in routes {
        let source = backend_for(backend, &route.workspace, None).await?;
        delivery::stop(&source, agent).await?;
    }
    Ok(())
}

/// Makes the agent's skills what they were before `step`.
pub async fn restore(backend: &Backend, step: &LinkStep) -> OpResult<()> {
    let source = backend_for(backend, &step.workspace, None).await?;
    delivery::stop(&source, step.agent).await?;

    // A workspace or a project that has gone since is not made again.
    let mut routes = step.routes_before.clone();
    let keep_those_left = move |_: &Backend| {
        let folders_exist = |route: &SkillRoute| {
            route.workspace.is_dir() && route.project.as_deref().is_none_or(Path::is_dir)
        };
        routes.retain(folders_exist);
        Ok(routes)
    };

    for route in backend.blocking(keep_those_left).await? {
        let scope = match route.project {
            Some(_) => AgentScope::Project,
            None => AgentScope::User,
        };
        let source = backend_for(backend, &route.workspace, route.project).await?;
        delivery::start(&source, step.agent, scope).await?;
    }
    Ok(())
}

async fn backend_for(
    backend: &Backend,
    root: &Path,
    project: Option<PathBuf>,
) -> OpResult<Backend> {
    let root = root.to_owned();
    let project = project.map_or(Project::Absent, Project::Folder);

    backend
        .blocking(move |backend| {
            let mut source = backend.workspace().clone();
            if source.root != root {
                source = workspace::locate(Some(&root), backend.host())
                    .unwrap_or_else(|_| workspace::at(&root, WorkspaceOrigin::Named));
            }
            Ok(backend.apart(source, project))
        })
        .await
}
