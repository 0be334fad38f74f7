//! Words a plugin's reach, for its details and for previews.

use super::{AgentReach, PartKind, Remark};
use crate::base::text;
use crate::model::install::{PreviewLine, PreviewMark};

/// A plugin may have dozens of parts with the same remark.
const MAX_NAMES_SHOWN: usize = 6;

/// The parts of one kind that have the same remark, in the same agents.
struct RemarkGroup<'a> {
    kind: PartKind,
    remark: &'a Remark,
    names: Vec<&'a str>,
    agents: Vec<String>,
}

/// A line for each agent, and then one for each remark. Every agent gets the plugin's `servers`.
pub fn summarize(reaches: &[AgentReach], servers: usize) -> Vec<PreviewLine> {
    let mut lines = Vec::new();
    for reach in reaches {
        let text = format!("{}: {}", reach.recipient(), reach.contents(servers));
        lines.push(PreviewLine::new(PreviewMark::Plain, "Reaches", text));
    }

    lines.extend(group_remarks(reaches).iter().map(RemarkGroup::line));
    lines
}

impl AgentReach {
    pub fn recipient(&self) -> String {
        let agent = self.agent.title();
        match &self.project {
            Some(project) => format!("{agent} in {project}"),
            None => agent.to_owned(),
        }
    }

    fn contents(&self, servers: usize) -> String {
        let mut counts = Vec::new();
        if servers > 0 {
            counts.push(text::count(servers, "server"));
        }
        for (kind, &number) in &self.delivered {
            counts.push(text::count(number, kind.word()));
        }
        if counts.is_empty() {
            counts.push("nothing".to_owned());
        }

        let counts = counts.join(", ");
        if self.left_out.is_empty() {
            return counts;
        }
        format!("{counts}; not its {}", self.left_out.join(", "))
    }
}

fn group_remarks(reaches: &[AgentReach]) -> Vec<RemarkGroup<'_>> {
    let mut groups: Vec<RemarkGroup<'_>> = Vec::new();
    for group in reaches.iter().flat_map(groups_of_one) {
        let is_same =
            |other: &&mut RemarkGroup<'_>| other.is_about(&group) && other.names == group.names;
        match groups.iter_mut().find(is_same) {
            Some(same) => same.agents.extend(group.agents),
            None => groups.push(group),
        }
    }
    groups
}

fn groups_of_one(reach: &AgentReach) -> Vec<RemarkGroup<'_>> {
    let mut groups: Vec<RemarkGroup<'_>> = Vec::new();
    for part in &reach.remarks {
        let group = RemarkGroup {
            kind: part.kind,
            remark: &part.remark,
            names: vec![&part.name],
            agents: vec![reach.recipient()],
        };

        match groups.iter_mut().find(|other| other.is_about(&group)) {
            Some(same) => same.names.push(&part.name),
            None => groups.push(group),
        }
    }
    groups
}

impl RemarkGroup<'_> {
    fn is_about(&self, other: &Self) -> bool {
        self.kind == other.kind && self.remark == other.remark
    }

    fn line(&self) -> PreviewLine {
        let label = match self.remark {
            Remark::Renamed { .. } | Remark::Shadowed(_) | Remark::Contested(_) => "Clash",
            Remark::Unfit(_) => "Left out",
            Remark::NeedsPluginRoot => "Not whole",
            Remark::HasOwnHooks => "Hooks",
            Remark::StaysInside(_) => "Still on",
        };

        let shown = self.names.len().min(MAX_NAMES_SHOWN);
        let mut names = self.names[..shown].join(", ");
        if shown < self.names.len() {
            names += &format!(" and {} more", self.names.len() - shown);
        }

        let kind = self.kind.word();
        let plural = if self.names.len() == 1 { "" } else { "s" };
        let agents = self.agents.join(", ");
        let text = format!("{kind}{plural} {names}: {} ({agents})", self.remark);
        PreviewLine::new(PreviewMark::Warning, label, text)
    }
}
