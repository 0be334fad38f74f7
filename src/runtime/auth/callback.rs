//! The loopback page to which the browser returns after a sign-in.

use std::net::Ipv4Addr;

use anyhow::anyhow;
use axum::Router;
use axum::response::Html;
use axum::routing::get;
use http::Uri;
use tokio::net::TcpListener;
use tokio::sync::mpsc;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::base::text;

const PAGE: &str = "<!doctype html><meta charset=utf-8><title>plugdeck</title>\
    <body style='font:1.1em system-ui;margin:4em'>\
    <p>You can close this tab. plugdeck shows the result.";

pub struct Callback {
    /// The redirect URI.
    pub address: String,

    queries: mpsc::Receiver<String>,
    _stop_on_drop: DropGuard,
}

impl Callback {
    /// Listens on `fixed_port`, or else on any free one.
    pub async fn listen(fixed_port: Option<u16>) -> anyhow::Result<Self> {
        let listener = bind(fixed_port.unwrap_or(0)).await?;
        let port = listener.local_addr()?.port();

        // By other hosts' custom, a client with a fixed port is registered for `localhost`.
        let host = match fixed_port {
            Some(_) => "localhost",
            None => "127.0.0.1",
        };

        let (query_sender, queries) = mpsc::channel(1);
        let stop = CancellationToken::new();
        let server = axum::serve(listener, router(query_sender))
            .with_graceful_shutdown(stop.clone().cancelled_owned());
        tokio::spawn(server.into_future());

        Ok(Self {
            address: format!("http://{host}:{port}/callback"),
            queries,
            _stop_on_drop: stop.drop_guard(),
        })
    }

    /// Waits for the browser, and returns the address that it asked for, with its query.
    pub async fn next_visit(&mut self) -> Option<String> {
        let query = self.queries.recv().await?;
        Some(format!("{}?{query}", self.address))
    }
}

async fn bind(port: u16) -> anyhow::Result<TcpListener> {
    let bound = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await;
    bound.map_err(|error| {
        let cause = text::cause(&error);
        anyhow!("cannot listen on port {port}: {cause}; free it, or set `oauthCallbackPort`")
    })
}

fn router(queries: mpsc::Sender<String>) -> Router {
    let page = move |uri: Uri| async move {
        if let Some(query) = uri.query() {
            let _ = queries.try_send(query.to_owned());
        }
        Html(PAGE)
    };
    Router::new().route("/callback", get(page))
}
