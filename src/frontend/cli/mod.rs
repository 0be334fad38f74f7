//! The commands for a shell or a script: results go to stdout, and progress and errors to stderr.

mod agents;
mod call;
mod connections;
mod credentials;
mod installs;
mod invocation;
mod json;
mod manual;
mod marketplaces;
pub mod output;
mod own_servers;
mod prompt;
mod review;
mod scaffold;
mod serve;
mod settings;
mod status;
mod switches;
mod sync;
mod tools;
mod update_check;
mod usage;
mod validate;

pub use invocation::{Invocation, Verdict, is_usage_error, usage_error};

use super::args::{AgentCommand, MarketplaceCommand, McpCommand, SecretCommand, ShellCommand};
use crate::model::switch::Position;
use crate::ops::connections::ConnectionChange;

type CommandResult = anyhow::Result<Verdict>;

pub async fn run(invocation: &Invocation, command: ShellCommand) -> CommandResult {
    use ShellCommand as Cmd;

    match command {
        Cmd::List(format) => status::list(invocation, format).await,
        Cmd::Check(args) => match args.agent {
            Some(agent) => agents::check::check(invocation, agent, args).await,
            None => status::check(invocation, args).await,
        },
        Cmd::Validate(args) => validate::validate(invocation, args).await,
        Cmd::Tools(format) => tools::list(invocation, format).await,
        Cmd::Call(args) => call::call(invocation, args).await,
        Cmd::Serve(args) => serve::serve(invocation, args).await,

        Cmd::Enable(args) => switches::set(invocation, args, Position::On).await,
        Cmd::Disable(args) => switches::set(invocation, args, Position::Off).await,
        Cmd::Settings(args) => settings::settings(invocation, args).await,
        Cmd::New(args) => scaffold::new_plugin(args).await,
        Cmd::Sync(args) => sync::sync(invocation, args).await,
        Cmd::Export => sync::export(invocation).await,
        Cmd::Usage(args) => usage::usage(invocation, args).await,
        Cmd::Review(args) => review::review(invocation, args).await,
        Cmd::Mcp(McpCommand::Add(args)) => own_servers::add(invocation, args).await,
        Cmd::Mcp(McpCommand::Remove(args)) => own_servers::remove(invocation, args).await,

        Cmd::Agent(command) => match command {
            AgentCommand::List(format) => agents::list::list(invocation, format).await,
            AgentCommand::Link(args) => agents::links::link(invocation, args).await,
            AgentCommand::Unlink { names } => agents::links::unlink(invocation, &names).await,
            AgentCommand::Adopt(args) => agents::adoption::adopt(invocation, args).await,
            AgentCommand::Ps(args) => agents::processes::ps(invocation, args).await,
        },
        Cmd::Undo(args) => agents::undo::undo(invocation, args).await,

        Cmd::Install(args) => installs::install(invocation, args).await,
        Cmd::Update(args) => installs::update(invocation, args).await,
        Cmd::Rollback { name, .. } => installs::rollback(invocation, &name).await,
        Cmd::Remove(args) => installs::remove(invocation, args).await,

        Cmd::Search(args) => marketplaces::search(invocation, args).await,
        Cmd::Marketplace(command) => match command {
            MarketplaceCommand::Add { source, place } => {
                marketplaces::add(invocation, source, place).await
            }
            MarketplaceCommand::List(format) => marketplaces::list(invocation, format).await,
            MarketplaceCommand::Update { names } => marketplaces::update(invocation, &names).await,
            MarketplaceCommand::Remove { name } => marketplaces::remove(invocation, name).await,
        },

        Cmd::Login(args) => credentials::login(invocation, args).await,
        Cmd::Logout(server) => credentials::logout(invocation, server).await,
        Cmd::Secret(command) => match command {
            SecretCommand::Set(args) => credentials::set(invocation, args).await,
            SecretCommand::List { id, format } => credentials::list(invocation, id, format).await,
            SecretCommand::Keep(server) => credentials::keep(invocation, server).await,
            SecretCommand::Remove(args) => credentials::remove(invocation, args).await,
        },

        Cmd::Connect(args) => {
            connections::change(invocation, args, ConnectionChange::Connect).await
        }
        Cmd::Disconnect(args) => {
            connections::change(invocation, args, ConnectionChange::Disconnect).await
        }
        Cmd::Restart(args) => {
            connections::change(invocation, args, ConnectionChange::Restart).await
        }
        Cmd::Logs(args) => connections::logs(invocation, args).await,

        Cmd::Completions { shell } => manual::completions(&shell),
        Cmd::Man => manual::man_page(),
        Cmd::Schema { file } => manual::schema(file),
    }
}
