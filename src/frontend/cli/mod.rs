//! The commands for a shell or a script: results go to stdout, and progress and errors to stderr.

mod call;
mod credentials;
mod installs;
mod live;
mod manual;
mod marketplaces;
mod names;
pub mod output;
mod prompt;
mod report;
mod status;
mod switches;
mod validate;

use std::cell::OnceCell;
use std::path::PathBuf;
use std::sync::Arc;

use self::names::{find_server, find_servers, require_plugin};
use crate::engine::{self, Engine, SocketPaths};
use crate::frontend::args::{CliCommand, McpCommand};
use crate::model::outline::Outline;
use crate::model::workspace::Workspace;
use crate::plan::Plan;
use crate::runtime::Context;
use crate::sources::workspace;

/// Whether what was asked about is well: exit code 0 or 1.
pub type CommandResult = anyhow::Result<bool>;

/// An error in how plugdeck was called: exit code 2.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct WrongCall(pub String);

pub fn wrong_call(why: impl std::fmt::Display) -> anyhow::Error {
    WrongCall(format!("{why:#}")).into()
}

/// One run of a command.
pub struct Invocation {
    pub context: Arc<Context>,
    pub workspace_flag: Option<PathBuf>,
    /// Shut down by the caller, however the command ends.
    pub engine: OnceCell<Engine>,
}

impl Invocation {
    pub fn workspace(&self) -> anyhow::Result<Workspace> {
        let workspace = workspace::locate(self.workspace_flag.as_deref(), &self.context.host)
            .map_err(wrong_call)?;
        if let Err(error) = crate::sources::install::tidy(&workspace, &self.context.host) {
            output::warn(&format!(
                "an interrupted install could not be cleared up: {error:#}"
            ));
        }
        Ok(workspace)
    }

    fn plan(&self) -> anyhow::Result<Plan> {
        let plan = engine::plan_once(&self.workspace()?, &self.context.host);
        warn_of_settings(&plan.outline);
        Ok(plan)
    }

    /// The running supervisor, brought up to date with the disk.
    async fn running(&self, workspace: &Workspace) -> anyhow::Result<Option<&Engine>> {
        if self.engine.get().is_none() {
            let Some(engine) =
                Engine::attach(&SocketPaths::of(workspace, &self.context.host)).await?
            else {
                return Ok(None);
            };
            if engine.send(engine::Command::Rescan).await.is_err() {
                return Ok(None);
            }
            let _ = self.engine.set(engine);
        }
        Ok(self.engine.get())
    }

    /// The running supervisor, or else one of this command's own.
    async fn any_engine(&self) -> anyhow::Result<&Engine> {
        let workspace = self.workspace()?;
        let engine = match self.running(&workspace).await? {
            Some(engine) => engine,
            None => {
                let private = Engine::private(workspace, self.context.clone(), None).await;
                self.engine.get_or_init(|| private)
            }
        };
        warn_of_settings(&engine.snapshot().outline);
        Ok(engine)
    }

    /// After a write: returns once a running supervisor has acted on it. Its watcher would, a moment later.
    async fn apply(&self, workspace: &Workspace) {
        if let Ok(Some(engine)) = self.running(workspace).await {
            engine.settle().await;
        }
    }

    pub async fn command(&self, command: CliCommand) -> CommandResult {
        match command {
            CliCommand::List(format) => status::list(self, format).await,
            CliCommand::Check {
                ids,
                timeout,
                format,
            } => status::check(self, &ids, timeout, format).await,
            CliCommand::Tools(format) => status::tools(self, format).await,
            CliCommand::Enable(plugins) => switches::set_enabled(self, &plugins.names, true).await,
            CliCommand::Disable(plugins) => {
                switches::set_enabled(self, &plugins.names, false).await
            }
            CliCommand::Mcp(McpCommand::Add {
                id,
                url,
                sse,
                command,
            }) => switches::add_server(self, &id, url, sse, command).await,
            CliCommand::Mcp(McpCommand::Remove(server)) => {
                switches::remove_server(self, &server.id).await
            }
            CliCommand::Validate {
                paths,
                strict,
                format,
            } => validate::validate(self, paths, strict, format),
            CliCommand::Call {
                tool,
                arguments,
                unchecked,
                consent,
                format,
            } => call::call(self, &tool, arguments, unchecked, consent, format).await,
            CliCommand::Install {
                source,
                place,
                link,
                disabled,
                consent,
            } => installs::install(self, &source, place, link, disabled, consent).await,
            CliCommand::Update {
                names,
                check,
                force,
                consent,
            } => installs::update(self, names, check, force, consent).await,
            CliCommand::Rollback { name, .. } => installs::rollback(self, &name).await,
            CliCommand::Remove {
                name,
                purge,
                consent,
            } => installs::remove(self, &name, purge, consent).await,
            CliCommand::Marketplace(command) => marketplaces::manage(self, command).await,
            CliCommand::Search { text, format } => {
                marketplaces::search(self, &text.join(" "), format)
            }
            CliCommand::Login {
                server,
                no_browser,
                timeout,
            } => credentials::login(self, &server.id, no_browser, timeout).await,
            CliCommand::Logout(server) => credentials::logout(self, &server.id).await,
            CliCommand::Secret(command) => credentials::secret(self, command).await,
            CliCommand::Connect(servers) => {
                live::drive(self, &servers.ids, engine::Command::Connect).await
            }
            CliCommand::Disconnect(servers) => {
                live::drive(self, &servers.ids, engine::Command::Disconnect).await
            }
            CliCommand::Restart(servers) => {
                live::drive(self, &servers.ids, engine::Command::Restart).await
            }
            CliCommand::Logs { server, follow } => live::logs(self, &server.id, follow).await,
            CliCommand::Completions { shell } => manual::completions(&shell),
            CliCommand::Man => manual::man_page(),
            CliCommand::Demo | CliCommand::DemoServer { .. } | CliCommand::Serve { .. } => {
                Err(wrong_call("that is not a shell command"))
            }
        }
    }
}

/// For commands that act on the settings without showing them: a mistake there must not pass in silence.
pub fn warn_of_settings(outline: &Outline) {
    const MOST_SHOWN: usize = 5;
    for problem in outline
        .diagnostics
        .iter()
        .filter(|problem| problem.plugin.is_none())
        .take(MOST_SHOWN)
    {
        output::warn(&format!(
            "{}: {}; {}",
            problem.place(&outline.workspace.root),
            problem.message,
            problem.help
        ));
    }
}
