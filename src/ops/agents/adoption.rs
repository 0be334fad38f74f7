//! Putting an agent's own servers under the supervisor, and handing them back.

use std::path::Path;

use super::servers::unknown_server;
use super::{ask, read};
use crate::base::text;
use crate::model::agent::{
    AdoptionOutcome, AdoptionPrefix, AdoptionPreview, AgentName, AgentScope, EntryChange,
    LeftServer,
};
use crate::model::server::{LocalSpec, ServerOrigin, ServerSpec};
use crate::ops::{Backend, OpError, OpResult};
use crate::sources::agents::adoption::WrittenCommand;
use crate::sources::agents::file::FileChange;
use crate::sources::agents::{AgentInventory, FoundServer, history, own_program};

/// What [`adopt`] would do. With no names, to every server that is enabled or adopted.
pub async fn preview(
    backend: &Backend,
    agent: AgentName,
    names: Vec<String>,
) -> OpResult<AdoptionPreview> {
    let plan_now = move |backend: &Backend| Ok(plan(backend, agent, &names)?.preview);
    backend.blocking(plan_now).await
}

/// Adopts the servers whose changes were shown, as one step for `undo`.
pub async fn adopt(
    backend: &Backend,
    agent: AgentName,
    shown: AdoptionPreview,
) -> OpResult<AdoptionOutcome> {
    let names = changed_names(shown);
    if names.is_empty() {
        let files = Vec::new();
        return Ok(AdoptionOutcome { names, files });
    }

    // Planned anew, since the agent may have rewritten its file while the user was asked.
    let adopt_now = move |backend: &Backend| {
        let PlannedAdoption { preview, changes } = plan(backend, agent, &names)?;
        let names = changed_names(preview);

        let summary = format!("adopt {} of {}", describe(&names), agent.title());
        let files = history::apply(backend.host(), &summary, &changes)?.files;
        Ok(AdoptionOutcome { names, files })
    };
    backend.for_agents(None).write(adopt_now).await
}

/// Gives the named servers their own commands again, as one step for `undo`. With no names, all.
pub async fn hand_back(
    backend: &Backend,
    agent: AgentName,
    names: Vec<String>,
) -> OpResult<AdoptionOutcome> {
    let hand_back_now = move |backend: &Backend| {
        let inventory = read(backend, agent)?;
        let mut commands = own_commands(backend, agent)?;
        for name in &names {
            if commands.iter().all(|command| command.name != *name) {
                find_server(&inventory, agent, name)?;
            }
        }

        commands.retain(|command| command.prefix().is_some());
        commands.retain(|command| names.is_empty() || names.contains(&command.name));
        let changes = Vec::from_iter(commands.iter().flat_map(WrittenCommand::hand_back));

        let names = Vec::from_iter(commands.into_iter().map(|command| command.name));
        let summary = format!("hand {} back to {}", describe(&names), agent.title());
        let files = history::apply(backend.host(), &summary, &changes)?.files;
        Ok(AdoptionOutcome { names, files })
    };
    backend.for_agents(None).write(hand_back_now).await
}

/// What restores every adopted server of the agent, in every project. Blocks.
pub fn hand_back_changes(backend: &Backend, agent: AgentName) -> OpResult<Vec<FileChange>> {
    let commands = own_commands(backend, agent)?;
    Ok(commands
        .iter()
        .flat_map(WrittenCommand::hand_back)
        .collect())
}

fn own_commands(backend: &Backend, agent: AgentName) -> OpResult<Vec<WrittenCommand>> {
    ask(backend, agent, |rules, scan| rules.own_commands(scan))
}

fn changed_names(preview: AdoptionPreview) -> Vec<String> {
    let changes = preview.changes.into_iter();
    changes.map(|change| change.name).collect()
}

fn describe(names: &[String]) -> String {
    match names {
        [only] => format!("the server {only}"),
        _ => text::count(names.len(), "server"),
    }
}

fn find_server<'a>(
    inventory: &'a AgentInventory,
    agent: AgentName,
    name: &str,
) -> OpResult<&'a FoundServer> {
    let servers = inventory.servers.iter();
    let found = servers.clone().find(|server| server.item.id.name == name);

    let known = servers.map(|server| server.item.id.name.as_str());
    found.ok_or_else(|| unknown_server(agent, name, known))
}

#[derive(Default)]
struct PlannedAdoption {
    preview: AdoptionPreview,
    changes: Vec<FileChange>,
}

/// Blocks.
fn plan(backend: &Backend, agent: AgentName, names: &[String]) -> OpResult<PlannedAdoption> {
    let inventory = read(backend, agent)?;
    for name in names {
        find_server(&inventory, agent, name)?;
    }

    let planner = AdoptionPlanner {
        backend,
        inventory: &inventory,
        commands: own_commands(backend, agent)?,
        workspace: as_word(&backend.workspace().root)?,
    };

    let mut planned = PlannedAdoption::default();
    for server in &inventory.servers {
        let item = &server.item;
        let is_wanted = match names {
            [] => item.is_switched_on() || item.adoption.is_some(),
            _ => names.contains(&item.id.name),
        };

        if is_wanted && let Err(reason) = planner.add(server, &mut planned) {
            let name = item.id.name.clone();
            planned.preview.left.push(LeftServer { name, reason });
        }
    }
    Ok(planned)
}

