//! `agent adopt`: puts an agent's own servers under the supervisor, or hands them back.

use super::changes::aftermath;
use super::list_files;
use crate::base::host::Host;
use crate::base::text;
use crate::frontend::args::AdoptArgs;
use crate::frontend::cli::output::{self, Table};
use crate::frontend::cli::{CommandResult, Invocation, Verdict, prompt};
use crate::model::agent::{AdoptionOutcome, AdoptionPreview, AgentName};
use crate::ops::Backend;
use crate::ops::agents::adoption;

pub async fn adopt(invocation: &Invocation, args: AdoptArgs) -> CommandResult {
    let backend = invocation.backend().await?;
    let agent = args.agent;
    if args.hand_back {
        return hand_back(backend, agent, args.servers).await;
    }

    let are_named = !args.servers.is_empty();
    let preview = adoption::preview(backend, agent, args.servers).await?;
    print_preview(&preview, backend.host());

    // Only a server that was asked for by its name is missed.
    let verdict = Verdict::well_if(!are_named || preview.left.is_empty());
    if preview.changes.is_empty() {
        output::say(&format!("There is nothing to adopt in {}.", agent.title()));
        return Ok(verdict);
    }

    if !prompt::confirm(&preview.question(), args.consent).await? {
        output::note("Nothing was changed.");
        return Ok(Verdict::NotWell);
    }

    let outcome = adoption::adopt(backend, agent, preview).await?;
    print_outcome("Adopted", &outcome, agent, backend.host());
    Ok(verdict)
}

async fn hand_back(backend: &Backend, agent: AgentName, names: Vec<String>) -> CommandResult {
    let outcome = adoption::hand_back(backend, agent, names).await?;
    print_outcome("Handed back", &outcome, agent, backend.host());
    Ok(Verdict::Well)
}

fn print_preview(preview: &AdoptionPreview, host: &Host) {
    let mut table = Table::default();
    for line in preview.lines(host) {
        table.row([&format!("{} {}", line.sign(), line.label), &line.text]);
    }

    if !preview.is_empty() {
        output::say(&table.render());
    }
}

fn print_outcome(verb: &str, outcome: &AdoptionOutcome, agent: AgentName, host: &Host) {
    if outcome.files.is_empty() {
        output::say("Nothing had to change.");
        return;
    }

    let names = text::line(&outcome.names.join(", ")).into_owned();
    let files = list_files(&outcome.files, host);
    output::say(&format!("{verb} {names} in {files}. {}", aftermath(agent)));
}
