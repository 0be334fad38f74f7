//! What an owner and its guests say to each other: one JSON value a line.

use std::io;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader, Lines};

use crate::engine::Command;
use crate::model::call::Event;
use crate::model::catalog::Catalog;
use crate::model::outline::Outline;
use crate::model::snapshot::LiveState;
use crate::model::visitor::Visitor;

/// Raised whenever a frame's shape changes between two builds of one version.
const PROTOCOL: u32 = 9;

/// Tells one guest's exchanges apart. The guest chooses it.
pub type ExchangeId = u64;

/// The owner's first line. Its shape never changes, so that any two versions can read it.
#[derive(Serialize, Deserialize)]
pub struct Greeting {
    /// The owner's version.
    pub plugdeck: String,

    pub protocol: u32,
    pub pid: u32,
}

impl Greeting {
    pub fn own() -> Self {
        Self {
            plugdeck: env!("CARGO_PKG_VERSION").to_owned(),
            protocol: PROTOCOL,
            pid: std::process::id(),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub enum ToGuest {
    /// The large parts are left out while they stay the same.
    Snapshot {
        outline: Option<Arc<Outline>>,
        catalog: Option<Arc<Catalog>>,
        live: LiveState,
    },

    Event(ExchangeId, Event),
    Pong,
}

#[derive(Serialize, Deserialize)]
pub enum ToOwner {
    /// The guest's first frame, once the greeting has shown the same version.
    Join(Box<Visitor>),

    /// Its last. The owner hangs up when the guest's leaving has had its effect.
    Leave,

    Open(ExchangeId, Command),
    Answer(ExchangeId, Option<Value>),
    Close(ExchangeId),
    Ping,
}

pub struct FrameReader<R>(Lines<BufReader<R>>);

impl<R: AsyncRead + Unpin> FrameReader<R> {
    pub fn new(stream: R) -> Self {
        Self(BufReader::new(stream).lines())
    }

    /// `None` once the other side has gone. Safe to cancel.
    pub async fn next<T: DeserializeOwned>(&mut self) -> Option<T> {
        let line = self.0.next_line().await.ok()??;

        // A result may already be nested as deep as the parser allows, and a frame adds levels.
        let mut parser = serde_json::Deserializer::from_str(&line);
        parser.disable_recursion_limit();
        T::deserialize(&mut parser).ok()
    }
}

pub async fn write(
    stream: &mut (impl AsyncWrite + Unpin),
    frame: &impl Serialize,
) -> io::Result<()> {
    let mut line = serde_json::to_vec(frame)?;
    line.push(b'\n');
    stream.write_all(&line).await
}
