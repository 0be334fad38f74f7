//! Tells whether a command line counts on starting in its plugin's folder.
//!
//! In the project, such a line would fail, or would run the project's code with the plugin's keys.

use std::path::{Component, Path};

use crate::model::server::{LocalSpec, Template};

/// What Node and Python add to a name that they are given.
const IMPLIED_ENDINGS: [&str; 4] = ["", ".js", ".mjs", ".py"];

pub fn is_needed(spec: &LocalSpec, root: &Path) -> bool {
    let arguments: Vec<&str> = spec.args.iter().filter_map(Template::as_literal).collect();
    if arguments.iter().any(|word| names_own_file(word, root)) {
        return true;
    }

    let command = spec.command.to_string();
    let program = Path::new(&command).file_stem().unwrap_or_default();
    let manifests = manifests_read_by(&program.to_string_lossy(), &arguments, root);
    manifests.iter().any(|name| root.join(name).is_file())
}

fn names_own_file(argument: &str, root: &Path) -> bool {
    let name = match argument.split_once('=') {
        Some((flag, value)) if flag.starts_with('-') => value,
        _ => argument.strip_prefix("-m").unwrap_or(argument),
    };

    // A Python module is `app.main`, or `app.main:server` with an object in it.
    let module = name.split(':').next().unwrap_or_default();
    resolves_in(root, name) || resolves_in(root, &module.replace('.', "/"))
}

/// `.` and `..` resolve in any folder, so they say nothing about this one.
fn resolves_in(root: &Path, name: &str) -> bool {
    let parts = Path::new(name).components();
    let mut parts = parts.filter(|part| *part != Component::CurDir).peekable();
    let is_below = parts.peek().is_some() && parts.all(|part| matches!(part, Component::Normal(_)));

    let exists = |ending: &&str| root.join(format!("{name}{ending}")).exists();
    is_below && IMPLIED_ENDINGS.iter().any(exists)
}

/// The files in the working folder, any of which tells a package runner what to run.
fn manifests_read_by(program: &str, arguments: &[&str], root: &Path) -> &'static [&'static str] {
    let words = arguments.iter().copied();
    let operands: Vec<&str> = words.filter(|word| !word.starts_with('-')).collect();
    let is_run = operands.contains(&"run");

    match (program, operands.as_slice()) {
        // These fetch a package, or are told where theirs is, and then work on the project.
        ("npm", ["exec" | "x", ..]) | ("pnpm" | "yarn", ["dlx", ..]) | ("bun", ["x", ..]) => &[],
        ("bun", ["run", file, ..] | [file, ..]) if Path::new(file).is_absolute() => &[],
        ("uv", ["tool", ..]) => &[],
        ("uv", _) if is_given_project(arguments, root) => &[],

        ("npm" | "pnpm" | "yarn" | "bun", _) => &["package.json"],
        ("node" | "npx" | "tsx", ["." | "./", ..]) => &["package.json", "index.js"],
        ("python" | "python3", ["." | "./", ..]) => &["__main__.py"],
        ("deno", _) if operands.contains(&"task") => &["deno.json", "deno.jsonc", "package.json"],
        ("uv" | "poetry", _) if is_run => &["pyproject.toml"],
        ("cargo", _) if is_run => &["Cargo.toml"],
        ("go", _) if is_run => &["go.mod"],
        _ => &[],
    }
}

fn is_given_project(arguments: &[&str], root: &Path) -> bool {
    let mut pairs = arguments.windows(2);
    pairs.any(|pair| matches!(pair, ["--project", folder] if Path::new(folder) == root))
}
