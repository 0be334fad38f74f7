//! Recognises a server's command in a process, whose command line is seldom the declared one.

use std::path::{Path, PathBuf};

use super::program;
use crate::base::process::table::ProcessRow;
use crate::model::agent::AgentName;
use crate::model::server::ServerId;

/// Those of npx's own flags whose value may be the next word.
const NPX_VALUE_FLAGS: [&str; 7] = [
    "-p",
    "--package",
    "--registry",
    "--cache",
    "--prefix",
    "--loglevel",
    "--userconfig",
];

const SCRIPT_EXTENSIONS: [&str; 8] = [".js", ".mjs", ".cjs", ".ts", ".py", ".rb", ".sh", ".jar"];

/// What npm shows in place of a password or a token.
const NPM_MASK: &str = "***";

/// It may hold a secret, so it has no `Debug`.
pub struct ServerCommand {
    pub server: ServerId,
    pub agent: AgentName,

    /// The declared words, and then what each wrapper among them replaces itself with.
    forms: Vec<Vec<String>>,

    /// Where it must run, if the same words would mean another server elsewhere.
    pub folder: Option<PathBuf>,
}

impl ServerCommand {
    /// `words` are the filled command and its arguments.
    pub fn new(server: ServerId, agent: AgentName, mut words: Vec<String>) -> Self {
        // The table leaves them out.
        words.retain(|word| !word.is_empty());

        let forms = std::iter::successors(Some(words), |words| unwrapped(words));
        Self {
            server,
            agent,
            forms: forms.collect(),
            folder: None,
        }
    }

    pub fn has_relative_script(&self) -> bool {
        self.forms.iter().any(|words| {
            let mut command = words.iter().take(1);
            command.any(|path| path.contains('/') && is_relative(path))
                || words.iter().any(|word| is_relative_script(word))
        })
    }

    pub fn matches(&self, process: &ProcessRow) -> bool {
        let is_in_folder = self.folder.is_none() || self.folder == process.folder;
        is_in_folder && self.forms.iter().any(|words| runs(process, words))
    }
}

fn is_relative(path: &str) -> bool {
    Path::new(path).is_relative()
}

fn is_relative_script(word: &str) -> bool {
    let mut extensions = SCRIPT_EXTENSIONS.into_iter();
    let is_script = extensions.any(|extension| word.ends_with(extension));
    is_script && is_relative(word) && !word.starts_with(['-', '@']) && !word.contains(' ')
}

/// What `env A=1 …`, `sh -c "…"` or `exec …` runs.
fn unwrapped(words: &[String]) -> Option<Vec<String>> {
    if let Some(text) = program::shell_text(words) {
        return shell_words::split(text).ok();
    }

    let (command, arguments) = words.split_first()?;
    if !matches!(program::name(command), "env" | "exec") {
        return None;
    }
    let start = arguments.iter().position(|word| !word.contains('='))?;
    Some(arguments[start..].to_vec())
}

fn runs(process: &ProcessRow, declared: &[String]) -> bool {
    let Some((command, arguments)) = declared.split_first() else {
        return false;
    };

    let is_declared = |words: &[String]| match words.split_first() {
        Some((path, rest)) => rest == arguments && is_same_program(path, command),
        None => false,
    };
    if is_declared(&process.words) || program::script(&process.words).is_some_and(is_declared) {
        return true;
    }

    match program::name(command) {
        "npx" => is_npm_exec(process, npx_operands(arguments)),
        "uvx" => is_uv_tool(process, arguments),
        _ => false,
    }
}

fn is_same_program(path: &str, command: &str) -> bool {
    if is_relative(command) {
        program::name(path) == program::name(command)
    } else {
        Path::new(path) == Path::new(command)
    }
}

/// The package and its arguments.
fn npx_operands(mut arguments: &[String]) -> &[String] {
    while let [flag, rest @ ..] = arguments
        && flag.starts_with('-')
    {
        let values = usize::from(NPX_VALUE_FLAGS.contains(&flag.as_str()));
        arguments = rest.get(values..).unwrap_or_default();
    }
    arguments
}

/// npm itself, or the package's program, which outlives an npm that was ended alone.
fn is_npm_exec(process: &ProcessRow, operands: &[String]) -> bool {
    let Some((package, arguments)) = operands.split_first() else {
        return false;
    };

    if let Some(file) = &process.package_file {
        let folder = Path::new("..").join(without_version(package));
        return file.starts_with(folder) && process.words.get(2..) == Some(arguments);
    }

    let title = process.words.first();
    let shown = title.and_then(|title| title.strip_prefix("npm exec "));
    shown.is_some_and(|shown| is_masked_form(shown.trim_end(), &operands.join(" ")))
}

fn is_masked_form(shown: &str, text: &str) -> bool {
    let Some((start, rest)) = shown.split_once(NPM_MASK) else {
        return shown == text;
    };
    let Some(mut remaining) = text.strip_prefix(start) else {
        return false;
    };

    let (middle, end) = rest.rsplit_once(NPM_MASK).unwrap_or(("", rest));
    for part in middle.split(NPM_MASK) {
        match remaining.split_once(part) {
            Some((_, after)) => remaining = after,
            None => return false,
        }
    }
    remaining.ends_with(end)
}

/// uv itself, or the tool in one of uv's environments.
fn is_uv_tool(process: &ProcessRow, arguments: &[String]) -> bool {
    if let [uv, tool, uvx, rest @ ..] = &process.words[..]
        && [program::name(uv), tool, uvx] == ["uv", "tool", "uvx"]
    {
        return rest == arguments;
    }

    let Some([script, its_arguments @ ..]) = program::script(&process.words) else {
        return false;
    };
    let Some([.., tool]) = arguments.strip_suffix(its_arguments) else {
        return false;
    };
    script.contains("/uv/") && program::name(script) == without_version(tool)
}

/// `@scope/name` of `@scope/name@1.2`.
fn without_version(package: &str) -> &str {
    match package.rsplit_once('@') {
        Some((name, _)) if !name.is_empty() => name,
        _ => package,
    }
}
