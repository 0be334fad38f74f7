//! Compares an outline with a roster. What only the files can tell, such as an edit, is left out.

use std::path::Path;

use crate::model::catalog::name::is_name_of;
use crate::model::outline::Outline;
use crate::model::roster::{Difference, Roster};
use crate::model::scope::{ProjectRules, Ruling, Switchable};

/// From a project's file. `outline` is that project's. What the file switches off is so at once.
pub fn from_project(outline: &Outline, rules: &ProjectRules) -> Vec<Difference> {
    let folder = rules.file.parent().unwrap_or(&rules.file);

    let mut differences = Vec::new();
    for thing in rules.roster.wanted() {
        differences.extend(of_files(outline, &rules.roster, folder, thing));

        let Some(standing) = outline.standing(thing) else {
            continue;
        };
        let awaits_its_place = matches!(thing, Switchable::Tool { .. })
            && !rules.agreed.contains(thing)
            && !is_kept(outline, thing);

        if standing.is_off_everywhere {
            differences.push(Difference::OffEverywhere(thing.clone()));
        } else if standing.ruling == Ruling::AwaitsSync || awaits_its_place {
            differences.push(Difference::Unagreed(thing.clone()));
        }
    }
    differences
}

/// From an export that lies in `folder`. `outline` is that of no project.
pub fn from_export(outline: &Outline, roster: &Roster, folder: &Path) -> Vec<Difference> {
    let mut differences = Vec::new();

    for (thing, &is_on) in &roster.switches {
        let of_files = of_files(outline, roster, folder, thing);
        let is_unobtainable = matches!(of_files, Some(Difference::Unobtainable(_)));
        if is_on || !is_unobtainable {
            differences.extend(of_files);
        }

        let Some(standing) = outline.standing(thing) else {
            continue;
        };
        let lacks_its_place = is_on && !is_kept(outline, thing);
        if standing.is_off_everywhere == is_on || lacks_its_place {
            let thing = thing.clone();
            differences.push(Difference::OtherPosition { thing, is_on });
        }
    }

    let lifted = outline.project_only.difference(&roster.project_only);
    let lifted = lifted.filter(|thing| roster.switches.contains_key(thing));
    for thing in roster
        .project_only
        .difference(&outline.project_only)
        .chain(lifted)
    {
        differences.push(Difference::OtherScope {
            thing: thing.clone(),
            is_project_only: roster.project_only.contains(thing),
        });
    }
    differences
}

fn of_files(
    outline: &Outline,
    roster: &Roster,
    folder: &Path,
    thing: &Switchable,
) -> Option<Difference> {
    let name = match thing {
        Switchable::Plugin(name) => name,
        Switchable::Server(id) => {
            // It may come with a plugin that is yet to be installed.
            let is_of_plugin = |name: &String| {
                let rest = id.as_str().strip_prefix(name);
                rest.is_some_and(|rest| rest.is_empty() || rest.starts_with("__"))
            };
            let is_known =
                outline.server(id.as_str()).is_some() || roster.pins.keys().any(is_of_plugin);
            return (!is_known).then(|| Difference::Unobtainable(thing.clone()));
        }
        Switchable::Skill(_) | Switchable::Tool { .. } => return None,
    };

    let (plugin, pin) = match (outline.plugin(name), roster.pins.get(name)) {
        (Some(plugin), Some(pin)) => (plugin, pin),
        (Some(_), None) => return None,
        (None, Some(_)) => return Some(Difference::Missing(name.clone())),
        (None, None) => return Some(Difference::Unobtainable(thing.clone())),
    };

    let installed = match &plugin.record {
        Some(record) if pin.is_met_by(&record.release, folder) => return None,
        Some(record) => format!("from {}", record.release),
        None => "not from any source that plugdeck knows".to_owned(),
    };
    Some(Difference::OtherRelease {
        plugin: name.clone(),
        installed,
        pinned: pin.to_string(),
    })
}

/// Only a tool has a place to lose.
fn is_kept(outline: &Outline, thing: &Switchable) -> bool {
    let Switchable::Tool { server, tool } = thing else {
        return true;
    };

    let row = outline.server(server.as_str());
    let mut kept = row.into_iter().flat_map(|row| &row.tuning.kept_tools);
    kept.any(|listed| is_name_of(listed, server, tool))
}
