//! Turns the bytes of one line or HTTP body into a message, or into the errors that answer it.
//!
//! A client matches answers by id. An error without one leaves its request waiting for ever.

use std::{mem, slice};

use rmcp::model::ErrorData;
use serde_json::{Value, json};

use crate::base::framing::{self, Envelope, EnvelopeScanner};
use crate::model::protocol::MAX_MESSAGE_BYTES;

const TOO_LARGE: &str = "the message is larger than the limit of 16 MiB";
const ID_TOO_LARGE: &str = "the id does not fit in 64 bits; send it as a string";

/// One message as its bytes arrive.
#[derive(Default)]
pub struct Intake {
    bytes: Vec<u8>,

    /// Takes over from `bytes` past the limit, since the id may come last.
    overflow: Option<EnvelopeScanner>,
}

/// Bytes that are no message that the gateway can handle.
pub struct Unreadable {
    pub error: ErrorData,
    pub is_too_large: bool,
    scanned: EnvelopeScanner,
}

impl Intake {
    pub fn push(&mut self, chunk: &[u8]) {
        if let Some(scanner) = &mut self.overflow {
            scanner.feed(chunk);
            return;
        }

        self.bytes.extend_from_slice(chunk);
        if self.bytes.len() > MAX_MESSAGE_BYTES {
            self.overflow = Some(scan(&mem::take(&mut self.bytes)));
        }
    }

    pub fn is_blank(&self) -> bool {
        self.overflow.is_none() && self.bytes.trim_ascii().is_empty()
    }

    pub fn finish(self) -> Result<Value, Box<Unreadable>> {
        let is_too_large = self.overflow.is_some();
        let error = if is_too_large {
            ErrorData::invalid_request(TOO_LARGE, None)
        } else {
            match parse(&self.bytes) {
                Ok(message) => return Ok(message),
                Err(error) => error,
            }
        };

        let scanned = self.overflow.unwrap_or_else(|| scan(&self.bytes));

        // An answer to one of our questions ends that question, and gets no answer itself.
        if let [envelope] = scanned.envelopes.as_slice()
            && envelope.is_response()
            && let Some(id) = parsed_id(envelope)
        {
            return Ok(json!({ "id": id, "error": error }));
        }

        Err(Box::new(Unreadable {
            error,
            is_too_large,
            scanned,
        }))
    }
}

impl Unreadable {
    /// At least one. They are JSON text, so that each id goes back exactly as it came.
    pub fn responses(&self) -> Vec<String> {
        let error = json!(self.error);
        let respond = |id: &str| format!(r#"{{"jsonrpc":"2.0","id":{id},"error":{error}}}"#);

        let envelopes = self.scanned.envelopes.iter();
        let responses: Vec<String> = envelopes
            .filter(|envelope| !envelope.is_response())
            .filter_map(|envelope| envelope.id.as_deref())
            .map(respond)
            .collect();

        if responses.is_empty() {
            vec![respond("null")]
        } else if self.scanned.is_batch {
            vec![format!("[{}]", responses.join(","))]
        } else {
            responses
        }
    }
}

fn parse(bytes: &[u8]) -> Result<Value, ErrorData> {
    let parse_error = |reason: String| ErrorData::parse_error(reason, None);

    let text = str::from_utf8(bytes).map_err(|error| parse_error(error.to_string()))?;
    let message = framing::parse_json(text).map_err(|error| parse_error(error.to_string()))?;

    if has_float_id(&message) && scan(bytes).envelopes.iter().any(has_rounded_id) {
        return Err(ErrorData::invalid_request(ID_TOO_LARGE, None));
    }
    Ok(message)
}

fn scan(bytes: &[u8]) -> EnvelopeScanner {
    let mut scanner = EnvelopeScanner::default();
    scanner.feed(bytes);
    scanner
}

fn parsed_id(envelope: &Envelope) -> Option<Value> {
    serde_json::from_str(envelope.id.as_deref()?).ok()
}

fn has_float_id(message: &Value) -> bool {
    let messages = match message {
        Value::Array(batch) => batch.as_slice(),
        single => slice::from_ref(single),
    };
    messages.iter().any(|message| message["id"].is_f64())
}

/// An integer past 64 bits is parsed as a float, and would go back as another number.
fn has_rounded_id(envelope: &Envelope) -> bool {
    let text = envelope.id.as_deref().unwrap_or_default();
    let is_written_as_integer = !text.contains(['.', 'e', 'E']);

    is_written_as_integer && parsed_id(envelope).is_some_and(|id| id.is_f64())
}
