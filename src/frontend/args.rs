//! The command line. Its names and flags are public interface: add to them, and change none.
//!
//! The doc comments here are the text of `--help` and of the man page.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use clap::{ArgGroup, Args, Parser, Subcommand, ValueEnum, ValueHint, value_parser};
use clap_complete::engine::{ArgValueCandidates, ArgValueCompleter};

use crate::frontend::completion::{plugin_names, server_ids, sources, switch_names, tool_names};
use crate::frontend::gateway::http::loopback_address;
use crate::model::agent::{AgentName, AgentScope};
use crate::model::server::{Risk, TIMEOUT_SECONDS};
use crate::model::usage::USUAL_DAYS;
use crate::ops::scaffold::ServerLanguage;

/// See which MCP servers of your agent plugins are alive, and switch them with one key.
///
/// With no command, plugdeck opens its screen; `?` there lists the keys.
#[derive(Parser)]
#[command(name = "plugdeck", version, after_long_help = AFTER_HELP)]
pub struct Arguments {
    /// The folder that holds plugins/
    #[arg(long, global = true, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub workspace: Option<PathBuf>,

    /// The project that servers work in [default: the nearest folder with .plugdeck.json or .git]
    #[arg(long, global = true, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub project: Option<PathBuf>,

    /// Open the screen without connecting any server
    #[arg(long)]
    pub no_connect: bool,

    #[command(subcommand)]
    pub command: Option<CliCommand>,
}

const AFTER_HELP: &str = "\
Exit codes: 0 is success, 1 means that what you asked about is not well, and 2 is a wrong call.

The workspace is the first of --workspace, PLUGDECK_WORKSPACE, VELLUM_WORKSPACE_DIR, the active \
local Vellum assistant's, ~/.vellum/workspace, and plugdeck's own data folder.

plugdeck's own log is ~/.local/state/plugdeck/plugdeck.log on Linux; PLUGDECK_LOG=debug says more \
there.";

#[derive(Subcommand)]
pub enum CliCommand {
    /// Open the screen on built-in plugins and make-believe agents
    Demo,

    #[command(flatten)]
    Shell(ShellCommand),

    /// One of the demo's servers, on stdio
    #[command(hide = true)]
    DemoServer { name: String },
}

#[derive(Subcommand)]
pub enum ShellCommand {
    /// Show plugins, servers and problems; starts nothing
    List(OutputFormat),

    /// Connect to servers once, and report how that went
    Check(CheckArgs),

    /// Switch plugins, servers, skills or tools on
    Enable(SwitchArgs),

    /// Switch them off
    Disable(SwitchArgs),

    /// Show or change a server's settings, or those of a plugin
    Settings(SettingsArgs),

    /// Match the project's .plugdeck.json, or an export
    Sync(SyncArgs),

    /// Print the plugins, commits and switches, for `sync` elsewhere
    Export,

    /// Rank tools by what they cost against how often they are called
    Usage(UsageArgs),

    /// Show how tools differ from those that were last accepted
    Review(ReviewArgs),

    /// See what your agents have of their own, and link them
    #[command(subcommand)]
    Agent(AgentCommand),

    /// Take back the last change to an agent's files
    Undo(UndoArgs),

    /// Write a new plugin, with a skill and a working server
    New(NewArgs),

    /// Check plugins and settings without running them
    Validate(ValidateArgs),

    /// List the tools that an agent would get
    Tools(OutputFormat),

    /// Call one tool, starting only its server
    Call(CallArgs),

    /// Manage your own servers, in the workspace or in an agent
    #[command(subcommand)]
    Mcp(McpCommand),

    /// Install a plugin, after showing what it would run
    Install(InstallArgs),

    /// Update plugins, after showing what changes
    Update(UpdateArgs),

    /// Return a plugin to its version before the last update
    Rollback {
        #[arg(add = ArgValueCandidates::new(plugin_names))]
        name: String,

        /// Accepted for symmetry: a rollback can be undone by another, so it does not ask
        #[arg(long, short, hide = true)]
        yes: bool,
    },

    /// Remove a plugin and its credentials, and keep its data
    Remove(RemoveArgs),

    /// Manage the marketplaces that plugins come from
    #[command(subcommand)]
    Marketplace(MarketplaceCommand),

    /// Search marketplaces, your agents' plugins, or the MCP Registry
    Search(SearchArgs),

    /// Sign in to a remote server in the browser
    Login(LoginArgs),

