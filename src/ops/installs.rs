//! Installing, updating, rolling back and removing plugins.
//!
//! A change comes in two steps. Proposing it touches only a staging folder, and can be cancelled by
//! dropping it. The front end shows the proposal, and accepts it once the user has agreed.

use std::path::PathBuf;
use std::sync::Arc;

use super::{
    Backend, OpError, OpResult, blocking, delivery, names, pause, review, scope, switches,
};
use crate::base::diagnostic::Diagnostic;
use crate::model::scope::Switchable;
use crate::model::switch::{Position, Switch};
use crate::sources::credentials::Vault;
use crate::sources::install::preview::NOT_RUN_LABEL;
use crate::sources::install::{Installer, source};
use crate::sources::project::{self, consent};
use crate::sources::saved_logs::SavedLogs;
use crate::sources::workspace::records::Records;
use crate::sources::workspace::{self, settings};

pub use crate::sources::install::source::{InstallTarget, SourceOptions};
pub use crate::sources::install::{DiscoveredPlugin, Proposal, SeveralPlugins, Update};

/// Is told, a line at a time, what slow work is doing.
pub type ProgressSink = Arc<dyn Fn(&str) + Send + Sync>;

/// How a plugin starts out. An update leaves the switch as it is.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct InitialState {
    pub is_disabled: bool,

    /// It is on only in the projects that name it.
    pub is_project_only: bool,
}

impl InitialState {
    /// Who installs a plugin for a project wants it there, whatever its author asks.
    pub fn disables(self, proposal: &Proposal) -> bool {
        self.is_disabled || (proposal.starts_disabled && !self.is_project_only)
    }
}

/// What becomes of a plugin's data when the plugin is removed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DataFate {
    Keep,
    Delete,
}

pub struct RemovedPlugin {
    /// Where its data stays, if it has any.
    pub kept_data: Option<PathBuf>,
}

/// What a typed source stands for: a folder, a git URL, `owner/repo` or `name@marketplace`.
pub async fn parse_source(
    backend: &Backend,
    typed: String,
    options: SourceOptions,
) -> OpResult<InstallTarget> {
    backend
        .blocking(move |backend| {
            source::parse(&typed, &options, backend.host()).map_err(OpError::invalid)
        })
        .await
}

pub async fn propose_install(
    backend: &Backend,
    target: InstallTarget,
    name: Option<String>,
    progress: ProgressSink,
) -> OpResult<Proposal> {
    let outline = backend.outline().await?;
    let installer = installer(backend, progress);
    let proposal = installer.propose_install(target, name, &outline).await?;
    with_reach(backend, proposal).await
}

/// Adds to the preview which of the plugin's parts would reach which linked agent.
async fn with_reach(backend: &Backend, mut proposal: Proposal) -> OpResult<Proposal> {
    backend
        .blocking(move |backend| {
            let lines = delivery::preview_plugin(backend, &proposal.plugin, proposal.servers);
            if !lines.is_empty() {
                // They say it for each agent.
                proposal.preview.retain(|line| line.label != NOT_RUN_LABEL);
                proposal.preview.extend(lines);
            }
            Ok(proposal)
        })
        .await
}

/// The plugins that plugdeck installed, and so can update.
pub async fn updatable(backend: &Backend) -> OpResult<Vec<String>> {
    backend
        .blocking(|backend| {
            let records = Records::read(backend.workspace())?;
            let mut names = workspace::plugin_names(backend.workspace()).unwrap_or_default();
            names.retain(|name| records.plugins.contains_key(name));
            Ok(names)
        })
        .await
}

/// The plugins of which there is a record and no folder, as after copying only the records.
pub async fn recorded_but_absent(backend: &Backend) -> OpResult<Vec<String>> {
    backend
        .blocking(|backend| {
            let folder = backend.workspace().plugins_dir();
            let records = Records::read(backend.workspace())?;

            let is_absent = |name: &String| folder.join(name).symlink_metadata().is_err();
            Ok(records.plugins.into_keys().filter(is_absent).collect())
        })
        .await
}

pub async fn propose_update(
    backend: &Backend,
    name: &str,
    progress: ProgressSink,
) -> OpResult<Update> {
    let outline = backend.outline().await?;
    let installer = installer(backend, progress);

    match installer.propose_update(name, &outline).await? {
        Update::Available(proposal) => {
            let proposal = with_reach(backend, *proposal).await?;
            Ok(Update::Available(Box::new(proposal)))
        }
        none => Ok(none),
    }
}

pub async fn propose_rollback(backend: &Backend, name: &str) -> OpResult<Proposal> {
    names::require_plugin(backend, name).await?;
    let outline = backend.outline().await?;
    let installer = quiet_installer(backend);
    let proposal = installer.propose_rollback(name, &outline).await?;
    with_reach(backend, proposal).await
}

