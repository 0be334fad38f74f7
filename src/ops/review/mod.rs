//! Showing how servers' tools differ from those that were last accepted, and accepting them.

mod diff;

use std::sync::Arc;

use super::{Backend, Engine, OpResult, connections};
use crate::engine::Command;
use crate::model::install::{PreviewLine, PreviewMark};
use crate::model::outline::ServerRow;
use crate::model::review::ToolChanges;
use crate::model::server::{ServerId, Start};
use crate::model::snapshot::Snapshot;
use crate::model::tool::Tool;
use crate::sources::accepted::AcceptedStore;

/// One server's changes, as the user is shown them.
pub struct ToolReview {
    pub server: ServerId,
    pub changes: ToolChanges,
    pub diff: Vec<PreviewLine>,

    /// Just these are accepted, whatever the server has listed since.
    tools: Vec<Arc<Tool>>,
}

/// Has the servers list their tools, starting those that do not run, and waits for that.
pub async fn list_afresh(engine: &Engine, rows: &[&ServerRow]) -> OpResult<Arc<Snapshot>> {
    let ids = connections::runnable_ids(rows);
    engine.send(Command::Wake(ids.clone())).await?;
    Ok(connections::settled(engine, &ids).await)
}

/// The servers of these plugins that may start unasked, and have tools that were accepted.
pub async fn worth_comparing(backend: &Backend, plugins: Vec<String>) -> OpResult<Vec<ServerRow>> {
    backend
        .blocking(move |backend| {
            let accepted = store(backend).read().unwrap_or_default().servers;
            let outline = backend.plan().outline;

            let is_worth_it = |row: &&ServerRow| {
                let plugin = row.origin.plugin();
                plugin.is_some_and(|plugin| plugins.iter().any(|name| name == plugin))
                    && outline.connect_on_start
                    && row.tuning.start != Some(Start::Manual)
                    && accepted.contains_key(&row.id)
            };
            Ok(outline.contributed().filter(is_worth_it).cloned().collect())
        })
        .await
}

/// Of those among the servers whose tools have changed, as the snapshot has them.
pub async fn prepare(
    backend: &Backend,
    snapshot: Arc<Snapshot>,
    servers: Vec<ServerId>,
) -> OpResult<Vec<ToolReview>> {
    backend
        .blocking(move |backend| {
            let accepted = store(backend).read();
            let mut reviews = Vec::new();

            for server in servers {
                let Some(changes) = snapshot.catalog.changes.get(&server).cloned() else {
                    continue;
                };
                let items = snapshot.catalog.of_server(&server).iter();
                let tools = Vec::from_iter(items.map(|item| item.tool.clone()));

                let mut diff = Vec::new();
                if let Err(error) = &accepted {
                    let why = format!("{error:#}, so every tool counts as new");
                    diff.push(PreviewLine::new(PreviewMark::Warning, "Mind", why));
                }
                let earlier = accepted.as_ref().ok();
                let earlier = earlier.and_then(|it| it.servers.get(&server));
                diff.extend(diff::of_server(&changes, earlier, &tools));

                reviews.push(ToolReview {
                    server,
                    changes,
                    diff,
                    tools,
                });
            }
            Ok(reviews)
        })
        .await
}

pub async fn accept(backend: &Backend, reviews: Vec<ToolReview>) -> OpResult<()> {
    backend
        .write(move |backend| {
            let outline = backend.plan().outline;
            store(backend).mend(outline.servers.iter().map(|row| row.id.clone()))?;

            for review in reviews {
                let is_per_project = review.changes.is_per_project;
                store(backend).accept(&review.server, &review.tools, is_per_project)?;
            }
            Ok(())
        })
        .await
}

/// For servers that are removed. Another of the same id is not held to their tools. Blocks.
pub(super) fn forget(backend: &Backend, servers: &[ServerId]) {
    if let Err(error) = store(backend).forget(servers) {
        tracing::warn!(%error, "the accepted tools of a removed server are kept");
    }
}

fn store(backend: &Backend) -> AcceptedStore {
    AcceptedStore::of(backend.workspace(), backend.host())
}