    /// Forget a server's sign-in
    Logout(ServerArg),

    /// Give one server a variable or a header
    #[command(subcommand)]
    Secret(SecretCommand),

    /// Offer the catalog to an agent as one MCP server, on stdio
    Serve(ServeArgs),

    /// Connect servers of the running supervisor
    Connect(ServerArgs),

    /// Disconnect servers of the running supervisor
    Disconnect(ServerArgs),

    /// Restart servers of the running supervisor
    Restart(ServerArgs),

    /// Print a server's log, also that of its last run
    Logs(LogsArgs),

    /// Print a shell's script for completing commands and names
    Completions {
        #[arg(value_parser = ["bash", "elvish", "fish", "powershell", "zsh"])]
        shell: String,
    },

    /// Print the man page
    Man,

    /// Print the JSON Schema of one of plugdeck's files
    Schema { file: SchemaFile },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum SchemaFile {
    /// A project's .plugdeck.json, and an export
    Project,

    /// The workspace's plugdeck.json
    Settings,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum InstallScope {
    /// Every project
    User,

    /// This project, in its .plugdeck.json
    Project,
}

#[derive(Args)]
pub struct SearchArgs {
    pub text: Vec<String>,

    /// Ask the MCP Registry instead; PLUGDECK_REGISTRY names another
    #[arg(long)]
    pub registry: bool,

    #[command(flatten)]
    pub format: OutputFormat,
}

#[derive(Args)]
pub struct SettingsArgs {
    /// A server's id, or a plugin's name
    #[arg(add = ArgValueCandidates::new(server_ids))]
    pub name: String,

    /// What to change. A secret given as `KEY=-` is read from stdin [default: show them all]
    #[arg(value_name = "KEY=VALUE", conflicts_with = "json")]
    pub changes: Vec<String>,

    #[command(flatten)]
    pub format: OutputFormat,
}

#[derive(Args)]
pub struct NewArgs {
    /// The plugin's name, which is that of its new folder
    #[arg(value_name = "NAME", value_hint = ValueHint::DirPath)]
    pub folder: PathBuf,

    /// What its server is written in
    #[arg(long, default_value = "python")]
    pub language: ServerLanguage,
}

#[derive(Args)]
pub struct SyncArgs {
    /// What `export` printed, or another project's file [default: this project's]
    #[arg(value_hint = ValueHint::FilePath)]
    pub file: Option<PathBuf>,

    /// Only compare, and exit with 1 on a difference
    #[arg(long)]
    pub check: bool,

    /// Replace files that were edited here
    #[arg(long)]
    pub force: bool,

    #[command(flatten)]
    pub consent: Consent,
}

#[derive(Args)]
pub struct UsageArgs {
    /// How many days to count, up to 90
    #[arg(long, value_name = "N", default_value_t = USUAL_DAYS, value_parser = value_parser!(u32).range(1..))]
    pub days: u32,

    /// Block the tools that have had no call in that time
    #[arg(long, conflicts_with = "json")]
    pub block_unused: bool,

    /// Forget every call that was counted
    #[arg(long, conflicts_with_all = ["json", "block_unused"])]
    pub clear: bool,

    #[command(flatten)]
    pub consent: Consent,

    #[command(flatten)]
    pub format: OutputFormat,
}

#[derive(Args)]
pub struct ReviewArgs {
    /// Server ids or plugin names [default: every enabled server that starts unasked]
    #[arg(value_name = "ID", add = ArgValueCandidates::new(server_ids))]
    pub ids: Vec<String>,

    /// Accept the tools as they are now
    #[arg(long)]
    pub accept: bool,
}

#[derive(Subcommand)]
pub enum McpCommand {
    /// Add a remote server with --url, a local one with `-- COMMAND…`, or a snippet's with --from
    #[command(group = ArgGroup::new("endpoint").required(true))]
    Add(AddServerArgs),

    /// Remove a server and its credentials
    Remove(RemoveServerArgs),
}

#[derive(Subcommand)]
pub enum AgentCommand {
    /// Show each agent's plugins, servers and skills, as it would load them in this project
    List(OutputFormat),

    /// Give agents the workspace's tools and skills, or mend their links
    Link(LinkArgs),

    /// Take the workspace away from agents, and hand adopted servers back
    Unlink {
        #[arg(required = true, value_name = "NAME")]
        names: Vec<AgentName>,
    },

    /// Put an agent's own servers under the supervisor, where agents share one process of each
    Adopt(AdoptArgs),

    /// Show the processes that agents run for their servers, and those left behind
    Ps(ProcessArgs),
}

#[derive(Args)]
pub struct LinkArgs {
    #[arg(required = true, value_name = "NAME")]
    pub names: Vec<AgentName>,

    /// Where the skills go: user or project [default: where they are, else user]
    #[arg(long, hide_possible_values = true)]
    pub scope: Option<AgentScope>,

    #[command(flatten)]
    pub consent: Consent,
}

#[derive(Args)]
pub struct ProcessArgs {
    /// Only this agent's servers
    #[arg(long, value_name = "NAME")]
    pub agent: Option<AgentName>,

    /// List the processes that were left behind, and ask whether to end them
    #[arg(long, conflicts_with = "json")]
    pub end_orphans: bool,

    /// Do not ask
    #[arg(long, short, requires = "end_orphans")]
    pub yes: bool,

    #[command(flatten)]
    pub format: OutputFormat,
}

#[derive(Args)]
pub struct UndoArgs {
    /// Only show what can be taken back, newest first
    #[arg(long)]
    pub list: bool,
}

/// Where a change goes, if not to the workspace.
#[derive(Args, Clone, Copy)]
pub struct AgentPlace {
    /// Change this agent's own files
    #[arg(long, value_name = "NAME")]
    pub agent: Option<AgentName>,

    /// Which of the agent's files [default: where the thing is declared; user for a new one]
    #[arg(long, requires = "agent")]
    pub scope: Option<AgentScope>,
}

#[derive(Args)]
pub struct RemoveServerArgs {
    #[command(flatten)]
    pub server: ServerArg,

    #[command(flatten)]
    pub place: AgentPlace,
}

#[derive(Subcommand)]
pub enum MarketplaceCommand {
    /// Add a marketplace from a folder, a marketplace.json, a git URL or owner/repo
    Add {
        source: String,

        #[command(flatten)]
        place: SourceArgs,
    },

    /// List the marketplaces
    List(OutputFormat),

    /// Fetch marketplaces again
    Update {
        /// [default: all of them]
        #[arg(value_name = "NAME")]
        names: Vec<String>,
    },

    /// Forget a marketplace; the plugins installed from it stay
    Remove { name: String },
}

#[derive(Subcommand)]
pub enum SecretCommand {
    /// Store a value, read from stdin
    Set(SecretName),

    /// Name what is stored, without the values
    List {
        #[arg(add = ArgValueCandidates::new(server_ids))]
        id: Option<String>,

        #[command(flatten)]
        format: OutputFormat,
    },

    /// Hand a server the secrets that it had before its command or URL changed
    Keep(ServerArg),

    /// Remove one value or, with no name, all that is stored for the server
    Remove(SecretName),
}

#[derive(Args)]
pub struct CheckArgs {
    /// Server ids or plugin names [default: every enabled server]
    #[arg(value_name = "ID", add = ArgValueCandidates::new(server_ids))]
    pub ids: Vec<String>,

    /// How long each server has to connect
    #[arg(long, value_name = "SECONDS", value_parser = parse_timeout)]
    pub timeout: Option<Duration>,

    /// Check copies of this agent's own servers, and its files
    #[arg(long, value_name = "NAME")]
    pub agent: Option<AgentName>,

    #[command(flatten)]
    pub consent: Consent,

    #[command(flatten)]
    pub format: OutputFormat,
}

#[derive(Args)]
pub struct ValidateArgs {
    /// Plugin folders, folders of them, or workspaces
    /// [default: this folder if it is a plugin, else the workspace]
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,

    /// Fail on warnings too
    #[arg(long)]
    pub strict: bool,

    #[command(flatten)]
    pub format: OutputFormat,
}

#[derive(Args)]
pub struct CallArgs {
    /// Its name in `plugdeck tools`
    #[arg(add = ArgValueCandidates::new(tool_names))]
    pub tool: String,

    /// Its arguments as a JSON object, or - to read them from stdin
    #[arg(value_name = "JSON")]
    pub arguments: Option<String>,

    /// Send the arguments even if the tool's schema refuses them
    #[arg(long)]
    pub unchecked: bool,

    #[command(flatten)]
    pub consent: Consent,

    #[command(flatten)]
    pub format: OutputFormat,
}

#[derive(Args)]
pub struct InstallArgs {
    /// A folder, a git URL or owner/repo, where `#REF` or `#REF:SUBFOLDER` may follow;
    /// name@marketplace; registry:NAME; or a .mcpb bundle or a server.json, here or by its URL
    #[arg(add = ArgValueCompleter::new(sources))]
    pub source: String,

    #[command(flatten)]
    pub place: SourceArgs,

    /// Link to the folder instead of copying it
    #[arg(long)]
    pub link: bool,

    /// With --link, restart its servers whenever a source file is saved
    #[arg(long, requires = "link")]
    pub watch: bool,

    /// Give one of the plugin's settings. A secret given as `KEY=-` is read from stdin
    #[arg(long = "set", value_name = "KEY=VALUE")]
    pub settings: Vec<String>,

    /// Install it switched off
    #[arg(long)]
    pub disabled: bool,

    /// With project, it is on only in the projects that name it, and this one does
    #[arg(long, conflicts_with = "disabled")]
    pub scope: Option<InstallScope>,

    #[command(flatten)]
    pub consent: Consent,
}

#[derive(Args)]
pub struct UpdateArgs {
    /// [default: every plugin that plugdeck installed]
    #[arg(value_name = "NAME", add = ArgValueCandidates::new(plugin_names))]
    pub names: Vec<String>,

    /// Only report what would change
    #[arg(long)]
    pub check: bool,

    /// With --check, print JSON
    #[arg(long, requires = "check")]
    pub json: bool,

    /// With project, also pin the commits in .plugdeck.json; without names, of the plugins there
    #[arg(long, conflicts_with = "check")]
    pub scope: Option<InstallScope>,

    /// Do not start the updated servers afterwards to compare their tools
    #[arg(long)]
    pub no_review: bool,

    /// Replace files that were edited here
    #[arg(long)]
    pub force: bool,

    #[command(flatten)]
    pub consent: Consent,
}

#[derive(Args)]
pub struct RemoveArgs {
    #[arg(add = ArgValueCandidates::new(plugin_names))]
    pub name: String,

    /// Delete its data too
    #[arg(long)]
    pub purge: bool,

    #[command(flatten)]
    pub consent: Consent,
}

#[derive(Args)]
pub struct LoginArgs {
    #[command(flatten)]
    pub server: ServerArg,

    /// Only print the address, and wait for the redirect to be pasted
    #[arg(long)]
    pub no_browser: bool,

    /// How long to wait for the browser
    #[arg(long, value_name = "SECONDS", value_parser = parse_timeout, default_value = "300")]
    pub timeout: Duration,

    #[command(flatten)]
    pub consent: Consent,
}

#[derive(Args)]
pub struct ServeArgs {
    /// Fit the tools' names, the instructions and the wait for servers to this agent
    #[arg(long, value_name = "NAME")]
    pub agent: Option<AgentName>,

    /// Serve this one server, with its own names, capabilities and instructions
    #[arg(long, value_name = "ID", conflicts_with = "agent", add = ArgValueCandidates::new(server_ids))]
    pub only: Option<String>,

    /// Serve streamable HTTP on this loopback address instead
    #[arg(long, value_name = "ADDR", value_parser = loopback_address)]
    pub http: Option<SocketAddr>,

    /// Leave out the tools above this risk
    #[arg(long, value_name = "RISK", default_value = "high")]
    pub max_risk: Risk,

    /// Offer only the tools that their servers mark as read-only
    #[arg(long)]
    pub read_only: bool,

    /// A variable of COMMAND's own: it shares a process only where that has the same value
    #[arg(long, value_name = "NAME", requires = "command")]
    pub declared: Vec<String>,

    /// Marks an adopted entry that had no `args`, for handing it back
    #[arg(long = "no-args", hide = true, requires = "command")]
    _lacked_args: bool,

    /// With --only, the server to run in this folder and environment, as `agent adopt` writes it
    #[arg(last = true, requires = "only", conflicts_with = "http")]
    pub command: Vec<String>,
}

#[derive(Args)]
pub struct AdoptArgs {
    #[arg(value_name = "NAME")]
    pub agent: AgentName,

    /// Only these servers [default: every enabled local one in your own files]
    #[arg(value_name = "SERVER")]
    pub servers: Vec<String>,

    /// Give adopted servers their own commands again
    #[arg(long)]
    pub hand_back: bool,

    #[command(flatten)]
    pub consent: Consent,
}

#[derive(Args)]
pub struct LogsArgs {
    #[command(flatten)]
    pub server: ServerArg,

    /// Keep printing new lines
    #[arg(long, short)]
    pub follow: bool,

    /// Begin with the last N lines
    #[arg(long, short = 'n', value_name = "N")]
    pub lines: Option<usize>,
}

#[derive(Args)]
pub struct AddServerArgs {
    /// With --from, which of the snippet's servers to add, or a name for its only one
    #[arg(required_unless_present = "from")]
    pub id: Option<String>,

    /// Read a README's JSON, TOML or `mcp add` line from this file, or from stdin for -
    #[arg(long, value_name = "FILE", group = "endpoint", conflicts_with_all = ["agent", "variables", "headers"])]
    pub from: Option<PathBuf>,

    /// A variable for the command. In the workspace, one that looks secret is stored as a secret
    #[arg(
        long = "env",
        short = 'e',
        value_name = "NAME=VALUE",
        conflicts_with = "url"
    )]
    pub variables: Vec<String>,

