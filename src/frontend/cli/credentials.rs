//! `login`, `logout` and `secret`.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use serde_json::json;
use tokio::sync::mpsc;

use super::output::{self, Table};
use super::{CommandResult, Invocation, find_server, prompt, wrong_call};
use crate::engine::sign_in;
use crate::frontend::args::{OutputFormat, SecretCommand, SecretName};
use crate::model::credentials::SecretSlot;
use crate::model::outline::{Eligibility, ServerRow};
use crate::model::server::ServerSpec;
use crate::model::snapshot::Snapshot;
use crate::plan::{Plan, Target};

const MAX_SECRET_BYTES: usize = 64 * 1024;

fn target<'a>(plan: &'a Plan, name: &str) -> anyhow::Result<(&'a ServerRow, Arc<Target>)> {
    let row = find_server(&plan.outline, name)?;
    let target = plan
        .target_of(row)
        .with_context(|| Snapshot::at_rest(plan.outline.clone()).why_unavailable(row))?;
    Ok((row, target))
}

pub async fn login(
    run: &Invocation,
    name: &str,
    avoids_browser: bool,
    patience: Duration,
) -> CommandResult {
    let plan = run.plan()?;
    let (row, target) = target(&plan, name)?;
    let failed = || format!("cannot sign in to {}", row.id);
    let sign_in = sign_in::begin(&target, run.context.clone())
        .await
        .with_context(failed)?;
    let is_open =
        !avoids_browser && crate::base::browser::open(sign_in.address(), &run.context.host);
    output::note(&format!(
        "{}\n\n  {}\n\nIf the browser is on another machine, it ends on a page that does not load: \
         paste that page's address here.",
        if is_open {
            "Your browser is opening this address:"
        } else {
            "Open this address in a browser:"
        },
        sign_in.address()
    ));
    let (paste, mut pasted) = mpsc::channel(1);
    tokio::spawn(async move {
        while let Some(line) = prompt::line("").await {
            if !line.trim().is_empty() {
                return drop(paste.send(line).await);
            }
        }
    });
    let place = sign_in
        .finish(&mut pasted, patience)
        .await
        .with_context(failed)?;
    run.apply(&plan.outline.workspace).await;
    output::say(&format!(
        "signed in to {}; the tokens are in {}",
        row.id,
        place.describe()
    ));
    Ok(true)
}

pub async fn logout(run: &Invocation, name: &str) -> CommandResult {
    let plan = run.plan()?;
    let (row, target) = target(&plan, name)?;
    let was_signed_in = run.context.vault.sign_out(&target.launch.binding())?;
    run.apply(&plan.outline.workspace).await;
    output::say(&format!(
        "{} {}",
        if was_signed_in {
            "signed out of"
        } else {
            "you were not signed in to"
        },
        row.id
    ));
    Ok(true)
}

pub async fn secret(run: &Invocation, command: SecretCommand) -> CommandResult {
    // A plan carries on without a store that it cannot read, which here would pass for "nothing is stored".
    run.context.vault.index()?;
    let plan = run.plan()?;
    match command {
        SecretCommand::List { id, format } => return list(&plan, id, format),
        SecretCommand::Set(name) => set(run, &plan, name).await?,
        SecretCommand::Remove(name) => remove(run, &plan, name)?,
    }
    run.apply(&plan.outline.workspace).await;
    Ok(true)
}

fn slot(name: &SecretName) -> Option<SecretSlot> {
    match name.name.clone() {
        _ if name.client_secret => Some(SecretSlot::ClientSecret),
        given if name.header => Some(SecretSlot::Header(
            given.unwrap_or("Authorization".to_owned()),
        )),
        given => given.map(SecretSlot::Variable),
    }
}

