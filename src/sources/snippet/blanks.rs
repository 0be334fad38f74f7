//! Takes the tokens, and the blanks to fill in, out of a new server's texts.

use std::path::Path;

use anyhow::ensure;

use super::PastedServer;
use crate::base::redact;
use crate::model::blank::{self, is_credential, is_secret};
use crate::model::server::{Blank, NewEndpoint, SECRET_PREFIX, ServerDraft};

/// What stands before a credential in a header.
const SCHEMES: [&str; 3] = ["Bearer ", "Basic ", "Token "];

const MAX_BLANKS: usize = 100;

/// Where one word of a script ends.
const SCRIPT_DELIMITERS: [char; 10] = [' ', '\n', '\t', ';', '|', '&', '`', '(', '"', '\''];

/// What a shell would have put for `$HOME` and `$PWD`.
pub struct KnownFolders<'a> {
    pub home: &'a Path,
    pub current: &'a Path,
}

pub fn lift(pasted: PastedServer, folders: &KnownFolders<'_>) -> anyhow::Result<ServerDraft> {
    let mut server = pasted.server;
    let mut lifter = Lifter {
        folders,
        own_variables: Vec::new(),
        blanks: Vec::new(),
    };

    for named in &mut server.values {
        named.value = lifter.lift_value(&named.name, &named.value);
    }
    if let Some(cwd) = &mut server.cwd {
        *cwd = lifter.lift_value("FOLDER", cwd);
    }

    match &mut server.endpoint {
        NewEndpoint::Url { url, .. } => *url = lifter.lift_url(url),
        NewEndpoint::Command { program, arguments } => {
            lifter.own_variables = server.values.iter().map(|it| it.name.clone()).collect();
            *program = lifter.lift_value("PROGRAM", program);

            let mut flag = None;
            for argument in arguments {
                let written = std::mem::take(argument);
                *argument = lifter.lift_argument(flag.as_deref(), &written);
                flag = Some(written).filter(|it| it.starts_with("--") && !it.contains('='));
            }
        }
    }

    ensure!(
        lifter.blanks.len() <= MAX_BLANKS,
        "a server has more than the limit of {MAX_BLANKS} blanks"
    );
    Ok(ServerDraft {
        server,
        blanks: lifter.blanks,
        ignored: pasted.ignored,
    })
}

struct Lifter<'a> {
    folders: &'a KnownFolders<'a>,

    /// Those that the entry sets. An argument that names one leaves it for the server to expand.
    own_variables: Vec<String>,

    blanks: Vec<Blank>,
}

