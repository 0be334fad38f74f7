//! Whom plugdeck speaks for, to one server.

use std::sync::Arc;

use serde_json::{Value, json};
use tokio::sync::watch;
use url::Url;

use crate::model::project::Project;

#[derive(Clone, Default)]
pub struct ClientRole {
    /// It stands in for the agent that lent the server, which gets the tools as they are listed.
    pub is_stand_in: bool,

    /// A legacy server is told that it may ask the agent's model.
    pub declares_sampling: bool,

    /// `None` for a server that gets none.
    pub roots: Option<Arc<Roots>>,
}

impl ClientRole {
    pub fn declares_roots(&self) -> bool {
        self.roots.as_ref().is_some_and(|roots| roots.is_declared)
    }
}

/// What one connection answers to `roots/list`.
pub struct Roots {
    /// If not, a server that asks all the same gets its answer.
    is_declared: bool,

    /// The project that the server was started for.
    own: Project,

    /// The project that it has been given as its root. From then on it works for no other.
    given: watch::Sender<Option<Project>>,
}

impl Roots {
    pub fn new(own: Project, is_declared: bool) -> Arc<Self> {
        Arc::new(Self {
            is_declared,
            own,
            given: watch::Sender::new(None),
        })
    }

    /// Settles the server's project, unless that is done: the caller's, if a call has made it ask.
    pub fn give(&self, caller: Option<&Project>) -> Project {
        let given = self.given();
        let project = given.unwrap_or_else(|| caller.unwrap_or(&self.own).clone());

        self.given.send_replace(Some(project.clone()));
        project
    }

    pub fn given(&self) -> Option<Project> {
        self.given.borrow().clone()
    }

    /// Resolves once the server has asked.
    pub async fn asked(&self) -> Project {
        let _ = self.given.subscribe().wait_for(Option::is_some).await;
        self.give(None)
    }
}

/// The result of `roots/list`.
pub fn roots_result(project: &Project) -> Value {
    let folder = project.folder();
    let uri = folder.and_then(|folder| Url::from_file_path(folder).ok());
    let roots = Vec::from_iter(uri.map(|uri| json!({ "uri": uri.as_str() })));
    json!({ "roots": roots })
}
