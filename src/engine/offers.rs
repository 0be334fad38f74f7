//! A server's prompts and resources, which are listed when someone asks and not kept in the snapshot.

use serde_json::{Value, json};

use super::{Command, Engine};
use crate::model::call::{CallError, CallRequest};
use crate::model::offer::ListKind;
use crate::model::server::ServerId;

const MAX_ITEMS: usize = 10_000;
const MAX_PAGES: usize = 200;

impl Engine {
    /// Each item's identifier, and the item as the server sent it.
    pub async fn list(
        &self,
        server: &ServerId,
        offer: ListKind,
        hides_secrets: bool,
    ) -> Result<Vec<(String, Value)>, CallError> {
        let (mut items, mut seen, mut params) =
            (Vec::new(), std::collections::HashSet::new(), json!({}));
        for _ in 0..MAX_PAGES {
            let request = CallRequest::new(offer.list_method(), params);
            let page = self
                .send(Command::Call {
                    server: server.clone(),
                    request,
                    hides_secrets,
                })
                .await?;
            let before = items.len();
            let named = page[offer.list_key()].as_array().into_iter().flatten();
            let named = named.filter_map(|item| {
                Some((item[offer.identifier()].as_str()?.to_owned(), item.clone()))
            });
            items.extend(
                named
                    .filter(|(name, _)| seen.insert(name.clone()))
                    .take(MAX_ITEMS - before),
            );
            match page["nextCursor"].as_str() {
                Some(next) if items.len() > before => params = json!({ "cursor": next }),
                _ => break,
            }
        }
        Ok(items)
    }
}
