//! Works out what to run for a local server: its executable, arguments, environment and folder.
//!
//! Links can change after a scan, so the plugin's boundaries are checked again here.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fs};

use super::user_values::UserValues;
use crate::base::host::{Host, variable_key};
use crate::base::process::{DetachedChildren, environment};
use crate::base::redact::{self, Redactor};
use crate::base::{contain, text};
use crate::model::failure::Failure;
use crate::model::server::{Inheritance, LocalSpec, WorkingFolder};
use crate::model::setting;
use crate::sources::workspace::pause::Lease;

/// A command that is ready to be spawned.
pub struct Program {
    pub path: PathBuf,
    pub args: Vec<String>,
    pub env: BTreeMap<OsString, OsString>,
    pub cwd: PathBuf,
    /// An argument names a folder.
    pub is_given_folder: bool,
    pub detached_children: DetachedChildren,
    /// On its plugin, if it has one.
    pub lease: Option<Arc<Lease>>,
}

/// Blocks on the file system.
pub fn program(
    spec: &LocalSpec,
    detached_children: DetachedChildren,
    lease: Option<Arc<Lease>>,
    values: &UserValues<'_>,
    redactor: &Redactor,
) -> Result<Program, Failure> {
    let env = build_environment(spec, values, redactor)?;

    let args = build_arguments(spec, values)?;
    redactor.hide_arguments(&args);

    let cwd = working_folder(spec, values)?;

    let command = values.fill(&spec.command)?;
    resolve_within(Path::new(&command), spec.command_within.as_deref())?;

    let search_path = env.get(&variable_key("PATH".as_ref()));
    let path = which::which_in(&command, search_path, &cwd)
        .map_err(|_| explain_missing_command(&command, search_path, &cwd))?;

    Ok(Program {
        is_given_folder: args
            .iter()
            .any(|arg| names_folder(arg, &cwd, spec, values.host)),
        path,
        args,
        env,
        cwd,
        detached_children,
        lease,
    })
}

fn build_arguments(spec: &LocalSpec, values: &UserValues<'_>) -> Result<Vec<String>, Failure> {
    let has_blank = |run: &&Range<usize>| {
        let templates = spec.args.get((*run).clone()).unwrap_or_default();
        templates.iter().any(|it| values.leaves_blank(it))
    };
    let left_out = Vec::from_iter(spec.optional_args.iter().filter(has_blank));

    let mut args = Vec::new();
    for (index, template) in spec.args.iter().enumerate() {
        if left_out.iter().any(|run| run.contains(&index)) {
            continue;
        }

        let filled = values.fill(template)?;
        if template.is_list() {
            args.extend(setting::list_items(&filled).map(str::to_owned));
        } else {
            args.push(filled);
        }
    }
    Ok(args)
}

/// Also as in `--dir=~/docs` or `/here:/there`. The plugin's own only says where the program is.
fn names_folder(argument: &str, cwd: &Path, spec: &LocalSpec, host: &Host) -> bool {
    let is_plugins_own = |path: &Path| {
        let mut folders = spec.reserved_env.iter();
        spec.data_dir.as_deref() != Some(path) && folders.any(|(_, folder)| folder == path)
    };

    let parts = argument.split(['=', ':', ',']).chain([argument]);
    let mut paths = parts
        .filter(|part| !part.is_empty())
        .map(|part| cwd.join(host.expand_home(part)));
    paths.any(|path| !is_plugins_own(&path) && path.is_dir())
}

/// Each source overrides those before it: inherited, passed, declared, stored, reserved.
fn build_environment(
    spec: &LocalSpec,
    values: &UserValues<'_>,
    redactor: &Redactor,
) -> Result<BTreeMap<OsString, OsString>, Failure> {
    let mut env = inherited_variables(spec, values.host, redactor);
    let mut set = |name: &str, value: OsString| env.insert(variable_key(name.as_ref()), value);

    for (name, value) in values.passed {
        set(name, value.into());
    }

    for (name, template) in &spec.env {
        let value = values.fill(template)?;
        if !is_known_folder(Path::new(&value), spec, values) {
            redactor.hide_declared(&value);
        }
        set(name, value.into());
    }

    for (name, value) in &values.secrets.variables {
        set(name, value.into());
    }

    for (name, folder) in &spec.reserved_env {
        set(name, folder.into());
    }
    if let Some(name) = spec.project_variable
        && let Some(project) = values.project
    {
        set(name, project.into());
    }

    Ok(env)
}

