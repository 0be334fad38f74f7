//! Text that is shown to people.

mod sanitize;
mod suggest;
mod wording;

pub use sanitize::{block, clip, is_unprintable, line};
pub use suggest::{nearest, unknown_name};
pub use wording::{cause, clock, count, date_and_time, duration, sentence, size};
