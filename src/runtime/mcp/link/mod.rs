//! The three transports, each a way to send JSON to a server and to feed what comes back to a [`Wire`].

mod events;
mod http;
mod sse;
mod stdio;
mod streamable;

use std::sync::Arc;

use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use serde_json::Value;

use super::wire::Wire;
use crate::model::failure::Failure;
use crate::model::server::Transport;
use crate::runtime::Context;

pub use http::Endpoint;
pub use stdio::Program;

/// A launch with its variables filled and its secrets at hand.
pub enum Destination {
    Local(Program),
    Remote(Transport, Arc<Endpoint>),
}

pub struct Link {
    pub wire: Arc<Wire>,
    pub sender: Sender,
    process: Option<stdio::Process>,
}

#[derive(Clone)]
pub enum Sender {
    Stdio(stdio::StdinWriter),
    Streamable(Arc<streamable::Streamable>),
    Sse(Arc<sse::Sse>),
}

impl Link {
    pub async fn open(
        destination: &Destination,
        wire: Arc<Wire>,
        context: &Context,
    ) -> Result<Self, Failure> {
        let (sender, process) = match destination {
            Destination::Local(program) => {
                let (input, process) = stdio::Process::start(program, &wire, &context.reaper)?;
                (Sender::Stdio(input), Some(process))
            }
            Destination::Remote(Transport::Sse, endpoint) => {
                (Sender::Sse(sse::Sse::open(endpoint, &wire).await?), None)
            }
            Destination::Remote(_, endpoint) => (
                Sender::Streamable(streamable::Streamable::new(endpoint, &wire)),
                None,
            ),
        };
        Ok(Self {
            wire,
            sender,
            process,
        })
    }

    pub fn pid(&self) -> Option<u32> {
        self.process.as_ref().map(stdio::Process::pid)
    }

    /// Resolves when the link can carry no more.
    pub async fn ended(&mut self) -> Failure {
        let Some(process) = &mut self.process else {
            return self.wire.broken().await;
        };
        tokio::select! {
            failure = process.ended() => failure,
            failure = self.wire.broken() => failure,
        }
    }

    /// Safe to call again after it was interrupted.
    pub async fn close(&mut self) {
        self.wire.break_with(Failure::transient(
            "it was disconnected",
            "connect it again",
        ));
        match (&mut self.process, &self.sender) {
            (Some(process), _) => process.stop().await,
            (None, Sender::Streamable(streamable)) => streamable.end_session().await,
            (None, _) => {}
        }
    }

    pub fn transport(&self) -> Adapter {
        Adapter {
            wire: self.wire.clone(),
            sender: self.sender.clone(),
        }
    }
}

/// A link as rmcp sees it.
pub struct Adapter {
    wire: Arc<Wire>,
    sender: Sender,
}

impl rmcp::transport::Transport<RoleClient> for Adapter {
    type Error = Failure;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), Failure>> + Send + 'static {
        let message = serde_json::to_value(message).unwrap_or(Value::Null);
        let text = serde_json::to_string(&message).unwrap_or_default();
        self.wire.outgoing(&message, &text);
        let (wire, sender) = (self.wire.clone(), self.sender.clone());
        async move {
            let sending = async {
                match sender {
                    Sender::Stdio(input) => input.send(text).await,
                    // Boxed, so that a local server's messages do not each carry room for an HTTP exchange.
                    Sender::Streamable(streamable) => {
                        Box::pin(streamable.send(message, text)).await
                    }
                    Sender::Sse(sse) => Box::pin(sse.send(text)).await,
                }
            };
            tokio::select! {
                biased;
                outcome = sending => outcome,
                failure = wire.broken() => Err(failure),
            }
        }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        self.wire.inbox.lock().await.recv().await
    }

    async fn close(&mut self) -> Result<(), Failure> {
        Ok(())
    }
}
