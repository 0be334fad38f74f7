//! Narrows the workspace's outline to what one project gets.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::differences;
use crate::base::diagnostic::{Code, Diagnostic};
use crate::model::outline::{Eligibility, Outline, PluginRow, ServerRow};
use crate::model::plugin::PluginState;
use crate::model::scope::{ProjectRules, Ruling, Switchable};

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
