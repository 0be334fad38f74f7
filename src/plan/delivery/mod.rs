//! Decides which links should be in the linked agents' folders.

pub mod clashes;
mod names;
mod rules;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use self::names::{Candidate, Namer};
use crate::model::agent::AgentName;
use crate::model::delivery::{AgentReach, PartKind, PartRemark, Remark, Rival, skill_address};
use crate::model::scope::{ProjectRules, Switchable};
use crate::model::workspace::{SETTINGS_FILE, Workspace};
use crate::sources::delivery::links::LinkLayout;
use crate::sources::delivery::parts::{Deliverable, PluginContents};
use crate::sources::delivery::places;
use crate::sources::delivery::survey::{PartFolder, Recipient};
use crate::sources::workspace::delivered;

pub struct DeliveryPlanner<'a> {
    pub workspace: &'a Workspace,

    /// The enabled ones. An earlier one keeps a name that only one can have.
    pub plugins: &'a [PluginContents],

    /// `None` while the settings cannot be read. No skill is added then, since it may be off.
    pub disabled_skills: Option<&'a BTreeSet<String>>,

    pub project_only: &'a BTreeSet<Switchable>,
}

#[derive(Default)]
pub struct DeliveryPlan {
    pub layout: LinkLayout,

    /// By plugin, in the order of the recipients.
    pub reach: BTreeMap<String, Vec<AgentReach>>,
}

/// What one agent gets of each plugin, by the plugin's name.
type ReachByPlugin<'a> = BTreeMap<&'a str, AgentReach>;

impl<'a> DeliveryPlanner<'a> {
    pub fn plan(&self, recipients: &[Recipient]) -> DeliveryPlan {
        let mut plan = DeliveryPlan::default();
        for recipient in recipients {
            let mut reach = self.empty_reach(recipient);
            for (&kind, folder) in &recipient.folders {
                self.fill(recipient, kind, folder, &mut plan.layout, &mut reach);
            }
            if recipient.is_supplement {
                reach.retain(|name, reach| self.is_worth_telling(name, reach));
            }

            if recipients
                .iter()
                .any(|other| shows_namesakes_to(other, recipient))
            {
                reach.values_mut().for_each(mark_contested);
            }

            for (plugin, reach) in reach {
                plan.reach.entry(plugin.to_owned()).or_default().push(reach);
            }
        }

        if !recipients.is_empty() {
            let marked = delivered::plugins(self.workspace);
            let links = &mut plan.layout.links;
            links.insert(marked, self.workspace.plugins_dir());
        }
        plan
    }

    /// A plugin that is on everywhere already has a line for each agent.
    fn is_worth_telling(&self, plugin: &str, supplement: &AgentReach) -> bool {
        let is_project_only = self
            .project_only
            .contains(&Switchable::Plugin(plugin.to_owned()));
        is_project_only || !supplement.delivered.is_empty() || !supplement.remarks.is_empty()
    }

    fn allows(&self, rules: &ProjectRules, thing: &Switchable) -> bool {
        rules.ruling(thing, self.project_only).is_on()
    }

    fn allows_plugin(&self, rules: &ProjectRules, plugin: &str) -> bool {
        self.allows(rules, &Switchable::Plugin(plugin.to_owned()))
    }

    fn allows_part(&self, rules: &ProjectRules, candidate: Candidate<'_>) -> bool {
        let Candidate { plugin, part } = candidate;
        let skill = Switchable::skill(plugin, &part.name);

        self.allows_plugin(rules, plugin)
            && (part.kind != PartKind::Skill || self.allows(rules, &skill))
    }

    fn empty_reach(&self, recipient: &Recipient) -> ReachByPlugin<'a> {
        let delivery = &recipient.delivery;
        let project = delivery.project.as_ref().and_then(|path| path.file_name());

