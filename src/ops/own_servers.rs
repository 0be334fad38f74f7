//! Adding and removing the user's own servers, in `config.json` or `mcp.json`.

use std::path::Path;

use super::{Backend, OpError, OpResult, names, review};
use crate::base::diagnostic::Diagnostic;
use crate::base::text;
use crate::model::credentials::{SecretSlot, ServerIdentity};
use crate::model::outline::ServerRow;
use crate::model::scope::Switchable;
use crate::model::server::{NewEndpoint, ServerId, ServerOrigin, address};
use crate::model::switch::Position;
use crate::model::workspace::{OwnServersFile, Workspace};
use crate::sources::project::consent;
use crate::sources::saved_logs::SavedLogs;
use crate::sources::workspace::{self, config, mcp_file, own_entry, project_only};

pub use crate::model::server::NewServer;
pub use crate::sources::workspace::own_entry::OwnEntryEdit;

/// Says how to write [`OwnEntryEdit::values`].
pub const VALUES_HELP: &str = "NAME=value sets one, a name alone keeps it, and the rest go.";

pub struct AddedServer {
    pub id: String,
    pub file: OwnServersFile,

    /// What the user may not have meant, each as a clause.
    pub warnings: Vec<String>,
}

pub async fn add(backend: &Backend, server: NewServer) -> OpResult<AddedServer> {
    let file = backend.outline().await?.own_servers_file;
    backend
        .write_settings(file.name(), |backend| add_now(backend, server))
        .await
}

/// Its credentials are withheld from another command or URL, until the user keeps them.
pub async fn edit(backend: &Backend, row: &ServerRow, edit: OwnEntryEdit) -> OpResult<()> {
    let row = row.clone();
    backend
        .write_settings(row.own_file().name(), move |backend| {
            Ok(own_entry::edit(backend.workspace(), &row, &edit)?)
        })
        .await
}

/// Removes the server's entry, and its credentials. Returns the file that it was in.
pub async fn remove(backend: &Backend, id: &str) -> OpResult<OwnServersFile> {
    let id = id.to_owned();
    backend.write(move |backend| remove_now(backend, &id)).await
}

fn add_now(backend: &Backend, server: NewServer) -> OpResult<AddedServer> {
    let mut server = check(server)?;
    let workspace = backend.workspace();
    let outline = backend.plan().outline;
    let holder = outline.server(&server.id);

    // An id that is taken is refused by the file that has it.
    let own_holder = holder.filter(|row| row.origin == ServerOrigin::Workspace);
    let file = own_holder.map_or(outline.own_servers_file, ServerRow::own_file);

    let mut warnings = Vec::new();
    if let NewEndpoint::Command { program, arguments } = &mut server.endpoint {
        if file == OwnServersFile::Mcp {
            *program = backend.host().expand_home(program).display().to_string();
        }
        warnings.extend(bare_dot_warning(workspace, file, arguments));
        warnings.extend(relative_path_warning(workspace, arguments));
    }

    if let Some(plugin) = holder.and_then(|row| row.origin.plugin()) {
        warnings.push(format!(
            "it overrides the server of that id in the plugin {plugin}"
        ));
    }

    match file {
        OwnServersFile::Config => config::add_server(workspace, &server)?,
        OwnServersFile::Mcp => mcp_file::add_server(workspace, &server)?,
    }

    let id = server.id;
    Ok(AddedServer { id, file, warnings })
}

fn remove_now(backend: &Backend, id: &str) -> OpResult<OwnServersFile> {
    let outline = backend.plan().outline;

    // A file that cannot be read seems to have no servers. The write then says what is wrong.
    if !outline.diagnostics.iter().any(costs_a_whole_settings_file) {
        let own_ids = outline.own_servers().map(|row| row.id.as_str());
        names::require_among("server of your own", id, own_ids)?;
    }

    let row = outline.own_servers().find(|row| row.id.as_str() == id);
    let file = row.map_or(outline.own_servers_file, ServerRow::own_file);
    match file {
        OwnServersFile::Config => config::remove_server(backend.workspace(), id)?,
        OwnServersFile::Mcp => mcp_file::remove_server(backend.workspace(), id)?,
    }

    let server = ServerId::new(id);
    review::forget(backend, std::slice::from_ref(&server));
    SavedLogs::of(backend.workspace(), backend.host()).forget(&server);
    reset_switches(backend.workspace(), server)?;

    let identity = ServerIdentity {
        workspace: backend.workspace().root.clone(),
        origin: ServerOrigin::Workspace,
        key: id.to_owned(),
    };
    backend
        .context
        .vault
        .forget(|binding| binding.owner == identity)?;
    Ok(file)
}

