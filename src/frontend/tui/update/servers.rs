//! Switching and tuning plugins, servers and tools.

use serde_json::{Value, json};

use super::ActionResult;
use crate::engine::Command;
use crate::frontend::tui::keys::Action;
use crate::frontend::tui::model::App;
use crate::frontend::tui::model::dialog::Dialog;
use crate::frontend::tui::model::form::{Form, Purpose};
use crate::frontend::tui::model::tree::Row;
use crate::model::catalog::{CatalogTool, LeftOut};
use crate::model::outline::{Eligibility, ServerRow};
use crate::model::plugin::SENTINEL;
use crate::model::server::{Risk, ServerId, Start};
use crate::model::snapshot::DisplayStatus;
use crate::sources::workspace::{config, settings};

impl App {
    pub(super) fn toggle(&mut self) -> ActionResult {
        let workspace = &self.snapshot.outline.workspace;
        let outcome = match (self.plugin(), self.server(), self.tree.selected()) {
            (Some(plugin), ..) => {
                // The disk is asked, since a second press can come before the snapshot that shows the first.
                let is_disabled = plugin.info.path.join(SENTINEL).symlink_metadata().is_ok();
                workspace
                    .set_enabled(&plugin.info.name, is_disabled)
                    .map(drop)
            }
            (None, Some(row), Some(Row::Server { .. })) => workspace.toggle_server(&row.key),
            _ => {
                return Err(
                    "A file cannot be switched off; select a plugin, or one of its servers."
                        .to_owned(),
                );
            }
        };
        self.after_write(outcome, String::new());
        Ok(())
    }

    pub(super) fn drive(&mut self, action: Action) -> ActionResult {
        let snapshot = &self.snapshot;
        let applies = |row: &&ServerRow| {
            snapshot.status(row).is_some()
                && match action {
                    Action::Connect => !matches!(
                        snapshot.display_status(row),
                        DisplayStatus::Connected | DisplayStatus::Connecting
                    ),
                    Action::Disconnect => snapshot.display_status(row) != DisplayStatus::Declared,
                    _ => true,
                }
        };
        let ids: Vec<ServerId> = self
            .servers()
            .iter()
            .filter(applies)
            .map(|row| row.id.clone())
            .collect();
        if ids.is_empty() {
            let row = self.servers().first().ok_or("It declares no server.")?;
            return Err(match (&row.eligibility, action) {
                (Eligibility::PluginDisabled, _) => {
                    "Its plugin is disabled; space enables it.".to_owned()
                }
                (Eligibility::Disabled, _) if row.plugin.is_none() => {
                    "It is disabled; space enables it.".to_owned()
                }
                (Eligibility::MissingVariables(_), _) => {
                    "It needs a variable first; a gives it.".to_owned()
                }
                (Eligibility::Runnable, Action::Connect) => {
                    format!(
                        "It is already {}; r restarts it.",
                        snapshot.display_status(row)
                    )
                }
                (Eligibility::Runnable, _) => "It is not connected; c connects it.".to_owned(),
                _ => format!(
                    "It cannot run. {}",
                    snapshot.summary(row).unwrap_or_default()
                ),
            });
        }
        let command = match action {
            Action::Connect => Command::Connect(ids),
            Action::Disconnect => Command::Disconnect(ids),
            _ => Command::Restart(ids),
        };
        self.command(command, String::new());
        Ok(())
    }

    pub(super) fn toggle_tool(&mut self, item: &CatalogTool) -> ActionResult {
        if let Some(why @ (LeftOut::BlockedByConfig | LeftOut::NotAllowed)) = item.left_out {
            return Err(format!("It is {why}; change that with e on its server."));
        }
        let done = match item.left_out {
            Some(LeftOut::Blocked) | None => String::new(),
            Some(why) => format!("Blocked. It was left out already: {why}."),
        };
        if let Some(why @ LeftOut::BlocksUnknown) = item.left_out {
            return Err(format!("It is {why}."));
        }
        let outcome = self.snapshot.outline.workspace.set_tool_blocked(
            &item.server,
            &item.tool.name,
            &item.name,
            item.left_out != Some(LeftOut::Blocked),
        );
        self.after_write(outcome, done);
        Ok(())
    }

    /// The one server that a key is meant for.
    pub(super) fn require_server(&self) -> Result<&ServerRow, String> {
        let why = if self.servers().is_empty() {
            "It declares no server."
        } else {
            "Select one of its servers first."
        };
        self.server().ok_or(why.to_owned())
    }

    pub(super) fn open_settings(&mut self) -> ActionResult {
        let ServerRow { id, tuning, .. } = self.require_server()?;
        let seconds = |about| {
            json!({
                "type": "number",
                "minimum": settings::SECONDS.start(),
                "maximum": settings::SECONDS.end(),
                "description": about,
            })
        };
        let properties = json!({
            "start": {
                "enum": Start::ALL.map(Start::word),
                "description": "A manual server stays declared until you connect it.",
            },
            "risk": { "enum": Risk::ALL, "description": "Low-risk tools run at once; the others ask first." },
            "maxTools": {
                "type": "integer",
                "minimum": 0,
                "maximum": config::MAX_TOOL_CAP,
                "description": "How many of its tools agents get.",
            },
            "connectTimeoutSeconds": seconds("How long it may take to start and list its tools."),
            "callTimeoutSeconds": seconds("How long a call may go without an answer or progress."),
        });
        let number = |length: std::time::Duration| {
            if length.subsec_nanos() == 0 {
                json!(length.as_secs())
            } else {
                json!(length.as_secs_f64())
            }
        };
        let current = json!({
            "start": tuning.start.word(),
            "risk": tuning.risk,
            "maxTools": tuning.max_tools,
            "connectTimeoutSeconds": number(tuning.connect_timeout),
            "callTimeoutSeconds": number(tuning.call_timeout),
        });
        let schema = super::forms::all_required(properties);
        let mut form = Form::new(
            format!("Settings of {id}"),
            "These are kept in plugdeck.json.",
            schema,
            Purpose::Settings(id.clone(), current.clone()),
        );
        form.fill(&current);
        self.dialogs.push(Dialog::Form(Box::new(form)));
        Ok(())
    }

    pub(super) fn save_settings(&mut self, id: &ServerId, before: &Value, values: &Value) {
        let changed = values
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(key, value)| before[key] != **value);
        let changes: Vec<_> = changed
            .map(|(key, value)| (key.as_str(), value.clone()))
            .collect();
        if changes.is_empty() {
            return self.say("Nothing was changed.");
        }
        let outcome = self.snapshot.outline.workspace.tune(id, changes);
        self.after_write(outcome, "Saved in plugdeck.json.".to_owned());
    }
}
