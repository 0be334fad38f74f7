//! One running copy of a server, as it may be shown.

use serde::{Deserialize, Serialize};

use crate::model::project::Project;
use crate::model::status::Status;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct InstanceInfo {
    /// `None` for one that all projects share.
    pub project: Option<Project>,

    pub status: Status,

    /// The attached agents that have called it.
    pub users: Vec<String>,
}

impl InstanceInfo {
    pub fn pid(&self) -> Option<u32> {
        self.status.server_info()?.pid
    }
}
