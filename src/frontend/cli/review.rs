//! `review`, and what `update` says of changed tools.

use super::{CommandResult, Invocation, Verdict, output};
use crate::base::text;
use crate::frontend::args::ReviewArgs;
use crate::model::outline::{Eligibility, ServerRow};
use crate::model::server::Start;
use crate::model::snapshot::DisplayStatus;
use crate::ops::review::{self, ToolReview};
use crate::ops::{Backend, Engine, names};

struct ComparedServers {
    reviews: Vec<ToolReview>,

    /// How many have listed their tools.
    listed: usize,
}

pub async fn review(invocation: &Invocation, args: ReviewArgs) -> CommandResult {
    let backend = invocation.backend().await?;
    let engine = invocation.any_engine().await?;
    let snapshot = engine.snapshot();

    let rows = if args.ids.is_empty() {
        let is_due = |row: &&ServerRow| {
            let is_idle = snapshot.display_status(row) == DisplayStatus::Declared;
            let waits_to_be_asked = is_idle && snapshot.start_of(row) == Start::Manual;
            row.eligibility == Eligibility::Runnable && !waits_to_be_asked
        };
        snapshot.outline.servers.iter().filter(is_due).collect()
    } else {
        names::find_servers(&snapshot.outline, &args.ids)?
    };

    let ComparedServers { reviews, listed } = compare(backend, engine, &rows).await?;
    reviews.iter().for_each(show);

    if reviews.is_empty() {
        let servers = text::count(listed, "server");
        output::say(&format!("no tool has changed in {servers}"));
    } else if args.accept {
        let servers = text::count(reviews.len(), "server");
        review::accept(backend, reviews).await?;
        output::say(&format!("accepted the tools of {servers}"));
    } else {
        output::say("`plugdeck review --accept` accepts them");
        return Ok(Verdict::NotWell);
    }
    Ok(Verdict::well_if(listed == rows.len()))
}

/// Only a running server tells its tools, so those that have run before are started once.
pub async fn tell_after_update(backend: &Backend, plugins: Vec<String>) -> anyhow::Result<()> {
    let rows = review::worth_comparing(backend, plugins).await?;
    if rows.is_empty() {
        return Ok(());
    }

    output::note("Comparing the tools with those that were accepted");
    let engine = backend.any_engine().await?;
    let compared = compare(backend, engine, &Vec::from_iter(&rows)).await?;

    for review in &compared.reviews {
        show(review);
        let id = &review.server;
        output::say(&format!("`plugdeck review {id} --accept` accepts them"));
    }
    Ok(())
}

async fn compare(
    backend: &Backend,
    engine: &Engine,
    rows: &[&ServerRow],
) -> anyhow::Result<ComparedServers> {
    let snapshot = review::list_afresh(engine, rows).await?;

    let mut listed = Vec::new();
    for row in rows {
        match snapshot.display_status(row) {
            DisplayStatus::Connected => listed.push(row.id.clone()),
            status => {
                let why = snapshot.summary(row).unwrap_or_default();
                let id = &row.id;
                output::warn(&format!(
                    "{id} is {status}, so its tools were not compared. {why}"
                ));
            }
        }
    }

    Ok(ComparedServers {
        listed: listed.len(),
        reviews: review::prepare(backend, snapshot, listed).await?,
    })
}

fn show(review: &ToolReview) {
    let title = format!("{}: {}", review.server, review.changes.summary());
    output::preview(&title, &review.diff);
}