    /// A header for the URL, likewise
    #[arg(
        long = "header",
        short = 'H',
        value_name = "NAME: VALUE",
        conflicts_with = "command"
    )]
    pub headers: Vec<String>,

    #[command(flatten)]
    pub consent: Consent,

    /// The address of a streamable HTTP server
    #[arg(long, group = "endpoint")]
    pub url: Option<String>,

    /// The server at --url speaks the older HTTP+SSE transport
    #[arg(long, requires = "url", conflicts_with = "command")]
    pub sse: bool,

    #[command(flatten)]
    pub place: AgentPlace,

    #[arg(last = true, group = "endpoint")]
    pub command: Vec<String>,
}

#[derive(Args)]
pub struct SecretName {
    #[command(flatten)]
    pub server: ServerArg,

    /// The variable or header
    /// [default for `set`: the variable that the server waits for, or Authorization]
    pub name: Option<String>,

    /// It is an HTTP header, not an environment variable
    #[arg(long)]
    pub header: bool,

    /// It is the secret of a pre-registered OAuth client
    #[arg(long, conflicts_with_all = ["header", "name"])]
    pub client_secret: bool,
}

#[derive(Args)]
pub struct SourceArgs {
    /// A branch, tag or commit
    #[arg(long = "ref", value_name = "REF")]
    pub reference: Option<String>,

