//! `s`: the form for a server's settings.

use std::time::Duration;

use serde_json::{Value, json};

use super::ActionResult;
use super::forms::{Submitted, all_required};
use crate::frontend::tui::jobs::JobEvent;
use crate::frontend::tui::model::App;
use crate::frontend::tui::model::form::{Form, Purpose};
use crate::model::outline::ServerRow;
use crate::model::server::{
    IDLE_SECONDS, MAX_TOOL_CAP, Risk, Start, TIMEOUT_SECONDS, Tuning, TuningChange,
};
use crate::ops::settings;

impl App {
    pub(super) fn open_settings(&mut self) -> ActionResult {
        self.refuse_in_agent("it has no settings here, and e opens its file")?;
        let mut row = self.require_server()?.clone();
        row.tuning.start = Some(self.snapshot.start_of(&row));

        let mut form = Form::new(
            format!("Settings of {}", row.id),
            "These are kept in plugdeck.json.",
            schema(),
            Purpose::Settings(row.clone()),
        );
        form.fill(&form_values(&row.tuning));

        self.open_form(form);
        Ok(())
    }

    pub(super) fn save_settings(&mut self, row: &ServerRow, values: &Value) -> Submitted {
        let change = differences(&row.tuning, values);
        if change == TuningChange::default() {
            self.say("Nothing was changed.");
            return Submitted::Done;
        }

        let backend = self.backend.clone();
        let id = row.id.clone();
        Submitted::pending(async move {
            settings::tune(&backend, id, change).await?;
            Ok(JobEvent::Say("Saved in plugdeck.json.".to_owned()))
        })
    }
}

fn schema() -> Value {
    let timeout = |description| {
        json!({
            "type": "number",
            "minimum": TIMEOUT_SECONDS.start(),
            "maximum": TIMEOUT_SECONDS.end(),
            "description": description,
        })
    };

    let mut schema = all_required(json!({
        "start": {
            "enum": Start::ALL.map(Start::word),
            "description": "on-use waits for a call, and manual for you to connect it.",
        },
        "risk": {
            "enum": Risk::ALL,
            "description": "Low-risk tools run at once; the others ask first.",
        },
        "maxTools": {
            "type": "integer",
            "minimum": 0,
            "maximum": MAX_TOOL_CAP,
            "description": "How many of its tools agents get.",
        },
        "connectTimeoutSeconds": timeout("How long it may take to start and list its tools."),
        "callTimeoutSeconds": timeout("How long a call may go without an answer or progress."),
    }));
    schema["properties"]["passEnv"] = json!({
        "type": "string",
        "description": "Variables to hand on from whoever starts it, such as: PGHOST PGUSER",
    });
    schema["properties"]["idleSeconds"] = json!({
        "type": "number",
        "minimum": IDLE_SECONDS.start(),
        "maximum": IDLE_SECONDS.end(),
        "description": "How long it stays up unused, once started on use. 0 is for ever.",
    });
    schema
}

fn form_values(tuning: &Tuning) -> Value {
    let seconds = |length: Duration| {
        if length.subsec_nanos() == 0 {
            json!(length.as_secs())
        } else {
            json!(length.as_secs_f64())
        }
    };

    json!({
        "start": tuning.start.unwrap_or_default().word(),
        "risk": tuning.risk,
        "maxTools": tuning.max_tools,
        "connectTimeoutSeconds": seconds(tuning.connect_timeout),
        "callTimeoutSeconds": seconds(tuning.call_timeout),
        "passEnv": tuning.pass_env.join(" "),
        "idleSeconds": seconds(tuning.idle_limit),
    })
}

/// Only what the user changed is written, so that a default stays a default.
fn differences(before: &Tuning, values: &Value) -> TuningChange {
    let start = Start::ALL
        .into_iter()
        .find(|start| values["start"] == start.word());
    let risk = Risk::ALL
        .into_iter()
        .find(|risk| values["risk"] == risk.word());
    let max_tools = values["maxTools"]
        .as_u64()
        .and_then(|cap| cap.try_into().ok());
    let timeout = |key: &str| values[key].as_f64().map(Duration::from_secs_f64);

    let typed_names = values["passEnv"]
        .as_str()
        .unwrap_or_default()
        .replace(',', " ");
    let pass_env: Vec<String> = typed_names.split_whitespace().map(str::to_owned).collect();

    TuningChange {
        start: start.filter(|start| Some(*start) != before.start),
        idle_limit: timeout("idleSeconds").filter(|limit| *limit != before.idle_limit),
        risk: risk.filter(|risk| *risk != before.risk),
        max_tools: max_tools.filter(|cap| *cap != before.max_tools),
        connect_timeout: timeout("connectTimeoutSeconds")
            .filter(|limit| *limit != before.connect_timeout),
        call_timeout: timeout("callTimeoutSeconds").filter(|limit| *limit != before.call_timeout),
        pass_env: Some(pass_env).filter(|names| *names != before.pass_env),
    }
}
