//! Giving a server a secret, signing in to it, and forgetting either.
//!
//! Each operation takes the row that the user was looking at, so that nothing goes to a server
//! whose command or URL has changed meanwhile.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc;

use super::{Backend, OpError, OpResult};
use crate::engine::sign_in;
use crate::model::credentials::{SecretSlot, SecretStore};
use crate::model::outline::{Eligibility, ServerRow};
use crate::model::server::ServerSpec;
use crate::model::snapshot::Snapshot;
use crate::model::workspace::SETTINGS_FILE;
use crate::plan::Target;
use crate::runtime::auth::SignIn;
use crate::sources::credentials::gateway_token;
use crate::sources::workspace::settings;

pub use crate::sources::credentials::gateway_token::GatewayToken;

pub const MAX_SECRET_BYTES: usize = 64 * 1024;

pub struct NewSecret {
    pub slot: SecretSlot,
    pub value: String,
}

pub struct StoredSecrets {
    pub store: SecretStore,
    /// The variables that the server still waits for.
    pub missing: Vec<String>,
}

/// What to forget of a server's credentials.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Forget {
    Everything,

    /// Also the yes to a `headersHelper`, which stands in for one.
    SignIn,

    Secret(SecretSlot),
}

/// A sign-in that waits for the user's consent in a browser.
pub struct PendingSignIn {
    backend: Backend,
    flow: SignIn,
}

/// Fails when the store cannot be read. An outline carries on without it, which would pass for
/// "nothing is stored".
pub async fn require_readable(backend: &Backend) -> OpResult<()> {
    backend
        .blocking(|backend| {
            backend.context.vault.index()?;
            Ok(())
        })
        .await
}

/// Refuses a slot that the server could not use, so that a value need not be asked for in vain.
pub async fn check_slot(backend: &Backend, shown: &ServerRow, slot: &SecretSlot) -> OpResult<()> {
    let target = find_target(backend, shown).await?;
    require_usable(slot, shown, &target.launch.spec)?;
    slot.check("any value").map_err(OpError::invalid)
}

pub async fn store(
    backend: &Backend,
    shown: &ServerRow,
    secrets: Vec<NewSecret>,
) -> OpResult<StoredSecrets> {
    let backend = backend.for_server(shown);
    let shown = shown.clone();
    backend
        .write_credentials(move |backend| store_now(backend, &shown, secrets))
        .await
}

/// Hands the secrets that a server had under its earlier command or URL to the one that it has now.
///
/// A sign-in stays behind. So does a copy of the rest, for a rollback.
pub async fn keep(backend: &Backend, shown: &ServerRow) -> OpResult<SecretStore> {
    let Some(earlier) = shown.earlier_secrets.clone() else {
        let id = &shown.id;
        let why = format!("no secrets of an earlier command or URL are withheld from {id}");
        return Err(OpError::failed(why));
    };

    let shown = shown.clone();
    backend
        .write_credentials(move |backend| {
            let target = current_target(backend, &shown)?;
            let vault = &backend.context.vault;
            let kept = vault.load(&earlier.binding)?;

            let (_, store) = vault.change(&target.launch.binding(), |stored| {
                stored.variables.extend(kept.variables);
                stored.headers.extend(kept.headers);
                stored.client_secret = kept.client_secret;
            })?;
            Ok(store)
        })
        .await
}

/// Returns whether there was anything to forget.
pub async fn forget(backend: &Backend, shown: &ServerRow, what: Forget) -> OpResult<bool> {
    let backend = backend.for_server(shown);
    let shown = shown.clone();
    backend
        .write_credentials(move |backend| forget_now(backend, &shown, what))
        .await
}

/// Lets the `headersHelper` that the row shows run from now on.
pub async fn allow_helper(backend: &Backend, shown: &ServerRow) -> OpResult<()> {
    let Some(helper) = shown.headers_helper.clone() else {
        return Ok(());
    };

    let id = shown.id.clone();
    backend
        .write_settings(SETTINGS_FILE, move |backend| {
            Ok(settings::allow_helper(
                backend.workspace(),
                &id,
                &helper.digest,
            )?)
        })
        .await
}

/// Asks the server how it wants to be authorized. The caller then shows the address.
pub async fn begin_sign_in(backend: &Backend, shown: &ServerRow) -> OpResult<PendingSignIn> {
    let target = find_target(backend, shown).await?;
    let flow = sign_in::begin(&target, backend.context.clone()).await?;

    Ok(PendingSignIn {
        backend: backend.for_server(shown),
        flow,
    })
}

impl PendingSignIn {
    /// Where the user consents.
    pub fn address(&self) -> &str {
        self.flow.address()
    }

