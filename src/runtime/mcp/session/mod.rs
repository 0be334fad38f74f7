//! Single requests on a live connection, which are cancelled at the server when they are dropped.

mod call;
mod task;

use std::sync::Arc;

use rmcp::model::{ClientRequest, CustomRequest, CustomResult, ErrorData, RequestId, ServerResult};
use rmcp::service::{PeerRequestOptions, RequestHandle};
use rmcp::{Peer, RoleClient, ServiceError};
use serde_json::{Map, Value, json};
use tokio::runtime::Handle;

use super::ClientRole;
use super::client::RunningClient;
use super::wire::{CANCELLED, TOO_LARGE, Wire};
use crate::model::call::{CallError, CallRequest};
use crate::model::failure::Failure;
use crate::model::project::Project;
use crate::model::protocol::meta;

pub use call::Caller;
pub(super) use call::MAX_TIMEOUTS;

pub struct Session {
    pub(super) role: ClientRole,
    peer: Peer<RoleClient>,
    pub(super) wire: Arc<Wire>,
    pub is_modern: bool,
    /// The log's position at this connection's start. A failure quotes only the output since then.
    log_mark: u64,
}

/// A request that the server is told to cancel if this is dropped before its answer.
struct OpenRequest<'a> {
    wire: &'a Wire,
    id: i64,
    /// `None` once there is nothing left to cancel.
    handle: Option<RequestHandle<RoleClient>>,
}

impl Drop for OpenRequest<'_> {
    fn drop(&mut self) {
        let Some(handle) = self.handle.take() else {
            self.wire.forget(self.id);
            return;
        };

        self.wire.abandon(self.id);
        if let Ok(runtime) = Handle::try_current() {
            runtime.spawn(handle.cancel(None));
        }
    }
}

impl Session {
    pub fn new(client: &RunningClient, log_mark: u64) -> Self {
        let is_modern = client
            .peer_info()
            .is_some_and(|peer| !peer.protocol_version.has_initialize());

        Self {
            role: client.service().role.clone(),
            peer: client.peer().clone(),
            wire: client.service().wire.clone(),
            is_modern,
            log_mark,
        }
    }

    /// Resolves when the connection has ended, with the reason.
    pub async fn broken(&self) -> Failure {
        self.wire.broken().await
    }

    pub fn is_broken(&self) -> bool {
        self.wire.is_broken()
    }

    /// Whether the server has been given another project as its root.
    pub fn works_for_other_than(&self, project: &Project) -> bool {
        let given = self.role.roots.as_ref().and_then(|roots| roots.given());
        !self.role.is_stand_in && given.is_some_and(|given| given != *project)
    }

    /// Waits until the server says that the user's visit to an address is over.
    pub async fn await_visit(&self, id: &str) -> Result<(), CallError> {
        tokio::select! {
            () = self.wire.visit_ended(id) => Ok(()),
            failure = self.broken() => Err(self.call_error(failure)),
        }
    }

    /// One request of plugdeck's own, with no timeout.
    pub(super) async fn request(&self, method: &str, params: Value) -> Result<Value, CallError> {
        let mut open = self.send(&CallRequest::new(method, params)).await?;
        self.wait_for_answer(&mut open).await
    }

    async fn send(&self, request: &CallRequest) -> Result<OpenRequest<'_>, CallError> {
        let mut params = request.params.clone();
        let options = self.options(params.remove("_meta"), request.capabilities.as_ref());
        let custom = CustomRequest::new(&request.method, Some(params.into()));
        let message = ClientRequest::CustomRequest(custom);

        let Ok(handle) = self.peer.send_request_with_option(message, options).await else {
            return Err(self.call_error(self.broken().await));
        };

        // rmcp numbers its requests, so any other id is only a formality.
        let id = match handle.id {
            RequestId::Number(id) => id,
            _ => -1,
        };
        Ok(OpenRequest {
            wire: &self.wire,
            id,
            handle: Some(handle),
        })
    }

    /// The caller's `_meta`, adjusted to the server's era.
    fn options(&self, given: Option<Value>, capabilities: Option<&Value>) -> PeerRequestOptions {
        let mut fields = match given {
            Some(Value::Object(fields)) => fields,
            _ => Map::new(),
        };

        if !self.is_modern {
            fields.remove(meta::LOG_LEVEL);
        } else if let Some(capabilities) = capabilities {
            let mut capabilities = capabilities.clone();
            if self.role.declares_roots() && !capabilities["roots"].is_object() {
                capabilities["roots"] = json!({});
            }
            fields.insert(meta::CAPABILITIES.to_owned(), capabilities);
        }

        let meta = serde_json::from_value(Value::Object(fields)).unwrap_or_default();
        PeerRequestOptions::no_options().with_meta(meta)
    }

    async fn wait_for_answer(&self, open: &mut OpenRequest<'_>) -> Result<Value, CallError> {
        let answer = match &mut open.handle {
            Some(handle) => tokio::select! {
                biased;
                answer = &mut handle.rx => answer.ok(),
                _ = self.broken() => None,
            },
            None => None,
        };
        open.handle = None;

        match answer {
            Some(Ok(ServerResult::CustomResult(CustomResult(result)))) => Ok(result),
            Some(Ok(typed)) => Ok(json!(typed)),
            Some(Err(error)) => Err(self.explain(error).await),
            None => Err(self.call_error(self.broken().await)),
        }
    }

    async fn explain(&self, error: ServiceError) -> CallError {
        match error {
            ServiceError::McpError(error) if error.code == TOO_LARGE => {
                self.call_error(Failure::too_large())
            }
            ServiceError::McpError(error) if error.code == CANCELLED => {
                CallError::Other("the server cancelled it".to_owned())
            }
            ServiceError::McpError(error) => CallError::Refused(self.redacted(error)),
            ServiceError::TransportSend(error) => match error.error.downcast() {
                Ok(failure) => self.call_error(*failure),
                Err(_) => CallError::Other("the request could not be sent".to_owned()),
            },
            ServiceError::Cancelled { .. } => {
                CallError::Other("the server cancelled it".to_owned())
            }
            // The connection is ending, and its own failure says more.
            _ => self.call_error(self.broken().await),
        }
    }

    /// Redacts a failure, and adds the server's last output.
    fn call_error(&self, failure: Failure) -> CallError {
        let journal = &self.wire.journal;
        let mut failure = failure.redacted(&journal.redactor);
        failure.output = journal.last_output(self.log_mark);
        CallError::Broken(Box::new(failure))
    }

    fn redacted(&self, mut error: ErrorData) -> ErrorData {
        let redactor = &self.wire.journal.redactor;
        error.message = redactor.apply(&error.message).into_owned().into();
        if let Some(data) = &mut error.data {
            redactor.apply_to_json(data);
        }
        error
    }
}
