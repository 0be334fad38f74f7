//! The sentences that say why a server has its status, and what to do about it.

use jiff::Timestamp;

use super::{DisplayStatus, Snapshot};
use crate::base::text;
use crate::model::agent::AgentItem;
use crate::model::failure::{Failure, READ_LOG};
use crate::model::outline::{Eligibility, ServerRow};
use crate::model::server::{ServerId, Start};
use crate::model::status::{DesiredState, Status};

impl Snapshot {
    /// Why the row has its status, in a sentence or two, when that needs saying.
    pub fn summary(&self, row: &ServerRow) -> Option<String> {
        if let Some(why_off) = row.agent_item.as_ref().and_then(AgentItem::why_off) {
            return Some(why_off);
        }

        let ruling = self.outline.deciding_ruling(row);
        if let Some(clause) = ruling.clause().filter(|_| !ruling.is_on()) {
            let subject = match row.eligibility {
                Eligibility::PluginDisabled => "Its plugin",
                _ => "It",
            };
            return Some(format!("{subject} is {clause}."));
        }

        let summary = match &row.eligibility {
            Eligibility::Unapproved(_) => {
                "This project's files declare it, so it needs your yes to start here.".to_owned()
            }
            Eligibility::Runnable => self.status_summary(row)?,
            Eligibility::MissingVariables(names) => {
                let names = names.join(", ");
                format!("It needs {names}, which you have not given it.")
            }
            Eligibility::PluginDisabled => "Its plugin is disabled.".to_owned(),
            Eligibility::Disabled if row.is_in_mcp_file() => {
                let mut summary = "It is switched off in plugdeck.json.".to_owned();
                if self.outline.workspace.is_vellums {
                    summary += " Vellum has no switch, and still runs it.";
                }
                summary
            }
            Eligibility::Disabled => {
                let file_name = row.file.file_name()?;
                format!("It is switched off in {}.", file_name.display())
            }
            Eligibility::Invalid(reason) | Eligibility::Skipped(reason) => reason.clone(),
            Eligibility::Overridden => {
                let file = self.outline.own_servers_file;
                format!("A server of the same id in {file} replaces it.")
            }
        };

        if self.display_status(row) == DisplayStatus::NeedsAuth
            && let Some(withheld) = why_without_credentials(row)
        {
            return Some(format!("{summary} {withheld}"));
        }
        Some(summary)
    }

    /// The summary of a row that may run.
    fn status_summary(&self, row: &ServerRow) -> Option<String> {
        match self.status(row)? {
            Status::Declared => match self.shared_status(row) {
                Some(shared) => shared.last_failure().map(Failure::headline),
                None => self.why_not_started(row).map(str::to_owned),
            },
            Status::Connected { is_busy: true, .. } => {
                Some("It is busy with a call, and answers nothing else.".to_owned())
            }
            Status::Connecting { .. } if self.live.is_stale => {
                let pid = self.live.supervisor_pid?;
                Some(format!(
                    "The plugdeck that runs it (process {pid}) does not answer; \
                     resume or end that one."
                ))
            }
            Status::Connected { .. } => match self.lacking_variables(row) {
                Some(warning) => Some(text::sentence(&warning.message)),
                None => {
                    let mut instances = self.instances(row).iter();
                    let failure = instances.find_map(|it| it.status.last_failure())?;
                    Some(format!(
                        "Another project's instance is not well. {}",
                        failure.headline()
                    ))
                }
            },
            status => status.last_failure().map(Failure::headline),
        }
    }

