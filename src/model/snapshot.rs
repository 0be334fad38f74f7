//! Everything that a front end may show, at one moment. It holds no secret and no handle.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::base::text;
use crate::model::catalog::{Catalog, CatalogTool, name, offered};
use crate::model::outline::{Eligibility, Outline, ServerRow};
use crate::model::server::{ServerId, Start};
use crate::model::status::{DesiredState, Status};

#[derive(Clone)]
pub struct Snapshot {
    pub outline: Arc<Outline>,
    pub catalog: Arc<Catalog>,
    pub live: LiveState,
}

/// The part that changes often.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct LiveState {
    pub statuses: BTreeMap<ServerId, Status>,
    pub desired_states: BTreeMap<ServerId, DesiredState>,
    pub is_engaged: bool,
    pub is_stopping: bool,
    pub agents: BTreeMap<u64, Agent>,
    /// The process that runs the servers.
    pub supervisor_pid: Option<u32>,
    /// That process has stopped answering.
    pub is_stale: bool,
}

impl LiveState {
    /// For when the supervisor can no longer vouch for what it last said.
    pub fn unconfirmed(&self) -> Self {
        let mut live = self.clone();
        for status in live
            .statuses
            .values_mut()
            .filter(|status| **status != Status::Declared)
        {
            *status = Status::Connecting {
                since: Timestamp::now(),
                retry: None,
            };
        }
        live
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Agent {
    pub name: String,
    pub since: Timestamp,
}

/// The status words of the public interface.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum DisplayStatus {
    Declared,
    Connecting,
    Connected,
    Retrying,
    Failed,
    NeedsAuth,
    Disabled,
    Invalid,
    Skipped,
    Overridden,
}

impl std::fmt::Display for DisplayStatus {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(formatter)
    }
}

impl DisplayStatus {
    fn needs_attention(self) -> bool {
        matches!(
            self,
            Self::Retrying | Self::Failed | Self::NeedsAuth | Self::Invalid | Self::Skipped
        )
    }
}

/// What a tool's name leads to, or why it leads nowhere.
pub enum Lookup<'a> {
    Found(&'a CatalogTool),
    Unavailable(String),
    Unknown(String),
}

impl Snapshot {
    /// A workspace in which nothing runs.
    pub fn at_rest(outline: Arc<Outline>) -> Self {
        Self {
            outline,
            catalog: Arc::default(),
            live: LiveState::default(),
        }
    }

    /// `None` for a row that may not run, even when another row of its id does.
    pub fn status(&self, row: &ServerRow) -> Option<&Status> {
        (row.eligibility == Eligibility::Runnable)
            .then(|| self.live.statuses.get(&row.id).unwrap_or(&Status::Declared))
    }

    /// The row's tools, offered or left out.
    pub fn tools(&self, row: &ServerRow) -> &[CatalogTool] {
        if row.eligibility == Eligibility::Runnable {
            self.catalog.of_server(&row.id)
        } else {
            &[]
        }
    }

    pub fn is_connecting(&self, id: &ServerId) -> bool {
        self.live
            .statuses
            .get(id)
            .is_some_and(Status::is_connecting)
    }

    pub fn display_status(&self, row: &ServerRow) -> DisplayStatus {
        match (&row.eligibility, self.status(row)) {
            (Eligibility::MissingVariables(_), _) | (_, Some(Status::NeedsAuth(_))) => {
                DisplayStatus::NeedsAuth
            }
            (Eligibility::PluginDisabled | Eligibility::Disabled, _) => DisplayStatus::Disabled,
            (Eligibility::Invalid(_), _) => DisplayStatus::Invalid,
            (Eligibility::Skipped(_), _) => DisplayStatus::Skipped,
            (Eligibility::Overridden, _) => DisplayStatus::Overridden,
            (_, Some(Status::Connecting { .. })) => DisplayStatus::Connecting,
            (_, Some(Status::Connected { .. })) => DisplayStatus::Connected,
            (_, Some(Status::Retrying { .. })) => DisplayStatus::Retrying,
            (_, Some(Status::Failed { .. })) => DisplayStatus::Failed,
            (_, Some(Status::Declared) | None) => DisplayStatus::Declared,
        }
    }

    /// A server that is being tried again counts until it has connected, so that a crash loop does not flicker.
    pub fn needs_attention(&self, row: &ServerRow) -> bool {
        match self.status(row) {
            Some(Status::Connecting { retry, .. }) => retry.is_some() || self.live.is_stale,
            _ => self.display_status(row).needs_attention(),
        }
    }

