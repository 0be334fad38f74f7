//! `validate`: every problem of some plugin folders, with its source line.

use std::path::Path;

use serde_json::json;
use unicode_width::UnicodeWidthStr;

use super::json::PluginJson;
use super::{CommandResult, Invocation, Verdict, output};
use crate::base::diagnostic::Diagnostic;
use crate::base::text;
use crate::frontend::args::ValidateArgs;
use crate::ops::validate::{self, Validation};

pub async fn validate(invocation: &Invocation, args: ValidateArgs) -> CommandResult {
    let here = std::env::current_dir().unwrap_or_default();

    let validation = if !args.paths.is_empty() {
        validate::paths(&invocation.host, args.paths).await?
    } else if invocation.workspace_flag.is_none() && validate::is_plugin(here.clone()).await? {
        validate::paths(&invocation.host, vec![here.clone()]).await?
    } else {
        validate::whole_workspace(invocation.backend().await?).await?
    };

    if args.format.json {
        let plugins: Vec<_> = validation.plugins.iter().map(PluginJson::new).collect();
        output::json(&json!({ "plugins": plugins, "diagnostics": validation.diagnostics }))?;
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
    problems + &counts.join(", ")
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
