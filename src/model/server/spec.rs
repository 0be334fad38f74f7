//! What to run or dial for a server.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::iter;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Value, json};

use super::{DeclaredSignIn, Fallback, Hole, OAuthClient, Template, Transport, Variable};
use crate::base::digest::sha256_hex;
use crate::base::redact;

/// A valid declaration.
///
/// It holds values that may be secret, so it has no `Debug` and never serialises.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum ServerSpec {
    Local(LocalSpec),
    Remote(RemoteSpec),
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct LocalSpec {
    /// A bare name, or an absolute path.
    pub command: Template,

    pub args: Vec<Template>,

    /// Runs of `args`, such as a flag and its value, that are left out while a variable is blank.
    pub optional_args: Vec<Range<usize>>,

    pub env: Vec<(String, Template)>,

    /// The variables that an agent's entry itself names, set or not.
    pub declared_names: BTreeSet<String>,

    /// Variables that it can use, and starts without.
    pub optional_env: Vec<String>,

    pub inheritance: Inheritance,
    pub cwd: WorkingFolder,

    /// The variable in which its host tells it the project.
    pub project_variable: Option<&'static str>,

    /// Set last, so that nothing overrides them.
    pub reserved_env: Vec<(&'static str, PathBuf)>,

    /// Changes with its plugin's source files, if it is to restart with them.
    pub source_stamp: Option<String>,

    /// Created before the launch.
    pub data_dir: Option<PathBuf>,

    /// The folder that the command must stay in. Links can change after a scan, so the launch
    /// checks this again.
    pub command_within: Option<PathBuf>,

    /// The same for the working directory.
    pub cwd_within: Option<PathBuf>,
}

/// Which of plugdeck's own variables a server gets.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub enum Inheritance {
    /// The few that are no secret.
    #[default]
    Usual,

    /// Those that its agent would pass on.
    Named(Arc<BTreeSet<OsString>>),

    /// All of them, as a lent server would get from its agent.
    Whole,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum WorkingFolder {
    Fixed(PathBuf),
    Project,

    /// Known only at launch. A relative `path` starts at `base`.
    Filled {
        base: PathBuf,
        path: Template,
    },
}

impl Default for WorkingFolder {
    fn default() -> Self {
        Self::Fixed(PathBuf::new())
    }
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

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct RemoteSpec {
    pub transport: Transport,
    pub url: Template,
    pub headers: Vec<(String, Template)>,

    /// The names of those that are left out while a variable in them is blank.
    pub optional_headers: Vec<String>,

    pub headers_helper: Option<HeadersHelper>,

    /// The user's own servers may use plain HTTP off loopback; a plugin's may not.
    pub allows_plain_http: bool,

    pub sign_in: DeclaredSignIn,

    /// From the user's settings, which win over `sign_in`.
    pub oauth: OAuthClient,
}

impl RemoteSpec {
    pub fn make_headers_optional(&mut self) {
        self.optional_headers = self.headers.iter().map(|(name, _)| name.clone()).collect();
    }
}

/// A shell command that prints a remote server's headers as a JSON object.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct HeadersHelper {
    pub command: String,
    pub folder: PathBuf,
    pub plugin_variables: Vec<(&'static str, PathBuf)>,
}

impl HeadersHelper {
    /// The command, without secrets.
    pub fn describe(&self) -> String {
        redact::script(&self.command)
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

    /// Text that differs whenever anything that it would run or send does. It may hold a secret.
    pub fn whole_identity(&self) -> String {
        let names: Vec<&String> = self.settings().iter().map(|(name, _)| name).collect();
        let templates = self.launch_templates().into_iter();
        let texts: Vec<String> = templates.map(Template::identity).collect();
        json!([names, texts]).to_string()
    }

    /// The templates that are filled for a launch.
    fn launch_templates(&self) -> Vec<&Template> {
        let mut templates = self.endpoint();
        templates.extend(self.settings().iter().map(|(_, value)| value));
        if let Self::Local(local) = self
            && let WorkingFolder::Filled { path, .. } = &local.cwd
        {
            templates.push(path);
        }
        templates
    }

    /// The holes of a launch and of a sign-in.
    pub fn holes(&self) -> impl Iterator<Item = &Hole> {
        let mut templates = self.launch_templates();
        if let Self::Remote(remote) = self {
            templates.extend(&remote.sign_in.client_id);
            templates.extend(&remote.sign_in.client_secret);
        }
        templates.into_iter().flat_map(Template::holes)
    }

    pub fn variables(&self) -> impl Iterator<Item = &Variable> {
        self.holes().filter_map(Hole::variable)
    }

    pub fn uses_variable(&self, name: &str) -> bool {
        self.variables().any(|variable| variable.name == name)
    }

    /// The variables that it cannot start without, each once.
    pub fn missing_variables(&self, has_value: &dyn Fn(&Variable) -> bool) -> Vec<&str> {
        let templates = self.launch_templates().into_iter();
        sorted_once(templates.flat_map(|template| template.missing(has_value)))
    }

    /// Those that every user has to give it.
    pub fn required_variables(&self) -> Vec<&str> {
        self.missing_variables(&|variable| variable.is_inherited)
    }

    /// The variables that it starts without, though they have no default.
    pub fn optional_variables(&self) -> Vec<&str> {
        let variables = self.variables();
        let blanks = variables.filter(|variable| variable.fallback == Fallback::Blank);

        let mut names: Vec<&str> = blanks.map(|variable| variable.name.as_str()).collect();
        if let Self::Local(local) = self {
            names.extend(local.optional_env.iter().map(String::as_str));
        }
        sorted_once(names)
    }

    /// Whether its entry names the project, or its host starts it there or tells it of it.
    pub fn uses_project(&self) -> bool {
        let is_named = self
            .holes()
            .any(|hole| matches!(hole, Hole::Project { .. }));

        match self {
            Self::Local(local) => {
                is_named || local.cwd == WorkingFolder::Project || local.project_variable.is_some()
            }
            Self::Remote(_) => is_named,
        }
    }
}

fn sorted_once<'a>(names: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    BTreeSet::from_iter(names).into_iter().collect()
}