fn as_word(path: &Path) -> OpResult<&str> {
    path.to_str().ok_or_else(|| {
        let path = path.display();
        OpError::failed(format!(
            "{path} is not Unicode, so no agent's file can name it"
        ))
    })
}

struct AdoptionPlanner<'a> {
    backend: &'a Backend,
    inventory: &'a AgentInventory,
    commands: Vec<WrittenCommand>,
    workspace: &'a str,
}

impl AdoptionPlanner<'_> {
    /// The error is why the server is left as it is.
    fn add(&self, server: &FoundServer, planned: &mut PlannedAdoption) -> Result<(), String> {
        let (spec, local) = match &server.entry.spec {
            Ok(spec @ ServerSpec::Local(local)) => (spec, local),
            Ok(ServerSpec::Remote(_)) => {
                return Err(
                    "it is remote: no process to share, and the agent holds its sign-in".into(),
                );
            }
            Err(_) => return Err("its entry is not valid".into()),
        };

        let command = self.find_command(server)?;
        let old_prefix = command.prefix();
        if old_prefix.is_none() {
            self.check_unchanged(command, spec, local)?;
        }

        let prefix = self.prefix_for(server, command, local)?;
        let name = command.name.clone();
        if old_prefix.as_ref() == Some(&prefix) {
            planned.preview.unchanged.push(name);
            return Ok(());
        }

        planned.changes.extend(command.adopt(&prefix));
        planned.preview.changes.push(EntryChange {
            name,
            file: command.file.path.clone(),
            command: spec.describe(),
            prefix: prefix.words().join(" "),
            is_mending: old_prefix.is_some(),
        });
        Ok(())
    }

    fn find_command(&self, server: &FoundServer) -> Result<&WrittenCommand, String> {
        let item = &server.item;
        if let Some(plugin) = &item.plugin {
            return Err(format!(
                "it comes with the plugin `{plugin}`, whose files are not yours to keep"
            ));
        }

        let path = self.backend.host().abbreviate(&item.file);
        if item.scope == AgentScope::Project {
            return Err(format!(
                "{path} is a shared file, and would get a path of this machine"
            ));
        }

        let found = self.commands.iter().find(|command| {
            command.name == item.id.name
                && command.file.path == item.file
                && command.scope == Some(item.scope)
        });
        let agent = item.id.agent.title();
        found.ok_or_else(|| format!("{path} is not {agent}'s own file"))
    }

    /// Whether the agent would still load the same things once this entry has a prefix.
    fn check_unchanged(
        &self,
        command: &WrittenCommand,
        spec: &ServerSpec,
        local: &LocalSpec,
    ) -> Result<(), String> {
        let words = command.words();
        if let [program, arguments @ ..] = &words[..]
            && own_program::is_plugdeck(self.backend.host(), Path::new(program))
            && arguments.contains(&"serve")
        {
            return Err("it is the link to plugdeck itself".into());
        }

        if let Some(obstacle) = &command.obstacle {
            return Err(obstacle.clone());
        }
        if words.len() != local.args.len() + 1 {
            return Err("its arguments come from another file".into());
        }

        // Claude Code skips a plugin's server for as long as a loose one has the same command.
        let is_skipped_twin = |other: &&FoundServer| {
            let endpoint = other.entry.spec.as_ref().map(ServerSpec::endpoint_identity);
            let is_skipped = other.item.is_switched_on() && !other.item.is_on();
            other.item.plugin.is_some() && is_skipped && endpoint == Ok(spec.endpoint_identity())
        };
        match self.inventory.servers.iter().find(is_skipped_twin) {
            Some(twin) => Err(format!(
                "the agent would then load `{}` too, which is the same server",
                twin.item.id.name
            )),
            None => Ok(()),
        }
    }

    fn prefix_for(
        &self,
        server: &FoundServer,
        command: &WrittenCommand,
        local: &LocalSpec,
    ) -> Result<AdoptionPrefix, String> {
        let old = command.prefix();
        let written = old.as_ref().map(|old| Path::new(&old.program));
        let program = own_program::lasting(self.backend.host(), written);
        let program = as_word(&program).map_err(|error| error.to_string())?;

        // Another project's file may add variables to the entry, so none is forgotten.
        let mut declared = local.declared_names.clone();
        declared.extend(old.into_iter().flat_map(|old| old.declared));

        let agent = server.item.id.agent;
        let origin = ServerOrigin::Agent { agent };
        let prefix = AdoptionPrefix {
            program: program.to_owned(),
            id: origin.server_id(&command.name).to_string(),
            workspace: self.workspace.to_owned(),
            declared,
            lacked_args: command.lacks_args(),
        };

        let is_unsafe = |word: &&str| word.contains(['$', '{']);
        if let Some(word) = prefix.words().into_iter().find(is_unsafe) {
            return Err(format!("the agent could take `{word}` for a placeholder"));
        }
        if prefix.declared.iter().any(|name| name.starts_with('-')) {
            return Err("the name of one of its variables starts with `-`".into());
        }
        Ok(prefix)
    }
}
