//! Asks for tokens to the resource that an entry names (RFC 8707).
//!
//! rmcp always sends the one that the server calls itself, and has no setting for it. So it is
//! replaced on the way out: in the address for the browser, and in each token request.

use http::header::CONTENT_TYPE;
use rmcp::transport::auth::{
    OAuthAddressPolicy, OAuthHttpClient, OAuthHttpClientError, OAuthHttpClientFuture,
    OAuthHttpRequest,
};
use tokio::net::lookup_host;
use url::{Url, form_urlencoded};

use crate::model::server::address;

const FORM_TYPE: &str = "application/x-www-form-urlencoded";

pub fn replace_in_address(address: &mut Url, resource: &str) {
    let query = replace_in_form(address.query().unwrap_or_default().as_bytes(), resource);
    address.set_query(Some(&query));
}

fn replace_in_form(form: &[u8], resource: &str) -> String {
    let others = form_urlencoded::parse(form).filter(|(name, _)| name != "resource");
    form_urlencoded::Serializer::new(String::new())
        .extend_pairs(others)
        .append_pair("resource", resource)
        .finish()
}

pub struct ResourceHttpClient<C> {
    inner: C,
    resource: String,

    /// Keeps a remote server from pointing at private addresses, as rmcp's own client does.
    policy: Option<OAuthAddressPolicy>,
}

impl<C> ResourceHttpClient<C> {
    pub fn new(inner: C, server: &Url, resource: &str) -> Self {
        let is_remote = !address::is_loopback(server);
        Self {
            inner,
            resource: resource.to_owned(),
            policy: is_remote.then(|| OAuthAddressPolicy::new(server)),
        }
    }

    async fn check_address(&self, url: &Url) -> Result<(), OAuthHttpClientError> {
        let Some(policy) = &self.policy else {
            return Ok(());
        };

        // Behind a proxy a name may not resolve here, and then it is not dialled from here either.
        let resolved = match url.domain() {
            Some(name) => lookup_host((name, 0)).await.ok(),
            None => None,
        };
        let mut addresses = resolved.into_iter().flatten();

        if policy.allows_url(url) && addresses.all(|found| policy.allows_resolved_ip(found.ip())) {
            Ok(())
        } else {
            Err("the server points at a private address".into())
        }
    }
}

impl<C: OAuthHttpClient> OAuthHttpClient for ResourceHttpClient<C> {
    fn execute(&self, mut outgoing: OAuthHttpRequest) -> OAuthHttpClientFuture<'_> {
        Box::pin(async move {
            let request = &mut outgoing.request;
            let url = Url::parse(&request.uri().to_string())?;
            self.check_address(&url).await?;

            // Only token requests are forms.
            let content_type = request.headers().get(CONTENT_TYPE);
            if content_type.is_some_and(|given| given == FORM_TYPE) {
                *request.body_mut() = replace_in_form(request.body(), &self.resource).into_bytes();
            }
            self.inner.execute(outgoing).await
        })
    }
}
