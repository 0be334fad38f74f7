//! `completions` and `man`, both made from the command line's definition.

use std::io::Write;

use anyhow::Context;
use clap::CommandFactory;
use clap_complete::env::Shells;
use clap_mangen::Man;

use super::{CommandResult, Verdict};
use crate::frontend::args::Arguments;

pub fn completions(shell: &str) -> CommandResult {
    let mut script = Vec::new();
    let shells = Shells::builtins();
    let shell = shells
        .completer(shell)
        .context("that shell is not supported")?;
    shell.write_registration(
        crate::frontend::completion::VARIABLE,
        "plugdeck",
        "plugdeck",
        "plugdeck",
        &mut script,
    )?;
    let _ = std::io::stdout().write_all(&script);
    Ok(Verdict::Well)
}

/// One page, with a section for each command in place of a page for each.
pub fn man_page() -> CommandResult {
    let mut command = Arguments::command().disable_help_subcommand(true);
    command.build();
    let (main, mut page) = (Man::new(command.clone()), Vec::new());
    main.render_title(&mut page)?;
    main.render_name_section(&mut page)?;
    main.render_synopsis_section(&mut page)?;
    main.render_description_section(&mut page)?;
    main.render_options_section(&mut page)?;
    writeln!(page, ".SH COMMANDS")?;
    describe_commands(&command, &mut page)?;
    main.render_extra_section(&mut page)?;
    let _ = std::io::stdout().write_all(&page);
    Ok(Verdict::Well)
}

fn describe_commands(parent: &clap::Command, page: &mut Vec<u8>) -> std::io::Result<()> {
    for command in parent
        .get_subcommands()
        .filter(|command| !command.is_hide_set())
    {
        if command.has_subcommands() {
            describe_commands(command, page)?;
            continue;
        }
        let mut command = command
            .clone()
            .mut_args(|argument| match argument.get_id().as_str() {
                "help" | "workspace" => argument.hide(true),
                _ => argument,
            });
        let usage = command.render_usage().to_string();
        writeln!(
            page,
            ".SS \"{}\"",
            usage.trim_start_matches("Usage: ").replace('-', "\\-")
        )?;
        writeln!(
            page,
            "{}.",
            command
                .get_about()
                .map(ToString::to_string)
                .unwrap_or_default()
        )?;
        let mut options = Vec::new();
        Man::new(command).render_options_section(&mut options)?;
        for line in String::from_utf8_lossy(&options)
            .lines()
            .filter(|line| !line.starts_with(".SH"))
        {
            writeln!(page, "{line}")?;
        }
    }
    Ok(())
}
