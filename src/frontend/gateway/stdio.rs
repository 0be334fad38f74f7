//! The gateway on standard input and output, for the one agent that started it.

use std::sync::Arc;
use std::time::Duration;

use rmcp::model::ErrorData;
use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use super::client::{Client, Outlet};
use super::{Gateway, protocol};
use crate::base::framing::{self, Lines, Piece};
use crate::model::protocol::MAX_MESSAGE_BYTES;

/// A script may close its end right after its last request, and still read the answers.
const LAST_ANSWERS: Duration = Duration::from_secs(4);

/// Returns when the agent closes either end.
pub async fn serve(gateway: Arc<Gateway>) {
    let (outlet, mut queue) = mpsc::channel::<Value>(256);
    let mut writer = tokio::spawn(async move {
        let mut stdout = tokio::io::stdout();
        while let Some(message) = queue.recv().await.filter(|message| !message.is_null()) {
            let mut line = serde_json::to_vec(&message)?;
            line.push(b'\n');
            stdout.write_all(&line).await?;
            if queue.is_empty() {
                stdout.flush().await?;
            }
        }
        stdout.flush().await
    });
    let client = Client::new(gateway, outlet.clone(), false);
    tokio::select! {
        () = read(&client, &outlet) => {}
        _ = &mut writer => return client.close(),
    }
    client.close();
    // Null tells the writer that nothing follows.
    let _ = tokio::time::timeout(LAST_ANSWERS, async {
        (outlet.send(Value::Null).await, writer.await)
    })
    .await;
}

async fn read(client: &Arc<Client>, outlet: &Outlet) {
    let (mut stdin, mut buffer) = (tokio::io::stdin(), vec![0; 16 * 1024]);
    let (mut lines, mut requests) = (Lines::new(MAX_MESSAGE_BYTES), JoinSet::new());
    loop {
        let length = stdin.read(&mut buffer).await.unwrap_or(0);
        let mut take = |piece: Piece<'_>| {
            let Some(message) = parse(piece) else { return };
            let is_endless = message
                .as_ref()
                .is_ok_and(|message| message["method"] == "subscriptions/listen");
            let answering = answer(client.clone(), message, outlet.clone());
            if is_endless {
                tokio::spawn(answering);
            } else {
                requests.spawn(answering);
            }
        };
        if length == 0 {
            lines.flush(&mut take);
            break;
        }
        lines.feed(&buffer[..length], &mut take);
        while requests.try_join_next().is_some() {}
    }
    let _ = tokio::time::timeout(LAST_ANSWERS, requests.join_all()).await;
}

/// The error is a response that says what was wrong with the line.
fn parse(piece: Piece<'_>) -> Option<Result<Value, Value>> {
    let refusal = |id: Option<i64>, error| protocol::response(&id.into(), Err(error));
    match piece {
        Piece::Line(line) if line.trim_ascii().is_empty() => None,
        Piece::Line(line) => Some(
            serde_json::from_slice(line)
                .map_err(|error| refusal(None, ErrorData::parse_error(error.to_string(), None))),
        ),
        Piece::OverlongHead(head) => {
            let error =
                ErrorData::invalid_request("the message is larger than the limit of 16 MiB", None);
            Some(Err(refusal(framing::id_in_fragment(head, true), error)))
        }
        Piece::OverlongTail(_) => None,
    }
}

async fn answer(client: Arc<Client>, message: Result<Value, Value>, outlet: Outlet) {
    let response = match message {
        Ok(message) => client.receive(message, &outlet).await,
        Err(refusal) => Some(refusal),
    };
    if let Some(response) = response {
        let _ = outlet.send(response).await;
    }
}
