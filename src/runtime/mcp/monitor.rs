//! Watches a connected server: whether it is alive, and whether its lists change.

use std::convert::Infallible;
use std::future::pending;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::link::Link;
use super::liveness::LivenessCheck;
use super::session::Session;
use super::wire::LISTEN;
use super::{offers, tools};
use crate::model::call::CallError;
use crate::model::failure::Failure;
use crate::model::recollection::KnownOffers;
use crate::model::status::ServerInfo;
use crate::model::tool::ToolList;

/// The least time between two reactions to a server's hints, however fast it sends them.
const THROTTLE: Duration = Duration::from_millis(250);

/// Listing the tools again may take this long, or a liveness interval if that is longer.
const MIN_RELIST_TIMEOUT: Duration = Duration::from_secs(60);

/// A server that does not say its lists can change is polled only every so many liveness intervals.
const SLOW_POLL_INTERVALS: u32 = 5;

pub enum ServerChange {
    Tools(Arc<ToolList>),

    PromptsOrResources,

    /// What those lists have, at the start and after each change.
    Offers(Arc<KnownOffers>),

    /// Whether it has stopped answering probes while it works on a call.
    Busy(bool),
}

pub struct Monitor<'a, Report> {
    pub session: &'a Session,
    pub link: &'a Link,
    pub server_info: &'a ServerInfo,
    /// How long a server may be silent before it is probed, and how long it then has to answer.
    pub liveness_interval: Duration,
    /// Tells from its pid whether a local server is stopped, so that no call excuses its silence.
    pub is_suspended: fn(u32) -> bool,
    pub report: Report,
}

impl<Report: Fn(ServerChange)> Monitor<'_, Report> {
    /// Returns only when the server is found dead.
    ///
    /// Steps that run seldom are boxed below, so that an idle server holds no room for them.
    pub async fn run(&self, tools: Arc<ToolList>) -> Failure {
        let liveness = LivenessCheck {
            session: self.session,
            server_info: self.server_info,
            interval: self.liveness_interval,
            is_suspended: self.is_suspended,
            report_busy: |is_busy| (self.report)(ServerChange::Busy(is_busy)),
        };

        tokio::select! {
            failure = liveness.run() => failure,
            never = self.follow_tools(tools) => match never {},
            never = self.follow_other_lists() => match never {},
            never = self.subscribe_or_poll() => match never {},
        }
    }

    /// Lists the tools again whenever they may have changed, and reports it if they have.
    async fn follow_tools(&self, mut known: Arc<ToolList>) -> Infallible {
        let wire = &self.session.wire;
        let limit = self.liveness_interval.max(MIN_RELIST_TIMEOUT);

        loop {
            wire.tools_changed.notified().await;

            match Box::pin(timeout(limit, tools::list(self.session, self.link))).await {
                Ok(Ok(list)) if list == *known => {}
                Ok(Ok(list)) => {
                    tracing::info!(count = list.tools.len(), "the tools have changed");
                    known = Arc::new(list);
                    (self.report)(ServerChange::Tools(known.clone()));
                }
                Ok(Err(failure)) => {
                    let note = format!("its tools could not be listed again: {failure}");
                    wire.journal.note(&note);
                }
                // It timed out, so try again.
                Err(_) => wire.tools_changed.notify_one(),
            }
            sleep(THROTTLE).await;
        }
    }

    async fn follow_other_lists(&self) -> Infallible {
        let changed = &self.session.wire.other_lists_changed;

        loop {
            let listing = async {
                let offers = Box::pin(offers::list(self.session, self.server_info)).await;
                (self.report)(ServerChange::Offers(Arc::new(offers)));
                pending::<()>().await;
            };
            tokio::select! {
                () = listing => {}
                () = changed.notified() => {}
            }

            (self.report)(ServerChange::PromptsOrResources);
            sleep(THROTTLE).await;
        }
    }

    async fn subscribe_or_poll(&self) -> Infallible {
        let mut subscription = pin!(self.subscribe());

        // One that leaves the tools out still tells of the other lists.
        let is_partial = tokio::select! {
            () = &mut subscription => false,
            () = self.session.wire.tools_unannounced.notified() => true,
        };
        if is_partial {
            tokio::select! {
                () = subscription => {}
                never = self.poll_tools() => match never {},
            }
        }
        self.poll_tools().await
    }

    /// Keeps open whatever channel carries the server's notifications. Returns if it offers none.
    async fn subscribe(&self) {
        if self.session.is_modern {
            if self.server_info.announces_changes {
                Box::pin(self.listen()).await;
            }
            return;
        }

        match self.link.streamable_http() {
            Some(transport) => Box::pin(transport.follow_standalone_stream()).await,
            // Over stdio and HTTP+SSE, a legacy server's notifications arrive with everything else.
            None => pending().await,
        }
    }

    /// A modern server sends no notifications until it is asked to. Returns if it refuses.
    async fn listen(&self) {
        loop {
            let started = Instant::now();
            let params = json!({
                "notifications": {
                    "toolsListChanged": true,
                    "promptsListChanged": true,
                    "resourcesListChanged": true,
                },
            });
            if let Err(CallError::Refused(_)) = self.session.request(LISTEN, params).await {
                return;
            }

            let retry_at = (started + self.liveness_interval).max(Instant::now() + THROTTLE);
            sleep_until(retry_at).await;

            // A change may have gone unheard in between.
            self.session.wire.tools_changed.notify_one();
        }
    }

    async fn poll_tools(&self) -> Infallible {
        if !self.server_info.has_tools {
            return pending().await;
        }

        let interval = if self.server_info.announces_changes {
            self.liveness_interval
        } else {
            self.liveness_interval * SLOW_POLL_INTERVALS
        };

        loop {
            sleep(interval).await;
            self.session.wire.tools_changed.notify_one();
        }
    }
}
