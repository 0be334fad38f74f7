//! Adding and removing the user's own servers, in `config.json`.

use std::path::Path;

use super::{Backend, OpError, OpResult, blocking, names};
use crate::base::diagnostic::Diagnostic;
use crate::base::text;
use crate::model::credentials::ServerIdentity;
use crate::model::server::{NewEndpoint, ServerOrigin, address};
use crate::model::workspace::Workspace;
use crate::sources::workspace::config;

pub struct NewServer {
    pub id: String,
    pub endpoint: NewEndpoint,
}

pub struct AddedServer {
    /// What the user may not have meant, each as a clause.
    pub warnings: Vec<String>,
}

pub async fn add(backend: &Backend, server: NewServer) -> OpResult<AddedServer> {
    let server = blocking(|| check(server)).await?;
    let mut warnings = Vec::new();

    if let NewEndpoint::Command { arguments, .. } = &server.endpoint {
        let arguments = arguments.clone();
        let warning = backend
            .blocking(move |backend| Ok(relative_path_warning(backend.workspace(), &arguments)))
            .await?;
        warnings.extend(warning);
    }

    let outline = backend.outline().await?;
    let holder = outline.server(&server.id);
    if let Some(plugin) = holder.and_then(|row| row.origin.plugin()) {
        warnings.push(format!(
            "it overrides the server of that id in the plugin {plugin}"
        ));
    }

    backend
        .write(move |workspace| config::add_server(workspace, &server.id, &server.endpoint))
        .await?;
    Ok(AddedServer { warnings })
}

/// Removes the server's entry, and its credentials.
pub async fn remove(backend: &Backend, id: &str) -> OpResult<()> {
    let outline = backend.outline().await?;

    // A file that cannot be read seems to have no servers. The write then says what is wrong.
    if !outline.diagnostics.iter().any(costs_a_whole_settings_file) {
        let own = outline
            .servers
            .iter()
            .filter(|row| row.origin == ServerOrigin::Workspace);
        names::require_among("server in config.json", id, own.map(|row| row.id.as_str()))?;
    }

    let identity = ServerIdentity {
        workspace: backend.workspace().root.clone(),
        origin: ServerOrigin::Workspace,
        key: id.to_owned(),
    };
    let key = identity.key.clone();
    backend
        .write(move |workspace| config::remove_server(workspace, &key))
        .await?;
    backend
        .blocking(move |backend| {
            let vault = &backend.context.vault;
            vault.forget(|binding| binding.owner == identity)?;
            Ok(())
        })
        .await
}

fn costs_a_whole_settings_file(problem: &Diagnostic) -> bool {
    problem.is_error() && problem.plugin.is_none() && problem.server.is_none()
}

/// Refuses what could never start, and makes a program's path absolute.
fn check(mut server: NewServer) -> OpResult<NewServer> {
    if server.id.trim().is_empty() || server.id.contains(text::is_unprintable) {
        return Err(OpError::invalid("a server's id must be printable text"));
    }

    match &mut server.endpoint {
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
             add the server without it, and then run `plugdeck secret set {id} NAME`"
        )));
    }
    if program.contains(' ') && !Path::new(program).exists() {
        return Err(OpError::invalid(
            "give the command and its arguments as separate words",
        ));
    }
    if !is_path(program) {
        return Ok(program.to_owned());
    }

    // The server runs in the workspace, where a path from this folder would mean something else.
    let absolute = std::path::absolute(program).map_err(OpError::failed)?;
    Ok(absolute.to_string_lossy().into_owned())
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
