//! A server that the user is adding, as they gave it.

use serde_json::Value;

use super::Transport;
use crate::base::{redact, text};
use crate::model::install::{PreviewLine, PreviewMark};

/// `${secret:NAME}` in one of the user's own servers is a variable that is stored for it.
pub const SECRET_PREFIX: &str = "secret:";

/// It may hold secrets, so only tests can print it.
#[derive(Clone, PartialEq, Eq)]
#[cfg_attr(test, derive(Debug))]
pub struct NewServer {
    pub id: String,
    pub endpoint: NewEndpoint,

    /// A command's variables, or a URL's headers.
    pub values: Vec<NamedValue>,

    pub cwd: Option<String>,
}

#[derive(Clone, PartialEq, Eq)]
#[cfg_attr(test, derive(Debug))]
pub enum NewEndpoint {
    Command {
        program: String,
        arguments: Vec<String>,
    },
    Url {
        transport: Transport,
        url: String,
    },
}

#[derive(Clone, PartialEq, Eq)]
#[cfg_attr(test, derive(Debug))]
pub struct NamedValue {
    pub name: String,
    pub value: String,
}

/// A new server whose secrets and blanks have been taken out, and left a `${secret:NAME}` each.
#[derive(Clone)]
pub struct ServerDraft {
    pub server: NewServer,
    pub blanks: Vec<Blank>,

    /// The keys and flags that plugdeck has no use for.
    pub ignored: Vec<String>,
}

#[derive(Clone)]
pub struct Blank {
    pub name: String,

    /// What stood in its place, unless that was a secret.
    pub example: String,

    /// A path is written into the entry, and anything else is stored as a secret.
    pub is_path: bool,

    pub value: Option<String>,
}

impl NewServer {
    pub fn new(id: String, endpoint: NewEndpoint) -> Self {
        Self {
            id,
            endpoint,
            values: Vec::new(),
            cwd: None,
        }
    }

    /// Every text that may have a placeholder.
    pub fn texts_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let values = self.values.iter_mut().map(|named| &mut named.value);
        let endpoint = self.endpoint.words_mut().into_iter();
        endpoint.chain(values).chain(&mut self.cwd)
    }
}

impl NewEndpoint {
    pub fn of_words(words: Vec<String>) -> Self {
        let mut words = words.into_iter();
        Self::Command {
            program: words.next().unwrap_or_default(),
            arguments: words.collect(),
        }
    }

    pub fn words_mut(&mut self) -> Vec<&mut String> {
        match self {
            Self::Command { program, arguments } => {
                [program].into_iter().chain(arguments).collect()
            }
            Self::Url { url, .. } => vec![url],
        }
    }

    pub fn pick<T>(&self, for_command: T, for_url: T) -> T {
        match self {
            Self::Command { .. } => for_command,
            Self::Url { .. } => for_url,
        }
    }

    /// The key under which most files have its [`NewServer::values`].
    pub fn values_key(&self) -> &'static str {
        self.pick("env", "headers")
    }

    fn describe(&self) -> String {
        // As the screen shows it later. The prefix would pass for the name of a credential.
        let shorten = |text: &String| text.replace(&format!("${{{SECRET_PREFIX}"), "${");

        match self {
            Self::Command { program, arguments } => {
                let words = [program].into_iter().chain(arguments).map(shorten);
                redact::arguments(words).join(" ")
            }
            Self::Url { url, .. } => redact::url(&shorten(url)),
        }
    }
}

impl NamedValue {
    pub fn new(name: &str, value: &str) -> Self {
        Self {
            name: name.to_owned(),
            value: value.to_owned(),
        }
    }

    /// `NAME=value`.
    pub fn of_variable(written: &str) -> Option<Self> {
        let (name, value) = written.split_once('=')?;
        let is_name = !name.is_empty() && !name.contains([' ', '/', ':']);
        is_name.then(|| Self::new(name, value))
    }

    /// `Name: value`, or `Name=value`.
    pub fn of_header(written: &str) -> Option<Self> {
        let (name, value) = written.split_once([':', '='])?;
        (!name.trim().is_empty()).then(|| Self::new(name.trim(), value.trim()))
    }

    /// `entry` with the values, if there are any, in an object under `key`.
    pub fn add_all(values: &[Self], key: &str, mut entry: Value) -> Value {
        for Self { name, value } in values {
            entry[key][name] = value.as_str().into();
        }
        entry
    }
}

impl Blank {
    pub fn placeholder(&self) -> String {
        format!("${{{SECRET_PREFIX}{}}}", self.name)
    }
}

impl ServerDraft {
    pub fn preview(&self) -> Vec<PreviewLine> {
        let NewServer { id, endpoint, .. } = &self.server;
        let mut lines = Vec::new();
        let mut add = |mark, label, names: Vec<&str>| {
            if !names.is_empty() {
                let line = format!("{}  ({id})", names.join(", "));
                lines.push(PreviewLine::new(mark, label, text::line(&line)));
            }
        };
        let blanks = |is_given: bool| {
            let blanks = self
                .blanks
                .iter()
                .filter(|it| it.value.is_some() == is_given);
            blanks.map(|blank| blank.name.as_str()).collect()
        };

        let plain = PreviewMark::Plain;
        let values = self.server.values.iter().map(|it| it.name.as_str());
        let ignored = self.ignored.iter().map(String::as_str);
        add(
            plain,
            endpoint.pick("Runs", "Connects"),
            vec![&endpoint.describe()],
        );
        add(plain, endpoint.pick("Sets", "Sends"), values.collect());
        add(plain, "Secret", blanks(true));
        add(plain, "Wants", blanks(false));
        add(PreviewMark::Warning, "Ignored", ignored.collect());
        lines
    }
}