    fn why_not_started(&self, row: &ServerRow) -> Option<&'static str> {
        if self.live.desired_states.get(&row.id) == Some(&DesiredState::Disconnected) {
            Some("You disconnected it.")
        } else if row.agent_item.is_some() {
            None
        } else {
            match self.start_of(row) {
                Start::Auto => None,
                Start::Manual => Some("It starts only when asked."),
                Start::OnUse => Some("It starts when a call needs it."),
            }
        }
    }

    /// How the attempts stand, for a server that is retrying or has given up.
    pub fn attempts(&self, row: &ServerRow, now: Timestamp) -> Option<String> {
        match self.status(row)? {
            Status::Retrying { retry, at } => {
                let seconds = seconds_until(*at, now);
                Some(format!("{retry} starts in {seconds}s."))
            }
            Status::Connecting { retry, .. } => {
                let retry = retry.as_ref()?;
                Some(format!("{retry} is under way."))
            }
            Status::Failed { attempts, .. } if *attempts > 1 => {
                Some(format!("Gave up after {attempts} attempts."))
            }
            _ => None,
        }
    }

    /// What the user can do about it.
    pub fn advice(&self, row: &ServerRow) -> Option<String> {
        let id = &row.id;
        if row.earlier_secrets.is_some() && self.needs_attention(row) {
            return Some(format!(
                "If you trust the change, `plugdeck secret keep {id}` hands them on."
            ));
        }
        if let Some(name) = self.wanted_variable(row) {
            return Some(format!(
                "It seems to want {name}; `plugdeck secret set {id} {name}` gives it."
            ));
        }

        if let Eligibility::MissingVariables(names) = &row.eligibility {
            let name = names.first()?;
            return Some(format!(
                "Run `plugdeck secret set {id} {name}`, or name it in the server's `passEnv`."
            ));
        }

        match self.last_failure(row) {
            // The end of the log is shown with this.
            Some(failure) if failure.advice == READ_LOG && !failure.output.is_empty() => None,
            Some(failure) => Some(text::sentence(&failure.advice)),
            None => Some(text::sentence(&self.lacking_variables(row)?.help)),
        }
    }

    /// The whole explanation, last output included.
    pub fn reason(&self, row: &ServerRow) -> Option<String> {
        let mut sentences = vec![self.summary(row)?];
        if let Some(advice) = self.advice(row) {
            sentences.push(advice);
        }
        if let Some(attempts) = self.attempts(row, Timestamp::now()) {
            sentences.push(attempts);
        }

        let mut reason = sentences.join(" ");
        if let Some(failure) = self.last_failure(row) {
            reason.push_str(&failure.quoted_output());
        }
        Some(reason)
    }

    /// The message for a request that the server cannot take.
    pub fn why_unavailable(&self, row: &ServerRow) -> String {
        let id = &row.id;
        let status = self.display_status(row);

        let mut message = format!("the server `{id}` is not connected ({status}).");
        if let Some(reason) = self.reason(row) {
            message.push(' ');
            message.push_str(&reason);
        }
        if let Some(command) = self.next_command(row) {
            let is_after_output = message.contains('\n');
            message.push(if is_after_output { '\n' } else { ' ' });
            message.push_str(&command);
        }
        message
    }

    /// The same, for a server that may have left the workspace.
    pub fn why_id_unavailable(&self, id: &ServerId) -> String {
        match self.outline.server(id.as_str()) {
            Some(row) => self.why_unavailable(row),
            None => format!("the server `{id}` is gone; `plugdeck list` shows what there is"),
        }
    }

    /// What the screen offers a key for, to a reader who has no screen.
    fn next_command(&self, row: &ServerRow) -> Option<String> {
        // These commands work on the workspace, and not on a copy of an agent's server.
        if row.agent_item.is_some() || row.origin.is_lent() {
            return None;
        }

        let id = &row.id;
        let command = match (self.display_status(row), row.origin.plugin()) {
            // What a project keeps from its agents is not for them to undo.
            _ if !self.outline.deciding_ruling(row).is_on() => return None,
            (DisplayStatus::Declared, _) => format!("`plugdeck connect {id}` starts it."),
            (DisplayStatus::Disabled, None) => format!("`plugdeck enable {id}` switches it on."),
            (_, Some(plugin)) if row.eligibility == Eligibility::PluginDisabled => {
                format!("`plugdeck enable {plugin}` switches it on.")
            }
            (DisplayStatus::Failed | DisplayStatus::Retrying, _) => format!(
                "`plugdeck logs {id}` shows its log, and `plugdeck restart {id}` tries again."
            ),
            _ => return None,
        };
        Some(command)
    }

    /// The variable that a local server has said it lacks, and that it has not been given.
    pub fn wanted_variable(&self, row: &ServerRow) -> Option<&str> {
        let name = self.last_failure(row)?.wanted_variable()?;
        let stored = row.credentials.iter().flat_map(|it| &it.variables);

        let is_given = stored.chain(&row.setting_names).any(|given| given == name);
        (row.is_local() && !is_given).then_some(name)
    }

    pub fn last_failure(&self, row: &ServerRow) -> Option<&Failure> {
        self.status(row)?.last_failure()
    }
}

fn why_without_credentials(row: &ServerRow) -> Option<String> {
    if let Some(helper) = &row.headers_helper {
        return Some(match helper.is_allowed {
            true => format!(
                "Its `headersHelper` is `{}`, in its plugin's folder.",
                helper.command
            ),
            false => "Its `headersHelper` waits for your yes.".to_owned(),
        });
    }

    match row.origin.agent() {
        Some(agent) if row.credentials.is_none() && row.withheld.is_none() => Some(format!(
            "A copy gets no sign-in or secret that {} keeps itself, so it may work there.",
            agent.title()
        )),
        _ => row.withheld.clone(),
    }
}

/// Rounded up, and zero for a moment that has passed.
pub fn seconds_until(moment: Timestamp, now: Timestamp) -> u64 {
    let milliseconds = moment.as_millisecond() - now.as_millisecond();
    u64::try_from(milliseconds).unwrap_or(0).div_ceil(1000)
}
