//! The form for the settings that a plugin declares: after its install, and under `s`.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::forms::{Submitted, typed};
use crate::frontend::tui::jobs::JobEvent;
use crate::frontend::tui::model::App;
use crate::frontend::tui::model::form::{Form, Purpose};
use crate::model::plugin::PluginInfo;
use crate::model::server::NamedValue;
use crate::model::setting::{DeclaredSetting, SettingKind};
use crate::ops::plugin_settings;

impl App {
    /// Returns whether the plugin has any. The form opens once their values have been read.
    pub(super) fn open_plugin_settings(&mut self, name: &str) -> bool {
        let plugin = self.snapshot.outline.plugin(name);
        if plugin.is_none_or(|it| it.info.settings.is_empty()) {
            return false;
        }

        let backend = self.backend.clone();
        let plugin = name.to_owned();
        self.run_with_progress(format!("Settings of {name}"), "Reading", |_| async move {
            match plugin_settings::shown_values(&backend, &plugin).await {
                Ok(values) => JobEvent::SettingsRead { plugin, values },
                Err(error) => JobEvent::Finished(Err(error)),
            }
        });
        true
    }

    pub(super) fn on_settings_read(&mut self, name: &str, values: &BTreeMap<String, String>) {
        self.close_progress_dialog();
        let outline = &self.snapshot.outline;
        let Some(plugin) = outline.plugin(name) else {
            return;
        };

        let mut properties = Map::new();
        let mut required = Vec::new();
        for setting in &plugin.info.settings {
            let is_given = plugin_settings::is_given(outline, plugin, setting);
            properties.insert(
                setting.name.clone(),
                field(setting, is_given, values.get(&setting.name)),
            );
            required.extend((setting.is_required && !is_given).then_some(&setting.name));
        }

        let form = Form::labelled(
            format!("Settings of {name}"),
            "They are stored like secrets, for its servers alone. An empty field changes nothing.",
            json!({ "properties": properties, "required": required }),
            Purpose::PluginSettings(Box::new(plugin.info.clone())),
        );
        self.open_form(form);
    }

    pub(super) fn save_plugin_settings(
        &mut self,
        plugin: &PluginInfo,
        values: &Value,
    ) -> anyhow::Result<Submitted> {
        let value_of = |it: &DeclaredSetting| NamedValue::new(&it.name, typed(values, &it.name));
        let mut given = Vec::from_iter(plugin.settings.iter().map(value_of));
        given.retain(|named| !named.value.trim().is_empty());

        if given.is_empty() {
            self.say("Nothing was changed.");
            return Ok(Submitted::Done);
        }
        plugin_settings::parse(plugin, &given, self.backend.host())?;

        let backend = self.backend.clone();
        let name = plugin.name.clone();
        Ok(Submitted::pending(async move {
            plugin_settings::give(&backend, &name, &given).await?;
            Ok(JobEvent::Say(format!("Saved the settings of {name}.")))
        }))
    }
}

fn field(setting: &DeclaredSetting, is_given: bool, value: Option<&String>) -> Value {
    let label = setting.label();
    let mark = if is_given { " ✓" } else { "" };
    let state = if is_given && value.is_none() {
        "It has a value, which is not shown. "
    } else {
        ""
    };

    let mut field = json!({
        "type": "string",
        "title": format!("{label}{mark}"),
        "description": format!("{state}{}", setting.explanation()),
        "writeOnly": setting.is_secret,
    });
    if let Some(value) = value {
        field["default"] = value.as_str().into();
    }
    if let SettingKind::Choice(choices) = &setting.kind
        && !setting.is_list
    {
        field["enum"] = choices.as_slice().into();
    }
    field
}
