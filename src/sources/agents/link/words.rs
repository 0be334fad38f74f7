//! The command line of an entry that may be a link.

use std::path::{Path, PathBuf};

use crate::base::{contain, redact};
use crate::model::server::ServerSpec;
use crate::sources::agents::{AgentScan, own_program};

pub const SERVE: &str = "serve";
pub const AGENT_FLAG: &str = "--agent";
pub const WORKSPACE_FLAG: &str = "--workspace";
const RISK_FLAG: &str = "--max-risk";

#[derive(Default)]
pub struct ServeWords {
    pub program: PathBuf,
    pub serves: bool,
    pub agent: Option<String>,
    pub workspace: Option<PathBuf>,

    /// The user's own arguments, such as `--max-risk low`.
    pub additions: Vec<String>,

    /// The flags that make `serve` something other than the workspace on stdio.
    pub misfits: Vec<String>,
}

impl ServeWords {
    /// `None` without a program.
    pub fn parse(words: impl IntoIterator<Item = String>) -> Option<Self> {
        let mut words = words.into_iter();
        let mut parsed = Self {
            program: words.next()?.into(),
            ..Self::default()
        };

        while let Some(word) = words.next() {
            let (flag, attached) = match word.split_once('=') {
                Some((flag, value)) => (flag, Some(value.to_owned())),
                None => (word.as_str(), None),
            };

            match flag {
                SERVE if !parsed.serves => parsed.serves = true,
                AGENT_FLAG => parsed.agent = attached.or_else(|| words.next()),
                WORKSPACE_FLAG => {
                    parsed.workspace = attached.or_else(|| words.next()).map(PathBuf::from);
                }
                "--only" | "--http" | "--declared" if parsed.serves => {
                    parsed.misfits.push(flag.to_owned());
                    let _value = attached.or_else(|| words.next());
                }
                "--no-args" if parsed.serves => parsed.misfits.push(word),
                "--" if parsed.serves => {
                    parsed.misfits.push(word);
                    break;
                }
                _ => parsed.additions.push(word),
            }
        }

        // They were meant for another command.
        if !parsed.serves {
            parsed.additions.clear();
        }
        Some(parsed)
    }

    pub fn of_spec(spec: &ServerSpec) -> Option<Self> {
        let ServerSpec::Local(local) = spec else {
            return None;
        };

        let words = [&local.command].into_iter().chain(&local.args);
        Self::parse(words.map(ToString::to_string))
    }

    /// A program that has been renamed, or is gone, is known by the arguments that `link` gave it.
    pub fn runs_plugdeck(&self, scan: &AgentScan<'_>) -> bool {
        let is_plugdeck = |path: &Path| own_program::is_plugdeck(scan.host, path);

        let has_its_arguments = self.names_agent(scan) && self.workspace.is_some();
        let is_wrapped = self.additions.iter().any(|word| is_plugdeck(word.as_ref()));
        is_plugdeck(&self.program) || (has_its_arguments && !is_wrapped)
    }

    pub fn names_agent(&self, scan: &AgentScan<'_>) -> bool {
        self.serves && self.agent == Some(scan.agent.to_string())
    }

    pub fn names_workspace(&self, workspace: &Path) -> bool {
        let named = self.workspace.as_deref();
        named.is_some_and(|named| named.is_absolute() && contain::is_same_place(named, workspace))
    }

    /// `--max-risk` and its value, if the additions have them.
    pub fn risk_limit(&self) -> Vec<String> {
        let mut words = self.additions.iter();
        while let Some(word) = words.next() {
            match word.split_once('=') {
                Some((RISK_FLAG, _)) => return vec![word.clone()],
                None if word == RISK_FLAG => {
                    let value = words.next().cloned();
                    return value.map_or(Vec::new(), |value| vec![word.clone(), value]);
                }
                _ => {}
            }
        }
        Vec::new()
    }

    /// The program and the user's additions, without secrets.
    pub fn describe(&self) -> String {
        let mut words = vec![self.program.display().to_string(), SERVE.to_owned()];
        words.extend(redact::arguments(self.additions.clone()));
        shell_words::join(words)
    }
}
