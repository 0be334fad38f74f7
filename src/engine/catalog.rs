//! Tool lists in, one catalog out: each tool's name, its risk, and why it is left out if it is. Pure.

use std::collections::HashSet;

use crate::model::catalog::{Catalog, CatalogTool, LeftOut, MalformedTool, name};
use crate::model::outline::{Outline, ServerRow};
use crate::model::server::{Risk, ServerId, ServerOrigin};
use crate::model::tool::ToolList;

pub fn build<'a>(
    outline: &Outline,
    tools_of: impl Fn(&ServerId) -> Option<&'a ToolList>,
) -> Catalog {
    let mut catalog = Catalog::default();
    let (mut names, mut offered) = (HashSet::new(), 0);
    let (own, plugins): (Vec<_>, Vec<_>) = outline
        .contributed()
        .partition(|row| row.origin == ServerOrigin::Workspace);
    for (row, list) in own
        .into_iter()
        .chain(plugins)
        .filter_map(|row| Some((row, tools_of(&row.id)?)))
    {
        let (first, offered_before) = (catalog.items.len(), offered);
        for tool in &list.tools {
            let mut name = name::qualified(&row.id, &tool.name);
            for attempt in 0.. {
                if names.insert(name.clone()) {
                    break;
                }
                name = name::disambiguated(&row.id, &tool.name, attempt);
            }
            let (cap, global_cap) = (row.tuning.max_tools, outline.global_max_tools);
            let left_out = excluded_by_list(row, [&tool.name, &name])
                .or((offered - offered_before >= cap).then_some(LeftOut::OverCap(cap)))
                .or(global_cap
                    .filter(|cap| offered >= *cap)
                    .map(LeftOut::OverGlobalCap));
            offered += usize::from(left_out.is_none());
            let risk = if row.tuning.risk == Risk::Medium && tool.is_read_only {
                Risk::Low
            } else {
                row.tuning.risk
            };
            catalog.items.push(CatalogTool {
                name,
                server: row.id.clone(),
                tool: tool.clone(),
                risk,
                left_out,
            });
        }
        catalog
            .by_server
            .insert(row.id.clone(), first..catalog.items.len());
        catalog
            .malformed
            .extend(list.malformed.iter().map(|(tool, fault)| MalformedTool {
                server: row.id.clone(),
                tool: tool.clone(),
                reason: format!("malformed: {fault}"),
            }));
    }
    catalog
}

/// A list may have a tool's own name, or the one that agents see.
fn excluded_by_list(row: &ServerRow, names: [&String; 2]) -> Option<LeftOut> {
    let lists = |list: &[String]| list.iter().any(|listed| names.contains(&listed));
    if row.tuning.blocks_are_unknown {
        Some(LeftOut::BlocksUnknown)
    } else if row
        .tuning
        .allowed_tools
        .as_deref()
        .is_some_and(|allowed| !lists(allowed))
    {
        Some(LeftOut::NotAllowed)
    } else if lists(&row.tuning.blocked_by_config) {
        Some(LeftOut::BlockedByConfig)
    } else {
        lists(&row.tuning.blocked_tools).then_some(LeftOut::Blocked)
    }
}
