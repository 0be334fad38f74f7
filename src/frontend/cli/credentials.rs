//! `login`, `logout` and `secret`.

use anyhow::{Context, bail};
use serde_json::json;
use tokio::sync::mpsc;

use super::output::{self, Table};
use super::{CommandResult, Invocation, Verdict, prompt, usage_error};
use crate::base::{browser, text};
use crate::frontend::args::{Consent, LoginArgs, OutputFormat, SecretName, ServerArg};
use crate::model::credentials::SecretSlot;
use crate::model::outline::{Eligibility, ServerRow};
use crate::ops::credentials::{self, Forget, MAX_SECRET_BYTES, NewSecret};
use crate::ops::{Backend, names};

pub async fn login(invocation: &Invocation, args: LoginArgs) -> CommandResult {
    let backend = invocation.backend().await?;
    let row = find_server(invocation, &args.server.id).await?;
    if agrees_to_helper(&row, args.consent).await? {
        credentials::allow_helper(backend, &row).await?;
        output::say(&format!("{} gets its headers from that command", row.id));
        return Ok(Verdict::Well);
    }

    let failed = || format!("cannot sign in to {}", row.id);
    let sign_in = credentials::begin_sign_in(backend, &row)
        .await
        .with_context(failed)?;

    let address = sign_in.address();
    let is_opening = !args.no_browser && browser::open(address, backend.host());
    let lead = if is_opening {
        "Your browser is opening this address:"
    } else {
        "Open this address in a browser:"
    };
    output::note(&format!(
        "{lead}\n\n  {address}\n\nIf the browser is on another machine, it ends on a page that \
         does not load: paste that page's address here."
    ));

    let (paste, mut pasted) = mpsc::channel(1);
    tokio::spawn(read_pasted_address(paste));
    let store = sign_in
        .finish(&mut pasted, args.timeout)
        .await
        .with_context(failed)?;

    output::say(&format!(
        "signed in to {}; the tokens are in {}",
        row.id,
        store.describe()
    ));
    Ok(Verdict::Well)
}

/// Without a yes, the sign-in goes on as for a server that has no helper.
async fn agrees_to_helper(row: &ServerRow, consent: Consent) -> anyhow::Result<bool> {
    let Some(helper) = &row.headers_helper else {
        return Ok(false);
    };

    let (id, command) = (&row.id, text::line(&helper.command));
    output::note(&format!(
        "{id} has a command that prints its headers:\n\n  {command}\n"
    ));
    if helper.is_allowed {
        output::note(&format!(
            "`plugdeck check {id}` runs it, and `plugdeck logout {id}` takes your yes back."
        ));
        return Ok(false);
    }
    if !consent.yes && !prompt::has_terminal() {
        output::note("It is not run; --yes allows it.");
        return Ok(false);
    }
    prompt::confirm("Run it, with your rights, at each connection?", consent).await
}

pub async fn logout(invocation: &Invocation, server: ServerArg) -> CommandResult {
    let backend = invocation.backend().await?;
    let row = find_server(invocation, &server.id).await?;

    if credentials::forget(backend, &row, Forget::SignIn).await? {
        output::say(&format!("signed out of {}", row.id));
    } else {
        output::say(&format!("you were not signed in to {}", row.id));
    }
    Ok(Verdict::Well)
}

pub async fn set(invocation: &Invocation, args: SecretName) -> CommandResult {
    let backend = invocation.backend().await?;
    let row = find_server(invocation, &args.server.id).await?;

    let Some(slot) = named_slot(args).or_else(|| awaited_slot(&row)) else {
        return Err(usage_error("name the variable, or pass --header"));
    };
    credentials::check_slot(backend, &row, &slot).await?;

    let secret = NewSecret {
        value: read_value(&slot, &row).await?,
        slot: slot.clone(),
    };
    let stored = credentials::store(backend, &row, vec![secret]).await?;

    output::say(&format!(
        "stored the {slot} for {} in {}",
        row.id,
        stored.store.describe()
    ));
    if !stored.missing.is_empty() {
        output::warn(&format!(
            "{} still needs {}",
            row.id,
            stored.missing.join(", ")
        ));
    }
    Ok(Verdict::Well)
}

pub async fn keep(invocation: &Invocation, server: ServerArg) -> CommandResult {
    let row = find_server(invocation, &server.id).await?;
    credentials::keep(invocation.backend().await?, &row).await?;

    let endpoint = row.endpoint.as_deref().unwrap_or_default();
    output::say(&format!("{} has its secrets again, for {endpoint}", row.id));
    Ok(Verdict::Well)
}

