//! What a user sees before confirming: what a plugin would run, and what an update changes in that.

pub(super) mod additions;

use std::collections::BTreeMap;
use std::fs;

use super::digest;
use crate::base::digest::sha256_hex;
use crate::base::{contain, text};
use crate::model::install::{PreviewLine, PreviewMark};
use crate::model::outline::Outline;
use crate::model::plugin::Skill;
use crate::model::server::{ServerId, ServerSpec};
use crate::sources::formats::Plugin;

pub const NOT_RUN_LABEL: &str = "Not run";

const MAX_PROBLEMS_SHOWN: usize = 8;

/// One thing that a server runs, connects to, sets or asks for. Lines are sorted by these fields.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct ServerFact {
    server_key: String,
    label: &'static str,
    text: String,
}

impl ServerFact {
    fn line(&self, mark: PreviewMark) -> PreviewLine {
        let text = format!("{}  ({})", self.text, self.server_key);
        PreviewLine::new(mark, self.label, text)
    }
}

pub(super) fn plain(label: &'static str, text: impl Into<String>) -> PreviewLine {
    PreviewLine::new(PreviewMark::Plain, label, text)
}

pub(super) fn warning(label: &'static str, text: impl Into<String>) -> PreviewLine {
    PreviewLine::new(PreviewMark::Warning, label, text)
}

pub fn of_install(plugin: &Plugin) -> Vec<PreviewLine> {
    let mut lines = Vec::new();
    for fact in server_facts(plugin).keys() {
        lines.push(fact.line(PreviewMark::Plain));
    }
    if lines.is_empty() {
        lines.push(plain("Runs", "nothing: it declares no server"));
    }

    let skills = skill_names(plugin);
    if !skills.is_empty() {
        lines.push(plain("Skills", skills.join(", ")));
    }

    let not_run = &plugin.info.not_run;
    if !not_run.is_empty() {
        lines.push(plain(NOT_RUN_LABEL, not_run.join(", ")));
    }
    lines
}

pub fn of_update(old: &Plugin, new: &Plugin) -> Vec<PreviewLine> {
    let mut lines = server_changes(old, new);
    if lines.is_empty() {
        lines.push(plain("Servers", "no command, URL or variable changes"));
    }

    lines.extend(skill_changes(old, new));
    lines
}

/// The ids of the plugin's servers that others already hold, and the plugin's own problems.
pub fn warnings(plugin: &Plugin, outline: &Outline) -> Vec<PreviewLine> {
    let mut lines = id_collisions(plugin, outline);
    lines.extend(problems(plugin));
    lines
}

/// Each fact of the plugin's valid servers, with the value behind it. A value may be a secret, so
/// it is only compared, and never shown.
fn server_facts(plugin: &Plugin) -> BTreeMap<ServerFact, String> {
    // A staged release and an installed one lie in different folders, which is not a change.
    let root = contain::resolve(&plugin.info.path).unwrap_or_default();
    let root = root.to_string_lossy();
    let without_root = |text: &str| text.replace(root.as_ref(), "${PLUGIN_ROOT}");

    let mut facts = BTreeMap::new();
    for entry in &plugin.entries {
        let Ok(spec) = &entry.spec else {
            continue;
        };
        let mut add = |label: &'static str, text: &str, hidden_value: &str| {
            let fact = ServerFact {
                server_key: entry.key.clone(),
                label,
                text: without_root(text),
            };
            facts.insert(fact, without_root(hidden_value));
        };

        let is_local = matches!(spec, ServerSpec::Local(_));
        let endpoint_label = if is_local { "Runs" } else { "Connects" };
        let setting_label = if is_local { "Sets" } else { "Sends" };

        add(endpoint_label, &spec.describe(), &spec.endpoint_identity());
        if let ServerSpec::Remote(remote) = spec
            && let Some(helper) = &remote.headers_helper
        {
            let text = format!("{}, for its headers, once you allow it", helper.describe());
            add("Runs", &text, &helper.command);
        }
        for (name, value) in spec.settings() {
            add(setting_label, name, &value.to_string());
        }
        for name in spec.required_variables() {
            add("Wants", name, "");
        }
        for name in spec.optional_variables() {
            add("Accepts", name, "");
        }
    }
    facts
}

