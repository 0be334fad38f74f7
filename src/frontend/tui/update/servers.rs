//! Switching and tuning plugins, servers and tools.

use std::time::Duration;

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
use crate::model::server::{
    MAX_TOOL_CAP, Risk, ServerId, ServerOrigin, Start, TIMEOUT_SECONDS, TuningChange,
};
use crate::model::snapshot::DisplayStatus;
use crate::model::switch::Position;
use crate::sources::workspace::{settings, switch};

impl App {
    pub(super) fn toggle(&mut self) -> ActionResult {
        let workspace = &self.snapshot.outline.workspace;
        let outcome = match (self.plugin(), self.server(), self.tree.selected()) {
            (Some(plugin), ..) => {
                switch::set(workspace, &plugin.switch(), Position::Flipped).map(drop)
            }
            (None, Some(row), Some(Row::Server { .. })) => {
                switch::set(workspace, &row.switch(), Position::Flipped).map(drop)
            }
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
                (Eligibility::Disabled, _) if row.origin == ServerOrigin::Workspace => {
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
        let outcome = settings::set_tool_blocked(
            &self.snapshot.outline.workspace,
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
                "minimum": TIMEOUT_SECONDS.start(),
                "maximum": TIMEOUT_SECONDS.end(),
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
                "maximum": MAX_TOOL_CAP,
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
        let changed = |key: &str| Some(&values[key]).filter(|value| **value != before[key]);
        let seconds = |key| {
            changed(key)
                .and_then(Value::as_f64)
                .map(Duration::from_secs_f64)
        };
        let change = TuningChange {
            start: changed("start")
                .and_then(|word| Start::ALL.into_iter().find(|start| word == start.word())),
            risk: changed("risk")
                .and_then(|word| Risk::ALL.into_iter().find(|risk| word == risk.word())),
            max_tools: changed("maxTools").and_then(|cap| cap.as_u64()?.try_into().ok()),
            connect_timeout: seconds("connectTimeoutSeconds"),
            call_timeout: seconds("callTimeoutSeconds"),
            pass_env: None,
        };
        if change == TuningChange::default() {
            return self.say("Nothing was changed.");
        }
        let outcome = settings::tune(&self.snapshot.outline.workspace, id, &change);
        self.after_write(outcome, "Saved in plugdeck.json.".to_owned());
    }
}
