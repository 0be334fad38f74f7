//! `settings`, and the questions for a plugin's settings at `install`.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::json;

use super::output::{self, Table};
use super::{CommandResult, Invocation, Verdict, prompt, usage_error};
use crate::base::host::Host;
use crate::base::text;
use crate::frontend::args::SettingsArgs;
use crate::model::outline::{Outline, PluginRow, ServerRow};
use crate::model::plugin::PluginInfo;
use crate::model::server::{NamedValue, ServerOrigin, TuningChange, TuningKey};
use crate::model::setting::DeclaredSetting;
use crate::ops::credentials::MAX_SECRET_BYTES;
use crate::ops::own_servers::{self, OwnEntryEdit};
use crate::ops::{Backend, names, plugin_settings, settings};

/// The keys for what is in the entry of one of the user's own servers.
const ENDPOINT_KEYS: [&str; 2] = ["command", "url"];
const VALUES_KEYS: [&str; 2] = ["env", "headers"];

/// What a name stands for: a plugin, a server, or a plugin and its only server.
struct SettingsOwner<'a> {
    plugin: Option<&'a PluginRow>,
    server: Option<&'a ServerRow>,
}

#[derive(Serialize)]
struct ShownSetting {
    key: String,

    /// `given` for a plugin's setting that may be a secret, and `missing` for one that it needs.
    value: String,

    description: String,
}

pub async fn settings(invocation: &Invocation, args: SettingsArgs) -> CommandResult {
    let backend = invocation.backend().await?;
    let outline = backend.outline().await?;
    let owner = find_owner(&outline, &args.name)?;

    if !args.changes.is_empty() {
        let changes = read_assignments(&args.changes).await?;
        change(backend, &owner, &changes).await?;

        for NamedValue { name, value } in &changes {
            let verb = if value.is_empty() { "cleared" } else { "set" };
            output::say(&format!("{verb} {name} of {}", args.name));
        }
        tell_of_missing(backend, &args.name).await?;
        super::credentials::tell_of_withheld(backend, |row| row.id.as_str() == args.name).await?;
        return Ok(Verdict::Well);
    }

    let values = match owner.plugin {
        Some(plugin) => plugin_settings::shown_values(backend, &plugin.info.name).await?,
        None => BTreeMap::new(),
    };
    let shown = describe(&outline, &owner, &values);
    if args.format.json {
        output::json(&json!({ "settings": shown }))?;
    } else {
        let mut table = Table::default();
        for it in &shown {
            table.row([&it.key, &it.value, &text::clip(&it.description, 100)]);
        }
        output::say(&table.render());
    }
    Ok(Verdict::Well)
}

fn find_owner<'a>(outline: &'a Outline, name: &str) -> anyhow::Result<SettingsOwner<'a>> {
    let server = names::find_server(outline, name);
    let of_server = server.as_ref().ok().and_then(|row| row.origin.plugin());
    let plugin = outline.plugin(of_server.unwrap_or(name));
    let plugin = plugin.filter(|it| !it.info.settings.is_empty());

    let server = match plugin {
        Some(_) => server.ok(),
        None => Some(server?),
    };
    Ok(SettingsOwner { plugin, server })
}

fn describe(
    outline: &Outline,
    owner: &SettingsOwner<'_>,
    values: &BTreeMap<String, String>,
) -> Vec<ShownSetting> {
    let mut shown = Vec::new();
    let mut add = |key: &str, value: &str, description: &str| {
        shown.push(ShownSetting {
            key: key.to_owned(),
            value: value.to_owned(),
            description: text::line(description).into_owned(),
        });
    };

    if let Some(plugin) = owner.plugin {
        for setting in &plugin.info.settings {
            let state = match plugin_settings::is_given(outline, plugin, setting) {
                true => values.get(&setting.name).map_or("given", String::as_str),
                false if setting.is_required => "missing",
                false => "",
            };
            add(&setting.name, state, &setting.explanation());
        }
    }

    if let Some(row) = owner.server {
        if row.origin == ServerOrigin::Workspace {
            let index = usize::from(!row.is_local());
            let endpoint = row.endpoint.as_deref().unwrap_or_default();
            add(ENDPOINT_KEYS[index], endpoint, "");
            add(
                VALUES_KEYS[index],
                &row.setting_names.join(" "),
                own_servers::VALUES_HELP,
            );
        }
        for key in TuningKey::ALL {
            add(key.word(), &key.value_in(&row.tuning), key.description());
        }
    }
    shown
}