/// After a change that may have given some servers another command or URL.
pub async fn tell_of_withheld(
    backend: &Backend,
    was_changed: impl Fn(&ServerRow) -> bool,
) -> anyhow::Result<()> {
    let outline = backend.outline().await?;
    let withheld = outline
        .servers
        .iter()
        .filter(|it| it.earlier_secrets.is_some());

    for id in withheld.filter(|row| was_changed(row)).map(|row| &row.id) {
        output::warn(&format!(
            "{id} has another command or URL now, so its secrets are withheld; \
             `plugdeck secret keep {id}` hands them on"
        ));
    }
    Ok(())
}

pub async fn remove(invocation: &Invocation, args: SecretName) -> CommandResult {
    let backend = invocation.backend().await?;
    let row = find_server(invocation, &args.server.id).await?;
    let id = &row.id;

    if let Some(slot) = named_slot(args) {
        if !credentials::forget(backend, &row, Forget::Secret(slot.clone())).await? {
            bail!("no {slot} is stored for {id}");
        }
        output::say(&format!("removed the {slot} of {id}"));
    } else {
        if !credentials::forget(backend, &row, Forget::Everything).await? {
            bail!("nothing is stored for {id}");
        }
        output::say(&format!("removed everything stored for {id}"));
    }
    Ok(Verdict::Well)
}

pub async fn list(
    invocation: &Invocation,
    name: Option<String>,
    format: OutputFormat,
) -> CommandResult {
    let rows = match &name {
        Some(name) => vec![find_server(invocation, name).await?],
        None => every_server(invocation).await?,
    };

    if format.json {
        let secrets: Vec<_> = rows.iter().filter_map(secrets_json).collect();
        output::json(&json!({ "secrets": secrets }))?;
    } else {
        output::say(&describe_secrets(&rows));
    }
    Ok(Verdict::Well)
}

fn secrets_json(row: &ServerRow) -> Option<serde_json::Value> {
    let stored = row.credentials.as_ref()?;
    Some(json!({
        "server": row.id,
        "variables": stored.variables,
        "headers": stored.headers,
        "clientSecret": stored.client_secret,
        "signedIn": stored.signed_in,
        "store": stored.place,
    }))
}

fn describe_secrets(rows: &[ServerRow]) -> String {
    let mut table = Table::default();
    for row in rows {
        if let Some(stored) = &row.credentials {
            table.row([row.id.as_str(), &stored.describe()]);
        }
    }
    for row in rows {
        if let Some(why) = &row.withheld {
            table.row([row.id.as_str(), why]);
        }
    }

    let text = table.render();
    if text.is_empty() {
        "nothing is stored".to_owned()
    } else {
        text
    }
}

/// The agents' too, since a copy of one may have been given something.
async fn every_server(invocation: &Invocation) -> anyhow::Result<Vec<ServerRow>> {
    let backend = invocation.backend().await?;
    credentials::require_readable(backend).await?;

    let workspace = invocation.outline().await?;
    let agents = backend.for_agents(None).outline().await?;
    Ok([&workspace.servers[..], &agents.servers[..]].concat())
}

async fn find_server(invocation: &Invocation, name: &str) -> anyhow::Result<ServerRow> {
    let backend = invocation.backend().await?;
    credentials::require_readable(backend).await?;

    let outline = invocation.outline().await?;
    if outline.server(name).is_none()
        && let Some(row) = names::find_agents_server(backend, name).await?
    {
        return Ok(row);
    }
    Ok(names::find_server(&outline, name)?.clone())
}

fn named_slot(args: SecretName) -> Option<SecretSlot> {
    if args.client_secret {
        return Some(SecretSlot::ClientSecret);
    }
    if args.header {
        let name = args.name.unwrap_or("Authorization".to_owned());
        return Some(SecretSlot::Header(name));
    }
    args.name.map(SecretSlot::Variable)
}

/// The one variable that the server waits for, or else the one that it can use.
fn awaited_slot(row: &ServerRow) -> Option<SecretSlot> {
    let names = match &row.eligibility {
        Eligibility::MissingVariables(names) => names,
        _ => &row.optional_variables,
    };
    match &names[..] {
        [only] => Some(SecretSlot::Variable(only.clone())),
        _ => None,
    }
}

async fn read_value(slot: &SecretSlot, row: &ServerRow) -> anyhow::Result<String> {
    if prompt::has_terminal() {
        let question = format!("Value of the {slot} for {} (hidden): ", row.id);
        return prompt::hidden_line(&question)
            .await?
            .context("nothing was stored");
    }

    let input = prompt::all_input(MAX_SECRET_BYTES)
        .await
        .map_err(usage_error)?;
    Ok(input.trim_end_matches(['\r', '\n']).to_owned())
}

async fn read_pasted_address(paste: mpsc::Sender<String>) {
    while let Some(line) = prompt::line("").await {
        if !line.trim().is_empty() {
            let _ = paste.send(line).await;
            return;
        }
    }
}
