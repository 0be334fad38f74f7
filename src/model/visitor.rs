//! A process that uses a supervisor, as it describes itself.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::base::host::Host;
use crate::model::loan::Loan;
use crate::model::project::Project;
use crate::model::server::{ServerId, Start};
use crate::model::status::DesiredState;

/// It holds secrets, and goes only to the supervisor.
#[derive(Clone, Serialize, Deserialize)]
pub struct Visitor {
    pub kind: VisitorKind,

    /// Its whole environment, which the servers that it starts draw on.
    pub variables: Vec<(OsString, OsString)>,

    pub project: Project,

    /// Where it was started. That project's switches hold while its own is unsettled.
    pub first_project: Project,

    /// For the servers that have no `start` setting. With `None`, it follows the agents that are
    /// there when it arrives.
    pub default_start: Option<Start>,

    /// Whether servers are to start for it. For a screen, `connectOnStart` must agree.
    pub is_engaged: bool,

    /// The one server that it serves, if not all.
    pub only: Option<ServerId>,

    /// A server that it brings along.
    pub loan: Option<Loan>,

    /// What the user had asked of its last supervisor.
    pub wishes: BTreeMap<ServerId, DesiredState>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum VisitorKind {
    Command,
    Screen,
    HttpGateway,
    StdioGateway,

    /// Keeps a new detached supervisor alive until whoever started it has attached.
    Launcher,
}

impl Visitor {
    /// One that starts nothing by arriving.
    pub fn new(kind: VisitorKind, host: &Host, project: Project) -> Self {
        Self {
            kind,
            variables: host.variables.clone().into_iter().collect(),
            first_project: project.clone(),
            project,
            default_start: None,
            is_engaged: false,
            only: None,
            loan: None,
            wishes: BTreeMap::new(),
        }
    }

    /// The folder of the project whose switches hold for it.
    pub fn ruling_folder(&self) -> Option<&Path> {
        match self.project {
            Project::Unsettled => self.first_project.folder(),
            Project::Folder(_) | Project::Absent => self.project.folder(),
        }
    }

    pub fn covers(&self, server: &ServerId) -> bool {
        self.only.as_ref().is_none_or(|only| only == server)
    }
}

impl VisitorKind {
    /// Whether the supervisor runs for as long as it is there.
    pub fn keeps_supervisor(self) -> bool {
        self != Self::Command
    }

    pub fn is_gateway(self) -> bool {
        matches!(self, Self::HttpGateway | Self::StdioGateway)
    }

    /// Whether it may run the supervisor in its own process while it is alone. What an agent has
    /// started may be killed or suspended at any moment.
    pub fn may_embed(self) -> bool {
        self != Self::StdioGateway
    }
}

impl fmt::Debug for Visitor {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.kind.fmt(formatter)
    }
}
