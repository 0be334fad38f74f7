//! Subscribes to changes of one resource, in either era.

use std::future::pending;

use serde_json::json;
use tokio::sync::broadcast::Receiver;
use tokio::sync::broadcast::error::RecvError;

use super::session::Session;
use super::wire::LISTEN;
use crate::model::call::CallError;

impl Session {
    /// Calls `on_update` once the server has been asked, and then for each change of the resource.
    ///
    /// Returns why the subscription ended.
    pub async fn watch_resource(&self, uri: &str, on_update: impl FnMut()) -> CallError {
        let updates = self.wire.resource_updates();

        // A legacy subscription is left in place afterwards, since another client may share it.
        if !self.is_modern {
            let params = json!({ "uri": uri });
            if let Err(error) = self.request("resources/subscribe", params).await {
                return error;
            }
        }

        tokio::select! {
            biased;
            error = self.hold_subscription(uri) => error,
            error = relay_updates(updates, uri, on_update) => error,
        }
    }

    /// A modern subscription lasts as long as its request, and a legacy one as the connection.
    async fn hold_subscription(&self, uri: &str) -> CallError {
        if !self.is_modern {
            return CallError::Broken(Box::new(self.broken().await));
        }

        let params = json!({ "notifications": { "resourceSubscriptions": [uri] } });
        match self.request(LISTEN, params).await {
            Ok(_) => CallError::Other("the server ended the subscription".to_owned()),
            Err(error) => error,
        }
    }
}

/// Never returns: the subscription is what ends.
async fn relay_updates(
    mut updates: Receiver<String>,
    uri: &str,
    mut on_update: impl FnMut(),
) -> CallError {
    on_update();

    loop {
        match updates.recv().await {
            Ok(changed) if changed.starts_with(uri) => on_update(),
            Ok(_) => {}
            // One of the missed updates may have been for this resource.
            Err(RecvError::Lagged(_)) => on_update(),
            Err(RecvError::Closed) => return pending().await,
        }
    }
}
