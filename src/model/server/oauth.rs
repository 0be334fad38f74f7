//! How a remote server's sign-in is set up, by its entry and by the user.

use serde::{Deserialize, Serialize};

use super::Template;

/// A client registered ahead of time with a server's authorization server.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct OAuthClient {
    pub client_id: Option<String>,

    /// The address of a client id metadata document, for servers that take one as the id.
    pub metadata_url: Option<String>,

    pub callback_port: Option<u16>,

    /// The user vouches for an authorization server whose metadata does not mention PKCE.
    pub assumes_pkce: bool,
}

/// What a host's entry says about signing in.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct DeclaredSignIn {
    pub client_id: Option<Template>,
    pub client_secret: Option<Template>,
    pub callback_port: Option<u16>,

    /// If there are any, they replace those that the server suggests.
    pub scopes: Vec<String>,

    /// What tokens are asked for (RFC 8707), in place of what the server calls itself.
    pub resource: Option<String>,

    /// Where the authorization server's metadata is, in place of discovering that.
    pub metadata_url: Option<String>,
}

impl DeclaredSignIn {
    /// Drops the entry's client if the user has chosen another, since its secret is not that one's.
    pub fn yield_to(&mut self, chosen: &OAuthClient) {
        let declared_id = self.client_id.as_ref().and_then(Template::as_literal);
        let is_same_client = declared_id.is_some() && declared_id == chosen.client_id.as_deref();
        let has_chosen = chosen.client_id.is_some() || chosen.metadata_url.is_some();

        if has_chosen && !is_same_client {
            self.client_id = None;
            self.client_secret = None;
        }
    }
}
