//! Server-sent events from a byte stream, with a cap on the size of each.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures::{Stream, StreamExt};
use sse_stream::{Sse, SseByteStream};

use crate::model::failure::Failure;

pub fn events<Chunk: AsRef<[u8]>>(
    chunks: impl Stream<Item = Result<Chunk, Failure>> + Send + 'static,
    limit: usize,
) -> impl Stream<Item = Result<Sse, Failure>> + Send + Unpin {
    let since_event = Arc::new(AtomicUsize::new(0));
    let counter = since_event.clone();
    // The standard has a stream decoded with replacement, where the parser would stop at the first bad byte.
    let mut decoder = encoding_rs::UTF_8.new_decoder_with_bom_removal();
    let text = chunks.map(move |chunk| {
        let chunk = chunk?;
        if counter.fetch_add(chunk.as_ref().len(), Ordering::Relaxed) > limit {
            return Err(Failure::too_large());
        }
        let mut text = String::with_capacity(
            decoder
                .max_utf8_buffer_length(chunk.as_ref().len())
                .unwrap_or_default(),
        );
        let _ = decoder.decode_to_string(chunk.as_ref(), &mut text, false);
        Ok(std::io::Cursor::new(text.into_bytes()))
    });
    Box::pin(SseByteStream::new(text).map(move |event| {
        since_event.store(0, Ordering::Relaxed);
        match event {
            Ok(event) if event.data.as_ref().is_some_and(|data| data.len() > limit) => {
                Err(Failure::too_large())
            }
            Ok(event) => Ok(event),
            Err(sse_stream::Error::Body(error)) if error.is::<Failure>() => Err(error
                .downcast()
                .map_or_else(|_| Failure::too_large(), |failure| *failure)),
            Err(_) => Err(Failure::transient(
                "its event stream is malformed",
                "tell the server's author",
            )),
        }
    }))
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;
    use proptest::prelude::*;

    use super::*;

    /// Panics if the stream ever waits, which would be a hang.
    fn parse(
        bytes: &[u8],
        chunk_size: usize,
        limit: usize,
    ) -> Vec<Result<Option<String>, Failure>> {
        let chunks: Vec<_> = bytes
            .chunks(chunk_size)
            .map(|chunk| Ok(chunk.to_vec()))
            .collect();
        let data =
            events(futures::stream::iter(chunks), limit).map(|event| event.map(|event| event.data));
        data.collect().now_or_never().unwrap()
    }

    proptest! {
        #![proptest_config(crate::seeded(512))]

        #[test]
        fn events_do_not_depend_on_how_the_bytes_were_cut(
            bytes in proptest::string::bytes_regex(r"(data:|event: |id:|retry:1|:|\r|\n|\n\n|é|(?-u:.)){0,60}").unwrap(),
            size in 1..20_usize,
        ) {
            let whole = parse(&bytes, usize::MAX, 1000);
            prop_assert!(whole.iter().all(Result::is_ok));
            prop_assert_eq!(parse(&bytes, size, 1000), whole);
        }
    }

    #[test]
    fn the_cap_is_on_each_event_and_not_on_the_stream() {
        assert_eq!(
            parse(&b"data: 1234\n\n".repeat(50), 5, 20),
            vec![Ok(Some("1234".to_owned())); 50]
        );
        assert_eq!(
            parse(&b"data: 1234\n".repeat(50), 5, 20),
            [Err(Failure::too_large())]
        );
    }
}
