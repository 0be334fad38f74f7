//! `install`, `update`, `rollback` and `remove`.

use std::sync::Arc;

use anyhow::bail;

use super::output;
use super::{CommandResult, Invocation, Verdict, is_usage_error, prompt};
use crate::base::text;
use crate::frontend::args::{InstallArgs, RemoveArgs, UpdateArgs};
use crate::ops::agents::links::doubles;
use crate::ops::installs::{
    self, DataFate, InitialState, ProgressSink, Proposal, SourceOptions, Update,
};
use crate::ops::{Backend, names};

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

    let proposal =
        installs::propose_install(backend, target, args.place.name, progress_to_stderr()).await?;
    show(&proposal);

    let name = proposal.name.clone();
    let question = format!("Install {name}? Its servers run with your rights.");
    if !prompt::confirm(&question, args.consent).await? {
        bail!("{name} was not installed");
    }

    if args.disabled {
        installs::accept(backend, proposal, InitialState::Disabled).await?;
        output::say(&format!("installed {name}, switched off"));
    } else {
        installs::accept(backend, proposal, InitialState::Enabled).await?;
        output::say(&format!("installed {name}"));

        for double in doubles::find(backend, &name).await? {
            output::warn(&doubles::describe(&double));
        }
    }
    Ok(Verdict::Well)
}

pub async fn update(invocation: &Invocation, args: UpdateArgs) -> CommandResult {
    let backend = invocation.backend().await?;
    let updatable = installs::updatable(backend).await?;
    invocation.warn_of_settings().await?;

    for name in &args.names {
        names::require_plugin(backend, name).await?;
    }
    let names = if args.names.is_empty() {
        &updatable
    } else {
        &args.names
    };
    if names.is_empty() {
        output::say("no plugin here was installed by plugdeck, so there is nothing to update");
    }

    let mut verdict = Verdict::Well;
    for name in names {
        match update_one(backend, name, &args).await {
            Ok(()) => {}
            Err(error) if is_usage_error(&error) => return Err(error),
            Err(error) => {
                output::warn(&format!("{error:#}"));
                verdict = Verdict::NotWell;
            }
        }
    }
    Ok(verdict)
}

async fn update_one(backend: &Backend, name: &str, args: &UpdateArgs) -> anyhow::Result<()> {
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

    installs::accept(backend, proposal, InitialState::Enabled).await?;
    output::say(&format!("updated {name}"));
    Ok(())
}

pub async fn rollback(invocation: &Invocation, name: &str) -> CommandResult {
    let backend = invocation.backend().await?;
    invocation.warn_of_settings().await?;

    let proposal = installs::propose_rollback(backend, name).await?;
    show(&proposal);
    installs::accept(backend, proposal, InitialState::Enabled).await?;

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
