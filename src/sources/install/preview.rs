//! What a user needs to know before saying yes: what a plugin would run, and what an update changes about that.

use std::collections::BTreeMap;

use crate::base::{contain, text};
use crate::model::install::{PreviewLine, PreviewMark};
use crate::model::outline::Outline;
use crate::model::server::{ServerId, ServerSpec};
use crate::sources::formats::Plugin;

/// Each thing that a plugin runs, dials or asks for, with the hidden value by which a change in it shows.
fn behaviour(plugin: &Plugin) -> BTreeMap<(String, &'static str, String), String> {
    let root = contain::resolve(&plugin.info.path)
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned();
    // A staged release and an installed one lie in different folders, which is no change.
    let portable = |text: String| text.replace(&root, "${PLUGIN_ROOT}");
    let mut facts = BTreeMap::new();
    for (key, spec) in plugin
        .entries
        .iter()
        .filter_map(|entry| Some((&entry.key, entry.spec.as_ref().ok()?)))
    {
        let mut add = |label, text: String, value: String| {
            facts.insert((key.clone(), label, portable(text)), portable(value))
        };
        let (verb, setting) = if matches!(spec, ServerSpec::Local(_)) {
            ("Runs", "Sets")
        } else {
            ("Connects", "Sends")
        };
        add(verb, spec.describe(), spec.endpoint_identity());
        for (name, value) in spec.settings() {
            add(setting, name.clone(), value.to_string());
        }
        for name in spec.required_variables() {
            add("Wants", name.to_owned(), String::new());
        }
    }
    facts
}

pub fn of_install(plugin: &Plugin) -> Vec<PreviewLine> {
    let runs = behaviour(plugin).into_keys().map(|(key, label, text)| {
        PreviewLine::new(PreviewMark::Plain, label, format!("{text}  ({key})"))
    });
    let mut facts: Vec<PreviewLine> = runs.collect();
    if facts.is_empty() {
        facts.push(PreviewLine::new(
            PreviewMark::Plain,
            "Runs",
            "nothing: it declares no server",
        ));
    }
    let skills: Vec<&str> = plugin
        .info
        .skills
        .iter()
        .map(|skill| skill.name.as_str())
        .collect();
    facts.extend(
        (!skills.is_empty())
            .then(|| PreviewLine::new(PreviewMark::Plain, "Skills", skills.join(", "))),
    );
    let not_run = &plugin.info.not_run;
    facts.extend(
        (!not_run.is_empty())
            .then(|| PreviewLine::new(PreviewMark::Plain, "Not run", not_run.join(", "))),
    );
    facts
}

pub fn of_update(old: &Plugin, new: &Plugin) -> Vec<PreviewLine> {
    let (before, after) = (behaviour(old), behaviour(new));
    let mut facts = Vec::new();
    for (fact @ (key, label, text), value) in &before {
        match after.get(fact) {
            None => facts.push(PreviewLine::new(
                PreviewMark::Removed,
                label,
                format!("{text}  ({key})"),
            )),
            Some(now) if now != value => facts.push(PreviewLine::new(
                PreviewMark::Warning,
                label,
                format!("{text}  ({key}), with another hidden value"),
            )),
            Some(_) => {}
        }
    }
    let added = after.keys().filter(|fact| !before.contains_key(fact));
    facts.extend(added.map(|(key, label, text)| {
        PreviewLine::new(PreviewMark::Added, label, format!("{text}  ({key})"))
    }));
    if facts.is_empty() {
        facts.push(PreviewLine::new(
            PreviewMark::Plain,
            "Servers",
            "no command, URL or variable changes",
        ));
    }
    for (mark, here, there) in [
        (PreviewMark::Removed, old, new),
        (PreviewMark::Added, new, old),
    ] {
        let only_here = here
            .info
            .skills
            .iter()
            .filter(|skill| there.info.skills.iter().all(|it| it.name != skill.name));
        facts.extend(only_here.map(|skill| PreviewLine::new(mark, "Skill", &skill.name)));
    }
    facts
}

/// The plugin's problems, and the ids of its servers that others already hold.
pub fn warnings(plugin: &Plugin, workspace: &Outline) -> Vec<PreviewLine> {
    let name = &plugin.info.name;
    let ids = plugin
        .entries
        .iter()
        .filter(|entry| entry.spec.is_ok())
        .map(|entry| ServerId::of_plugin(name, &entry.key));
    let holders = ids.filter_map(|id| {
        workspace
            .contributed()
            .find(|row| row.id == id && row.origin.plugin() != Some(name))
    });
    let collisions = holders.map(|row| {
        let holder = row
            .origin
            .plugin()
            .map_or("config.json".to_owned(), |plugin| {
                format!("the plugin {plugin}")
            });
        PreviewLine::new(
            PreviewMark::Warning,
            "Collision",
            format!("the id {} is also that of a server of {holder}", row.id),
        )
    });
    let shown = plugin.diagnostics.iter().take(8);
    let problems = shown.map(|it| {
        PreviewLine::new(
            PreviewMark::Warning,
            "Problem",
            format!("{}: {}", it.place(&plugin.info.path), it.message),
        )
    });
    let more = plugin
        .diagnostics
        .len()
        .checked_sub(8)
        .filter(|more| *more > 0);
    let more = more.map(|more| {
        PreviewLine::new(
            PreviewMark::Warning,
            "Problem",
            format!("and {}", text::count(more, "other")),
        )
    });
    collisions.chain(problems).chain(more).collect()
}
