//! What an engine is about: the workspace's servers, or copies of the agents' own.
//!
//! The two never share a supervisor. So no gateway can offer an agent's server, and what is shown
//! of the agents goes by this process's project and variables, whoever owns the workspace.

use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use super::delivery;
use crate::base::diagnostic::Diagnostic;
use crate::base::host::Host;
use crate::model::agent::AgentName;
use crate::model::credentials::CredentialIndex;
use crate::model::project::Project;
use crate::model::workspace::Workspace;
use crate::plan::{self, AgentPlanner, Plan};
use crate::sources::agents::approvals::{self, Approvals};
use crate::sources::agents::{self, link};
use crate::sources::watch::{WatchList, WatchedPaths};
use crate::sources::workspace::{Inventory, Scanner, watch};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Subject {
    Workspace,
    EveryAgent,
    OneAgent(AgentName),
}

pub struct SubjectScanner {
    pub workspace: Workspace,
    subject: Subject,
    scanner: Scanner,
}

pub struct ScanOutcome {
    pub plan: Plan,
    pub files: ScannedFiles,
}

pub enum ScannedFiles {
    Workspace {
        inventory: Box<Inventory>,

        /// The parts of plugins that linked agents get.
        delivered: WatchedPaths,
    },
    Agents(WatchedPaths),
}

impl ScannedFiles {
    pub fn watch_list(self, credentials_folder: &Path) -> WatchList {
        match self {
            Self::Workspace {
                inventory,
                delivered,
            } => watch::list(&inventory, credentials_folder).and(delivered),
            Self::Agents(mut paths) => {
                paths.add_listing(credentials_folder);
                paths.into_list()
            }
        }
    }
}

impl SubjectScanner {
    pub fn new(workspace: Workspace, subject: Subject) -> Self {
        Self {
            scanner: Scanner::new(workspace.clone()),
            workspace,
            subject,
        }
    }

    pub fn next_scan_due(&self) -> Option<Instant> {
        self.scanner.next_scan_due()
    }

    /// `problems` are shown with those that the scan finds.
    pub fn scan(
        &mut self,
        credentials: &CredentialIndex,
        problems: Vec<Diagnostic>,
        host: &Host,
        project: &Project,
    ) -> ScanOutcome {
        let mut readings = match self.subject {
            Subject::Workspace => return self.scan_workspace(credentials, problems, host, project),
            Subject::EveryAgent => agents::read_all(host, project),
            Subject::OneAgent(name) => vec![agents::read(name, host, project)],
        };

        for reading in &mut readings {
            link::assess(reading, &self.workspace, host, project);
        }

        let planner = AgentPlanner {
            workspace: &self.workspace,
            credentials,
            approvals: &Approvals::read(host),
            host,
            project,
        };
        let plan = planner.plan(&readings, problems);

        let mut paths = WatchedPaths::default();
        paths.add_listing(&approvals::folder(host));
        for reading in &mut readings {
            paths.append(&mut reading.paths);
        }

        ScanOutcome {
            plan,
            files: ScannedFiles::Agents(paths),
        }
    }

    /// Also brings the linked agents' folders up to date, so that they are as the outline says.
    fn scan_workspace(
        &mut self,
        credentials: &CredentialIndex,
        problems: Vec<Diagnostic>,
        host: &Host,
        project: &Project,
    ) -> ScanOutcome {
        let mut inventory = self.scanner.scan();
        let mut report = delivery::follow(&mut self.scanner, &mut inventory, host);
        inventory.diagnostics.extend(problems);

        let mut plan = plan::plan(&inventory, credentials, host, project);
        report.add_to(Arc::make_mut(&mut plan.outline));

        ScanOutcome {
            plan,
            files: ScannedFiles::Workspace {
                inventory: Box::new(inventory),
                delivered: report.watched,
            },
        }
    }
}
