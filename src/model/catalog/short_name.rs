//! `<id>__<tool>`: the names for an agent that puts a prefix of its own before them.

use std::cmp::Reverse;

use crate::base::digest::sha256_hex;
use crate::model::server::ServerId;

/// Model providers take 64 characters, and the longest prefix, `mcp__plugdeck__`, has 15.
const MAX_LENGTH: usize = 49;

const SEPARATOR: &str = "__";

/// What is cut or changed gets a tag, a hash of the whole, to tell it from its like.
const TAG_LENGTH: usize = 4;

/// What stays of the id when the tool's name has to be cut in any case.
const CUT_ID_LENGTH: usize = 8;

/// `<id>__<tool>` if that fits. If not, the id is shortened, and only then the tool's name.
pub fn usual(id: &ServerId, tool: &str) -> String {
    let safe_id = make_safe(id.as_str());
    let safe_tool = make_safe(tool);

    if safe_id.len() + SEPARATOR.len() + safe_tool.len() <= MAX_LENGTH {
        format!("{safe_id}{SEPARATOR}{safe_tool}")
    } else {
        tagged(id, tool, 0)
    }
}

/// With a tag after the id, for a name that is too long or is taken. Each attempt gives another.
pub fn tagged(id: &ServerId, tool: &str, attempt: usize) -> String {
    let mut safe_tool = make_safe(tool);
    if TAG_LENGTH + SEPARATOR.len() + safe_tool.len() > MAX_LENGTH {
        let length = MAX_LENGTH - SEPARATOR.len() - CUT_ID_LENGTH;
        safe_tool = cut_middle(&safe_tool, &tag(tool), length);
    }

    let safe_id = make_safe(id.as_str());
    let room = MAX_LENGTH - SEPARATOR.len() - safe_tool.len();
    let kept = room.saturating_sub(TAG_LENGTH + 1).min(safe_id.len());
    let stem = safe_id[..kept].trim_end_matches(['_', '-']);

    // The first tag is the same for all of a server's tools, so that they still start alike.
    let tag = match attempt {
        0 => tag(id.as_str()),
        _ => tag(&format!("{id}\n{tool}\n{attempt}")),
    };
    if stem.is_empty() {
        format!("{tag}{SEPARATOR}{safe_tool}")
    } else {
        format!("{stem}_{tag}{SEPARATOR}{safe_tool}")
    }
}

/// The name after the changes that agents make to it: Codex turns `-` into `_`.
pub fn folded(name: &str) -> String {
    name.replace('-', "_")
}

/// Of the ids with which `name` starts once both are folded, the longest, and of equals the first.
///
/// So `a__b__c` belongs to `a__b` and not to `a`, whichever of them is running.
pub fn rightful_owner<'a>(
    name: &str,
    ids: impl Iterator<Item = &'a ServerId>,
) -> Option<&'a ServerId> {
    ids.filter(|id| starts_with_id(name, id))
        .min_by_key(|id| (Reverse(id.as_str().chars().count()), *id))
}

/// The server that a name seems to be of, by its tag or else by its start.
pub fn likeliest_owner<'a>(
    name: &str,
    ids: impl Iterator<Item = &'a ServerId> + Clone,
) -> Option<&'a ServerId> {
    let has_tag = |id: &&ServerId| name.contains(&format!("{}{SEPARATOR}", tag(id.as_str())));
    ids.clone()
        .find(has_tag)
        .or_else(|| rightful_owner(name, ids))
}

fn starts_with_id(name: &str, id: &ServerId) -> bool {
    let fold = |c: char| if c.is_ascii_alphanumeric() { c } else { '_' };
    let mut name = name.chars().map(fold);

    let mut prefix = id.as_str().chars().chain(SEPARATOR.chars());
    prefix.all(|c| name.next() == Some(fold(c)))
}

/// Both ends stay, since either may be what tells two tools apart.
fn cut_middle(safe: &str, tag: &str, length: usize) -> String {
    let end_length = (length - tag.len() - "__".len()) / 2;
    let head = &safe[..end_length];
    let tail = &safe[safe.len() - end_length..];
    format!("{head}_{tag}_{tail}")
}

/// The result is ASCII, so it can be cut anywhere.
fn make_safe(text: &str) -> String {
    text.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
}

fn tag(text: &str) -> String {
    sha256_hex(text.as_bytes())[..TAG_LENGTH].to_owned()
}
