//! Lists a server's prompts and resources, which are fetched on request and not kept in snapshots.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::{Command, Engine};
use crate::model::call::{CallError, CallRequest};
use crate::model::catalog::definition;
use crate::model::offer::{ListKind, MalformedOffer, OfferList};
use crate::model::server::ServerId;
use crate::model::stand_ins::Masked;

const MAX_ITEMS: usize = 10_000;
const MAX_PAGES: usize = 200;

impl Engine {
    /// The list for a program, with any secrets that it holds.
    pub async fn list(&self, server: &ServerId, kind: ListKind) -> Result<OfferList, CallError> {
        let items = self.fetch_pages(server, kind).await?;
        Ok(repair(kind, items))
    }

    /// The list for a person, with a stand-in for each secret.
    pub async fn list_masked(
        &self,
        server: &ServerId,
        kind: ListKind,
    ) -> Result<OfferList, CallError> {
        let mut list = self.list(server, kind).await?;

        // Masked after the repair, which reads words that a secret may happen to be.
        let names: Vec<&str> = list.malformed.iter().map(|item| &*item.name).collect();
        let command = Command::Mask {
            server: server.clone(),
            value: json!({ "definitions": list.definitions, "malformed": names }),
        };
        let Masked { shown, stand_ins } = serde_json::from_value(self.send(command).await?)
            .map_err(|_| CallError::Other("its secrets could not be hidden".to_owned()))?;

        for (index, definition) in list.definitions.iter_mut().enumerate() {
            definition.clone_from(&shown["definitions"][index]);
        }
        for (index, item) in list.malformed.iter_mut().enumerate() {
            let name = shown["malformed"][index].as_str().unwrap_or_default();
            name.clone_into(&mut item.name);
        }
        list.stand_ins = stand_ins;
        Ok(list)
    }

    /// Of two items with one identifier, the first is kept.
    async fn fetch_pages(
        &self,
        server: &ServerId,
        kind: ListKind,
    ) -> Result<Vec<Value>, CallError> {
        let mut items = Vec::new();
        let mut seen = HashSet::new();
        let mut params = json!({});

        for _ in 0..MAX_PAGES {
            // A cursor must go back as it came, whatever it holds.
            let command = Command::Call {
                server: server.clone(),
                request: CallRequest::new(kind.list_method(), params),
                hides_secrets: false,
            };
            let page = self.send(command).await?;

            let count_before = items.len();
            for item in page[kind.list_key()].as_array().into_iter().flatten() {
                if items.len() == MAX_ITEMS {
                    break;
                }
                if seen.insert(label(kind, item)) {
                    items.push(item.clone());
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

fn repair(kind: ListKind, items: Vec<Value>) -> OfferList {
    let mut list = OfferList::default();

    for mut item in items {
        match definition::repair_offer(kind, &mut item) {
            Ok(()) => list.definitions.push(item),
            Err(flaw) => list.malformed.push(MalformedOffer {
                kind,
                name: label(kind, &item),
                flaw,
            }),
        }
    }
    list
}

/// The item's identifier, or else all of it.
fn label(kind: ListKind, item: &Value) -> String {
    match item[kind.identifier()].as_str() {
        Some(identifier) => identifier.to_owned(),
        None => item.to_string(),
    }
}
