//! Reads the paths that a host's manifest names.

use std::slice;

use crate::base::diagnostic::{Code, Severity};
use crate::base::document::{Document, Node, NodeKind, Report};
use crate::sources::formats::folder::Folder;

/// The values of a manifest's field, which holds either one value or a list of them.
pub fn one_or_many<'a>(manifest: &'a Document, key: &str) -> &'a [Node] {
    match manifest.root.get(key) {
        None => &[],
        Some(list) if matches!(list.kind, NodeKind::Array(_)) => list.items(),
        Some(single) => slice::from_ref(single),
    }
}

/// A path as a manifest writes it, made relative to the plugin.
pub fn to_relative(written: &str) -> &str {
    written
        .trim_start_matches("${CLAUDE_PLUGIN_ROOT}/")
        .trim_start_matches("./")
        .trim_end_matches('/')
}

/// The path in `node`, relative to the plugin, if it exists and stays inside the plugin.
pub fn read(
    folder: &Folder,
    report: &mut Report<'_>,
    node: &Node,
    severity: Severity,
) -> Option<String> {
    let written = node.as_str()?;
    let relative = to_relative(written);

    let Ok(path) = folder.contained_path(relative) else {
        let example = format!("./{}", relative.trim_start_matches("../"));
        let message = format!("`{written}` leads outside the plugin");
        let help =
            format!("paths start at the plugin's root and stay inside it, as in `{example}`");
        report.add(severity, Code::PathEscapes, node.offset, message, help);
        return None;
    };

    if !path.exists() {
        let message = format!("`{written}` does not exist");
        let help = "add it to the plugin, or correct the path, which starts at the plugin's root";
        report.add(severity, Code::PathMissing, node.offset, message, help);
        return None;
    }

    Some(relative.to_owned())
}