async fn set(run: &Invocation, plan: &Plan, name: SecretName) -> anyhow::Result<()> {
    let (row, target) = target(plan, &name.server.id)?;
    let slot = match (slot(&name), &row.eligibility) {
        (Some(slot), _) => slot,
        (None, Eligibility::MissingVariables(names)) if names.len() == 1 => {
            SecretSlot::Variable(names.concat())
        }
        (None, _) => return Err(wrong_call("name the variable, or pass --header")),
    };
    match (&slot, &target.launch.spec) {
        (SecretSlot::Header(_) | SecretSlot::ClientSecret, ServerSpec::Local(_)) => {
            return Err(wrong_call(format!(
                "{} is a local process, which takes only variables",
                row.id
            )));
        }
        (SecretSlot::Variable(name), spec @ ServerSpec::Remote(_)) if !spec.uses_variable(name) => {
            return Err(wrong_call(format!(
                "{} is remote, and its entry uses no such variable; --header gives it a header",
                row.id
            )));
        }
        (SecretSlot::Variable(name), ServerSpec::Local(local))
            if local.reserved_env.iter().any(|(set, _)| set == name) =>
        {
            return Err(wrong_call(format!("plugdeck sets {name} itself")));
        }
        _ => slot.check("value").map_err(wrong_call)?,
    }
    let value = if prompt::has_terminal() {
        prompt::hidden_line(&format!("Value of the {slot} for {} (hidden): ", row.id))
            .await?
            .context("nothing was stored")?
    } else {
        prompt::all_input(MAX_SECRET_BYTES)
            .await
            .map_err(wrong_call)?
            .trim_end_matches(['\r', '\n'])
            .to_owned()
    };
    slot.check(&value).map_err(wrong_call)?;
    let (_, place) = run
        .context
        .vault
        .change(&target.launch.binding(), |secrets| {
            slot.put(secrets, Some(value))
        })?;
    output::say(&format!(
        "stored the {slot} for {} in {}",
        row.id,
        place.describe()
    ));
    if let Eligibility::MissingVariables(names) = &row.eligibility {
        let missing: Vec<&str> = names
            .iter()
            .filter(|name| slot != SecretSlot::Variable(name.to_string()))
            .map(String::as_str)
            .collect();
        if !missing.is_empty() {
            output::warn(&format!("{} still needs {}", row.id, missing.join(", ")));
        }
    }
    Ok(())
}

fn remove(run: &Invocation, plan: &Plan, name: SecretName) -> anyhow::Result<()> {
    let (row, target) = target(plan, &name.server.id)?;
    let Some(slot) = slot(&name) else {
        let removed = run
            .context
            .vault
            .forget(|binding| binding.owner == target.launch.owner)?;
        ensure!(removed > 0, "nothing is stored for {}", row.id);
        output::say(&format!("removed everything stored for {}", row.id));
        return Ok(());
    };
    if row.credentials.is_none()
        || !run
            .context
            .vault
            .change(&target.launch.binding(), |secrets| slot.put(secrets, None))?
            .0
    {
        bail!("no {slot} is stored for {}", row.id);
    }
    output::say(&format!("removed the {slot} of {}", row.id));
    Ok(())
}

fn list(plan: &Plan, name: Option<String>, format: OutputFormat) -> CommandResult {
    let rows = match &name {
        Some(name) => vec![find_server(&plan.outline, name)?],
        None => plan.outline.servers.iter().collect(),
    };
    let stored = rows
        .iter()
        .filter_map(|row| Some((&row.id, row.credentials.as_ref()?)));
    if format.json {
        let entry = |(id, it): (_, &crate::model::credentials::CredentialSummary)| {
            json!({
                "server": id, "variables": it.variables, "headers": it.headers, "clientSecret": it.client_secret,
                "signedIn": it.signed_in, "store": it.place,
            })
        };
        return output::json(&json!({ "secrets": stored.map(entry).collect::<Vec<_>>() }))
            .map(|()| true);
    }
    let mut table = Table::default();
    stored.for_each(|(id, listing)| table.row([id.as_str(), &listing.describe()]));
    for (row, why) in rows
        .iter()
        .filter_map(|row| Some((row, row.withheld.as_ref()?)))
    {
        table.row([row.id.as_str(), why]);
    }
    output::say(
        Some(table.render())
            .filter(|text| !text.is_empty())
            .as_deref()
            .unwrap_or("nothing is stored"),
    );
    Ok(true)
}