        let mut by_plugin = BTreeMap::new();
        for plugin in self.plugins {
            if !self.allows_plugin(&recipient.rules, &plugin.name) {
                continue;
            }

            let reach = AgentReach {
                agent: delivery.agent,
                project: project.map(|name| name.to_string_lossy().into_owned()),
                delivered: BTreeMap::new(),
                left_out: left_out(delivery.agent, plugin),
                remarks: Vec::new(),
            };
            by_plugin.insert(plugin.name.as_str(), reach);
        }
        by_plugin
    }

    fn fill(
        &self,
        recipient: &Recipient,
        kind: PartKind,
        folder: &PartFolder,
        layout: &mut LinkLayout,
        reach: &mut ReachByPlugin<'a>,
    ) {
        let agent = recipient.delivery.agent;

        // A running Claude Code notices a new skill only in a folder that was there at its start.
        if kind == PartKind::Skill && !recipient.is_supplement {
            layout.folders.insert(folder.path.clone());
        }

        let no_project = ProjectRules::default();
        let is_had_already = |candidate: &Candidate<'_>| {
            recipient.is_supplement && self.allows_part(&no_project, *candidate)
        };
        let (off, on): (Vec<_>, Vec<_>) = self
            .candidates(agent, kind)
            .filter(|candidate| !is_had_already(candidate))
            .partition(|it| self.is_off(*it) || !self.allows_part(&recipient.rules, *it));

        let mut namer = Namer::new(agent, folder, &on);
        let mut delivered = Vec::new();
        for &candidate in &on {
            let chosen = match self.objection(agent, candidate, folder) {
                Some(reason) => Err(Remark::Unfit(reason)),
                None => namer.choose(candidate).map_err(Remark::Shadowed),
            };
            let chosen = match chosen {
                Ok(chosen) => chosen,
                Err(remark) => {
                    add_remarks(reach, candidate, [remark]);
                    continue;
                }
            };

            self.add_link(agent, candidate, folder.path.join(chosen.link), layout);
            delivered.push(candidate);

            add_remarks(reach, candidate, chosen.remark);
            add_remarks(reach, candidate, rules::caveats(agent, candidate.part));
            if let Some(reach) = reach.get_mut(candidate.plugin) {
                *reach.delivered.entry(kind).or_default() += 1;
            }
        }

        if places::finds_nested_skills(agent) {
            for candidate in off {
                add_remarks(reach, candidate, stays_inside(candidate, &delivered));
            }
        }
    }

    fn candidates(&self, agent: AgentName, kind: PartKind) -> impl Iterator<Item = Candidate<'a>> {
        self.plugins.iter().flat_map(move |contents| {
            let plugin = contents.name.as_str();
            let parts = parts_for(agent, contents, kind);
            parts.map(move |part| Candidate { plugin, part })
        })
    }

    fn is_off(&self, Candidate { plugin, part }: Candidate<'_>) -> bool {
        let is_listed = |off: &BTreeSet<String>| off.contains(&skill_address(plugin, &part.name));
        part.kind == PartKind::Skill && self.disabled_skills.is_some_and(is_listed)
    }

    fn objection(
        &self,
        agent: AgentName,
        candidate: Candidate<'_>,
        folder: &PartFolder,
    ) -> Option<String> {
        if self.disabled_skills.is_none() && candidate.part.kind == PartKind::Skill {
            let target = self.target(agent, candidate);
            if !folder.links.values().any(|existing| *existing == target) {
                return Some(format!(
                    "{SETTINGS_FILE} cannot be read, and may switch it off"
                ));
            }
        }
        rules::objection(agent, candidate.part)
    }

    fn add_link(
        &self,
        agent: AgentName,
        candidate: Candidate<'_>,
        link: PathBuf,
        layout: &mut LinkLayout,
    ) {
        let target = self.target(agent, candidate);

        let source = self.source(candidate);
        if target != source {
            for entry in candidate.part.beside_manifest.iter().flatten() {
                layout.links.insert(target.join(entry), source.join(entry));
            }
        }
        layout.links.entry(link).or_insert(target);
    }

    /// Claude Code gets a skill without the manifest beside it, or it would run the whole plugin.
    fn target(&self, agent: AgentName, candidate: Candidate<'_>) -> PathBuf {
        if agent != AgentName::Claude || candidate.part.beside_manifest.is_none() {
            return self.source(candidate);
        }

        let folder = delivered::unwrapped_skills(self.workspace).join(candidate.plugin);
        folder.join(candidate.plain_link())
    }

    fn source(&self, candidate: Candidate<'_>) -> PathBuf {
        let mut source = delivered::plugins(self.workspace).join(candidate.plugin);
        source.extend(&candidate.part.path);
        source
    }
}

fn parts_for(
    agent: AgentName,
    plugin: &PluginContents,
    kind: PartKind,
) -> impl Iterator<Item = &Deliverable> {
    let parts = plugin.parts.iter();
    parts.filter(move |part| part.kind == kind && rules::is_in_its_format(agent, part))
}

/// The sorts of part that the plugin has, and the agent cannot take.
fn left_out(agent: AgentName, plugin: &PluginContents) -> Vec<String> {
    let mut labels = plugin.not_run.clone();

    for kind in PartKind::ALL {
        let is_declared = labels.iter().any(|label| label == kind.folder());
        labels.retain(|label| label != kind.folder());

        let has_any = plugin.parts.iter().any(|part| part.kind == kind);
        let takes_any = places::kinds_taken(agent).contains(&kind)
            && parts_for(agent, plugin, kind).next().is_some();
        if (is_declared || has_any) && !takes_any {
            labels.push(format!("{}s", kind.word()));
        }
    }
    labels
}

/// Whether `reader` also loads the folder in which `holder` gets both of two plugins' namesakes.
fn shows_namesakes_to(holder: &Recipient, reader: &Recipient) -> bool {
    let skills = holder.delivery.folder.join(PartKind::Skill.folder());

    rules::tells_namesakes_apart(holder.delivery.agent, PartKind::Skill)
        && !rules::tells_namesakes_apart(reader.delivery.agent, PartKind::Skill)
        && reader.delivery.other_skill_folders.contains(&skills)
}

/// A skill that was kept out of the agent's own folder reaches it all the same.
fn mark_contested(reach: &mut AgentReach) {
    for part in &mut reach.remarks {
        if part.kind == PartKind::Skill
            && let Remark::Shadowed(rival @ Rival::Plugin(_)) = &part.remark
        {
            part.remark = Remark::Contested(rival.clone());
        }
    }
}

fn stays_inside(off: Candidate<'_>, delivered: &[Candidate<'_>]) -> Option<Remark> {
    let holds_it = |outer: &&Candidate<'_>| {
        outer.plugin == off.plugin && off.part.path.starts_with(&outer.part.path)
    };
    let outer = delivered.iter().find(holds_it)?;
    Some(Remark::StaysInside(outer.part.name.clone()))
}

fn add_remarks(
    reach: &mut ReachByPlugin<'_>,
    candidate: Candidate<'_>,
    remarks: impl IntoIterator<Item = Remark>,
) {
    let about_part = |remark| PartRemark {
        kind: candidate.part.kind,
        name: candidate.part.name.clone(),
        remark,
    };

    if let Some(reach) = reach.get_mut(candidate.plugin) {
        reach.remarks.extend(remarks.into_iter().map(about_part));
    }
}
