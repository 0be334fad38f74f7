//! The bearer token of `serve --http`.

use std::path::{Path, PathBuf};

use anyhow::ensure;

use super::{FILE_LOCK, Vault};
use crate::base::digest::random_token;
use crate::base::disk::{self, Access};
use crate::base::document;
use crate::base::host::Host;

const TOKEN_FILE: &str = "gateway-token";

/// One on each line. The release made a token for each data folder, and agents may hold any.
const OTHER_TOKENS_FILE: &str = "other-gateway-tokens";

pub struct GatewayToken {
    /// The token, and then any others that admit an agent too.
    pub values: Vec<String>,

    /// Where it is kept, unless `PLUGDECK_TOKEN` gave it.
    pub file: Option<PathBuf>,
}

pub fn load_or_create(host: &Host) -> anyhow::Result<GatewayToken> {
    if let Some(value) = host.var("PLUGDECK_TOKEN") {
        return Ok(GatewayToken {
            values: vec![value.to_owned()],
            file: None,
        });
    }

    let vault = Vault::new(host);
    let file = vault.folder.join(TOKEN_FILE);
    let others_file = vault.folder.join(OTHER_TOKENS_FILE);
    move_tokens(&vault)?;

    // Two gateways that start together must end up with the same token.
    let _lock = vault.lock(FILE_LOCK)?;
    if !file.exists() {
        start_afresh(&vault, &random_token()?)?;
    }

    let value = read_trimmed(&file)?;
    ensure!(
        !value.is_empty(),
        "{} is empty; delete it to get a new token",
        file.display()
    );

    let mut values = vec![value];
    values.extend(read_others(&others_file)?);
    Ok(GatewayToken {
        values,
        file: Some(file),
    })
}

pub(super) fn move_tokens(vault: &Vault) -> anyhow::Result<()> {
    vault.move_files(TOKEN_FILE, |former| adopt(vault, &read_trimmed(former)?))
}

fn adopt(vault: &Vault, token: &str) -> anyhow::Result<()> {
    if token.is_empty() {
        return Ok(());
    }

    let file = vault.folder.join(TOKEN_FILE);
    if !file.exists() {
        return start_afresh(vault, token);
    }

    let others_file = vault.folder.join(OTHER_TOKENS_FILE);
    let mut others = read_others(&others_file)?;
    if read_trimmed(&file)? == token || others.iter().any(|other| other == token) {
        return Ok(());
    }

    others.push(token.to_owned());
    disk::replace(
        &others_file,
        others.join("\n").as_bytes(),
        Access::OwnerOnly,
    )
}

/// Whoever deletes the token means to shut every agent out, so the others go with it.
fn start_afresh(vault: &Vault, token: &str) -> anyhow::Result<()> {
    disk::remove(&vault.folder.join(OTHER_TOKENS_FILE))?;

    let file = vault.folder.join(TOKEN_FILE);
    disk::replace(&file, token.as_bytes(), Access::OwnerOnly)
}

fn read_others(file: &Path) -> anyhow::Result<Vec<String>> {
    if !file.exists() {
        return Ok(Vec::new());
    }

    let text = read_trimmed(file)?;
    let tokens = text.lines().map(str::trim).filter(|line| !line.is_empty());
    Ok(tokens.map(str::to_owned).collect())
}

fn read_trimmed(file: &Path) -> anyhow::Result<String> {
    let text =
        document::read_text(file, document::MAX_BYTES).map_err(|problem| problem.into_error())?;
    Ok(text.trim().to_owned())
}
