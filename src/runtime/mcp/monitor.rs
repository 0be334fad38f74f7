//! Keeps what is known of a connected server true: that it is alive, and which tools it has.

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use tokio::sync::broadcast::error::RecvError;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::link::Sender;
use super::session::Session;
use super::tools;
use super::wire::LISTEN;
use crate::base::{process, text};
use crate::model::call::CallError;
use crate::model::failure::{Failure, Remedy};
use crate::model::status::ServerInfo;
use crate::model::tool::ToolList;

/// The least time between two reactions to a server's hints, however fast it sends them.
const PACE: Duration = Duration::from_millis(250);

pub enum ServerChange {
    Tools(Arc<ToolList>),
    PromptsOrResources,
    /// Whether it has stopped answering probes while it works on a call.
    Busy(bool),
}

pub struct Monitor<'a, Report> {
    pub session: &'a Session,
    pub sender: &'a Sender,
    pub server_info: &'a ServerInfo,
    pub patience: Duration,
    pub report: Report,
}

impl<Report: Fn(ServerChange)> Monitor<'_, Report> {
    /// Returns only when the server is found dead.
    pub async fn run(&self, tools: Arc<ToolList>) -> Failure {
        tokio::select! {
            failure = self.check_liveness() => failure,
            never = self.follow_tools(tools) => match never {},
            never = self.follow_other_lists() => match never {},
            never = self.subscribe() => match never {},
        }
    }

    async fn check_liveness(&self) -> Failure {
        let wire = &self.session.wire;
        loop {
            let heard = wire.last_heard();
            tokio::select! {
                () = sleep_until(heard + self.patience) => if wire.last_heard() > heard { continue },
                () = wire.doubt.notified() => {}
            }
            if let Err(failure) = Box::pin(self.probe()).await {
                return failure;
            }
            sleep(PACE.min(self.patience)).await;
        }
    }

    async fn probe(&self) -> Result<(), Failure> {
        let wire = &self.session.wire;
        let sent = Instant::now();
        let method = if self.session.is_modern {
            "server/discover"
        } else {
            "ping"
        };
        let mut answer = std::pin::pin!(self.session.ask(method, json!({})));
        let (mut was_busy, mut heard) = (false, wire.last_heard());
        // A server that does one thing at a time answers only after the calls that were ahead of the probe.
        let is_behind_a_call =
            || wire.with_calls(|calls| calls.values().any(|call| call.started <= sent));
        loop {
            let had_an_excuse = is_behind_a_call();
            match timeout(self.patience, &mut answer).await {
                Ok(Err(CallError::Broken(failure))) if failure.remedy == Remedy::Retry => {
                    return Err(*failure);
                }
                // Any answer, even an error, shows that it is alive.
                Ok(_) => break,
                Err(_) if wire.last_heard() > heard => break,
                Err(_) => {}
            }
            let is_suspended = self.server_info.pid.is_some_and(process::is_suspended);
            if is_suspended || !had_an_excuse {
                let state = if is_suspended {
                    "the process is suspended"
                } else {
                    "it is frozen"
                };
                let cause = format!(
                    "{state}, and did not answer for {}",
                    text::duration(sent.elapsed())
                );
                return Err(Failure::transient(
                    cause,
                    "if it is only slow, raise `livenessSeconds` for it in plugdeck.json",
                ));
            }
            (was_busy, heard) = (true, wire.last_heard());
            (self.report)(ServerChange::Busy(true));
        }
        if was_busy {
            (self.report)(ServerChange::Busy(false));
        }
        Ok(())
    }

    async fn follow_tools(&self, mut known: Arc<ToolList>) -> std::convert::Infallible {
        let wire = &self.session.wire;
        loop {
            wire.tools_changed.notified().await;
            match Box::pin(timeout(
                self.patience.max(Duration::from_secs(60)),
                tools::list(self.session, self.sender),
            ))
            .await
            {
                Ok(Ok(list)) if list == *known => {}
                Ok(Ok(list)) => {
                    known = Arc::new(list);
                    (self.report)(ServerChange::Tools(known.clone()));
                }
                Ok(Err(failure)) => wire
                    .journal
                    .note(&format!("its tools could not be listed again: {failure}")),
                Err(_) => wire.tools_changed.notify_one(),
            }
            sleep(PACE).await;
        }
    }

    async fn follow_other_lists(&self) -> std::convert::Infallible {
        loop {
            self.session.wire.other_lists_changed.notified().await;
            (self.report)(ServerChange::PromptsOrResources);
            sleep(PACE).await;
        }
    }

    /// Keeps open whatever channel carries the server's news, and polls the tools when it offers none.
    async fn subscribe(&self) -> std::convert::Infallible {
        match self.sender {
            _ if self.session.is_modern && self.server_info.announces_changes => {
                Box::pin(self.listen()).await
            }
            _ if self.session.is_modern => {}
            Sender::Streamable(streamable) => Box::pin(streamable.follow_own_stream()).await,
            Sender::Stdio(_) | Sender::Sse(_) => pending().await,
        }
        if !self.server_info.has_tools {
            return pending().await;
        }
        loop {
            sleep(if self.server_info.announces_changes {
                self.patience
            } else {
                self.patience * 5
            })
            .await;
            self.session.wire.tools_changed.notify_one();
        }
    }

    async fn listen(&self) {
        let wanted = json!({ "toolsListChanged": true, "promptsListChanged": true, "resourcesListChanged": true });
        loop {
            let started = Instant::now();
            if let Err(CallError::Refused(_)) = self
                .session
                .ask(LISTEN, json!({ "notifications": wanted }))
                .await
            {
                return;
            }
            sleep_until((started + self.patience).max(Instant::now() + PACE)).await;
            // A change may have gone unheard in between.
            self.session.wire.tools_changed.notify_one();
        }
    }
}

impl Session {
    /// Calls `on_update` once the server has been asked, and then for each change of the resource.
    pub async fn watch_resource(&self, uri: &str, mut on_update: impl FnMut()) -> CallError {
        let mut updates = self
            .wire
            .resource_updates
            .get_or_init(|| tokio::sync::broadcast::Sender::new(16))
            .subscribe();
        // A legacy subscription is left in place afterwards, since another client may share it.
        if !self.is_modern
            && let Err(error) = self.ask("resources/subscribe", json!({ "uri": uri })).await
        {
            return error;
        }
        let listening = async {
            if self.is_modern {
                let outcome = self
                    .ask(
                        LISTEN,
                        json!({ "notifications": { "resourceSubscriptions": [uri] } }),
                    )
                    .await;
                return outcome.err().unwrap_or(CallError::Other(
                    "the server ended the subscription".to_owned(),
                ));
            }
            CallError::Broken(Box::new(self.wire.broken().await))
        };
        let relaying = async {
            on_update();
            loop {
                match updates.recv().await {
                    Ok(changed) if !changed.starts_with(uri) => {}
                    Ok(_) | Err(RecvError::Lagged(_)) => on_update(),
                    Err(RecvError::Closed) => break pending().await,
                }
            }
        };
        tokio::select! {
            biased;
            error = listening => error,
            error = relaying => error,
        }
    }
}
