//! Prepares the install of a plugin that the workspace does not have yet.

use anyhow::ensure;

use super::files::VELLUM_USER_DATA;
use super::proposal::ProposalKind;
use super::source::InstallTarget;
use super::stage::StagedRelease;
use super::transaction::{UserData, kept_data_dir};
use super::{Installer, Proposal, moves, preview};
use crate::base::diagnostic::Diagnostic;
use crate::base::text;
use crate::model::install::{PreviewLine, Record};
use crate::model::outline::Outline;
use crate::sources::formats::Plugin;

const MAX_DESCRIPTION_LENGTH: usize = 300;

impl Installer {
    pub async fn propose_install(
        &self,
        target: InstallTarget,
        name: Option<String>,
        outline: &Outline,
    ) -> anyhow::Result<Proposal> {
        let staged = match target {
            InstallTarget::Source(source) => self.stage(source, None, name).await?,
            InstallTarget::Listed {
                name: listed_name,
                marketplace,
            } => self.stage_listed(listed_name, marketplace, name).await?,
        };

        let warnings = preview::warnings(&staged.plugin, outline);
        self.run_blocking(move |installer| installer.install_proposal(staged, warnings))
            .await
    }

    /// Stages a marketplace's entry, under its listed name unless the user chose another.
    async fn stage_listed(
        &self,
        listed_name: String,
        marketplace: String,
        chosen_name: Option<String>,
    ) -> anyhow::Result<StagedRelease> {
        let address = format!("{listed_name}@{marketplace}");
        let listed = self.find_listed(&address).await?;
        let name = chosen_name.unwrap_or(listed_name);

        let mut staged = self.stage(listed.source, listed.entry, Some(name)).await?;
        staged.release.listing = listed.address;
        Ok(staged)
    }

    pub(super) fn install_proposal(
        &self,
        staged: StagedRelease,
        warnings: Vec<PreviewLine>,
    ) -> anyhow::Result<Proposal> {
        let plugin = staged.plugin;
        self.require_free_name(&plugin.info.name)?;
        require_something_loads(&plugin)?;

        let mut lines = Vec::new();
        if let Some(description) = &plugin.info.description {
            let description = text::clip(description, MAX_DESCRIPTION_LENGTH);
            lines.push(preview::plain("About", description));
        }
        lines.push(preview::plain("From", staged.release.to_string()));
        lines.extend(preview::of_install(&plugin));
        lines.extend(warnings);
        lines.extend(staged.notes);
        if plugin.starts_disabled {
            let message = "switched off, as its author asks, unless it is for a project";
            lines.push(preview::plain("Starts", message));
        }
        if self.has_kept_data(&plugin.info.name) {
            let message = "it gets the data that an earlier plugin of this name left";
            lines.push(preview::warning("Data", message));
            lines.extend(self.data_not_given_back(&plugin)?);
        }

        Ok(Proposal {
            starts_disabled: plugin.starts_disabled,
            dependencies: staged.dependencies,
            title: title(&plugin),
            servers: plugin.valid_servers(),
            plugin: plugin.info.clone(),
            name: plugin.info.name,
            preview: lines,
            overwrites_edits: false,
            kind: ProposalKind::Install,
            incoming: plugin.info.path,
            new_record: Record {
                installed_at: jiff::Timestamp::now(),
                release: staged.release,
                previous: None,
            },
            old_record: None,
            user_data: UserData::between(None, plugin.info.format),
            stage: Some(staged.stage),
        })
    }

    fn data_not_given_back(&self, plugin: &Plugin) -> anyhow::Result<Option<PreviewLine>> {
        if UserData::between(None, plugin.info.format) == UserData::Inside {
            return Ok(None);
        }

        let kept = kept_data_dir(&self.workspace, &plugin.info.name);
        let mut clashes = Vec::new();
        for part in VELLUM_USER_DATA {
            clashes.extend(moves::clashes(
                &kept.join(part),
                &plugin.info.path.join(part),
            )?);
        }

        let fate = format!("yours stays in {}", kept.display());
        Ok(preview::additions::of_clashes(&clashes, &kept, &fate))
    }
}

/// A plugin with errors may still be installed, as long as one server or skill of it loads.
fn require_something_loads(plugin: &Plugin) -> anyhow::Result<()> {
    let is_error = |diagnostic: &&Diagnostic| diagnostic.is_error();
    let Some(error) = plugin.diagnostics.iter().find(is_error) else {
        return Ok(());
    };

    let has_valid_server = plugin.entries.iter().any(|entry| entry.spec.is_ok());
    let has_skill = !plugin.info.skills.is_empty();
    ensure!(
        has_valid_server || has_skill,
        "nothing in the plugin loads: {}: {}",
        error.place(&plugin.info.path),
        error.explain()
    );
    Ok(())
}

fn title(plugin: &Plugin) -> String {
    let verb = ProposalKind::Install.verb();
    let version = plugin.info.version.as_deref().unwrap_or_default();
    let title = format!("{verb} {} {version}", plugin.info.name);
    title.trim_end().to_owned()
}
