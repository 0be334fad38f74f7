//! `validate`: every problem of some plugin folders or workspaces, with its source line.

use std::path::Path;

use serde_json::json;
use unicode_width::UnicodeWidthStr;

use super::json::PluginJson;
use super::{CommandResult, Invocation, Verdict, output};
use crate::base::diagnostic::Diagnostic;
use crate::base::text;
use crate::frontend::args::ValidateArgs;
use crate::ops::validate::{self, CheckedWorkspace, Validation};

pub async fn validate(invocation: &Invocation, args: ValidateArgs) -> CommandResult {
    let here = std::env::current_dir().unwrap_or_default();

    let validation = if !args.paths.is_empty() {
        validate::paths(&invocation.host, args.paths).await?
    } else if invocation.flags.workspace.is_none() && validate::is_plugin(here.clone()).await? {
        validate::paths(&invocation.host, vec![here.clone()]).await?
    } else {
        let backend = invocation.backend().await?;
        let validation = validate::whole_workspace(backend).await?;

        let root = &backend.workspace().root;
        if invocation.flags.workspace.is_none() && *root != here {
            output::warn(&format!(
                "this folder has no plugin manifest, so the workspace {} is checked instead; \
                 `plugdeck validate .` checks this folder",
                root.display()
            ));
        }
        validation
    };

    if args.format.json {
        let plugins: Vec<_> = validation.plugins.iter().map(PluginJson::new).collect();
        let workspaces: Vec<_> = validation
            .workspaces
            .iter()
            .map(|checked| checked.root.to_string_lossy())
            .collect();
        output::json(&json!({
            "plugins": plugins,
            "diagnostics": validation.diagnostics,
            "workspaces": workspaces,
        }))?;
    } else {
        output::say(&describe(&validation, &here));
    }

    let fails = |diagnostic: &Diagnostic| diagnostic.is_error() || args.strict;
    Ok(Verdict::well_if(!validation.diagnostics.iter().any(fails)))
}

fn describe(validation: &Validation, base: &Path) -> String {
    let diagnostics = &validation.diagnostics;
    let errors = diagnostics
        .iter()
        .filter(|diagnostic| diagnostic.is_error())
        .count();
    let counts = [
        text::count(validation.plugins.len(), "plugin"),
        text::count(validation.valid_servers, "valid server"),
        text::count(errors, "error"),
        text::count(diagnostics.len() - errors, "warning"),
    ];

    let problems: String = diagnostics
        .iter()
        .map(|diagnostic| annotate(diagnostic, base))
        .collect();
    let workspaces: String = validation.workspaces.iter().map(checked_line).collect();
    problems + &workspaces + &counts.join(", ")
}

fn checked_line(workspace: &CheckedWorkspace) -> String {
    let root = workspace.root.to_string_lossy();
    let mut parts = workspace.settings_files.clone();
    parts.push("plugins/");

    let parts = parts.join(", ");
    format!("Checked the workspace {}: {parts}\n", text::line(&root))
}

/// In the manner of a compiler: the message, the place, the line with a caret, and the fix.
fn annotate(diagnostic: &Diagnostic, base: &Path) -> String {
    let number = diagnostic
        .line
        .map(|line| line.to_string())
        .unwrap_or_default();
    let margin = " ".repeat(number.len());
    let severity = diagnostic.severity.word();

    let mut lines = vec![
        format!(
            "{severity}[{}]: {}",
            diagnostic.code,
            text::line(&diagnostic.message)
        ),
        format!("{margin} --> {}", text::line(&diagnostic.place(base))),
    ];
    if let Some(excerpt) = &diagnostic.excerpt {
        let indent = " ".repeat(excerpt.before.width());
        lines.push(format!(" {number} | {}{}", excerpt.before, excerpt.from));
        lines.push(format!(" {margin} | {indent}^"));
    }
    lines.push(format!(
        " {margin} = help: {}",
        text::line(&diagnostic.help)
    ));

    lines.join("\n") + "\n\n"
}
