//! What to run or dial for a server.

use std::iter;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::template::VariableUse;
use super::{Template, Transport};
use crate::base::digest::sha256_hex;
use crate::base::redact;

/// A valid declaration.
///
/// It holds values that may be secret, so it has no `Debug` and never serialises.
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

    /// The folder that the command must stay in. Links can change after a scan, so the launch
    /// checks this again.
    pub command_within: Option<PathBuf>,

    /// The same for the working directory.
    pub cwd_within: Option<PathBuf>,
}

impl LocalSpec {
    /// The command line, without secrets.
    fn describe(&self) -> String {
        let arguments = redact::arguments(self.args.iter().map(Template::to_string));

        let mut words = vec![quote(self.shown_command())];
        words.extend(arguments.into_iter().map(quote));
        words.join(" ")
    }

    /// A command inside the plugin's folder is shown relative to that.
    fn shown_command(&self) -> String {
        let command = self.command.to_string();
        if let Some(root) = &self.command_within
            && let Ok(relative) = Path::new(&command).strip_prefix(root)
        {
            return format!("./{}", relative.display());
        }
        command
    }
}

fn quote(word: String) -> String {
    if word.is_empty() || word.contains(' ') {
        format!("'{word}'")
    } else {
        word
    }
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
    /// Takes each field that `chosen` sets, and keeps the others.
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
            Self::Local(local) => local.describe(),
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

    /// The URL, or the command and its arguments.
    fn endpoint(&self) -> Vec<&Template> {
        match self {
            Self::Local(local) => iter::once(&local.command).chain(&local.args).collect(),
            Self::Remote(remote) => vec![&remote.url],
        }
    }

    /// Where a credential would go, as text to compare. It may hold a secret.
    pub fn endpoint_identity(&self) -> String {
        let templates = self.endpoint();
        let parts: Vec<String> = templates.into_iter().map(Template::identity).collect();
        Value::from(parts).to_string()
    }

    pub fn endpoint_digest(&self) -> String {
        sha256_hex(self.endpoint_identity().as_bytes())
    }

    fn variables(&self) -> impl Iterator<Item = VariableUse<'_>> {
        let setting_values = self.settings().iter().map(|(_, value)| value);
        let templates = self.endpoint().into_iter().chain(setting_values);
        templates.flat_map(Template::variables)
    }

    pub fn uses_variable(&self, name: &str) -> bool {
        self.variables().any(|variable| variable.name == name)
    }

    /// The variables that have no default, each once.
    pub fn required_variables(&self) -> Vec<&str> {
        let mut names: Vec<&str> = self
            .variables()
            .filter(|variable| !variable.has_default)
            .map(|variable| variable.name)
            .collect();

        names.sort_unstable();
        names.dedup();
        names
    }
}
