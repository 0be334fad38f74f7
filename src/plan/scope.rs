//! Narrows the workspace's outline to what one project gets.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::differences;
use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::text;
use crate::model::outline::{Eligibility, Outline, PluginRow, ServerRow};
use crate::model::plugin::PluginState;
use crate::model::scope::{ProjectRules, Ruling, Switchable};

/// Each unknown name is compared with every thing, so only this many are.
const MAX_NAMES_COMPARED: usize = 20;

/// `whole` is as planned, with everything on that is not off everywhere. This only takes away.
pub fn apply(whole: &Arc<Outline>, rules: &ProjectRules) -> Arc<Outline> {
    let says_nothing = rules.roster.switches.is_empty() && rules.diagnostics.is_empty();
    if says_nothing && whole.project_only.is_empty() {
        return whole.clone();
    }

    let mut outline = Outline::clone(whole);
    let project = ProjectScope {
        rules,
        project_only: &whole.project_only,
    };

    for plugin in &mut outline.plugins {
        project.rule_on_plugin(plugin, &mut outline.servers[plugin.servers.clone()]);
    }
    for server in &mut outline.servers {
        project.rule_on_server(server);
    }
    project.rule_on_tools(&mut outline.servers);

    let warnings = sync_warnings(&outline, rules);
    outline.diagnostics.extend(rules.diagnostics.clone());
    outline.diagnostics.extend(warnings);
    outline.diagnostics.extend(misspelt_names(whole, rules));
    Arc::new(outline)
}

struct ProjectScope<'a> {
    rules: &'a ProjectRules,
    project_only: &'a BTreeSet<Switchable>,
}

impl ProjectScope<'_> {
    fn ruling(&self, thing: &Switchable) -> Ruling {
        self.rules.ruling(thing, self.project_only)
    }

    fn rule_on_plugin(&self, plugin: &mut PluginRow, servers: &mut [ServerRow]) {
        let name = &plugin.info.name;

        for skill in &plugin.info.skills {
            let ruling = self.ruling(&Switchable::skill(name, &skill.name));
            if ruling.is_everywhere() || plugin.disabled_skills.contains(&skill.name) {
                continue;
            }

            plugin.skill_rulings.insert(skill.name.clone(), ruling);
            if !ruling.is_on() {
                plugin.disabled_skills.push(skill.name.clone());
            }
        }

        if plugin.info.state == PluginState::Disabled {
            return;
        }
        plugin.ruling = self.ruling(&Switchable::Plugin(name.clone()));
        if !plugin.ruling.is_on() {
            plugin.info.state = PluginState::Disabled;
            for server in servers {
                server.eligibility = Eligibility::PluginDisabled;
            }
        }
    }

    fn rule_on_server(&self, server: &mut ServerRow) {
        let may_run = match server.eligibility {
            Eligibility::Runnable | Eligibility::MissingVariables(_) => true,
            Eligibility::PluginDisabled => false,
            _ => return,
        };

        server.ruling = self.ruling(&Switchable::Server(server.id.clone()));
        if may_run && !server.ruling.is_on() {
            server.eligibility = Eligibility::Disabled;
        }
    }

    fn rule_on_tools(&self, servers: &mut [ServerRow]) {
        for thing in self.rules.roster.switches.keys().chain(self.project_only) {
            let Switchable::Tool { server, tool } = thing else {
                continue;
            };
            let ruling = self.ruling(thing);
            let is_kept = ruling.is_on() && self.rules.agreed.contains(thing);

            for row in servers.iter_mut().filter(|row| row.id == *server) {
                let tuning = &mut row.tuning;
                if !ruling.is_everywhere() {
                    tuning.tool_rulings.insert(tool.clone(), ruling);
                }
                if is_kept && !tuning.kept_tools.contains(tool) {
                    tuning.kept_tools.push(tool.clone());
                }
            }
        }
    }
}

/// A file may switch off what this machine does not have. But what nearly names a thing here is
/// more likely a slip, which leaves that thing on.
fn misspelt_names(outline: &Outline, rules: &ProjectRules) -> Vec<Diagnostic> {
    let mut known = Vec::from_iter(
        outline
            .servers
            .iter()
            .map(|row| Switchable::Server(row.id.clone())),
    );
    for PluginRow { info, .. } in &outline.plugins {
        known.push(Switchable::Plugin(info.name.clone()));
        known.extend(
            info.skills
                .iter()
                .map(|it| Switchable::skill(&info.name, &it.name)),
        );
    }
    known.retain(|thing| !rules.roster.switches.contains_key(thing));

    let switches = rules.roster.switches.iter();
    let unknown = switches.filter(|(thing, is_on)| !**is_on && outline.standing(thing).is_none());

    let mut warnings = Vec::new();
    for (thing, _) in unknown.take(MAX_NAMES_COMPARED) {
        let of_kind = known.iter().filter(|it| it.kind() == thing.kind());
        let addresses = Vec::from_iter(of_kind.map(Switchable::address));

        if let Some(meant) = text::nearest(&thing.address(), addresses.iter().map(String::as_str)) {
            let message = format!("{thing} is not here, so nothing is switched off");
            let help = format!("did you mean `{meant}`?");
            warnings.push(Diagnostic::warning(
                Code::InvalidName,
                &rules.file,
                message,
                help,
            ));
        }
    }
    warnings
}

fn sync_warnings(outline: &Outline, rules: &ProjectRules) -> Vec<Diagnostic> {
    let mut warnings = Vec::new();
    for difference in differences::from_project(outline, rules) {
        let help = difference.remedy();
        let help = help.as_deref().unwrap_or("run `plugdeck sync`");
        let message = difference.to_string();
        warnings.push(Diagnostic::warning(
            Code::OutOfSync,
            &rules.file,
            message,
            help,
        ));
    }
    warnings
}
