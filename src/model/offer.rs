//! The lists that a server has besides its tools.

use serde_json::Value;

use crate::model::catalog::definition::Flaw;
use crate::model::stand_ins::StandIns;
use crate::model::status::ServerInfo;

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

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum ListKind {
    Resource,
    Template,
    Prompt,
}

impl ListKind {
    pub const ALL: [Self; 3] = [Self::Resource, Self::Template, Self::Prompt];

    pub fn list_method(self) -> &'static str {
        match self {
            Self::Resource => "resources/list",
            Self::Template => "resources/templates/list",
            Self::Prompt => "prompts/list",
        }
    }

    /// The result's key for the list.
    pub fn list_key(self) -> &'static str {
        match self {
            Self::Resource => "resources",
            Self::Template => "resourceTemplates",
            Self::Prompt => "prompts",
        }
    }

    /// The key by which an item is asked for.
    pub fn identifier(self) -> &'static str {
        match self {
            Self::Resource => "uri",
            Self::Template => "uriTemplate",
            Self::Prompt => "name",
        }
    }

    /// Whether the server says that it has this list.
    pub fn is_offered_by(self, server_info: &ServerInfo) -> bool {
        match self {
            Self::Resource | Self::Template => server_info.has_resources,
            Self::Prompt => server_info.has_prompts,
        }
    }
}
