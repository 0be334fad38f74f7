//! The names under which agents see tools and prompts.

use crate::base::digest::sha256_hex;
use crate::model::server::ServerId;

const MAX_LENGTH: usize = 64;

/// A name that cannot be used as it is becomes `<stem>__<hash>`.
const STEM_LENGTH: usize = 50;

const HASH_LENGTH: usize = 12;

/// `mcp__<id>__<tool>`, renamed as Vellum does when model providers would refuse it.
pub fn qualified(id: &ServerId, tool: &str) -> String {
    let full = format!("mcp__{id}__{tool}");
    if full.len() <= MAX_LENGTH && full.chars().all(is_safe) {
        full
    } else {
        hashed(&full, &full)
    }
}

/// For a tool of an agent's own server. No gateway offers it, so its name is only for people.
pub fn of_copy(id: &ServerId, tool: &str) -> String {
    format!("{id}: {tool}")
}

/// For a tool whose usual name is taken, as `a` with `b__c` takes that of `a__b` with `c`.
pub fn disambiguated(id: &ServerId, tool: &str, attempt: usize) -> String {
    let full = format!("mcp__{id}__{tool}");
    let identity = format!("{id}\n{tool}\n{attempt}");
    hashed(&full, &identity)
}

/// A list in the settings may have a tool's own name, or the one that agents see.
pub fn is_name_of(listed: &str, id: &ServerId, tool: &str) -> bool {
    listed == tool || listed == qualified(id, tool) || listed == disambiguated(id, tool, 0)
}

/// Whether a tool of this server could go by `name`.
pub fn could_belong_to(name: &str, id: &ServerId) -> bool {
    let prefix = format!("mcp__{id}__");
    if name.starts_with(&prefix) {
        return true;
    }
    if !looks_hashed(name) {
        return false;
    }

    name.strip_prefix(&stem(&prefix))
        .is_some_and(|rest| rest.starts_with('_'))
}

fn looks_hashed(name: &str) -> bool {
    name.rsplit_once("__")
        .is_some_and(|(_, hash)| hash.len() == HASH_LENGTH)
}

fn is_safe(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_' || character == '-'
}

fn hashed(full: &str, identity: &str) -> String {
    let digest = sha256_hex(identity.as_bytes());
    format!("{}__{}", stem(full), &digest[..HASH_LENGTH])
}

/// The start of a name, with `_` for each run of unsafe characters.
fn stem(full: &str) -> String {
    let safe_runs: Vec<&str> = full
        .split(|character| !is_safe(character))
        .filter(|run| !run.is_empty())
        .collect();
    let joined = safe_runs.join("_");

    let trimmed = joined.trim_matches('_');
    let length = trimmed.len().min(STEM_LENGTH);
    trimmed[..length].trim_end_matches('_').to_owned()
}