    /// A subfolder of the source
    #[arg(long, value_name = "SUBFOLDER")]
    pub path: Option<String>,

    /// The name to give it here
    #[arg(long)]
    pub name: Option<String>,
}

#[derive(Args, Clone, Copy)]
pub struct OutputFormat {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args, Clone, Copy)]
pub struct Consent {
    /// Do not ask
    #[arg(long, short)]
    pub yes: bool,
}

#[derive(Args)]
pub struct SwitchArgs {
    /// Plugin names, or server ids; with --agent, names as in `agent list`
    #[arg(required = true, value_name = "NAME", add = ArgValueCandidates::new(switch_names))]
    pub names: Vec<String>,

    /// Mean a server, where a plugin has the same name
    #[arg(long)]
    pub server: bool,

    /// Mean one skill of a plugin, as PLUGIN:SKILL; with --agent, one of that agent's
    #[arg(long, conflicts_with = "server")]
    pub skill: bool,

    /// Mean one tool, as SERVER:TOOL or by its name in `plugdeck tools`
    #[arg(long, conflicts_with_all = ["server", "skill", "agent"])]
    pub tool: bool,

    /// Change this agent's own files
    #[arg(long, value_name = "NAME")]
    pub agent: Option<AgentName>,

    /// Where it holds [default: every project; in an agent, where the thing is declared]
    #[arg(long)]
    pub scope: Option<AgentScope>,
}

#[derive(Args)]
pub struct ServerArg {
    #[arg(add = ArgValueCandidates::new(server_ids))]
    pub id: String,
}

#[derive(Args)]
pub struct ServerArgs {
    /// Server ids or plugin names
    #[arg(required = true, value_name = "ID", add = ArgValueCandidates::new(server_ids))]
    pub ids: Vec<String>,
}

fn parse_timeout(text: &str) -> Result<Duration, &'static str> {
    match text.parse() {
        Ok(seconds) if TIMEOUT_SECONDS.contains(&seconds) => Ok(Duration::from_secs_f64(seconds)),
        _ => Err("write a number of seconds, from 0.05 to 86400"),
    }
}
