//! Builds the catalog from tool lists: each tool's name, its risk, and whether it is left out.

use std::collections::{HashMap, HashSet};

use crate::model::catalog::{Catalog, CatalogTool, LeftOut, MalformedTool, name};
use crate::model::outline::{Outline, ServerRow};
use crate::model::review::{OnToolChange, ToolChanges};
use crate::model::server::{Risk, ServerId, ServerOrigin};
use crate::model::tool::{Tool, ToolList, UnusableTool};

/// One server's tools.
pub struct ListedTools<'a> {
    pub list: &'a ToolList,

    /// From those that were last accepted.
    pub changes: Option<ToolChanges>,
}

pub fn build<'a>(
    outline: &Outline,
    previous: &Catalog,
    tools_of: impl Fn(&ServerId) -> Option<ListedTools<'a>>,
) -> Catalog {
    let mut builder = CatalogBuilder {
        catalog: Catalog::default(),
        renamed: renamed_tools(previous),
        taken_names: HashSet::new(),
        contenders: Vec::new(),
        follows_vellum: outline.follows_vellum,
    };

    // The workspace's own servers come first, for a contested name and under the global cap.
    let is_own = |row: &&ServerRow| row.origin == ServerOrigin::Workspace;
    let own_rows = outline.contributed().filter(is_own);
    let plugin_rows = outline.contributed().filter(|row| !is_own(row));

    for row in own_rows.chain(plugin_rows) {
        if let Some(ListedTools { list, changes }) = tools_of(&row.id) {
            builder.add_tools(row, list, changes.as_ref());
            builder.add_malformed(row, list);

            let changes = changes.map(|changes| (row.id.clone(), changes));
            builder.catalog.changes.extend(changes);
        }
    }

    builder.apply_caps(outline.global_max_tools);
    builder.catalog
}

struct CatalogBuilder<'a> {
    catalog: Catalog,

    /// The tools of the previous catalog whose usual name was taken.
    renamed: Vec<&'a CatalogTool>,

    taken_names: HashSet<String>,

    /// The tools that no list leaves out.
    contenders: Vec<Contender>,

    follows_vellum: bool,
}

/// A tool that is offered if the caps have room for it.
struct Contender {
    /// Into the catalog's items.
    index: usize,

    is_kept: bool,
    server_cap: usize,
}

impl CatalogBuilder<'_> {
    fn add_tools(&mut self, row: &ServerRow, list: &ToolList, changes: Option<&ToolChanges>) {
        let held = changes.filter(|_| row.tuning.on_tool_change == OnToolChange::Hold);
        let start = self.catalog.items.len();

        for tool in &list.tools {
            let name = match row.origin.agent() {
                Some(_) => name::of_copy(&row.id, &tool.name),
                None => self.claim_name(&row.id, &tool.name),
            };
            let is_held = held.is_some_and(|changes| changes.affects(&tool.name));
            let left_out =
                excluded_by_list(row, &tool.name, &name).or(is_held.then_some(LeftOut::Unreviewed));
            if left_out.is_none() {
                let kept = &row.tuning.kept_tools;
                self.contenders.push(Contender {
                    index: self.catalog.items.len(),
                    is_kept: kept.contains(&tool.name) || kept.contains(&name),
                    server_cap: row.tuning.max_tools,
                });
            }

            self.catalog.items.push(CatalogTool {
                name,
                server: row.id.clone(),
                tool: tool.clone(),
                risk: risk_of(tool, row.tuning.risk, self.follows_vellum),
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

    /// The room goes to the tools that the user keeps, and then to the others in their order.
    fn apply_caps(&mut self, global_cap: Option<usize>) {
        self.contenders.sort_by_key(|contender| !contender.is_kept);
        if self.follows_vellum {
            self.deal_in_turns();
        }

        let mut offered_in_all = 0;
        let mut offered_by_server: HashMap<ServerId, usize> = HashMap::new();

        for contender in &self.contenders {
            let item = &mut self.catalog.items[contender.index];
            let offered = offered_by_server.entry(item.server.clone()).or_default();

            item.left_out = if *offered >= contender.server_cap {
                Some(LeftOut::OverCap(contender.server_cap))
            } else {
                let reached = global_cap.filter(|cap| offered_in_all >= *cap);
                reached.map(LeftOut::OverGlobalCap)
            };

            if item.left_out.is_some() {
                self.catalog.overflows = true;
            } else {
                *offered += 1;
                offered_in_all += 1;
            }
        }
    }

    /// Each server's first tool, then each one's second, and so on, so that none is left empty.
    fn deal_in_turns(&mut self) {
        let items = &self.catalog.items;
        let mut dealt: HashMap<&ServerId, usize> = HashMap::new();

        self.contenders.sort_by_cached_key(|contender| {
            let server = &items[contender.index].server;
            let turn = dealt.entry(server).or_default();
            *turn += 1;
            (!contender.is_kept, *turn, server.as_str().to_lowercase())
        });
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

    let rulings = [own_name, qualified_name].map(|name| tuning.tool_rulings.get(name));
    let against = rulings.into_iter().flatten().find(|it| !it.is_on());
    against.copied().map(LeftOut::ByProject)
}

/// Today's Vellum also raises a tool by its hint. No server's word lowers what the user calls high.
fn risk_of(tool: &Tool, server_risk: Risk, follows_vellum: bool) -> Risk {
    match server_risk {
        Risk::Low if follows_vellum && tool.is_destructive => Risk::Medium,
        _ if follows_vellum && tool.is_destructive => Risk::High,
        Risk::Medium if tool.is_read_only => Risk::Low,
        unchanged => unchanged,
    }
}
