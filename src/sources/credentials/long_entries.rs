//! Spreads a value over several entries of a keychain that limits their length, as Windows's does.
//!
//! The first entry then only names its parts. They are written before it and under new names, so
//! that a kill leaves the old value or the new.

use keyring::Result;

const PARTS_PREFIX: &str = "parts:";

pub trait Entries {
    fn get(&self, account: &str) -> Result<Option<String>>;
    fn set(&self, account: &str, value: &str) -> Result<()>;
    fn delete(&self, account: &str) -> Result<()>;
}

pub struct LongEntries<E> {
    pub entries: E,

    /// In characters.
    pub max_length: usize,
}

impl<E: Entries> LongEntries<E> {
    pub fn read(&self, account: &str) -> Result<Option<String>> {
        let first = self.entries.get(account)?;
        let parts = part_names(account, first.as_deref());
        if parts.is_empty() {
            return Ok(first);
        }

        let mut value = String::new();
        for part in parts {
            value += &self.entries.get(&part)?.ok_or(keyring::Error::NoEntry)?;
        }
        Ok(Some(value))
    }

    pub fn write(&self, account: &str, value: &str) -> Result<()> {
        let old_parts = self.parts_of(account)?;

        let characters = Vec::from_iter(value.chars());
        let chunks = characters.chunks(self.max_length);
        if chunks.len() <= 1 {
            self.entries.set(account, value)?;
        } else {
            let first = format!("{PARTS_PREFIX}{:x}:{}", fastrand::u64(..), chunks.len());
            for (part, chunk) in part_names(account, Some(&first)).iter().zip(chunks) {
                self.entries.set(part, &String::from_iter(chunk))?;
            }
            self.entries.set(account, &first)?;
        }

        old_parts
            .iter()
            .try_for_each(|part| self.entries.delete(part))
    }

    pub fn delete(&self, account: &str) -> Result<()> {
        for part in self.parts_of(account)? {
            self.entries.delete(&part)?;
        }
        self.entries.delete(account)
    }

    /// A keychain without a limit is spared the read, for which it may ask the user.
    fn parts_of(&self, account: &str) -> Result<Vec<String>> {
        if self.max_length == usize::MAX {
            return Ok(Vec::new());
        }
        Ok(part_names(account, self.entries.get(account)?.as_deref()))
    }
}

/// Empty unless `first` is of the form `parts:<tag>:<count>`.
fn part_names(account: &str, first: Option<&str>) -> Vec<String> {
    let named = first.and_then(|it| it.strip_prefix(PARTS_PREFIX)?.split_once(':'));
    let Some((tag, count)) = named else {
        return Vec::new();
    };

    let count: u16 = count.parse().unwrap_or_default();
    (0..count)
        .map(|index| format!("{account}.{tag}.{index}"))
        .collect()
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;
    use std::collections::BTreeMap;

    use super::*;

    const MAX_LENGTH: usize = 40;

    impl Entries for RefCell<BTreeMap<String, String>> {
        fn get(&self, account: &str) -> Result<Option<String>> {
            Ok(self.borrow().get(account).cloned())
        }

        fn set(&self, account: &str, value: &str) -> Result<()> {
            assert!(value.chars().count() <= MAX_LENGTH);
            self.borrow_mut().insert(account.into(), value.into());
            Ok(())
        }

        fn delete(&self, account: &str) -> Result<()> {
            self.borrow_mut().remove(account);
            Ok(())
        }
    }

    #[test]
    fn a_value_of_any_length_comes_back_and_leaves_no_part_behind() {
        let keychain = LongEntries {
            entries: RefCell::new(BTreeMap::new()),
            max_length: MAX_LENGTH,
        };

        for (length, entries) in [(40, 1), (41, 3), (1000, 26), (3, 1), (81, 4)] {
            let value = "é".repeat(length);
            keychain.write("a", &value).unwrap();
            assert_eq!(keychain.read("a").unwrap(), Some(value));
            assert_eq!(keychain.entries.borrow().len(), entries);
        }

        keychain.delete("a").unwrap();
        assert!(keychain.entries.borrow().is_empty());
    }
}
