//! Lets a slow server finish its list after the others' have been answered.
//!
//! Clients are then told of a change, and from then on they get that list while it is asked again.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;
use tokio::sync::watch;

use crate::model::offer::ListKind;
use crate::model::server::ServerId;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct ListOf {
    pub server: ServerId,
    pub kind: ListKind,
}

#[derive(Default)]
pub struct LateState {
    lists: HashMap<ListOf, LateList>,

    /// Goes up whenever a list comes that is not the one that clients have.
    pub revision: u64,
}

#[derive(Default)]
struct LateList {
    definitions: Vec<Value>,
    is_awaited: bool,
}

#[derive(Default)]
pub struct LateLists(Arc<watch::Sender<LateState>>);

impl LateLists {
    /// The last list that came late. `request` goes on in the background, unless an earlier one does.
    pub fn defer(
        &self,
        list: ListOf,
        request: impl Future<Output = Vec<Value>> + Send + 'static,
    ) -> Vec<Value> {
        let mut last = Vec::new();
        let mut was_awaited = false;
        self.0.send_modify(|state| {
            let late = state.lists.entry(list.clone()).or_default();
            last.clone_from(&late.definitions);
            was_awaited = std::mem::replace(&mut late.is_awaited, true);
        });

        if !was_awaited {
            let state = self.0.clone();
            tokio::spawn(async move {
                let definitions = request.await;
                state.send_modify(|state| state.receive(list, definitions));
            });
        }
        last
    }

    /// For a list that has come in time, and so is newer.
    pub fn forget(&self, list: &ListOf) {
        self.0
            .send_if_modified(|state| state.lists.remove(list).is_some());
    }

    pub fn last(&self, list: &ListOf) -> Option<Vec<Value>> {
        let state = self.0.borrow();
        Some(state.lists.get(list)?.definitions.clone())
    }

    /// Waits until none of these lists is on its way.
    pub async fn settled(&self, kinds: &[ListKind]) {
        let is_settled = |state: &LateState| {
            let mut lists = state.lists.iter();
            !lists.any(|(list, late)| late.is_awaited && kinds.contains(&list.kind))
        };
        let _ = self.changes().wait_for(is_settled).await;
    }

    pub fn changes(&self) -> watch::Receiver<LateState> {
        self.0.subscribe()
    }
}

impl LateState {
    fn receive(&mut self, list: ListOf, definitions: Vec<Value>) {
        let Some(late) = self.lists.get_mut(&list) else {
            return;
        };

        self.revision += u64::from(late.definitions != definitions);
        late.definitions = definitions;
        late.is_awaited = false;
    }
}
