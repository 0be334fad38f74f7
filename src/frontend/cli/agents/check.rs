//! `check --agent`: connects a copy of each of an agent's servers, and reports its files' problems.

use super::add_problems;
use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::text;
use crate::frontend::args::{CheckArgs, Consent};
use crate::frontend::cli::json::WorkspaceJson;
use crate::frontend::cli::output::{self, Table};
use crate::frontend::cli::{CommandResult, Invocation, Verdict, prompt, status};
use crate::model::agent::{AgentName, LINK_NAME};
use crate::model::outline::{Eligibility, ServerRow};
use crate::model::snapshot::DisplayStatus;
use crate::ops::Backend;
use crate::ops::agents::links::doubles;
use crate::ops::agents::servers;
use crate::ops::connections::{self, Settled};

pub async fn check(invocation: &Invocation, agent: AgentName, args: CheckArgs) -> CommandResult {
    let workspace = invocation.backend().await?;
    let backend = workspace.for_agents(Some(agent));

    let rows = servers::find(&backend, agent, &args.ids).await?;
    seek_approval(&backend, &rows, args.consent).await?;

    let ids: Vec<String> = rows.iter().map(|row| row.id.to_string()).collect();
    let settled = connections::check(&backend, &ids, args.timeout).await?;
    let Settled { rows, snapshot } = &settled;

    let outline = doubles::with_warnings(workspace, snapshot.outline.clone()).await?;
    let agent_row = outline.agent(agent);
    let mut problems = agent_row.map_or(Vec::new(), |row| row.diagnostics.clone());
    if !args.ids.is_empty() {
        let is_checked = |key: &str| rows.iter().any(|row| row.key == key);
        problems.retain(|problem| match problem.code {
            Code::StaleLink | Code::LinkReplaced | Code::VariableWithheld => is_checked(LINK_NAME),
            _ => problem.server.as_deref().is_some_and(is_checked),
        });
    }

    let is_connected = |row: &&ServerRow| snapshot.display_status(row) == DisplayStatus::Connected;
    let connected = rows.iter().filter(is_connected).count();

    if args.format.json {
        output::json(&WorkspaceJson::new(snapshot, rows).with_diagnostics(&problems))?;
    } else {
        let mut table = Table::default();
        add_problems(&mut table, &problems, backend.host());

        let servers = status::describe_servers(&settled);
        let total = text::count(rows.len(), "server");
        let problems = table.render();
        output::say(&format!(
            "{servers}{problems}{connected} of {total} connected"
        ));
    }

    let has_errors = problems.iter().any(Diagnostic::is_error);
    Ok(Verdict::well_if(connected == rows.len() && !has_errors))
}

/// Those that get no yes stay `declared`, and the others are checked all the same.
async fn seek_approval(
    backend: &Backend,
    rows: &[ServerRow],
    consent: Consent,
) -> anyhow::Result<()> {
    let mut unapproved = rows.to_vec();
    unapproved.retain(|row| matches!(row.eligibility, Eligibility::Unapproved(_)));
    if unapproved.is_empty() {
        return Ok(());
    }

    let mut table = Table::default();
    for row in &unapproved {
        for line in servers::preview_of_unapproved(row, backend.host()) {
            table.row([&format!("{} {}", line.sign(), line.label), &line.text]);
        }
    }
    output::note(table.render().trim_end());

    if !consent.yes && !prompt::has_terminal() {
        output::warn("they are not started; pass --yes if you trust this project");
    } else if prompt::confirm("Start them?", consent).await? {
        servers::approve(backend, &unapproved).await?;
    }
    Ok(())
}