    /// Waits for the browser's return, or for that address to be pasted, and stores the tokens.
    pub async fn finish(
        self,
        pasted: &mut mpsc::Receiver<String>,
        timeout: Duration,
    ) -> OpResult<SecretStore> {
        let store = self.flow.finish(pasted, timeout).await?;
        self.backend.apply().await;
        Ok(store)
    }
}

/// The token that agents show to `serve --http`. It is made on first use.
pub async fn gateway_token(backend: &Backend) -> OpResult<GatewayToken> {
    backend
        .blocking(|backend| Ok(gateway_token::load_or_create(backend.host())?))
        .await
}

fn store_now(
    backend: &Backend,
    shown: &ServerRow,
    secrets: Vec<NewSecret>,
) -> OpResult<StoredSecrets> {
    let target = current_target(backend, shown)?;
    for secret in &secrets {
        require_usable(&secret.slot, shown, &target.launch.spec)?;
        secret.slot.check(&secret.value).map_err(OpError::invalid)?;
    }
    let missing = still_missing(shown, &secrets);

    let vault = &backend.context.vault;
    let (_, store) = vault.change(&target.launch.binding(), |stored| {
        for secret in secrets {
            secret.slot.put(stored, Some(secret.value));
        }
    })?;
    Ok(StoredSecrets { store, missing })
}

fn forget_now(backend: &Backend, shown: &ServerRow, what: Forget) -> OpResult<bool> {
    let target = current_target(backend, shown)?;
    let binding = target.launch.binding();
    let vault = &backend.context.vault;

    let had_helper = !matches!(what, Forget::Secret(_))
        && shown.headers_helper.is_some()
        && settings::withdraw_helper(backend.workspace(), &shown.id)?;

    match what {
        Forget::Everything => {
            Ok(vault.forget(|stored| stored.owner == binding.owner)? > 0 || had_helper)
        }
        Forget::SignIn => Ok(vault.sign_out(&binding)? || had_helper),
        // Spares opening the keychain.
        Forget::Secret(_) if target.launch.credentials.is_none() => Ok(false),
        Forget::Secret(slot) => {
            let (was_stored, _) = vault.change(&binding, |stored| slot.put(stored, None))?;
            Ok(was_stored)
        }
    }
}

async fn find_target(backend: &Backend, shown: &ServerRow) -> OpResult<Arc<Target>> {
    let backend = backend.for_server(shown);
    let shown = shown.clone();
    backend
        .blocking(move |backend| current_target(backend, &shown))
        .await
}

/// A row holds no secret, so the server's whole declaration is read anew.
fn current_target(backend: &Backend, shown: &ServerRow) -> OpResult<Arc<Target>> {
    let plan = backend.plan();

    let is_unchanged =
        |row: &&ServerRow| row.origin == shown.origin && row.endpoint == shown.endpoint;
    let Some(row) = plan.outline.server(shown.id.as_str()).filter(is_unchanged) else {
        return Err(OpError::failed(
            "the server has just changed; look at it, and try again",
        ));
    };

    plan.target_of(row).ok_or_else(|| {
        let snapshot = Snapshot::at_rest(plan.outline.clone());
        OpError::failed(snapshot.why_unavailable(row))
    })
}

fn require_usable(slot: &SecretSlot, row: &ServerRow, spec: &ServerSpec) -> OpResult<()> {
    let id = &row.id;
    let refusal = match (slot, spec) {
        (SecretSlot::Header(_) | SecretSlot::ClientSecret, ServerSpec::Local(_)) => {
            format!("{id} is a local process, which takes only variables")
        }
        (SecretSlot::Variable(name), ServerSpec::Remote(remote))
            if !spec.uses_variable(name) && remote.headers_helper.is_none() =>
        {
            format!(
                "{id} is remote, and its entry uses no such variable; --header gives it a header"
            )
        }
        (SecretSlot::Variable(name), ServerSpec::Local(local))
            if local
                .reserved_env
                .iter()
                .any(|(reserved, _)| reserved == name) =>
        {
            format!("plugdeck sets {name} itself")
        }
        _ => return Ok(()),
    };
    Err(OpError::Invalid(refusal))
}

fn still_missing(row: &ServerRow, given: &[NewSecret]) -> Vec<String> {
    let Eligibility::MissingVariables(names) = &row.eligibility else {
        return Vec::new();
    };

    let is_given = |name: &String| {
        let slot = SecretSlot::Variable(name.clone());
        given.iter().any(|secret| secret.slot == slot)
    };
    names
        .iter()
        .filter(|name| !is_given(name))
        .cloned()
        .collect()
}
