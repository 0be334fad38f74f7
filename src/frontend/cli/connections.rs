//! `connect`, `disconnect`, `restart` and `logs`, which drive the running supervisor.

use anyhow::{Context, bail};

use super::{CommandResult, Invocation, Verdict, output, status};
use crate::base::text;
use crate::frontend::args::{LogsArgs, ServerArgs};
use crate::model::journal::{Feed, JournalEntry};
use crate::model::snapshot::DisplayStatus;
use crate::ops::connections::{self, ConnectionChange};
use crate::ops::{Backend, Engine, names};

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
    let backend = invocation.backend().await?;
    if !args.follow
        && backend.running_engine().await?.is_none()
        && print_saved_log(backend, &args).await?
    {
        // As when there is no log to print: scripts tell by it that no supervisor runs.
        return Ok(Verdict::NotWell);
    }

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
            let limit = args.lines.filter(|_| last_printed == 0);
            last_printed = last.number;
            let lines = last_lines(&entries, limit);
            if !output::try_say(&lines) {
                return Ok(Verdict::Well);
            }
        }
        if !args.follow {
            return Ok(Verdict::Well);
        }
    }
}

/// Returns whether there is one.
async fn print_saved_log(backend: &Backend, args: &LogsArgs) -> anyhow::Result<bool> {
    let outline = backend.outline().await?;
    let Ok(row) = names::find_server(&outline, &args.server.id) else {
        return Ok(false);
    };

    let entries = connections::saved_log(backend, row.id.clone()).await?;
    let Some(last) = entries.last() else {
        return Ok(false);
    };

    let ended = text::date_and_time(last.at);
    output::note(&format!(
        "{} is not running; this is its log until {ended}",
        row.id
    ));
    output::say(&last_lines(&entries, args.lines));
    Ok(true)
}

fn last_lines(entries: &[JournalEntry], limit: Option<usize>) -> String {
    let skipped = limit.map_or(0, |limit| entries.len().saturating_sub(limit));
    entries[skipped..].iter().map(log_line).collect()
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
