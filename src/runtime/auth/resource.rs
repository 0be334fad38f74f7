//! Asks for tokens to the resource that an entry names (RFC 8707).
//!
//! rmcp always sends the one that the server calls itself, and has no setting for it. So it is
//! replaced on the way out: in the address for the browser, and in each token request.

use http::header::CONTENT_TYPE;
use url::{Url, form_urlencoded};

const FORM_TYPE: &str = "application/x-www-form-urlencoded";

pub fn replace_in_address(address: &mut Url, resource: &str) {
    let query = replace_in_form(address.query().unwrap_or_default().as_bytes(), resource);
    address.set_query(Some(&query));
}

/// Only token requests are forms.
pub fn replace_in_request(request: &mut http::Request<Vec<u8>>, resource: &str) {
    let content_type = request.headers().get(CONTENT_TYPE);
    if content_type.is_some_and(|given| given == FORM_TYPE) {
        *request.body_mut() = replace_in_form(request.body(), resource).into_bytes();
    }
}

fn replace_in_form(form: &[u8], resource: &str) -> String {
    let others = form_urlencoded::parse(form).filter(|(name, _)| name != "resource");
    form_urlencoded::Serializer::new(String::new())
        .extend_pairs(others)
        .append_pair("resource", resource)
        .finish()
}
