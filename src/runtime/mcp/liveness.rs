//! Tells a server that is idle or busy from one that is frozen or gone.

use std::future::pending;
use std::pin::pin;
use std::time::Duration;

use serde_json::json;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::session::{MAX_TIMEOUTS, Session};
use crate::base::text;
use crate::model::call::{CallError, Outcome};
use crate::model::failure::{Failure, Remedy};
use crate::model::status::ServerInfo;

/// The least time between two probes, however often one is asked for.
const MIN_PROBE_GAP: Duration = Duration::from_millis(250);

pub struct LivenessCheck<'a, ReportBusy> {
    pub session: &'a Session,
    pub server_info: &'a ServerInfo,
    /// How long a server may be silent before it is probed, and how long it then has to answer.
    pub interval: Duration,
    /// Tells from its pid whether a local server is stopped, so that no call excuses its silence.
    pub is_suspended: fn(u32) -> bool,
    pub report_busy: ReportBusy,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum ProbeKind {
    /// The request that the protocol has for this.
    Ping,

    /// A request for one of its lists, which a server that ignores pings answers too.
    List,
}

impl<ReportBusy: Fn(bool)> LivenessCheck<'_, ReportBusy> {
    /// Returns only when the server is found dead.
    pub async fn run(&self) -> Failure {
        let mut known_to_work = None;

        loop {
            self.wait_until_probe_is_due().await;

            // Boxed, so that an idle server holds no room for it.
            match Box::pin(self.probe(known_to_work)).await {
                Ok(Some(kind)) if known_to_work != Some(kind) => {
                    tracing::info!(?kind, "found a liveness probe that it answers");
                    known_to_work = Some(kind);
                }
                Ok(_) => {}
                Err(failure) => {
                    let redactor = &self.session.wire.journal.redactor;
                    let cause = failure.clone().redacted(redactor).cause;
                    tracing::warn!(cause, "a liveness probe failed");
                    return failure;
                }
            }
            sleep(MIN_PROBE_GAP.min(self.interval)).await;
        }
    }

    /// A probe is due after a whole interval of silence, or when something asks for one.
    async fn wait_until_probe_is_due(&self) {
        let wire = &self.session.wire;
        loop {
            let last_heard = wire.last_heard();
            tokio::select! {
                () = sleep_until(last_heard + self.interval) => {}
                () = wire.probe_wanted.notified() => return,
            }

            let was_silent = wire.last_heard() <= last_heard;
            if was_silent {
                return;
            }
        }
    }

    /// Waits for any sign of life, and returns the kind of probe that was answered, if any was.
    async fn probe(&self, known_to_work: Option<ProbeKind>) -> Result<Option<ProbeKind>, Failure> {
        let wire = &self.session.wire;
        let sent_at = Instant::now();
        let mut answer = pin!(self.ask_either_way(known_to_work.unwrap_or(ProbeKind::Ping)));
        let mut was_busy = false;

        // If the server may ignore pings, it is the second probe that a call can be ahead of.
        let asked_by = match known_to_work {
            Some(_) => sent_at,
            None => sent_at + self.interval / 2,
        };

        let answered = loop {
            let last_heard = wire.last_heard();
            let was_behind_a_call = self.is_behind_a_call(asked_by);

            match timeout(self.interval, &mut answer).await {
                Ok(answered) => break Some(answered?),
                Err(_) if wire.last_heard() > last_heard => break None,
                Err(_) => {}
            }

            if self.server_info.pid.is_some_and(self.is_suspended) {
                return Err(unresponsive("the process is suspended", sent_at));
            }
            if !was_behind_a_call && !self.is_behind_a_call(asked_by) {
                return Err(unresponsive("it is frozen", sent_at));
            }

            was_busy = true;
            (self.report_busy)(true);
        };

        if was_busy {
            (self.report_busy)(false);
        }
        Ok(answered)
    }

    /// A server that does one thing at a time first finishes the calls ahead of the probe. It does
    /// so with a cancelled one too, since it reads the cancellation only afterwards.
    fn is_behind_a_call(&self, probe_sent_at: Instant) -> bool {
        // Giving up on a local server kills it at its work, so that one gets as long as any call.
        let is_local = self.server_info.pid.is_some();
        let timeouts = if is_local { MAX_TIMEOUTS } else { 1 };

        let wire = &self.session.wire;
        wire.has_call_started_by(probe_sent_at) || wire.has_abandoned_call(probe_sent_at, timeouts)
    }

    /// Sends the other kind of probe too if the first fails, or is unanswered at half time.
    ///
    /// Returns the kind that was answered.
    async fn ask_either_way(&self, first: ProbeKind) -> Result<ProbeKind, Failure> {
        let second = match first {
            ProbeKind::Ping => ProbeKind::List,
            ProbeKind::List => ProbeKind::Ping,
        };

        let mut first_answer = pin!(self.ask(first));
        match timeout(self.interval / 2, &mut first_answer).await {
            Ok(Ok(())) => return Ok(first),
            Ok(Err(_)) => return self.ask(second).await.map(|()| second),
            Err(_) => {}
        }

        let late_answer = async {
            if first_answer.await.is_err() {
                pending::<()>().await;
            }
        };
        tokio::select! {
            biased;
            () = late_answer => Ok(first),
            outcome = self.ask(second) => outcome.map(|()| second),
        }
    }

    async fn ask(&self, kind: ProbeKind) -> Result<(), Failure> {
        let info = self.server_info;
        let method = match kind {
            ProbeKind::Ping if self.session.is_modern => "server/discover",
            ProbeKind::Ping => "ping",
            ProbeKind::List if !info.has_tools && info.has_prompts => "prompts/list",
            ProbeKind::List if !info.has_tools && info.has_resources => "resources/list",
            ProbeKind::List => "tools/list",
        };

        sign_of_life(self.session.request(method, json!({})).await)
    }
}

/// Any answer, even an error, shows that the server is alive.
fn sign_of_life(outcome: Outcome) -> Result<(), Failure> {
    match outcome {
        Err(CallError::Broken(failure)) if failure.remedy != Remedy::Repair => Err(*failure),
        _ => Ok(()),
    }
}

fn unresponsive(state: &str, probe_sent_at: Instant) -> Failure {
    let waited = text::duration(probe_sent_at.elapsed());
    Failure::transient(
        format!("{state}, and did not answer for {waited}"),
        "if it is only slow, raise `livenessSeconds` for it in plugdeck.json",
    )
}
