//! What a server offers besides tools, as the Browse tab shows it.

use std::sync::Arc;

use serde_json::Value;

use crate::model::offer::{ListKind, MalformedOffer};
use crate::model::stand_ins::StandIns;

/// A resource, a resource template or a prompt of a server.
#[derive(Clone)]
pub struct Offer {
    pub kind: ListKind,

    /// What it is asked for by: a URI, a URI template or a prompt's name.
    pub name: String,

    pub definition: Value,

    /// `name` and `definition` are masked with these.
    pub stand_ins: Arc<StandIns>,
}

#[derive(Default)]
pub struct Offers {
    pub usable: Vec<Offer>,
    pub malformed: Vec<MalformedOffer>,
}

/// All that a server offers besides tools, or why that could not be listed.
pub type OffersResult = Result<Offers, String>;
