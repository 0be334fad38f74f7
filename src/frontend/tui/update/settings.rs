//! `s`: the form for a server's settings, and for the entry of one of the user's own.

use anyhow::anyhow;
use serde_json::{Map, Value, json};

use super::ActionResult;
use super::forms::{Submitted, typed};
use crate::base::redact;
use crate::frontend::tui::jobs::JobEvent;
use crate::frontend::tui::model::App;
use crate::frontend::tui::model::form::{Form, Purpose};
use crate::model::outline::ServerRow;
use crate::model::server::{ServerId, ServerOrigin, TuningChange, TuningKey};
use crate::ops::own_servers::{OwnEntryEdit, VALUES_HELP};
use crate::ops::settings;

const ENDPOINT_FIELD: &str = "endpoint";
const VALUES_FIELD: &str = "values";

impl App {
    pub(super) fn open_settings(&mut self) -> ActionResult {
        self.refuse_in_agent("it has no settings here, and e opens its file")?;
        if self.selected_server().is_none()
            && let Some(plugin) = self.plugin().map(|it| it.info.name.clone())
            && self.open_plugin_settings(&plugin)
        {
            return Ok(());
        }

        let mut row = self.require_server()?.clone();
        row.tuning.start = Some(self.snapshot.start_of(&row));

        let mut properties = entry_fields(&row);
        let introduction = if properties.is_empty() {
            "These are kept in plugdeck.json.".to_owned()
        } else {
            format!(
                "The first two are kept in {}, and the rest in plugdeck.json.",
                row.own_file()
            )
        };
        for key in tuning_keys(&row) {
            properties.insert(key.word().to_owned(), tuning_field(key, &row));
        }

        let title = format!("Settings of {}", row.id);
        let schema = json!({ "properties": properties });
        self.open_form(Form::labelled(
            title,
            &introduction,
            schema,
            Purpose::Settings(row),
        ));
        Ok(())
    }

    /// Only what the user changed is written, so that a default stays a default.
    pub(super) fn save_settings(
        &mut self,
        row: &ServerRow,
        values: &Value,
    ) -> anyhow::Result<Submitted> {
        let mut tuning = TuningChange::default();
        for key in tuning_keys(row) {
            let text = typed(values, key.word());
            if text != key.value_in(&row.tuning) {
                let demand = tuning.set(key, text);
                demand.map_err(|demand| anyhow!("{}: it {demand}", key.label()))?;
            }
        }

        let shown = entry_fields(row);
        let changed = |field: &str| {
            let text = typed(values, field);
            (shown.get(field)?["default"] != text).then(|| text.to_owned())
        };
        let edit = OwnEntryEdit {
            endpoint: changed(ENDPOINT_FIELD),
            values: changed(VALUES_FIELD),
        };

        if edit == OwnEntryEdit::default() && tuning == TuningChange::default() {
            self.say("Nothing was changed.");
            return Ok(Submitted::Done);
        }

        let backend = self.backend.clone();
        let row = row.clone();
        Ok(Submitted::pending(async move {
            let edits_entry = edit != OwnEntryEdit::default();
            settings::change(&backend, &row, edit, tuning).await?;

            Ok(match edits_entry {
                true => JobEvent::ServerEdited(row.id),
                false => JobEvent::Say("Saved in plugdeck.json.".to_owned()),
            })
        }))
    }

    pub(super) fn on_server_edited(&mut self, id: &ServerId) {
        self.on_snapshot();
        self.say("Saved.");
        self.offer_to_keep_secrets(|row| row.id == *id);
    }
}

fn tuning_keys(row: &ServerRow) -> impl Iterator<Item = TuningKey> + use<> {
    let has_source_files = row.origin.plugin().is_some() && row.is_local();
    let applies = move |key: &TuningKey| *key != TuningKey::RestartOnChange || has_source_files;
    TuningKey::ALL.into_iter().filter(applies)
}

fn tuning_field(key: TuningKey, row: &ServerRow) -> Value {
    let mut field = text_field(key.label(), &key.value_in(&row.tuning), key.description());
    if !key.choices().is_empty() {
        field["enum"] = key.choices().into();
    }
    field
}

/// None for a plugin's server, whose entry is its author's.
fn entry_fields(row: &ServerRow) -> Map<String, Value> {
    let is_own = row.origin == ServerOrigin::Workspace;
    let Some(endpoint) = row.endpoint.as_ref().filter(|_| is_own) else {
        return Map::new();
    };

    let [endpoint_label, values_label] = match row.is_local() {
        true => ["Command", "Variables"],
        false => ["URL", "Headers"],
    };
    let endpoint_help = match endpoint.contains(redact::HIDDEN) {
        true => "A hidden part that you do not touch keeps its value.",
        false => "",
    };
    let values_help = format!("{VALUES_HELP} For a secret, press a on the server.");

    Map::from_iter([
        (
            ENDPOINT_FIELD.to_owned(),
            text_field(endpoint_label, endpoint, endpoint_help),
        ),
        (
            VALUES_FIELD.to_owned(),
            text_field(values_label, &row.setting_names.join(" "), &values_help),
        ),
    ])
}

pub fn text_field(label: &str, value: &str, description: &str) -> Value {
    json!({ "type": "string", "title": label, "default": value, "description": description })
}
