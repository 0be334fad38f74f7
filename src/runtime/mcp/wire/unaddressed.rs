//! Works out which request an error with `"id": null` is for, where the transport does not say.
//!
//! It is never guessed: failing a call that the server goes on to run invites a second one.

use serde_json::Value;
use tokio::time::Instant;

#[derive(Default)]
pub(super) struct UnaddressedAnswers {
    /// When a message was last sent that no answer is awaited for, such as a notification. Some
    /// servers answer those with just such an error, before they turn to the next request.
    stray_sent_at: Option<Instant>,

    held: Option<HeldAnswer>,
}

struct HeldAnswer {
    answer: Value,
    /// The requests that it may be for.
    candidates: Vec<i64>,
}

pub(super) struct AddressedAnswer {
    pub id: i64,
    pub answer: Value,
}

impl UnaddressedAnswers {
    pub fn note_stray(&mut self) {
        self.stray_sent_at = Some(Instant::now());
    }

    /// Rules out a request that has an answer of its own.
    pub fn note_answered(&mut self, id: i64, sent_at: Instant) {
        self.stray_sent_at.take_if(|stray| *stray < sent_at);

        if let Some(held) = &mut self.held {
            held.candidates.retain(|candidate| *candidate != id);
        }
    }

    /// Keeps an answer until all of the `open` requests but one are ruled out.
    pub fn hold(&mut self, answer: Value, open: Vec<i64>) {
        if self.stray_sent_at.is_none() {
            self.held = Some(HeldAnswer {
                answer,
                candidates: open,
            });
        }
    }

    /// The held answer, once it can be for only one request.
    pub fn take_addressed(&mut self) -> Option<AddressedAnswer> {
        let held = self.held.take_if(|held| held.candidates.len() <= 1)?;
        Some(AddressedAnswer {
            id: *held.candidates.first()?,
            answer: held.answer,
        })
    }
}
