//! A server as a child process. Both of its outputs are always read, and whatever is not a message goes to its log.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, Read};
use std::mem::MaybeUninit;
use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWriteExt, ReadBuf};
use tokio::process::{ChildStdin, Command};
use tokio::sync::mpsc;
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::base::framing::{self, Lines, Piece};
use crate::base::process::{self, ProcessTree, Reaper};
use crate::base::text;
use crate::model::failure::{Failure, Phase};
use crate::model::journal::EntryKind;
use crate::model::protocol::MAX_MESSAGE_BYTES;
use crate::runtime::journal::MAX_LINE_BYTES;
use crate::runtime::mcp::wire::{Wire, answered_id};

/// How long output without a line break waits before it is logged, so that a prompt shows.
const UNFINISHED_LINE: Duration = Duration::from_millis(500);
/// How long a dead server's pipes may take to empty; a grandchild can hold them open for ever.
const LAST_WORDS: Duration = Duration::from_millis(100);
const READ_BYTES: usize = 16 * 1024;

pub struct Program {
    pub path: PathBuf,
    pub args: Vec<String>,
    pub env: BTreeMap<OsString, OsString>,
    pub cwd: PathBuf,
}

#[derive(Clone)]
pub struct StdinWriter(mpsc::Sender<String>);

impl StdinWriter {
    pub async fn send(&self, message: String) -> Result<(), Failure> {
        if self.0.send(message).await.is_err() {
            // The process is going, and its exit status will say more than a broken pipe.
            std::future::pending::<()>().await;
        }
        Ok(())
    }
}

pub struct Process {
    tree: ProcessTree,
    writer: AbortHandle,
    readers: JoinSet<()>,
    pipe_closed: CancellationToken,
}

impl Process {
    pub fn start(
        program: &Program,
        wire: &Arc<Wire>,
        reaper: &Arc<Reaper>,
    ) -> Result<(StdinWriter, Self), Failure> {
        let mut command = Command::new(&program.path);
        command
            .args(&program.args)
            .env_clear()
            .envs(&program.env)
            .current_dir(&program.cwd);
        let (tree, pipes) = ProcessTree::spawn(command, reaper)
            .map_err(|error| cannot_start(&program.path, &error))?;
        let pipe_closed = CancellationToken::new();
        let (input, queue) = mpsc::channel(32);
        let writer = tokio::spawn(write(pipes.stdin, queue, pipe_closed.clone())).abort_handle();

        let mut readers = JoinSet::new();
        let (stdout_wire, stdout_closed) = (wire.clone(), pipe_closed.clone());
        readers.spawn(async move {
            let could_be_message = |start: &[u8]| start.contains(&b'{');
            read(pipes.stdout, MAX_MESSAGE_BYTES, could_be_message, |piece| {
                take_stdout(&stdout_wire, piece)
            })
            .await;
            stdout_closed.cancel();
        });
        let journal = wire.journal.clone();
        readers.spawn(read(
            pipes.stderr,
            4 * MAX_LINE_BYTES,
            |_| false,
            move |piece| match piece {
                Piece::Line(line) | Piece::OverlongHead(line) if !line.trim_ascii().is_empty() => {
                    journal.add(EntryKind::Stderr, &String::from_utf8_lossy(line));
                }
                _ => {}
            },
        ));
        Ok((
            StdinWriter(input),
            Self {
                tree,
                writer,
                readers,
                pipe_closed,
            },
        ))
    }

    pub fn pid(&self) -> u32 {
        self.tree.pid
    }

    pub async fn ended(&mut self) -> Failure {
        let status = tokio::select! {
            status = self.tree.exited() => Some(status),
            () = self.pipe_closed.cancelled() => timeout(Duration::from_secs(1), self.tree.exited()).await.ok(),
        };
        let _ = timeout(LAST_WORDS, async {
            while self.readers.join_next().await.is_some() {}
        })
        .await;
        let cause = match &status {
            Some(Ok(status)) => process::describe_exit(*status),
            _ => "closed its input or output".to_owned(),
        };
        let advice = match status.and_then(|status| status.ok()?.code()) {
            Some(0) => "check that the command starts an MCP server on stdio and stays running",
            Some(126 | 127) => {
                "a program that it runs is missing or not executable; its output should name it"
            }
            _ => "read its log for the cause",
        };
        Failure::transient(format!("the process {cause}"), advice)
    }

