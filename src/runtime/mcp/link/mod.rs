//! The three transports. Each sends JSON to a server, and feeds what comes back to a [`Wire`].

mod events;
mod http;
mod http_failure;
mod lost_session;
mod sse;
mod stdio;
mod streamable;

use std::sync::Arc;

use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport as RmcpTransport;
use serde_json::Value;

use self::sse::SseTransport;
use self::stdio::StdinWriter;
use self::streamable::StreamableHttp;
use super::wire::Wire;
use crate::model::failure::Failure;
use crate::model::server::Transport;

pub use http::Endpoint;
pub use stdio::StdioStreams;

/// A way to exchange messages with one server. Its clones share it.
#[derive(Clone)]
pub struct Link {
    pub wire: Arc<Wire>,
    sender: LinkSender,
}

#[derive(Clone)]
enum LinkSender {
    Stdio(StdinWriter),
    StreamableHttp(Arc<StreamableHttp>),
    Sse(Arc<SseTransport>),
}

impl Link {
    pub fn over_stdio(writer: StdinWriter, wire: Arc<Wire>) -> Self {
        let sender = LinkSender::Stdio(writer);
        Self { wire, sender }
    }

    pub async fn over_http(
        transport: Transport,
        endpoint: &Arc<Endpoint>,
        wire: Arc<Wire>,
    ) -> Result<Self, Failure> {
        let sender = if transport == Transport::Sse {
            let sse = SseTransport::open(endpoint, &wire).await?;
            LinkSender::Sse(Arc::new(sse))
        } else {
            let streamable = StreamableHttp::new(endpoint, &wire);
            LinkSender::StreamableHttp(Arc::new(streamable))
        };
        Ok(Self { wire, sender })
    }

    /// Fails the calls in flight, and ends the HTTP session if there is one.
    pub async fn disconnect(&self) {
        let failure = Failure::transient("it was disconnected", "connect it again");
        self.wire.break_with(failure);

        if let Some(streamable) = self.streamable_http() {
            streamable.end_session().await;
        }
    }

    pub(super) fn streamable_http(&self) -> Option<&StreamableHttp> {
        match &self.sender {
            LinkSender::StreamableHttp(streamable) => Some(streamable),
            LinkSender::Stdio(_) | LinkSender::Sse(_) => None,
        }
    }
}

impl LinkSender {
    /// `text` is `message`, serialised.
    async fn send(&self, message: Value, text: String) -> Result<(), Failure> {
        match self {
            Self::Stdio(writer) => {
                writer.send(text).await;
                Ok(())
            }
            // Boxed, so that a local server's messages do not each carry room for an HTTP exchange.
            Self::StreamableHttp(streamable) => Box::pin(streamable.send(message, text)).await,
            Self::Sse(sse) => Box::pin(sse.send(&message, text)).await,
        }
    }
}

impl RmcpTransport<RoleClient> for Link {
    type Error = Failure;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), Failure>> + Send + 'static {
        let message = serde_json::to_value(message).unwrap_or(Value::Null);
        let text = serde_json::to_string(&message).unwrap_or_default();
        self.wire.outgoing(&message, &text);

        let link = self.clone();
        async move {
            tokio::select! {
                biased;
                outcome = link.sender.send(message, text) => outcome,
                failure = link.wire.broken() => Err(failure),
            }
        }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        self.wire.next_for_rmcp().await
    }

    /// Does nothing, since a second handshake may still need the link after rmcp is done with it.
    async fn close(&mut self) -> Result<(), Failure> {
        Ok(())
    }
}

/// `None` for a notification, and for an answer to a request of the server's.
fn request_id(message: &Value) -> Option<i64> {
    message.get("method")?;
    message["id"].as_i64()
}
