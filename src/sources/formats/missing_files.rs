//! Finds the scripts that a plugin's servers name in its folder, and that are not there.
//!
//! For authors and previews. A scan does without it, since a launch tells the same.

use std::path::Path;

use super::Plugin;
use crate::base::contain;
use crate::base::diagnostic::{Code, Diagnostic};
use crate::model::server::{ServerSpec, Template};

/// Any other file may be one that the server makes itself.
const SCRIPT_ENDINGS: [&str; 11] = [
    "py", "js", "mjs", "cjs", "ts", "mts", "sh", "rb", "php", "jar", "dll",
];

pub fn missing_files(plugin: &Plugin) -> Vec<Diagnostic> {
    let root = contain::resolve(&plugin.info.path).unwrap_or_default();

    let mut warnings = Vec::new();
    for entry in &plugin.entries {
        let Ok(ServerSpec::Local(local)) = &entry.spec else {
            continue;
        };

        for path in local
            .args
            .iter()
            .filter_map(Template::as_literal)
            .map(Path::new)
        {
            let ending = path.extension().unwrap_or_default();
            if let Ok(relative) = path.strip_prefix(&root)
                && SCRIPT_ENDINGS.iter().any(|known| ending == *known)
                && !path.exists()
            {
                let message = format!("`{}` is not in the plugin", relative.display());
                let help = "add or build the file, or correct the path";
                warnings.push(Diagnostic {
                    plugin: Some(plugin.info.name.clone()),
                    server: Some(entry.key.clone()),
                    line: Some(entry.line),
                    ..Diagnostic::warning(Code::PathMissing, &entry.file, message, help)
                });
            }
        }
    }
    warnings
}
