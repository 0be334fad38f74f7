//! Lists a server's prompts and resources, which are fetched on request and not kept in snapshots.

use std::collections::HashSet;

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
        kind: ListKind,
        hides_secrets: bool,
    ) -> Result<Vec<(String, Value)>, CallError> {
        let mut items = Vec::new();
        let mut seen = HashSet::new();
        let mut params = json!({});

        for _ in 0..MAX_PAGES {
            let command = Command::Call {
                server: server.clone(),
                request: CallRequest::new(kind.list_method(), params),
                hides_secrets,
            };
            let page = self.send(command).await?;

            let count_before = items.len();
            for item in page[kind.list_key()].as_array().into_iter().flatten() {
                if items.len() == MAX_ITEMS {
                    break;
                }
                if let Some(identifier) = item[kind.identifier()].as_str()
                    && seen.insert(identifier.to_owned())
                {
                    items.push((identifier.to_owned(), item.clone()));
                }
            }

            // A page that adds nothing ends the list, since a cursor may lead in a circle.
            let has_grown = items.len() > count_before;
            match page["nextCursor"].as_str() {
                Some(cursor) if has_grown => params = json!({ "cursor": cursor }),
                _ => break,
            }
        }
        Ok(items)
    }
}
