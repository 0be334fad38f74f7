//! The commands for the agents' own plugins, servers and skills.

pub mod adoption;
pub mod changes;
pub mod check;
pub mod links;
pub mod list;
pub mod processes;
pub mod undo;

use std::path::Path;

use super::output::Table;
use crate::base::diagnostic::Diagnostic;
use crate::base::host::Host;

/// Each problem with its place, which may be anywhere in the home folder or the project.
fn add_problems(table: &mut Table, problems: &[Diagnostic], host: &Host) {
    for problem in problems {
        let place = host.abbreviate(Path::new(&problem.place(Path::new(""))));
        let severity = problem.severity.word();

        table.row([&format!("{severity}: {place}: {}", problem.message)]);
        table.row([&format!("  help: {}", problem.help)]);
    }
}

fn list_files(files: &[impl AsRef<Path>], host: &Host) -> String {
    let paths = files.iter().map(|file| host.abbreviate(file.as_ref()));
    Vec::from_iter(paths).join(", ")
}