/// Returns what the user should know of it.
pub async fn accept(
    backend: &Backend,
    proposal: Proposal,
    state: InitialState,
) -> OpResult<Vec<String>> {
    // Before any server is stopped, since it is slow.
    let installer = quiet_installer(backend);
    let note = installer.add_dependencies(&proposal).await;

    let mut pause = None;
    if proposal.replaces() {
        pause = Some(pause::stop_servers(backend, &proposal.name).await?);
    } else {
        // First, so that it is never on where it should not be.
        set_project_only(backend, &proposal.name, state.is_project_only).await?;
    }

    let disables = state.disables(&proposal);
    let outcome = installer.accept(proposal, disables, pause.clone()).await;

    // While the pause lasts, so that the servers that come back are those of the new release.
    backend.apply().await;
    outcome?;
    Ok(Vec::from_iter(note))
}

/// Installs a plugin for the projects that name it, and names it in this one.
///
/// Returns what the user should know of that.
pub async fn accept_for_project(backend: &Backend, proposal: Proposal) -> OpResult<Vec<String>> {
    require_project(backend).await?;

    let switch = Switch::InProject(Switchable::Plugin(proposal.name.clone()));
    let state = InitialState {
        is_project_only: true,
        ..InitialState::default()
    };
    let mut notes = accept(backend, proposal, state).await?;

    let done = switches::set(backend, vec![switch], Position::On).await?;
    done.outcomes.into_iter().try_for_each(|it| it.map(drop))?;
    notes.extend(done.notes);
    Ok(notes)
}

/// Refuses where there is no project, or where its file could not be written for an error in it.
pub async fn require_project(backend: &Backend) -> OpResult<()> {
    backend
        .blocking(|backend| {
            let folder = scope::require_project(backend)?;
            let rules = project::file::rules(backend.workspace(), &folder);

            match rules.diagnostics.into_iter().find(Diagnostic::is_error) {
                Some(error) => Err(error.into_error().into()),
                None => Ok(()),
            }
        })
        .await
}

/// For a name that no plugin has. What an earlier plugin of the name was must not decide.
async fn set_project_only(backend: &Backend, name: &str, is_wanted: bool) -> OpResult<()> {
    let plugin = Switchable::Plugin(name.to_owned());
    let folder = backend.workspace().plugins_dir().join(name);

    let looked_up = plugin.clone();
    let is_settled = backend.blocking(move |backend| {
        let listed = workspace::settings(backend.workspace()).project_only;
        Ok(listed.contains(&looked_up) == is_wanted || folder.exists())
    });
    if is_settled.await? {
        return Ok(());
    }

    let position = Position::on_if(!is_wanted);
    let done = switches::set(backend, vec![Switch::EveryProject(plugin)], position).await?;
    done.outcomes.into_iter().try_for_each(|it| it.map(drop))
}

/// Why installing the plugin again would not bring its files back, if so. It reads every file.
pub async fn loss_by_removal(backend: &Backend, name: &str) -> Option<&'static str> {
    quiet_installer(backend).loss_by_removal(name).await
}

/// Removes a plugin and its credentials.
pub async fn remove(backend: &Backend, name: &str, data: DataFate) -> OpResult<RemovedPlugin> {
    names::require_plugin(backend, name).await?;
    let outline = backend.outline().await?;
    let pause = pause::stop_servers(backend, name).await?;

    let purges = data == DataFate::Delete;
    let outcome = quiet_installer(backend)
        .remove(name, purges, pause.clone())
        .await;
    backend.apply().await;
    outcome?;

    set_project_only(backend, name, false).await?;
    let mut servers = outline.servers.clone();
    servers.retain(|row| row.origin.plugin() == Some(name));
    servers.retain(|row| outline.server(row.id.as_str()) == Some(row));
    let ids = Vec::from_iter(servers.into_iter().map(|row| row.id));
    let removed = Switchable::Plugin(name.to_owned());
    backend
        .write(move |backend| {
            review::forget(backend, &ids);
            for id in &ids {
                SavedLogs::of(backend.workspace(), backend.host()).forget(id);
                settings::withdraw_helper(backend.workspace(), id)?;
            }
            Ok(consent::withdraw(backend.workspace(), &removed)?)
        })
        .await?;

    let data_dir = workspace::placement(backend.workspace(), name).data_dir();
    let kept_data = blocking(move || Ok(Some(data_dir).filter(|dir| dir.exists()))).await?;
    Ok(RemovedPlugin { kept_data })
}

/// Deletes the keychain entries that an earlier removal had to leave, as the keychain was locked.
pub async fn finish_earlier_removals(backend: &Backend) -> OpResult<()> {
    backend
        .blocking(|backend| Ok(Vault::new(backend.host()).delete_stranded()?))
        .await
}

/// Whether a plugin that is not installed has data from when it was.
pub async fn has_kept_data(backend: &Backend, name: &str) -> OpResult<bool> {
    let name = name.to_owned();
    backend
        .blocking(move |backend| Ok(quiet_installer(backend).has_kept_data(&name)))
        .await
}

pub async fn delete_kept_data(backend: &Backend, name: &str) -> OpResult<()> {
    Ok(quiet_installer(backend).purge_kept_data(name).await?)
}

pub(super) fn installer(backend: &Backend, progress: ProgressSink) -> Installer {
    Installer {
        workspace: backend.workspace().clone(),
        host: Arc::new(backend.host().clone()),
        reaper: backend.context.reaper.clone(),
        progress,
    }
}

pub(super) fn quiet_installer(backend: &Backend) -> Installer {
    installer(backend, Arc::new(|_| {}))
}
