//! Makes a change in a way that can be taken back after others have changed the rest of the file.

use anyhow::bail;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::reading::KeyReading;
use super::route::{self, Fragment, KeyRoute, Turn};
use crate::base::document::change::{KeyChange, KeyPath, Step};

/// How to take back what a change did to one key or item. It may hold secrets.
#[derive(Clone, Serialize, Deserialize)]
pub struct Reversal {
    /// The key, or the list.
    pub(super) path: KeyPath,

    /// Which of the places that `path` names.
    place: usize,

    /// How many of the containers on the way were there both before and after.
    lasting_depth: usize,

    effect: KeyEffect,
}

#[derive(Clone, Serialize, Deserialize)]
enum KeyEffect {
    Added(Value),
    Replaced { old: Fragment, new: Value },
    Removed(Fragment),
    AddedItem(Value),
    RemovedItem { old: Fragment, equals_left: usize },
    AddedFirstItems(Vec<Value>),
    RemovedFirstItems(Vec<Fragment>),
}

#[derive(Debug, PartialEq, Eq)]
pub enum Reverted {
    /// The key is as it was before the change.
    Done,

    /// Someone else has changed this key since, and it stays as they left it.
    Overtaken(String),
}

impl Reversal {
    /// The key, if the change added it.
    pub fn added_key(&self) -> Option<&KeyPath> {
        matches!(self.effect, KeyEffect::Added(_)).then_some(&self.path)
    }

    /// Whether it is of the same key as `outer`, or of one inside that.
    pub fn is_within(&self, outer: &Self) -> bool {
        self.path.0.starts_with(&outer.path.0)
    }
}

impl KeyReading {
    pub fn apply(&mut self, change: &KeyChange) -> anyhow::Result<Vec<Reversal>> {
        let mut path = change.path().clone();
        let mut fields = None;
        match (change, path.0.last()) {
            (_, None) => bail!("no key is named"),
            (KeyChange::Remove(_), Some(Step::Items(named))) => {
                fields = Some(named.clone());
                path.0.pop();
            }
            _ => {}
        }

        let mut reversals = Vec::new();
        let routes = route::resolve(&self.meaning, &path);
        for (place, route) in routes.iter().enumerate().rev() {
            let depth_before = route::existing_depth(&self.meaning, route);
            let effects = match (change, &fields) {
                (_, Some(fields)) => {
                    self.remove_items(route, |item| route::has_fields(item, fields))
                }
                (KeyChange::Set(_, value), _) => self.set(route, value),
                (KeyChange::Remove(_), _) => self.remove(route),
                (KeyChange::AddItem(_, value), _) => self.add_item(route, value),
                (KeyChange::RemoveItem(_, value), _) => {
                    self.remove_items(route, |item| item == value)
                }
                (KeyChange::AddFirstItems(_, items), _) => self.add_first_items(route, items),
                (KeyChange::RemoveFirstItems(_, items), _) => self.remove_first_items(route, items),
            }?;

            let lasting_depth = depth_before.min(route::existing_depth(&self.meaning, route));
            reversals.extend(effects.into_iter().map(|effect| Reversal {
                path: path.clone(),
                place,
                lasting_depth,
                effect,
            }));
        }
        Ok(reversals)
    }

    /// Removes the objects that were created on the way to `addition`, if they are empty again.
    pub fn prune_created(&mut self, addition: &Reversal) -> anyhow::Result<Vec<Reversal>> {
        let steps = &addition.path.0;

        let mut reversals = Vec::new();
        for depth in (addition.lasting_depth + 1..steps.len()).rev() {
            let container = KeyPath(steps[..depth].to_vec());
            let routes = route::resolve(&self.meaning, &container);
            let value = routes.first().and_then(|route| self.get(route));

            if value.is_some_and(route::is_empty_container) {
                reversals.extend(self.apply(&KeyChange::Remove(container))?);
            }
        }
        Ok(reversals)
    }

    fn set(&mut self, route: &[Turn], value: &Value) -> anyhow::Result<Vec<KeyEffect>> {
        let new = value.clone();
        let effect = match self.fragment(route) {
            Some(old) if old.value == new => return Ok(Vec::new()),
            Some(old) => KeyEffect::Replaced { old, new },
            None => KeyEffect::Added(new),
        };

        self.put(route, self.spelt_as_nearby(route, value))?;
        Ok(vec![effect])
    }

    fn remove(&mut self, route: &[Turn]) -> anyhow::Result<Vec<KeyEffect>> {
        let Some(old) = self.fragment(route) else {
            return Ok(Vec::new());
        };

        self.delete(route)?;
        Ok(vec![KeyEffect::Removed(old)])
    }

    fn add_item(&mut self, list: &[Turn], value: &Value) -> anyhow::Result<Vec<KeyEffect>> {
        if !self.equal_items(list, value).is_empty() {
            return Ok(Vec::new());
        }

        self.insert_item(list, Fragment::new(value.clone()))?;
        Ok(vec![KeyEffect::AddedItem(value.clone())])
    }

    fn remove_items(
        &mut self,
        list: &[Turn],
        test: impl Fn(&Value) -> bool,
    ) -> anyhow::Result<Vec<KeyEffect>> {
        let mut effects = Vec::new();
        while let Some(item) = route::items_where(&self.meaning, list, &test).pop()
            && let Some(old) = self.fragment(&item)
        {
            self.delete(&item)?;

            let equals_left = self.equal_items(list, &old.value).len();
            effects.push(KeyEffect::RemovedItem { old, equals_left });
        }
        Ok(effects)
    }

