//! What a server is called, what to run or dial for it, and how its user has tuned it.

pub mod address;
mod origin;
mod template;
mod tuning;

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::base::digest::sha256_hex;
use crate::base::redact;

pub use origin::ServerOrigin;
pub use template::Template;
pub use tuning::{MAX_TOOL_CAP, Risk, Start, TIMEOUT_SECONDS, Tuning, TuningChange};

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ServerId(std::sync::Arc<str>);

impl ServerId {
    pub fn new(id: &str) -> Self {
        Self(id.into())
    }

    pub fn of_plugin(plugin: &str, key: &str) -> Self {
        if plugin == key {
            Self::new(plugin)
        } else {
            Self::new(&format!("{plugin}__{key}"))
        }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for ServerId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.0)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Transport {
    Stdio,
    StreamableHttp,
    Sse,
}

impl Transport {
    pub const ALL: [Self; 3] = [Self::Stdio, Self::StreamableHttp, Self::Sse];

    /// As `type` spells it.
    pub fn word(self) -> &'static str {
        match self {
            Self::Stdio => "stdio",
            Self::StreamableHttp => "streamable-http",
            Self::Sse => "sse",
        }
    }

    /// For a narrow column.
    pub fn short(self) -> &'static str {
        if self == Self::StreamableHttp {
            "http"
        } else {
            self.word()
        }
    }
}

/// A valid declaration. It holds values that may be secret, so it has no `Debug` and never serialises.
#[derive(Clone, PartialEq, Eq)]
pub enum ServerSpec {
    Local(LocalSpec),
    Remote(RemoteSpec),
}

#[derive(Clone, Default, PartialEq, Eq)]
pub struct LocalSpec {
    /// A bare name, or an absolute path.
    pub command: Template,
    pub args: Vec<Template>,
    pub env: Vec<(String, Template)>,
    pub cwd: PathBuf,
    /// Set last, so that nothing overrides them.
    pub reserved_env: Vec<(&'static str, PathBuf)>,
    /// Created before the launch.
    pub data_dir: Option<PathBuf>,
    /// Links can change after a scan, so the launch checks these boundaries again.
    pub command_within: Option<PathBuf>,
    pub cwd_within: Option<PathBuf>,
}

#[derive(Clone, PartialEq, Eq)]
pub struct RemoteSpec {
    pub transport: Transport,
    pub url: Template,
    pub headers: Vec<(String, Template)>,
    /// The user's own servers may use plain HTTP off loopback; a plugin's may not.
    pub allows_plain_http: bool,
    pub oauth: OAuthClient,
}

/// A client registered ahead of time with a server's authorization server.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct OAuthClient {
    pub client_id: Option<String>,
    /// The address of a client id metadata document, for servers that take one as the id.
    pub metadata_url: Option<String>,
    pub callback_port: Option<u16>,
}

impl OAuthClient {
    pub fn overlay(&mut self, chosen: &Self) {
        self.client_id = chosen.client_id.clone().or(self.client_id.take());
        self.metadata_url = chosen.metadata_url.clone().or(self.metadata_url.take());
        self.callback_port = chosen.callback_port.or(self.callback_port);
    }
}

impl ServerSpec {
    pub fn transport(&self) -> Transport {
        match self {
            Self::Local(_) => Transport::Stdio,
            Self::Remote(remote) => remote.transport,
        }
    }

    /// The command line or URL, fit to be shown.
    pub fn describe(&self) -> String {
        match self {
            Self::Local(local) => {
                let command = local.command.to_string();
                let within = local.command_within.as_ref();
                let relative =
                    within.and_then(|root| std::path::Path::new(&command).strip_prefix(root).ok());
                let command =
                    relative.map_or(command.clone(), |path| format!("./{}", path.display()));
                let arguments = redact::arguments(local.args.iter().map(Template::to_string));
                let quote = |word: String| {
                    if word.is_empty() || word.contains(' ') {
                        format!("'{word}'")
                    } else {
                        word
                    }
                };
                std::iter::once(command)
                    .chain(arguments)
                    .map(quote)
                    .collect::<Vec<_>>()
                    .join(" ")
            }
            Self::Remote(remote) => redact::url(&remote.url.to_string()),
        }
    }

    /// The declared environment variables or headers.
    pub fn settings(&self) -> &[(String, Template)] {
        match self {
            Self::Local(local) => &local.env,
            Self::Remote(remote) => &remote.headers,
        }
    }

    fn endpoint(&self) -> Vec<&Template> {
        match self {
            Self::Local(local) => std::iter::once(&local.command).chain(&local.args).collect(),
            Self::Remote(remote) => vec![&remote.url],
        }
    }

    /// Where a credential would go: the URL, or the command and its arguments. It may hold a secret.
    pub fn endpoint_identity(&self) -> String {
        let parts: Vec<String> = self
            .endpoint()
            .into_iter()
            .map(Template::identity)
            .collect();
        serde_json::Value::from(parts).to_string()
    }

    pub fn endpoint_digest(&self) -> String {
        sha256_hex(self.endpoint_identity().as_bytes())
    }

    fn variables(&self) -> impl Iterator<Item = (&str, bool)> {
        self.endpoint()
            .into_iter()
            .chain(self.settings().iter().map(|(_, value)| value))
            .flat_map(Template::variables)
    }

    pub fn uses_variable(&self, name: &str) -> bool {
        self.variables().any(|(used, _)| used == name)
    }

    /// The variables that have no default, each once.
    pub fn required_variables(&self) -> Vec<&str> {
        let mut names: Vec<&str> = self
            .variables()
            .filter(|(_, has_default)| !has_default)
            .map(|(name, _)| name)
            .collect();
        names.sort_unstable();
        names.dedup();
        names
    }
}

/// What to run or dial for a server that the user adds, as they gave it.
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