    /// Why the row has its status, in a sentence or two, when that needs saying.
    pub fn summary(&self, row: &ServerRow) -> Option<String> {
        let summary = match (&row.eligibility, self.status(row)) {
            (Eligibility::MissingVariables(names), _) => {
                format!(
                    "It needs {}, which you have not given it.",
                    names.join(", ")
                )
            }
            (Eligibility::PluginDisabled, _) => "Its plugin is disabled.".to_owned(),
            (Eligibility::Disabled, _) => {
                format!("It is switched off in {}.", row.file.file_name()?.display())
            }
            (Eligibility::Invalid(reason) | Eligibility::Skipped(reason), _) => reason.clone(),
            (Eligibility::Overridden, _) => {
                "A server of the same id in config.json replaces it.".to_owned()
            }
            (_, Some(Status::Connected { is_busy: true, .. })) => {
                "It is busy with a call, and answers nothing else.".to_owned()
            }
            (_, Some(Status::Declared))
                if self.live.desired_states.get(&row.id) == Some(&DesiredState::Disconnected) =>
            {
                "You disconnected it.".to_owned()
            }
            (_, Some(Status::Declared)) if row.tuning.start == Start::Manual => {
                "It starts only when asked.".to_owned()
            }
            (_, Some(Status::Connecting { .. })) if self.live.is_stale => format!(
                "The plugdeck that runs it (process {}) does not answer; resume or end that one.",
                self.live.supervisor_pid?
            ),
            (_, status) => status?.last_failure()?.headline(),
        };
        match row
            .withheld
            .as_ref()
            .filter(|_| self.display_status(row) == DisplayStatus::NeedsAuth)
        {
            Some(withheld) => Some(format!("{summary} {withheld}")),
            None => Some(summary),
        }
    }

    /// How the attempts stand, for a server that is retrying or has given up.
    pub fn attempts(&self, row: &ServerRow, now: Timestamp) -> Option<String> {
        match self.status(row)? {
            Status::Retrying { retry, at } => {
                Some(format!("{retry} starts in {}s.", seconds_until(*at, now)))
            }
            Status::Connecting {
                retry: Some(retry), ..
            } => Some(format!("{retry} is under way.")),
            Status::Failed {
                attempts: attempts @ 2..,
                ..
            } => Some(format!("Gave up after {attempts} attempts.")),
            _ => None,
        }
    }

    /// What the user can do about it.
    pub fn advice(&self, row: &ServerRow) -> Option<String> {
        if let Eligibility::MissingVariables(names) = &row.eligibility {
            let (id, name) = (&row.id, names.first()?);
            return Some(format!(
                "Run `plugdeck secret set {id} {name}`, or name it in the server's `passEnv`."
            ));
        }
        Some(text::sentence(&self.status(row)?.last_failure()?.advice))
    }

    /// The whole explanation, last output included.
    pub fn reason(&self, row: &ServerRow) -> Option<String> {
        let parts = [
            Some(self.summary(row)?),
            self.advice(row),
            self.attempts(row, Timestamp::now()),
        ];
        let output = self
            .status(row)
            .and_then(Status::last_failure)
            .map(|failure| failure.quoted_output());
        Some(
            parts.into_iter().flatten().collect::<Vec<_>>().join(" ") + &output.unwrap_or_default(),
        )
    }

    /// The servers that could have a tool of this name.
    pub fn possible_owners(&self, name: &str) -> impl Iterator<Item = &ServerRow> {
        self.outline
            .servers
            .iter()
            .filter(move |row| name::could_belong_to(name, &row.id))
    }

    pub fn look_up(&self, name: &str) -> Lookup<'_> {
        if let Some(item) = self.catalog.find(name) {
            return item.left_out.map_or(Lookup::Found(item), |why| {
                Lookup::Unavailable(format!("{name} is left out: {why}"))
            });
        }
        let holders = self
            .possible_owners(name)
            .filter_map(|row| self.outline.server(row.id.as_str()));
        match holders
            .max_by_key(|row| row.id.as_str().len())
            .filter(|row| self.display_status(row) != DisplayStatus::Connected)
        {
            Some(row) => Lookup::Unavailable(self.why_unavailable(row)),
            None => Lookup::Unknown(text::unknown_name(
                "tool",
                name,
                offered(&self.catalog.items).map(|it| it.name.as_str()),
            )),
        }
    }

    /// "`id` is failed: …", for a request that the server cannot take.
    pub fn why_unavailable(&self, row: &ServerRow) -> String {
        let reason = self
            .reason(row)
            .map(|reason| format!(" {reason}"))
            .unwrap_or_default();
        format!(
            "the server `{}` is not connected ({}).{reason}",
            row.id,
            self.display_status(row)
        )
    }
}

pub fn seconds_until(moment: Timestamp, now: Timestamp) -> u64 {
    u64::try_from(moment.as_millisecond() - now.as_millisecond())
        .unwrap_or(0)
        .div_ceil(1000)
}