fn server_changes(old: &Plugin, new: &Plugin) -> Vec<PreviewLine> {
    let old_facts = server_facts(old);
    let new_facts = server_facts(new);

    let mut lines = Vec::new();
    for (fact, old_value) in &old_facts {
        match new_facts.get(fact) {
            None => lines.push(fact.line(PreviewMark::Removed)),
            Some(new_value) if new_value != old_value => {
                let mut line = fact.line(PreviewMark::Warning);
                line.text.push_str(", with another hidden value");
                lines.push(line);
            }
            Some(_) => {}
        }
    }

    for fact in new_facts.keys() {
        if !old_facts.contains_key(fact) {
            lines.push(fact.line(PreviewMark::Added));
        }
    }
    lines
}

fn skill_changes(old: &Plugin, new: &Plugin) -> Vec<PreviewLine> {
    let old_skills = skill_names(old);
    let new_skills = skill_names(new);

    let mut lines = Vec::new();
    for skill in &old_skills {
        if !new_skills.contains(skill) {
            lines.push(PreviewLine::new(PreviewMark::Removed, "Skill", *skill));
        }
    }
    for skill in &new_skills {
        if !old_skills.contains(skill) {
            lines.push(PreviewLine::new(PreviewMark::Added, "Skill", *skill));
        }
    }

    for skill in &new.info.skills {
        let earlier = old.info.skills.iter().find(|it| it.name == skill.name);
        if earlier.is_some_and(|it| skill_digest(it, old) != skill_digest(skill, new)) {
            lines.push(warning("Skill", format!("{} has changed", skill.name)));
        }
    }
    lines
}

/// Of its folder. Where that is the whole plugin, of its text alone.
fn skill_digest(skill: &Skill, plugin: &Plugin) -> Option<String> {
    match skill.file.parent() {
        Some(folder) if folder != plugin.info.path => digest::of_release(folder, None).ok(),
        _ => Some(sha256_hex(&fs::read(&skill.file).ok()?)),
    }
}

fn skill_names(plugin: &Plugin) -> Vec<&str> {
    let skills = &plugin.info.skills;
    skills.iter().map(|skill| skill.name.as_str()).collect()
}

fn id_collisions(plugin: &Plugin, outline: &Outline) -> Vec<PreviewLine> {
    let name = &plugin.info.name;

    let mut lines = Vec::new();
    for entry in plugin.entries.iter().filter(|entry| entry.spec.is_ok()) {
        let id = ServerId::of_plugin(name, &entry.key);
        let rival = outline
            .contributed()
            .find(|row| row.id == id && row.origin.plugin() != Some(name));
        let Some(rival) = rival else {
            continue;
        };

        let holder = match rival.origin.plugin() {
            Some(other_plugin) => format!("the plugin {other_plugin}"),
            None => rival.own_file().to_string(),
        };
        let message = format!("the id {id} is also that of a server of {holder}");
        lines.push(warning("Collision", message));
    }
    lines
}

fn problems(plugin: &Plugin) -> Vec<PreviewLine> {
    let mut lines = Vec::new();
    for diagnostic in plugin.diagnostics.iter().take(MAX_PROBLEMS_SHOWN) {
        let place = diagnostic.place(&plugin.info.path);
        let message = format!("{place}: {}", diagnostic.message);
        lines.push(warning("Problem", message));
    }

    let left_out = plugin.diagnostics.len().saturating_sub(MAX_PROBLEMS_SHOWN);
    if left_out > 0 {
        let message = format!("and {}", text::count(left_out, "other"));
        lines.push(warning("Problem", message));
    }
    lines
}
