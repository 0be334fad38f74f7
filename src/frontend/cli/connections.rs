//! `connect`, `disconnect`, `restart` and `logs`, which drive the running supervisor.

use anyhow::{Context, bail};

use super::{CommandResult, Invocation, Verdict, output, status};
use crate::frontend::args::{LogsArgs, ServerArgs};
use crate::model::journal::{Feed, JournalEntry};
use crate::model::snapshot::DisplayStatus;
use crate::ops::connections::{self, ConnectionChange};
use crate::ops::{Engine, names};

pub async fn change(
    invocation: &Invocation,
    args: ServerArgs,
    change: ConnectionChange,
) -> CommandResult {
    let engine = require_supervisor(invocation).await?;
    let settled = connections::complete(engine, &args.ids, change).await?;

    output::say(&status::describe_servers(&settled));

    let should_be_connected = change != ConnectionChange::Disconnect;
    let is_as_asked = settled.rows.iter().all(|row| {
        let is_connected = settled.snapshot.display_status(row) == DisplayStatus::Connected;
        is_connected == should_be_connected
    });
    Ok(Verdict::well_if(is_as_asked))
}

pub async fn logs(invocation: &Invocation, args: LogsArgs) -> CommandResult {
    let mut engine = require_supervisor(invocation).await?.clone();
    let snapshot = engine.snapshot();
    let row = names::find_server(&snapshot.outline, &args.server.id)?;

    let mut last_printed = 0;
    loop {
        let read = engine
            .read(&row.id, Feed::Log, last_printed, args.follow)
            .await;

        // A screen that hands its supervisor over hands the log over too.
        let Ok(entries) = read else {
            let successor = invocation.backend().await?.attach().await?;
            engine = successor.context("the supervisor has ended")?;
            continue;
        };

        if let Some(last) = entries.last() {
            last_printed = last.number;
            let lines: String = entries.iter().map(log_line).collect();
            if !output::try_say(&lines) {
                return Ok(Verdict::Well);
            }
        }
        if !args.follow {
            return Ok(Verdict::Well);
        }
    }
}

fn log_line(entry: &JournalEntry) -> String {
    format!("{}  {}{}\n", entry.clock(), entry.source.tag(), entry.text)
}

async fn require_supervisor(invocation: &Invocation) -> anyhow::Result<&Engine> {
    let backend = invocation.backend().await?;
    let Some(engine) = backend.running_engine().await? else {
        bail!(
            "no supervisor is running for {}; open the screen, or start `plugdeck serve`",
            backend.workspace().root.display()
        );
    };
    Ok(engine)
}
