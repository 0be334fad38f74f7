//! Finds the ids of messages that cannot be parsed: too long, too deep, cut short, or not UTF-8.

use std::mem;

use serde_json::Value;

const MAX_TOKEN_BYTES: usize = 1024;
const MAX_ENVELOPES: usize = 1000;

/// What the top level of one message says.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Envelope {
    /// A string or a number, as the JSON text that was sent.
    pub id: Option<String>,

    has_method: bool,
    has_outcome: bool,
}

impl Envelope {
    pub fn is_response(&self) -> bool {
        self.has_outcome && !self.has_method
    }
}

#[derive(Default, Clone, Copy)]
enum Quoting {
    #[default]
    Outside,
    Inside,
    AfterBackslash,
}

/// Follows only quotes and brackets, so it takes any bytes, in chunks of any size.
#[derive(Default)]
pub struct EnvelopeScanner {
    pub envelopes: Vec<Envelope>,
    pub is_batch: bool,

    /// 1 among a message's own members. The brackets of a batch do not count.
    depth: usize,
    quoting: Quoting,

    /// The key or value that is being read, at depth 1.
    token: Vec<u8>,
    is_reading_id: bool,
}

impl EnvelopeScanner {
    pub fn feed(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            if self.envelopes.len() > MAX_ENVELOPES {
                return;
            }

            match self.quoting {
                Quoting::Outside => self.read_structure(byte),
                Quoting::Inside | Quoting::AfterBackslash => self.read_quoted(byte),
            }
        }
    }

    fn read_quoted(&mut self, byte: u8) {
        self.keep(byte);
        self.quoting = match (self.quoting, byte) {
            (Quoting::Inside, b'\\') => Quoting::AfterBackslash,
            (Quoting::Inside, b'"') => Quoting::Outside,
            _ => Quoting::Inside,
        };
    }

    fn read_structure(&mut self, byte: u8) {
        match (byte, self.depth) {
            (b'"', _) => {
                self.keep(byte);
                self.quoting = Quoting::Inside;
            }
            (b'[', 0) => self.is_batch |= self.envelopes.is_empty(),
            (b'{', 0) => {
                self.envelopes.push(Envelope::default());
                self.depth = 1;
            }
            (b':', 1) => self.end_key(),
            (b',', 1) => self.end_value(),
            (b'}' | b']', 1) => {
                self.end_value();
                self.depth = 0;
            }
            (b'{' | b'[', _) => self.depth += 1,
            (b'}' | b']', 2..) => self.depth -= 1,
            _ if byte.is_ascii_whitespace() => {}
            _ => self.keep(byte),
        }
    }

    fn keep(&mut self, byte: u8) {
        if self.depth == 1 && self.token.len() < MAX_TOKEN_BYTES {
            self.token.push(byte);
        }
    }

    fn end_key(&mut self) {
        let token = mem::take(&mut self.token);
        let key: String = serde_json::from_slice(&token).unwrap_or_default();

        self.is_reading_id = key == "id";
        if let Some(envelope) = self.envelopes.last_mut() {
            envelope.has_method |= key == "method";
            envelope.has_outcome |= key == "result" || key == "error";
        }
    }

    fn end_value(&mut self) {
        let token = mem::take(&mut self.token);

        if mem::take(&mut self.is_reading_id)
            && token.len() < MAX_TOKEN_BYTES
            && let Ok(Value::String(_) | Value::Number(_)) = serde_json::from_slice(&token)
            && let Some(envelope) = self.envelopes.last_mut()
        {
            envelope.id = String::from_utf8(token).ok();
        }
    }
}
