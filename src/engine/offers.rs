//! Lists a server's prompts and resources, which are fetched on request and not kept in snapshots.

use serde_json::{Value, json};

use super::{Command, Engine};
use crate::model::call::{CallError, CallRequest};
use crate::model::catalog::definition;
use crate::model::offer::{ListKind, MalformedOffer, OfferList, OfferPages};
use crate::model::server::ServerId;
use crate::model::stand_ins::Masked;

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

    async fn fetch_pages(
        &self,
        server: &ServerId,
        kind: ListKind,
    ) -> Result<Vec<Value>, CallError> {
        let mut pages = OfferPages::new(kind);
        let mut next = Some(json!({}));

        while let Some(params) = next {
            // A cursor must go back as it came, whatever it holds.
            let command = Command::Call {
                server: server.clone(),
                request: CallRequest::new(kind.list_method(), params),
                hides_secrets: false,
            };
            next = pages.add(&self.send(command).await?);
        }
        Ok(pages.items)
    }
}

fn repair(kind: ListKind, items: Vec<Value>) -> OfferList {
    let mut list = OfferList::default();

    for mut item in items {
        match definition::repair_offer(kind, &mut item) {
            Ok(()) => list.definitions.push(item),
            Err(flaw) => list.malformed.push(MalformedOffer {
                kind,
                name: kind.label(&item),
                flaw,
            }),
        }
    }
    list
}
