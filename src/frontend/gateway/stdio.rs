//! The gateway on standard input and output, for the one agent that started it.
//!
//! Standard output carries the protocol, so nothing else may ever be printed there.

use std::sync::Arc;
use std::time::Duration;

use rmcp::model::ErrorData;
use serde_json::Value;
use tokio::io::{self, AsyncReadExt, AsyncWriteExt};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::Gateway;
use super::client::{AnnouncedBy, Client};
use super::protocol::{self, MESSAGE_TOO_LARGE, Outbox};
use crate::base::framing::{self, Lines, Piece};
use crate::model::protocol::MAX_MESSAGE_BYTES;

/// A script may close its end right after its last request, and still read the answers.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(4);

const OUTBOX_CAPACITY: usize = 256;
const READ_BUFFER_BYTES: usize = 16 * 1024;

/// Tells the writer that nothing follows. No real message is `null`.
const END_OF_OUTPUT: Value = Value::Null;

/// Returns when the agent closes either end. An error is that of a write to stdout.
pub async fn serve(gateway: Arc<Gateway>) -> io::Result<()> {
    let (outbox, outgoing) = mpsc::channel(OUTBOX_CAPACITY);
    let mut writer = tokio::spawn(write_stdout(outgoing));
    let client = Client::new(gateway, outbox.clone(), AnnouncedBy::Client);

    let early_end = tokio::select! {
        () = read_stdin(&client, &outbox) => None,
        written = &mut writer => Some(written),
    };
    client.close();

    if let Some(written) = early_end {
        return written?;
    }

    let drain = async {
        let _ = outbox.send(END_OF_OUTPUT).await;
        writer.await?
    };
    timeout(DRAIN_TIMEOUT, drain).await.unwrap_or(Ok(()))
}

async fn write_stdout(mut outgoing: mpsc::Receiver<Value>) -> io::Result<()> {
    let mut stdout = io::stdout();

    while let Some(message) = outgoing.recv().await {
        if message == END_OF_OUTPUT {
            break;
        }

        let mut line = serde_json::to_vec(&message)?;
        line.push(b'\n');
        stdout.write_all(&line).await?;

        // A burst of messages is flushed once.
        if outgoing.is_empty() {
            stdout.flush().await?;
        }
    }

    stdout.flush().await
}

/// Handles each line in a task of its own. When the input ends, waits briefly for those tasks.
async fn read_stdin(client: &Arc<Client>, outbox: &Outbox) {
    let mut stdin = io::stdin();
    let mut buffer = vec![0; READ_BUFFER_BYTES];
    let mut lines = Lines::new(MAX_MESSAGE_BYTES);
    let mut tasks = JoinSet::new();

    loop {
        // An error counts as the end of the input.
        let length = stdin.read(&mut buffer).await.unwrap_or(0);

        let mut on_piece = |piece: Piece<'_>| spawn_handler(piece, client, outbox, &mut tasks);
        if length == 0 {
            lines.flush(&mut on_piece);
            break;
        }
        lines.feed(&buffer[..length], &mut on_piece);

        // Frees the tasks that have finished.
        while tasks.try_join_next().is_some() {}
    }

    let _ = timeout(DRAIN_TIMEOUT, tasks.join_all()).await;
}

fn spawn_handler(piece: Piece<'_>, client: &Arc<Client>, outbox: &Outbox, tasks: &mut JoinSet<()>) {
    match parse(piece) {
        StdinLine::Message(message) => {
            let never_ends = message["method"] == "subscriptions/listen";
            let handler = client.clone().reply_to(message, outbox.clone());

            // It stays out of `tasks`, or the exit would wait for it in vain.
            if never_ends {
                tokio::spawn(handler);
            } else {
                tasks.spawn(handler);
            }
        }
        StdinLine::Invalid { id, error } => {
            let response = protocol::response(&id, Err(error));
            let outbox = outbox.clone();
            tasks.spawn(async move {
                let _ = outbox.send(response).await;
            });
        }
        StdinLine::Ignored => {}
    }
}

enum StdinLine {
    Message(Value),
    Invalid { id: Value, error: ErrorData },
    Ignored,
}

fn parse(piece: Piece<'_>) -> StdinLine {
    match piece {
        Piece::Line(line) if line.trim_ascii().is_empty() => StdinLine::Ignored,
        Piece::Line(line) => match serde_json::from_slice(line) {
            Ok(message) => StdinLine::Message(message),
            Err(error) => StdinLine::Invalid {
                id: Value::Null,
                error: ErrorData::parse_error(error.to_string(), None),
            },
        },
        Piece::OverlongHead(head) => StdinLine::Invalid {
            id: framing::id_in_fragment(head, true).into(),
            error: ErrorData::invalid_request(MESSAGE_TOO_LARGE, None),
        },
        // The line was refused when its head came.
        Piece::OverlongTail(_) => StdinLine::Ignored,
    }
}
