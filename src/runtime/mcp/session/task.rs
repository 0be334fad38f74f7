//! Sees a task of revision 2025-11-25 through, so that its caller gets a plain result.

use std::time::Duration;

use rmcp::model::{ClientRequest, CustomRequest};
use rmcp::{Peer, RoleClient};
use serde_json::{Map, Value, json};
use tokio::runtime::Handle;
use tokio::time::timeout;

use super::{Caller, Session};
use crate::model::call::{CallError, CallRequest};

const CANCEL_TIMEOUT: Duration = Duration::from_secs(10);

/// A task that is cancelled at the server if this is dropped before its result.
struct RunningTask {
    peer: Peer<RoleClient>,

    /// `None` once it has ended.
    id: Option<String>,
}

impl Drop for RunningTask {
    fn drop(&mut self) {
        let (Some(id), Ok(runtime)) = (self.id.take(), Handle::try_current()) else {
            return;
        };

        let request = CustomRequest::new("tasks/cancel", Some(json!({ "taskId": id })));
        let peer = self.peer.clone();
        runtime.spawn(async move {
            let sending = peer.send_request(ClientRequest::CustomRequest(request));
            let _ = timeout(CANCEL_TIMEOUT, sending).await;
        });
    }
}

impl Session {
    /// The server holds its answer to `tasks/result` back until the task has ended.
    pub(super) async fn await_task(
        &self,
        id: &str,
        call: &CallRequest,
        limit: Duration,
        caller: &mut impl Caller,
    ) -> Result<Value, CallError> {
        let mut task = RunningTask {
            peer: self.peer.clone(),
            id: Some(id.to_owned()),
        };

        let request = CallRequest {
            method: "tasks/result".to_owned(),
            params: Map::from_iter([("taskId".to_owned(), id.into())]),
            ..call.clone()
        };
        let outcome = self.round(&request, limit, caller).await;

        if matches!(outcome, Ok(_) | Err(CallError::Refused(_))) {
            task.id = None;
        }

        // The call itself has been read, so it must not be sent again.
        outcome.map_err(|error| match error {
            CallError::Unread(failure) => CallError::Broken(failure),
            other => other,
        })
    }
}
