//! Converts between a stored grant and rmcp's types, and says when its token is due for renewal.

use anyhow::anyhow;
use jiff::Timestamp;
use rmcp::transport::auth::StoredCredentials;
use serde::{Deserialize, Serialize};
use serde_json::json;
use url::Url;

use crate::base::digest::sha256_hex;
use crate::model::credentials::{Grant, Tokens};

/// A token is renewed this long before it expires, or halfway through its life if that is later.
const RENEWAL_MARGIN_SECONDS: u32 = 60;

/// The fields of a token endpoint's response that plugdeck keeps.
#[derive(Deserialize)]
struct TokenResponse {
    access_token: String,
    refresh_token: Option<String>,
    expires_in: Option<u32>,
}

impl Tokens {
    pub fn from_response(response: &impl Serialize) -> anyhow::Result<Self> {
        let response: TokenResponse = serde_json::from_value(json!(response))
            .map_err(|_| anyhow!("the authorization server's tokens are malformed"))?;

        Ok(Self {
            access_token: response.access_token,
            refresh_token: response.refresh_token,
            renew_at: response.expires_in.map(renewal_time),
        })
    }

    /// Whether the access token should be renewed now, and can be.
    pub fn is_due(&self) -> bool {
        let Some(renew_at) = self.renew_at else {
            return false;
        };
        self.refresh_token.is_some() && Timestamp::now().as_second() >= renew_at
    }
}

/// When to renew a token that was issued just now, in seconds since 1970.
fn renewal_time(lifetime_seconds: u32) -> i64 {
    let margin = (lifetime_seconds / 2).min(RENEWAL_MARGIN_SECONDS);
    Timestamp::now().as_second() + i64::from(lifetime_seconds - margin)
}

impl Grant {
    pub fn is_for(&self, url: &Url) -> bool {
        self.url == url_digest(url)
    }

    pub fn to_rmcp(&self) -> StoredCredentials {
        let response = json!({
            "access_token": self.tokens.access_token,
            "token_type": "bearer",
            "refresh_token": self.tokens.refresh_token,
        });
        let response = serde_json::from_value(response).ok();

        StoredCredentials::new(self.client_id.clone(), response, self.scopes.clone(), None)
            .with_issuer(self.issuer.clone())
    }
}

pub fn url_digest(url: &Url) -> String {
    sha256_hex(url.as_str().as_bytes())
}