/// One wrong key or value leaves everything as it is.
async fn change(
    backend: &Backend,
    owner: &SettingsOwner<'_>,
    changes: &[NamedValue],
) -> anyhow::Result<()> {
    let declared = owner.plugin.map_or(&[][..], |it| &it.info.settings);
    let own_server = owner
        .server
        .filter(|it| it.origin == ServerOrigin::Workspace);

    let mut given = Vec::new();
    let mut tuning = TuningChange::default();
    let mut edit = OwnEntryEdit::default();
    for named @ NamedValue { name, value } in changes {
        let tuning_key = TuningKey::ALL.into_iter().find(|it| it.word() == name);

        if declared.iter().any(|setting| setting.name == *name) {
            given.push(named.clone());
        } else if let Some(key) = tuning_key.filter(|_| owner.server.is_some()) {
            let demand = tuning.set(key, value);
            demand.map_err(|demand| usage_error(format!("{name} {demand}")))?;
        } else if own_server.is_some() && ENDPOINT_KEYS.contains(&name.as_str()) {
            edit.endpoint = Some(value.clone());
        } else if own_server.is_some() && VALUES_KEYS.contains(&name.as_str()) {
            edit.values = Some(value.clone());
        } else {
            let known = describe(&*backend.outline().await?, owner, &BTreeMap::new());
            let keys = known.iter().map(|it| it.key.as_str());
            return Err(usage_error(text::unknown_name("setting", name, keys)));
        }
    }

    if let Some(plugin) = owner.plugin.filter(|_| !given.is_empty()) {
        plugin_settings::give(backend, &plugin.info.name, &given).await?;
    }
    if let Some(row) = owner.server {
        settings::change(backend, row, edit, tuning).await?;
    }
    Ok(())
}

/// Each is `KEY=VALUE`. The error quotes none, since it may be a secret without its key.
pub async fn read_assignments(written: &[String]) -> anyhow::Result<Vec<NamedValue>> {
    let mut values = Vec::new();
    for word in written {
        let named = NamedValue::of_variable(word);
        let mut named = named.ok_or_else(|| usage_error("write each setting as KEY=VALUE"))?;

        if named.value == "-" {
            named.value = if prompt::has_terminal() {
                let question = format!("{} (hidden): ", named.name);
                prompt::hidden_line(&question).await?.unwrap_or_default()
            } else {
                let input = prompt::all_input(MAX_SECRET_BYTES).await?;
                input.trim_end_matches(['\r', '\n']).to_owned()
            };
            anyhow::ensure!(!named.value.is_empty(), "{} got no value", named.name);
        }
        values.push(named);
    }
    Ok(values)
}

/// Asks for each setting that `given` lacks, and adds the answers to it.
pub async fn ask_for_rest(
    plugin: &PluginInfo,
    given: &mut Vec<NamedValue>,
    host: &Host,
) -> anyhow::Result<()> {
    let is_open = |setting: &&DeclaredSetting| given.iter().all(|it| it.name != setting.name);
    let open = Vec::from_iter(plugin.settings.iter().filter(is_open));
    if !open.is_empty() {
        let name = &plugin.name;
        output::note(&format!(
            "Enter skips a setting; `plugdeck settings {name}` has them later."
        ));
    }

    for setting in open {
        output::note(&format!("\n{}", setting.explanation()));
        given.extend(ask(setting, host).await?);
    }
    Ok(())
}

async fn ask(setting: &DeclaredSetting, host: &Host) -> anyhow::Result<Option<NamedValue>> {
    let label = setting.label();
    let need = if setting.is_required {
        "required"
    } else {
        "optional"
    };

    loop {
        let answer = if setting.is_secret {
            prompt::hidden_line(&format!("{label} ({need}, hidden): ")).await?
        } else {
            prompt::line(&format!("{label} ({need}): ")).await
        };
        let Some(answer) = answer.filter(|it| !it.trim().is_empty()) else {
            return Ok(None);
        };

        match setting.parse(&answer, host) {
            Ok(_) => return Ok(Some(NamedValue::new(&setting.name, &answer))),
            Err(demand) => output::warn(&demand),
        }
    }
}

pub async fn tell_of_missing(backend: &Backend, name: &str) -> anyhow::Result<()> {
    let outline = backend.outline().await?;
    let Some(plugin) = outline.plugin(name) else {
        return Ok(());
    };

    let is_missing =
        |it: &&DeclaredSetting| it.is_required && !plugin_settings::is_given(&outline, plugin, it);
    let missing = plugin.info.settings.iter().filter(is_missing);
    let missing = Vec::from_iter(missing.map(|it| it.name.as_str()));

    if let Some(first) = missing.first() {
        output::warn(&format!(
            "{name} still needs {}; `plugdeck settings {name} {first}=-` asks for a value",
            missing.join(", ")
        ));
    }
    Ok(())
}