    fn add_first_items(
        &mut self,
        list: &[Turn],
        items: &[Value],
    ) -> anyhow::Result<Vec<KeyEffect>> {
        if self.starts_with(list, items) {
            return Ok(Vec::new());
        }

        let spelt = items.iter().map(|item| self.spelt_as_nearby(list, item));
        self.insert_first(list, spelt.collect())?;
        Ok(vec![KeyEffect::AddedFirstItems(items.to_vec())])
    }

    fn remove_first_items(
        &mut self,
        list: &[Turn],
        items: &[Value],
    ) -> anyhow::Result<Vec<KeyEffect>> {
        if !self.starts_with(list, items) {
            return Ok(Vec::new());
        }

        let old = self.delete_first(list, items.len())?;
        Ok(vec![KeyEffect::RemovedFirstItems(old)])
    }

    fn insert_item(&mut self, list: &[Turn], item: Fragment) -> anyhow::Result<()> {
        let length = self.get(list).and_then(Value::as_array).map_or(0, Vec::len);
        let index = item.position.unwrap_or(length).min(length);
        self.insert(&route::extended(list, Turn::Index(index)), item)
    }

    fn equal_items(&self, list: &[Turn], value: &Value) -> Vec<KeyRoute> {
        route::items_where(&self.meaning, list, |item| item == value)
    }

    /// Doing this twice is the same as doing it once.
    pub fn revert(&mut self, reversal: &Reversal) -> anyhow::Result<Reverted> {
        let routes = route::resolve(&self.meaning, &reversal.path);
        let overtaken = Reverted::Overtaken(reversal.path.describe());

        let is_addition = matches!(
            reversal.effect,
            KeyEffect::Added(_) | KeyEffect::AddedItem(_) | KeyEffect::AddedFirstItems(_)
        );
        let has_containers = |route: &&KeyRoute| self.has_containers(route, reversal);
        let Some(route) = routes.get(reversal.place).filter(has_containers) else {
            return Ok(if is_addition {
                Reverted::Done
            } else {
                overtaken
            });
        };

        match (&reversal.effect, self.get(route)) {
            (KeyEffect::Added(_), None) => {}
            (KeyEffect::Added(new), Some(now)) if now == new => {
                self.delete(route)?;
                self.prune(route, reversal.lasting_depth)?;
            }

            (KeyEffect::Replaced { old, .. } | KeyEffect::Removed(old), Some(now))
                if *now == old.value => {}
            (KeyEffect::Replaced { old, new }, Some(now)) if now == new => {
                self.put(route, old.clone())?;
            }
            (KeyEffect::Removed(old), None) => self.put(route, old.clone())?,

            (KeyEffect::AddedItem(new), _) => {
                if let Some(item) = self.equal_items(route, new).pop() {
                    self.delete(&item)?;
                    self.prune(&item, reversal.lasting_depth)?;
                } else if self.has_edited_item(route, new) {
                    return Ok(overtaken);
                }
            }
            (KeyEffect::RemovedItem { old, equals_left }, None | Some(Value::Array(_))) => {
                if self.equal_items(route, &old.value).len() <= *equals_left {
                    self.insert_item(route, old.clone())?;
                }
            }

            (KeyEffect::AddedFirstItems(new), _) if self.starts_with(route, new) => {
                self.delete_first(route, new.len())?;
            }
            // With its first item gone too, it has been taken back and not edited.
            (KeyEffect::AddedFirstItems(new), now)
                if now.and_then(|list| list.get(0)) != new.first() => {}
            (KeyEffect::RemovedFirstItems(old), Some(Value::Array(_))) => {
                let values = Vec::from_iter(old.iter().map(|item| item.value.clone()));
                if !self.starts_with(route, &values) {
                    self.insert_first(route, old.clone())?;
                }
            }

            _ => return Ok(overtaken),
        }
        Ok(Reverted::Done)
    }

    /// Putting a key back must not bring back half of an entry that someone has removed.
    fn has_containers(&self, route: &[Turn], reversal: &Reversal) -> bool {
        let parents = &route[..route.len().saturating_sub(1)];
        let depth = route::existing_depth(&self.meaning, parents);

        let is_fitting = match route.get(depth) {
            Some(Turn::Key(_)) => self.get(&route[..depth]).is_some_and(Value::is_object),
            _ => true,
        };
        is_fitting && depth >= reversal.lasting_depth.min(parents.len())
    }

    /// Whether `list` has an object with the same strings as `added`, such as its name.
    fn has_edited_item(&self, list: &[Turn], added: &Value) -> bool {
        let members = added.as_object().into_iter().flatten();
        let fields: Vec<(String, String)> = members
            .filter_map(|(key, value)| Some((key.clone(), value.as_str()?.to_owned())))
            .collect();

        let is_same = |item: &Value| !fields.is_empty() && route::has_fields(item, &fields);
        !route::items_where(&self.meaning, list, is_same).is_empty()
    }

    /// Removes the containers of `route` that the change created, if they are empty.
    fn prune(&mut self, route: &[Turn], lasting_depth: usize) -> anyhow::Result<()> {
        for depth in (lasting_depth + 1..route.len()).rev() {
            let container = &route[..depth];
            if self.get(container).is_some_and(route::is_empty_container) {
                self.delete(container)?;
            }
        }
        Ok(())
    }
}
