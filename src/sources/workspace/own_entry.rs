//! Changes the command, URL, variables or headers of one of the user's own servers.
//!
//! The user sees these with their secrets hidden, so what they leave as it was shown stays as it
//! is written.

use anyhow::{Context as _, bail, ensure};
use serde_json::Value;

use super::edit_file;
use crate::base::document::edit::Editor;
use crate::base::document::{Member, Node};
use crate::base::{command_line, redact};
use crate::model::blank;
use crate::model::outline::ServerRow;
use crate::model::server::{NamedValue, SECRET_PREFIX, address};
use crate::model::workspace::{OwnServersFile, Workspace};

const STILL_HIDDEN: &str = "a part that is hidden cannot be changed here; type all of it anew";

/// As it was typed. `None` leaves a part as it is.
#[derive(Default, PartialEq, Eq)]
pub struct OwnEntryEdit {
    /// A command line, or a URL.
    pub endpoint: Option<String>,

    /// Words such as `NAME=value`. A name alone keeps its value, and one that is missing goes.
    pub values: Option<String>,
}

pub fn edit(workspace: &Workspace, row: &ServerRow, edit: &OwnEntryEdit) -> anyhow::Result<()> {
    let id = row.key.as_str();
    let keys = match row.own_file() {
        OwnServersFile::Config => vec!["mcp", "servers", id, "transport"],
        OwnServersFile::Mcp => vec!["mcpServers", id],
    };
    let is_local = row.is_local();
    let shown = row.endpoint.as_deref().unwrap_or_default();

    edit_file(workspace, row.own_file().name(), |file| {
        let entry = file
            .get(&keys)
            .context("the server has just been removed")?;

        match &edit.endpoint {
            Some(typed) if is_local => set_command(file, &keys, entry, shown, typed)?,
            Some(typed) => set_url(file, &keys, entry, typed)?,
            None => {}
        }
        if let Some(typed) = &edit.values {
            let key = if is_local { "env" } else { "headers" };
            set_values(file, &[&keys[..], &[key]].concat(), typed)?;
        }
        Ok(())
    })
}

fn set_command(
    file: &Editor,
    keys: &[&str],
    entry: &Node,
    shown: &str,
    typed: &str,
) -> anyhow::Result<()> {
    let arguments = entry.get("args").into_iter().flat_map(Node::strings);
    let written = Vec::from_iter(entry.text("command").into_iter().chain(arguments));

    let shown = command_line::split(shown).unwrap_or_default();
    ensure!(
        shown.len() == written.len(),
        "its arguments have quotes of their own, so change them in the file"
    );

    let typed = split(typed)?;
    let mut words = Vec::new();
    for (index, word) in typed.iter().enumerate() {
        words.push(match shown_position(&shown, &typed, index) {
            Some(position) => written[position].to_owned(),
            None if word.contains(redact::HIDDEN) => bail!(STILL_HIDDEN),
            None => restore_placeholders(word.clone(), &written.join(" ")),
        });
    }

    let (program, arguments) = words.split_first().context("type a command")?;
    if written.first() != Some(&program.as_str()) {
        file.set(keys, "command", program.as_str().into())?;
    }
    if written.get(1..).unwrap_or_default() != arguments {
        file.set(keys, "args", arguments.into())?;
    }
    Ok(())
}

/// Which of the shown words the typed one at `index` is. `None` for a new one, or if that is open.
///
/// Hidden words all look the same, so they are told apart by the flag before them.
fn shown_position(shown: &[String], typed: &[String], index: usize) -> Option<usize> {
    let find_in = |words: &[String], length: usize| -> Vec<usize> {
        let wanted = &typed[(index + 1).saturating_sub(length)..=index];
        let ends_with_it = |position: &usize| words[..=*position].ends_with(wanted);
        (0..words.len()).filter(ends_with_it).collect()
    };

    [1, 2].into_iter().find_map(|length| {
        let (before, after) = (find_in(shown, length), find_in(typed, length));
        match before[..] {
            [only] => Some(only),
            _ if length == 1 || before.len() != after.len() => None,
            _ => Some(before[after.iter().position(|it| *it == index)?]),
        }
    })
}

fn set_url(file: &Editor, keys: &[&str], entry: &Node, typed: &str) -> anyhow::Result<()> {
    let written = entry.text("url").unwrap_or_default();
    let mut url = restore_placeholders(typed.trim().to_owned(), written);

    if let Some((_, query)) = written.split_once('?') {
        url = url.replace(&format!("?{}", redact::HIDDEN), &format!("?{query}"));
    }
    ensure!(!url.contains(redact::HIDDEN), STILL_HIDDEN);

    let allows_plain_http = true;
    if !url.starts_with("${") {
        address::parse_url(&url, allows_plain_http)?;
    }
    file.set(keys, "url", url.into())
}

/// `${secret:NAME}` is shown as `${NAME}`.
fn restore_placeholders(mut typed: String, written: &str) -> String {
    let opening = format!("${{{SECRET_PREFIX}");
    for after in written.split(&opening).skip(1) {
        if let Some((name, _)) = after.split_once('}') {
            typed = typed.replace(&format!("${{{name}}}"), &format!("{opening}{name}}}"));
        }
    }
    typed
}

fn set_values(file: &Editor, keys: &[&str], typed: &str) -> anyhow::Result<()> {
    let written: &[Member] = file.get(keys).map_or(&[], Node::members);

    let mut kept = Vec::new();
    for word in split(typed)? {
        let Some(NamedValue { name, value }) = NamedValue::of_variable(&word) else {
            // Not quoted, since it may be a value.
            let is_known = written.iter().any(|member| member.key == word);
            ensure!(is_known, "write each new one as NAME=value");
            kept.push(word);
            continue;
        };

        let is_secret = redact::names_a_credential(&name) || blank::is_secret(&name, &value);
        ensure!(
            !is_secret || value.contains("${"),
            "{name} looks like a secret, which does not belong in this file; \
             give it with `a`, or with `plugdeck secret set`"
        );
        file.set(keys, &name, Value::String(value))?;
        kept.push(name);
    }

    for dropped in written.iter().filter(|member| !kept.contains(&member.key)) {
        file.remove(keys, &dropped.key)?;
    }
    Ok(())
}

fn split(typed: &str) -> anyhow::Result<Vec<String>> {
    command_line::split(typed)
        .ok()
        .context("a quote is not closed")
}
