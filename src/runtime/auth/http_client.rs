//! plugdeck's HTTP client for rmcp's OAuth.

use std::path::Path;
use std::time::Duration;

use rmcp::transport::auth::{
    OAuthHttpClient, OAuthHttpClientError, OAuthHttpClientFuture, OAuthHttpRequest,
};
use url::{Origin, Url};

use super::reach::NetworkReach;
use super::resource;
use crate::base::web;
use crate::runtime::net::{self, Clients};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_RESPONSE_BYTES: usize = 1 << 20;

pub struct SignInHttpClient {
    clients: Clients,
    reach: NetworkReach,
    server_origin: Origin,

    /// For the server's own origin, if the server has a `caFile`.
    server_client: Option<reqwest::Client>,

    resource: Option<String>,
}

impl SignInHttpClient {
    pub async fn new(
        server_url: &Url,
        reach: NetworkReach,
        ca_file: Option<&Path>,
        resource: Option<&str>,
    ) -> Result<Self, String> {
        let mut server_client = None;
        if let Some(ca_file) = ca_file {
            server_client = Some(net::client_trusting(ca_file, server_url).await?);
        }

        Ok(Self {
            clients: Clients::default(),
            reach,
            server_origin: server_url.origin(),
            server_client,
            resource: resource.map(str::to_owned),
        })
    }

    pub async fn send(
        &self,
        mut request: http::Request<Vec<u8>>,
    ) -> Result<http::Response<Vec<u8>>, OAuthHttpClientError> {
        if let Some(resource) = &self.resource {
            resource::replace_in_request(&mut request, resource);
        }

        let mut request = reqwest::Request::try_from(request)?;
        *request.timeout_mut() = Some(REQUEST_TIMEOUT);
        if !self.reach.covers(request.url()).await {
            return Err("the server points at a private address".into());
        }

        let client = self.client_for(request.url()).await?;
        let response = client
            .execute(request)
            .await
            .map_err(|error| web::root_cause(&error))?;

        let status = response.status();
        let headers = response.headers().clone();
        let body = web::read_body(response, MAX_RESPONSE_BYTES)
            .await?
            .ok_or("the answer is larger than 1 MiB")?;

        let mut converted = http::Response::new(body);
        *converted.status_mut() = status;
        *converted.headers_mut() = headers;
        Ok(converted)
    }

    async fn client_for(&self, url: &Url) -> Result<reqwest::Client, String> {
        match &self.server_client {
            Some(client) if url.origin() == self.server_origin => Ok(client.clone()),
            _ => self.clients.get(url).await,
        }
    }
}

impl OAuthHttpClient for SignInHttpClient {
    fn execute(&self, request: OAuthHttpRequest) -> OAuthHttpClientFuture<'_> {
        Box::pin(self.send(request.request))
    }
}
