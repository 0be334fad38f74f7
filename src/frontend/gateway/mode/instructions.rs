//! Joins several servers' instructions into one text of limited length.

use crate::base::text;
use crate::model::server::ServerId;

const SEPARATOR: &str = "\n\n";

pub fn section(server: &ServerId, instructions: &str) -> String {
    format!("### {server}\n{instructions}")
}

/// Each section gets an equal share of `limit`, and what a short one leaves goes to the others.
pub fn join_fairly(sections: &[String], limit: usize) -> String {
    let separators = SEPARATOR.len() * sections.len().saturating_sub(1);
    let share = fair_share(sections, limit.saturating_sub(separators));

    let clipped: Vec<_> = sections
        .iter()
        .map(|section| text::clip(section, share))
        .collect();
    text::clip(&clipped.join(SEPARATOR), limit).into_owned()
}

/// The greatest length that sections may keep, for all of them to fit in `room`.
fn fair_share(sections: &[String], mut room: usize) -> usize {
    let mut lengths: Vec<usize> = sections.iter().map(String::len).collect();
    lengths.sort_unstable();

    for (index, length) in lengths.iter().enumerate() {
        let share = room / (lengths.len() - index);
        if *length > share {
            return share;
        }
        room -= length;
    }
    usize::MAX
}