    pub async fn stop(&mut self) {
        self.tree.stop(|| self.writer.abort()).await;
    }
}

async fn write(
    mut stdin: ChildStdin,
    mut queue: mpsc::Receiver<String>,
    closed: CancellationToken,
) {
    while let Some(mut message) = queue.recv().await {
        message.push('\n');
        if stdin.write_all(message.as_bytes()).await.is_err() {
            return closed.cancel();
        }
    }
}

async fn read(
    mut pipe: impl AsyncRead + Unpin,
    limit: usize,
    must_be_whole: impl Fn(&[u8]) -> bool,
    mut emit: impl FnMut(Piece<'_>),
) {
    let mut lines = Lines::new(limit);
    loop {
        let may_flush = !lines.unfinished().is_empty() && !must_be_whole(lines.unfinished());
        // The buffer lives only for one poll, so that an idle server holds none.
        let chunk = std::future::poll_fn(|context| {
            let mut space = [MaybeUninit::uninit(); READ_BYTES];
            let mut buffer = ReadBuf::uninit(&mut space);
            Pin::new(&mut pipe)
                .poll_read(context, &mut buffer)
                .map(|_| {
                    lines.feed(buffer.filled(), &mut emit);
                    buffer.filled().len()
                })
        });
        let length = if may_flush {
            timeout(UNFINISHED_LINE, chunk).await.ok()
        } else {
            Some(chunk.await)
        };
        match length {
            Some(0) => return lines.flush(&mut emit),
            // A flood must leave the other servers their turn.
            Some(2048..) => tokio::task::yield_now().await,
            Some(_) => {}
            None => lines.flush(&mut emit),
        }
    }
}

fn take_stdout(wire: &Wire, piece: Piece<'_>) {
    match piece {
        Piece::Line(line) => {
            let line = String::from_utf8_lossy(line);
            if wire.incoming(&line, None) {
                return;
            }
            let is_awaited = |answer: &_| answered_id(answer).is_some_and(|id| wire.is_awaited(id));
            let answer = framing::embedded_answer(&line).filter(|(_, answer)| is_awaited(answer));
            let (stray, rest) =
                line.split_at(answer.as_ref().map_or(line.len(), |(start, _)| *start));
            if !stray.trim().is_empty() {
                wire.journal.add(EntryKind::Stdout, stray);
            }
            if let Some((_, answer)) = answer {
                wire.deliver(answer, rest, None);
            }
        }
        Piece::OverlongHead(head) => {
            wire.journal
                .note("dropped a line on stdout that is longer than the limit of 16 MiB");
            wire.refuse_overlong(framing::id_in_fragment(head, true));
        }
        Piece::OverlongTail(tail) => {
            if let Some(id) = framing::id_in_fragment(tail, false) {
                wire.refuse_overlong(Some(id));
            }
        }
    }
}

fn cannot_start(path: &Path, error: &io::Error) -> Failure {
    let shown = path.display();
    let failure = match (error.kind(), interpreter(path)) {
        (io::ErrorKind::NotFound, Some(line)) if line.ends_with('\r') => Failure::lasting(
            format!(
                "the interpreter of {shown} is missing, because its `#!` line ends in a Windows line break"
            ),
            "save the script with Unix line endings",
        ),
        (io::ErrorKind::NotFound, Some(line)) => Failure::lasting(
            format!("the interpreter `{}` of {shown} is missing", line.trim()),
            "install it",
        ),
        (io::ErrorKind::NotFound, None) => Failure::lasting(
            format!("the interpreter or loader that {shown} needs is missing"),
            "use a build that is made for this system",
        ),
        (io::ErrorKind::PermissionDenied, _) => {
            Failure::lasting(format!("{shown} is not executable"), "run `chmod +x` on it")
        }
        _ => Failure::transient(
            format!("{shown} could not be started: {}", text::cause(error)),
            "check that it is a program for this system, and that the machine has room for another process",
        ),
    };
    failure.at(Phase::Launch)
}

/// What follows `#!` on a script's first line.
fn interpreter(script: &Path) -> Option<String> {
    let mut start = Vec::new();
    std::fs::File::open(script)
        .ok()?
        .take(256)
        .read_to_end(&mut start)
        .ok()?;
    Some(
        String::from_utf8_lossy(start.strip_prefix(b"#!")?)
            .split('\n')
            .next()?
            .to_owned(),
    )
}
