//! Reads the lines that add a server to an agent, such as `claude mcp add NAME -- COMMAND`.

use std::iter::Peekable;
use std::vec;

use anyhow::{Context as _, ensure};

use super::{PastedServer, entry, parse_json};
use crate::base::command_line;
use crate::model::server::{NamedValue, NewServer};

/// The flags that mean nothing here, and whose value must not pass for the server's name.
const IGNORED_FLAGS_WITH_VALUE: [&str; 8] = [
    "--callback-port",
    "--client-id",
    "--description",
    "--exclude-tools",
    "--include-tools",
    "--name",
    "--timeout",
    "--tools",
];

const MAX_QUOTED_LINES: usize = 100;

type RemainingWords = Peekable<vec::IntoIter<String>>;

/// What the flags and the first two operands of a line have said.
#[derive(Default)]
struct AddLine {
    name: Option<String>,
    url: Option<String>,
    transport: Option<String>,
    variables: Vec<NamedValue>,
    headers: Vec<NamedValue>,
    command: Vec<String>,
    ignored: Vec<String>,
}

/// Other lines, such as those that build the server, are passed over.
pub fn read_all(block: &str) -> anyhow::Result<Vec<PastedServer>> {
    let joined = ["\\\n", "`\n", "^\n"]
        .iter()
        .fold(block.to_owned(), |text, continuation| {
            text.replace(continuation, " ")
        });

    let mut servers = Vec::new();
    let mut lines = joined.lines();
    while let Some(line) = lines.next() {
        let Some((verb, first_line)) = after_verb(line) else {
            continue;
        };

        // Quoted JSON may go on over several lines.
        let mut rest = first_line.to_owned();
        let mut more = lines.by_ref().take(MAX_QUOTED_LINES);
        let words = loop {
            if let Ok(words) = command_line::split(&rest) {
                break words;
            }
            rest += more.next().context("the command has an unclosed quote")?;
        };

        servers.extend(match verb {
            "add" => vec![read_flags(words)?],
            _ => read_json(&words)?,
        });
    }
    Ok(servers)
}

/// For `PROGRAM mcp add …`, `PROGRAM mcp add-json …` and `PROGRAM --add-mcp …`.
fn after_verb(line: &str) -> Option<(&str, &str)> {
    fn first_word(text: &str) -> Option<(&str, &str)> {
        text.trim_start().split_once(char::is_whitespace)
    }

    let (program, rest) = first_word(line.trim_start_matches(['$', '>', ' ', '\t']))?;
    let is_program = program.chars().all(|c| c.is_alphanumeric() || c == '-');
    let (group, rest) = first_word(rest).filter(|_| is_program)?;

    match group {
        "--add-mcp" => Some((group, rest)),
        "mcp" => first_word(rest).filter(|(verb, _)| matches!(*verb, "add" | "add-json")),
        _ => None,
    }
}

fn read_json(words: &[String]) -> anyhow::Result<Vec<PastedServer>> {
    let position = words.iter().position(|it| it.trim_start().starts_with('{'));
    let position = position.context("the command has no JSON")?;
    let mut servers = entry::find_all(&parse_json(&words[position])?)?;

    let mut before = words[..position].iter();
    let mut name = None;
    while let Some(word) = before.next() {
        match word.as_str() {
            "-s" | "--scope" => drop(before.next()),
            _ if !word.starts_with('-') => name = Some(word),
            _ => {}
        }
    }

    if let ([only], Some(name)) = (&mut servers[..], name) {
        only.server.id = name.clone();
    }
    Ok(servers)
}

fn read_flags(words: Vec<String>) -> anyhow::Result<PastedServer> {
    let mut line = AddLine::default();
    let mut words = words.into_iter().peekable();

    while let Some(word) = words.next() {
        if word == "--" {
            line.command.extend(words.by_ref());
        } else if word.starts_with('-') {
            line.read_flag(&word, &mut words)?;
        } else if line.name.is_none() {
            line.name = Some(word);
        } else if word.contains("://") {
            line.url = Some(word);
        } else {
            words.next_if(|it| it == "--");
            line.command.push(word);
            line.command.extend(words.by_ref());
        }
    }
    line.into_server()
}

impl AddLine {
    fn read_flag(&mut self, word: &str, words: &mut RemainingWords) -> anyhow::Result<()> {
        let (flag, attached) = match word.split_once('=') {
            Some((flag, value)) => (flag, Some(value.to_owned())),
            None => (word, None),
        };
        let value = |words: &mut RemainingWords| {
            let value = attached.clone().or_else(|| words.next());
            value.with_context(|| format!("{flag} has no value"))
        };

        match flag {
            "-s" | "--scope" => drop(value(words)?),
            "-t" | "--transport" => self.transport = Some(value(words)?),
            "--url" => self.url = Some(value(words)?),
            "--bearer-token-env-var" => self.headers.push(entry::bearer_header(&value(words)?)),
            "-H" | "--header" => {
                let header = NamedValue::of_header(&value(words)?);
                self.headers
                    .push(header.context("a header is not like `Name: value`")?);
            }
            "-e" | "--env" => {
                let variable = NamedValue::of_variable(&value(words)?);
                self.variables
                    .push(variable.context("a variable is not like NAME=value")?);

                // Claude Code takes any number after one flag.
                let another = |word: &String| {
                    NamedValue::of_variable(word).filter(|_| !word.starts_with('-'))
                };
                while let Some(variable) = words.peek().and_then(another) {
                    self.variables.push(variable);
                    words.next();
                }
            }
            _ => {
                if IGNORED_FLAGS_WITH_VALUE.contains(&flag) {
                    value(words)?;
                }
                self.ignored.push(flag.to_owned());
            }
        }
        Ok(())
    }

    fn into_server(mut self) -> anyhow::Result<PastedServer> {
        let id = self.name.context("the command names no server")?;

        let endpoint = match &self.url {
            Some(url) => entry::remote_endpoint(url, self.transport.as_deref())?,
            None => {
                ensure!(
                    !self.command.is_empty(),
                    "the command gives {id} nothing to run"
                );
                entry::local_endpoint(self.command)
            }
        };

        let [used, unused] = match self.url {
            Some(_) => [self.headers, self.variables],
            None => [self.variables, self.headers],
        };
        self.ignored.extend(unused.into_iter().map(|it| it.name));
        Ok(PastedServer {
            server: NewServer {
                values: used,
                ..NewServer::new(id, endpoint)
            },
            ignored: self.ignored,
        })
    }
}
