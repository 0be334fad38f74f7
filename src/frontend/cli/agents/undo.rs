//! `undo`.

use super::list_files;
use crate::base::text;
use crate::frontend::args::UndoArgs;
use crate::frontend::cli::output::{self, Table};
use crate::frontend::cli::{CommandResult, Invocation, Verdict};
use crate::ops::Backend;
use crate::ops::agents::history;

const NO_CHANGES: &str = "there is no change to an agent's file to take back";

pub async fn undo(invocation: &Invocation, args: UndoArgs) -> CommandResult {
    let backend = invocation.backend().await?;
    if args.list {
        return list(backend).await;
    }

    let Some(undone) = history::undo(backend).await? else {
        output::warn(NO_CHANGES);
        return Ok(Verdict::NotWell);
    };

    output::say(&format!("took back: {}", undone.change.summary));
    if undone.change.files.is_empty() {
        return Ok(Verdict::Well);
    }

    let files = list_files(&undone.change.files, backend.host());
    if undone.is_exact {
        output::say(&format!("{files}: as before, byte for byte"));
    } else {
        output::say(&format!("{files}: what has changed there since is kept"));
    }
    Ok(Verdict::Well)
}

async fn list(backend: &Backend) -> CommandResult {
    let changes = history::list(backend).await?;
    if changes.is_empty() {
        output::note(NO_CHANGES);
        return Ok(Verdict::Well);
    }

    let mut table = Table::default();
    for change in changes {
        let when = text::date_and_time(change.at);
        let files = list_files(&change.files, backend.host());
        table.row([&when, &change.summary, &files]);
    }
    output::say(&table.render());
    Ok(Verdict::Well)
}
