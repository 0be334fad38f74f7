//! What a server offered at its last run, by which it can be listed without being started.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::offer::ListKind;
use crate::model::status::ServerInfo;
use crate::model::tool::ToolList;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Recollection {
    /// Without a process id.
    pub server_info: Arc<ServerInfo>,

    pub tools: Arc<ToolList>,
    pub offers: Arc<KnownOffers>,

    /// `None` when it is to be found out anew.
    pub is_modern: Option<bool>,
}

/// Those of a server's lists of prompts, resources and templates that could be had whole.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct KnownOffers {
    /// Each list as JSON text, which takes a tenth of the memory of a tree.
    lists: BTreeMap<ListKind, String>,

    pub digest: u64,
    pub holds_secret: bool,
}

impl KnownOffers {
    pub fn insert(&mut self, kind: ListKind, items: String) {
        self.lists.insert(kind, items);
        self.digest = BuildHasherDefault::<DefaultHasher>::new().hash_one(&self.lists);
    }

    pub fn items(&self, kind: ListKind) -> Option<Value> {
        serde_json::from_str(self.lists.get(&kind)?).ok()
    }
}

impl Recollection {
    pub fn holds_secret(&self) -> bool {
        self.offers.holds_secret || self.tools.tools.iter().any(|tool| tool.holds_secret())
    }
}
