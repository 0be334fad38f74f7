//! The settings of a server that `s` and `plugdeck settings` change, as text.

use std::ops::RangeInclusive;
use std::time::Duration;

use super::{IDLE_SECONDS, MAX_TOOL_CAP, Risk, Start, TIMEOUT_SECONDS, Tuning, TuningChange};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TuningKey {
    Start,
    Risk,
    MaxTools,
    ConnectTimeout,
    CallTimeout,
    PassEnv,
    IdleLimit,
    RestartOnChange,
}

impl TuningKey {
    pub const ALL: [Self; 8] = [
        Self::Start,
        Self::Risk,
        Self::MaxTools,
        Self::ConnectTimeout,
        Self::CallTimeout,
        Self::PassEnv,
        Self::IdleLimit,
        Self::RestartOnChange,
    ];

    /// As `plugdeck.json` spells it.
    pub fn word(self) -> &'static str {
        match self {
            Self::Start => "start",
            Self::Risk => "risk",
            Self::MaxTools => "maxTools",
            Self::ConnectTimeout => "connectTimeoutSeconds",
            Self::CallTimeout => "callTimeoutSeconds",
            Self::PassEnv => "passEnv",
            Self::IdleLimit => "idleSeconds",
            Self::RestartOnChange => "restartOnChange",
        }
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Start => "Starts",
            Self::Risk => "Risk",
            Self::MaxTools => "Most tools",
            Self::ConnectTimeout => "Seconds to connect",
            Self::CallTimeout => "Seconds for a call",
            Self::PassEnv => "Variables to pass on",
            Self::IdleLimit => "Seconds idle",
            Self::RestartOnChange => "Restart on change",
        }
    }

    pub fn description(self) -> &'static str {
        match self {
            Self::Start => "on-use waits for a call, and manual for you to connect it.",
            Self::Risk => "Low-risk tools run at once; the others ask first.",
            Self::MaxTools => "How many of its tools agents get.",
            Self::ConnectTimeout => "How long it may take to start and list its tools.",
            Self::CallTimeout => "How long a call may go without an answer or progress.",
            Self::PassEnv => "Variables to hand on from whoever starts it, such as: PGHOST PGUSER",
            Self::IdleLimit => "How long it stays up unused, once started on use. 0 is for ever.",
            Self::RestartOnChange => "Restarts it when a source file of its plugin is saved.",
        }
    }

    /// Empty where any text may be typed.
    pub fn choices(self) -> Vec<&'static str> {
        match self {
            Self::Start => Start::ALL.map(Start::word).to_vec(),
            Self::Risk => Risk::ALL.map(Risk::word).to_vec(),
            Self::RestartOnChange => vec!["false", "true"],
            _ => Vec::new(),
        }
    }

    pub fn value_in(self, tuning: &Tuning) -> String {
        match self {
            Self::Start => tuning.start.unwrap_or_default().word().to_owned(),
            Self::Risk => tuning.risk.word().to_owned(),
            Self::MaxTools => tuning.max_tools.to_string(),
            Self::ConnectTimeout => tuning.connect_timeout.as_secs_f64().to_string(),
            Self::CallTimeout => tuning.call_timeout.as_secs_f64().to_string(),
            Self::PassEnv => tuning.pass_env.join(" "),
            Self::IdleLimit => tuning.idle_limit.as_secs_f64().to_string(),
            Self::RestartOnChange => tuning.restarts_on_change.to_string(),
        }
    }
}

impl TuningChange {
    /// The error says what the value has to be.
    pub fn set(&mut self, key: TuningKey, typed: &str) -> Result<(), String> {
        let typed = typed.trim();
        let not_a_choice = || format!("must be one of {}", key.choices().join(", "));

        match key {
            TuningKey::Start => {
                let start = Start::ALL.into_iter().find(|it| it.word() == typed);
                self.start = Some(start.ok_or_else(not_a_choice)?);
            }
            TuningKey::Risk => {
                let risk = Risk::ALL.into_iter().find(|it| it.word() == typed);
                self.risk = Some(risk.ok_or_else(not_a_choice)?);
            }
            TuningKey::MaxTools => {
                let cap = typed.parse().ok().filter(|it| *it <= MAX_TOOL_CAP as usize);
                let demand = || format!("must be a whole number from 0 to {MAX_TOOL_CAP}");
                self.max_tools = Some(cap.ok_or_else(demand)?);
            }
            TuningKey::ConnectTimeout => {
                self.connect_timeout = Some(seconds(typed, TIMEOUT_SECONDS)?);
            }
            TuningKey::CallTimeout => self.call_timeout = Some(seconds(typed, TIMEOUT_SECONDS)?),
            TuningKey::IdleLimit => self.idle_limit = Some(seconds(typed, IDLE_SECONDS)?),
            TuningKey::PassEnv => {
                let names = typed.split([' ', ',']).filter(|name| !name.is_empty());
                self.pass_env = Some(names.map(str::to_owned).collect());
            }
            TuningKey::RestartOnChange => {
                self.restarts_on_change = Some(typed.parse().map_err(|_| not_a_choice())?);
            }
        }
        Ok(())
    }
}

fn seconds(typed: &str, range: RangeInclusive<f64>) -> Result<Duration, String> {
    match typed.parse() {
        Ok(seconds) if range.contains(&seconds) => Ok(Duration::from_secs_f64(seconds)),
        _ => Err(format!(
            "must be a number from {} to {}",
            range.start(),
            range.end()
        )),
    }
}
