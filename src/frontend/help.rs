//! `--help`, with the commands grouped by what they are for.

use std::fmt::Write as _;

use clap::{Command, CommandFactory, FromArgMatches};

use super::args::Arguments;

struct CommandGroup {
    title: &'static str,
    names: &'static [&'static str],
}

const GROUPS: [CommandGroup; 8] = [
    CommandGroup {
        title: "See",
        names: &["demo", "list", "check", "tools", "call", "logs"],
    },
    CommandGroup {
        title: "Switch and set up",
        names: &["enable", "disable", "settings", "secret", "login", "logout"],
    },
    CommandGroup {
        title: "Add and remove",
        names: &[
            "search",
            "install",
            "mcp",
            "update",
            "rollback",
            "remove",
            "marketplace",
        ],
    },
    CommandGroup {
        title: "Agents",
        names: &["agent", "undo", "serve"],
    },
    CommandGroup {
        title: "Running servers",
        names: &["connect", "disconnect", "restart"],
    },
    CommandGroup {
        title: "Share and review",
        names: &["sync", "export", "usage", "review"],
    },
    CommandGroup {
        title: "Write a plugin",
        names: &["new", "validate"],
    },
    CommandGroup {
        title: "Reference",
        names: &["completions", "man", "schema"],
    },
];

pub fn parse_arguments() -> Result<Arguments, clap::Error> {
    let command = Arguments::command();
    let template = format!(
        "{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\n{}Options:\n{{options}}{{after-help}}",
        describe_commands(&command)
    );

    let mut command = command.help_template(template);
    let matches = command.try_get_matches_from_mut(std::env::args_os())?;
    Arguments::from_arg_matches(&matches).map_err(|mistake| mistake.format(&mut command))
}

fn describe_commands(program: &Command) -> String {
    let mut text = String::new();
    for CommandGroup { title, names } in GROUPS {
        let _ = writeln!(text, "{title}:");
        for command in names
            .iter()
            .filter_map(|name| program.find_subcommand(name))
        {
            let about = command.get_about().cloned().unwrap_or_default();
            let _ = writeln!(text, "  {:<12} {about}", command.get_name());
        }
        text.push('\n');
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_command_is_in_one_group_and_fits_80_columns() {
        let program = Arguments::command();
        let visible = program.get_subcommands().filter(|it| !it.is_hide_set());

        let mut commands = Vec::from_iter(visible.map(Command::get_name));
        let mut grouped = GROUPS.map(|group| group.names).concat();
        commands.sort_unstable();
        grouped.sort_unstable();
        assert_eq!(grouped, commands);

        for line in describe_commands(&program).lines() {
            assert!(line.chars().count() <= 80, "{line}");
        }
    }
}
