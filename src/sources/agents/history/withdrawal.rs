//! Removes a link's entry, and with it all else that linking did to the file.

use super::written::WrittenFile;
use crate::base::document::change::{KeyChange, KeyPath};
use crate::base::document::draft::{Reversal, Splice, TextDraft};

/// What linking an agent, and then mending the link, did to one file.
pub(super) struct Withdrawal<'a> {
    /// Oldest first.
    writes: Vec<&'a WrittenFile>,

    /// How to take back the adding of the entry, which the first write did.
    addition: &'a Reversal,
}

impl<'a> Withdrawal<'a> {
    /// `None` unless the first of `writes` added what one of `changes` removes.
    pub fn new(writes: Vec<&'a WrittenFile>, changes: &[&KeyChange]) -> Option<Self> {
        let is_removed = |path: &KeyPath| changes.contains(&&KeyChange::Remove(path.clone()));

        let mut reversals = writes.first()?.reversals.iter();
        let addition = reversals.find(|reversal| reversal.added_key().is_some_and(is_removed))?;
        Some(Self { writes, addition })
    }

    pub fn is_of(&self, change: &KeyChange) -> bool {
        matches!(change, KeyChange::Remove(path) if Some(path) == self.addition.added_key())
    }

    /// Returns how to take the removal back.
    pub fn apply(
        &self,
        draft: &mut TextDraft,
        removal: &KeyChange,
    ) -> anyhow::Result<Vec<Reversal>> {
        let text = draft.text.clone();
        let known_splices = draft.splices.len();

        let mut reversals = draft.apply(removal)?;
        reversals.extend(draft.prune_created(self.addition)?);

        // The same keys, and also the very bytes.
        if let Some(original) = self.original(text) {
            draft.text = original;
            draft.splices.truncate(known_splices);

            let splices = self.writes.iter().flat_map(|write| &write.splices);
            draft.splices.extend(splices.rev().map(Splice::inverse));
        }
        Ok(reversals)
    }

    /// The text before the link, if nothing else has changed it since.
    fn original(&self, text: String) -> Option<String> {
        // A write that also removed a project's entry is not to be taken back whole.
        if self
            .writes
            .iter()
            .any(|write| !self.is_only_of_entry(write))
        {
            return None;
        }

        let mut newest_first = self.writes.iter().rev();
        newest_first.try_fold(text, |text, write| write.text_before(&text))
    }

    fn is_only_of_entry(&self, write: &WrittenFile) -> bool {
        let mut reversals = write.reversals.iter();
        reversals.all(|reversal| reversal.is_within(self.addition))
    }

    pub fn created_file(&self) -> bool {
        self.writes.first().is_some_and(|first| first.is_own_file())
    }

    pub fn tidy(&self) {
        for write in self.writes.iter().rev() {
            write.tidy();
        }
    }
}
