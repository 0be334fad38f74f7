//! Builds the catalog from tool lists: each tool's name, its risk, and whether it is left out.

use std::collections::HashSet;
use std::sync::Arc;

use crate::model::catalog::{Catalog, CatalogTool, LeftOut, MalformedTool, name};
use crate::model::outline::{Outline, ServerRow};
use crate::model::server::{Risk, ServerId, ServerOrigin, Tuning};
use crate::model::tool::{Tool, ToolList, UnusableTool};

pub fn build<'a>(
    outline: &Outline,
    previous: &Catalog,
    tools_of: impl Fn(&ServerId) -> Option<&'a Arc<ToolList>>,
) -> Catalog {
    let mut builder = CatalogBuilder {
        catalog: Catalog::default(),
        renamed: renamed_tools(previous),
        taken_names: HashSet::new(),
        offered_in_all: 0,
        global_cap: outline.global_max_tools,
    };

    // The workspace's own servers come first, for a contested name and under the global cap.
    let is_own = |row: &&ServerRow| row.origin == ServerOrigin::Workspace;
    let own_rows = outline.contributed().filter(is_own);
    let plugin_rows = outline.contributed().filter(|row| !is_own(row));

    for row in own_rows.chain(plugin_rows) {
        if let Some(list) = tools_of(&row.id) {
            builder.add_tools(row, list);
            builder.add_malformed(row, list);
        }
    }
    builder.catalog
}

struct CatalogBuilder<'a> {
    catalog: Catalog,

    /// The tools of the previous catalog whose usual name was taken.
    renamed: Vec<&'a CatalogTool>,

    taken_names: HashSet<String>,
    offered_in_all: usize,
    global_cap: Option<usize>,
}

impl CatalogBuilder<'_> {
    fn add_tools(&mut self, row: &ServerRow, list: &ToolList) {
        let start = self.catalog.items.len();
        let mut offered_by_server = 0;

        for tool in &list.tools {
            let name = match row.origin.agent() {
                Some(_) => name::of_copy(&row.id, &tool.name),
                None => self.claim_name(&row.id, &tool.name),
            };
            let left_out = excluded_by_list(row, &tool.name, &name)
                .or_else(|| self.excluded_by_cap(&row.tuning, offered_by_server));
            if left_out.is_none() {
                offered_by_server += 1;
                self.offered_in_all += 1;
            }

            self.catalog.items.push(CatalogTool {
                name,
                server: row.id.clone(),
                tool: tool.clone(),
                risk: risk_of(tool, row.tuning.risk),
                left_out,
            });
        }

        let end = self.catalog.items.len();
        self.catalog.by_server.insert(row.id.clone(), start..end);
    }

    fn add_malformed(&mut self, row: &ServerRow, list: &ToolList) {
        for UnusableTool { name, reason } in &list.malformed {
            self.catalog.malformed.push(MalformedTool {
                server: row.id.clone(),
                tool: name.clone(),
                reason: format!("malformed: {reason}"),
            });
        }
    }

    /// A name for agents that no other tool has.
    fn claim_name(&mut self, server: &ServerId, tool: &str) -> String {
        let mut candidate = name::qualified(server, tool);

        // A tool that had to give way keeps its name, or it would get the calls that are meant
        // for the other while that one's server is down.
        let is_this_tool = |item: &&&CatalogTool| item.server == *server && item.tool.name == tool;
        if let Some(item) = self.renamed.iter().find(is_this_tool) {
            candidate.clone_from(&item.name);
        }

        let mut attempt = 0;
        while !self.taken_names.insert(candidate.clone()) {
            candidate = name::disambiguated(server, tool, attempt);
            attempt += 1;
        }
        candidate
    }

    fn excluded_by_cap(&self, tuning: &Tuning, offered_by_server: usize) -> Option<LeftOut> {
        if offered_by_server >= tuning.max_tools {
            return Some(LeftOut::OverCap(tuning.max_tools));
        }

        match self.global_cap {
            Some(cap) if self.offered_in_all >= cap => Some(LeftOut::OverGlobalCap(cap)),
            _ => None,
        }
    }
}

fn renamed_tools(catalog: &Catalog) -> Vec<&CatalogTool> {
    let items = catalog.items.iter();
    items
        .filter(|item| item.name != name::qualified(&item.server, &item.tool.name))
        .collect()
}

/// A list may have a tool's own name, or the one that agents see.
fn excluded_by_list(row: &ServerRow, own_name: &str, qualified_name: &str) -> Option<LeftOut> {
    let tuning = &row.tuning;
    let is_in = |list: &[String]| {
        list.iter()
            .any(|listed| listed == own_name || listed == qualified_name)
    };

    if tuning.blocks_are_unknown {
        return Some(LeftOut::BlocksUnknown);
    }
    if let Some(allowed) = &tuning.allowed_tools
        && !is_in(allowed)
    {
        return Some(LeftOut::NotAllowed);
    }
    if is_in(&tuning.blocked_by_config) {
        return Some(LeftOut::BlockedByConfig);
    }

    let is_unlisted = tuning
        .enabled_by_plugin
        .as_ref()
        .is_some_and(|enabled| !is_in(enabled));
    if (is_unlisted || is_in(&tuning.disabled_by_plugin)) && !is_in(&tuning.enabled_tools) {
        return Some(match row.agent_item {
            Some(_) => LeftOut::HiddenByAgent,
            None => LeftOut::DisabledByPlugin,
        });
    }
    if tuning.tool_patterns.hides(own_name) {
        return Some(LeftOut::HiddenByAgent);
    }
    if is_in(&tuning.blocked_tools) {
        return Some(LeftOut::Blocked);
    }
    None
}

fn risk_of(tool: &Tool, server_risk: Risk) -> Risk {
    if server_risk == Risk::Medium && tool.is_read_only {
        Risk::Low
    } else {
        server_risk
    }
}
