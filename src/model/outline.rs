//! The part of a plan that holds no secret: a row for each plugin and server.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::base::diagnostic::{Diagnostic, lossy_path};
use crate::model::agent::{AgentItem, AgentName, AgentRow};
use crate::model::credentials::CredentialSummary;
use crate::model::delivery::AgentReach;
use crate::model::install::Record;
use crate::model::plugin::PluginInfo;
use crate::model::scope::{Ruling, Switchable};
use crate::model::server::{ServerId, ServerOrigin, Transport, Tuning};
use crate::model::workspace::{MCP_FILE, OwnServersFile, Workspace};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Outline {
    pub workspace: Workspace,

    pub connect_on_start: bool,
    pub records_usage: bool,
    pub global_max_tools: Option<usize>,
    pub own_servers_file: OwnServersFile,

    /// Tools are capped and rated as today's Vellum does it.
    pub follows_vellum: bool,

    /// What is on only in the projects that name it.
    pub project_only: BTreeSet<Switchable>,

    pub plugins: Vec<PluginRow>,

    /// Plugins' servers in the plugins' order, then the workspace's own, then the agents'.
    pub servers: Vec<ServerRow>,

    pub diagnostics: Vec<Diagnostic>,

    /// Each process reads these for itself, in its own project, so they never cross the socket.
    #[serde(skip)]
    pub agents: Vec<AgentRow>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PluginRow {
    pub info: PluginInfo,

    /// How plugdeck installed it, if it did.
    pub record: Option<Record>,

    /// Its rows in [`Outline::servers`].
    pub servers: Range<usize>,

    /// The names of its skills that are switched off singly, everywhere or in this project.
    pub disabled_skills: Vec<String>,

    /// One that this leaves off has the state `Disabled`.
    pub ruling: Ruling,

    /// By name, for the skills in which the project has a say.
    pub skill_rulings: BTreeMap<String, Ruling>,

    /// What each linked agent gets of it, while it is enabled.
    pub reach: Vec<AgentReach>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ServerRow {
    pub id: ServerId,
    pub origin: ServerOrigin,

    /// Its entry's name in the file that declares it.
    pub key: String,

    pub transport: Option<Transport>,
    pub eligibility: Eligibility,

    /// On the server itself, whatever that on its plugin is.
    pub ruling: Ruling,

    #[serde(serialize_with = "lossy_path")]
    pub file: PathBuf,
    pub line: usize,

    /// The command line or URL, without secrets.
    pub endpoint: Option<String>,

    /// The names of its declared variables or headers.
    pub setting_names: Vec<String>,

    /// The variables that it can use, and starts without.
    pub optional_variables: Vec<String>,

    /// The variables that its placeholders read, for the question before an agent's server starts.
    #[serde(skip)]
    pub read_variables: Vec<String>,

    pub uses_project: bool,

    pub tuning: Tuning,
    pub credentials: Option<CredentialSummary>,

    /// Why credentials that might be expected are not handed to it.
    pub withheld: Option<String>,

    /// What it was given under an earlier command or URL, and may be given again.
    pub earlier_secrets: Option<CredentialSummary>,

    pub headers_helper: Option<ShownHelper>,

    /// For an agent's own server.
    #[serde(skip)]
    pub agent_item: Option<AgentItem>,
}

/// A server's `headersHelper`, as the user is asked about it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ShownHelper {
    /// Without secrets.
    pub command: String,

    /// What a yes is stored as.
    pub digest: String,

    pub is_allowed: bool,
}

/// Whether a server may run, and if not, why.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Eligibility {
    Runnable,

    /// The variables that the user has yet to give.
    MissingVariables(Vec<String>),

    /// A project's files declare it, and it waits for a first yes to the entry of this digest.
    Unapproved(String),

    PluginDisabled,

    /// By its own entry, by its agent's switch, or by the project.
    Disabled,

    Invalid(String),
    Skipped(String),

    /// One of the user's own servers has the same id, and replaces it.
    Overridden,
}

impl ServerRow {
    pub fn is_local(&self) -> bool {
        self.transport == Some(Transport::Stdio)
    }

    pub fn unallowed_helper(&self) -> Option<&ShownHelper> {
        self.headers_helper.as_ref().filter(|it| !it.is_allowed)
    }

    /// Whether it is one of the user's own in `mcp.json`, which has no place for a switch.
    pub fn is_in_mcp_file(&self) -> bool {
        self.origin == ServerOrigin::Workspace && self.file.ends_with(MCP_FILE)
    }

    /// For one of the user's own servers.
    pub fn own_file(&self) -> OwnServersFile {
        if self.is_in_mcp_file() {
            OwnServersFile::Mcp
        } else {
            OwnServersFile::Config
        }
    }

    /// Whether it is an agent's own server that runs under the supervisor.
    pub fn is_adopted(&self) -> bool {
        self.agent_item
            .as_ref()
            .is_some_and(|item| item.adoption.is_some())
    }

    /// Whether it is one of the workspace's servers, as opposed to an entry that gives none.
    pub fn is_contributed(&self) -> bool {
        matches!(
            self.eligibility,
            Eligibility::Runnable
                | Eligibility::MissingVariables(_)
                | Eligibility::Unapproved(_)
                | Eligibility::Disabled
        )
    }
}

impl Outline {
    /// One with no rows and no settings.
    pub fn empty(workspace: Workspace) -> Self {
        Self {
            workspace,
            connect_on_start: false,
            records_usage: false,
            global_max_tools: None,
            own_servers_file: OwnServersFile::default(),
            follows_vellum: false,
            project_only: BTreeSet::new(),
            plugins: Vec::new(),
            servers: Vec::new(),
            diagnostics: Vec::new(),
            agents: Vec::new(),
        }
    }

    /// The ruling that keeps a server off or on: its plugin's, unless that leaves it to its own.
    pub fn deciding_ruling(&self, server: &ServerRow) -> Ruling {
        if server.eligibility != Eligibility::PluginDisabled {
            return server.ruling;
        }

        let plugin = server.origin.plugin().and_then(|name| self.plugin(name));
        plugin.map(|plugin| plugin.ruling).unwrap_or_default()
    }

    pub fn own_servers(&self) -> impl Iterator<Item = &ServerRow> + Clone {
        self.servers
            .iter()
            .filter(|row| row.origin == ServerOrigin::Workspace)
    }

    pub fn contributed(&self) -> impl Iterator<Item = &ServerRow> {
        self.servers.iter().filter(|row| row.is_contributed())
    }

    /// The row that holds `id`, or else any that claims it.
    pub fn server(&self, id: &str) -> Option<&ServerRow> {
        self.servers
            .iter()
            .filter(|row| row.id.as_str() == id)
            .min_by_key(|row| !row.is_contributed())
    }

    pub fn agent(&self, name: AgentName) -> Option<&AgentRow> {
        self.agents.iter().find(|agent| agent.name == name)
    }

    pub fn plugin(&self, name: &str) -> Option<&PluginRow> {
        self.plugins.iter().find(|plugin| plugin.info.name == name)
    }
}