/// Another server of this id is to start out on, and in every project.
fn reset_switches(workspace: &Workspace, server: ServerId) -> anyhow::Result<()> {
    let settings = workspace::settings(workspace);
    if settings
        .servers
        .get(&server)
        .is_some_and(|it| it.is_disabled)
    {
        mcp_file::switch_server(workspace, server.as_str(), Position::On)?;
    }

    let thing = Switchable::Server(server);
    if settings.project_only.contains(&thing) {
        project_only::set(workspace, &thing, Position::On)?;
    }
    consent::withdraw(workspace, &thing)
}

fn costs_a_whole_settings_file(problem: &Diagnostic) -> bool {
    problem.is_error() && problem.plugin.is_none() && problem.server.is_none()
}

/// Refuses what could never start, and makes a program's path absolute.
pub(super) fn check(mut server: NewServer) -> OpResult<NewServer> {
    if server.id.trim().is_empty() || server.id.contains(text::is_unprintable) {
        return Err(OpError::invalid("a server's id must be printable text"));
    }

    for named in &server.values {
        let slot = server
            .endpoint
            .pick::<fn(String) -> _>(SecretSlot::Variable, SecretSlot::Header);
        slot(named.name.clone())
            .check("any value")
            .map_err(OpError::invalid)?;
    }

    match &mut server.endpoint {
        // All of it is still to be given.
        NewEndpoint::Url { url, .. } if url.starts_with("${") => {}
        NewEndpoint::Url { url, .. } => {
            address::parse_url(url, true)
                .map_err(|error| OpError::Invalid(format!("{error}; {}", error.help())))?;
        }
        NewEndpoint::Command { program, .. } => *program = check_program(&server.id, program)?,
    }
    Ok(server)
}

fn check_program(id: &str, program: &str) -> OpResult<String> {
    let is_path = |text: &str| text.contains(['/', '\\']);

    let assigned_name = program.split_once('=').map(|(name, _)| name);
    if assigned_name.is_some_and(|name| !is_path(name)) {
        return Err(OpError::Invalid(format!(
            "no shell runs the command, so it cannot start with a variable; \
             give it with --env, or afterwards with `plugdeck secret set {id} NAME`"
        )));
    }
    if program.contains(' ') && !Path::new(program).exists() {
        return Err(OpError::invalid(
            "give the command and its arguments as separate words, after `--` in a shell",
        ));
    }
    if !is_path(program) || program.starts_with("~/") || program.starts_with("${") {
        return Ok(program.to_owned());
    }

    // The server runs in the workspace, where a path from this folder would mean something else.
    let absolute = std::path::absolute(program).map_err(OpError::failed)?;
    Ok(absolute.to_string_lossy().into_owned())
}

/// Copied from an agent's instructions, where it means the project.
fn bare_dot_warning(
    workspace: &Workspace,
    file: OwnServersFile,
    arguments: &[String],
) -> Option<String> {
    let is_dot = |argument: &String| {
        let value = argument.rsplit('=').next().unwrap_or_default();
        matches!(value, "." | "./" | ".\\")
    };

    let project = match file {
        OwnServersFile::Config => "'${PROJECT_DIR}'",
        OwnServersFile::Mcp => "its whole path",
    };
    arguments.iter().any(is_dot).then(|| {
        format!(
            "`.` means the workspace, {}, where it runs; for the project, write {project}",
            workspace.root.display()
        )
    })
}

/// An argument cannot be made absolute like the program, since it may only look like a path.
fn relative_path_warning(workspace: &Workspace, arguments: &[String]) -> Option<String> {
    let relative = arguments
        .iter()
        .find(|argument| Path::new(argument).exists() && !workspace.root.join(argument).exists())?;

    Some(format!(
        "it runs in {}, so if `{relative}` means the one here, give its whole path",
        workspace.root.display()
    ))
}
