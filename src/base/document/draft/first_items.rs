//! Changes the start of a list in which order matters, such as a command's arguments.

use serde_json::Value;

use super::reading::KeyReading;
use super::route::{self, Fragment, Turn};

impl KeyReading {
    pub fn starts_with(&self, list: &[Turn], first: &[Value]) -> bool {
        let items = self.get(list).and_then(Value::as_array);
        items.is_some_and(|items| items.starts_with(first))
    }

    pub fn insert_first(&mut self, list: &[Turn], first: Vec<Fragment>) -> anyhow::Result<()> {
        let start = route::extended(list, Turn::Index(0));
        for item in first.into_iter().rev() {
            self.insert(&start, item)?;
        }
        Ok(())
    }

    /// Returns the items as they were written.
    pub fn delete_first(&mut self, list: &[Turn], count: usize) -> anyhow::Result<Vec<Fragment>> {
        let start = route::extended(list, Turn::Index(0));

        let mut deleted = Vec::new();
        for _ in 0..count {
            deleted.extend(self.fragment(&start));
            self.delete(&start)?;
        }
        Ok(deleted)
    }

    /// A value for the key at `route`. A string that moves here from a key or a list next to it
    /// keeps its quotes.
    pub fn spelt_as_nearby(&self, route: &[Turn], value: &Value) -> Fragment {
        let parent = &route[..route.len().saturating_sub(1)];
        let members = self.get(parent).and_then(Value::as_object);

        let mut equals = Vec::new();
        for (key, member) in members.filter(|_| value.is_string()).into_iter().flatten() {
            let sibling = route::extended(parent, Turn::Key(key.clone()));
            if member == value {
                equals.push(sibling);
            } else {
                let in_list = route::items_where(&self.meaning, &sibling, |item| item == value);
                equals.extend(in_list);
            }
        }

        let nearby = equals.first().and_then(|equal| self.fragment(equal));
        Fragment {
            spelling: nearby.and_then(|fragment| fragment.spelling),
            ..Fragment::new(value.clone())
        }
    }
}
