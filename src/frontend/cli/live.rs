//! `connect`, `disconnect`, `restart` and `logs`, which drive the running supervisor.

use std::fmt::Write;

use anyhow::Context;

use super::{CommandResult, Invocation, find_server, find_servers, output, status};
use crate::engine::{Command, Engine};
use crate::model::journal::Feed;
use crate::model::server::ServerId;
use crate::model::snapshot::DisplayStatus;

async fn supervisor(run: &Invocation) -> anyhow::Result<&Engine> {
    let workspace = run.workspace()?;
    let none = || {
        format!(
            "no supervisor is running for {}; open the screen, or start `plugdeck serve`",
            workspace.root.display()
        )
    };
    run.running(&workspace).await?.with_context(none)
}

pub async fn drive(
    run: &Invocation,
    names: &[String],
    command: fn(Vec<ServerId>) -> Command,
) -> CommandResult {
    let engine = supervisor(run).await?;
    let before = engine.snapshot();
    let rows = find_servers(&before.outline, names)?;
    let ids: Vec<ServerId> = rows
        .iter()
        .filter(|row| before.status(row).is_some())
        .map(|row| row.id.clone())
        .collect();
    let command = command(ids.clone());
    let wants_connected = !matches!(command, Command::Disconnect(_));
    engine.send(command).await?;
    engine.settle().await;
    let snapshot = status::settled(engine, &ids).await;
    output::say(&status::describe_servers(&snapshot, &rows));
    Ok(rows
        .iter()
        .all(|row| (snapshot.display_status(row) == DisplayStatus::Connected) == wants_connected))
}

pub async fn logs(run: &Invocation, name: &str, follows: bool) -> CommandResult {
    let engine = supervisor(run).await?;
    let id = find_server(&engine.snapshot().outline, name)?.id.clone();
    let mut after = 0;
    loop {
        let entries = engine
            .read(&id, Feed::Log, after, follows)
            .await
            .ok()
            .context("the supervisor has ended")?;
        after = entries.last().map_or(after, |last| last.number);
        let mut lines = String::new();
        entries.iter().try_for_each(|entry| {
            writeln!(
                lines,
                "{}  {}{}",
                entry.clock(),
                entry.source.tag(),
                entry.text
            )
        })?;
        if !(lines.is_empty() || output::say_if_heard(&lines)) || !follows {
            return Ok(true);
        }
    }
}
