//! The lists that a server has besides its tools.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::model::catalog::definition::Flaw;
use crate::model::stand_ins::StandIns;
use crate::model::status::ServerInfo;

pub const SKILLS_EXTENSION: &str = "io.modelcontextprotocol/skills";

const MAX_ITEMS: usize = 10_000;
const MAX_PAGES: usize = 200;

/// One list of one server.
#[derive(Default)]
pub struct OfferList {
    /// Repaired, so each has its [identifier](ListKind::identifier).
    pub definitions: Vec<Value>,

    pub malformed: Vec<MalformedOffer>,

    /// Empty unless the list is masked.
    pub stand_ins: StandIns,
}

/// An item that is left out, since it cannot be repaired.
pub struct MalformedOffer {
    pub kind: ListKind,
    pub name: String,
    pub flaw: Flaw,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum ListKind {
    Resource,
    Template,
    Prompt,

    /// Of the skills extension.
    Skill,
}

impl ListKind {
    pub const ALL: [Self; 4] = [Self::Skill, Self::Resource, Self::Template, Self::Prompt];

    pub fn listed_by(method: &str) -> Option<Self> {
        Self::ALL
            .into_iter()
            .find(|kind| kind.list_method() == method)
    }

    pub fn list_method(self) -> &'static str {
        match self {
            Self::Resource => "resources/list",
            Self::Template => "resources/templates/list",
            Self::Prompt => "prompts/list",
            Self::Skill => "skills/list",
        }
    }

    /// The result's key for the list.
    pub fn list_key(self) -> &'static str {
        match self {
            Self::Resource => "resources",
            Self::Template => "resourceTemplates",
            Self::Prompt => "prompts",
            Self::Skill => "skills",
        }
    }

    /// The key by which an item is asked for.
    pub fn identifier(self) -> &'static str {
        match self {
            Self::Resource | Self::Skill => "uri",
            Self::Template => "uriTemplate",
            Self::Prompt => "name",
        }
    }

    /// The item's identifier, or else all of it.
    pub fn label(self, item: &Value) -> String {
        match item[self.identifier()].as_str() {
            Some(identifier) => identifier.to_owned(),
            None => item.to_string(),
        }
    }

    /// Whether the server says that it has this list.
    pub fn is_offered_by(self, server_info: &ServerInfo) -> bool {
        match self {
            Self::Resource | Self::Template => server_info.has_resources,
            Self::Prompt => server_info.has_prompts,
            Self::Skill => server_info.capabilities["extensions"][SKILLS_EXTENSION].is_object(),
        }
    }
}

/// Gathers a list page by page. Of two items with one identifier, the first is kept.
pub struct OfferPages {
    kind: ListKind,
    cursors: HashSet<String>,
    seen: HashSet<String>,
    pub items: Vec<Value>,
}

impl OfferPages {
    pub fn new(kind: ListKind) -> Self {
        Self {
            kind,
            cursors: HashSet::new(),
            seen: HashSet::new(),
            items: Vec::new(),
        }
    }

    /// Returns the parameters with which to ask for the next page, if there is one.
    pub fn add(&mut self, page: &Value) -> Option<Value> {
        for item in page[self.kind.list_key()].as_array().into_iter().flatten() {
            if self.items.len() < MAX_ITEMS && self.seen.insert(self.kind.label(item)) {
                self.items.push(item.clone());
            }
        }

        // A page may be empty, but a cursor that comes again leads in a circle.
        let cursor = page["nextCursor"].as_str()?;
        let is_new = self.cursors.insert(cursor.to_owned());
        let has_room = self.cursors.len() < MAX_PAGES && self.items.len() < MAX_ITEMS;
        (is_new && has_room).then(|| json!({ "cursor": cursor }))
    }
}
