//! One run of a command: what it works on, and how it ends.

use std::fmt::Display;
use std::sync::Arc;

use tokio::sync::OnceCell;

use super::output;
use crate::base::diagnostic::Code;
use crate::base::host::Host;
use crate::base::process::Reaper;
use crate::model::outline::Outline;
use crate::ops::{Backend, Engine, FolderFlags, OpError};

const MAX_SETTINGS_WARNINGS: usize = 5;

/// Whether what a command was asked about is well.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Well,
    NotWell,
}

impl Verdict {
    pub(super) fn well_if(is_well: bool) -> Self {
        if is_well { Self::Well } else { Self::NotWell }
    }

    pub fn exit_code(self) -> u8 {
        match self {
            Self::Well => 0,
            Self::NotWell => 1,
        }
    }
}

/// An error in how plugdeck was called, for which it exits with 2.
pub fn usage_error(why: impl Display) -> anyhow::Error {
    OpError::Invalid(format!("{why:#}")).into()
}

pub fn is_usage_error(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(OpError::Invalid(_)))
}

pub struct Invocation {
    pub(super) flags: FolderFlags,
    pub(super) host: Host,
    reaper: Arc<Reaper>,
    /// Opened on first use: `man`, for one, works without a workspace.
    backend: OnceCell<Backend>,
}

impl Invocation {
    pub fn new(flags: FolderFlags, host: Host, reaper: Arc<Reaper>) -> Self {
        Self {
            flags,
            host,
            reaper,
            backend: OnceCell::new(),
        }
    }

    pub async fn backend(&self) -> anyhow::Result<&Backend> {
        self.backend.get_or_try_init(|| self.open_backend()).await
    }

    /// For an adopted server, which must start at once, and whatever has become of the workspace.
    pub(super) async fn backend_for_loan(&self) -> anyhow::Result<&Backend> {
        let flags = self.flags.clone();
        let open = || Backend::open_for_loan(flags, self.host.clone(), self.reaper.clone());
        Ok(self.backend.get_or_try_init(open).await?)
    }

    /// Stops whatever servers the command has started, and says if an agent was left behind.
    pub async fn shut_down(&self) {
        if let Some(backend) = self.backend.get() {
            backend.shut_down().await;

            for failure in backend.delivery_failures().await {
                output::warn(&failure.message);
            }
        }
    }

    /// The workspace as it is on disk, after a warning of any mistake in its settings.
    pub(super) async fn outline(&self) -> anyhow::Result<Arc<Outline>> {
        let outline = self.backend().await?.outline().await?;
        warn_of_settings(&outline);
        Ok(outline)
    }

    /// For a command that needs no outline of its own.
    pub(super) async fn warn_of_settings(&self) -> anyhow::Result<()> {
        self.outline().await?;
        Ok(())
    }

    /// The running supervisor or else one of this command's own, after that warning.
    pub(super) async fn any_engine(&self) -> anyhow::Result<&Engine> {
        let engine = self.backend().await?.any_engine().await?;
        warn_of_settings(&engine.snapshot().outline);
        Ok(engine)
    }

    async fn open_backend(&self) -> anyhow::Result<Backend> {
        let flags = self.flags.clone();
        let backend = Backend::open(flags, self.host.clone(), self.reaper.clone()).await?;

        if let Err(error) = backend.recover().await {
            output::warn(&format!(
                "an interrupted install could not be cleared up: {error:#}"
            ));
        }

        backend.catch_up().await;
        Ok(backend)
    }
}

/// For commands that act on the settings without showing them: a mistake there must not pass in
/// silence.
pub(super) fn warn_of_settings(outline: &Outline) {
    let problems = outline
        .diagnostics
        .iter()
        .filter(|problem| problem.plugin.is_none() && problem.code != Code::NotDelivered);

    for problem in problems.take(MAX_SETTINGS_WARNINGS) {
        let place = problem.place(&outline.workspace.root);
        output::warn(&format!("{place}: {}; {}", problem.message, problem.help));
    }
}
