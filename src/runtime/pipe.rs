//! Reads a server's output line by line, in bounded memory.

use std::future::poll_fn;
use std::mem::MaybeUninit;
use std::pin::Pin;
use std::task::{Poll, ready};
use std::time::Duration;

use tokio::io::{AsyncRead, ReadBuf};
use tokio::task::yield_now;
use tokio::time::timeout;

use crate::base::framing::{Lines, Piece};

/// How long output without a line break waits before it is passed on, so that a prompt shows.
const UNFINISHED_LINE_TIMEOUT: Duration = Duration::from_millis(500);

const READ_BUFFER_BYTES: usize = 16 * 1024;

/// After a read this large the task yields, so that a flood leaves the other servers their turn.
const YIELD_AFTER_BYTES: usize = 2048;

/// Passes each line to `emit`, until the pipe ends.
///
/// A line whose break is slow to come is passed on without it, unless `must_be_whole` says
/// otherwise of what has come so far.
pub async fn read_lines(
    mut pipe: impl AsyncRead + Unpin,
    max_line_bytes: usize,
    must_be_whole: impl Fn(&[u8]) -> bool,
    mut emit: impl FnMut(Piece<'_>),
) {
    let mut lines = Lines::new(max_line_bytes);
    loop {
        let unfinished = lines.unfinished();
        let may_flush = !unfinished.is_empty() && !must_be_whole(unfinished);

        let reading = read_chunk(&mut pipe, |chunk| lines.feed(chunk, &mut emit));
        let bytes_read = if may_flush {
            timeout(UNFINISHED_LINE_TIMEOUT, reading).await.ok()
        } else {
            Some(reading.await)
        };

        match bytes_read {
            None => lines.flush(&mut emit),
            Some(0) => break,
            Some(YIELD_AFTER_BYTES..) => yield_now().await,
            Some(_) => {}
        }
    }
    lines.flush(&mut emit);
}

/// Reads once, and returns how many bytes `consume` was given: none at the end or after an error.
async fn read_chunk(pipe: &mut (impl AsyncRead + Unpin), mut consume: impl FnMut(&[u8])) -> usize {
    poll_fn(|context| {
        // The buffer lives only for one poll, so that an idle server holds none.
        let mut storage = [MaybeUninit::uninit(); READ_BUFFER_BYTES];
        let mut buffer = ReadBuf::uninit(&mut storage);
        let _ = ready!(Pin::new(&mut *pipe).poll_read(context, &mut buffer));

        consume(buffer.filled());
        Poll::Ready(buffer.filled().len())
    })
    .await
}
