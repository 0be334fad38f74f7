//! `completions` and `man`, both made from the command line's definition.

use std::io::{self, Write};

use anyhow::Context;
use clap::{Arg, Command, CommandFactory};
use clap_complete::env::Shells;
use clap_mangen::Man;

use super::{CommandResult, Verdict, output};
use crate::frontend::args::{Arguments, SchemaFile};
use crate::frontend::completion;

const PROGRAM: &str = "plugdeck";

pub fn completions(shell: &str) -> CommandResult {
    let shells = Shells::builtins();
    let completer = shells
        .completer(shell)
        .context("that shell is not supported")?;

    let mut script = Vec::new();
    completer.write_registration(completion::VARIABLE, PROGRAM, PROGRAM, PROGRAM, &mut script)?;

    output::verbatim(&script);
    Ok(Verdict::Well)
}

/// One page, with a section for each command in place of a page for each.
pub fn man_page() -> CommandResult {
    let mut command = Arguments::command().disable_help_subcommand(true);
    command.build();
    let man = Man::new(command.clone());

    let mut page = Vec::new();
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    man.render_synopsis_section(&mut page)?;
    man.render_description_section(&mut page)?;
    man.render_options_section(&mut page)?;
    writeln!(page, ".SH COMMANDS")?;
    write_subcommands(&command, &mut page)?;
    man.render_extra_section(&mut page)?;

    output::verbatim(&page);
    Ok(Verdict::Well)
}

fn write_subcommands(parent: &Command, page: &mut Vec<u8>) -> io::Result<()> {
    for command in parent.get_subcommands() {
        if command.is_hide_set() {
            continue;
        }

        if command.has_subcommands() {
            write_subcommands(command, page)?;
        } else {
            write_command(command, page)?;
        }
    }
    Ok(())
}

/// A subsection that is headed by the command's usage.
fn write_command(command: &Command, page: &mut Vec<u8>) -> io::Result<()> {
    let mut command = command.clone().mut_args(hide_if_global);

    let usage = command.render_usage().to_string();
    let heading = usage.trim_start_matches("Usage: ").replace('-', "\\-");
    writeln!(page, ".SS \"{heading}\"")?;

    let about = command.get_about().map(ToString::to_string);
    writeln!(page, "{}.", about.unwrap_or_default())?;

    let mut options = Vec::new();
    Man::new(command).render_options_section(&mut options)?;
    for line in String::from_utf8_lossy(&options).lines() {
        // The options' own heading would end the section of commands.
        if !line.starts_with(".SH") {
            writeln!(page, "{line}")?;
        }
    }
    Ok(())
}

/// The options that every command has are described once, at the top of the page.
fn hide_if_global(argument: Arg) -> Arg {
    match argument.get_id().as_str() {
        "help" | "workspace" => argument.hide(true),
        _ => argument,
    }
}

pub fn schema(file: SchemaFile) -> CommandResult {
    let text = match file {
        SchemaFile::Project => include_str!("../../../assets/schemas/project.json"),
        SchemaFile::Settings => include_str!("../../../assets/schemas/settings.json"),
    };

    output::verbatim(text.as_bytes());
    Ok(Verdict::Well)
}
