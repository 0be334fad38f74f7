//! `agent link` and `agent unlink`.

use anyhow::ensure;

use super::changes::aftermath;
use super::list_files;
use crate::base::text;
use crate::frontend::args::{Consent, LinkArgs};
use crate::frontend::cli::{CommandResult, Invocation, Verdict, is_usage_error, output, prompt};
use crate::model::agent::AgentName;
use crate::ops::Backend;
use crate::ops::agents::links::{self, LinkOutcome, LinkProposal, Unlinked};

pub async fn link(invocation: &Invocation, args: LinkArgs) -> CommandResult {
    let backend = invocation.backend().await?;
    invocation.warn_of_settings().await?;

    // One wrong name leaves everything as it is.
    links::require_agents(backend, &args.names).await?;

    let mut verdict = Verdict::Well;
    for &agent in &args.names {
        let outcome = match links::propose(backend, agent, args.scope).await {
            Ok(proposal) => link_one(backend, proposal, args.consent).await,
            Err(error) => Err(error.into()),
        };
        note_failure(outcome, &mut verdict)?;
    }
    Ok(verdict)
}

async fn link_one(
    backend: &Backend,
    proposal: LinkProposal,
    consent: Consent,
) -> anyhow::Result<()> {
    let agent = proposal.agent;
    let title = agent.title();

    if proposal.changes_nothing {
        output::say(&format!("{title} is linked already"));
    } else {
        output::preview(&proposal.title, &proposal.preview);
        let has_agreed = prompt::confirm(&proposal.question, consent).await?;
        ensure!(has_agreed, "{title} was left as it is");
    }

    let outcome = links::accept(backend, proposal).await?;
    report(backend, agent, "linked", &outcome);

    let tools = links::prove(backend, agent).await?;
    output::say(&format!(
        "The entry answers, with {}.",
        text::count(tools, "tool")
    ));
    Ok(())
}

pub async fn unlink(invocation: &Invocation, names: &[AgentName]) -> CommandResult {
    let backend = invocation.backend().await?;
    links::require_agents(backend, names).await?;

    let mut verdict = Verdict::Well;
    for &agent in names {
        note_failure(unlink_one(backend, agent).await, &mut verdict)?;
    }
    Ok(verdict)
}

async fn unlink_one(backend: &Backend, agent: AgentName) -> anyhow::Result<()> {
    let Unlinked { outcome, warnings } = links::unlink(backend, agent).await?;
    if outcome == LinkOutcome::Unchanged {
        output::say(&format!("{} is not linked", agent.title()));
    }
    report(backend, agent, "unlinked", &outcome);

    for warning in warnings {
        output::warn(&warning);
    }
    Ok(())
}

fn report(backend: &Backend, agent: AgentName, done: &str, outcome: &LinkOutcome) {
    let title = agent.title();
    match outcome {
        LinkOutcome::Unchanged => {}
        LinkOutcome::OnlySkills => output::say(&format!(
            "{done} {title}; only its skills changed\n{}",
            aftermath(agent)
        )),
        LinkOutcome::Changed(files) => {
            let files = list_files(files, backend.host());
            output::say(&format!("{done} {title}, in {files}\n{}", aftermath(agent)));
        }
    }
}

/// One agent's failure does not hold up the others. A wrong call ends the command.
fn note_failure(outcome: anyhow::Result<()>, verdict: &mut Verdict) -> anyhow::Result<()> {
    match outcome {
        Err(error) if !is_usage_error(&error) => {
            output::warn(&format!("{error:#}"));
            *verdict = Verdict::NotWell;
            Ok(())
        }
        other => other,
    }
}
