//! The stdio transport: one message to a line, over a server's input and output.
//!
//! Output that is not a message goes to the server's log. rmcp never sees it, since it would answer
//! with an error, and a server that logs that error would loop.

use std::future::pending;
use std::sync::Arc;

use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::base::framing::{self, Piece};
use crate::model::journal::EntryKind;
use crate::model::protocol::MAX_MESSAGE_BYTES;
use crate::runtime::mcp::wire::{Wire, answered_id};
use crate::runtime::pipe;

const WRITE_QUEUE_LENGTH: usize = 32;

/// The tasks that write to a server's input and read its output.
pub struct StdioStreams<Input, Output> {
    queue: mpsc::Sender<String>,
    /// Each holds one task. A set aborts it on drop, and can be waited for more than once.
    writer_task: JoinSet<Option<Input>>,
    reader_task: JoinSet<Option<Output>>,
    closed: CancellationToken,
    /// Has the tasks end, and return their pipes.
    released: CancellationToken,
}

impl<Input, Output> StdioStreams<Input, Output>
where
    Input: AsyncWrite + Send + Unpin + 'static,
    Output: AsyncRead + Send + Unpin + 'static,
{
    pub fn start(input: Input, output: Output, wire: &Arc<Wire>) -> Self {
        let closed = CancellationToken::new();
        let released = CancellationToken::new();

        let (queue, queued) = mpsc::channel(WRITE_QUEUE_LENGTH);
        let mut writer_task = JoinSet::new();
        writer_task.spawn(write_input(input, queued, closed.clone(), released.clone()));

        let mut reader_task = JoinSet::new();
        reader_task.spawn(read_output(
            output,
            wire.clone(),
            closed.clone(),
            released.clone(),
        ));

        Self {
            queue,
            writer_task,
            reader_task,
            closed,
            released,
        }
    }

    /// Writes what is queued, and gives the pipes back. `None` if either is closed.
    pub async fn release(&mut self) -> Option<(Input, Output)> {
        self.released.cancel();

        let input = self.writer_task.join_next().await?.ok()??;
        let output = self.reader_task.join_next().await?.ok()??;
        Some((input, output))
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
    pub fn close_input(&mut self) {
        self.writer_task.abort_all();
    }

    pub fn writer(&self) -> StdinWriter {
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

async fn write_input<Input: AsyncWrite + Unpin>(
    mut input: Input,
    mut queued: mpsc::Receiver<String>,
    closed: CancellationToken,
    released: CancellationToken,
) -> Option<Input> {
    loop {
        let mut message = tokio::select! {
            biased;
            message = queued.recv() => message?,
            () = released.cancelled() => return Some(input),
        };

        message.push('\n');
        if input.write_all(message.as_bytes()).await.is_err() {
            closed.cancel();
            return None;
        }
    }
}

async fn read_output<Output: AsyncRead + Unpin>(
    mut output: Output,
    wire: Arc<Wire>,
    closed: CancellationToken,
    released: CancellationToken,
) -> Option<Output> {
    let could_be_message = |start: &[u8]| start.contains(&b'{');
    let handle = |piece: Piece<'_>| handle_piece(&wire, piece);
    let reading = pipe::read_lines(&mut output, MAX_MESSAGE_BYTES, could_be_message, handle);

    if released.run_until_cancelled(reading).await.is_none() {
        return Some(output);
    }
    closed.cancel();
    None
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
