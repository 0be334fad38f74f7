//! Parses server-sent events from a byte stream, with a cap on the size of each.

use std::io::Cursor;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use encoding_rs::{Decoder, UTF_8};
use futures::{Stream, StreamExt};
use sse_stream::{Error as SseError, Sse, SseByteStream};

use crate::model::failure::Failure;

pub fn parse_events<Chunk: AsRef<[u8]>>(
    chunks: impl Stream<Item = Result<Chunk, Failure>> + Send + 'static,
    limit: usize,
) -> impl Stream<Item = Result<Sse, Failure>> + Send + Unpin {
    // Counted on the way into the parser, which would buffer an endless event, and reset behind it.
    let bytes_since_event = Arc::new(AtomicUsize::new(0));

    let mut decoder = ChunkDecoder {
        utf8: UTF_8.new_decoder_with_bom_removal(),
        bytes_since_event: bytes_since_event.clone(),
        limit,
    };
    let text = chunks.map(move |chunk| decoder.decode(chunk?.as_ref()));

    let events = SseByteStream::new(text).map(move |event| {
        bytes_since_event.store(0, Ordering::Relaxed);
        check_event(event, limit)
    });
    Box::pin(events)
}

/// Replaces bytes that are not UTF-8, as the standard asks. The parser would stop at the first.
struct ChunkDecoder {
    utf8: Decoder,
    bytes_since_event: Arc<AtomicUsize>,
    limit: usize,
}

impl ChunkDecoder {
    fn decode(&mut self, chunk: &[u8]) -> Result<Cursor<Vec<u8>>, Failure> {
        let counter = &self.bytes_since_event;
        let buffered = counter.fetch_add(chunk.len(), Ordering::Relaxed);
        if buffered > self.limit {
            return Err(Failure::too_large());
        }

        let capacity = self.utf8.max_utf8_buffer_length(chunk.len());
        let mut text = String::with_capacity(capacity.unwrap_or_default());
        let is_last = false;
        let _ = self.utf8.decode_to_string(chunk, &mut text, is_last);
        Ok(Cursor::new(text.into_bytes()))
    }
}

fn check_event(parsed: Result<Sse, SseError>, limit: usize) -> Result<Sse, Failure> {
    let event = parsed.map_err(explain)?;

    if event.data.as_ref().is_some_and(|data| data.len() > limit) {
        return Err(Failure::too_large());
    }
    Ok(event)
}

fn explain(error: SseError) -> Failure {
    // A failure of ours comes back out of the parser in a box.
    if let SseError::Body(error) = error
        && let Ok(failure) = error.downcast::<Failure>()
    {
        return *failure;
    }
    Failure::transient("its event stream is malformed", "tell the server's author")
}

#[cfg(test)]
mod tests {
    use futures::{FutureExt, stream};
    use proptest::prelude::*;
    use proptest::string::bytes_regex;

    use super::*;
    use crate::seeded;

    /// Pieces of the event syntax, mixed with any other bytes.
    const STREAM_PATTERN: &str = r"(data:|event: |id:|retry:1|:|\r|\n|\n\n|é|(?-u:.)){0,60}";

    /// Each event's data. Panics if the stream ever waits, which would be a hang.
    fn parse(
        bytes: &[u8],
        chunk_size: usize,
        limit: usize,
    ) -> Vec<Result<Option<String>, Failure>> {
        let chunks: Vec<_> = bytes
            .chunks(chunk_size)
            .map(|chunk| Ok(chunk.to_vec()))
            .collect();

        let events = parse_events(stream::iter(chunks), limit);
        let data = events.map(|event| event.map(|event| event.data));
        data.collect().now_or_never().unwrap()
    }

    proptest! {
        #![proptest_config(seeded(512))]

        #[test]
        fn events_do_not_depend_on_how_the_bytes_were_cut(
            bytes in bytes_regex(STREAM_PATTERN).unwrap(),
            chunk_size in 1..20_usize,
        ) {
            let whole = parse(&bytes, usize::MAX, 1000);
            prop_assert!(whole.iter().all(Result::is_ok));
            prop_assert_eq!(parse(&bytes, chunk_size, 1000), whole);
        }
    }

    #[test]
    fn the_cap_is_on_each_event_and_not_on_the_stream() {
        let many_small_events = b"data: 1234\n\n".repeat(50);
        let expected = vec![Ok(Some("1234".to_owned())); 50];
        assert_eq!(parse(&many_small_events, 5, 20), expected);

        let one_large_event = b"data: 1234\n".repeat(50);
        assert_eq!(parse(&one_large_event, 5, 20), [Err(Failure::too_large())]);
    }
}
