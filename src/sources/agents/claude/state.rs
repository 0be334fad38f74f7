//! The few parts of `.claude.json` that matter here. Most of that file is history.

use super::places::{ClaudePlaces, SERVERS};
use super::settings::{self, REJECTED_SERVERS};
use crate::base::document::{Document, Node};
use crate::sources::agents::AgentScan;

pub const DISABLED_SERVERS: &str = "disabledMcpServers";
const IS_TRUSTED: &str = "hasTrustDialogAccepted";

pub struct ClaudeState {
    pub document: Option<Document>,
    project_key: Option<String>,
}

impl ClaudeState {
    pub fn read(scan: &mut AgentScan<'_>, places: &ClaudePlaces) -> Self {
        let project = places.project.as_ref();
        let wanted = [SERVERS, DISABLED_SERVERS, REJECTED_SERVERS, IS_TRUSTED];
        let of_project = project.map(|project| wanted.map(|key| project.keys(key)));

        let mut parts: Vec<&[&str]> = vec![&[SERVERS]];
        parts.extend(of_project.iter().flatten().map(|keys| keys.as_slice()));

        Self {
            document: scan.document_parts(&places.state_file, &parts),
            project_key: project.map(|project| project.key.clone()),
        }
    }

    /// Whether the project's list `key` has this server.
    pub fn lists(&self, key: &str, server: &str) -> bool {
        settings::strings(self.of_project(key)).any(|listed| listed == server)
    }

    pub fn trusts_project(&self) -> bool {
        self.of_project(IS_TRUSTED).and_then(Node::as_bool) == Some(true)
    }

    fn of_project(&self, key: &str) -> Option<&Node> {
        let keys = ["projects", self.project_key.as_ref()?, key];
        self.document.as_ref()?.root.at(&keys)
    }
}