impl Lifter<'_> {
    /// `flag` is the argument before it.
    fn lift_argument(&mut self, flag: Option<&str>, argument: &str) -> String {
        let argument = argument.replace("$(pwd)", "${PWD}");
        if flag.is_some_and(is_credential) || !may_be_script(&argument) {
            return self.lift_word(flag, &argument);
        }

        // A word at a time, so that no command can hide from the preview inside a secret.
        self.lift_pieces(&argument, &SCRIPT_DELIMITERS, |lifter, word| {
            lifter.lift_word(None, word)
        })
    }

    fn lift_pieces(
        &mut self,
        text: &str,
        delimiters: &[char],
        lift: fn(&mut Self, &str) -> String,
    ) -> String {
        let mut lifted = String::new();
        for piece in text.split_inclusive(delimiters) {
            let word = piece.trim_end_matches(delimiters);
            lifted += &lift(self, word);
            lifted += &piece[word.len()..];
        }
        lifted
    }

    fn lift_word(&mut self, flag: Option<&str>, argument: &str) -> String {
        if argument.starts_with("http") && argument.contains("://") {
            return self.lift_url(argument);
        }

        // As in `--token=…`, docker's `NAME=…`, and `Authorization: …`.
        let name_length = argument.find(|c: char| !is_in_name(c)).unwrap_or(0);
        let (name, rest) = argument.split_at(name_length);
        let is_header = rest.starts_with(':') && is_credential(name);
        if name_length > 0 && (rest.starts_with('=') || is_header) {
            let value = rest[1..].trim_start();
            let head = &argument[..argument.len() - value.len()];
            return format!("{head}{}", self.lift_value(name, value));
        }

        if argument.starts_with('-') {
            return argument.to_owned();
        }
        self.lift_value(flag.unwrap_or_default(), argument)
    }

    /// Only the part that is a blank is asked for, unless that is in the host.
    fn lift_url(&mut self, url: &str) -> String {
        let (address, query) = url.split_once('?').unwrap_or((url, ""));
        let parts = Vec::from_iter(address.splitn(4, '/'));
        let origin = parts[..parts.len().min(3)].join("/");
        if !origin.contains("://") || origin.contains(['$', '@']) || blank::is_written_out(&origin)
        {
            return self.lift_value("URL", url);
        }

        let mut lifted = origin;
        for segment in parts.get(3).into_iter().flat_map(|path| path.split('/')) {
            lifted += &format!("/{}", self.lift_value("", segment));
        }

        let mut separator = '?';
        for pair in query.split('&').filter(|_| url.contains('?')) {
            lifted.push(separator);
            lifted += &match pair.split_once('=') {
                Some((name, value)) => format!("{name}={}", self.lift_value(name, value)),
                None => pair.to_owned(),
            };
            separator = '&';
        }
        lifted
    }

    /// `name` is that of its variable, header or flag, and may be empty.
    fn lift_value(&mut self, name: &str, value: &str) -> String {
        if let Some(scheme) = SCHEMES.iter().find(|scheme| value.starts_with(**scheme))
            && is_credential(name)
        {
            return format!(
                "{scheme}{}",
                self.lift_value("TOKEN", &value[scheme.len()..])
            );
        }

        // A password may well have a `$` in it.
        let is_password =
            is_credential(name) && !value.starts_with(['$', '{']) && !value.contains("${");
        let value = &match is_password {
            true => value.to_owned(),
            false => self.lift_variables(value),
        };
        if value.contains("${") {
            return value.clone();
        }

        // Of a mount such as `/path/to/data:/data`, only the path on this machine is open.
        let is_compound = value.contains(',') || value.rfind(':').is_some_and(|it| it > 1);
        if is_compound && blank::is_example_path(value) {
            return self.lift_pieces(value, &[':', ',', '='], |it, part| it.lift_value("", part));
        }

        if blank::is_written_out(value) || (value.is_empty() && is_credential(name)) {
            let is_path = blank::is_example_path(value);
            let name = match name {
                "" if is_path => "PATH_TO",
                "" if value.contains("://") => "URL",
                "" => value,
                _ => name,
            };
            let example = match value.contains("://") {
                true => redact::url(value),
                false => value.clone(),
            };
            return self.add(name, &example, is_path, None);
        }

        if is_secret(name, value) {
            let name = if name.is_empty() { "TOKEN" } else { name };
            return self.add(name, "", false, Some(value.to_owned()));
        }
        value.to_owned()
    }

    /// Replaces `$NAME`, `${NAME}`, `${env:NAME}`, `${input:NAME}` and `{env:NAME}`.
    fn lift_variables(&mut self, value: &str) -> String {
        let value = value
            .replace("$(pwd)", "${PWD}")
            .replace("${env:", "{env:")
            .replace("{env:", "${env:");

        let mut pieces = value.split('$');
        let mut lifted = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let replaced = split_variable(piece)
                .and_then(|(body, rest)| Some(self.stand_in_for(body)? + rest));
            lifted += &replaced.unwrap_or_else(|| format!("${piece}"));
        }
        lifted
    }

    /// `None` leaves the placeholder as it is.
    fn stand_in_for(&mut self, body: &str) -> Option<String> {
        if let Some((_, default)) = body.split_once(":-").filter(|(_, it)| !it.is_empty()) {
            return Some(default.to_owned());
        }

        let body = body.trim_end_matches(":-");
        let prefixes = ["env:", "input:", "user_config.", SECRET_PREFIX];
        let name = prefixes
            .iter()
            .find_map(|it| body.strip_prefix(it))
            .unwrap_or(body);

        match name {
            "HOME" | "userHome" => Some(self.folders.home.display().to_string()),
            "PWD" => Some(self.folders.current.display().to_string()),
            "workspaceFolder" | "CLAUDE_PROJECT_DIR" | "PROJECT_DIR" => {
                Some("${PROJECT_DIR}".to_owned())
            }
            _ if self.own_variables.iter().any(|own| own == body) => None,
            _ => Some(self.add(name, &format!("${{{body}}}"), false, None)),
        }
    }

    /// Returns its placeholder. The same blank in two places is asked for once.
    fn add(&mut self, name: &str, example: &str, is_path: bool, value: Option<String>) -> String {
        if self.blanks.len() > MAX_BLANKS {
            return String::new();
        }

        let words = name.split(|c: char| !c.is_ascii_alphanumeric());
        let stem = Vec::from_iter(words.filter(|word| !word.is_empty())).join("_");
        let stem = match stem.as_str() {
            "" => "VALUE".to_owned(),
            _ if name.chars().all(|c| is_in_name(c) && c != '-') => name.to_owned(),
            _ => stem.to_ascii_uppercase(),
        };

        let mut blank = Blank {
            name: stem.clone(),
            example: example.to_owned(),
            is_path,
            value,
        };
        for number in 2.. {
            match self.blanks.iter().find(|known| known.name == blank.name) {
                Some(known) if known.example == blank.example && known.value == blank.value => {
                    return blank.placeholder();
                }
                Some(_) => blank.name = format!("{stem}_{number}"),
                None => break,
            }
        }

        let placeholder = blank.placeholder();
        self.blanks.push(blank);
        placeholder
    }
}

/// A header such as `Authorization: Bearer …`, and a blank in words, have spaces too.
fn may_be_script(argument: &str) -> bool {
    if argument.contains([';', '|', '`', '(', '\n']) || argument.contains("&&") {
        return true;
    }

    let words = Vec::from_iter(argument.split_whitespace());
    let is_header = words.len() <= 3 && words.first().is_some_and(|it| it.contains(':'));
    words.len() > 1 && !is_header && !blank::is_written_out(argument)
}

/// What follows a `$`, as a placeholder's inside and the rest. A bare name has to be in capitals.
fn split_variable(piece: &str) -> Option<(&str, &str)> {
    if let Some(braced) = piece.strip_prefix('{') {
        return braced.split_once('}');
    }

    let (name, rest) = piece.split_at(
        piece
            .find(|c| !is_in_name(c) || c == '-')
            .unwrap_or(piece.len()),
    );
    let is_name = name.len() > 2 && name.starts_with(char::is_alphabetic);
    (is_name && !name.contains(char::is_lowercase)).then_some((name, rest))
}

fn is_in_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-')
}
