//! What keeps a sound link from giving the agent everything, and no `agent link` can mend.

use super::entry::LinkEntry;
use super::shared_entry;
use super::target::LinkTarget;
use crate::base::diagnostic::{Code, Diagnostic};
use crate::model::agent::LINK_NAME;
use crate::sources::agents::{AgentInventory, AgentScan};

pub fn find(
    scan: &AgentScan<'_>,
    inventory: &AgentInventory,
    entry: &LinkEntry,
    target: &LinkTarget,
) -> Vec<Diagnostic> {
    let mut caveats = Vec::new();

    if let Some(shared) = shared_entry(scan, inventory) {
        let message = format!("the project's `{LINK_NAME}` entry takes the link's place here");
        let help =
            "others share that file, so plugdeck leaves it; remove the entry to use the link";
        caveats.push(Diagnostic::warning(
            Code::LinkReplaced,
            shared,
            message,
            help,
        ));
    }

    let kept = entry.kept_variables(target);
    if !kept.is_empty() {
        let message = format!(
            "{} keeps {} from plugdeck, so `passEnv` gets no value there",
            scan.agent.title(),
            kept.join(", ")
        );
        let help = "store the value for the server with `plugdeck secret set ID NAME`";
        let file = &entry.form.file.path;
        caveats.push(Diagnostic::warning(
            Code::VariableWithheld,
            file,
            message,
            help,
        ));
    }
    caveats
}
