//! `install`, `update`, `rollback` and `remove`.

use std::sync::Arc;

use anyhow::bail;

use super::{
    CommandResult, Invocation, Verdict, credentials, is_usage_error, output, prompt, review,
    settings, update_check,
};
use crate::base::text;
use crate::frontend::args::{InstallArgs, InstallScope, RemoveArgs, UpdateArgs};
use crate::model::outline::ServerRow;
use crate::model::scope::PROJECT_FILE;
use crate::ops::agents::links::doubles;
use crate::ops::installs::{
    self, DataFate, InitialState, ProgressSink, Proposal, SourceOptions, Update,
};
use crate::ops::{self, Backend, names, plugin_settings, scope};

pub fn progress_to_stderr() -> ProgressSink {
    Arc::new(|line| {
        // git's percentages would fill a script's log.
        if !line.contains("% (") {
            output::note(line);
        }
    })
}

pub async fn install(invocation: &Invocation, args: InstallArgs) -> CommandResult {
    let backend = invocation.backend().await?;
    let options = SourceOptions {
        reference: args.place.reference,
        subfolder: args.place.path,
        links: args.link,
    };
    let target = installs::parse_source(backend, args.source, options).await?;
    invocation.warn_of_settings().await?;

    let is_for_project = args.scope == Some(InstallScope::Project);
    if is_for_project {
        installs::require_project(backend).await?;
    }

    let proposal =
        installs::propose_install(backend, target, args.place.name, progress_to_stderr()).await?;
    show(&proposal);

    let mut given = settings::read_assignments(&args.settings).await?;
    plugin_settings::parse(&proposal.plugin, &given, backend.host())?;

    let name = proposal.name.clone();
    let question = format!("Install {name}? Its servers run with your rights.");
    if !prompt::confirm(&question, args.consent).await? {
        bail!("{name} was not installed");
    }

    if !args.consent.yes {
        settings::ask_for_rest(&proposal.plugin, &mut given, backend.host()).await?;
    }

    let state = InitialState {
        is_disabled: args.disabled,
        ..InitialState::default()
    };
    if is_for_project {
        let notes = installs::accept_for_project(backend, proposal).await?;
        output::say(&format!("installed {name} for this project"));
        notes.iter().for_each(|note| output::warn(note));
    } else if state.disables(&proposal) {
        accept(backend, proposal, state).await?;
        output::say(&format!("installed {name}, switched off"));
    } else {
        accept(backend, proposal, state).await?;
        output::say(&format!("installed {name}"));

        for double in doubles::find(backend, &name).await? {
            output::warn(&doubles::describe(&double));
        }
    }

    if args.watch {
        ops::settings::restart_on_change(backend, &name).await?;
    }
    if !given.is_empty() {
        plugin_settings::give(backend, &name, &given).await?;
    }
    settings::tell_of_missing(backend, &name).await?;
    Ok(Verdict::Well)
}

async fn accept(backend: &Backend, proposal: Proposal, state: InitialState) -> anyhow::Result<()> {
    let notes = installs::accept(backend, proposal, state).await?;
    notes.iter().for_each(|note| output::warn(note));
    Ok(())
}

pub async fn update(invocation: &Invocation, args: UpdateArgs) -> CommandResult {
    let backend = invocation.backend().await?;
    let mut updatable = installs::updatable(backend).await?;

    // A difference from the pins would advise a sync, which undoes what is about to be pinned.
    let pins = args.scope == Some(InstallScope::Project);
    if !pins {
        invocation.warn_of_settings().await?;
    }

    let pinned = scope::pinned_plugins(backend).await?;
    if pins {
        installs::require_project(backend).await?;
        updatable.retain(|name| pinned.contains(name));
    }

    for name in &args.names {
        names::require_plugin(backend, name).await?;
    }
    let names = if args.names.is_empty() {
        &updatable
    } else {
        &args.names
    };
    if args.json {
        return update_check::print_json(backend, names).await;
    }

    let absent = installs::recorded_but_absent(backend).await?;
    if args.names.is_empty() && !absent.is_empty() {
        output::warn(&format!(
            "plugdeck-installs.json has records of {}, but plugins/ has no such folder; \
             `plugdeck export` and `plugdeck sync FILE` bring plugins to another machine",
            absent.join(", ")
        ));
    } else if names.is_empty() {
        output::say("no plugin here was installed by plugdeck, so there is nothing to update");
    }

    let mut verdict = Verdict::Well;
    let mut updated = Vec::new();
    for name in names {
        let mut outcome = update_one(backend, name, &args, &mut updated).await;
        if pins && outcome.is_ok() {
            outcome = pin(backend, name).await;
        }

        match outcome {
            Ok(()) => {}
            Err(error) if is_usage_error(&error) => return Err(error),
            Err(error) => {
                output::warn(&format!("{error:#}"));
                verdict = Verdict::NotWell;
            }
        }
    }

    for name in updated.iter().filter(|it| !pins && pinned.contains(it)) {
        output::warn(&format!(
            "{PROJECT_FILE} pins the earlier {name}; `plugdeck update {name} --scope project` \
             pins this one"
        ));
    }

    let is_updated = |row: &ServerRow| updated.iter().any(|it| row.origin.plugin() == Some(it));
    credentials::tell_of_withheld(backend, is_updated).await?;

    // The update is done, whatever comes of this.
    if !args.no_review
        && let Err(error) = review::tell_after_update(backend, updated).await
    {
        output::warn(&format!("the tools were not compared: {error:#}"));
    }
    Ok(verdict)
}