fn inherited_variables(
    spec: &LocalSpec,
    host: &Host,
    redactor: &Redactor,
) -> BTreeMap<OsString, OsString> {
    let mut variables = host.variables.clone();
    match &spec.inheritance {
        Inheritance::Usual => {
            variables.retain(|name, _| environment::is_inherited(name));
            return variables;
        }
        Inheritance::Named(names) => variables.retain(|name, _| names.contains(name)),
        Inheritance::Whole => {}
    }

    for (name, value) in &variables {
        if redact::names_a_credential(&name.to_string_lossy()) {
            redactor.hide_declared(&value.to_string_lossy());
        }
    }
    variables
}

/// These folders are no secret, and an error that names them should be readable.
fn is_known_folder(path: &Path, spec: &LocalSpec, values: &UserValues<'_>) -> bool {
    let mut folders = spec.reserved_env.iter();
    let is_in_plugin = folders.any(|(_, folder)| path.starts_with(folder));
    is_in_plugin || path == values.host.home || Some(path) == values.project
}

/// Creates the data folder, and the working folder too if it lies in there.
fn working_folder(spec: &LocalSpec, values: &UserValues<'_>) -> Result<PathBuf, Failure> {
    if let Some(data_dir) = &spec.data_dir {
        create_data_folder(data_dir)?;
    }

    let declared = match &spec.cwd {
        WorkingFolder::Fixed(folder) => folder.clone(),
        WorkingFolder::Project => values.require_project()?.to_owned(),
        WorkingFolder::Filled { base, path } => base.join(values.fill(path)?),
    };

    let cwd = resolve_within(&declared, spec.cwd_within.as_deref())?;
    let is_in_data_folder = spec.cwd_within.is_some() && spec.cwd_within == spec.data_dir;
    if is_in_data_folder {
        create_data_folder(&cwd)?;
    }

    if !cwd.is_dir() {
        let cause = format!("its working folder {} does not exist", cwd.display());
        return Err(Failure::lasting(cause, "correct `cwd`"));
    }
    Ok(cwd)
}

fn create_data_folder(folder: &Path) -> Result<(), Failure> {
    fs::create_dir_all(folder).map_err(|error| {
        let cause = format!(
            "its data folder {} cannot be created: {}",
            folder.display(),
            text::cause(&error)
        );
        Failure::lasting(cause, "make the folder above it writable")
    })
}

/// Follows the links in `path`, and fails if they leave `boundary`.
fn resolve_within(path: &Path, boundary: Option<&Path>) -> Result<PathBuf, Failure> {
    let Some(boundary) = boundary else {
        return Ok(path.to_owned());
    };

    contain::resolve_within(path, boundary).ok_or_else(|| {
        let cause = format!("{} leads outside the plugin", path.display());
        Failure::lasting(cause, "keep the real file inside the plugin")
    })
}

/// Tells a command that is not there from one that is there but cannot be run.
fn explain_missing_command(command: &str, search_path: Option<&OsString>, cwd: &Path) -> Failure {
    let is_bare_name = !command.contains(['/', '\\']);
    let search_path = search_path.cloned().unwrap_or_default();
    let folders = if is_bare_name {
        env::split_paths(&search_path).collect()
    } else {
        vec![cwd.to_owned()]
    };

    for folder in folders {
        let path = folder.join(command);
        if path.exists() {
            let cause = format!("{} is not executable", path.display());
            return Failure::lasting(cause, "run `chmod +x` on it");
        }
    }

    if is_bare_name {
        let cause = format!("the command `{command}` was not found on the search path");
        let advice = format!(
            "install it, or start plugdeck with a PATH that has it. Searched: {}",
            search_path.display()
        );
        Failure::lasting(cause, advice)
    } else {
        let cause = format!("the command {command} does not exist");
        Failure::lasting(cause, "build it, or correct `command`")
    }
}
