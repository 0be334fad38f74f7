//! `sync` and `export`.

use anyhow::bail;

use super::installs::progress_to_stderr;
use super::{CommandResult, Invocation, Verdict, output, prompt};
use crate::base::text;
use crate::frontend::args::SyncArgs;
use crate::model::roster::Difference;
use crate::ops::sync::{self, SyncOutcome};

pub async fn sync(invocation: &Invocation, args: SyncArgs) -> CommandResult {
    let backend = invocation.backend().await?;
    let comparison = sync::compare(backend, args.file).await?;
    let file = backend.host().abbreviate(&comparison.file);

    for warning in &comparison.warnings {
        output::warn(&format!("{:#}", warning.clone().into_error()));
    }
    if args.check {
        return Ok(check(&file, &comparison.differences));
    }

    let mut proposal = sync::propose(comparison, progress_to_stderr()).await?;
    if !proposal.preview.is_empty() {
        output::preview(&format!("Sync with {file}"), &proposal.preview);

        // `--yes` agrees to a sync, and not to losing work.
        let will_be_asked = !args.consent.yes && prompt::has_terminal();
        if !args.force && !will_be_asked {
            proposal.spare_edits();
        }
        if !prompt::confirm(proposal.question(), args.consent).await? {
            bail!("nothing was changed");
        }
    }

    let outcome = sync::accept(proposal, progress_to_stderr()).await?;
    report(&file, &outcome);
    Ok(Verdict::well_if(outcome.left.is_empty()))
}

pub async fn export(invocation: &Invocation) -> CommandResult {
    let export = sync::export(invocation.backend().await?).await?;

    output::json(&export.json)?;
    for gap in &export.gaps {
        output::warn(gap);
    }
    Ok(Verdict::Well)
}

fn check(file: &str, differences: &[Difference]) -> Verdict {
    if differences.is_empty() {
        output::say(&format!("this machine matches {file}"));
        return Verdict::Well;
    }

    output::say(&format!("this machine differs from {file}:"));
    for difference in differences {
        say_item(&difference.to_string());
    }
    Verdict::NotWell
}

fn report(file: &str, outcome: &SyncOutcome) {
    outcome.done.iter().for_each(|line| output::say(line));
    outcome.notes.iter().for_each(|note| output::warn(note));

    if outcome.left.is_empty() {
        output::say(&format!("this machine matches {file}"));
    } else {
        output::say("left to do, after which `plugdeck sync` carries on:");
        outcome.left.iter().for_each(|line| say_item(line));
    }

    if !outcome.secrets.is_empty() {
        output::say("secrets still to give:");
        outcome.secrets.iter().for_each(|line| say_item(line));
    }
}

/// On one line, since it quotes a file that may have come from anyone.
fn say_item(item: &str) {
    output::say(&format!("  {}", text::line(item)));
}
