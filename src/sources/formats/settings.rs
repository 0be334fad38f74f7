//! Works out which settings a plugin's servers use.

use std::collections::{BTreeMap, BTreeSet};

use super::entry::ServerEntry;
use crate::model::setting::DeclaredSetting;

/// Those of `described` that a server reads, and then the variables that no manifest describes.
pub fn in_use(described: Vec<DeclaredSetting>, entries: &[ServerEntry]) -> Vec<DeclaredSetting> {
    let mut users: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    let mut required = BTreeSet::new();
    let mut optional = BTreeSet::new();

    for entry in entries {
        let Ok(spec) = &entry.spec else {
            continue;
        };
        required.extend(spec.required_variables());
        optional.extend(spec.optional_variables());

        // Such as `HOME`, which nobody has to be asked for.
        for variable in spec.variables().filter(|it| it.is_inherited) {
            optional.remove(variable.name.as_str());
        }

        let read = spec.variables().map(|variable| variable.name.as_str());
        for name in read.chain(spec.optional_variables()) {
            users.entry(name).or_default().insert(&entry.key);
        }
    }

    let undescribed = required.union(&optional);
    let undescribed = undescribed.map(|name| DeclaredSetting::undescribed(name, false));

    let mut settings = Vec::new();
    for mut setting in described.into_iter().chain(undescribed) {
        if let Some(servers) = users.remove(setting.name.as_str()) {
            setting.servers = servers.into_iter().map(str::to_owned).collect();
            setting.is_required |= required.contains(setting.name.as_str());
            settings.push(setting);
        }
    }
    settings
}
