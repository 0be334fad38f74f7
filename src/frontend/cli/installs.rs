//! `install`, `update`, `rollback` and `remove`.

use std::sync::Arc;

use anyhow::bail;

use super::output::{self, Table};
use super::{CommandResult, Invocation, prompt, require_plugin, wrong_call};
use crate::base::text;
use crate::frontend::args::{Consent, SourceArgs};
use crate::model::outline::Outline;
use crate::sources::install::source::{self, SourceOptions};
use crate::sources::install::{Installer, Proposal, Update};
use crate::sources::workspace;
use crate::sources::workspace::records::Records;

pub fn installer(run: &Invocation) -> anyhow::Result<Installer> {
    // git's percentages would fill a script's log.
    let progress = Arc::new(|line: &str| {
        if !line.contains("% (") {
            output::note(line);
        }
    });
    Ok(Installer {
        workspace: run.workspace()?,
        host: Arc::new(run.context.host.clone()),
        reaper: run.context.reaper.clone(),
        progress,
    })
}

fn show(proposal: &Proposal) {
    let mut table = Table::default();
    table.row([&proposal.title]);
    proposal
        .facts
        .iter()
        .for_each(|fact| table.row([&format!("{} {}", fact.sign(), fact.label), &fact.text]));
    output::say(&table.render());
}

pub async fn install(
    run: &Invocation,
    typed: &str,
    place: SourceArgs,
    links: bool,
    disables: bool,
    consent: Consent,
) -> CommandResult {
    let installer = installer(run)?;
    let choices = SourceOptions {
        reference: place.reference,
        subfolder: place.path,
        links,
    };
    let wanted = source::parse(typed, &choices, &run.context.host).map_err(wrong_call)?;
    let proposal = installer
        .propose_install(wanted, place.name, &run.plan()?.outline)
        .await?;
    show(&proposal);
    let name = proposal.name.clone();
    if !prompt::confirm(
        &format!("Install {name}? Its servers run with your rights."),
        consent,
    )
    .await?
    {
        bail!("{name} was not installed");
    }
    installer.accept(proposal, disables).await?;
    run.apply(&installer.workspace).await;
    output::say(&format!(
        "installed {name}{}",
        if disables { ", switched off" } else { "" }
    ));
    Ok(true)
}

pub async fn update(
    run: &Invocation,
    mut names: Vec<String>,
    only_checks: bool,
    forces: bool,
    consent: Consent,
) -> CommandResult {
    let installer = installer(run)?;
    // A scan carries on without records that it cannot read, which here would pass for "nothing to update".
    Records::read(&installer.workspace)?;
    let outline = run.plan()?.outline;
    names
        .iter()
        .try_for_each(|name| require_plugin(&installer.workspace, name))?;
    if names.is_empty() {
        names = outline
            .plugins
            .iter()
            .filter(|it| it.record.is_some())
            .map(|it| it.info.name.clone())
            .collect();
    }
    if names.is_empty() {
        output::say("no plugin here was installed by plugdeck, so there is nothing to update");
    }
    let mut is_well = true;
    for name in &names {
        match update_one(&installer, name, &outline, only_checks, forces, consent).await {
            Ok(()) => {}
            Err(error) if error.is::<super::WrongCall>() => return Err(error),
            Err(error) => {
                output::warn(&format!("{error:#}"));
                is_well = false;
            }
        }
    }
    run.apply(&installer.workspace).await;
    Ok(is_well)
}

async fn update_one(
    installer: &Installer,
    name: &str,
    outline: &Outline,
    only_checks: bool,
    forces: bool,
    consent: Consent,
) -> anyhow::Result<()> {
    let proposal = match installer.propose_update(name, outline).await? {
        Update::Available(proposal) => *proposal,
        Update::None(why) => {
            output::say(&why);
            return Ok(());
        }
    };
    show(&proposal);
    if only_checks {
        return Ok(());
    }
    // `--yes` agrees to an update, and not to losing work.
    if proposal.overwrites_edits && !forces && (consent.yes || !prompt::has_terminal()) {
        bail!("{name} has local edits, so it stays as it is; --force replaces them");
    }
    let question = format!(
        "Update {name}{}?",
        if proposal.overwrites_edits {
            ", and replace your edits"
        } else {
            ""
        }
    );
    if !prompt::confirm(&question, consent).await? {
        bail!("{name} was not updated");
    }
    installer.accept(proposal, false).await?;
    output::say(&format!("updated {name}"));
    Ok(())
}

pub async fn rollback(run: &Invocation, name: &str) -> CommandResult {
    let installer = installer(run)?;
    require_plugin(&installer.workspace, name)?;
    let proposal = installer
        .propose_rollback(name, &run.plan()?.outline)
        .await?;
    show(&proposal);
    installer.accept(proposal, false).await?;
    run.apply(&installer.workspace).await;
    output::say(&format!("rolled {name} back; another rollback undoes this"));
    Ok(true)
}

pub async fn remove(run: &Invocation, name: &str, purges: bool, consent: Consent) -> CommandResult {
    let installer = installer(run)?;
    let workspace = &installer.workspace;
    if purges && installer.has_kept_data(name) {
        if !prompt::confirm(
            &format!("{name} is already removed. Delete the data that it left?"),
            consent,
        )
        .await?
        {
            bail!("the data of {name} was not deleted");
        }
        installer.purge_kept_data(name).await?;
        output::say(&format!("deleted the data of {name}"));
        return Ok(true);
    }
    require_plugin(workspace, name)?;
    if let Some(loss) = installer.loss_by_removal(name).await {
        output::warn(&format!("{name}: {loss}"));
    }
    let what = if workspace.plugins_dir().join(name).is_symlink() {
        format!("the link to {name}")
    } else {
        name.to_owned()
    };
    if !prompt::confirm(
        &format!(
            "Remove {what}{}?",
            if purges { " and delete its data" } else { "" }
        ),
        consent,
    )
    .await?
    {
        bail!("{name} was not removed");
    }
    installer.remove(name, purges, run.apply(workspace)).await?;
    let data = workspace::placement(workspace, name).data_dir();
    let kept = data
        .exists()
        .then(|| format!("; its data stays in {}", data.display()));
    output::say(&format!(
        "removed {}{}",
        text::line(&what),
        kept.unwrap_or_default()
    ));
    Ok(true)
}
