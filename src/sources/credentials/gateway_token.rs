//! The bearer token of `serve --http`.

use std::path::PathBuf;

use anyhow::ensure;

use super::Vault;
use crate::base::digest::random_token;
use crate::base::disk::{self, Access};
use crate::base::document;
use crate::base::host::Host;

pub struct GatewayToken {
    pub value: String,
    /// Where it is kept, unless `PLUGDECK_TOKEN` gave it.
    pub file: Option<PathBuf>,
}

pub fn load_or_create(host: &Host) -> anyhow::Result<GatewayToken> {
    if let Some(value) = host.var("PLUGDECK_TOKEN") {
        return Ok(GatewayToken {
            value: value.to_owned(),
            file: None,
        });
    }

    let vault = Vault::new(host);
    let file = vault.folder.join("gateway-token");

    // Two gateways that start together must end up with the same token.
    let _lock = vault.lock("credentials")?;
    if !file.exists() {
        disk::replace(&file, random_token()?.as_bytes(), Access::OwnerOnly)?;
    }

    let text =
        document::read_text(&file, document::MAX_BYTES).map_err(|problem| problem.into_error())?;
    let value = text.trim().to_owned();
    ensure!(
        !value.is_empty(),
        "{} is empty; delete it to get a new token",
        file.display()
    );

    Ok(GatewayToken {
        value,
        file: Some(file),
    })
}
