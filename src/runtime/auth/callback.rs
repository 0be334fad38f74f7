//! The loopback page to which the browser returns after a sign-in.

use std::net::Ipv4Addr;

use anyhow::anyhow;
use axum::response::Html;
use tokio::net::TcpListener;
use tokio::sync::mpsc;
use tokio_util::sync::{CancellationToken, DropGuard};

const PAGE: &str = "<!doctype html><meta charset=utf-8><title>plugdeck</title>\
    <body style='font:1.1em system-ui;margin:4em'><p>You can close this tab. plugdeck shows the result.";

pub struct Callback {
    pub address: String,
    queries: mpsc::Receiver<String>,
    _stop: DropGuard,
}

impl Callback {
    pub async fn listen(port: Option<u16>) -> anyhow::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port.unwrap_or(0)))
            .await
            .map_err(|error| {
                let cause = crate::base::text::cause(&error);
                anyhow!(
                    "cannot listen on port {}: {cause}; free it, or set `oauthCallbackPort`",
                    port.unwrap_or(0)
                )
            })?;
        // Clients that are registered with a fixed port are, by other hosts' custom, registered for `localhost`.
        let host = if port.is_some() {
            "localhost"
        } else {
            "127.0.0.1"
        };
        let address = format!("http://{host}:{}/callback", listener.local_addr()?.port());
        let (sender, queries) = mpsc::channel(1);
        let page = move |uri: http::Uri| async move {
            if let Some(query) = uri.query() {
                let _ = sender.try_send(query.to_owned());
            }
            Html(PAGE)
        };
        let routes = axum::Router::new().route("/callback", axum::routing::get(page));
        let stop = CancellationToken::new();
        tokio::spawn(
            axum::serve(listener, routes)
                .with_graceful_shutdown(stop.clone().cancelled_owned())
                .into_future(),
        );
        Ok(Self {
            address,
            queries,
            _stop: stop.drop_guard(),
        })
    }

    /// The address, with its query, that the browser asked for.
    pub async fn visited(&mut self) -> Option<String> {
        Some(format!("{}?{}", self.address, self.queries.recv().await?))
    }
}
