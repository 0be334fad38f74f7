//! The gateway on standard input and output, for the one agent that started it.
//!
//! Standard output carries the protocol, so nothing else may ever be printed there.

use std::mem;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tokio::io::{self, AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::Gateway;
use super::client::{AnnouncedBy, Client};
use super::intake::Intake;
use super::protocol::Outbox;
use crate::base::stdio;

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
    let mut stdout = stdio::output();

    while let Some(message) = outgoing.recv().await {
        let mut line = match message {
            message if message == END_OF_OUTPUT => break,
            // No real message is a string either. This one is JSON text already.
            Value::String(text) => text.into_bytes(),
            message => serde_json::to_vec(&message)?,
        };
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
    let mut stdin = BufReader::with_capacity(READ_BUFFER_BYTES, stdio::input());
    let mut line = Intake::default();
    let mut tasks = JoinSet::new();

    // An error counts as the end of the input.
    while let Ok(buffered @ [_, ..]) = stdin.fill_buf().await {
        let line_break = memchr::memchr(b'\n', buffered);
        let length = line_break.unwrap_or(buffered.len());
        line.push(&buffered[..length]);
        stdin.consume(length);

        if line_break.is_some() {
            stdin.consume(1);
            spawn_handler(mem::take(&mut line), client, outbox, &mut tasks);
        }

        // Frees the tasks that have finished.
        while tasks.try_join_next().is_some() {}
    }

    spawn_handler(line, client, outbox, &mut tasks);
    let _ = timeout(DRAIN_TIMEOUT, tasks.join_all()).await;
}

fn spawn_handler(line: Intake, client: &Arc<Client>, outbox: &Outbox, tasks: &mut JoinSet<()>) {
    if line.is_blank() {
        return;
    }

    match line.finish() {
        Ok(message) => {
            let never_ends = message["method"] == "subscriptions/listen";
            let handler = client.clone().reply_to(message, outbox.clone());

            // It stays out of `tasks`, or the exit would wait for it in vain.
            if never_ends {
                tokio::spawn(handler);
            } else {
                tasks.spawn(handler);
            }
        }
        Err(unreadable) => {
            tracing::info!(reason = &*unreadable.error.message, "refused a line");

            let outbox = outbox.clone();
            tasks.spawn(async move {
                for response in unreadable.responses() {
                    let _ = outbox.send(Value::String(response)).await;
                }
            });
        }
    }
}
