//! Fetches what a sync needs, and says all that it would do.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::SyncComparison;
use crate::model::install::{PreviewLine, PreviewMark};
use crate::model::outline::Outline;
use crate::model::roster::Difference;
use crate::model::scope::Switchable;
use crate::ops::OpResult;
use crate::ops::installs::{self, ProgressSink, Proposal};
use crate::ops::scope::agents_skills::{self, StraySkills};
use crate::sources::project::file;

pub struct SyncProposal {
    /// Empty if it would change nothing that needs a yes.
    pub preview: Vec<PreviewLine>,

    pub(super) comparison: SyncComparison,
    pub(super) plugins: Vec<Proposal>,

    /// The plugins that stay as they are.
    pub(super) failures: Vec<FailedPlugin>,

    /// What the preview says is to be on in the project. A yes is to nothing else.
    pub(super) switched_on: BTreeSet<Switchable>,

    pub(super) stray_skills: StraySkills,
}

pub(super) struct FailedPlugin {
    pub name: String,
    pub cause: String,
}

impl SyncProposal {
    pub fn overwrites_edits(&self) -> bool {
        self.plugins.iter().any(|plugin| plugin.overwrites_edits)
    }

    /// Leaves the plugins that were edited here as they are.
    pub fn spare_edits(&mut self) {
        for plugin in self.plugins.extract_if(.., |it| it.overwrites_edits) {
            self.failures.push(FailedPlugin {
                name: plugin.name,
                cause: "it has local edits; --force replaces them".to_owned(),
            });
        }
    }

    pub fn question(&self) -> &'static str {
        if self.overwrites_edits() {
            "Do all of this, and replace your edits?"
        } else {
            "Do all of this? Servers run with your rights."
        }
    }
}

/// A plugin that cannot be fetched does not hold up the others.
pub async fn propose(comparison: SyncComparison, progress: ProgressSink) -> OpResult<SyncProposal> {
    let backend = comparison.backend.clone();
    let mut proposal = SyncProposal {
        preview: Vec::new(),
        plugins: Vec::new(),
        failures: Vec::new(),
        switched_on: BTreeSet::new(),
        stray_skills: StraySkills::default(),
        comparison,
    };

    proposal.fetch_plugins(progress).await?;
    proposal.preview_switches().await?;

    if proposal.comparison.is_projects() {
        proposal.stray_skills = agents_skills::find(&backend, Vec::new()).await?;
        for skill in &proposal.stray_skills.to_switch_off {
            let (name, agent) = (&skill.name, skill.agent.title());
            let text = format!("the skill `{name}`, in {agent}'s settings for this project");
            let line = PreviewLine::new(PreviewMark::Removed, "Off", text);
            proposal.preview.push(line);
        }
    }
    Ok(proposal)
}

impl SyncProposal {
    async fn fetch_plugins(&mut self, progress: ProgressSink) -> OpResult<()> {
        let comparison = &self.comparison;
        let outline = comparison.backend.outline().await?;

        let differences = comparison.differences.iter();
        let names = Vec::from_iter(differences.filter_map(Difference::plugin_to_fetch));

        for (index, &name) in names.iter().enumerate() {
            let step = format!("{name} ({} of {})", index + 1, names.len());
            let progress = progress.clone();
            let numbered = Arc::new(move |status: &str| progress(&format!("{step}: {status}")));

            let installer = installs::installer(&comparison.backend, numbered);
            let pin = &comparison.roster.pins[name];
            let proposed = installer.propose_pinned(name, pin, comparison.folder(), &outline);

            match proposed.await {
                Ok(plugin) => {
                    self.preview.extend(plugin_lines(&plugin, comparison));
                    self.plugins.push(plugin);
                }
                Err(error) => self.failures.push(FailedPlugin {
                    name: name.to_owned(),
                    cause: format!("{error:#}"),
                }),
            }
        }
        Ok(())
    }

    async fn preview_switches(&mut self) -> OpResult<()> {
        self.preview.extend(switch_lines(&self.comparison));
        if !self.comparison.is_projects() {
            return Ok(());
        }

        let backend = self.comparison.backend.clone();
        let outline = backend.outline().await?;
        let folder = self.comparison.folder().to_owned();
        let rules = backend.blocking(move |it| Ok(file::rules(it.workspace(), &folder)));
        let agreed = rules.await?.agreed;

        // Not by the differences, which say nothing of a plugin's parts until it is installed.
        for thing in self.comparison.roster.wanted() {
            let is_widened =
                outline.project_only.contains(thing) || matches!(thing, Switchable::Tool { .. });
            if is_widened && !agreed.contains(thing) {
                self.preview.extend(widening_lines(thing, &outline));
                self.switched_on.insert(thing.clone());
            }
        }
        Ok(())
    }
}

fn plugin_lines(plugin: &Proposal, comparison: &SyncComparison) -> Vec<PreviewLine> {
    let mut lines = vec![PreviewLine::new(
        PreviewMark::Added,
        "Plugin",
        &plugin.title,
    )];
    lines.extend(plugin.preview.iter().cloned());

    if comparison.is_projects() {
        lines.push(if plugin.replaces() {
            let text = "there is one copy of it, so your other projects get this release too";
            PreviewLine::new(PreviewMark::Warning, "Reach", text)
        } else {
            PreviewLine::new(
                PreviewMark::Plain,
                "Reach",
                "only the projects that name it",
            )
        });
    }
    lines
}

fn switch_lines(comparison: &SyncComparison) -> Vec<PreviewLine> {
    let mut lines = Vec::new();
    for difference in &comparison.differences {
        let mark = match difference {
            Difference::OtherPosition { is_on: true, .. }
            | Difference::OtherScope {
                is_project_only: false,
                ..
            } => PreviewMark::Added,
            Difference::OtherPosition { .. } | Difference::OtherScope { .. } => {
                PreviewMark::Removed
            }
            _ => continue,
        };
        lines.push(PreviewLine::new(mark, "Switch", difference.to_string()));
    }
    lines
}

fn widening_lines(thing: &Switchable, outline: &Outline) -> Vec<PreviewLine> {
    let text = format!("{thing}, in this project");
    let mut lines = vec![PreviewLine::new(PreviewMark::Added, "On", text)];

    let servers = outline.servers.iter().filter(|row| match thing {
        Switchable::Plugin(name) => row.origin.plugin() == Some(name),
        Switchable::Server(id) => row.id == *id,
        Switchable::Skill(_) | Switchable::Tool { .. } => false,
    });
    for endpoint in servers.filter_map(|row| row.endpoint.as_ref()) {
        lines.push(PreviewLine::new(PreviewMark::Plain, "Server", endpoint));
    }
    lines
}
