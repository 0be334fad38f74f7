//! Runs the user's editor on a file.

use std::path::Path;

use anyhow::{Context, bail, ensure};
use tokio::process::Command;

use crate::base::host::Host;
use crate::base::process::describe_exit;
use crate::base::{command_line, text};

const DEFAULT_EDITOR: &str = if cfg!(windows) { "notepad" } else { "vi" };

/// Waits for the editor to exit. Dropping the future kills it.
pub async fn run(file: &Path, line: Option<usize>, host: &Host) -> anyhow::Result<()> {
    let configured = host.var("VISUAL").or(host.var("EDITOR"));
    let words = command_line::split(configured.unwrap_or(DEFAULT_EDITOR))
        .context("$EDITOR has an unclosed quote")?;
    let (program, arguments) = words.split_first().context("$EDITOR is blank")?;

    let mut command = Command::new(command_line::find_program(program, host));
    command.args(arguments).kill_on_drop(true);
    add_location(&mut command, program, file, line);

    let status = match command.status().await {
        Ok(status) => status,
        Err(error) => {
            let cause = text::cause(&error);
            bail!("cannot start the editor `{program}`: {cause}; set $EDITOR");
        }
    };
    ensure!(status.success(), "the editor {}", describe_exit(status));
    Ok(())
}

/// Adds the file and the line, in the form that this editor understands.
fn add_location(command: &mut Command, program: &str, file: &Path, line: Option<usize>) {
    let Some(line) = line else {
        command.arg(file);
        return;
    };

    let editor_name = Path::new(program).file_stem().unwrap_or_default();
    let file_and_line = format!("{}:{line}", file.display());
    match editor_name.to_str() {
        Some("notepad") => command.arg(file),
        Some("code" | "codium" | "cursor") => command.arg("--goto").arg(file_and_line),
        Some("hx" | "helix" | "subl" | "zed") => command.arg(file_and_line),
        _ => command.arg(format!("+{line}")).arg(file),
    };
}
