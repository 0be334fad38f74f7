//! An engine with no workspace behind it, for a gateway that has to answer all the same.

use std::path::PathBuf;
use std::sync::Arc;

use super::{Command, Engine, EngineChannels};
use crate::base::host::Host;
use crate::model::call::CallError;
use crate::model::outline::Outline;
use crate::model::project::Project;
use crate::model::snapshot::Snapshot;
use crate::model::visitor::{Visitor, VisitorKind};
use crate::model::workspace::{Workspace, WorkspaceOrigin};

impl Engine {
    /// It has no server, and fails every request with `reason`.
    pub fn vacant(reason: String) -> Self {
        let visitor = Visitor::new(VisitorKind::StdioGateway, &Host::default(), Project::Absent);
        let mut channels = EngineChannels::new(visitor);
        let engine = channels.engine.clone();

        tokio::spawn(async move { refuse_commands(&mut channels, &reason).await });
        engine
    }
}

async fn refuse_commands(channels: &mut EngineChannels, reason: &str) {
    let stop = channels.engine.stop.clone();

    while let Some(Some(pending)) = stop.run_until_cancelled(channels.commands.recv()).await {
        let events = pending.responder.events;

        // An announcement that ended would be made again and again.
        if let Command::Announce { .. } = pending.command {
            tokio::spawn(async move { events.closed().await });
        } else {
            events.done(Err(CallError::Other(reason.to_owned())));
        }
    }
}

pub(super) fn empty_snapshot() -> Arc<Snapshot> {
    let outline = Outline::empty(Workspace {
        root: PathBuf::new(),
        origin: WorkspaceOrigin::Named,
        is_vellums: false,
    });
    Arc::new(Snapshot::at_rest(Arc::new(outline)))
}
