//! Warns of the parts whose names are another's too.

use crate::base::diagnostic::{Code, Diagnostic};
use crate::model::delivery::{PartKind, PartRemark, skill_address};
use crate::model::outline::PluginRow;

/// One for each part and outcome, with the agents in which it is so.
pub fn warnings(plugin: &PluginRow) -> Vec<Diagnostic> {
    let mut clashes: Vec<&PartRemark> = Vec::new();
    for part in plugin.reach.iter().flat_map(|reach| &reach.remarks) {
        if part.remark.is_clash() && !clashes.contains(&part) {
            clashes.push(part);
        }
    }
    clashes.iter().map(|part| warning(plugin, part)).collect()
}

fn warning(plugin: &PluginRow, part: &PartRemark) -> Diagnostic {
    let affected = plugin.reach.iter().filter(|it| it.remarks.contains(part));
    let agents = Vec::from_iter(affected.map(|reach| reach.recipient())).join(", ");

    let PartRemark { kind, name, remark } = part;
    let message = format!("in {agents}, the {} `{name}` is {remark}", kind.word());
    let help = match kind {
        PartKind::Skill => format!(
            "to do without this one, run `plugdeck disable --skill {}`",
            skill_address(&plugin.info.name, name)
        ),
        PartKind::Command | PartKind::Subagent => "rename the other, or disable it".to_owned(),
    };

    Diagnostic {
        plugin: Some(plugin.info.name.clone()),
        ..Diagnostic::warning(Code::NameClash, &plugin.info.path, message, help)
    }
}
