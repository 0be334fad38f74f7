//! Choosing which of a server's tools agents get.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Backend, OpError, OpResult, names, switches};
use crate::base::text;
use crate::engine::catalog::{self, ListedTools};
use crate::model::catalog::{Catalog, CatalogTool, LeftOut};
use crate::model::outline::Outline;
use crate::model::scope::{Ruling, Switchable};
use crate::model::server::ServerId;
use crate::model::snapshot::Snapshot;
use crate::model::switch::{Position, Switch};
use crate::model::workspace::SETTINGS_FILE;
use crate::sources::accepted::{AcceptedServer, AcceptedStore};
use crate::sources::workspace::tool_switches;

/// The tools of the servers that are on here, without starting any.
pub(super) struct KnownTools {
    pub outline: Arc<Outline>,

    /// A server's live or remembered list, or else the one that was last accepted.
    pub by_server: BTreeMap<ServerId, Vec<CatalogTool>>,
}

pub(super) async fn known(backend: &Backend) -> OpResult<KnownTools> {
    let snapshot = match backend.running_engine().await? {
        Some(engine) => engine.snapshot(),
        None => Arc::new(Snapshot::at_rest(backend.outline().await?)),
    };

    backend
        .blocking(move |backend| {
            let store = AcceptedStore::of(backend.workspace(), backend.host());
            let mut accepted = store.read().unwrap_or_default().servers;
            accepted.retain(|id, _| !snapshot.catalog.by_server.contains_key(id));

            let at_rest = catalog_at_rest(&snapshot.outline, &accepted);

            let mut by_server = BTreeMap::new();
            for catalog in [&at_rest, &snapshot.catalog] {
                for id in catalog.by_server.keys() {
                    by_server.insert(id.clone(), catalog.of_server(id).to_vec());
                }
            }
            Ok(KnownTools {
                outline: snapshot.outline.clone(),
                by_server,
            })
        })
        .await
}

/// The catalog that the servers would give with their accepted tools.
pub(super) fn catalog_at_rest(
    outline: &Outline,
    accepted: &BTreeMap<ServerId, AcceptedServer>,
) -> Catalog {
    let lists = accepted.iter().map(|(id, it)| (id, it.tool_list()));
    let lists = BTreeMap::from_iter(lists);

    catalog::build(outline, &Catalog::default(), |id| {
        let (list, changes) = (lists.get(id)?, None);
        Some(ListedTools { list, changes })
    })
}

/// By the name that agents see, or as `SERVER:TOOL`. Of a server that has never listed its tools,
/// any name is taken on trust.
pub(super) async fn find(backend: &Backend, name: &str) -> OpResult<Switchable> {
    let known = known(backend).await?;
    let all = || known.by_server.values().flatten();
    if let Some(item) = all().find(|item| item.name == name) {
        return Ok(item.switchable());
    }

    let Some(Switchable::Tool { server, tool }) = Switchable::tool_at(name) else {
        let unknown = text::unknown_name("tool", name, all().map(|item| item.name.as_str()));
        return Err(OpError::Invalid(format!(
            "{unknown} (or write SERVER:TOOL)"
        )));
    };
    let server = names::find_server(&known.outline, server.as_str())?;

    if let Some(items) = known.by_server.get(&server.id) {
        let listed = items.iter().map(|item| item.tool.name.as_str());
        let blocked = server.tuning.blocked_tools.iter().map(String::as_str);
        names::require_among("tool", &tool, listed.chain(blocked))?;
    }
    let server = server.id.clone();
    Ok(Switchable::Tool { server, tool })
}

/// Flips the switch that decides whether agents get the tool. One that is over a cap gets a place.
pub async fn toggle(backend: &Backend, tool: CatalogTool) -> OpResult<()> {
    require_switchable(&tool)?;
    if tool.is_over_cap() {
        return keep(backend, tool).await;
    }

    let own = Switch::Tool {
        server: tool.server.clone(),
        tool: tool.tool.name.clone(),
    };
    let ruling = match tool.left_out {
        Some(LeftOut::ByProject(ruling)) => ruling,
        _ => Ruling::Everywhere,
    };
    let switch = own.or_deciding(tool.switchable(), ruling);
    set_one(backend, switch, Position::Flipped).await
}

/// The same, for this project only.
pub async fn toggle_in_project(backend: &Backend, tool: CatalogTool) -> OpResult<()> {
    require_switchable(&tool)?;

    let position = match tool.is_over_cap() {
        true => Position::On,
        false => Position::Flipped,
    };
    set_one(backend, Switch::InProject(tool.switchable()), position).await
}

/// Gives a tool a place, if it is over a cap.
///
/// Returns whether it was.
pub async fn keep_if_crowded(backend: &Backend, thing: &Switchable) -> OpResult<bool> {
    let Switchable::Tool { server, tool } = thing else {
        return Ok(false);
    };

    let known = known(backend).await?;
    let mut items = known.by_server.get(server).into_iter().flatten();
    match items.find(|item| item.tool.name == *tool) {
        Some(item) if item.is_over_cap() => keep(backend, item.clone()).await.map(|()| true),
        Some(item) if item.left_out == Some(LeftOut::Unreviewed) => Err(OpError::failed(format!(
            "{thing} is {}",
            LeftOut::Unreviewed
        ))),
        Some(item) => require_switchable(item).map(|()| false),
        None => Ok(false),
    }
}

/// Blocks tools in every project, with one write.
pub async fn block(backend: &Backend, tools: Vec<CatalogTool>) -> OpResult<()> {
    let mut by_server: BTreeMap<ServerId, Vec<String>> = BTreeMap::new();
    for item in tools {
        let names = by_server.entry(item.server).or_default();
        names.push(item.tool.name.clone());
    }

    backend
        .write_settings(SETTINGS_FILE, move |backend| {
            Ok(tool_switches::block_all(backend.workspace(), &by_server)?)
        })
        .await
}

async fn keep(backend: &Backend, tool: CatalogTool) -> OpResult<()> {
    backend
        .write_settings(SETTINGS_FILE, move |backend| {
            let outline = backend.plan().outline;
            let tuning = &names::find_server(&outline, tool.server.as_str())?.tuning;
            if tuning.kept_tools.len() >= tuning.max_tools {
                return Err(OpError::Invalid(format!(
                    "all {} places under its cap are chosen; block a tool, or raise `maxTools`",
                    tuning.max_tools
                )));
            }

            let workspace = backend.workspace();
            Ok(tool_switches::keep(
                workspace,
                &tool.server,
                &tool.tool.name,
            )?)
        })
        .await
}

async fn set_one(backend: &Backend, switch: Switch, position: Position) -> OpResult<()> {
    let done = switches::set(backend, vec![switch], position).await?;
    done.outcomes.into_iter().try_for_each(|it| it.map(drop))
}

/// Refuses a tool that something else than its switches leaves out.
fn require_switchable(tool: &CatalogTool) -> OpResult<()> {
    let why = match tool.left_out {
        Some(why @ (LeftOut::BlockedByConfig | LeftOut::NotAllowed)) => {
            format!("it is {why}; change that in its server's entry")
        }
        Some(why @ LeftOut::DisabledByPlugin) => {
            format!("it is {why}; the server's `enabledTools` in plugdeck.json brings it back")
        }
        Some(why @ LeftOut::BlocksUnknown) => format!("it is {why}"),
        _ => return Ok(()),
    };
    Err(OpError::Invalid(why))
}
