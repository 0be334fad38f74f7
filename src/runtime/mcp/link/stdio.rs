//! The stdio transport: one message to a line, over a server's input and output.
//!
//! Output that is not a message goes to the server's log. rmcp never sees it, since it would answer
//! with an error, and a server that logs that error would loop.

use std::future::pending;
use std::sync::Arc;

use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::sync::mpsc;
use tokio::task::{AbortHandle, JoinSet};
use tokio_util::sync::CancellationToken;

use crate::base::framing::{self, Piece};
use crate::model::journal::EntryKind;
use crate::model::protocol::MAX_MESSAGE_BYTES;
use crate::runtime::mcp::wire::{Wire, answered_id};
use crate::runtime::pipe;

const WRITE_QUEUE_LENGTH: usize = 32;

/// The tasks that write to a server's input and read its output.
pub struct StdioStreams {
    queue: mpsc::Sender<String>,
    writer_task: AbortHandle,
    /// Holds one task. A set aborts it on drop, and can be waited for more than once.
    reader_task: JoinSet<()>,
    closed: CancellationToken,
}

impl StdioStreams {
    pub fn start(
        input: impl AsyncWrite + Send + Unpin + 'static,
        output: impl AsyncRead + Send + Unpin + 'static,
        wire: &Arc<Wire>,
    ) -> Self {
        let closed = CancellationToken::new();

        let (queue, queued) = mpsc::channel(WRITE_QUEUE_LENGTH);
        let writer_task = tokio::spawn(write_input(input, queued, closed.clone())).abort_handle();

        let mut reader_task = JoinSet::new();
        reader_task.spawn(read_output(output, wire.clone(), closed.clone()));

        Self {
            queue,
            writer_task,
            reader_task,
            closed,
        }
    }

    /// Resolves when the server has closed either stream.
    pub async fn closed(&self) {
        self.closed.cancelled().await;
    }

    /// Resolves when the output has been read to its end.
    pub async fn output_drained(&mut self) {
        self.reader_task.join_next().await;
    }

    /// Closes the server's input, which tells it to exit.
    pub fn close_input(&self) {
        self.writer_task.abort();
    }

    pub(super) fn writer(&self) -> StdinWriter {
        StdinWriter {
            queue: self.queue.clone(),
        }
    }
}

#[derive(Clone)]
pub struct StdinWriter {
    queue: mpsc::Sender<String>,
}

impl StdinWriter {
    /// Never returns once the input is closed: the server is going, and its exit status will say
    /// more than a broken pipe.
    pub async fn send(&self, message: String) {
        if self.queue.send(message).await.is_err() {
            pending::<()>().await;
        }
    }
}

async fn write_input(
    mut input: impl AsyncWrite + Unpin,
    mut queued: mpsc::Receiver<String>,
    closed: CancellationToken,
) {
    while let Some(mut message) = queued.recv().await {
        message.push('\n');
        if input.write_all(message.as_bytes()).await.is_err() {
            closed.cancel();
            return;
        }
    }
}

async fn read_output(output: impl AsyncRead + Unpin, wire: Arc<Wire>, closed: CancellationToken) {
    let could_be_message = |start: &[u8]| start.contains(&b'{');
    let handle = |piece: Piece<'_>| handle_piece(&wire, piece);
    pipe::read_lines(output, MAX_MESSAGE_BYTES, could_be_message, handle).await;

    closed.cancel();
}

fn handle_piece(wire: &Wire, piece: Piece<'_>) {
    match piece {
        Piece::Line(line) => handle_line(wire, &String::from_utf8_lossy(line)),
        Piece::OverlongHead(head) => {
            let note = "dropped a line on stdout that is longer than the limit of 16 MiB";
            wire.journal.note(note);
            wire.refuse_overlong(framing::id_in_head(head));
        }
        Piece::OverlongTail(tail) => {
            if let Some(id) = framing::id_in_tail(tail) {
                wire.refuse_overlong(Some(id));
            }
        }
    }
}

fn handle_line(wire: &Wire, line: &str) {
    let held_message = wire.incoming(line, None);
    if held_message {
        return;
    }

    // A banner with no line break after it ends up on the same line as the next answer.
    if let Some((start, answer)) = framing::embedded_response(line)
        && answered_id(&answer).is_some_and(|id| wire.is_awaited(id))
    {
        let (stray, answer_text) = line.split_at(start);
        log_stray_output(wire, stray);
        wire.deliver(answer, answer_text, None);
    } else {
        log_stray_output(wire, line);
    }
}

fn log_stray_output(wire: &Wire, text: &str) {
    if !text.trim().is_empty() {
        wire.journal.add(EntryKind::Stdout, text);
    }
}