async fn pin(backend: &Backend, name: &str) -> anyhow::Result<()> {
    let pin = scope::pin(backend, name).await?;
    output::say(&format!("{PROJECT_FILE} pins {name} to {pin}"));
    Ok(())
}

/// Adds the name to `updated` if the plugin is replaced.
async fn update_one(
    backend: &Backend,
    name: &str,
    args: &UpdateArgs,
    updated: &mut Vec<String>,
) -> anyhow::Result<()> {
    let proposal = match installs::propose_update(backend, name, progress_to_stderr()).await? {
        Update::Available(proposal) => *proposal,
        Update::None(why) => {
            output::say(&why);
            return Ok(());
        }
    };
    show(&proposal);
    if args.check {
        return Ok(());
    }

    // `--yes` agrees to an update, and not to losing work.
    let will_be_asked = !args.consent.yes && prompt::has_terminal();
    if proposal.overwrites_edits && !args.force && !will_be_asked {
        bail!("{name} has local edits, so it stays as it is; --force replaces them");
    }

    let question = if proposal.overwrites_edits {
        format!("Update {name}, and replace your edits?")
    } else {
        format!("Update {name}?")
    };
    if !prompt::confirm(&question, args.consent).await? {
        bail!("{name} was not updated");
    }

    accept(backend, proposal, InitialState::default()).await?;
    output::say(&format!("updated {name}"));
    updated.push(name.to_owned());
    Ok(())
}

pub async fn rollback(invocation: &Invocation, name: &str) -> CommandResult {
    let backend = invocation.backend().await?;
    invocation.warn_of_settings().await?;

    let proposal = installs::propose_rollback(backend, name).await?;
    show(&proposal);
    installs::accept(backend, proposal, InitialState::default()).await?;

    output::say(&format!("rolled {name} back; another rollback undoes this"));
    Ok(Verdict::Well)
}

pub async fn remove(invocation: &Invocation, args: RemoveArgs) -> CommandResult {
    let backend = invocation.backend().await?;
    if let Err(error) = installs::finish_earlier_removals(backend).await {
        output::warn(&format!("{error:#}"));
    }

    let name = &args.name;
    if args.purge && installs::has_kept_data(backend, name).await? {
        return delete_kept_data(backend, &args).await;
    }

    names::require_plugin(backend, name).await?;
    if let Some(loss) = installs::loss_by_removal(backend, name).await {
        output::warn(&format!("{name}: {loss}"));
    }

    let is_link = backend.workspace().plugins_dir().join(name).is_symlink();
    let what = if is_link {
        format!("the link to {name}")
    } else {
        name.clone()
    };
    let question = if args.purge {
        format!("Remove {what} and delete its data?")
    } else {
        format!("Remove {what}?")
    };
    if !prompt::confirm(&question, args.consent).await? {
        bail!("{name} was not removed");
    }

    let data = if args.purge {
        DataFate::Delete
    } else {
        DataFate::Keep
    };
    let removed = installs::remove(backend, name, data).await?;

    let what = text::line(&what);
    match removed.kept_data {
        Some(folder) => output::say(&format!(
            "removed {what}; its data stays in {}",
            folder.display()
        )),
        None => output::say(&format!("removed {what}")),
    }
    Ok(Verdict::Well)
}

async fn delete_kept_data(backend: &Backend, args: &RemoveArgs) -> CommandResult {
    let name = &args.name;
    let question = format!("{name} is already removed. Delete the data that it left?");
    if !prompt::confirm(&question, args.consent).await? {
        bail!("the data of {name} was not deleted");
    }

    installs::delete_kept_data(backend, name).await?;
    output::say(&format!("deleted the data of {name}"));
    Ok(Verdict::Well)
}

fn show(proposal: &Proposal) {
    output::preview(&proposal.title, &proposal.preview);
}
