//! Lists a server's prompts and resources, so that they can be remembered.

use std::time::Duration;

use futures::future::join_all;
use rmcp::model::ErrorCode;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::session::Session;
use crate::model::call::CallError;
use crate::model::offer::{ListKind, OfferPages};
use crate::model::recollection::KnownOffers;
use crate::model::status::ServerInfo;

const LIST_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_LIST_BYTES: usize = 1 << 20;

/// A list that is too long or too slow is left out. Asking for that one starts the server.
pub async fn list(session: &Session, server_info: &ServerInfo) -> KnownOffers {
    let kinds = ListKind::ALL.into_iter();
    let fetches = kinds
        .filter(|kind| kind.is_offered_by(server_info))
        .map(async |kind| {
            Some((
                kind,
                timeout(LIST_TIMEOUT, fetch(session, kind)).await.ok()??,
            ))
        });

    let mut offers = KnownOffers::default();
    for (kind, items) in join_all(fetches).await.into_iter().flatten() {
        offers.holds_secret |= session.wire.journal.redactor.finds_secret(&items);
        offers.insert(kind, items);
    }
    offers
}

async fn fetch(session: &Session, kind: ListKind) -> Option<String> {
    let mut pages = OfferPages::new(kind);
    let mut next = Some(json!({}));
    let mut bytes = 0;

    while let Some(params) = next {
        let page = match session.request(kind.list_method(), params).await {
            Ok(page) => page,
            // Many servers with resources know no templates.
            Err(CallError::Refused(error)) if error.code == ErrorCode::METHOD_NOT_FOUND => break,
            Err(_) => return None,
        };

        bytes += page.to_string().len();
        if bytes > MAX_LIST_BYTES {
            return None;
        }
        next = pages.add(&page);
    }
    Some(Value::from(pages.items).to_string())
}
