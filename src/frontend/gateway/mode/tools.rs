//! Which tools the gateway offers, under which names, and the way back from a name.

use std::sync::Arc;

use super::GatewayMode;
use crate::base::text;
use crate::frontend::gateway::routes::Route;
use crate::frontend::gateway::{Gateway, lock};
use crate::model::catalog::{CatalogTool, LeftOut, short_name};
use crate::model::server::ServerId;
use crate::model::snapshot::{Lookup, Snapshot};
use crate::ops::calls;

pub struct NamedTool<'a> {
    /// What this gateway's clients call it.
    pub name: String,
    pub tool: &'a CatalogTool,
}

impl Gateway {
    pub fn offers(&self, tool: &CatalogTool) -> bool {
        self.mode.covers(&tool.server)
            && self.left_out(tool).is_none()
            && tool.risk <= self.max_risk
            && (tool.tool.is_read_only || !self.is_read_only)
    }

    pub fn offered_tools<'a>(&self, snapshot: &'a Snapshot) -> Vec<NamedTool<'a>> {
        let mut tools = self.name_tools(snapshot, &snapshot.catalog.items);
        tools.retain(|named| self.offers(named.tool));
        tools
    }

    /// The tool of that name, offered or left out.
    pub fn find_tool<'a>(&self, snapshot: &'a Snapshot, name: &str) -> Option<&'a CatalogTool> {
        if let GatewayMode::Catalog = self.mode {
            return snapshot.catalog.find(name);
        }

        let find_among = |tools| {
            let mut named = self.name_tools(snapshot, tools).into_iter();
            Some(named.find(|named| named.name == name)?.tool)
        };
        let owner = self.likeliest_owner(snapshot, name)?;
        find_among(snapshot.catalog.of_server(&owner))
    }

    /// Waits while a server that may have the tool starts or restarts.
    pub async fn wait_for_tool(&self, name: &str) -> Arc<Snapshot> {
        if let GatewayMode::Catalog = self.mode {
            return calls::wait_for_tool(&self.engine, name).await;
        }

        let snapshot = self.engine.snapshot();
        match self.likeliest_owner(&snapshot, name) {
            Some(owner) => calls::wait_for_server(&self.engine, &owner).await,
            None => snapshot,
        }
    }

    /// Like [`Snapshot::look_up`], by the names of this gateway.
    pub fn look_up<'a>(&self, snapshot: &'a Snapshot, name: &str) -> Lookup<'a> {
        if let GatewayMode::Catalog = self.mode {
            return snapshot.look_up(name);
        }

        if let Some(tool) = self.find_tool(snapshot, name) {
            return match self.left_out(tool) {
                Some(reason) => Lookup::Unavailable(format!("{name} is left out: {reason}")),
                None => Lookup::Found(tool),
            };
        }

        if let Some(owner) = self.likeliest_owner(snapshot, name)
            && !snapshot.catalog.by_server.contains_key(&owner)
        {
            return Lookup::Unavailable(snapshot.why_id_unavailable(&owner));
        }

        let offered = self.offered_tools(snapshot);
        let known_names = offered.iter().map(|named| named.name.as_str());
        Lookup::Unknown(text::unknown_name("tool", name, known_names))
    }

    /// The server that may answer for a tool which it does not list.
    ///
    /// Not one that has any tool held back, since it may know that one by another spelling.
    pub fn judge_of_unlisted(&self, snapshot: &Snapshot) -> Option<&ServerId> {
        let server = self.mode.only_server()?;
        let tuning = &snapshot.outline.server(server.as_str())?.tuning;

        let holds_back = self.is_read_only || tuning.holds_tools_back();
        (!holds_back && tuning.risk <= self.max_risk).then_some(server)
    }

    /// The caps share out the room in a list of many servers, so one that is alone has none.
    fn left_out(&self, tool: &CatalogTool) -> Option<LeftOut> {
        match (&self.mode, tool.left_out?) {
            (GatewayMode::Only(_), LeftOut::OverCap(_) | LeftOut::OverGlobalCap(_)) => None,
            (_, reason) => Some(reason),
        }
    }

    /// `tools` has those that are left out too, so that blocking one renames no other.
    fn name_tools<'a>(&self, snapshot: &Snapshot, tools: &'a [CatalogTool]) -> Vec<NamedTool<'a>> {
        let names = match self.mode {
            GatewayMode::Catalog => tools.iter().map(|tool| tool.name.clone()).collect(),
            GatewayMode::Only(_) => tools.iter().map(|tool| tool.tool.name.clone()).collect(),
            GatewayMode::Agent(_) => {
                let route = |tool: &CatalogTool| Route::new(&tool.server, &tool.tool.name);
                let routes = tools.iter().map(route).collect();
                let short_names = &mut lock(&self.routes).short_tool_names;
                short_names.publish_all(&snapshot.outline, routes)
            }
        };

        let pairs = names.into_iter().zip(tools);
        pairs.map(|(name, tool)| NamedTool { name, tool }).collect()
    }

    /// A client may call a name that it has from an earlier run, before it has asked for a list.
    fn likeliest_owner(&self, snapshot: &Snapshot, name: &str) -> Option<ServerId> {
        if let Some(server) = self.mode.only_server() {
            return Some(server.clone());
        }

        let find_route = || lock(&self.routes).short_tool_names.find(name);
        let route = find_route().or_else(|| {
            self.name_tools(snapshot, &snapshot.catalog.items);
            find_route()
        });
        if let Some(route) = route {
            return Some(route.server);
        }

        let ids = snapshot.outline.servers.iter().map(|row| &row.id);
        short_name::likeliest_owner(name, ids).cloned()
    }
}
