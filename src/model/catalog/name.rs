//! The names under which agents see tools and prompts.

use crate::base::digest::sha256_hex;
use crate::model::server::ServerId;

const MAX_LENGTH: usize = 64;
const STEM_LENGTH: usize = 50;

/// `mcp__<id>__<tool>`, renamed as Vellum does when model providers would refuse it.
pub fn qualified(id: &ServerId, tool: &str) -> String {
    let full = format!("mcp__{id}__{tool}");
    if full.len() <= MAX_LENGTH && full.chars().all(is_safe) {
        full
    } else {
        hashed(&full, &full)
    }
}

/// For a tool whose usual name is taken, as `a` with `b__c` takes that of `a__b` with `c`.
pub fn disambiguated(id: &ServerId, tool: &str, attempt: usize) -> String {
    hashed(
        &format!("mcp__{id}__{tool}"),
        &format!("{id}\n{tool}\n{attempt}"),
    )
}

/// Whether a tool of this server could go by `name`.
pub fn could_belong_to(name: &str, id: &ServerId) -> bool {
    let prefix = format!("mcp__{id}__");
    let is_hashed = name
        .rsplit_once("__")
        .is_some_and(|(_, tail)| tail.len() == 12);
    name.starts_with(&prefix)
        || (is_hashed
            && name
                .strip_prefix(&stem(&prefix))
                .is_some_and(|rest| rest.starts_with('_')))
}

fn is_safe(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}

fn hashed(full: &str, identity: &str) -> String {
    format!("{}__{}", stem(full), &sha256_hex(identity.as_bytes())[..12])
}

fn stem(full: &str) -> String {
    let joined = full
        .split(|c| !is_safe(c))
        .filter(|run| !run.is_empty())
        .collect::<Vec<_>>()
        .join("_");
    let trimmed = joined.trim_matches('_');
    trimmed[..trimmed.len().min(STEM_LENGTH)]
        .trim_end_matches('_')
        .to_owned()
}
