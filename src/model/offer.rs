//! The lists that a server has besides its tools.

use crate::model::status::Hello;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Offer {
    Resource,
    Template,
    Prompt,
}

impl Offer {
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

    pub fn is_made_by(self, hello: &Hello) -> bool {
        if self == Self::Prompt { hello.has_prompts } else { hello.has_resources }
    }
}
