//! Tells a legacy client when a server says that the user's visit to an address is over.

use std::time::Duration;

use serde_json::json;
use tokio::time::timeout;

use super::Client;
use crate::frontend::gateway::{lock, protocol, spawn_until_dropped};
use crate::model::server::ServerId;
use crate::ops::calls;

/// A server need never tell, and the wait keeps it awake.
const VISIT_TIMEOUT: Duration = Duration::from_secs(600);

const MAX_AWAITED_VISITS: usize = 16;

impl Client {
    /// The end may come after the call that asked for the visit.
    pub fn tell_of_end_of_visit(&self, server: &ServerId, id: &str) {
        let params = json!({ "elicitationId": id });
        let message = protocol::notification("notifications/elicitation/complete", params);

        let engine = self.gateway.engine.clone();
        let outbox = self.notifications.clone();
        let (server, id) = (server.clone(), id.to_owned());

        let waiting = spawn_until_dropped(async move {
            let has_ended = timeout(VISIT_TIMEOUT, calls::await_visit(&engine, server, id)).await;
            if has_ended == Ok(true) {
                let _ = outbox.send(message).await;
            }
        });

        let awaited_visits = &mut lock(&self.state).awaited_visits;
        awaited_visits.push_front(waiting);
        awaited_visits.truncate(MAX_AWAITED_VISITS);
    }
}
