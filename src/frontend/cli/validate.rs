//! `validate`: every problem of some plugin folders, with its source line.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use serde_json::json;
use unicode_width::UnicodeWidthStr;

use super::{CommandResult, Invocation, output, report, wrong_call};
use crate::base::diagnostic::{Diagnostic, Severity};
use crate::base::text;
use crate::frontend::args::OutputFormat;
use crate::model::plugin::PluginState;
use crate::model::workspace::WorkspaceOrigin;
use crate::sources::formats::{self, Plugin};
use crate::sources::workspace;

pub fn validate(
    run: &Invocation,
    mut paths: Vec<PathBuf>,
    is_strict: bool,
    format: OutputFormat,
) -> CommandResult {
    let here = std::env::current_dir().unwrap_or_default();
    if paths.is_empty() && run.workspace_flag.is_none() && is_plugin(&here) {
        paths.push(here.clone());
    }
    let (mut plugins, mut of_workspace) = (Vec::new(), Vec::new());
    if paths.is_empty() {
        let workspace = run.workspace()?;
        let inventory = workspace::scan(&workspace);
        plugins.extend(
            inventory
                .plugins
                .into_iter()
                .map(|installed| installed.plugin),
        );
        of_workspace = inventory.diagnostics;
        if plugins.is_empty() && of_workspace.is_empty() {
            return Err(wrong_call(format!(
                "there is no plugin here, nor in {}; name its folder",
                workspace.plugins_dir().display()
            )));
        }
    }
    for path in &paths {
        plugins.extend(load_all(path, run)?);
    }
    // In a workspace a stray folder is only noted, but one that was named here is meant to be a plugin.
    for plugin in plugins
        .iter_mut()
        .filter(|plugin| plugin.info.state == PluginState::Ignored && !paths.is_empty())
    {
        plugin
            .diagnostics
            .iter_mut()
            .for_each(|diagnostic| diagnostic.severity = Severity::Error);
    }
    let diagnostics: Vec<&Diagnostic> = of_workspace
        .iter()
        .chain(plugins.iter().flat_map(|plugin| &plugin.diagnostics))
        .collect();
    let errors = diagnostics
        .iter()
        .filter(|diagnostic| diagnostic.is_error())
        .count();
    if format.json {
        let plugins: Vec<_> = plugins
            .iter()
            .map(|plugin| report::PluginJson::new(&plugin.info))
            .collect();
        output::json(&json!({ "plugins": plugins, "diagnostics": diagnostics }))?;
    } else {
        let servers = plugins
            .iter()
            .flat_map(|plugin| &plugin.entries)
            .filter(|entry| entry.spec.is_ok())
            .count();
        let counts = [
            (plugins.len(), "plugin"),
            (servers, "valid server"),
            (errors, "error"),
            (diagnostics.len() - errors, "warning"),
        ];
        let problems: String = diagnostics
            .iter()
            .map(|diagnostic| annotate(diagnostic, &here))
            .collect();
        output::say(
            &(problems
                + &counts
                    .map(|(number, noun)| text::count(number, noun))
                    .join(", ")),
        );
    }
    Ok(errors == 0 && (diagnostics.is_empty() || !is_strict))
}

fn is_plugin(folder: &Path) -> bool {
    formats::has_manifest(folder) || folder.join("mcp.json").exists()
}

/// The plugin at `path`, or those that it holds, directly or in `plugins/`.
fn load_all(path: &Path, run: &Invocation) -> anyhow::Result<Vec<Plugin>> {
    if !path.exists() {
        return Err(wrong_call(format!("{} does not exist", path.display())));
    }
    let mut folder = dunce::canonicalize(path)?;
    if folder.is_file() {
        // A manifest stands for its plugin, as when a commit hook passes the files that changed.
        let is_manifest_folder = |it: &Path| {
            it.ends_with(".github/plugin")
                || it
                    .file_name()
                    .is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
        };
        folder = folder
            .ancestors()
            .skip(1)
            .find(|it| !is_manifest_folder(it))
            .map_or(folder.clone(), Path::to_owned);
    }
    let inside = |parent: &Path| {
        let entries = std::fs::read_dir(parent).into_iter().flatten().flatten();
        let visible = entries.filter(|entry| !entry.file_name().to_string_lossy().starts_with('.'));
        let mut folders: Vec<PathBuf> = visible
            .map(|entry| entry.path())
            .filter(|path| path.is_dir())
            .collect();
        folders.sort();
        Some(folders).filter(|folders| folders.iter().any(|folder| is_plugin(folder)))
    };
    let held = if is_plugin(&folder) {
        None
    } else {
        inside(&folder.join("plugins")).or_else(|| inside(&folder))
    };
    // Not the user's own workspace, so that an author and their CI get the same result.
    let workspace = workspace::at(&run.context.host.data_dir, WorkspaceOrigin::OwnDataFolder);
    let load = |folder: &PathBuf| {
        formats::load(
            folder,
            workspace::placement(
                &workspace,
                &folder.file_name().unwrap_or_default().to_string_lossy(),
            ),
        )
    };
    Ok(held.unwrap_or(vec![folder]).iter().map(load).collect())
}

fn annotate(diagnostic: &Diagnostic, base: &Path) -> String {
    let number = diagnostic
        .line
        .map(|line| line.to_string())
        .unwrap_or_default();
    let margin = " ".repeat(number.len());
    let mut block = format!(
        "{}[{}]: {}\n",
        diagnostic.severity.word(),
        diagnostic.code,
        text::line(&diagnostic.message)
    );
    let _ = writeln!(
        block,
        "{margin} --> {}",
        text::line(&diagnostic.place(base))
    );
    if let Some(excerpt) = &diagnostic.excerpt {
        let _ = writeln!(
            block,
            " {number} | {}{}\n {margin} | {}^",
            excerpt.before,
            excerpt.from,
            " ".repeat(excerpt.before.width())
        );
    }
    let _ = writeln!(
        block,
        " {margin} = help: {}\n",
        text::line(&diagnostic.help)
    );
    block
}
