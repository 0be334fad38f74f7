//! `agent ps`: the processes that agents run for their servers, and ending those left behind.

use serde::Serialize;

use crate::frontend::args::{Consent, ProcessArgs};
use crate::frontend::cli::output::{self, Table};
use crate::frontend::cli::{CommandResult, Invocation, Verdict, prompt};
use crate::model::agent::{AgentName, Mebibytes, Orphan, ServerProcesses, count_copies};
use crate::model::outline::ServerRow;
use crate::model::server::ServerId;
use crate::model::snapshot::Snapshot;
use crate::ops::{Backend, processes};

#[derive(Serialize)]
struct ProcessesJson<'a> {
    servers: Vec<ServerProcessesJson<'a>>,
}

#[derive(Serialize)]
struct ServerProcessesJson<'a> {
    id: &'a ServerId,
    agent: Option<AgentName>,
    name: &'a str,
    copies: usize,
    #[serde(rename = "memoryMiB")]
    memory: Mebibytes,
    ambiguous: bool,
    orphans: Vec<OrphanJson>,
}

#[derive(Serialize)]
struct OrphanJson {
    pid: u32,
    #[serde(rename = "memoryMiB")]
    memory: Mebibytes,
}

pub async fn ps(invocation: &Invocation, args: ProcessArgs) -> CommandResult {
    let backend = invocation.backend().await?;
    let snapshot = processes::list(backend, args.agent).await?;

    if args.end_orphans {
        return end_orphans(backend, &snapshot, Consent { yes: args.yes }).await;
    }

    if args.format.json {
        let servers = running(&snapshot).map(|(row, found)| server_json(row, found));
        output::json(&ProcessesJson {
            servers: servers.collect(),
        })?;
    } else {
        print_table(&snapshot);
    }
    Ok(Verdict::Well)
}

async fn end_orphans(backend: &Backend, snapshot: &Snapshot, consent: Consent) -> CommandResult {
    let orphans = snapshot.orphans(&snapshot.outline.servers);
    if orphans.is_empty() {
        output::say("Nothing was found left behind.");
        return Ok(Verdict::Well);
    }

    output::say("Left behind by a program that is gone:");
    let mut table = Table::default();
    for line in orphans.values() {
        table.row([&format!("  {line}")]);
    }
    output::say(&table.render());

    let question = format!("End {}, with descendants?", count_copies(orphans.len()));
    if !prompt::confirm(&question, consent).await? {
        output::note("Nothing was ended.");
        return Ok(Verdict::NotWell);
    }

    let report = processes::end_orphans(backend, orphans.into_keys().collect()).await?;
    output::say(&report.to_string());
    Ok(Verdict::well_if(report.survivors.is_empty()))
}

fn running(snapshot: &Snapshot) -> impl Iterator<Item = (&ServerRow, &ServerProcesses)> {
    let rows = snapshot.outline.servers.iter();
    rows.filter_map(|row| Some((row, snapshot.processes(row)?)))
}

fn print_table(snapshot: &Snapshot) {
    if running(snapshot).next().is_none() {
        output::say("No process of an agent's server was found.");
        return;
    }

    let mut table = Table::default();
    table.row(["SERVER", "COPIES", "MEMORY", "LEFT BEHIND"]);
    for (row, found) in running(snapshot) {
        let mark = if found.is_ambiguous { "*" } else { "" };
        let copies = format!("{}{mark}", found.copies);
        let memory = match found.copies {
            0 => "-".to_owned(),
            _ => found.memory.to_string(),
        };
        let orphans = Vec::from_iter(found.orphans.iter().map(Orphan::to_string));
        table.row([row.id.as_str(), &copies, &memory, &orphans.join("; ")]);
    }
    output::say(&table.render());

    if running(snapshot).any(|(_, found)| found.is_ambiguous) {
        output::say("* Counted for each of the agent's servers that has the same command.");
    }
    if running(snapshot).any(|(row, _)| snapshot.has_orphans(row)) {
        output::note("`plugdeck agent ps --end-orphans` ends what was left behind.");
    }
}

fn server_json<'a>(row: &'a ServerRow, found: &ServerProcesses) -> ServerProcessesJson<'a> {
    let orphans = found.orphans.iter().map(|orphan| OrphanJson {
        pid: orphan.id.pid,
        memory: orphan.memory,
    });

    ServerProcessesJson {
        id: &row.id,
        agent: row.origin.agent(),
        name: &row.key,
        copies: found.copies,
        memory: found.memory,
        ambiguous: found.is_ambiguous,
        orphans: orphans.collect(),
    }
}
