//! Finds what has made a link stale.

use std::path::Path;

use super::entry::LinkEntry;
use super::target::LinkTarget;
use super::words::{AGENT_FLAG, SERVE, ServeWords, WORKSPACE_FLAG};
use super::{caveats, is_private, link_server, narrower_server, own_words, shared_entry};
use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::host::Host;
use crate::model::agent::{LINK_NAME, LinkFault, LinkState};
use crate::model::project::Project;
use crate::model::workspace::{SETTINGS_FILE, Workspace};
use crate::sources::agents::{AgentInventory, AgentReading, AgentScan, adoption, own_program};
use crate::sources::delivery::places;
use crate::sources::delivery::record::{self, DeliveryRecord, RecordError};

/// Sets the reading's `link`, and reports each entry that no longer fits the workspace.
pub fn assess(reading: &mut AgentReading, workspace: &Workspace, host: &Host, project: &Project) {
    let Some(inventory) = &reading.inventory else {
        return;
    };
    let strays = adoption::report_other_workspaces(inventory, workspace, host);
    reading.diagnostics.extend(strays);

    let Some(server) = link_server(inventory) else {
        return;
    };

    // A broken file has been reported.
    let mut scan = AgentScan::new(reading.name, host, project);
    let Ok(entry) = LinkEntry::read(&mut scan) else {
        return;
    };

    scan.note(&workspace.root.join(SETTINGS_FILE));
    let target = LinkTarget::read(workspace, host);
    let Some(faults) = find(&mut scan, inventory, &entry, workspace, &target) else {
        return;
    };

    for fault in &faults {
        let problem = report(&scan, fault, &entry.form.file.path);
        reading.diagnostics.push(problem);
    }
    let caveats = caveats::find(&scan, inventory, &entry, &target);
    reading.diagnostics.extend(caveats);

    // The switch of a project's entry says nothing of the user's.
    let is_on = server.item.is_on() || shared_entry(&scan, inventory).is_some();
    reading.link = match faults[..] {
        [] if is_on => LinkState::Sound,
        [] => LinkState::Off,
        _ => LinkState::Stale(faults),
    };
    reading.paths.append(&mut scan.finish(None).paths);
}

/// `None` if there is no link.
fn find(
    scan: &mut AgentScan<'_>,
    inventory: &AgentInventory,
    entry: &LinkEntry,
    workspace: &Workspace,
    target: &LinkTarget,
) -> Option<Vec<LinkFault>> {
    let words = entry.words().filter(|words| words.runs_plugdeck(scan));

    if let Some(server) = narrower_server(inventory) {
        let file = server.item.file.clone();
        let Some(narrower) = own_words(scan, server) else {
            return words.map(|_| vec![LinkFault::Hidden(file)]);
        };

        if is_private(server) {
            let mut faults = vec![LinkFault::OneProject(file)];
            faults.extend(in_command(scan, &narrower, workspace));
            return Some(faults);
        }
    }

    let words = words?;
    let mut faults = in_command(scan, &words, workspace);

    let missing = missing_parts(scan, entry, &words, target);
    if !missing.is_empty() {
        faults.push(LinkFault::Edited(missing));
    }

    let lacking = entry.lacking_variables(target);
    if !lacking.is_empty() {
        faults.push(LinkFault::LacksVariables(lacking));
    }

    if words.names_workspace(&workspace.root) && lacks_delivery(scan, workspace) {
        faults.push(LinkFault::NoDelivery);
    }
    Some(faults)
}

fn lacks_delivery(scan: &mut AgentScan<'_>, workspace: &Workspace) -> bool {
    if places::kinds_taken(scan.agent).is_empty() {
        return false;
    }

    scan.note(&record::path(workspace));
    match DeliveryRecord::read(workspace) {
        Ok(record) => record.deliveries.iter().all(|it| it.agent != scan.agent),
        Err(RecordError::Damaged(_)) => true,
        Err(RecordError::Newer { .. }) => false,
    }
}

fn in_command(
    scan: &mut AgentScan<'_>,
    words: &ServeWords,
    workspace: &Workspace,
) -> Vec<LinkFault> {
    let mut faults = Vec::new();

    let program = &words.program;
    if program.is_absolute() {
        scan.note(program);

        // The one on `PATH` may have been upgraded while this one ran.
        let is_usual = own_program::is_this_one(scan.host, program)
            || own_program::on_path(scan.host).any(|found| found == *program);
        if !program.is_file() {
            faults.push(LinkFault::ProgramGone(program.clone()));
        } else if !is_usual {
            faults.push(LinkFault::OtherProgram(program.clone()));
        }
    }

    if let Some(named) = &words.workspace
        && !words.names_workspace(&workspace.root)
    {
        faults.push(LinkFault::OtherWorkspace(named.clone()));
    }
    if !words.misfits.is_empty() {
        faults.push(LinkFault::WrongFlags(words.misfits.clone()));
    }
    faults
}

fn missing_parts(
    scan: &AgentScan<'_>,
    entry: &LinkEntry,
    words: &ServeWords,
    target: &LinkTarget,
) -> Vec<String> {
    let mut missing = Vec::new();
    if !words.program.is_absolute() {
        missing.push("plugdeck's full path".to_owned());
    }
    if !words.names_agent(scan) {
        missing.push(format!("`{SERVE} {AGENT_FLAG} {}`", scan.agent));
    }
    if words.workspace.is_none() {
        missing.push(format!("`{WORKSPACE_FLAG}`"));
    }

    for (key, _) in entry.missing_settings() {
        missing.push(format!("`{key}`"));
    }
    for (name, _) in entry.wrong_variables(target) {
        missing.push(format!("your {name}"));
    }
    missing
}

fn report(scan: &AgentScan<'_>, fault: &LinkFault, users_file: &Path) -> Diagnostic {
    let short = |path: &Path| scan.host.abbreviate(path);
    let agent = scan.agent;

    let mut file = users_file;
    let mut help = format!("run `plugdeck agent link {agent}`");
    let message = match fault {
        LinkFault::Hidden(narrower) => {
            file = narrower;
            help = "rename or remove that server".to_owned();
            format!("another server called `{LINK_NAME}` hides the link here")
        }
        LinkFault::OneProject(narrower) => {
            file = narrower;
            format!("a `{LINK_NAME}` entry for this project alone takes the link's place")
        }
        LinkFault::ProgramGone(program) => {
            format!("the link runs {}, which is gone", short(program))
        }
        LinkFault::OtherProgram(program) => {
            format!("the link runs another plugdeck, {}", short(program))
        }
        LinkFault::OtherWorkspace(workspace) => {
            format!("the link is to another workspace, {}", short(workspace))
        }
        LinkFault::Edited(missing) => format!("the link's entry lacks {}", missing.join(", ")),
        LinkFault::WrongFlags(flags) => format!(
            "the link's entry has `{}`, so it does not serve the workspace",
            flags.join("`, `")
        ),
        LinkFault::NoDelivery => "the link's skills do not follow the workspace".to_owned(),
        LinkFault::LacksVariables(names) => format!(
            "the link does not pass on {}, which a server's `passEnv` names",
            names.join(", ")
        ),
    };
    Diagnostic::error(Code::StaleLink, file, message, help)
}
